"""The paper's method as a scikit-learn transformer."""

from __future__ import annotations

import contextlib
import copy
import functools
import sys
import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.limits import check_size
from mhtl_cvx.problem.source_models import as_source
from mhtl_cvx.rules import from_rules
from mhtl_cvx.solver import solve

ROWS = {"dtype": np.float64, "accept_sparse": "csr"}
"""How scikit-learn is to check and convert X."""


class MHTL(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Learn a Mahalanobis metric from a few labels and a source metric M_S, with a proof of optimality.

    Minimises over M ⪰ 0:  (2/n²) Σ_{i<j} [s_p (d_pᵀ M d_p − γ_p)]₊ + λ ‖M − β M_S‖²_F  (see `Problem`).
    `transform` maps x to Lx, where M = LᵀL, so Euclidean distances afterwards are those of M.

    Args:
        source: "identity", "zero", "mahalanobis", a (d, d) matrix, a `Solution`, or a fitted model:
            metric-learn's, scikit-learn's NCA or another `MHTL`. A model is read and never fitted again,
            and `clone` keeps it fitted. In a parameter grid, wrap it in `sklearn.frozen.FrozenEstimator`.
        beta: the source's weight β ≥ 0, or "auto" for the β* of the paper's Problem (5).
        lam: λ > 0, or None for the paper's rule.
        margins: (near, far), or None for the paper's rule.
        margin_rule: "distance" or "squared": what the rule takes its percentiles of.
        solver: the first CVXPY solver to try.
        tol: the relative gap that `fit` must prove. Otherwise it raises `NotCertifiedError`.
        time_limit: the seconds that the solve may take, or None for no limit.

    Attributes:
        components_: L, (d, d). Rows of zeros pad it when M is singular.
        solution_: the `Solution`, with its bounds, its problem and `save`.
        beta_, lam_, margins_: the values that were used.
        n_features_in_, feature_names_in_: as everywhere in scikit-learn.
    """

    def __init__(
        self,
        *,
        source: Any = "identity",
        beta: float | str = "auto",
        lam: float | None = None,
        margins: tuple[float, float] | None = None,
        margin_rule: str = "distance",
        solver: str = "SCS",
        tol: float = 1e-9,
        time_limit: float | None = None,
    ) -> None:
        self.source = source
        self.beta = beta
        self.lam = lam
        self.margins = margins
        self.margin_rule = margin_rule
        self.solver = solver
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Solve for the rows X (n, d) and their class labels y (n,). A failure leaves the model as it was."""
        # validate_data records the columns at once, so it works on a copy until the solve has succeeded.
        fitted = copy.copy(self)
        with _as_input_error():
            _refuse_masked(X=X, y=y)
            _refuse_pandas_na(y)
            rows, y = validate_data(fitted, X, _keep_mixed_labels(y), ensure_min_samples=2, **ROWS)
        check_size(*rows.shape)
        arguments.doubt_classes(y)
        problem = from_rules(
            _dense(rows),
            y,
            source=as_source(self.source, feature_names=getattr(fitted, "feature_names_in_", None)),
            beta=self.beta,
            lam=self.lam,
            margins=self.margins,
            margin_rule=self.margin_rule,
        )
        if isinstance(self.beta, str) and problem.beta == 0 and problem.base_source.any():
            warnings.warn(
                "β* = 0, so the source is discarded: it sets only the margins and lam that were left to the "
                "rules. Pass beta=1 to keep it.",
                MhtlWarning,
                stacklevel=2,
            )
        fitted.solution_ = solve(problem, solver=self.solver, tol=self.tol, time_limit=self.time_limit)
        self.__dict__ = fitted.__dict__
        self.components_ = np.array(self.solution_.L)
        self.beta_, self.lam_, self.margins_ = problem.beta, problem.lam, problem.margins
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The rows X (m, d) in the learned space: X Lᵀ."""
        check_is_fitted(self)
        with _as_input_error():
            _refuse_masked(X=X)
            return _dense(validate_data(self, X, reset=False, **ROWS)) @ self.components_.T

    def get_mahalanobis_matrix(self) -> Floats:
        """A copy of the learned M, (d, d)."""
        check_is_fitted(self)
        return np.array(self.solution_.M)

    def get_metric(self) -> Callable[..., float]:
        """The function `metric(u, v, squared=False)` of two points. It pickles, and a later fit leaves it."""
        check_is_fitted(self)
        return functools.partial(_distance, self.components_.copy())

    def pair_distance(self, pairs: ArrayLike) -> Floats:
        """The learned distance within each of m pairs of points, given as (m, 2, d)."""
        check_is_fitted(self)
        points = arguments.real_array("pairs", pairs)
        if points.shape[1:] != (2, self.n_features_in_):
            raise InputError(
                f"pairs has shape {points.shape}. Give (m, 2, {self.n_features_in_}): m pairs of points, "
                "such as X[[[0, 1], [0, 2]]]."
            )
        return np.linalg.norm((points[:, 0] - points[:, 1]) @ self.components_.T, axis=1)

    def pair_score(self, pairs: ArrayLike) -> Floats:
        """The similarity within each pair: minus its distance, as in metric-learn."""
        return -self.pair_distance(pairs)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. A source model's own are left out, since it is never fitted again."""
        return super().get_params(deep=False)

    def set_params(self, **params: Any) -> Self:
        """Set arguments of the constructor."""
        for name in params:
            if name.startswith("source__"):
                raise InputError(
                    f"{name} would have no effect, because the source is never fitted again. Fit a source "
                    "with each setting, and pass those as source."
                )
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        """As `clone` does, except that a source model stays fitted."""
        without_source = copy.copy(self)
        without_source.source = None
        twin = BaseEstimator.__sklearn_clone__(without_source)
        twin.source = copy.deepcopy(self.source)
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def _distance(L: Floats, u: ArrayLike, v: ArrayLike, squared: bool = False) -> float:
    """‖L(u − v)‖ or its square, with the signature of metric-learn's."""
    first, second = np.asarray(u, dtype=float).ravel(), np.asarray(v, dtype=float).ravel()
    if not len(first) == len(second) == L.shape[1]:
        raise InputError(
            f"u and v hold {len(first)} and {len(second)} values. Give two points of {L.shape[1]} each."
        )
    mapped = L @ (first - second)
    return float(mapped @ mapped if squared else np.sqrt(mapped @ mapped))


def _refuse_masked(**arrays: Any) -> None:
    """scikit-learn would drop the mask, and use the values under it."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
            raise InputError(f"{name} has masked, missing values. Drop those rows or fill the values in.")


def _refuse_pandas_na(y: Any) -> None:
    """scikit-learn would only say that NA has no truth value."""
    if pandas := sys.modules.get("pandas"):
        for row, label in enumerate(np.asarray(_keep_mixed_labels(y)).flat):
            if label is pandas.NA:
                raise InputError(f"y[{row}] is NA: the label is missing. Drop the row or label it.")


def _dense(rows: Any) -> Floats:
    return rows.toarray() if hasattr(rows, "toarray") else rows


def _keep_mixed_labels(y: Any) -> Any:
    """NumPy would turn the list [1, "1", nan] into strings: two classes merged, and a gap hidden."""
    return np.array(y, dtype=object) if isinstance(y, list | tuple) else y


class _InputTypeError(InputError, TypeError):
    """scikit-learn's contract asks for a `TypeError` where a value has the wrong type."""


@contextlib.contextmanager
def _as_input_error() -> Iterator[None]:
    """scikit-learn's complaints about the data, as the package's own error."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
    except TypeError as error:
        raise _InputTypeError(str(error)) from error
