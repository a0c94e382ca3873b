"""A PDF's pages as sheets: exact curves where it draws them, and otherwise a picture."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pypdfium2.raw as pdfium
from pypdfium2 import PdfBitmap, PdfDocument, PdfiumError, PdfPage

from corotrace.errors import InputError
from corotrace.paper.tracing import Tracing, Word
from corotrace.paper.vector_curves import Curve, find_curves, traced_length
from corotrace.paper.vector_drawing import Drawing, Stroke, box_around, moved, read_drawing, read_letters, turning
from corotrace.paper.vector_grid import grid_scale, scale_without_grid
from corotrace.paper.vector_rows import join_rows, split_off_medians
from corotrace.paper.vector_words import Label, find_labels, grid_owners, placed

MAX_PDF_BYTES = 500_000_000
MAX_PDF_PAGES = 500
# A3 at 600 dpi is 70 million pixels.
MAX_IMAGE_PIXELS = 120_000_000
_MAX_RENDER_PIXELS = 50_000_000

_MM_PER_PT = 25.4 / 72
# Six pixels to the mm show a 1 mm grid. Traces shrunk to less than 250 mm get more.
_PX_PER_MM, _MAX_PX_PER_MM, _TRACE_PX = 6.0, 10.0, 1500
# Logos and stamps cover less of a page than this.
_MIN_IMAGE_SHARE = 0.08
# Traces turned into filled outlines take many more points than a page of text with rules and a logo.
_MIN_OUTLINE_POINTS = 5000
# A lead's name lies within this distance of its baseline.
_LABEL_REACH_MM = 25.0

# PDFium keeps global state, so only one thread at a time may be inside it.
_PDFIUM = threading.RLock()


def pdf_sheets(source: Path | bytes) -> Iterator[Tracing | np.ndarray]:
    """For each page, its `Tracing` if the traces are vectors, or else its RGB picture at the scan's own resolution.

    Pages that cannot hold a recording, such as text or median beats alone, are left out.
    """
    with _inside_pdfium():
        document = _open(source)
    try:
        found = False
        for number in range(len(document)):
            with _inside_pdfium(), closing(document[number]) as page:
                sheet = _sheet(page)
            if sheet is not None:
                found = True
                yield sheet
        if not found:
            raise InputError("no page of the PDF holds ECG traces")
    finally:
        with _PDFIUM:
            document.close()


@contextmanager
def _inside_pdfium() -> Iterator[None]:
    with _PDFIUM:
        try:
            yield
        except PdfiumError as error:
            if error.err_code in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
                raise InputError("the PDF is encrypted: open it with its password, and save a copy without") from error
            raise InputError("not a readable PDF: it is damaged or cut short") from error


def _open(source: Path | bytes) -> PdfDocument:
    if (len(source) if isinstance(source, bytes) else source.stat().st_size) > MAX_PDF_BYTES:
        raise InputError(f"the PDF is larger than the limit of {MAX_PDF_BYTES // 10**6} MB")
    document = PdfDocument(source)
    if (pages := len(document)) > MAX_PDF_PAGES:
        document.close()
        raise InputError(f"the PDF has {pages} pages, and the limit is {MAX_PDF_PAGES}: split it")
    return document


def _sheet(page: PdfPage) -> Tracing | np.ndarray | None:
    drawing = read_drawing(page)
    if (pixels := max((image.pixels for image in drawing.images), default=0)) > MAX_IMAGE_PIXELS:
        raise InputError(
            f"the PDF holds a picture of {pixels // 10**6} MP, and the limit is {MAX_IMAGE_PIXELS // 10**6}"
        )
    covered = sum(np.prod(image.box[1] - image.box[0]) for image in drawing.images)
    is_scan = covered >= _MIN_IMAGE_SHARE * np.prod(drawing.size)
    tracing = _tracing(page, drawing)
    # One line over a scan is a note that somebody drew.
    if tracing is not None and len(tracing.rows) > is_scan:
        return tracing
    if is_scan:
        return _scan(page, drawing)
    if tracing is None and drawing.points >= _MIN_OUTLINE_POINTS:
        return _render(page, np.diag([200 / 72, 200 / 72, 1]), drawing.size)
    return None


def _tracing(page: PdfPage, drawing: Drawing) -> Tracing | None:
    """The page's vector traces, or None if it draws none. A page of median beats has no rows."""
    # A page far from any paper's size is in pixels or another unit, and is first taken for A4.
    long_side_mm = drawing.size.max() * _MM_PER_PT
    unit_mm = _MM_PER_PT * (1 if 140 < long_side_mm < 450 else 297 / long_side_mm)
    turns = [turning(drawing.size, quarter_turns) @ np.diag([unit_mm, unit_mm, 1]) for quarter_turns in range(4)]
    lengths = [traced_length(_strokes(drawing, transform)) for transform in turns]
    if not any(lengths):
        return None
    letters = read_letters(page)
    labels = find_labels(letters)
    quarter_turns = _upright(int(np.argmax(lengths)), turns, labels)
    to_mm = turns[quarter_turns]
    curves, pulses = find_curves(_strokes(drawing, to_mm))
    if not curves:
        return None

    shown = grid_owners(letters).union(*(label.owners for label in labels))
    for address, text in drawing.texts.items():
        pdfium.FPDFPageObj_SetIsActive(text, address in shown)
    width_mm = max(curve.right for curve in curves) - min(curve.left for curve in curves)
    px_per_mm = float(np.clip(_TRACE_PX / width_mm, _PX_PER_MM, _MAX_PX_PER_MM))
    picture = _render(page, to_mm @ np.diag([px_per_mm, px_per_mm, 1]), drawing.size)
    scale = grid_scale(picture, px_per_mm, curves)
    scale, doubts = scale_without_grid(pulses) if scale is None else (scale, ())
    if (scale != 1).any():
        to_mm, px_per_mm = to_mm @ np.diag([*scale, 1]), px_per_mm / float(scale[0])
        curves, pulses = find_curves(_strokes(drawing, to_mm))
        if scale[0] != scale[1]:
            picture = _render(page, to_mm @ np.diag([px_per_mm, px_per_mm, 1]), drawing.size)

    curves, medians = split_off_medians(curves)
    rows = join_rows(curves)
    words = (placed(label.word, to_mm) for label in labels)
    return Tracing(
        rows,
        tuple(word for word in words if _describes(word, curves, medians)),
        tuple(p for p in pulses if _distance_mm(p.x_mm, p.y_mm, curves) <= _distance_mm(p.x_mm, p.y_mm, medians)),
        picture,
        px_per_mm,
        doubts=doubts,
        quarter_turns=quarter_turns,
    )


