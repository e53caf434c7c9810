"""Choosing λ and the spread by cross-validation of a classifier's accuracy, with the source and β held."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.clock import Clock
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.estimator.base import leading
from mhtl_cvx.estimator.classifiers import Classifier
from mhtl_cvx.estimator.folds import Fold, split
from mhtl_cvx.problem import Problem, check_solvable
from mhtl_cvx.rules import with_spread
from mhtl_cvx.solver.rough import RoughOptima

DECADES = range(-3, 4)
"""The default grid is the problem's λ times ten to these powers."""

SPREADS = (1.0, 4.0, 16.0)
"""What `--spread cv` tries: the margins as they are, and then twice and four times as bold."""

SEARCH_SHARE = 0.7
"""Under a time limit, the search leaves the rest of the time to the certified solve that follows it."""

TIE = 1e-12
"""Mean accuracies that differ by less are the same but for rounding."""

LUCKY_ROWS = 2
"""With several spreads there are so many settings that the best leads by about this many rows through luck.

So one that is nearer the middle of the grids, and trails by no more, is preferred.
"""


@dataclass(frozen=True, eq=False)
class LamCurve:
    """`fold_accuracy[k, f]` is the accuracy of `lams[k]` on fold f, at the chosen spread.

    `problem` has the chosen λ and spread. An accuracy is NaN where the time did not suffice.
    """

    lams: Floats
    fold_accuracy: Floats
    n_neighbors: int
    problem: Problem
    # A pickle may lack these.
    classifier: str = "knn"
    spread: float = 1.0
    spreads: tuple[float, ...] = (1.0,)
    _grid_accuracy: Floats | None = None

    @property
    def accuracy(self) -> Floats:
        """The mean over the folds."""
        return self.fold_accuracy.mean(axis=1)

    @property
    def grid_accuracy(self) -> Floats:
        """The same with a row for each of `spreads`."""
        return self.accuracy[None] if self._grid_accuracy is None else self._grid_accuracy

    def facts(self) -> dict[str, Any]:
        """For JSON."""
        arrays = ("lams", "accuracy", "fold_accuracy", "grid_accuracy")
        return {
            "lam": self.problem.lam,
            "spread": self.spread,
            "k": self.n_neighbors,
            "spreads": self.spreads,
            **{name: getattr(self, name).tolist() for name in arrays},
        }


def choose_lam(
    problem: Problem,
    lams: Iterable[float] | None = None,
    cv: Any = 3,
    n_neighbors: int = 1,
    random_state: Any = 0,
    progress: Callable[[str], None] | None = None,
    *,
    spreads: Iterable[float] | None = None,
    classifier: str = "knn",
    groups: ArrayLike | None = None,
    n_components: int | None = None,
    time_limit: float | Clock | None = None,
) -> LamCurve:
    """Find the λ and the spread with the best accuracy on held-out rows. Nothing else of the problem moves.

    The search goes outward from the middle of the grids, where by default λ is the problem's own. Among
    equally good settings the earliest wins; see also `LUCKY_ROWS`. It takes at most `SEARCH_SHARE` of the
    time that is left.
    """
    clock = Clock.of(time_limit).share(SEARCH_SHARE)
    check_solvable(problem)
    if not problem.penalty_function.has_lam:
        raise InputError(f"The penalty {problem.penalty!r} has no λ to choose. Take another, or use MHTL.")
    grid = problem.lam * 10.0 ** np.array(DECADES) if lams is None else as_grid("lams", lams)
    spread_grid = np.ones(1) if spreads is None else as_grid("spreads", spreads)
    folds = split(problem, cv, random_state, groups)
    k = arguments.whole("n_neighbors", n_neighbors, 1)
    judge = Classifier.checked(classifier, k, "n_neighbors")
    fewest = min(len(fold.train) for fold in folds)
    if k > fewest:
        raise InputError(f"n_neighbors is {k}, but a fold learns from only {fewest} rows. Give fewer.")

    places = list(_outward(grid, spread_grid))
    optima = [RoughOptima(fold.of(problem)) for fold in folds]
    accuracy = np.full((len(spread_grid), len(grid), len(folds)), np.nan)
    for row, column in places:
        for f, fold in enumerate(folds):
            if clock.seconds_left() <= 0:
                break
            if progress:
                progress(f"λ = {grid[column]:.3g}, spread {spread_grid[row]:g}, fold {f + 1} of {len(folds)}")
            L = optima[f].factor(grid[column], spread_grid[row], clock)
            if L is not None:
                accuracy[row, column, f] = _accuracy(problem, fold, L, judge, n_components)

    means = accuracy.mean(axis=2)
    _warn_of_untried(means, clock)
    scores = np.where(np.isnan(means), -np.inf, means)
    luck = LUCKY_ROWS / problem.n if len(spread_grid) > 1 else 0.0
    row, column = next(place for place in places if scores[place] >= scores.max() - luck - TIE)
    how = f"{len(folds)}-fold cross-validation of {judge} accuracy"
    if len(grid) == 1 and len(spread_grid) > 1:
        how = "given"
    elif np.isnan(means).all():
        how = "the middle of the grid, since cross-validation did not finish"
    return LamCurve(
        lams=arguments.frozen(grid),
        fold_accuracy=arguments.frozen(accuracy[row]),
        n_neighbors=k,
        problem=with_spread(_with_lam(problem, grid[column], how), spread_grid[row]),
        classifier=judge.kind,
        spread=float(spread_grid[row]),
        spreads=tuple(spread_grid.tolist()),
        _grid_accuracy=arguments.frozen(means),
    )


def as_grid(name: str, values: Any) -> Floats:
    """The argument `name`, as one or more numbers above 0."""
    grid = np.array(arguments.positive_numbers(name, values))
    if len(grid) == 0:
        raise InputError(f"{name} is empty. Give one or more values, or None for the default.")
    return grid


def _accuracy(problem: Problem, fold: Fold, L: Floats, judge: Classifier, n_components: int | None) -> float:
    """On the rows that are held out, under the metric that `transform` would apply."""
    if len(L) == 0:  # M is 0, and a classifier needs a column.
        L = np.zeros((1, problem.d))
    Y = problem.X @ (L if n_components is None else leading(L, n_components)).T
    return judge.accuracy(Y[fold.train], problem.codes[fold.train], Y[fold.test], problem.codes[fold.test])


def _outward(lams: Floats, spreads: Floats) -> Iterator[tuple[int, int]]:
    """Each (place of the spread, place of λ). Every spread is tried before λ moves on."""
    for column in _from_the_middle(lams):
        for row in _from_the_middle(spreads):
            yield row, column


def _from_the_middle(values: Floats) -> list[int]:
    """Their places, from the geometric middle outward. Of two that are as near, the larger is first."""
    middle = np.log([values.min(), values.max()]).mean()
    distances = np.abs(np.log(values) - middle).round(9)  # Rounded, so that mirror images tie.
    return np.lexsort([-values, distances]).tolist()


def _warn_of_untried(means: Floats, clock: Clock) -> None:
    untried = int(np.isnan(means).sum())
    if not untried:
        return
    if clock.seconds_left() <= 0:
        cause = "ran out of time. Allow more, or give fewer values to try"
    else:
        cause = "found no metric for them. Check that any constraints leave M some room"
    warnings.warn(
        f"{untried} of the {means.size} settings have no score, because cross-validation {cause}.",
        MhtlWarning,
        stacklevel=3,
    )


def _with_lam(problem: Problem, lam: float, how: str) -> Problem:
    rules = {**problem.rules, "lam": how}
    return problem.with_changes(lam=lam).with_origin(problem.beta, problem.base_source, rules)
