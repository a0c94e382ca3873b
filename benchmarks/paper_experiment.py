"""The experiment of Huang et al. 2022 on PTB-XL: InceptionV3 against our models, in three designs on the same folds."""

import argparse
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.processes import DATA
from corotrace.errors import InputError
from corotrace.metrics import evaluate_table
from corotrace.models.catalogue import CATALOGUE, ENSEMBLE, ENSEMBLE_MEMBERS
from corotrace.models.classifier import ModelOptions, Shape
from corotrace.models.fitting import fit
from corotrace.models.folds import assign_folds
from corotrace.reading import Reading, read
from corotrace.study.designs import draw_designs
from corotrace.synth.printer import print_ecg
from corotrace.synth.style import Style

LABELS = DATA / "ptbxl" / "labels.csv"
CLASSES = ["NOR", "LAD", "LCX", "RCA"]
DESIGNS = ("random", "acute", "non-acute")
PAPER_AUC = {"random": 0.869, "acute": 0.973}
FOLDS = 10
# Fine-tuning gets one split of the random design. A single fold would be too few cases to test on.
SPLIT, SPLIT_TEST_FOLDS = "split", 3
FROZEN, TUNED, PRINTED = "inception-v3, frozen", "inception-v3, fine-tuned", f"{ENSEMBLE}, printed samples only"


@dataclass(frozen=True, eq=False)
class Side:
    """Classifiers that take the same view of an ECG. Of several, the mean is scored too, under `name`."""

    name: str
    members: Sequence[str]
    designs: Sequence[str]
    options: ModelOptions = ModelOptions()  # noqa: RUF009
    printed_only: bool = False


def draw_cases() -> pd.DataFrame:
    """The records of any design, with `fold` and a yes/no column for each. Each design is as large as it can be."""
    cases = pd.read_csv(LABELS).query("label in @CLASSES")
    labels, acute = cases["label"].to_numpy(object), (cases["acute"] == "yes").to_numpy()
    fold = assign_folds(2 * pd.factorize(labels, sort=True)[0] + acute, cases["patient"].to_numpy(), FOLDS, 0)
    drawn = {design: draw_designs([design], labels, acute, "NOR", fold, 0)[0].chosen for design in DESIGNS}
    cases = cases[["file", "patient", "label"]].assign(fold=fold, **drawn, **{SPLIT: drawn["random"]})
    return cases[cases[list(DESIGNS)].any(axis=1)]


