"""A picture or a PDF that is held open, so that it can be read again with other options at little cost."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from corotrace.paper.page import Page, PageOptions
from corotrace.paper.picture import picture_sheets
from corotrace.paper.read import pages_of
from corotrace.paper.sheet import Sheet
from corotrace.paper.tracing import Tracing

# A scanned sheet takes some 40 MB, so those of a longer PDF are let go as they are read.
_MOST_SHEETS_HELD = 6


class Document:
    def __init__(self, source: Path | bytes, *, is_pdf: bool) -> None:
        self._source, self._is_pdf = source, is_pdf
        self.has_picture = False
        """Whether a sheet met so far is a picture, which can be turned and given corners."""
        self._held: list[Sheet] = []
        self._latest: tuple[PageOptions, list[Page]] | None = None

    @property
    def has_sheets(self) -> bool:
        """Whether the file could be opened, so that other options may yet make an ECG of it."""
        return bool(self._held or self._latest or self.has_picture)

    def pages(self, options: PageOptions) -> list[Page]:
        """One page for each ECG."""
        if self._latest is None or self._latest[0] != options:
            self._latest = options, pages_of(self._sheets(), options)
        return self._latest[1]

    def picture(self) -> np.ndarray | None:
        """The first sheet that is a picture, header and all. A PDF that draws its traces has none."""
        return next((sheet.content for sheet in self._sheets() if isinstance(sheet.content, np.ndarray)), None)

    def _sheets(self) -> Iterator[Sheet]:
        if self._held:
            yield from self._held
            return
        seen: list[Sheet] = []
        for sheet in map(Sheet, self._contents()):
            seen = [*seen[:_MOST_SHEETS_HELD], sheet]
            self.has_picture |= isinstance(sheet.content, np.ndarray)
            yield sheet
        self._held = seen if len(seen) <= _MOST_SHEETS_HELD else []

    def _contents(self) -> Iterator[Tracing | np.ndarray]:
        if not self._is_pdf:
            return picture_sheets(self._source)
        from corotrace.paper.pdf import pdf_sheets

        return pdf_sheets(self._source)
