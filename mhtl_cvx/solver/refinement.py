"""Beyond double precision: for small tolerances, and for problems that doubles cannot certify."""

from __future__ import annotations

import contextlib
from dataclasses import replace

import numpy as np

from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.certificate.bounds import NO_PAIRS, Witness, allowed_gap
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.problem.pairs import pair_count
from mhtl_cvx.solver import guess
from mhtl_cvx.solver.band import band_around, band_size, with_ties_broken
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation
from mhtl_cvx.solver.interior import InteriorPoint
from mhtl_cvx.solver.newton import NEWTON_RANGE, newton
from mhtl_cvx.solver.relaxation import CLEAR, psd_factor, squared_rows
from mhtl_cvx.solver.search import BREAKDOWNS, Search

DOUBLE_RANGE = 1e-14
"""No witness in doubles is expected to meet a smaller tolerance."""

PRECISE_COLUMNS = 32
"""A step in high precision costs d⁶, and a run takes dozens of them."""

DOUBLES_END = 1e-10
"""The relative gap at which the interior-point method's steps in double precision lose their accuracy."""

FIRST_CHECKPOINT = 1e-8
CHECKPOINT = 1e-5
"""Each time the interior-point method's gap falls by this factor, Newton's method gets a try."""

MOST_ROUNDS = 8
MOST_JAMS = 3
MOST_STEPS = 1200
MOST_DOUBLE_STEPS = 80
SHORT_STEP = 0.05
MOST_SHORT_STEPS = 25


def refine(search: Search) -> None:
    if search.reached(NEWTON_RANGE):
        _try_newton(search, search.solution, dense=search.problem.d <= PRECISE_COLUMNS)
    problem, L = search.problem, search.solution.witness.L.floats()
    if search.guess is not None and not search.solution.meets(NEWTON_RANGE):
        with contextlib.suppress(*BREAKDOWNS):
            L = guess.best_between(problem, search.guess, L)
    most, pairs, jams = max(2000, 2 * problem.d * (problem.d + 1)), NO_PAIRS, 0
    for number in range(MOST_ROUNDS):
        if search.reached():
            return
        search.begin("interior point")
        search.rounds += 1
        with contextlib.suppress(*BREAKDOWNS):
            known = len(pairs)
            pairs = np.unique(np.vstack([pairs, _unsettled_pairs(search, L, most)]), axis=0)
            jams += number > 0 and known == len(pairs)
            if jams > (MOST_JAMS if problem.d <= PRECISE_COLUMNS else 1):
                return
            relaxation = ExactRelaxation.of(problem, Dyadic.of(with_ties_broken(problem, L)), pairs)
            last = _follow_path(search, InteriorPoint(relaxation, _enclosing(search, L, jams)))
            if not search.reached():
                L = guess.best_between(problem, L, last.witness.L.floats())
        most += most // 2


def _enclosing(search: Search, L: Floats, jams: int) -> Floats:
    """A factor of the start. The method jams if that is not above M*, so it grows after each jam.

    At last it is sure to be, since λ‖M* − M_S‖² ≤ upper. That start costs the most steps.
    """
    if jams == 0:
        return L
    problem = search.problem
    rows = [10.0**jams * L, 10.0**jams * psd_factor(problem.source)]
    if jams > 1:
        reach = np.linalg.norm(problem.source) + np.sqrt(search.solution.upper / problem.lam)
        rows.append(np.sqrt(reach) * np.eye(problem.d))
    return np.vstack(rows)


def _offer(search: Search, witness: Witness) -> Solution:
    """Offer the witness in doubles first, where they may be enough: its certificate is smaller."""
    if search.tol >= DOUBLE_RANGE:
        with contextlib.suppress(FloatingPointError):
            L, R, alpha = (Dyadic.of(part.floats()) for part in (witness.L, witness.R, witness.alpha))
            solution = search.offer(Witness(L, R, witness.pairs, alpha))
            if search.reached():
                return solution
    return search.offer(witness)


def _try_newton(search: Search, solution: Solution, *, dense: bool) -> None:
    if search.reached():
        return
    search.begin("exact Newton")
    problem = search.problem
    with contextlib.suppress(*BREAKDOWNS):
        # A witness with room to spare may still meet the tolerance when it is rounded to doubles.
        goal = allowed_gap(problem, search.solution.exact_upper, min(search.tol, DOUBLE_RANGE / 100))
        witness = newton(solution, goal, search.clock, dense=dense)
        if witness is None:
            return
        if pair_count(problem.n) > band_size(problem.d):
            extra = with_ties_broken(problem, witness.L.floats())[len(witness.L) :]
            witness = replace(witness, L=Dyadic.stack([witness.L, Dyadic.of(extra)]))
        _offer(search, witness)


def _unsettled_pairs(search: Search, L: Floats, most: int) -> Indices:
    """The pairs whose signs are open at M = LᵀL: at most `most` distinct hinges.

    |r_p(M*) − r_p(M)| ≤ ‖M − M*‖ ‖d_p‖², so a pair further than that from its margin is settled for good.
    """
    problem, best = search.problem, search.solution
    band = band_around(problem, L, max(band_size(problem.d), 4 * most), search.clock)
    radius = best.radius + np.linalg.norm(L.T @ L - best.M)
    settled = np.abs(band.residuals(L)) > radius * squared_rows(band.D) + CLEAR * band.margin
    unsettled = ~settled & (band.margin > 0) & band.D.any(axis=1)
    if unsettled.sum() > most:
        unsettled &= band.nearest(L, Coordinates.of(problem).W, most)
    return band.pairs[unsettled[band.row_of]]


def _follow_path(search: Search, run: InteriorPoint) -> Solution:
    """Step until the tolerance is met, or the run can do no more. Gives the last proof."""
    proof, short, broken = search.solution, 0, False
    checkpoint = FIRST_CHECKPOINT * search.scale()
    for number in range(MOST_STEPS):
        search.report(f"interior point: gap {run.duality:.0e} at {run.bits if run.precise else 53} bits")
        try:
            short = short + 1 if run.step() < SHORT_STEP else 0
        except BREAKDOWNS:
            broken = True
        converged = run.duality < DOUBLES_END * search.scale()
        spent = not run.precise and (converged or short > 3 or number > MOST_DOUBLE_STEPS)
        if broken or spent or run.duality < checkpoint or run.gap < float(search.allowed_gap()) / 2:
            with contextlib.suppress(*BREAKDOWNS):
                proof = _prove_iterate(search, run)
            checkpoint = run.duality * CHECKPOINT
            near = run.duality < NEWTON_RANGE * search.scale()
            if search.reached() or (near and _sign_turned(search, run, proof)):
                break
            spent = spent and (not converged or run.duality < DOUBLES_END * search.scale())
        if (run.precise and broken) or short > MOST_SHORT_STEPS:
            break
        if broken or spent:
            if search.problem.d > PRECISE_COLUMNS:
                break
            search.begin("high precision")
            run.go_precise()
            broken, short = False, 0
    return proof


def _sign_turned(search: Search, run: InteriorPoint, proof: Solution) -> bool:
    """Whether a hinge that the relaxation fixed has the other sign now."""
    now = ExactRelaxation.of(search.problem, proof.witness.L, run.relaxation.pairs)
    return bool((now.C - run.relaxation.C).ints.any())


def _prove_iterate(search: Search, run: InteriorPoint) -> Solution:
    for witness in run.witnesses():
        proof = _offer(search, witness)
        if search.reached():
            break
    if run.duality < NEWTON_RANGE * search.scale():
        _try_newton(search, proof, dense=True)
    return proof
