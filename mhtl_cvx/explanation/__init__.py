"""Why a solution is optimal: its terms and constraints, the parts of its gap, and its features."""

from mhtl_cvx.explanation.comparisons import Comparisons
from mhtl_cvx.explanation.constraints import Constraint
from mhtl_cvx.explanation.features import Feature
from mhtl_cvx.explanation.gap import ConstrainedGapTerms, GapTerms
from mhtl_cvx.explanation.pairs import Pairs
from mhtl_cvx.explanation.result import Explanation, explain
from mhtl_cvx.explanation.table import STATUSES

__all__ = [
    "STATUSES",
    "Comparisons",
    "ConstrainedGapTerms",
    "Constraint",
    "Explanation",
    "Feature",
    "GapTerms",
    "Pairs",
    "explain",
]
