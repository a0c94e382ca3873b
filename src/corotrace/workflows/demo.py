"""`corotrace demo`: simulated ECGs, printed and then scanned or photographed, through predict and a small study."""

import io
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np

from corotrace.batch import OutputFolder, Runner, fingerprint, run_batch
from corotrace.errors import CorotraceError
from corotrace.formats.sheet_writer import csv_text
from corotrace.formats.writers import signal_csv
from corotrace.synth.simulate import simulate
from corotrace.synth.style import Paper, Style
from corotrace.workflows.common import RunOptions
from corotrace.workflows.predict import Predictions, predict

if TYPE_CHECKING:
    from corotrace.workflows.study import Study

CLASSES = ("NOR", "LAD", "LCX", "RCA")
PATIENTS = 80
# Every so many patients has a second ECG, so that the folds have something to keep together.
SECOND_ECG_EVERY = 5
STUDY_MODELS = ("logistic", "svm", "knn")
STUDY_FOLDS = 5


@dataclass(frozen=True)
class Example:
    """A page of the demo. Its name says what was simulated."""

    name: str
    territory: str
    layout: str
    capture: str
    seed: int
    """One that gives a textbook case of the territory."""
    style: Style = Style()


_ORANGE = Paper(colour=(255, 251, 243), grid_colour=(240, 140, 70))
_GREEN = Paper(colour=(250, 254, 250), grid_colour=(80, 170, 120))
_GREY = Paper(colour=(255, 255, 255), grid_colour=(130, 130, 130), minor_dotted=True, minor_mm=0.2)
EXAMPLES = (
    Example("anterior-photo.jpg", "LAD", "3x4+1", "photo", 49),
    Example("inferior-scan.jpg", "RCA", "3x4+3", "scan", 3, Style(paper=_ORANGE)),
    Example("lateral-6x2.png", "LCX", "6x2+1", "screen", 3, Style(paper=_GREEN, ink=(20, 40, 120))),
    Example("normal-photo.jpg", "NOR", "3x4+1", "photo", 7, Style(paper=_ORANGE, separator="bar")),
    Example("normal-12x1.png", "NOR", "12x1", "screen", 0, Style(paper=_GREY)),
    Example("two-territories-cabrera.pdf", "LAD+RCA", "6x2", "scan", 4, Style(order="cabrera")),
)


@dataclass(frozen=True)
class Demo:
    folder: Path
    predictions: Predictions
    study: "Study"


def demo(output: str | Path, **options: Unpack[RunOptions]) -> Demo:
    """Write example `pages/` and a `cohort/` of signals, then `predict/` and `study/` with their results."""
    from corotrace.workflows.study import run_study

    out, runner = OutputFolder(output, "demo"), Runner(**options)
    pages = write_pages(out, runner)
    sheet = write_cohort(out)
    return Demo(
        out.path,
        predict(pages, out.path / "predict", **options),
        run_study(sheet, out.path / "study", models=STUDY_MODELS, folds=STUDY_FOLDS, **options),
    )


def write_pages(out: OutputFolder, runner: Runner) -> list[Path]:
    """The example pages, in `pages/`."""
    names = {example: f"pages/{example.name}" for example in EXAMPLES}
    out.claim(*names.values())
    missing = [example for example, name in names.items() if not out.holds(name, fingerprint())]
    for outcome in run_batch(draw_example, missing, runner, label="Printing"):
        if outcome.value is None:
            raise CorotraceError(f"{outcome.item.name} could not be drawn: {outcome.error}")
        out.write(names[outcome.item], outcome.value, fingerprint())
    return [out.path / name for name in names.values()]


def draw_example(example: Example) -> bytes:
    """The content of an example's file, which is the same every time."""
    from PIL import Image

    from corotrace.synth import degrade
    from corotrace.synth.printer import print_ecg

    seed = example.seed
    picture = print_ecg(simulate(example.territory, seed), example.layout, replace(example.style, seed=seed)).picture
    if capture := {"photo": degrade.photograph, "scan": degrade.scan}.get(example.capture):
        picture = capture(picture, np.random.default_rng(seed))
    kind = Image.registered_extensions()[Path(example.name).suffix]
    stream = io.BytesIO()
    settings = {"quality": 90, "compress_level": 2, "resolution": 200, "creationDate": None, "modDate": None}
    Image.fromarray(picture).save(stream, kind, **settings)
    return stream.getvalue()


def write_cohort(out: OutputFolder) -> Path:
    rng = np.random.default_rng(0)
    rows = []
    for patient in range(PATIENTS):
        label = CLASSES[patient % len(CLASSES)]
        age, sex = int(rng.normal(58 if label == "NOR" else 65, 10)), str(rng.choice(["F", "M"]))
        for visit in range(1 + (patient % SECOND_ECG_EVERY == 0)):
            name = f"ecg/{patient + 1:03d}-{visit + 1}.csv"
            if not out.holds(f"cohort/{name}", fingerprint()):
                ecg = simulate(label, seed=100 + patient + visit * PATIENTS)
                out.write(f"cohort/{name}", signal_csv(ecg), fingerprint())
            rows.append((name, label, f"P{patient + 1:03d}", age, sex))
    return out.write("cohort/cohort.csv", csv_text(("file", "label", "patient", "age", "sex"), rows))
