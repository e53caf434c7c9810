"""What a stage is given, and what it may yield."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.factors import psd_factor
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.screening.point import Point

BREAKDOWNS = (ArithmeticError, np.linalg.LinAlgError)
"""How floating point gives way. These go into the trace, and the next stage has its turn."""

DOUBLES = 1e-12
"""A stage that works in doubles has done its part at this tolerance, whatever was asked."""


class OutOfTime(Exception):
    """Unwinds the stage that is running. The driver catches it."""


class Target(Protocol):
    """A set of matrices. A run may end once it has shown that the optimum is in it."""

    def room_at(self, M: Floats) -> float:
        """How far M is inside."""


class Ball(NamedTuple):
    """The matrices within `radius` of `centre`, in the Frobenius norm."""

    centre: Floats
    radius: float

    def room_at(self, M: Floats) -> float:
        """How far M is inside."""
        return self.radius - float(np.linalg.norm(M - self.centre))


@dataclass(frozen=True)
class Request:
    """What is asked of the plan."""

    problem: Problem
    tol: float
    solver: str | None = "SCS"
    """The conic solver. With None, none is run."""
    full_model: bool = False
    """Whether the conic solver is to get a slack for every term."""
    start: Floats | None = None
    """A factor of the caller's own first metric."""
    target: Target | None = None
    """The run also ends, short of `tol`, once the optimum is shown to lie in this."""
    may_reduce: bool = True
    """Whether a subspace may be tried. A problem that is already in one gains nothing by it."""
    may_raise_precision: bool = True
    """Whether the slow last resort, in high precision, may run."""


class Reached(enum.Enum):
    """What a stage's points are worth to the stages after it."""

    GUESS = enum.auto()
    """A rough metric and its band, with no multipliers of its own."""
    CONIC_ANSWER = enum.auto()
    """A metric with multipliers, to the few digits that a conic solver gives."""
    ITERATE = enum.auto()
    """A metric with multipliers, as far as one of the package's own methods got."""


@dataclass(frozen=True, kw_only=True)
class Task(Request):
    """The request, and where the stages before have got to."""

    choices: Choices
    seconds_left: Callable[[], float]
    subsolve: Callable[[Request], Solution]
    """Runs the plan on another problem, by the same clock. The result's bounds are those of that problem."""
    reached: tuple[tuple[Reached, Point], ...]
    """The last point of each stage that yielded one, in order."""
    best: Solution | None
    budget: int = 0

    @property
    def point(self) -> Point:
        """Where the last stage stopped."""
        return self.reached[-1][1]

    def has_reached(self, kind: Reached) -> bool:
        return any(reached is kind for reached, _ in self.reached)

    def best_factor(self) -> Floats:
        """L of whichever of those points has the least objective. Without any, that of the source."""
        points = [point.lifted() for _, point in reversed(self.reached)]
        return (
            min(points, key=lambda point: point.value).L
            if points
            else psd_factor(self.problem.penalty_function.source)
        )

    def gap_for_target(self, M: Floats) -> float:
        """The gap that a witness with this metric needs, to show that the optimum is in the target."""
        if self.target is None:
            return 0.0
        return self.problem.penalty_function.growth * max(self.target.room_at(M), 0.0) ** 2

    def witness_in_target(self, point: Point) -> Witness | None:
        """The point's witness, if it seems to show that the optimum is in the target."""
        allowed = self.gap_for_target(point.M)
        if allowed > 0 and point.gap < allowed and (lifted := point.lifted()).gap < allowed:
            return lifted.witness(allowed / lifted.value)
        return None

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
"""A stage yields no bound. A witness or a final point is proven at once, on the driver's own problem, and the
stage goes on only if that was not enough. Any other point is proven if it is the best when time runs out."""
