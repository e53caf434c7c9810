"""From the batches of one setting to its checks."""

from __future__ import annotations

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.stability.bounds.checks import Check, judge_agreement, judge_quantity, without_verdict
from mhtl_cvx.stability.bounds.constants import QUANTITIES
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import Enumeration
from mhtl_cvx.stability.measuring.records import Batch, Tally, Trial
from mhtl_cvx.stability.plan import Setting
from mhtl_cvx.stability.summaries import expectations
from mhtl_cvx.stability.summaries.expectations import Mean, monte_carlo
from mhtl_cvx.stability.summaries.results import Result, Spread

SUPREMA = ("shift_one", "loss_change", "shift_two")


def measured(key: str, trial: Trial) -> Span | None:
    """What `trial` says of `QUANTITIES[key]`, if anything."""
    quantity = QUANTITIES[key]
    if len(trial.places) != (1 if quantity.claim == "theorem3" else 2):
        return None
    return trial.loss if quantity.is_loss else trial.shift


def trivial_bound(domain: Domain, key: str, tally: Tally) -> float:
    """The most that the quantity could be, for metrics and losses of the sizes that were seen."""
    if QUANTITIES[key].is_loss:
        return tally.largest_loss - domain.least_loss(tally.largest_norm)
    return math.sqrt(2) * tally.largest_norm  # Two PSD matrices make an acute angle.


def summarise(domain: Domain, setting: Setting, batches: Sequence[Batch]) -> Result:
    """Set the largest changes, and ε where T is random, against both bounds, if the loss has any."""
    tally = Tally.of(batch.tally for batch in batches)
    weighted = [(trial, 1.0) for batch in batches for trial in batch.trials]
    if setting.design == "exact":
        every = Enumeration(domain, setting.n, {one.sample: one for batch in batches for one in batch.optima})
        weighted = [*every.trials(1), *every.trials(2)]

    def judged(key: str, observed: Interval, confidence: Span | None = None) -> tuple[Check, ...]:
        trivial = trivial_bound(domain, key, tally)
        both = judge_quantity(
            key, observed, domain.k, setting.lam, setting.n, trivial=trivial, confidence=confidence
        )
        return both if domain.lipschitz else tuple(map(without_verdict, both))

    def spans(key: str) -> list[tuple[Span, float]]:
        return [(span, weight) for trial, weight in weighted if (span := measured(key, trial))]

    checks: list[Check] = []
    spreads = {}
    for key in SUPREMA:
        if found := spans(key):
            checks += judged(key, Interval.largest(Interval.of(span) for span, _ in found))
            spreads[key] = _spread(found, 1.0)

    distinct = Fraction(setting.n - 1, setting.n)  # The chance that i ≠ j; the other terms are 0.
    trials = tuple(trial for trial, _ in weighted)
    if setting.design == "exact":
        direct = Mean(every.epsilon)
        by_identity = Mean(every.epsilon_from_risks)
        true_risk = Mean(every.expected_true_risk)
        checks += [*judged("epsilon", every.epsilon), cross_check(every, every.epsilon, setting.lam)]
    elif setting.design == "random":
        each = round_up(QUANTITIES["epsilon"].sharper(domain.k, setting.lam, setting.n))
        largest = each if domain.lipschitz else tally.largest_loss  # With no bound, the largest loss seen.
        direct = monte_carlo([Interval.of(span) * distinct for span, _ in spans("epsilon")], largest=largest)
        draws = [draw for batch in batches for draw in batch.risks]
        by_identity = monte_carlo([Interval.of(draw.term) for draw in draws], largest=largest)
        drawn = {row for trial in trials for row in trial.sample or ()}
        by_identity = expectations.allowing_for_undrawn_rows(by_identity, domain, setting, drawn)
        true_risk = monte_carlo([Interval.of(draw.true_risk) for draw in draws], largest=tally.largest_loss)
        checks += judged("epsilon", *direct)
    else:
        return Result(setting, tuple(checks), spreads, trials, tally)

    spreads["epsilon"] = _spread(spans("epsilon"), float(distinct))
    trivial = trivial_bound(domain, "epsilon", tally)
    against_moments = expectations.moment_check(domain, setting, by_identity, trivial)
    return Result(
        setting,
        tuple(checks),
        spreads,
        trials,
        tally,
        moment_checks=(against_moments,),
        epsilon_estimate=expectations.epsilon_estimate(by_identity, direct, against_moments),
        expected_risk=expectations.expected_risk(domain, setting, true_risk),
    )


def cross_check(every: Enumeration, epsilon: Interval, lam: float) -> Check:
    """`epsilon`, summed term by term, against what the risks give. They agree for every loss."""
    name = "ε = (1 − 1/n) E L_D − E L_T" + " + l(M, z, z)/n" * (every.domain.own_loss.high > 0)
    return judge_agreement("theorem1", name, epsilon, every.epsilon_from_risks, n=every.n, lam=lam)


def _spread(found: list[tuple[Span, float]], share: float) -> Spread:
    ends = np.array([span for span, _ in found])
    weights = np.array([weight for _, weight in found])
    weights /= math.fsum(weights)
    values = ends.mean(axis=1)
    errors = (ends[:, 1] - ends[:, 0]) / 2
    mean, error = (share * math.fsum(weights * column) for column in (values, errors))
    return Spread(tuple(values.tolist()), tuple(weights.tolist()), mean, error)
