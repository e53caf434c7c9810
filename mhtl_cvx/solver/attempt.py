"""Going on with the best solution found when a solve does not reach its tolerance."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import ParamSpec

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import NotCertifiedError

Arguments = ParamSpec("Arguments")


@dataclass(frozen=True, eq=False)
class BestEffort:
    """How a solve ended."""

    solution: Solution
    """The best one found. Its bounds are true, even where they are wider than was asked."""
    error: NotCertifiedError | None = None
    """Why the tolerance was not reached, if it was not."""

    @property
    def certified(self) -> bool:
        return self.error is None


def best_effort(
    solve: Callable[Arguments, Solution], /, *args: Arguments.args, **kwargs: Arguments.kwargs
) -> BestEffort:
    """Call `solve`, and return a `NotCertifiedError` with its solution instead of raising it.

    For example, `best_effort(solve, problem, tol=1e-12)`. An error that has no solution is raised as usual.
    """
    try:
        return BestEffort(solve(*args, **kwargs))
    except NotCertifiedError as error:
        if error.solution is None:
            raise
        return BestEffort(error.solution, error)
