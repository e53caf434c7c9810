"""A proven interval set against a bound, and the verdict."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass, replace
from fractions import Fraction
from typing import Any

from mhtl_cvx.certificate.intervals import Exact, Interval, Span
from mhtl_cvx.certificate.rounding import round_up, to_decimal
from mhtl_cvx.stability.bounds.constants import QUANTITIES

HOLDS = "holds"
"""The whole interval is within the bound."""

VIOLATED = "violated"
"""The whole interval is above the bound."""

UNDECIDED = "undecided"
"""The interval reaches both sides of the bound."""

NOT_APPLICABLE = "not applicable"
"""In place of a verdict, for the squared hinge: it is not k-Lipschitz, so the theorems say nothing of it."""

ATTAINED_WIDTH = 1e-3
"""A bound counts as attained if it lies in an interval that is no wider than this share of it.

A gap of 1e-9, the default tolerance, leaves error bars near its square root: well inside this share.
"""

SHOWN_DIGITS = 15
"""A note shows the ends of an interval with so many digits."""


@dataclass(frozen=True)
class Check:
    """One measurement against one bound. The verdict is about this measurement, not about the theorem."""

    claim: str
    """The theorem, such as "theorem3"."""
    name: str
    """The inequality, in symbols."""
    observed: Span
    """A proven interval around what was measured. For Monte Carlo that is the mean of the draws."""
    bound: float
    """Rounded up. The verdict uses the exact value. It is infinite where no theorem applies."""
    verdict: str
    """`HOLDS`, `VIOLATED`, `UNDECIDED` or `NOT_APPLICABLE`. With the last, `note` says why."""
    confidence: Span | None = None
    """For Monte Carlo, an approximate 95% interval for the expectation. It is not proven."""
    vacuous: bool = False
    """The bound is no smaller than the range of the losses or of the matrices, so it could not fail."""
    quantity: str = ""
    """A key of `QUANTITIES`, if the check is of one of them."""
    against: str = ""
    """With `quantity`: "paper", "sharper" or "moments"."""
    n: int | None = None
    lam: float | None = None
    note: str = ""
    expectation_bound: float | None = None
    """On the sharper check of a Monte Carlo ε: `QUANTITIES["epsilon"].in_expectation`, rounded up, to show
    beside `confidence`. It gives no verdict, since the mean of a few draws can exceed it. On an exact ε it is
    None, and `bound` is that bound."""

    @property
    def ratio(self) -> float:
        """The low end of `observed` as a share of `bound`, for reading; NaN where that means nothing."""
        return self.observed[0] / self.bound if 0 < self.bound < math.inf else math.nan

    @property
    def attained(self) -> bool:
        """Whether the bound lies inside a narrow `observed`, as it does on a worst case."""
        low, high = self.observed
        return low <= self.bound <= high and high - low <= ATTAINED_WIDTH * self.bound

    @property
    def passed(self) -> bool:
        """Whether it holds, has no bound to meet, or meets a sharper bound to within narrow error bars."""
        met = self.verdict == UNDECIDED and self.against == "sharper" and self.attained
        return met or self.verdict in (HOLDS, NOT_APPLICABLE)

    def to_dict(self) -> dict[str, Any]:
        """The fields that apply, for JSON."""
        fields = {key: value for key, value in asdict(self).items() if value is not None and value != ""}
        return {**fields, "ratio": self.ratio, "attained": self.attained}


def judge(claim: str, name: str, observed: Interval, bound: Interval | Exact, **details: Any) -> Check:
    """Check `observed` ≤ `bound`. An interval that reaches both sides of the bound is undecided."""
    limit = Interval.of(bound)
    span = observed.floats()
    shown = round_up(limit.high)
    if observed.high <= limit.low:
        verdict = HOLDS
    elif span[0] > shown:  # On the rounded numbers, so that a reader can see the violation too.
        verdict = VIOLATED
    else:
        verdict = UNDECIDED
    return Check(claim, name, span, shown, verdict, **details)


def judge_quantity(
    key: str,
    observed: Interval,
    k: Fraction,
    lam: float,
    n: int,
    *,
    trivial: float = math.inf,
    confidence: Span | None = None,
) -> tuple[Check, ...]:
    """`QUANTITIES[key]` against the paper's bound, then the sharper one. A bound ≥ `trivial` is vacuous.

    A `confidence` marks `observed` as a Monte Carlo mean, which is held to the bounds on each draw.
    """
    quantity = QUANTITIES[key]
    expectation_bounds = {}
    if confidence is not None and quantity.in_expectation is not None:
        expectation_bounds["sharper"] = round_up(quantity.in_expectation(k, lam, n))
    bounds = quantity.exact_bounds if confidence is None else quantity.bounds
    return tuple(
        judge(
            quantity.claim,
            f"{quantity.symbol} ≤ {bound.formula} ({against})",
            observed,
            bound(k, lam, n),
            confidence=confidence,
            vacuous=bound(k, lam, n) >= trivial,
            quantity=key,
            against=against,
            n=n,
            lam=lam,
            expectation_bound=expectation_bounds.get(against),
        )
        for against, bound in bounds.items()
    )


def without_verdict(check: Check) -> Check:
    """The measurement alone, for a loss that the theorems do not cover."""
    note = "the squared hinge is not k-Lipschitz, so the theorems do not apply"
    name = f"{QUANTITIES[check.quantity].symbol} (no {check.against} bound)"
    unbounded = replace(check, bound=math.inf, expectation_bound=None, vacuous=False)
    return replace(unbounded, name=name, verdict=NOT_APPLICABLE, note=note)


def judge_agreement(claim: str, name: str, left: Interval, right: Interval, **details: Any) -> Check:
    """Check that two enclosures of one number overlap: `observed` is the room between them."""
    note = f"the sides: {_outward(left)} and {_outward(right)}"
    return judge(claim, name, Interval.of(abs(left - right).low), 0, note=note, **details)


def _outward(side: Interval) -> str:
    """An interval in decimals that holds `side`."""
    low = to_decimal(side.low, SHOWN_DIGITS, up=False)
    high = to_decimal(side.high, SHOWN_DIGITS, up=True)
    return f"[{low}, {high}]"
