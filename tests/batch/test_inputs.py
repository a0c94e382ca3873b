import os
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.batch import OutputFolder, find_inputs, output_stems
from corotrace.errors import UsageError


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)


def find(*paths):
    return find_inputs(paths, lambda path: path.suffix.lower() == ".jpg", lambda path: path.suffix == ".dat")


def names(inputs):
    return [file.name for file in inputs.files]


def test_a_file_is_named_by_its_path_below_the_input_and_found_once(tmp_path):
    make(tmp_path, "in/a/x.JPG", "in/b/x.jpg", "in/心電圖 1.jpg", "in/notes.doc", "in/r.dat", "single.odd")
    found = find(tmp_path / "in", tmp_path / "single.odd", tmp_path / "in/b/x.jpg", tmp_path / "in/r.dat")
    assert names(found) == ["a/x.JPG", "b/x.jpg", "心電圖 1.jpg", "single.odd"]
    assert found.skipped == [("notes.doc", "not an ECG")]


def test_one_name_in_two_inputs_gets_the_folders_that_tell_them_apart(tmp_path):
    make(tmp_path, "2023/ecg/x.jpg", "2024/ecg/x.jpg", "2024/ecg/y.jpg")
    assert names(find(tmp_path / "2023/ecg", tmp_path / "2024/ecg")) == ["2023/ecg/x.jpg", "2024/ecg/x.jpg", "y.jpg"]


@pytest.mark.skipif(sys.platform != "linux", reason="makes links, a pipe and a name that is not UTF-8")
def test_loops_dead_links_pipes_and_stray_bytes_do_not_stop_the_walk(tmp_path):
    make(tmp_path, "sub/x.jpg")
    (tmp_path / os.fsdecode(b"caf\xe9.jpg")).touch()
    (tmp_path / "sub/up").symlink_to(tmp_path)
    (tmp_path / "alias").symlink_to(tmp_path / "sub")
    (tmp_path / "self.jpg").symlink_to(tmp_path / "self.jpg")
    os.mkfifo(tmp_path / "pipe.jpg")
    found = find(tmp_path)
    assert names(found) == ["caf%e9.jpg", "sub/x.jpg"]
    assert sorted(name for name, _ in found.skipped) == ["alias/", "pipe.jpg", "self.jpg", "sub/up/"]


@pytest.mark.parametrize("output", ["out", "."])
def test_results_inside_the_input_folder_are_not_inputs(tmp_path, output):
    make(tmp_path, "x.jpg", f"{output}/mine.jpg")
    out = OutputFolder(tmp_path / output, "clean", inputs=[tmp_path])
    before = names(find(tmp_path))
    out.write("sub/result.jpg", "x")
    assert names(find(tmp_path)) == before
    assert len(before) == 2


def test_results_are_inputs_to_a_search_that_does_not_hold_their_sources(tmp_path):
    make(tmp_path, "pages/x.jpg")
    for output in ("cleaned/LAD", "pages/cleaned"):
        OutputFolder(tmp_path / output, inputs=[tmp_path / "pages"]).write("x.jpg", "x")
    assert names(find(tmp_path / "cleaned")) == ["LAD/x.jpg"]
    assert names(find(tmp_path / "pages/cleaned")) == ["x.jpg"]


def test_a_missing_input_is_a_wrong_call(tmp_path):
    with pytest.raises(UsageError, match="no file or folder"):
        find(tmp_path / "typo")


def test_a_name_keeps_its_suffix_only_where_outputs_would_clash():
    stems = output_stems(["x.jpg", "x.pdf", "a/x.jpg", "summary.png", "y.1.png"], lambda stem: stem == "summary")
    assert stems == ["x.jpg", "x.pdf", "a/x", "summary.png", "y.1"]


@given(st.lists(st.from_regex(r"[xX](\.(jpg|JPG|pdf)){0,2}", fullmatch=True), unique=True))
def test_no_two_inputs_share_an_output_even_where_case_is_ignored(files):
    assert len({stem.casefold() for stem in output_stems(files, lambda _: False)}) == len(files)
