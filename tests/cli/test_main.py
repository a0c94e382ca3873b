import signal
import subprocess
import sys
import time

import pytest

import corotrace
from corotrace.cli import COMMANDS, main


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as leaving:
            main([str(argument) for argument in arguments])
        return leaving.value.code, "".join(capsys.readouterr())

    return run


def test_the_exit_status_says_whether_all_some_or_none_gave_a_result(run, tmp_path, write_ecgs):
    good, bad = write_ecgs(tmp_path, "good.csv") / "good.csv", tmp_path / "bad.png"
    bad.touch()
    assert run("digitize", good, "-o", tmp_path / "out")[0] == 0
    status, said = run("digitize", good, bad, "-o", tmp_path / "out")
    assert status == 1
    assert "bad.png: the file is empty" in said
    assert run("digitize", bad, "-o", tmp_path / "out")[0] == 2


def test_a_wrong_call_gets_a_message_and_status_2(run, tmp_path):
    for arguments, words in [
        (("predict", tmp_path / "typo", "-o", tmp_path / "out"), "no file or folder"),
        (("clean", tmp_path, "-o", tmp_path / "out"), "no ECG in"),
        (("predict", tmp_path, "-o", __file__), "must be a folder"),
        (("digitize", tmp_path), "--output"),
    ]:
        status, said = run(*arguments)
        assert (status, words in said) == (2, True)
    assert not (tmp_path / "out").exists()


def test_predict_prints_its_answer_for_one_file(run, tmp_path, write_ecgs):
    status, said = run("predict", write_ecgs(tmp_path, "one.csv") / "one.csv", "-o", tmp_path / "out")
    assert status == 0
    assert all(words in said for words in ("one.csv: NOR", "LCX 0.", "bpm", "report.html"))


def test_help_names_every_command_and_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "corotrace", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert all(name in done.stdout for name in COMMANDS)
    assert not [name for name in ("numpy", "pandas", "jinja2", "fastapi") if f" {name}\n" in done.stderr]


def test_every_public_name_resolves():
    assert all(getattr(corotrace, name).__name__ == name for name in corotrace.__all__)


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_an_interrupted_run_resumes(run, tmp_path, write_ecgs, name):
    folder, out = write_ecgs(tmp_path / "in", "0.csv"), tmp_path / "out"
    for number in range(1, 50):
        (folder / f"{number}.csv").hardlink_to(folder / "0.csv")
    arguments = ["digitize", folder, "-o", out, "--jobs", "1"]
    with subprocess.Popen(
        [sys.executable, "-m", "corotrace", *arguments],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while len(list(out.glob("*.csv"))) < 3:
            assert process.poll() is None
            time.sleep(0.005)
        process.send_signal(getattr(signal, name))
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode in (130, -signal.SIGKILL)
    finished = {path: path.stat().st_mtime_ns for path in out.glob("*.csv")}
    assert run(*arguments)[0] == 0
    assert len(list(out.glob("*.csv"))) == 51
    assert sum(path.stat().st_mtime_ns != written for path, written in finished.items()) <= 1
