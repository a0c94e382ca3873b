import numpy as np
import pytest

from corotrace.ecg import LIMB_FROM_I_II, Ecg

# A beat of straight lines, whose measurements follow from its corners: (ms from QRS onset, mV).
CORNERS = [
    (-160, 0),
    (-115, 0.15),
    (-70, 0),
    (0, 0),
    (15, -0.2),
    (42, 1.5),
    (70, -0.4),
    (90, 0),
    (220, 0),
    (310, 0.4),
    (380, 0),
]
ECTOPIC = [(0, 0), (70, -2.0), (160, 0), (280, 0.8), (400, 0)]
# I is half of II, which puts the axis at 60 degrees.
GAINS = np.concatenate([LIMB_FROM_I_II @ [0.5, 1], [-0.5, -0.8, 0.7, 1.2, 1.0, 0.8]])


@pytest.fixture(scope="session")
def drawn():
    """Makes an ECG of that beat. `st_mv` raises lead II's ST segment, and `ectopic` lists beats to replace."""

    def make(bpm=60.0, rate_hz=500.0, duration_s=10.0, st_mv=0.0, ectopic=(), p_wave=True):
        times_ms = np.arange(round(duration_s * rate_hz)) * 1000 / rate_hz
        corners = [(ms, mv + st_mv * (90 <= ms <= 310)) for ms, mv in CORNERS[0 if p_wave else 3 :]]
        lead = np.random.default_rng(0).normal(0, 0.001, times_ms.size)
        for number, onset_ms in enumerate(np.arange(330, times_ms[-1], 60_000 / bpm)):
            shape, early_ms = (ECTOPIC, 15_000 / bpm) if number in ectopic else (corners, 0)
            lead += np.interp(times_ms - onset_ms + early_ms, *zip(*shape, strict=True))
        return Ecg((GAINS[:, None] * lead).astype(np.float32), rate_hz)

    return make
