import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.beats import find_beats
from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError
from corotrace.synth.simulate import simulate

TIMES_S = np.arange(5000) / 500


def page(ecg, *, rhythm=True, simultaneous=False, steps=False):
    """The 2.5 s that a 3x4 page shows of each lead."""
    signals = np.full_like(ecg.signals, np.nan)
    for lead, mv in enumerate(ecg.signals):
        start = lead // 3 * 1250
        shown = mv[:1250] if simultaneous else mv[start : start + 1250].copy()
        if steps:
            shown += 0.7 * (-1) ** lead
            shown[:8] += np.linspace(2, 0, 8)
        signals[lead, start : start + 1250] = shown
    if rhythm:
        signals[1] = ecg["II"]
    return Ecg(signals)


def error_mv(beats, expected):
    """The worst lead's RMS difference from P wave to T wave, at the best of a few alignments for that lead."""
    errors = [np.roll(beats.median, shift, axis=1)[:, 110:400] - expected.median[:, 110:400] for shift in range(-6, 7)]
    return np.sqrt(np.mean(np.square(errors), axis=2)).min(axis=0).max()


@given(bpm=st.floats(32, 150), rate_hz=st.sampled_from([100, 128, 250, 360, 500, 1000]))
def test_heart_rate_is_the_one_that_was_drawn(drawn, bpm, rate_hz):
    assert find_beats(drawn(bpm, rate_hz)).heart_rate_bpm == pytest.approx(bpm, rel=0.01)


def test_beats_are_found_where_they_were_drawn(drawn):
    assert find_beats(drawn()).times_s == pytest.approx(0.33 + 0.045 + np.arange(10), abs=0.01)


@given(
    territory=st.sampled_from(["NOR", "LAD", "LCX", "RCA"]),
    seed=st.integers(0, 99),
    rhythm=st.booleans(),
    style=st.sampled_from([{}, {"simultaneous": True}, {"steps": True}]),
)
def test_a_page_gives_the_beats_of_the_whole_recording(territory, seed, rhythm, style):
    ecg = simulate(territory, seed, noise=0.3)
    whole, printed = find_beats(ecg), find_beats(page(ecg, rhythm=rhythm, **style))
    assert error_mv(printed, whole) < 0.06
    assert printed.heart_rate_bpm == pytest.approx(whole.heart_rate_bpm, rel=0.04)


@pytest.mark.parametrize("ectopic", [(3,), (1, 3, 5, 7, 9, 11)], ids=["one", "bigeminy"])
@pytest.mark.parametrize("view", [lambda ecg: ecg, page], ids=["whole", "page"])
def test_ectopic_beats_stay_out_of_the_median(drawn, ectopic, view):
    assert error_mv(find_beats(view(drawn(72, ectopic=ectopic))), find_beats(drawn(72))) < 0.1


@pytest.mark.parametrize(("hz", "mv"), [(0.15, 0.8), (50.05, 0.3), (59.9, 0.3)], ids=["wander", "50 Hz", "60 Hz"])
def test_wander_and_hum_are_removed(drawn, hz, mv):
    clean = drawn(st_mv=0.2)
    spoilt = Ecg(clean.signals + mv * np.sin(2 * np.pi * hz * TIMES_S))
    assert error_mv(find_beats(spoilt), find_beats(clean)) < 0.03


@pytest.mark.parametrize("value", [np.nan, 0.0, 3.0])
def test_a_dead_chest_lead_is_missing_and_a_dead_limb_lead_is_derived(drawn, value):
    signals = drawn().signals.copy()
    signals[[LEADS.index("aVF"), LEADS.index("V3")]] = value
    beats = find_beats(Ecg(signals))
    assert beats.missing_leads == ("V3",)
    assert np.abs(beats.median[5] - find_beats(drawn()).median[5]).max() < 0.02


def test_a_gap_does_not_slow_the_heart_rate(drawn):
    signals = drawn().signals.copy()
    signals[:, 1500:3000] = np.nan
    assert find_beats(Ecg(signals)).heart_rate_bpm == pytest.approx(60, abs=0.5)


def test_a_long_recording_is_judged_where_it_is_clean(drawn):
    signals = drawn(75, 250, duration_s=300).signals.copy()
    signals[:, : 100 * 250] = 0
    beats = find_beats(Ecg(signals, 250))
    assert beats.heart_rate_bpm == pytest.approx(75, abs=0.5)
    assert beats.times_s.min() > 100


@pytest.mark.parametrize(
    ("lead", "reason"),
    [
        (np.zeros(5000), "flat line"),
        (np.full(5000, np.nan), "flat line"),
        (np.sin(2 * np.pi * 1.2 * TIMES_S), "no heartbeats"),
        (np.sin(2 * np.pi * 12 * TIMES_S), "no heartbeats"),
        (np.sin(2 * np.pi * 50 * TIMES_S), "heartbeats"),
        (np.sign(np.sin(2 * np.pi * TIMES_S + 1)), "square wave"),
        (1.0 * ((TIMES_S + 0.5) % 1 < 0.2), "no heartbeats"),
        (TIMES_S, "no heartbeats"),
        (np.exp(-(((TIMES_S - 5) / 0.02) ** 2)), "heartbeats"),
        (np.ones(300), "too short"),
    ],
    ids=["zero", "blank", "slow sine", "fast sine", "hum", "square", "pulses", "ramp", "one spike", "short"],
)
def test_what_is_no_ecg_is_refused_with_its_reason(lead, reason):
    with pytest.raises(InputError, match=reason):
        find_beats(Ecg(np.linspace(0.5, 1.5, 12)[:, None] * lead))


@given(seed=st.integers(0, 999), walk=st.booleans(), printed=st.booleans())
def test_noise_has_no_beats(seed, walk, printed):
    noise = np.random.default_rng(seed).normal(0, 0.3, (12, 5000))
    ecg = Ecg(noise.cumsum(axis=1) / 20 if walk else noise)
    with pytest.raises(InputError, match="noise"):
        find_beats(page(ecg) if printed else ecg)


@pytest.mark.parametrize("scale", [0.04, 1000])
def test_beats_in_the_wrong_unit_are_refused(drawn, scale):
    with pytest.raises(InputError, match="unit"):
        find_beats(Ecg(drawn().signals * scale))


@given(seed=st.integers(0, 9999))
def test_any_pattern_of_gaps_gives_beats_or_a_reason(seed):
    rng = np.random.default_rng(seed)
    signals = simulate("LAD", seed, duration_s=rng.uniform(1.6, 10), heart_rate_bpm=rng.uniform(25, 220)).signals
    for _ in range(rng.integers(30)):
        start = rng.integers(-500, signals.shape[1])
        signals[rng.random(12) < rng.random(), max(start, 0) : start + rng.integers(500, 1500)] = np.nan
    try:
        beats = find_beats(Ecg(signals))
    except InputError:
        return
    assert np.isfinite(beats.median).sum() == 500 * (12 - len(beats.missing_leads))
    assert beats.waves.qrs_onset_s < beats.waves.qrs_offset_s < beats.waves.t_peak_s <= beats.waves.t_offset_s


def test_beats_and_the_model_import_nothing_heavy():
    code = "import sys, corotrace.models.territory; print(*{'scipy', 'pandas', 'onnxruntime'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
