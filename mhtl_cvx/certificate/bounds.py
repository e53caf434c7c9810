"""The bounds on F* that a witness proves, evaluated exactly and quickly.

`checker.py` states the mathematics and is the other implementation. The tests hold the two equal.
"""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.hinges import ActiveHinges, active_hinges, centred_data, weighted_sums
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.problem import Problem

OBJECTIVE_FLOOR = 1e-6
"""Below this share of the larger margin, an objective counts as 0 and the tolerance becomes absolute."""

NORM_BITS = 1200
"""The roots in the bounds for penalty="norm" are enclosed more tightly than the smallest tolerance."""

NO_PAIRS = arguments.frozen(np.zeros((0, 2), dtype=np.intp))


@dataclass(frozen=True, eq=False)
class Witness:
    """M = LᵀL, Z = RᵀR, and α on the listed pairs. Any other pair has α = 1 if r_p(M) > 0, else 0.

    With `alike`, a listed pair stands for every pair whose two rows equal its own, in values and labels.
    """

    L: Dyadic
    R: Dyadic
    pairs: Indices
    alpha: Dyadic
    alike: bool = False

    def __post_init__(self) -> None:
        """Refuse what would make the bounds false, whoever made it."""
        i, j = self.pairs.T
        if not np.all((i >= 0) & (i < j)) or len(np.unique(i * (j.max(initial=0) + 1) + j)) != len(i):
            raise ValueError("a witness lists each pair once, with 0 ≤ i < j")
        excess = self.alpha - Dyadic.of(1.0)
        if self.alpha.shape != i.shape or np.any(self.alpha.ints < 0) or np.any(excess.ints > 0):
            raise ValueError("a witness has one α in [0, 1] for each listed pair")
        for array in (self.L.ints, self.R.ints, self.pairs, self.alpha.ints):
            arguments.frozen(array)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def counts(self, problem: Problem) -> Indices:
        """How many pairs each listed one stands for."""
        if not self.alike:
            return np.ones(len(self.pairs), dtype=np.intp)
        kinds = np.sort(problem.pair_set.kinds[self.pairs], axis=1)
        if len(np.unique(kinds @ [problem.n, 1])) != len(kinds):
            raise ValueError("a witness lists each kind of pair once")
        return problem.pair_set.alike_counts(*self.pairs.T)

    def written_out(self, problem: Problem) -> Witness:
        """The same witness, with every pair listed for itself."""
        if not self.alike:
            return self
        pairs, like = problem.pair_set.alike(*self.pairs.T)
        return Witness(self.L, self.R, pairs, self.alpha[like])


@dataclass(frozen=True)
class Terms:
    """The four exact numbers that the bounds are made of."""

    loss: Fraction
    shift: Fraction
    """‖M − M_S‖²."""
    c: Fraction
    H_squared: Fraction

    def interval(self, problem: Problem) -> tuple[Fraction, Fraction]:
        """lower ≤ F* ≤ upper."""
        lam, zero = Fraction(problem.lam), Fraction(0)
        if problem.penalty == "squared":
            return max(zero, self.c - self.H_squared / (4 * lam)), self.loss + lam * self.shift
        lower = self.c * lam / max(lam, sqrt_up(self.H_squared, NORM_BITS))
        return max(zero, lower), self.loss + lam * sqrt_up(self.shift, NORM_BITS)

    def proves_lower(self, problem: Problem, claim: Fraction) -> bool:
        if problem.penalty == "squared" or claim <= 0:
            return claim <= self.interval(problem)[0]
        return claim <= self.c and claim**2 * self.H_squared <= (Fraction(problem.lam) * self.c) ** 2

    def proves_upper(self, problem: Problem, claim: Fraction) -> bool:
        if problem.penalty == "squared":
            return claim >= self.interval(problem)[1]
        return claim >= self.loss and ((claim - self.loss) / Fraction(problem.lam)) ** 2 >= self.shift


@dataclass(frozen=True, eq=False)
class PairSums:
    """All that the pairs add to a proof. It depends on L and α alone, so one pass serves any number of R."""

    problem: Problem
    witness: Witness
    """The given one, without the listed pairs whose α is the default anyway."""
    M: Dyadic
    loss: Fraction
    scatter: Dyadic
    """Σ α_p s_p d_p d_pᵀ."""
    margin: Fraction
    """Σ α_p s_p γ_p."""

    @staticmethod
    def of(problem: Problem, witness: Witness) -> PairSums:
        X, L, pairs, counts = centred_data(problem), witness.L, witness.pairs, witness.counts(problem)
        Y, M = X @ L.T, L.T @ L
        active = active_hinges(problem, X, Y, Y, pairs)
        departure = witness.alpha - Dyadic.of(active.listed)
        scatter, margin = weighted_sums(problem, X, pairs, departure * counts)
        needed = departure.ints != 0
        trimmed = Witness(
            L, witness.R, pairs[needed], witness.alpha[needed], bool(np.any(counts[needed] > 1))
        )
        sums = active.scatter + scatter, (active.margin + margin).total()
        return PairSums(problem, trimmed, M, _loss(problem, active, M), *sums)

    def terms(self, R: Dyadic) -> Terms:
        source, w = Dyadic.of(self.problem.source), self.problem.pair_set.weight
        H = self.scatter * w.numerator - (R.T @ R) * w.denominator  # H times the denominator is dyadic.
        return Terms(
            loss=self.loss,
            shift=_squared_norm(self.M - source),
            c=(H * source).total() / w.denominator - w * self.margin,
            H_squared=_squared_norm(H) / w.denominator**2,
        )


def evaluate(problem: Problem, witness: Witness) -> tuple[Terms, Witness]:
    """The terms, and the same witness without the listed pairs whose α is the default anyway."""
    sums = PairSums.of(problem, witness)
    return sums.terms(witness.R), sums.witness


def _loss(problem: Problem, active: ActiveHinges, M: Dyadic) -> Fraction:
    return problem.pair_set.weight * ((active.scatter * M).total() - active.margin.total())


def _squared_norm(A: Dyadic) -> Fraction:
    return (A * A).total()


def exact_loss(problem: Problem, M: ArrayLike) -> Fraction:
    """L_T(M) for any (d, d) matrix of doubles, PSD and symmetric or not."""
    X, exact = centred_data(problem), Dyadic.of(arguments.square_matrix("M", M, problem.d))
    return _loss(problem, active_hinges(problem, X, X, X @ exact, NO_PAIRS), exact)


def exact_objective(problem: Problem, M: ArrayLike) -> tuple[Fraction, Fraction]:
    """An interval round F(M) for any (d, d) matrix of doubles. For the squared penalty it is a point."""
    loss, lam = exact_loss(problem, M), Fraction(problem.lam)
    shift = _squared_norm(Dyadic.of(arguments.square_matrix("M", M, problem.d)) - Dyadic.of(problem.source))
    if problem.penalty == "squared" or shift == 0:
        return loss + lam * shift, loss + lam * shift
    root = sqrt_up(shift, NORM_BITS)
    return loss + lam * shift / root, loss + lam * root


def allowed_gap(problem: Problem, upper: Fraction | float, tol: float) -> Fraction:
    """tol · max(upper, 1e-6 · max(margins)): the widest interval that meets the tolerance."""
    return Fraction(tol) * max(Fraction(upper), Fraction(OBJECTIVE_FLOOR) * Fraction(max(problem.margins)))
