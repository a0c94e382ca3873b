"""A coarse outline of an accepted signal, by which a later reading is known to be the one that was accepted."""

from collections.abc import Mapping

import numpy as np

from corotrace.ecg import LEADS, Ecg
from corotrace.paper.correction import Outline

STEP_S = 0.1
UNIT_MV = 0.02
# Longer than any page.
_STEPS = 300
# Two sound readings of one page differ by less than this much, plus this share of the lead's height.
_ALIKE_MV, _ALIKE_SHARE = 0.1, 0.1


def outline(ecg: Ecg) -> dict[str, Outline]:
    outlines = {}
    for lead, ranges in zip(LEADS, _ranges_mv(ecg), strict=True):
        if (known := np.flatnonzero(np.isfinite(ranges[:, 0]))).size:
            units = ranges[known[0] : known[-1] + 1] / UNIT_MV
            pairs = tuple(None if np.isnan(low) else (round(low), round(high)) for low, high in units.tolist())
            outlines[lead] = Outline(first=int(known[0]), ranges=pairs)
    return outlines


def changed_leads(ecg: Ecg, accepted: Mapping[str, Outline]) -> list[str]:
    """The leads that leave the accepted outline, or no longer fill it. A shift of up to one step is let pass."""
    changed = []
    for lead, now in zip(LEADS, _ranges_mv(ecg), strict=True):
        then = np.full((_STEPS, 2), np.nan)
        if stored := accepted.get(lead):
            for step, pair in zip(range(stored.first, _STEPS), stored.ranges, strict=False):
                then[step] = np.multiply(pair or np.nan, UNIT_MV)
        if not (_within(now, then) and _within(then, now)):
            changed.append(lead)
    return changed


def _ranges_mv(ecg: Ecg) -> np.ndarray:
    """Shape (leads, steps, 2), and NaN where nothing is recorded."""
    size = round(STEP_S * ecg.rate_hz)
    signals = np.full((len(LEADS), _STEPS * size), np.nan, np.float32)
    signals[:, : ecg.signals.shape[1]] = ecg.signals[:, : _STEPS * size]
    steps = signals.reshape(len(LEADS), _STEPS, size)
    return np.stack([np.fmin.reduce(steps, axis=2), np.fmax.reduce(steps, axis=2)], axis=2)


def _within(inner: np.ndarray, outer: np.ndarray) -> bool:
    padded = np.pad(outer, ((1, 1), (0, 0)), constant_values=np.nan)
    nearby = np.stack([padded[:-2], padded[1:-1], padded[2:]])
    slack = _ALIKE_MV + _ALIKE_SHARE * np.fmax.reduce(np.abs(outer), axis=None)
    low, high = np.fmin.reduce(nearby[..., 0]) - slack, np.fmax.reduce(nearby[..., 1]) + slack
    return bool((np.isnan(inner[:, 0]) | ((inner[:, 0] >= low) & (inner[:, 1] <= high))).all())
