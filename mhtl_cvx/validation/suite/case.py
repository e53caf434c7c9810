"""One named problem of the conformance suite."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import mhtl_cvx as mc
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem, require_problem_one


@dataclass(frozen=True, eq=False)
class Case:
    """A problem and the mistake that it `exposes`. It is built and solved on first use, and then kept."""

    name: str
    tier: str
    exposes: str
    build: Callable[[], Problem | Solution] = field(repr=False)

    def __str__(self) -> str:
        return self.name

    def to_dict(self) -> dict[str, object]:
        problem = self.problem
        about = {
            "name": self.name,
            "tier": self.tier,
            "exposes": self.exposes,
            "n": problem.n,
            "d": problem.d,
        }
        if problem.is_default:
            return about
        return about | {"loss": problem.loss_name, "smoothing": problem.smoothing, "m": len(problem.terms)}

    def with_loss(self, loss: str | None, smoothing: float | None) -> Case:
        """The same case with these, where they are given. λ and the margins stay."""

        def build() -> Problem | Solution:
            own = self.problem.loss_name, self.problem.smoothing
            new = loss or own[0], smoothing or own[1]
            return self._built if new == own else self.problem.with_changes(loss=new[0], smoothing=new[1])

        return self if loss is None and smoothing is None else replace(self, build=build)

    @cached_property
    def _built(self) -> Problem | Solution:
        return require_in_suite(self.name, self.build())

    @property
    def problem(self) -> Problem:
        return self._built.problem if isinstance(self._built, Solution) else self._built

    @cached_property
    def solution(self) -> Solution:
        """The certified optimum."""
        return self._built if isinstance(self._built, Solution) else mc.solve(self._built)


def require_in_suite(name: str, given: Problem | Solution) -> Problem | Solution:
    """`given` itself, if a case may hold it."""
    problem = given.problem if isinstance(given, Solution) else given
    require_problem_one(problem, f"The case {name!r} cannot be used. The conformance suite")
    return given


class Tier:
    """A list of cases. As a decorator it adds one: the function builds the problem and gives it its name."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.cases: list[Case] = []

    def case(self, exposes: str) -> Callable[[Callable[[], Problem]], Callable[[], Problem]]:
        def add(build: Callable[[], Problem]) -> Callable[[], Problem]:
            self.cases.append(Case(build.__name__.replace("_", "-"), self.name, exposes, build))
            return build

        return add
