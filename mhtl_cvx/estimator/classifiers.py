"""The classifiers by which a metric is judged: the nearest neighbours, and the nearest centroid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError

CLASSIFIERS = ("knn", "centroid")


@dataclass(frozen=True)
class Classifier:
    """With "knn" the `k` nearest rows vote. With "centroid" the nearest mean of a class decides."""

    kind: str = "knn"
    k: int = 1

    @staticmethod
    def checked(kind: Any, k: int, name_of_k: str) -> Classifier:
        """The caller's choice. `name_of_k` is what the caller knows k as."""
        if arguments.choice("classifier", kind, CLASSIFIERS) == "centroid" and k != 1:
            raise InputError(
                f"{name_of_k} is {k}, but no neighbours vote with the classifier 'centroid'. Leave it out, "
                "or choose the classifier 'knn'."
            )
        return Classifier(kind, k)

    def __str__(self) -> str:
        return "nearest-centroid" if self.kind == "centroid" else f"{self.k}-NN"

    def accuracy(self, rows: Floats, codes: Indices, test_rows: Floats, test_codes: Indices) -> float:
        """The share of the test rows that it labels rightly, from `rows`, by the Euclidean distance."""
        from sklearn.neighbors import KNeighborsClassifier

        if self.kind == "centroid":
            # scikit-learn's NearestCentroid also divides by each class's variance, which may be 0 here.
            classes = np.unique(codes)
            rows = np.array([rows[codes == code].mean(axis=0) for code in classes])
            codes = classes
        return float(KNeighborsClassifier(self.k).fit(rows, codes).score(test_rows, test_codes))
