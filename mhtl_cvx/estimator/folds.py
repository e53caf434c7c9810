"""The folds of a cross-validation: which rows each learns from and tests, and the problem that it poses."""

from __future__ import annotations

import numbers
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold, check_cv

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Indices
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import AllPairs

DEFAULT_FOLDS = 3


class Fold(NamedTuple):
    """The rows to learn from, and those to test."""

    train: Indices
    test: Indices

    def of(self, problem: Problem) -> Problem:
        """On the rows to learn from. Given weights grow as the default 2/n² does, so λ means the same."""
        weights = None if problem.weights is None else problem.weights * (problem.n / len(self.train)) ** 2
        return problem.with_changes(X=problem.X[self.train], y=problem.codes[self.train], weights=weights)


def split(problem: Problem, cv: Any, random_state: Any, groups: ArrayLike | None) -> list[Fold]:
    """The folds that `cv` asks for: a number, a splitter of scikit-learn's, or pairs (train, test)."""
    _check_labels(problem)
    group_codes = None if groups is None else _group_codes(groups, problem.n)
    try:
        if cv is None or isinstance(cv, numbers.Real):
            count = arguments.whole("cv", DEFAULT_FOLDS if cv is None else cv, 2)
            splits = _stratified(problem.codes, count, random_state, group_codes)
        else:
            grouped = {} if groups is None else {"groups": groups}
            splits = [(a, b) for a, b in check_cv(cv).split(problem.X, problem.codes, **grouped)]
    except ValueError as error:
        raise InputError(str(error)) from error
    if not splits:
        raise InputError("cv gives no folds. Give a number of folds, a splitter, or pairs (train, test).")
    return [_checked_fold(place, train, test, problem.n) for place, (train, test) in enumerate(splits)]


def _check_labels(problem: Problem) -> None:
    if not isinstance(problem.terms, AllPairs):
        raise InputError(
            f"Cross-validation holds out labelled rows, so it cannot take {problem.terms.description}. "
            "Give lam (--lam L), and a number as the spread."
        )
    sizes = np.bincount(problem.codes)
    if len(sizes) == 1:
        raise InputError("There is only 1 class, so every λ has the same accuracy. Give lam (--lam L).")
    if sizes.max() == 1:
        raise InputError(
            "Cross-validation needs at least two labels a class, and there is only one: a row that is held "
            "out would have no neighbour of its class left. Label more rows, or leave λ to the rule or give "
            "it (MHTL, or --lam L)."
        )


def _group_codes(groups: ArrayLike, n: int) -> Indices:
    names = np.asarray(groups, dtype=object)
    if names.shape not in ((n,), (n, 1)):
        raise InputError(f"groups has shape {names.shape}, and X has {n:,} rows. Give a group for each row.")
    places: dict[Any, int] = {}
    return np.array([places.setdefault(name, len(places)) for name in names.ravel()])


def _stratified(codes: Indices, count: int, random_state: Any, groups: Indices | None) -> list[Any]:
    """Each class in its share, and each group in one fold. The only row of a class is never tested."""
    sizes = np.bincount(codes)
    tested = np.flatnonzero(sizes[codes] > 1)
    if len(tested) < len(codes):
        warnings.warn(
            f"{len(codes) - len(tested)} class(es) have one label only. Cross-validation learns from those "
            "rows, but cannot test them.",
            MhtlWarning,
            stacklevel=4,
        )
    count = min(count, int(sizes.max()))
    if groups is None:
        splitter = StratifiedKFold(count, shuffle=True, random_state=random_state)
        groups = np.arange(len(codes))
    elif (group_count := len(np.unique(groups[tested]))) > 1:
        splitter = StratifiedGroupKFold(min(count, group_count), shuffle=True, random_state=random_state)
    else:
        raise InputError("The rows are all of one group, so none can be held out. Give two groups or more.")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A fold may lack a small class.
        tests = [tested[test] for _, test in splitter.split(tested, codes[tested], groups[tested])]
    return [(np.flatnonzero(~np.isin(groups, groups[test])), test) for test in tests if len(test)]


def _checked_fold(place: int, train: ArrayLike, test: ArrayLike, n: int) -> Fold:
    remedy = f"Give pairs (train, test) of row numbers from 0 to {n - 1}."
    if np.size(test) == 0 or np.size(train) == 0:
        raise InputError(f"Fold {place} of cv has no rows to learn from, or none to test. {remedy}")
    try:
        return Fold(np.arange(n)[np.ravel(train)], np.arange(n)[np.ravel(test)])
    except IndexError as error:
        raise InputError(f"Fold {place} of cv does not name rows of X: {error}. {remedy}") from error
