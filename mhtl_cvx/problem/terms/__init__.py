"""The terms whose losses are summed: which there are, their residuals r_t(M) and their weights w_t."""

from mhtl_cvx.problem.terms.all_pairs import AllPairs
from mhtl_cvx.problem.terms.base import Terms
from mhtl_cvx.problem.terms.comparisons import ComparisonTerms, ListedComparisons
from mhtl_cvx.problem.terms.listed_pairs import ListedPairs
from mhtl_cvx.problem.terms.pairs import PairTerms
from mhtl_cvx.problem.terms.targets import Targets

__all__ = ["AllPairs", "ComparisonTerms", "ListedComparisons", "ListedPairs", "PairTerms", "Targets", "Terms"]
