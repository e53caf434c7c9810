"""Problems of more than 100 columns: the products in blocks, both checkers, and each limit at its edge."""

import json
import math
import pickle

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import limits
from mhtl_cvx.certificate import checker, distances, limbs, symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from tests.certificate.support import NO_PAIRS, four_numbers


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(limbs, "CHUNK_ENTRIES", 300)
    monkeypatch.setattr(limbs, "FEWEST_ROWS", 5)
    monkeypatch.setattr(distances, "CHUNK_ENTRIES", 50)
    monkeypatch.setattr(distances, "PULL_COLUMNS", 7)
    monkeypatch.setattr(symmetric, "PART_ENTRIES", 1000)


def uneven(rng, *shape):
    """Doubles of either sign, a few of them tiny or 0."""
    return rng.normal(size=shape) * rng.choice([1, 0, 1e-17, 1e-150], shape, p=[0.91, 0.03, 0.03, 0.03])


def wide_solution(loss="hinge", listed=False, n=12, d=101):
    rng = np.random.default_rng(0)
    terms = {"pairs": rng.integers(n, size=(80, 2)), "weights": rng.random(80)} if listed else {}
    A, X = rng.normal(size=(d, d)) / d, rng.normal(size=(n, d))
    X[0, 0] = -1e-30
    problem = mc.Problem(
        X, np.arange(n) % 2, source=A + A.T, lam=1e4, margins=(1.9, 2.1), loss=loss, smoothing=0.3, **terms
    )
    L, R = rng.normal(size=(50, d)) / math.sqrt(50 * d), rng.normal(size=(9, d)) / 100
    keys = rng.permutation(np.column_stack(problem.terms.indices()))[:30]
    return mc.Solution.prove(problem, Witness(Dyadic.of(L), Dyadic.of(R), keys, Dyadic.of(rng.random(30))))


@pytest.mark.parametrize(
    ("loss", "listed"), [*zip(RESIDUAL_LOSSES, [False, True] * 2, strict=True), ("hinge", True)]
)
def test_both_checkers_agree(loss, listed, tmp_path, small_blocks):
    solution, path = wide_solution(loss, listed), tmp_path / "c.json"
    solution.save(path)
    document = checker.read(path)
    assert document["version"] == 2 and mc.load(path).bounds == solution.bounds
    for fast, plain in zip(four_numbers(solution), checker.terms(checker.parse(document)), strict=True):
        assert abs(fast - plain) <= (1e-40 if loss == "logistic" else 0)


@pytest.mark.parametrize(("part", "key"), [("witness", "L"), ("witness", "R"), ("problem", "X")])
def test_a_wrong_last_entry_is_refused(part, key, tmp_path):
    wide_solution().save(path := tmp_path / "c.json")
    document = json.loads(path.read_text())
    document[part][key][-1][-1] += 30
    path.write_text(json.dumps(document))
    with pytest.raises(mc.CertificateError, match="bound"):
        mc.load(path)
    assert checker.main([str(path)]) == 1


def test_the_metric_is_the_rounded_product_and_stays_out_of_pickles():
    solution = wide_solution()
    L = solution.witness.L
    assert np.array_equal(solution.M, Dyadic(L.ints.T.dot(L.ints), 2 * L.exponent).floats())
    copy = pickle.loads(pickle.dumps(solution))
    assert "gram" not in vars(copy.witness.L)
    assert (copy.radius, copy.rank) == (solution.radius, 50)


@pytest.mark.parametrize("width", [14, 21, 26, 50])
def test_limbs_sum_to_their_integers(width, monkeypatch):
    monkeypatch.setattr(limbs, "CHUNK_ENTRIES", 1)
    values = [sign * (1 << bits) + step for bits in range(130) for sign in (1, -1) for step in (-1, 0)]
    pieces = limbs.split(np.array(values, dtype=object), width)
    assert max(np.abs(piece).max() for piece in pieces.values()) <= 2 ** (width - 1)
    assert limbs.join(pieces.items(), width).tolist() == values


def test_a_tiny_entry_takes_no_limbs_between_itself_and_the_rest():
    assert len(limbs.split(Dyadic.of([-1e-300, 0.7, -0.3]).ints, 21)) <= 8


def test_products_of_uneven_matrices(small_blocks):
    rng = np.random.default_rng(0)
    A, B = (Dyadic.of(uneven(rng, 15, 23)).ints for _ in range(2))
    assert (limbs.matrix_product(A.T, B) == A.T.dot(B)).all()
    assert (limbs.upper_product(A, B) == symmetric.upper(A.T.dot(B))).all()


@pytest.mark.parametrize("dense", [0, 100])
@pytest.mark.parametrize("rows", [(0, 14), (3, 8)], ids=["any rows", "some rows"])
def test_distances_and_scatters_by_either_route(dense, rows, monkeypatch, small_blocks):
    monkeypatch.setattr(distances, "DENSE", dense)
    monkeypatch.setattr(distances, "MANY_COLUMNS", 0)
    rng = np.random.default_rng(0)
    U, V, c = (Dyadic.of(uneven(rng, *shape)) for shape in [(14, 9), (14, 9), (60,)])
    i, j = rng.integers(rows[0], 14, size=60), rng.integers(*rows, size=60)
    D = U[i] - U[j]
    for W in U, V:
        assert (distances.Distances(U, W).between(i, j).ints == (D * (W[i] - W[j])).row_sums().ints).all()
    assert (
        distances._by_laplacian(U, i, j, c).ints == symmetric.upper(D.ints.T.dot((D * c[:, None]).ints))
    ).all()


@pytest.mark.parametrize(("d", "rows", "version"), [(100, 1, 1), (101, 1, 2), (1, 1000, 1), (1, 1001, 2)])
def test_the_lowest_version_is_written(d, rows, version, tmp_path):
    L = Dyadic.of(np.ones((rows, d)))
    witness = Witness(L, L[:0], NO_PAIRS, Dyadic.of([]))
    mc.Solution.prove(mc.Problem(np.eye(2, d), [0, 1]), witness).save(tmp_path / "c.json")
    assert checker.read(tmp_path / "c.json")["version"] == version


def document_of(version=2, n=2, d=1, L=0, R=0, pairs=None, row=None):
    problem = {"X": [[0.0] * d] * n, "y": [0] * n, "source": [[0.0] * d] * d, "lam": 1, "margins": [1, 2]}
    problem |= {"penalty": "squared", "loss": "hinge", "smoothing": 1, "pairs": pairs, "weights": None}
    return {
        "format": "mhtl-certificate",
        "version": version,
        "problem": problem,
        "witness": {"L": [row or [0.0] * d] * L, "R": [[0.0] * d] * R, "alpha": []},
        "claim": {"lower": 0, "upper": 1},
    }


@pytest.mark.parametrize(
    ("key", "most", "rest", "reason"),
    [
        ("d", 100, {"version": 1}, "columns"),
        ("d", limits.MAX_COLUMNS, {}, "columns"),
        ("n", limits.MAX_ROWS, {}, "X is not"),
        ("n", 5000, {"d": 200}, "X is not"),
        ("n", 10_000, {"d": 200, "pairs": [[0, 1, 1]]}, "X is not"),
        ("L", 1000, {"version": 1}, "L is not"),
        ("L", 2 * limits.MAX_COLUMNS, {}, "L is not"),
        ("R", 2 * limits.MAX_COLUMNS, {}, "R is not"),
    ],
)
def test_each_limit_at_its_edge(key, most, rest, reason):
    assert checker.parse(document_of(**rest, **{key: most})).upper == 1
    with pytest.raises(checker.Refused, match=reason):
        checker.parse(document_of(**rest, **{key: most + 1}))


def test_version_2_takes_any_doubles_but_not_any_rationals():
    row = [5e-324, 1e308] * 15
    assert len(checker.parse(document_of(d=30, L=1000, row=row)).L) == 1000
    for document in document_of(1, d=30, L=1000, row=row), document_of(d=30, L=1000, row=[*row[1:], "1/2"]):
        with pytest.raises(checker.Refused, match="bits"):
            checker.parse(document)


@pytest.mark.parametrize("form", ["1.{}", "-0.{}e+1", "1E-{}"])
def test_the_longest_number(form):
    digits = "0123456789" * 400
    assert math.isfinite(checker.decode(form.format(digits[len(form) - 2 :]).encode()))
    with pytest.raises(checker.Refused, match="digits"):
        checker.decode(form.format(digits[len(form) - 3 :]).encode())
