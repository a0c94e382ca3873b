"""What goes into reading a file, and what comes out."""

from dataclasses import dataclass, field
from pathlib import Path

from corotrace.ecg import Ecg
from corotrace.errors import UsageError
from corotrace.formats.recording import RATE_RANGE_HZ, mv_per_unit
from corotrace.paper.page import Page, PageOptions

REJECTED = "rejected in review"


@dataclass(frozen=True)
class ReadOptions:
    """What the user states about the inputs."""

    page: PageOptions = field(default_factory=PageOptions)
    rate_hz: float | None = None
    """The sampling rate of signal tables that state none."""
    unit: str | None = None
    """The unit of signal tables that state none: "mV", "uV" or "V"."""
    corrections: Path | None = None
    """The folder of corrections for pages whose own folder is read-only."""

    def __post_init__(self) -> None:
        if self.rate_hz is not None and not RATE_RANGE_HZ[0] <= self.rate_hz <= RATE_RANGE_HZ[1]:
            raise UsageError(f"the rate must be {RATE_RANGE_HZ[0]} to {RATE_RANGE_HZ[1]} Hz, not {self.rate_hz:g}")
        if self.unit is not None and mv_per_unit(self.unit) is None:
            raise UsageError(f'the unit must be mV, uV or V, not "{self.unit}"')


@dataclass(frozen=True, eq=False)
class Reading:
    """One ECG as it was read, at its file's own rate, with any doubts and the page it came from."""

    ecg: Ecg
    doubts: tuple[str, ...] = ()
    page: Page | None = None
    corrected: bool = False
    """A person's correction has been applied."""

    @classmethod
    def from_page(cls, page: Page) -> "Reading":
        return cls(page.to_ecg(), page.doubts, page)

    @property
    def status(self) -> str:
        """Either "ok", or "check" where there is a doubt. What cannot be read raises `InputError` instead.

        Only an ECG that was rejected in review, in a PDF whose others stand, is "failed". Its leads are blank.
        """
        return "failed" if REJECTED in self.doubts else "check" if self.doubts else "ok"

    @property
    def reason(self) -> str:
        return "; ".join(self.doubts)
