"""The package's proofs where a file cannot reach, or where a mistake is too small for random witnesses."""

import decimal
import json
import math
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from flint import arb

import mhtl_cvx as mc
from mhtl_cvx.certificate import balls, checker, psd, symmetric
from mhtl_cvx.certificate.bounds import exact_objective
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.feasible import ExactFeasible
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.solution import Prover
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.feasible import Feasible
from tests.certificate.support import four_numbers
from tests.certificate.version_3 import by_hand, formulas
from tests.certificate.version_3.by_hand import TINY, above
from tests.certificate.version_3.cases import document

PRECISE = decimal.Context(800)
"""Finer than any enclosure that these tests meet."""

X = [[0.0], [1.0], [3.0]]
y = [0, 0, 1]


def precisely(function, value):
    return Fraction(function(PRECISE.divide(value.numerator, value.denominator)))


def witness_of(problem, L, alpha=(), **more):
    keys = np.array([row[:-1] for row in alpha], dtype=np.intp).reshape(-1, problem.terms.key_width)
    listed = {"keys": keys, "alpha": Dyadic.of([row[-1] for row in alpha])}
    others = {name: Dyadic.of(value) for name, value in more.items()}
    return replace(Witness.of_metric(problem, Dyadic.of(L)), **listed, **others)


@pytest.fixture
def load(tmp_path):
    def loaded(case):
        path = tmp_path / "c.json"
        path.write_text(json.dumps(document(case)))
        return mc.load(path)

    return loaded


@pytest.mark.parametrize(
    ("keywords", "given", "reason"),
    [
        ({"constraints": [([[1.0]], 2.0)]}, {"nu": [-TINY]}, "ν ≥ 0"),
        ({"constraints": [([[1.0]], 2.0)]}, {"nu": [0.0, 0.0]}, "ν ≥ 0"),
        ({"penalty": "none"}, {"theta": above(1)}, "θ, from 0 to 1"),
        ({"penalty": "none"}, {"theta": -TINY}, "θ, from 0 to 1"),
        ({"targets": [(0, 1)]}, {"alpha": [(0, 2, above(1))]}, "outside the range"),
        ({"loss": "contrastive"}, {"alpha": [(0, 1, 1.0)]}, "outside the range"),
        ({"loss": "contrastive", "margins": (0, 2)}, {"alpha": [(0, 1, above(1))]}, "outside the range"),
        ({"loss": "itml", "margins": (0.5, 2)}, {"alpha": [(0, 1, 2.0)]}, "outside the range"),
        ({"targets": [(0, 1)]}, {"alpha": [(0, 1, 0.5)]}, "a row of another class"),
        ({"targets": [(0, 1)]}, {"alpha": [(0, 2, 1.0)] * 2}, "each term once"),
        ({"triplets": [(0, 1, 2)]}, {"alpha": [(0, 1.0)] * 2}, "each term once"),
    ],
)
def test_a_witness_that_no_parser_has_seen_is_held_to_the_same_rules(keywords, given, reason):
    problem = mc.Problem(X, y, **keywords)
    with pytest.raises(ValueError, match=reason):
        mc.Solution.prove(problem, witness_of(problem, [[1.0]], **given))


@pytest.mark.parametrize(
    ("A", "b", "diagonal", "is_empty"),
    [
        ([[1, 1], [1, 1]], -TINY, False, True),
        ([[1, 1], [1, 1]], 0.0, False, False),
        ([[1, above(1)], [above(1), 1]], -1.0, False, False),
        ([[0, 1], [1, 0]], -1.0, False, False),
        ([[0, 1], [1, 0]], -1.0, True, True),
        ([[1, 0], [0, -TINY]], -1.0, True, False),
    ],
)
def test_only_an_empty_set_is_refuted(A, b, diagonal, is_empty):
    feasible = ExactFeasible(Feasible(diagonal, np.array([A], dtype=float), np.array([b])))
    assert feasible.is_refuted_by(Dyadic.of([1.0])) == is_empty


