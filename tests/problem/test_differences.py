"""The three operators from the points, against the same sums written out from the rows d_p."""

import numpy as np
import pytest

from mhtl_cvx.problem.terms import differences
from mhtl_cvx.problem.terms.differences import Differences, products


def case(n, d, share, seed=0):
    rng = np.random.default_rng(seed)
    X, W = rng.normal(size=(n, d)) + 1e3, rng.normal(size=(d, d))
    i, j = np.triu_indices(n, 1)
    keep = rng.random(len(i)) < share
    scale = rng.uniform(0.5, 2, keep.sum())
    rows = (X[i] - X[j])[keep] @ W * np.sqrt(scale)[:, None]
    return Differences(X, i[keep], j[keep]).mapped(W).scaled(scale), rows, rng


@pytest.mark.parametrize("held", [False, True])
@pytest.mark.parametrize(("n", "d", "share"), [(9, 1, 1), (60, 7, 1), (400, 6, 0.05), (120, 12, 1)])
def test_the_operators(n, d, share, held, monkeypatch):
    monkeypatch.setattr(differences, "FREE_WORK", 0)
    pairs, D, rng = case(n, d, share)
    pairs = pairs.with_rows() if held else pairs
    L, v = rng.normal(size=(3, d)), rng.random(len(D))
    for found, expected in [
        (pairs.lengths(L), np.sum((D @ L.T) ** 2, axis=1)),
        (pairs.distances(L.T @ L), np.sum((D @ L.T) ** 2, axis=1)),
        (pairs.scatter(v - 0.5), (D.T * (v - 0.5)) @ D),
        (np.triu(pairs.newton_matrix(v)), np.triu((products(D).T * v) @ products(D))),
        (pairs.take(slice(5)).rows(), D[:5]),
    ]:
        assert np.abs(found - expected).max() <= 1e-11 * np.abs(expected).max()


def test_a_heavy_pair_of_close_points_keeps_its_digits():
    X = np.random.default_rng(0).normal(size=(120, 12))
    X[1] = X[0] + 1e-5
    i, j = np.triu_indices(120, 1)
    v, A = np.r_[1e20, np.ones(len(i) - 1)], products(X[i] - X[j])
    expected = np.triu((A.T * v) @ A)
    assert np.abs(np.triu(Differences(X, i, j).newton_matrix(v)) - expected).max() <= 1e-11 * expected.max()
