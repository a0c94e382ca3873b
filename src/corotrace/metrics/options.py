"""The choices behind a table of metrics."""

from dataclasses import dataclass

from corotrace.errors import UsageError

# Below 100 the tails rest on a resample or two; above 20,000 the weights alone pass 300 MB.
MIN_RESAMPLES, MAX_RESAMPLES = 100, 20_000


@dataclass(frozen=True)
class MetricOptions:
    resamples: int = 2000
    """0 gives no intervals and no comparisons."""
    seed: int = 0
    specificity: float = 0.9
    """Where `sensitivity_at_specificity` is read from the ROC curve."""
    compare: bool = True
    questions: tuple[str, ...] = ()
    """Ask yes or no of just these classes, whether or not any label names several."""

    def __post_init__(self) -> None:
        if self.resamples and not MIN_RESAMPLES <= self.resamples <= MAX_RESAMPLES:
            raise UsageError(f"--resamples must be from {MIN_RESAMPLES} to {MAX_RESAMPLES:,}, or 0 for no intervals.")
        if not 0 < self.specificity <= 1:
            raise UsageError("--specificity must be above 0 and at most 1, such as 0.9.")
        if self.seed < 0:
            raise UsageError("--seed must not be negative.")
