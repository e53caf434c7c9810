"""Problem (1) of the paper."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.losses import LOSSES, Hinge, Loss, named_loss
from mhtl_cvx.problem.penalties import PENALTIES, Penalty, named_penalty
from mhtl_cvx.problem.source_models import as_source
from mhtl_cvx.problem.terms import AllPairs, PairTerms
from mhtl_cvx.problem.terms.keywords import checked_keywords, terms_of

KEPT = ("X", "y", "source", "lam", "margins", "penalty", "smoothing", "pairs", "weights")
"""The constructor's arguments that are attributes of the same name."""

LARGEST_OBJECTIVE = 1e305
"""Bounds are reported as doubles, so the objective at the source has to fit in one."""


class Problem:
    """Minimise over M ⪰ 0:  F(M) = Σ_p w_p ℓ(s_p (d_pᵀ M d_p − γ_p)) + λ ‖M − M_S‖²_F.

    For the pair p = (i, j), d_p = x_i − x_j. If it is similar, s_p = +1 and γ_p = near; otherwise s_p = −1
    and γ_p = far. By default the sum is over all i < j, with w_p = 2/n², and ℓ is the hinge. With
    `penalty="norm"` the norm is not squared, as the paper prints it.

    Args:
        X: the examples, (n, d).
        y: their labels, (n,), of any type that can be compared for equality. With `similar`, it may be None.
        source: M_S: a symmetric (d, d) matrix, which need not be PSD, or a `Solution` or a fitted model
            that has one. The default is the identity.
        lam: λ > 0.
        margins: (near, far), with near ≥ 0 and far > 0.
        penalty: "squared" or "norm".
        loss: "hinge", "squared_hinge", "smooth_hinge" or "logistic". It is kept as `loss_name`.
        smoothing: h > 0, for the last two.
        pairs: m rows (i, j), counted from 0, in any order. They may repeat, and have i = j.
        similar: for each listed pair, True or 1, False or −1. By default the labels say.
        weights: with `pairs`, one number or one for each; by default 1/m. Without, one number or
            (within, between).

    A problem is immutable and owns copies of its arrays. `from_rules` also sets `beta`, `base_source`
    (`source` is their product) and `rules`, which says where each parameter came from.
    """

    X: Floats
    y: NDArray[Any]
    codes: Indices
    """Like `y`, it is None in a problem that has no labels."""
    classes: tuple[Any, ...]
    source: Floats
    lam: float
    margins: tuple[float, float]
    penalty: str
    beta: float
    base_source: Floats
    _rules: dict[str, str]
    # A pickle of the first release lacks these.
    loss_name: str = "hinge"
    smoothing: float = 1.0
    pairs: Indices | None = None
    weights: Floats | None = None
    _given_similar: Mask | None = None

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike | None = None,
        *,
        source: Any = None,
        lam: float = 1.0,
        margins: tuple[float, float] = (1.0, 2.0),
        penalty: str = "squared",
        loss: str = "hinge",
        smoothing: float = 1.0,
        pairs: ArrayLike | None = None,
        similar: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        # A caller who gives a source has a d × d matrix already, and may want only the objective.
        data = arguments.data_matrix(X, listed=pairs is not None, any_width=source is not None)
        n, d = data.shape
        keywords = checked_keywords(n, y, pairs, similar, weights)
        h = float(arguments.real_array("smoothing", arguments.number("smoothing", smoothing, positive=True)))
        column_names = getattr(X, "columns", None)
        matrix = np.eye(d) if source is None else as_source(source, feature_names=column_names)
        checked = Problem.unchecked(
            data,
            y,
            source=arguments.source_matrix(matrix, d),
            lam=arguments.number("lam", lam, positive=True),
            margins=arguments.margin_pair(margins),
            penalty=arguments.choice("penalty", penalty, PENALTIES),
            loss_name=arguments.choice("loss", loss, LOSSES),
            smoothing=h,
            **keywords,
        )
        checked._check_range()
        self.__setstate__(checked.__getstate__())

    @staticmethod
    def unchecked(X: Floats, y: Any, *, similar: Mask | None = None, **fields: Any) -> Problem:
        """From values that are known to be valid, however large. It takes the arrays over."""
        if y is None and similar is not None:
            data = {"X": X, "y": None, "codes": None, "classes": ()}
        else:
            data = _labelled(X, y)
        origin = {"beta": 1.0, "base_source": fields["source"], "_rules": {}}
        return _made_of({**data, **fields, **origin, "_given_similar": similar})

    def _check_range(self) -> None:
        spread = np.ptp(self.X, axis=0)
        with np.errstate(over="ignore"):
            longest = spread @ np.abs(self.source) @ spread
            size = self.penalty_function.value(np.zeros_like(self.source)) + self.scale
            size += self._weight_scale * longest**self.loss_function.degree
        if not size < LARGEST_OBJECTIVE:
            raise InputError("X, source and lam together overflow the objective. Rescale them.")

    def with_origin(self, beta: float, base_source: Floats, rules: Mapping[str, str]) -> Problem:
        """A copy that says where its parameters came from. `source` must be `beta` times `base_source`."""
        origin = {"beta": beta, "base_source": base_source, "_rules": dict(rules)}
        return _made_of(self.__getstate__() | origin)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(vars(Problem).get(name), cached)
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in state.values():
            if isinstance(value, np.ndarray):
                arguments.frozen(value)
        vars(self).update(state)

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(f"A Problem is immutable. For another {name}, use problem.with_changes(...).")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        more = "" if self.loss_name == "hinge" else f", loss={self.loss_name!r}"
        more += "".join(f", {keyword}={count}" for keyword, count in self.terms.listed_counts.items())
        return (
            f"Problem(n={self.n}, d={self.d}, classes={len(self.classes)}, lam={self.lam!r}, "
            f"margins={self.margins!r}, penalty={self.penalty!r}{more})"
        )

    @property
    def n(self) -> int:
        return self.X.shape[0]

    @property
    def d(self) -> int:
        return self.X.shape[1]

    @property
    def rules(self) -> Mapping[str, str]:
        """Where "source", "beta", "lam" and "margins" came from. Empty unless `from_rules` made this."""
        return dict(self._rules)

    @property
    def similar(self) -> Mask | None:
        """For each listed pair, whether it is similar. None without a list."""
        return None if self.pairs is None else arguments.frozen(self.terms.similar(*self.terms.indices()))

    @property
    def is_default(self) -> bool:
        """Whether this is the hinge on all pairs, with the paper's weights."""
        return _departure(self) is None

    @cached
    def terms(self) -> PairTerms:
        """The owner of the terms whose losses are summed."""
        return terms_of(self.X, self.codes, self.margins, self.pairs, self._given_similar, self.weights)

    @property
    def pair_set(self) -> PairTerms:
        """The released name of `terms`."""
        return self.terms

    @property
    def all_pairs(self) -> AllPairs:
        """`terms`, for what has a meaning only with all pairs."""
        if not isinstance(self.terms, AllPairs):
            raise ValueError(f"this needs all pairs, and the problem has {self.terms.description}")
        return self.terms

    @cached
    def loss_function(self) -> Loss:
        return named_loss(self.loss_name, self.smoothing)

    @cached
    def penalty_function(self) -> Penalty:
        return named_penalty(self.penalty, self.lam, self.source)

    @cached
    def _weight_scale(self) -> float:
        return 1.0 if self.weights is None else self.terms.total_weight or float(self.weights.max())

    @property
    def scale(self) -> float:
        """The size of the loss when each r_p is a margin. The tolerance's floor is a share of it."""
        # A product overflows to infinity, where a power would raise.
        loss_unit = math.prod([self.terms.margin_unit] * self.loss_function.degree)
        return max(self._weight_scale * loss_unit, math.ulp(0))

    def loss(self, M: ArrayLike) -> float:
        """L_T(M), in floating point, for any (d, d) matrix."""
        return self.terms.total_loss(self.loss_function, arguments.square_matrix("M", M, self.d))

    def rough_objective(self, M: Floats) -> float:
        # Quicker than `objective`, and less accurate: see `Terms.total_loss`.
        return self.terms.total_loss(self.loss_function, M, rough=True) + self.penalty_function.value(M)

    def objective(self, M: ArrayLike) -> float:
        """F(M), in floating point. Whether M is PSD is not checked."""
        return self.loss(M) + self.penalty_function.value(arguments.square_matrix("M", M, self.d))

    def replace(self, i: int, x: ArrayLike, label: Any = None) -> Problem:
        """Tⁱ: example i becomes (x, label), and the parameters stay. The label may be new."""
        try:
            row = range(self.n)[operator.index(i)]
        except (TypeError, IndexError):
            raise InputError(f"i must be a row number from 0 to {self.n - 1}, not {i!r}.") from None
        point = np.atleast_1d(arguments.real_array("x", x))
        if point.shape != (self.d,):
            raise InputError(f"x has shape {point.shape}. Give one row of {self.d} value(s).")
        X = self.X.copy()
        X[row] = point
        if self.y is None:
            return self.with_changes(X=X)
        if self.y.dtype == np.float32 and isinstance(label, float):
            label = np.float32(label)  # So that 0.2 names the class that prints as 0.2.
        y = self.y.astype(object)
        y[row] = label
        return self.with_changes(X=X, y=y)

    def with_changes(self, **changes: Any) -> Problem:
        """A copy in which some of the constructor's arguments are replaced."""
        fields = {name: getattr(self, name) for name in KEPT}
        fields |= {"loss": self.loss_name, "similar": self._given_similar}
        if "pairs" in changes and "pairs" in self.terms.listed_counts:
            for name in {"similar", "weights"} - set(changes):
                if fields[name] is not None:
                    raise InputError(
                        f"{name} belongs to the old pairs. Change it with them, if only to None."
                    )
        for name in changes:
            arguments.choice("the name of a change", name, tuple(fields))
        problem = Problem(**(fields | changes))
        if "source" in changes:
            return problem
        rules = {name: "given" if name in changes else rule for name, rule in self._rules.items()}
        return problem.with_origin(self.beta, self.base_source, rules)


