"""Beyond double precision: for small tolerances, and for problems that doubles cannot certify."""

from __future__ import annotations

import contextlib

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.bounds import Witness
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.solver.band import band_size, locate, with_ties_broken
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.interior import InteriorPoint
from mhtl_cvx.solver.newton import newton
from mhtl_cvx.solver.relaxation import CLEAR, squared_rows
from mhtl_cvx.solver.search import BREAKDOWNS, Search

NEWTON_RANGE = 1e-7
"""The relative gap from which the rank and the ties can be read off."""

DOUBLE_RANGE = 1e-14
"""No witness in doubles is expected to meet a smaller tolerance."""

PRECISE_COLUMNS = 32
"""A step in high precision costs d⁶: a third of a second at d = 15, and half a minute here."""

CHECKPOINT = 1e-5
"""Each time the interior-point method's gap falls by this factor, Newton's method gets a try."""

MOST_ROUNDS = 5
MOST_STEPS = 1200
MOST_DOUBLE_STEPS = 80
MOST_SHORT_STEPS = 25


def refine(search: Search) -> None:
    _try_newton(search, search.solution)
    problem, reference = search.problem, search.solution
    most, pairs = max(2000, 2 * problem.d * (problem.d + 1)), np.zeros((0, 2), dtype=np.intp)
    for _ in range(MOST_ROUNDS):
        if search.reached():
            return
        search.begin("interior point")
        search.rounds += 1
        before = len(pairs)
        with contextlib.suppress(*BREAKDOWNS):
            L, unsettled = _unsettled_pairs(search, reference, most)
            pairs = np.unique(np.vstack([pairs, unsettled]), axis=0)
            if 0 < before == len(pairs):
                return
            relaxation = ExactRelaxation.of(problem, Dyadic.of(with_ties_broken(problem, L)), pairs)
            last = _follow_path(search, InteriorPoint(relaxation, L))
            reference = min(reference, last, search.solution, key=lambda solution: solution.exact_upper)
        most *= 2


def _offer(search: Search, witness: Witness) -> Solution:
    """Offer the witness in doubles first, where they may be enough: its certificate is smaller."""
    if search.tol >= DOUBLE_RANGE:
        with contextlib.suppress(FloatingPointError):
            L, R, alpha = (Dyadic.of(part.floats()) for part in (witness.L, witness.R, witness.alpha))
            solution = search.offer(Witness(L, R, witness.pairs, alpha))
            if search.reached():
                return solution
    return search.offer(witness)


def _try_newton(search: Search, solution: Solution) -> None:
    if not search.reached() and solution.meets(NEWTON_RANGE):
        search.begin("exact Newton")
        with contextlib.suppress(*BREAKDOWNS):
            goal = search.allowed_gap() / max(1, int(min(search.tol, 1) / 1e-16))
            witness = newton(solution, goal, search.clock)
            if witness is not None:
                if search.problem.n**2 > 2 * band_size(search.problem.d):
                    extra = with_ties_broken(search.problem, witness.L.floats())[len(witness.L) :]
                    L = Dyadic.stack([witness.L, Dyadic.of(extra)])
                    witness = Witness(L, witness.R, witness.pairs, witness.alpha)
                _offer(search, witness)


def _unsettled_pairs(search: Search, solution: Solution, most: int) -> tuple[Floats, Indices]:
    """A factor, and the pairs that are open there: at most `most` distinct hinges.

    |r_p(M*) − r_p(M)| ≤ radius · ‖d_p‖², so a pair further than that from its margin is settled for good.
    """
    problem, coordinates, L = search.problem, Coordinates.of(search.problem), solution.witness.L.floats()
    size = max(band_size(problem.d), 4 * most)
    band, moved = locate(problem, coordinates, L, size, search.clock, search.report)
    reach = solution.radius * squared_rows(band.D) + CLEAR * band.margin
    unsettled = ~(np.abs(band.residuals(L)) > reach) & (band.margin > 0) & band.D.any(axis=1)
    if unsettled.sum() > most:
        L = min(L, moved, key=band.value)
        unsettled &= band.nearest(L, coordinates.W, most)
    return L, band.pairs[unsettled[band.row_of]]


def _follow_path(search: Search, run: InteriorPoint) -> Solution:
    """Step until the tolerance is met, or the run can do no more. Gives the last proof."""
    proof, short = search.solution, 0
    scale = max(proof.lower, float(search.allowed_gap()) / search.tol * 1e-3)
    checkpoint, broken = 1e-8 * scale, False
    for number in range(MOST_STEPS):
        search.report(f"interior point: gap {run.gap:.0e} at {run.bits if run.precise else 53} bits")
        try:
            short = short + 1 if run.step() < 0.05 else 0
        except BREAKDOWNS:
            broken = True
        spent = not run.precise and (run.duality < 1e-10 * scale or short > 3 or number > MOST_DOUBLE_STEPS)
        if broken or spent or run.gap < max(checkpoint, float(search.allowed_gap()) / 2):
            with contextlib.suppress(*BREAKDOWNS):
                proof = _prove_iterate(search, run)
            if search.reached() or (run.precise and proof.gap > 1e3 * run.gap):
                break  # In the second case a sign that was fixed has turned.
            scale = float(search.allowed_gap()) / search.tol
            checkpoint = run.gap * CHECKPOINT
        if (run.precise and broken) or short > MOST_SHORT_STEPS:
            break
        if broken or spent:
            if search.problem.d > PRECISE_COLUMNS or _sign_turned(run, proof):
                break
            search.begin("high precision")
            run.go_precise()
            broken, short = False, 0
    return proof


def _sign_turned(run: InteriorPoint, proof: Solution) -> bool:
    return proof.gap > 1e3 * run.gap and not proof.meets(NEWTON_RANGE)


def _prove_iterate(search: Search, run: InteriorPoint) -> Solution:
    for witness in run.witnesses():
        proof = _offer(search, witness)
        if search.reached():
            break
    _try_newton(search, proof)
    return proof
