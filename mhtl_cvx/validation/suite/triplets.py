"""The tier "triplets": lists of triplets, with the squared penalty or with the trace, for weight decay."""

from __future__ import annotations

from typing import Any

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import Sample, blobs, bundled, drawn_triplets, iris30, noisy, spectrum

TRIPLETS = Tier("triplets")


def _sampled(seed: int, sample: Sample, m: int, **keywords: Any) -> Problem:
    X, y = sample
    return Problem(X, y, triplets=drawn_triplets(seed, y, m), **keywords)


@TRIPLETS.case("a wrong sign or margin, on a problem to solve on paper: M = 1.5, F = 0.75 with the hinge")
def one_triplet() -> Problem:
    return Problem([[0], [1], [2]], triplets=[(0, 1, 2)], margin=4.5, lam=3.0)


@TRIPLETS.case("summing over the triplets without dividing, or a hinge on unsquared distances")
def iris_triplets() -> Problem:
    return _sampled(70, iris30(), 120, lam=0.02)


@TRIPLETS.case("dropping a triplet that repeats, or in which two of the rows are one")
def repeated_triplets() -> Problem:
    X, y = blobs(71, 15, 3)
    triplets = drawn_triplets(71, y, 40)
    triplets = np.vstack([triplets, triplets[:15], [(0, 0, 1), (2, 5, 2), (3, 4, 4)]])
    return Problem(X, triplets=triplets, margin=2.0, lam=0.2)


@TRIPLETS.case("ignoring the weights of the triplets")
def weighted_triplets() -> Problem:
    return _sampled(72, blobs(72, 24, 4, spread=1.0), 90, weights=(np.arange(90) % 3) ** 2 / 100, lam=0.1)


@TRIPLETS.case("taking the margin to be 1, or starting from the identity and ignoring the source")
def triplets_from_source() -> Problem:
    source = spectrum(73, [2, 1, 0.5, 0.25])
    return _sampled(73, blobs(73, 24, 4, spread=1.0), 100, source=source, margin=4.0, lam=0.2)


@TRIPLETS.case("leaving out the PSD constraint, with triplets")
def triplets_psd_binding() -> Problem:
    return _sampled(78, noisy(78, 16, 4), 80, source=spectrum(78, [1, 1, 0, 0]), lam=0.3)


@TRIPLETS.case("a weight decay that is half or twice λ‖L‖²")
def weight_decay() -> Problem:
    return _sampled(75, blobs(75, 30, 4, spread=1.0), 200, penalty="trace", lam=0.1)


@TRIPLETS.case("a layer with too few rows, where the optimum needs many")
def decay_many_classes() -> Problem:
    return _sampled(76, blobs(76, 42, 6, classes=7), 300, penalty="trace", lam=0.02)


@TRIPLETS.case("any slip on real data, with 1,000 triplets and weight decay")
def decay_wine() -> Problem:
    return _sampled(77, bundled("wine", standardize=True), 1000, penalty="trace", lam=0.05)
