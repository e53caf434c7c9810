"""The loss of the multiples βM_S of a source, and the complexity C(βM_S) that the rule for β minimises."""

from __future__ import annotations

import heapq
import math
from collections.abc import Iterator

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.errors import InputError
from mhtl_cvx.factors import graded_spectrum
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem.problem import Problem

PERCENTILES = (5, 95)

INDEFINITE = 1e-7
"""A negative eigenvalue of the source above this share of the largest is more than rounding."""

CLOSE_ENOUGH = 1e-13
"""The search for β ends when no interval can hold a C that is lower by this share."""

MOST_CUTS = 1200
"""The search for β takes about forty cuts, and never more than these."""

CHUNK = 2**20
"""How many distances or breakpoints are worked on at once."""


class SourceDistances:
    """d_pᵀ M_S d_p for every pair, the similar ones first."""

    def __init__(self, problem: Problem, source: Floats) -> None:
        problem.terms.check_size(columns=1)  # One number is held for each pair, however wide X is.
        self.problem = problem
        self.weight = float(problem.terms.weight)
        self.norm = frobenius(source)
        distances = problem.terms.sorted_distances(_embed(problem.X, source))
        self.all = distances.values
        self.same, self.different = np.split(self.all, [len(distances.similar_factors)])
        self.factors = distances.similar_factors, distances.dissimilar_factors

    def margins(self, rule: str) -> tuple[float, float]:
        values = np.sqrt(self.all) if rule == "distance" else self.all.copy()
        near, far = np.percentile(values, PERCENTILES, overwrite_input=True)
        return float(near), float(far)

    def scale(self, margins: tuple[float, float]) -> float:
        ratio = max(margins) / max(self.problem.margins)
        return self.problem.scale * ratio**self.problem.loss_function.degree

    def _terms(
        self, beta: float, margins: tuple[float, float]
    ) -> Iterator[tuple[Floats, Floats, Floats, float]]:
        """In chunks: r_p at βM_S, the factors, and the slope and the value at 0 of r_p as a line in β."""
        kinds = [*zip((1, -1), margins, (self.same, self.different), self.factors, strict=True)]
        for start in range(0, len(self.all), CHUNK):
            for sign, margin, distances, factors in kinds:
                rise = sign * distances[start : start + CHUNK]
                yield beta * rise - sign * margin, factors[start : start + CHUNK], rise, -sign * margin

    def loss(self, margins: tuple[float, float], beta: float = 1.0) -> float:
        """L_T(βM_S)."""
        value = self.problem.loss_function.value
        return float(self.weight * sum((f * value(r)).sum() for r, f, _, _ in self._terms(beta, margins)))

    def tangent(self, beta: float, margins: tuple[float, float]) -> tuple[float, float, float]:
        """The same, with a tangent in β: its slope, and its value at 0, which a subtraction would lose."""
        sums = np.zeros(3)
        loss = self.problem.loss_function
        for r, f, rise, origin in self._terms(beta, margins):
            alpha = loss.slope(r)
            sums += [
                (f * part).sum()
                for part in (loss.value(r), alpha * rise, alpha * origin - loss.conjugate(alpha))
            ]
        value, slope, origin = (self.weight * sums).tolist()
        return value, slope, origin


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


def complexity_curve(
    distances: SourceDistances, lam: float, margins: tuple[float, float]
) -> _HingeCurve | _Curve:
    return (_HingeCurve if distances.problem.is_default else _Curve)(distances, lam, margins)


class _Curve:
    """C(βM_S) = √(L_T(βM_S)/λ) + β‖M_S‖_F for any loss, at the price of a pass for each β."""

    def __init__(self, distances: SourceDistances, lam: float, margins: tuple[float, float]) -> None:
        self.distances = distances
        self.lam = lam
        self.margins = margins

    def _of(self, beta: float, loss: float) -> float:
        return math.sqrt(max(loss, 0) / self.lam) + beta * self.distances.norm

    def __call__(self, betas: Floats) -> Floats:
        values = [self._of(b, self.distances.loss(self.margins, b)) for b in betas.flat]
        return np.reshape(values, betas.shape)

    def minimiser(self) -> float:
        """By branch and bound. L_T is convex in β, so it is above its tangents at the ends of an interval.

        With those in its place C is concave on each side of their crossing, so only there can it be lower.
        """
        tangents: dict[float, tuple[float, float, float]] = {}

        def tried(beta: float) -> tuple[float, float]:
            tangents[beta] = self.distances.tangent(beta, self.margins)
            return self._of(beta, tangents[beta][0]), beta

        def bounded(a: float, b: float) -> tuple[float, float, float, float]:
            _, fall, high = tangents[a]
            _, rise, low = tangents[b]
            cut = (high - low) / (rise - fall) if rise > fall else a
            # The loss is never below 0, which adds a corner where the falling tangent gets there.
            cut = min(cut, -high / fall) if fall < 0 else cut
            return self._of(cut, high + fall * cut) if a < cut < b else math.inf, a, cut, b

        best = tried(0.0)
        best = min(best, tried(end := best[0] / (self.distances.norm or math.inf)))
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

    def __init__(self, distances: SourceDistances, lam: float, margins: tuple[float, float]) -> None:
        self.distances = distances
        self.lam = lam
        self.margins = margins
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
        return np.sqrt(distances.weight * loss / self.lam) + betas * distances.norm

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
                    betas = betas[betas * self.distances.norm < least]
                values = self(betas)
                if len(values) and values.min() < least:
                    best = float(betas[values.argmin()])
                    least = values.min()
        return best


def _running_sum(values: Floats) -> Floats:
    sums = np.zeros(len(values) + 1)
    np.cumsum(values, out=sums[1:])
    return sums
