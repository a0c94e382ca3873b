"""Which leads and parts of the beat drove a prediction.

Each part of each lead is replaced in turn by that of the mean normal ECG. Its weight is how far the log odds fall.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from corotrace.beats import Beats
from corotrace.ecg import LEADS
from corotrace.models.territory_input import INPUT_TIMES_S, network_input
from corotrace.models.territory_networks import CLASSES, run_networks, settings

PARTS = ("QRS", "ST", "T")
# Two networks rank the parts much as all of them do, in a quarter of the time.
NETWORKS_ASKED = 2
MOST_SHOWN = 8
# A part is shown if it has this share of the strongest part's effect, and changes the odds by a tenth.
LEAST_WEIGHT, LEAST_LOG_ODDS = 0.25, 0.1
# The normal beat is faded in over this long, since a step would itself look abnormal.
FADE_S = 0.02


@dataclass(frozen=True)
class Evidence:
    target: str
    """The vessel that this speaks for, or OTHER where it speaks against a normal ECG."""
    lead: str
    part: str
    start_s: float
    end_s: float
    weight: float
    """Its effect, where 1 is that of the strongest part for the same target."""


def evidence_for(beats: Beats, targets: Sequence[str]) -> tuple[Evidence, ...]:
    waves = beats.waves
    knots_s = (waves.qrs_onset_s, waves.qrs_offset_s, waves.t_peak_s, waves.t_offset_s)
    edges_s = (waves.qrs_onset_s, waves.qrs_offset_s, (waves.qrs_offset_s + waves.t_peak_s) / 2, waves.t_offset_s)
    passed = np.clip((INPUT_TIMES_S - np.array(edges_s)[:, None]) / FADE_S + 0.5, 0, 1)
    inside = passed[:-1] - passed[1:]

    mv, rhythm = network_input(beats)
    change = (_normal_beat(knots_s) - mv) * np.isfinite(beats.median[:, :1])
    probes = mv + np.einsum("kl,pt,lt->kplt", np.eye(len(LEADS)), inside, change).reshape(-1, *mv.shape)
    probes = np.concatenate([mv[None], probes], dtype=np.float32)
    log_odds, _ = run_networks(probes, np.tile(rhythm, (len(probes), 1)), NETWORKS_ASKED)
    falls = (log_odds[0] - log_odds[1:]).reshape(len(LEADS), len(PARTS), -1)

    found = []
    for target in targets:
        fall = -falls[..., 0] if target == "OTHER" else falls[..., CLASSES.index(target)]
        for lead, part in np.argwhere(fall >= max(LEAST_WEIGHT * fall.max(), LEAST_LOG_ODDS)):
            weight = float(fall[lead, part] / fall.max())
            found.append(Evidence(target, LEADS[lead], PARTS[part], edges_s[part], edges_s[part + 1], weight))
    return tuple(sorted(found, key=lambda evidence: -evidence.weight)[:MOST_SHOWN])


def _normal_beat(knots_s: Sequence[float]) -> np.ndarray:
    """The mean normal beat, stretched so that its waves fall where this ECG's do."""
    fitted = settings()
    times_s = np.interp(INPUT_TIMES_S, knots_s, fitted.normal_waves_s)
    return np.array([np.interp(times_s, INPUT_TIMES_S, lead) for lead in fitted.normal_beat])
