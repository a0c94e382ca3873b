"""The patient bootstrap. A resample is a weight for each patient, so that nothing is sorted or copied twice.

The weights are exponential (Rubin's Bayesian bootstrap) and not whole draws, so that a rare class is in every resample.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

# More patients than this are dealt at random into as many groups, each resampled as one: the variance is the same.
MAX_UNITS = 4096
# Half an imaginary patient on each side keeps an interval open at 0/n and n/n, as in Jeffreys' interval.
PRIOR_PATIENTS = 0.5
TAILS = (0.025, 0.975)
# Above this share of filled entries, a dense product is the faster.
_DENSE_FILL = 0.03
_NONE = np.empty(0)


@dataclass(frozen=True, eq=False)
class Estimate:
    """One figure, and what the resamples made of it."""

    value: float
    resampled: np.ndarray = field(default_factory=lambda: _NONE)
    smoothed: np.ndarray = field(default_factory=lambda: _NONE)
    """The same resamples with the imaginary patients."""
    note: str = ""


Estimates = dict[tuple[str, str], Estimate]
"""By class and metric."""


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """One set of resamples, shared by all models so that their differences are paired."""

    weights: np.ndarray
    """(units, resamples)."""
    unit_of_patient: np.ndarray
    seed: int

    @classmethod
    def draw(cls, patients: int, resamples: int, seed: int) -> "Bootstrap":
        rng = np.random.default_rng(seed)
        units = rng.permutation(patients) % MAX_UNITS
        weights = rng.standard_exponential((min(patients, MAX_UNITS), resamples), np.float32)
        # Never exactly zero, which would make 0/0 of a class with one patient.
        return cls(np.maximum(weights, 1e-7, out=weights), units, seed)

    @property
    def resamples(self) -> int:
        return self.weights.shape[1]

    def tally(self, bins: np.ndarray, size: int, patients: np.ndarray) -> np.ndarray:
        """The weight of the rows in each bin: (size, resamples)."""
        units, shape = self.unit_of_patient[patients], (size, len(self.weights))
        if len(bins) > _DENSE_FILL * shape[0] * shape[1]:
            dense = np.bincount(bins * shape[1] + units, minlength=shape[0] * shape[1]).reshape(shape)
            return dense.astype(np.float32) @ self.weights
        return sparse.csr_array((np.ones(len(bins), np.float32), (bins, units)), shape) @ self.weights

    def total(self, values: np.ndarray, patients: np.ndarray) -> np.ndarray:
        """The weighted sum of one value for each row: (resamples,)."""
        by_unit = np.bincount(self.unit_of_patient[patients], values, len(self.weights))
        return (by_unit.astype(np.float32) @ self.weights).astype(float)

    def weight_of(self, patients: float) -> np.ndarray:
        """The summed weight of this many patients, which is independent of how it is shared among them."""
        return np.random.default_rng([self.seed, 1]).standard_gamma(patients, self.resamples)

    def prior(self, cells: int, shares: np.ndarray) -> np.ndarray:
        """The weights of imaginary patients, (cells, resamples, classes), of whom each class gets its share."""
        rng = np.random.default_rng([self.seed, cells])
        return rng.standard_gamma(PRIOR_PATIENTS * shares, (cells, self.resamples, len(shares)))


def by_rarity(sizes: np.ndarray) -> np.ndarray:
    """Shares of one prior for an average: the smallest classes, which are the least certain, get the most."""
    rarity = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 0)
    return rarity / (rarity.sum() or 1)


def intervals(estimates: Estimates) -> np.ndarray:
    """The 95% limits of each estimate, (estimates, 2). They always hold the estimate itself."""
    limits = np.full((len(estimates), 2), np.nan)
    usable = {at: each for at, each in enumerate(estimates.values()) if each.smoothed.size and np.isfinite(each.value)}
    if usable:
        values = np.array([each.value for each in usable.values()])
        with np.errstate(invalid="ignore"):
            low, high = np.quantile(np.sort([each.smoothed for each in usable.values()]), TAILS, axis=1)
        limits[list(usable)] = np.column_stack([np.minimum(low, values), np.maximum(high, values)])
    return np.where(np.isfinite(limits), limits, np.nan)


def mean_of(draws: list[Estimates]) -> Estimates:
    """The mean over draws, resample by resample. A figure that is undefined in one draw is undefined."""
    if len(draws) == 1:
        return draws[0]
    means = {}
    for key in dict.fromkeys(key for draw in draws for key in draw):
        each = [draw.get(key, Estimate(np.nan, note="Not every draw has this figure.")) for draw in draws]
        note = max((estimate.note for estimate in each), key=len)
        value = float(np.mean([estimate.value for estimate in each]))
        if all(estimate.smoothed.size for estimate in each):
            resampled, smoothed = np.mean([(estimate.resampled, estimate.smoothed) for estimate in each], axis=0)
            means[key] = Estimate(value, resampled, smoothed, note)
        else:
            means[key] = Estimate(value, note=note)
    return means
