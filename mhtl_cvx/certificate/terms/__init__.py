"""The exact twin of each kind of terms: what a witness may list, and sums over the terms."""

from __future__ import annotations

from typing import Any

from mhtl_cvx.certificate.terms.base import ExactTerms, Linear
from mhtl_cvx.certificate.terms.comparisons import ExactComparisons, ExactListedComparisons, ExactTargets
from mhtl_cvx.certificate.terms.pairs import ExactAllPairs, ExactListedPairs, ExactPairs
from mhtl_cvx.certificate.twins import twin_of
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import AllPairs, ListedComparisons, ListedPairs, Targets

__all__ = ["ExactComparisons", "ExactPairs", "ExactTerms", "Linear", "exact_terms"]

TWINS: dict[type, type[ExactTerms[Any, Any]]] = {
    AllPairs: ExactAllPairs,
    ListedPairs: ExactListedPairs,
    ListedComparisons: ExactListedComparisons,
    Targets: ExactTargets,
}


def exact_terms(problem: Problem) -> ExactTerms[Any, Any]:
    return twin_of(problem.terms, TWINS)(problem.terms)
