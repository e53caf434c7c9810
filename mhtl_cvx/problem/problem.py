"""Problem (1) of the paper, and its neighbours."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices, Mask
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import combinations, penalties
from mhtl_cvx.problem.feasible import Feasible, checked_constraints
from mhtl_cvx.problem.losses import LOSSES, DistanceLoss, Hinge, Loss, named_loss
from mhtl_cvx.problem.penalties import PENALTIES, Norm, Penalty, Squared, named_penalty
from mhtl_cvx.problem.source_models import as_source
from mhtl_cvx.problem.terms import AllPairs, PairTerms, Terms
from mhtl_cvx.problem.terms.keywords import (
    DEFAULT_MARGIN,
    DEFAULT_MARGINS,
    LISTS,
    Keywords,
    checked_keywords,
    terms_of,
)

KEPT = (
    *("X", "y", "source", "lam", "margins", "penalty", "smoothing", "pairs", "weights"),
    *("triplets", "quadruplets", "targets", "margin", "pull", "diagonal", "constraints"),
)
"""The constructor's arguments that are attributes of the same name."""

LARGEST_OBJECTIVE = 1e305
"""Bounds are reported as doubles, so the objective at the source has to fit in one."""


class Problem:
    """Minimise over M ⪰ 0:  F(M) = Σ_p w_p ℓ(s_p (d_pᵀ M d_p − γ_p)) + λ ‖M − M_S‖²_F.

    For the pair p = (i, j), d_p = x_i − x_j. If it is similar, s_p = +1 and γ_p = near; otherwise s_p = −1
    and γ_p = far. By default the sum is over all i < j, with w_p = 2/n², and ℓ is the hinge. With
    `penalty="norm"` the norm is not squared, as the paper prints it.

    Other terms, losses, penalties and constraints make it one of the problem's neighbours, such as LMNN.

    Args:
        X: the examples, (n, d).
        y: their labels, (n,), of any type that can be compared for equality. With `similar`, `triplets` or
            `quadruplets`, it may be None.
        source: M_S: a symmetric (d, d) matrix, or a `Solution` or a fitted model that has one. The default is
            the identity. It need not be PSD, except for "logdet". With "trace" and "none" there is none.
        lam: λ > 0. With the penalty "none" it is ignored, and kept as 0.
        margins: (near, far) for pairs, with near ≥ 0 and far > 0.
        penalty: "squared", "norm", "trace", "logdet" or "none".
        loss: "hinge", "squared_hinge", "smooth_hinge" or "logistic"; for pairs also "contrastive" or "itml".
            It is kept as `loss_name`.
        smoothing: h > 0, for "smooth_hinge" and "logistic".
        pairs: m rows (i, j), counted from 0, in any order. They may repeat, and have i = j.
        similar: for each listed pair, True or 1, False or −1. By default the labels say.
        weights: with a list, one number or one for each row; by default 1/m. With `targets`, one number; by
            default 1 over the number of triplets. For all pairs, one number or (within, between). With
            "balanced", similar and dissimilar pairs each have half of the default's total.
        triplets: m rows (anchor, positive, negative), in place of pairs. With d the squared distance under M,
            each has r = margin + d(anchor, positive) − d(anchor, negative).
        quadruplets: m rows (i, j, k, l), each with r = margin + d(i, j) − d(k, l).
        targets: rows (i, j); or k, for each row's k nearest of its class; or "all". Each pair makes a triplet
            with every row of another class than i. The attribute holds the rows.
        margin: at least 0, for those three.
        pull: at least 0. F gains this times the sum of d(i, j) over the target pairs.
        diagonal: whether M must be diagonal.
        constraints: pairs (A, b), each for ⟨A, M⟩ ≤ b, with A symmetric.

    A problem is immutable and owns copies of its arrays. `from_rules` also sets `beta`, `base_source`
    (`source` is their product) and `rules`, which says where each parameter came from.
    """

    X: Floats
    y: NDArray[Any]
    codes: Indices
    """Like `y`, it is None in a problem that has no labels."""
    classes: tuple[Any, ...]
    """The different labels. `codes` has each row's place among them."""
    source: Floats
    """Like `base_source`, it is None under a penalty that has no source."""
    lam: float
    margins: tuple[float, float]
    """None unless the terms are pairs. Where they are, `margin` is None."""
    penalty: str
    beta: float
    base_source: Floats
    _rules: dict[str, str]
    # A pickle of the first release lacks these.
    loss_name: str = "hinge"
    """The argument `loss`. The method `loss(M)` gives L_T(M)."""
    smoothing: float = 1.0
    pairs: Indices | None = None
    weights: Floats | None = None
    _given_similar: Mask | None = None
    # A pickle of the second lacks these too.
    triplets: Indices | None = None
    quadruplets: Indices | None = None
    targets: Indices | None = None
    margin: float | None = None
    pull: float = 0.0
    diagonal: bool = False
    _constraint_matrices: Floats | None = None
    _constraint_bounds: Floats | None = None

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
        weights: ArrayLike | str | None = None,
        triplets: ArrayLike | None = None,
        quadruplets: ArrayLike | None = None,
        targets: ArrayLike | int | str | None = None,
        margin: float = 1.0,
        pull: float = 0.0,
        diagonal: bool = False,
        constraints: Iterable[tuple[ArrayLike, float]] = (),
    ) -> None:
        given = Keywords(margins, pairs, similar, weights, triplets, quadruplets, targets, margin, pull)
        # A caller who gives a source has a d × d matrix already, and may want only the objective.
        data = arguments.data_matrix(X, listed=given.listed is not None, any_width=source is not None)
        d = data.shape[1]
        keywords = checked_keywords(data, y, given)
        h = float(arguments.real_array("smoothing", arguments.number("smoothing", smoothing, positive=True)))
        penalty = arguments.choice("penalty", penalty, PENALTIES)
        checked = Problem.unchecked(
            data,
            y,
            source=_checked_source(source, penalty, d, getattr(X, "columns", None)),
            lam=arguments.number("lam", lam, positive=True) if penalties.BY_NAME[penalty].has_lam else 0.0,
            penalty=penalty,
            loss_name=arguments.choice("loss", loss, LOSSES),
            smoothing=h,
            diagonal=arguments.flag("diagonal", diagonal),
            constraints=checked_constraints(constraints, d),
            **keywords._asdict(),
        )
        combinations.check_parts(checked)
        checked._check_range()
        self.__setstate__(checked.__getstate__())

    @staticmethod
    def unchecked(
        X: Floats,
        y: Any,
        *,
        similar: Mask | None = None,
        constraints: tuple[Floats, Floats] | None = None,
        **fields: Any,
    ) -> Problem:
        """From values that are known to be valid, however large. It takes the arrays over.

        `constraints` is every A in one array, (k, d, d), and every b in another.
        """
        needs_no_labels = any(
            value is not None for value in (similar, fields.get("triplets"), fields.get("quadruplets"))
        )
        if y is None and needs_no_labels:
            data = {"X": X, "y": None, "codes": None, "classes": ()}
        else:
            data = _labelled(X, y)
        if constraints is not None and len(constraints[1]):
            fields["_constraint_matrices"], fields["_constraint_bounds"] = constraints
        origin = {"beta": 1.0, "base_source": fields["source"], "_rules": {}}
        return _made_of({**data, **fields, **origin, "_given_similar": similar})

    def _check_range(self) -> None:
        penalty = self.penalty_function
        spread = np.ptp(self.X, axis=0)
        with np.errstate(over="ignore", invalid="ignore"):
            longest = spread @ np.abs(penalty.source) @ spread
            size = penalty.value(2 * penalty.source) + self.scale
            size += self._weight_scale * longest**self.loss_function.degree + self.pull * longest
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
        more += f", pull={self.pull!r}" if self.pull else ""
        more += ", diagonal=True" if self.diagonal else ""
        more += f", constraints={len(self.constraints)}" if self.constraints else ""
        margins = f"margins={self.margins!r}" if self.margin is None else f"margin={self.margin!r}"
        return (
            f"Problem(n={self.n}, d={self.d}, classes={len(self.classes)}, lam={self.lam!r}, "
            f"{margins}, penalty={self.penalty!r}{more})"
        )

    @property
    def n(self) -> int:
        """The number of rows."""
        return self.X.shape[0]

    @property
    def d(self) -> int:
        """The number of columns."""
        return self.X.shape[1]

    @property
    def rules(self) -> Mapping[str, str]:
        """Where "source", "beta", "lam" and "margins" came from. Empty unless `from_rules` made this."""
        return dict(self._rules)

    @property
    def similar(self) -> Mask | None:
        """For each listed pair, whether it is similar. None without a list."""
        return None if self.pairs is None else arguments.frozen(self.pair_set.similar(*self.terms.indices()))

    @property
    def constraints(self) -> tuple[tuple[Floats, float], ...]:
        """The pairs (A, b)."""
        return tuple(zip(self.feasible.A, self.feasible.b.tolist(), strict=True))

    @property
    def is_default(self) -> bool:
        """Whether this is Problem (1) as the paper has it: the hinge on all pairs, with its weights."""
        return _departure(self) is None

    @property
    def extension(self) -> str | None:
        """A part of this problem that Problem (1) has in none of its forms, as a message would name it."""
        if not isinstance(self.terms, PairTerms):
            return self.terms.description
        if isinstance(self.loss_function, DistanceLoss):
            return f"the loss {self.loss_name!r}"
        if not isinstance(self.penalty_function, Squared | Norm):
            return f"the penalty {self.penalty_function.name!r}"
        return None if self.feasible.is_whole_cone else self.feasible.description

    @property
    def lists_every_alpha(self) -> bool:
        """Whether a term that a witness does not list has α = 0. Otherwise it has α = ℓ′(r)."""
        loss = self.loss_function
        needs_exact_G = not self.penalty_function.takes_cone_multiplier
        return isinstance(loss, DistanceLoss) or (needs_exact_G and not loss.rational)

    @cached
    def terms(self) -> Terms:
        """The owner of the terms whose losses are summed."""
        kept = {name: getattr(self, name) for name in Keywords._fields if name != "similar"}
        return terms_of(self.X, self.codes, Keywords(similar=self._given_similar, **kept))

    @property
    def pair_set(self) -> PairTerms:
        """`terms`, for what has a meaning only with pairs."""
        if not isinstance(self.terms, PairTerms):
            raise ValueError(f"this needs pairs, and the problem has {self.terms.description}")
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
        source = arguments.frozen(np.zeros((self.d, self.d))) if self.source is None else self.source
        return named_penalty(self.penalty, self.lam, source)

    @cached
    def feasible(self) -> Feasible:
        """The owner of the set that M ranges over."""
        if self._constraint_matrices is None or self._constraint_bounds is None:
            return Feasible(self.diagonal, np.zeros((0, self.d, self.d)), np.zeros(0))
        return Feasible(self.diagonal, self._constraint_matrices, self._constraint_bounds)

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
        """L_T(M), with the pull of any target pairs, in floating point, for any (d, d) matrix."""
        return self.terms.total_loss(self.loss_function, arguments.square_matrix("M", M, self.d))

    def rough_objective(self, M: Floats) -> float:
        # Quicker than `objective`, and less accurate: see `Terms.total_loss`.
        return self.terms.total_loss(self.loss_function, M, rough=True) + self.penalty_function.value(M)

    def objective(self, M: ArrayLike) -> float:
        """F(M), in floating point. Whether M is feasible is not checked."""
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
        """A copy in which some of the constructor's arguments are replaced.

        What the new terms or the new penalty do not have, such as margins or a source, is left behind.
        """
        fields = {name: getattr(self, name) for name in KEPT}
        fields |= {"loss": self.loss_name, "similar": self._given_similar}
        for name in changes:
            arguments.choice("the name of a change", name, tuple(fields))
        for listed in set(LISTS) & set(changes) - {"targets"}:
            for name in {"similar", "weights"} - set(changes):
                if fields[listed] is not None and fields[name] is not None:
                    raise InputError(
                        f"{name} belongs to the old {listed}. Change it with them, if only to None."
                    )
        problem = Problem(**(fields | _left_behind(fields, changes) | changes))
        if "source" in changes or (problem.source is None) != (self.source is None):
            return problem
        rules = {name: "given" if name in changes else rule for name, rule in self._rules.items()}
        return problem.with_origin(self.beta, self.base_source, rules)


