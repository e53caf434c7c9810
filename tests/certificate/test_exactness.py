"""Inputs on which a limb that is too wide, or a guard that is missing, would change a proof."""

import random
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker, distances, limbs, symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.penalties import SquaredBounds
from mhtl_cvx.certificate.witness import Witness
from tests.certificate.support import NO_PAIRS


def long_integers(*shape):
    rng = random.Random(0)
    return np.array([rng.getrandbits(150) for _ in range(np.prod(shape))], dtype=object).reshape(shape)


def bare(L, R):
    return Witness(Dyadic.of(L), Dyadic.of(R), NO_PAIRS, Dyadic.of([]))


@pytest.mark.parametrize("terms", [1, 2, 7, 8, 2047, 2048, 100_000])
def test_a_sum_of_the_largest_products_is_a_double(terms):
    assert terms * 4 ** limbs.half_width(terms) <= 2**53


def test_the_inner_dimension_sets_the_width():
    A = long_integers(2047, 2)
    assert (limbs.matrix_product(A.T, A) == A.T.dot(A)).all()
    assert (limbs.upper_product(A, A) == symmetric.upper(A.T.dot(A))).all()


def test_a_place_is_carried_as_often_as_it_fills():
    terms = [(0, np.array([2.0**53, -(2.0**53)]))] * 2000
    assert limbs.join(terms, 20).tolist() == [2000 << 53, -2000 << 53]


@pytest.mark.parametrize("dense", [0, 100])
def test_distances_between_long_opposite_rows(dense, monkeypatch):
    monkeypatch.setattr(distances, "DENSE", dense)
    row, i = long_integers(2047), np.zeros(5, dtype=np.intp)
    U = Dyadic(np.array([row, -row]))
    exact = distances.Distances(U, U)
    assert len(row) * 4**exact.width <= 2**53  # A difference of limbs is up to 2^width in size.
    assert exact.between(i, i + 1).ints.tolist() == [4 * row.dot(row)] * 5


def test_a_scatter_over_few_rows_of_high_degree():
    X, i, weight = long_integers(2, 3), np.zeros(2047, dtype=np.intp), 3**90
    found = distances._by_laplacian(Dyadic(X), i, i + 1, Dyadic(np.full(len(i), weight, dtype=object)))
    assert (found.ints == symmetric.upper(np.outer(X[0] - X[1], X[0] - X[1])) * len(i) * weight).all()


def test_twins_are_alike_on_both_sides():
    U, V = Dyadic.of([[1], [1], [1], [2]]), Dyadic.of([[3], [4], [3], [3]])
    assert distances.Distances(U, V).first_equal_rows.tolist() == [0, 1, 0, 3]


def test_a_kept_product_cannot_go_stale():
    L = Dyadic.of(np.eye(2))
    for array in L.gram.ints, L.ints:
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 5


@pytest.mark.parametrize("rows", [0, 1])
@pytest.mark.parametrize(("L", "R"), [(3, 1), (3, 2), (3, 4), (2, 3), (4, 3)])
def test_a_factor_of_another_width_proves_nothing(L, R, rows):
    problem = mc.Problem([[0, 0, 0], [0, 0, 2]], [0, 0])
    with pytest.raises(ValueError, match="column"):
        mc.Solution.prove(problem, bare(np.eye(L), np.zeros((rows, R))))


def test_the_radius_covers_the_rounding_of_the_metric():
    L = np.array([[0.1, 0.7, 0.3]])
    solution = mc.Solution.prove(mc.Problem(np.eye(2, 3), [0, 0]), bare(L, L[:0]))
    zero = Fraction(0)
    vars(solution)["bounds"] = SquaredBounds(Fraction(1), zero, zero, zero, zero)  # As if LᵀL were M*.
    exact = Dyadic.of(L).fractions()
    error = ((Dyadic.of(solution.M).fractions() - exact.T.dot(exact)) ** 2).sum()
    assert 0 < error <= Fraction(solution.radius) ** 2


def document(X="2.0", source="1.0", loss="hinge"):
    return checker.decode(
        f"""{{"format": "mhtl-certificate", "version": 2, "claim": {{"lower": 0, "upper": 1}},
        "problem": {{"X": [[0.0], [{X}]], "y": [0, 0], "source": [[{source}]], "lam": 1, "margins": [1, 2],
        "penalty": "squared", "loss": "{loss}", "smoothing": 1, "pairs": null, "weights": null}},
        "witness": {{"L": [[0.7]], "R": [], "alpha": []}}}}""".encode()
    )


@pytest.mark.parametrize("text", ["1e999", "-1e999"])
def test_a_row_of_floats_must_be_finite(text):
    with pytest.raises(checker.Refused, match="not finite"):
        checker.parse(document(X=text))


def test_an_integer_means_the_nearest_double():
    assert checker.parse(document(X=2**53 + 1)).X[1] == [2**53]


@pytest.mark.parametrize("source", ["1e30", "-1e30"])
def test_the_checker_allows_for_its_error_times_the_source(source):
    cert = checker.parse(document(source=source, loss="logistic"))
    assert checker.terms(cert, 10)[2] <= checker.terms(cert, 200)[2]