def splits(cases: pd.DataFrame, design: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    held_out = [cases["fold"] < SPLIT_TEST_FOLDS] if design == SPLIT else [cases["fold"] == n for n in range(FOLDS)]
    return ((np.flatnonzero(cases[design] & ~test), np.flatnonzero(cases[design] & test)) for test in held_out)


def views(side: Side, cases: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    """The cases that the side can read, with the CPU seconds that each took from its file, and its view of them."""
    represent = CATALOGUE[side.members[0]].represent(side.options).compute
    found, seconds = {}, {}
    for index, file in cases.loc[cases[list(side.designs)].any(axis=1), "file"].items():
        started = time.process_time()
        (reading,) = read(LABELS.parent / file)
        if side.printed_only:
            reading = Reading(print_ecg(reading.ecg, style=Style(px_per_mm=2)).shown)
        try:
            found[index], seconds[index] = represent(reading), time.process_time() - started
        except InputError as error:
            print(f"{side.name} leaves out {file}: {error}")
    return cases.loc[list(found)].assign(cpu_s=pd.Series(seconds)), np.stack(list(found.values()))


def run(side: Side, cases: pd.DataFrame) -> pd.DataFrame:
    """Out-of-fold predictions. Each row's `cpu_s` is its share of the time to read, fit and predict."""
    cases, rows = views(side, cases)
    truth, patients = cases["label"].to_numpy(object)[:, None] == CLASSES, cases["patient"].to_numpy()
    tables = []
    for design in side.designs:
        reading_s = cases.loc[cases[design], "cpu_s"].sum() / (1 if design == SPLIT else FOLDS)
        for train, test in splits(cases, design):
            shape = Shape(len(train), rows.shape[1], rows.shape[1], 0, side.options)
            answers = {}
            for member in side.members:
                started = time.process_time()
                fitted = fit(CATALOGUE[member], shape, rows[train], truth[train], patients[train])
                answers[member] = fitted.predict(rows[test]), time.process_time() - started
            if history := getattr(fitted.preparation, "history_", None):
                print(f"{side.name}, by epoch: {json.dumps(history)}")
            together = np.mean([found for found, _ in answers.values()], axis=0), sum(s for _, s in answers.values())
            for model, (found, cpu_s) in ((answers if side.name == ENSEMBLE else {}) | {side.name: together}).items():
                table = cases.iloc[test][["file", "patient", "label"]].rename(columns={"file": "case"})
                columns = {f"p_{name}": found[:, index] for index, name in enumerate(CLASSES)}
                tables.append(
                    table.assign(design=design, model=model, cpu_s=(reading_s + cpu_s) / len(test), **columns)
                )
    return pd.concat(tables)


def report(predictions: pd.DataFrame) -> None:
    """Each design's AUCs on the cases that every model answered, and how our ensemble stands to InceptionV3."""
    for design, rows in predictions.groupby("design", sort=False):
        cpu_s = rows.groupby("model", sort=False)["cpu_s"].sum()
        rows = rows[rows.groupby("case")["model"].transform("size") == len(cpu_s)]
        evaluation = evaluate_table(rows.drop(columns="cpu_s"))
        paper = f"; the paper has {PAPER_AUC[design]} on other data and labels" if design in PAPER_AUC else ""
        print(f"\n{design}: {rows['case'].nunique():,} test cases{paper}\n")
        print(f"| Model | {' | '.join(CLASSES)} | Macro | CPU s |\n{'|---' * (len(CLASSES) + 3)}|")
        for model, seconds in cpu_s.items():
            figures = (evaluation.figure(design, model, name, "auc") for name in (*CLASSES, "macro"))
            cells = " | ".join("{:.3f} ({:.3f}–{:.3f})".format(*figure) for figure in figures)
            print(f"| {model} | {cells} | {seconds:,.0f} |")
        print()
        macro = evaluation.comparisons.query("metric == 'auc' and `class` == 'macro'")
        for rival in cpu_s.index.intersection([FROZEN, TUNED]):
            ours, theirs = (1 - evaluation.figure(design, model, "macro", "auc")[0] for model in (ENSEMBLE, rival))
            pair = macro[macro[["model_a", "model_b"]].isin([ENSEMBLE, rival]).all(axis=1)].iloc[0]
            low, gain, high = sorted(pair[["low", "difference", "high"]] * (1 if pair["model_a"] == ENSEMBLE else -1))
            print(
                f"{ENSEMBLE} against {rival}: AUC {gain:+.3f} ({low:+.3f} to {high:+.3f}, paired), "
                f"{ours / theirs:.2f} of the error, in {cpu_s[ENSEMBLE] / cpu_s[rival]:.3f} of the time"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true", help="also fine-tune, for a quarter of an hour an epoch")
    parser.add_argument("--epochs", type=int, default=2)
    parser.add_argument("--weights", type=Path, help="a folder, as for `corotrace study`")
    parser.add_argument("--keep", type=Path, help="a folder for each side's predictions; those in it are not run again")
    arguments = parser.parse_args()
    if not find_spec("timm"):
        print('Skipped: this needs the extra `deep`: pip install ".[deep]"')
        return
    tuned = ModelOptions(fine_tune=True, epochs=arguments.epochs, weights=arguments.weights)
    sides = [
        Side(FROZEN, ["inception-v3"], (*DESIGNS, SPLIT), ModelOptions(weights=arguments.weights)),
        *[Side(TUNED, ["inception-v3"], [SPLIT], tuned)] * arguments.full,
        Side(ENSEMBLE, ENSEMBLE_MEMBERS, (*DESIGNS, SPLIT)),
        Side(PRINTED, ENSEMBLE_MEMBERS, [SPLIT], printed_only=True),
    ]
    cases = draw_cases()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        files = {side: folder / f"{side.name}.csv" for side in sides}
        for side, file in files.items():
            if not file.exists():
                run(side, cases).to_csv(file, index=False)
        report(pd.concat([pd.read_csv(file) for file in files.values()], ignore_index=True))


if __name__ == "__main__":
    main()
