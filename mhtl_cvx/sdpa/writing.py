"""Which problems can be written, and the file."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Itml, Logistic
from mhtl_cvx.problem.penalties import LogDet
from mhtl_cvx.problem.terms import ComparisonTerms, PairTerms
from mhtl_cvx.sdpa.losses import LOSS_FORMS, add_losses
from mhtl_cvx.sdpa.metric import Entries, add_metric, describe_entries
from mhtl_cvx.sdpa.penalties import PENALTY_FORMS
from mhtl_cvx.sdpa.program import Program

MAX_VARIABLES = 50_000
"""An interior-point solver factorises a dense matrix of this order, which takes 20 GB."""

MAX_COEFFICIENTS = 20_000_000
"""Each is a line of about 30 bytes."""

WITH_LOGARITHMS: dict[type, tuple[str, str]] = {
    Logistic: ("loss", "smooth_hinge"),
    Itml: ("loss", "contrastive"),
    LogDet: ("penalty", "squared"),
}
"""The parts that no SDP can state: what each is, and a like one that can be written."""


def write_sdpa(solution: Solution, path: PathLike) -> Program:
    """Write the solution's problem as an SDP whose optimal value is F*, up to the rounding of coefficients.

    Its first d(d+1)/2 variables are the upper triangle of M, row by row. For a diagonal M, its first d
    variables are that diagonal.

    Raises:
        InputError: the loss, the penalty or the terms have no form here, the model is too large, or the
            file cannot be written.
    """
    problem = solution.problem
    _check_forms(problem)
    _check_size(problem)
    with np.errstate(all="ignore"):
        program = _formulate(solution)
    if not program.is_finite():
        raise InputError("the SDP's coefficients overflow a double. Rescale the data, and solve again.")

    def text() -> Iterator[str]:
        yield from (f"* {line}\n" for line in _heading(solution))
        yield from program.lines()

    write_atomically(path, text())
    return program


def _formulate(solution: Solution) -> Program:
    problem = solution.problem
    penalty = PENALTY_FORMS[type(problem.penalty_function)]
    shift_unit = penalty.shift_unit(solution)
    cost = problem.terms.linear_part
    if penalty.add is None:
        cost = cost + problem.lam * np.eye(problem.d)

    program = Program()
    add_metric(program, solution, cost, shift_unit)
    add_losses(program, solution)
    if penalty.add is not None:
        penalty.add(program, problem, shift_unit)
    return program


def _heading(solution: Solution) -> list[str]:
    """Short lines, since some readers have a buffer of fixed length."""
    problem = solution.problem
    d = problem.d
    penalty = problem.penalty if problem.penalty_function.has_lam else "no"
    parts = f"{problem.loss_name} loss, {penalty} penalty"
    if problem.extension:
        title = [f"Metric learning on {problem.terms.description}: {parts}."]
    else:
        title = [f"Metric hypothesis transfer learning: {parts}."]
    if problem.constraints:
        title.append("Block 2 has a row for each linear constraint on M.")
    return [
        *title,
        "Minimise c'x subject to x1 F1 + x2 F2 + ... - F0 being positive semidefinite.",
        f"M is {d} x {d}. Variables {describe_entries(problem)}.",
        "The variables are the first line of CSDP's solution file, and xVec in SDPA's.",
        "The optimal value is F*, up to the rounding of the coefficients to doubles.",
        f"Proven by mhtl-cvx: {solution.lower!r} <= F* <= {solution.upper!r}.",
    ]


def _check_forms(problem: Problem) -> None:
    """Refuse, by name, whatever this package cannot write."""
    for part in problem.loss_function, problem.penalty_function:
        if type(part) in WITH_LOGARITHMS:
            kind, like = WITH_LOGARITHMS[type(part)]
            raise InputError(
                f"the {part.name} {kind} is no SDP: it needs the exponential cone, which SDPA's format "
                f"lacks. Solve with another {kind}, such as {like}, or use mhtl_cvx.to_cvxpy(problem)."
            )
    has_form = {
        f"the loss {problem.loss_name!r}": type(problem.loss_function) in LOSS_FORMS,
        f"the penalty {problem.penalty!r}": type(problem.penalty_function) in PENALTY_FORMS,
        problem.terms.description: isinstance(problem.terms, PairTerms | ComparisonTerms),
    }
    for description, known in has_form.items():
        if not known:
            raise InputError(f"the SDPA export cannot write {description}. Use mhtl_cvx.to_cvxpy(problem).")


def _check_size(problem: Problem) -> None:
    terms = len(problem.terms)
    if (excess := _excess(problem, terms, len(Entries.of(problem)))) is None:
        return
    if isinstance(problem.terms, PairTerms):
        noun = "pair(s)"
        fewer_terms = "fewer rows (--subsample) or pairs (--pairs)"
    else:
        noun = "comparison(s)"
        fewer_terms = "fewer comparisons (--triplets, --targets)"
    fewer_columns = "fewer columns (--pca)"

    remedies = []
    if _excess(problem, terms=1, entries=len(Entries.of(problem))) is None:
        remedies.append(fewer_terms)
    if _excess(problem, terms, entries=1) is None:
        remedies.append(fewer_columns)
    remedy = ", or with ".join(remedies) or f"{fewer_terms} and {fewer_columns}"
    raise InputError(
        f"the SDP is too large: {terms:,} {noun} and {problem.d} column(s) need {excess}. Solve with "
        f"{remedy}, and export that."
    )


def _excess(problem: Problem, terms: int, entries: int) -> str | None:
    """What is past its limit, if the problem had so many terms, and M so many variables."""
    squares = 0 if PENALTY_FORMS[type(problem.penalty_function)].add is None else entries
    variables = entries + squares + terms * LOSS_FORMS[type(problem.loss_function)].variables
    if variables > MAX_VARIABLES:
        return f"{variables:,} variables, and the limit is {MAX_VARIABLES:,}"
    coefficients = (terms + len(problem.constraints)) * entries
    if coefficients > MAX_COEFFICIENTS:
        return f"{coefficients:,} coefficients, and the limit is {MAX_COEFFICIENTS:,}"
    return None
