"""Every example in the README and the manual runs, page by page, in an empty folder."""

import re
import shlex
from pathlib import Path

import pytest
from typer.testing import CliRunner

from jaxphase.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SLOW = ("diffraction", "gallery")
BLOCK = re.compile(r'^```(\w*)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * (page.stem in SLOW), id=page.name) for page in PAGES],
)
def test_examples_run(page, tmp_path, monkeypatch):
    """A block with a title is a file. `python` blocks share their names; `$ jaxphase` lines are run."""
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, title, code in BLOCK.findall(page.read_text(encoding="utf-8")):
        if title:
            Path(title).write_text(code, encoding="utf-8")
        elif language == "python":
            exec(compile(code, page.name, "exec"), names)
        elif language == "console":
            for line in re.findall(r"^\$ jaxphase (.*)", code.replace("\\\n", " "), re.MULTILINE):
                run = CliRunner().invoke(app, shlex.split(line, comments=True), catch_exceptions=False)
                assert run.exit_code == 0, f"jaxphase {line}\n{run.output}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [link for link in links if not (page.parent / link).exists()] == []
