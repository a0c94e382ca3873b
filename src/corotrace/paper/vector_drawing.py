"""What a PDF page draws: its pen strokes, letters and images, placed as a viewer shows them.

Lengths are in points from the top left of the page, with y downwards. A transform is a 3 x 3 matrix that acts on
rows (x, y, 1), as in the PDF specification, and a box is [[left, top], [right, bottom]].
"""

from collections import defaultdict
from collections.abc import Iterator
from ctypes import addressof, c_float, c_int, c_uint
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pypdfium2.raw as pdfium
from pypdfium2 import PdfPage

from corotrace.errors import InputError

# Twelve leads of 10 s at 1 kHz, each step a line of its own, over a dotted grid, take 400,000 points.
MAX_POINTS = 2_000_000
_MAX_LETTERS = 100_000
# Points this close are one point: files round their coordinates to 0.01 pt at worst.
_SAME_POINT_PT = 0.02
# No page is larger than 14,400 pt. A stroke that goes this far is damaged.
_FAR_PT = 100_000
_T = np.linspace(0, 1, 7)[1:, None]
_BEZIER_WEIGHTS = np.hstack([(1 - _T) ** 3, 3 * _T * (1 - _T) ** 2, 3 * _T**2 * (1 - _T), _T**3])

Pen = tuple[int, int, int, float]
"""Red, green, blue and width."""
Piece = tuple[list[complex], Pen]
Window = tuple[float, ...]
"""Left, top, right and bottom of what clipping leaves visible."""


@dataclass(frozen=True, eq=False)
class Stroke:
    """What one pen draws without being lifted."""

    points: np.ndarray
    pen: Pen


@dataclass(frozen=True, eq=False)
class Letters:
    """A page's visible characters, in its reading order."""

    text: str
    boxes: np.ndarray
    directions: np.ndarray
    """The way that each is written, as a vector."""
    owners: np.ndarray
    """The key in `Drawing.texts` of the object that draws each."""


@dataclass(frozen=True, eq=False)
class Image:
    box: np.ndarray
    pixels: int
    px_per_pt: float


@dataclass(eq=False)
class Drawing:
    """A page's objects, sorted by kind."""

    size: np.ndarray
    strokes: list[Stroke] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    texts: dict[int, Any] = field(default_factory=dict)
    """PDFium's text objects, by address."""
    points: int = 0
    """In all paths, filled ones too."""


