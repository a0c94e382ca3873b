"""How labels follow from angiography. Each field is an option of `study` and of `metrics`."""

import re
from dataclasses import dataclass, fields
from pathlib import Path

from corotrace.errors import UsageError

VESSELS = ("LAD", "LCX", "RCA")
LEFT_MAIN = "LM"
GROUPS = ("vessel", "single-vessel", "any", "count", "severity")
# Minimal, mild, moderate, severe and occluded (CAD-RADS 1 to 5); below the first is no stenosis.
CAD_RADS_CUTS = (1.0, 25.0, 50.0, 70.0, 100.0)
_CHOICES = {"groups": GROUPS, "per_patient": ("all", "nearest"), "date_order": ("dmy", "mdy", None)}


@dataclass(frozen=True)
class AngiographyOptions:
    stenosis: str | None = None
    """Such as "LAD=col,LCX=col,RCA=col,LM=col"."""
    threshold: float = 70.0
    lm_threshold: float = 50.0
    groups: str = "vessel"
    cuts: str | None = None
    angiography: Path | None = None
    ecg_date: str | None = None
    angio_date: str | None = None
    window: int = 30
    per_patient: str = "all"
    date_order: str | None = None

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise UsageError(f"{_flag(name)} must be one of: {', '.join(filter(None, choices))}.")
        for name in ("threshold", "lm_threshold"):
            if not 1 < getattr(self, name) <= 100:
                raise UsageError(f"{_flag(name)} is a percentage above 1 and up to 100, such as 70.")
        if self.window < 0:
            raise UsageError("--window is a number of days, 0 or more.")
        # An option that would change nothing is a misunderstanding, and its labels would not be the ones meant.
        needs = {
            **dict.fromkeys(("threshold", "lm_threshold", "groups"), ("--stenosis", bool(self.stenosis))),
            **dict.fromkeys(("window", "per_patient"), ("--ecg-date and --angio-date", bool(self.angio_date))),
            "angio_date": ("--ecg-date", bool(self.ecg_date)),
            "cuts": ("--groups severity", self.groups == "severity"),
        }
        for field in fields(self):
            if field.name in needs and getattr(self, field.name) != field.default and not needs[field.name][1]:
                raise UsageError(f"{_flag(field.name)} needs {needs[field.name][0]}.")
        if self.stenosis and not set(VESSELS) <= set(self.columns) and self.groups != "vessel":
            raise UsageError(f"--groups {self.groups} needs a column for each of LAD, LCX and RCA in --stenosis.")

    @property
    def active(self) -> bool:
        return bool(self.stenosis or self.angiography or self.ecg_date)

    @property
    def columns(self) -> dict[str, str]:
        """The column named for each artery."""
        # A column's own name may hold a comma.
        entries = [entry.partition("=") for entry in re.split(r",(?=\s*\w+\s*=)", self.stenosis or "")]
        named = {artery.strip().upper(): column.strip() for artery, _, column in entries}
        arteries = {artery: named[artery] for artery in (*VESSELS, LEFT_MAIN) if named.get(artery)}
        if len(arteries) < len(entries) or set(arteries) == {LEFT_MAIN}:
            raise UsageError(f'--stenosis "{self.stenosis}": write it as LAD=COLUMN,LCX=COLUMN,RCA=COLUMN[,LM=COLUMN].')
        return arteries

    @property
    def cut_points(self) -> tuple[float, ...]:
        if self.cuts is None:
            return CAD_RADS_CUTS
        texts = [text.strip(" %") for text in self.cuts.split(",")]
        if not all(re.fullmatch(r"\d+(\.\d+)?", text) and 1 <= float(text) <= 100 for text in texts):
            raise UsageError(f'--cuts "{self.cuts}": give percentages from 1 to 100, such as 50,70.')
        return tuple(sorted(set(map(float, texts))))

    def threshold_of(self, artery: str) -> float:
        return self.lm_threshold if artery == LEFT_MAIN else self.threshold


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"