def _left_behind(fields: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The default of each argument that the problem lacks, before the changes or after them."""
    after = fields | changes
    defaults: dict[str, Any] = {}
    compares = Keywords(**{name: after[name] for name in LISTS}).compares
    if compares or fields["margins"] is None:
        defaults["margins"] = DEFAULT_MARGINS
    if not compares or fields["margin"] is None:
        defaults["margin"] = DEFAULT_MARGIN
    if after["targets"] is None:
        defaults["pull"] = 0.0
    if not penalties.BY_NAME[arguments.choice("penalty", after["penalty"], PENALTIES)].has_source:
        defaults["source"] = None
    return defaults


def _checked_source(source: Any, penalty: str, d: int, column_names: Any) -> Floats | None:
    if penalties.BY_NAME[penalty].has_source:
        matrix = np.eye(d) if source is None else as_source(source, feature_names=column_names)
        return arguments.source_matrix(matrix, d)
    if source is not None:
        raise InputError(
            f"The penalty {penalty!r} has no source, so the one given would be ignored. Leave it out, or "
            "choose the penalty 'squared', 'norm' or 'logdet'."
        )
    return None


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
    combinations.check_size(require_problem(problem))


def _departure(problem: Problem) -> str | None:
    """What sets the problem apart from the hinge on all pairs with the paper's weights, if anything does."""
    if problem.extension:
        return problem.extension
    if not isinstance(problem.loss_function, Hinge):
        return f"the loss {problem.loss_name!r}"
    if not isinstance(problem.terms, AllPairs):
        return problem.terms.description
    return None if problem.weights is None else "its own weights"


def require_problem_one(problem: Problem, what: str) -> None:
    """Refuse an `extension`, for `what` is written for Problem (1)."""
    if problem.extension:
        raise InputError(
            f"{what} is for Problem (1), and this problem has {problem.extension}. Give pairs, one of the "
            "hinges or the logistic loss, a penalty on M − M_S, and no constraints."
        )


def require_default(problem: Problem, what: str) -> None:
    """Refuse another loss, a list or weights, for `what` assumes the hinge on all pairs."""
    require_problem_one(problem, what)
    if found := _departure(problem):
        raise InputError(
            f"{what} is for the hinge on all pairs with the paper's weights, and this problem has {found}. "
            "Leave out loss, pairs and weights."
        )


def require_problem(problem: Any) -> Problem:
    """The argument itself, if it is a Problem."""
    if type(problem).__module__.startswith("cvxpy.") or hasattr(problem, "hinges"):
        raise InputError(
            "problem is a model in CVXPY, which has no proof. Give the mhtl_cvx.Problem that it came from, "
            "with any linear constraints as constraints=[(A, b)]."
        )
    if not isinstance(problem, Problem):
        raise InputError(
            f"problem must be a Problem, not {type(problem).__name__}. Make one with from_rules(X, y)."
        )
    return problem
