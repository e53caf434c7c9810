"""k, suprema, intervals and verdicts, against plain rational arithmetic."""

import decimal
import math
from dataclasses import replace
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import solver, stability
from mhtl_cvx.certificate.enclosures.losses import rounded_twin_of_loss
from mhtl_cvx.certificate.enclosures.series import SOFTPLUS_ERROR
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.problem.losses import RESIDUAL_LOSSES, Logistic
from mhtl_cvx.problem.terms.blocks import Block
from mhtl_cvx.stability.bounds.checks import judge, judge_agreement, judge_quantity
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import solve_all
from mhtl_cvx.stability.measuring.records import Batch, Optimum, Tally
from mhtl_cvx.stability.plan import Setting
from mhtl_cvx.stability.summaries.summary import summarise


def slow_form(problem, M, a, b):
    d = [Fraction(u) - Fraction(v) for u, v in zip(problem.X[a], problem.X[b], strict=True)]
    return sum(d[r] * Fraction(M[r, c]) * d[c] for r in range(problem.d) for c in range(problem.d))


def slow_loss(problem, M, a, b):
    (near, far), form = map(Fraction, problem.margins), slow_form(problem, M, a, b)
    r, h = form - near if problem.y[a] == problem.y[b] else far - form, Fraction(problem.smoothing)
    if problem.loss_name == "logistic":
        return slow_logistic(r, h)
    r = max(r, 0)
    huber = r * r / (2 * h) if r < h else r - h / 2
    return {"hinge": r, "squared_hinge": r * r, "smooth_hinge": huber}[problem.loss_name]


def slow_logistic(r, h):
    """To 80 digits after the point, far inside `loss_error`."""
    with decimal.localcontext(prec=80):
        t = abs(r) / h
        return max(r, 0) + h * Fraction((1 + (-decimal.Decimal(t.numerator) / t.denominator).exp()).ln())


def awkward(seed):
    """Grids with ties, large offsets and columns of very different sizes."""
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(10, 3)) if seed % 2 else rng.normal(size=(10, 3))
    X = X * 10.0 ** rng.integers(-4, 5, size=3) * (seed % 3 + 0.1) + 1e7 * (seed % 4 == 0)
    M = rng.normal(size=(3, 3))
    other = M + rng.normal(size=(3, 3)) * 10.0 ** -rng.integers(17)
    return mc.Problem(X, np.arange(10) % 2, margins=(0.3, 5.0)), M, other


@pytest.mark.parametrize(("seed", "loss"), [(seed, loss) for seed in range(24) for loss in RESIDUAL_LOSSES])
def test_suprema_enclose_the_brute_force_values(seed, loss, monkeypatch):
    monkeypatch.setattr("mhtl_cvx.problem.terms.all_pairs.FEWEST_ROWS", 1)
    monkeypatch.setattr("mhtl_cvx.problem.terms.all_pairs.BLOCK_ENTRIES", 30 if seed % 5 < 3 else 10**6)
    problem, M, other = awkward(seed)
    problem = problem.with_changes(loss=loss, smoothing=10.0 ** (seed % 5 - 2))
    domain, pairs = Domain(problem), [(a, b) for a in range(10) for b in range(a + 1)]
    losses = {pair: slow_loss(problem, M, *pair) for pair in pairs}
    assert domain.k == max(slow_form(problem, np.eye(3), *pair) for pair in pairs)
    assert max(abs(np.array(domain.losses(M, pairs)) - list(losses.values()))) <= domain.loss_error
    assert domain.loss_error < 1e-30 if loss == "logistic" else domain.loss_error == 0
    assert domain.own_loss.low <= losses[0, 0] <= domain.own_loss.high
    assert domain.largest_loss(M) == pytest.approx(float(max(losses.values())))

    truth = max(abs(losses[p] - slow_loss(problem, other, *p)) for p in pairs)
    for slack in (0, *(Fraction(10) ** power for power in range(-12, 20, 4))):
        change = domain.largest_change(M, other, slack)
        assert change.low <= truth <= change.high
        assert change.high - change.low <= 1e-11 * (domain.k + 5) * domain.slope(M) + slack / 500
    for same in (True, False):
        kind = [loss for (a, b), loss in losses.items() if (problem.y[a] == problem.y[b]) == same]
        least, largest = domain.loss_range(M, same=same)
        assert least.low <= min(kind) <= least.high and largest.low <= max(kind) <= largest.high

    estimate = domain.estimated_losses(M)
    estimated = estimate.in_block(Block(0, 10))
    rows = list(enumerate(domain.rows))
    errors = [abs(Fraction(estimated[i, j]) - slow_loss(problem, M, a, b)) for i, a in rows for j, b in rows]
    assert max(errors) <= estimate.error


