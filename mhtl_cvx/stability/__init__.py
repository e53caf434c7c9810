"""Theorems 1 and 3 measured against proven optima: how far the metric moves when examples are replaced."""

from mhtl_cvx.stability import released
from mhtl_cvx.stability.bounds.checks import Check
from mhtl_cvx.stability.bounds.constants import QUANTITIES
from mhtl_cvx.stability.bounds.one_solve import Influence, influence
from mhtl_cvx.stability.deleting import LeaveOneOut, leave_one_out
from mhtl_cvx.stability.measuring.measure import Comparison, compare
from mhtl_cvx.stability.searching import Found, search
from mhtl_cvx.stability.summaries.results import Result, Sweep, WorstCase, WorstReplacement
from mhtl_cvx.stability.sweeping import replace_each, sweep, worst_replacement

released.keep_importable()

__all__ = [
    "QUANTITIES",
    "Check",
    "Comparison",
    "Found",
    "Influence",
    "LeaveOneOut",
    "Result",
    "Sweep",
    "WorstCase",
    "WorstReplacement",
    "compare",
    "influence",
    "leave_one_out",
    "replace_each",
    "search",
    "sweep",
    "worst_replacement",
]
