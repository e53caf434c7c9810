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

from collections.abc import Iterator
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Loss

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


def write_sdpa(solution: Solution, path: PathLike) -> Program:
    """Write the solution's problem as an SDP whose optimal value is F*, up to the rounding of coefficients.

    Its first d(d+1)/2 variables are the upper triangle of M, row by row.

    Raises:
        InputError: the loss is logistic, the model is too large, or the file cannot be written.
    """
    problem = solution.problem
    _check(problem)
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
    problem, d = solution.problem, solution.problem.d
    return [
        f"Metric hypothesis transfer learning: {problem.loss_name} loss, {problem.penalty} penalty.",
        "Minimise c'x subject to x1 F1 + x2 F2 + ... - F0 being positive semidefinite.",
        f"M is {d} x {d}. Variables 1 to {d * (d + 1) // 2} are its upper triangle, row by row.",
        "The variables are the first line of CSDP's solution file, and xVec in SDPA's.",
        "The optimal value is F*, up to the rounding of the coefficients to doubles.",
        f"Proven by mhtl-cvx: {solution.lower!r} <= F* <= {solution.upper!r}.",
    ]


def _check(problem: Problem) -> None:
    if problem.loss_name == "logistic":
        raise InputError(
            "the logistic loss is no SDP: it needs the exponential cone, which SDPA's format lacks. Solve "
            "with another loss, such as smooth_hinge, or use mhtl_cvx.to_cvxpy(problem)."
        )
    loss, pairs, entries = problem.loss_function, len(problem.terms), problem.d * (problem.d + 1) // 2
    variables = 2 * entries + pairs * ((loss.max_slope == 1) + 2 * loss.smooth)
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
    problem, program = solution.problem, Program()
    pairs = problem.terms.take(*problem.terms.indices())
    pairs = pairs.take(pairs.weight > 0).with_rows()  # A slack that costs nothing would be unbounded.
    a, b = np.triu_indices(problem.d)
    M, times = program.variables(np.zeros(len(a))), np.where(a == b, 1.0, 2.0)

    # The shift of M that costs as much as F*, and the diagonal of M, or what it could be where it is 0.
    squared, margin = problem.penalty == "squared", max(problem.margins)
    shift = _unit((max(solution.upper, LEAST_OBJECTIVE * problem.scale) / problem.lam) ** (1 - squared / 2))
    possible = np.minimum(margin / (2 * problem.X.var(axis=0)), shift)
    roots = _unit(np.sqrt(np.maximum(np.diag(solution.M), possible)))
    program.put(M, program.blocks(problem.d), a + 1, b + 1, 1 / roots[a] / roots[b])

    if len(pairs):
        D, unit = pairs.differences.rows(), _unit(np.maximum(pairs.residuals(solution.M), margin))
        linear, p = _losses(program, problem.loss_function, pairs.weight, unit)
        distances = times * D[:, a] * D[:, b]
        program.put(M, linear, p[:, None], p[:, None], -(pairs.sign / unit)[:, None] * distances)
        program.put(0, linear, p, p, pairs.sign * pairs.margin / unit)

    cost = problem.lam * shift * (shift if squared else 0.5)
    blocks = _squares(program, M, 1 / shift, cost * times)
    program.put(0, blocks, 1, 2, -problem.source[a, b] / shift)
    program.put(0 if squared else program.variables(np.array([cost])), blocks, 2, 2, 1)
    return program


def _losses(program: Program, loss: Loss, weights: Floats, unit: Floats) -> tuple[Indices, Indices]:
    """Add each pair's u and v. Gives the block and the rows of (u + v − r)/unit ≥ 0, which still lack r."""
    m, has_u = len(weights), loss.max_slope == 1
    linear, p = program.blocks(-m * (1 + has_u)), np.arange(m) + 1
    if has_u:
        program.put(program.variables(weights * unit), linear, [p, m + p], [p, m + p], 1)
    if loss.smooth:
        v = program.variables(np.zeros(m))
        v_unit = np.minimum(unit, _unit(np.sqrt(unit * loss.h))) if has_u else unit
        program.put(v, linear, p, p, v_unit / unit)
        program.put(0, _squares(program, v, 1, weights * v_unit**2 / (2 * loss.h)), 2, 2, 1)
    return linear, p


def _squares(program: Program, v: Indices, factor: float, costs: Floats) -> Indices:
    """Blocks [[t, factor · v], [factor · v, 0]], each with a new variable t."""
    blocks = program.blocks(2, len(v))
    program.put(program.variables(costs), blocks, 1, 1, 1)
    program.put(v, blocks, 1, 2, factor)
    return blocks


def _unit(size: Any) -> Any:
    """A power of two near `size`, by which dividing is exact."""
    return np.ldexp(0.5, np.frexp(size)[1])
