"""The set that M ranges over: the PSD cone, perhaps only its diagonal, and linear inequalities."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mhtl_cvx import arguments, limits
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError


@dataclass(frozen=True, eq=False)
class Feasible:
    """M ⪰ 0 with ⟨A_k, M⟩ ≤ b_k. Its exact twin is in `certificate/feasible.py`."""

    diagonal: bool
    A: Floats
    """(k, d, d), each symmetric."""
    b: Floats

    @property
    def is_whole_cone(self) -> bool:
        return not self.diagonal and len(self.b) == 0

    @property
    def description(self) -> str:
        """What a message calls this set."""
        parts = ["a diagonal M"] if self.diagonal else []
        if len(self.b):
            parts.append("linear constraints")
        return " and ".join(parts) or "the PSD cone"

    def values(self, M: Floats) -> Floats:
        """⟨A_k, M⟩."""
        return self.A.reshape(len(self.b), M.size) @ M.ravel()

    def excess(self, M: Floats) -> Floats:
        """⟨A_k, M⟩ − b_k, which is above 0 where M breaks a constraint."""
        return self.values(M) - self.b

    def combination(self, nu: Floats) -> Floats:
        """Σ ν_k A_k."""
        return np.tensordot(nu, self.A, 1)

    def visible(self, G: Any) -> Any:
        """The part of G that ⟨G, M⟩ depends on."""
        return G * np.eye(len(G), dtype=int) if self.diagonal else G

    def opposites(self) -> list[tuple[int, int]]:
        """The pairs of constraints in which one A is minus the other, as in an equality."""
        pairs = itertools.combinations(range(len(self.b)), 2)
        return [(one, other) for one, other in pairs if np.array_equal(self.A[one], -self.A[other])]

    def exact_equality(self) -> tuple[int, int] | None:
        """The first two opposite constraints that leave no room between them."""
        pairs = (pair for pair in self.opposites() if self.visible_matrices[pair[0]].any())
        return next(((one, other) for one, other in pairs if self.b[one] == -self.b[other]), None)

    def mapped(self, W: Floats) -> Feasible:
        """The same set in the coordinates M = W N Wᵀ. For a diagonal M, W must be diagonal."""
        A = W.T @ self.visible_matrices @ W
        return replace(self, A=(A + A.transpose(0, 2, 1)) / 2)

    @property
    def visible_matrices(self) -> Floats:
        return self.A * np.eye(self.A.shape[1]) if self.diagonal else self.A

    def in_cvxpy(self, M: Any) -> tuple[Any, Any]:
        """The constraint that M is diagonal, and the inequalities. Each is None where there is none."""
        import cvxpy as cp

        zeros = cp.upper_tri(M) == 0 if self.diagonal and M.size > 1 else None
        if len(self.b) == 0:
            return zeros, None
        return zeros, self.A.reshape(len(self.b), M.size) @ cp.vec(M, order="C") <= self.b


def checked_constraints(value: Any, d: int) -> tuple[Floats, Floats]:
    """The caller's pairs (A, b), as one array of each."""
    listed = arguments.items("constraints", value, "pairs (A, b), each for ⟨A, M⟩ ≤ b")
    if len(listed) > limits.MAX_CONSTRAINTS:
        raise InputError(
            f"There are {len(listed):,} constraints, and the limit is {limits.MAX_CONSTRAINTS}. Solve with "
            "some of them, and add those that the answer breaks."
        )
    A = np.zeros((len(listed), d, d))
    b = np.zeros(len(listed))
    for k, item in enumerate(listed):
        if not isinstance(item, tuple | list) or len(item) != 2:
            raise InputError(
                f"constraints[{k}] is not a pair (A, b). Give a list of pairs, each for ⟨A, M⟩ ≤ b: "
                "for tr M ≤ 1, constraints=[(np.eye(d), 1)]."
            )
        remedy = "Give (A + A.T) / 2, which is the same constraint."
        A[k] = arguments.symmetric_matrix(f"constraints[{k}]'s A", item[0], d, remedy)
        bound = arguments.real_array(f"constraints[{k}]'s b", item[1])
        if bound.size != 1:
            raise InputError(f"constraints[{k}]'s b has shape {bound.shape}. Give one number.")
        b[k] = bound.item()
    return A, b
