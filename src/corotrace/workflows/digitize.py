"""`corotrace digitize`: every ECG as a signal file."""

from functools import partial
from pathlib import Path
from typing import Unpack

from corotrace.errors import UsageError
from corotrace.formats.writers import WRITERS
from corotrace.reading import Reading
from corotrace.workflows.common import BatchOptions, Paths
from corotrace.workflows.export import Exports, Product, export

_SUFFIXES = {"wfdb": (".hea", ".dat")}


def digitize(inputs: Paths, output: str | Path, *, format: str = "csv", **options: Unpack[BatchOptions]) -> Exports:
    """Write each ECG in `inputs` as twelve leads at 500 Hz in mV, and `summary.csv`.

    `inputs` is a file, a folder, or several. `format` is "csv", "wfdb" or "edf". An input that cannot be read gets a
    `failed` row and raises nothing.
    """
    kind = format.lower()
    if kind not in WRITERS:
        raise UsageError(f'there is no format "{format}". Choose from {", ".join(WRITERS)}.')
    suffixes = _SUFFIXES.get(kind, (f".{kind}",))
    return export(inputs, output, Product("digitize", "Digitising", kind, suffixes, partial(_signals, kind)), options)


def _signals(kind: str, found: Reading, name: str) -> dict[str, bytes]:
    return WRITERS[kind](found.ecg, name)
