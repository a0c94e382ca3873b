import io
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from PIL import Image

from benchmarks import sample_pdfs as made
from benchmarks.sample_exports import known_ecg
from benchmarks.sample_pdfs import BASELINES_MM, COLUMN_MM, LEFT_MM, PT_PER_MM, SIZE_MM, TO_POINTS, polyline, units
from corotrace.ecg import LEADS, Ecg
from corotrace.errors import InputError
from corotrace.paper import pdf as pdf_module
from corotrace.paper.pdf import pdf_sheets

ECG = known_ecg(rate_hz=250)
PAGE = made.muse_page(ECG)
WIDTH_PT, HEIGHT_PT = (side * PT_PER_MM for side in SIZE_MM)


def only_sheet(content):
    [sheet] = pdf_sheets(content)
    return sheet


def assert_shows(sheet, ecg=ECG, tolerance_mv=0.02):
    """The rows are the leads that were drawn, measured from the first pulse's row and the first sample."""
    assert len(sheet.rows) == 4
    left, top = sheet.rows[0].x_mm[0], min(pulse.y_mm for pulse in sheet.pulses)
    assert [pulse.height_mm for pulse in sheet.pulses] == pytest.approx([10] * 4, abs=0.06)
    for number, lead in enumerate([*LEADS, "II"]):
        column, row = divmod(number, 3) if number < 12 else (0, 3)
        samples = np.arange(3, 615 if row < 3 else 2495) + column * 625
        trace = sheet.rows[row]
        assert (np.diff(trace.x_mm) > 0).all()
        mv = (top + BASELINES_MM[row] - BASELINES_MM[0] - np.interp(left + samples * 0.1, trace.x_mm, trace.y_mm)) / 10
        assert np.sqrt(np.mean((mv - ecg[lead][samples]) ** 2)) < tolerance_mv, lead


def segments(points):
    return "".join(f"{start} m {end} l S\n" for start, end in pairwise(units(points)))


def segments_in_one_path(points):
    return segments(points).replace("S\n", "") + "S\n"


def beziers(points):
    """A Catmull-Rom spline through the samples."""
    slope = np.gradient(points, axis=0) / 3
    steps = zip(units((points + slope)[:-1]), units((points - slope)[1:]), units(points[1:]), strict=True)
    return f"{units(points[:1])[0]} m " + "".join(f"{a} {b} {c} c " for a, b, c in steps) + "S\n"


def chunks_out_of_order(points):
    return "".join(polyline(points[start : start + 151]) for start in reversed(range(0, len(points) - 1, 150)))


PENS = {
    "polyline": polyline,
    "segments": segments,
    "segments in one path": segments_in_one_path,
    "beziers": beziers,
    "chunks out of order": chunks_out_of_order,
    "right to left": lambda points: polyline(points[::-1]),
    "twice": lambda points: polyline(points) * 2,
    "coarse printer": lambda points: polyline(np.rint(points / (0.127, 0.05)) * (0.127, 0.05)),
}


@pytest.mark.parametrize("draw", PENS.values(), ids=PENS)
def test_curves_are_exact_however_they_are_drawn(draw):
    sheet = only_sheet(made.pdf([made.muse_page(ECG, draw)]))
    assert_shows(sheet, tolerance_mv=0.004 if draw is not PENS["coarse printer"] else 0.02)
    assert not sheet.doubts
    starts = [LEFT_MM + column * COLUMN_MM for column in (1, 2, 3)]
    assert [row.breaks_mm for row in sheet.rows] == [pytest.approx(starts, abs=0.1)] * 3 + [()]


SIDEWAYS = f"0 1 -1 0 {HEIGHT_PT} 0 cm\n"
PLACINGS = {
    "sideways": (made.pdf([SIDEWAYS + PAGE], SIZE_MM[::-1]), 1),
    "sideways with /Rotate": (made.pdf([SIDEWAYS + PAGE], SIZE_MM[::-1], "/Rotate 90"), 0),
    "wrong /Rotate": (made.pdf([PAGE], entries="/Rotate 90"), 3),
    "upside down": (made.pdf([f"-1 0 0 -1 {WIDTH_PT} {HEIGHT_PT} cm\n" + PAGE]), 2),
    "shrunk to fit": (made.pdf(["0.937 0 0 0.937 20 20 cm\n" + PAGE]), 0),
    "half size": (made.pdf(["0.5 0 0 0.5 20 20 cm\n" + PAGE]), 0),
    "stretched": (made.pdf(["0.97 0 0 0.85 0 0 cm\n" + PAGE]), 0),
    "in pixels": (made.pdf(["4 0 0 4 0 0 cm\n" + PAGE], (SIZE_MM[0] * 4, SIZE_MM[1] * 4)), 0),
    "cropped": (made.pdf([PAGE], entries=f"/CropBox[10 10 {WIDTH_PT} 500]"), 0),
    "nested forms": (
        made.pdf(
            ["0.5 0 0 0.5 9 9 cm /X0 Do"], forms=(("3 0 0 3 0 0", "1 0 0 1 5 5 cm /X1 Do"), (".6 0 0 .6 2 1", PAGE))
        ),
        0,
    ),
}


