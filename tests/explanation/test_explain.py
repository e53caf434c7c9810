"""`explain` against each pair worked out in Fractions."""

import math

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.explanation import result
from mhtl_cvx.problem.terms import all_pairs
from tests.explanation.by_hand import by_hand, contradictions, disturbed, statuses_by_hand, with_radius


@pytest.mark.parametrize("noise", [0, 1e-3])
def test_every_pair_is_as_in_exact_arithmetic(solution, noise):
    solution = disturbed(solution, noise) if noise else solution
    explanation, r = mc.explain(solution), by_hand(solution)[0]
    pairs, expected = explanation.pairs(), statuses_by_hand(solution)
    assert pairs.status.tolist() == expected
    assert explanation.counts == {name: expected.count(name) for name in ("violated", "tight", "satisfied")}
    np.testing.assert_allclose(pairs.residual, r.astype(float), rtol=1e-9)

    alpha = solution.problem.loss_function.slope(r.astype(float))
    keys = [*zip(pairs.i, pairs.j, strict=True)] if solution.problem.pairs is None else [*zip(pairs.place)]
    for *key, value in solution.alpha:
        alpha[keys.index(tuple(key))] = value
    np.testing.assert_allclose(pairs.alpha, alpha, rtol=1e-9)


def test_rows_far_from_the_centre_lose_no_digits():
    X = np.random.default_rng(0).normal(size=(8, 2)) + 1e7 * (np.arange(8) < 3)[:, None]
    solution = with_radius(mc.certify(mc.Problem(X, np.arange(8) % 2), np.eye(2), alpha=[]), 0.4)
    pairs = mc.explain(solution).pairs()
    assert pairs.status.tolist() == statuses_by_hand(solution) and len(set(pairs.status)) == 3
    np.testing.assert_allclose(pairs.residual, by_hand(solution)[0].astype(float), rtol=1e-9)


def test_the_problems_have_what_they_are_there_for(solutions):
    assert solutions["repeated rows"].witness.alike and not solutions["M = 0"].M.any()
    assert min(mc.explain(solutions["hinge"]).counts.values()) > 0
    assert [mc.explain(solutions[name]).status_of for name in ("hinge", "norm")] == ["optimum", "M"]


@pytest.mark.parametrize("noise", [1e-6, 1e-3, 0.03, 0.5])
def test_a_poor_witness_says_nothing_false_of_the_optimum(solution, noise):
    explanation = mc.explain(disturbed(solution, noise))
    assert explanation.status_of == "M" or contradictions(explanation.pairs().status, solution) == 0
    for poor, refined in zip(explanation.features, mc.explain(solution).features, strict=True):
        assert poor.status in ("undecided", refined.status)


def test_a_classification_that_ignores_the_radius_is_caught(solutions):
    optimum = solutions["hinge"]
    poor = disturbed(optimum, 1e-3)
    assert mc.explain(poor).counts["violated"] > 0
    assert contradictions(mc.explain(with_radius(poor, 0.0)).pairs().status, optimum) > 0


def test_the_last_bit_of_the_radius_decides(solutions):
    solution = disturbed(solutions["hinge"], 1e-3)
    r, lengths = by_hand(with_radius(solution, 1.0))
    for place in (0, 7, 20):
        edge = float(abs(r[place]) / lengths[place])
        below, above = (with_radius(solution, math.nextafter(edge, to)) for to in (0, math.inf))
        assert mc.explain(below).pairs().status[place] != "tight"
        assert mc.explain(above).pairs().status[place] == "tight"


@pytest.mark.parametrize(("x", "factor"), [(1e-200, 1.0), (1e-160, 1e-160), (1e100, 1e100), (1e149, 1e-149)])
@pytest.mark.parametrize("radius", [0.0, 1e-300, 0.75])
def test_underflow_and_overflow_change_no_status(x, factor, radius):
    problem = mc.Problem([[0], [x], [3 * x], [3 * x]], [0, 0, 1, 1], source=[[0]], margins=(0, 1))
    witness = Witness(Dyadic.of([[factor]]), Dyadic.of([[0.0]]), np.zeros((0, 2), int), Dyadic.of([]))
    solution = with_radius(mc.Solution.prove(problem, witness), radius)
    pairs = mc.explain(solution).pairs()
    assert pairs.status.tolist() == statuses_by_hand(solution)
    assert pairs.alpha.tolist() == (by_hand(solution)[0] > 0).tolist()


def test_the_terms_of_the_gap_are_those_of_the_formula(solution):
    poor, problem = disturbed(solution, 0.01), solution.problem
    explanation = mc.explain(poor)
    if problem.penalty == "norm":
        assert explanation.gap_terms is None
        return
    pairs, M, Z = explanation.pairs(), poor.M, explanation.Z
    D, pulls = problem.X[pairs.i] - problem.X[pairs.j], pairs.weight * pairs.alpha * (2 * pairs.similar - 1)
    E = D.T * pulls @ D - Z + 2 * problem.lam * (M - problem.source)
    shortfall = pairs.weight @ problem.loss_function.shortfall(pairs.residual, pairs.alpha)
    expected = shortfall, np.sum(Z * M), np.sum(E**2) / (4 * problem.lam)
    assert explanation.gap_terms == pytest.approx(expected, rel=1e-6, abs=1e-12)
    assert poor.lower == 0 or sum(explanation.gap_terms) == pytest.approx(poor.gap, rel=1e-12)
    np.testing.assert_allclose(explanation.M_eigenvalues, np.linalg.eigvalsh(M)[::-1], atol=1e-12)
    np.testing.assert_allclose(explanation.Z_eigenvalues, np.linalg.eigvalsh(Z), atol=1e-12)


def test_blocks_give_what_one_block_gives(solutions, monkeypatch):
    solution = solutions["repeated rows"]
    whole = mc.explain(solution)
    pairs = whole.pairs()
    monkeypatch.setattr(all_pairs, "BLOCK_ENTRIES", 1)
    monkeypatch.setattr(all_pairs, "FEWEST_ROWS", 2)
    monkeypatch.setattr(result, "SAMPLE", 30)
    parted = mc.explain(solution)
    assert len([*parted.blocks()]) == 7 and parted.counts == whole.counts and 15 < len(parted.sample) < 60
    for name in ("place", "i", "j", "alpha", "status"):
        np.testing.assert_array_equal(getattr(parted.pairs(), name), getattr(pairs, name))
    assert parted.notable.residual[:5] == pytest.approx(np.sort(pairs.residual)[::-1][:5])


def test_only_a_solution_is_explained():
    with pytest.raises(mc.InputError, match="must be a Solution, not Problem"):
        mc.explain(mc.Problem([[0], [1]], [0, 1]))
