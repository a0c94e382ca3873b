"""Studies of tables, pages, random labels and PTB-XL: the best AUC, and the time beside a plain scikit-learn loop."""

import argparse
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, SGDClassifier
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier

from benchmarks.processes import DATA, Cost, corotrace
from corotrace.batch import Runner, Store, fingerprint
from corotrace.beats import features, find_beats
from corotrace.models.catalogue import DEFAULT_MODELS
from corotrace.reading import read
from corotrace.study.ecgs import Reader, read_ecgs
from corotrace.study.options import StudyOptions
from corotrace.study.plan import plan_study, set_up
from corotrace.study.trials import Trials
from corotrace.study.validation import cross_validate, macro_auc

LABELS = DATA / "ptbxl" / "labels.csv"
CLASSES = ["LAD", "LCX", "NOR", "RCA"]
FOLDS = 10
SEEDS = 10
DEFAULTS = {
    "knn": KNeighborsClassifier,
    "sgd": SGDClassifier,
    "qda": QuadraticDiscriminantAnalysis,
    "adaboost": AdaBoostClassifier,
    "xgboost": XGBClassifier,
    "logistic": LogisticRegression,
    "svm": SVC,
    "naive-bayes": GaussianNB,
    "decision-tree": DecisionTreeClassifier,
    "random-forest": RandomForestClassifier,
    "catboost": lambda: CatBoostClassifier(logging_level="Silent", allow_writing_files=False),
}


def ptbxl() -> pd.DataFrame:
    sheet = pd.read_csv(LABELS)
    return sheet.assign(file=[str(LABELS.parent / file) for file in sheet["file"]])


def study(out: Path, cohort: Path, *options: object) -> Cost:
    cost = corotrace("study", cohort, "-o", out, *options)
    print(f"  {cost.wall_s:.0f} s, {cost.cpu_s:.0f} CPU s, {cost.peak_mb:,.0f} MB")
    return cost


def best(out: Path, name: str = "macro", among: Sequence[str] = DEFAULT_MODELS) -> str:
    aucs = pd.read_csv(out / "metrics.csv").query("metric == 'auc' and `class` == @name and model in @among")
    top = aucs.nlargest(1, "value").iloc[0]
    return f"{top['value']:.3f} ({top['low']:.3f} to {top['high']:.3f}), {top['model']}"


def tables(work: Path, full: bool) -> None:
    print("Z-Alizadeh Sani")
    study(work / "cath", DATA / "tables" / "z-alizadeh-sani.xlsx", "--label", "Cath")
    print(f"  Cath, best AUC: {best(work / 'cath')}")
    options = ("--stenosis", "LAD=LAD,LCX=LCX,RCA=RCA", "--ignore", "Cath")
    study(work / "vessels", DATA / "tables" / "z-alizadeh-sani-extension.xlsx", *options)
    for vessel in ("LAD", "LCX", "RCA"):
        print(f"  {vessel}, best AUC: {best(work / 'vessels', vessel)}")


def chance(work: Path, full: bool) -> None:
    sheet = ptbxl().groupby("patient").filter(lambda ecgs: len(ecgs) >= 4)[["file", "patient"]]
    who, patients = pd.factorize(sheet["patient"])
    print(f"Random labels for {len(patients)} PTB-XL patients with {len(sheet)} ECGs: mean AUC over {SEEDS} seeds")
    reader = Reader(read, lambda path, views: fingerprint(str(path), views))
    for title, patient in (("folds by patient", None), ("folds by row", "none")):
        aucs = []
        for seed in range(SEEDS):
            labels = np.random.default_rng(seed).integers(0, 2, len(patients))[who]
            sheet.assign(label=labels).to_csv(work / "random.csv", index=False)
            plan = plan_study(
                StudyOptions.gather(work / "random.csv", models="knn,logistic", patient=patient, seed=seed)
            )
            ecgs = read_ecgs(plan.cohort, plan.representations, reader, Runner(), Store(work / "ecgs"), False)
            setup = set_up(plan, *ecgs)
            trials = Trials(setup.bench, Runner(), Store(work / "fits"))
            runs, _ = cross_validate(plan.contenders, setup.draws, setup.fold_of, trials)
            aucs.append({run.contender.name: macro_auc(setup.cohort.truth, run.balanced) for run in runs})
        print(f"  {title}: {', '.join(f'{name} {auc:.3f}' for name, auc in pd.DataFrame(aucs).mean().items())}")


