"""The distributions: each is uniform on the rows of a Problem, whose parameters it keeps."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.data import load_dataset

LIPSCHITZ = ("hinge", "smooth_hinge", "logistic")
"""The losses that Theorems 1 and 3 cover."""

SHARP = 1 / 64
"""With this smoothing and residuals near 1, all three have the slope 1 to over 20 digits, and one optimum."""


def sampled() -> dict[str, mc.Problem]:
    """Real and synthetic pools, with margins by the paper's rule. The cone binds at small λ."""
    wine, iris = load_dataset("wine", standardize=True), load_dataset("iris")
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 2
    blobs = rng.normal(size=(120, 3)) * [0.3, 1, 1] + np.outer(labels, [1.5, 0, 0])
    noise = rng.uniform(-0.5, 0.5, size=(90, 2))
    return {
        "wine": mc.from_rules(wine.X, wine.y),
        "iris": mc.from_rules(iris.X, iris.y),
        "two blobs, zero source": mc.from_rules(blobs, labels, source="zero"),
        "random labels": mc.from_rules(noise, rng.integers(3, size=90), margin_rule="squared"),
    }


def triangle(lam: float, loss: str = "hinge") -> mc.Problem:
    """Three points on which hinges switch from one sample to the next, and the cone binds."""
    X, source = np.array([[0, 0], [1, 0.25], [0.5, 0.75]]), np.array([[1, 0.5], [0.5, 0.25]])
    return mc.Problem(
        X, ["a", "a", "b"], source=source, lam=lam, margins=(0.125, 1.5), loss=loss, smoothing=0.25
    )


def unit_vectors(m: int, loss: str = "hinge") -> mc.Problem:
    """The best witness known for Theorem 1 at large m and n."""
    return mc.Problem(np.eye(m), [0] * m, lam=2, margins=(0, 2), loss=loss, smoothing=SHARP)


def unit_vector_constant(m: int, n: int) -> Fraction:
    """ε·λn/k² on `unit_vectors(m)`. It tends to 1/2."""
    return Fraction((n - 1) * (m - 1) * (2 * (m - 1) + (n - 2) * (m - 2)), 2 * n**2 * m**2)


def for_steps(loss: str) -> tuple[mc.Problem, ...]:
    """Pools for the steps of Theorem 1's proof. The last two meet three of them with equality."""
    opposed = mc.Problem([[0], [0], [1], [1]], list("aaab"), margins=(0, 2), loss=loss, smoothing=SHARP)
    return triangle(0.125, loss), unit_vectors(3, loss), opposed


def turned_labels(n: int, turned: int, **parameters: object) -> tuple[mc.Problem, mc.Problem, mc.Problem]:
    """The domain; T, with `turned` points at 1 and the rest at 0; and T with the labels at 1 changed."""
    domain = mc.Problem([[0], [1], [1]], ["a", "a", "b"], margins=(0, 2)).with_changes(**parameters)
    X = [[0]] * (n - turned) + [[1]] * turned
    before, after = (domain.with_changes(X=X, y=["a"] * (n - turned) + [label] * turned) for label in "ab")
    return domain, before, after


def two_points() -> mc.Problem:
    """The pool on which, at n = 2, the terms i = j of L_T matter more than stability does."""
    return mc.Problem([[0], [1]], ["a", "a"], lam=17, margins=(0, 2))


TWO_POINTS = "D uniform on {0, 1}, one class, M_S = 1, margins (0, 2), λ = 17, n = 2"
