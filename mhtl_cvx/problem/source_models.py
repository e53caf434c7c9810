"""Reading a source metric out of a fitted model."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError

SAME_MAP = 1e-4
"""`components_` and `transform` agree to this share of the largest entry, even in single precision."""


def as_source(source: Any, *, feature_names: Iterable[Any] | None = None) -> Any:
    """The matrix M of a fitted model or a `Solution`. A name or a matrix passes through to `from_rules`.

    `feature_names` are the columns of the new data. A source that knows its own must have the same.
    """
    is_model = hasattr(source, "fit") or hasattr(source, "get_mahalanobis_matrix")
    own_names = getattr(source, "feature_names_in_" if is_model else "columns", None)
    if own_names is not None and feature_names is not None:
        _require_same_names(list(own_names), list(feature_names))
    if hasattr(source, "witness"):  # A Solution, which is defined in a later room.
        return source.M
    if hasattr(source, "get_mahalanobis_matrix"):
        try:
            return source.get_mahalanobis_matrix()
        except AttributeError as error:  # scikit-learn's NotFittedError is one too.
            raise _not_fitted(source) from error
    if hasattr(source, "components_"):
        L = _linear_map(source)
        return L.T @ L
    if is_model:
        fitted = hasattr(source, "n_features_in_")
        raise _no_metric(source) if fitted else _not_fitted(source)
    return source


def _linear_map(model: Any) -> Floats:
    """`components_`, if that is what `transform` applies. In a whitening PCA or an NMF it is not."""
    L = np.atleast_2d(arguments.real_array("source.components_", model.components_))
    if hasattr(model, "transform"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # The probe has no column names.
            images = np.asarray(model.transform(np.eye(L.shape[1] + 1, L.shape[1])))
        steps, origin = images[:-1] - images[-1], images[-1]
        noise = np.finfo(float).eps * L.shape[1] * np.abs(origin).max()
        if steps.shape != L.T.shape or np.abs(steps - L.T).max() > SAME_MAP * np.abs(L).max() + noise:
            raise _no_metric(model)
    return L


def _require_same_names(own: list[Any], new: list[Any]) -> None:
    if not all(isinstance(name, str) for name in own + new) or len(own) != len(new):
        return  # Positions are not names, and a wrong count has an error of its own.
    for place, (expected, found) in enumerate(zip(own, new, strict=True), 1):
        if expected != found:
            raise InputError(
                f"Column {place} is {found!r} in X but {expected!r} in the source. Put the columns of X in "
                "the source's order, or pass X as an array if only the names differ."
            )


def _not_fitted(model: Any) -> InputError:
    return InputError(
        f"source is a {type(model).__name__} that is not fitted. Fit it on the source data first. A search "
        "clones the values in its grid, so there wrap each model in sklearn.frozen.FrozenEstimator."
    )


def _no_metric(model: Any) -> InputError:
    return InputError(
        f"source is a {type(model).__name__}, which has neither get_mahalanobis_matrix() nor a components_ "
        "that is its whole transform. Pass the step that learns the metric, or the matrix M = LᵀL."
    )
