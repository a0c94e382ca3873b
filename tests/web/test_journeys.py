"""What a user does from start to end, in a real browser against `corotrace serve`."""

import io
import re
import shlex
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import corotrace
from corotrace.batch import InputFile, OutputFolder
from corotrace.cli import main
from corotrace.formats.writers import wfdb_files
from corotrace.synth.simulate import simulate
from corotrace.web.uploads import MAX_FILE_BYTES
from corotrace.workflows.cases import Case
from corotrace.workflows.record import record_run

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs < in a file's name, and signals")

MARKUP = "<img src=x onerror=alert(1)>"
DROP = """async ([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


@pytest.fixture(scope="module")
def server(launch):
    return launch()


def shown(page, name):
    """Waits until this ECG is on the screen, and nothing is under way."""
    viewer = page.locator(".tab:not([hidden], [aria-busy=true]) .viewer[aria-busy=false]")
    viewer.locator(".ecg-file").get_by_text(name, exact=True).wait_for()
    return viewer


def row(page, name):
    return page.get_by_role("listbox").get_by_role("option").filter(has=page.get_by_text(name, exact=True))


def download(page, name):
    with page.expect_download() as arriving:
        page.get_by_role("link", name=name).click()
    return arriving.value.path().read_bytes()


def corrected(page, act):
    """Does something that changes the correction, and waits until its result is drawn."""
    with page.expect_response(lambda response: response.url.endswith(("/change", "/undo", "/redo"))) as answer:
        act()
    assert answer.value.ok, answer.value.text()
    page.locator(".tab:not([hidden])[aria-busy=false]").wait_for()


def drag_along(page, trace, points):
    """Drags from a trace's start, through points that are mm to its right and above it."""
    on_screen = """(path, points) => points.map(([right, up]) => {
      const start = path.getPointAtLength(0);
      const { x, y } = new DOMPoint(start.x + right, start.y - up).matrixTransform(path.getScreenCTM());
      return [x, y];
    })"""
    page.locator("#page").scroll_into_view_if_needed()
    first, *rest = page.locator("#page .recovered .pen").nth(trace).evaluate(on_screen, points)
    page.mouse.move(*first)
    page.mouse.down()
    for point in rest:
        page.mouse.move(*point)
    page.mouse.up()


def test_reading_a_dropped_page_and_a_folder_then_downloading_and_saving(
    server, visit, tmp_path, printed_page, write_ecgs
):
    folder = write_ecgs(tmp_path / "clinic", f"{MARKUP}.csv")
    for name, content in wfdb_files(simulate("LAD", 1), "record").items():
        (folder / name).write_bytes(content)
    (folder / "broken.jpg").write_text("no picture")
    (folder / "notes.docx").write_text("no ECG")
    with (folder / "huge.tif").open("wb") as sparse:
        sparse.truncate(MAX_FILE_BYTES + 1)
    Image.fromarray(printed_page).save(picture := io.BytesIO(), "PNG")

    page = visit(server)
    expect(page.locator(".dropzone")).to_contain_text("Up to 200 MB")
    page.evaluate(DROP, ["page.png", list(picture.getvalue())])
    viewer = shown(page, "page.png")
    for part in (".ecg-sheet image", ".recovered", ".beats", ".probabilities", ".intervals"):
        expect(viewer.locator(part)).to_be_visible()
    page.get_by_role("button", name="Zoom in").click()
    expect(viewer.locator("svg.zoomed")).to_be_visible()

    page.set_input_files("#read-folder", folder)
    expect(page.locator(".tallies")).to_contain_text("2 failed")
    expect(row(page, "clinic/broken.jpg")).to_contain_text("not a picture")
    expect(row(page, "clinic/huge.tif")).to_contain_text("limit of 200 MB")
    expect(page.get_by_role("button", name="1 other file skipped")).to_be_visible()
    row(page, f"clinic/{MARKUP}.csv").click()
    shown(page, f"clinic/{MARKUP}.csv")
    assert page.locator("main img").count() == 0

    page.get_by_role("button", name="Download").click()
    predictions, measurements = (pd.read_csv(io.BytesIO(download(page, name))) for name in ("predictions", "measure"))
    signals = zipfile.ZipFile(io.BytesIO(download(page, "signals.zip")))
    assert sorted(signals.namelist()) == [f"clinic/{MARKUP}.csv", "clinic/record.csv", "page.csv"]
    assert signals.read(f"clinic/{MARKUP}.csv") == (folder / f"{MARKUP}.csv").read_bytes()
    page.keyboard.press("Escape")

    page.get_by_role("button", name="Save").click()
    page.get_by_role("textbox", name="Folder").fill("kept")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Open the report").wait_for()
    assert (server.home / "kept/ecgs/page.png").read_bytes() == picture.getvalue()
    for name, downloaded in (("predictions.csv", predictions), ("measurements.csv", measurements)):
        written = pd.read_csv(server.home / "kept" / name)
        pd.testing.assert_frame_equal(*(each.set_index("file").sort_index() for each in (written, downloaded)))

    page.get_by_role("button", name="Clear").click()
    page.get_by_role("dialog").get_by_role("button", name="Clear").click()
    page.get_by_role("button", name="Load the demo pages").click()
    expect(shown(page, "demo/anterior-photo.jpg").locator(".ecg-sheet image")).to_be_visible()
    assert (server.home / "kept/ecgs/page.png").exists()
    server.client.post("api/dropped/clear")


