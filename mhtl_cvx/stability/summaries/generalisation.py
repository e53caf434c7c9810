"""L_D − L_T on one sample, beside Theorem 4 in the form that docs/paper-claims.md proves.

For the hinge and M_S ⪰ 0, with B = σ + k‖M_S‖ and with probability 1 − δ over a random T,

    L_D(M*) − L_T(M*) ≤ (4k²/λ + B)/n + (5k²/λ + 2B) √(ln(1/δ)/(2n)).
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.psd import proven_psd
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem.losses import Hinge
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.plan import Setting, drawn_sample

DELTA = Fraction(1, 20)
"""δ, the chance that the bound is allowed to fail."""

SMOOTH_ROWS = 1000
"""Any loss but the hinge is summed exactly pair by pair, which takes seconds on a pool of this size."""

LARGEST_N = 10**12
"""No sample is larger, so the search for an n ends here."""


@dataclass(frozen=True)
class Generalisation:
    """The mean loss of one optimum on its own sample, and on the pool. The spans are proven."""

    empirical_risk: Span
    true_risk: Span
    gap: Span
    bound: float | None
    """Theorem 4's, rounded up. None where an assumption is not met, which `unmet` then names."""
    unmet: str | None = None
    vacuous: bool = False
    """The bound is no smaller than the largest loss of this optimum on any pair."""
    informative_n: int | None = None
    """The n from which it would be smaller, if that loss stayed as it is."""


def generalisation(
    domain: Domain, setting: Setting, solution: Solution, seed: int, **options: Any
) -> Generalisation | None:
    """Of `solution` if the setting has a fixed T, and else on a new random T. `options` go to `solve`.

    None if the pool is too large for its loss, or the solve ends with no bound on its error.
    """
    pool = domain.pool
    n = setting.n
    lam = setting.lam
    is_hinge = isinstance(pool.loss_function, Hinge)
    if not is_hinge and pool.n > SMOOTH_ROWS:
        return None
    drawn = drawn_sample(pool, n, seed)
    if not setting.sample:  # The given one was picked for its large change, so it is not typical.
        solution, _ = measure.solve_or_widen(measure.subsample(pool, drawn, lam), **options)
    if not math.isfinite(solution.radius):
        return None

    on_sample = measure.risk(domain, solution.problem, solution)
    on_pool = measure.risk(domain, pool, solution)
    risks = on_sample.floats(), on_pool.floats(), (on_pool - on_sample).floats()
    if not is_hinge:
        return Generalisation(*risks, None, "it is proven here for the hinge only")
    if setting.sample not in ((), drawn):
        return Generalisation(*risks, None, "it is about a random T, and this one was given")
    if not proven_psd(pool.source):
        return Generalisation(*risks, None, "it needs M_S ⪰ 0, which could not be proven for this source")

    scale = domain.k**2 / Fraction(lam)
    B = Interval.distance(pool.source, 0 * pool.source).high * domain.k + Fraction(max(pool.margins))
    log = Interval.of(1 / DELTA).log()

    def bound(n: int) -> Fraction:
        return (4 * scale + B) / n + (5 * scale + 2 * B) * (log / (2 * n)).sqrt().high

    ceiling = domain.largest_loss(solution.M)
    if bound(n) < ceiling:
        return Generalisation(*risks, round_up(bound(n)))
    return Generalisation(
        *risks, round_up(bound(n)), vacuous=True, informative_n=first_below(bound, ceiling, n)
    )


def first_below(bound: Callable[[int], Fraction], ceiling: float, n: int) -> int | None:
    """The first size after `n` at which a falling `bound` is below `ceiling`, if one is within reach."""
    low, high = n, LARGEST_N
    if not bound(high) < ceiling:
        return None
    while high - low > 1:
        middle = (low + high) // 2
        if bound(middle) < ceiling:
            high = middle
        else:
            low = middle
    return high
