"""A correction from the moment it is made to the runs that use it."""

import json
import shutil

import numpy as np
import pytest
from PIL import Image

import corotrace
from corotrace.batch import InputFile, OutputFolder
from corotrace.errors import InputError, OutputError
from corotrace.paper import sheet
from corotrace.paper.correction import Stated
from corotrace.reading import ReadOptions
from corotrace.workflows.record import find_run
from corotrace.workflows.review import OpenFile


def opened(path, **options):
    return OpenFile(InputFile(str(path), path.name), ReadOptions(**options))


def reject(path, **options):
    file = opened(path, **options)
    file.save(file.judged(1, "rejected"))
    return file


def test_a_page_is_traced_again_only_for_a_new_turn_and_an_edit_withdraws_its_acceptance(
    tmp_path, printed_page, monkeypatch
):
    Image.fromarray(np.rot90(printed_page)).save(path := tmp_path / "page.png", compress_level=1)
    file, turns, trace = opened(path), [], sheet.trace_picture
    monkeypatch.setattr(sheet, "trace_picture", lambda *given: turns.append(given[1].quarter_turns) or trace(*given))

    file.save(file.restated(1, Stated(quarter_turns=1)))
    file.save(file.stroked(1, 0, [30, 40], None))
    file.save(file.judged(1, "accepted"))
    assert file.show()[0].line.verdict == "accepted"
    file.save(file.restated(1, Stated(quarter_turns=1, mm_per_mv=5)))
    assert (file.correction().review(1).verdict, len(file.correction().review(1).strokes)) == (None, 1)
    assert json.loads(file.show()[0].view)["editing"]["page"]["mm_per_mv"] == 5
    assert turns.count(1) == 1
    assert file.restated(1, Stated(quarter_turns=3)).ecgs == {}
    file.save(file.discarded(1))
    assert list(tmp_path.iterdir()) == [path]


def test_later_runs_use_a_correction_and_say_so(tmp_path, write_ecgs):
    folder = write_ecgs(tmp_path / "in", "a.csv", "b.csv", "c.csv")
    corotrace.predict(folder, tmp_path / "out", jobs=1)
    reject(folder / "a.csv")
    accepted = opened(folder / "b.csv")
    accepted.save(accepted.judged(1, "accepted"))
    again = corotrace.predict(folder, tmp_path / "out", jobs=1)
    assert again.resumed == 1
    assert (again.rows[0].status, again.rows[0].reason) == ("failed", "rejected in review")
    assert "a saved correction was applied" in again.rows[1].reason


def test_a_correction_is_not_applied_to_other_content_of_the_same_name(tmp_path, write_ecgs):
    write_ecgs(tmp_path, "a.csv", "b.csv")
    reject(tmp_path / "a.csv")
    (tmp_path / "b.csv").replace(tmp_path / "a.csv")
    (found,) = corotrace.read(tmp_path / "a.csv")
    assert (found.status, found.corrected) == ("check", False)
    assert "has changed since its correction" in found.reason


def test_in_a_folder_of_corrections_one_follows_its_page_to_any_name(tmp_path, write_ecgs):
    write_ecgs(tmp_path, "a.csv")
    reject(tmp_path / "a.csv", corrections=tmp_path / "corrections")
    moved = (tmp_path / "a.csv").rename(tmp_path / "b.csv")
    with pytest.raises(InputError, match="rejected in review"):
        corotrace.read(moved, corrections=tmp_path / "corrections")


def test_a_correction_that_cannot_be_written_names_the_way_out(tmp_path, write_ecgs):
    (write_ecgs(tmp_path, "a.csv") / "a.csv.corotrace.json").mkdir()
    with pytest.raises(OutputError, match=r"not saved.*--corrections DIR"):
        reject(tmp_path / "a.csv")


def test_a_run_is_found_again_after_it_has_moved_with_its_inputs(tmp_path, write_ecgs):
    corotrace.digitize(write_ecgs(tmp_path / "old/in", "a.csv"), tmp_path / "old/out", speed=50)
    run = find_run(shutil.move(tmp_path / "old", tmp_path / "new") / "out")
    assert (run.command, run.inputs, run.keywords["speed"]) == ("digitize", [str(tmp_path / "new/in")], 50)
    assert [(file.path, rows[0][0]) for file, rows in run.files] == [(tmp_path / "new/in/a.csv", "ok")]


def test_a_record_of_format_version_1_still_opens(tmp_path):
    record = """{"format_version": 1, "folder": "/out", "command": "predict", "inputs": ["/in"],
        "keywords": {"gain": 5},
        "files": [["/in/a.jpg", "a.jpg", [["check", "a doubt", "LAD", [0.1, 0.8, 0.1, 0.2]]]]]}"""
    OutputFolder(tmp_path).store("run").put("record", record.encode())
    ((file, rows),) = find_run(tmp_path).files
    assert (file.name, rows) == ("a.jpg", [["check", "a doubt", "LAD", [0.1, 0.8, 0.1, 0.2]]])
