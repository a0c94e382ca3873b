"""The listed ECGs as the files that `predict` and `digitize` would write of them."""

import io
import zipfile
from collections.abc import Iterator, Sequence

from corotrace.batch import output_stems
from corotrace.errors import UsageError
from corotrace.formats.sheet_writer import csv_text
from corotrace.web.listing import Entry, Listing
from corotrace.workflows.cases import Case
from corotrace.workflows.common import numbered
from corotrace.workflows.predict import measurement_table, prediction_table


def predictions(entries: Sequence[Entry], classes: Sequence[str]) -> Iterator[bytes]:
    return iter([csv_text(*prediction_table(_cases(entries), classes)).encode()])


def measurements(entries: Sequence[Entry]) -> Iterator[bytes]:
    return measurement_table(_cases(entries))


def signals(entries: Sequence[Entry], listing: Listing) -> Iterator[bytes]:
    """A ZIP archive of one CSV file for each ECG that did not fail, made as it is sent."""
    _cases(entries)
    stems = output_stems([entry.subject.file.name for entry in entries], lambda _: False)

    def archive() -> Iterator[bytes]:
        outlet = _Outlet()
        with zipfile.ZipFile(outlet, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as zipped:
            for entry, stem in zip(entries, stems, strict=True):
                for number in range(1, len(entry.lines) + 1):
                    if signal := listing.signal(entry, number):
                        zipped.writestr(signal_name(entry, number, stem), signal)
                        yield outlet.drain()
        yield outlet.drain()

    return archive()


def signal_name(entry: Entry, number: int, stem: str = "") -> str:
    name = entry.subject.file.name
    return f"{(stem or output_stems([name], lambda _: False)[0]) if number == 1 else numbered(name, number)}.csv"


def _cases(entries: Sequence[Entry]) -> list[Case]:
    if unread := sum(entry.stamp is None for entry in entries):
        raise UsageError(f"{unread:,} of the files are still to be read.")
    return [line.case for entry in entries for line in entry.lines]


class _Outlet(io.RawIOBase):
    """A stream that cannot seek, so that what has been written to it is final."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, chunk: bytes) -> int:  # type: ignore[override]
        self._chunks.append(bytes(chunk))
        return len(chunk)

    def drain(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)
