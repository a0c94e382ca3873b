"""PTB-XL as median beats, whole and as a page would print them. Computed once and kept in training/work."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from corotrace.beats import BEAT_TIMES_S, Beats, find_beats
from corotrace.beats.waves import delineate, pq_level
from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError
from corotrace.reading import read

PTBXL = Path(__file__).resolve().parents[2] / "shared" / "data" / "ptbxl"
WORK = Path(__file__).resolve().parent / "work"
TEST_FOLD = 9
VIEWS = ("whole", "printed")


@cache
def labels() -> pd.DataFrame:
    return pd.read_csv(PTBXL / "labels.csv")


def record(row: int) -> Ecg:
    return read(PTBXL / labels()["file"].iat[row])[0].ecg


def truth(classes: tuple[str, ...]) -> np.ndarray:
    """(records, classes): whether each record's label names each class."""
    return np.array([[name in label.split("+") for name in classes] for label in labels()["label"]])


def as_printed(ecg: Ecg, rhythm_leads: tuple[str, ...] = ("II",), columns: int = 4) -> Ecg:
    """Only the samples that a page of consecutive columns shows."""
    column = np.arange(ecg.signals.shape[1]) * columns // ecg.signals.shape[1]
    shown = column == (np.arange(len(LEADS)) * columns // len(LEADS))[:, None]
    shown[[LEADS.index(lead) for lead in rhythm_leads]] = True
    return Ecg(np.where(shown, ecg.signals, np.float32("nan")), ecg.rate_hz)


@dataclass(frozen=True, eq=False)
class BeatStore:
    """The beats of every record, in the order of `labels`, without their scatter and times."""

    medians: np.ndarray
    noise_mv: np.ndarray
    rhythm: np.ndarray
    """Heart rate, RR variation and ectopic share; NaN where no beats were found."""

    @property
    def found(self) -> np.ndarray:
        return np.isfinite(self.rhythm[:, 0])

    def __getitem__(self, row: int) -> Beats:
        median = self.medians[row].astype(np.float32)
        waves = delineate(median, 60 / self.rhythm[row, 0], self.rhythm[row, 1])
        unkept = np.zeros(0)
        return Beats(median - pq_level(median, waves), waves, self.noise_mv[row], unkept, unkept, *self.rhythm[row])


def beat_store(view: str = "whole") -> BeatStore:
    """The beats of the "whole" leads, or of the "printed" 2.5 s of each: two in three with a rhythm strip."""
    paths = [WORK / f"ptbxl-{part}.npy" for part in ("medians", "noise", "rhythm")]
    if not all(path.exists() for path in paths):
        WORK.mkdir(exist_ok=True)
        for path, values in zip(paths, _all_beats(), strict=True):
            np.save(path, values)
    return BeatStore(*(np.load(path, mmap_mode="r")[VIEWS.index(view)] for path in paths))


def _all_beats() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shape = len(VIEWS), len(labels())
    medians = np.full((*shape, len(LEADS), BEAT_TIMES_S.size), np.nan, np.float16)
    noise_mv, rhythm = np.full((*shape, len(LEADS)), np.nan, np.float32), np.full((*shape, 3), np.nan)
    for row in range(len(labels())):
        whole = record(row).resampled()
        for view, ecg in enumerate((whole, as_printed(whole, ("II",) if row % 3 else ()))):
            with suppress(InputError):
                beats = find_beats(ecg)
                medians[view, row], noise_mv[view, row] = beats.median, beats.noise_mv
                rhythm[view, row] = beats.heart_rate_bpm, beats.rr_variation, beats.ectopic_share
    return medians, noise_mv, rhythm
