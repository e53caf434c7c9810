"""Solvers that are wrong on purpose: a right solver, each time with one mistake planted in it.

mhtl-cvx conform --python examples.solvers.mistakes:no_psd
"""

from collections.abc import Callable
from unittest import mock

import numpy as np

import mhtl_cvx as mc
from examples.solvers import dual, layer


def half_the_pairs(problem: mc.Problem) -> np.ndarray:
    """Sums over i < j, and divides by n²."""
    return dual.solve(problem.with_changes(lam=2 * problem.lam))


def mean_over_pairs(problem: mc.Problem) -> np.ndarray:
    """Divides by n(n−1)."""
    return dual.solve(problem.with_changes(lam=problem.lam * (problem.n - 1) / problem.n))


def half_lam(problem: mc.Problem) -> np.ndarray:
    return dual.solve(problem.with_changes(lam=problem.lam / 2))


def odd_factor(problem: mc.Problem) -> np.ndarray:
    """A factor that no usual slip explains."""
    return dual.solve(problem.with_changes(lam=3.7 * problem.lam))


def unsquared(problem: mc.Problem) -> np.ndarray:
    """The dual of this problem is not smooth, so the reference stands in for the dual example."""
    return mc.solve(problem.with_changes(penalty="norm")).M


def source_ignored(problem: mc.Problem) -> np.ndarray:
    return dual.solve(problem.with_changes(source=0 * problem.source))


def margins_swapped(problem: mc.Problem) -> np.ndarray:
    near, far = problem.margins
    return dual.solve(problem.with_changes(margins=(far, max(near, 1e-12))))


def no_psd(problem: mc.Problem) -> np.ndarray:
    with mock.patch.object(dual, "psd_part", lambda B: B):
        return dual.solve(problem)


def late_projection(problem: mc.Problem) -> np.ndarray:
    return dual.psd_part(no_psd(problem))


def factor_returned(problem: mc.Problem) -> np.ndarray:
    values, vectors = np.linalg.eigh(dual.solve(problem))
    return np.sqrt(np.maximum(values, 0))[:, None] * vectors.T


def other_loss(problem: mc.Problem) -> np.ndarray:
    """Squares the hinge, or if that is wanted, does not."""
    squared = problem.loss_name == "squared_hinge"
    return dual.solve(problem.with_changes(loss="hinge" if squared else "squared_hinge"))


def contrastive(problem: mc.Problem) -> np.ndarray:
    """The dual example lacks this loss, so the reference stands in for it."""
    return mc.solve(problem.with_changes(loss="contrastive")).M


def two_rows(problem: mc.Problem) -> np.ndarray:
    """Learns an embedding in the plane."""
    return layer.solve(problem, rows=2)


def weight_decay(problem: mc.Problem) -> np.ndarray:
    """Leaves the penalty to the optimiser's weight decay, which is (λ/2)‖L‖²."""
    return layer.solve(problem, penalty=lambda _, L: (problem.lam / 2 * np.sum(L**2), problem.lam * L))


def near_source_factor(problem: mc.Problem) -> np.ndarray:
    """Keeps L near a factor of the source, and not M near the source."""
    values, vectors = np.linalg.eigh(problem.source)
    root = (vectors * np.sqrt(values.clip(0))) @ vectors.T

    def penalty(_: mc.Problem, L: np.ndarray) -> layer.Slope:
        return problem.lam * np.sum((L - root) ** 2), 2 * problem.lam * (L - root)

    return layer.solve(problem, penalty=penalty)


def unsquared_distances(problem: mc.Problem) -> np.ndarray:
    """Measures distances as PyTorch's TripletMarginLoss does."""

    def distances(Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        lengths = np.sqrt(np.sum(Y**2, axis=1) + 1e-12)
        return lengths, Y / lengths[:, None]

    return layer.solve(problem, distances=distances)


def constraint_ignored(problem: mc.Problem) -> np.ndarray:
    """The dual example knows no constraints."""
    return dual.solve(problem)


def weights_ignored(problem: mc.Problem) -> np.ndarray:
    return dual.solve(problem.with_changes(weights=None))


CAUSE_OF: dict[Callable[[mc.Problem], np.ndarray], str] = {
    half_the_pairs: "lam-factor",
    mean_over_pairs: "lam-factor",
    half_lam: "lam-factor",
    odd_factor: "lam-factor",
    unsquared: "unsquared",
    source_ignored: "source-ignored",
    margins_swapped: "margins-swapped",
    no_psd: "no-psd",
    late_projection: "late-projection",
    factor_returned: "factor-returned",
    other_loss: "other-loss",
    contrastive: "other-loss",
}
"""The mistakes of a solver for all pairs, which the tier "basic" shows."""

CAUSE_AND_TIERS_OF: dict[Callable[[mc.Problem], np.ndarray], tuple[str, tuple[str, ...]]] = {
    two_rows: ("rank-limited", ("basic", "triplets", "lmnn")),
    weight_decay: ("penalty-on-factor", ("basic", "pairs")),
    near_source_factor: ("penalty-on-factor", ("basic", "pairs")),
    unsquared_distances: ("unsquared-distances", ("basic", "triplets", "lmnn")),
    constraint_ignored: ("constraint-ignored", ("constraints",)),
    weights_ignored: ("weights-ignored", ("pairs",)),
}
"""The mistakes of a layer, and those that need constraints or weights, with the tiers that show them."""
