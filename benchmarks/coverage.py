"""How often the 95% intervals hold the true figure, and how often equal models are called different.

The baseline is the usual percentile bootstrap over rows. `--full` runs 2,000 studies of each kind in place of 500.
"""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd

from corotrace.metrics import MetricOptions, evaluate_table, weighted_auc

RESAMPLES = 1000
POPULATION_ROWS = 400_000
FIGURES = (
    *(("A", metric) for metric in ("recall", "specificity", "precision", "f1", "auc", "average_precision")),
    *(("A", metric) for metric in ("sensitivity_at_specificity", "lr_negative", "brier", "calibration_slope")),
    *(("macro", metric) for metric in ("recall", "f1", "auc")),
    *(("overall", metric) for metric in ("accuracy", "mcc")),
)
TESTED = (("A", "auc"), ("A", "recall"), ("macro", "f1"), ("overall", "accuracy"))


@dataclass(frozen=True)
class Scenario:
    name: str
    patients: int
    shares: tuple[float, ...]
    """Of the classes A, B and so on."""
    separation: float
    rows_each: int = 1


SCENARIOS = (
    Scenario("40 cases", 40, (0.5, 0.5), 1.0),
    Scenario("5 positives in 100", 100, (0.05, 0.95), 1.5),
    Scenario("60, nearly perfect", 60, (0.5, 0.5), 2.5),
    Scenario("200, four classes", 200, (0.08, 0.22, 0.3, 0.4), 2.0),
    Scenario("60 patients x 5", 60, (0.4, 0.6), 1.0, rows_each=5),
    Scenario("1,000, one class 2%", 1000, (0.02, 0.38, 0.6), 2.0),
)


def simulate(scenario: Scenario, patients: int, rng: np.random.Generator, models: int = 1) -> pd.DataFrame:
    """Equally good, well calibrated models. Most of their error belongs to the patient, and part of that is shared."""
    size = len(scenario.shares)
    names = np.array(list("ABCDEFGH"[:size]), object)
    patient = np.repeat(np.arange(patients), scenario.rows_each)
    actual = rng.choice(size, patients, p=scenario.shares)[patient]
    shared = rng.normal(size=(patients, size))
    tables = []
    for model in range(models):
        personal = (shared + rng.normal(size=shared.shape))[patient]
        evidence = np.sqrt(0.4) * personal + np.sqrt(0.2) * rng.normal(size=personal.shape)
        evidence[np.arange(len(actual)), actual] += scenario.separation
        odds = np.exp(scenario.separation * evidence) * scenario.shares
        scores = {f"p_{name}": column for name, column in zip(names, odds.T / odds.sum(axis=1), strict=True)}
        rows = {"model": model, "case": np.arange(len(actual)), "patient": patient, "label": names[actual]}
        tables.append(pd.DataFrame(rows | {"predicted": names[odds.argmax(axis=1)]} | scores))
    return pd.concat(tables, ignore_index=True)


def coverage(scenario: Scenario, studies: int) -> pd.Series:
    """Percentages, over the studies in which each figure is defined."""
    rng = np.random.default_rng(0)
    population = evaluate_table(simulate(scenario, POPULATION_ROWS // scenario.rows_each, rng), MetricOptions(0))
    true = {key: population.figure("all", "0", *key)[0] for key in FIGURES}
    outcomes = []
    for seed in range(studies):
        frame = simulate(scenario, scenario.patients, rng, models=2)
        result = evaluate_table(frame, MetricOptions(RESAMPLES, seed))
        limits = {key: result.figure("all", "0", *key)[1:] for key in FIGURES}
        held = {" ".join(key): low <= true[key] <= high for key, (low, high) in limits.items() if low <= high}
        for key, (low, high) in _row_bootstrap(frame[frame["model"] == 0], rng).items():
            held[f"baseline: {' '.join(key)}"] = low <= true[key] <= high
        p_values = result.comparisons.set_index(["class", "metric"])["p_value"]
        alarms = {f"p < 0.05: {' '.join(key)}": p_values[key] < 0.05 for key in TESTED if key in p_values}
        outcomes.append(held | alarms)
    return 100 * pd.DataFrame(outcomes).astype(float).mean()


def _row_bootstrap(frame: pd.DataFrame, rng: np.random.Generator) -> dict[tuple[str, str], np.ndarray]:
    truth, called = (frame[column].to_numpy() == "A" for column in ("label", "predicted"))
    if not truth.any():
        return {}
    weights = rng.multinomial(len(frame), np.full(len(frame), 1 / len(frame)), RESAMPLES // 2)
    with np.errstate(invalid="ignore"):
        recall = weights @ (truth & called) / (weights @ truth)
    areas = weighted_auc(truth[:, None], frame[["p_A"]].to_numpy(), weights)
    return {("A", name): np.nanpercentile(values, [2.5, 97.5]) for name, values in (("recall", recall), ("auc", areas))}


def main() -> None:
    studies = 2000 if "--full" in sys.argv else 500
    table = pd.DataFrame({scenario.name: coverage(scenario, studies) for scenario in SCENARIOS})
    print(f"Coverage of 95% intervals, and false alarms of paired tests, in % of {studies:,} simulated studies")
    print(table.round(1).to_string())


if __name__ == "__main__":
    main()
