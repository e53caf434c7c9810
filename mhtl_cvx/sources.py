"""Choosing a source metric: the public names of `estimator/comparison.py`."""

from mhtl_cvx.estimator.comparison import SourceComparison, SourceReview, Theorem5, compare_sources, theorem5

__all__ = ["SourceComparison", "SourceReview", "Theorem5", "compare_sources", "theorem5"]
