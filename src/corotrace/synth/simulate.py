"""Make up a realistic ECG of nobody, normal or with signs in a coronary territory.

Beats are drawn from Gaussian mixtures that `training.simulator` fits on PTB-XL (Wagner et al. 2020, CC BY 4.0).
"""

from functools import cache
from pathlib import Path

import numpy as np

from corotrace.ecg import LIMB_FROM_I_II, RATE_HZ, Ecg
from corotrace.errors import UsageError

STATISTICS = Path(__file__).parent / "weights" / "beat-shapes.npz"
CHANNELS = ("I", "aVF", "V1", "V2", "V3", "V4", "V5", "V6")
# Where territories are combined, each shapes the channels that face it.
FACING = {"LAD": [2, 3, 4, 5], "LCX": [0, 6, 7], "RCA": [1]}
TERRITORIES = ("NOR", *FACING)

# A shape has this many samples in each stage, however long the stage lasts: PR, QRS, ST to T peak, T's end, U.
STAGE_SAMPLES = (28, 48, 28, 16, 8)
# Each stage lasts as this power of the RR interval: repolarisation shortens with the rate, and PR a little.
RATE_POWERS = np.array([0.15, 0, 0.5, 0.33, 0.33])
# Drawing nearer to the mean than patients lie keeps away from shapes that no heart makes.
SPREAD = 0.8

_FROM_CHANNELS = np.zeros((12, len(CHANNELS)))
_FROM_CHANNELS[:6, :2] = LIMB_FROM_I_II @ np.array([[1, 0], [0.5, 1]])
_FROM_CHANNELS[6:, 2:] = np.eye(6)


def simulate(
    territory: str = "NOR",
    seed: int = 0,
    *,
    heart_rate_bpm: float | None = None,
    duration_s: float = 10.0,
    noise: float = 1.0,
) -> Ecg:
    """A 500 Hz ECG in sinus rhythm. The same arguments give the same ECG.

    `territory` is NOR, LAD, LCX, RCA, or vessels joined by "+". `noise` scales baseline wander and muscle noise.
    """
    names = territory.split("+")
    if territory != "NOR" and not FACING.keys() >= set(names):
        raise UsageError(f'cannot simulate "{territory}": choose NOR, LAD, LCX, RCA, or vessels joined by "+"')
    rng = np.random.default_rng([seed, *map(TERRITORIES.index, names)])
    shape, stages_s = _draw_beat(names[0], rng)
    for name in names[1:]:
        shape[FACING[name]] = _draw_beat(name, rng)[0][FACING[name]]
    usual_bpm = float(np.clip(rng.normal(68 if territory == "NOR" else 76, 10), 50, 108))
    rr_s = 60 / (heart_rate_bpm or usual_bpm)
    stages_s = stages_s * rr_s**RATE_POWERS

    times_s = np.arange(round(duration_s * RATE_HZ)) / RATE_HZ
    breath_hz = rng.uniform(0.18, 0.33)
    channels = _beat_train(shape, stages_s, _beat_times(rr_s, duration_s, breath_hz, rng), times_s)
    phases = rng.uniform(0, 2 * np.pi, (len(CHANNELS), 1))
    channels *= 1 + rng.uniform(0.01, 0.05) * np.sin(2 * np.pi * breath_hz * times_s + phases)
    channels += noise * _noise(times_s, breath_hz, rng)
    return Ecg((_FROM_CHANNELS @ channels).astype(np.float32))


def stage_times(stages_s: np.ndarray) -> np.ndarray:
    """The time of each sample of a shape, from its start, when its stages last so long."""
    knots = np.cumsum((0, *STAGE_SAMPLES))
    return np.interp(np.arange(knots[-1] + 1), knots, np.cumsum((0, *stages_s)))


@cache
def _statistics() -> dict[str, np.ndarray]:
    with np.load(STATISTICS) as stored:
        return {name: values.astype(float) for name, values in stored.items()}


def _draw_beat(territory: str, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A (channels, samples) shape, and the length of its stages."""
    statistics, index = _statistics(), TERRITORIES.index(territory)
    shares = statistics["shares"][index]
    kind = rng.choice(shares.size, p=shares / shares.sum())
    factor = statistics["factors"][index, kind]
    drawn = statistics["means"][index, kind] + SPREAD * factor @ rng.standard_normal(factor.shape[1])
    stages, scores = np.split(drawn, [len(STAGE_SAMPLES)])
    return (scores @ statistics["basis"]).reshape(len(CHANNELS), -1), np.exp(stages)


def _beat_times(rr_s: float, duration_s: float, breath_hz: float, rng: np.random.Generator) -> np.ndarray:
    steady = np.arange(-rr_s * rng.uniform(1, 2), duration_s + rr_s, rr_s)
    sway = rng.uniform(0.005, 0.03) * np.sin(2 * np.pi * (breath_hz * steady + rng.random()))
    return steady + rr_s * (sway + rng.normal(0, 0.004, steady.size))


def _beat_train(shape: np.ndarray, stages_s: np.ndarray, starts_s: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    within_s = stage_times(stages_s)
    train = np.zeros((len(shape), times_s.size))
    for start_s in starts_s:
        during = slice(*np.searchsorted(times_s, (start_s, start_s + within_s[-1])))
        train[:, during] += [np.interp(times_s[during] - start_s, within_s, mv) for mv in shape]
    return train


def _noise(times_s: np.ndarray, breath_hz: float, rng: np.random.Generator) -> np.ndarray:
    """Wander from breathing and from the electrodes, and muscle noise, which is stronger in the limbs."""
    size = (len(CHANNELS), 1)
    wander = sum(
        rng.normal(0, 0.025, size) * np.sin(2 * np.pi * (hz * times_s + rng.random(size)))
        for hz in (breath_hz, *rng.uniform(0.04, 0.2, 2))
    )
    white = rng.standard_normal((len(CHANNELS), times_s.size + 3))
    muscle = (white[:, 3:] + white[:, 2:-1] + white[:, 1:-2] + white[:, :-3]) / 2
    return wander + muscle * rng.uniform(0.002, 0.007) * np.array([1.4, 1.4, 1, 1, 1, 1, 1, 1])[:, None]
