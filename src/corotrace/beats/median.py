"""From a recording to one median beat for each lead."""

from dataclasses import dataclass, replace

import numpy as np

from corotrace.beats.detection import Complexes, detect, follow
from corotrace.beats.strips import FLAT_MV, SHORTEST_S, split_strips
from corotrace.beats.waves import BEAT_TIMES_S, QRS_SAMPLE, Waves, delineate, pq_level
from corotrace.ecg import LEADS, RATE_HZ, Ecg, bridged
from corotrace.errors import InputError

# A longer recording is judged on the cleanest of a few stretches, so that a day costs no more than a minute.
STRETCH_S, STRETCHES = 20.0, 5
# Noise stays below a contrast of 3, and PTB-XL above 5. A fast, broad rhythm lies between, with beats all alike.
CLEAR_CONTRAST, LEAST_CONTRAST, LEAST_LIKENESS = 4.0, 1.8, 0.9
SLOWEST_BPM = 20.0
# No heart gives more. A signal that does is in other units.
LARGEST_MV = 25.0
SMALLEST_QRS_MV = 0.1
# A test signal stays this long this near both its top and its bottom, in every lead. A QRS is pointed in some.
HELD_S, NEAR_LEVEL = 0.08, 0.15

# The beats are cut wider than they are kept, to be centred once all leads are in.
_MARGIN = round(0.04 * RATE_HZ)
_OFFSETS = np.arange(-QRS_SAMPLE - _MARGIN, BEAT_TIMES_S.size - QRS_SAMPLE + _MARGIN)
_PQ = np.arange(round(-0.11 * RATE_HZ), round(-0.07 * RATE_HZ))
_CORE = (_OFFSETS > -0.07 * RATE_HZ) & (_OFFSETS < 0.3 * RATE_HZ)
_QRS = np.abs(_OFFSETS) < 0.1 * RATE_HZ


@dataclass(frozen=True, eq=False)
class Beats:
    """The typical beat of a recording, and its rhythm."""

    median: np.ndarray
    """(12, 500) in mV on `BEAT_TIMES_S`, with the PQ segment at 0. A missing lead is all NaN."""
    waves: Waves
    noise_mv: np.ndarray
    """For each lead, the standard error of its median beat."""
    scatter_mv: np.ndarray
    """For each lead, the standard deviation of single beats about the median."""
    times_s: np.ndarray
    """Every QRS found, from the start of the recording."""
    heart_rate_bpm: float
    rr_variation: float
    """The median change from one interval to the next, as a share of the mean interval."""
    ectopic_share: float
    """The share of beats that were left out of the median for their shape."""

    @property
    def missing_leads(self) -> tuple[str, ...]:
        return tuple(lead for lead, mv in zip(LEADS, self.median[:, 0], strict=True) if np.isnan(mv))


def find_beats(ecg: Ecg) -> Beats:
    """The median beats of a recording at any rate, with whole leads or with the short ones of a printed page.

    Raises InputError for a flat line, for noise, and where there are no beats.
    """
    if ecg.duration_s < SHORTEST_S + 0.5:
        raise InputError(f"the recording is {ecg.duration_s:.1f} s long, too short to hold two beats")
    if ecg.duration_s <= 1.5 * STRETCH_S:
        return _beats_of(ecg)
    length = round(STRETCH_S * ecg.rate_hz)
    count = min(STRETCHES, round(ecg.duration_s / STRETCH_S))
    found, failures = [], []
    for start in np.linspace(0, ecg.signals.shape[1] - length, count).astype(int):
        try:
            beats = _beats_of(Ecg(ecg.signals[:, start : start + length], ecg.rate_hz))
            found.append(replace(beats, times_s=beats.times_s + start / ecg.rate_hz))
        except InputError as error:
            failures.append(error)
    if not found:
        raise failures[0]
    return min(found, key=lambda beats: (len(beats.missing_leads), np.nanmean(beats.noise_mv)))


def _beats_of(ecg: Ecg) -> Beats:
    strips = split_strips(ecg)
    if not strips:
        raise InputError("the signal is a flat line in every lead")
    found = [complexes for complexes in map(detect, strips) if _are_beats(complexes)]
    if not found:
        raise InputError("no heartbeats were found: the signal is noise, or is not an ECG")
    rhythm, *columns = found
    found = [rhythm, *(follow(column, rhythm) for column in columns)]

    median = np.full((len(LEADS), _OFFSETS.size), np.nan, np.float32)
    noise_mv, scatter_mv = np.full((2, len(LEADS)), np.nan, np.float32)
    for complexes in found:
        leads = complexes.strip.leads
        median[leads], noise_mv[leads], scatter_mv[leads] = _median_beat(complexes)
    median, shift_s = _centred(_completed(median))
    times_s, intervals_s = _rhythm(found)
    rr_s = float(intervals_s.mean())
    rr_variation = float(_nanmedian(np.abs(np.diff(intervals_s))) / rr_s) if intervals_s.size > 1 else 0.0
    waves = delineate(median, rr_s, rr_variation)
    return Beats(
        median - pq_level(median, waves),
        waves,
        noise_mv,
        scatter_mv,
        times_s + shift_s,
        heart_rate_bpm=60 / rr_s,
        rr_variation=rr_variation,
        ectopic_share=_ectopic_share(rhythm),
    )


def _are_beats(complexes: Complexes) -> bool:
    if not complexes.dominant.any() or complexes.contrast < LEAST_CONTRAST:
        return False
    return complexes.contrast >= CLEAR_CONTRAST or complexes.likeness >= LEAST_LIKENESS


