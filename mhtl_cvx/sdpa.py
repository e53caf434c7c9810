"""Problem (1) as a linear semidefinite program, in SDPA's sparse format.

The format says: minimise c·x subject to Σ x_k F_k − F_0 ⪰ 0, in blocks. It has no constant and no other cone,
so x holds M and bounds on the terms of F, and a square t ≥ v²/e is the block [[t, v], [v, e]].

    loss       ℓ(r) is the least u + v²/(2h) with u + v ≥ r and u ≥ 0. The hinge has no v, and the squared
               hinge, whose h is 1/2, no u.
    penalty    t_ab ≥ (M − M_S)_ab²/e. With e = 1 they sum to ‖M − M_S‖², and the least (e + Σ t_ab)/2 over e
               is ‖M − M_S‖.

Each block, and each variable but M, is in a unit that makes it about 1 at the given solution. Without that,
CSDP fails on unscaled data. The units are powers of two, so whatever the solution, the problem is the same.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Hinge, Logistic, Loss, SmoothHinge, SquaredHinge
from mhtl_cvx.problem.penalties import Norm, Penalty, Squared
from mhtl_cvx.problem.terms import PairTerms

MAX_VARIABLES = 50_000
"""An interior-point solver factorises a dense matrix of this order, which takes 20 GB."""

MAX_COEFFICIENTS = 20_000_000
"""Each is a line of about 30 bytes."""

LEAST_OBJECTIVE = 0.01
"""Units are chosen as if F* were at least this share of the problem's `scale`, since it may be 0."""

LINES = 2**16
"""So many are formatted at once."""


class Program:
    """The costs c, the blocks' sizes, and rows (k, block, row, column, value). All count from 1."""

    def __init__(self) -> None:
        self.costs: list[float] = []
        self.sizes: list[int] = []
        self.parts: list[list[Any]] = []

    def variables(self, costs: Floats) -> Indices:
        self.costs += costs.tolist()
        return np.arange(len(self.costs) - len(costs), len(self.costs)) + 1

    def blocks(self, size: int, count: int = 1) -> Indices:
        """A negative size is a diagonal block: so many linear inequalities."""
        self.sizes += [size] * count
        return np.arange(len(self.sizes) - count, len(self.sizes)) + 1

    def put(self, variable: Any, block: Any, row: Any, column: Any, value: Any) -> None:
        """Add `value` times the variable to that entry; variable 0 is the number 1. Arguments broadcast."""
        value = np.where(np.equal(variable, 0), -1.0, 1.0) * value
        *places, value = np.broadcast_arrays(variable, block, row, column, value)
        self.parts.append([*(place[value != 0].astype(np.int32) for place in places), value[value != 0]])

    def lines(self) -> Iterator[str]:
        yield f"{len(self.costs)}\n{len(self.sizes)}\n"
        yield from (" ".join(map(repr, row)) + "\n" for row in (self.sizes, self.costs))
        columns = [np.concatenate(column) for column in zip(*self.parts, strict=True)]
        order = np.lexsort(columns[3::-1])
        for start in range(0, len(order), LINES):
            rows = zip(*(column[order[start : start + LINES]].tolist() for column in columns), strict=True)
            yield "".join(f"{k} {block} {row} {column} {value!r}\n" for k, block, row, column, value in rows)


@dataclass(frozen=True)
class LossForm:
    """Which of the two parts of u + v²/(2h) a loss has."""

    has_u: bool
    has_v: bool

    @property
    def variables(self) -> int:
        """For each pair. With v comes the bound t on its square."""
        return self.has_u + 2 * self.has_v


@dataclass(frozen=True)
class PenaltyForm:
    """How a penalty λ‖M − M_S‖ to the power `degree` is written."""

    degree: int
    add: Callable[[Program, Problem, Indices, float], None]
    """Adds it to a program, given the variables of M and the unit of M − M_S."""


def _add_squared(program: Program, problem: Problem, M: Indices, unit: float) -> None:
    blocks = _shift_squares(program, problem, M, unit, cost=problem.lam * unit * unit)
    program.put(0, blocks, 2, 2, 1)


