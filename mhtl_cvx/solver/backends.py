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
import sys
import threading
from collections.abc import Iterator
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mhtl_cvx import processes
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError
from mhtl_cvx.limits import model_bytes
from mhtl_cvx.solver.threads import UNFORKED, alone

KNOWN = ("SCS", "CLARABEL")
"""These come with CVXPY, and obey a time limit."""

SMALL_MODEL = 40e6
"""Bytes. Up to here a model is set up in about the second that a child process takes to start."""

GRACE = 0.5
"""Seconds after the time limit in which a child may still hand in what its solver had reached."""

SHORTEST_TIME_LIMIT = 1e-3
"""Seconds. A solver gets at least this, since SCS takes 0 for no limit at all."""

CLARABEL_ACCURACY = 1e-8
"""Clarabel's own default. It is never asked for less, since its last digits cost only a few steps."""

SCS_INTERRUPTED = -5
"""The status with which SCS returns after Ctrl-C."""


class ConicCall(NamedTuple):
    """One run of a conic solver: the model, and when to stop."""

    data: tuple[Any, ...]
    """The arguments of `sdp.formulate`."""
    solver: str
    accuracy: float
    steps: int
    seconds: float


class Answer(NamedTuple):
    """How a conic solver ended, and the point that it reached, if any."""

    status: str
    values: tuple[Floats, Floats, Floats | None, Floats] | None = None
    """M, and the dual values of the cone, the hinges and the inequalities. None of it is evidence."""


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


def solve(call: ConicCall) -> Answer:
    """Run the solver, in this process if it is known and the model is small, and otherwise in a child."""
    terms = call.data[0]
    if call.solver not in KNOWN or model_bytes(len(terms), terms.d) > SMALL_MODEL:
        return _in_child(call)
    while True:
        with UNFORKED, _silence_this_thread():
            answer = _here(call)
        if answer.status != "interrupted":
            return answer
        # SCS took the signal for itself. Pass it on; if this thread is not stopped by it, start again.
        if hasattr(signal, "pthread_kill"):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)
        else:
            signal.raise_signal(signal.SIGINT)


def _options(call: ConicCall) -> dict[str, Any]:
    """The call's accuracy and limits, in the words of its solver. An unknown solver keeps its defaults."""
    seconds = max(call.seconds, SHORTEST_TIME_LIMIT)
    if call.solver == "SCS":
        return {
            "eps_abs": call.accuracy,
            "eps_rel": call.accuracy,
            "max_iters": call.steps,
            "time_limit_secs": 0.0 if math.isinf(seconds) else seconds,
            "linear_solver": "qdldl",  # Its default varies with the machine.
        }
    if call.solver == "CLARABEL":
        accuracy = min(call.accuracy, CLARABEL_ACCURACY)
        return {
            "tol_gap_abs": accuracy,
            "tol_gap_rel": accuracy,
            "tol_feas": accuracy,
            "direct_solve_method": "qdldl",
            "max_threads": 1,
            "time_limit": seconds,
        }
    return {}


def _here(call: ConicCall) -> Answer:
    import cvxpy as cp  # It takes a second.

    from mhtl_cvx import sdp

    model = sdp.formulate(*call.data)
    interrupted = False

    def unpack_quietly(result: Any, chain: Any, inverse_data: Any) -> None:
        """Replaces CVXPY's `unpack_results`, whose warning of inaccuracy no one thread can switch off."""
        nonlocal interrupted
        interrupted = call.solver == "SCS" and result["info"]["status_val"] == SCS_INTERRUPTED
        solution = chain.invert(result, inverse_data)
        if solution.status in cp.settings.ERROR:
            raise cp.SolverError
        model.problem.unpack(solution)

    vars(model.problem)["unpack_results"] = unpack_quietly
    try:
        model.problem.solve(solver=call.solver, warm_start=False, **_options(call))
    except BaseException as error:
        # Clarabel's panic has no class to name, and SCS reports a failed factorisation as a ValueError.
        gave_way = type(error).__name__ == "PanicException" or str(error).startswith("ScsWork allocation")
        if not (isinstance(error, cp.SolverError) or gave_way):
            raise
        return Answer("interrupted" if interrupted else f"failed ({type(error).__name__})")
    status = str(model.problem.status)
    M = model.M.value
    Z = model.cone.dual_value
    pull = 0 if model.hinges is None else model.hinges.dual_value
    nu = [] if model.inequalities is None else model.inequalities.dual_value
    if not all(value is not None and np.isfinite(value).all() for value in (M, Z, pull, nu)):
        return Answer(status)
    of_hinges = None if model.hinges is None else np.ravel(pull)
    return Answer(status, (np.asarray(M), np.asarray(Z), of_hinges, np.ravel(nu)))


class _Filter:
    """A stream without what one thread writes. SCS prints its failures, whatever it is told."""

    recent: ClassVar[collections.deque[_Filter]] = collections.deque(maxlen=64)
    """Kept alive, since `print` in another thread may be using one without holding a reference."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.silenced = threading.get_ident()
        self.recent.append(self)

    def write(self, text: str) -> Any:
        return len(text) if threading.get_ident() == self.silenced else self.stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextlib.contextmanager
def _silence_this_thread() -> Iterator[None]:
    quiet = _Filter(sys.stdout)
    if sys.stdout is not None:  # A program without a console has none.
        sys.stdout = quiet
    try:
        yield
    finally:
        quiet.silenced = 0  # No thread has this number, so a filter that stays in use drops nothing.
        if sys.stdout is quiet:
            sys.stdout = quiet.stream


def _in_child(call: ConicCall) -> Answer:
    command = processes.python_command(__name__, "_serve")
    try:
        child = processes.run(command, pickle.dumps(call), max(call.seconds, 0) + GRACE)
    except TimeoutError:
        return Answer("stopped")
    if child.crashed:  # Out of memory, or a fault in the solver's own code.
        cause = f"signal {-child.status}" if child.status < 0 else f"status {child.status}"
        return Answer(f"failed ({cause})")
    if child.status == processes.FAILED or not child.output:
        raise RuntimeError(f"The process for {call.solver} failed:\n{child.errors}")
    answer: Answer | Exception = pickle.loads(child.output)
    if isinstance(answer, Exception):
        raise answer
    return answer


def _serve() -> None:
    """The child's side: a pickled call on standard input, and its pickled answer on standard output."""
    with os.fdopen(os.dup(1), "wb") as reply, alone(), np.errstate(all="ignore"):
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # What the solver prints must not get into the reply.
        try:
            answer: Answer | Exception = _here(pickle.load(sys.stdin.buffer))
        except Exception as error:  # For the parent to raise.
            answer = error
        pickle.dump(answer, reply)
