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
from mhtl_cvx.certificate import smooth, symmetric
from mhtl_cvx.certificate.dyadic import Dyadic, squared_distance
from mhtl_cvx.certificate.hinges import Signs, active_hinges
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.certificate.rounding import sqrt_up
from mhtl_cvx.certificate.sums import centred_data, weighted_sums
from mhtl_cvx.certificate.symmetric import inner, squared_norm
from mhtl_cvx.frozen import cached
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.blocks import Mask

OBJECTIVE_FLOOR = 1e-6
"""Below this share of the problem's `scale`, an objective counts as 0 and the tolerance becomes absolute."""

NORM_BITS = 1200
"""The roots in the bounds for penalty="norm" are enclosed more tightly than the smallest tolerance."""

ENCLOSURE, ENCLOSURE_BITS = Fraction(1, 10**36), (192, 512, 2048)
"""The logistic loss is enclosed to this share of F, with the first of these precisions that is enough."""

NO_PAIRS = arguments.frozen(np.zeros((0, 2), dtype=np.intp))


@dataclass(frozen=True, eq=False)
class Witness:
    """M = LᵀL, Z = RᵀR, and α on the listed pairs. Any other pair has α = ℓ′(r_p(M)), which is 0 at a kink.

    `pairs` has rows (i, j), or for a problem with a list, rows (place,). With `alike`, a listed pair stands
    for every pair whose two rows equal its own, in values and labels.
    """

    L: Dyadic
    R: Dyadic
    pairs: Indices
    alpha: Dyadic
    alike: bool = False

    def __post_init__(self) -> None:
        """Refuse what would make the bounds false, whoever made it. `counts` checks the rest."""
        i, j = self.pairs[:, 0], self.pairs[:, -1] + (self.pairs.shape[1] == 1)
        if not ((i >= 0) & (i < j)).all() or _repeats(i * (j.max(initial=0) + 1) + j):
            raise ValueError("a witness lists each pair once, with 0 ≤ i < j")
        if self.alpha.shape != i.shape or self.alpha.ints.min(initial=0) < 0:
            raise ValueError("a witness has one α ≥ 0 for each listed pair")
        for array in (self.L.ints, self.R.ints, self.pairs, self.alpha.ints):
            arguments.frozen(array)

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.__post_init__()

    def counts(self, problem: Problem) -> Indices:
        """How many pairs each listed one stands for. ValueError if the witness does not suit the problem."""
        if problem.loss_function.top == 1 and np.any((self.alpha - Dyadic.of(1.0)).ints > 0):
            raise ValueError("a witness has one α in [0, 1] for each listed pair")
        if self.pairs.shape[1] != (2 if problem.pairs is None else 1):
            raise ValueError("a witness names a pair by its rows, or in a list by its place")
        if not self.alike:
            return np.ones(len(self.pairs), dtype=np.intp)
        kinds = np.sort(problem.all_pairs.kinds[self.pairs], axis=1)
        if _repeats(kinds @ [problem.n, 1]):
            raise ValueError("a witness lists each kind of pair once")
        return problem.all_pairs.alike_counts(*self.pairs.T)

    def written_out(self, problem: Problem) -> Witness:
        """The same witness, with every pair listed for itself."""
        if not self.alike:
            return self
        pairs, like = problem.all_pairs.alike(*self.pairs.T)
        return Witness(self.L, self.R, pairs, self.alpha[like])


def _repeats(values: ArrayLike) -> bool:
    ordered = np.sort(values)
    return bool((ordered[1:] == ordered[:-1]).any())