def _add_norm(program: Program, problem: Problem, M: Indices, unit: float) -> None:
    cost = problem.lam * unit / 2
    blocks = _shift_squares(program, problem, M, unit, cost=cost)
    e = program.variables(np.array([cost]))
    program.put(e, blocks, 2, 2, 1)


LOSS_FORMS: dict[type[Loss], LossForm] = {
    Hinge: LossForm(has_u=True, has_v=False),
    SquaredHinge: LossForm(has_u=False, has_v=True),
    SmoothHinge: LossForm(has_u=True, has_v=True),
}
"""Any other loss is refused."""

PENALTY_FORMS: dict[type[Penalty], PenaltyForm] = {
    Squared: PenaltyForm(degree=2, add=_add_squared),
    Norm: PenaltyForm(degree=1, add=_add_norm),
}
"""Any other penalty is refused."""


def write_sdpa(solution: Solution, path: PathLike) -> Program:
    """Write the solution's problem as an SDP whose optimal value is F*, up to the rounding of coefficients.

    Its first d(d+1)/2 variables are the upper triangle of M, row by row.

    Raises:
        InputError: the loss, the penalty or the terms have no form here, the model is too large, or the
            file cannot be written.
    """
    problem = solution.problem
    _check_forms(problem)
    _check_size(problem)
    with np.errstate(all="ignore"):
        program = _formulate(solution)
    if not all(np.isfinite(values).all() for values in [program.costs, *(p[-1] for p in program.parts)]):
        raise InputError("the SDP's coefficients overflow a double. Rescale the data, and solve again.")

    def text() -> Iterator[str]:
        yield from (f"* {line}\n" for line in _heading(solution))
        yield from program.lines()

    write_atomically(path, text())
    return program


def _heading(solution: Solution) -> list[str]:
    """Short lines, since some readers have a buffer of fixed length."""
    problem = solution.problem
    d = problem.d
    return [
        f"Metric hypothesis transfer learning: {problem.loss_name} loss, {problem.penalty} penalty.",
        "Minimise c'x subject to x1 F1 + x2 F2 + ... - F0 being positive semidefinite.",
        f"M is {d} x {d}. Variables 1 to {d * (d + 1) // 2} are its upper triangle, row by row.",
        "The variables are the first line of CSDP's solution file, and xVec in SDPA's.",
        "The optimal value is F*, up to the rounding of the coefficients to doubles.",
        f"Proven by mhtl-cvx: {solution.lower!r} <= F* <= {solution.upper!r}.",
    ]


def _check_forms(problem: Problem) -> None:
    """Refuse, by name, whatever this module cannot write."""
    if isinstance(problem.loss_function, Logistic):
        raise InputError(
            "the logistic loss is no SDP: it needs the exponential cone, which SDPA's format lacks. Solve "
            "with another loss, such as smooth_hinge, or use mhtl_cvx.to_cvxpy(problem)."
        )
    has_form = {
        f"the loss {problem.loss_name!r}": type(problem.loss_function) in LOSS_FORMS,
        f"the penalty {problem.penalty!r}": type(problem.penalty_function) in PENALTY_FORMS,
        problem.terms.description: isinstance(problem.terms, PairTerms),
    }
    for description, known in has_form.items():
        if not known:
            raise InputError(f"the SDPA export cannot write {description}. Use mhtl_cvx.to_cvxpy(problem).")


def _check_size(problem: Problem) -> None:
    pairs = len(problem.terms)
    entries = problem.d * (problem.d + 1) // 2
    variables = 2 * entries + pairs * LOSS_FORMS[type(problem.loss_function)].variables
    for size, most, what in (
        (variables, MAX_VARIABLES, "variables"),
        (pairs * entries, MAX_COEFFICIENTS, "coefficients"),
    ):
        if size > most:
            raise InputError(
                f"the SDP is too large: {pairs:,} pair(s) and {problem.d} column(s) need {size:,} {what}, "
                f"and the limit is {most:,}. Solve with fewer rows (--subsample), pairs (--pairs) or columns "
                "(--pca), and export that."
            )


