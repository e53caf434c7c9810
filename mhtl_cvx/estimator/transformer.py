"""The paper's method as a scikit-learn transformer."""

from __future__ import annotations

from typing import Any, Self

from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.clock import Clock
from mhtl_cvx.errors import InputError
from mhtl_cvx.estimator import tuning
from mhtl_cvx.estimator.base import dense
from mhtl_cvx.estimator.labelled import LabelledTransformer
from mhtl_cvx.estimator.learner import Learner
from mhtl_cvx.limits import check_list_size, check_size
from mhtl_cvx.problem import Problem
from mhtl_cvx.rules import from_rules
from mhtl_cvx.solver import check_options


class MHTL(LabelledTransformer, Learner):
    """Learn a Mahalanobis metric from a few labels and a source metric M_S, with a proof of optimality.

    Minimises over M ⪰ 0:  (2/n²) Σ_{i<j} ℓ(s_p (d_pᵀ M d_p − γ_p)) + λ ‖M − β M_S‖²_F  (see `Problem`).
    `transform` maps x to Lx, where M = LᵀL, so Euclidean distances afterwards are those of M.

    Args:
        source: "identity", "zero", "mahalanobis", a (d, d) matrix, a `Solution`, or a fitted model:
            metric-learn's, scikit-learn's NCA or another `MHTL`. A model is read and never fitted again,
            and `clone` keeps it fitted. In a parameter grid, wrap it in `sklearn.frozen.FrozenEstimator`.
        beta: the source's weight β ≥ 0, or "auto" for the β* of the paper's Problem (5). With the
            penalty "logdet", give a number.
        lam: λ > 0, or None for the paper's rule. The penalties "trace" and "logdet" have no rule.
        margins: (near, far), or None for the paper's rule.
        margin_rule: "distance" or "squared": what the rule takes its percentiles of.
        solver: the first CVXPY solver to try.
        tol: the relative gap that `fit` must prove. Otherwise it raises `NotCertifiedError`.
        time_limit: the seconds that `fit` may take, or None for no limit. One proof may come after them.
        loss: ℓ: "hinge", "squared_hinge", "smooth_hinge" or "logistic"; without `targets`, also
            "contrastive" or "itml".
        smoothing: h > 0, for "smooth_hinge" and "logistic".
        n_components: keep only this many rows of L, along the largest eigenvalues of M. The proof is about
            the full matrix, `solution_.M`: the cut one is not the optimum of its rank.
        penalty: "squared", "norm", "trace", "logdet" or "none". With "trace" and "none" there is no source
            to weigh, and `beta` stays at its default.
        diagonal: whether M must be diagonal.
        constraints: pairs (A, b), each for ⟨A, M⟩ ≤ b, with A symmetric.
        targets: k or "all", to learn from triplets in place of pairs: each row, one of its k nearest of its
            class, and a row of another class.
        margin: the margin of those triplets.
        pull: the weight of the squared distances from each row to its targets.
        weights: one number, or without `targets` also (within, between) or "balanced", which gives similar
            and dissimilar pairs half of the weight each. None is `Problem`'s default.
        spread: once λ and β are set, near is divided by √spread, and far is multiplied by it.

    Attributes:
        components_: L, (d, d) or (n_components, d). Rows of zeros pad it when M is singular.
        solution_: the `Solution`, with its bounds, its problem and `save`.
        beta_, lam_, margins_: the values that were used. With `targets`, `margins_` is None.
        n_features_in_, feature_names_in_: as everywhere in scikit-learn.
    """

    # A pickle may lack these, and `MHTLCV` takes only the last.
    targets: Any = None
    margin: float = 1.0
    pull: float = 0.0
    spread: float = 1.0
    weights: Any = None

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
        targets: Any = None,
        margin: float = 1.0,
        pull: float = 0.0,
        weights: Any = None,
        spread: float = 1.0,
    ) -> None:
        super().__init__(
            source=source,
            beta=beta,
            lam=lam,
            margins=margins,
            margin_rule=margin_rule,
            solver=solver,
            tol=tol,
            time_limit=time_limit,
            loss=loss,
            smoothing=smoothing,
            n_components=n_components,
            penalty=penalty,
            diagonal=diagonal,
            constraints=constraints,
        )
        self.targets = targets
        self.margin = margin
        self.pull = pull
        self.weights = weights
        self.spread = spread

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Solve for the rows X (n, d) and their class labels y (n,). A failure leaves the model as it was."""
        terms = {name: getattr(self, name) for name in ("targets", "margin", "pull", "spread")}
        return self._fit(X, y, **terms)

    def _fit(self, X: ArrayLike, y: ArrayLike | None, **keywords: Any) -> Self:
        """`keywords` go to `_pose`."""
        fitted, rows, y = self._begin_fit(X, y)
        n, d = rows.shape
        if self.targets is None:
            check_size(n, d)
        else:
            check_list_size(n, d, n, "target pairs")
        arguments.doubt_classes(y)
        fitted._learn(dense(rows), y=y, weights=self.weights, **keywords)
        self.__dict__ = fitted.__dict__
        return self


class MHTLCV(MHTL):
    """`MHTL` with λ and the spread chosen by cross-validation of accuracy, and then a certified solve.

    The margins and β are set once, from all the rows and the rule's λ. The folds are solved loosely and
    without a proof. The other arguments are `MHTL`'s, but for `targets`, `margin`, `pull` and `spread`.
    `time_limit` is for the search and the last solve together, and the folds are cut by `n_components` too.

    Args:
        lams: the values to try. By default seven, from a thousandth of the rule's to a thousand times it.
            With the penalties "trace" and "logdet" they must be given.
        cv: the number of stratified folds, any splitter of scikit-learn's, or pairs (train, test) of rows.
        n_neighbors: the k of k-NN.
        random_state: the seed of the folds.
        spreads: the spreads to try with each λ, such as (1, 4, 16). By default only 1.
        classifier: whose accuracy counts: "knn", or "centroid" for the nearest mean of a class.

    Attributes:
        lam_, spread_: the best setting. Of equals, λ and then the spread is nearest the middle of its grid.
            With several spreads, a setting that trails the best by at most two rows counts as its equal.
        lams_, scores_: the grid, and the mean accuracy at each value with `spread_`. It is NaN where the time
            did not suffice.
        curve_: the same with each fold's accuracy, and as `grid_accuracy` with a row for each spread.
            `mhtl_cvx.report.tuning.describe_curve` prints it.
    """

    # A pickle may lack these.
    spreads: ArrayLike | None = None
    classifier: str = "knn"

    def __init__(
        self,
        lams: ArrayLike | None = None,
        *,
        cv: Any = 3,
        n_neighbors: int = 1,
        random_state: Any = 0,
        source: Any = "identity",
        beta: float | str = "auto",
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
        weights: Any = None,
        spreads: ArrayLike | None = None,
        classifier: str = "knn",
    ) -> None:
        self.lams = lams
        self.spreads = spreads
        self.classifier = classifier
        self.cv = cv
        self.n_neighbors = n_neighbors
        self.random_state = random_state
        self.source = source
        self.beta = beta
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
        self.weights = weights

    def fit(self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """As `MHTL.fit`. `groups` (n,) goes to the splitter; with a number of folds, none splits a group."""
        return self._fit(X, y, groups=groups)

    @property
    def spread_(self) -> float:
        return self.curve_.spread

    def _pose(self, X: Floats, clock: Clock, **keywords: Any) -> Problem:
        groups = keywords.pop("groups")
        grid = None if self.lams is None else tuning.as_grid("lams", self.lams)
        if grid is None and self.penalty in ("trace", "logdet"):
            raise InputError(f"The penalty {self.penalty!r} has no rule for λ to search round. Give lams.")
        # The rule can fail, so it is not asked where neither the grid nor β needs it.
        searches_beta = isinstance(keywords["beta"], str) and self.penalty != "logdet"
        problem = from_rules(X, lam=None if grid is None or searches_beta else grid[0], **keywords)
        check_options(problem, solver=self.solver, tol=self.tol)
        self.curve_ = tuning.choose_lam(
            problem,
            grid,
            self.cv,
            self.n_neighbors,
            self.random_state,
            spreads=None if self.spreads is None else tuning.as_grid("spreads", self.spreads),
            classifier=self.classifier,
            groups=groups,
            n_components=self.n_components,
            time_limit=clock,
        )
        self.lams_ = self.curve_.lams
        self.scores_ = self.curve_.accuracy
        return self.curve_.problem
