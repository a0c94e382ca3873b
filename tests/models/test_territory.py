from collections import Counter

import numpy as np
import pytest

from corotrace.beats import BEAT_TIMES_S, MEASUREMENT_NAMES, find_beats
from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError
from corotrace.models import territory
from corotrace.models.territory_doubts import verdict_doubts
from corotrace.models.territory_networks import FOLDER
from corotrace.synth.simulate import simulate


def verdict(signals, rate_hz=500):
    return territory.assess(find_beats(Ecg(signals, rate_hz)))


def without(leads, signals):
    return np.where(np.isin(LEADS, leads)[:, None], np.nan, signals)


# The LCX territory is faint on twelve leads, in the simulator as in the records it was fitted on.
@pytest.mark.parametrize(("name", "least"), [("NOR", 15), ("LAD", 15), ("LCX", 11), ("RCA", 15), ("LAD+RCA", 15)])
def test_the_model_mostly_names_the_simulated_territory(name, least):
    verdicts = [verdict(simulate(name, seed).signals) for seed in range(20)]
    assert sum(set(name.split("+")) <= set(each.predicted.split("+")) for each in verdicts) >= least
    assert sum(bool(each.doubts) for each in verdicts) <= 1
    for each in verdicts:
        passed = [name for name, limit in territory.thresholds().items() if each.probabilities[name] >= limit]
        assert each.predicted == ("+".join(name for name in passed if name != "NOR") or "".join(passed) or "OTHER")


@pytest.mark.parametrize("name", territory.CLASSES)
def test_the_sampling_rate_hardly_matters(name):
    ecg = simulate(name, 3)
    assert verdict(ecg.resampled(125).signals, 125).probabilities == pytest.approx(
        verdict(ecg.signals).probabilities, abs=0.06
    )


@pytest.mark.parametrize(
    ("spoil", "doubt"),
    [
        (lambda mv: np.vstack([-mv[0], mv[[2, 1, 4, 3]], mv[5:]]), "arm electrodes look swapped"),
        (lambda mv: np.vstack([-mv[[2, 1, 0]], mv[[5, 4, 3]], mv[6:]]), "right arm and left leg"),
        (lambda mv: without(["V4"], mv), "without V4"),
        (lambda mv: mv * 8, "gain or unit"),
        (lambda mv: mv / 10, "gain or unit"),
        (lambda mv: mv[:, ::2], "sampling rate"),
        (lambda mv: mv + np.random.default_rng(0).normal(0, 0.2, mv.shape), "heavy noise"),
    ],
    ids=["arms", "arm and leg", "missing", "too tall", "too small", "twice as fast", "noise"],
)
def test_what_the_model_cannot_judge_is_named(spoil, doubt):
    assert doubt in "; ".join(verdict(spoil(simulate("NOR", 0).signals)).doubts)


def test_swapped_arms_are_a_doubt_for_any_model():
    mv = simulate("NOR", 0).signals
    swapped = np.vstack([-mv[0], mv[[2, 1, 4, 3]], mv[5:]])
    assert territory.recording_doubts(find_beats(Ecg(mv))) == ()
    assert territory.recording_doubts(find_beats(Ecg(swapped))) == ("the arm electrodes look swapped",)


@pytest.mark.parametrize(
    ("vessel", "st_mv"),
    [
        ("RCA", (-0.1, 0.2, 0.3, -0.05, -0.2, 0.25, -0.05, -0.25, -0.2, -0.1, 0, 0)),
        ("LAD", (0.05, -0.05, -0.1, 0, 0.075, -0.075, 0.2, 0.45, 0.5, 0.3, 0.1, 0)),
        ("LCX", (0.15, 0.2, 0.05, -0.175, 0.05, 0.125, -0.15, -0.25, -0.15, 0, 0.2, 0.2)),
    ],
)
def test_an_acute_infarct_is_placed_by_its_elevation_and_not_by_the_mirror_image(vessel, st_mv):
    for seed in range(5):
        beats = find_beats(simulate("NOR", seed))
        beats.median[:] += np.outer(st_mv, np.interp(BEAT_TIMES_S, (0, 0.04, 0.25, 0.36), (0, 1, 1, 0)))
        assert territory.assess(beats).predicted == vessel


@pytest.mark.parametrize(("passed", "doubted"), [({"NOR"}, True), ({"LAD"}, True), ({"RCA"}, False), ({"LCX"}, False)])
def test_inferior_elevation_is_a_doubt_unless_the_answer_accounts_for_it(passed, doubted):
    raised = {f"{lead}_st_{at}_mv": 0.2 for lead in ("II", "III", "aVF") for at in ("j", "j60")}
    doubts = verdict_doubts(passed, dict.fromkeys(MEASUREMENT_NAMES, 0.0) | raised)
    assert doubts == ("the answer does not account for the ST elevation in II, III, aVF",) * doubted


def test_limb_leads_alone_are_refused():
    with pytest.raises(InputError, match="no clear beat in V1, V2"):
        verdict(without(LEADS[6:], simulate().signals))


@pytest.mark.parametrize(("name", "facing"), [("LAD", {"V1", "V2", "V3", "V4"}), ("RCA", {"II", "III", "aVF"})])
def test_the_strongest_evidence_lies_in_the_leads_that_face_the_territory(name, facing):
    strongest = Counter()
    for seed in range(12):
        beats = find_beats(simulate(name, seed))
        evidence = [each for each in territory.explain(beats, territory.assess(beats)) if each.target == name]
        strongest.update(each.lead in facing for each in evidence[:1])
        assert all(0 < each.weight <= 1 and each.start_s < each.end_s for each in evidence)
    assert strongest[True] >= 9


def test_a_change_made_to_one_part_of_the_beat_is_the_evidence_given():
    beats = find_beats(simulate("NOR", 0))
    assert territory.explain(beats, territory.assess(beats)) == ()
    beats.median[LEADS.index("V2") : LEADS.index("V5"), 270:] *= -1
    evidence = territory.explain(beats, territory.assess(beats))
    assert evidence[0].lead in {"V2", "V3", "V4"}
    assert evidence[0].part == "T"


def test_the_embedding_is_finite_and_of_one_length_even_without_a_lead():
    signals = simulate().signals
    whole, short = (territory.embed(find_beats(Ecg(each))) for each in (signals, without(["V1"], signals)))
    assert whole.shape == short.shape
    assert np.isfinite([whole, short]).all()


def test_the_weights_fit_their_budget():
    assert sum(path.stat().st_size for path in FOLDER.iterdir()) < 7_000_000


@pytest.mark.parametrize(("statement", "doubt", "share"), [("PACE", "paced", 0.6), ("CLBBB", "bundle branch", 0.8)])
def test_most_unseen_paced_and_lbbb_records_are_named(shared, statement, doubt, share):
    from training.ptbxl import labels, record

    sheet = labels()
    rows = np.flatnonzero((sheet["fold"] == 9) & sheet["statements"].str.contains(statement))
    assert np.mean([doubt in str(territory.assess(find_beats(record(row))).doubts) for row in rows]) >= share
