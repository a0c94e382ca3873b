import numpy as np
import pytest

from corotrace.ecg import Ecg
from corotrace.synth.printer import print_ecg
from corotrace.synth.simulate import simulate
from corotrace.synth.style import Paper, Style, random_style


@pytest.mark.parametrize(("mm_per_s", "mm_per_mv"), [(25, 10), (50, 5)])
def test_ink_lies_where_speed_and_gain_put_it(mm_per_s, mm_per_mv):
    signals = np.zeros((12, 5000), np.float32)
    signals[0, 250:500] = 1
    bare = Paper(major_strength=0, minor_strength=0)
    style = Style(bare, 8, mm_per_s, mm_per_mv, pulse="none", separator="none", label_offset_mm=None)
    printout = print_ecg(Ecg(signals), "3x4", style)
    left_mm, zero_mm = printout.curves[0].points[0]
    plateau = printout.picture[round(8 * (zero_mm - mm_per_mv)), :, 0] < 128
    assert np.flatnonzero(plateau)[[0, -1]] / 8 - left_mm == pytest.approx([mm_per_s / 2, mm_per_s], abs=0.3)


def test_a_3x4_page_shows_v1_from_5_to_7_5_seconds():
    shown = print_ecg(simulate("NOR", 0), "3x4+1", Style(px_per_mm=1)).shown
    assert np.flatnonzero(np.isfinite(shown["V1"]))[[0, -1]].tolist() == [2500, 3749]
    assert np.isfinite(shown["II"]).all()


def test_the_same_seed_prints_the_same_page():
    first, again, other = (
        print_ecg(simulate("NOR", 0), style=random_style(np.random.default_rng(seed))).picture for seed in (5, 5, 6)
    )
    assert np.array_equal(first, again) and not np.array_equal(first, other)