@pytest.mark.parametrize("h", [1e-30, 0.3, 7e20])
def test_the_logistic_estimate_is_within_its_proven_error(h):
    loss, r = Logistic(h), np.r_[np.linspace(-45, 45, 301), -1e9, 1e-9] * h
    for one, estimated in zip(r.tolist(), rounded_twin_of_loss(loss).estimate(r).tolist(), strict=True):
        error = abs(Fraction(estimated) - slow_logistic(Fraction(one), Fraction(h)))
        assert error <= 2.0**-51 * max(one, 0) + SOFTPLUS_ERROR * h / 6


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_error_bars_reach_the_far_side_of_the_radius(loss):
    """The pair (0, 1) has r = M. The squared hinge moves by 7 from M = 3 to 4, where kρ is 1."""
    pool = mc.Problem([[0], [1], [1]], [0, 0, 0], margins=(0, 2), loss=loss)
    domain, rough, true = Domain(pool), Optimum((), ((3.0,),), 1.0), np.array([[4.0]])
    moved, still = slow_loss(pool, true, 0, 1), slow_loss(pool, rough.M, 0, 1)
    mean = sum(slow_loss(pool, true, a, b) for a in range(3) for b in range(3)) / 9
    assert measure.pair_losses(domain, rough, [(0, 1)])[0].high >= moved
    assert measure.loss_change(domain, replace(rough, radius=0.0), rough).high >= moved - still
    risk = measure.risk(domain, pool, Optimum((), ((4.0,),), 0.0))  # With (z, z), and the two equal rows.
    assert risk.low <= mean <= risk.high < risk.low + Fraction(1, 10**30)


def summarised(pool, n):
    every = solve_all(pool, n)
    optima = [Optimum(rows, tuple(map(tuple, one.M)), one.radius) for rows, one in every.optima.items()]
    largest = [
        max(map(size, (one.M for one in optima))) for size in (every.domain.largest_loss, np.linalg.norm)
    ]
    batch = Batch((), tuple(optima), Tally(len(optima), 0, 0, *largest))
    return summarise(every.domain, Setting(n, pool.lam, "exact", 0), [batch])


@pytest.mark.parametrize("loss", RESIDUAL_LOSSES)
def test_only_lipschitz_losses_get_a_verdict_and_all_get_the_cross_check(loss):
    pool = mc.Problem([[0], [0], [1], [0.5]], [0, 0, 0, 1], margins=(0.25, 2), loss=loss)
    *bounded, identity = summarised(pool, 3).checks
    assert identity.verdict == "holds" and ("l(M, z, z)" in identity.name) == (loss == "logistic")
    assert len(bounded) == 8 and all(check.passed and check.observed[0] > 0 for check in bounded)
    verdicts = {(check.verdict, math.isinf(check.bound)) for check in bounded}
    assert verdicts == {("not applicable", True) if loss == "squared_hinge" else ("holds", False)}


def test_a_bound_above_the_range_of_the_logistic_loss_is_vacuous():
    pool = mc.Problem([[0], [1]], [0, 1], loss="logistic", smoothing=100)  # Each loss is 69.3 ± 1.
    result = summarised(pool, 2)
    assert result.check("loss_change").bound == 2 < result.tally.largest_loss
    assert result.check("loss_change").vacuous and not result.check("loss_change", "sharper").vacuous


def test_a_change_in_the_last_bit_has_an_error_bar_to_match(pool):
    M = np.array([[1.0, 0.3], [0.3, 0.7]])
    other = np.nextafter(M, 2)
    pairs = [(a, b) for a in range(pool.n) for b in range(a)]
    change = Domain(pool).largest_change(M, other)
    true = max(abs(slow_loss(pool, M, *pair) - slow_loss(pool, other, *pair)) for pair in pairs)
    assert change.low <= true <= change.high < 1e-15


@pytest.mark.parametrize("lam", [1.0, 0.25])
@pytest.mark.parametrize("rows", [(3, 3), (4, 0, 4, 2), (1, 3)])
def test_a_subsample_is_the_problem_that_its_rows_would_make(rows, lam):
    X, y = np.arange(10.0).reshape(5, 2) ** 2, np.array(["c", "a", "b", "c", "b"])
    kept = {"source": [[2, 1], [1, 3]], "margins": (0.5, 7), "loss": "logistic", "smoothing": 0.1}
    pool = mc.Problem(X, y, **kept)
    assert len(pool.terms) == 10  # What is cached must not pass to the sample.
    found = measure.subsample(pool, rows, lam)
    made = mc.Problem(X[list(rows)], y[list(rows)], lam=lam, **kept)
    np.testing.assert_equal(vars(found), vars(made))
    assert not (found.X.flags.writeable or found.y.flags.writeable)


def test_the_rounding_bound_covers_a_matrix_whose_half_underflows():
    problem, M = mc.Problem([[0, 0], [9e49, 9e49]], [0, 0], margins=(0, 1e-300)), np.diag([5e-324], 1)
    change = Domain(problem).largest_change(M, 0 * M, Fraction(1))
    assert 0 < slow_loss(problem, M, 0, 1) <= change.high


