"""The parameters of the paper's method, and the problem that they pose."""

from __future__ import annotations

import warnings
from typing import Any

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.clock import Clock
from mhtl_cvx.errors import MhtlWarning
from mhtl_cvx.estimator.base import CertifiedMetric, _distance
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.penalties import BY_NAME, PENALTIES
from mhtl_cvx.problem.source_models import as_source
from mhtl_cvx.rules import from_rules

__all__ = ["Learner", "_distance"]  # A stored `get_metric()` may name `_distance` here.


class Learner(CertifiedMetric):
    """An estimator without its `fit`. `MHTL` describes the parameters."""

    _source_parameter = "source"

    # A pickle may lack these.
    loss: str = "hinge"
    smoothing: float = 1.0
    penalty: str = "squared"
    diagonal: bool = False
    constraints: Any = ()

    def __init__(
        self,
        *,
        source: Any = "identity",
        beta: float | str = "auto",
        lam: float | None = None,
        margins: tuple[float, float] | None = None,
        margin_rule: str = "distance",
        solver: str = "SCS",
        tol: float = 1e-9,
        time_limit: float | None = None,
        loss: str = "hinge",
        smoothing: float = 1.0,
        n_components: int | None = None,
        penalty: str = "squared",
        diagonal: bool = False,
        constraints: Any = (),
    ) -> None:
        self.source = source
        self.beta = beta
        self.lam = lam
        self.margins = margins
        self.margin_rule = margin_rule
        self.solver = solver
        self.tol = tol
        self.time_limit = time_limit
        self.loss = loss
        self.smoothing = smoothing
        self.n_components = n_components
        self.penalty = penalty
        self.diagonal = diagonal
        self.constraints = constraints

    def _learn(self, X: Floats, **supervision: Any) -> None:
        """Solve, and set the fitted attributes. `supervision` goes to `from_rules`."""
        clock = Clock.of(self.time_limit)
        self._check_n_components(X.shape[1])
        passed_on = ("margins", "margin_rule", "loss", "smoothing", "penalty", "diagonal", "constraints")
        problem = self._pose(
            X,
            clock,
            source=as_source(self.source, feature_names=getattr(self, "feature_names_in_", None)),
            beta=self._beta(),
            **{name: getattr(self, name) for name in passed_on},
            **supervision,
        )
        self._doubt_beta(problem)
        self._solve(problem, solver=self.solver, tol=self.tol, time_limit=clock)
        self.beta_, self.lam_, self.margins_ = problem.beta, problem.lam, problem.margins

    def _doubt_beta(self, problem: Problem) -> None:
        if isinstance(self.beta, str) and problem.beta == 0 and problem.base_source.any():
            warnings.warn(
                "β* = 0, so the source is discarded: it sets only the margins and lam that were left to the "
                "rules. Pass beta=1 to keep it.",
                MhtlWarning,
                stacklevel=5,  # The caller of `fit`.
            )

    def _beta(self) -> float | str:
        """`beta`, except that its default asks for nothing where the penalty has no source to weigh."""
        has_source = BY_NAME[arguments.choice("penalty", self.penalty, PENALTIES)].has_source
        is_default = isinstance(self.beta, str) and self.beta == "auto"
        return 1.0 if is_default and not has_source else self.beta

    def _pose(self, X: Floats, clock: Clock, **keywords: Any) -> Problem:
        """The problem, with its λ. `clock` is for any search that finding it takes."""
        return from_rules(X, lam=self.lam, **keywords)
