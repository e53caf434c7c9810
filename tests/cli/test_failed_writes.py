"""A file that cannot be written costs neither the summary nor the other files."""

import errno
import os
from pathlib import Path

import pytest

import mhtl_cvx as mc
from mhtl_cvx.data import write_matrix

SOLVE = "solve two.csv --lam 1 --margins 1 2 --out c.json --metric-out M.csv --factor-out L.csv"
SWEEP = "stability two.csv --lam 1 --margins 1 2 --n 2 --no-scan --out sweep"


@pytest.fixture
def no_room_for(cli, monkeypatch):
    """Fills the disk for the files whose paths hold a given text."""
    Path("two.csv").write_text("0,a\n2,a\n")
    replace = os.replace

    def fill(text):
        def failing(source, target):
            if text in os.path.relpath(target):
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(source, target)

        monkeypatch.setattr(os, "replace", failing)

    return fill


@pytest.mark.parametrize(
    ("arguments", "lost", "kept", "summary"),
    [
        (SOLVE, "c.json", ["M.csv", "L.csv"], "written   M.csv, L.csv"),
        (SOLVE, "M.csv", ["c.json", "L.csv"], "written   c.json, L.csv"),
        (SWEEP, "report.json", ["sweep/report.html"], "Replacing one of 2"),
        (SWEEP, "batches", ["sweep/report.html", "sweep/report.json"], "Replacing one of 2"),
        ("conform --case iris --export cases", "iris.mat", ["cases/iris.npz", "cases/index.json"], "1 file"),
    ],
)
def test_the_rest_is_written_and_shown(arguments, lost, kept, summary, cli, no_room_for):
    no_room_for(lost)
    run = cli(*arguments.split())
    assert run.status == 2 and summary in run.out
    assert lost in run.err and "No space left" in run.err
    assert all(map(os.path.isfile, kept)) and not list(Path().rglob("*.partial"))
    assert "error" not in cli(*arguments.split(), "--json").json


def test_a_certificate_beyond_the_limits_of_its_format(cli, no_room_for, monkeypatch):
    def refuse(*_, **__):
        raise mc.InputError("it is too large")

    monkeypatch.setattr(mc.Solution, "save", refuse)
    run = cli(*SOLVE.split())
    assert run.status == 2 and "written   M.csv, L.csv" in run.out
    assert "cannot write c.json: it is too large" in run.err


def test_outside_a_command_a_failed_write_is_raised(cli, no_room_for):
    no_room_for("M.csv")
    cli(*SOLVE.split())
    with pytest.raises(mc.InputError, match="No space left"):
        write_matrix("M.csv", [[1.0]])
