"""The stages in double precision: guess, solve a small SDP, polish, and check every pair."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.solver import guess
from mhtl_cvx.solver.band import band_size, locate, with_ties_broken
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.polish import polish
from mhtl_cvx.solver.relaxation import Point, Relaxation, all_pairs
from mhtl_cvx.solver.search import Search

DOUBLE_TOLERANCE = 1e-12
"""What these stages aim at when more is asked. The refinement takes over from there."""

POLISH_ACCURACY = 1e-15
CONIC_COLUMNS = 30
"""Above this the conic subproblem is slower than the dual method that polishes it."""

MOST_ROUNDS = 12
MOST_BANDS = 3


def solve_full(search: Search) -> None:
    """One slack for every pair, by the chosen solver and then by the other."""
    problem = search.problem
    everything = Relaxation.of(problem, all_pairs(problem.n), merge=False)
    coordinates = Coordinates.of(problem)
    for solver in _solvers(search):
        point = _conic(search, everything, coordinates, solver)
        if point is None:
            continue
        search.offer(everything.witness(point))
        if problem.penalty == "squared":
            search.begin("polish")
            search.offer(everything.witness(polish(everything, point, POLISH_ACCURACY, search.clock)))
        if _done(search):
            return


def solve_reduced(search: Search, start: Floats | None, *, conic: bool = True) -> None:
    """Slacks only where the sign is open. From a start, the polish is tried by itself first."""
    problem = search.problem
    coordinates, size, L = Coordinates.of(problem), band_size(problem.d), start
    solvers: list[str | None] = [*_solvers(search)] if conic and problem.d <= CONIC_COLUMNS else []
    if start is not None or not solvers:
        solvers.insert(0, None)
    for _ in range(MOST_BANDS):
        search.begin("guess")
        band, L = locate(problem, coordinates, L, size, search.clock, search.report)
        search.guess = L
        partial = len(band.pairs) < problem.n * (problem.n - 1) // 2
        for solver in solvers:
            point = _solve_band(search, band, coordinates, L, solver)
            if partial:
                point = Point(with_ties_broken(problem, point.L), point.R, point.alpha)
            proof = search.offer(band.witness(point))
            if _done(search):
                return
            if partial and proof.gap > 100 * band.gap(point) + 1e-13 * proof.upper:
                break  # A sign turned outside the band.
        else:
            return
        size *= 3
        L = point.L if proof.upper < band.value(L) else L


def _done(search: Search) -> bool:
    return search.reached(max(search.tol, DOUBLE_TOLERANCE))


def _solvers(search: Search) -> list[str]:
    return [search.solver, "SCS" if search.solver == "CLARABEL" else "CLARABEL"]


def _conic(search: Search, relaxation: Relaxation, coordinates: Coordinates, solver: str) -> Point | None:
    from mhtl_cvx.solver import backends, model  # CVXPY takes a second to import.

    effort = backends.FULL_MODEL if search.method == "full" else backends.BEFORE_POLISH
    effort = effort if search.problem.penalty == "squared" else backends.WITHOUT_POLISH
    search.begin("conic", f"{solver} on {len(relaxation):,} slacks")
    point, status = model.solve_model(relaxation, coordinates, solver, effort, search.clock)
    search.solvers.append(solver)
    search.statuses.append(status)
    search.slacks = max(search.slacks, len(relaxation))
    return point


def _solve_band(
    search: Search, band: Relaxation, coordinates: Coordinates, L: Floats, solver: str | None
) -> Point:
    """Solve on the rows nearest their margins, and take in more until every sign in the band is right."""
    d, W = band.problem.d, coordinates.W
    unknowns = d * (d + 1) // 2
    assumed, keep = band.active(L), band.nearest(L, W, max(1500, 4 * unknowns))
    working = band.narrowed(keep, assumed)
    point = Point(L, L[:0], assumed[keep].astype(float))
    if solver is not None and len(working):
        point = _propose(search, working, coordinates, L, solver, max(60, unknowns + d))
    for _ in range(MOST_ROUNDS):
        search.begin("polish" if solver else "dual method", f"{len(working):,} open pairs")
        search.rounds += 1
        point = polish(working, point, POLISH_ACCURACY, search.clock)
        alpha = assumed.astype(float)
        alpha[keep] = point.alpha
        wrong = ~keep & (band.active(point.L) != assumed)
        if not wrong.any():
            break
        if wrong.sum() > len(working):  # The relaxation ran away, so its optimum says little.
            keep, point, alpha = (
                keep | band.nearest(L, W, 4 * len(working)),
                Point(L, L[:0], alpha),
                1.0 * assumed,
            )
        else:
            keep = keep | wrong | band.nearest(point.L, W, len(working) // 2)
        working, point = band.narrowed(keep, assumed), Point(point.L, point.R, alpha[keep])
    return Point(point.L, point.R, alpha)


def _propose(
    search: Search, working: Relaxation, coordinates: Coordinates, L: Floats, solver: str, slacks: int
) -> Point:
    """Sharpen the guess, then hand the SDP with the most open signs to the conic solver."""
    if len(working) > slacks:
        sharper = guess.improve(working, coordinates, L, 0.02, 25, search.clock)
        L = min(L, sharper, key=working.value)
    active, keep = working.active(L), working.nearest(L, coordinates.W, slacks)
    alpha = active.astype(float)
    point = _conic(search, working.narrowed(keep, active), coordinates, solver)
    if point is None:
        return Point(L, L[:0], alpha)
    alpha[keep] = point.alpha
    return min(Point(point.L, point.R, alpha), Point(L, point.R, alpha), key=working.gap)