def _formulate(solution: Solution) -> Program:
    problem = solution.problem
    penalty = PENALTY_FORMS[type(problem.penalty_function)]
    # The unit of M − M_S is the shift whose penalty is as large as F*.
    objective = max(solution.upper, LEAST_OBJECTIVE * problem.scale)
    shift_unit = _unit((objective / problem.lam) ** (1 / penalty.degree))

    program = Program()
    M = _add_metric(program, solution, shift_unit)
    _add_pairs(program, solution, M)
    penalty.add(program, problem, M, shift_unit)
    return program


def _triangle(d: int) -> tuple[Indices, Indices, Floats]:
    """The row and the column of each entry of the upper triangle, and how often the matrix holds it."""
    a, b = np.triu_indices(d)
    return a, b, np.where(a == b, 1.0, 2.0)


def _add_metric(program: Program, solution: Solution, shift_unit: float) -> Indices:
    """Add the variables of M, which are returned, and the block M ⪰ 0."""
    problem = solution.problem
    a, b, _ = _triangle(problem.d)
    M = program.variables(np.zeros(len(a)))
    # The block is scaled by the diagonal of M, or by what that could be where it is 0.
    possible = np.minimum(problem.terms.margin_unit / (2 * problem.X.var(axis=0)), shift_unit)
    roots = _unit(np.sqrt(np.maximum(np.diag(solution.M), possible)))
    program.put(M, program.blocks(problem.d), a + 1, b + 1, 1 / roots[a] / roots[b])
    return M


def _add_pairs(program: Program, solution: Solution, M: Indices) -> None:
    """Add the loss of each pair."""
    problem = solution.problem
    pairs = problem.terms.take(*problem.terms.indices())
    pairs = pairs.take(pairs.weight > 0).with_rows()  # A slack that costs nothing would be unbounded.
    if not len(pairs):
        return
    unit = _unit(np.maximum(pairs.residuals(solution.M), problem.terms.margin_unit))
    linear, p = _add_slacks(program, problem.loss_function, pairs.weight, unit)
    a, b, times = _triangle(problem.d)
    D = pairs.differences.rows()
    distances = times * D[:, a] * D[:, b]
    program.put(M, linear, p[:, None], p[:, None], -(pairs.sign / unit)[:, None] * distances)
    program.put(0, linear, p, p, pairs.sign * pairs.margin / unit)


def _add_slacks(program: Program, loss: Loss, weights: Floats, unit: Floats) -> tuple[Indices, Indices]:
    """Add each pair's u and v. Gives the block and the rows of (u + v − r)/unit ≥ 0, which still lack r."""
    form = LOSS_FORMS[type(loss)]
    m = len(weights)
    linear = program.blocks(-2 * m if form.has_u else -m)  # The second m rows say u ≥ 0.
    p = np.arange(m) + 1
    if form.has_u:
        u = program.variables(weights * unit)
        program.put(u, linear, [p, m + p], [p, m + p], 1)
    if form.has_v:
        v = program.variables(np.zeros(m))
        v_unit = np.minimum(unit, _unit(np.sqrt(unit * loss.h))) if form.has_u else unit
        program.put(v, linear, p, p, v_unit / unit)
        blocks = _squares(program, v, 1, weights * v_unit**2 / (2 * loss.h))
        program.put(0, blocks, 2, 2, 1)
    return linear, p


def _shift_squares(program: Program, problem: Problem, M: Indices, unit: float, *, cost: float) -> Indices:
    """For each entry of M, the block t_ab ≥ ((M − M_S)_ab/unit)²/e, which still lacks e."""
    a, b, times = _triangle(problem.d)
    blocks = _squares(program, M, 1 / unit, cost * times)
    program.put(0, blocks, 1, 2, -problem.source[a, b] / unit)
    return blocks


def _squares(program: Program, v: Indices, factor: float, costs: Floats) -> Indices:
    """Blocks [[t, factor · v], [factor · v, 0]], each with a new variable t."""
    blocks = program.blocks(2, len(v))
    program.put(program.variables(costs), blocks, 1, 1, 1)
    program.put(v, blocks, 1, 2, factor)
    return blocks


def _unit(size: Any) -> Any:
    """A power of two near `size`, by which dividing is exact."""
    return np.ldexp(0.5, np.frexp(size)[1])
