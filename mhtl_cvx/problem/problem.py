"""Problem (1) of the paper."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mhtl_cvx import arguments, limits
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import pair_arguments
from mhtl_cvx.problem.blocks import Mask
from mhtl_cvx.problem.differences import frobenius
from mhtl_cvx.problem.losses import LOSSES, Loss, named_loss
from mhtl_cvx.problem.pairs import AllPairs, ListedPairs, PairSet
from mhtl_cvx.problem.source_models import as_source

KEPT = ("X", "y", "source", "lam", "margins", "penalty", "smoothing", "pairs", "weights")
"""The constructor's arguments that are attributes of the same name."""

PENALTIES = ("squared", "norm")

DIRECT_ENTRIES = 2**19
"""Up to this many entries of x_i − x_j, the loss is summed from the differences, which rounds least."""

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
    # A pickle may lack these.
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
        # Who brings a source has a d × d matrix already, and may want only the objective.
        data = arguments.data_matrix(X, listed=pairs is not None, any_width=source is not None)
        d, names = data.shape[1], getattr(X, "columns", None)
        if pairs is None and similar is not None:
            raise InputError("similar has one value for each listed pair. Give pairs too, or leave it out.")
        if pairs is not None and similar is None and y is None:
            raise InputError("y is missing, so nothing says which pairs are similar. Give y, or similar.")
        rows = None if pairs is None else pair_arguments.pair_rows(pairs, len(data))
        m = None if rows is None else len(rows)
        h = float(arguments.real_array("smoothing", arguments.number("smoothing", smoothing, positive=True)))
        matrix = np.eye(d) if source is None else as_source(source, feature_names=names)
        checked = Problem.unchecked(
            data,
            y,
            source=arguments.source_matrix(matrix, d),
            lam=arguments.number("lam", lam, positive=True),
            margins=arguments.margin_pair(margins),
            penalty=arguments.choice("penalty", penalty, PENALTIES),
            loss_name=arguments.choice("loss", loss, LOSSES),
            smoothing=h,
            pairs=rows,
            similar=None if similar is None else pair_arguments.similar_flags(similar, m or 0),
            weights=None if weights is None else pair_arguments.pair_weights(weights, m),
        )
        checked._check_range()
        self.__setstate__(checked.__getstate__())

    @staticmethod
    def unchecked(X: Floats, y: Any, *, similar: Mask | None = None, **fields: Any) -> Problem:
        """From values that are known to be valid, however large. It takes the arrays over."""
        labels = (None, None, ()) if y is None and similar is not None else arguments.labels(y, len(X))
        data = dict(zip(("X", "y", "codes", "classes"), (X, *labels), strict=True))
        origin = {"beta": 1.0, "base_source": fields["source"], "_rules": {}}
        return _made_of({**data, **fields, **origin, "_given_similar": similar})

    def _check_range(self) -> None:
        spread = np.ptp(self.X, axis=0)
        with np.errstate(over="ignore"):
            size = self._penalty(np.zeros_like(self.source)) + self.scale
            size += self._weight_scale * (spread @ np.abs(self.source) @ spread) ** self.loss_function.degree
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
        more += "" if self.pairs is None else f", pairs={len(self.pairs)}"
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
        if self.pairs is None or self._given_similar is not None:
            return self._given_similar
        return arguments.frozen(np.equal(*self.codes[self.pairs.T]))

    @property
    def is_default(self) -> bool:
        """Whether this is the hinge on all pairs, with the paper's weights."""
        return self.loss_name == "hinge" and self.pairs is None and self.weights is None

    @cached
    def pair_set(self) -> PairSet:
        """The pairs, with their signs, margins and weights."""
        pairs, similar, weights = self.pairs, self.similar, self.weights
        if pairs is not None and similar is not None:
            if weights is None:
                m = len(pairs)
                return ListedPairs(self.X, self.margins, Fraction(1, m), pairs, similar, np.ones(m))
            return ListedPairs(self.X, self.margins, Fraction(1), pairs, similar, weights)
        if weights is None:  # The paper's mean over n² ordered pairs, in which each i < j comes twice.
            return AllPairs(self.X, self.margins, Fraction(2, self.n**2), self.codes)
        return AllPairs(self.X, self.margins, Fraction(1), self.codes, (float(weights[0]), float(weights[1])))

    @property
    def all_pairs(self) -> AllPairs:
        """`pair_set`, for what has no meaning with a list."""
        if not isinstance(self.pair_set, AllPairs):
            raise ValueError("this needs all pairs of labelled rows, and the problem has a list")
        return self.pair_set

    @cached
    def loss_function(self) -> Loss:
        return named_loss(self.loss_name, self.smoothing)

    @cached
    def _weight_scale(self) -> float:
        return 1.0 if self.weights is None else self.pair_set.total_weight or float(self.weights.max())

    @property
    def scale(self) -> float:
        """The size of the loss when each r_p is a margin. The tolerance's floor is a share of it."""
        size = self._weight_scale * math.prod([max(self.margins)] * self.loss_function.degree)
        return max(size, math.ulp(0))

    def loss(self, M: ArrayLike) -> float:
        """L_T(M), in floating point, for any (d, d) matrix."""
        M, pairs = arguments.square_matrix("M", M, self.d), self.pair_set
        if len(pairs) * self.d > DIRECT_ENTRIES:
            return self._loss_in_blocks(M)
        key = pairs.indices()
        losses = self.loss_function.value(pairs.take(*key).with_rows().residuals(M))
        return float(pairs.weight) * float((pairs.factors(*key) * losses).sum())

    def _loss_in_blocks(self, M: Floats) -> float:
        pairs, value = self.pair_set, self.loss_function.value
        total = sum(pairs.weighed(block, similar, value(r)).sum() for block, similar, r in pairs.residuals(M))
        return float(pairs.weight) * float(total)

    def rough_objective(self, M: Floats) -> float:
        # Quicker, but its rounding is relative to the spread of the points and not to each difference.
        return self._loss_in_blocks(M) + self._penalty(M)

    def objective(self, M: ArrayLike) -> float:
        """F(M), in floating point. Whether M is PSD is not checked."""
        return self.loss(M) + self._penalty(arguments.square_matrix("M", M, self.d))

    def _penalty(self, M: Floats) -> float:
        norm = frobenius(M - self.source)
        return self.lam * norm * (norm if self.penalty == "squared" else 1.0)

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
        if "pairs" in changes and self.pairs is not None:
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


def on_rows(problem: Problem, rows: Sequence[int]) -> Problem:
    """All pairs of two or more of the rows, which may repeat. Nothing that stays needs checking again."""
    X, y = problem.all_pairs.X[list(rows)], problem.y[list(rows)]
    data = zip(("X", "y", "codes", "classes"), (X, *arguments.labels(y, len(X))), strict=True)
    return _made_of(problem.__getstate__() | dict(data))


def check_solvable(problem: Any) -> None:
    """Refuse what is no Problem, or is past the limits on its size."""
    if require_problem(problem).pairs is None:
        limits.check_size(problem.n, problem.d)
    else:
        limits.check_list_size(problem.n, problem.d, len(problem.pairs))


def require_default(problem: Problem, what: str) -> None:
    """Refuse another loss, a list or weights, for `what` assumes the hinge on all pairs."""
    if not problem.is_default:
        found = "a list of pairs" if problem.pairs is not None else "its own weights"
        found = found if problem.loss_name == "hinge" else f"the loss {problem.loss_name!r}"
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
