"""Seeded neighbours of Problem (1): every kind of term, loss, penalty and feasible set, in any combination.

The data, the sources and the margins are those of `generator.py` for the small problems, and those of
`ordinary.py` for the ordinary ones. Constraints are drawn round a metric that meets them all.
"""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import Any

import numpy as np

import mhtl_cvx as mc
from benchmarks import generator, ordinary
from mhtl_cvx.problem.losses import LOSSES, RESIDUAL_LOSSES

TERMS = ("all pairs", "listed pairs", "triplets", "quadruplets", "targets")
PENALTIES = ("squared", "trace", "logdet", "none")
FEASIBLE = ("cone", "cone", "diagonal", "constraints", "both")
CONSTRAINTS = ("trace", "entry", "distance", "groups", "indefinite", "equality")

MOST_TERMS = 500_000
"""The limit where every α is listed. Target pairs with the other losses may have more triplets."""

EQUALITY_WIDTH = 1e-6
"""The two halves of an equality are this share of its size apart."""


def small(seed: int) -> tuple[mc.Problem, dict[str, Any]]:
    """The problem with this seed, and the kinds that it was drawn from."""
    base, drawn = generator.generate(seed)
    rng = np.random.default_rng([3, seed])
    problem, kinds = _neighbour(base, rng, rows_a_point=base.n / 2)
    return problem, drawn | kinds


def of_ordinary_size(seed: int, folder: Path | None = None) -> tuple[mc.Problem, dict[str, Any]]:
    """Likewise. `folder` has the paper's data."""
    base, drawn = ordinary.generate(seed, folder)
    rng = np.random.default_rng([4, seed])
    problem, kinds = _neighbour(base, rng, rows_a_point=50)
    if problem.penalty_function.has_lam:
        problem = problem.with_changes(lam=_typical_lam(problem) * drawn["factor"])
    return problem, drawn | kinds


def _neighbour(
    base: mc.Problem, rng: np.random.Generator, rows_a_point: float
) -> tuple[mc.Problem, dict[str, str]]:
    """Draws again where the package refuses the parts, or where they make Problem (1) itself."""
    while True:
        kinds = {"terms": TERMS, "penalty": PENALTIES, "feasible": FEASIBLE}
        drawn = {name: str(rng.choice(options)) for name, options in kinds.items()}
        has_pairs = drawn["terms"].endswith("pairs")
        drawn["loss"] = str(rng.choice(("hinge", "hinge", *(LOSSES if has_pairs else RESIDUAL_LOSSES))))
        is_old = has_pairs and drawn["loss"] in RESIDUAL_LOSSES
        if is_old and (drawn["penalty"], drawn["feasible"]) == ("squared", "cone"):
            continue
        try:
            with warnings.catch_warnings(action="ignore", category=mc.MhtlWarning):
                problem = mc.Problem(base.X, base.y, **_keywords(base, drawn, rng, rows_a_point))
        except mc.InputError:
            continue
        if len(problem.terms) <= MOST_TERMS or not problem.lists_every_alpha:
            return problem, drawn


def _keywords(
    base: mc.Problem, drawn: dict[str, str], rng: np.random.Generator, rows_a_point: float
) -> dict[str, Any]:
    margin = max(base.margins)
    count = max(int(np.exp(rng.uniform(np.log(base.n / 2), np.log(base.n * rows_a_point)))), 1)
    keywords = _terms(base, drawn["terms"], count, rng)
    keywords |= {"loss": drawn["loss"], "penalty": drawn["penalty"], "lam": base.lam}
    if drawn["loss"] in ("smooth_hinge", "logistic"):
        keywords["smoothing"] = margin * 10 ** rng.uniform(-3, 0.5)
    keywords["diagonal"] = drawn["feasible"] in ("diagonal", "both")
    if drawn["penalty"] in ("squared", "logdet"):
        source = _definite(base.source) if drawn["penalty"] == "logdet" else base.source
        keywords["source"] = np.diag(source.diagonal()) if keywords["diagonal"] else source
    if drawn["feasible"] in ("constraints", "both"):
        keywords["constraints"] = _constraints(base, margin, rng)
    return keywords


