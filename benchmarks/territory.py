"""The shipped model on fold 9 of PTB-XL: AUC, calibration, subgroups, flags, and spoilt signals.

The spoilt signals are every fourth record, or all with --full. The baseline is the model's own boosted trees.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np
from scipy import signal

from corotrace.beats import features, find_beats
from corotrace.ecg import LEADS, RATE_HZ, Ecg
from corotrace.errors import InputError
from corotrace.metrics import auc, weighted_auc
from corotrace.metrics.calibration import calibration_curve
from corotrace.models import territory
from corotrace.models.territory import CLASSES, Verdict
from corotrace.models.territory_networks import run_trees
from corotrace.reading import read
from training.ptbxl import PTBXL, TEST_FOLD, as_printed, labels, record, truth

Spoiler = Callable[[np.ndarray, np.random.Generator], Ecg]


def _filtered(hz: float, kind: str, order: int) -> Spoiler:
    sections = signal.butter(order, hz, kind, fs=RATE_HZ, output="sos")
    return lambda mv, _: Ecg(signal.sosfilt(sections, mv - mv[:, :1]))


def _hum(hz: float) -> Spoiler:
    return lambda mv, rng: Ecg(mv + rng.normal(0, 0.2, (12, 1)) * np.sin(2 * np.pi * hz * np.arange(5000) / RATE_HZ))


def _misread(mv: np.ndarray, rng: np.random.Generator) -> Ecg:
    """Peaks cut by up to a fifth, leads up to 10 ms apart, gains off by about 5%, and a baseline for each lead."""
    ceiling = np.maximum(np.abs(mv).max(axis=1, keepdims=True) * rng.uniform(0.8, 1, (12, 1)), 0.5)
    shifted = [np.roll(lead, rng.integers(-2, 4)) for lead in mv.clip(-ceiling, ceiling)]
    return as_printed(Ecg(shifted * rng.normal(1, 0.05, (12, 1)) + rng.normal(0, 0.3, (12, 1))))


def _noisy(mv: np.ndarray, rng: np.random.Generator) -> Ecg:
    noise = signal.sosfilt(signal.butter(1, (1, 40), "bandpass", fs=RATE_HZ, output="sos"), rng.normal(size=mv.shape))
    return Ecg(mv + 0.15 * noise / noise.std())


SPOILERS: dict[str, Spoiler] = {
    "as recorded": lambda mv, _: Ecg(mv),
    "0.5 Hz high-pass, one pole": _filtered(0.5, "highpass", 1),
    "25 Hz low-pass": _filtered(25, "lowpass", 2),
    "50 Hz hum, 0.2 mV": _hum(50.1),
    "60 Hz hum, 0.2 mV": _hum(59.9),
    "at 250 Hz": lambda mv, _: Ecg(mv[:, ::2], 250),
    "one chest lead missing": lambda mv, rng: Ecg(np.where(np.arange(12)[:, None] == rng.integers(6, 12), np.nan, mv)),
    "3x4, no rhythm strip": lambda mv, _: as_printed(Ecg(mv), ()),
    "3x4+1, with reading errors": _misread,
    "noise, 0.15 mV": _noisy,
    "arms swapped": lambda mv, _: Ecg.from_leads(
        zip(("I", "III", *LEADS[6:]), (-mv[0], mv[1], *mv[6:]), strict=True), 500
    ),
}


def verdict_on(ecg: Ecg) -> Verdict:
    """An ECG that fails has NaN for its probabilities."""
    try:
        return territory.assess(find_beats(ecg))
    except InputError as error:
        return Verdict(dict.fromkeys(CLASSES, np.nan), "failed", (str(error),))


def chances(verdicts: list[Verdict]) -> np.ndarray:
    return np.array([list(verdict.probabilities.values()) for verdict in verdicts])


def resampled_auc(rows: np.ndarray, scores: np.ndarray, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """The mean AUC of these PTB-XL records under 1,000 resamples of their patients, the same ones at every call."""
    patients, patient = np.unique(labels()["patient"].to_numpy()[rows], return_inverse=True)
    counts = np.random.default_rng(0).multinomial(patients.size, np.full(patients.size, 1 / patients.size), 1000)
    return np.nanmean(weighted_auc(truth(CLASSES)[rows], scores, counts[:, patient] * weights), axis=1)


def interval(values: np.ndarray) -> str:
    return "({:.4f} to {:.4f})".format(*np.quantile(values, (0.025, 0.975)))


def _print_auc(name: str, rows: np.ndarray, scores: np.ndarray) -> None:
    areas = auc(truth(CLASSES)[rows], scores)
    by_class = "  ".join(f"{each} {area:.3f}" for each, area in zip(CLASSES, areas, strict=True))
    print(f"{name:<22}{len(rows):>5}  {by_class}  mean {areas.mean():.4f} {interval(resampled_auc(rows, scores))}")


def _print_classes(name: str, actual: np.ndarray, verdicts: list[Verdict]) -> None:
    print(f"\n{name}: cases, threshold, sensitivity, specificity, precision, calibration error over ten equal groups")
    for (each, threshold), has, chance in zip(
        territory.thresholds().items(), actual.T, chances(verdicts).T, strict=True
    ):
        said = np.array([each in verdict.predicted.split("+") for verdict in verdicts])
        known = np.isfinite(chance)
        error = np.abs(np.subtract(*calibration_curve(has[known], chance[known]))).mean()
        rates = f"{said[has].mean():.2f}  {1 - said[~has].mean():.2f}  {has[said].mean():.2f}"
        print(f"{each}  {has.sum():>4}  {threshold:.2f}  {rates}  {error:.3f}")


def _doubted(verdicts: list[Verdict], words: str = "") -> np.ndarray:
    return np.array([any(words in doubt for doubt in verdict.doubts) for verdict in verdicts])


def _print_flags(rows: np.ndarray, verdicts: list[Verdict]) -> None:
    statements = labels()["statements"].iloc[rows].str.get_dummies(" ").astype(bool)
    print(f"\nMarked check: {_doubted(verdicts).mean():.1%}")
    for words, statement in (("paced", "PACE"), ("bundle", "CLBBB")):
        has, raised = statements[statement].to_numpy(), _doubted(verdicts, words)
        caught = f"{raised[has].sum()} of {has.sum()} named, {_doubted(verdicts)[has].sum()} marked check"
        print(f"{statement}: {caught}; named in {raised[~has].mean():.2%} of the rest")
    for words in ("swapped", "noise", "gain", "speed", "ST elevation", "without"):
        print(f"{words}: {_doubted(verdicts, words).mean():.2%}")


def _print_spoilt(rows: np.ndarray, ecgs: list[Ecg], unspoilt: np.ndarray) -> None:
    print(f"\n{len(rows)} records, spoilt: mean AUC, paired loss, marked check or failed, failed")
    signals, recorded = [ecg.resampled().signals for ecg in ecgs], resampled_auc(rows, unspoilt)
    for name, spoil in SPOILERS.items():
        rng = np.random.default_rng(0)
        verdicts = [verdict_on(spoil(mv, rng)) for mv in signals]
        scores = chances(verdicts)
        area = auc(truth(CLASSES)[rows], scores).mean()
        lost = interval(recorded - resampled_auc(rows, scores))
        print(f"{name:<28}{area:.4f}  {lost}  {_doubted(verdicts).mean():6.1%}  {np.isnan(scores[:, 0]).sum()}")


def _print_rates() -> None:
    sharp = sorted((PTBXL / "records500").glob("*.hea"))
    pairs = [(path, PTBXL / "records" / path.name[:2] / f"{path.name[:5]}.hea") for path in sharp]
    fast, slow = ([verdict_on(read(path)[0].ecg) for path in paths] for paths in zip(*pairs, strict=True))
    same = np.mean([one.predicted == other.predicted for one, other in zip(fast, slow, strict=True)])
    moved = np.nanmean(np.abs(chances(fast) - chances(slow)))
    print(
        f"\n{len(pairs)} records at both 500 and 100 Hz: same answer {same:.1%}, mean change in probability {moved:.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--full", action="store_true")
    step = 1 if parser.parse_args().full else 4
    rows = np.flatnonzero(labels()["fold"] == TEST_FOLD)
    ecgs = [record(row) for row in rows]
    start = time.process_time()
    beats = [find_beats(ecg) for ecg in ecgs]
    found = time.process_time()
    whole = [territory.assess(each) for each in beats]
    assessed = time.process_time()
    for pair in zip(beats, whole, strict=True):
        territory.explain(*pair)
    ms = np.diff((start, found, assessed, time.process_time())) * 1000 / len(rows)
    print("CPU ms an ECG: beats {:.1f}, model {:.1f}, explanation {:.1f}\n".format(*ms))

    printed = [verdict_on(as_printed(ecg)) for ecg in ecgs]
    scores, trees = chances(whole), run_trees(np.array([features(each) for each in beats]))
    _print_auc("whole leads", rows, scores)
    _print_auc("2.5 s leads, 3x4+1", rows, chances(printed))
    _print_auc("boosted trees alone", rows, trees)
    print(f"Gain over the trees, paired: {interval(resampled_auc(rows, scores) - resampled_auc(rows, trees))}\n")
    age, sex, acute, label = (labels()[column].to_numpy()[rows] for column in ("age", "sex", "acute", "label"))
    groups = {"women": sex == "F", "men": sex == "M", "under 50": age < 50, "50 to 69": (age >= 50) & (age < 70)}
    groups |= {"70 and over": age >= 70, "acute or normal": (acute == "yes") | (label == "NOR")}
    for name, members in (groups | {"not marked check": ~_doubted(whole)}).items():
        _print_auc(name, rows[members], scores[members])
    _print_classes("Whole leads", truth(CLASSES)[rows], whole)
    _print_classes("2.5 s leads", truth(CLASSES)[rows], printed)
    _print_flags(rows, whole)
    _print_rates()
    _print_spoilt(rows[::step], ecgs[::step], scores[::step])


if __name__ == "__main__":
    main()
