"""The penalty λΩ(M), in floating point. Each class has an exact twin in `certificate/penalties.py`."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.matrices import frobenius, symmetric_part


@dataclass(frozen=True, eq=False)
class Penalty(ABC):
    """With these methods a conic solver can solve the problem, and every part can evaluate it."""

    lam: float
    source: Floats
    """The matrix that it draws M towards: M_S, or 0 if the problem has no source."""

    name: ClassVar[str]
    default_tolerance: ClassVar[float]
    has_source: ClassVar[bool] = True
    has_lam: ClassVar[bool] = True
    takes_cone_multiplier: ClassVar[bool] = True
    """Whether its bound uses R. If not, the bound needs G exactly, to decide whether a matrix is PSD."""
    narrow_only: ClassVar[bool] = False
    """Whether it is limited to `limits.MAX_NARROW_COLUMNS`."""
    kink_at_source: ClassVar[bool] = False
    """Whether a large λ makes the source optimal, although it misses some margins."""

    @property
    def growth(self) -> float:
        """A g with F(M) ≥ F* + g‖M − M*‖² on the whole cone. With 0, the optimum need not be unique."""
        return 0.0

    def check_source(self) -> None:  # noqa: B027
        """Refuse a source at which the penalty has no meaning."""

    @abstractmethod
    def value(self, M: Floats) -> float:
        """λΩ(M)."""

    def rough_value(self, M: Floats) -> float:
        """The same for a solver's inner loops. It may overflow on the way."""
        return self.value(M)

    @abstractmethod
    def subgradient(self, M: Floats) -> Floats:
        """Of λΩ, at M."""

    @abstractmethod
    def in_cvxpy(self, M: Any) -> Any:
        """λΩ(M) for a CVXPY variable."""

    @abstractmethod
    def in_coordinates(self, V: Floats, scale: Floats) -> Penalty:
        """The same penalty as a function of N, where M = W N Wᵀ, W = V diag(scale) and V is orthogonal.

        The result is only asked for `in_cvxpy`.
        """

    @abstractmethod
    def best_cone_multiplier(self, G: Floats, L: Floats) -> Floats:
        """A matrix whose PSD part is the Z that proves the most, if the terms give G and LᵀL is near M*."""

    def stationarity_gap(self, H: Floats, M: Floats) -> float:
        """What the gap gains because −H is not the gradient of λΩ at M. Infinite if only a proof can tell."""
        return math.inf


class NewtonPenalty(Penalty):
    """A penalty that the interior-point method takes as well.

    But for a constant, it is ⟨C, M⟩ + (curvature/2)‖M‖² − barrier · log det M.
    The Newton system of a wide problem needs a curvature above 0.
    """

    @property
    @abstractmethod
    def linear_part(self) -> Floats:
        """C."""

    def mapped_linear_part(self, W: Floats) -> Floats:
        """Wᵀ C W."""
        return W.T @ self.linear_part @ W

    @property
    @abstractmethod
    def curvature(self) -> float: ...

    @property
    def barrier(self) -> float:
        return 0.0

    @abstractmethod
    def residual_gap(self, E: Floats) -> float:
        """About what the gap gains where the gradient of the Lagrangian is E, and not 0.

        It only tells the interior-point method when to offer a point, so an estimate will do.
        """

    @abstractmethod
    def largest_optimum(self, value: float) -> float:
        """At least ‖M*‖_F, if F* is at most `value`."""

    def subgradient(self, M: Floats) -> Floats:
        return self.linear_part + self.curvature * M

    def stationarity_gap(self, H: Floats, M: Floats) -> float:
        return self.residual_gap(H + self.subgradient(M))


@dataclass(frozen=True, eq=False)
class _OfShift(Penalty):
    """A function of M − M_S."""

    stretch: Floats | None = None
    """In other coordinates, the shift is this times N, entry by entry, less `source`."""

    def _shift_in_cvxpy(self, M: Any) -> Any:
        import cvxpy as cp

        stretched = M if self.stretch is None else cp.multiply(self.stretch, M)
        return stretched - self.source


