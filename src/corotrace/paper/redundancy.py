"""What a page says twice: the limb leads' identities, a rhythm strip and its short copy, and each beat in every row."""

import cv2
import numpy as np

from corotrace.ecg import LEADS, LIMB_FROM_I_II, runs
from corotrace.paper.columns import Stretch

_STEP_MM = 0.1
# Differences smaller than this are the thickness of the pen.
_NOISE_MM = 0.22
_SAME_BEATS = 0.86


def on_common_axis(*stretches: Stretch, from_starts: bool = False) -> np.ndarray:
    """Upward deflections in mm over the time that the stretches share, without drift: (stretches, samples)."""
    axes = [s.x_mm - s.x_mm[0] + (0 if from_starts else s.elapsed_mm) for s in stretches]
    axis = np.arange(max(x[0] for x in axes) + 0.5, min(x[-1] for x in axes) - 0.5, _STEP_MM)
    if axis.size < 50:
        return np.zeros((len(stretches), 50), np.float32)
    drawn = [np.isfinite(s.y_mm) for s in stretches]
    heights = np.array(
        [-np.interp(axis, x[d], s.y_mm[d]) for x, s, d in zip(axes, stretches, drawn, strict=True)], np.float32
    )
    # The slight blur forgives the timing error between rows.
    return _blurred(heights, 0.15) - cv2.blur(heights, (251, 1))


def limb_misfit(leads: list[str], heights: np.ndarray) -> float:
    """The share of three or more simultaneous limb leads' amplitude that no I and II can explain."""
    mixing = LIMB_FROM_I_II[[LEADS.index(lead) for lead in leads]]
    left_over = heights - mixing @ np.linalg.pinv(mixing) @ heights
    return float(
        np.sqrt(
            (left_over**2).sum()
            / (len(leads) - 2)
            / ((heights**2).sum() / len(leads) + heights.shape[1] * _NOISE_MM**2)
        )
    )


def copy_misfit(strip: Stretch, copy: Stretch, sign: int = 1, from_starts: bool = False) -> float:
    """The size of the difference between a strip and a short lead, relative to theirs."""
    long, short = on_common_axis(strip, copy, from_starts=from_starts)
    if not long.any():
        return np.inf
    return float(np.sqrt(np.mean((long - sign * short) ** 2) / (np.mean(long**2 + short**2) / 2 + _NOISE_MM**2)))


def beat_energy(heights: np.ndarray) -> np.ndarray:
    """For each row of heights, a curve that peaks at its QRS complexes, centred and of unit length."""
    energy = _blurred(np.abs(np.gradient(_blurred(heights, 0.15), axis=1)), 0.8)
    energy -= energy.mean(axis=1, keepdims=True)
    return energy / (np.linalg.norm(energy, axis=1, keepdims=True) + 1e-9)


def beat_spacing_mm(stretch: Stretch) -> float:
    """The usual distance between its QRS complexes, which is endless if it shows fewer than two."""
    [energy] = beat_energy(on_common_axis(stretch))
    steps_mm = np.diff(runs(energy > 0.55 * energy.max())[:, 0]) * _STEP_MM
    return float(np.median(steps_mm)) if steps_mm.size else np.inf


def beats_coincide(groups: list[list[Stretch]]) -> bool:
    """Whether groups of leads were recorded at the same time."""
    return beat_likeness(groups) > _SAME_BEATS


def beat_likeness(groups: list[list[Stretch]]) -> float:
    """The least correlation of the first group's beats with another's, when each is laid from its own start."""
    energies = beat_energy(on_common_axis(*(stretch for group in groups for stretch in group), from_starts=True))
    sums = np.add.reduceat(energies, np.cumsum([0, *map(len, groups[:-1])]))
    sums /= np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9
    return float((sums[1:] @ sums[0]).min())


def _blurred(heights: np.ndarray, width_mm: float) -> np.ndarray:
    return cv2.GaussianBlur(heights, (0, 1), width_mm / _STEP_MM)