def signals(work: Path, full: bool) -> None:
    print("1,700 PTB-XL records, 425 of each class, eleven models and the ensemble")
    sheet = ptbxl().query("label in @CLASSES").groupby("label").sample(425, random_state=0)
    sheet[["file", "patient", "label"]].to_csv(work / "signals.csv", index=False)
    cost = study(work / "signals", work / "signals.csv")
    print(f"  best macro AUC: {best(work / 'signals')}")

    folds = FOLDS if full else 1
    ours = pd.read_csv(work / "signals" / "predictions.csv")
    plain, wall_s, cpu_s = plain_loop(ours.drop_duplicates("case"), folds)
    tested = ours[ours["fold"] <= folds].groupby("model")
    aucs = {
        name: roc_auc_score(rows["label"], rows[[f"p_{c}" for c in CLASSES]], multi_class="ovr")
        for name, rows in tested
    }
    print(f"  plain loop at the libraries' defaults, on the same features; {folds} of {FOLDS} folds run, scaled up:")
    print(f"  {wall_s:.0f} s, {cpu_s:.0f} CPU s: {wall_s / cost.wall_s:.1f} and {cpu_s / cost.cpu_s:.1f} times ours")
    for title, found in (("corotrace", aucs), ("plain loop", plain)):
        name = max(found, key=found.__getitem__)
        print(f"  best macro AUC on those folds, {title}: {found[name]:.3f}, {name}")


def plain_loop(cases: pd.DataFrame, folds: int) -> tuple[dict[str, float], float, float]:
    """Each model's pooled AUC on the first `folds` folds, and the wall and CPU seconds that all ten would take."""

    def clocks() -> np.ndarray:
        return np.array([time.perf_counter(), time.process_time()])

    started = clocks()
    rows = np.array([features(find_beats(read(file)[0].ecg)) for file in cases["case"]])
    labels, fold_of = pd.Categorical(cases["label"], CLASSES).codes, cases["fold"].to_numpy()
    was_read, aucs = clocks(), {}
    for name, build in DEFAULTS.items():
        scores = np.zeros((len(rows), len(CLASSES)))
        # QDA at its defaults refuses these features outright.
        with warnings.catch_warnings(action="ignore"), suppress(np.linalg.LinAlgError):
            for test in (fold_of == fold for fold in range(1, folds + 1)):
                prepare = make_pipeline(SimpleImputer(), StandardScaler()).fit(rows[~test])
                model = build().fit(prepare.transform(rows[~test]), labels[~test])
                score = getattr(model, "predict_proba", None) or model.decision_function
                scores[test] = score(prepare.transform(rows[test]))
        aucs[name] = roc_auc_score(np.eye(len(CLASSES))[labels[fold_of <= folds]], scores[fold_of <= folds])
    wall_s, cpu_s = was_read - started + (clocks() - was_read) * FOLDS / folds
    return aucs, wall_s, cpu_s


def pages(work: Path, full: bool) -> None:
    print("135 hospital pages")
    models = ",".join([*DEFAULT_MODELS, "transfer"])
    study(work / "pages", DATA / "pages" / "hospital.csv", "--patient", "none", "--models", models)
    repeats = pd.read_csv(work / "pages" / "audit.csv").query("check == 'duplicate'")
    print(f"  repeats found: {len(repeats)}; normal against the rest, best AUC: {best(work / 'pages', 'normal')}")
    print(f"  macro AUC: {best(work / 'pages')}; {best(work / 'pages', among=['transfer'])}")


def balanced(work: Path, full: bool) -> None:
    print("PTB-XL, four classes, random design")
    study(work / "balanced", LABELS, "--classes", ",".join(CLASSES), "--design", "random")
    print(f"  best macro AUC: {best(work / 'balanced')}; Huang et al. 2022 have 0.869, on other data and labels")


def everything(work: Path, full: bool) -> None:
    print("All 19,601 PTB-XL records, each class its own yes/no task")
    study(work / "everything", LABELS)
    print(f"  best macro AUC: {best(work / 'everything')}")


SHORT: list[Callable[[Path, bool], None]] = [tables, signals]
LONG = [chance, pages, balanced, everything]


def main() -> None:
    parts = {part.__name__: part for part in SHORT + LONG}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=parts, help="run just this part")
    parser.add_argument("--full", action="store_true", help="add the long parts, and all ten folds of the plain loop")
    arguments = parser.parse_args()
    for part in [parts[name] for name in arguments.only] if arguments.only else SHORT + LONG * arguments.full:
        with tempfile.TemporaryDirectory() as work:
            part(Path(work), arguments.full)


if __name__ == "__main__":
    main()
