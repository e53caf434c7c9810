"""Choosing λ by cross-validation of k-NN accuracy, with the source, β and the margins held."""

from __future__ import annotations

import numbers
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, check_cv
from sklearn.neighbors import KNeighborsClassifier

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.problem import Problem, check_solvable
from mhtl_cvx.problem.terms import AllPairs
from mhtl_cvx.solver import best_effort, solve

DECADES = range(-3, 4)
"""The default grid is the problem's λ times ten to these powers."""

TIE = 1e-12
"""Mean accuracies that differ by less are the same but for rounding."""


@dataclass(frozen=True, eq=False)
class LamCurve:
    """`fold_accuracy[k, f]` is the k-NN accuracy of `lams[k]` on fold f. `problem` has the chosen λ."""

    lams: Floats
    fold_accuracy: Floats
    n_neighbors: int
    problem: Problem

    @property
    def accuracy(self) -> Floats:
        """The mean over the folds."""
        return self.fold_accuracy.mean(axis=1)

    def facts(self) -> dict[str, Any]:
        """For JSON."""
        curve = {name: getattr(self, name).tolist() for name in ("lams", "accuracy", "fold_accuracy")}
        return {"lam": self.problem.lam, "k": self.n_neighbors, **curve}


def choose_lam(
    problem: Problem,
    lams: Iterable[float] | None = None,
    cv: Any = 3,
    n_neighbors: int = 1,
    random_state: Any = 0,
    progress: Callable[[str], None] | None = None,
    **options: Any,
) -> LamCurve:
    """Find the λ with the best k-NN accuracy on held-out rows. Nothing else of the problem moves.

    Each fold is solved from the largest λ to the smallest, each from the last. Among equally good values the
    one nearest the middle of the grid wins, which by default is the problem's own. `options` go to `solve`.
    """
    check_solvable(problem)
    if not problem.penalty_function.has_lam:
        raise InputError(f"The penalty {problem.penalty!r} has no λ to choose. Take another, or use MHTL.")
    grid = problem.lam * 10.0 ** np.array(DECADES) if lams is None else as_grid(lams)
    folds = _folds(problem, cv, random_state)
    k = arguments.whole("n_neighbors", n_neighbors, 1)
    fewest = min(len(train) for train, _ in folds)
    if k > fewest:
        raise InputError(f"n_neighbors is {k}, but a fold learns from only {fewest} rows. Give fewer.")
    accuracy = np.empty((len(grid), len(folds)))
    uncertified = 0
    for f, (train, test) in enumerate(folds):
        part = _on_rows(problem, train)
        solution = None
        for place in np.argsort(-grid):
            if progress:
                progress(f"fold {f + 1} of {len(folds)}, λ = {grid[place]:.3g}")
            outcome = best_effort(solve, part.with_changes(lam=grid[place]), start=solution, **options)
            solution = outcome.solution
            if not outcome.certified:
                uncertified += 1
            Y = problem.X @ solution.L.T
            neighbours = KNeighborsClassifier(k).fit(Y[train], problem.codes[train])
            accuracy[place, f] = np.mean(neighbours.predict(Y[test]) == problem.codes[test])
    if uncertified:
        warnings.warn(
            f"{uncertified} of the {accuracy.size} solves of the cross-validation did not reach the "
            "tolerance, so the curve is rough there. Allow more time, or ask for a wider tolerance.",
            MhtlWarning,
            stacklevel=2,
        )
    lam = _best_lam(grid, accuracy.mean(axis=1))
    rules = {**problem.rules, "lam": f"{len(folds)}-fold cross-validation of {k}-NN accuracy"}
    chosen = problem.with_changes(lam=lam).with_origin(problem.beta, problem.base_source, rules)
    return LamCurve(arguments.frozen(grid), arguments.frozen(accuracy), k, chosen)


def _best_lam(grid: Floats, accuracy: Floats) -> float:
    """The most accurate λ. A tie goes to the one nearest the grid's middle, and then to the larger."""
    middle = np.log([grid.min(), grid.max()]).mean()

    def from_middle(lam: float) -> float:
        return round(abs(np.log(lam) - middle), 9)  # Rounded, so that mirror images tie.

    best = grid[accuracy >= accuracy.max() - TIE]
    return min(best, key=lambda lam: (from_middle(lam), -lam))


def as_grid(lams: Any) -> Floats:
    grid = np.array(arguments.positive_numbers("lams", lams))
    if len(grid) == 0:
        raise InputError("lams is empty. Give one or more values of λ, or None for a grid round the rule's.")
    return grid


def _folds(problem: Problem, cv: Any, random_state: Any) -> list[tuple[Indices, Indices]]:
    """The rows to learn from, and those to test. The only row of a class is never tested."""
    if not isinstance(problem.terms, AllPairs):
        raise InputError(
            f"Cross-validation holds out labelled rows, so it cannot take {problem.terms.description}. "
            "Give lam (--lam L)."
        )
    codes = problem.codes
    sizes = np.bincount(codes)
    if len(sizes) == 1:
        raise InputError("There is only 1 class, so every λ has the same accuracy. Give lam (--lam L).")
    if sizes.max() == 1:
        raise InputError(
            "Cross-validation needs at least two labels a class, and there is only one: a row that is held "
            "out would have no neighbour of its class left. Label more rows, or leave λ to the rule or give "
            "it (MHTL, or --lam L)."
        )
    try:
        if cv is not None and not isinstance(cv, numbers.Real):
            return [(np.asarray(a), np.asarray(b)) for a, b in check_cv(cv).split(problem.X, codes)]
        asked = arguments.whole("cv", 3 if cv is None else cv, 2)
        count = min(asked, int(sizes.max()))
        rows = np.flatnonzero(sizes[codes] > 1)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # A fold may lack a small class.
            splitter = StratifiedKFold(count, shuffle=True, random_state=random_state)
            splits = list(splitter.split(rows, codes[rows]))
    except ValueError as error:
        raise InputError(str(error)) from error
    if len(rows) < problem.n:
        warnings.warn(
            f"{problem.n - len(rows)} class(es) have one label only. Cross-validation learns from those "
            "rows, but cannot test them.",
            MhtlWarning,
            stacklevel=3,
        )
    return [(np.setdiff1d(np.arange(problem.n), rows[test]), rows[test]) for _, test in splits]


def _on_rows(problem: Problem, rows: Indices) -> Problem:
    """Given weights grow as the default 2/n² does, so that λ means the same."""
    weights = None if problem.weights is None else problem.weights * (problem.n / len(rows)) ** 2
    return problem.with_changes(X=problem.X[rows], y=problem.codes[rows], weights=weights)
