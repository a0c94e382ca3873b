"""What the territory model cannot judge, in words."""

from collections.abc import Sequence

import numpy as np

from corotrace.beats import Beats
from corotrace.ecg import LEADS

FLAG_WORDS = {
    "pacing": "the rhythm looks paced, which hides the signs of a territory",
    "left bundle branch block": "this looks like left bundle branch block, which hides the signs of a territory",
    "swapped arms": "the arm electrodes look swapped",
    "swapped arm and leg": "the right arm and left leg electrodes look swapped",
}

# An error of nearly a millimetre in the median beat is the size of the ST shifts that matter.
NOISY_MV, NOISY_LEADS, VERY_NOISY_MV = 0.09, 3, 0.4
# PTB-XL's tallest QRS, over all leads of a record, lies well inside this range. Outside it, suspect the unit.
USUAL_QRS_MV = (0.55, 8.0)
# Outside these the rhythm is one that the model has hardly seen, or else the time scale is wrong.
USUAL_BPM, SHORTEST_QRS_S = (35, 170), 0.068


def doubts(beats: Beats, flags: Sequence[str]) -> tuple[str, ...]:
    """Why a verdict on these beats needs checking, given the flags that the networks raised."""
    found = [FLAG_WORDS[flag] for flag in flags]
    if beats.missing_leads:
        found.append(f"judged without {', '.join(beats.missing_leads)}")

    noisy = [lead for lead, mv in zip(LEADS, beats.noise_mv, strict=True) if mv > NOISY_MV]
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
