"""Naming, timing, scaling and doubting leads, from tracings that are exact and need no network."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError
from corotrace.layouts import LAYOUTS, ORDERS
from corotrace.paper.page import PageOptions
from corotrace.paper.read import pages_of
from corotrace.paper.sheet import Sheet
from corotrace.paper.strays import without_strays
from corotrace.paper.tracing import Pulse, Row, Tracing, Word
from corotrace.synth.printer import print_ecg
from corotrace.synth.simulate import simulate
from corotrace.synth.style import Style

ECG = simulate("RCA", 1)


def traced(ecg=ECG, layout="3x4+1", **style):
    """A printout, and what a perfect reader would find on it."""
    printout = print_ecg(ecg, layout, Style(px_per_mm=1, **style))
    rows = []
    for number in range(printout.curves[-1].row + 1):
        own = [curve.points for curve in printout.curves if curve.row == number]
        x_mm, y_mm = np.concatenate(own).T
        rows.append(Row(x_mm, y_mm, np.ones(x_mm.size), tuple(points[0, 0] for points in own[1:])))
    words, pulses = (Word(*word) for word in printout.words), (Pulse(**vars(pulse)) for pulse in printout.pulses)
    return printout, Tracing(tuple(rows), tuple(words), tuple(pulses), printout.picture, 1)


def read(tracing, **options):
    return pages_of([Sheet(tracing)], PageOptions(**options))[0]


def relabelled(tracing, **names):
    return replace(tracing, words=tuple(replace(word, text=names.get(word.text, word.text)) for word in tracing.words))


@settings(max_examples=15)
@given(
    layout=st.sampled_from(list(LAYOUTS)),
    order=st.sampled_from(list(ORDERS)),
    mm_per_s=st.sampled_from([25, 50]),
    mm_per_mv=st.sampled_from([5, 10, 20]),
    half_gain_chest=st.booleans(),
    simultaneous=st.booleans(),
    label_offset_mm=st.sampled_from([(1.5, -8), (0, 4)]),
)
def test_every_sample_returns_to_its_lead_and_time(layout, **style):
    printout, tracing = traced(layout=layout, **style)
    page = read(tracing)
    assert (page.layout, page.doubts) == (layout, ())
    signals = page.to_ecg().signals
    shown = printout.shown.signals[:, : signals.shape[1]]
    assert np.mean(np.isnan(signals) != np.isnan(shown)) < 0.005
    difference = signals - shown
    # Three columns do not divide the samples evenly, which moves them by a part of a sample.
    tolerance_mv = 0.1 if LAYOUTS[layout].columns == 3 else 0.01
    assert np.nanpercentile(np.abs(difference - np.nanmedian(difference, axis=1, keepdims=True)), 98) < tolerance_mv


@pytest.mark.parametrize("lead", ["I", "aVF", "V4"])
def test_an_unlabelled_strip_is_known_by_the_lead_that_it_repeats(lead):
    assert read(traced(rhythm_leads=(lead,), label_offset_mm=None)[1]).rhythm_leads == (lead,)


def test_a_page_without_labels_says_what_it_assumed():
    page = read(traced(label_offset_mm=None)[1])
    assert page.doubts == ("the lead labels could not be read, so the usual order of 3x4+1 is assumed",)
    assert read(traced(label_offset_mm=None)[1], layout="3x4+1").doubts == ()


def test_a_right_sided_lead_does_not_pass_for_a_standard_one():
    assert "V4: its label looks like V4R" in read(relabelled(traced()[1], V4="V4R")).doubts
    page = read(relabelled(traced()[1], V4="V7", V5="V8", V6="V9"))
    assert page.layout == "incomplete" and np.isnan(page.to_ecg().signals[9:]).all()


def test_limb_leads_that_do_not_add_up_are_named():
    signals = ECG.signals.copy()
    signals[LEADS.index("III")] = ECG["V2"]
    assert read(traced(Ecg(signals))[1]).doubts == ("I, II, III: these do not add up as limb leads must",)


def test_rows_shifted_by_a_skewed_feed_are_put_back_in_step():
    _, tracing = traced()
    rows = tuple(replace(row, x_mm=row.x_mm + 0.25 * number) for number, row in enumerate(tracing.rows))
    page = read(replace(tracing, rows=rows))
    ecg = page.to_ecg()
    assert page.doubts == ()
    assert np.nanstd(ecg["I"] + ecg["III"] - ecg["II"]) < 0.1 * np.nanstd(ecg["II"])


def test_a_steady_rhythm_that_fits_both_timings_is_a_doubt():
    page = read(traced(Ecg(np.tile(ECG.signals[:, :500], 10)), "6x2")[1])
    assert page.doubts == ("the beats fit columns recorded in turn or all at once; in turn is assumed",)
    assert np.isnan(page.to_ecg()["V1"][:2499]).all()


def test_a_stated_layout_that_cannot_fit_is_refused():
    with pytest.raises(InputError, match="4 rows of trace, which does not fit the layout 6x2"):
        read(traced()[1], layout="6x2")


def test_the_pulse_outranks_the_printed_gain_and_the_clash_is_said():
    page = read(relabelled(traced(mm_per_mv=5)[1], **{"5mm/mV": "10mm/mV"}))
    assert page.mm_per_mv == 5 and "the text says 10" in page.doubts[0]


def test_a_stray_word_or_pulse_does_not_halve_the_chest_leads():
    printout, tracing = traced()
    x_mm, y_mm = printout.curves[LEADS.index("V1")].points[0]
    words, pulses = (*tracing.words, Word("5mm/mV", 260, 20, 0.9)), (*tracing.pulses, Pulse(x_mm - 2, y_mm, 5, 2))
    assert {trace.mm_per_mv for trace in read(replace(tracing, words=words, pulses=pulses)).traces} == {10}


def test_with_no_pulse_and_no_text_the_usual_settings_are_a_doubt():
    page = read(traced(pulse="none", settings_printed=False)[1])
    assert (page.mm_per_s, page.mm_per_mv, len(page.doubts)) == (25, 10, 2)


def test_a_ruled_line_is_dropped_and_a_flat_lead_is_kept():
    signals = ECG.signals.copy()
    signals[LEADS.index("V6")] = 0
    _, tracing = traced(Ecg(signals), "12x1")
    ruled = replace(tracing.rows[0], y_mm=np.full_like(tracing.rows[0].y_mm, 10))
    blot = Word("I", ruled.x_mm[0], 8)
    assert without_strays((ruled, *tracing.rows), (blot, *tracing.words)) == tracing.rows
