"""Solved problems next to Problem (1): what `explain` gives of them meets their optimality conditions."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.explanation import Pairs
from tests import known_optima
from tests.explanation.by_hand import by_hand, contradictions, statuses_by_hand


def scatter(X, i, j, weights):
    D = X[i] - X[j]
    return D.T * weights @ D


def gradient(explanation):
    """Of the Lagrangian without Z, from the multipliers that are shown."""
    problem = explanation.solution.problem
    M = explanation.solution.M
    X = problem.X
    terms = explanation.pairs()
    pulls = terms.weight * terms.alpha
    if isinstance(terms, Pairs):
        total = scatter(X, terms.i, terms.j, np.where(terms.similar, pulls, -pulls))
    else:
        total = scatter(X, terms.i, terms.j, pulls) - scatter(X, terms.k, terms.l, pulls)
    if problem.targets is not None:
        total += scatter(X, *problem.targets.T, problem.pull)
    for (A, _), constraint in zip(problem.constraints, explanation.constraints, strict=True):
        total += constraint.nu * A
    if problem.penalty == "squared":
        total += 2 * problem.lam * (M - problem.source)
    elif problem.penalty == "logdet":
        total += problem.lam * (np.linalg.inv(problem.source) - np.linalg.inv(M))
    elif problem.penalty == "trace":
        total += problem.lam * np.eye(problem.d)
    return np.diag(total.diagonal()) if problem.diagonal else total


def moved(solution, share):
    """A poor witness that is still feasible: L's last column shrinks."""
    L = solution.L * [1, 1, 1, 1 - share]
    return mc.Solution.prove(solution.problem, replace(solution.witness, L=Dyadic.of(L)))


def test_every_status_is_as_in_exact_arithmetic(neighbour):
    explanation = mc.explain(neighbour)
    terms = explanation.pairs()
    assert terms.status.tolist() == statuses_by_hand(neighbour)
    np.testing.assert_allclose(terms.residual, by_hand(neighbour)[0].astype(float), rtol=1e-9)
    has_radius = neighbour.problem.penalty in ("squared", "logdet")
    assert explanation.status_of == ("optimum" if has_radius else "M")
    assert explanation.guess is None


def test_the_multipliers_make_the_metric_stationary(neighbour):
    explanation = mc.explain(neighbour)
    Z = explanation.Z
    allowed = 1e-5 * max(np.abs(Z).max(), neighbour.problem.lam)  # About the root of the tolerance.
    np.testing.assert_allclose(gradient(explanation), Z, atol=allowed)
    np.testing.assert_allclose(explanation.Z_eigenvalues, np.linalg.eigvalsh(Z), atol=allowed)
    np.testing.assert_allclose(explanation.M_eigenvalues * explanation.Z_eigenvalues, 0, atol=allowed)


def test_alpha_is_the_slope_that_the_report_names(neighbour):
    terms = mc.explain(neighbour).pairs()
    decided = terms.take(terms.status != "tight")
    violated = decided.take(decided.status == "violated")
    slopes = {
        "hinge": lambda: 1,
        "contrastive": lambda: np.abs(1 - np.sqrt(violated.margin / violated.distance)),
        "itml": lambda: np.abs(1 / violated.margin - 1 / violated.distance),
    }
    assert len(violated) > 0
    np.testing.assert_allclose(violated.alpha, slopes[neighbour.problem.loss_name](), atol=1e-5)
    np.testing.assert_allclose(decided.alpha[decided.status == "satisfied"], 0, atol=1e-5)


def test_a_poor_witness_says_nothing_false_of_the_optimum(neighbour):
    for share in 1e-6, 1e-3, 0.1:
        poor = mc.explain(moved(neighbour, share))
        assert poor.status_of == "M" or contradictions(poor.pairs().status, neighbour) == 0
        for rough, sharp in zip(poor.features, mc.explain(neighbour).features, strict=True):
            assert rough.status in ("undecided", sharp.status)


def test_the_terms_of_the_gap_are_those_of_the_formula(neighbour):
    problem = neighbour.problem
    poor = moved(neighbour, 1e-3)
    explanation = mc.explain(poor)
    terms = explanation.gap_terms
    if problem.penalty != "squared":
        assert terms is None
        return
    Z = explanation.Z
    stationarity = np.sum((gradient(explanation) - Z) ** 2) / (4 * problem.lam)
    assert (terms.cone, terms.stationarity) == pytest.approx((np.sum(Z * poor.M), stationarity), abs=1e-13)
    assert min(terms) >= 0 and sum(terms) == pytest.approx(poor.gap, rel=1e-12)
    if problem.constraints:
        assert terms.constraints == pytest.approx(sum(one.nu * one.slack for one in explanation.constraints))


def test_a_multiplier_is_the_price_of_its_constraint():
    def solved(trace):
        constraints = [(np.eye(4), trace), (np.diag([0, 0, 0, 1.0]), 5.0)]
        return mc.solve(mc.Problem(known_optima.X, known_optima.y, lam=0.01, constraints=constraints))

    solution = solved(1.0)
    binding, idle = mc.explain(solution).constraints
    assert (binding.status, idle.status) == ("tight", "satisfied")
    assert (idle.slack, idle.nu) == pytest.approx((5 - solution.M[3, 3], 0), abs=1e-9)
    assert binding.nu == pytest.approx((solution.upper - solved(1 + 1e-4).upper) / 1e-4, rel=1e-2)


def test_a_simple_optimum_is_guessed():
    # F(m) = (1 − m)/2 + 9m²/8 is least at m = 2/9.
    problem = mc.Problem([[0], [1]], [0, 1], source=[[0]], margins=(0, 1), lam=9 / 8)
    assert mc.explain(mc.solve(problem)).guess == Fraction(4, 9)