@pytest.mark.parametrize(("content", "quarter_turns"), PLACINGS.values(), ids=PLACINGS)
def test_a_page_comes_upright_and_to_scale_however_it_is_placed(content, quarter_turns):
    sheet = only_sheet(content)
    assert_shows(sheet)
    assert sheet.quarter_turns == quarter_turns
    assert sorted(word.text for word in sheet.words) == sorted([*LEADS, "II", "25mm/s", "10mm/mV"])
    [v4] = (word for word in sheet.words if word.text == "V4")
    assert (v4.x_mm - sheet.rows[0].breaks_mm[2], v4.y_mm - sheet.pulses[0].y_mm) == pytest.approx((3, -13), abs=1)
    for row in sheet.rows:
        x_px, y_px = (np.array([row.x_mm, row.y_mm])[:, np.isfinite(row.y_mm)] * sheet.px_per_mm).astype(int)
        assert np.median(sheet.picture[y_px, x_px, 0]) < 110


@pytest.mark.parametrize("pitches_mm", [(1,), (5,), (1, 5, 10)])
def test_any_grid_gives_the_scale(pitches_mm):
    assert_shows(only_sheet(made.pdf(["0.8 0 0 0.8 0 0 cm " + TO_POINTS + made.grid(pitches_mm) + made.traces(ECG)])))


def test_without_a_grid_the_page_units_are_used_and_that_is_said():
    sheet = only_sheet(made.pdf([TO_POINTS + made.traces(ECG)]))
    assert_shows(sheet)
    assert sheet.doubts == ("no grid was found, so the scale is from the calibration pulse",)


def test_a_row_drawn_in_one_stroke_loses_its_pulse_and_ticks():
    commands = TO_POINTS + made.grid() + "0 G 20 w\n"
    for row, baseline in enumerate(BASELINES_MM):
        parts = [made.pulse(baseline)]
        for column in range(4):
            mv = ECG[LEADS[3 * column + row] if row < 3 else "II"][625 * column :][:625]
            left = LEFT_MM + column * COLUMN_MM
            tick = [[left, baseline - 3], [left, baseline + 3]] if column and row < 3 else np.empty((0, 2))
            parts += [tick, made.curve(mv, left, baseline, 0.1)]
        commands += polyline(np.vstack(parts))
    sheet = only_sheet(made.pdf([commands]))
    assert_shows(sheet, tolerance_mv=0.004)
    assert [len(row.breaks_mm) for row in sheet.rows] == [3, 3, 3, 0]


@pytest.mark.parametrize("simplified", [False, True])
def test_a_flat_lead_keeps_its_place(simplified):
    ecg = Ecg(ECG.signals * (np.array(LEADS) != "V5")[:, None], 250)
    page = made.muse_page(
        ecg, lambda points: polyline(points[[0, -1]] if simplified and not np.ptp(points[:, 1]) else points)
    )
    assert_shows(only_sheet(made.pdf([page])), ecg)


def test_what_a_plot_clips_away_is_not_read():
    from matplotlib.figure import Figure

    figure = Figure(figsize=(11, 8.5))
    for number, lead in enumerate(LEADS):
        column, row = divmod(number, 3)
        axes = figure.add_axes((0.05 + column * 0.22, 0.65 - row * 0.25, 0.22, 0.25))
        axes.plot(np.arange(2500) / 250, ECG[lead], "k", linewidth=0.6)
        axes.set(xlim=(2.5 * column, 2.5 * column + 2.5), ylim=(-2, 2))
        axes.text(0.05, 0.8, lead, transform=axes.transAxes)
        axes.set_axis_off()
    figure.savefig(file := io.BytesIO(), format="pdf")
    sheet = only_sheet(file.getvalue())
    assert [word.text for word in sheet.words] == list(LEADS)
    starts = 279.4 * (0.05 + 0.22 * np.arange(1, 4))
    assert [row.breaks_mm for row in sheet.rows] == [pytest.approx(starts, abs=1.5)] * 3


def median_panel(mm_per_sample):
    commands = "0 G 20 w\n"
    for number, lead in enumerate(LEADS):
        column, row = divmod(number, 3)
        left = LEFT_MM + column * 260 * mm_per_sample
        commands += polyline(made.curve(ECG[lead][:250], left, BASELINES_MM[row], mm_per_sample))
        commands += made.text(lead, left, BASELINES_MM[row] - 12)
    return commands


