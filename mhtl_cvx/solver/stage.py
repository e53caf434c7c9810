"""A stage is one method, with a declaration of the problems that it is written for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from mhtl_cvx.limits import MAX_COLUMNS
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.task import Events, Reached, Task

Classes = type | tuple[type, ...]


@dataclass(frozen=True, kw_only=True)
class Needs:
    """The classes that the problem's owners, and its Newton system, must belong to."""

    terms: Classes = object
    loss: Classes = object
    penalty: Classes = object
    system: Classes = object
    most_columns: int = MAX_COLUMNS
    whole_cone: bool = True
    """Whether it takes neither constraints nor a diagonal M."""

    def unmet(self, choices: Choices) -> str | None:
        """What this problem has that the method does not take, if there is anything."""
        problem = choices.problem
        if not isinstance(problem.terms, self.terms):
            return problem.terms.description
        if not isinstance(problem.loss_function, self.loss):
            return f"the loss {problem.loss_name!r}"
        if not isinstance(problem.penalty_function, self.penalty):
            return f"the penalty {problem.penalty!r}"
        if self.whole_cone and not problem.feasible.is_whole_cone:
            return problem.feasible.description
        if problem.d > self.most_columns or not issubclass(choices.system, self.system):
            return f"{problem.d} columns"
        return None

    def are_met(self, choices: Choices) -> bool:
        return self.unmet(choices) is None


@dataclass(frozen=True, eq=False)
class Stage:
    method: Callable[[Task], Events]
    needs: Needs
    reaches: Reached

    def __call__(self, task: Task) -> Events:
        if unmet := self.needs.unmet(task.choices):
            raise TypeError(f"{self.method.__module__}.{self.method.__name__} does not take {unmet}")
        return self.method(task)


def stage(needs: Needs, reaches: Reached = Reached.ITERATE) -> Callable[[Callable[[Task], Events]], Stage]:
    """Declare a generator to be a stage."""
    return lambda method: Stage(method, needs, reaches)
