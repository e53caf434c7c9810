"""Information-theoretic metric learning as a scikit-learn transformer."""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.datasets import make_spd_matrix
from sklearn.utils import check_random_state

from mhtl_cvx import arguments, limits
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.clock import Clock
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.estimator.base import dense
from mhtl_cvx.estimator.drawing import draw_pairs
from mhtl_cvx.estimator.labelled import LabelledTransformer, check_classes, check_columns
from mhtl_cvx.presets import itml_problem
from mhtl_cvx.problem.source_models import as_source

PAIRS_PER_SQUARED_CLASS = 20
"""metric-learn's default, for each of the two kinds of pair."""

MOST_OF_A_KIND = limits.MAX_WITH_EVERY_ALPHA // 2
"""A certificate lists every pair, similar or not."""

UNLABELLED = -1


class ITML(LabelledTransformer):
    """Information-theoretic metric learning, in place of metric-learn's `ITML_Supervised`, with a proof.

    It draws pairs of rows by their labels, solves `itml_problem`, and has the methods of `MHTL`.
    `fit(X, y, bounds=None)` takes the `bounds` of that function.

    Args:
        gamma: the weight of the slacks, finite and above 0.
        prior: "identity", "covariance", "random", a positive definite matrix, a `Solution`, or a fitted
            model, which `clone` keeps fitted.
        n_constraints: how many similar pairs to draw, and as many dissimilar ones. None is 20 times the
            square of the number of different labels. Small classes give fewer.
        random_state: the seed of the pairs and of a random prior. It gives the ones that metric-learn draws.
        n_components, tol, time_limit: as in `MHTL`.

    Attributes:
        bounds_: the squared distances wanted of a similar pair (at most) and of another (at least).
        components_, solution_, n_features_in_, feature_names_in_: as in `MHTL`. The pairs are
            `solution_.problem.pairs`.
    """

    _source_parameter = "prior"

    def __init__(
        self,
        gamma: float = 1.0,
        prior: Any = "identity",
        n_constraints: int | None = None,
        random_state: Any = 0,
        *,
        n_components: int | None = None,
        tol: float = 1e-9,
        time_limit: float | None = None,
    ) -> None:
        self.gamma = gamma
        self.prior = prior
        self.n_constraints = n_constraints
        self.random_state = random_state
        self.n_components = n_components
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, bounds: ArrayLike | None = None) -> Self:
        """Solve for the rows X (n, d) and their class labels y (n,). A failure leaves the model as it was."""
        clock = Clock.of(self.time_limit)
        fitted, rows, y = self._begin_fit(X, y)
        n, d = rows.shape
        check_columns("ITML", d)
        limits.check_list_size(n, d, 0)
        self._check_n_components(d)
        rows = dense(rows)
        _, codes, classes = arguments.labels(y, n)
        labelled = _labelled_rows(codes, classes)
        arguments.doubt_classes(y[labelled])
        check_classes(codes[labelled], classes)
        pairs = labelled[self._draw(codes[labelled], len(classes))]
        pairs = _without_inseparable(pairs, rows, codes)
        problem = itml_problem(rows, pairs, None, fitted._prior(d), self.gamma, bounds, y=y)
        fitted._solve(problem, tol=self.tol, time_limit=clock)
        fitted.bounds_ = np.array(problem.margins)
        self.__dict__ = fitted.__dict__
        return self

    def _draw(self, codes: Indices, label_count: int) -> Indices:
        """The similar pairs, and then the others."""
        count = self._count(label_count)
        try:
            random = check_random_state(self.random_state)
        except ValueError as error:
            raise InputError(
                f"random_state is {self.random_state!r}. Give a whole number from 0 to 2**32 - 1, a "
                "RandomState, or None."
            ) from error
        similar = draw_pairs(codes, count, random, similar=True)
        dissimilar = draw_pairs(codes, count, random, similar=False)
        if self.n_constraints is not None and min(len(similar), len(dissimilar)) < count:
            warnings.warn(
                f"n_constraints is {count:,}, but the draw found only {len(similar):,} similar and "
                f"{len(dissimilar):,} dissimilar pair(s). Ask for fewer, or give more rows.",
                MhtlWarning,
                stacklevel=3,
            )
        return np.vstack([similar, dissimilar])

    def _count(self, label_count: int) -> int:
        if self.n_constraints is not None:
            return arguments.whole("n_constraints", self.n_constraints, 1, MOST_OF_A_KIND)
        count = PAIRS_PER_SQUARED_CLASS * label_count**2
        if count > MOST_OF_A_KIND:
            raise InputError(
                f"With {label_count:,} different labels the default is {count:,} pairs of each kind, and the "
                f"limit is {MOST_OF_A_KIND:,}. Give n_constraints."
            )
        return count

    def _prior(self, d: int) -> Any:
        if isinstance(self.prior, str) and self.prior == "random":
            return make_spd_matrix(d, random_state=self.random_state)
        return as_source(self.prior, feature_names=getattr(self, "feature_names_in_", None))


def _labelled_rows(codes: Indices, classes: tuple[Any, ...]) -> Indices:
    """All rows, unless −1 is the least of three labels or more. So −1 and 1 are two classes."""
    if len(classes) < 3 or classes[0] != UNLABELLED:
        return np.arange(len(codes))
    warnings.warn(
        f"{np.sum(codes == 0):,} row(s) have the label -1, which means unlabelled, so they are in no pair. "
        "If it is a class, give it another label.",
        MhtlWarning,
        stacklevel=3,
    )
    return np.flatnonzero(codes > 0)


def _without_inseparable(pairs: Indices, X: Floats, codes: Indices) -> Indices:
    """No metric parts equal rows, so a dissimilar pair of them would make the objective infinite."""
    i, j = pairs.T
    points = np.unique(X, axis=0, return_inverse=True)[1].ravel()
    inseparable = (points[i] == points[j]) & (codes[i] != codes[j])
    if (points[i] == points[j]).all():
        raise InputError(
            "Every drawn pair is of two equal rows, so there is nothing to learn. Give rows that differ, or "
            "a larger n_constraints."
        )
    if inseparable.any():
        first, second = pairs[inseparable][0]
        warnings.warn(
            f"{inseparable.sum():,} drawn pair(s) are of equal rows with different labels, such as rows "
            f"{first} and {second} (counted from 0). No metric parts those, so they are left out.",
            MhtlWarning,
            stacklevel=3,
        )
    return pairs[~inseparable]
