"""Every figure of one model, with its resamples."""

from dataclasses import replace

import numpy as np

from corotrace.metrics.bootstrap import Bootstrap, Estimate, Estimates, by_rarity
from corotrace.metrics.calibration import calibration_line
from corotrace.metrics.classes import OVERALL, listed
from corotrace.metrics.counts import TALLIES, Counts, average, class_rates, summary_rates, why_blank
from corotrace.metrics.predictions import Predictions
from corotrace.metrics.ranking import areas, climb, resampled_areas

AREAS = ("auc", "average_precision", "sensitivity_at_specificity")
LINE = ("calibration_intercept", "calibration_slope")
_CHANCE = 0.5


def estimate(run: Predictions, bootstrap: Bootstrap, specificity: float) -> Estimates:
    figures: Estimates = {}
    if run.predicted is not None:
        # An imaginary patient brings as many rows as a real patient of the class does.
        patient_rows = np.maximum(run.truth.sum(axis=0) / np.maximum(run.class_patients, 1), 1)
        # 0 to 3, in the order TP, FP, FN, TN.
        cells = [2 * ~called + ~actual for actual, called in zip(run.truth.T, run.predicted.T, strict=True)]
        observed = Counts(np.stack([np.bincount(cell, minlength=4) for cell in cells], axis=-1).astype(float))
        resampled = None
        if bootstrap.resamples:
            resampled = Counts(np.stack([bootstrap.tally(cell, 4, run.patients) for cell in cells], -1).astype(float))
        figures |= count_estimates(run.classes, observed, resampled, bootstrap, not run.multilabel, patient_rows)
    if run.scores is not None:
        figures |= _score_estimates(run, bootstrap, specificity)
    return figures


def count_estimates(
    classes: tuple[str, ...],
    observed: Counts,
    resampled: Counts | None,
    bootstrap: Bootstrap,
    one_label: bool,
    patient_rows: np.ndarray | float = 1.0,
) -> Estimates:
    """The figures that need only each class's 2x2 table."""
    for_classes = for_averages = [observed]
    if resampled is not None:
        priors = _count_priors(observed, bootstrap, one_label, np.broadcast_to(patient_rows, len(classes)))
        for_classes, for_averages = ([observed, resampled, Counts(resampled.cells + prior)] for prior in priors)
    figures: Estimates = {}
    rates = [class_rates(counts) for counts in for_classes]
    for index, name in enumerate(classes):
        figures |= {(name, tally): Estimate(getattr(observed, tally)[index]) for tally in TALLIES}
        figures |= {(name, metric): _rate(metric, [each[metric][..., index] for each in rates]) for metric in rates[0]}
    present = observed.support + observed.called > 0
    figures |= {("micro", tally): Estimate(getattr(observed, tally)[present].sum()) for tally in TALLIES}
    figures[OVERALL, "support"] = Estimate(observed.total.max())
    summaries = [summary_rates(counts, observed, one_label) for counts in for_averages]
    return figures | {key: _rate(key[1], [each[key] for each in summaries]) for key in summaries[0]}