def moved(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    return points @ transform[:2, :2] + transform[2, :2]


def box_around(points: np.ndarray) -> np.ndarray:
    return np.array([points.min(axis=0), points.max(axis=0)])


def turning(size: np.ndarray, quarter_turns: int) -> np.ndarray:
    """The transform that turns a sheet clockwise, and puts its new top left corner at the origin."""
    transform = np.linalg.matrix_power(np.array([[0.0, 1, 0], [-1, 0, 0], [0, 0, 1]]), quarter_turns % 4).copy()
    transform[2, :2] = -np.minimum(moved(size, transform), 0)
    return transform


def read_drawing(page: PdfPage) -> Drawing:
    """Everything that a page draws, through any depth of forms."""
    drawing = Drawing(np.array(page.get_size()))
    pieces: list[Piece] = []
    sheet = (0.0, 0.0, *page.get_size())
    objects = (pdfium.FPDFPage_GetObject(page.raw, n) for n in range(pdfium.FPDFPage_CountObjects(page.raw)))
    for item, kind, outer, window in _leaves(objects, _to_screen(page), sheet):
        if kind == pdfium.FPDF_PAGEOBJ_PATH:
            drawing.points += (count := pdfium.FPDFPath_CountSegments(item))
            if drawing.points > MAX_POINTS:
                raise InputError(f"a page of the PDF draws more than the limit of {MAX_POINTS:,} points")
            if pen := _pen(item):
                lines = _subpaths(item, count, _matrix(item) @ outer)
                pieces.extend((part, pen) for line in lines for part in _within(line, window))
        elif kind == pdfium.FPDF_PAGEOBJ_TEXT:
            drawing.texts[addressof(item.contents)] = item
        elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            drawing.images.append(_image(item, _matrix(item) @ outer))
    drawing.strokes = _strokes(pieces)
    return drawing


def read_letters(page: PdfPage) -> Letters:
    """The characters that a page draws as text. Blanks are left out: the boxes show where the gaps are."""
    text_page = page.get_textpage()
    characters, corners, directions, owners = [], [], [], []
    box, matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
    for index in range(min(text_page.count_chars(), _MAX_LETTERS)):
        character = chr(min(pdfium.FPDFText_GetUnicode(text_page.raw, index), 0xFFFF))
        if character.isspace() or not (owner := pdfium.FPDFText_GetTextObject(text_page.raw, index)):
            continue
        pdfium.FPDFText_GetLooseCharBox(text_page.raw, index, box)
        pdfium.FPDFText_GetMatrix(text_page.raw, index, matrix)
        characters.append(character)
        corners.append((box.left, box.top, box.right, box.bottom))
        directions.append((matrix.a, matrix.b))
        owners.append(addressof(owner.contents))
    text_page.close()
    to_screen = _to_screen(page)
    boxes = np.sort(moved(np.reshape(corners, (-1, 2, 2)), to_screen), axis=1)
    return Letters("".join(characters), boxes, np.reshape(directions, (-1, 2)) @ to_screen[:2, :2], np.array(owners))


def _to_screen(page: PdfPage) -> np.ndarray:
    left, bottom, right, top = page.get_bbox()
    flipped = np.array([[1, 0, 0], [0, -1, 0], [-left, top, 1]])
    return flipped @ turning(np.array([right - left, top - bottom]), page.get_rotation() // 90)


def _matrix(item: Any) -> np.ndarray:
    m = pdfium.FS_MATRIX()
    pdfium.FPDFPageObj_GetMatrix(item, m)
    return np.array([[m.a, m.b, 0], [m.c, m.d, 0], [m.e, m.f, 1]])


def _leaves(objects: Iterator[Any], outer: np.ndarray, window: Window) -> Iterator[tuple[Any, int, np.ndarray, Window]]:
    """Each object that is not a form, with its kind, the transform of the form that holds it, and its window."""
    for item in objects:
        kind, visible = pdfium.FPDFPageObj_GetType(item), _clipped(item, outer, window)
        if kind == pdfium.FPDF_PAGEOBJ_FORM:
            inner = (pdfium.FPDFFormObj_GetObject(item, n) for n in range(pdfium.FPDFFormObj_CountObjects(item)))
            yield from _leaves(inner, _matrix(item) @ outer, visible)
        else:
            yield item, kind, outer, visible


def _clipped(item: Any, outer: np.ndarray, window: Window) -> Window:
    clip = pdfium.FPDFPageObj_GetClipPath(item)
    x, y = c_float(), c_float()
    for path in range(pdfium.FPDFClipPath_CountPaths(clip)):
        corners = []
        # A window has five points. A longer outline is a shape, which no trace is cut to.
        if 0 < (count := pdfium.FPDFClipPath_CountPathSegments(clip, path)) <= 5:
            for index in range(count):
                pdfium.FPDFPathSegment_GetPoint(pdfium.FPDFClipPath_GetPathSegment(clip, path, index), x, y)
                corners.append((x.value, y.value))
            xs, ys = moved(np.array(corners), outer).T.tolist()
            left, top, right, bottom = window
            window = max(left, min(xs)), max(top, min(ys)), min(right, max(xs)), min(bottom, max(ys))
    return window


def _pen(path: Any) -> Pen | None:
    """The pen of a path, or None if it is only filled or is transparent."""
    fill, stroked, width = c_int(), c_int(), c_float()
    red, green, blue, alpha = c_uint(), c_uint(), c_uint(), c_uint(255)
    pdfium.FPDFPath_GetDrawMode(path, fill, stroked)
    if not stroked.value:
        return None
    pdfium.FPDFPageObj_GetStrokeColor(path, red, green, blue, alpha)
    pdfium.FPDFPageObj_GetStrokeWidth(path, width)
    return (red.value, green.value, blue.value, width.value) if alpha.value else None


def _subpaths(path: Any, count: int, transform: np.ndarray) -> list[list[complex]]:
    """A path's polylines, as x + yj. Plain numbers, since a page may hold 100,000 paths of two points."""
    (a, b, _), (c, d, _), (e, f, _) = transform.tolist()
    x_axis, y_axis, origin = complex(a, b), complex(c, d), complex(e, f)
    segment_at, point_of, kind_of = (
        pdfium.FPDFPath_GetPathSegment,
        pdfium.FPDFPathSegment_GetPoint,
        pdfium.FPDFPathSegment_GetType,
    )
    x, y = c_float(), c_float()
    lines: list[list[complex]] = []
    controls: list[complex] = []
    for index in range(count):
        segment = segment_at(path, index)
        point_of(segment, x, y)
        point, kind = x.value * x_axis + y.value * y_axis + origin, kind_of(segment)
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not lines:
            lines.append([point])
        elif kind == pdfium.FPDF_SEGMENT_LINETO:
            lines[-1].append(point)
        else:
            controls.append(point)
            if len(controls) == 3:
                lines[-1].extend((_BEZIER_WEIGHTS @ [lines[-1][-1], *controls]).tolist())
                controls.clear()
    return [line for line in lines if len(line) > 1]


def _within(line: list[complex], window: Window) -> list[list[complex]]:
    """The part of a line from where it first enters its window to where it last leaves it.

    Plotting programs draw a whole lead and show only 2.5 s of it. A peak that leaves the window and returns is kept.
    """
    left, top, right, bottom = window
    left, top, right, bottom = left - 0.1, top - 0.1, right + 0.1, bottom + 0.1

    def first_inside(order: range) -> int | None:
        return next((n for n in order if left <= line[n].real <= right and top <= line[n].imag <= bottom), None)

    if (first := first_inside(range(len(line)))) is None:
        return []
    last = first_inside(range(len(line) - 1, first, -1))
    return [line[first : last + 1]] if last else []


def _in_sequence(pieces: list[Piece]) -> list[Piece]:
    """Join each piece to the one drawn just before it, where they touch."""
    joined: list[Piece] = []
    for line, pen in pieces:
        if joined and pen == joined[-1][1]:
            before = joined[-1][0]
            if len(line) == 2 and abs(line[1] - before[-1]) < _SAME_POINT_PT:
                line.reverse()
            if abs(line[0] - before[-1]) < _SAME_POINT_PT:
                before.extend(line[1:])
                continue
        joined.append((line, pen))
    return joined


def _end_to_end(pieces: list[Piece]) -> list[Piece]:
    """Join pieces that continue one another, in whatever order they were drawn."""

    def place(point: complex, pen: Pen) -> tuple[int, int, Pen]:
        return round(point.real / _SAME_POINT_PT), round(point.imag / _SAME_POINT_PT), pen

    ends = {place(line[-1], pen) for line, pen in pieces}
    heads: list[Piece] = []
    sequels: dict[tuple[int, int, Pen], list[Piece]] = defaultdict(list)
    for line, pen in reversed(pieces):
        start = place(line[0], pen)
        (sequels[start] if start in ends else heads).append((line, pen))
    for line, pen in heads:
        while following := sequels.get(place(line[-1], pen)):
            line.extend(following.pop()[0][1:])
    return heads[::-1] + [piece for left_over in sequels.values() for piece in left_over]


def _strokes(pieces: list[Piece]) -> list[Stroke]:
    chains = _end_to_end(_in_sequence(pieces))
    # A lone straight line is a rule or a grid line, unless a pen that draws curves drew it: then it may be a flat lead.
    pens_that_bend = {pen for line, pen in chains if len(line) > 10}
    kept = [
        (line, pen) for line, pen in chains if len(line) > 2 or (pen in pens_that_bend and abs(line[1] - line[0]) > 50)
    ]
    strokes = (Stroke(np.array(line).view(float).reshape(-1, 2), pen) for line, pen in kept)
    return [stroke for stroke in strokes if (np.abs(stroke.points) < _FAR_PT).all()]


def _image(item: Any, transform: np.ndarray) -> Image:
    width, height = c_uint(), c_uint()
    pdfium.FPDFImageObj_GetImagePixelSize(item, width, height)
    box = box_around(moved(np.array([[0, 0], [0, 1], [1, 0], [1, 1]]), transform))
    sides_pt = np.maximum(np.hypot(*transform[:2, :2].T), 1e-3)
    return Image(box, width.value * height.value, float(max(width.value / sides_pt[0], height.value / sides_pt[1])))
