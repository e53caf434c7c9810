"""Why a solution is optimal, or how far it is from that."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, frozen
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.explanation.comparisons import Comparisons, examine_list, examine_targets
from mhtl_cvx.explanation.cone import cone_multiplier, eigenvalues
from mhtl_cvx.explanation.constraints import Constraint, constraints
from mhtl_cvx.explanation.examiner import Examiner
from mhtl_cvx.explanation.features import Feature, features
from mhtl_cvx.explanation.gap import ConstrainedGapTerms, GapTerms, gap_terms
from mhtl_cvx.explanation.guess import guess
from mhtl_cvx.explanation.pairs import Pairs, examine_pairs
from mhtl_cvx.explanation.table import STATUSES, VIOLATED, TermTable
from mhtl_cvx.frozen import FrozenDict
from mhtl_cvx.problem.terms import AllPairs, ListedComparisons, ListedPairs, Targets

FEW_PAIRS = 45
"""Up to so many terms, which is all the pairs of ten rows, every term is notable."""

NOTABLE = 5
"""With more terms, so many of each status are notable."""

SAMPLE = 50_000
"""Enough terms for a histogram."""

Table = Pairs | Comparisons

PASSES: dict[type, Callable[[Any, Examiner], Iterator[Table]]] = {
    AllPairs: examine_pairs,
    ListedPairs: examine_pairs,
    ListedComparisons: examine_list,
    Targets: examine_targets,
}
"""How to go through each kind of terms. Any other kind is refused."""


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """The optimality conditions of a solution, term by term and feature by feature. Rows count from 0.

    The terms come as `Pairs`, or as `Comparisons` if the problem has triplets, quadruplets or targets.
    """

    solution: Solution
    counts: Mapping[str, int]
    """How many terms are "violated", "tight" and "satisfied"."""
    notable: Table
    """The most violated terms, then the others nearest their margins; all of them, up to 45."""
    sample: Table
    """All terms, or of over 50,000 a random sample of about so many."""
    Z: Floats
    """The multiplier of M ⪰ 0, (d, d). Without a penalty it is P + θG, and for a diagonal M, diagonal."""
    M_eigenvalues: Floats
    """From the largest down, in floating point."""
    Z_eigenvalues: Floats
    """From the smallest up. At the optimum one of the two is 0 in each place."""
    gap_terms: GapTerms | ConstrainedGapTerms | None
    """None unless the penalty is the squared one."""
    features: tuple[Feature, ...]
    constraints: tuple[Constraint, ...] = ()

    def __repr__(self) -> str:
        return f"Explanation({', '.join(f'{name}={count}' for name, count in self.counts.items())})"

    @property
    def status_of(self) -> str:
        """What the status of a term or a constraint is proven of: "optimum", or without a radius only "M"."""
        return "optimum" if math.isfinite(self.solution.radius) else "M"

    @property
    def guess(self) -> Fraction | None:
        """A fraction with a small denominator in a narrow interval round F*. That F* is it is not proven."""
        return guess(self.solution)

    def blocks(self) -> Iterator[Table]:
        """Every term, a block at a time, so that there may be any number.

        They are in order, except that the triplets behind targets come one class of anchors after another.
        """
        return _blocks(self.solution)

    def pairs(self) -> Table:
        """Every term at once. A pair takes 74 bytes, and a comparison 105."""
        return TermTable.join([*self.blocks()])

    def to_dict(self) -> dict[str, Any]:
        """Plain values, with the notable terms and the matrices that the conditions are made of."""
        problem = self.solution.problem
        notable = self.notable.columns()
        matrices = {"X": problem.X, "source": problem.source, "M": self.solution.M, "Z": self.Z}
        return {
            "counts": dict(self.counts),
            "status_of": self.status_of,
            "notable": [dict(zip(notable, row, strict=True)) for row in zip(*notable.values(), strict=True)],
            "constraint_rows": [constraint._asdict() for constraint in self.constraints],
            "gap_terms": self.gap_terms and self.gap_terms._asdict(),
            "guess": None if self.guess is None else str(self.guess),
            "eigenvalues": {"M": self.M_eigenvalues.tolist(), "Z": self.Z_eigenvalues.tolist()},
            "features": [feature._asdict() for feature in self.features],
            **{name: None if matrix is None else matrix.tolist() for name, matrix in matrices.items()},
        }


def explain(solution: Solution) -> Explanation:
    """Show why `solution` is optimal: its terms, constraints and multipliers, eigenvalues, gap and features.

    A pair is violated (r > 0) or satisfied (r < 0) at the optimum where |r(M)| > radius · ‖d‖², which is
    decided exactly. For a triplet or a quadruplet, ‖d‖² is summed over its two pairs. Any other term is
    tight: on its margin, or too near it to tell.

    Where the radius is infinite, a status is that of M, and is not proven of the optimum. A term is then
    tight if |r(M)| is at most a millionth of the margin.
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
    for terms in _blocks(solution):
        counts += np.bincount(terms.status_code, minlength=len(STATUSES))
        notable.append(_notable(terms, most))
        sample.append(terms.take(np.flatnonzero(rng.random(len(terms)) < SAMPLE / total)))

    Z, Z_eigenvalues = cone_multiplier(solution)
    return Explanation(
        solution=solution,
        counts=FrozenDict(zip(STATUSES, counts.tolist(), strict=True)),
        notable=_notable(TermTable.join(notable), most),
        sample=TermTable.join(sample),
        Z=frozen(Z),
        M_eigenvalues=frozen(eigenvalues(solution.witness.L)),
        Z_eigenvalues=frozen(Z_eigenvalues),
        gap_terms=gap_terms(solution),
        features=features(solution),
        constraints=constraints(solution),
    )


def _blocks(solution: Solution) -> Iterator[Table]:
    terms = solution.problem.terms
    if type(terms) not in PASSES:
        raise InputError(f"explain cannot go through {terms.description}. Give pairs or comparisons.")
    return PASSES[type(terms)](terms, Examiner(solution))


def _notable(terms: Table, most: int) -> Table:
    """The first of each status. A term without weight does nothing, and comes last."""
    chosen = []
    for code in range(len(STATUSES)):
        members = np.flatnonzero(terms.status_code == code)
        size = np.abs(terms.residual[members])
        rank = np.where(terms.weight[members] > 0, -size if code == VIOLATED else size, np.inf)
        if len(members) > most:
            near = rank <= np.partition(rank, most)[most]
            members = members[near]
            rank = rank[near]
        chosen.append(members[np.argsort(rank, kind="stable")[:most]])
    return terms.take(np.concatenate(chosen))
