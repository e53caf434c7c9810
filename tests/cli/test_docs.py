"""The examples in the pages about the command line, data, other problems and transfer run as printed."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from mhtl_cvx.cli.app import build_app

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["command-line.md", "data.md", "explain.md", "neighbours.md", "transfer.md"])
def test_the_examples_run(page, cli):
    blocks = re.findall(r"```(console|python)\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)
    assert blocks
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        elif "error:" not in code:
            for arguments in re.findall(r"^\$ mhtl-cvx (.*)", code, re.MULTILINE):
                assert cli(*shlex.split(arguments)).status == 0


def test_every_option_of_solve_is_documented():
    parameters = typer.main.get_command(build_app("solve")).commands["solve"].params
    options = {name for parameter in parameters for name in parameter.opts if name.startswith("--")}
    assert options <= set(re.findall(r"--[a-z-]+", (DOCS / "command-line.md").read_text("utf-8")))
