"""A solve among other threads, forks and signals, and a conic solver that must be stopped."""

import contextlib
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import cvxpy
import numpy as np
import pytest
import scs
from threadpoolctl import threadpool_info

import mhtl_cvx as mc
from mhtl_cvx.solver import backends


@pytest.fixture(scope="module")
def problem(iris30):
    return mc.Problem(*iris30, lam=0.01)


@contextlib.contextmanager
def another_thread_solving(problem):
    begun, go_on = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(mc.solve, problem, progress=lambda _: (begun.set(), go_on.wait()))
        begun.wait()
        try:
            yield
        finally:
            go_on.set()
    assert solving.result().meets(1e-9)


def test_the_wait_for_another_solve_counts(problem):
    with another_thread_solving(problem), pytest.raises(mc.NotCertifiedError, match="time limit") as caught:
        mc.solve(problem, time_limit=0.2)
    assert caught.value.solution.info["seconds"] >= 0.2
    assert caught.value.solution.upper == pytest.approx(problem.objective(problem.source))


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info()]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_while_another_thread_solves(problem):
    expected = mc.solve(problem).upper, blas_threads()
    with another_thread_solving(problem), multiprocessing.get_context("fork").Pool(1) as pool:
        upper = pool.apply_async(mc.solve, [problem]).get(60).upper
        assert (upper, pool.apply(blas_threads)) == expected


def test_only_the_solvers_own_lines_are_dropped(problem, monkeypatch, capsys):
    real = scs.SCS.solve

    def noisy(*arguments, **options):
        print("from the solver")
        with ThreadPoolExecutor(1) as pool:
            pool.submit(print, "from another thread").result()
        return real(*arguments, **options)

    monkeypatch.setattr(scs.SCS, "solve", noisy)
    mc.solve(problem)
    print("afterwards")
    assert capsys.readouterr().out == "from another thread\nafterwards\n"


@pytest.mark.skipif("SDPA" not in cvxpy.installed_solvers(), reason="needs the bench extra")
def test_what_sdpa_prints_is_dropped(capfd):
    assert mc.solve(mc.Problem([[0], [2]], [0, 0]), solver="SDPA").info["solvers"] == ("SDPA",)
    assert capfd.readouterr() == ("", "")


def test_a_child_process_gives_the_same_answer(problem, monkeypatch):
    here = mc.solve(problem, method="full")
    monkeypatch.setattr(backends, "SMALL_MODEL", 0)
    monkeypatch.setattr(backends, "_here", None)
    assert mc.solve(problem, method="full").M.tobytes() == here.M.tobytes()


def test_a_path_object_in_the_import_path_does_not_stop_the_child(problem, monkeypatch, tmp_path):
    monkeypatch.setattr(backends, "SMALL_MODEL", 0)
    monkeypatch.setattr(sys, "path", [*sys.path, tmp_path])
    assert mc.solve(problem, method="full").meets(1e-9)


def call_of_another_solver(problem, P=None):
    P = problem.terms.linear_part if P is None else P
    terms = problem.terms.take(*problem.terms.indices())
    data = terms, problem.loss_function, problem.penalty_function, P, problem.feasible
    return backends.ConicCall(data, "OTHER", 1e-4, 10, np.inf)


def child_imports_as_cvxpy(source, monkeypatch, folder):
    """This process has imported the real one already."""
    (folder / "cvxpy.py").write_text(source)
    monkeypatch.syspath_prepend(folder)


@pytest.mark.parametrize(
    ("ending", "status"),
    [("os._exit(3)", "failed (status 3)"), ("os.kill(os.getpid(), 9)", "failed (signal 9)")],
    ids=["as abort does on Windows", "by a signal"],
)
def test_a_crash_of_the_child_is_a_failed_answer(problem, monkeypatch, tmp_path, ending, status):
    child_imports_as_cvxpy(f"import os; {ending}", monkeypatch, tmp_path)
    assert backends.solve(call_of_another_solver(problem)) == backends.Answer(status)


def test_a_child_that_cannot_reply_is_an_error(problem, monkeypatch, tmp_path):
    child_imports_as_cvxpy("raise ValueError(lambda: 'no pickle holds this')", monkeypatch, tmp_path)
    with pytest.raises(RuntimeError, match=r"(?s)process for OTHER failed.*pickle"):
        backends.solve(call_of_another_solver(problem))


def test_a_fault_in_the_child_reaches_the_caller(problem):
    with pytest.raises(ValueError, match="dimensions"):
        backends.solve(call_of_another_solver(problem, P=np.eye(problem.d + 1)))


def test_a_large_model_is_stopped_at_the_time_limit(monkeypatch):
    rng, children, real = np.random.default_rng(0), [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: children.append(real(*a, **k)) or children[-1])
    problem = mc.from_rules(rng.normal(size=(240, 18)), np.arange(240) % 2)
    with pytest.raises(mc.NotCertifiedError, match="time limit") as caught:
        mc.solve(problem, method="full", solver="CLARABEL", time_limit=1.5)
    assert caught.value.solution.info["statuses"] == ("stopped",)
    assert children[-1].poll() is not None
    assert 0 < caught.value.solution.lower <= mc.solve(problem).upper


@pytest.fixture
def ctrl_c_inside_scs(monkeypatch, interruptible):
    """SCS's first run would not end, and gets a SIGINT. Gives the statuses of its runs."""
    real, options, statuses = scs.SCS.solve, backends._options, []
    endless = {"eps_abs": 0.0, "eps_rel": 0.0, "max_iters": 10**8}

    def interrupted(*arguments, **keywords):
        if not statuses:
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        result = real(*arguments, **keywords)
        statuses.append(result["info"]["status_val"])
        return result

    monkeypatch.setattr(scs.SCS, "solve", interrupted)
    monkeypatch.setattr(backends, "_options", lambda call: options(call) | ({} if statuses else endless))
    return statuses


def test_ctrl_c_inside_scs(problem, ctrl_c_inside_scs):
    with pytest.raises(KeyboardInterrupt):
        mc.solve(problem, method="full")
    assert ctrl_c_inside_scs == [-5]


def test_ctrl_c_reaches_the_main_thread_and_not_the_solving_one(problem, ctrl_c_inside_scs):
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(mc.solve, problem, method="full")
        with pytest.raises(KeyboardInterrupt):
            solving.result(60)
    assert solving.result().meets(1e-9) and ctrl_c_inside_scs[0] == -5


def test_ctrl_c_runs_the_users_handler(problem, ctrl_c_inside_scs):
    seen = []
    before = signal.signal(signal.SIGINT, lambda *_: seen.append(1))
    try:
        assert mc.solve(problem, method="full").meets(1e-9)
    finally:
        signal.signal(signal.SIGINT, before)
    assert seen == [1] and ctrl_c_inside_scs[0] == -5