class Squared(_OfShift, NewtonPenalty):
    """λ‖M − M_S‖²_F, the penalty that the paper's proofs use."""

    name = "squared"
    default_tolerance = 1e-9

    @property
    def growth(self) -> float:
        return self.lam

    def value(self, M: Floats) -> float:
        distance = frobenius(M - self.source)
        return self.lam * distance * distance

    def rough_value(self, M: Floats) -> float:
        return float(self.lam * np.sum((M - self.source) ** 2))

    def subgradient(self, M: Floats) -> Floats:
        return 2 * self.lam * (M - self.source)

    def in_cvxpy(self, M: Any) -> Any:
        import cvxpy as cp

        return self.lam * cp.sum_squares(self._shift_in_cvxpy(M))

    def in_coordinates(self, V: Floats, scale: Floats) -> Penalty:
        root = np.sqrt(self.lam)  # Inside the square, λ leaves the solver's own variables of order 1.
        return Squared(1.0, root * V.T @ self.source @ V, root * np.outer(scale, scale))

    def best_cone_multiplier(self, G: Floats, L: Floats) -> Floats:
        return G + self.linear_part

    @property
    def linear_part(self) -> Floats:
        return -2 * self.lam * self.source

    @property
    def curvature(self) -> float:
        return 2 * self.lam

    def residual_gap(self, E: Floats) -> float:
        return float(np.sum((E / (2 * np.sqrt(self.lam))) ** 2))

    def largest_optimum(self, value: float) -> float:
        return float(np.linalg.norm(self.source) + np.sqrt(value / self.lam))


class Norm(_OfShift):
    """λ‖M − M_S‖_F, as the paper prints it."""

    name = "norm"
    default_tolerance = 1e-6
    kink_at_source = True

    def value(self, M: Floats) -> float:
        return self.lam * frobenius(M - self.source)

    def subgradient(self, M: Floats) -> Floats:
        shift = M - self.source
        return self.lam * (shift / frobenius(shift)) if shift.any() else shift

    def in_cvxpy(self, M: Any) -> Any:
        import cvxpy as cp

        return self.lam * cp.norm(self._shift_in_cvxpy(M), "fro")

    def in_coordinates(self, V: Floats, scale: Floats) -> Penalty:
        return replace(self, source=V.T @ self.source @ V, stretch=np.outer(scale, scale))

    def best_cone_multiplier(self, G: Floats, L: Floats) -> Floats:
        distance = np.linalg.norm(symmetric_part(L.T @ L) - self.source)
        return G - self.lam / distance * self.source


@dataclass(frozen=True, eq=False)
class FlatPenalty(NewtonPenalty):
    """It has no quadratic part, so it does not keep a solver's M bounded."""

    narrow_only = True
    default_tolerance = 1e-9

    @property
    def curvature(self) -> float:
        return 0.0

    @property
    @abstractmethod
    def linear_factor(self) -> Floats:
        """F with FᵀF = C."""

    @property
    def linear_part(self) -> Floats:
        return symmetric_part(self.linear_factor.T @ self.linear_factor)

    def mapped_linear_part(self, W: Floats) -> Floats:
        factor = self.linear_factor @ W
        return factor.T @ factor

    def residual_gap(self, E: Floats) -> float:
        """What E costs depends on M, so the method has to work that out."""
        return 0.0

    def largest_optimum(self, value: float) -> float:
        return math.inf

    def stationarity_gap(self, H: Floats, M: Floats) -> float:
        return math.inf

    def best_cone_multiplier(self, G: Floats, L: Floats) -> Floats:
        return G + self.linear_part


