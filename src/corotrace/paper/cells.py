"""A stretch of trace that has been given a lead's name."""

from dataclasses import dataclass

from corotrace.ecg import LEADS
from corotrace.layouts import CHEST_LEADS, split_sign
from corotrace.paper.columns import Stretch
from corotrace.paper.redundancy import limb_misfit, on_common_axis

# Rightly named limb leads stay under this.
LIMBS_FIT = 0.3


@dataclass(frozen=True, eq=False)
class Cell:
    """A stretch of trace and the label that belongs to it, such as "-aVR"."""

    label: str
    row: int
    column: int
    stretch: Stretch
    rhythm: bool = False

    @property
    def lead(self) -> str:
        return split_sign(self.label)[0]

    @property
    def sign(self) -> int:
        return split_sign(self.label)[1]


def limb_misfits(cells: list[Cell]) -> dict[tuple[str, ...], float]:
    """For each column with three or more limb leads, how far they are from Einthoven's and Goldberger's sums."""
    misfits = {}
    for column in sorted({cell.column for cell in cells}):
        limbs = [
            c for c in cells if c.column == column and not c.rhythm and c.lead in LEADS and c.lead not in CHEST_LEADS
        ]
        if len(limbs) >= 3:
            heights = on_common_axis(*(cell.stretch for cell in limbs)) * [[cell.sign] for cell in limbs]
            leads = [cell.lead for cell in limbs]
            misfits[tuple(leads)] = limb_misfit(leads, heights)
    return misfits
