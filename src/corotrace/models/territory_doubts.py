"""What the territory model cannot judge, in words."""

from collections.abc import Collection, Mapping
from itertools import compress

import numpy as np

from corotrace.beats import Beats
from corotrace.beats.findings import raised_st
from corotrace.ecg import LEADS

CONDUCTION_WORDS = {
    "pacing": "the rhythm looks paced, which hides the signs of a territory",
    "left bundle branch block": "this looks like left bundle branch block, which hides the signs of a territory",
}
SWAP_WORDS = {
    "swapped arms": "the arm electrodes look swapped",
    "swapped arm and leg": "the right arm and left leg electrodes look swapped",
}

# An error of nearly a millimetre in the median beat is the size of the ST shifts that matter.
NOISY_MV, NOISY_LEADS, VERY_NOISY_MV = 0.09, 3, 0.4
# Many beats average to a clean median, but three leads of PTB-XL scatter this much in only one record in 300.
SCATTERED_MV = 0.11
# PTB-XL's tallest QRS, over all leads of a record, lies well inside this range. Outside it, suspect the unit.
USUAL_QRS_MV = (0.55, 8.0)
# Outside these the rhythm is one that the model has hardly seen, or else the time scale is wrong.
USUAL_BPM, SHORTEST_QRS_S = (35, 170), 0.068

# The vessels whose occlusion can raise the ST segment of each lead.
SUPPLY = {
    "LAD": {"I", "aVL", *LEADS[6:]},
    "LCX": {"I", "aVL", "II", "III", "aVF", "V5", "V6"},
    "RCA": {"II", "III", "aVF", "V1", "V5", "V6"},
}


def verdict_doubts(passed: Collection[str], measurements: Mapping[str, float]) -> tuple[str, ...]:
    """What speaks against this model's answer, given the classes and flags that passed their thresholds."""
    if hidden := tuple(words for flag, words in CONDUCTION_WORDS.items() if flag in passed):
        return hidden
    explained = {lead for vessel, leads in SUPPLY.items() if vessel in passed for lead in leads}
    return tuple(
        f"the answer does not account for the ST elevation in {', '.join(leads)}"
        for leads in raised_st(measurements)
        if len(set(leads) - explained) > 1
    )


def signal_doubts(beats: Beats, passed: Collection[str]) -> tuple[str, ...]:
    """What looks wrong with the recording itself, given the flags that passed their thresholds."""
    found = [words for flag, words in SWAP_WORDS.items() if flag in passed]
    if beats.missing_leads:
        found.append(f"judged without {', '.join(beats.missing_leads)}")

    noisy = list(compress(LEADS, (beats.noise_mv > NOISY_MV) | (beats.scatter_mv > SCATTERED_MV)))
    if len(noisy) >= NOISY_LEADS or (beats.noise_mv > VERY_NOISY_MV).any():
        found.append(f"heavy noise in {', '.join(noisy)}")

    tallest_mv = np.nanmax(np.ptp(beats.median, axis=1))
    if not USUAL_QRS_MV[0] <= tallest_mv <= USUAL_QRS_MV[1]:
        found.append(f"the tallest beat is {tallest_mv:.2g} mV, so the gain or unit may be wrong")

    qrs_s = beats.waves.qrs_offset_s - beats.waves.qrs_onset_s
    if not USUAL_BPM[0] <= beats.heart_rate_bpm <= USUAL_BPM[1] or qrs_s < SHORTEST_QRS_S:
        found.append(
            f"a heart rate of {beats.heart_rate_bpm:.0f} with a QRS of {1000 * qrs_s:.0f} ms is outside what the model"
            " knows: check the paper speed or sampling rate"
        )
    return tuple(found)
