"""The stages in double precision: guess, solve a small SDP, polish, and check every pair."""

from __future__ import annotations

from mhtl_cvx.arguments import Floats
from mhtl_cvx.problem.pairs import pair_count
from mhtl_cvx.solver import guess
from mhtl_cvx.solver.band import band_around, band_size, locate, with_ties_broken
from mhtl_cvx.solver.coordinates import Coordinates
from mhtl_cvx.solver.newton import NEWTON_RANGE
from mhtl_cvx.solver.polish import polish
from mhtl_cvx.solver.relaxation import Point, Relaxation, all_pairs
from mhtl_cvx.solver.search import Search

DOUBLE_TOLERANCE = 1e-12
"""What these stages aim at when more is asked. The refinement takes over from there."""

POLISH_ACCURACY = 1e-15
ROUGH = 1e-6
"""A polish that ends above this relative gap has failed, and more pairs would not help it."""

CONIC_COLUMNS = 24
"""Above this the conic subproblem is slower than the dual method that polishes it."""

MANY_ROWS = 10_000
"""A band this large makes the loss nearly smooth: few pairs tie, so a smaller and briefer SDP will do."""

MOST_ROUNDS = 12
MOST_WIDENINGS = 4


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
    if _done(search):
        return
    problem = search.problem
    coordinates, size = Coordinates.of(problem), band_size(problem.d)
    solvers: list[str | None] = [*_solvers(search)] if conic and problem.d <= CONIC_COLUMNS else []
    if start is not None or not solvers:
        solvers.insert(0, None)
    search.begin("guess")
    band, L = locate(problem, coordinates, start, size, search.clock, search.report)
    search.guess, widenings = L, 0
    while solvers and not _done(search):
        point = _solve_band(search, band, coordinates, L, solvers[0])
        partial = len(band.pairs) < pair_count(problem.n)
        if partial:
            point = Point(with_ties_broken(problem, point.L), point.R, point.alpha)
        proof = search.offer(band.witness(point))
        turned_outside = partial and proof.gap > 100 * band.gap(point) + 1e-13 * proof.upper
        if turned_outside and not _done(search) and widenings < MOST_WIDENINGS:
            search.guess = L = guess.best_between(problem, L, point.L)
            size, widenings = 2 * size, widenings + 1
            band = band_around(problem, L, size, search.clock)
        elif proof.meets(NEWTON_RANGE / 100):
            return
        else:
            solvers.pop(0)


def _done(search: Search) -> bool:
    return search.reached(max(search.tol, DOUBLE_TOLERANCE))


def _solvers(search: Search) -> list[str]:
    return [search.solver, "SCS" if search.solver == "CLARABEL" else "CLARABEL"]


def _conic(
    search: Search, relaxation: Relaxation, coordinates: Coordinates, solver: str, *, brief: bool = False
) -> Point | None:
    from mhtl_cvx.solver import backends, model  # CVXPY takes a second to import.

    if search.problem.penalty == "norm":
        effort = backends.WITHOUT_POLISH
    elif search.method == "full":
        effort = backends.FULL_MODEL
    else:
        effort = backends.BRIEF if brief else backends.BEFORE_POLISH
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
        point = _propose(search, working, coordinates, L, solver, brief=len(band) >= MANY_ROWS)
    for _ in range(MOST_ROUNDS):
        search.begin("polish" if solver else "dual method", f"{len(working):,} open pairs")
        search.rounds += 1
        point = polish(working, point, POLISH_ACCURACY, search.clock)
        alpha = assumed.astype(float)
        alpha[keep] = point.alpha
        wrong = ~keep & (band.active(point.L) != assumed)
        if not wrong.any() or working.gap(point) > ROUGH * working.value(point.L):
            break
        if wrong.sum() > len(working) // 2:  # The relaxation ran away, so its optimum says little.
            keep = keep | band.nearest(L, W, 3 * len(working))
            following = Point(L, L[:0], assumed[keep].astype(float))
        else:
            keep = keep | wrong | band.nearest(point.L, W, len(working) // 2)
            following = Point(point.L, point.R, alpha[keep])
        working, point = band.narrowed(keep, assumed), following
    return Point(point.L, point.R, alpha)


def _propose(
    search: Search, working: Relaxation, coordinates: Coordinates, L: Floats, solver: str, *, brief: bool
) -> Point:
    """Sharpen the guess, then hand the SDP with the most open signs to the conic solver."""
    d = working.problem.d
    slacks = max(60, d * (d + 3) // (4 if brief else 2))
    if len(working) > slacks:
        sharper = guess.improve(working, coordinates, L, 0.02, 25, search.clock)
        L = min(L, sharper, key=working.value)
    active, keep = working.active(L), working.nearest(L, coordinates.W, slacks)
    alpha = active.astype(float)
    point = _conic(search, working.narrowed(keep, active), coordinates, solver, brief=brief)
    if point is None:
        return Point(L, L[:0], alpha)
    alpha[keep] = point.alpha
    return min(Point(point.L, point.R, alpha), Point(L, point.R, alpha), key=working.gap)