def test_reviewing_a_run_by_keyboard_and_correcting_a_page_for_good(launch, visit, tmp_path, printed_page, write_ecgs):
    folder, out = write_ecgs(tmp_path / "in", "a.csv", "b.csv"), tmp_path / "out"
    Image.fromarray(printed_page).save(folder / "page.png", compress_level=1)
    (folder / "z.png").write_text("no picture")
    corotrace.digitize(folder, out, jobs=1)
    as_printed = pd.read_csv(out / "page.csv")

    page = visit(server := launch(out))
    names = page.locator("#review-list .name")
    expect(names).to_have_count(4)
    assert names.all_inner_texts().index("z.png") < names.all_inner_texts().index("a.csv")
    row(page, "z.png").click()
    shown(page, "z.png")
    corrected(page, lambda: page.keyboard.press("x"))
    shown(page, "a.csv")
    corrected(page, lambda: page.keyboard.press("a"))
    shown(page, "b.csv")
    corrected(page, lambda: page.keyboard.press("x"))
    expect(row(page, "a.csv")).to_contain_text("Accepted")
    expect(row(page, "b.csv")).to_contain_text("Rejected")

    viewer = shown(page, "page.png")
    rate = viewer.locator(".intervals dd").first
    before = rate.inner_text()
    corrected(page, lambda: page.get_by_label("Speed").select_option("50"))
    assert int(rate.inner_text().split()[0]) == pytest.approx(2 * int(before.split()[0]), abs=2)
    corrected(page, lambda: page.keyboard.press("z"))
    assert rate.inner_text() == before
    assert not (folder / "page.png.corotrace.json").exists()

    page.keyboard.press("r")
    page.get_by_role("button", name="Turn left").click()
    page.get_by_role("button", name="Top left corner").press("ArrowRight")
    corrected(page, page.get_by_role("button", name="Apply").click)
    assert '"quarter_turns":0,"corners":[[0.005,0.0],' in (folder / "page.png.corotrace.json").read_text()
    corrected(page, lambda: page.keyboard.press("z"))

    leads = viewer.locator(".recovered .lead-name")
    traces = leads.all_text_contents()
    leads.nth(traces.index("V1")).click()
    corrected(page, page.get_by_role("dialog").get_by_role("button", name="V2").click)
    page.keyboard.press("d")
    corrected(page, lambda: drag_along(page, traces.index("V6"), [(10, 0), (15, 8), (20, 8), (25, 0)]))
    page.get_by_label("Chosen lead").select_option(label="aVL")
    for key in ("e", *["Shift+ArrowRight"] * 2, "Space", *["Shift+ArrowRight"] * 5):
        page.keyboard.press(key)
    corrected(page, lambda: page.keyboard.press("Enter"))
    corrected(page, lambda: page.keyboard.press("a"))
    expect(page.get_by_text("4 of 4 reviewed")).to_be_visible()
    assert server.stop() == 0

    page = visit(launch(out))
    expect(row(page, "page.png")).to_contain_text("Accepted")
    expect(row(page, "page.png")).to_contain_text("Corrected")
    page.get_by_role("button", name="Update the results").click()
    page.get_by_role("link", name="summary.csv").wait_for()
    reasons = pd.read_csv(out / "summary.csv", index_col="file")["reason"]
    assert reasons["b.csv"] == "rejected in review"
    assert "a saved correction was applied" in reasons["page.png"]
    signal = pd.read_csv(out / "page.csv")
    pd.testing.assert_frame_equal(
        signal[["V1", "V2"]], as_printed.rename(columns={"V1": "V2", "V2": "V1"})[["V1", "V2"]]
    )
    lost = (
        signal["time_s"][signal["aVL"].isna() & as_printed["aVL"].notna()]
        - as_printed.dropna(subset="aVL")["time_s"].min()
    )
    assert (lost.min(), lost.max()) == pytest.approx((10 / 25, 35 / 25), abs=0.02)
    drawn = signal["V6"].dropna().to_numpy()
    assert drawn[round(17.5 / 25 * 500)] - drawn[0] == pytest.approx(0.8, abs=0.1)


