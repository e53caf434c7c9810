"""The loss of the multiples βM_S of a source, and the complexity C(βM_S) that the rule for β minimises."""

from __future__ import annotations

import heapq
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError
from mhtl_cvx.factors import graded_spectrum
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem.problem import Problem
from mhtl_cvx.problem.terms import PairTerms
from mhtl_cvx.problem.terms.blocks import distance_factors
from mhtl_cvx.problem.terms.comparisons import ComparisonTerms

PERCENTILES = (5, 95)

INDEFINITE = 1e-7
"""A negative eigenvalue of the source above this share of the largest is more than rounding."""

CLOSE_ENOUGH = 1e-13
"""The search for β ends when no interval can hold a C that is lower by this share."""

MOST_CUTS = 1200
"""The search for β takes about forty cuts, and never more than these."""

CHUNK = 2**20
"""How many distances or breakpoints are worked on at once."""

HELD_COMPARISONS = 2**23
"""Up to this many, their values under the source are kept between passes. That takes 64 MiB."""


class SourceDistances:
    """d_pᵀ M_S d_p for every pair, the similar ones first."""

    def __init__(self, problem: Problem, source: Floats) -> None:
        problem.terms.check_size(columns=1)  # One number is held for each pair, however wide X is.
        distances = problem.pair_set.sorted_distances(_embed(problem.X, source))
        self.all = distances.values
        self.same, self.different = np.split(self.all, [len(distances.similar_factors)])
        self.factors = distances.similar_factors, distances.dissimilar_factors

    def margins(self, rule: str) -> tuple[float, float]:
        values = np.sqrt(self.all) if rule == "distance" else self.all.copy()
        near, far = np.percentile(values, PERCENTILES, overwrite_input=True)
        return float(near), float(far)


class _Lines(NamedTuple):
    """Some terms, whose residuals at βM_S are lines in β: r = β · rise − sign · margin."""

    sign: int
    margin: float
    rise: Floats
    factors: Any

    def residuals(self, beta: float) -> Floats:
        return beta * self.rise - self.sign * self.margin


class ScaledLoss(ABC):
    """L_T(βM_S) as a function of β ≥ 0. It is convex."""

    pull = 0.0
    """⟨P, M_S⟩: the pull of the target pairs at β = 1."""

    def __init__(self, problem: Problem, source: Floats) -> None:
        self.problem = problem
        self.weight = float(problem.terms.weight)
        self.norm = frobenius(source)

    @abstractmethod
    def _lines(self) -> Iterator[_Lines]:
        """Every term once, in chunks."""

    def __call__(self, beta: float) -> float:
        loss = self.problem.loss_function
        total = sum(
            (lines.factors * loss.of(lines).value(lines.residuals(beta))).sum() for lines in self._lines()
        )
        return float(self.weight * total) + beta * self.pull

    def tangent(self, beta: float) -> tuple[float, float, float]:
        """The value, with a tangent in β: its slope, and its value at 0, which a subtraction would lose."""
        sums = np.zeros(3)
        for lines in self._lines():
            loss = self.problem.loss_function.of(lines)
            r = lines.residuals(beta)
            alpha = loss.slope(r)
            at_zero = alpha * (-lines.sign * lines.margin) - loss.conjugate(alpha)
            sums += [(lines.factors * part).sum() for part in (loss.value(r), alpha * lines.rise, at_zero)]
        value, slope, origin = (self.weight * sums).tolist()
        return value + beta * self.pull, slope + self.pull, origin


class _PairLoss(ScaledLoss):
    def __init__(self, problem: Problem, source: Floats, distances: SourceDistances) -> None:
        super().__init__(problem, source)
        self.distances = distances

    def _lines(self) -> Iterator[_Lines]:
        held = self.distances
        kinds = [*zip((1, -1), self.problem.margins, (held.same, held.different), held.factors, strict=True)]
        for start in range(0, len(held.all), CHUNK):
            chunk = slice(start, start + CHUNK)
            for sign, margin, distances, factors in kinds:
                yield _Lines(sign, margin, sign * distances[chunk], factors[chunk])


class _ComparisonLoss(ScaledLoss):
    def __init__(self, problem: Problem, source: Floats, terms: ComparisonTerms) -> None:
        super().__init__(problem, source)
        terms.check_size(columns=1)
        self.margin = terms.margin
        # With no margin, a residual is the rise itself, and keeps its digits however small the distances are.
        self.terms = replace(terms, X=_embed(problem.X, source), margin=0.0)
        self.pull = float(np.trace(self.terms.linear_part))
        self.held = list(self._computed()) if len(terms) <= HELD_COMPARISONS else None

    def _lines(self) -> Iterator[_Lines]:
        return self._computed() if self.held is None else iter(self.held)

    def _computed(self) -> Iterator[_Lines]:
        points = self.terms.centred
        for batch in self.terms.batches(*distance_factors(points, points)):
            yield _Lines(1, -self.margin, batch.r, batch.weighed(np.ones(1)))


def scaled_loss(problem: Problem, source: Floats, distances: SourceDistances | None = None) -> ScaledLoss:
    """The problem's loss at the multiples of `source`. Give its pairs' `distances` if they are known."""
    terms = problem.terms
    if isinstance(terms, PairTerms):
        return _PairLoss(problem, source, distances or SourceDistances(problem, source))
    if isinstance(terms, ComparisonTerms):
        return _ComparisonLoss(problem, source, terms)
    raise InputError(f"The rules cannot take {terms.description}. Give lam, and a number for beta.")


