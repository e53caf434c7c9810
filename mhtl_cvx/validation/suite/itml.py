"""The tier "itml": lists of pairs with ITML's slacks, and the LogDet divergence from a prior."""

from __future__ import annotations

from typing import Any

import numpy as np

from mhtl_cvx.presets import itml_problem
from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import Sample, blobs, bundled, drawn, iris30, spectrum

ITML = Tier("itml")


def _sampled(seed: int, sample: Sample, m: int, *, repeats: int = 0, **keywords: Any) -> Problem:
    """On up to m pairs of different rows, of which the first `repeats` come twice."""
    X, y = sample
    pairs = drawn(seed, len(X), m)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    pairs = np.vstack([pairs, pairs[:repeats]])
    return itml_problem(X, pairs, np.equal(*y[pairs.T]), **keywords)


@ITML.case("a wrong projection, on a problem to solve on paper: M = 0.4, F = log(25/16)")
def itml_one_pair() -> Problem:
    return itml_problem([[0], [2]], [(0, 1)], [True], bounds=(1.0, 2.0))


@ITML.case("stopping after a few sweeps, or comparing the bounds with unsquared distances")
def itml_iris() -> Problem:
    return _sampled(90, iris30(), 60, bounds=(1.0, 6.0))


@ITML.case("taking γ to be 1, when it is smaller")
def itml_loose() -> Problem:
    return _sampled(91, blobs(91, 24, 4), 80, gamma=0.1, bounds=(1.0, 8.0))


@ITML.case("taking γ to be 1, when it is larger")
def itml_strict() -> Problem:
    return _sampled(92, blobs(92, 24, 4), 50, gamma=10.0, bounds=(2.0, 8.0))


@ITML.case("starting from the identity, and ignoring the prior")
def itml_prior() -> Problem:
    return _sampled(93, blobs(93, 24, 4), 30, prior=spectrum(93, [4, 1, 0.5, 0.1]), bounds=(1.0, 8.0))


@ITML.case("giving a pair that repeats only one slack")
def itml_repeated() -> Problem:
    return _sampled(94, blobs(94, 15, 3), 30, repeats=12, bounds=(1.0, 8.0))


@ITML.case("any slip on real data, with metric-learn's default bounds")
def itml_wine() -> Problem:
    return _sampled(95, bundled("wine", standardize=True), 180)


@ITML.case("losing accuracy on raw columns, with the inverse covariance as the prior")
def itml_raw_wine() -> Problem:
    return _sampled(96, bundled("wine"), 180, prior="covariance", bounds=(10.0, 40.0))