def _strokes(drawing: Drawing, transform: np.ndarray) -> list[Stroke]:
    return [Stroke(moved(stroke.points, transform), stroke.pen) for stroke in drawing.strokes]


def _upright(by_traces: int, turns: list[np.ndarray], labels: list[Label]) -> int:
    """The turn in which the traces are drawn from left to right, unless the labels then stand on their heads."""
    rightward = sum(np.sign((label.direction @ turns[by_traces][:2, :2])[0].round(6)) for label in labels)
    return by_traces if rightward >= 0 else (by_traces + 2) % 4


def _distance_mm(x_mm: float, y_mm: float, curves: list[Curve]) -> float:
    """From a point to the nearest of the curves' baselines."""
    gaps = (np.hypot(max(curve.left - x_mm, x_mm - curve.right, 0), curve.baseline - y_mm) for curve in curves)
    return float(min(gaps, default=np.inf))


def _describes(word: Word, curves: list[Curve], medians: list[Curve]) -> bool:
    """Whether a word is about the rows, and not about the median beats or a table of measurements."""
    to_rows, to_medians = (_distance_mm(word.x_mm, word.y_mm, group) for group in (curves, medians))
    if to_medians < min(to_rows, _LABEL_REACH_MM):
        return False
    return "/" in word.text or to_rows <= _LABEL_REACH_MM


def _scan(page: PdfPage, drawing: Drawing) -> np.ndarray:
    """The page with one pixel for each pixel of its sharpest large image, cropped to its images if it is no more."""
    areas = [np.prod(image.box[1] - image.box[0]) for image in drawing.images]
    large = [image for image, area in zip(drawing.images, areas, strict=True) if area >= max(areas) / 4]
    sharpest = max(large, key=lambda image: image.px_per_pt)
    box = np.array([[0, 0], drawing.size])
    if not drawing.texts and drawing.points < _MIN_OUTLINE_POINTS:
        box = box_around(np.vstack([image.box for image in drawing.images])).clip(0, drawing.size)
    px_per_pt = sharpest.px_per_pt if drawing.points < _MIN_OUTLINE_POINTS else max(sharpest.px_per_pt, 200 / 72)
    px_per_pt = min(px_per_pt, np.sqrt(_MAX_RENDER_PIXELS / max(np.prod(box[1] - box[0]), 1)))
    # PDFium resamples an image that reaches into one more pixel, so it is placed a hair inside its own.
    corner = sharpest.box[0]
    offset = np.rint((corner - box[0]) * px_per_pt) + 0.01
    px_per_pt *= 1 - 0.02 / max(((sharpest.box[1] - corner) * px_per_pt).max(), 1)
    transform = np.diag([px_per_pt, px_per_pt, 1])
    transform[2, :2] = offset - corner * px_per_pt
    return _render(page, transform, box[1] - box[0])


def _render(page: PdfPage, to_px: np.ndarray, size_pt: np.ndarray) -> np.ndarray:
    """The page without its annotations, from the origin of `to_px` over `size_pt`."""
    size_px = np.abs(size_pt @ to_px[:2, :2])
    if (excess := np.prod(size_px) / _MAX_RENDER_PIXELS) > 1.01:
        shrunk = np.diag([excess**-0.5, excess**-0.5, 1])
        return _render(page, to_px @ shrunk, size_pt)
    width, height = np.maximum(np.rint(size_px), 1).astype(int).tolist()
    with closing(PdfBitmap.new_native(width, height, pdfium.FPDFBitmap_BGR, rev_byteorder=True)) as bitmap:
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, width, height)
        matrix, window = pdfium.FS_MATRIX(*to_px[:, :2].ravel()), pdfium.FS_RECTF(0, 0, width, height)
        pdfium.FPDF_RenderPageBitmapWithMatrix(bitmap, page, matrix, window, pdfium.FPDF_REVERSE_BYTE_ORDER)
        return bitmap.to_numpy().copy()
