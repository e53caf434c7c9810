"""Both checkers on other losses, lists and weights, against the formulas in 120 digits."""

import decimal
import itertools
import json
import math
from decimal import Decimal
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker, distances, limbs
from mhtl_cvx.certificate.bounds import exact_objective
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from tests.certificate.support import four_numbers

SAMPLES = Path(__file__).parent / "samples"
decimals = np.frompyfunc(Decimal, 1, 1)


def random_case(seed):
    rng = np.random.default_rng(seed)
    n, d, m = rng.integers(2, 12), rng.integers(1, 5), rng.integers(1, 40) if seed // 4 % 2 else None
    X = (
        rng.integers(-1, 2, (n, d))
        if seed % 3 == 0
        else rng.normal(size=(n, d)) * 10.0 ** rng.integers(-6, 3, d)
    )
    terms = {
        "loss": RESIDUAL_LOSSES[seed % 4],
        "smoothing": 10 ** rng.uniform(-2, 1),
        "penalty": ["squared", "norm"][seed // 16 % 2],
    }
    if m:
        terms |= {"pairs": rng.integers(n, size=(m, 2)), "similar": rng.random(m) < 0.5 if seed % 5 else None}
    if seed // 8 % 2:
        terms["weights"] = np.r_[0.1, rng.random(m or 2).round(1)[1:]]
    A = rng.normal(size=(d, d))
    problem = mc.Problem(
        X, rng.integers(0, 2, n), source=A + A.T, lam=30.0, margins=(seed % 7 % 2, 2), **terms
    )
    keys = rng.permutation(np.column_stack(problem.terms.indices()))[: rng.integers(6)]
    alpha = rng.uniform(-0.3, 1.3, len(keys)).clip(0, problem.loss_function.max_slope)
    L, R = (
        np.eye(d) if seed % 3 == 0 else rng.normal(size=(d, d)),
        rng.normal(size=(rng.integers(d + 1), d)) / 10,
    )
    return problem, Witness(Dyadic.of(L), Dyadic.of(R), keys, Dyadic.of(alpha))


def by_the_formulas(problem, witness):
    """The loss, c and ‖H‖², from the table of ℓ and ℓ*."""
    X, L, R, S = (decimals(A) for A in (problem.X, witness.L.floats(), witness.R.floats(), problem.source))
    h, weights, listed = Decimal(problem.smoothing), problem.weights, problem.pairs
    given = dict(zip(map(tuple, witness.keys.tolist()), decimals(witness.alpha.floats()), strict=True))
    loss, offset, H = 0, 0, -R.T @ R
    for p, (i, j) in enumerate(itertools.combinations(range(problem.n), 2) if listed is None else listed):
        same = bool(problem.y[i] == problem.y[j] if listed is None else problem.similar[p])
        s, margin, d = 1 if same else -1, Decimal(problem.margins[not same]), X[i] - X[j]
        r = s * (((L @ d) ** 2).sum() - margin)
        if weights is None:
            w = Decimal(2) / problem.n**2 if listed is None else Decimal(1) / len(listed)
        else:
            w = Decimal(weights[int(not same) if listed is None else p])
        value, slope = {
            "hinge": lambda r=r: (max(r, 0), int(r > 0)),
            "squared_hinge": lambda r=r: (max(r, 0) ** 2, 2 * max(r, 0)),
            "smooth_hinge": lambda r=r: (
                (0, 0) if r < 0 else (r * r / 2 / h, r / h) if r < h else (r - h / 2, 1)
            ),
            "logistic": lambda r=r: (h * (1 + (r / h).exp()).ln(), 1 / (1 + (-r / h).exp())),
        }[problem.loss_name]()
        a = Decimal(given.get((i, j) if listed is None else (p,), slope))
        entropy = sum(x * x.ln() for x in (a, 1 - a) if x > 0)
        conjugate = {"hinge": 0, "squared_hinge": a * a / 4, "smooth_hinge": h * a * a / 2}.get(
            problem.loss_name, h * entropy
        )
        loss, offset, H = (
            loss + w * value,
            offset + w * (a * s * margin + conjugate),
            H + w * a * s * np.outer(d, d),
        )
    return map(Fraction, (loss, (H * S).sum() - offset, (H * H).sum()))


@pytest.mark.parametrize("seed", range(64))
def test_both_checkers_give_the_formulas(seed, tmp_path, monkeypatch):
    monkeypatch.setattr(distances, "PAIRS_PER_ROW", [0, 100][seed // 32])
    problem, witness = random_case(seed)
    solution = mc.Solution.prove(problem, witness)
    solution.save(tmp_path / "c.json")
    certificate = checker.parse(checker.read(tmp_path / "c.json"))
    checker.check(certificate)
    assert mc.load(tmp_path / "c.json").bounds == solution.bounds
    with decimal.localcontext(prec=120, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN):
        loss, c, H_squared = by_the_formulas(problem, witness)
    fast, plain = four_numbers(solution), checker.terms(certificate)
    for found in fast, plain:
        for excess, size in (found[0] - loss, loss), (c - found[2], c), (found[3] - H_squared, H_squared):
            assert -1e-100 < excess / (1 + abs(size)) < 1e-40  # Only ever on the safe side.
    assert problem.loss_name == "logistic" or fast == plain
    low, high = exact_objective(problem, solution.M)
    assert low <= high == pytest.approx(problem.objective(solution.M), rel=1e-9)


def refused(document, path, reason):
    path.write_text(json.dumps(document))
    with pytest.raises(mc.CertificateError, match=reason):
        mc.load(path)
    with pytest.raises(checker.Refused, match=reason):
        checker.check(checker.parse(document))


@pytest.mark.parametrize("name", ["v2-list", "v2-logistic"])
def test_the_samples_open(name):
    assert mc.load(SAMPLES / f"{name}.json").meets(1e-9)
    assert checker.main([str(SAMPLES / f"{name}.json")]) == 0


@pytest.mark.parametrize(
    ("part", "changes", "reason"),
    [
        ("problem", {"loss": "hinge"}, "bound"),
        ("problem", {"loss": "smooth_hinge"}, "bound"),
        ("problem", {"loss": "cubic"}, "loss is unknown"),
        ("problem", {"loss": ["logistic"]}, "loss is unknown"),
        ("problem", {"smoothing": 0.5000001}, "bound"),
        ("problem", {"smoothing": -0.5}, "smoothing"),
        ("problem", {"weights": [1.0000001, 2, 0.5]}, "bound"),
        ("problem", {"weights": None}, "bound"),
        ("problem", {"weights": [1, 2]}, "weights"),
        ("problem", {"weights": [1, 2, -0.5]}, "negative"),
        ("problem", {"weights": [0, 0, 0]}, "all are 0"),
        ("problem", {"pairs": [[0, 1, -1], [2, 1, -1], [1, 1, 1]]}, "bound"),
        *[
            ("problem", {"pairs": [[0, 1, 1], [2, 1, -1], row]}, "pairs")
            for row in ([1, 1, 0], [1, 3, 1], [-1, 1, 1], [1, 1, True], [1, 1])
        ],
        ("problem", {"pairs": []}, "pairs"),
        ("problem", {"pairs": None}, "y is not"),
        ("witness", {"alike": False}, "alike"),
        ("witness", {"alpha": [[0, 1.5]]}, "outside"),
        ("witness", {"alpha": [[0, -0.5]]}, "outside"),
        ("witness", {"alpha": [[0, 0.5]]}, "lower bound"),
        ("witness", {"alpha": [[3, 0.5]]}, "no place"),
        ("witness", {"alpha": [[0, 1, 0.5]]}, "value"),
        ("witness", {"alpha": [[0, 0.5], [0, 0.5]]}, "repeats"),
    ],
)
def test_false_certificates_are_refused(part, changes, reason, tmp_path):
    document = json.loads((SAMPLES / "v2-logistic.json").read_text())
    document[part] |= changes
    refused(document, tmp_path / "c.json", reason)


@pytest.mark.parametrize(("end", "inward"), [("lower", 1), ("upper", -1)])
def test_a_logistic_bound_that_is_wrong_in_its_last_digits(end, inward, tmp_path):
    path, solution = tmp_path / "c.json", mc.load(SAMPLES / "v2-logistic.json")
    document = json.loads((SAMPLES / "v2-logistic.json").read_text())
    middle = int(getattr(solution, f"exact_{end}") * 2**110)
    document["claim"][end] = f"{middle + 2 * inward}/{2**110}"
    refused(document, path, end)
    document["claim"][end] = f"{middle - 2 * inward}/{2**110}"
    path.write_text(json.dumps(document))
    assert mc.load(path).bounds == solution.bounds and checker.main([str(path)]) == 0


@pytest.mark.parametrize("h", [0.01, 1e-3, 1e-200])
def test_a_logistic_loss_that_all_but_vanishes(h, checked):
    solution = checked(mc.solve(mc.Problem([[0.0], [0.0], [9.0]], [0, 0, 1], loss="logistic", smoothing=h)))
    assert solution.exact_upper > 0
    assert solution.upper == pytest.approx(2 / 9 * h * math.exp(-1 / h), rel=1e-9, abs=1e-300)


@pytest.mark.parametrize("bits", [1, 52, 64, 300, 14_000])
def test_products_by_limbs_at_their_worst(bits):
    for inner in 1, 31, 32:
        A = np.array([[-(1 << bits)] * inner, [(1 << bits) - 1] * inner, [0] * inner], dtype=object)
        assert (limbs.matrix_product(A, A.T) == A.dot(A.T)).all()


def test_a_logistic_lower_bound_below_the_checkers_digits_is_not_claimed(checked):
    problem = mc.Problem([[0.0], [0.0]], [0, 0], loss="logistic", smoothing=4e-4)
    assert 0 < checked(mc.solve(problem, tol=1e-20)).exact_lower < Fraction(1, 10**1000)


def test_a_negligible_logistic_loss_is_rounded_down_at_its_low_end():
    problem = mc.Problem([[0.0], [0.0]], [0, 0], loss="logistic", smoothing=1e-5)
    low, high = exact_objective(problem, [[1.0]])
    assert low < Fraction(1, 2**100_000) < high


@pytest.mark.parametrize("similar", [True, False])
@pytest.mark.parametrize(
    ("x", "root", "margin", "source", "h"),
    [
        (2.0**30, 2.0**-30, 2.0, 0.0, 1.0),
        (1.0, 2.0**20, 2.0**40 + 1, 0.0, 1.0),
        (1.0, 1.0, 2.0, 1e12, 1.0),
        (1.0, 1.0, 2.0, -1e12, 1.0),
        (1.0, 1.0, 2.0, 0.0, 1e15),
    ],
    ids=["long pair", "large M", "large source", "negative source", "large h"],
)
def test_each_logistic_error_term_where_it_is_the_largest(x, root, margin, source, h, similar, tmp_path):
    terms = {"source": [[source]], "margins": (margin, margin), "loss": "logistic", "smoothing": h}
    problem = mc.Problem([[0.0], [x]], pairs=[[0, 1]], similar=[similar], **terms)
    witness = Witness(Dyadic.of([[root]]), Dyadic.of([[0.0]]), np.zeros((0, 1), int), Dyadic.of([]))
    solution = mc.Solution.prove(problem, witness)
    solution.save(tmp_path / "c.json")
    with decimal.localcontext(prec=250):
        loss, c, H_squared = by_the_formulas(problem, witness)
    plain = checker.terms(checker.parse(checker.read(tmp_path / "c.json")))
    for found in four_numbers(solution), plain:
        assert found[0] > loss and found[2] < c and found[3] > H_squared


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_alike_with_weights_in_many_batches(loss, monkeypatch):
    X, y = [[0.0], [0.7], [0.0], [0.7], [0.0], [1.9]], [0, 1, 0, 1, 0, 1]
    problem = mc.Problem(X, y, loss=loss, weights=(0.3, 0.7))
    keys, alpha = np.array([[1, 2], [2, 4]]), Dyadic.of([0.2, 0.6])
    witness = Witness(Dyadic.of([[1.1]]), Dyadic.of([[0.1]]), keys, alpha, alike=True)
    monkeypatch.setattr("mhtl_cvx.certificate.terms.base.BATCH", 1)
    monkeypatch.setattr("mhtl_cvx.problem.terms.all_pairs.BLOCK_ENTRIES", 1)
    monkeypatch.setattr("mhtl_cvx.problem.terms.all_pairs.FEWEST_ROWS", 2)
    found = mc.Solution.prove(problem, witness).bounds
    with decimal.localcontext(prec=120):
        expected = by_the_formulas(problem, exact_terms(problem).written_out(witness))
    for one, other in zip((found.loss, found.c, found.H_squared), expected, strict=True):
        assert abs(one - other) < 1e-40


@pytest.mark.parametrize("loss", ["hinge", "smooth_hinge"])
def test_only_the_squared_hinge_has_alpha_above_1(loss, tmp_path):
    document = json.loads((SAMPLES / "v2-logistic.json").read_text())
    document["problem"]["loss"], document["witness"]["alpha"] = loss, [[0, 1.5]]
    refused(document, tmp_path / "c.json", "outside")


def test_a_scatter_over_many_rows_of_low_degree():
    rng, i = np.random.default_rng(0), np.arange(2000)
    X, weights = Dyadic.of(rng.normal(size=(2001, 1))), Dyadic.of(rng.random(2000))
    D = X[i] - X[i + 1]
    assert distances._by_laplacian(X, i, i + 1, weights).total() == (D * D * weights[:, None]).total()


def test_more_limbs_in_one_place_than_64_bits_can_sum():
    products = [(place, np.full(1, 2.0**53)) for place in (0, 3) * 1025]
    assert limbs.join(products, 1)[0] == 1025 * 9 << 53