def test_k_tells_apart_pairs_that_floats_cannot():
    problem = mc.Problem([[0, 0], [1, 0], [1, 2.0**-40]], [0, 0, 0])
    assert Domain(problem).k == 1 + Fraction(1, 2**80)


def test_data_too_large_to_measure_are_refused():
    with pytest.raises(mc.InputError, match="Rescale"):
        Domain(mc.Problem([[0], [1e80]], [0, 1]))


@pytest.mark.parametrize(
    ("low", "high", "verdict"),
    [
        (0, Fraction(1, 3), "holds"),
        (0, Fraction(1, 3) + Fraction(1, 10**30), "undecided"),
        (Fraction(1, 3), 1, "undecided"),
        (Fraction(1, 3) + Fraction(1, 10**15), 1, "violated"),
    ],
)
def test_verdicts_use_the_exact_bound(low, high, verdict):
    check = judge("claim", "name", Interval(Fraction(low), Fraction(high)), Fraction(1, 3))
    assert check.verdict == verdict
    assert check.observed[0] <= low and high <= check.observed[1] and check.bound >= Fraction(1, 3)


def test_only_an_exact_epsilon_is_held_to_the_bound_in_expectation():
    """At k = λ = 1 and n = 10 that bound is 0.066, and a single draw can reach 0.306."""
    case = "epsilon", Interval.of(0.1), Fraction(1), 1.0, 10
    (_, exact), (paper, drawn) = judge_quantity(*case), judge_quantity(*case, confidence=(0.0, 0.2))
    assert (exact.verdict, exact.bound, exact.expectation_bound) == ("violated", pytest.approx(0.066), None)
    assert (drawn.verdict, drawn.bound) == ("holds", pytest.approx(0.306))
    assert drawn.to_dict()["expectation_bound"] == exact.bound and "expectation_bound" not in paper.to_dict()


def test_agreement_needs_an_overlap():
    one = Interval.of((1.0, 2.0))
    assert judge_agreement("c", "n", one, Interval.of((2.0, 3.0))).verdict == "holds"
    assert judge_agreement("c", "n", one, Interval.of((2.001, 3.0))).verdict == "violated"


def witness(**changes):
    before = mc.Problem([[0]] * 9 + [[1]], ["a"] * 10, margins=(0, 2)).with_changes(**changes)
    return before, before.replace(9, [1], "b")


def test_compare_encloses_the_closed_form():
    low, high = stability.compare(*witness()).distance  # M* = 1 ∓ (n − 1)/n².
    assert low <= Fraction(18, 100) <= high and high - low < 1e-6


def test_compare_claims_nothing_for_the_printed_penalty():
    assert stability.compare(*witness(penalty="norm")).distance == (0, math.inf)


def test_compare_refuses_other_dimensions(pool):
    with pytest.raises(mc.InputError, match="features"):
        stability.compare(pool, witness()[0])


def test_an_uncertified_solve_widens_the_interval(monkeypatch):
    def give_up(problem, **options):
        raise mc.NotCertifiedError("out of time", mc.certify(problem, [[1.0]]))

    monkeypatch.setattr(solver, "solve", give_up)
    pair = stability.compare(*witness())
    assert not pair.certified and np.array_equal(pair.first.M, pair.second.M)
    assert pair.distance[0] <= Fraction(18, 100) <= pair.distance[1]


def test_a_matrix_that_is_not_the_certified_one_is_refused(monkeypatch):
    def forge(problem, **options):
        true = mc.certify(problem, [[0.91]])
        vars(true)["M"] = np.array([[0.911]])
        return true

    monkeypatch.setattr(solver, "solve", forge)
    with pytest.raises(mc.CertificateError, match="outside its own bounds"):
        stability.compare(*witness())


def test_the_sides_of_an_agreement_are_rounded_outward():
    third = Interval.of(Fraction(1, 3))
    note = judge_agreement("c", "n", third, third * -2).note
    assert "[0.333333333333333, 0.333333333333334] and [-0.666666666666667, -0.666666666666666]" in note


def test_the_audit_allows_for_the_penalty_at_its_kink():
    """M is the source, where the subgradient of the norm is 0. Rounding M can still move the penalty."""
    problem = mc.Problem([[0], [1]], [0, 0], lam=1e12, penalty="norm")
    solution = mc.certify(problem, problem.source)
    assert measure._audit_allowance(problem, solution) >= problem.lam * measure.AUDIT_ROUNDING


def test_a_penalty_with_a_unique_optimum_is_not_taken_for_the_squared_one():
    problem = mc.Problem([[0], [1]], [0, 1])
    vars(problem)["penalty_function"] = SimpleNamespace(name="other", growth=1.0)
    with pytest.raises(mc.InputError, match=r"for Problem \(1\), .* the penalty 'other'"):
        stability.sweep(problem, n=2)
