"""Naming a conic solver, and running it so that it can be stopped and prints nothing.

A solver cannot be interrupted while it sets up, and some print from C. So large models, and solvers other
than the two that are known here, run in a child process.
"""

from __future__ import annotations

import collections
import contextlib
import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError
from mhtl_cvx.limits import model_bytes
from mhtl_cvx.solver.threads import UNFORKED

KNOWN = ("SCS", "CLARABEL")
"""These come with CVXPY, and obey a time limit."""

SMALL_MODEL = 40e6
"""Bytes. Up to here a model is set up in about the second that a child process takes to start."""

GRACE = 0.5
"""Seconds after the time limit in which a child may still hand in what its solver had reached."""

SCS_INTERRUPTED = -5


class Job(NamedTuple):
    data: tuple[Any, ...]
    """The arguments of `sdp.formulate`."""
    solver: str
    accuracy: float
    steps: int
    seconds: float


class Answer(NamedTuple):
    status: str
    values: tuple[Floats, Floats, Floats | None] | None = None
    """M, and the dual values of the cone and of the hinges. Neither they nor the status are evidence."""


def solver_name(name: Any) -> str:
    """CVXPY's name for an installed solver that handles SDPs."""
    key = name.upper() if isinstance(name, str) else ""
    if key in KNOWN:  # Listing the others imports every solver.
        return key
    with UNFORKED:
        import cvxpy as cp
        from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC

        installed = cp.installed_solvers()
    cones = {known: solver.SUPPORTED_CONSTRAINTS for known, solver in SOLVER_MAP_CONIC.items()}
    usable = sorted(known for known in installed if any("PSD" in c.__name__ for c in cones.get(known, ())))
    if key in usable:
        return key
    fault = "cannot solve semidefinite programs" if key in installed else "is not installed"
    raise InputError(f"solver {name!r} {fault}. Choose one of {', '.join(usable)}.")


def solve(job: Job) -> Answer:
    if job.solver not in KNOWN or model_bytes(len(job.data[0]), len(job.data[2])) > SMALL_MODEL:
        return _in_child(job)
    while True:
        with UNFORKED, _silence_this_thread():
            answer = _here(job)
        if answer.status != "interrupted":
            return answer
        # SCS took the signal for itself. Pass it on; if this thread is not stopped by it, start again.
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        else:
            signal.raise_signal(signal.SIGINT)


def _options(job: Job) -> dict[str, Any]:
    seconds = max(job.seconds, 1e-3)
    if job.solver == "SCS":
        accuracy = dict.fromkeys(("eps_abs", "eps_rel"), job.accuracy)
        limits = {"max_iters": job.steps, "time_limit_secs": 0.0 if math.isinf(seconds) else seconds}
        return {**accuracy, **limits, "linear_solver": "qdldl"}  # Its default varies with the machine.
    if job.solver == "CLARABEL":
        accuracy = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), min(job.accuracy, 1e-8))
        return {**accuracy, "direct_solve_method": "qdldl", "max_threads": 1, "time_limit": seconds}
    return {}


def _here(job: Job) -> Answer:
    import cvxpy as cp  # It takes a second.

    from mhtl_cvx import sdp

    model, interrupted = sdp.formulate(*job.data), []

    def unpack_quietly(result: Any, chain: Any, inverse_data: Any) -> None:
        """CVXPY's own warns of inaccuracy, and only the whole process could be made to ignore that."""
        interrupted.append(job.solver == "SCS" and result["info"]["status_val"] == SCS_INTERRUPTED)
        solution = chain.invert(result, inverse_data)
        if solution.status in cp.settings.ERROR:
            raise cp.SolverError
        model.problem.unpack(solution)

    vars(model.problem)["unpack_results"] = unpack_quietly
    try:
        model.problem.solve(solver=job.solver, warm_start=False, **_options(job))
    except BaseException as error:
        # Clarabel's panic has no class to name, and SCS reports a failed factorisation as a ValueError.
        gave_way = type(error).__name__ == "PanicException" or str(error).startswith("ScsWork allocation")
        if not (isinstance(error, cp.SolverError) or gave_way):
            raise
        return Answer("interrupted" if any(interrupted) else f"failed ({type(error).__name__})")
    M, Z, pull = model.M.value, model.cone.dual_value, 0 if model.hinges is None else model.hinges.dual_value
    if not all(value is not None and np.isfinite(value).all() for value in (M, Z, pull)):
        return Answer(str(model.problem.status))
    values = np.asarray(M), np.asarray(Z), None if model.hinges is None else np.ravel(pull)
    return Answer(str(model.problem.status), values)


class _Filter:
    """A stream without what one thread writes. SCS prints its failures, whatever it is told."""

    recent: ClassVar[collections.deque[_Filter]] = collections.deque(maxlen=64)
    """Kept alive, since `print` in another thread may be using one without holding a reference."""

    def __init__(self, stream: Any) -> None:
        self.stream, self.silenced = stream, threading.get_ident()
        self.recent.append(self)

    def write(self, text: str) -> Any:
        return len(text) if threading.get_ident() == self.silenced else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def _silence_this_thread() -> Iterator[None]:
    quiet = _Filter(sys.stdout)
    sys.stdout = sys.stdout and quiet
    try:
        yield
    finally:
        quiet.silenced = 0
        if sys.stdout is quiet:
            sys.stdout = quiet.stream


def _in_child(job: Job) -> Answer:
    code = f"import sys; sys.path[:] = {sys.path!r}; from {__name__} import _serve; _serve({os.getpid()})"
    pipes: Any = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    # In a session of its own, Ctrl-C reaches only this process, which decides what follows.
    with subprocess.Popen([sys.executable, "-c", code], start_new_session=True, **pipes) as child:
        try:
            seconds = max(job.seconds, 0) + GRACE if job.seconds < 1e6 else None
            output, errors = child.communicate(pickle.dumps(job), seconds)
        except subprocess.TimeoutExpired:
            return Answer("stopped")
        finally:
            child.kill()
    if child.returncode < 0:  # Out of memory, or a crash in the solver's own code.
        return Answer(f"failed (signal {-child.returncode})")
    if not output:
        raise RuntimeError(f"The process for {job.solver} failed:\n{errors.decode(errors='replace')}")
    answer: Answer | Exception = pickle.loads(output)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve(parent: int) -> None:
    """The child's side. It ends when its parent does."""
    from mhtl_cvx.solver.threads import alone

    def watch() -> None:
        while os.getppid() == parent or os.name == "nt":
            threading.Event().wait(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    with os.fdopen(os.dup(1), "wb") as reply, alone(), np.errstate(all="ignore"):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        try:
            answer: Answer | Exception = _here(pickle.load(sys.stdin.buffer))
        except Exception as error:  # For the parent to raise.
            answer = error
        pickle.dump(answer, reply)
