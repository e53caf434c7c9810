"""The options that pose a problem: their help, which of them go together, and the problem they make."""

from __future__ import annotations

import os
import re
import warnings
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Context

from mhtl_cvx.cli.options import DataOptions, existing_file, panel_option
from mhtl_cvx.errors import InputError, MhtlWarning

if TYPE_CHECKING:
    from mhtl_cvx.certificate.solution import Solution
    from mhtl_cvx.data import Dataset
    from mhtl_cvx.problem import Problem

PROBLEM = "Problem"
NEIGHBOURS = "Triplets, constraints, LMNN and ITML"

PRESET_OPTIONS = {
    "lmnn": ("--targets", "--regularization", "--diagonal", "--constraints"),
    "itml": ("--pairs", "--gamma", "--source", "--margins", "--diagonal", "--constraints"),
}
"""What each preset leaves open. It settles the rest of the problem."""

PRIORS = {"identity": "identity", "covariance": "covariance", "mahalanobis": "covariance"}
"""ITML's prior, by the name that --source gives it."""

NEEDS = {
    "--margin": ("--triplets", "--targets"),
    "--pull": ("--targets",),
    "--weight": ("--targets",),
    "--regularization": ("--preset lmnn",),
    "--gamma": ("--preset itml",),
}
"""Each of these options has a meaning only beside one of those."""

EXCLUDES = {
    ("--pairs", "--targets"): "Give one of them",
    ("--triplets", "--targets"): "Give one of them",
    ("--weights", "--pairs"): "It is for all pairs. Give the file a column weight",
    ("--weights", "--triplets"): "It is for all pairs. Give the file a column weight",
    ("--weights", "--targets"): "It is for all pairs. Give one number as --weight",
    ("--weights", "--balanced"): "Each sets the weights. Give one of them",
    ("--balanced", "--triplets"): "It is for pairs. Leave it out",
    ("--balanced", "--targets"): "It is for pairs. Leave it out",
    ("--spread", "--triplets"): "It is for pairs. Give a wider --margin",
    ("--spread", "--targets"): "It is for pairs. Give a wider --margin",
    ("--margins", "--triplets"): "It is for pairs. Give one number as --margin",
    ("--margins", "--targets"): "It is for pairs. Give one number as --margin",
    ("--margin-rule", "--triplets"): "It is for pairs. Leave it out",
    ("--margin-rule", "--targets"): "It is for pairs. Leave it out",
}
"""Two options that do not go together, and what to do."""


