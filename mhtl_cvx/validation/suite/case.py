"""One named problem of the conformance suite."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import mhtl_cvx as mc
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem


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
        about |= {"loss": problem.loss_name, "smoothing": problem.smoothing, "m": len(problem.terms)}
        return about | {"penalty": problem.penalty} if problem.extension else about

    def with_loss(self, loss: str | None, smoothing: float | None) -> Case:
        """The same case with these, where they are given. λ and the margins stay."""

        def build() -> Problem | Solution:
            own = self.problem.loss_name, self.problem.smoothing
            new = loss or own[0], smoothing or own[1]
            if new == own:
                return self._built
            try:
                return self.problem.with_changes(loss=new[0], smoothing=new[1])
            except InputError as error:
                raise InputError(f"The case {self.name!r} cannot have the loss {new[0]!r}. {error}") from None

        return self if loss is None and smoothing is None else replace(self, build=build)

    @cached_property
    def _built(self) -> Problem | Solution:
        return self.build()

    @property
    def problem(self) -> Problem:
        return self._built.problem if isinstance(self._built, Solution) else self._built

    @cached_property
    def solution(self) -> Solution:
        """The certified optimum."""
        return self._built if isinstance(self._built, Solution) else mc.solve(self._built)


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
