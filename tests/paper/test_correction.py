"""Corrections on a page that is made up here, so that what each must do to the signal is known exactly."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.ecg import LEADS
from corotrace.errors import InputError, UsageError
from corotrace.paper.correction import Correction, Review, load_correction
from corotrace.paper.correction_edits import edited, with_name, with_stroke
from corotrace.paper.correction_outline import outline
from corotrace.paper.page import Page, Trace
from corotrace.reading import Reading, reviewed

SAMPLE = Path(__file__).parent / "samples" / "version-1.corotrace.json"


def page_of_levels(left_mm=10.0, top_mm=20.0, mm_per_s=25.0, mm_per_mv=10.0):
    """A 3x4 page on which lead number n, from 1, stands at n mm above its baseline."""
    traces = []
    for index, lead in enumerate(LEADS):
        start_mm, zero_mm = 62.5 * (index // 3), top_mm + 30 * (index % 3)
        x_mm = left_mm + start_mm + np.linspace(0, 62.4, 625)
        traces.append(Trace(lead, x_mm, np.full(625, zero_mm - index - 1), zero_mm, start_mm / mm_per_s, mm_per_mv))
    return Page(np.zeros((1, 1, 3), np.uint8), 6.0, tuple(traces), "3x4", mm_per_s, mm_per_mv, ("a doubt",))


PAGE = page_of_levels()


def mv_at(page, lead, seconds):
    return float(page.to_ecg()[lead][round(seconds * 500)])


def levels(page):
    return [round(10 * float(np.nanmedian(page.to_ecg()[lead]))) for lead in LEADS]


@given(st.lists(st.tuples(st.integers(0, 11), st.sampled_from(LEADS)), max_size=6))
def test_any_renaming_swaps_two_leads_and_loses_none(renamings):
    review, names = Review(), list(LEADS)
    for index, label in renamings:
        review = with_name(PAGE, review, index, label)
        names[names.index(label)], names[index] = names[index], label
    assert levels(edited(PAGE, review)) == [names.index(lead) + 1 for lead in LEADS]


def test_a_lead_that_is_named_as_inverted_changes_sign():
    assert levels(edited(PAGE, with_name(PAGE, Review(), 3, "-aVR")))[3] == -4


@given(st.floats(1, 25), st.floats(1, 25))
def test_erasing_blanks_that_stretch_and_nothing_else(start_mm, length_mm):
    x_mm = [PAGE.traces[4].x_mm[0] + each for each in (start_mm + length_mm, start_mm)]
    before, after = PAGE.to_ecg().signals, edited(PAGE, with_stroke(PAGE, Review(), 4, x_mm, None)).to_ecg().signals
    leads, samples = np.nonzero(~np.isclose(before, after, equal_nan=True))
    assert set(leads) == {4}
    assert np.isnan(after[leads, samples]).all()
    expected = 2.5 + np.array([start_mm, start_mm + length_mm]) / 25
    assert samples[[0, -1]] / 500 == pytest.approx(expected, abs=0.006)


def test_a_stroke_stays_on_its_ink_when_the_page_is_cropped_or_scaled_otherwise():
    review = with_stroke(PAGE, Review(), 0, [20, 35, 50], [19, 0, 19])
    assert mv_at(edited(PAGE, review), "I", 1.0) == pytest.approx(2.0)
    assert mv_at(edited(page_of_levels(left_mm=3, top_mm=41), review), "I", 1.0) == pytest.approx(2.0)
    assert mv_at(edited(page_of_levels(mm_per_s=50, mm_per_mv=5), review), "I", 0.5) == pytest.approx(4.0)


def test_a_stroke_follows_its_trace_through_a_renaming():
    review = with_name(PAGE, with_stroke(PAGE, Review(), 0, [20, 35, 50], [19, 0, 19]), 0, "II")
    assert [mv_at(edited(PAGE, review), lead, 1.0) for lead in ("I", "II")] == pytest.approx([0.2, 2.0])


@pytest.mark.parametrize(("x_mm", "y_mm"), [([20, 20], None), ([20, 30], [20]), ([20, 30], [20, 4000])])
def test_a_click_or_a_stroke_far_off_the_page_is_refused(x_mm, y_mm):
    with pytest.raises(UsageError):
        with_stroke(PAGE, Review(), 0, x_mm, y_mm)


def test_erasing_a_whole_lead_makes_the_page_incomplete():
    page = edited(PAGE, with_stroke(PAGE, Review(), 11, [0, 300], None))
    assert (page.layout, page.doubts[0]) == ("incomplete", "V6: not on the page")


def test_an_edit_that_no_longer_fits_is_a_doubt_and_is_not_applied():
    shorter = replace(PAGE, traces=PAGE.traces[:9])
    page = edited(shorter, with_name(PAGE, Review(), 0, "II"))
    assert page.traces == shorter.traces
    assert any("does not fit" in doubt for doubt in page.doubts)


def test_accepting_settles_the_doubts_only_while_the_reading_stays_what_was_seen():
    correction = Correction(sha256="", ecgs={1: Review(verdict="accepted", accepted=outline(PAGE.to_ecg()))})
    assert reviewed(Reading.from_page(page_of_levels(left_mm=7, mm_per_mv=10.2)), correction, 1).status == "ok"
    other = reviewed(Reading.from_page(page_of_levels(mm_per_mv=5)), correction, 1)
    assert other.status == "check"
    assert "read differently than when it was accepted" in other.reason


def test_a_correction_of_format_version_1_still_opens_and_means_the_same():
    correction = load_correction(SAMPLE)
    assert (correction.page.layout, correction.page.mm_per_s, correction.page.quarter_turns) == ("3x4", 25, 1)
    found = reviewed(Reading.from_page(PAGE), correction, 1)
    assert found.status == "ok"
    assert levels(found.page) == [1, 2, 3, 4, 5, 6, 8, 7, 9, 10, 11, 12]
    assert mv_at(found.page, "I", 1.0) == pytest.approx(2.0)
    assert np.isnan(mv_at(found.page, "II", 0.6))
    assert reviewed(Reading.from_page(PAGE), correction, 2).reason == "rejected in review"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format_version": 2}, "update corotrace"),
        ({"page": {"layout": "5x5"}}, r"page\.layout"),
        ({"page": {"mm_per_s": 0}}, r"page\.mm_per_s"),
        ({"ecgs": {"1": {"verdict": "fine"}}}, "verdict"),
        (None, "damaged"),
    ],
)
def test_a_damaged_or_later_correction_is_refused_with_the_cause(tmp_path, change, cause):
    text = SAMPLE.read_text()
    (path := tmp_path / SAMPLE.name).write_text(json.dumps(json.loads(text) | change) if change else text[:99])
    with pytest.raises(InputError, match=cause):
        load_correction(path)
