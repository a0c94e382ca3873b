"""Find the ECGs, or the rows of a table, that repeat another."""

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from corotrace.beats import BEAT_TIMES_S, Beats
from corotrace.ecg import LEADS, Ecg

# One lead from each column of a 3x4 page, so that the strips cover the whole ten seconds.
STRIP_LEADS = ("II", "aVL", "V2", "V5")
STRIP_HZ = 100
STRIP_SAMPLES = 1000
# What survives printing, rescaling and another machine's filters.
BAND_HZ = (1.5, 12.0)
# Two readings of one page may start this far apart, as the first few mm of a trace can be lost.
MOST_LAG = 20
FEWEST_SHARED_SAMPLES = 400
# Two recordings of one heart have the same beats, but not at the same moments.
SAME_RECORDING = 0.97
NEIGHBOURS = 4
_BLOCK = 512


def strips(ecg: Ecg) -> np.ndarray:
    """A few leads, band-passed and free of scale, as int8 of shape (4, 1000). Zero means not recorded."""
    signals = ecg.signals[[LEADS.index(lead) for lead in STRIP_LEADS], : round(STRIP_SAMPLES / STRIP_HZ * ecg.rate_hz)]
    known = np.isfinite(signals)
    # Differences have no step where a lead starts or ends.
    slopes = np.nan_to_num(np.diff(signals, axis=1, prepend=np.nan))
    length = round((STRIP_SAMPLES + 200) / STRIP_HZ * ecg.rate_hz)
    hz = np.maximum(np.fft.rfftfreq(length, 1 / ecg.rate_hz), 1e-3)
    gain = np.exp(-((hz / BAND_HZ[1]) ** 2) - (BAND_HZ[0] / hz) ** 2 + 1j * np.pi * hz / ecg.rate_hz) / (1j * hz)
    filtered = np.fft.irfft(np.fft.rfft(slopes, length) * gain, STRIP_SAMPLES + 200)[:, :STRIP_SAMPLES]
    at = np.round(np.arange(STRIP_SAMPLES) * ecg.rate_hz / STRIP_HZ).astype(int)
    recorded = np.pad(known, ((0, 0), (0, 1)))[:, np.minimum(at, known.shape[1])]
    levels = np.round(filtered / (np.abs(filtered).max(axis=1, keepdims=True) + 1e-12) * 127)
    return np.where(recorded, np.where(levels == 0, 1, levels), 0).astype(np.int8)


def outline(beats: Beats) -> np.ndarray:
    """The rough shape of the median beats and the rate, free of scale: repeats are among each other's nearest."""
    steps = np.searchsorted(BEAT_TIMES_S, [-0.06, -0.02, 0.0, 0.02, 0.06, 0.16, 0.26, 0.36])
    shape = (np.add.reduceat(np.nan_to_num(beats.median), steps, axis=1)[:, :-1] / np.diff(steps)).ravel()
    shape /= np.linalg.norm(shape) + 1e-9
    return np.append(shape, 2 * np.log(np.nan_to_num(beats.heart_rate_bpm, nan=60))).astype(np.float32)


def repeated_ecgs(outlines: np.ndarray, all_strips: np.ndarray) -> np.ndarray:
    """A number for each ECG, which it shares with its repeats alone."""
    count = len(outlines)
    nearest = min(NEIGHBOURS, count - 1)
    sizes = np.square(outlines).sum(axis=1)
    candidates = []
    for start in range(0, count, _BLOCK):
        own = np.arange(start, min(start + _BLOCK, count))
        distances = sizes - 2 * outlines[own] @ outlines.T
        distances[own - start, own] = np.inf
        for _ in range(nearest):
            other = distances.argmin(axis=1)
            distances[own - start, other] = np.inf
            candidates.append(np.sort(np.column_stack([own, other]), axis=1))
    pairs = np.unique(np.vstack([np.empty((0, 2), int), *candidates]), axis=0)
    blocks = np.array_split(pairs, len(pairs) // _BLOCK + 1)
    same = np.concatenate([likeness(all_strips[block[:, 0]], all_strips[block[:, 1]]) for block in blocks])
    return linked(count, pairs[same >= SAME_RECORDING])


def likeness(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """For pairs of strips, their correlation where both are recorded, at the best lag, averaged over the leads."""
    shared = (first != 0) & (second != 0)
    one, other = (np.where(shared, strip, 0).astype(np.float32) for strip in (first, second))
    energy = np.sqrt(np.einsum("plt,plt->pl", one, one) * np.einsum("plt,plt->pl", other, other)) + 1e-9
    padded = np.pad(other, ((0, 0), (0, 0), (MOST_LAG, MOST_LAG)))
    shifted = np.lib.stride_tricks.sliding_window_view(padded, STRIP_SAMPLES, axis=2)
    by_lead = np.einsum("plst,plt->pls", shifted, one) / energy[..., None]
    lengths = shared.sum(axis=2)
    by_lag = (by_lead * lengths[..., None]).sum(axis=1) / np.maximum(lengths.sum(axis=1), 1)[:, None]
    return np.where(lengths.sum(axis=1) >= FEWEST_SHARED_SAMPLES, by_lag.max(axis=1, initial=0), 0)


def repeated_rows(values: np.ndarray) -> np.ndarray:
    """As `repeated_ecgs`, for a table with so many columns that two people would not fill them alike by chance."""
    frame = pd.DataFrame(values)
    chance = np.prod([np.square(frame[name].value_counts(normalize=True, dropna=False)).sum() for name in frame])
    # The margin is wide because columns are not independent.
    if chance * len(frame) ** 2 > 1e-3:
        return np.arange(len(frame))
    numbers = frame.groupby(list(frame.columns), dropna=False, sort=False).ngroup().to_numpy()
    mostly_blank = np.isnan(values).mean(axis=1) > 0.5
    return np.where(mostly_blank, len(frame) + np.arange(len(frame)), numbers)


def linked(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each of `count` things, the same for all that a chain of `pairs` joins."""
    graph = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), shape=(count, count))
    return connected_components(graph, directed=False)[1]
