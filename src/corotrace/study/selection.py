"""How much of the winner's score is luck."""

from collections.abc import Sequence

import numpy as np

from corotrace.metrics import weighted_auc

RESAMPLES = 200


def optimism(
    truth: np.ndarray, scores: np.ndarray, chosen: Sequence[np.ndarray], groups: np.ndarray, winner: int, seed: int
) -> float:
    """What to take off the best macro AUC for its having been picked as the best.

    Bootstrap bias correction (Tsamardinos et al. 2018): pick a winner on each resample of the patients, and score it
    on those left out. The overall winner is scored on the same patients, so that the noise of resampling cancels.
    `scores` has shape (models, draws, cases, classes), and `chosen` says which cases each draw has.
    """
    if len(scores) == 1:
        return 0.0
    group = np.unique(groups, return_inverse=True)[1]
    count = group.max() + 1
    drawn = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(np.float32)
    macro = np.zeros((len(scores), 2 * RESAMPLES))
    for draw, cases in enumerate(chosen):
        inside = drawn[:, group[cases]]
        weights = np.vstack([inside, inside == 0])
        macro += [weighted_auc(truth[cases], model[draw][cases], weights).mean(axis=1) for model in scores]
    picking, judging = np.split(macro / len(chosen), 2, axis=1)
    usable = np.isfinite(picking[0] + judging[0])
    if not usable.any():
        return 0.0
    picked = picking[:, usable].argmax(axis=0)
    judging = judging[:, usable]
    return max(0.0, float(np.mean(judging[winner] - judging[picked, np.arange(len(picked))])))
