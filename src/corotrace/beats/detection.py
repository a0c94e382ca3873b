"""Find the QRS complexes of a strip on all its leads together, and line up those of the dominant shape."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from corotrace.beats.strips import BAND_STEP, Strip
from corotrace.ecg import RATE_HZ

BAND_RATE_HZ = RATE_HZ / BAND_STEP

# No two beats are closer: 270 a minute.
REFRACTORY_S = 0.22
# A peak of the envelope below this share of the typical beat's is a P wave, a T wave or noise.
WEAKEST_BEAT = 0.4
# Within this of a beat, a peak is a T wave or a pacing spike unless it is nearly as strong.
T_WAVE_S, T_WAVE_SHARE = 0.4, 0.65
HALF_QRS_S = 0.088
LARGEST_SHIFT_S = 0.04
# Correlation with the dominant beat below which a beat is ectopic, or spoilt by noise.
SAME_SHAPE = 0.8
# A beat whose interval is under this share of the next one came early.
PREMATURE = 0.8
# A column shows the same instant as the rhythm strip if their beats agree within this.
SAME_BEAT_S = 0.1
# The centre of a narrow QRS differs this much from lead to lead, and that of a broad one more. A larger gap is a
# coincidence between columns that are simultaneous, or a flaw in the page's timing.
NARROW_GAP_S, NARROW_WIDTH_S, GAP_PER_WIDTH = 0.012, 0.023, 2.5

_HALF, _SHIFT = round(HALF_QRS_S * BAND_RATE_HZ), round(LARGEST_SHIFT_S * BAND_RATE_HZ)
_WIDE = round(0.13 * BAND_RATE_HZ)
_SMOOTHING = np.hanning(round(0.12 * BAND_RATE_HZ) | 1)
_SMOOTHING /= _SMOOTHING.sum()


@dataclass(frozen=True, eq=False)
class Complexes:
    """The QRS complexes of one strip."""

    strip: Strip
    at: np.ndarray
    """Samples from the start of the strip."""
    dominant: np.ndarray
    """Whether each is whole and has the usual shape."""
    contrast: float
    """How far the complexes stand above what lies between them, as a ratio of amplitudes."""
    likeness: float
    """Their median correlation with the dominant one; NaN where there is only one."""
    width_s: float
    """The standard deviation in time of the dominant one's energy."""


def detect(strip: Strip) -> Complexes:
    """The complexes of a strip. Noise has peaks too: `contrast` and `likeness` tell it apart."""
    band = strip.band * _lead_weights(strip.band)[:, None]
    energy = np.square(band).sum(axis=0)
    envelope = np.sqrt(np.convolve(energy, _SMOOTHING, "same"))
    peaks = _peaks(envelope)
    if not peaks.size:
        return Complexes(strip, peaks, np.zeros(0, bool), 0.0, np.nan, 0.0)
    floor = _quantile(envelope[envelope > 0], 0.25)
    contrast = float(_quantile(envelope[peaks], 0.5) / floor)
    peaks = _centres(peaks, energy)

    reach = _HALF + _SHIFT
    around = np.pad(band, ((0, 0), (reach, reach)))[:, peaks[:, None] + np.arange(2 * reach + 1)].transpose(1, 0, 2)
    shifted = sliding_window_view(around, 2 * _HALF + 1, axis=2).transpose(0, 2, 1, 3)
    shifted = shifted.reshape(peaks.size, 2 * _SHIFT + 1, -1)
    shifted = shifted / (np.sqrt(np.einsum("bsv,bsv->bs", shifted, shifted))[..., None] + 1e-9)
    # correlation[beat, shift, template]
    correlation = shifted @ shifted[:, _SHIFT].T

    whole = (peaks >= _HALF) & (peaks < envelope.size - _HALF)
    spread = np.square(around).sum(axis=1)
    width = np.sqrt(spread @ np.arange(-reach, reach + 1) ** 2 / (spread.sum(axis=1) + 1e-12))
    template = _dominant_beat(correlation.max(axis=1), peaks, width, whole)
    fit = correlation[:, :, template]
    likeness = fit.max(axis=1)
    others = np.delete(likeness, template)
    typical = float(_quantile(others, 0.5)) if others.size else np.nan
    dominant = whole & (likeness >= SAME_SHAPE)
    at = np.rint((peaks + np.where(dominant, _summit(fit) - _SHIFT, 0)) * BAND_STEP).astype(np.intp)
    return Complexes(strip, at, dominant, contrast, typical, float(width[template] / BAND_RATE_HZ))


