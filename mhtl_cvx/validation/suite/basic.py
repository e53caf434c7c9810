"""The basic tier: small, well-scaled problems. Any correct method passes; each known mistake fails."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.rules import from_rules
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import blobs, bundled, grid, iris30, noisy, pose, spectrum

BASIC = Tier("basic")


@BASIC.case("any slip in the formula, on a problem to solve on paper: M = 0.25, F = 0.5625 with the hinge")
def two_points() -> Problem:
    return pose(([[0], [2]], [0, 0]))


@BASIC.case("moving away from a source that is already optimal")
def source_optimal() -> Problem:
    return pose(([[0.0, 0.0], [0.0, 0.5], [5.0, 0.0], [5.0, 0.5]], [0, 0, 1, 1]), source=[[2, 0.3], [0.3, 1]])


@BASIC.case("λ off by a factor, or the unsquared penalty")
def iris() -> Problem:
    return pose(iris30(), lam=0.1)


@BASIC.case("dividing by n(n−1) instead of n², which matters most at small n")
def six_points() -> Problem:
    return pose(blobs(1, 6, 3, classes=2), lam=0.1)


@BASIC.case("summing over i < j without doubling")
def three_blobs() -> Problem:
    return pose(blobs(2, 24, 4), lam=0.3, margins=(2.0, 6.0))


@BASIC.case("swapping the margins, or squaring them")
def wide_margins() -> Problem:
    return pose(blobs(3, 20, 3), lam=0.5, margins=(0.5, 9.0))


@BASIC.case("leaving out the PSD constraint")
def psd_binding() -> Problem:
    return pose(noisy(5, 14, 4), source=spectrum(5, [3, 1, 0, 0]), lam=0.3)


@BASIC.case("projecting only at the end, or needing M to be invertible")
def low_rank_optimum() -> Problem:
    return pose(noisy(6, 10, 6), source=0.05 * np.eye(6), lam=0.05)


@BASIC.case("ignoring the source or its off-diagonal entries; returning L in place of M")
def dense_source() -> Problem:
    return pose(blobs(6, 21, 4), source=spectrum(6, [3, 1.5, 0.6, 0.2]), lam=0.4, margins=(2.0, 5.0))


@BASIC.case("dividing by the norm of the source, or starting from a factor that is stuck at 0")
def zero_source() -> Problem:
    return pose(blobs(7, 18, 3), source=np.zeros((3, 3)), lam=0.5)


@BASIC.case("taking the source to be the identity")
def mahalanobis_source() -> Problem:
    return from_rules(*bundled("iris", every=6, standardize=True), source="mahalanobis")


@BASIC.case("applying β twice: the source already includes it")
def weighted_source() -> Problem:
    return from_rules(*blobs(8, 20, 4), beta=0.4)


@BASIC.case("any slip in the paper's own setting: real data, with λ and the margins by its rules")
def wine_rules() -> Problem:
    return from_rules(*bundled("wine", every=6, standardize=True))


@BASIC.case("assuming two classes, or labels that are sorted or run from 0")
def five_classes() -> Problem:
    X, y = blobs(9, 25, 4, classes=5)
    return pose((X, np.array([7, -1, 3, 40, 2])[y]), lam=0.2)


@BASIC.case("averaging similar and dissimilar pairs separately")
def unbalanced() -> Problem:
    X, _ = blobs(10, 20, 3)
    return pose((X, (np.arange(20) % 6 == 0).astype(int)), lam=0.5, margins=(2.0, 4.0))


@BASIC.case("mishandling pairs that sit exactly on a margin")
def small_grid() -> Problem:
    return pose(grid(3, 2), lam=0.3)


@BASIC.case("dividing by the zero distance between equal points")
def equal_points() -> Problem:
    X, y = blobs(11, 14, 3)
    return pose((np.vstack([X, X[:2]]), np.append(y, [y[0], y[0]])), lam=0.5)


@BASIC.case("dividing by the margin near when it is 0")
def zero_near() -> Problem:
    return pose(blobs(12, 18, 3), lam=0.5, margins=(0.0, 4.0))
