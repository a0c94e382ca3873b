import numpy as np
import pytest

from corotrace.beats import BEAT_TIMES_S, FEATURE_NAMES, MEASUREMENT_NAMES, features, find_beats, findings, measure
from corotrace.ecg import LEADS, Ecg


@pytest.mark.parametrize("rate_hz", [250, 500, 1000])
def test_a_drawn_beat_measures_as_it_was_drawn(drawn, rate_hz):
    measured = measure(find_beats(drawn(75, rate_hz)))
    assert tuple(measured) == MEASUREMENT_NAMES
    # Real waves fade in and out, and the marks allow for it. Sharp corners therefore read a little wide.
    assert measured["pr_ms"] == pytest.approx(160, abs=12)
    assert 90 <= measured["qrs_ms"] <= 112
    assert 380 <= measured["qt_ms"] <= 420
    assert measured["qtc_ms"] == pytest.approx(measured["qt_ms"] / 0.8 ** (1 / 3), abs=1)
    assert measured["qtc_bazett_ms"] == pytest.approx(measured["qt_ms"] / 0.8**0.5, abs=1)
    assert (measured["axis_deg"], measured["t_axis_deg"]) == (60, 60)
    amplitudes = [measured[f"II_{name}_mv"] for name in ("q", "r", "s", "t", "st_j", "st_j60")]
    assert amplitudes == pytest.approx([-0.2, 1.5, -0.4, 0.4, 0, 0], rel=0.1, abs=0.04)
    assert measured["V1_t_mv"] == pytest.approx(-0.2, abs=0.02)


def test_a_raised_st_is_measured_and_named_with_its_leads(drawn):
    measured = measure(find_beats(drawn(st_mv=0.24)))
    assert (measured["II_st_j_mv"], measured["II_st_j60_mv"]) == pytest.approx((0.24, 0.24), abs=0.01)
    # III is half of II here, and aVF three quarters.
    assert "ST +0.18 mV in II, III and aVF" in findings(measured)


def test_a_qs_that_climbs_into_a_raised_st_has_no_r(drawn):
    beats = find_beats(drawn())
    beats.median[LEADS.index("V2")] = np.interp(BEAT_TIMES_S, (-0.045, 0, 0.04, 0.25, 0.35), (0, -1.5, 0.2, 0.3, 0))
    measured = measure(beats)
    assert [measured[f"V2_{name}_mv"] for name in ("q", "r", "s", "st_j")] == pytest.approx([-1.5, 0, 0, 0.2], abs=0.02)


def test_a_beat_without_a_p_wave_has_no_pr(drawn):
    measured = measure(find_beats(drawn(p_wave=False)))
    assert np.isnan(measured["pr_ms"])
    assert "No P wave found" in findings(measured)


def test_a_missing_lead_is_blank_in_measurements_and_features(drawn):
    signals = drawn().signals.copy()
    signals[LEADS.index("V2")] = np.nan
    beats = find_beats(Ecg(signals))
    assert [np.isnan(value) for value in measure(beats).values()] == [name[:3] == "V2_" for name in MEASUREMENT_NAMES]
    assert np.isnan(features(beats)).tolist() == [name.startswith("V2 ") for name in FEATURE_NAMES]
    assert len(set(FEATURE_NAMES)) == len(FEATURE_NAMES)


USUAL = dict.fromkeys(MEASUREMENT_NAMES, 0.0) | {"heart_rate_bpm": 70, "pr_ms": 160, "qrs_ms": 90, "qtc_ms": 410}


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, ()),
        ({"V4_st_j_mv": 0.3, "V4_st_j60_mv": 0.3}, ()),
        ({f"{lead}_st_{at}_mv": 0.15 for lead in ("V2", "V3") for at in ("j", "j60")}, ()),
        ({f"{lead}_st_{at}_mv": -0.1 for lead in ("V5", "V6") for at in ("j", "j60")}, ("ST −0.10 mV in V5 and V6",)),
        ({"III_q_mv": -0.3, "III_q_ms": 40, "aVF_q_mv": -0.2, "aVF_q_ms": 36}, ("Q waves in III and aVF",)),
        ({"I_t_mv": -0.2, "aVL_t_mv": -0.3}, ("T inverted, −0.25 mV, in I and aVL",)),
        ({"V3_r_mv": 0.2, "V3_s_mv": -1.5}, ("Poor R progression, 0.20 mV in V3",)),
        ({"qrs_ms": 150, "axis_deg": -50}, ("Broad QRS, 150 ms", "Axis to the left, −50°")),
    ],
    ids=["usual", "one lead alone", "usual in V2 and V3", "lowered", "Q", "T", "R", "intervals"],
)
def test_findings_name_only_what_passes_its_limit_in_neighbouring_leads(changes, said):
    assert findings(USUAL | changes) == said


def test_intervals_agree_with_ludb(shared):
    from benchmarks.measurements import held_out_records, our_intervals

    ecgs, marked = held_out_records()
    assert (np.nanmedian(np.abs(our_intervals(ecgs)[0] - marked), axis=0) <= (8, 6, 12)).all()