@dataclass(frozen=True, eq=False)
class Trace(FlatPenalty):
    """λ tr M = λ‖L‖²_F, which is weight decay on a linear layer."""

    stretch: Floats | None = None
    """In other coordinates, the weight of each entry on the diagonal."""

    name = "trace"
    has_source = False

    def value(self, M: Floats) -> float:
        return self.lam * float(np.trace(M))

    @property
    def linear_factor(self) -> Floats:
        return math.sqrt(self.lam) * np.eye(len(self.source))

    @property
    def linear_part(self) -> Floats:
        return self.lam * np.eye(len(self.source))

    def largest_optimum(self, value: float) -> float:
        return value / self.lam

    def in_cvxpy(self, M: Any) -> Any:
        import cvxpy as cp

        return self.lam * (cp.trace(M) if self.stretch is None else cp.trace(np.diag(self.stretch) @ M))

    def in_coordinates(self, V: Floats, scale: Floats) -> Penalty:
        return replace(self, stretch=scale**2)


class LogDet(FlatPenalty):
    """λ (tr(M M_S⁻¹) − log det(M M_S⁻¹) − d): ITML's divergence from the source. It needs M_S ≻ 0."""

    name = "logdet"
    takes_cone_multiplier = False

    def check_source(self) -> None:
        diagonal = self.source.diagonal()
        if diagonal.min() > 0:
            units = np.sqrt(diagonal)
            values = np.linalg.eigvalsh((self.source / units / units[:, None]).clip(-2, 2))
            if values[0] > len(values) * np.finfo(float).eps * values[-1]:
                return
        raise InputError(
            "source is not positive definite, to the precision of doubles, and the penalty 'logdet' needs "
            f"that: its least eigenvalue is {np.linalg.eigvalsh(self.source)[0]:.3g}. Add a small multiple "
            "of the identity to it, or choose penalty='squared'."
        )

    @cached
    def _whitener(self) -> Floats:
        """T with T M_S Tᵀ = I."""
        from scipy.linalg import solve_triangular

        return solve_triangular(np.linalg.cholesky(self.source), np.eye(len(self.source)), lower=True)

    @property
    def linear_factor(self) -> Floats:
        return math.sqrt(self.lam) * self._whitener

    @property
    def barrier(self) -> float:
        return self.lam

    def value(self, M: Floats) -> float:
        """Infinite unless M is positive definite."""
        try:
            root = self._whitener @ np.linalg.cholesky(symmetric_part(M))
        except np.linalg.LinAlgError:
            return math.inf
        squares = root.diagonal() ** 2  # The root is triangular. Each part of this sum is at least 0.
        return self.lam * float(np.sum(np.tril(root, -1) ** 2) + np.sum(squares - 1 - np.log(squares)))

    def subgradient(self, M: Floats) -> Floats:
        """It uses the same factor as `value`, so it exists wherever that is finite."""
        from scipy.linalg import cho_solve

        root = np.linalg.cholesky(symmetric_part(M))
        return self.linear_part - self.lam * cho_solve((root, True), np.eye(len(M)), check_finite=False)

    def in_cvxpy(self, M: Any) -> Any:
        import cvxpy as cp

        inverse = self._whitener.T @ self._whitener
        constant = -2 * np.log(self._whitener.diagonal()).sum() - len(inverse)
        return self.lam * (cp.trace(inverse @ M) - cp.log_det(M) + constant)

    def in_coordinates(self, V: Floats, scale: Floats) -> Penalty:
        return replace(self, source=symmetric_part(V.T @ self.source @ V) / np.outer(scale, scale))


class NoPenalty(FlatPenalty):
    """0, as in LMNN. The optimum need not be unique, or attained."""

    name = "none"
    has_source = False
    has_lam = False
    takes_cone_multiplier = False

    def value(self, M: Floats) -> float:
        return 0.0

    @property
    def linear_factor(self) -> Floats:
        return self.source[:0]

    def in_cvxpy(self, M: Any) -> Any:
        return 0.0

    def in_coordinates(self, V: Floats, scale: Floats) -> Penalty:
        return self


BY_NAME: dict[str, type[Penalty]] = {kind.name: kind for kind in (Squared, Norm, Trace, LogDet, NoPenalty)}

PENALTIES = tuple(BY_NAME)


def named_penalty(name: str, lam: float, source: Floats) -> Penalty:
    if name not in BY_NAME:
        raise ValueError(f"the penalty {name!r} is unknown")
    return BY_NAME[name](lam, source)
