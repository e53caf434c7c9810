"""The keywords that say which terms a problem has: checking them, and the terms that they ask for."""

from __future__ import annotations

import numbers
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem.terms import neighbours
from mhtl_cvx.problem.terms.all_pairs import AllPairs, pair_count
from mhtl_cvx.problem.terms.base import Terms
from mhtl_cvx.problem.terms.comparisons import ListedComparisons
from mhtl_cvx.problem.terms.listed_pairs import ListedPairs
from mhtl_cvx.problem.terms.targets import Targets

LISTS = ("pairs", "triplets", "quadruplets", "targets")
"""At most one of these keywords is given. With none, the terms are all pairs."""

ROW_FORMS = {
    "pairs": ("i", "j"),
    "triplets": ("anchor", "positive", "negative"),
    "quadruplets": ("i", "j", "k", "l"),
    "targets": ("i", "j"),
}

DEFAULT_MARGINS = (1.0, 2.0)
DEFAULT_MARGIN = 1.0


class Keywords(NamedTuple):
    """Once they are checked, a list is an array, and what the terms do not have is None."""

    margins: Any = None
    pairs: Any = None
    similar: Any = None
    weights: Any = None
    triplets: Any = None
    quadruplets: Any = None
    targets: Any = None
    margin: Any = None
    pull: Any = 0.0

    @property
    def listed(self) -> str | None:
        """Which of `LISTS` is given."""
        given = [name for name in LISTS if getattr(self, name) is not None]
        if len(given) > 1:
            raise InputError(f"{given[0]} and {given[1]} exclude each other. Give one of them.")
        return given[0] if given else None

    @property
    def compares(self) -> bool:
        return self.listed not in (None, "pairs")


def checked_keywords(X: Floats, y: Any, given: Keywords) -> Keywords:
    """The caller's keywords, for these data."""
    listed = given.listed
    if given.similar is not None and listed != "pairs":
        raise InputError("similar has one value for each listed pair. Give pairs too, or leave it out.")
    pull = _size("pull", given.pull)
    if pull and listed != "targets":
        raise InputError(
            "pull draws target pairs together, and there are none. Give targets, or leave it out."
        )
    if listed is None or listed == "pairs":
        return _of_pairs(len(X), y, given)

    if _asks_for_balance(given.weights):
        raise InputError(
            f"weights='balanced' evens out similar and dissimilar pairs, and {listed} are neither. Leave it "
            "out, or give numbers."
        )
    if given.margins is not None and arguments.margin_pair(given.margins) != DEFAULT_MARGINS:
        raise InputError(f"margins (near, far) is for pairs. With {listed}, give one margin (--margin).")
    margin = _size("margin", given.margin)
    if listed == "targets":
        targets = _target_pairs(X, y, given.targets)
        return Keywords(targets=targets, margin=margin, pull=pull, weights=_one_weight(given.weights))
    rows = _rows(listed, getattr(given, listed), len(X))
    return Keywords(margin=margin, weights=_weights(given.weights, len(rows), listed), **{listed: rows})


def terms_of(X: Floats, codes: Indices, keywords: Keywords) -> Terms:
    """The terms that checked keywords ask for. `codes` numbers the labels."""
    listed = keywords.listed
    weights = keywords.weights
    if listed is None:
        if weights is None:  # The paper's mean over n² ordered pairs, in which each i < j comes twice.
            return AllPairs(X, Fraction(2, len(X) ** 2), keywords.margins, codes)
        within, between = weights.tolist()
        return AllPairs(X, Fraction(1), keywords.margins, codes, (within, between))

    rows = getattr(keywords, listed)
    if listed == "targets":
        count = int((len(X) - np.bincount(codes))[codes[rows[:, 0]]].sum())
        weight, factor = (Fraction(1, count), 1.0) if weights is None else (Fraction(1), float(weights[0]))
        return Targets(X, weight, keywords.margin, codes, rows, keywords.pull, factor)

    weight = Fraction(1, len(rows) if weights is None else 1)
    factors = arguments.frozen(np.ones(len(rows))) if weights is None else weights
    if listed == "pairs":
        by_labels = keywords.similar is None
        similar = arguments.frozen(np.equal(*codes[rows.T])) if by_labels else keywords.similar
        return ListedPairs(X, weight, keywords.margins, rows, similar, factors)
    if listed == "triplets":
        rows = arguments.frozen(rows[:, [0, 1, 0, 2]])
    return ListedComparisons(X, weight, keywords.margin, rows, factors)


def _of_pairs(n: int, y: Any, given: Keywords) -> Keywords:
    if given.margin is not None and _size("margin", given.margin) != DEFAULT_MARGIN:
        raise InputError(
            "margin is for triplets, quadruplets and targets. With pairs, give margins=(near, far) "
            "(--margins NEAR FAR)."
        )
    margins = arguments.margin_pair(given.margins)
    balanced = _asks_for_balance(given.weights)
    if given.pairs is None:
        weights = _balanced_for_all(arguments.labels(y, n)[1]) if balanced else given.weights
        return Keywords(margins, weights=_weights(weights, None, "pairs"))
    if given.similar is None and y is None:
        raise InputError("y is missing, so nothing says which pairs are similar. Give y, or similar.")
    pairs = _rows("pairs", given.pairs, n)
    similar = None if given.similar is None else _similar_flags(given.similar, len(pairs))
    weights = given.weights
    if balanced:
        flags = np.equal(*arguments.labels(y, n)[1][pairs.T]) if similar is None else similar
        weights = np.where(flags, *_halves(1.0, int(flags.sum()), int((~flags).sum())))
    return Keywords(margins, pairs, similar, _weights(weights, len(pairs), "pairs"))


