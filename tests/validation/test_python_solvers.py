"""Whatever a Python solver does on one case, the rest go on, and nothing is left running."""

import ctypes
import os
import subprocess
import sys
import threading
import time
import types

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import validation


def numbered(count):
    """Problems told apart by λ = 1, 2, ..., for each of which the source [[1]] is optimal."""
    return {f"p{k}": mc.Problem([[0], [0.5]], [0, 0], lam=k) for k in range(1, count + 1)}


def hang():
    print("about to hang")
    while True:
        pass


def misbehave(problem):
    return [
        lambda: 1 / 0,
        lambda: sys.exit(3),
        lambda: None,
        lambda: np.full((1, 1), np.nan),
        lambda: np.eye(2),
        input,
        lambda: os._exit(0),
        lambda: ctypes.string_at(0),
        hang,
        lambda: problem.source,
    ][int(problem.lam) - 1]()


def test_each_failure_is_confined_to_its_case():
    run = validation.conform(misbehave, tier="own", extra=numbered(10), time_limit=2)
    expected = [
        ("crashed", "ZeroDivisionError"),
        ("crashed", "SystemExit: 3"),
        ("bad-output", "None"),
        ("bad-output", "NaN"),
        ("bad-output", "wrong shape"),
        ("crashed", "EOFError"),
        ("crashed", "exited with status 0"),
        ("crashed", "SIGSEGV"),
        ("timed-out", "time limit of 2 s"),
        ("passed", "optimal"),
    ]
    for result, (status, words) in zip(run.cases, expected, strict=True):
        assert result.status == status and words in result.reason
    assert "1 / 0" in run["p1"].output and "about to hang" in run["p9"].output
    assert not run.passed and run.causes == ()


def test_a_closure_runs_and_its_children_are_ended(tmp_path, has_ended, capfd):
    record = tmp_path / "pids"

    def solver(problem):
        child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
        record.write_text(f"{os.getpid()} {child.pid}")
        os.write(1, b"noise" * 100_000)
        return problem.source

    assert validation.conform(solver, tier="own", extra=numbered(1)).passed
    assert all(has_ended(int(pid)) for pid in record.read_text().split())
    assert capfd.readouterr() == ("", "")


def test_a_solver_from_a_module_that_cannot_be_imported_is_sent_whole(monkeypatch):
    module = types.ModuleType("only_in_memory")
    exec("def solve(problem): return problem.source", vars(module))
    monkeypatch.setitem(sys.modules, module.__name__, module)
    assert validation.conform(module.solve, tier="own", extra=numbered(1)).passed


def test_an_interrupt_ends_the_worker(tmp_path, has_ended):
    record = tmp_path / "pid"

    def interrupt(stage):
        if stage.startswith("p2"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        validation.conform(
            lambda _: record.write_text(str(os.getpid())), tier="own", extra=numbered(2), progress=interrupt
        )
    assert has_ended(int(record.read_text()))


def test_a_solver_that_cannot_be_sent_runs_without_isolation():
    lock = threading.Lock()

    def solver(problem):
        with lock:
            return problem.source

    with pytest.raises(mc.InputError, match="isolate=False"):
        validation.conform(solver)
    assert validation.conform(solver, tier="own", extra=numbered(1), isolate=False).passed


def test_a_late_answer_fails_without_isolation_too():
    run = validation.conform(
        lambda p: time.sleep(0.02) or p.source, tier="own", extra=numbered(1), time_limit=0.01, isolate=False
    )
    assert run["p1"].status == "timed-out"


@pytest.mark.parametrize(
    ("solver", "message"),
    [
        ("math", "MODULE:FUNCTION"),
        ("absent.py:f", "no file"),
        ("math:pi", "not a function"),
        (3, "a function"),
    ],
)
def test_a_solver_that_cannot_be_loaded_is_bad_input(solver, message):
    with pytest.raises(mc.InputError, match=message):
        validation.conform(solver, isolate=False)
