"""What a stage is given, and what it may yield."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.linalg import psd_factor
from mhtl_cvx.solver.relaxation import Point
from mhtl_cvx.solver.span import Span

BREAKDOWNS = (ArithmeticError, np.linalg.LinAlgError)
"""How floating point gives way. These go into the trace, and the next stage has its turn."""


class OutOfTime(Exception):
    """Unwinds the stage that is running. The driver catches it."""


@dataclass(frozen=True)
class Request:
    """What the caller asked for. `start` is a factor of the caller's own first metric.

    Two more methods use no conic solver: "certify", and "reduced" for a problem in the span of its data.
    """

    problem: Problem
    tol: float
    method: str = "auto"
    solver: str = "SCS"
    start: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Task(Request):
    """The request, and where the stages before have got to."""

    coordinates: Callable[[], Coordinates]
    span: Callable[[], Span]
    seconds_left: Callable[[], float]
    subsolve: Callable[[Request], Solution]
    """Runs the plan on another problem, by the same clock."""
    reached: dict[str, Point]
    """The last point of each stage that yielded one, in order."""
    best: Solution | None
    budget: int = 0

    @property
    def point(self) -> Point:
        """Where the last stage stopped."""
        return [*self.reached.values()][-1]

    def best_factor(self) -> Floats:
        """L of whichever of those points has the least objective. Without any, that of the source."""
        points = [point.lifted() for point in reversed(self.reached.values())]
        return min(points, key=lambda point: point.value).L if points else psd_factor(self.problem.source)

    def check_time(self) -> None:
        if self.seconds_left() <= 0:
            raise OutOfTime("the time limit ran out")


@dataclass(frozen=True)
class Note:
    """News for the caller's `progress` and for `info`."""

    text: str = ""
    solver: str = ""
    status: str = ""
    slacks: int = 0
    rounds: int = 0
    error: Exception | None = None
    """A breakdown that the stage goes on from."""


Events = Iterator[Point | Witness | Note]
"""A witness or a final point is proven at once, and the stage goes on only if that was not enough. Any other
point is proven if it is the best when time runs out."""
