import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.sample_exports import known_ecg
from corotrace.ecg import LEADS, Ecg, lead_name
from corotrace.errors import InputError

ECG = known_ecg(3)


@pytest.mark.parametrize(
    ("name", "spellings"),
    [
        ("II", ["ii", "Lead II", "lead_II", "DII", "D2", "ECG II", "MDC_ECG_LEAD_II", " Ableitung II "]),
        ("aVR", ["AVR", "avr", "a VR"]),
        ("-aVR", ["-AVR", "−aVR"]),
        ("V3", ["v3", "C3", "EKG V3"]),
        (None, ["", "time", "V7", "V3R", "IV", "ECG", "2", "id"]),
    ],
)
def test_a_lead_is_known_by_any_usual_spelling(name, spellings):
    assert {lead_name(text) for text in spellings} == {name}


@given(st.permutations(LEADS[:6]), st.permutations(range(8)))
def test_any_two_limb_leads_give_the_other_four(limbs, order):
    stored = [*limbs[:2], *LEADS[6:]]
    ecg = Ecg.from_leads([(stored[n].lower(), ECG[stored[n]]) for n in order], 500)
    assert np.allclose(ecg.signals, ECG.signals, atol=1e-5)


def test_an_inverted_avr_is_set_right():
    assert np.allclose(Ecg.from_leads([("-aVR", -ECG["aVR"])], 500)["aVR"], ECG["aVR"])


def test_a_derived_lead_stored_as_zeros_is_derived():
    ecg = Ecg.from_leads([("I", ECG["I"]), ("II", ECG["II"]), ("III", np.zeros(1500))], 500)
    assert np.allclose(ecg["III"], ECG["III"], atol=1e-6)
    assert ecg.missing_leads == LEADS[6:]


def test_two_signals_cannot_share_a_name():
    with pytest.raises(InputError, match="both named lead II"):
        Ecg.from_leads([("II", ECG["I"]), ("DII", ECG["II"])], 500)


@given(st.sampled_from([100, 128, 250, 257, 360, 1000, 2048]))
def test_resampling_gives_the_signal_as_sampled_at_that_rate(rate_hz):
    assert np.abs(known_ecg(3, rate_hz).resampled(500).signals - ECG.signals)[:, :-5].max() < 0.01


def test_resampling_does_not_alias():
    hum = np.sin(2 * np.pi * 440 * np.arange(2000) / 1000)
    assert np.abs(Ecg(np.tile(hum, (12, 1)), 1000).resampled(500).signals[:, 20:-20]).max() < 0.01


@given(st.integers(1, 200), st.integers(1, 90))
def test_a_gap_keeps_its_place_and_does_not_ring(start, length):
    signals = np.ones((12, 300))
    signals[3, start : start + length] = np.nan
    fine = Ecg(signals, 100).resampled(500).signals
    assert np.array_equal(np.flatnonzero(np.isnan(fine[3])), np.arange(5 * start - 4, 5 * (start + length)))
    assert np.nanmax(np.abs(fine - 1)) < 1e-5
