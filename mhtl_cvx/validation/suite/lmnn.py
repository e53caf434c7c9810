"""The tier "lmnn". No two neighbours tie, so a solver that finds its own targets finds these."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.presets import lmnn_problem
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import blobs, bundled, noisy

LMNN = Tier("lmnn")


@LMNN.case("a wrong count of triplets, on a problem to solve on paper: M = 1/3, F = 2/3 with the hinge")
def lmnn_on_a_line() -> Problem:
    return lmnn_problem([[0], [1], [3], [4]], [0, 0, 1, 1], n_neighbors=1)


@LMNN.case("dividing the triplets' losses by their number, or a hinge on unsquared distances")
def lmnn_blobs() -> Problem:
    return lmnn_problem(*blobs(80, 24, 3, spread=1.0))


@LMNN.case("taking the number of neighbours to be 3")
def lmnn_one_neighbour() -> Problem:
    return lmnn_problem(*blobs(81, 24, 4, spread=1.0), n_neighbors=1)


@LMNN.case("swapping the weights of the pull and the push")
def lmnn_strong_pull() -> Problem:
    return lmnn_problem(*blobs(82, 24, 4, spread=1.0), n_neighbors=2, regularization=0.8)


@LMNN.case("leaving out the PSD constraint, or never reaching a singular optimum")
def lmnn_noisy() -> Problem:
    return lmnn_problem(*noisy(86, 20, 5))


@LMNN.case("a factor with too few rows, where the optimum needs many")
def lmnn_many_classes() -> Problem:
    return lmnn_problem(*blobs(84, 35, 5, classes=7), n_neighbors=2)


@LMNN.case("keeping only the impostors of the Euclidean metric, though others come near as M moves")
def lmnn_new_impostors() -> Problem:
    X, y = blobs(85, 30, 3, spread=1.0)
    return lmnn_problem(X * np.array([8.0, 1.0, 0.25]), y)


@LMNN.case("any slip on real data")
def lmnn_wine() -> Problem:
    return lmnn_problem(*bundled("wine", every=4, standardize=True))


@LMNN.case("stopping early, on real columns whose scales differ thousands of times")
def lmnn_raw_wine() -> Problem:
    return lmnn_problem(*bundled("wine", every=4))
