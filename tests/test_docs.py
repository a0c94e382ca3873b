"""The docs' Python examples run as they stand, and their commands and links exist."""

import re
import shutil
from pathlib import Path

import pytest
import typer

from corotrace.cli import build_app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """Each fenced block, padded so that a traceback gives the page's own line numbers."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(rf"^```(?:{language})\n(.*?)^```", text, re.S | re.M)
    return ["\n" * text.count("\n", 0, match.start(1)) + match[1] for match in found]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_examples_run_in_order_beside_a_demo(page, demo, tmp_path, monkeypatch):
    shutil.copytree(demo.folder, tmp_path / "demo")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for source in blocks(page, "python"):
        exec(compile(source, page, "exec"), names)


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
