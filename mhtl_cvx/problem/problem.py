"""Problem (1) of the paper."""

from __future__ import annotations

import math
import operator
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats, Indices
from mhtl_cvx.errors import InputError
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem.losses import Hinge, Loss
from mhtl_cvx.problem.pairs import AllPairs
from mhtl_cvx.problem.source_models import as_source

PENALTIES = ("squared", "norm")

DIRECT_ENTRIES = 2**19
"""Up to this many entries of x_i − x_j, the loss is summed from the differences, which rounds least."""

LARGEST_OBJECTIVE = 1e305
"""Bounds are reported as doubles, so the objective at the source has to fit in one."""


class Problem:
    """Minimise over M ⪰ 0:  F(M) = (2/n²) Σ_{i<j} [s_p (d_pᵀ M d_p − γ_p)]₊ + λ ‖M − M_S‖²_F.

    For the pair p = (i, j), d_p = x_i − x_j. If the labels agree, s_p = +1 and γ_p = near; otherwise
    s_p = −1 and γ_p = far. With `penalty="norm"` the norm is not squared, as the paper prints it.

    Args:
        X: the examples, (n, d).
        y: their labels, (n,), of any type that can be compared for equality.
        source: M_S: a symmetric (d, d) matrix, which need not be PSD, or a `Solution` or a fitted model
            that has one. The default is the identity.
        lam: λ > 0.
        margins: (near, far), with near ≥ 0 and far > 0.
        penalty: "squared" or "norm".

    A problem is immutable and owns copies of its arrays. `from_rules` also sets `beta`, `base_source`
    (`source` is their product) and `rules`, which says where each parameter came from.
    """

    X: Floats
    y: NDArray[Any]
    codes: Indices
    classes: tuple[Any, ...]
    source: Floats
    lam: float
    margins: tuple[float, float]
    penalty: str
    beta: float
    base_source: Floats
    _rules: dict[str, str]

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        source: Any = None,
        lam: float = 1.0,
        margins: tuple[float, float] = (1.0, 2.0),
        penalty: str = "squared",
    ) -> None:
        data = arguments.data_matrix(X)
        d, names = data.shape[1], getattr(X, "columns", None)
        matrix = np.eye(d) if source is None else as_source(source, feature_names=names)
        checked = Problem.unchecked(
            data,
            y,
            arguments.source_matrix(matrix, d),
            arguments.number("lam", lam, positive=True),
            arguments.margin_pair(margins),
            arguments.choice("penalty", penalty, PENALTIES),
        )
        checked._check_range()
        self.__setstate__(checked.__getstate__())

    @staticmethod
    def unchecked(
        X: Floats, y: Any, source: Floats, lam: float, margins: tuple[float, float], penalty: str
    ) -> Problem:
        """From values that are known to be valid, however large. It takes the arrays over."""
        y, codes, classes = arguments.labels(y, len(X))
        data = {"X": X, "y": y, "codes": codes, "classes": classes}
        parameters = {"source": source, "lam": lam, "margins": margins, "penalty": penalty}
        return _made_of({**data, **parameters, "beta": 1.0, "base_source": source, "_rules": {}})

    def _check_range(self) -> None:
        spread = np.ptp(self.X, axis=0)
        with np.errstate(over="ignore"):
            size = spread @ np.abs(self.source) @ spread + self._penalty(np.zeros_like(self.source))
        if not size < LARGEST_OBJECTIVE:
            raise InputError("X, source and lam together overflow the objective. Rescale them.")

    def with_origin(self, beta: float, base_source: Floats, rules: Mapping[str, str]) -> Problem:
        """A copy that says where its parameters came from. `source` must be `beta` times `base_source`."""
        origin = {"beta": beta, "base_source": base_source, "_rules": dict(rules)}
        return _made_of(self.__getstate__() | origin)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "pair_set"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in state.values():
            if isinstance(value, np.ndarray):
                arguments.frozen(value)
        vars(self).update(state)

    def __setattr__(self, name: str, value: Any = None) -> NoReturn:
        raise AttributeError(f"A Problem is immutable. For another {name}, use problem.with_changes(...).")

    __delattr__ = __setattr__

    def __repr__(self) -> str:
        return (
            f"Problem(n={self.n}, d={self.d}, classes={len(self.classes)}, lam={self.lam!r}, "
            f"margins={self.margins!r}, penalty={self.penalty!r})"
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

    @cached
    def pair_set(self) -> AllPairs:
        """The pairs, with their signs, margins and weights."""
        return AllPairs.of(self.X, self.codes, self.margins)

    @property
    def loss_function(self) -> Loss:
        return Hinge()

    def loss(self, M: ArrayLike) -> float:
        """L_T(M), in floating point, for any (d, d) matrix."""
        M, pairs = arguments.square_matrix("M", M, self.d), self.pair_set
        if len(pairs) * self.d <= DIRECT_ENTRIES:
            parts = iter([pairs.take(*pairs.indices()).with_rows().residuals(M)])
        else:
            parts = (r for _, _, r in pairs.residuals(M))
        return float(pairs.weight) * float(sum(self.loss_function.value(r).sum() for r in parts))

    def objective(self, M: ArrayLike) -> float:
        """F(M), in floating point. Whether M is PSD is not checked."""
        return self.loss(M) + self._penalty(arguments.square_matrix("M", M, self.d))

    def _penalty(self, M: Floats) -> float:
        norm = math.hypot(*(M - self.source).flat)
        return self.lam * norm * (norm if self.penalty == "squared" else 1.0)

    def replace(self, i: int, x: ArrayLike, label: Any) -> Problem:
        """Tⁱ: example i becomes (x, label), and the parameters stay. The label may be new."""
        try:
            row = range(self.n)[operator.index(i)]
        except (TypeError, IndexError):
            raise InputError(f"i must be a row number from 0 to {self.n - 1}, not {i!r}.") from None
        point = np.atleast_1d(arguments.real_array("x", x))
        if point.shape != (self.d,):
            raise InputError(f"x has shape {point.shape}. Give one row of {self.d} value(s).")
        if self.y.dtype == np.float32 and isinstance(label, float):
            label = np.float32(label)  # So that 0.2 names the class that prints as 0.2.
        X, y = self.X.copy(), self.y.astype(object)
        X[row], y[row] = point, label
        return self.with_changes(X=X, y=y)

    def with_changes(self, **changes: Any) -> Problem:
        """A copy in which some of X, y, source, lam, margins and penalty are replaced."""
        fields = {name: getattr(self, name) for name in ("X", "y", "source", "lam", "margins", "penalty")}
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


def require_problem(problem: Any) -> Problem:
    """The argument itself, if it is a Problem."""
    if not isinstance(problem, Problem):
        raise InputError(
            f"problem must be a Problem, not {type(problem).__name__}. Make one with from_rules(X, y)."
        )
    return problem
