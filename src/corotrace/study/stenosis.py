"""From the stenosis of each artery to a class. What the cells leave open stays unlabelled."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np

from corotrace.formats.sheet import Problem, Sheet
from corotrace.metrics.classes import listed
from corotrace.study.angiography_options import LEFT_MAIN, VESSELS, AngiographyOptions
from corotrace.study.stenosis_cells import Spans, read_spans

NORMAL, DISEASED = "NOR", "CAD"
MULTI_VESSEL = "multi-vessel disease"
UNREADABLE, STRADDLING, BLANK = "stenosis cannot be read", "stenosis range straddles the threshold", "stenosis is blank"
_FED_BY_LEFT_MAIN = ("LAD", "LCX")


@dataclass(frozen=True, eq=False)
class Findings:
    """What each row of a sheet of angiographies shows."""

    labels: np.ndarray
    """Empty where there is none."""
    reasons: np.ndarray
    """Why there is none."""
    columns: tuple[str, ...]
    classes: tuple[str, ...] = ()
    normal: str = NORMAL
    rule: str = ""
    problems: tuple[Problem, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Question:
    label: Callable[[tuple[str, ...]], str]
    """The class of a patient with these obstructed vessels."""
    classes: tuple[str, ...]
    words: str


QUESTIONS = {
    "vessel": Question(
        lambda vessels: "+".join(vessels) or NORMAL,
        VESSELS,
        f"Each vessel was its own yes/no outcome, and {NORMAL} denotes no obstructive stenosis.",
    ),
    "single-vessel": Question(
        lambda vessels: MULTI_VESSEL if len(vessels) > 1 else "".join(vessels) or NORMAL,
        (NORMAL, *VESSELS),
        f"The class was the one obstructed vessel, or {NORMAL} for none; multi-vessel disease was excluded.",
    ),
    "any": Question(
        lambda vessels: DISEASED if vessels else NORMAL,
        (NORMAL, DISEASED),
        f"The outcome was obstructive disease in any vessel ({DISEASED}) or in none ({NORMAL}).",
    ),
    "count": Question(
        lambda vessels: str(len(vessels)), ("0", "1", "2", "3"), "The class was the number of obstructed vessels."
    ),
}


def label_stenosis(sheet: Sheet, options: AngiographyOptions) -> Findings:
    """Label each row. An unknown artery costs a row its label only where it could change that label."""
    columns = {artery: sheet.require(column, "Check --stenosis.") for artery, column in options.columns.items()}
    if options.groups == "severity":
        spans = read_spans(sheet, columns, {})
        classes, least, most = _grades(spans, options.cut_points)
        cuts = dict.fromkeys(spans, options.cut_points)
    else:
        spans = read_spans(sheet, columns, {artery: options.threshold_of(artery) for artery in columns})
        classes, least, most = _vessels(spans, options)
        cuts = {artery: (options.threshold_of(artery),) for artery in spans}

    problems, marks = [], {reason: np.zeros(len(sheet), bool) for reason in (UNREADABLE, STRADDLING, BLANK)}
    for artery, span in spans.items():
        unreadable, below = span.faults != "", np.searchsorted(cuts[artery], span.low, "right")
        straddling = (below != np.searchsorted(cuts[artery], span.high, "right")) & ~unreadable & ~span.blank
        for mark, found in zip(marks.values(), (unreadable, straddling, span.blank), strict=True):
            mark |= found
        rows, text = sheet.rows, sheet.text(columns[artery])
        for at in np.flatnonzero(unreadable | straddling):
            cause = span.faults[at] or f'"{text[at]}" straddles the threshold of {cuts[artery][below[at]]:g}%'
            problems.append(Problem(sheet.name, int(rows[at]), f"{columns[artery]}: {cause}"))
    reasons = np.select([least == MULTI_VESSEL, least == most, *marks.values()], [MULTI_VESSEL, "", *marks], "")
    return Findings(
        labels=np.where(reasons == "", least, ""),
        reasons=reasons.astype(object),
        columns=tuple(columns.values()),
        classes=classes,
        normal=classes[0] if options.groups in ("count", "severity") else NORMAL,
        rule=_rule(options, classes),
        problems=tuple(sorted(problems, key=lambda problem: problem.row)),
        notes=tuple(span.note for span in spans.values() if span.note),
    )


def _vessels(spans: dict[str, Spans], options: AngiographyOptions) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    """The classes, and each row's label if every cell means the least, and the most, that it allows."""
    question, vessels = QUESTIONS[options.groups], [vessel for vessel in VESSELS if vessel in spans]
    bits = {vessel: 1 << place for place, vessel in enumerate(vessels)}
    sets = [tuple(compress(vessels, (code & bit for bit in bits.values()))) for code in range(1 << len(vessels))]
    names = np.array([question.label(obstructed) for obstructed in sets], object)
    bits[LEFT_MAIN] = sum(bits.get(vessel, 0) for vessel in _FED_BY_LEFT_MAIN)
    least, most = (
        names[
            np.bitwise_or.reduce(
                [bits[artery] * (getattr(span, end) >= options.threshold_of(artery)) for artery, span in spans.items()]
            )
        ]
        for end in ("low", "high")
    )
    return tuple(vessels) if options.groups == "vessel" else question.classes, least, most


def _grades(spans: dict[str, Spans], cuts: tuple[float, ...]) -> tuple[tuple[str, ...], np.ndarray, np.ndarray]:
    def name(start: float, end: float) -> str:
        if start % 1 or end % 1:
            return f"{start:g}-{min(end, 100):g}%"
        return f"{start:g}%" if end - start == 1 else f"{start:g}-{end - 1:g}%"

    names = np.array([name(*band) for band in pairwise((0, *cuts, 101))], object)
    least, most = (
        names[np.searchsorted(cuts, np.max([getattr(span, end) for span in spans.values()], axis=0), "right")]
        for end in ("low", "high")
    )
    return tuple(names), least, most


def _rule(options: AngiographyOptions, classes: tuple[str, ...]) -> str:
    unknown = "A case was excluded if a blank, unreadable or imprecise entry left its class open."
    if options.groups == "severity":
        bands = "CAD-RADS bands" if options.cuts is None else "the bands"
        worst = f"the worst stenosis of the {listed(options.columns)} on angiography"
        return f"The class was {worst}, in {bands} {listed(classes)}. {unknown}"
    vessels = listed(vessel for vessel in VESSELS if vessel in options.columns)
    sentences = [f"On angiography of the {vessels}, a stenosis of {options.threshold:g}% or more was obstructive."]
    if LEFT_MAIN in options.columns:
        sentences.append(f"A left main stenosis of {options.lm_threshold:g}% or more counted as both LAD and LCX.")
    return " ".join([*sentences, QUESTIONS[options.groups].words, unknown])
