"""Theorem 1: on-average-replace-two stability.

Claim: ε = E[l(Mⁱʲ*, z_i, z_j) − l(M*, z_i, z_j)] ≤ 8k²/(λn), by way of ‖M* − Mⁱʲ*‖ ≤ 8k/(λn).

Hypotheses: the squared penalty, with λ, M_S and the margins the same for T and Tⁱʲ. i and j are independent,
and z_i, z_j are the original examples of T, so i = j gives a term of 0.

Evidence: random draws; witnesses with closed forms, ε's by enumeration; the identity for ε, whose two sides
come from separate solves; and each step of the proof of the sharper bound, on enumerated pools. All are for
the hinge, the smooth hinge and the logistic loss. For the hinge, a search from random pools too.
In the steps, P for A and P′ for B sum the terms of ‖H − H′‖² that are positive, with every α at 1.

Tightness: ‖ΔM‖ ≤ (4n−6)k/(λn²), and 4(n−2)k/(λn²) is attained. ε ≤ 2(n²−1)k²/(3λn³), and k²/(2λn) is
approached; the best constant is open. At m = n = 3 and 4 the search beats the unit vectors. A Monte Carlo
mean is held to (n−1)(4n−6)k²/(λn³), which bounds each draw.

Verdict: every check holds.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import replace
from fractions import Fraction

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability.bounds.checks import judge, judge_quantity
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import replaced, solve_all
from mhtl_cvx.stability.summaries import summary
from proofs_check.common import pools
from proofs_check.common.evidence import Evidence
from proofs_check.common.findings import WITNESS_TOL, WITNESS_TOLERANCE, Finding, stated_value, tightest
from proofs_check.common.steps import Steps

CLAIM = "theorem1"


def witnesses(loss: str = "hinge") -> Iterator[Finding]:
    """The cases with a closed form, against it and against the bounds."""
    _, before, after = pools.turned_labels(10, 2, loss=loss, smoothing=pools.SHARP)
    pair = stability.compare(before, after, tol=WITNESS_TOL)
    shift = Interval.of(pair.distance)
    yield stated_value(CLAIM, f"two labels turned, {loss}, n = 10: ‖ΔM‖", shift, Fraction(32, 100))
    for check in judge_quantity("shift_two", shift, Fraction(1), before.lam, before.n):
        named = replace(check, name=f"two labels turned, {loss}: {check.name}")
        yield Finding(named, certificates=(pair.first, pair.second))
    for m in (3, 4):
        pool = pools.unit_vectors(m, loss)
        every, name = solve_all(pool, m, tol=WITNESS_TOL), f"unit vectors, {loss}, m = n = {m}"
        k = every.domain.k
        constant = every.epsilon * (Fraction(pool.lam) * m / k**2)
        yield stated_value(CLAIM, f"{name}: ελn/k²", constant, pools.unit_vector_constant(m, m))
        for check in judge_quantity("epsilon", every.epsilon, k, pool.lam, m):
            yield Finding(replace(check, name=f"{name}: {check.name}"))


def epsilon_by_definition(pool: mc.Problem, n: int) -> Interval:
    """Definition 5 read literally: a solve for each ordered T, and a sum over i, j and both replacements."""
    domain, rows = Domain(pool), range(pool.n)
    optima = {
        sample: measure.solve_or_widen(measure.subsample(pool, sample, pool.lam))[0]
        for sample in itertools.product(rows, repeat=n)
    }
    pairs = [(a, b) for a in rows for b in rows]
    losses = {
        sample: dict(zip(pairs, measure.pair_losses(domain, optimum, pairs), strict=True))
        for sample, optimum in optima.items()
    }
    terms = [
        losses[replaced(sample, (i, j), new)][sample[i], sample[j]] - losses[sample][sample[i], sample[j]]
        for sample, i, j, new in itertools.product(optima, range(n), range(n), pairs)
    ]
    return Interval.total(terms) * Fraction(1, len(terms))


def cross_check() -> Iterator[Finding]:
    """Both sides of the identity, on a pool where hinges switch and the cone binds."""
    for loss in pools.LIPSCHITZ:
        pool, n = pools.triangle(0.1, loss), 3
        check = summary.cross_check(solve_all(pool, n), epsilon_by_definition(pool, n), pool.lam)
        yield Finding(replace(check, name=f"triangle, {loss}: {check.name}"))


def steps(cases: Iterable[Steps]) -> Iterator[Finding]:
    """Each step where it is tightest. Some are equalities there, so each is allowed 1e-12 more."""
    checks = (
        ("the proof", judge(CLAIM, f"step {step}", left, right + WITNESS_TOLERANCE, n=case.n, lam=case.lam))
        for case in cases
        for step, (left, right) in case.sides().items()
    )
    return tightest(checks, "enumerations")


def searches(evidence: Evidence) -> Iterator[Finding]:
    """The best pools of m points that the search finds, beside the unit vectors."""
    effort = evidence.effort
    for m in effort.search_pools:
        evidence.progress(f"search, m = n = {m}")
        found = stability.search(CLAIM, n=m, restarts=effort.restarts, steps=effort.steps)
        known = float(pools.unit_vector_constant(m, m))
        note = f"ελn/k² = {found.constant:.5f}, which is {found.constant / known:.4f} times the unit vectors'"
        for check in found.checks:
            yield Finding(replace(check, name=f"search, m = n = {m}: {check.name}", note=note))


def run(evidence: Evidence) -> Iterator[Finding]:
    for loss in pools.LIPSCHITZ:
        yield from witnesses(loss)
    yield from cross_check()
    cases = itertools.product(pools.LIPSCHITZ, evidence.effort.step_sizes)
    yield from steps(Steps(pool, n) for loss, n in cases for pool in pools.for_steps(loss))
    yield from searches(evidence)
    yield from tightest(evidence.swept(CLAIM), "settings")
