"""The report of `predict`: a list of every ECG, and each one's data, which the browser draws when it is opened."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Protocol, TypeVar

from corotrace import __version__
from corotrace.models import territory
from corotrace.report.ecg_view import script_json
from corotrace.report.html import render

REPORT = "report.html"
VIEWS_FOLDER = "report_files"
# Up to this size the report is a single file, which a browser opens in about a second. The rest goes beside it.
INLINE_BYTES = 48_000_000
PART_BYTES = 2_000_000
# What a reader without JavaScript is shown.
PLAIN_ROWS = 500
_DOUBTFUL_FIRST = ("check", "failed", "ok")
_VIEWS_MARK = "<!-- views -->"


class Row(Protocol):
    @property
    def file(self) -> str: ...
    @property
    def status(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def predicted(self) -> str: ...
    @property
    def probabilities(self) -> Sequence[float]: ...
    @property
    def view_bytes(self) -> int: ...


R = TypeVar("R", bound=Row)


@dataclass(frozen=True)
class ModelFacts:
    """What a reader needs to know of the model behind the probabilities."""

    classes: tuple[str, ...]
    description: str
    thresholds: Mapping[str, float] = field(default_factory=dict)
    meanings: Mapping[str, str] = field(default_factory=dict)
    shipped: bool = False


def shipped_model_facts() -> ModelFacts:
    return ModelFacts(
        tuple(territory.CLASSES),
        "The shipped model learnt from cardiologists’ ECG readings in PTB-XL, not from angiography. "
        "NOR means a normal ECG, not open arteries.",
        {name: float(value) for name, value in territory.thresholds().items()},
        {
            "NOR": "Normal ECG",
            "LAD": "Anterior, septal",
            "LCX": "Lateral, posterior",
            "RCA": "Inferior",
            "OTHER": "Abnormal, no territory",
        },
        shipped=True,
    )


def report_files(
    rows: Sequence[R], view: Callable[[R], bytes], model: ModelFacts, skipped: Sequence[tuple[str, str]]
) -> Iterator[tuple[str, Iterable[bytes]]]:
    """Each file of the report and its content, `report.html` last. One ECG's view is in memory at a time."""
    ordered = sorted(rows, key=lambda row: _DOUBTFUL_FIRST.index(row.status))
    parts = _share_out([row.view_bytes for row in ordered])

    def script(numbers: list[int]) -> Iterator[bytes]:
        for number in numbers:
            yield b"corotrace.receive(%d,%s);\n" % (number, view(ordered[number]))

    def page() -> Iterator[bytes]:
        head, tail = _frame(ordered, model, skipped).split(_VIEWS_MARK)
        yield head.encode()
        part_of = {number: part for part, numbers in enumerate(parts) for number in numbers}
        yield b'<script type="application/json" id="rows">['
        for number, row in enumerate(ordered):
            cells = (row.file, row.status, row.reason, row.predicted, row.probabilities, part_of.get(number))
            yield (b",\n" if number else b"") + script_json(cells).encode()
        yield b"]</script>\n"
        for number in parts[0]:
            yield b'<script type="application/json" id="view-%d">%s</script>\n' % (number, view(ordered[number]))
        yield tail.encode()

    for part, numbers in enumerate(parts[1:], start=1):
        yield f"{VIEWS_FOLDER}/{part}.js", script(numbers)
    yield REPORT, page()


def _share_out(sizes: Sequence[int]) -> list[list[int]]:
    """The rows whose views go in the page itself, then those of each file beside it."""
    parts: list[list[int]] = [[]]
    room = INLINE_BYTES
    for number, size in enumerate(sizes):
        if size > room:
            parts.append([])
            room = max(PART_BYTES, size)
        if size:
            parts[-1].append(number)
            room -= size
    return parts


def _frame(rows: Sequence[Row], model: ModelFacts, skipped: Sequence[tuple[str, str]]) -> str:
    # An ECG with two territories counts for each.
    answers = Counter(
        name
        for row in rows
        for name in ([row.predicted] if row.predicted in model.classes else row.predicted.split("+"))
        if name
    )
    return render(
        "predict.html",
        total=len(rows),
        statuses=Counter(row.status for row in rows),
        answers={name: answers[name] for name in (*model.classes, *answers)},
        plain_rows=rows[:PLAIN_ROWS],
        model=model,
        settings=script_json({"model": asdict(model), "folder": VIEWS_FOLDER}),
        skipped=len(skipped),
        version=__version__,
    )