def _count_priors(
    observed: Counts, bootstrap: Bootstrap, one_label: bool, patient_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The imaginary patients in each cell: for each class on its own, and for the averages, which share one set."""
    own = bootstrap.prior(4, np.ones(1))
    if one_label and len(patient_rows) == 2:
        # Two classes have one 2x2 table, read from either side: one's recall is the other's specificity.
        first = own * patient_rows[[0, 1, 0, 1], None, None]
        both = np.concatenate([first, first[::-1]], axis=-1)
        return both, both
    fewer, more = np.sort([observed.support, observed.called], axis=0)
    # Over all classes, one error is both a false positive and a false negative.
    shared = bootstrap.prior(2, by_rarity(fewer + more * (fewer == 0)))[[0, 1, 1, 0]]
    return own * patient_rows, shared * patient_rows


def _rate(metric: str, versions: list[np.ndarray]) -> Estimate:
    value = float(versions[0])
    if reason := why_blank(metric, value):
        return Estimate(np.nan, note=reason)
    return Estimate(value, versions[1], versions[2]) if len(versions) > 1 else Estimate(value)


def _score_estimates(run: Predictions, bootstrap: Bootstrap, specificity: float) -> Estimates:
    columns = [run.scored(index) for index in range(len(run.classes))]
    plain = [_score_figures(*column, bootstrap, specificity, run.has_probabilities) for column in columns]
    people = np.array([_count_patients(truth, patients) for truth, _, patients in columns])
    prior = bootstrap.prior(2, np.ones(1))
    alone = _smooth(plain, people, prior.repeat(len(plain), axis=-1), bootstrap)
    figures = {
        (name, metric): each for name, row in zip(run.classes, alone, strict=True) for metric, each in row.items()
    }
    if run.predicted is None:
        figures |= {
            (name, "support"): Estimate(float(size)) for name, size in zip(run.classes, run.truth.sum(0), strict=True)
        }

    shared, usable = alone, people.min(axis=1) > 0
    if run.multilabel or len(plain) > 2:
        shared = _smooth(plain, people, bootstrap.prior(2, by_rarity(people.min(axis=1))), bootstrap)
    without = [name for name, used in zip(run.classes, usable, strict=True) if not used]
    note = f"Without {listed(without)}, for which it is undefined." if without else ""
    pooled = [column for column, used in zip(columns, usable, strict=True) if used] or columns[:1]
    truth, scores, patients = (np.concatenate(arrays) for arrays in zip(*pooled, strict=True))
    pooled_figures = _score_figures(truth, scores, patients, bootstrap, specificity, run.has_probabilities, line=False)
    [micro] = _smooth([pooled_figures], np.array([_count_patients(truth, patients)]), prior, bootstrap)
    supports = np.array([truth.sum() for truth, _, _ in columns], float)
    for metric, each in micro.items():
        figures["micro", metric] = replace(each, note=each.note or note)
        if run.only_scored is not None and not run.has_probabilities:
            figures["micro", metric] = Estimate(
                np.nan, note="Undefined: one class's scale says nothing of the other's."
            )
        for kind, weights in (("macro", np.ones(len(plain))), ("weighted", supports)):
            figures[kind, metric] = _average([row[metric] for row in shared], weights, usable, note)
    return figures


def _count_patients(truth: np.ndarray, patients: np.ndarray) -> list[int]:
    """Those with a positive row, those with a negative row, and all."""
    return [int(np.count_nonzero(np.bincount(some))) for some in (patients[truth], patients[~truth], patients)]


def _score_figures(
    truth: np.ndarray,
    scores: np.ndarray,
    patients: np.ndarray,
    bootstrap: Bootstrap,
    specificity: float,
    probabilities: bool,
    line: bool = True,
) -> dict[str, Estimate]:
    """One yes/no question, before the imaginary patients are added."""
    figures = {}
    if both_sides := truth.any() and not truth.all():
        resampled = resampled_areas(truth, scores, patients, bootstrap, specificity) if bootstrap.resamples else {}
        for metric, value in areas(climb(truth, scores), specificity).items():
            figures[metric] = Estimate(float(value[0]), resampled.get(metric, np.empty(0)))
    cause = "has no scores" if len(truth) == 0 else "has all the cases" if truth.any() else "has no cases"
    blank = Estimate(np.nan, note=f"Undefined: the class {cause}.")
    figures = dict.fromkeys(AREAS, blank) | figures
    if not probabilities:
        return figures
    figures["brier"] = blank
    if len(truth):
        errors = (scores - truth) ** 2
        mean = bootstrap.total(errors, patients) / bootstrap.total(np.ones(len(truth)), patients)
        figures["brier"] = Estimate(float(errors.mean()), mean)
    if line:
        figures |= dict.fromkeys(LINE, blank)
        for metric, fit in zip(LINE, calibration_line(truth, scores), strict=True) if both_sides else ():
            if fit is None:
                figures[metric] = Estimate(np.nan, note="Undefined: the scores are constant, or separate the classes.")
            else:
                # One Newton step from the estimate, in place of a fit to each resample.
                moved = fit.value + bootstrap.total(fit.influence, patients)
                figures[metric] = Estimate(fit.value, moved, moved)
    return figures


def _smooth(
    plain: list[dict[str, Estimate]], people: np.ndarray, priors: np.ndarray, bootstrap: Bootstrap
) -> list[dict[str, Estimate]]:
    """Add imaginary patients whose scores are very good, and as many whose scores are very bad."""
    smoothed = []
    for figures, (positives, negatives, everyone), (best, worst) in zip(
        plain, people, priors.transpose(2, 0, 1), strict=True
    ):
        row, fewer = dict(figures), min(positives, negatives)
        # Among many well ranked patients, a bad one ranks as by chance and not last; that would double the interval.
        lead = (row["auc"].value - _CHANCE) * (1 - 1 / max(fewer, 1))
        # For each figure: the patients that it rests on, and what the best and the worst one would score.
        terms = {
            "auc": (fewer, 1 + min(lead, 0), max(lead, 0)),
            "average_precision": (positives, 1, positives / max(positives + negatives, 1)),
            "sensitivity_at_specificity": (positives, 1, 0),
            "brier": (everyone, 0, 1),
        }
        for metric, (size, at_best, at_worst) in terms.items():
            if metric in row and (each := row[metric]).resampled.size:
                real = bootstrap.weight_of(size)
                mixed = (each.resampled * real + best * at_best + worst * at_worst) / (real + best + worst)
                row[metric] = Estimate(each.value, each.resampled, mixed)
        smoothed.append(row)
    return smoothed


def _average(estimates: list[Estimate], weights: np.ndarray, used: np.ndarray, note: str) -> Estimate:
    if not used.any():
        return Estimate(np.nan, note="Undefined: no class has both cases and non-cases with scores.")
    kept = [each for each, use in zip(estimates, used, strict=True) if use]
    value, resampled, smoothed = (
        average(np.stack([getattr(each, name) for each in kept], axis=-1), weights[used], used[used])
        for name in ("value", "resampled", "smoothed")
    )
    return Estimate(float(value), resampled, smoothed, note)