def _made_of(state: dict[str, Any]) -> Problem:
    problem = Problem.__new__(Problem)
    problem.__setstate__(state)
    return problem


def _labelled(X: Floats, y: Any) -> dict[str, Any]:
    labels, codes, classes = arguments.labels(y, len(X))
    return {"X": X, "y": labels, "codes": codes, "classes": classes}


def on_rows(problem: Problem, rows: Sequence[int]) -> Problem:
    """All pairs of two or more of the rows, which may repeat. Nothing that stays needs checking again."""
    chosen = list(rows)
    return _made_of(problem.__getstate__() | _labelled(problem.all_pairs.X[chosen], problem.y[chosen]))


def check_solvable(problem: Any) -> None:
    """Refuse what is no Problem, or is past the limits on its size."""
    require_problem(problem).terms.check_size(problem.d)


def _departure(problem: Problem) -> str | None:
    """What sets the problem apart from the hinge on all pairs with the paper's weights, if anything does."""
    if not isinstance(problem.loss_function, Hinge):
        return f"the loss {problem.loss_name!r}"
    if not isinstance(problem.terms, AllPairs):
        return problem.terms.description
    return None if problem.weights is None else "its own weights"


def require_default(problem: Problem, what: str) -> None:
    """Refuse another loss, a list or weights, for `what` assumes the hinge on all pairs."""
    if found := _departure(problem):
        raise InputError(
            f"{what} is for the hinge on all pairs with the paper's weights, and this problem has {found}. "
            "Leave out loss, pairs and weights."
        )


def require_problem(problem: Any) -> Problem:
    """The argument itself, if it is a Problem."""
    if not isinstance(problem, Problem):
        raise InputError(
            f"problem must be a Problem, not {type(problem).__name__}. Make one with from_rules(X, y)."
        )
    return problem