def test_a_negative_multiplier_refutes_nothing():
    always_met = ExactFeasible(Feasible(False, -np.eye(2)[None], np.ones(1)))
    with pytest.raises(ValueError, match="ν ≥ 0"):
        always_met.is_refuted_by(Dyadic.of([-1.0]))


def test_a_source_is_not_definite_by_its_determinant_alone(load):
    with pytest.raises(mc.CertificateError, match="source is not positive definite"):
        load(by_hand.LOGDET | {"source": [[-1, 0], [0, -1]]})


@pytest.mark.parametrize(("corner", "rank"), [(1, 3), (0, 2), (-1, None)])
def test_a_matrix_at_the_edge_has_its_rank_even_behind_a_column_of_zeros(corner, rank):
    rows = np.array([[0, 1, 2, 3], [0, 3, 5, 7]])
    S = Dyadic.of(rows).gram + Dyadic.of(symmetric.upper(np.diag([0, 0, 0, corner]))).scaled(-300)
    assert psd.psd_rank(S) == rank


@pytest.mark.parametrize("sign", [1, -1])
def test_a_number_too_small_to_hold_is_still_enclosed(sign):
    power = -2 * balls.NEGLIGIBLE_BITS
    with arb_precision(64):
        found = balls.enclosure(arb((sign, power)))
    assert found.low <= sign * Fraction(2) ** power <= found.high


def test_a_logarithm_near_zero_allows_for_the_rounding_of_its_argument():
    value = 1 + Fraction(1, 3**30)
    found = balls.logarithm(value, 64)
    assert found.low < precisely(PRECISE.ln, value) < found.high


def test_the_logarithms_of_logdet_are_rounded_outward():
    """With M = 9/4 the pair loses 5/4. With α = 1/2, G = 1/2 and c = −1/2."""
    problem = mc.Problem(X, y, pairs=[(0, 1)], penalty="logdet")
    bounds = mc.Solution.prove(problem, witness_of(problem, [[1.5]], [(0, 0.5)])).bounds
    half_log = precisely(PRECISE.ln, Fraction(3, 2))
    assert 0 < bounds.upper - (Fraction(5, 2) - 2 * half_log) < Fraction(1, 10**700)
    assert 0 < half_log - Fraction(1, 2) - bounds.dual < Fraction(1, 10**700)


def test_the_root_of_the_trace_is_rounded_outward(load):
    """The two listed pairs make G = diag(1/2, −3/4), and c = 23/16."""
    bounds = load(by_hand.NEAREST["trace"]).bounds
    root = precisely(PRECISE.sqrt, Fraction(3, 2) ** 2 + Fraction(1, 4) ** 2)
    assert 0 < Fraction(23, 16) / (1 + root) - bounds.dual < Fraction(1, 10**300)


@pytest.mark.parametrize(("L", "has_radius"), [(6, False), (9.2, False), (9.4, True), (10.6, True)])
def test_the_radius_of_logdet_reaches_the_optimum(L, has_radius):
    """The pair meets its margin throughout, so M* is the source."""
    problem = mc.Problem(X, y, pairs=[(0, 2)], penalty="logdet", source=[[100.0]])
    solution = mc.Solution.prove(problem, witness_of(problem, [[L]]))
    assert math.isfinite(solution.radius) == has_radius
    assert abs(solution.M[0, 0] - 100) <= solution.radius


def test_the_error_of_logistic_slopes_is_kept_through_comparisons_and_constraints():
    """The triplet has r = 1 − 8M = −1, so G is ν less 8 times the slope 1/(1 + e)."""
    problem = mc.Problem(X, y, triplets=[(0, 1, 2)], loss="logistic", constraints=[([[1.0]], 1.0)])
    slope = 1 / (1 + precisely(PRECISE.exp, Fraction(1)))
    for nu in 1, 4:  # G has each sign once, so one of them rounds toward 0.
        prover = Prover(problem, witness_of(problem, [[0.5]], nu=[nu]))
        sums = prover.sums
        G = nu - 8 * slope
        assert abs(sums.weight * sums.scatter.total() - G) <= sums.error
        assert prover.solution(sums.witness.R).bounds.H_squared >= G**2


