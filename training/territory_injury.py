"""Add the injury current of an acute occlusion to a recorded beat.

PTB-XL has few acute infarcts. A model that has seen no more takes the ST depression that mirrors an inferior
infarct for anterior ischaemia. The patterns here are the textbook ones, and are fitted to no data.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from corotrace.beats import BEAT_TIMES_S, Beats
from corotrace.beats.measurements import LIMB_FROM_XY
from corotrace.beats.waves import delineate

Range = tuple[float, float]

# What injury of each wall does to V1 to V6: the septum, the front, the apex, the side and the back.
CHEST_BY_WALL = np.array(
    [
        [1, 0.7, 0.3, 0, -0.15, -0.2],
        [0.3, 1, 1, 0.6, 0.2, 0],
        [0, 0.2, 0.7, 1, 0.7, 0.3],
        [-0.2, -0.15, 0, 0.4, 0.9, 1],
        [-0.5, -1, -0.85, -0.45, -0.1, 0.1],
    ]
)
SIZE_MV = (0.15, 0.6)


@dataclass(frozen=True)
class Pattern:
    axis_deg: Range
    """The direction of the ST vector in the frontal plane."""
    frontal: Range
    """Its length, as a share of the injury's size."""
    walls: tuple[Range, ...]
    """The same share for each row of `CHEST_BY_WALL`."""


PATTERNS = {
    "LAD": Pattern((-100, 60), (0, 0.8), ((0, 0.7), (0.8, 1.5), (0, 0.8), (0, 0.2), (0, 0))),
    # II at least as high as III, with the side and back.
    "LCX": Pattern((-20, 80), (0.4, 1), ((0, 0), (0, 0), (0, 0), (0.4, 1), (0.3, 1.3))),
    # III above II, with I and aVL depressed. The right ventricle raises V1.
    "RCA": Pattern((95, 130), (0.9, 1.2), ((0, 0.4), (0, 0), (-0.2, 0.1), (-0.3, 0.3), (0, 1.2))),
}


def injured(beats: Beats, vessel: str, seed: int) -> Beats:
    """The same beats with ST elevation in a vessel's territory, and depression opposite."""
    rng, pattern, waves = np.random.default_rng(seed), PATTERNS[vessel], beats.waves
    axis = np.radians(rng.uniform(*pattern.axis_deg))
    limb = rng.uniform(*pattern.frontal) * LIMB_FROM_XY @ (np.cos(axis), np.sin(axis))
    chest = rng.uniform(*np.transpose(pattern.walls)) @ CHEST_BY_WALL + rng.normal(0, 0.06, 6)
    size_mv = np.exp(rng.uniform(*np.log(SIZE_MV)))

    # The current shows from late in the QRS. It ends in a tall T wave at first, and in a flat or inverted one later.
    j_s, peak_s = waves.qrs_offset_s, waves.t_peak_s
    knots_s = rng.uniform(-0.01, 0.015), j_s - 0.015, (j_s + peak_s) / 2, peak_s, waves.t_offset_s
    levels = 0, rng.uniform(0.7, 1), rng.uniform(0.9, 1.3), rng.uniform(-0.5, 1.8), 0
    course = gaussian_filter1d(np.interp(BEAT_TIMES_S, knots_s, levels), 4)
    median = (beats.median + size_mv * np.concatenate([limb, chest])[:, None] * course).astype(np.float32)
    return replace(beats, median=median, waves=delineate(median, 60 / beats.heart_rate_bpm, beats.rr_variation))
