"""Thirteen problems next to Problem (1), on every fifth row of iris, with their optima.

Each optimum was enclosed in rational arithmetic by a separate implementation of the bounds, and is right to
one unit in its last place.
"""

from decimal import Decimal

import numpy as np
from sklearn.datasets import load_iris

import mhtl_cvx as mc

X, y = (values[::5] for values in load_iris(return_X_y=True))

i = np.arange(30)
first_of_class = 10 * (i // 10)


def in_class(step):
    return first_of_class + (i + step) % 10


TRIPLETS = np.vstack(
    [
        np.column_stack([i, in_class(1), (i + 10 + 3 * (i % 4)) % 30]),
        np.column_stack([i, in_class(3), (i + 20 + i % 3) % 30]),
    ]
)
QUADRUPLETS = np.column_stack([i, (i + 1) % 30, (i + 2) % 30, (7 * i + 3) % 30])
TARGETS = np.vstack([np.column_stack([i, in_class(1)]), np.column_stack([i, in_class(2)])])
CHAIN = np.vstack([np.column_stack([i, (7 * i + 3) % 30]), np.column_stack([i, (i + 1) % 30])])

LMNN = {"targets": TARGETS, "pull": 0.5, "weights": 0.5}
TRACE_AND_CORNER = [(np.eye(4), 1.0), (-np.diag([1.0, 0, 0, 0]), -0.25)]

CASES = {
    "triplets": ({"triplets": TRIPLETS, "lam": 0.01}, "0.0353846729"),
    "triplets, trace": ({"triplets": TRIPLETS, "penalty": "trace", "lam": 0.01}, "0.0446788170"),
    "triplets, logdet": ({"triplets": TRIPLETS, "penalty": "logdet", "lam": 0.01}, "0.0288238464"),
    "quadruplets": ({"quadruplets": QUADRUPLETS, "lam": 0.1}, "0.387270650"),
    "targets, none": (LMNN | {"penalty": "none"}, "14.2584623"),
    "targets": (LMNN | {"lam": 1.0}, "19.6550196"),
    "trace": ({"penalty": "trace", "lam": 0.01}, "0.0497057997"),
    "logdet": ({"penalty": "logdet", "lam": 0.01, "source": np.diag([1.0, 2, 3, 4])}, "0.0511539711"),
    "diagonal": ({"lam": 0.01, "diagonal": True}, "0.0729626027"),
    "constraints": ({"lam": 0.01, "constraints": TRACE_AND_CORNER}, "0.101297822"),
    "contrastive": ({"lam": 0.01, "loss": "contrastive"}, "0.0158316436"),
    "contrastive, trace": ({"penalty": "trace", "lam": 0.01, "loss": "contrastive"}, "0.0213221719"),
    "itml": ({"pairs": CHAIN, "penalty": "logdet", "lam": 1.0, "loss": "itml", "weights": 1.0}, "1.45842391"),
}
"""By name: the keywords of `Problem`, and F* as text."""


def problem(name):
    return mc.Problem(X, y, **CASES[name][0])


def optimum(name):
    """Two numbers between which F* lies."""
    value = Decimal(CASES[name][1])
    unit = Decimal(1).scaleb(value.as_tuple().exponent)
    return float(value - unit), float(value + unit)
