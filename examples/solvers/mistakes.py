"""Solvers that are wrong on purpose: the dual example, each time with one mistake planted in it.

mhtl-cvx conform --python examples.solvers.mistakes:no_psd
"""

from collections.abc import Callable
from unittest import mock

import numpy as np

import mhtl_cvx as mc
from examples.solvers import dual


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
}
