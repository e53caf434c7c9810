"""The tier "pairs": small, well-scaled problems with lists of pairs and with weights."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.problem import Problem
from mhtl_cvx.rules import from_rules
from mhtl_cvx.validation.suite.case import Tier
from mhtl_cvx.validation.suite.samples import blobs, bundled, drawn, iris30, noisy, spectrum

PAIRS = Tier("pairs")


@PAIRS.case("weighing a listed pair 2/n², on a problem to solve on paper: M = 0.5, F = 3 with the hinge")
def one_pair() -> Problem:
    return Problem([[0], [2], [5]], [0, 0, 1], pairs=[(1, 0)], lam=4.0, margins=(0.0, 2.0))


@PAIRS.case("using all pairs in place of the list, or summing over it without dividing")
def sampled_pairs() -> Problem:
    return Problem(*iris30(), pairs=drawn(60, 30, 80), lam=0.02)


@PAIRS.case("dropping a pair that repeats, has i > j, or has i = j")
def repeated_pairs() -> Problem:
    pairs = drawn(61, 12, 20)
    pairs = np.vstack([pairs, pairs[:6], pairs[:9, ::-1], [(k, k) for k in range(5)]])
    return Problem(*blobs(61, 12, 3), pairs=pairs, lam=0.5, margins=(1.0, 6.0))


@PAIRS.case("needing labels, when only each pair's sign is given")
def no_labels() -> Problem:
    (X, y), pairs = blobs(62, 24, 4), drawn(62, 24, 60)
    return Problem(X, pairs=pairs, similar=np.equal(*y[pairs.T]), lam=0.3, margins=(2.0, 6.0))


@PAIRS.case("taking the signs from the labels, when the list says otherwise")
def flipped_signs() -> Problem:
    (X, y), pairs = blobs(63, 20, 3), drawn(63, 20, 50)
    return Problem(X, y, pairs=pairs, similar=np.equal(*y[pairs.T]) ^ (np.arange(50) % 5 == 0), lam=0.5)


@PAIRS.case("ignoring the weights, or scaling them to add up to 1")
def weighted_pairs() -> Problem:
    return Problem(*iris30(), pairs=drawn(64, 30, 60), weights=(1 + np.arange(60) % 3) / 40, lam=0.05)


@PAIRS.case("dividing by a weight that is 0, or counting its pair")
def zero_weights() -> Problem:
    weights = (np.arange(60) % 3) / 32
    return Problem(*blobs(65, 20, 3), pairs=drawn(65, 20, 60), weights=weights, lam=0.5, margins=(2.0, 5.0))


@PAIRS.case("swapping or ignoring the weights within and between classes, on all pairs")
def balanced_weights() -> Problem:
    return Problem(*iris30(), weights=(1 / 270, 1 / 600), lam=0.1)


@PAIRS.case("dividing a plain sum over i < j, or counting each pair twice")
def unit_weights() -> Problem:
    return Problem(*blobs(66, 14, 3), weights=1.0, lam=30.0, margins=(2.0, 4.0))


@PAIRS.case("leaving out the PSD constraint, on a list")
def listed_psd_binding() -> Problem:
    return Problem(*noisy(5, 14, 4), pairs=drawn(67, 14, 50), source=spectrum(5, [3, 1, 0, 0]), lam=0.3)


@PAIRS.case("any slip on real data with 1,000 sampled pairs, and λ and the margins by the rules")
def wine_sampled() -> Problem:
    return from_rules(*bundled("wine", standardize=True), pairs=drawn(68, 178, 1000))
