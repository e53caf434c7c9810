"""The hard tier: one case of each kind that defeats a plain conic solver or double precision.

To add a case, add a function. Its name is the case's name, with hyphens for underscores.
"""

from __future__ import annotations

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.rules import named_source
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import binary, blobs, bundled, grid, iris30, pose, spectrum

HARD = Tier("hard")


@HARD.case("one tolerance for columns whose scales run from 1e-6 to 1e6")
def column_scales() -> Problem:
    X, y = blobs(40, 24, 5)
    return pose((X * [1e-6, 1e-3, 1, 1e3, 1e6], y))


@HARD.case("trusting the status 'optimal' on data in units of 1e6")
def huge_units() -> Problem:
    X, y = iris30()
    return pose((1e6 * X, y))


@HARD.case("absolute tolerances, on data in units of 1e-6")
def tiny_units() -> Problem:
    X, y = iris30()
    return pose((1e-6 * X, y), source=np.zeros((4, 4)), lam=1e-12, margins=(1e-12, 2e-12))


@HARD.case("calling a problem infeasible because its columns differ greatly in size")
def wine_unscaled() -> Problem:
    return pose(bundled("wine", every=6))


@HARD.case("losing the penalty in the tolerance, at λ = 1e-8")
def lam_tiny() -> Problem:
    return pose(iris30(), lam=1e-8)


@HARD.case("magnifying the error in M by λ = 1e8")
def lam_huge() -> Problem:
    return pose(iris30(), source=spectrum(41, [2, 1, 0.5, 0]), lam=1e8)


@HARD.case("mishandling ties that only the rounding of 0.1 breaks")
def rounded_grid() -> Problem:
    return pose(grid(4, 3, step=0.1), lam=1e-3, margins=(0.02, 0.1))


@HARD.case("stalling on hundreds of pairs with the same few differences")
def binary_features() -> Problem:
    return pose(binary(42, 40, 6), lam=0.01)


@HARD.case("assuming unique multipliers: each row is there three times")
def duplicates() -> Problem:
    X, y = iris30()
    return pose((np.tile(X, (3, 1)), np.tile(y, 3)), lam=0.01)


@HARD.case("singular systems from columns that are collinear, exactly or up to rounding")
def collinear() -> Problem:
    X, y = blobs(43, 24, 3)
    return pose((np.column_stack([X, 2 * X[:, 0], 0.1 * X[:, 1] + 0.3 * X[:, 2]]), y), lam=1e-3)


@HARD.case("assuming full rank, at d = 64 > n = 12 with constant columns")
def digits_wide() -> Problem:
    X, y = bundled("digits")
    return pose((X[:12], y[:12] % 3), margins=(500.0, 3000.0))


@HARD.case("assuming that some pair is dissimilar")
def one_class() -> Problem:
    return pose(blobs(44, 20, 4, classes=1), lam=1e-4)


@HARD.case("stopping once the loss is 0: the classes are separable and λ is 1e-8")
def separable() -> Problem:
    return pose(blobs(45, 20, 4, classes=2, spread=0.1), source=100 * np.eye(4), lam=1e-8)


@HARD.case("taking the scale of M from the source, which is 0, at small λ")
def zero_source_small_lam() -> Problem:
    return pose(iris30(), source=np.zeros((4, 4)), lam=1e-6)


@HARD.case("starting from a factor of the source, which can never gain rank")
def low_rank_source() -> Problem:
    return pose(blobs(46, 24, 5), source=spectrum(46, [2, 0, 0, 0, 0]), lam=0.05)


@HARD.case("inverting a source whose condition number is 1e12")
def ill_conditioned_source() -> Problem:
    return pose(blobs(47, 24, 5), source=spectrum(47, [1e2, 1e-1, 1e-4, 1e-7, 1e-10]), lam=1e-3)


@HARD.case("a start at the scale of the margins, when M* is far above it in the smallest column")
def mahalanobis_mixed_scales() -> Problem:
    X, y = iris30()
    X = X * [1e-6, 1e-2, 1e2, 1e6]
    return pose((X, y), source=named_source("mahalanobis", X), lam=0.01)


@HARD.case("near = 0 with λ = 1e-12 and an indefinite source: M* has rank 1, and one pair ties")
def near_zero_tiny_lam() -> Problem:
    X, source = np.array([[0, 0], [1, 0], [2, 2**-5]]), np.array([[0.0, 32], [32, 0]])
    return pose((X, np.array([0, 0, 1])), source=source, lam=2.0**-40, margins=(0.0, 2.0))


@HARD.case("assuming that the source is PSD")
def indefinite_source() -> Problem:
    return pose(iris30(), source=np.diag([1.0, -1.0, 1.0, -1.0]))
