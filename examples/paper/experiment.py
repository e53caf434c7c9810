"""One run of either table: learn the metrics on a split, and score each by 1-NN."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import mhtl_cvx as mc
from examples.paper.datasets import Rows, Split
from mhtl_cvx.rules import MARGIN_RULES

TOLERANCE = 1e-9
"""The relative gap that every solve must prove: the package's default."""


@dataclass(frozen=True)
class Proof:
    """What one solve proved: its gap as a share of F, and whether that meets the tolerance."""

    gap: float
    certified: bool

    @classmethod
    def of(cls, solution: mc.Solution) -> Proof:
        return cls(solution.gap / solution.upper if solution.upper else 0.0, solution.meets(TOLERANCE))


@dataclass(frozen=True)
class Fit:
    """One solve of the method: its 1-NN accuracy in per cent, its β, and the proven gap over F."""

    accuracy: float
    beta: float
    gap: float
    certified: bool


@dataclass(frozen=True)
class Run:
    """Each baseline's accuracy, the proof of each learned one, and the fits by margin rule and column."""

    baselines: dict[str, float]
    baseline_proofs: dict[str, Proof]
    fits: dict[str, dict[str, Fit]]

    def accuracy(self, column: str, rule: str) -> float:
        return self.baselines[column] if column in self.baselines else self.fits[rule][column].accuracy


def accuracy(train: Rows, test: Rows, *, L: np.ndarray | None = None) -> float:
    """The per cent of test rows that 1-NN gets right under M = LᵀL. A tie goes to the first training row."""
    # Mapping the differences, not the rows, keeps the ties of a grid exact, so rounding does not break them.
    differences = test.X[:, None] - train.X[None]
    mapped = differences if L is None else np.einsum("tna,ba->tnb", differences, L)
    nearest = np.einsum("tnb,tnb->tn", mapped, mapped).argmin(axis=1)
    return float(100 * np.mean(train.y[nearest] == test.y))


def fit_method(split: Split, sources: Mapping[str, Any]) -> dict[str, dict[str, Fit]]:
    """Under each margin rule: a column NAME with β* for each source, and NAME-B1 with β = 1."""
    columns = {name: {"source": source, "beta": "auto"} for name, source in sources.items()}
    columns |= {
        f"{name}-B1": {"source": source, "beta": 1} for name, source in sources.items() if name != "ZERO"
    }
    return {
        rule: {name: _fit(split, margin_rule=rule, **options) for name, options in columns.items()}
        for rule in MARGIN_RULES
    }


def fit_baselines(rows: Rows, seed: int) -> dict[str, mc.Solution]:
    """ITML and LMNN, each at its defaults. The seed is that of ITML's pairs."""
    return {
        "ITML": solution_of(mc.ITML(random_state=seed, tol=TOLERANCE), rows),
        "LMNN": solution_of(mc.LMNN(tol=TOLERANCE), rows),
    }


def solution_of(model: mc.MHTL | mc.LMNN | mc.ITML, rows: Rows) -> mc.Solution:
    """What fitting the model proves, even if that misses the tolerance. The report names any that do."""
    with warnings.catch_warnings():
        # The report counts the runs with β* = 0.
        warnings.filterwarnings("ignore", r"β\* = 0", mc.MhtlWarning)
        try:
            return model.fit(rows.X, rows.y).solution_
        except mc.NotCertifiedError as error:
            return error.solution


def _fit(split: Split, **options: Any) -> Fit:
    solution = solution_of(mc.MHTL(tol=TOLERANCE, **options), split.train)
    proof = Proof.of(solution)
    score = accuracy(split.train, split.test, L=solution.L)
    return Fit(score, solution.problem.beta, proof.gap, proof.certified)
