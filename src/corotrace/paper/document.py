"""A picture or a PDF that is held open, so that it can be read again with other options at little cost."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from corotrace.paper.page import Page, PageOptions
from corotrace.paper.picture import open_picture
from corotrace.paper.read import page_of, pages_of
from corotrace.paper.sheet import Sheet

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
            sheets = self._sheets()
            self._latest = options, pages_of(sheets, options) if self._is_pdf else [page_of(next(sheets), options)]
        return self._latest[1]

    def picture(self) -> np.ndarray | None:
        """The first sheet that is a picture, header and all. A PDF that draws its traces has none."""
        return next((sheet.content for sheet in self._sheets() if isinstance(sheet.content, np.ndarray)), None)

    def _sheets(self) -> Iterator[Sheet]:
        if not self._held and not self._is_pdf:
            self._held, self.has_picture = [Sheet(open_picture(self._source))], True
        if self._held:
            yield from self._held
            return
        from corotrace.paper.pdf import pdf_sheets

        seen: list[Sheet] = []
        for sheet in map(Sheet, pdf_sheets(self._source)):
            seen = [*seen[:_MOST_SHEETS_HELD], sheet]
            self.has_picture |= isinstance(sheet.content, np.ndarray)
            yield sheet
        self._held = seen if len(seen) <= _MOST_SHEETS_HELD else []
