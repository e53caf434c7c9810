"""What every estimator shares: the certified solve, and the use of the learned metric."""

from __future__ import annotations

import contextlib
import copy
import functools
import numbers
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.solver import solve

ROWS = {"dtype": np.float64, "accept_sparse": "csr"}
"""How scikit-learn is to check and convert X."""


class CertifiedMetric(BaseEstimator):
    """An estimator without its parameters and its `fit`, which poses a problem and hands it to `_solve`."""

    n_components: int | None = None  # A pickle may lack it.

    _source_parameter: ClassVar[str | None] = None
    """The parameter that may hold a fitted model, which is read and never fitted again."""

    def _check_n_components(self, d: int) -> None:
        given = self.n_components
        whole = isinstance(given, numbers.Integral) and not isinstance(given, bool)
        if given is not None and not (whole and 1 <= given <= d):
            raise InputError(
                f"n_components must be None or a whole number from 1 to n_features = {d}, not {given!r}."
            )

    def _solve(self, problem: Problem, **options: Any) -> None:
        """Set `solution_` and `components_`. `options` go to `solve`."""
        self.solution_ = solve(problem, **options)
        L = self.solution_.L
        self.components_ = np.array(L) if self.n_components is None else leading(L, self.n_components)

    def transform(self, X: ArrayLike) -> Floats:
        """The rows X (m, d) in the learned space: X Lᵀ."""
        check_is_fitted(self)
        with as_input_error():
            refuse_masked(X=X)
            return dense(validate_data(self, X, reset=False, **ROWS)) @ self.components_.T

    def get_mahalanobis_matrix(self) -> Floats:
        """The M that `transform` applies, (d, d): the solution's, unless `n_components` cuts it."""
        check_is_fitted(self)
        L = self.components_
        return np.array(self.solution_.M) if len(L) == L.shape[1] else L.T @ L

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
        source = self._source_parameter
        for name in params:
            if source and name.startswith(f"{source}__"):
                raise InputError(
                    f"{name} would have no effect, because the {source} is never fitted again. Fit a "
                    f"{source} with each setting, and pass those as {source}."
                )
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        """As `clone` does, except that a source model stays fitted."""
        source = self._source_parameter
        if source is None:
            return super().__sklearn_clone__()
        without_source = copy.copy(self)
        setattr(without_source, source, None)
        twin = BaseEstimator.__sklearn_clone__(without_source)
        setattr(twin, source, copy.deepcopy(getattr(self, source)))
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def leading(L: Floats, count: int) -> Floats:
    """The rows √e vᵀ for the `count` largest eigenvalues e of LᵀL, with their eigenvectors v."""
    # Turning L keeps each column's own precision, which the right singular vectors would lose.
    turn = np.linalg.svd(L).U
    return (turn * np.copysign(1.0, np.diag(turn))).T[:count] @ L


def _distance(L: Floats, u: ArrayLike, v: ArrayLike, squared: bool = False) -> float:
    """‖L(u − v)‖ or its square, with the signature of metric-learn's."""
    first, second = np.asarray(u, dtype=float).ravel(), np.asarray(v, dtype=float).ravel()
    if not len(first) == len(second) == L.shape[1]:
        raise InputError(
            f"u and v hold {len(first)} and {len(second)} values. Give two points of {L.shape[1]} each."
        )
    mapped = L @ (first - second)
    return float(mapped @ mapped if squared else np.sqrt(mapped @ mapped))


def refuse_masked(**arrays: Any) -> None:
    """scikit-learn would drop the mask, and use the values under it."""
    for name, array in arrays.items():
        if isinstance(array, np.ma.MaskedArray) and np.ma.is_masked(array):
            raise InputError(f"{name} has masked, missing values. Drop those rows or fill the values in.")


def dense(rows: Any) -> Floats:
    return rows.toarray() if hasattr(rows, "toarray") else rows


class _InputTypeError(InputError, TypeError):
    """scikit-learn's contract asks for a `TypeError` where a value has the wrong type."""


@contextlib.contextmanager
def as_input_error() -> Iterator[None]:
    """scikit-learn's complaints about the data, as the package's own error."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error
    except TypeError as error:
        raise _InputTypeError(str(error)) from error
