"""Why a solve fell short, and what to do."""

from __future__ import annotations

import warnings

from mhtl_cvx.certificate.rounding import to_decimal
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import MhtlWarning
from mhtl_cvx.problem.feasible import Feasible
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.log import Log
from mhtl_cvx.solver.systems import FACTORED_COLUMNS
from mhtl_cvx.solver.task import DOUBLES

MOST_NAMED = 8
"""A message names so many columns."""

LEAVE_ROOM = "Put the two a little apart, as in ⟨A, M⟩ ≤ b + 1e-9 and ⟨−A, M⟩ ≤ −b + 1e-9."

SMALL_LAM = "a small λ, as in penalty='trace', lam=1e-6"


def of_tolerance(solution: Solution, tol: float, log: Log) -> str:
    choices = Choices(solution.problem)
    if tol < DOUBLES and not choices.system.beyond_doubles:
        reason = f"with more than {FACTORED_COLUMNS} columns the witness has only the precision of doubles"
        remedy = f"Ask for tol={DOUBLES:g} or more, or reduce the columns by PCA."
    elif equality := solution.problem.feasible.exact_equality():
        reason = _no_room(*equality)
        remedy = LEAVE_ROOM
    elif collinear := _collinear(choices):
        reason = collinear
        remedy = f"Leave out what is named, or add {SMALL_LAM}."
    elif log.seconds_left() <= 0:
        reason = f"the time limit of {log.limit:g} s ran out"
        remedy = "Allow more time, ask for a wider tolerance, or standardise the columns."
    elif not solution.problem.penalty_function.has_lam:
        reason = "every stage has run, and without a penalty the optimum may be unbounded or not attained"
        remedy = f"Add {SMALL_LAM}, or ask for a wider tolerance."
    else:
        reason = "every stage has run"
        remedy = "Ask for a wider tolerance, or standardise the columns."
    return (
        f"Not certified to tol={tol:g}: {reason}. What is proven is {solution.lower!r} ≤ F* ≤ "
        f"{solution.upper!r} (gap {to_decimal(solution.exact_gap, 2, up=True)}). {remedy}"
    )


def of_conflict(places: list[int]) -> str:
    named = ", ".join(f"constraints[{k}]" for k in places[:MOST_NAMED])
    named += f" and {len(places) - MOST_NAMED} more" if len(places) > MOST_NAMED else ""
    return (
        f"No M was found that meets the constraints, and there is none: exact arithmetic proves that no PSD "
        f"matrix of this problem's shape meets {named}{' together' if len(places) > 1 else ''}. Each (A, b) "
        "stands for ⟨A, M⟩ ≤ b, so check the signs, or loosen a bound."
    )


def of_feasibility(feasible: Feasible, log: Log) -> str:
    found = "No M was found that meets the constraints exactly"
    if equality := feasible.exact_equality():
        return f"{found}, so nothing is proven: {_no_room(*equality)}. {LEAVE_ROOM}"
    if log.seconds_left() <= 0:
        return f"{found} within the time limit of {log.limit:g} s, so nothing is proven. Allow more time."
    return f"{found}, so nothing is proven, not even that there is none. Check that they leave M some room."


def _no_room(one: int, other: int) -> str:
    return f"constraints[{one}] and constraints[{other}] make an equality, which a rounded M seldom meets"


def warn_of_collinear_columns(choices: Choices) -> None:
    if collinear := _collinear(choices):
        warnings.warn(
            f"Without a penalty, {collinear}. The optimum may then rest on their rounding errors, so that M "
            f"in doubles does not attain it. Leave out what is named, or add {SMALL_LAM}.",
            MhtlWarning,
            stacklevel=4,
        )


def _collinear(choices: Choices) -> str | None:
    if choices.problem.penalty_function.has_lam or len(columns := choices.dependence.nearly_dependent) == 0:
        return None
    named = ", ".join(map(str, columns[:MOST_NAMED])) + (", …" if len(columns) > MOST_NAMED else "")
    subject = (
        f"column {named} of X (counted from 0) is"
        if len(columns) == 1
        else f"columns {named} of X (counted from 0) are"
    )
    return f"{subject} nearly, but not exactly, collinear with the others"
