"""The losses in the SDP.

hinges       ℓ(r) is the least u + v²/(2h) with u + v ≥ r and u ≥ 0. The hinge has no v, and the squared
             hinge, whose h is 1/2, no u.
contrastive  ℓ(r) is the least t with t ≥ v²/γ and 2v + s t ≥ max(r, 0). Where t = v²/γ, the left side is the
             residual of a pair whose distance is √t past √γ. The 0 changes no value, but it bounds the t of a
             dissimilar pair. Without it CSDP strays, and can run out of iterations.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem.losses import Contrastive, Hinge, Loss, SmoothHinge, SquaredHinge
from mhtl_cvx.problem.terms.held import HeldTerms
from mhtl_cvx.sdpa.metric import Entries
from mhtl_cvx.sdpa.program import Program, unit_near


@dataclass(frozen=True)
class LossForm:
    """How a loss is written."""

    variables: int
    """For each term."""
    add_slacks: Callable[[Program, Loss, HeldTerms, Floats], Indices]
    """Given each term's unit, adds a diagonal block, and returns it. Its first rows, one for each term, say
    that the slacks are at least r, in that unit. They still lack r."""


def _add_hinge_slacks(
    program: Program, loss: Loss, terms: HeldTerms, unit: Floats, *, has_u: bool, has_v: bool
) -> Indices:
    m = len(terms)
    linear = program.blocks(-2 * m if has_u else -m)  # The second m rows say u ≥ 0.
    p = np.arange(m) + 1
    if has_u:
        u = program.variables(terms.weight * unit)
        program.put(u, linear, [p, m + p], [p, m + p], 1)
    if has_v:
        v = program.variables(np.zeros(m))
        v_unit = np.minimum(unit, unit_near(np.sqrt(unit * loss.h))) if has_u else unit
        program.put(v, linear, p, p, v_unit / unit)
        _, blocks = program.squares(v, 1, terms.weight * v_unit**2 / (2 * loss.h))
        program.put(0, blocks, 2, 2, 1)
    return linear


def _add_contrastive_slacks(program: Program, loss: Loss, terms: HeldTerms, unit: Floats) -> Indices:
    """With γ = 0, or for a dissimilar pair of equal rows, the block would have no interior.

    There ℓ(r) = r ≥ 0, so one slack u ≥ r is enough.
    """
    m = len(terms)
    linear = program.blocks(-2 * m)
    rows = np.arange(2 * m).reshape(2, m) + 1  # The second m say that the slacks are at least 0.
    costs = terms.weight * unit
    equal_rows = terms.differences.lengths(np.eye(terms.d)) == 0
    plain = (terms.margin == 0) | ((terms.sign < 0) & equal_rows)
    program.put(program.variables(costs[plain]), linear, rows[:, plain], rows[:, plain], 1)

    bent = ~plain
    rows = rows[:, bent]
    margin = terms.margin[bent]
    t_unit = unit[bent]
    v_unit = unit_near(np.sqrt(t_unit) * np.sqrt(margin))
    v = program.variables(np.zeros(len(margin)))
    t, blocks = program.squares(v, 1, costs[bent])
    program.put(0, blocks, 2, 2, (margin / v_unit) * (t_unit / v_unit))
    program.put(v, linear, rows, rows, 2 * v_unit / t_unit)
    program.put(t, linear, rows, rows, terms.sign[bent])
    return linear


LOSS_FORMS: dict[type[Loss], LossForm] = {
    Hinge: LossForm(1, partial(_add_hinge_slacks, has_u=True, has_v=False)),
    SquaredHinge: LossForm(2, partial(_add_hinge_slacks, has_u=False, has_v=True)),
    SmoothHinge: LossForm(3, partial(_add_hinge_slacks, has_u=True, has_v=True)),
    Contrastive: LossForm(2, _add_contrastive_slacks),
}
"""Any other loss is refused."""


def add_losses(program: Program, solution: Solution) -> None:
    """Add the loss of each term."""
    problem = solution.problem
    terms = problem.terms.take(*problem.terms.indices())
    terms = terms.take(terms.weight > 0).with_rows()  # A slack that costs nothing would be unbounded.
    if not len(terms):
        return
    unit = unit_near(np.maximum(terms.residuals(solution.M), problem.terms.margin_unit))
    loss = problem.loss_function
    linear = LOSS_FORMS[type(loss)].add_slacks(program, loss, terms, unit)

    entries = Entries.of(problem)
    values = sum(sign * entries.distances(part.rows()) for sign, part in terms.differences.parts())
    p = np.arange(len(terms)) + 1
    program.put(entries.variables, linear, p[:, None], p[:, None], -(terms.sign / unit)[:, None] * values)
    program.put(0, linear, p, p, terms.sign * terms.margin / unit)
