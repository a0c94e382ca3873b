"""Whole pages, printed from a known signal and read back."""

import io
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image

from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError
from corotrace.layouts import Layout
from corotrace.paper.clean import clean_picture, clean_steps
from corotrace.paper.document import Document
from corotrace.paper.page import PageOptions
from corotrace.pen import CLEAN_PX_PER_MM
from corotrace.synth import degrade
from corotrace.synth.printer import print_ecg
from corotrace.synth.simulate import simulate
from corotrace.synth.style import Paper, Style

ECG = simulate("LAD", 3)


def encoded(picture):
    return cv2.imencode(".bmp", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture)[1].tobytes()


def read_picture(content, options=PageOptions()):
    [page] = Document(content, is_pdf=False).pages(options)
    return page


def read_bound(kind, *printouts):
    first, *rest = (Image.fromarray(printout.picture) for printout in printouts)
    first.save(file := io.BytesIO(), kind, save_all=True, append_images=rest, resolution=203.2)
    return Document(file.getvalue(), is_pdf=kind == "PDF").pages(PageOptions())


def snr_db(shown, page):
    """With one shift of up to 10 ms for the whole page, and each lead's own level."""
    read = np.pad(page.to_ecg().signals, ((0, 0), (5, shown.signals.shape[1])), constant_values=np.nan)
    truth = shown.signals - np.nanmean(shown.signals, axis=1, keepdims=True)

    def error(shift):
        difference = read[:, shift : shift + truth.shape[1]] - truth
        difference -= np.nanmean(difference, axis=1, keepdims=True)
        return np.nansum(np.where(np.isnan(difference), truth, difference) ** 2)

    return 10 * np.log10(np.nansum(truth**2) / min(map(error, range(11))))


@cache
def plain():
    printout = print_ecg(ECG)
    return printout, read_picture(encoded(printout.picture))


MACHINES = {
    "3x4": Style(pulse="right", separator="bar", label_offset_mm=(1, 5)),
    "3x4+1": Style(order="cabrera", mm_per_s=50, rhythm_leads=("V1",), paper=Paper(grid_colour=(70, 170, 110))),
    "3x4+3": Style(simultaneous=True, half_gain_chest=True, ink=(20, 40, 160)),
    "6x2": Style(mm_per_mv=5, settings_printed=False, paper=Paper(minor_dotted=True, minor_mm=0.22)),
    "6x2+1": Style(pulse="columns", joined=True),
    "12x1": Style(pulse="none", row_spacing=1.3, label_offset_mm=(1, -5)),
}


@pytest.mark.parametrize("layout", MACHINES)
def test_each_machine_gives_back_the_signal_that_it_printed(layout):
    style = MACHINES[layout]
    printout = print_ecg(ECG, layout, style)
    page = read_picture(encoded(printout.picture))
    assert (page.layout, page.mm_per_s, page.mm_per_mv, page.doubts) == (layout, style.mm_per_s, style.mm_per_mv, ())
    assert [trace.label for trace in page.traces] == [curve.label for curve in printout.curves]
    assert snr_db(printout.shown, page) > 17


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_photo_is_set_upright(turns):
    printout, _ = plain()
    photo = degrade.photograph(printout.picture, np.random.default_rng(turns), 2400)
    page = read_picture(encoded(np.ascontiguousarray(np.rot90(photo, turns))))
    assert (page.layout, page.quarter_turns) == ("3x4+1", turns)
    assert snr_db(printout.shown, page) > 14


def test_a_thumbnail_and_a_fax_are_read():
    printout, _ = plain()
    thumbnail = cv2.resize(printout.picture, None, fx=640 / 2320, fy=640 / 2320, interpolation=cv2.INTER_AREA)
    for picture in (thumbnail, degrade.photocopy(printout.picture, np.random.default_rng(0))):
        assert snr_db(printout.shown, read_picture(encoded(picture))) > 10