@dataclass(frozen=True)
class Terms:
    """The four numbers that the bounds are made of: exact, or if logistic, moved to the safe side."""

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
    loss: Fraction
    triangle: Dyadic
    """That of `scatter`."""
    weight: Fraction
    """G = Σ w_p α_p s_p d_p d_pᵀ is `weight` times `scatter`."""
    offset: Fraction
    """Σ w_p (α_p s_p γ_p + ℓ*(α_p)), or more."""
    error: Fraction = Fraction(0)
    """A bound on the error of G, in the Frobenius norm."""

    @staticmethod
    def of(problem: Problem, witness: Witness) -> PairSums:
        X, L, keys, counts = centred_data(problem), witness.L, witness.pairs, witness.counts(problem)
        _require_width(L, problem)
        Y, w = X @ L.T, problem.pair_set.weight
        if problem.loss_function.smooth:
            signs = Signs(problem, Y, Y)
            for bits in ENCLOSURE_BITS:
                sums = _smooth_sums(problem, witness, X, signs, bits)
                if sums._is_sharp():
                    break
            return sums
        active = active_hinges(problem, X, Y, Y, keys)
        departure = witness.alpha - Dyadic.of(active.listed)
        scatter, margin = weighted_sums(problem, X, keys, departure * counts)
        loss, offset = inner(active.scatter, L.gram) - active.margin.total(), (active.margin + margin).total()
        trimmed = _only(witness, counts, departure.ints != 0)
        return PairSums(problem, trimmed, w * loss, active.scatter + scatter, w, w * offset)

    @property
    def M(self) -> Dyadic:
        return _full(self.witness.L.gram)

    @property
    def scatter(self) -> Dyadic:
        return _full(self.triangle)

    @cached
    def _source(self) -> Dyadic:
        return Dyadic.of(symmetric.upper(self.problem.source))

    @cached
    def _shift(self) -> Fraction:
        return symmetric.squared_distance(self.witness.L.gram, self._source)

    def _is_sharp(self) -> bool:
        """Whether the error of G is too small to matter. This only chooses the precision."""
        if self.error == 0:
            return True
        lam, sizes = Fraction(self.problem.lam), map(squared_norm, (self.witness.L.gram, self._source))
        _, upper = Terms(self.loss, self._shift, Fraction(0), Fraction(0)).interval(self.problem)
        reach = sum(map(sqrt_up, (*sizes, upper / lam))) + upper / lam
        return self.error * (reach + self.error / lam) <= ENCLOSURE * upper

    def terms(self, R: Dyadic) -> Terms:
        _require_width(R, self.problem)
        (p, q), Z = self.weight.as_integer_ratio(), R.upper_product(R)
        c = H_squared = Fraction(0)
        for part, times in symmetric.parts(len(Z)):
            H = self.triangle[part] * p - Z[part] * q  # H times the denominator is dyadic.
            c += times * H.dot(self._source[part])
            H_squared += times * H.dot(H)
        c, H_squared = c / q - self.offset, H_squared / q**2
        if self.error:
            c -= self.error * sqrt_up(squared_norm(self._source))
            H_squared += self.error * (2 * sqrt_up(H_squared) + self.error)
        return Terms(self.loss, self._shift, c, H_squared)


def _require_width(factor: Dyadic, problem: Problem) -> None:
    """The triangle of a single column would broadcast, and the sums over it would be wrong."""
    if factor.shape[1:] != (problem.d,):
        raise ValueError("a witness's factors have one column for each of X")


def _full(triangle: Dyadic) -> Dyadic:
    return Dyadic(symmetric.full(triangle.ints), triangle.exponent)


def _only(witness: Witness, counts: Indices, needed: Mask) -> Witness:
    alike = bool(np.any(counts[needed] > 1))
    if needed.all() and alike == witness.alike:
        return witness
    return Witness(witness.L, witness.R, witness.pairs[needed], witness.alpha[needed], alike)


