"""What is known of a page once it is read, and the signal that follows from it."""

from dataclasses import dataclass, replace

import numpy as np

from corotrace.ecg import LEADS, RATE_HZ, Ecg
from corotrace.layouts import INCOMPLETE

_NOT_ON_THE_PAGE = ": not on the page"


@dataclass(frozen=True)
class PageOptions:
    """What the user states about a page. Anything left as None is read from the page itself."""

    layout: str | None = None
    mm_per_s: float | None = None
    mm_per_mv: float | None = None
    quarter_turns: int | None = None
    """Clockwise turns that set the picture upright, after its EXIF orientation."""
    corners: tuple[tuple[float, float], ...] | None = None
    """The four corners of the paper, clockwise from its top left, as fractions of the turned picture."""


@dataclass(frozen=True, eq=False)
class Trace:
    """One lead's stretch of curve, in mm from the top left of `Page.picture`. `y_mm` is NaN in gaps."""

    lead: str
    x_mm: np.ndarray
    y_mm: np.ndarray
    zero_mm: float
    """The height of 0 mV."""
    start_s: float
    """The time of `x_mm[0]`."""
    mm_per_mv: float
    """Negative for a lead printed upside down, as -aVR is."""
    rhythm: bool = False

    @property
    def label(self) -> str:
        return "-" * int(self.mm_per_mv < 0) + self.lead


@dataclass(frozen=True, eq=False)
class Page:
    """A page that has been read."""

    picture: np.ndarray
    """The flattened trace area, RGB, with the header and margins blanked."""
    px_per_mm: float
    traces: tuple[Trace, ...]
    layout: str
    mm_per_s: float
    mm_per_mv: float
    doubts: tuple[str, ...] = ()
    quarter_turns: int = 0
    """The clockwise turns that set the source picture upright."""

    @property
    def rhythm_leads(self) -> tuple[str, ...]:
        return tuple(trace.lead for trace in self.traces if trace.rhythm)

    def to_ecg(self) -> Ecg:
        """The traces on one time axis. A rhythm strip takes the place of its lead's short copy."""
        times = [trace.start_s + (trace.x_mm - trace.x_mm[0]) / self.mm_per_s for trace in self.traces]
        clock = np.arange(round(max(time[-1] for time in times) * RATE_HZ) + 1) / RATE_HZ
        signals = np.full((len(LEADS), clock.size), np.nan, np.float32)
        for trace, time in sorted(zip(self.traces, times, strict=True), key=lambda pair: pair[0].rhythm):
            mv = np.interp(clock, time, (trace.zero_mm - trace.y_mm) / trace.mm_per_mv)
            # A trace covers every sample that is nearest to one of its points.
            shown = np.isfinite(mv) & (clock >= time[0] - 0.51 / RATE_HZ) & (clock <= time[-1] + 0.51 / RATE_HZ)
            np.copyto(signals[LEADS.index(trace.lead)], mv, where=shown, casting="same_kind")
        return Ecg(signals)


def called_incomplete(page: Page) -> Page:
    """The page, with its layout and its first doubt saying so if it lacks any standard lead."""
    missing = [lead for lead in LEADS if all(trace.lead != lead for trace in page.traces)]
    if not missing:
        return page
    others = (doubt for doubt in page.doubts if not doubt.endswith(_NOT_ON_THE_PAGE))
    return replace(page, layout=INCOMPLETE, doubts=(", ".join(missing) + _NOT_ON_THE_PAGE, *others))
