"""M in the SDP: its variables, its cone and its linear constraints."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.feasible import Feasible
from mhtl_cvx.sdpa.program import Program, unit_near


@dataclass(frozen=True, eq=False)
class Entries:
    """The entries of M that are variables: its upper triangle, or its diagonal. They come first in x."""

    a: Indices
    """The row of each."""
    b: Indices
    """Its column."""

    @staticmethod
    def of(problem: Problem) -> Entries:
        """A diagonal M has no variables off its diagonal: holding those at 0 would leave no interior."""
        if problem.diagonal:
            return Entries(*np.diag_indices(problem.d))
        return Entries(*np.triu_indices(problem.d))

    def __len__(self) -> int:
        return len(self.a)

    @property
    def variables(self) -> Indices:
        return np.arange(len(self)) + 1

    @property
    def times(self) -> Floats:
        """How often the matrix holds each."""
        return np.where(self.a == self.b, 1.0, 2.0)

    def coefficients(self, A: Floats) -> Floats:
        """Those of ⟨A, M⟩, for one symmetric matrix or a stack of them."""
        return self.times * A[..., self.a, self.b]

    def distances(self, D: Floats) -> Floats:
        """The coefficients of dᵀ M d, for each row d."""
        return self.times * D[:, self.a] * D[:, self.b]


def describe_entries(problem: Problem) -> str:
    """Which variables are M, as the end of a sentence that begins with "variables"."""
    which = "its diagonal" if problem.diagonal else "its upper triangle, row by row"
    return f"1 to {len(Entries.of(problem))} are {which}"


def add_metric(program: Program, solution: Solution, C: Floats, largest_move: float) -> None:
    """Add the variables of M with the cost ⟨C, M⟩, and the blocks that keep it feasible.

    `largest_move` is about how far the penalty lets an entry of M move. It may be infinite.
    """
    problem = solution.problem
    entries = Entries.of(problem)
    a, b = entries.a, entries.b
    M = program.variables(entries.coefficients(C) + 0.0)  # Adding 0 makes −0 into 0.

    # The block is scaled by the diagonal of M, or by what that could be where it is 0.
    possible = np.minimum(problem.terms.margin_unit / (2 * problem.X.var(axis=0)), largest_move)
    possible[np.isinf(possible)] = 0  # Nothing gives a size to a constant column that has no penalty.
    roots = unit_near(np.sqrt(np.maximum(np.diag(solution.M), possible)))
    cone = program.blocks(-problem.d if problem.diagonal else problem.d)
    program.put(M, cone, a + 1, b + 1, 1 / roots[a] / roots[b])
    if len(problem.feasible.b):
        _add_constraints(program, problem.feasible, entries, sizes=roots[a] * roots[b])


def _add_constraints(program: Program, feasible: Feasible, entries: Entries, sizes: Floats) -> None:
    """Add the rows b_k − ⟨A_k, M⟩ ≥ 0. `sizes` are about those of the entries of M."""
    coefficients = entries.coefficients(feasible.A)
    unit = unit_near(np.maximum(np.abs(feasible.b), (np.abs(coefficients) * sizes).max(axis=1)))
    block = program.blocks(-len(unit))
    k = np.arange(len(unit)) + 1
    program.put(entries.variables, block, k[:, None], k[:, None], -coefficients / unit[:, None])
    program.put(0, block, k, k, feasible.b / unit)
