"""The method for people who know only which pairs are the same and which are different."""

from __future__ import annotations

import copy
import math
import warnings
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils import Tags
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.estimator.learner import Learner
from mhtl_cvx.estimator.threshold import Calibration
from mhtl_cvx.limits import check_list_size
from mhtl_cvx.problem import Problem


class MHTLPairs(ClassifierMixin, Learner):
    """Learn a Mahalanobis metric from similar and dissimilar pairs, with a proof of optimality.

    Minimises over M ⪰ 0:  (1/m) Σ_p ℓ(y_p (d_pᵀ M d_p − γ_p)) + λ ‖M − β M_S‖²_F.  The parameters are those
    of `MHTL`, but for `targets`, `margin`, `pull`, `weights` and `spread`. The methods mean what they do in
    metric-learn. `transform` takes points, not pairs.

    Attributes:
        threshold_: `predict` calls a pair similar up to this distance.
        classes_: what y calls a dissimilar pair and a similar one: −1 and 1, 0 and 1, or False and True.
        components_, solution_, beta_, lam_, margins_, n_features_in_: as in `MHTL`. The problem's X holds
            each different point once.
    """

    # Metadata routing would take `pairs` for metadata, since it is not named X.
    __metadata_request__fit: ClassVar = {"pairs": UNUSED}
    __metadata_request__score: ClassVar = {"pairs": UNUSED}
    __metadata_request__predict: ClassVar = {"pairs": UNUSED}
    __metadata_request__decision_function: ClassVar = {"pairs": UNUSED}

    def fit(
        self,
        pairs: ArrayLike,
        y: ArrayLike,
        calibration_params: Mapping[str, Any] | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Solve for the pairs (m, 2, d), with y = 1 for a similar one, and −1 or 0 for another.

        The threshold is then calibrated on the same pairs, with the keywords `calibration_params` of
        `calibrate_threshold`. `sample_weight` (m,) weighs the mean of the losses, and the calibration. A pair
        of weight 0 is left out. A failure leaves the model as it was.
        """
        calibration = Calibration(**(calibration_params or {}))
        points = arguments.real_array("pairs", pairs)
        if points.ndim != 3 or points.shape[1] != 2 or not points.size:
            raise InputError(
                f"pairs has shape {points.shape}. Give (m, 2, d): at least one pair of points, such as "
                "X[[[0, 1], [0, 2]]]."
            )
        similar = _similar(y, len(points))
        weights = _weights(sample_weight, len(points))
        if weights is not None:
            counts = weights > 0
            points = points[counts]
            similar = similar[counts]
            weights = weights[counts]
        calibration.check(similar)
        X, listed = _merged(points)
        _doubt_one_kind(similar)
        fitted = copy.copy(self)
        fitted._learn(
            X, pairs=listed, similar=similar, weights=None if weights is None else weights / weights.sum()
        )
        fitted.n_features_in_ = X.shape[1]
        fitted.classes_ = _classes(y)
        fitted.threshold_ = calibration.threshold(fitted.pair_distance(points), similar, weights)
        self.__dict__ = fitted.__dict__
        return self

    def _doubt_beta(self, problem: Problem) -> None:
        """Without a dissimilar pair, `fit` has named that as the cause."""
        if not np.all(problem.similar):
            super()._doubt_beta(problem)

    def decision_function(self, pairs: ArrayLike) -> Floats:
        """Minus the distance within each pair, so that a similar pair has a high value."""
        return self.pair_score(pairs)

    def predict(self, pairs: ArrayLike) -> NDArray[Any]:
        """`classes_[1]` for each pair whose distance is at most `threshold_`, and else `classes_[0]`."""
        is_similar = self.pair_distance(pairs) <= self.threshold_
        return self.classes_[is_similar.astype(int)]

    def score(self, pairs: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The area under the ROC curve of `decision_function`. The threshold plays no part."""
        values = self.decision_function(pairs)
        weights = _weights(sample_weight, len(values))
        return float(roc_auc_score(_similar(y, len(values)), values, sample_weight=weights))

    def calibrate_threshold(
        self,
        pairs_valid: ArrayLike,
        y_valid: ArrayLike,
        strategy: str = "accuracy",
        min_rate: float | None = None,
        beta: float = 1.0,
    ) -> Self:
        """Set `threshold_` to the best for these pairs.

        Args:
            strategy: what to maximise: "accuracy", "f_beta", "max_tpr" or "max_tnr".
            min_rate: the least true negative rate for "max_tpr", or true positive rate for "max_tnr".
            beta: the weight of recall in "f_beta".
        """
        calibration, distances = Calibration(strategy, min_rate, beta), self.pair_distance(pairs_valid)
        self.threshold_ = calibration.threshold(distances, _similar(y_valid, len(distances)))
        return self

    def set_threshold(self, threshold: float) -> Self:
        """Set `threshold_`, a distance. Below 0, no pair is similar."""
        check_is_fitted(self)
        self.threshold_ = _threshold(threshold)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        tags.classifier_tags.multi_class = False
        return tags


def _similar(y: ArrayLike, m: int) -> NDArray[np.bool_]:
    signs = arguments.real_array("y", y)
    if not m or signs.shape not in ((m,), (m, 1)):
        raise InputError(
            f"y has shape {signs.shape}, and there are {m:,} pairs. Give pairs, and a y for each."
        )
    wrong = (signs != 1) & (signs != (-1 if np.any(signs == -1) else 0))
    arguments.refuse("y", wrong, signs, "give 1 for a similar pair, and either -1 or 0 for all the others.")
    return signs.ravel() > 0


def _classes(y: ArrayLike) -> NDArray[Any]:
    """The two labels of a y that has been checked."""
    labels = np.asarray(y)
    if labels.dtype == bool:
        return np.array([False, True])
    return np.array([0, 1] if np.any(labels == 0) else [-1, 1])


def _weights(sample_weight: ArrayLike | None, m: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = arguments.real_array("sample_weight", sample_weight)
    if weights.shape not in ((), (m,)):
        raise InputError(
            f"sample_weight has shape {weights.shape}, and there are {m:,} pairs. Give a weight for each."
        )
    arguments.refuse("sample_weight", weights < 0, weights, "a weight must be 0 or more.")
    if not weights.any():
        raise InputError("every sample_weight is zero. Give at least one pair a weight above 0.")
    return np.broadcast_to(weights, m).copy()


def _threshold(value: Any) -> float:
    refusal = f"threshold must be a real number other than NaN, not {value!r}."
    try:
        threshold = float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(refusal) from None
    if math.isnan(threshold):
        raise InputError(refusal)
    return threshold


def _doubt_one_kind(similar: NDArray[np.bool_]) -> None:
    if similar.all():
        message = (
            "No pair is dissimilar, so only the source keeps M from shrinking to 0. Add dissimilar pairs, "
            "with y = -1. With beta='auto' the source shrinks too, so otherwise pass beta=1."
        )
    elif not similar.any():
        message = "No pair is similar, so M only pushes points apart. Add similar pairs, with y = 1."
    else:
        return
    warnings.warn(message, MhtlWarning, stacklevel=3)


def _merged(pairs: Floats) -> tuple[Floats, Indices]:
    """Each different point once, and the pairs as rows (i, j) of those."""
    m, _, d = pairs.shape
    points = pairs.reshape(2 * m, d) + 0.0  # Now −0.0 has the bytes of 0.0.
    places: dict[bytes, int] = {}
    listed = np.fromiter((places.setdefault(point.tobytes(), len(places)) for point in points), np.intp)
    if len(places) < 2:
        raise InputError("every point in pairs is the same, so there is nothing to learn. Give other pairs.")
    try:
        check_list_size(len(places), d, m)
    except InputError as error:
        raise InputError(f"The different points in pairs are the rows of X. {error}") from None
    return np.frombuffer(b"".join(places)).reshape(-1, d), listed.reshape(m, 2)
