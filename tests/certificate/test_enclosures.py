"""The bounds on rounding, against the same quantities in Fractions."""

import itertools
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures import distances, losses, one_solve
from mhtl_cvx.certificate.enclosures.distances import RoundedDistances
from mhtl_cvx.certificate.enclosures.pool_losses import PoolLosses
from mhtl_cvx.certificate.enclosures.slopes import Slopes
from mhtl_cvx.problem.losses import BY_NAME, RESIDUAL_LOSSES, SmoothHinge

exact = np.vectorize(Fraction, otypes=[object])

ROWS = np.arange(8)


def awkward(rng, shape):
    """Rationals that are no doubles, below 1 in size. Some nearly cancel, and columns differ in size."""
    spread = rng.uniform(-0.4, 0.4, shape) * rng.choice([1, 1e-9])
    values = (spread + rng.uniform(-0.5, 0.5, shape[1])) * 10.0 ** -rng.integers(3, size=shape[1])
    return exact(values) * (1 + exact(rng.uniform(-1, 1, shape)) / 2**53)


def largest_share(rounded, U, V):
    """The largest true error, as a share of the promised one: half of `error_between`."""
    found = exact(rounded.between(ROWS, ROWS))
    promised = exact(rounded.error_between(ROWS, ROWS)) / 2
    pairs = itertools.product(ROWS, ROWS)
    return max(abs(found[i, j] - (U[i] - U[j]) @ (V[i] - V[j])) / promised[i, j] for i, j in pairs)


def one_factor(rng, k):
    U = awkward(rng, (len(ROWS), k))
    doubles = U.astype(float)
    return largest_share(RoundedDistances.of_rows(doubles, doubles), U, U)


def two_factors(rng, k):
    U = awkward(rng, (len(ROWS), k))
    V = awkward(rng, (len(ROWS), k))
    return largest_share(RoundedDistances.of_rows(U.astype(float), V.astype(float)), U, V)


def a_matrix(rng, d, x_unit=1.0, m_unit=1.0):
    X = awkward(rng, (len(ROWS), d)) * exact(np.broadcast_to(x_unit, len(ROWS)))[:, None]
    M = awkward(rng, (d, d)) * Fraction(m_unit)
    return largest_share(RoundedDistances.under_matrix(X.astype(float), M.astype(float)), X, X @ M)


USES = [one_factor, two_factors, a_matrix]


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("columns", [1, 2, 7, 20])
def test_the_error_of_a_distance_is_within_its_bound(use, columns):
    rng = np.random.default_rng(columns)
    assert max(use(rng, columns) for _ in range(8)) <= 1


@pytest.mark.parametrize("use", USES)
def test_a_bound_that_is_planted_too_small_fails(use, monkeypatch):
    """With one column the bound counts 8 or 11 roundings, so a sixteenth of it allows less than one."""
    monkeypatch.setattr(distances, "UNIT_ROUNDOFF", distances.UNIT_ROUNDOFF / 16)
    rng = np.random.default_rng(0)
    assert max(use(rng, 1) for _ in range(8)) > 1


UNDERFLOWS = {
    "half of M": (1e49, 2e-323),
    "X M": (1e-40, 1e-290),
    "the squares of small rows": ([1e-170] * 4 + [1.0] * 4, 1e199),
    "X": (1e-320, 1e199),
}


@pytest.mark.parametrize("what", UNDERFLOWS)
def test_the_bound_covers_an_underflow_that_is_multiplied_later(what):
    rng = np.random.default_rng(0)
    assert max(a_matrix(rng, 3, *UNDERFLOWS[what]) for _ in range(4)) <= 1


class Unknown(SmoothHinge):
    """A subclass has other formulas, so it must not pass for its parent."""


@pytest.mark.parametrize(
    "use",
    [
        lambda problem: losses.rounded_twin_of_loss(problem.loss_function),
        lambda problem: Slopes(problem, Dyadic.of([[1.0]])),
        PoolLosses,
    ],
)
def test_an_unknown_loss_raises(use):
    problem = mc.Problem([[0], [1]], [0, 1])
    vars(problem)["loss_function"] = Unknown(1.0)
    with pytest.raises(NotImplementedError, match="Unknown has no exact twin"):
        use(problem)


def test_every_loss_of_problem_one_has_a_rounded_twin():
    assert set(losses.TWINS) == {BY_NAME[name] for name in RESIDUAL_LOSSES}


@pytest.mark.parametrize("changes", [{"penalty": "norm"}, {"weights": (1, 2)}])
def test_the_bound_from_one_solve_refuses_what_it_is_not_derived_for(changes):
    problem = mc.Problem([[0], [1], [3]], [0, 0, 1], **changes)
    with pytest.raises(NotImplementedError):
        one_solve.replacement_bounds(mc.certify(problem, [[1.0]]), problem, np.arange(3), np.arange(3))