def _asks_for_balance(weights: Any) -> bool:
    return isinstance(weights, str) and weights == "balanced"


def _balanced_for_all(codes: Indices) -> tuple[float, float]:
    """(within, between), with the total that the paper's 2/n² has."""
    n = len(codes)
    within = sum(map(pair_count, np.bincount(codes).tolist()))
    return _halves((n - 1) / n, within, pair_count(n) - within)


def _halves(total: float, similar: int, dissimilar: int) -> tuple[float, float]:
    """The weight of a similar pair and of a dissimilar one, if each kind has half of the total."""
    if not similar or not dissimilar:
        raise InputError(
            "weights='balanced' (--balanced) gives half of the weight to each kind of pair, and no pair is "
            f"{'dissimilar' if similar else 'similar'}. Leave it out, or give pairs of both kinds."
        )
    return total / (2 * similar), total / (2 * dissimilar)


def _size(name: str, value: Any) -> float:
    """A number that is at least 0, and whose square does not overflow."""
    return float(arguments.real_array(name, arguments.number(name, value, positive=False)))


def _target_pairs(X: Floats, y: Any, value: Any) -> Indices:
    _, codes, classes = arguments.labels(y, len(X))
    if len(classes) < 2:
        raise InputError(
            f"Every row has the label {classes[0]!r}, so a target pair has no row of another class to be "
            "compared with. Give y with two classes or more."
        )
    if isinstance(value, str):
        if value != "all":
            raise InputError(f"targets is {value!r}. Give rows (i, j), a number k of neighbours, or 'all'.")
        return neighbours.all_of_class(codes)
    if isinstance(value, numbers.Number):
        return neighbours.nearest_of_class(X, codes, classes, arguments.whole("targets", value, 1))
    return _rows("targets", value, len(X))


def _rows(name: str, value: Any, n: int) -> Indices:
    rows = arguments.real_array(name, list(value) if isinstance(value, zip) else value)
    form = f"({', '.join(ROW_FORMS[name])})"
    one = name.removesuffix("s")
    if rows.size == 0:
        raise InputError(
            f"{name} is empty. List at least one {one} {form}, or leave it out to use all pairs."
        )
    if rows.ndim != 2 or rows.shape[1] != len(ROW_FORMS[name]):
        raise InputError(f"{name} has shape {rows.shape}. Give one row {form} for each {one}.")
    arguments.refuse(name, rows % 1 != 0, rows, "give a whole row number.")
    outside = (rows < 0) | (rows >= n)
    shown = np.char.mod("%g", rows) if outside.any() else rows
    arguments.refuse(name, outside, shown, f"the rows of X are 0 to {n - 1}. Give one of those.")
    return rows.astype(np.intp)


def _similar_flags(value: Any, m: int) -> Mask:
    flags = _one_each("similar", arguments.real_array("similar", value), m, "pairs")
    is_bool = all(isinstance(item, bool | np.bool_) for item in np.asarray(value, dtype=object)[flags == 0])
    wrong = (np.abs(flags) != 1) & ~((flags == 0) & is_bool)
    arguments.refuse(
        "similar", wrong, flags, "give True or 1 for a similar pair, and False or -1 for another."
    )
    return flags > 0


def _weights(value: Any, m: int | None, listed: str) -> Floats | None:
    """One for each of m listed terms, or without a list, (within, between)."""
    if value is None:
        return None
    weights = arguments.real_array("weights", value)
    if weights.ndim == 0:
        weights = np.full(m or 2, arguments.number("weights", value, positive=True))
    if m is None and weights.shape != (2,):
        raise InputError(
            f"weights has shape {weights.shape}. Without pairs, give one number or (within, between)."
        )
    negative = _one_each("weights", weights, m or 2, listed) < 0
    arguments.refuse("weights", negative, weights, "a weight must be 0 or more.")
    if not weights.any():
        raise InputError(f"every weight is 0. Give at least one {listed.removesuffix('s')} a weight above 0.")
    return weights


def _one_weight(value: Any) -> Floats | None:
    if value is None:
        return None
    weights = arguments.real_array("weights", value)
    if weights.shape not in ((), (1,)):
        raise InputError(f"weights has shape {weights.shape}. With targets, give one number.")
    return np.array([arguments.number("weights", weights.item(), positive=True)])


def _one_each(name: str, values: Floats, m: int, listed: str) -> Floats:
    if values.shape != (m,):
        raise InputError(
            f"{name} has shape {values.shape}, but there are {m:,} {listed}. Give one value for each."
        )
    return values
