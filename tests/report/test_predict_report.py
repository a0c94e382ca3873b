"""The report of predict, in a real browser."""

import shutil
import sys

import numpy as np
import pytest

import corotrace
from corotrace.ecg import Ecg
from corotrace.formats.writers import signal_csv
from corotrace.report import predict as report
from corotrace.synth.simulate import simulate


@pytest.fixture
def tab(browser):
    """A tab in which a script error, or any request beyond the disk, fails the test."""
    page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith(("file:", "data:")) or faults.append(request.url))
    yield page
    page.close()
    assert not faults


def wait_for_ecg(tab, name):
    tab.locator(".ecg-file").get_by_text(name, exact=True).wait_for()


@pytest.mark.skipif(sys.platform == "win32", reason="needs < in a file's name")
def test_doubtful_ecgs_come_first_and_names_stay_text(tab, tmp_path, write_ecgs):
    name = "<img src=x onerror=alert(1)></script><!-- views -->.csv"
    folder = write_ecgs(tmp_path / "in", "a.csv", name)
    (folder / "z.png").touch()
    tab.goto(corotrace.predict(folder, tmp_path / "out").report.as_uri())
    wait_for_ecg(tab, "z.png")
    assert "file is empty" in tab.inner_text("#ecg .callout")
    tab.fill("#search", "onerror")
    wait_for_ecg(tab, name)
    assert tab.locator("#list .file").all_inner_texts() == [name]
    assert tab.locator("img").count() == 0


def test_the_drawn_rhythm_strip_is_the_recorded_lead_at_10_mm_per_mv(tab, tmp_path, write_ecgs):
    tab.goto(corotrace.predict(write_ecgs(tmp_path / "in", "a.csv"), tmp_path / "out").report.as_uri())
    wait_for_ecg(tab, "a.csv")
    paths = tab.eval_on_selector_all(".printed .pen", "paths => paths.map(path => path.getAttribute('d'))")
    x_mm, y_mm = np.array([point.split() for point in max(paths, key=len)[1:].split("L")], float).T
    lead = np.interp((x_mm - x_mm[0]) / 25, np.arange(5000) / 500, simulate("NOR", 0)["II"])
    assert np.ptp(y_mm + 10 * lead) < 0.1
    assert tab.locator(".probabilities .threshold").count() == 4


def test_a_page_is_shown_under_its_trace_with_the_evidence_marked(tab, demo):
    tab.goto(f"{demo.predictions.report.as_uri()}#anterior-photo.jpg")
    wait_for_ecg(tab, "anterior-photo.jpg")
    assert "LAD" in tab.inner_text("#ecg h2")
    assert tab.locator(".ecg-sheet image").is_visible()
    assert tab.locator(".recovered .pen").count() == 13
    assert tab.locator(".beats .band").count() > 0
    on_page, on_beats = (
        set(tab.locator(f"{part} .lead-name.stressed").all_text_contents()) for part in (".recovered", ".beats")
    )
    assert on_page == on_beats
    assert on_page & {"V1", "V2", "V3", "V4"}


def test_tall_complexes_stay_on_the_paper(tab, tmp_path):
    signals = simulate("NOR", 0).signals.copy()
    signals[9] *= 4 / signals[9].max()
    (tmp_path / "a.csv").write_bytes(signal_csv(Ecg(signals)))
    tab.goto(corotrace.predict(tmp_path / "a.csv", tmp_path / "out").report.as_uri())
    wait_for_ecg(tab, "a.csv")
    assert 0 <= tab.eval_on_selector(".printed", "curves => curves.getBBox().y") < 10


def test_a_long_report_draws_few_rows_and_loads_its_parts_on_demand(tab, tmp_path, write_ecgs, monkeypatch):
    monkeypatch.setattr(report, "INLINE_BYTES", 100_000)
    folder, out = write_ecgs(tmp_path / "in", "000.csv"), tmp_path / "out"
    for number in range(1, 150):
        (folder / f"{number:03d}.csv").hardlink_to(folder / "000.csv")
    tab.goto(corotrace.predict(folder, out).report.as_uri())
    assert tab.locator("#list .file").count() < 60
    tab.fill("#search", "14")
    for _ in range(20):
        tab.keyboard.press("ArrowDown")
    wait_for_ecg(tab, "149.csv")
    assert tab.locator(".beats").is_visible()

    shutil.rmtree(out / report.VIEWS_FOLDER)
    tab.reload()
    tab.get_by_text("keep the folder report_files").wait_for()
    corotrace.predict(folder, out)
    assert (out / report.VIEWS_FOLDER / "1.js").exists()
    corotrace.predict(folder / "000.csv", out)
    assert not (out / report.VIEWS_FOLDER).exists()
