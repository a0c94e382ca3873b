"""`corotrace clean`: every ECG as black traces on white, at one scale."""

import io
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np

from corotrace.reading import Reading
from corotrace.workflows.common import BatchOptions, Paths
from corotrace.workflows.export import Exports, Product, export

EARLIER_STEPS = ("raw", "background-removed")
# On pages, zlib's default level takes three times as long for a tenth less.
PNG_COMPRESSION = 2


def clean(inputs: Paths, output: str | Path, *, steps: bool = False, **options: Unpack[BatchOptions]) -> Exports:
    """Write each ECG in `inputs` as a picture with no grid, header or metadata, and `summary.csv`.

    With `steps`, a page also gives `NAME.raw.png` and `NAME.background-removed.png`. A signal file is drawn as a
    standard page would be.
    """
    suffixes = (*(f".{step}.png" for step in EARLIER_STEPS if steps), ".png")
    return export(inputs, output, Product("clean", "Cleaning", "png", suffixes, partial(_pictures, steps)), options)


def _pictures(steps: bool, found: Reading, name: str) -> dict[str, bytes]:
    if found.page is None:
        from corotrace.synth.printer import print_clean

        return {f"{name}.png": _png(print_clean(found.ecg))}
    from corotrace.paper.clean import clean_picture, clean_steps

    stages = clean_steps(found.page) if steps else {}
    earlier = {f"{name}.{step}.png": _png(stages[step]) for step in EARLIER_STEPS if steps}
    return earlier | {f"{name}.png": _png(clean_picture(found.page))}


def _png(picture: np.ndarray) -> bytes:
    """Made from the pixels alone, so that nothing of the source file's metadata can follow."""
    from PIL import Image

    stream = io.BytesIO()
    Image.fromarray(picture).save(stream, "PNG", compress_level=PNG_COMPRESSION)
    return stream.getvalue()
