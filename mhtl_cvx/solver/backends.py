"""Naming a conic solver, giving it its options, and surviving what it does."""

from __future__ import annotations

import contextlib
import functools
import io
import math
import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC

from mhtl_cvx.errors import InputError
from mhtl_cvx.solver.clock import Clock

SCS_INTERRUPTED = -5


@dataclass(frozen=True)
class Effort:
    accuracy: float
    first_order_steps: int


BEFORE_POLISH = Effort(1e-4, 250)
"""The polish converges quickly from four digits, and SCS is slow to give more."""

BRIEF = Effort(1e-4, 75)
"""For a small share of many pairs, where the polish has signs to settle however well this is solved."""

FULL_MODEL = Effort(1e-6, 1000)
WITHOUT_POLISH = Effort(1e-9, 2500)


@functools.cache
def _installed() -> dict[str, bool]:
    """Each installed solver, and whether it takes a PSD cone."""
    cones = {name: solver.SUPPORTED_CONSTRAINTS for name, solver in SOLVER_MAP_CONIC.items()}
    return {name: any("PSD" in c.__name__ for c in cones.get(name, ())) for name in cp.installed_solvers()}


def solver_name(name: Any) -> str:
    """CVXPY's name for an installed solver that handles SDPs."""
    key = name.upper() if isinstance(name, str) else ""
    if key in ("SCS", "CLARABEL") or _installed().get(key):  # Listing them imports every solver.
        return key
    fault = "cannot solve semidefinite programs" if key in _installed() else "is not installed"
    usable = ", ".join(sorted(known for known, able in _installed().items() if able))
    raise InputError(f"solver {name!r} {fault}. Choose one of {usable}.")


def _options(solver: str, effort: Effort, seconds: float) -> dict[str, Any]:
    if solver == "SCS":
        return {
            "eps_abs": effort.accuracy,
            "eps_rel": effort.accuracy,
            "max_iters": effort.first_order_steps,
            "linear_solver": "qdldl",  # Its default varies with the machine.
            "time_limit_secs": 0.0 if math.isinf(seconds) else seconds,
        }
    if solver == "CLARABEL":
        accuracy = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas"), min(effort.accuracy, 1e-8))
        return {**accuracy, "direct_solve_method": "qdldl", "max_threads": 1, "time_limit": seconds}
    return {}


class _Program(cp.Problem):
    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        """SCS catches Ctrl-C itself, and CVXPY would report that as one more failure."""
        if chain.solver.name() == "SCS" and solution["info"]["status_val"] == SCS_INTERRUPTED:
            raise KeyboardInterrupt
        super().unpack_results(solution, chain, inverse_data)


def run(objective: cp.Minimize, constraints: list[Any], solver: str, effort: Effort, clock: Clock) -> str:
    """Solve a fresh program, so that no option or warm start leaks from another. Gives the status."""
    program, options = _Program(objective, constraints), _options(solver, effort, clock.check())
    try:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            program.solve(solver=solver, warm_start=False, **options)
    except BaseException as error:
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":  # Clarabel's.
            raise
        return f"failed ({type(error).__name__})"
    return str(program.status)
