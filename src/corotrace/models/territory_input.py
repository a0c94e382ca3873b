"""What the territory networks see of an ECG. Training and prediction both come through here."""

import numpy as np

from corotrace.beats import BEAT_TIMES_S, Beats

INPUT_RATE_HZ = 100
INPUT_TIMES_S = np.arange(-30, 50) / INPUT_RATE_HZ
# Nothing above this is kept, so that a machine's 40 Hz filter, its sampling rate and mains hum make no difference.
TOP_HZ = 42.0

_APART_S = BEAT_TIMES_S[:, None] - INPUT_TIMES_S
_DECIMATE = (np.sinc(2 * TOP_HZ * _APART_S) * np.exp(-0.5 * (_APART_S / 0.03) ** 2)).astype(np.float32)
_DECIMATE /= _DECIMATE.sum(axis=0)


def network_input(beats: Beats) -> tuple[np.ndarray, np.ndarray]:
    """The (12, 80) beats in mV, with a missing lead all 0, and three numbers for the rhythm."""
    rhythm = np.log(beats.heart_rate_bpm / 70) * 4, np.arcsinh(beats.rr_variation * 20) - 1, beats.ectopic_share * 4
    return np.nan_to_num(beats.median) @ _DECIMATE, np.array(rhythm, np.float32)