@dataclass(frozen=True)
class ProblemOptions:
    """The parameters of the problem, or the rules or the preset that choose them."""

    context: Context
    """Typer fills it in. It tells an option that was typed from its default."""
    source: Annotated[
        str,
        panel_option(
            PROBLEM,
            "NAME|FILE",
            "The source metric: identity (default), zero, mahalanobis, a certificate, whose preparation is "
            "then applied to DATA, or a file with a d × d matrix (FILE:NAME picks a variable or sheet).",
        ),
    ] = "identity"
    beta: Annotated[
        str, panel_option(PROBLEM, "B|auto", "The weight of the source; auto finds the best one. Default: 1.")
    ] = "1"
    lam: Annotated[
        str | None,
        panel_option(
            PROBLEM,
            "L|cv",
            "The weight of the penalty; in solve, cv cross-validates it. Default: by the paper's rule.",
        ),
    ] = None
    margins: Annotated[
        tuple[float, float] | None,
        panel_option(
            PROBLEM,
            "NEAR FAR",
            "The squared distance wanted within a class (at most) and between classes (at least). "
            "Default: by the margin rule.",
        ),
    ] = None
    margin_rule: Annotated[
        str,
        panel_option(
            PROBLEM,
            "R",
            "The margins are the 5th and 95th percentiles of the source's: distance (default) or squared.",
        ),
    ] = "distance"
    spread: Annotated[
        str,
        panel_option(
            PROBLEM,
            "S|cv",
            "Once λ and β are set, divide near and multiply far by the root of this. In solve, cv "
            "cross-validates 1, 4 and 16, and λ too unless --lam gives it. Default: 1.",
        ),
    ] = "1"
    penalty: Annotated[
        str,
        panel_option(
            PROBLEM,
            "P",
            "squared (default), as in the paper's proofs; norm, as it is printed; trace or logdet, which "
            "need --lam; or none.",
        ),
    ] = "squared"
    loss: Annotated[
        str,
        panel_option(
            PROBLEM,
            "NAME",
            "hinge (default), squared_hinge, smooth_hinge or logistic; for pairs also contrastive or itml.",
        ),
    ] = "hinge"
    smoothing: Annotated[
        float, panel_option(PROBLEM, "H", "The width of smooth_hinge and logistic. Default: 1.")
    ] = 1.0
    weights: Annotated[
        tuple[float, float] | None,
        panel_option(
            PROBLEM,
            "WITHIN BETWEEN",
            "The weight of each pair within a class, and between two. Default: 2/n².",
        ),
    ] = None
    balanced: Annotated[
        bool,
        panel_option(PROBLEM, None, "Give similar and dissimilar pairs half the weight each.", "--balanced"),
    ] = False
    targets: Annotated[
        str | None,
        panel_option(
            NEIGHBOURS,
            "K|all",
            "Each row's K nearest of its class, or all of them, should be nearer than every row of another.",
        ),
    ] = None
    margin: Annotated[
        float, panel_option(NEIGHBOURS, "GAP", "By how much, with --triplets or --targets. Default: 1.")
    ] = 1.0
    pull: Annotated[
        float, panel_option(NEIGHBOURS, "P", "The weight of the targets' own squared distances. Default: 0.")
    ] = 0.0
    weight: Annotated[
        float | None,
        panel_option(NEIGHBOURS, "W", "The weight of each of the m triplets of --targets. Default: 1/m."),
    ] = None
    diagonal: Annotated[bool, panel_option(NEIGHBOURS, None, "Learn a diagonal M.", "--diagonal")] = False
    constraints: Annotated[
        str | None,
        panel_option(
            NEIGHBOURS,
            "FILE",
            "Keep each trace(A M) at most b: an NPZ or MAT file with A (k × d × d) and b. M is the metric of "
            "the prepared columns.",
        ),
    ] = None
    preset: Annotated[
        str | None,
        panel_option(
            NEIGHBOURS,
            "lmnn|itml",
            "Pose metric-learn's problem. lmnn takes --targets K (default 3). itml takes --pairs (default "
            "all), its prior as --source, and its bounds as --margins.",
        ),
    ] = None
    regularization: Annotated[
        float,
        panel_option(NEIGHBOURS, "MU", "LMNN's weight of the pull; the triplets get 1 − MU. Default: 0.5."),
    ] = 0.5
    gamma: Annotated[float, panel_option(NEIGHBOURS, "G", "ITML's weight of the slacks. Default: 1.")] = 1.0

    def check(self, data: DataOptions) -> None:
        """Refuse, before any file is read, options that do not go together."""
        given = self._typed(data)
        if self.preset is not None:
            self._check_preset(given)
        for (option, other), remedy in EXCLUDES.items():
            if option in given and other in given:
                raise InputError(f"{option} does not go with {other}. {remedy}.")
        present = [*given, f"--preset {self.preset}"]
        for option, partners in NEEDS.items():
            if option in given and not any(partner in present for partner in partners):
                raise InputError(
                    f"{option} has no meaning without {' or '.join(partners)}. Add that, or leave it out."
                )
        if self.lam == "cv" and self.penalty in ("trace", "logdet", "none"):
            remedy = "Leave --lam out" if self.penalty == "none" else "Give a number as --lam"
            raise InputError(
                f"--lam cv searches round the rule's λ, and --penalty {self.penalty} has no rule. {remedy}."
            )
        if self.spread == "cv" and self.penalty == "none":
            raise InputError(
                "--spread cv needs a penalty, and --penalty none has none. Give a number as --spread."
            )
        if self.smoothing != 1:
            from mhtl_cvx.problem.losses import SMOOTHED  # Only here, since it brings in SciPy.

            if self.loss not in SMOOTHED:
                raise InputError(
                    f"--smoothing has no effect on the loss {self.loss}. "
                    f"Give --loss {' or '.join(SMOOTHED)}, or leave it out."
                )

    @property
    def cross_validates(self) -> bool:
        return "cv" in (self.lam, self.spread)

    def grids(self) -> dict[str, Any]:
        """What cross-validation is to try, as keywords of `choose_lam`."""
        from mhtl_cvx.estimator.tuning import SPREADS

        return {
            "lams": None if self.lam is None or self.lam == "cv" else [_number("--lam", self.lam, "cv")],
            "spreads": SPREADS if self.spread == "cv" else [_number("--spread", self.spread, "cv")],
        }

    def was_typed(self, name: str) -> bool:
        """Whether the command's parameter `name` was on the command line, even with its default."""
        origin = self.context.get_parameter_source(name)
        return origin is not None and origin.name == "COMMANDLINE"

    def _typed(self, data: DataOptions) -> list[str]:
        """The options on the command line that shape the problem, even those typed with their defaults."""
        names = [name for name in ("pairs", "triplets") if getattr(data, name) is not None]
        names += [field.name for field in fields(self) if self.was_typed(field.name)]
        return ["--" + name.replace("_", "-") for name in names]

    def _check_preset(self, given: list[str]) -> None:
        if self.preset not in PRESET_OPTIONS:
            raise InputError(f"--preset must be {' or '.join(PRESET_OPTIONS)}, not {self.preset!r}.")
        left_open = PRESET_OPTIONS[self.preset]
        for option in given:
            if option not in ("--preset", *left_open):
                raise InputError(
                    f"{option} does not go with --preset {self.preset}, which takes only "
                    f"{', '.join(left_open)}. Leave it out, or pose the problem without the preset."
                )
        if self.targets == "all":
            raise InputError("--preset lmnn needs a number of neighbours, not all. Give --targets K.")

    @property
    def files(self) -> list[Path]:
        """The files that `build` reads, for `output.check_outputs`."""
        return existing_file(self.source) + existing_file(self.constraints)

    def load(self, data: DataOptions) -> Dataset:
        """The data, in the source's coordinates if that is a certificate, unless too large to solve."""
        for_targets = self.targets is not None or self.preset == "lmnn"
        return data.load(solvable=True, for_targets=for_targets, prepared_as=self._certificate)

    def build(self, dataset: Dataset, *, lam: float | None = None) -> Problem:
        """The problem on `dataset`. `lam` stands in for --lam.

        Where cross-validation follows, λ is still the rule's, and the margins are not spread yet.
        """
        from mhtl_cvx.arguments import doubt_classes

        if dataset.y is not None:
            doubt_classes(dataset.y)
        feasible = {"diagonal": self.diagonal, "constraints": self._constraints(dataset)}
        if self.preset is None:
            return self._by_rules(dataset, lam, feasible)
        problem = self._lmnn(dataset) if self.preset == "lmnn" else self._itml(dataset)
        return problem.with_changes(**feasible)

    def _by_rules(self, dataset: Dataset, lam: float | None, feasible: dict[str, Any]) -> Problem:
        from mhtl_cvx.rules import from_rules

        if self.lam is not None and self.lam != "cv":
            lam = _number("--lam", self.lam, "cv")
        return from_rules(
            dataset.X,
            dataset.y,
            beta="auto" if self.beta == "auto" else _number("--beta", self.beta, "auto"),
            source=self._source(dataset),
            lam=lam,
            margins=self.margins,
            margin_rule=self.margin_rule,
            spread=1.0 if self.cross_validates else _number("--spread", self.spread, "cv"),
            margin=self.margin,
            penalty=self.penalty,
            loss=self.loss,
            smoothing=self.smoothing,
            **self._terms(dataset),
            **feasible,
        )

    def _terms(self, dataset: Dataset) -> dict[str, Any]:
        """The keywords of `from_rules` that say which terms there are, and weigh them."""
        if pairs := dataset.pairs:
            if self.balanced and pairs.weights is not None:
                raise InputError(
                    f"--balanced sets the weights, and {pairs.name} has its own. Delete those, or leave "
                    "it out."
                )
            weights = "balanced" if self.balanced else pairs.weights
            return {"pairs": pairs.pairs, "similar": pairs.similar, "weights": weights}
        if triplets := dataset.triplets:
            return {triplets.keyword: triplets.rows, "weights": triplets.weights}
        if self.targets is not None:
            targets = "all" if self.targets == "all" else _target_count(self.targets)
            return {"targets": targets, "pull": self.pull, "weights": self.weight}
        return {"weights": "balanced" if self.balanced else self.weights}

    def _lmnn(self, dataset: Dataset) -> Problem:
        from mhtl_cvx.presets import lmnn_problem

        count = {} if self.targets is None else {"n_neighbors": _target_count(self.targets)}
        return lmnn_problem(dataset.X, dataset.y, regularization=self.regularization, **count)

    def _itml(self, dataset: Dataset) -> Problem:
        from mhtl_cvx.presets import itml_problem

        terms = self._terms(dataset)
        if terms["weights"] is not None:
            raise InputError(
                "--preset itml gives every pair the weight --gamma, and the pairs have weights. Delete "
                "those, or give --loss itml --penalty logdet --lam 1 in place of the preset."
            )
        prior = PRIORS.get(self.source) or self._source(dataset)
        return itml_problem(
            dataset.X, terms.get("pairs"), terms.get("similar"), prior, self.gamma, self.margins, y=dataset.y
        )

    def _constraints(self, dataset: Dataset) -> list[tuple[Any, float]]:
        import numpy as np

        from mhtl_cvx.data import read_constraints

        if self.constraints is None:
            return []
        d = dataset.X.shape[1]
        constraints = read_constraints(self.constraints, size=d)
        on_trace_alone = all(np.array_equal(A, A[0, 0] * np.eye(d)) for A, _ in constraints)
        if dataset.preprocessing.components is not None and not on_trace_alone:
            warnings.warn(
                f"{self.constraints} is taken to be about the principal axes, not the columns of DATA. To "
                "constrain the columns, solve without PCA.",
                MhtlWarning,
                stacklevel=2,
            )
        return constraints

    @cached_property
    def _certificate(self) -> Solution | None:
        """The source, verified, if it is a certificate. No matrix file begins as a JSON object does."""
        if not os.path.isfile(self.source):
            return None
        from mhtl_cvx.certificate.solution import load
        from mhtl_cvx.rules import SOURCES

        if self.source in SOURCES:
            return None
        with open(self.source, "rb") as stream:
            is_json = re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"', stream.read(4096))
        return load(self.source) if is_json else None

    def _source(self, dataset: Dataset) -> Any:
        from mhtl_cvx.data import read_matrix
        from mhtl_cvx.rules import SOURCES

        if self.source in SOURCES:
            return self.source
        if self._certificate is not None:
            return self._certificate.M
        if not self.files and not os.path.exists(self.source):
            raise InputError(f"--source {self.source} is neither a file nor one of {', '.join(SOURCES)}.")
        if dataset.preprocessing.components is not None:
            warnings.warn(
                f"--pca finds new axes for DATA, and {self.source} does not say which axes it is on. If it "
                "was learned on other data, save that solve with --out and give the certificate as --source.",
                MhtlWarning,
                stacklevel=2,
            )
        return read_matrix(self.source, size=dataset.X.shape[1], names=dataset.feature_names)


def _number(option: str, given: str, word: str) -> float:
    try:
        return float(given)
    except ValueError:
        raise InputError(f"{option} must be a number or {word}, not {given!r}.") from None


def _target_count(given: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", given):
        raise InputError(f"--targets must be a whole number of at least 1, or all, not {given!r}.")
    return int(given)
