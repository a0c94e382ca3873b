"""Intervals, axes and amplitudes of a median beat, as an ECG machine prints them."""

import numpy as np

from corotrace.beats.median import Beats
from corotrace.beats.waves import sample_at
from corotrace.ecg import LEADS, LIMB_FROM_I_II

OVERALL = ("heart_rate_bpm", "pr_ms", "qrs_ms", "qt_ms", "qtc_ms", "qtc_bazett_ms", "axis_deg", "t_axis_deg")
RHYTHM = ("rr_variation", "ectopic_share")
BY_LEAD = ("q_mv", "q_ms", "r_mv", "s_mv", "t_mv", "st_j_mv", "st_j60_mv")
MEASUREMENT_NAMES = (*OVERALL, *RHYTHM, *(f"{lead}_{name}" for lead in LEADS for name in BY_LEAD))

# The smallest deflection that counts as a wave of the QRS.
SMALLEST_WAVE_MV = 0.03

# From I and II to the frontal plane, x to the left and y downwards: aVF is the height times the cosine of 30°.
LIMB_FROM_XY = LIMB_FROM_I_II @ np.array([[1, 0], [0.5, np.sqrt(3) / 2]])
_SCALES = np.array([10.0 ** (3 if name.endswith("_mv") or name in RHYTHM else 0) for name in MEASUREMENT_NAMES])


def measure(beats: Beats) -> dict[str, float]:
    """Every measurement, in the order of `MEASUREMENT_NAMES`; NaN where there is no such wave or lead.

    Amplitudes are signed, from the PQ level: Q and S are 0 or below. `qtc_ms` is Fridericia's.
    """
    waves, rr_s = beats.waves, 60 / beats.heart_rate_bpm
    onset, offset, t_offset = map(sample_at, (waves.qrs_onset_s, waves.qrs_offset_s, waves.t_offset_s))
    j60 = sample_at(waves.qrs_offset_s + 0.06)
    qrs = beats.median[:, onset : offset + 1]
    t_from = (2 * offset + t_offset) // 3
    t_wave = beats.median[:, t_from : t_offset + 1]
    qt_ms = 1000 * (waves.t_offset_s - waves.qrs_onset_s)
    overall = (
        beats.heart_rate_bpm,
        1000 * (waves.qrs_onset_s - waves.p_onset_s),
        1000 * (waves.qrs_offset_s - waves.qrs_onset_s),
        qt_ms,
        qt_ms / np.cbrt(rr_s),
        qt_ms / np.sqrt(rr_s),
        _axis_deg(qrs),
        _axis_deg(t_wave),
        beats.rr_variation,
        beats.ectopic_share,
    )
    levels = [beats.median[:, at - 2 : at + 3].mean(axis=1) for at in (offset + 2, j60)]
    by_lead = np.stack([*_qrs_waves(qrs), _t_amplitude(t_wave), *levels], axis=1)
    by_lead[np.isnan(qrs[:, 0])] = np.nan
    values = np.rint(np.concatenate([overall, by_lead.ravel()]) * _SCALES) / _SCALES + 0.0
    return dict(zip(MEASUREMENT_NAMES, values.tolist(), strict=True))


def _qrs_waves(qrs: np.ndarray) -> tuple[np.ndarray, ...]:
    """Q depth and length, R and S. A complex with no R is all Q."""
    before_r = np.cumsum(qrs > SMALLEST_WAVE_MV, axis=1) == 0
    q, s = (np.where(part, qrs, 0).min(axis=1).clip(max=0) for part in (before_r, ~before_r))
    q_ms = 2.0 * (before_r & (qrs < -SMALLEST_WAVE_MV / 2)).sum(axis=1)
    r = qrs.max(axis=1)
    has_q, has_r, has_s = (size > SMALLEST_WAVE_MV for size in (-q, r, -s))
    # A QS that climbs into a raised ST segment has no R, unless it overshoots the J point.
    has_r &= ~has_q | has_s | (r > qrs[:, -1] + SMALLEST_WAVE_MV)
    return q * has_q, q_ms * has_q, r * has_r, s * has_s


def _t_amplitude(t_wave: np.ndarray) -> np.ndarray:
    """The level at the T wave's summit or trough, which is where it bends most away from a raised or sunken ST."""
    chord = t_wave[:, :1] + (t_wave[:, -1:] - t_wave[:, :1]) * np.linspace(0, 1, t_wave.shape[1])
    bend = t_wave - chord
    return np.where(bend.max(axis=1) >= -bend.min(axis=1), t_wave.max(axis=1), t_wave.min(axis=1))


def _axis_deg(wave: np.ndarray) -> float:
    """The direction of a wave's area in the frontal plane, fitted to all the limb leads."""
    area = wave[:6].sum(axis=1)
    if np.isnan(area).any():
        return np.nan
    x, y = area @ LIMB_FROM_XY
    return float(np.degrees(np.arctan2(y, x)))
