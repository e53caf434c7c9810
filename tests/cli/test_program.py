"""The program as a process: start-up, imports, signals."""

import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.report.symbols import spell_out_symbols
from tests.data import samples

HEAVY = {"cvxpy", "sklearn", "matplotlib"}
PROGRAM = [sys.executable, "-m", "mhtl_cvx"]


def imported(*arguments):
    """The exit status of Python on `arguments`, its standard error, and the packages that it loaded."""
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *map(str, arguments)], capture_output=True, text=True
    )
    lines = [line for line in done.stderr.splitlines() if line.startswith("import time:")]
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in lines}
    assert "mhtl_cvx" in packages
    return done.returncode, done.stderr, packages


def test_import_help_and_verify_load_nothing_heavy(tmp_path):
    mc.solve(mc.Problem([[0], [2]], [0, 0])).save(tmp_path / "c.json")
    for arguments in (
        ["-c", "import mhtl_cvx"],
        ["-m", "mhtl_cvx", "--help"],
        ["-m", "mhtl_cvx", "verify", tmp_path / "c.json"],
    ):
        status, _, packages = imported(*arguments)
        assert (status, packages & HEAVY) == (0, set())


def test_wide_data_are_refused_before_heavy_imports(tmp_path):
    (tmp_path / "wide.mat").write_bytes(
        samples.mat(fts=np.ones((1500, 800), "u1"), labels=np.arange(1500) % 2)
    )
    status, messages, packages = imported("-m", "mhtl_cvx", "solve", tmp_path / "wide.mat")
    assert (status, packages & (HEAVY | {"scipy"})) == (2, set())
    assert "800 columns" in messages and "--pca" in messages


def test_version_and_help(cli):
    assert cli("--version") == (0, f"mhtl-cvx {mc.__version__}\n", "")
    listing = cli("--help")
    assert listing.status == 0 and "solve" in listing.out and "verify" in listing.out
    assert "--drop-missing" in cli("solve", "-h").out
    assert cli("slove").status == 2


@pytest.mark.parametrize("command", ["", "solve", "verify", "assess", "conform", "stability"])
def test_help_gives_a_flag_no_value(command, cli):
    shown = cli(*command.split(), "--help").out
    assert "--help" in shown and "bool" not in shown.lower()


def test_a_legacy_code_page_gets_ascii_for_the_symbols(monkeypatch):
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", stream)
    spell_out_symbols()
    print("F(M) − F* ≤ λ‖LᵀL‖, β ≥ 10⁻⁶, Δ₁, rosé, я", end="", flush=True)
    shown = stream.buffer.getvalue().decode("cp1252")
    assert shown == r"F(M) - F* <= lambda||L^TL||, beta >= 10^-6, Delta_1, rosé, \u044f"


def test_an_example_runs_in_a_legacy_code_page():
    root = Path(__file__).parents[2]
    legacy = {**os.environ, "PYTHONIOENCODING": "cp1252", "PYTHONPATH": str(root)}
    shown = subprocess.check_output([sys.executable, root / "examples" / "quickstart.py"], env=legacy)
    assert b"<= F* <=" in shown and b"?" not in shown


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_exits_130_and_writes_nothing(tmp_path):
    eager = "from mhtl_cvx.cli import main, output; output.QUIET_SECONDS = 0.01; raise SystemExit(main())"
    command = [sys.executable, "-c", eager, "solve", "wine", "--method", "full", "--json", "--out", "c.json"]
    with subprocess.Popen(
        command,
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(
            signal.SIGINT, signal.SIG_DFL
        ),  # A background job inherits "ignore".
    ) as process:
        next(line for line in process.stderr if "SCS" in line)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=120)
    assert (process.returncode, json.loads(out)) == (130, {"error": "interrupted"})
    assert "Traceback" not in err
    assert not list(tmp_path.iterdir())


def test_an_ascii_terminal_gets_a_message_not_a_traceback(tmp_path):
    (tmp_path / "rosé.csv").write_text("a,é,label\n1,?,p\n2,3,q\n", encoding="utf-8")
    ascii_only = {**os.environ, "LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([*PROGRAM, "solve", tmp_path / "rosé.csv"], capture_output=True, env=ascii_only)
    assert done.returncode == 2 and b"--drop-missing" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs /dev/stdout")
def test_an_output_never_replaces_the_file_that_standard_output_goes_to(tmp_path):
    with open(tmp_path / "log", "w") as log:
        status = subprocess.call([*PROGRAM, "solve", "iris", "--out", "/dev/stdout"], stdout=log, stderr=log)
    assert status == 2 and "own output" in (tmp_path / "log").read_text()
