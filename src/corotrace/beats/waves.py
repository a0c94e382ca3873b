"""Where the waves of a median beat begin and end, over all leads together."""

from dataclasses import dataclass

import numpy as np

from corotrace.ecg import RATE_HZ

QRS_SAMPLE = 200
BEAT_TIMES_S = (np.arange(500) - QRS_SAMPLE) / RATE_HZ

# The shares and lags below were chosen on every other LUDB record; the benchmark scores the rest.
# The QRS lasts while the vector moves faster than this share of its top speed plus this many times its resting speed.
QRS_SPEED_SHARE, QRS_SPEED_NOISE = 0.02, 1.5
P_SPEED_SHARE, T_SPEED_SHARE = 0.2, 0.3
# Cardiologists mark the first and last departure from the baseline, some samples beyond any threshold.
QRS_ONSET_LEAD, QRS_OFFSET_LAG, T_OFFSET_LAG = 4, 1, 6
# Fibrillation waves cancel in a median of many beats but not of three, so an irregular rhythm needs a clearer P.
SMALLEST_P_MV, SMALLEST_IRREGULAR_P_MV = 0.018, 0.045
# There, too, a wave further from the QRS than this is the T wave of a beat that came just before.
LONGEST_IRREGULAR_PR_S = 0.22
IRREGULAR = 0.1
"""The RR variation that sinus rhythm seldom reaches, and atrial fibrillation seldom misses."""


@dataclass(frozen=True)
class Waves:
    """Times on `BEAT_TIMES_S`: the earliest onset and the latest offset in any lead."""

    p_onset_s: float
    """NaN where there is no P wave."""
    qrs_onset_s: float
    qrs_offset_s: float
    t_peak_s: float
    t_offset_s: float


def sample_at(time_s: float) -> int:
    """The sample of a median beat nearest to a time."""
    return min(max(round(time_s * RATE_HZ) + QRS_SAMPLE, 0), BEAT_TIMES_S.size - 1)


def pq_level(median: np.ndarray, waves: Waves) -> np.ndarray:
    """(12, 1): each lead's level just before the QRS, from which amplitudes are measured."""
    onset = sample_at(waves.qrs_onset_s)
    return median[:, onset - 6 : onset + 2].mean(axis=1, keepdims=True)


def delineate(median: np.ndarray, rr_s: float, rr_variation: float = 0.0) -> Waves:
    """The waves of a (12, 500) median beat, from the speed at which the heart's vector moves."""
    mv = median[np.isfinite(median[:, 0])]
    onset, offset = _qrs_bounds(mv)
    smooth = _moving_mean(mv, 11)
    t_peak, t_offset = _t_wave(smooth, onset, offset, rr_s)
    irregular = rr_variation > IRREGULAR
    t_before = t_offset - round((rr_s * (1 - rr_variation) - 0.03) * RATE_HZ)
    p_onset = _p_onset(smooth, onset, t_before, SMALLEST_IRREGULAR_P_MV if irregular else SMALLEST_P_MV)
    if irregular and onset - p_onset > LONGEST_IRREGULAR_PR_S * RATE_HZ:
        p_onset = np.nan
    return Waves(*((sample - QRS_SAMPLE) / RATE_HZ for sample in (p_onset, onset, offset, t_peak, t_offset)))


def _qrs_bounds(mv: np.ndarray) -> tuple[int, int]:
    speed = _speed(mv, 2)
    # A difference over 20 ms is blind to the ringing of a notch filter, or of a rate of 100 Hz.
    busy = _busy(speed) & _busy(_speed(_moving_mean(mv, 3), 5))
    first, last = QRS_SAMPLE - 8, QRS_SAMPLE + 8
    onset = first - _first_rest(busy[first : first - 60 : -1], speed[first : first - 60 : -1])
    offset = last + _first_rest(busy[last : last + 70], speed[last : last + 70])
    return onset - QRS_ONSET_LEAD, offset + QRS_OFFSET_LAG


def _busy(speed: np.ndarray) -> np.ndarray:
    return speed > QRS_SPEED_SHARE * speed[150:250].max() + QRS_SPEED_NOISE * np.sort(speed[100:400])[75]


def _first_rest(busy: np.ndarray, speed: np.ndarray) -> int:
    """Where the vector first rests for 12 ms, which it never does at the tip of a wave."""
    rests = np.convolve(busy, np.ones(6), "valid") == 0
    return int(rests.argmax() if rests.any() else speed.argmin())


def _t_wave(mv: np.ndarray, qrs_onset: int, qrs_offset: int, rr_s: float) -> tuple[int, int]:
    """The peak, and the end of the last steep slope after it."""
    # The search stops at a corrected QT of 580 ms, or at the next P wave; a broad QRS delays both ends.
    broad = max(qrs_offset - qrs_onset - 55, 0)
    first = max(qrs_offset + 25, qrs_onset + round(0.2 * np.sqrt(rr_s) * RATE_HZ))
    last = qrs_onset + broad + round(min(0.56 * np.sqrt(rr_s) + 0.02, rr_s - 0.16) * RATE_HZ)
    last = min(max(last, first + 35), mv.shape[1] - 5)
    peak = first + int(_size(mv[:, first : last - 25] - mv[:, last, None]).argmax())

    speed = _speed(mv, 8)[peak : last + 1]
    inner = speed[1:-1]
    steep = np.flatnonzero((inner >= speed[2:]) & (inner > speed[:-2]) & (inner > 0.5 * speed.max())) + 1
    steepest = int(steep[-1] if steep.size else speed.argmax())
    return peak, min(peak + steepest + _slowed(speed[steepest:], T_SPEED_SHARE) + T_OFFSET_LAG, last + 4)


def _p_onset(mv: np.ndarray, qrs_onset: int, t_before: int, smallest_mv: float) -> float:
    # The search starts after the T wave before, and between 160 and 340 ms before the QRS.
    first = max(min(t_before, qrs_onset - round(0.16 * RATE_HZ)), qrs_onset - round(0.34 * RATE_HZ), 0)
    last = qrs_onset - 8
    chord = mv[:, first, None] + (mv[:, last, None] - mv[:, first, None]) * np.linspace(0, 1, last - first)
    height = _size(mv[:, first:last] - chord)[:-12]
    if height.max() < smallest_mv:
        return np.nan
    peak = first + int(height.argmax())
    speed = _speed(mv, 5)
    rise_from = max(first, peak - 35)
    rise = speed[rise_from : peak + 1]
    steep = rise_from + int(np.argmax(rise >= 0.6 * rise.max()))
    return steep - _slowed(speed[first : steep + 1][::-1], P_SPEED_SHARE * rise.max() / (speed[steep] + 1e-9))


def _slowed(speed: np.ndarray, share: float) -> int:
    """The first sample at which only a share of the starting speed is left, above the lowest."""
    return int(np.argmax(speed <= speed.min() + share * (speed[0] - speed.min())))


def _size(mv: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("lt,lt->t", mv, mv) / len(mv))


def _speed(mv: np.ndarray, reach: int) -> np.ndarray:
    speed = np.zeros(mv.shape[1])
    speed[reach:-reach] = _size(mv[:, 2 * reach :] - mv[:, : -2 * reach])
    speed[:reach], speed[-reach:] = speed[reach], speed[-reach - 1]
    return speed


def _moving_mean(mv: np.ndarray, width: int) -> np.ndarray:
    total = mv.take(np.arange(-(width // 2) - 1, mv.shape[1] + width // 2), axis=1, mode="clip").cumsum(axis=1)
    return (total[:, width:] - total[:, :-width]) / width
