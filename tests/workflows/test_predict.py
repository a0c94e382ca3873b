import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import corotrace
from corotrace.ecg import Ecg
from corotrace.formats.writers import signal_csv
from corotrace.synth.simulate import simulate

P = ["p_NOR", "p_LAD", "p_LCX", "p_RCA"]


def test_each_bad_input_fails_with_a_reason_and_no_numbers_and_the_rest_are_read(tmp_path, write_ecgs, printed_page):
    folder, rng = write_ecgs(tmp_path / "in", "good.csv"), np.random.default_rng(0)
    Image.fromarray(printed_page).save(folder / "page.png")
    Image.new("RGB", (1400, 1000), "white").save(folder / "blank.png")
    Image.fromarray(rng.integers(256, size=(30, 40, 3), dtype=np.uint8)).resize((1200, 900)).save(folder / "view.jpg")
    (folder / "cut.png").write_bytes((folder / "page.png").read_bytes()[:3000])
    (folder / "empty.pdf").touch()
    (folder / "flat.csv").write_bytes(signal_csv(Ecg(np.zeros((12, 5000)))))
    (folder / "noise.csv").write_bytes(signal_csv(Ecg(rng.normal(0, 0.2, (12, 5000)))))
    done = corotrace.predict(folder, tmp_path / "out")
    table = pd.read_csv(done.folder / "predictions.csv", index_col="file")
    assert list(table) == ["status", "reason", "predicted", *P]
    bad = table.drop(["good.csv", "page.png"])
    assert list(bad.status) == ["failed"] * 6
    assert bad[["predicted", *P]].isna().all(axis=None)
    assert not bad.reason.str.contains("unexpected").any()
    assert table.loc[["good.csv", "page.png"], P].notna().all(axis=None)
    assert done.exit_status == 1


def test_the_frames_are_the_files_and_the_heart_rate_is_the_simulated_one(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/007, 'a'.csv").write_bytes(signal_csv(simulate("LAD", 3, heart_rate_bpm=84)))
    (tmp_path / "in/z.png").touch()
    done = corotrace.predict(tmp_path / "in", tmp_path / "out")
    pd.testing.assert_frame_equal(done.measurements, pd.read_csv(done.folder / "measurements.csv"), check_dtype=False)
    pd.testing.assert_frame_equal(done.predictions[P], pd.read_csv(done.folder / "predictions.csv")[P])
    assert done.measurements.heart_rate_bpm[0] == pytest.approx(84, abs=3)
    assert done.predictions[P].iloc[0].idxmax() == "p_LAD"


def test_a_repeat_reads_nothing_but_follows_renames_changes_and_deleted_results(tmp_path, write_ecgs):
    folder, out = write_ecgs(tmp_path / "in", "a.csv", "b.csv"), tmp_path / "out"
    first = corotrace.predict(folder, out)
    written = first.report.stat().st_mtime_ns
    assert corotrace.predict(folder, out).resumed == 2
    assert first.report.stat().st_mtime_ns == written

    (out / "measurements.csv").unlink()
    assert corotrace.predict(folder, out).resumed == 2
    assert (out / "measurements.csv").exists()

    (folder / "a.csv").rename(folder / "c.csv")
    shutil.copyfile(write_ecgs(tmp_path / "other", "x.csv", "y.csv", "z.csv") / "z.csv", folder / "b.csv")
    assert corotrace.predict(folder, out).resumed == 1
    table = pd.read_csv(out / "predictions.csv", index_col="file")
    assert list(table.loc["c.csv", P]) == list(first.rows[0].probabilities)
    assert list(table.loc["b.csv", P]) != list(first.rows[1].probabilities)
    assert len(list((out / ".corotrace" / "predict").iterdir())) == 2


def test_a_changed_signal_file_behind_an_unchanged_header_is_read_again(tmp_path, write_ecgs):
    corotrace.digitize(write_ecgs(tmp_path / "in", "a.csv"), tmp_path / "wfdb", format="wfdb")
    assert [corotrace.predict(tmp_path / "wfdb/a.hea", tmp_path / "out").resumed for _ in range(2)] == [0, 1]
    (tmp_path / "wfdb/a.dat").write_bytes((tmp_path / "wfdb/a.dat").read_bytes()[::-1])
    assert corotrace.predict(tmp_path / "wfdb/a.hea", tmp_path / "out").resumed == 0


def test_a_sheet_gives_a_row_for_each_of_its_rows_and_a_note_is_no_sheet(tmp_path, write_ecgs):
    by_folder = corotrace.predict(write_ecgs(tmp_path / "in", "a.csv", "b.csv"), tmp_path / "out")
    (tmp_path / "cohort.csv").write_text("File;Label\nin\\b.csv;LAD\nin/absent.csv;NOR\nin/a.csv;NOR\n")
    second, absent, first = corotrace.predict(tmp_path / "cohort.csv", tmp_path / "out").rows
    assert [first.probabilities, second.probabilities] == [row.probabilities for row in by_folder.rows]
    assert (second.file, absent.status) == ("in\\b.csv", "failed")

    (tmp_path / "note.csv").write_text("The export failed.\nPlease try again.\n")
    assert "no lead names" in corotrace.predict(tmp_path / "note.csv", tmp_path / "out").rows[0].reason


def test_an_edited_table_is_not_replaced(tmp_path, write_ecgs):
    folder, out = write_ecgs(tmp_path / "in", "a.csv"), tmp_path / "out"
    corotrace.predict(folder, out)
    pd.read_csv(out / "predictions.csv").assign(label="LAD").to_csv(out / "predictions.csv")
    with pytest.raises(corotrace.UsageError, match="was changed after"):
        corotrace.predict(folder, out)


def test_a_model_of_clinical_columns_answers_for_each_row_of_a_sheet(tmp_path, write_ecgs):
    rng = np.random.default_rng(0)
    ill = np.arange(120) % 2
    cohort = {"label": np.where(ill, "CAD", "none"), "troponin": rng.normal(2 * ill), "age": rng.normal(60, 9, 120)}
    pd.DataFrame(cohort).to_csv(tmp_path / "cohort.csv", index=False)
    corotrace.run_study(tmp_path / "cohort.csv", tmp_path / "study", models=["logistic"], folds=3)
    (tmp_path / "new.csv").write_text("Age;Troponin\n60;3,5\n60;-1,5\n60;high\n")
    done = corotrace.predict(tmp_path / "new.csv", tmp_path / "out", model=tmp_path / "study/model")
    assert list(done.predictions.predicted) == ["CAD", "none", ""]
    assert "high" in done.rows[2].reason
    with pytest.raises(corotrace.UsageError, match=r"one sheet with: .*troponin"):
        corotrace.predict(write_ecgs(tmp_path / "in", "a.csv"), tmp_path / "out", model=tmp_path / "study/model")
