"""The intervals and the verdict of `assess`."""

import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import mhtl_cvx as mc
from mhtl_cvx import validation
from mhtl_cvx.validation import reference
from mhtl_cvx.validation.feasibility import check_feasibility

TWO_POINTS = mc.Problem([[0], [2]], [0, 0])
"""F(m) = [4m − 1]₊/2 + (m − 1)², least at m = 1/4, where it is 9/16."""


def excess(m):
    m = Fraction(m)
    return max(4 * m - 1, Fraction(0)) / 2 + (m - 1) ** 2 - Fraction(9, 16)


def case(name):
    return validation.cases(names=name)[0]


@pytest.mark.parametrize("m", [0.25, 0.1, 0.3, math.nextafter(0.25, 1), 0.0, -0.7, 1e-320, 1e90])
def test_intervals_enclose_the_closed_form(m):
    result = validation.assess(TWO_POINTS, [[m]])
    for (low, high), true in [
        (result.suboptimality, excess(m)),
        (result.distance, abs(Fraction(m) - Fraction(1, 4))),
        (result.error, excess(m) / Fraction(9, 16)),
    ]:
        assert low <= true <= high
        assert high - low <= 1e-7 * max(1, high)
    assert result.passed == bool(result) == (m >= 0 and excess(m) <= 1e-6 * 9 / 16)


def test_the_verdict_turns_exactly_at_the_tolerance():
    error = float(excess(0.2) / Fraction(9, 16))
    assert validation.assess(TWO_POINTS, 0.2, tol=error * (1 + 1e-14)).passed
    assert validation.assess(TWO_POINTS, 0.2, tol=error * (1 - 1e-14)).status == "suboptimal"


def test_an_objective_beyond_doubles_is_still_enclosed():
    result = validation.assess(TWO_POINTS.with_changes(lam=1e20), 1e150)
    assert result.feasible and not result.passed and result.causes == ()
    assert result.suboptimality[0] > 1e308 and result.suboptimality[1] == math.inf


def test_a_wide_reference_is_solved_again():
    iris = case("iris")
    wide = mc.certify(iris.problem, np.eye(4))
    assert wide.gap > 1e-3
    assert validation.assess(wide, iris.solution.M).passed
    assert validation.assess(wide, 1.01 * iris.solution.M).status == "suboptimal"


def test_a_tolerance_below_the_reference_is_decided_by_refining():
    solution = case("psd-binding").solution
    wide = mc.certify(solution.problem, solution.M * (1 + 1e-9))
    result = validation.assess(wide, solution.M, tol=1e-45)
    assert result.status == "suboptimal" and result.error[0] > 1e-45
    assert result.reference.gap < wide.gap


def test_no_guess_is_made_when_the_reference_cannot_be_tightened(monkeypatch):
    iris = case("iris")
    M, wide = iris.solution.M, mc.certify(iris.problem, np.eye(4))
    monkeypatch.setattr(reference, "best_solution", lambda *_, **__: wide)
    result = validation.assess(wide, M)
    assert result.status == "undecided" and not result.passed and result.causes == ()


def test_an_infeasible_matrix_scores_below_the_optimum_and_fails():
    # Equal points, so F(M) = ‖M − M_S‖², with M* = diag(1, 0) and F* = 1.
    problem = mc.Problem([[0, 0], [0, 0]], [0, 0], source=np.diag([1.0, -1.0]))
    result = validation.assess(problem, np.diag([1.0, -0.5]), tol=10)
    assert result.status == "infeasible" and not result.passed
    assert result.suboptimality == pytest.approx((-0.75, -0.75))
    assert result.projection.passed and "below the optimum" in result.diagnosis


def test_the_allowance_cannot_buy_a_score_below_the_optimum():
    problem = mc.Problem([[0, 0], [0, 0]], [0, 0], source=np.diag([1e12, -1.0]))
    result = validation.assess(problem, np.diag([1e12, -0.5]))
    assert result.feasible and result.suboptimality[1] < 0 and not result.passed


@pytest.mark.parametrize("scale", [2.0**-1000, 1.0, 2.0**1000])
@pytest.mark.parametrize(
    ("M", "symmetric", "psd"),
    [
        ([[0, 0], [0, 0]], True, True),
        ([[1, 0], [0, -0.99e-9]], True, True),
        ([[1, 0], [0, -1.01e-9]], True, False),
        ([[1, 0.9e-9], [0, 1]], True, True),
        ([[1, 1.1e-9], [0, 1]], False, True),
        ([[1, 4], [0, 1]], False, False),
    ],
)
def test_feasibility_is_relative_to_the_norm(M, symmetric, psd, scale):
    found = check_feasibility(scale * np.array(M, dtype=float))
    assert (found.symmetric, found.psd) == (symmetric, psd)


