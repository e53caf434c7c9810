"""Certificates of version 3 as flat dicts: random ones of every kind, and how to write them."""

import functools
import itertools
import json
import math
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.certificate.version_3 import formulas

SAMPLES = Path(__file__).parents[1] / "samples"
MINIMAL = json.loads((SAMPLES / "v3-minimal.json").read_text())
PARTS = ("problem", "witness", "claim")
EXAMPLE = {key: value for part in PARTS for key, value in MINIMAL[part].items()}


def document(case):
    """The file's JSON. A key that the format lacks goes into `problem`, and `alike` into `witness`."""
    result = MINIMAL | {part: {} for part in PARTS}
    for key, value in case.items():
        part = next((part for part in PARTS if key in MINIMAL[part]), "problem")
        result["witness" if key == "alike" else part][key] = value
    return result


def claiming(case, room):
    """With its `interval` as its claim, widened at each end by `room` times the upper bound."""
    lower, upper = case["interval"]
    unit = 2**1400
    claim = {
        "lower": f"{math.floor((lower - room * upper) * unit)}/{unit}",
        "upper": f"{math.ceil((upper + room * upper) * unit)}/{unit}",
    }
    return {key: value for key, value in case.items() if key != "interval"} | claim


class Kind(NamedTuple):
    terms: str
    loss: str
    penalty: str
    feasible: str

    def __str__(self):
        return ", ".join(self)


KINDS = [
    kind
    for kind in itertools.starmap(
        Kind,
        itertools.product(
            ["all pairs", "pairs", "comparisons", "targets"],
            ["hinge", "squared_hinge", "smooth_hinge", "logistic", "contrastive", "itml"],
            ["squared", "norm", "trace", "logdet", "none"],
            ["cone", "diagonal", "constraints", "diagonal and constraints"],
        ),
    )
    if "pairs" in kind.terms or kind.loss not in ("contrastive", "itml")
]
"""Every combination that is allowed."""


def random_terms(kind, rng, n):
    m = int(rng.integers(2, 5))
    terms = {"targets": None, "margin": rng.uniform(0.5, 3), "pull": 0.0}
    if kind.terms == "targets":
        terms |= {"targets": rng.integers(n, size=(2, 2)).tolist(), "pull": rng.random()}
    elif kind.terms == "comparisons":
        terms["comparisons"] = rng.integers(n, size=(m, 4)).tolist()
    else:
        near = rng.uniform(0.05, 1) if kind.loss == "itml" or rng.random() < 0.7 else 0.0
        terms |= {"margin": None, "margins": [near, rng.uniform(1, 4)]}
    if kind.terms == "pairs":
        terms["pairs"] = np.column_stack([rng.integers(n, size=(m, 2)), rng.choice([1, -1], m)]).tolist()
    weights = rng.uniform(0.1, 2, {"all pairs": 2, "targets": 1}.get(kind.terms, m))
    return terms | {"weights": weights.tolist() if rng.random() < 0.5 else None}


def random_case(kind, rng):
    """A small problem with a witness that is in range, but seldom good and not always valid."""
    n = int(rng.integers(3, 5))
    d = int(rng.integers(2, 4))
    diagonal = "diagonal" in kind.feasible

    def square(rows):
        return np.diag(rng.normal(size=d))[:rows] if diagonal else rng.normal(size=(rows, d))

    root = square(d)
    source = root.T @ root + 0.1 * np.eye(d)
    L = square(d if kind.penalty == "logdet" else rng.integers(d + 1))
    X = rng.integers(-1, 2, (n, d)) if rng.random() < 0.3 else rng.normal(size=(n, d))
    case = EXAMPLE | random_terms(kind, rng, n)
    case |= {
        "X": (X / 2).tolist(),
        "y": rng.permutation([0, 1, *rng.integers(3, size=n - 2)]).tolist(),
        "loss": kind.loss,
        "smoothing": rng.uniform(0.2, 2),
        "penalty": kind.penalty,
        "source": None if kind.penalty in ("trace", "none") else ((source + source.T) / 4).tolist(),
        "lam": 0.0 if kind.penalty == "none" else 10 ** rng.uniform(-1, 1),
        "diagonal": diagonal,
        "L": L.tolist(),
        "theta": rng.random() if kind.penalty == "none" else 1.0,
    }
    if kind.penalty not in ("logdet", "none"):
        case["R"] = (rng.normal(size=(rng.integers(d + 1), d)) / 4).tolist()
    if "constraints" in kind.feasible:
        matrices = [(A + A.T) / 4 + np.eye(d) for A in rng.normal(size=(rng.integers(1, 3), d, d))]
        bounds = [float(np.vdot(A, L.T @ L)) + rng.uniform(-0.01, 0.2) for A in matrices]
        case["constraints"] = [[A.tolist(), b] for A, b in zip(matrices, bounds, strict=True)]
        case["nu"] = (rng.random(len(matrices)) / 4).tolist()
    keys = [key for key, *_ in formulas.terms_of(case)]
    case["alpha"] = [[*key, max(rng.uniform(-0.2, 1), 0.0)] for key in keys if rng.random() < 0.7]
    return case


@functools.cache
def telling_case(kind):
    """A random case whose lower bound is above 0, since a bound of 0 would hide a wrong formula."""
    rng = np.random.default_rng(KINDS.index(kind))
    while True:
        case = random_case(kind, rng)
        interval = formulas.interval(case)
        if interval and interval[0] > interval[1] / 10**6:
            return case | {"interval": interval}


SAVED_ROOM = Fraction(1, 10**30)
"""What `save` leaves round an enclosed bound, so the package must need no more."""

CHECKER_ROOM = Fraction(1, 10**40)
"""Far less, and enough for the checker with its fewest digits."""
