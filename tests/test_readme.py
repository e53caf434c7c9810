"""The examples of the README and of the core's pages run as printed, and the docs' links lead somewhere."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import mhtl_cvx as mc
from mhtl_cvx import data, sources
from mhtl_cvx.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples/paper/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert found
    return found


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_readme_commands(tmp_path):
    shutil.copytree(ROOT / "examples" / "solvers", tmp_path / "examples" / "solvers")
    for line in "".join(blocks("README.md", "console")).splitlines():
        assert main(shlex.split(line.removeprefix("$ mhtl-cvx "))) == 0, line
    assert (tmp_path / "iris-10" / "report.html").exists()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_python_examples(page):
    names = {}
    exec("\n".join(blocks(page, "python")), names)
    assert names["solution"].meets(1e-9)


def test_the_reference_is_that_of_the_docstrings():
    page = runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == page, "run python docs/reference.py"
    for module in mc, mc.stability, mc.validation, data, sources:
        names = set(module.__all__) - {"__version__", "stability", "validation"}
        assert names <= set(re.findall(r"^### (\w+)$", page, re.MULTILINE))
    assert "`mhtl_cvx.Problem(X, y=None, *, source=None, lam=1.0," in page and "…)" not in page


def test_the_certificate_on_its_page(tmp_path):
    (tmp_path / "c.json").write_text(blocks("docs/certificate.md", "json")[0])
    assert mc.load("c.json").lower == 0.5625


def test_the_quick_start(capsys):
    runpy.run_path(str(ROOT / "examples" / "quickstart.py"), run_name="__main__")
    assert "checked again" in capsys.readouterr().out


def test_the_example_of_constraints(capsys):
    runpy.run_path(str(ROOT / "examples" / "constraints.py"), run_name="__main__")
    printed = capsys.readouterr().out
    free, *constrained = (float(lower) for lower in re.findall(r"(\S+) ≤ F\* ≤", printed))
    assert len(constrained) == 4
    assert free < min(constrained) and max(constrained) == constrained[-1]
    assert "to 0.1000" in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]
