"""The docs' examples run as they stand, and their commands and links exist."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer

from corotrace.cli import build_app, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


BLOCK = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.S | re.M)
# The whole catalogue on ten folds would take minutes.
QUICK = {"study": ["--models", "logistic,knn", "--folds", "3"]}


def run_commands(script):
    """A command whose input is not at hand shows a form, for the reader's own files."""
    for line in re.findall(r"^corotrace (?!demo|serve)(\w+ [^-].*)", script.replace("\\\n", " "), re.M):
        command, source, *rest = shlex.split(line, comments=True)
        if "--scheduler" not in rest and (source.startswith("demo/") or Path(source).exists()):
            with pytest.raises(SystemExit) as leaving:
                main([command, source, *rest, *QUICK.get(command, [])])
            assert leaving.value.code == 0, line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_in_order_beside_a_demo(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo.folder, tmp_path / "demo", ignore=shutil.ignore_patterns(".corotrace"))
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text(encoding="utf-8"), {"__name__": "__main__"}
    # Pages are slow to read, so only the first stays, and any that the text names.
    for picture in sorted(Path("demo/pages").iterdir())[1:]:
        if picture.name not in text:
            picture.unlink()
    for block in BLOCK.finditer(text):
        above = text[: block.start(2)]
        if block[1] == "python":  # Padded, so that a traceback gives the page's own line numbers.
            exec(compile("\n" * above.count("\n") + block[2], page, "exec"), names)
        elif block[1] == "sh":
            run_commands(block[2])
        elif named := re.search(r"Save this as `([^`]+)`[^`]*```toml\n$", above):
            Path(named[1]).write_text(block[2], encoding="utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_and_option_that_is_shown_exists(page):
    commands = typer.main.get_command(build_app()).commands
    text = page.read_text(encoding="utf-8").replace("\\\n", " ")
    for name, rest in re.findall(r"(?:^ *|`|\$ )corotrace (\w+)( [^`\n]*-[^`\n]*)", text, re.M):
        if options := set(re.findall(r"[ \[](--[a-z][a-z-]*|-[a-z]\b)", rest)) - {"--help", "-h"}:
            assert options <= {flag for each in commands[name].params for flag in each.opts + each.secondary_opts}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_within_the_project_leads_somewhere(page):
    targets = re.findall(r"\]\((?!\w+:|#)([^)#\s]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
