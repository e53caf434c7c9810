"""Methods that converge to the optimum, as streams of iterates. Cut short, none may be given a cause."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

import mhtl_cvx as mc
from examples.solvers import dual, layer, subgradient
from mhtl_cvx.problem.losses import SmoothHinge

STOPS = (0, 1, 2, 3, 4, 5, 7, 10, 15, 20, 30, 50, 100, 200, 500, 1000)
"""The iterations at which a correct solver is cut short."""

STEPS: dict[str, Callable[[int], float]] = {
    "1/t": lambda t: 1 / t,
    "1/(t+1)": lambda t: 1 / (t + 1),
    "0.05/√t": lambda t: 0.05 / t**0.5,
}

DYKSTRA_ROUNDS = 30

Iterates = Iterable[np.ndarray]


def gradient(problem: mc.Problem, M: np.ndarray, smoothing: float = 0.0) -> np.ndarray:
    loss = SmoothHinge(smoothing) if smoothing else problem.loss_function
    G = problem.terms.loss_gradient(loss, M) + problem.penalty_function.subgradient(M)
    return problem.feasible.visible(G)


def projected(problem: mc.Problem, M: np.ndarray) -> np.ndarray:
    """On the cone and the constraints, by Dykstra's method."""
    sets: list[Callable[[np.ndarray], np.ndarray]] = [
        lambda N, A=A, b=b: N - A * max(np.vdot(A, N) - b, 0) / np.vdot(A, A) for A, b in problem.constraints
    ]
    sets.append(dual.psd_part)
    corrections = [0 * M for _ in sets]
    for _ in range(DYKSTRA_ROUNDS if problem.constraints else 1):
        for k, project in enumerate(sets):
            moved = M + corrections[k]
            M = project(moved)
            corrections[k] = moved - M
    return M


def descent(
    problem: mc.Problem, start: np.ndarray, step: Callable[[int], float], *, smoothing: float = 0.0
) -> Iterates:
    """Projected gradient steps, on the hinge or on a hinge that is ever less rounded."""
    squared = problem.penalty == "squared"
    unit = 1 / (2 * problem.lam if squared else np.linalg.norm(gradient(problem, np.eye(problem.d))))
    M = start
    for t in itertools.count(1):
        yield M
        M = projected(problem, M - unit * step(t) * gradient(problem, M, smoothing / t))


def multipliers(problem: mc.Problem) -> Iterates:
    """Gradient steps on the Lagrangian, down in M and up in ν. Its iterates may break the constraints."""
    M = problem.source
    nu = np.zeros(len(problem.constraints))
    for t in itertools.count(1):
        yield M
        slope = gradient(problem, M) + problem.feasible.visible(problem.feasible.combination(nu))
        M = dual.psd_part(M - slope / (2 * problem.lam * (t + 9)))
        nu = (nu + problem.lam * problem.feasible.excess(M) / t**0.5).clip(0)


def adam(problem: mc.Problem, start: np.ndarray, kind: type) -> Iterates:
    """On a square layer L, in this precision."""
    L = start.astype(kind)
    mean = np.zeros_like(L)
    square = np.zeros_like(L)
    for t in itertools.count(1):
        yield L.T @ L
        slope = 2 * L @ gradient(problem, (L.T @ L).astype(float))
        mean += 0.1 * (slope - mean)
        square += 0.001 * (slope**2 - square)
        L -= 2 / (t + 50) * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)


def bregman(problem: mc.Problem, *, each_pair: bool) -> Iterates:
    """Algorithm 1 of Davis et al. (2007). An iterate follows each pair, or each sweep."""
    gamma = problem.weights[0]
    share = gamma / (gamma + 1)
    M = problem.source
    duals = np.zeros(len(problem.pairs))
    slacks = np.where(problem.similar, *problem.margins)
    for p in itertools.cycle(range(len(duals))):
        if each_pair or p == 0:
            yield M
        u = np.subtract(*problem.X[problem.pairs[p]])
        sign = 1 if problem.similar[p] else -1
        distance = u @ M @ u
        alpha = min(duals[p], sign * share * (1 / distance - 1 / slacks[p]))
        duals[p] -= alpha
        slacks[p] = gamma * slacks[p] / (gamma + sign * alpha * slacks[p])
        M = M + sign * alpha / (1 - sign * alpha * distance) * np.outer(M @ u, M @ u)


def recorded(solve: Callable[..., np.ndarray], problem: mc.Problem, **options: object) -> Iterates:
    iterates: list[np.ndarray] = []
    solve(problem, callback=iterates.append, **options)
    return iterates


def methods(problem: mc.Problem, last: int) -> dict[str, Iterates]:
    """Those that can take this problem, from the usual starts and with the usual step sizes."""
    identity = np.eye(problem.d)
    runs = {}
    if not problem.constraints:
        small = 0.01 * problem.feasible.visible(np.random.default_rng(0).normal(size=identity.shape))
        runs["Adam from I"] = adam(problem, identity, np.float32)
        runs["Adam from a small layer"] = adam(problem, small, np.float64)
    if problem.penalty == "logdet":
        return runs | {
            "Bregman, by pairs": bregman(problem, each_pair=True),
            "Bregman, by sweeps": bregman(problem, each_pair=False),
        }
    starts = {"0": 0 * identity, "I": identity}
    if problem.source is not None:
        starts["source"] = problem.source
    for (origin, start), (rule, step) in itertools.product(starts.items(), STEPS.items()):
        runs[f"step {rule} from {origin}"] = descent(problem, start, step)
    unit = problem.terms.margin_unit
    runs["smoothed"] = descent(problem, starts.get("source", identity), lambda t: 0.01, smoothing=unit)
    if problem.constraints:
        runs["multipliers"] = multipliers(problem)
    if problem.feasible.is_whole_cone:
        # With all its widths it would pass through optima of the logistic loss, and be told so.
        runs["BFGS on a layer"] = recorded(layer.solve, problem, widths=layer.WIDTHS[-1:])
    if not problem.extension:
        runs["dual"] = recorded(dual.solve, problem, max_steps=last + 1)
    if problem.is_default:
        runs["averaged subgradient"] = recorded(subgradient.solve, problem, steps=last)
    return runs


def truncated_runs(problem: mc.Problem, stops: tuple[int, ...] = STOPS) -> Iterator[tuple[str, np.ndarray]]:
    """The iterates of each method at `stops`, with a label."""
    for name, run in methods(problem, max(stops)).items():
        iterates = list(itertools.islice(run, max(stops) + 1))
        distinct = {iterates[t].tobytes(): t for t in stops if t < len(iterates)}
        yield from ((f"{name}, iteration {t}", iterates[t]) for t in distinct.values())
