"""Lemma 1 of the supplement: the objective is 2λ-strongly convex.

Claim: λα(1 − α)‖M − M′‖² ≤ αF(M) + (1 − α)F(M′) − F(αM + (1 − α)M′). The proof of Theorem 1 uses its
consequence, λ‖M − M*‖² ≤ F(M) − F* for M ⪰ 0.

Hypotheses: the squared penalty (see `printed_penalty`).

Evidence: on each random sample, the first inequality exactly at random PSD matrices, and the second around
the proven optimum, with 0.999λ for λ.

Tightness: both are equalities wherever no hinge switches between the two matrices (and the cone does not
bind at M*).

Verdict: every check holds.
"""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.bounds import exact_objective
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability import Check
from mhtl_cvx.stability.bounds.checks import judge
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import Finding, tightest

CLAIM = "supplement_lemma1"
NAME = "λ‖M − M′‖²/4 ≤ (F(M) + F(M′))/2 − F(midpoint)"

SHORT_OF_ONE = Fraction(999, 1000)
"""An equality at M* cannot be decided through its error bars."""


def at_midpoint(
    claim: str, name: str, problem: mc.Problem, M: Floats, other: Floats, **details: Any
) -> Check:
    """The inequality at α = 1/2, for matrices whose midpoint doubles hold exactly."""
    first, second, middle = (Interval(*exact_objective(problem, A)) for A in (M, other, (M + other) / 2))
    step = Dyadic.of(M) - Dyadic.of(other)
    curvature = Interval.of(Fraction(problem.lam) * (step * step).total() / 4)
    return judge(claim, name, curvature, (first + second) / 2 - middle, **details)


def _random_psd(rng: np.random.Generator, d: int) -> Floats:
    factor = rng.integers(-16, 17, size=(d, d)) / 16
    return factor @ factor.T


def _growth(optimum: mc.Solution, M: Floats, **details: Any) -> Check:
    distance = Interval.distance(M, optimum.M).widened(optimum.radius).nonnegative()
    least = Interval(optimum.exact_lower, optimum.exact_upper)
    excess = Interval(*exact_objective(optimum.problem, M)) - least
    growth = distance * distance * (SHORT_OF_ONE * Fraction(optimum.problem.lam))
    return judge(CLAIM, "0.999 λ‖M − M*‖² ≤ F(M) − F*", growth, excess, **details)


def _draws(evidence: Evidence) -> Iterator[tuple[str, Check]]:
    rng = np.random.default_rng(0)
    for draw in evidence.draws:
        problem = draw.before.problem
        M, other = (_random_psd(rng, problem.d) for _ in range(2))
        yield draw.pool, at_midpoint(CLAIM, NAME, problem, M, other, **draw.where)
        yield draw.pool, _growth(draw.before, M, **draw.where)


def run(evidence: Evidence) -> Iterator[Finding]:
    yield from tightest(_draws(evidence), "draws")
