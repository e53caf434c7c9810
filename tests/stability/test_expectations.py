"""ε by the identity, Theorem 1 in moments, and Theorem 2."""

import itertools
import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES
from mhtl_cvx.stability.bounds.moments import Moments
from mhtl_cvx.stability.designs import random
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import solve_all
from mhtl_cvx.stability.measuring.identity import Pilot, risk_draw

TINY = mc.Problem(
    [[0, 0], [1, 0.5], [1, 0.5], [0.2, 1.5]], [0, 0, 0, 1], lam=0.3, margins=(0.3, 3), smoothing=0.5
)


@pytest.mark.parametrize("shape", [(5, 2), (3, 7)])
def test_the_moments_are_those_of_the_differences(shape):
    X = np.random.default_rng(0).normal(size=shape) + 1e6
    points = Dyadic.of(X).fractions()
    d = points[:, None] - points
    squares = np.tensordot(d, d, (2, 2)) ** 2
    means = [np.einsum(f"{ends}->", squares) / len(X) ** len(set(ends)) for ends in ("abab", "abac", "abce")]
    assert Moments.of(X) == Moments(*means)


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_the_mean_of_the_estimate_over_every_sample_is_epsilon_whatever_the_pilot(loss):
    every = solve_all(TINY.with_changes(loss=loss), 3, tol=1e-15)
    assert every.epsilon.low > 0.01
    for M in (np.eye(2), np.array([[3.0, -1.0], [-1.0, 0.1]])):
        mean = every.expectation(
            lambda T, M=M: Interval.of(risk_draw(every.domain, T, every.optima[T], Pilot(M)).term)
        )
        assert mean.low <= every.epsilon.high and every.epsilon.low <= mean.high
        assert mean.high - mean.low < 1e-5


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_the_quick_risks_hold_the_exact_ones(pool, loss):
    pool = pool.with_changes(X=np.vstack([pool.X, pool.X[:2]]) / 3 + 1e3, y=[*pool.y, 0, 2], loss=loss)
    domain = Domain(pool)
    sample = [0, 12, 13, 5, 5, 7]
    pilot = Pilot(np.array([[7.0, 1.1], [1.1, 3.3]]))
    exact = (measure.risk(domain, one, pilot) for one in (pool, measure.subsample(pool, sample, 1.0)))
    for quick, truth in zip(measure.risks(domain, sample, pilot), exact, strict=True):
        assert quick.low <= truth.low <= truth.high <= quick.high < quick.low + 1e-9


def test_only_the_design_exact_gives_the_moments_a_verdict():
    exact = stability.sweep(TINY, n=3, design="exact")
    drawn = stability.sweep(TINY, n=3, design="random", draws=60)
    assert [check.verdict for check in (*exact.moment_checks, *drawn.moment_checks)] == [
        "holds",
        "not applicable",
    ]
    assert all(check.against != "moments" for check in (*exact.checks, *drawn.checks))

    truth, estimate = (one.to_dict()["settings"][0]["epsilon_estimate"] for one in (exact, drawn))
    assert estimate["confidence"][0] < truth["mean"] < estimate["confidence"][1] and estimate["agrees"]
    assert truth["mean"] < estimate["moment_bound"] == exact.moment_checks[0].bound
    assert estimate["moment_bound"] < exact.results[0].check("epsilon", "sharper").bound
    assert json.loads(json.dumps(drawn.to_dict()))["moment_checks"][0]["against"] == "moments"

    risk = exact.results[0].expected_risk
    assert risk.mean < risk.bounds["moments"] < risk.bounds["sharper"] < risk.bounds["paper"]
    assert risk.bounds["moments"] == pytest.approx(TINY.loss(TINY.source) + estimate["moment_bound"] * 3 / 2)
    low, high = drawn.results[0].expected_risk.confidence
    assert abs(drawn.results[0].expected_risk.mean - risk.mean) < high - low  # About four standard errors.


def test_a_false_bound_in_moments_fails_the_sweep(monkeypatch):
    monkeypatch.setattr(Moments, "epsilon_bound", lambda *_: Interval.of(Fraction(1, 1000)))
    swept = stability.sweep(TINY, n=3, design="exact")
    assert swept.moment_checks[0].verdict == "violated" and not swept.passed


def test_what_a_theorem_does_not_cover_gets_no_bound():
    (squared,) = stability.sweep(TINY.with_changes(loss="squared_hinge"), n=2, design="exact").results
    assert squared.epsilon_estimate.moment_bound is None and not squared.expected_risk.bounds
    (indefinite,) = stability.sweep(TINY.with_changes(source=np.diag([1.0, -1])), n=2, design="exact").results
    assert indefinite.epsilon_estimate.moment_bound > 0 and not indefinite.expected_risk.bounds


def test_estimates_that_disagree_are_marked(pool, monkeypatch):
    monkeypatch.setattr(random, "risk_draw", lambda *given: replace(risk_draw(*given), term=(1e3, 1e3)))
    assert not stability.sweep(pool, n=4, draws=3, design="random").results[0].epsilon_estimate.agrees


def test_the_pilots_are_none_of_the_draws(pool, monkeypatch):
    samples = []
    subsample = measure.subsample
    monkeypatch.setattr(measure, "subsample", lambda *given: samples.append(given[1]) or subsample(*given))
    (result,) = stability.sweep(pool, n=8, draws=8).results
    pilots = samples[:2]
    assert len(set(pilots)) == 2 and not set(pilots) & set(itertools.chain([t.sample for t in result.trials]))


def test_the_interval_allows_for_a_far_row_that_was_never_drawn():
    """With the row at 30, every T gives ε exactly. Few draws miss that row, and see a far smaller ε."""
    X = np.append(np.tile([0.0, 1.0], 50), 30.0)[:, None]
    pool = mc.Problem(X, np.append(np.tile([0, 1], 50), 0), lam=1.0, margins=(0.5, 2.0))
    exact = float(solve_all(pool, 3, tol=1e-12).epsilon.low)
    (result,) = stability.sweep(pool, n=3, design="random", draws=20, seed=0).results
    assert not any(100 in trial.sample for trial in result.trials)
    estimate = result.epsilon_estimate
    assert 2 * estimate.mean < exact <= estimate.confidence[1]