def test_a_queue_of_5000_draws_few_rows_and_can_be_searched_until_quit(launch, visit, tmp_path, write_ecgs):
    path = write_ecgs(tmp_path, "ecg.csv") / "ecg.csv"
    cases = [Case(f"{number}.csv", *(("check", "odd") if number == 4321 else ("ok", ""))) for number in range(5000)]
    files = [(InputFile(str(path), case.file), [case]) for case in cases]
    record_run(OutputFolder(tmp_path / "out", "digitize"), path, {}, files)
    page = visit(server := launch(tmp_path / "out"))
    shown(page, "4321.csv")
    page.get_by_role("listbox").press("End")
    shown(page, "4999.csv")
    assert page.locator("#review-list .row").count() < 40
    page.keyboard.press("/")
    page.keyboard.type("2718")
    shown(page, "2718.csv")
    page.set_viewport_size({"width": 768, "height": 1024})
    expect(page.get_by_role("button", name="Accept")).to_be_in_viewport(ratio=1)

    page.get_by_role("button", name="Quit").click()
    page.get_by_role("dialog").get_by_role("button", name="Quit").click()
    page.get_by_text("corotrace has stopped").wait_for()
    assert server.process.wait() == 0
    assert not list(server.temporary.glob("corotrace-*"))


def test_running_a_study_from_a_sheet_with_a_fault_and_cancelling_it_once(server, visit, tmp_path, write_ecgs):
    names = [f"{number:02d}.csv" for number in range(16)]
    folder = write_ecgs(tmp_path / "scans", *names)
    rows = {"ECG": [f"scans/{name}" for name in names], "Who": range(16), "Cath result": ["NOR", MARKUP] * 8}
    sheet = tmp_path / "cath lab.xlsx"
    pd.DataFrame(rows).replace("scans/03.csv", "scans/03.CSV").to_excel(sheet, index=False)

    page = visit(server)
    page.get_by_role("link", name="Study").click()
    expect(page.locator("nav [aria-current=page]")).to_have_text("Study")
    page.set_input_files("#study-cohort-file", sheet)
    expect(page.locator(".preview")).to_contain_text(MARKUP)
    page.set_input_files("#study-folder", folder)
    page.get_by_text("16 ECG files").wait_for()
    page.get_by_label("Role of Cath result").select_option("Label")
    expect(page.locator(".summary:visible")).to_contain_text("whose ECG")
    page.get_by_label("Patient", exact=True).select_option("Who")
    expect(page.locator(".problems tbody tr")).to_have_text(['5no file "scans/03.CSV". Did you mean "scans/03.csv"?'])
    run = page.get_by_role("button", name="Run the study")
    expect(run).to_be_disabled()

    pd.DataFrame(rows).to_excel(sheet, index=False)
    page.set_input_files("#study-cohort-file", sheet)
    page.get_by_role("button", name="None of the models").click()
    page.locator("#models-logistic").check()
    page.get_by_label("Folds").fill("2")
    page.get_by_label("Save the results in").first.fill("my study")
    expect(page.locator(".summary:visible")).to_contain_text("16 ECGs · 16 patients")
    assert shlex.split(page.locator(".command:visible pre").inner_text()) == [
        *("corotrace", "study", "cath lab.xlsx", "-o", "my study", "--label", "Cath result", "--file", "ECG"),
        *("--patient", "Who", "--models", "logistic", "--folds", "2"),
    ]

    run.click()
    expect(page.locator(".job:visible").get_by_role("progressbar")).to_be_visible()
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator(".job:visible")).to_contain_text("Cancelled")
    run.click()
    expect(page.locator(".job:visible .badge")).to_have_text(re.compile("Finished|Failed"))
    assert "Finished" in page.locator(".job:visible").inner_text()
    with page.context.expect_page() as opening:
        page.get_by_role("link", name="Open the report").click()
    expect(opening.value.locator("main")).to_contain_text(MARKUP)
    assert set(pd.read_csv(server.home / "my study/predictions.csv")["case"]) == set(rows["ECG"])
    texts = [path for path in (server.home / "my study").rglob("*.*") if path.suffix in (".toml", ".csv", ".html")]
    assert not [path.name for path in texts if server.temporary.name in path.read_text(encoding="utf-8")]
    run.click()
    expect(page.get_by_role("dialog")).to_contain_text("Replace the results?")


def test_the_metrics_page_writes_what_its_command_line_does(server, visit, tmp_path, monkeypatch):
    scores = np.random.default_rng(0).random(40).round(2).astype(str)
    scores[6] = "high"
    table = pd.DataFrame({"Diagnosis": ["sick", "well"] * 20, "p_sick": scores})
    table.to_csv(tmp_path / "scores.csv", index=False)

    page = visit(server)
    page.get_by_role("link", name="Metrics").click()
    expect(page.locator("nav [aria-current=page]")).to_have_text("Metrics")
    page.evaluate(DROP, ["scores.csv", list((tmp_path / "scores.csv").read_bytes())])
    page.get_by_label("Label", exact=True).select_option("Diagnosis")
    page.get_by_label("Resamples").fill("100")
    expect(page.locator(".problems tbody td").first).to_have_text("8")
    expect(page.locator(".command:visible")).to_contain_text("--resamples 100")
    page.get_by_role("button", name="Work out the metrics").click()
    page.get_by_role("link", name="Open the report").wait_for()

    monkeypatch.chdir(tmp_path)
    words = shlex.split(page.locator(".command:visible pre").inner_text())
    with pytest.raises(SystemExit):
        main(words[1:])
    assert download(page, "metrics.csv") == (tmp_path / words[4] / "metrics.csv").read_bytes()
