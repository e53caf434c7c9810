"""Theorem 3 under the penalty as Equation (1) prints it, λ‖M − M_S‖ without the square.

Claim, as printed: sup |l(M*, z, z′) − l(Mⁱ*, z, z′)| ≤ 4k²/(λn). The supplement's Lemma 1 calls that
objective 2λ-strongly convex.

Hypotheses: none beyond the printed problem. Every proof in the paper uses the squared norm instead.

Evidence: one point at 1 whose label turns, nine at 0, λ = 0.09 and margins (0, 100). Then M* = 0 and
Mⁱ* = 100. No radius exists for this penalty, but F is convex in one variable: a point where F is higher
than at the solver's answer fences every minimiser in.

Tightness: the change is the far margin, which can be anything, and the bound does not depend on it.

Verdict: violated as printed; holds with the square.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.bounds import exact_objective
from mhtl_cvx.stability.bounds.checks import judge, judge_quantity
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.records import Optimum
from proofs_check import supplement_lemma1
from proofs_check.common import pools
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import Finding, counterexample

CLAIM = "printed_penalty"

FENCES = 2.0 ** np.arange(-30, 31)
"""The distances from the answer at which a fence is tried, nearest first."""


def fenced(solution: mc.Solution) -> Optimum:
    """A one-dimensional answer, with a proven bound on its distance from every minimiser."""
    problem, M = solution.problem, float(solution.M[0, 0])
    _, reached = exact_objective(problem, [[M]])
    for width in FENCES.tolist():
        posts = [post for post in (M - width, M + width) if post > 0]  # M ⪰ 0 is the fence at 0.
        if all(exact_objective(problem, [[post]])[0] > reached for post in posts):
            return Optimum((), ((M,),), 2 * width)  # Doubled, for the rounding of the posts.
    raise mc.CertificateError("no fence was found around the minimisers.")


def run(evidence: Evidence) -> Iterator[Finding]:
    pool, before, after = pools.turned_labels(10, 1, lam=0.09, margins=(0, 100))
    domain = Domain(pool)

    printed = stability.compare(before.with_changes(penalty="norm"), after.with_changes(penalty="norm"))
    first, second = fenced(printed.first), fenced(printed.second)
    change = measure.loss_change(domain, first, second)
    check, _ = judge_quantity("loss_change", change, domain.k, pool.lam, before.n)
    note = f"n = 10, λ = 0.09, margins (0, 100): M* = {first.M[0, 0]:.4f} and Mⁱ* = {second.M[0, 0]:.4f}"
    check = replace(check, claim=CLAIM, name="as printed: sup |Δl| ≤ 4k²/(λn)", note=note)
    yield counterexample(check, (printed.first, printed.second))
    yield Finding(
        judge(CLAIM, "as printed: the change is 100, to within 0.01", abs(change - 100), Fraction(1, 100))
    )

    squared = stability.compare(before, after)
    change = measure.loss_change(domain, squared.first, squared.second)
    check, _ = judge_quantity("loss_change", change, domain.k, pool.lam, before.n)
    yield Finding(replace(check, claim=CLAIM, name="with the square: sup |Δl| ≤ 4k²/(λn)"))

    ends = np.array([[2.0]]), np.array([[4.0]])
    name, note = "2λ-strongly convex", "the same T, between M = 2 and M′ = 4"
    convexity = supplement_lemma1.at_midpoint
    yield counterexample(convexity(CLAIM, f"as printed: {name}", printed.first.problem, *ends, note=note))
    yield Finding(convexity(CLAIM, f"with the square: {name}", before, *ends))
