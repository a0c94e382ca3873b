import numpy as np
import pytest

from corotrace.beats import find_beats
from corotrace.ecg import Ecg
from corotrace.study.repeats import outline, repeated_ecgs, repeated_rows, strips
from corotrace.synth.simulate import simulate


def as_printed(ecg):
    quarter = np.arange(ecg.signals.shape[1]) * 4 // ecg.signals.shape[1]
    return Ecg(np.where(quarter == (np.arange(12) // 3)[:, None], ecg.signals, np.nan))


COPIES = {
    "half gain": lambda ecg: Ecg(ecg.signals / 2),
    "100 Hz": lambda ecg: ecg.resampled(100),
    "a late start": lambda ecg: Ecg(ecg.signals[:, 38:]),
    "noise and rounding": lambda ecg: Ecg(
        (ecg.signals + np.random.default_rng(0).normal(0, 0.02, ecg.signals.shape)).round(2)
    ),
    "printed 3x4": as_printed,
}


@pytest.fixture(scope="module")
def originals():
    return [simulate("NOR", seed, heart_rate_bpm=70) for seed in range(15)]


@pytest.mark.parametrize("change", COPIES)
def test_a_copy_is_found_among_hearts_of_one_rate(originals, change):
    ecgs = [*originals, COPIES[change](originals[3])]
    found = repeated_ecgs(np.array([outline(find_beats(ecg)) for ecg in ecgs]), np.array([strips(ecg) for ecg in ecgs]))
    assert found[-1] == found[3]
    assert len(set(found)) == 15


def test_equal_rows_are_repeats_only_where_chance_would_not_make_them():
    rng = np.random.default_rng(0)
    detailed, coarse = rng.integers(0, 100, (200, 8)).astype(float), rng.integers(0, 2, (200, 4)).astype(float)
    detailed[-1] = detailed[0]
    assert len(set(repeated_rows(detailed))) == 199
    assert len(set(repeated_rows(coarse))) == 200
