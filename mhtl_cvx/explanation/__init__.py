"""Why a solution is optimal: its pairs, the terms of its gap, and its features."""

from mhtl_cvx.explanation.features import Feature
from mhtl_cvx.explanation.gap import GapTerms
from mhtl_cvx.explanation.pairs import STATUSES, Pairs
from mhtl_cvx.explanation.result import Explanation, explain

__all__ = ["STATUSES", "Explanation", "Feature", "GapTerms", "Pairs", "explain"]