@pytest.mark.parametrize("terms", ["targets", "comparisons"])
@pytest.mark.parametrize("margin", [0.0, 0.49 * 0.01])
def test_ties_and_near_ties_have_their_exact_signs(terms, margin, load):
    """The rows are on a grid of tenths, in two clusters so far apart that doubles lose the ties."""
    rng = np.random.default_rng(0)
    rows = rng.integers(4, size=(24, 2)) / 10 + 1e3 * rng.integers(2, size=(24, 1))
    case = by_hand.COMPARISONS | {"X": rows.tolist(), "y": [0, 1] * 12, "L": [[0.7, 0], [0, 0.7]]}
    case |= {"weights": None, "alpha": [], "margin": margin, "comparisons": None}
    case[terms] = rng.integers(24, size=(60, 2) if terms == "targets" else (600, 4)).tolist()
    assert four_numbers(load(case)) == checker.terms(checker.parse(document(case)))


@pytest.mark.parametrize("loss", ["contrastive", "itml"])
def test_a_pair_stands_for_all_that_are_alike(loss, load):
    case = by_hand.PAIRS | {"loss": loss, "X": [[0, 0], [0, 0], [0, 1]], "alpha": [[0, 2, 0.25]]}
    lower, _ = formulas.interval(case | {"alpha": [[0, 2, 0.25], [1, 2, 0.25]]})
    assert lower > 0
    assert abs(load(case | {"alike": True}).exact_lower - lower) < Fraction(1, 10**40)


def test_one_triplet_among_quadruplets_does_not_make_them_triplets(load):
    problem = load(by_hand.COMPARISONS).problem
    assert problem.quadruplets.tolist() == by_hand.COMPARISONS["comparisons"]


def test_the_objective_of_any_matrix():
    lmnn = mc.Problem(X, y, targets=[(0, 1)], margin=4, pull=3, penalty="none")
    assert exact_objective(lmnn, [[0.25]]) == (2.75, 2.75)
    contrastive = mc.Problem(X, y, pairs=[(0, 2)], loss="contrastive", penalty="none")
    assert exact_objective(contrastive, [[-1.0]]) == (2, 2)
    logdet = mc.Problem(np.eye(2), [0, 1], penalty="logdet")
    assert exact_objective(logdet, [[1, 0.5], [-0.5, 1]]) == (0, 0)


def test_each_theta_gets_its_own_bound(load):
    solution = load(by_hand.TARGETS)
    prover = Prover(solution.problem, solution.witness)
    lowers = [prover.solution(solution.witness.R, theta).lower for theta in (1.0, 0.5)]
    assert lowers == [0.25, 0.125]


@pytest.mark.parametrize(
    ("case", "name"), [(by_hand.TARGETS, "theta"), (by_hand.CONSTRAINED, "nu")], ids=["theta", "nu"]
)
def test_multipliers_that_no_double_holds_are_saved_exactly(case, name, load, checked):
    value = Fraction(2**80 - 1, 2**83)
    solution = checked(load(case | {name: str(value) if name == "theta" else [str(value)]}))
    assert getattr(solution.witness, name).total() == value


@pytest.mark.parametrize("loss", ["hinge", "logistic"])
@pytest.mark.parametrize("penalty", ["none", "logdet"])
def test_a_witness_whose_condition_fails_is_saved_with_the_bound_zero(penalty, loss, checked):
    problem = mc.Problem(X, y, pairs=[(0, 2)], penalty=penalty, loss=loss)
    solution = mc.Solution.prove(problem, witness_of(problem, [[0.25]], [(0, 1.0)]))
    assert solution.bounds.failed_condition
    assert checked(solution).exact_lower == 0


def test_a_file_whose_scale_overflows_meets_no_tolerance_by_it(load, checked):
    solution = load(by_hand.TARGETS | {"loss": "squared_hinge", "margin": 1e200, "upper": f"{2**3000}/1"})
    assert math.isinf(solution.problem.scale)
    assert checked(solution).relative_gap == solution.exact_gap / solution.exact_upper