def _terms(base: mc.Problem, kind: str, count: int, rng: np.random.Generator) -> dict[str, Any]:
    weights = 10 ** rng.uniform(-2, 1, count) / rng.choice([1, count]) if rng.random() < 0.5 else None
    if kind == "all pairs":
        return {"margins": base.margins}
    if kind == "listed pairs":
        return {"margins": base.margins, "pairs": rng.integers(base.n, size=(count, 2)), "weights": weights}
    margin = max(base.margins) * rng.choice([1, 1, 1, 0.1, 0])
    if kind == "targets":
        share = rng.choice([0, 0.1, 0.5, 0.5])
        if share == 0:
            return {"targets": int(rng.integers(1, 4)), "margin": margin}
        return {"targets": int(rng.integers(1, 4)), "margin": margin, "pull": share, "weights": 1 - share}
    i, k = rng.integers(base.n, size=(2, count))
    j = _partners(base, i, rng, same_class=True)
    if kind == "triplets":
        rows = [i, j, _partners(base, i, rng, same_class=False)]
    else:
        rows = [i, j, k, _partners(base, k, rng, same_class=False)]
    return {kind: np.column_stack(rows), "margin": margin, "weights": weights}


def _partners(base: mc.Problem, rows: np.ndarray, rng: np.random.Generator, same_class: bool) -> np.ndarray:
    """Of that kind where a few draws find one. The rest stand for wrong labels."""
    partners = rng.integers(base.n, size=len(rows))
    for _ in range(20):
        wrong = (base.codes[partners] == base.codes[rows]) != same_class
        partners[wrong] = rng.integers(base.n, size=wrong.sum())
    return partners


def _definite(source: np.ndarray) -> np.ndarray:
    """The source if it is clearly positive definite, and otherwise one with the same diagonal scale."""
    sizes = np.sqrt(np.abs(source.diagonal()))
    sizes[sizes == 0] = 1
    is_definite = np.linalg.eigvalsh(source / np.outer(sizes, sizes))[0] > 1e-13
    return source if is_definite else np.diag(sizes**2)


def _constraints(base: mc.Problem, margin: float, rng: np.random.Generator) -> list[tuple[np.ndarray, float]]:
    spread = base.X.std(axis=0)
    spread[np.ptp(base.X, axis=0) == 0] = 1
    inside = np.diag(margin / base.d / spread**2 * 10 ** rng.uniform(-2, 0.5))
    constraints = []
    for kind in rng.choice(CONSTRAINTS, int(rng.choice([1, 2, 3, 5, 20]))):
        A = _constraint_matrix(kind, base, spread, rng)
        value = float(np.vdot(A, inside))
        size = float(np.vdot(np.abs(A), inside)) or 1.0
        if kind == "equality":
            constraints += [(sign * A, sign * value + size * EQUALITY_WIDTH / 2) for sign in (1, -1)]
        else:
            constraints.append((A, value + size * 10 ** rng.uniform(-3, 0)))
    return constraints


def _constraint_matrix(kind: str, base: mc.Problem, spread: np.ndarray, rng: np.random.Generator) -> Any:
    X = base.X
    if kind in ("trace", "equality") and rng.random() < 0.5:
        return np.eye(base.d)
    if kind == "trace":
        return np.diag(spread**2)
    if kind == "entry":
        return np.diag(np.arange(base.d) == rng.integers(base.d)) * rng.choice([-1.0, 1.0])
    if kind == "groups":  # The distance between the means of two groups, as fairness would bound it.
        first, second = np.array_split(rng.permutation(base.n), 2)
        difference = X[first].mean(axis=0) - X[second].mean(axis=0)
        return np.outer(difference, difference)
    if kind == "indefinite":
        A = rng.normal(size=(base.d, base.d))
        return (A + A.T) * np.outer(spread, spread)
    difference = np.subtract(*X[rng.choice(base.n, 2, replace=False)])
    return np.outer(difference, difference) * rng.choice([-1.0, 1.0])


def _typical_lam(problem: mc.Problem) -> float:
    """One at which the penalty is about as large as the loss, at a metric that suits the margins."""
    if problem.penalty == "logdet":
        return problem.scale / problem.d
    size = problem.terms.margin_unit / (2 * problem.X.var(axis=0).sum())
    if problem.penalty == "trace":
        return problem.scale / (size * problem.d)
    return problem.scale / max(size**2 * problem.d, float(np.sum(problem.source**2)))
