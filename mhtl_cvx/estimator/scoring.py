"""Applying a solution's metric to new rows, and scoring it there."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.data.cells import listed, places_among
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.estimator.classifiers import Classifier
from mhtl_cvx.factors import graded_factor

__all__ = ["Scores", "score", "transform"]

ROUNDING = 1e-10
"""A source whose eigenvalues are above minus this share of the largest is PSD."""

LARGEST_COORDINATE = 1e150
"""Beyond this, a squared distance may overflow."""


@dataclass(frozen=True)
class Scores:
    """The shares of `n` test rows that the classifier labels rightly, each in [0, 1]."""

    accuracy: float
    """Under the learned metric."""
    source_accuracy: float | None
    """Under the source before β weighs it, or its PSD part. If that is zero, every neighbour ties.

    It is None if the problem has no source.
    """
    euclidean_accuracy: float
    k: int
    n: int
    seen: int
    """How many of the test rows are also rows of the problem."""
    classifier: str = "knn"
    """With "knn" the `k` nearest rows vote. With "centroid" the nearest mean of a class decides."""


def transform(solution: Solution, X: ArrayLike) -> Floats:
    """X Lᵀ: rows whose Euclidean distances are the learned ones. X (m, d) is already prepared."""
    return _mapped(_rows(solution, X), solution.L)


def score(solution: Solution, X: ArrayLike, y: ArrayLike, k: int = 1, classifier: str = "knn") -> Scores:
    """The k-NN accuracy on the prepared rows X (m, d), with the problem's rows as the neighbours.

    With `classifier="centroid"`, a row gets the class whose mean over the problem's rows is nearest.

    Labels are matched by name, and 1, 1.0 and "1" are one. Ties fall as in `KNeighborsClassifier(k)`.
    """
    problem = solution.problem
    rows = _rows(solution, X)
    if problem.y is None:
        raise InputError(
            f"the certificate has {problem.terms.description} but no labels, so its rows cannot vote. Use "
            "transform, then k-NN on labelled rows of your own."
        )
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or not 1 <= k <= problem.n:
        raise InputError(f"k (--k) must be from 1 to the certificate's {problem.n} rows, not {k!r}.")
    judge = Classifier.checked(classifier, k, "k (--k)")
    codes = class_codes(arguments.labels(y, len(rows))[0], problem.classes)

    def accuracy(L: Floats) -> float:
        return judge.accuracy(_mapped(problem.X, L), problem.codes, _mapped(rows, L), codes)

    own = {row.tobytes() for row in problem.X}
    return Scores(
        accuracy=accuracy(solution.L),
        source_accuracy=None if problem.base_source is None else accuracy(_factor(problem.base_source)),
        euclidean_accuracy=accuracy(np.eye(problem.d)),
        k=int(k),
        n=len(rows),
        seen=sum(row.tobytes() in own for row in rows),
        classifier=judge.kind,
    )


def _rows(solution: Solution, X: ArrayLike) -> Floats:
    rows = np.atleast_2d(arguments.real_array("X", X))
    d = solution.problem.d
    if rows.shape[1:] != (d,) or not len(rows):
        raise InputError(
            f"X has shape {rows.shape}. Give rows of {d} columns, prepared as the problem's were."
        )
    return rows


def _mapped(X: Floats, L: Floats) -> Floats:
    # Unlike a BLAS product, this gives a row the same bits among any other rows, so ties stay ties.
    rows = np.einsum("nk,dk->nd", np.ascontiguousarray(X), np.ascontiguousarray(L))
    if not (np.abs(rows) < LARGEST_COORDINATE).all():
        raise InputError("the values are so large that their distances overflow. Check their units.")
    return rows


def _factor(M: Floats) -> Floats:
    """L with LᵀL = Π₊(M). It has at least one row, since a classifier needs a column."""
    L = graded_factor(M, ROUNDING)
    return L if len(L) else np.zeros((1, len(M)))


def class_codes(y: np.ndarray, classes: tuple[object, ...]) -> np.ndarray:
    """Each label's place among `classes`, or −1. New labels while a class is absent may be it, renamed."""
    codes = places_among(y, classes)
    if unknown := list(dict.fromkeys(y[codes < 0].tolist())):
        found = f"the certificate has no class {listed(unknown)}"
        if not set(codes.tolist()) >= set(range(len(classes))):
            raise InputError(
                f"{found}: its classes are {listed(classes)}. Name the classes alike, leave those rows out, "
                "or give the right column with --label."
            )
        message = f"{found}, so {(codes < 0).sum():,} of {len(y):,} rows count as wrong."
        warnings.warn(message, MhtlWarning, stacklevel=3)
    return codes
