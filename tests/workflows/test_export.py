import csv
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import corotrace
from corotrace.ecg import LEADS, Ecg
from corotrace.formats.writers import signal_csv
from corotrace.synth.simulate import simulate


def summary(folder):
    with (folder / "summary.csv").open(encoding="utf-8", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def outputs(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*.*") if path.is_file())
    return sorted(path.as_posix() for path in files if path.parts[0] != ".corotrace")


def test_digitize_gives_back_the_signal_and_a_summary_with_the_stated_columns(tmp_path, write_ecgs):
    write_ecgs(tmp_path / "in", "a.csv")
    done = corotrace.digitize(tmp_path / "in", tmp_path / "out")
    written = pd.read_csv(done.summary.output[0])
    assert list(written) == ["time_s", *LEADS]
    np.testing.assert_allclose(written[list(LEADS)].T, simulate("NOR", 0).signals, atol=0.001)
    assert ",".join(summary(done.folder)["a.csv"]) == "file,status,reason,layout,rhythm_leads,mm_per_s,mm_per_mv"
    assert done.exit_status == 0


def test_a_signal_without_beats_is_written_but_is_not_ok(tmp_path):
    wave = np.sin(2 * np.pi * 3 * np.arange(5000) / 500)
    ecg = Ecg.from_leads([(lead, wave * (2 + n) / 8) for n, lead in enumerate(("I", "II", *LEADS[6:]))], 500)
    (tmp_path / "wave.csv").write_bytes(signal_csv(ecg))
    [row] = corotrace.digitize(tmp_path / "wave.csv", tmp_path / "out").rows
    assert (row.status, "heartbeat" in row.reason, row.outputs) == ("check", True, ("wave.csv",))


def test_read_takes_the_keywords_of_digitize(tmp_path):
    pd.DataFrame(1000 * simulate("NOR", 0).signals.T, columns=LEADS).to_csv(tmp_path / "a.csv", index=False)
    [reading] = corotrace.read(tmp_path / "a.csv", rate=500, unit="uV")
    assert reading.status == "ok"
    np.testing.assert_allclose(reading.ecg.signals, simulate("NOR", 0).signals, atol=0.001)
    with pytest.raises(TypeError, match="jobs"):
        corotrace.read(tmp_path / "a.csv", jobs=2)


def test_a_messy_folder_gives_one_row_and_one_file_for_each_ecg(tmp_path, write_ecgs):
    folder = write_ecgs(tmp_path, "a/x.csv", "b/x.csv", "b/x.txt", "心電圖 1.CSV", "=1+1.csv", "Summary.txt")
    for name in ("Thumbs.db", ".DS_Store", "a/._x.csv", "notes.docx", "empty.png"):
        (folder / name).touch()
    for _ in range(2):
        done = corotrace.digitize(folder, folder / "out")
        assert outputs(folder / "out") == [
            *("=1+1.csv", "Summary.txt.csv", "a/x.csv", "b/x.csv.csv", "b/x.txt.csv"),
            *("skipped.txt", "summary.csv", "心電圖 1.csv"),
        ]
        assert (done.count("ok"), done.count("failed"), done.exit_status) == (6, 1, 1)
        assert done.skipped == [("notes.docx", "not an ECG")]
    assert summary(done.folder)["'=1+1.csv"]["status"] == "ok"


def test_writing_into_the_input_folder_replaces_no_input(tmp_path, write_ecgs):
    write_ecgs(tmp_path, "x.csv", "y.csv")
    before = (tmp_path / "x.csv").stat().st_mtime_ns
    for _ in range(2):
        assert corotrace.digitize(tmp_path, tmp_path).count("ok") == 2
    assert (tmp_path / "x.csv").stat().st_mtime_ns == before
    assert outputs(tmp_path) == ["summary.csv", "x.csv", "x.csv.csv", "y.csv", "y.csv.csv"]


def test_an_ecg_whose_names_are_all_taken_fails_alone_until_one_is_freed(tmp_path, write_ecgs):
    folder, out = write_ecgs(tmp_path / "in", "x.txt", "y.txt"), tmp_path / "out"
    out.mkdir()
    for name in ("x.csv", "x.txt.csv"):
        (out / name).write_text("mine")
    assert [row.status for row in corotrace.digitize(folder, out).rows] == ["failed", "ok"]
    assert (out / "x.csv").read_text() == (out / "x.txt.csv").read_text() == "mine"
    (out / "x.txt.csv").unlink()
    assert corotrace.digitize(folder, out).exit_status == 0


@pytest.mark.skipif(sys.platform == "win32", reason="makes a path longer than Windows allows")
def test_a_name_that_is_too_long_for_its_output_fails_alone(tmp_path, write_ecgs):
    folder = write_ecgs(tmp_path / "in", "a.csv", "x" * 251 + ".csv", "x" * 251 + ".txt")
    assert [row.status for row in corotrace.digitize(folder, tmp_path / "out").rows] == ["ok", "failed", "failed"]


def test_a_strangers_summary_stops_the_run_before_any_work(tmp_path, write_ecgs):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(corotrace.UsageError, match=r"summary\.csv is not corotrace's"):
        corotrace.digitize(write_ecgs(tmp_path / "in", "x.csv"), tmp_path)
    assert not (tmp_path / "x.csv").exists()


def test_only_what_changed_or_went_missing_is_done_again(tmp_path, write_ecgs):
    folder, out = write_ecgs(tmp_path / "in", "a.csv", "b.csv", "c.csv"), tmp_path / "out"
    assert [corotrace.digitize(folder, out).resumed for _ in range(2)] == [0, 3]
    shutil.copyfile(folder / "b.csv", folder / "a.csv")
    (out / "c.csv").unlink()
    assert corotrace.digitize(folder, out).resumed == 1
    assert (out / "a.csv").read_bytes() == (out / "b.csv").read_bytes()
    assert (out / "c.csv").exists()
    assert corotrace.digitize(folder, out, rate=500).resumed == 0


def test_an_input_that_now_fails_loses_its_old_output_and_other_runs_keep_theirs(tmp_path, write_ecgs):
    folder, out = write_ecgs(tmp_path / "in", "a.csv", "b.csv"), tmp_path / "out"
    corotrace.digitize(folder, out)
    (folder / "a.csv").write_text("")
    assert corotrace.digitize(folder / "a.csv", out).exit_status == 2
    assert outputs(out) == ["b.csv", "summary.csv"]


def test_a_run_that_met_a_full_disk_resumes_from_what_it_had_written(tmp_path, write_ecgs, monkeypatch):
    folder, out = write_ecgs(tmp_path / "in", "a.csv", "b.csv", "c.csv"), tmp_path / "out"
    replace = Path.replace

    def until_full(draft, target):
        if target.suffix == ".csv" and len(list(out.glob("*.csv"))) == 2:
            raise OSError(28, "No space left on device")
        return replace(draft, target)

    with monkeypatch.context() as patch, pytest.raises(corotrace.OutputError, match="No space left"):
        patch.setattr(Path, "replace", until_full)
        corotrace.digitize(folder, out)
    done = corotrace.digitize(folder, out)
    assert (done.resumed, done.count("ok")) == (2, 3)


@pytest.mark.parametrize("kind", ["wfdb", "edf"])
def test_other_formats_are_read_back_with_the_same_values(tmp_path, write_ecgs, kind):
    done = corotrace.digitize(write_ecgs(tmp_path / "in", "ward 3/a b.csv"), tmp_path / "out", format=kind)
    (reading,) = corotrace.read(done.summary.output[0])
    np.testing.assert_allclose(reading.ecg.signals, simulate("NOR", 0).signals, atol=0.002)


@pytest.mark.parametrize("wrong", [{"layout": "5x5"}, {"speed": 2500}, {"gain": 0}, {"format": "mp3"}, {"jobs": 0}])
def test_a_wrong_option_is_refused_and_nothing_is_written(tmp_path, write_ecgs, wrong):
    with pytest.raises(corotrace.UsageError):
        corotrace.digitize(write_ecgs(tmp_path / "in", "a.csv"), tmp_path / "out", **wrong)
    assert not (tmp_path / "out").exists()


def test_clean_writes_each_stage_with_none_of_the_sources_metadata(tmp_path, printed_page):
    exif = Image.Exif()
    exif[0x010E] = "Jane Roe"
    Image.fromarray(printed_page).save(tmp_path / "page.jpg", quality=92, exif=exif, comment="Jane Roe")
    done = corotrace.clean(tmp_path / "page.jpg", tmp_path / "out", steps=True)
    assert outputs(done.folder) == ["page.background-removed.png", "page.png", "page.raw.png", "summary.csv"]
    for path in done.folder.glob("*.png"):
        with Image.open(path) as picture:
            assert not picture.info
    with Image.open(done.folder / "page.png") as picture:
        assert 0.005 < (np.asarray(picture) < 128).mean() < 0.1
    assert summary(done.folder)["page.jpg"]["layout"] == "3x4+1"
