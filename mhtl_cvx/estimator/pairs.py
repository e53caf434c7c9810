"""The method for people who know only which pairs are the same and which are different."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import roc_auc_score
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError
from mhtl_cvx.estimator.learner import Learner
from mhtl_cvx.estimator.threshold import Calibration
from mhtl_cvx.limits import check_list_size


class MHTLPairs(ClassifierMixin, Learner):
    """Learn a Mahalanobis metric from similar and dissimilar pairs, with a proof of optimality.

    Minimises over M ⪰ 0:  (1/m) Σ_p ℓ(y_p (d_pᵀ M d_p − γ_p)) + λ ‖M − β M_S‖²_F.  The parameters are those
    of `MHTL`, but for `targets`, `margin`, `pull` and `weights`. The methods mean what they do in
    metric-learn. `transform` takes points, not pairs.

    Attributes:
        threshold_: `predict` calls a pair similar up to this distance.
        classes_: −1 and 1.
        components_, solution_, beta_, lam_, margins_, n_features_in_: as in `MHTL`. The problem's X holds
            each different point once.
    """

    def fit(
        self, pairs: ArrayLike, y: ArrayLike, calibration_params: Mapping[str, Any] | None = None
    ) -> Self:
        """Solve for the pairs (m, 2, d), with y = 1 for a similar one and −1 for another.

        The threshold is then calibrated on the same pairs, with the keywords `calibration_params` of
        `calibrate_threshold`. A failure leaves the model as it was.
        """
        calibration = Calibration(**(calibration_params or {}))
        points = arguments.real_array("pairs", pairs)
        if points.ndim != 3 or points.shape[1] != 2 or not points.size:
            raise InputError(
                f"pairs has shape {points.shape}. Give (m, 2, d): at least one pair of points, such as "
                "X[[[0, 1], [0, 2]]]."
            )
        similar = _similar(y, len(points))
        calibration.check(similar)
        X, listed = _merged(points)
        fitted = copy.copy(self)
        fitted._learn(X, pairs=listed, similar=similar)
        fitted.n_features_in_, fitted.classes_ = X.shape[1], np.array([-1, 1])
        fitted.threshold_ = calibration.threshold(fitted.pair_distance(points), similar)
        self.__dict__ = fitted.__dict__
        return self

    def decision_function(self, pairs: ArrayLike) -> Floats:
        """Minus the distance within each pair, so that a similar pair has a high value."""
        return self.pair_score(pairs)

    def predict(self, pairs: ArrayLike) -> Indices:
        """1 for each pair whose distance is at most `threshold_`, and −1 for the others."""
        return np.where(self.pair_distance(pairs) <= self.threshold_, 1, -1)

    def score(self, pairs: ArrayLike, y: ArrayLike) -> float:
        """The area under the ROC curve of `decision_function`. The threshold plays no part."""
        values = self.decision_function(pairs)
        return float(roc_auc_score(_similar(y, len(values)), values))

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
        """Set `threshold_`, a distance."""
        check_is_fitted(self)
        self.threshold_ = arguments.number("threshold", threshold, positive=False)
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
    arguments.refuse("y", np.abs(signs) != 1, signs, "give 1 for a similar pair, and -1 for another.")
    return signs.ravel() > 0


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
