"""Large margin nearest neighbours as a scikit-learn transformer."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments, limits
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.clock import Clock
from mhtl_cvx.errors import MhtlWarning
from mhtl_cvx.estimator.base import dense
from mhtl_cvx.estimator.labelled import LabelledTransformer, check_classes, check_columns
from mhtl_cvx.presets import lmnn_problem
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms.neighbours import nearest_of_class
from mhtl_cvx.solver.dependence import Dependence


class LMNN(LabelledTransformer):
    """Large margin nearest neighbours, in place of metric-learn's `LMNN`, with a proof of optimality.

    It solves `lmnn_problem`, and has the methods of `MHTL`. There is no penalty, so the optimal M need not be
    unique: the proof is about the objective. A column that is constant, or collinear with others, gets no
    weight.

    Args:
        n_neighbors: the number of targets of each row. In a smaller class, it has all the others.
        regularization: the weight of the pull, from 0 to below 1. Each triplet has 1 minus that.
        n_components: keep only this many rows of L, along the largest eigenvalues of M. The proof is about
            the full matrix. metric-learn instead searches among the matrices of that rank.
        tol, time_limit: as in `MHTL`.

    Attributes:
        components_, solution_, n_features_in_, feature_names_in_: as in `MHTL`. The target pairs are
            `solution_.problem.targets`.
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        regularization: float = 0.5,
        *,
        n_components: int | None = None,
        tol: float = 1e-9,
        time_limit: float | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.regularization = regularization
        self.n_components = n_components
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Solve for the rows X (n, d) and their class labels y (n,). A failure leaves the model as it was."""
        clock = Clock.of(self.time_limit)
        fitted, rows, y = self._begin_fit(X, y)
        n, d = rows.shape
        check_columns("LMNN", d)
        limits.check_list_size(n, d, n, "target pairs")
        self._check_n_components(d)
        arguments.doubt_classes(y)
        rows = dense(rows)
        targets = _targets(rows, y, arguments.whole("n_neighbors", self.n_neighbors, 1))
        problem = lmnn_problem(rows, y, regularization=self.regularization, targets=targets)
        dependence = Dependence(problem)
        _doubt_few_rows(dependence)
        fitted._solve(_without_collinear_columns(dependence), tol=self.tol, time_limit=clock)
        self.__dict__ = fitted.__dict__
        return self


def _targets(X: Floats, y: Any, k: int) -> Indices:
    """The pairs (i, j) of each row and its k nearest of its class, or all of a class that has no more."""
    _, codes, classes = arguments.labels(y, len(X))
    check_classes(codes, classes)
    sizes = np.bincount(codes)
    counts = np.minimum(sizes - 1, min(k, len(X)))
    limits.check_triplets(int((counts * sizes) @ (len(X) - sizes)))
    if counts.min() < k:
        warnings.warn(
            f"The class {classes[sizes.argmin()]!r} has {sizes.min()} row(s), and n_neighbors={k} needs "
            f"{k + 1}. In such a class, each row has all the others as its targets.",
            MhtlWarning,
            stacklevel=3,
        )
    pairs = []
    for code in np.flatnonzero(counts):
        members = np.flatnonzero(codes == code)
        one_class = np.zeros_like(members)
        pairs.append(members[nearest_of_class(X[members], one_class, (classes[code],), int(counts[code]))])
    listed = np.vstack(pairs)
    return listed[np.argsort(listed[:, 0], kind="stable")]


def _doubt_few_rows(dependence: Dependence) -> None:
    """Warn if the differences within the classes are too few to span the independent columns."""
    problem = dependence.problem
    columns = problem.d - len(dependence.dependent)
    within = problem.n - len(problem.classes)
    if within < columns:
        warnings.warn(
            f"With {problem.n} rows in {len(problem.classes)} classes, and {columns} independent columns, M "
            "can grow without limit at no cost. So the optimum is arbitrary, and may not be certified. "
            f"Reduce the columns to well below {within + 1}, or add a penalty: MHTL(targets=k).",
            MhtlWarning,
            stacklevel=3,
        )


def _without_collinear_columns(dependence: Dependence) -> Problem:
    """With no penalty, M would grow until it magnified the rounding errors that set such columns apart."""
    problem = dependence.problem
    if len(dependence.nearly_dependent) == 0:
        return problem
    warnings.warn(
        f"Column(s) {', '.join(map(str, dependence.dependent))} of X (counted from 0) are constant or nearly "
        "collinear with the others, so they get no weight, and the certificate has zeros in their place. "
        "Leave them out of X to avoid this warning.",
        MhtlWarning,
        stacklevel=3,
    )
    X = np.array(problem.X)
    X[:, dependence.dependent] = 0
    return problem.with_changes(X=X)
