"""All that is said of one ECG: its status, its prediction, its measurements, and what a page shows of it."""

from dataclasses import dataclass, field
from typing import Any

from corotrace.beats import find_beats, measure
from corotrace.errors import InputError
from corotrace.models import territory
from corotrace.reading import Reading
from corotrace.report.ecg_view import beats_view, sheet_view
from corotrace.workflows.common import remarks


@dataclass(frozen=True)
class Assessment:
    status: str
    reason: str
    view: dict[str, Any]
    """What `report/static/ecg-view.js` draws of the ECG itself."""
    predicted: str = ""
    probabilities: dict[str, float] = field(default_factory=dict)
    measurements: dict[str, float] = field(default_factory=dict)


def assess(found: Reading, *, shipped_model: bool = True) -> Assessment:
    """Measure an ECG and, unless another model is to, judge it. One without beats fails, and can still be seen."""
    if found.status == "failed":
        return Assessment("failed", found.reason, {"sheet": None})
    view = {"sheet": sheet_view(found)}
    try:
        beats = find_beats(found.ecg)
        verdict = territory.assess(beats) if shipped_model else None
    except InputError as error:
        return Assessment("failed", "; ".join(filter(None, (str(error), remarks(found)))), view)
    measurements = measure(beats)
    view |= beats_view(beats, measurements, territory.explain(beats, verdict) if verdict else ())
    doubts = verdict.doubts if verdict else territory.recording_doubts(beats)
    status, reason = "check" if doubts else found.status, remarks(found, *doubts)
    if verdict is None:
        return Assessment(status, reason, view, measurements=measurements)
    return Assessment(status, reason, view, verdict.predicted, verdict.probabilities, measurements)
