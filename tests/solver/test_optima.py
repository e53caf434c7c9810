"""Closed forms, agreement between methods and solvers, and the problem's symmetries."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mhtl_cvx as mc

WAYS = [{"method": m, "solver": s} for m in ("auto", "full") for s in ("SCS", "CLARABEL")]
exact = np.frompyfunc(Fraction, 1, 1)


def random_problem(seed, d=3, **options):
    rng = np.random.default_rng(seed)
    y = rng.integers(3, size=14)
    X = (rng.normal(size=(14, d)) + y[:, None]).round(2)
    A = rng.normal(size=(d, d))
    return mc.Problem(X, y, **{"source": A + A.T + np.eye(d), "lam": 10 ** rng.uniform(-2, 0)} | options)


def hinges(problem):
    X, margins = exact(problem.X), exact(problem.margins)
    for i, j in itertools.combinations(range(problem.n), 2):
        same = problem.y[i] == problem.y[j]
        yield (1 if same else -1), np.outer(X[i] - X[j], X[i] - X[j]), margins[0 if same else 1]


def exact_objective(problem, M):
    loss = sum(max(s * ((outer * M).sum() - margin), 0) for s, outer, margin in hinges(problem))
    shift = M - exact(problem.source)
    penalty = (shift**2).sum() if problem.penalty == "squared" else abs(shift.item())
    return Fraction(2, problem.n**2) * loss + Fraction(problem.lam) * penalty


def optimum_in_one_dimension(problem):
    """F is piecewise quadratic: try each breakpoint, and the stationary point of each piece."""
    terms = [(s, outer.item(), margin) for s, outer, margin in hinges(problem) if outer.item()]
    source, breaks = Fraction(problem.source.item()), sorted({0, *(margin / q for _, q, margin in terms)})
    candidates = [*breaks, source]
    for m in breaks:
        slope = sum(s * q for s, q, margin in terms if (q * m >= margin) == (s > 0))
        candidates.append(source - slope / (Fraction(problem.lam) * problem.n**2))
    close = sorted({m for m in candidates if m >= 0}, key=lambda m: problem.objective([[float(m)]]))[:5]
    return min((exact_objective(problem, np.array([[m]])), m) for m in close)


@pytest.mark.parametrize("penalty", ["squared", "norm"])
@pytest.mark.parametrize("seed", range(4))
def test_one_dimension(seed, penalty):
    problem = random_problem(seed, d=1, penalty=penalty)
    value, m = optimum_in_one_dimension(problem)
    for way in [*WAYS, {"tol": 1e-60 if penalty == "squared" else 1e-12}]:
        solution = mc.solve(problem, **way)
        assert solution.exact_lower <= value <= solution.exact_upper
        assert abs(Fraction(solution.M.item()) - m) <= solution.radius
    assert penalty == "norm" or solution.M.item() == float(m)


@pytest.mark.parametrize("way", [*WAYS, {"tol": 1e-100}])
def test_every_hinge_active(way):
    problem = random_problem(0, source=np.eye(3), lam=20, margins=(0, 1000))
    M = exact(problem.source) - sum(s * outer for s, outer, _ in hinges(problem)) / (20 * problem.n**2)
    assert np.linalg.eigvalsh(M.astype(float))[0] > 0
    solution = mc.solve(problem, **way)
    assert solution.exact_lower <= exact_objective(problem, M) <= solution.exact_upper
    assert ((exact(solution.M) - M) ** 2).sum() <= Fraction(solution.radius) ** 2
    if "tol" in way:
        assert solution.M.tolist() == M.astype(float).tolist()


@pytest.mark.parametrize("penalty", ["squared", "norm"])
@pytest.mark.parametrize("seed", range(4))
def test_methods_and_solvers_overlap(seed, penalty, checked):
    solutions = [mc.solve(random_problem(seed, penalty=penalty), **way) for way in WAYS]
    assert [s.info["solvers"][0] for s in solutions] == [way["solver"] for way in WAYS]
    assert 0 < max(checked(s).exact_lower for s in solutions) <= min(s.exact_upper for s in solutions)
    assert solutions[-1].info["slacks"] == 14 * 13 // 2


def assert_same(solution, other, M, slack=0.0):
    assert max(solution.lower, other.lower) <= min(solution.upper, other.upper) + slack
    assert np.linalg.norm(solution.M - M) <= solution.radius + other.radius + np.sqrt(slack)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.permutations(range(14)), st.permutations("abc"))
def test_permuting_rows_and_renaming_classes(seed, order, names):
    problem = random_problem(seed)
    other = mc.solve(problem.with_changes(X=problem.X[order], y=np.array(names)[problem.y[order]]))
    assert_same(mc.solve(problem), other, other.M)


@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_rotating(seed):
    problem, Q = random_problem(seed), np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0]
    other = mc.solve(problem.with_changes(X=problem.X @ Q, source=Q.T @ problem.source @ Q))
    assert_same(mc.solve(problem), other, Q @ other.M @ Q.T, slack=1e-13)  # The rotation rounds the data.


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(-60, 60))
def test_rescaling(seed, power):
    problem, c = random_problem(seed), 2.0**power
    other = mc.solve(
        problem.with_changes(X=problem.X * c, source=problem.source / c**2, lam=problem.lam * c**4)
    )
    solution = mc.solve(problem)
    assert max(solution.exact_lower, other.exact_lower) <= min(solution.exact_upper, other.exact_upper)
    assert np.linalg.norm(solution.M - other.M * c**2) <= solution.radius + other.radius * c**2