def test_without_a_grid_the_scale_is_estimated_and_that_is_said():
    printout = print_ecg(ECG, style=Style(paper=Paper(major_strength=0, minor_strength=0)))
    page = read_picture(encoded(printout.picture))
    assert page.doubts[0].startswith("no grid was found")
    assert page.to_ecg().duration_s == pytest.approx(10, abs=0.05)
    assert np.nanstd(page.to_ecg()["II"]) == pytest.approx(np.std(ECG["II"]), rel=0.05)


def test_six_limb_rows_are_incomplete_and_no_chest_lead_is_invented():
    page = read_picture(encoded(print_ecg(ECG, Layout(6, 1)).picture))
    assert page.layout == "incomplete"
    assert page.doubts[0] == "V1, V2, V3, V4, V5, V6: not on the page"
    assert np.isnan(page.to_ecg().signals[6:]).all()


@pytest.mark.parametrize("kind", ["PDF", "TIFF"])
def test_the_sheets_of_one_ecg_are_joined_and_the_next_is_kept_apart(kind):
    halves = [print_ecg(ECG, Layout(6, 1), first_lead=first) for first in (0, 6)]
    joined, other = read_bound(kind, *halves, print_ecg(simulate("RCA", 4)))
    assert (joined.layout, other.layout) == ("12x1", "3x4+1")
    assert min(snr_db(half.shown, joined) for half in halves) > 17


def test_a_lead_that_was_rubbed_out_in_part_is_named():
    printout, _ = plain()
    x_mm, y_mm = printout.curves[LEADS.index("V2")].points[600]
    picture = printout.picture.copy()
    cv2.rectangle(picture, (int(8 * x_mm), int(8 * y_mm) - 150, 160, 300), Paper().colour, -1)
    assert any(doubt.startswith("V2:") for doubt in read_picture(encoded(picture)).doubts)


def test_stated_settings_override_the_page():
    printout, page = plain()
    stated = read_picture(encoded(printout.picture), PageOptions(mm_per_s=50, mm_per_mv=20)).to_ecg()
    assert stated.duration_s == pytest.approx(5, abs=0.01)
    assert np.nanstd(stated["V2"]) == pytest.approx(np.nanstd(page.to_ecg()["V2"]) / 2, rel=0.02)


def not_ecgs():
    rng = np.random.default_rng(0)
    letter = np.full((1100, 850, 3), 255, np.uint8)
    for line in range(25):
        cv2.putText(letter, "Dear colleague, I saw this patient on Friday.", (40, 60 + 40 * line), 0, 1, (0, 0, 0), 2)
    yield "blank", np.full((900, 1200, 3), 250, np.uint8)
    yield "no ECG", degrade.table((900, 1200, 3), rng)
    yield "no ECG", letter
    yield "no ECG", print_ecg(ECG, style=Style(trace_strength=0, pulse="none", label_offset_mm=None)).picture
    yield "flat lines", print_ecg(Ecg(np.zeros_like(ECG.signals))).picture


@pytest.mark.parametrize(("reason", "picture"), list(not_ecgs()), ids=["blank", "wood", "letter", "paper", "flat"])
def test_a_picture_without_an_ecg_fails_with_its_reason(reason, picture):
    with pytest.raises(InputError, match=reason):
        read_picture(encoded(picture))


def test_nothing_of_the_header_is_kept():
    printout, page = plain()
    marked = printout.picture.copy()
    cv2.putText(marked, "PATIENT NAME 1950-01-01", (300, 8 * 30), 0, 2, (0, 0, 255), 5)
    for picture in (page.picture, read_picture(encoded(marked)).picture):
        assert not (picture[..., 2].astype(int) - picture[..., 0] > 60).any()


def test_a_clean_picture_is_traces_on_white_at_one_scale():
    _, page = plain()
    larger = read_picture(encoded(print_ecg(ECG, style=Style(px_per_mm=11, handwriting=2)).picture))
    for picture in map(clean_picture, (page, larger)):
        assert picture.shape[1] == pytest.approx(254 * CLEAN_PX_PER_MM, abs=3)
        assert picture.min() == 0 and (picture == 255).mean() > 0.9
    assert list(clean_steps(page)) == ["raw", "background-removed", "cropped"]