def follow(column: Complexes, rhythm: Complexes) -> Complexes:
    """A column's complexes, timed and sorted by the rhythm strip if that shows the same beats.

    Two or three beats cannot tell which of them is ectopic, and the centre of a QRS differs from lead to lead.
    """
    if not column.at.size or not rhythm.at.size:
        return column
    beside = rhythm.at + rhythm.strip.start - column.strip.start
    nearest = np.abs(column.at[:, None] - beside).argmin(axis=1)
    gap = beside[nearest] - column.at
    matched = np.abs(gap) <= SAME_BEAT_S * RATE_HZ
    margin = HALF_QRS_S * RATE_HZ
    usual = matched & rhythm.dominant[nearest] & (column.at >= margin) & (column.at < column.strip.length - margin)
    if matched.mean() <= 0.5 or not usual.any():
        return column
    broad_s = max(column.width_s, rhythm.width_s, NARROW_WIDTH_S) - NARROW_WIDTH_S
    largest = (NARROW_GAP_S + GAP_PER_WIDTH * broad_s) * RATE_HZ
    if (agreed := usual & column.dominant).any():
        # The column's own alignment is kept, since a page's rows can drift against each other.
        shift = round(gap[agreed].mean())
        return replace(column, at=column.at + (shift if abs(shift) <= largest else 0), dominant=agreed)
    usual &= np.abs(gap) <= largest
    return replace(column, at=np.where(usual, beside[nearest], column.at), dominant=usual) if usual.any() else column


def _quantile(values: np.ndarray, share: float) -> np.ndarray:
    """Along the last axis, without interpolation. Ten times faster than NumPy's on short arrays."""
    rank = int(share * values.shape[-1])
    return np.partition(values, rank, axis=-1)[..., rank]


def _lead_weights(band: np.ndarray) -> np.ndarray:
    """Weights that give each clean lead an equal say, and a noisy lead little."""
    size = np.sort(np.abs(band[:, ::2]), axis=1)
    peak, floor = size[:, int(0.975 * size.shape[1])] + 1e-6, size[:, size.shape[1] // 2] + 1e-6
    return np.minimum(peak / floor / 12, 1) ** 2 / np.maximum(peak, 0.2 * peak.max())


def _peaks(envelope: np.ndarray) -> np.ndarray:
    peaks = np.flatnonzero((envelope[1:-1] > envelope[:-2]) & (envelope[1:-1] >= envelope[2:])) + 1
    if not peaks.size:
        return peaks
    height = envelope[peaks]
    apart_s = np.abs(peaks[:, None] - peaks) / BAND_RATE_HZ
    hidden = ((apart_s < REFRACTORY_S) & (height > height[:, None])).any(axis=1)
    hidden |= ((apart_s < T_WAVE_S) & (T_WAVE_SHARE * height > height[:, None])).any(axis=1)
    peaks, height = peaks[~hidden], height[~hidden]
    # Even at 25 a minute this many peaks are beats. The next is nearly always one too, and less likely ectopic.
    sure = max(int(envelope.size / BAND_RATE_HZ / 2.4), 1)
    last, following = np.sort(height)[::-1].take([sure - 1, sure], mode="clip")
    return peaks[height >= WEAKEST_BEAT * max(following, last / 2)]


def _centres(peaks: np.ndarray, energy: np.ndarray) -> np.ndarray:
    """Peaks moved to the centre of their energy: a wide QRS has one at each end."""
    offsets = np.arange(-_WIDE, _WIDE + 1)
    around = np.pad(energy, _WIDE)[peaks[:, None] + _WIDE + offsets]
    return peaks + np.rint(around @ offsets / around.sum(axis=1)).astype(np.intp)


def _dominant_beat(likeness: np.ndarray, peaks: np.ndarray, width: np.ndarray, whole: np.ndarray) -> int:
    """The beat most like the others. In bigeminy, one of the narrow beats that come on time."""
    intervals = np.diff(peaks)
    votes = np.where(whole, 1.0, 0.1)
    votes[1:-1] *= np.where(intervals[:-1] < PREMATURE * intervals[1:], 0.5, 1)
    kin = votes @ np.clip((likeness - SAME_SHAPE) / (1 - SAME_SHAPE), 0, 1)
    return int(np.argmax(kin * votes / np.sqrt(width + 1)))


def _summit(curves: np.ndarray) -> np.ndarray:
    """The position of each row's maximum, between samples."""
    top = np.clip(curves.argmax(axis=1), 1, curves.shape[1] - 2)
    before, at, after = np.take_along_axis(curves, top[:, None] + np.arange(-1, 2), axis=1).T
    return top + np.clip(0.5 * (after - before) / np.maximum(2 * at - before - after, 1e-9), -1, 1)
