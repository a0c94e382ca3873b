"""Leads that were recorded together, filtered and ready for beat detection."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from corotrace.ecg import RATE_HZ, Ecg, bridged

BAND_STEP = 2
"""Samples of a strip for each sample of its QRS band."""

# A lead whose whole range is under a third of a millimetre of paper is a loose electrode.
FLAT_MV = 0.03
# One beat, with the stretches before and after it.
SHORTEST_S = 1.0
# Leads of one printed column start and end within this of each other, whatever their labels hide.
SAME_SPAN_S = 0.4
# At a lead change the pen jumps to the new baseline, and the jump would pass for a QRS.
LEAD_CHANGE_S = 0.024

QRS_BAND_HZ = (7.0, 28.0)
MAINS_HZ = (50.0, 60.0)
# Wide enough for a drifting mains frequency, or a page whose scale is off by 1%.
NOTCH_WIDTH_HZ = 0.8
# Hum is a peak with this many times the power of the frequencies beside it.
HUM_POWER = 4.0
# The upper limit of a diagnostic ECG.
TOP_HZ = 150.0


@dataclass(frozen=True, eq=False)
class Strip:
    """All leads of a device's recording, one column of a printed page, or its rhythm strips."""

    leads: np.ndarray
    """Indices into `LEADS`."""
    start: int
    """The sample of the recording at which the strip begins."""
    mv: np.ndarray
    """(leads, samples), free of mains hum, NaN in gaps."""
    band: np.ndarray
    """(leads, samples / BAND_STEP): the QRS frequencies alone, 0 in gaps."""

    @property
    def length(self) -> int:
        return self.mv.shape[1]


def split_strips(ecg: Ecg) -> list[Strip]:
    """The strips of a recording, longest first. Leads that are flat or too short are in none."""
    signals = ecg.resampled().signals
    recorded = np.isfinite(signals)
    with np.errstate(invalid="ignore"):
        moves = np.fmax.reduce(signals, axis=1) - np.fmin.reduce(signals, axis=1) >= FLAT_MV
    usable = np.flatnonzero(moves & (recorded.sum(axis=1) >= SHORTEST_S * RATE_HZ))
    spans = np.stack([recorded.argmax(axis=1), recorded.shape[1] - recorded[:, ::-1].argmax(axis=1)], axis=1)

    strips = []
    while usable.size:
        together = np.abs(spans[usable] - spans[usable[0]]).max(axis=1) <= SAME_SPAN_S * RATE_HZ
        leads, usable = usable[together], usable[~together]
        start, stop = spans[leads, 0].min(), spans[leads, 1].max()
        known = recorded[leads, start:stop]
        margin = round(LEAD_CHANGE_S * RATE_HZ)
        for row, (first, last) in zip(known, spans[leads] - start, strict=True):
            row[: first + margin] = row[last - margin :] = False
        strips.append(_filtered(leads, int(start), signals[leads, start:stop], known))
    return sorted(strips, key=lambda strip: -strip.length)


def _filtered(leads: np.ndarray, start: int, mv: np.ndarray, known: np.ndarray) -> Strip:
    length = mv.shape[1]
    mv = bridged(mv, known)
    # Without the line from its first sample to its last, a lead wraps round with no step.
    trend = mv[:, :1] + (mv[:, -1:] - mv[:, :1]) * np.linspace(0, 1, length, dtype=np.float32)
    size = -(-length // 256) * 256
    diagnostic, qrs_band = _responses(size)
    spectrum = np.fft.rfft(mv - trend, size)
    _remove_hum(spectrum, RATE_HZ / size)
    clean = np.fft.irfft(spectrum * diagnostic, size)[:, :length] + trend
    clean[~known] = np.nan
    known = known[:, ::BAND_STEP]
    band = np.fft.irfft(spectrum[:, : qrs_band.size] * qrs_band, size // BAND_STEP)[:, : known.shape[1]]
    return Strip(leads, start, clean, band * known)


def _remove_hum(spectrum: np.ndarray, step_hz: float) -> None:
    """Notch the mains frequency out of those leads that have it. In the rest a notch would only ring."""
    for mains in MAINS_HZ:
        near = slice(round((mains - 4) / step_hz), round((mains + 4) / step_hz) + 1)
        apart = (np.arange(near.start, near.stop) * step_hz - mains) / NOTCH_WIDTH_HZ
        notch = np.exp(-0.5 * apart**4)
        power = np.square(np.abs(spectrum[:, near]))
        hums = power @ notch / notch.sum() > HUM_POWER * power[:, np.abs(apart) > 2].mean(axis=1)
        spectrum[hums, near] *= 1 - notch


@lru_cache(maxsize=16)
def _responses(size: int) -> tuple[np.ndarray, np.ndarray]:
    hz = np.fft.rfftfreq(size, 1 / RATE_HZ)
    diagnostic = 1 / (1 + (hz / TOP_HZ) ** 8)
    low, high = QRS_BAND_HZ
    qrs_band = diagnostic * (hz / low) ** 4 / (1 + (hz / low) ** 4) / (1 + (hz / high) ** 6) / BAND_STEP
    return diagnostic.astype(np.float32), qrs_band[: size // BAND_STEP // 2 + 1].astype(np.float32)
