"""Why a solution is optimal, or how far it is from that."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, frozen
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.explanation.features import Feature, features
from mhtl_cvx.explanation.gap import GapTerms, gap_terms
from mhtl_cvx.explanation.pairs import STATUSES, VIOLATED, Examiner, Pairs
from mhtl_cvx.frozen import FrozenDict

FEW_PAIRS = 45
"""Up to so many pairs, which is all those of ten rows, every pair is notable."""

NOTABLE = 5
"""With more pairs, so many of each status are notable."""

SAMPLE = 50_000
"""Enough pairs for a histogram."""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The optimality conditions of a solution, pair by pair and feature by feature. Rows count from 0."""

    solution: Solution
    counts: Mapping[str, int]
    """How many pairs are "violated", "tight" and "satisfied"."""
    notable: Pairs
    """The most violated pairs, then the others nearest their margins; all of them, up to 45."""
    sample: Pairs
    """All pairs, or of over 50,000 a random sample of about so many."""
    Z: Floats
    """The multiplier of M ⪰ 0, (d, d)."""
    M_eigenvalues: Floats
    """From the largest down, in floating point."""
    Z_eigenvalues: Floats
    """From the smallest up. At the optimum one of the two is 0 in each place."""
    gap_terms: GapTerms | None
    """None unless the penalty is the squared one."""
    features: tuple[Feature, ...]

    def __repr__(self) -> str:
        return f"Explanation({', '.join(f'{name}={count}' for name, count in self.counts.items())})"

    def blocks(self) -> Iterator[Pairs]:
        """Every pair, in order and a block at a time, so that there may be any number."""
        return iter(Examiner(self.solution))

    def pairs(self) -> Pairs:
        """Every pair at once. Each takes 74 bytes."""
        return Pairs.join([*self.blocks()])

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with the notable pairs and the matrices that the conditions are made of."""
        problem = self.solution.problem
        notable = self.notable.columns()
        matrices = {"X": problem.X, "source": problem.source, "M": self.solution.M, "Z": self.Z}
        return {
            "counts": dict(self.counts),
            "notable": [dict(zip(notable, row, strict=True)) for row in zip(*notable.values(), strict=True)],
            "gap_terms": self.gap_terms and self.gap_terms._asdict(),
            "eigenvalues": {"M": self.M_eigenvalues.tolist(), "Z": self.Z_eigenvalues.tolist()},
            "features": [feature._asdict() for feature in self.features],
            **{name: matrix.tolist() for name, matrix in matrices.items()},
        }


def explain(solution: Solution) -> Explanation:
    """Show why `solution` is optimal: its pairs and multipliers, eigenvalues, gap and features.

    A pair is violated (r_p > 0) or satisfied (r_p < 0) at the optimum where |r_p(M)| > radius · ‖d_p‖², which
    is decided exactly. Any other is tight: on its margin, or too near it to tell. The norm penalty has no
    radius, so all its pairs are tight.
    """
    if not isinstance(solution, Solution):
        raise InputError(
            f"solution must be a Solution, not {type(solution).__name__}. Give the result of solve or load, "
            "or model.solution_."
        )

    total = len(solution.problem.terms)
    rng = np.random.default_rng(0)
    most = total if total <= FEW_PAIRS else NOTABLE
    counts = np.zeros(len(STATUSES), dtype=np.int64)
    notable = []
    sample = []
    for pairs in Examiner(solution):
        counts += np.bincount(pairs.status_code, minlength=len(STATUSES))
        notable.append(_notable(pairs, most))
        sample.append(pairs.take(np.flatnonzero(rng.random(len(pairs)) < SAMPLE / total)))

    witness = solution.witness
    return Explanation(
        solution=solution,
        counts=FrozenDict(zip(STATUSES, counts.tolist(), strict=True)),
        notable=_notable(Pairs.join(notable), most),
        sample=Pairs.join(sample),
        Z=frozen(symmetric.full(witness.R.gram.floats())),
        M_eigenvalues=frozen(_eigenvalues(witness.L)),
        Z_eigenvalues=frozen(_eigenvalues(witness.R)[::-1]),
        gap_terms=gap_terms(solution),
        features=features(solution),
    )


def _notable(pairs: Pairs, most: int) -> Pairs:
    """The first of each status. A pair without weight does nothing, and comes last."""
    chosen = []
    for code in range(len(STATUSES)):
        members = np.flatnonzero(pairs.status_code == code)
        size = np.abs(pairs.residual[members])
        rank = np.where(pairs.weight[members] > 0, -size if code == VIOLATED else size, np.inf)
        if len(members) > most:
            near = rank <= np.partition(rank, most)[most]
            members = members[near]
            rank = rank[near]
        chosen.append(members[np.argsort(rank, kind="stable")[:most]])
    return pairs.take(np.concatenate(chosen))


def _eigenvalues(factor: Dyadic) -> Floats:
    """Those of factorᵀ factor, from the largest down."""
    power = factor.magnitude()
    values = np.linalg.svd(factor.scaled(-power).floats(), compute_uv=False) if len(factor) else np.zeros(0)
    with np.errstate(over="ignore"):
        return np.pad(np.ldexp(values, power) ** 2, (0, factor.shape[1] - len(values)))
