"""Class names: their order, and labels that name several."""

import re
from collections.abc import Iterable

AVERAGES = ("macro", "micro", "weighted")
OVERALL = "overall"
SCORE_PREFIX = "p_"
# Several times any diagnostic scheme. More is a column of ids or measurements taken for labels.
MAX_CLASSES = 200
_USUAL_ORDER = ("nor", "none", "normal", "minimal", "mild", "moderate", "severe", "occluded", "lad", "lcx", "rca")


def parts(label: str) -> list[str]:
    """LAD+RCA is LAD and RCA; "3+" and "CAD+" are one class each."""
    pieces = [piece.strip() for piece in label.split("+")]
    return pieces if all(pieces) else [label]


def in_order(names: Iterable[str]) -> tuple[str, ...]:
    """The vessels and grades as cardiologists list them, then the rest by alphabet, with 2 before 10."""

    def key(name: str) -> tuple[int, str, str]:
        folded = name.casefold()
        place = _USUAL_ORDER.index(folded) if folded in _USUAL_ORDER else len(_USUAL_ORDER)
        return place, re.sub(r"\d+", lambda digits: digits[0].zfill(20), folded), name

    return tuple(sorted(set(names), key=key))


def listed(names: Iterable[object], limit: int = 8) -> str:
    """Such as "LAD, LCX and RCA", cut short after `limit` names."""
    words = [str(name) for name in names]
    if len(words) > limit:
        words[limit:] = [f"{len(words) - limit:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
