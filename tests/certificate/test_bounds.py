"""The fast bounds against the stand-alone checker, and both against the formula written out."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker, rounding
from mhtl_cvx.certificate.bounds import exact_loss, exact_objective
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem.terms import all_pairs
from tests.certificate.support import NO_PAIRS, four_numbers

exact = np.frompyfunc(Fraction, 1, 1)


def random_case(seed):
    """Grids, near-ties, large offsets and extreme scales, with a witness that is anything but optimal."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(2, 14), rng.integers(1, 8)
    grid = rng.integers(-2, 3, (n, d)).astype(float)
    X = [
        rng.normal(size=(n, d)),
        grid,
        grid / 10,
        grid / 10 + 1e9,
        rng.normal(size=(n, d)) * 10.0 ** rng.integers(-140, 60, d),
        grid * 5e-324,
    ][seed % 6]
    rows = rng.integers(0, d + 2)
    L = [rng.normal(size=(rows, d)), np.eye(d), 10 * np.eye(d)][seed // 6 % 3]
    R = rng.normal(size=(rng.integers(0, d + 1), d)) / 10
    source = rng.normal(size=(d, d))
    problem = mc.Problem(
        X,
        rng.integers(0, 3, n),
        source=source + source.T,
        lam=10.0 ** rng.integers(-3, 4),
        margins=(float(rng.integers(0, 3)), float(rng.integers(1, 6))),
        penalty=["squared", "norm"][seed // 18 % 2],
    )
    listed = np.column_stack(np.triu_indices(n, 1))
    listed = rng.permutation(listed[rng.random(len(listed)) < 0.3])
    alpha = Dyadic.of(rng.uniform(-0.3, 1.3, len(listed)).clip(0, 1))
    fine = Dyadic.of(rng.integers(-1, 2, L.shape)).scaled(-200) if seed % 5 == 0 else Dyadic.of(0 * L)
    return problem, Witness(Dyadic.of(L) + fine, Dyadic.of(R), listed, alpha)


def residuals(problem, M):
    X = exact(problem.X)
    for i, j in itertools.combinations(range(problem.n), 2):
        s, margin = (1, problem.margins[0]) if problem.y[i] == problem.y[j] else (-1, problem.margins[1])
        d = X[i] - X[j]
        yield (i, j), s, Fraction(margin), d, s * (d @ M @ d - Fraction(margin))


def by_the_formula(problem, witness):
    L, R, S = witness.L.fractions(), witness.R.fractions(), exact(problem.source)
    M = sum((np.outer(row, row) for row in L), 0 * S)
    H = -sum((np.outer(row, row) for row in R), 0 * S)
    listed = dict(zip(map(tuple, witness.keys.tolist()), witness.alpha.fractions(), strict=True))
    w, loss, c = Fraction(2, problem.n**2), 0, 0
    for pair, s, margin, d, r in residuals(problem, M):
        alpha = listed.get(pair, int(r > 0))
        loss += w * max(r, 0)
        H = H + w * alpha * s * np.outer(d, d)
        c -= w * alpha * s * margin
    return loss, ((M - S) ** 2).sum(), c + (H * S).sum(), (H**2).sum()


@pytest.mark.parametrize("seed", range(144))
def test_fast_bounds_equal_the_checker(seed, tmp_path, monkeypatch):
    if seed % 2:
        monkeypatch.setattr(all_pairs, "BLOCK_ENTRIES", 1)
        monkeypatch.setattr(all_pairs, "FEWEST_ROWS", 3)
        monkeypatch.setattr("mhtl_cvx.certificate.distances.CHUNK_ENTRIES", 2)
    problem, witness = random_case(seed)
    solution = mc.Solution.prove(problem, witness)
    solution.save(tmp_path / "c.json")
    cert = checker.parse(checker.read(tmp_path / "c.json"))
    checker.check(cert)
    assert checker.terms(cert) == four_numbers(solution) == four_numbers(mc.load(tmp_path / "c.json"))
    if seed < 36:
        assert by_the_formula(problem, witness) == four_numbers(solution)


def test_ties_up_to_rounding_need_the_error_bound(monkeypatch):
    X = np.random.default_rng(0).integers(-9, 10, (40, 1)) / 7
    problem = mc.Problem(X, np.arange(40) % 2, margins=(0.09, 0.36))
    witness = Witness(Dyadic.of([[2.1]]), Dyadic.of([[0.0]]), NO_PAIRS, Dyadic.of([]))
    expected = by_the_formula(problem, witness)
    assert four_numbers(mc.Solution.prove(problem, witness)) == expected
    monkeypatch.setattr("mhtl_cvx.certificate.enclosures.distances.UNIT_ROUNDOFF", 0.0)
    assert four_numbers(mc.Solution.prove(problem, witness)) != expected


@pytest.mark.parametrize("seed", range(36))
def test_exact_loss_of_any_matrix(seed):
    problem, _ = random_case(seed)
    M = np.random.default_rng(seed).integers(-1, 3, (problem.d, problem.d)) * 100.0 ** (seed % 2)
    expected = Fraction(2, problem.n**2) * sum(max(row[-1], 0) for row in residuals(problem, exact(M)))
    assert exact_loss(problem, M) == expected
    low, high = exact_objective(problem, M)
    assert low <= high
    assert float(low) == pytest.approx(problem.objective(M), rel=1e-9)


@pytest.mark.parametrize(
    ("listed", "alpha"),
    [
        ([[0, 1]], [1.5]),
        ([[0, 1]], [-0.1]),
        ([[1, 1]], [1]),
        ([[0, 1], [0, 1]], [1, 1]),
        ([[0, 3]], [0]),
        ([[-1, 1]], [1]),
        ([[1]], [1]),
    ],
)
def test_an_unsound_witness_proves_nothing(listed, alpha):
    with pytest.raises(ValueError, match="witness"):
        mc.Solution.prove(
            mc.Problem([[0], [1], [2]], [0, 0, 1]),
            Witness(Dyadic.of([[1.0]]), Dyadic.of([[0.0]]), np.array(listed), Dyadic.of(alpha)),
        )


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=6))
def test_doubles_become_dyadic_exactly(values):
    array = Dyadic.of(values)
    assert array.fractions().tolist() == [Fraction(value) for value in values]
    assert array.floats().tolist() == values


@given(st.fractions(min_value=0), st.integers(-1200, 1200))
def test_rounding_goes_outward(value, power):
    value *= Fraction(2) ** power
    down, up = rounding.round_down(value), rounding.round_up(value)
    assert down <= value <= up <= math.nextafter(down, math.inf)
    assert rounding.sqrt_down(value) ** 2 <= value <= rounding.sqrt_up(value) ** 2
    assert rounding.sqrt_up(value) <= rounding.sqrt_down(value) * (1 + Fraction(1, 2**120))
    assert rounding.dyadic_down(value, 70) <= value
    assert Fraction(rounding.to_decimal(value, 9, up=False)) <= value
    assert Fraction(rounding.to_decimal(value, 9, up=True)) >= value
