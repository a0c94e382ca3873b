import os
import shutil
from dataclasses import dataclass

import numpy as np
import pytest

from corotrace.batch import OutputFolder, fingerprint
from corotrace.errors import OutputError, UsageError


def test_a_later_run_replaces_its_own_files_even_in_a_copy_of_the_folder(tmp_path):
    OutputFolder(tmp_path / "out").write("sub/a.csv", "first")
    shutil.copytree(tmp_path / "out", tmp_path / "copy", copy_function=shutil.copy)
    os.utime(tmp_path / "copy/sub/a.csv", (1, 1))
    assert OutputFolder(tmp_path / "copy").write("sub/a.csv", "second").read_text() == "second"


def test_a_strangers_file_an_edited_one_and_an_input_are_never_replaced(tmp_path):
    out = OutputFolder(tmp_path)
    out.write("edited.csv", "ours")
    out.write("input.csv", "ours")
    (tmp_path / "edited.csv").write_text("mine!")
    (tmp_path / "stranger.csv").write_text("mine")
    out = OutputFolder(tmp_path, inputs=[tmp_path / "input.csv"])
    for name, words in [("stranger.csv", "not corotrace's"), ("edited.csv", "changed"), ("input.csv", "an input")]:
        before = (tmp_path / name).read_text()
        with pytest.raises(UsageError, match=words):
            out.write(name, "new")
        out.prune("", keep=[])
        assert (tmp_path / name).read_text() == before


def test_a_full_disk_leaves_the_old_file_and_no_draft(tmp_path):
    def until_full():
        yield b"half"
        raise OSError(28, "No space left on device")

    OutputFolder(tmp_path).write("a.csv", "old")
    with pytest.raises(OutputError, match=r"a\.csv: No space left"):
        OutputFolder(tmp_path).write("a.csv", until_full())
    assert (tmp_path / "a.csv").read_text() == "old"
    assert not list(tmp_path.rglob("*partial"))


def test_a_ledger_cut_in_mid_line_loses_only_that_line(tmp_path):
    OutputFolder(tmp_path).write("a.csv", "a")
    with next((tmp_path / ".corotrace").glob("*.jsonl")).open("a") as ledger:
        ledger.write('\n["b.csv", 1')
    OutputFolder(tmp_path).write("c.csv", "c")
    assert OutputFolder(tmp_path).record("a.csv") and OutputFolder(tmp_path).record("c.csv")


def test_pruning_takes_only_this_commands_stale_files(tmp_path):
    OutputFolder(tmp_path, "clean").write("figures/other.png", "x")
    out = OutputFolder(tmp_path, "study")
    for name in ("figures/old.png", "figures/new.png", "report.html"):
        out.write(name, "x")
    out.prune("figures", keep=["figures/new.png"])
    assert sorted(os.listdir(tmp_path / "figures")) == ["new.png", "other.png"]  # noqa: PTH208
    assert (tmp_path / "report.html").exists()


def test_nothing_is_written_outside_the_folder(tmp_path):
    with pytest.raises(OutputError):
        OutputFolder(tmp_path / "out").write("../a.csv", "x")


def test_a_fingerprint_sees_into_long_arrays_and_dataclasses():
    @dataclass(frozen=True)
    class Options:
        values: np.ndarray

    changed = np.zeros(10_000)
    changed[5_000] = 1
    assert fingerprint(Options(np.zeros(10_000))) == fingerprint(Options(np.zeros(10_000)))
    assert fingerprint(Options(np.zeros(10_000))) != fingerprint(Options(changed))
