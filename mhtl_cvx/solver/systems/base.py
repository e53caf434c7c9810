"""What the interior-point method and the dual method ask of a Newton system."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from scipy.linalg import solve_triangular

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem.terms.held import HeldTerms, Operator
from mhtl_cvx.solver.linalg import Array

if TYPE_CHECKING:
    from mhtl_cvx.solver.mehrotra import Iterate
    from mhtl_cvx.solver.systems.linearised import Linearised


class NewtonSystem(ABC):
    """Some terms r_t(N) = ⟨A_t, N⟩ + a constant, and the arithmetic in which they are worked with."""

    refinements: ClassVar[int] = 2
    """How often a direction may be solved for again, to remove its error."""
    correctors: ClassVar[int] = 2
    """How many more directions a step may try, to get further."""

    @abstractmethod
    def residuals(self, N: Array) -> Array: ...

    @abstractmethod
    def changes(self, T: Array) -> Array:
        """⟨A_t, T⟩."""

    @abstractmethod
    def combination(self, v: Array) -> Array:
        """Σ v_t A_t."""

    @abstractmethod
    def inverse_factor(self, S: Array) -> Array:
        """F with F S Fᵀ = I."""

    @abstractmethod
    def linearised(self, iterate: Iterate) -> Linearised:
        """The optimality conditions at this iterate, ready to be solved."""

    def tidy(self, values: Array) -> Array:
        """The same numbers, without what this arithmetic gathers along the way."""
        return values


def _no_limit() -> None:
    """In place of `Task.check_time`, where there is no clock."""


@dataclass(frozen=True)
class SystemInDoubles(NewtonSystem):
    """One subclass is chosen for a problem. It also answers for what follows from that choice."""

    terms: HeldTerms
    check_time: Callable[[], None] = _no_limit

    beyond_doubles: ClassVar[bool]
    """Whether a witness can be refined past the precision of doubles."""
    dear_steps: ClassVar[bool]
    """Whether a step costs so much that a method should stop at the tolerance, and not run on."""
    largest_first_sigma: ClassVar[float]
    """The dual method's stiffness starts no higher."""

    @staticmethod
    @abstractmethod
    def step_work(n: int, d: int, terms: int) -> float:
        """About the multiplications that the system of one interior-point step takes."""

    @staticmethod
    @abstractmethod
    def dual_direction(
        U: Operator,
        values: Floats,
        kernel: Floats,
        sigma: float,
        gradient: Floats,
        check_time: Callable[[], None],
    ) -> tuple[Floats, float]:
        """T with T/kernel + σ AᵀA(T) = −gradient, and the multiplications that it took.

        A(T)_p = u_pᵀ T u_p for the rows of U, and `kernel` comes from the eigenvalues `values`.
        """

    @staticmethod
    def witness_factor(F: Floats) -> Dyadic:
        """L or R as a witness holds it."""
        return Dyadic.of(F)

    @staticmethod
    def long_witness_factor(F: Dyadic) -> Dyadic:
        """The same for a factor that needs more digits than doubles have."""
        return F

    def more_careful(self) -> SystemInDoubles | None:
        """A dearer system for the same terms that rounds less, if there is one."""
        return None

    def residuals(self, N: Array) -> Array:
        return self.terms.residuals(N)

    def changes(self, T: Array) -> Array:
        return self.terms.changes(T)

    def combination(self, v: Array) -> Array:
        return symmetric_part(self.terms.combination(v))

    def inverse_factor(self, S: Array) -> Array:
        return solve_triangular(np.linalg.cholesky(S), np.eye(len(S)), lower=True, check_finite=False)
