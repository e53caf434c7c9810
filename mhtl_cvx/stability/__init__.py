"""Theorems 1 and 3 measured against proven optima: how far the metric moves when examples are replaced."""

from mhtl_cvx.stability.checks import Check
from mhtl_cvx.stability.constants import QUANTITIES
from mhtl_cvx.stability.measure import Comparison, compare
from mhtl_cvx.stability.one_solve import Influence, influence
from mhtl_cvx.stability.results import Result, Sweep, WorstCase, WorstReplacement
from mhtl_cvx.stability.searching import Found, search
from mhtl_cvx.stability.sweeping import replace_each, sweep, worst_replacement

__all__ = [
    "QUANTITIES",
    "Check",
    "Comparison",
    "Found",
    "Influence",
    "Result",
    "Sweep",
    "WorstCase",
    "WorstReplacement",
    "compare",
    "influence",
    "replace_each",
    "search",
    "sweep",
    "worst_replacement",
]
