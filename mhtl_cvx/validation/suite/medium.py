"""The medium tier: real data, more rows and columns, and degenerate shapes. A careful method passes."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.rules import from_rules
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import blobs, bundled, grid, iris30, pose, spectrum

MEDIUM = Tier("medium")


@MEDIUM.case("sampling or capping the pairs: all 11,175 count")
def iris_full() -> Problem:
    return from_rules(*bundled("iris"))


@MEDIUM.case("a cost that grows too fast: 15,753 pairs in 13 dimensions")
def wine_full() -> Problem:
    return from_rules(*bundled("wine", standardize=True))


@MEDIUM.case("slow progress on 30 strongly correlated columns")
def wdbc_correlated() -> Problem:
    return from_rules(*bundled("wdbc", every=12, standardize=True))


@MEDIUM.case("any slip in the paper's whole method, with the source weighted by β*")
def best_beta() -> Problem:
    return from_rules(*bundled("wine", every=4, standardize=True), beta="auto")


@MEDIUM.case("an answer just outside the cone, where the optimum has rank 3 of 4")
def iris_rank_three() -> Problem:
    return pose(iris30(), lam=0.01)


@MEDIUM.case("a step size that relies on strong convexity")
def lam_small() -> Problem:
    return pose(blobs(20, 30, 4), lam=1e-3)


@MEDIUM.case("a fixed step size, which diverges")
def lam_large() -> Problem:
    return pose(blobs(21, 30, 4), lam=1e3)


@MEDIUM.case("expanding ‖x − x′‖² in single precision, far from the origin")
def far_from_origin() -> Problem:
    X, y = blobs(22, 24, 3)
    return pose((X + 1e4, y), lam=0.3)


@MEDIUM.case("standardising the columns without saying so")
def mixed_units() -> Problem:
    X, y = blobs(23, 24, 3)
    return pose((X * [0.1, 1, 10], y), lam=0.5)


@MEDIUM.case("dividing by a column's zero variance")
def constant_column() -> Problem:
    X, y = blobs(24, 20, 3)
    return pose((np.column_stack([X, np.full(20, 5.0)]), y), source=spectrum(24, [2, 1, 1, 0.5]), lam=0.3)


@MEDIUM.case("dividing by the scale of the data when all rows are equal")
def constant_data() -> Problem:
    return pose((np.ones((6, 2)), [0, 0, 0, 1, 1, 1]))


@MEDIUM.case("assuming that some pair is similar")
def all_singletons() -> Problem:
    return pose(blobs(25, 12, 3, classes=12), lam=0.2, margins=(1.0, 8.0))


@MEDIUM.case("sorting the margins, or refusing near > far")
def near_above_far() -> Problem:
    return pose(blobs(26, 20, 3), lam=0.3, margins=(4.0, 1.5))


@MEDIUM.case("arrays that lose an axis at d = 1")
def one_column() -> Problem:
    return pose(blobs(27, 30, 1), lam=0.2)


@MEDIUM.case("cycling among exact ties")
def integer_grid() -> Problem:
    return pose(grid(4, 3), lam=0.5, margins=(2.0, 10.0))


@MEDIUM.case("inverting a covariance that is singular, since d > n")
def wide() -> Problem:
    return pose(blobs(28, 8, 12, classes=2), lam=0.5, margins=(4.0, 30.0))
