"""Measurements in words. These are rules of thumb, apart from any model, and no diagnosis."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from corotrace.beats.waves import IRREGULAR
from corotrace.ecg import LEADS

# Leads that look at the same wall. A change counts where two neighbours share it.
NEIGHBOURS = (
    ("II", "aVF"),
    ("III", "aVF"),
    ("II", "III"),
    ("I", "aVL"),
    *((f"V{number}", f"V{number + 1}") for number in range(1, 6)),
)
WALLS = (("II", "III", "aVF"), ("I", "aVL"), LEADS[6:])

# After the Fourth Universal Definition of Myocardial Infarction. Age and sex are not known here, so V2 and V3 take
# the limit for men over 40.
ST_RISE_MV = dict.fromkeys(LEADS, 0.1) | {"V2": 0.2, "V3": 0.2}
ST_FALL_MV, INVERTED_T_MV = -0.05, -0.1
DEEP_Q_MV, LONG_Q_MS = -0.1, 30
POOR_R_MV = 0.3

# Measurement, lowest and highest usual value, and the words for below and above.
RANGES = (
    ("heart_rate_bpm", 50, 100, "Slow heart rate, {:.0f} a minute", "Fast heart rate, {:.0f} a minute"),
    ("rr_variation", 0, IRREGULAR, "", "Irregular rhythm"),
    ("ectopic_share", 0, 0, "", "{:.0%} of beats have another shape"),
    ("pr_ms", 110, 210, "Short PR, {:.0f} ms", "Long PR, {:.0f} ms"),
    ("qrs_ms", 0, 124, "", "Broad QRS, {:.0f} ms"),
    ("qtc_ms", 330, 480, "Short QTc, {:.0f} ms", "Long QTc, {:.0f} ms"),
    ("axis_deg", -30, 100, "Axis to the left, {:+.0f}°", "Axis to the right, {:+.0f}°"),
)


def findings(measurements: Mapping[str, float]) -> tuple[str, ...]:
    """What stands out among the measurements of one ECG, signs of ischaemia and infarction first."""

    def of(name: str) -> dict[str, float]:
        return {lead: measurements[f"{lead}_{name}"] for lead in LEADS}

    j, j60, t, q, q_ms = map(of, ("st_j_mv", "st_j60_mv", "t_mv", "q_mv", "q_ms"))
    # An ST segment that starts low but climbs at once is normal.
    lowered = {lead for lead in LEADS if j[lead] <= ST_FALL_MV and j60[lead] <= ST_FALL_MV}
    with_q = {lead for lead in LEADS if q[lead] <= DEEP_Q_MV and q_ms[lead] >= LONG_Q_MS}
    inverted = {lead for lead in LEADS if t[lead] <= INVERTED_T_MV}

    said = [f"ST {_mean_mv(j, leads)} in {_listed(leads)}" for leads in (*raised_st(measurements), *_by_wall(lowered))]
    said += [f"Q waves in {_listed(leads)}" for leads in _by_wall(with_q)]
    if "V3" not in with_q and measurements["V3_r_mv"] <= POOR_R_MV and measurements["V3_s_mv"] < -POOR_R_MV:
        said.append(f"Poor R progression, {measurements['V3_r_mv']:.2f} mV in V3")
    said += [f"T inverted, {_mean_mv(t, leads)}, in {_listed(leads)}" for leads in _by_wall(inverted)]
    for name, lowest, highest, below, above in RANGES:
        value = measurements[name]
        if value < lowest or value > highest:
            said.append((below if value < lowest else above).format(value).replace("-", "−"))
    if np.isnan(measurements["pr_ms"]):
        said.append("No P wave found")
    return tuple(said)


def raised_st(measurements: Mapping[str, float]) -> list[list[str]]:
    """For each wall that has ST elevation, the leads that show it."""
    lowest = {lead: min(measurements[f"{lead}_st_j_mv"], measurements[f"{lead}_st_j60_mv"]) for lead in LEADS}
    return list(_by_wall({lead for lead, mv in lowest.items() if mv >= ST_RISE_MV[lead]}))


def _by_wall(leads: set[str]) -> Iterator[list[str]]:
    paired = {lead for pair in NEIGHBOURS if leads.issuperset(pair) for lead in pair}
    for wall in WALLS:
        if shared := [lead for lead in wall if lead in paired]:
            yield shared


def _mean_mv(values: Mapping[str, float], leads: Sequence[str]) -> str:
    return f"{np.mean([values[lead] for lead in leads]):+.2f} mV".replace("-", "−")


def _listed(leads: Sequence[str]) -> str:
    return f"{', '.join(leads[:-1])} and {leads[-1]}"
