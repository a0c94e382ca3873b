"""Classification metrics with intervals and paired tests, on arrays and data frames."""

from corotrace.metrics.comparisons import holm
from corotrace.metrics.counts import confusion_matrix
from corotrace.metrics.delong import delong_covariance, delong_interval, delong_test
from corotrace.metrics.evaluation import Evaluation, evaluate_table, figures_by, from_confusion, from_counts
from corotrace.metrics.options import MetricOptions
from corotrace.metrics.ranking import auc, weighted_auc

__all__ = [
    "Evaluation",
    "MetricOptions",
    "auc",
    "confusion_matrix",
    "delong_covariance",
    "delong_interval",
    "delong_test",
    "evaluate_table",
    "figures_by",
    "from_confusion",
    "from_counts",
    "holm",
    "weighted_auc",
]
