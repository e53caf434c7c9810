"""The smooth losses of exact residuals: exactly where they are rational, and else enclosed by Arb."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from flint import arb, ctx

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.hinges import Signs
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Logistic, Loss

BATCH = 2**19
"""How many pairs' residuals are held at once."""

NEGLIGIBLE_BITS = 5000
"""An enclosure is widened to multiples of 2 to minus this, since e^(r/h) can be smaller than memory holds."""


class Losses(NamedTuple):
    total: Interval
    """Σ c_p ℓ(r_p)."""
    slopes: Dyadic
    """ℓ′(r_p) times the `denominator`."""
    error: Fraction = Fraction(0)
    """At least Σ c_p times the error of its slope."""


def denominator(loss: Loss) -> Dyadic:
    """What makes the slopes dyadic."""
    return Dyadic.of(1.0 if isinstance(loss, Logistic) else loss.h)


def contributing(problem: Problem, signs: Signs) -> Iterator[Indices]:
    """The keys of the pairs whose loss is not 0, in batches."""
    held: list[Indices] = []
    every = isinstance(problem.loss_function, Logistic)
    for block, similar in problem.pair_set.blocks():
        mask = block.unpad(np.ones_like(similar)) if every else signs.of_block(block, similar)
        held.append(np.column_stack(block.keys(mask)))
        if sum(map(len, held)) >= BATCH:
            yield np.concatenate(held)
            held = []
    if held:
        yield np.concatenate(held)


def residuals(problem: Problem, signs: Signs, keys: Indices) -> Dyadic:
    pair_set = problem.pair_set
    margins = signs.margins[np.where(pair_set.similar(*keys.T), 0, 1)]
    return (signs.distances.between(*pair_set.ends(*keys.T)) - margins) * pair_set.signs(*keys.T)


def losses(loss: Loss, r: Dyadic, factors: Dyadic, bits: int) -> Losses:
    if isinstance(loss, Logistic):
        return _logistic(loss, r, factors, bits)
    h = Dyadic.of(loss.h)
    exponent = min(r.exponent, h.exponent)
    bent = np.maximum(r.at(exponent), 0)
    slopes = Dyadic(np.minimum(bent, h.at(exponent)) if loss.top == 1 else bent, exponent)
    total = (factors * slopes * (r - slopes.scaled(-1))).total() / Fraction(loss.h)
    return Losses(Interval.of(total), slopes)


def conjugates(loss: Loss, alpha: Dyadic, factors: Dyadic, bits: int) -> Interval:
    """Σ c_p ℓ*(α_p)."""
    if not isinstance(loss, Logistic):
        return Interval.of((factors * alpha * alpha).total() * Fraction(loss.h) / 2)
    with ctx.workprec(bits):
        total = arb(0)
        for part in alpha, Dyadic.of(1.0) - alpha:  # 0 log 0 = 0.
            used = part.ints != 0
            total += np.sum(_balls(factors[used] * part[used]) * np.log(_balls(part[used])))
        return _enclosure(total * loss.h)


def _logistic(loss: Logistic, r: Dyadic, factors: Dyadic, bits: int) -> Losses:
    """With e = exp(−|r|/h), ℓ = [r]₊ + h log(1 + e), and the slope is e/(1 + e) or 1 less that."""
    slopes, one = [], 1 << bits
    with ctx.workprec(bits):
        rate, scale = -arb((1, r.exponent)) / loss.h, arb(one)
        logs, spread = arb(0), arb(0)
        for value, factor in zip(r.ints.tolist(), factors.ints.tolist(), strict=True):
            decay = (rate * abs(value)).exp()
            logs += decay.log1p() * factor
            share = scale * decay / (decay + 1)
            spread += share  # The radius of a sum is at least that of each term.
            mantissa, exponent = map(int, share.mid().man_exp())
            floor = mantissa << exponent if exponent >= 0 else mantissa >> min(-exponent, 2 * bits)
            slopes.append(one - floor if value > 0 else floor)
        total = _enclosure(logs * arb((1, factors.exponent)) * loss.h)
        error = (_enclosure(spread.rad()).high + 1) / one * factors.total()
    hinges = (factors * Dyadic(np.maximum(r.ints, 0), r.exponent)).total()
    return Losses(total.nonnegative() + hinges, Dyadic(np.array(slopes, dtype=object), -bits), error)


def _balls(values: Dyadic) -> Any:
    return np.array([arb((value, values.exponent)) for value in values.ints.tolist()], dtype=object)


def _enclosure(ball: arb) -> Interval:
    if not ball.is_finite():
        raise FloatingPointError("the logistic loss could not be enclosed")
    ends = []
    for end, outward in (ball.lower(), -1), (ball.upper(), 1):
        mantissa, exponent = map(int, end.man_exp())
        if mantissa and exponent + mantissa.bit_length() < -NEGLIGIBLE_BITS:
            mantissa, exponent = outward, -NEGLIGIBLE_BITS
        ends.append(mantissa * Fraction(2) ** exponent)
    return Interval(*ends)
