"""The docs' commands and examples run and print what is shown, and their links lead somewhere."""

import importlib.util
import pkgutil
import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import typer

import mhtl_cvx as mc
from mhtl_cvx import data, sources
from mhtl_cvx.cli import commands, main
from mhtl_cvx.cli.app import build_app

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("*.md")), ROOT / "examples/paper/README.md", *sorted(ROOT.glob("docs/*.md"))]

USERS_FILES = {
    "train.csv": "a,b,label\n0,0,x\n1,0,x\n0,2,y\n",
    "new.csv": "b,label,a\n1,y,3\n",
    "test.csv": "a,b\n0,1\n",
    "site_a.csv": "sample,a,b,label\nA1,0,0,x\nA2,1,0.5,x\nA3,0.5,2,y\nA4,1.5,3,y\n",
    "site_b.csv": "b,a,sample,label\n0.2,0,B1,x\n0,1,B2,x\n2.5,1,B3,y\n3,0.5,B4,y\n",
    "held_out.csv": "sample,a,b,label\nC1,0.5,0,x\nC2,0,2.5,y\n",
}
"""The files that the pages take to be the reader's own."""

NUMBER = re.compile(r"[-+]?\d[\d,]*(\.\d+)?(e[-+]?\d+)?")


def blocks(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    return [(language, code) for language, code in found if language in languages]


def pages_with(*languages):
    pages = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", pages, ids=[str(page.relative_to(ROOT)) for page in pages])


def words(text):
    """The last digits of a bound, and every time, differ between machines."""
    return " ".join(NUMBER.sub("#", text).split())


def run_commands(code, capfd):
    for command, shown in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", code, re.MULTILINE):
        program, *arguments = shlex.split(command, comments=True)
        if program == "mhtl-cvx":
            expected = 2 if shown.startswith("error:") else 1 if "FAILED" in shown else 0
            assert main(arguments) == expected, command
        elif shutil.which(program):
            subprocess.run(command, shell=True, check=True)
        else:
            pytest.skip(f"needs {program}")
        printed = words("".join(capfd.readouterr()))
        for part in re.split("[…\n]", shown):
            assert words(part) in printed, command


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    """An empty folder, but for the examples and the reader's files."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(ROOT / "examples" / "solvers", tmp_path / "examples" / "solvers")
    for name, text in USERS_FILES.items():
        Path(name).write_text(text)
    wine = data.load_dataset("wine")
    np.savetxt("wine.data", np.column_stack([wine.y.astype(int) + 1, wine.X]), fmt="%g", delimiter=",")


@pages_with("console", "python")
def test_the_examples_run_and_print_what_is_shown(page, capfd):
    """A block of text after a block of Python is what that prints."""
    names = {}
    printed = None
    for language, code in blocks(page, "console", "python", "text"):
        if language == "console":
            run_commands(code, capfd)
        elif language == "python":
            exec(code, names)
        elif printed:
            assert printed == code
        printed = capfd.readouterr().out if language == "python" else None


def test_a_command_that_prints_something_else_is_caught(capfd):
    with pytest.raises(AssertionError):
        run_commands("$ mhtl-cvx --version\nanother program\n", capfd)


@pages_with("sh")
def test_the_long_commands_name_scripts_that_exist(page):
    """They install the package or run for minutes. Other tests run their parts."""
    for _, code in blocks(page, "sh"):
        assert all(importlib.util.find_spec(module) for module in re.findall(r"python -m (\S+)", code))
        assert all((ROOT / path).exists() for path in re.findall(r"examples/[\w/.]+", code))


@pytest.mark.parametrize("command", [module.name for module in pkgutil.iter_modules(commands.__path__)])
def test_every_option_is_documented(command):
    pages = ROOT.glob("docs/command-line.md" if command == "solve" else "docs/*.md")
    documented = re.findall(r"--[a-z-]+", "".join(page.read_text("utf-8") for page in pages))
    parameters = typer.main.get_command(build_app(command)).commands[command].params
    options = {name for parameter in parameters for name in parameter.opts if name.startswith("--")}
    assert options <= set(documented)


def test_the_reference_is_that_of_the_docstrings():
    page = runpy.run_path(str(ROOT / "docs" / "reference.py"))["page"]()
    assert (ROOT / "docs" / "reference.md").read_text("utf-8") == page, "run python docs/reference.py"
    for module in mc, mc.stability, mc.validation, data, sources:
        names = set(module.__all__) - {"__version__", "stability", "validation"}
        assert names <= set(re.findall(r"^### (\w+)$", page, re.MULTILINE))
    assert "`mhtl_cvx.Problem(X, y=None, *, source=None, lam=1.0," in page and "…)" not in page


def test_the_certificates_on_their_page():
    for (_, code), optimum in zip(blocks(ROOT / "docs/certificate.md", "json"), (0.5625, 0.25), strict=True):
        Path("c.json").write_text(code)
        assert mc.load("c.json").lower == optimum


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
