import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.beats import find_beats, measure
from corotrace.errors import UsageError
from corotrace.synth.simulate import simulate

TERRITORIES = st.sampled_from(["NOR", "LAD", "LCX", "RCA", "LAD+RCA", "LAD+LCX+RCA"])


def test_a_seed_gives_one_ecg_and_another_seed_another():
    assert np.array_equal(simulate("LAD", 1).signals, simulate("LAD", 1).signals)
    assert np.abs(find_beats(simulate("LAD", 1)).median - find_beats(simulate("LAD", 2)).median).max() > 0.2


@given(TERRITORIES, st.integers(0, 999), st.floats(45, 130))
def test_an_ecg_has_the_asked_rate_and_obeys_einthoven(territory, seed, bpm):
    ecg = simulate(territory, seed, heart_rate_bpm=bpm)
    assert (ecg.signals.shape, ecg.rate_hz) == ((12, 5000), 500)
    assert np.abs(ecg["I"] + ecg["III"] - ecg["II"]).max() < 1e-5
    assert np.abs(ecg["aVR"] + ecg["aVL"] + ecg["aVF"]).max() < 1e-5
    assert find_beats(ecg).heart_rate_bpm == pytest.approx(bpm, rel=0.02)


def test_territories_show_their_textbook_signs():
    def typical(territory, name):
        return np.median([measure(find_beats(simulate(territory, seed)))[name] for seed in range(15)])

    assert 120 < typical("NOR", "pr_ms") < 200
    assert 370 < typical("NOR", "qtc_ms") < 450
    assert typical("LAD", "V3_r_mv") < typical("NOR", "V3_r_mv") / 2
    assert typical("RCA", "III_q_mv") < -0.15 < typical("NOR", "III_q_mv")
    assert typical("LCX", "V6_t_mv") < typical("NOR", "V6_t_mv") / 2


@pytest.mark.parametrize("territory", ["LM", "NOR+LAD", ""])
def test_an_unknown_territory_is_refused(territory):
    with pytest.raises(UsageError, match="choose NOR"):
        simulate(territory)
