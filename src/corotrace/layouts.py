"""How machines arrange leads on paper. The printer and the page reader both work from these tables."""

from dataclasses import dataclass

from corotrace.ecg import LEADS

INCOMPLETE = "incomplete"
# Ten seconds at 25 mm/s, which is what a sheet has room for.
ROW_MM = 250.0
SPEEDS_MM_PER_S = (25.0, 50.0)
GAINS_MM_PER_MV = (5.0, 10.0, 20.0)
# Wider than any machine's settings, and narrow enough to catch a slip of the decimal point.
SPEED_RANGE_MM_PER_S = (5, 100)
GAIN_RANGE_MM_PER_MV = (2, 40)
CHEST_LEADS = LEADS[6:]

# The sequences in which leads are printed, down each column in turn. A leading "-" prints a lead upside down.
ORDERS = {
    "standard": LEADS,
    "cabrera": ("aVL", "I", "-aVR", "II", "aVF", "III", *CHEST_LEADS),
}


@dataclass(frozen=True)
class Layout:
    """Rows by columns of leads, and below them rhythm strips of the full width."""

    rows: int
    columns: int
    strips: int = 0

    @property
    def name(self) -> str:
        return f"{self.rows}x{self.columns}" + (f"+{self.strips}" if self.strips else "")

    @property
    def cells(self) -> int:
        return self.rows * self.columns

    def place(self, index: int) -> tuple[int, int]:
        """The row and column of the lead that is printed `index`-th."""
        return index % self.rows, index // self.rows


def _family(rows: int, columns: int, most_strips: int) -> list[Layout]:
    return [Layout(rows, columns, strips) for strips in range(most_strips + 1)]


LAYOUTS = {layout.name: layout for layout in [*_family(3, 4, 3), *_family(6, 2, 2), *_family(4, 3, 1), Layout(12, 1)]}

# Sheets that hold a part of the twelve leads: one page of several, or a cropped picture.
PART_LAYOUTS = (*_family(6, 1, 1), *_family(3, 1, 1), *_family(3, 2, 1), *_family(3, 3, 1), Layout(4, 1))


def split_sign(label: str) -> tuple[str, int]:
    """The lead that a printed label stands for, and -1 if it is upside down.

    >>> split_sign("-aVR")
    ('aVR', -1)
    """
    return label.removeprefix("-"), -1 if label.startswith("-") else 1
