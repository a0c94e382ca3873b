import numpy as np
import pytest

from corotrace.paper.ink import darkness, ink_channel
from corotrace.paper.pulse import measure_pulse
from corotrace.synth.printer import print_ecg
from corotrace.synth.simulate import simulate
from corotrace.synth.style import Paper, Style


@pytest.mark.parametrize(
    ("mm_per_mv", "mm_per_s", "pulse_s", "stepped"),
    [(5, 25, 0.1, False), (10, 25, 0.2, True), (10, 50, 0.2, False), (20, 50, 0.1, True)],
)
def test_a_pulse_is_measured_even_on_a_black_grid(mm_per_mv, mm_per_s, pulse_s, stepped):
    style = Style(Paper(grid_colour=(60, 60, 60)), 8, mm_per_s, mm_per_mv, stepped, pulse_s=pulse_s)
    printout = print_ecg(simulate("NOR", 0), style=style)
    printed = printout.pulses[1]
    pulse = measure_pulse(darkness(ink_channel(printout.picture)), printed.x_mm + 0.3, printed.y_mm)
    assert (pulse.height_mm, pulse.width_mm) == pytest.approx((mm_per_mv, mm_per_s * pulse_s), abs=0.4)
    assert pulse.stepped == stepped


def test_plain_grid_holds_no_pulse():
    dark = np.full((400, 400), 32, np.uint8)
    dark[::40] = dark[:, ::40] = 220
    assert measure_pulse(dark, 22.5, 40) is None