def _median_beat(complexes: Complexes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each lead's median over the dominant beats, its standard error, and the beats' standard deviation."""
    at = complexes.at[complexes.dominant]
    reach = _OFFSETS.size
    mv = np.pad(_levelled(complexes.strip.mv, at), ((0, 0), (reach, reach)), constant_values=np.nan)
    beats = mv[:, reach + _OFFSETS[:, None] + at]
    median = _nanmedian(beats)

    # The steep QRS is left out: there a misalignment of a millisecond outweighs any noise.
    quiet = np.flatnonzero(_CORE & ~_QRS)[::4]
    scatter = 1.48 * _nanmedian(np.abs(beats[:, quiet] - median[:, quiet, None]).reshape(len(beats), -1))
    roughness = _nanmedian(np.abs(median[:, quiet + 2] - 2 * median[:, quiet] + median[:, quiet - 2]))
    return median, np.fmax(1.25 * scatter / np.sqrt(max(at.size - 1, 1)), 0.6 * roughness), scatter


def _levelled(mv: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Leads without their baseline wander: a line through the PQ segments, which leaves the ST level as it is."""
    at = at[at + _PQ[0] >= 0]
    levels = mv[:, at[:, None] + _PQ].mean(axis=2)
    samples = np.arange(mv.shape[1])
    levelled = mv.copy()
    for lead, level in zip(levelled, levels, strict=True):
        known = np.isfinite(level)
        knots, level = at[known] + _PQ.mean(), level[known]
        if knots.size > 1:
            # Beyond the last knot, wander is as likely to turn as to go on: it is given half its slope.
            first, last = 1.5 * level[0] - 0.5 * level[1], 1.5 * level[-1] - 0.5 * level[-2]
            knots = np.concatenate([[2 * knots[0] - knots[1]], knots, [2 * knots[-1] - knots[-2]]])
            level = np.concatenate([[first], level, [last]])
        lead -= np.interp(samples, knots, level) if knots.size else _nanmedian(lead)
    return levelled


def _nanmedian(values: np.ndarray) -> np.ndarray:
    """Along the last axis. NumPy's own takes twenty times as long on many short rows."""
    ordered = np.sort(values, axis=-1).reshape(-1, values.shape[-1])
    count = values.shape[-1] - np.isnan(ordered) @ np.ones(values.shape[-1], np.float32)
    rows, count = np.arange(len(ordered)), count.astype(np.intp)
    return ((ordered[rows, (count - 1) // 2] + ordered[rows, count // 2]) / 2).reshape(values.shape[:-1])


def _completed(median: np.ndarray) -> np.ndarray:
    """Median beats with short gaps bridged, and each lead either whole or missing."""
    known = np.isfinite(median)
    filled = bridged(median, known)
    qrs_mv = np.ptp(filled[:, _QRS], axis=1)
    filled[(known[:, _CORE].mean(axis=1) < 0.8) | (qrs_mv < FLAT_MV)] = np.nan
    if np.isnan(filled).all() or qrs_mv.max() < SMALLEST_QRS_MV:
        raise InputError(f"no heartbeats reach {SMALLEST_QRS_MV} mV: this is no ECG, or its unit or gain is wrong")
    if qrs_mv.max() > LARGEST_MV:
        raise InputError(f"the heartbeats are {qrs_mv.max():.0f} mV tall: check the recording's unit and gain")
    if _is_square(filled[np.isfinite(filled[:, 0])]):
        raise InputError("no heartbeats were found: the signal is a square wave, such as a machine's calibration")
    return Ecg(filled).with_limb_leads().signals


def _is_square(mv: np.ndarray) -> bool:
    low, high = mv.min(axis=1, keepdims=True), mv.max(axis=1, keepdims=True)
    height = (mv - low) / (high - low)
    held = np.minimum((height < NEAR_LEVEL).sum(axis=1), (height > 1 - NEAR_LEVEL).sum(axis=1))
    return bool(held.min() >= HELD_S * RATE_HZ)


def _centred(median: np.ndarray) -> tuple[np.ndarray, float]:
    """Beats cut so that the centre of the QRS, over all leads, is at time 0, and how far that moved them."""
    qrs = np.flatnonzero(_QRS)
    speed = np.nansum(np.square(median[:, qrs + 3] - median[:, qrs - 3]), axis=0)
    shift = round(np.clip(speed @ _OFFSETS[qrs] / speed.sum(), -_MARGIN, _MARGIN))
    return median[:, _MARGIN + shift : _MARGIN + shift + BEAT_TIMES_S.size], shift / RATE_HZ


def _rhythm(found: list[Complexes]) -> tuple[np.ndarray, np.ndarray]:
    """The times of the beats, and the intervals between them: by the rhythm strip, or else by all columns."""
    longest = found[0].strip.length
    rhythm, *columns = found
    if all(longest > 1.5 * column.strip.length for column in columns):
        found = [rhythm]
    intervals = np.concatenate([_intervals(complexes) for complexes in found]) / RATE_HZ
    if not intervals.size or 60 / intervals.mean() < SLOWEST_BPM:
        raise InputError("too few heartbeats were found to give a heart rate")
    return np.unique(np.concatenate([each.at + each.strip.start for each in found])) / RATE_HZ, intervals


def _intervals(complexes: Complexes) -> np.ndarray:
    """Samples from each beat to the next, except across a gap that could hide one."""
    unseen = np.cumsum(np.isnan(complexes.strip.mv).all(axis=0))
    at = np.clip(complexes.at, 0, unseen.size - 1)
    return np.diff(at)[np.diff(unseen[at]) < 0.1 * RATE_HZ]


def _ectopic_share(rhythm: Complexes) -> float:
    inner = rhythm.dominant[1:-1]
    return float(1 - inner.mean()) if inner.size else 0.0
