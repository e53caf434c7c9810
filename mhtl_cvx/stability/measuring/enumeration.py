"""Exact expectations over T ~ Dⁿ, for D uniform on a tiny pool.

The optimum depends on T only as a multiset, and Tⁱ and Tⁱʲ are multisets of the same size. So one solve for
each multiset gives every expectation as a finite sum.
"""

from __future__ import annotations

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any

from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.measure import Enclosure
from mhtl_cvx.stability.measuring.records import Rows, Trial


def count_multisets(domain: Domain, n: int) -> int:
    """The number of solves that an enumeration takes."""
    return math.comb(len(domain.rows) + n - 1, n)


def multisets(domain: Domain, n: int) -> Iterator[Rows]:
    """Every sample of size n, up to order, as sorted rows of the pool."""
    return itertools.combinations_with_replacement(domain.rows.tolist(), n)


def replaced(sample: Sequence[int], places: Iterable[int], rows: Iterable[int]) -> Rows:
    """`sample` with `rows` put in `places`."""
    changed = list(sample)
    for place, row in zip(places, rows, strict=True):
        changed[place] = row
    return tuple(changed)


def solve_all(pool: Problem, n: int, **options: Any) -> Enumeration:
    """Solve on every sample of size n from `pool`, here and now. `options` go to `solve`."""
    domain = Domain(pool)
    optima: dict[Rows, Enclosure] = {}
    start = None
    for sample in multisets(domain, n):
        start, _ = measure.solve_or_widen(measure.subsample(pool, sample, pool.lam), start=start, **options)
        optima[sample] = start
    return Enumeration(domain, n, optima)


class Enumeration:
    """The optimum on every sample of size n, and the expectations that follow."""

    def __init__(self, domain: Domain, n: int, optima: dict[Rows, Enclosure]) -> None:
        self.domain = domain
        self.n = n
        self.optima = optima
        self._counts = dict(zip(domain.rows.tolist(), domain.counts.tolist(), strict=True))

    def probability(self, sample: Rows) -> Fraction:
        """Of drawing this multiset."""
        orders = math.factorial(len(sample)) // math.prod(map(math.factorial, Counter(sample).values()))
        return Fraction(orders * self._ways(sample), self.domain.pool.n ** len(sample))

    def expectation(self, value: Callable[[Rows], Interval]) -> Interval:
        """E value(T)."""
        return Interval.total(value(sample) * self.probability(sample) for sample in self.optima)

    def true_risk(self, sample: Rows) -> Interval:
        """L_D(M*) for the optimum on `sample`."""
        return measure.risk(self.domain, self.domain.pool, self.optima[sample])

    def empirical_risk(self, sample: Rows) -> Interval:
        """L_T(M*) for the optimum on `sample`."""
        pool = self.domain.pool
        return measure.risk(self.domain, measure.subsample(pool, sample, pool.lam), self.optima[sample])

    @cached_property
    def epsilon(self) -> Interval:
        """Definition 5's expectation, term by term. z_i and z_j are those of T, so i = j adds 0."""
        size = self.domain.pool.n
        n = self.n
        weights: dict[Rows, Counter[Rows]] = defaultdict(Counter)
        for sample in self.optima:
            ways = int(self.probability(sample) * size**n)
            for places, rows, count in self._replacements(sample, 2):
                pair = tuple(sample[place] for place in places)
                weights[tuple(sorted(replaced(sample, places, rows)))][pair] += ways * count
                weights[sample][pair] -= ways * count
        total = Interval.of(0)
        for sample, by_pair in weights.items():
            losses = measure.pair_losses(self.domain, self.optima[sample], [(a, b) for a, b in by_pair])
            total += Interval.total(loss * w for loss, w in zip(losses, by_pair.values(), strict=True))
        return total * Fraction(1, size ** (n + 2) * n**2)

    @cached_property
    def expected_true_risk(self) -> Interval:
        """E L_D(M*)."""
        return self.expectation(self.true_risk)

    @cached_property
    def epsilon_from_risks(self) -> Interval:
        """(1 − 1/n) E L_D(M*) − E L_T(M*) + l(M, z, z)/n, which equals `epsilon` and looks at no Tⁱʲ."""
        true = self.expected_true_risk
        empirical = self.expectation(self.empirical_risk)
        return true * Fraction(self.n - 1, self.n) - empirical + self.domain.own_loss / self.n

    def trials(self, changed: int) -> Iterator[tuple[Trial, float]]:
        """Every way to replace `changed` examples of a sample, with its probability given distinct places."""
        outcomes = math.perm(self.n, changed) * self.domain.pool.n**changed
        shifts: dict[frozenset[Rows], Interval] = {}
        for sample, before in self.optima.items():
            probability = float(self.probability(sample))
            for places, rows, count in self._replacements(sample, changed):
                other = tuple(sorted(replaced(sample, places, rows)))
                after = self.optima[other]
                key = frozenset((sample, other))
                if other == sample:
                    shifts[key] = loss = Interval.of(0)
                elif changed == 1:
                    loss = measure.loss_change(self.domain, before, after)
                else:
                    pair = (sample[places[0]], sample[places[1]])
                    loss = self._pair_losses[other][pair] - self._pair_losses[sample][pair]
                if key not in shifts:
                    shifts[key] = measure.shift(before, after)
                trial = Trial(sample, places, rows, shifts[key].floats(), loss.floats())
                yield trial, probability * count / outcomes

    @cached_property
    def _pair_losses(self) -> dict[Rows, dict[tuple[int, int], Interval]]:
        pairs = [(a, b) for a, b in multisets(self.domain, 2)]
        return {
            sample: dict(zip(pairs, measure.pair_losses(self.domain, optimum, pairs), strict=True))
            for sample, optimum in self.optima.items()
        }

    def _replacements(self, sample: Rows, changed: int) -> Iterator[tuple[Rows, Rows, int]]:
        """Places and new rows, up to symmetry, with the number of ordered choices that each stands for."""
        held = Counter(sample)
        for old in itertools.combinations_with_replacement(held, changed):
            choices = math.prod(held[row] - old[:index].count(row) for index, row in enumerate(old))
            if choices == 0:
                continue
            places = tuple(sample.index(row) + old[:index].count(row) for index, row in enumerate(old))
            for new in multisets(self.domain, changed):
                # Of one or two rows, the number of orders is the number of distinct rows.
                yield places, new, choices * len(set(old)) * len(set(new)) * self._ways(new)

    def _ways(self, rows: Rows) -> int:
        return math.prod(self._counts[row] for row in rows)