def test_feasibility_is_decided_to_the_last_bit():
    # [[1, b], [b, 1]] has the least eigenvalue 1 − b, and the squared norm 2 + 2b².
    verdicts = set()
    for steps in range(-3, 4):
        b = 1 + 2e-9 + steps * 2.0**-52
        expected = (Fraction(b) - 1) ** 2 <= (2 + 2 * Fraction(b) ** 2) / 10**18
        found = check_feasibility(np.array([[1, b], [b, 1]]))
        assert found.psd == expected
        assert found.least_eigenvalue[0] <= 1 - Fraction(b) <= found.least_eigenvalue[1]
        verdicts.add(expected)
    assert verdicts == {True, False}


def test_the_unsquared_penalty_has_no_distance():
    problem = case("six-points").problem.with_changes(penalty="norm")
    solution = mc.solve(problem)
    result = validation.assess(solution, solution.M, tol=1e-5)
    assert result.passed and result.distance == (0, math.inf)
    assert validation.assess(solution, 2 * solution.M).status == "suboptimal"


@pytest.mark.parametrize(
    ("M", "message"),
    [
        (None, "it is None"),
        ("M", "real numbers"),
        ([[1, 2], [3]], "real numbers"),
        (np.eye(4, dtype=bool), "real numbers"),
        (np.eye(4) * 1j, "complex"),
        (np.ones(4), "wrong shape"),
        (np.ones((2, 4)), "factor L"),
        (np.eye(3), "3 × 3, not 4 × 4"),
        (np.diag([1, np.nan, 1, 1]), "NaN in row 2, column 2"),
        (np.full((4, 4), 1e200), "diverged"),
        (np.diag([1, 1, np.inf, 1]), "infinity"),
    ],
)
def test_a_bad_candidate_is_refused(M, message):
    with pytest.raises(mc.InputError, match=message):
        validation.assess(case("iris").solution, M)


@pytest.mark.parametrize("tol", [0, -1, math.nan, math.inf, "tight", True])
def test_a_bad_tolerance_is_refused(tol):
    with pytest.raises(mc.InputError, match="tol"):
        validation.assess(TWO_POINTS, 0.25, tol=tol)


@pytest.mark.parametrize("convert", [np.ndarray.tolist, sparse.csr_array, lambda M: M + 0j])
def test_other_containers_are_read(convert):
    solution = case("iris").solution
    result = validation.assess(solution, convert(solution.M))
    assert pickle.loads(pickle.dumps(result)).passed


@pytest.mark.parametrize("penalty", ["squared", "norm"])
@pytest.mark.parametrize("entry", [1 / 3, 0.7123, -1 / 7, 1e100])
def test_assert_optimal_prints_no_bound_below_the_proven_one(penalty, entry):
    """The norm penalty has no radius, so its bound on the distance is infinite."""
    solution = mc.solve(mc.Problem([[0], [3]], ["a", "a"], lam=7, penalty=penalty))
    result = validation.assess(solution, [[entry]])
    with pytest.raises(AssertionError) as failure:
        validation.assert_optimal(solution, [[entry]])
    printed = {line[:17].strip(): line[17:] for line in str(failure.value).splitlines()[1:]}
    proven = {
        "F(M)": result.objective[1],
        "F*": result.reference.upper,
        "F(M) − F*": result.suboptimality[1],
        "relative error": result.error[1],
        "‖M − M*‖_F": result.distance[1],
    }
    if result.projection is not None:
        proven["once projected"] = result.projection.error[1]
    for name, bound in proven.items():
        shown = float(printed[name].removeprefix("relative error ").split(",")[0])
        assert shown >= bound and shown == pytest.approx(bound, rel=0.01)


def test_assert_optimal_explains_itself():
    binding = case("psd-binding")
    assert validation.assert_optimal(binding.problem, binding.solution.M).passed
    wrong = mc.solve(binding.problem.with_changes(lam=binding.problem.lam / 2)).M
    with pytest.raises(AssertionError) as failure:
        validation.assert_optimal(binding, wrong)
    for part in ("λ/2", "lam-factor", "psd-binding", "relative error", "tol = 1e-06", "‖M − M*‖"):
        assert part in str(failure.value)
    with pytest.raises(AssertionError, match="NaN"):
        validation.assert_optimal(TWO_POINTS, [[math.nan]])