def _smooth_sums(problem: Problem, witness: Witness, X: Dyadic, signs: Signs, bits: int) -> PairSums:
    """The offset is ⟨G, M⟩ less the loss, plus the shortfalls ℓ(r) + ℓ*(α) − αr. Unlisted pairs have none."""
    loss, pair_set = problem.loss_function, problem.pair_set
    keys, counts, M = witness.pairs, witness.counts(problem), witness.L.gram
    scatter, total, error = Dyadic.of(0.0), Interval.of(0), Fraction(0)
    for batch in smooth.contributing(problem, signs):
        factors = Dyadic.of(pair_set.factors(*batch.T))
        part = smooth.losses(loss, smooth.residuals(problem, signs, batch), factors, bits)
        scatter += weighted_sums(problem, X, batch, part.slopes)[0]
        total, error = total + part.total, error + part.error

    r, factors = smooth.residuals(problem, signs, keys), Dyadic.of(pair_set.factors(*keys.T)) * counts
    listed, denominator = smooth.losses(loss, r, factors, bits), smooth.denominator(loss)
    departure = witness.alpha * denominator - listed.slopes
    scatter += weighted_sums(problem, X, keys, departure * counts)[0]
    shortfall = listed.total + smooth.conjugates(loss, witness.alpha, factors, bits)
    shortfall -= (factors * witness.alpha * r).total()

    w, weight = pair_set.weight, pair_set.weight / denominator.total()
    longest = squared_distance(problem.X.max(axis=0), problem.X.min(axis=0))
    error = w * (error + listed.error) * longest
    product = weight * inner(scatter, M) + (error and error * sqrt_up(squared_norm(M)))  # At least ⟨G, M⟩.
    offset = product + w * (shortfall.high - total.low)
    trimmed = _only(witness, counts, (departure.ints != 0) | (listed.error > 0))
    return PairSums(problem, trimmed, w * total.high, scatter, weight, offset, error)


def evaluate(problem: Problem, witness: Witness) -> tuple[Terms, Witness]:
    """The terms, and the same witness without the listed pairs whose α is the default anyway."""
    sums = PairSums.of(problem, witness)
    return sums.terms(witness.R), sums.witness


def enclosed_loss(problem: Problem, M: ArrayLike) -> Interval:
    """L_T(M) for any (d, d) matrix of doubles, PSD and symmetric or not. It is a point unless logistic."""
    X, exact = centred_data(problem), Dyadic.of(arguments.square_matrix("M", M, problem.d))
    pair_set, total = problem.pair_set, Interval.of(0)
    if not problem.loss_function.smooth:
        active = active_hinges(problem, X, X, X @ exact, NO_PAIRS)
        return Interval.of(pair_set.weight * (_full(active.scatter).dot(exact) - active.margin.total()))
    signs = Signs(problem, X, X @ exact)
    for batch in smooth.contributing(problem, signs):
        r, factors = smooth.residuals(problem, signs, batch), Dyadic.of(pair_set.factors(*batch.T))
        total += smooth.losses(problem.loss_function, r, factors, ENCLOSURE_BITS[0]).total
    return total * pair_set.weight


def exact_loss(problem: Problem, M: ArrayLike) -> Fraction:
    """The same, for a loss that is rational."""
    loss = enclosed_loss(problem, M)
    if loss.low != loss.high:
        raise ValueError("the logistic loss has no exact value")
    return loss.low


def exact_objective(problem: Problem, M: ArrayLike) -> tuple[Fraction, Fraction]:
    """An interval round F(M) for any (d, d) matrix of doubles. Where that is rational, it is a point."""
    loss, lam = enclosed_loss(problem, M), Fraction(problem.lam)
    shift = squared_distance(arguments.square_matrix("M", M, problem.d), problem.source)
    if problem.penalty == "squared" or shift == 0:
        return loss.low + lam * shift, loss.high + lam * shift
    root = sqrt_up(shift, NORM_BITS)
    return loss.low + lam * shift / root, loss.high + lam * root


def allowed_gap(problem: Problem, upper: Fraction | float, tol: float) -> Fraction:
    """tol · max(upper, 1e-6 · scale): the widest interval that meets the tolerance."""
    return Fraction(tol) * max(Fraction(upper), Fraction(OBJECTIVE_FLOOR) * Fraction(problem.scale))