def _embed(X: Floats, source: Floats) -> Floats:
    """Points whose Euclidean distances are those of X under the source."""
    diagonal = np.diag(source)
    if np.array_equal(source, np.eye(len(source))):
        return X
    X = X - X[0]  # An offset would cost digits in the product.
    if np.array_equal(source, np.diag(diagonal.clip(0))):
        return X * np.sqrt(diagonal)
    spectrum = graded_spectrum(source, INDEFINITE)
    if spectrum.is_psd(INDEFINITE):
        return (X * spectrum.units) @ (spectrum.vectors * np.sqrt(spectrum.values.clip(0)))
    least = spectrum.values[0]
    raise InputError(
        f"source is not positive semidefinite (it has the eigenvalue {least:.3g}), so the rules have no "
        "distances to work from. Give lam, margins and a number for beta (--lam, --margins, --beta)."
    )


def complexity_curve(loss: ScaledLoss, lam: float) -> _HingeCurve | _Curve:
    if isinstance(loss, _PairLoss) and loss.problem.is_default:
        return _HingeCurve(loss, lam)
    return _Curve(loss, lam)


class _Curve:
    """C(βM_S) = √(L_T(βM_S)/λ) + β‖M_S‖_F for any loss, at the price of a pass for each β."""

    def __init__(self, loss: ScaledLoss, lam: float) -> None:
        self.loss = loss
        self.lam = lam

    def _of(self, beta: float, loss: float) -> float:
        return math.sqrt(max(loss, 0) / self.lam) + beta * self.loss.norm

    def __call__(self, betas: Floats) -> Floats:
        values = [self._of(beta, self.loss(beta)) for beta in betas.flat]
        return np.reshape(values, betas.shape)

    def minimiser(self) -> float:
        """By branch and bound. L_T is convex in β, so it is above its tangents at the ends of an interval.

        With those in its place C is concave on each side of their crossing, so only there can it be lower.
        """
        tangents: dict[float, tuple[float, float, float]] = {}

        def tried(beta: float) -> tuple[float, float]:
            tangents[beta] = self.loss.tangent(beta)
            return self._of(beta, tangents[beta][0]), beta

        def bounded(a: float, b: float) -> tuple[float, float, float, float]:
            _, fall, high = tangents[a]
            _, rise, low = tangents[b]
            cut = (high - low) / (rise - fall) if rise > fall else a
            # The loss is never below 0, which adds a corner where the falling tangent gets there.
            cut = min(cut, -high / fall) if fall < 0 else cut
            return self._of(cut, high + fall * cut) if a < cut < b else math.inf, a, cut, b

        best = tried(0.0)
        if math.isinf(best[0]):  # The loss "itml" is infinite where a dissimilar pair is at distance 0.
            best = tried(1.0)
        if math.isinf(best[0]):
            raise InputError(
                "The loss is infinite at every multiple of the source, so no beta is best. Give a positive "
                "definite source, or a number for beta (--beta B)."
            )
        best = min(best, tried(end := best[0] / (self.loss.norm or math.inf)))
        intervals = [bounded(0.0, end)]
        for _ in range(MOST_CUTS):
            bound, a, cut, b = heapq.heappop(intervals)
            if not bound < best[0] * (1 - CLOSE_ENOUGH):
                break
            best = min(best, tried(cut))
            heapq.heappush(intervals, bounded(a, cut))
            heapq.heappush(intervals, bounded(cut, b))
        return best[1]


class _HingeCurve:
    """C(βM_S) = √(L_T(βM_S)/λ) + β‖M_S‖_F at many β, from one sort. For the default problem."""

    def __init__(self, loss: _PairLoss, lam: float) -> None:
        self.loss = loss
        self.lam = lam
        self.margins = loss.problem.margins
        self.distances = distances = loss.distances
        distances.same.sort()
        distances.different.sort()
        self.largest_same = _running_sum(distances.same[::-1])
        self.smallest_different = _running_sum(distances.different)

    def __call__(self, betas: Floats) -> Floats:
        near, far = self.margins
        distances = self.distances
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            too_far = len(distances.same) - np.searchsorted(distances.same, near / betas, side="right")
            too_near = np.searchsorted(distances.different, far / betas)
        loss = (betas * self.largest_same[too_far] - near * too_far).clip(0)
        loss += (far * too_near - betas * self.smallest_different[too_near]).clip(0)
        return np.sqrt(self.loss.weight * loss / self.lam) + betas * self.loss.norm

    def minimiser(self) -> float:
        """C is concave between the breakpoints γ_p / d_pᵀM_S d_p, so one of them, or 0, is the minimum."""
        best = 0.0
        least = self(np.zeros(1))[0]
        kinds = zip((1, -1), self.margins, (self.distances.same, self.distances.different), strict=True)
        for sign, margin, distances in kinds:
            for start in range(0, len(distances), CHUNK):
                with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
                    q = distances[start : start + CHUNK]
                    betas = margin / q
                    # Rounding must not leave the hinge active: the root would magnify that.
                    active = np.flatnonzero(sign * (q - margin / betas) > 0)
                    betas[active] = np.nextafter(betas[active], -sign * np.inf)
                    betas = betas[betas * self.loss.norm < least]
                values = self(betas)
                if len(values) and values.min() < least:
                    best = float(betas[values.argmin()])
                    least = values.min()
        return best


def _running_sum(values: Floats) -> Floats:
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums
