"""What the transformers that learn from labelled rows share: scikit-learn's checks of X and y."""

from __future__ import annotations

import copy
import sys
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from mhtl_cvx.arguments import Indices
from mhtl_cvx.errors import InputError
from mhtl_cvx.estimator.base import ROWS, CertifiedMetric, as_input_error, refuse_masked
from mhtl_cvx.limits import MAX_COLUMNS, MAX_NARROW_COLUMNS


class LabelledTransformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, CertifiedMetric):
    """A transformer whose `fit` takes rows X and their labels y."""

    def _begin_fit(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Self, Any, NDArray[Any]]:
        """A copy of the model that knows X's columns, the rows, which may be sparse, and the labels.

        `fit` works on the copy until the solve has succeeded, so that a failure leaves the model as it was.
        """
        fitted = copy.copy(self)
        with as_input_error():
            refuse_masked(X=X, y=y)
            _refuse_pandas_na(y)
            rows, labels = validate_data(fitted, X, _keep_mixed_labels(y), ensure_min_samples=2, **ROWS)
        return fitted, rows, labels

    transform = CertifiedMetric.transform  # `set_output` wraps only what a transformer's own class defines.

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)


def check_columns(method: str, d: int) -> None:
    """Refuse too many columns for LMNN or ITML, before sparse rows are made dense."""
    if d > MAX_NARROW_COLUMNS:
        raise InputError(
            f"X has {d:,} columns, and {method} takes up to {MAX_NARROW_COLUMNS}. Put a step such as "
            f"PCA({MAX_NARROW_COLUMNS}) before it, or use MHTL, which takes {MAX_COLUMNS:,}."
        )


def check_classes(codes: Indices, classes: tuple[Any, ...]) -> None:
    """Refuse labels that give LMNN or ITML nothing to push apart, or nothing to pull together."""
    if len(classes) < 2:
        raise InputError(
            f"Every row has the label {classes[0]!r}, and one class leaves nothing to push apart. Give y "
            "with two classes or more."
        )
    if np.bincount(codes).max() < 2:
        raise InputError(
            "Each class has one row, which leaves nothing to pull together. Give a class two rows or more."
        )


def _refuse_pandas_na(y: Any) -> None:
    """scikit-learn would only say that NA has no truth value."""
    if pandas := sys.modules.get("pandas"):
        for row, label in enumerate(np.asarray(_keep_mixed_labels(y)).flat):
            if label is pandas.NA:
                raise InputError(f"y[{row}] is NA: the label is missing. Drop the row or label it.")


def _keep_mixed_labels(y: Any) -> Any:
    """NumPy would turn the list [1, "1", nan] into strings: two classes merged, and a gap hidden."""
    return np.array(y, dtype=object) if isinstance(y, list | tuple) else y