@pytest.mark.parametrize("mm_per_sample", [0.1, 0.2])
def test_median_beats_and_cover_pages_are_not_rows(mm_per_sample):
    medians = TO_POINTS + made.grid() + median_panel(mm_per_sample)
    strip = polyline(made.curve(ECG["II"], LEFT_MM, BASELINES_MM[3], 0.1)) + made.text("II", LEFT_MM, 170)
    mixed, whole = pdf_sheets(made.pdf([TO_POINTS + made.captions(), medians, medians + strip, PAGE]))
    assert (len(mixed.rows), [word.text for word in mixed.words]) == (1, ["II"])
    assert_shows(whole)


def test_no_text_but_the_labels_is_left_in_the_picture():
    bare = only_sheet(made.pdf([TO_POINTS + made.grid() + made.traces(ECG)]))
    assert np.array_equal(only_sheet(made.pdf([PAGE])).picture, bare.picture)


@pytest.mark.parametrize(
    ("printed", "words"),
    [
        ("12,5 mm/sec  10/5 mm/mV", ["12.5mm/s", "10mm/mV", "5mm/mV"]),
        ("25.0 mm/s, 1 cm/mV", ["25mm/s", "10mm/mV"]),
        ("Rhythm strip: DII \\(10 mm/mV\\)", ["10mm/mV", "II"]),
        ("-aVR", ["-aVR"]),
        ("V4r", ["V4R"]),
        ("Q waves in III", []),
    ],
)
def test_words_are_normalised(printed, words):
    strip = polyline(made.curve(ECG["II"], LEFT_MM, 100, 0.1))
    sheet = only_sheet(made.pdf([TO_POINTS + strip + made.text(printed, 20, 90)]))
    assert [word.text for word in sheet.words] == words


@pytest.mark.parametrize("dpi", [72, 211, 300])
def test_a_scan_comes_out_pixel_for_pixel(dpi):
    pixels = np.random.default_rng(0).integers(0, 2, (403, 611), np.uint8) * 255
    Image.fromarray(pixels).convert("P").save(file := io.BytesIO(), "PDF", resolution=dpi)
    assert np.array_equal(only_sheet(file.getvalue()), np.dstack([pixels] * 3))


def test_traces_turned_into_outlines_go_to_the_picture_route():
    def outline(points):
        return polyline(np.vstack([points - 0.1, points[::-1] + 0.1])).replace("S\n", "f\n")

    picture = only_sheet(made.pdf([made.muse_page(ECG, outline)]))
    assert picture.shape == (1700, 2200, 3)


ENCRYPTION = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/ID[(a)(a)]/Root" % (b"o" * 32, b"u" * 32)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (made.pdf([PAGE]).replace(b"/Root", ENCRYPTION), "encrypted"),
        (made.pdf([PAGE])[:200], "damaged or cut short"),
        (made.pdf([TO_POINTS + made.captions()]), "no page of the PDF holds ECG traces"),
        (made.pdf([""] * 501), "501 pages, and the limit is 500"),
    ],
    ids=["encrypted", "cut", "text", "long"],
)
def test_a_pdf_that_cannot_be_read_says_why(content, cause):
    with pytest.raises(InputError, match=cause):
        list(pdf_sheets(content))


def test_an_oversized_image_is_refused_from_its_header():
    Image.new("L", (1000, 1000)).save(file := io.BytesIO(), "PDF")
    content = file.getvalue().replace(b"/Width 1000\n/Height 1000\n", b"/Width 20000/Height 20000")
    with pytest.raises(InputError, match=f"400 MP, and the limit is {pdf_module.MAX_IMAGE_PIXELS // 10**6}"):
        list(pdf_sheets(content))


def test_threads_may_read_at_once():
    with ThreadPoolExecutor(3) as pool:
        for sheet in pool.map(only_sheet, [made.pdf([PAGE])] * 3):
            assert_shows(sheet)


@pytest.mark.parametrize(
    ("name", "speed", "leads"),
    [
        ("cardiosoft-1.pdf", "50mm/s", [LEADS[:6], LEADS[6:], ("V3R", "V4R", "V7")]),
        ("schiller-1.pdf", "25mm/s", [LEADS[:6], LEADS[6:]]),
    ],
)
def test_real_reports_give_a_row_for_each_label(shared, name, speed, leads):
    sheets = list(pdf_sheets(shared / "exports" / name))
    for sheet, names in zip(sheets, leads, strict=True):
        assert tuple(word.text for word in sheet.words if "/" not in word.text) == names
        assert {word.text for word in sheet.words if "/" in word.text} == {speed, "10mm/mV"}
        assert [row.x_mm[-1] - row.x_mm[0] for row in sheet.rows] == pytest.approx([250] * len(names), abs=0.3)
        assert [pulse.height_mm for pulse in sheet.pulses] == pytest.approx([10], abs=0.05)
    one, two, three = (np.interp(np.arange(30, 270, 0.1), row.x_mm, row.y_mm) for row in sheets[0].rows[:3])
    assert (one + three - two).std() < 0.1 * two.std()
