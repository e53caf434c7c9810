"""The three designs, and the search."""

import pickle
from fractions import Fraction

import numpy as np
import pytest
from scipy import stats

import mhtl_cvx as mc
from mhtl_cvx import solver, stability
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability.bounds import linear
from mhtl_cvx.stability.measuring.enumeration import solve_all
from mhtl_cvx.stability.summaries.expectations import monte_carlo


def losses(pool, M):
    D = pool.X[:, None] - pool.X
    q = np.einsum("abi,ij,abj->ab", D, M, D)
    return np.where(pool.y[:, None] == pool.y, q - pool.margins[0], pool.margins[1] - q).clip(0)


def test_trials_agree_with_cold_solves_and_the_definitions(pool, swept):
    trials = swept.results[0].trials
    assert swept.solves == 36 and max(trial.shift[0] for trial in trials) > 0.05
    for trial in trials[:8]:
        rows = list(trial.sample)
        before = after = pool.with_changes(X=pool.X[rows], y=pool.y[rows])
        for place, row in zip(trial.places, trial.rows, strict=True):
            after = after.replace(place, pool.X[row], pool.y[row])
        M, other = mc.solve(before).M, mc.solve(after).M
        change = losses(pool, other) - losses(pool, M)
        pair = tuple(rows[place] for place in trial.places)
        assert trial.shift == pytest.approx([np.linalg.norm(M - other)] * 2, abs=1e-4)
        assert trial.loss == pytest.approx(
            [change[pair] if len(pair) == 2 else abs(change).max()] * 2, abs=1e-3
        )


def test_each_quantity_meets_both_bounds(pool, swept):
    k, n, lam = np.square(pool.X[:, None] - pool.X).sum(axis=2).max(), 6, pool.lam
    rates = [4 / n, 2 * (n - 1) / n**2]
    expected = [*rates, *np.multiply(rates, k), 8 / n, (4 * n - 6) / n**2, 8 * k / n]
    expected.append((n - 1) * (4 * n - 6) * k / n**3)
    assert swept.k == k and swept.passed
    assert [check.bound for check in swept.checks] == pytest.approx(np.multiply(expected, k / lam))
    assert [check.confidence is not None for check in swept.checks] == [False] * 6 + [True] * 2
    assert pickle.loads(pickle.dumps(swept)).checks == swept.checks


def test_the_worst_case_is_the_largest_change(swept):
    case, check = swept.worst["shift_one"], swept.results[0].check("shift_one")
    assert case.observed[0] == check.observed[0]
    assert np.linalg.norm(case.before.M - case.after.M) == pytest.approx(check.observed[0], abs=1e-4)


def test_replacements_start_from_the_optimum_on_t(pool, monkeypatch):
    starts, solve = [], solver.solve
    monkeypatch.setattr(solver, "solve", lambda p, **o: starts.append(o.get("start")) or solve(p, **o))
    stability.sweep(pool, n=4, draws=1)
    on_t, on_one, on_two = starts[2:5]  # After the check of the options, and the pilot.
    assert on_t is None and on_one is on_two and isinstance(on_one, mc.Solution)


def test_enumeration_gives_the_closed_form_of_the_unit_vectors():
    result = stability.sweep(mc.Problem(np.eye(3), [0] * 3, lam=2, margins=(0, 2)), n=3).results[0]
    check, exact = result.check("epsilon"), Fraction(10, 81) * 4 / 6
    assert result.setting.design == "exact" and result.tally.solves == 10 and check.confidence is None
    assert check.observed[0] <= exact <= check.observed[1] < exact + 1e-6
    assert result.spreads["epsilon"].mean == pytest.approx(float(exact), abs=1e-6)
    assert result.checks[-1].name.startswith("ε = ") and result.checks[-1].verdict == "holds"


def test_repeated_rows_weigh_more_and_the_closed_form_agrees():
    pool = mc.Problem([[0, 0], [0, 0], [0.5, 0.25], [0.25, 0.75]], [0, 0, 0, 1], margins=(0, 2))
    every = solve_all(pool, 3)
    assert len(every.optima) == 10 and sum(map(every.probability, every.optima)) == 1
    for side in (every.epsilon, every.epsilon_from_risks):
        assert 0 < side.low <= linear.exact_epsilon(pool, 3) <= side.high < side.low + 1e-6
    with pytest.raises(mc.InputError, match="closed form"):
        linear.exact_epsilon(pool.with_changes(lam=0.01), 3)


def test_monte_carlo_finds_the_exact_expectation():
    pool = mc.Problem(np.eye(4), [0] * 4, lam=2, margins=(0, 2))
    check = stability.sweep(pool, n=2, design="random", draws=40).results[0].check("epsilon")
    low, high = check.confidence
    assert low < 9 / 64 < high < 2 * 9 / 64  # Without the factor (n − 1)/n it would be twice as large.
    assert check.observed[1] - check.observed[0] < 1e-4 * (high - low)


def test_the_confidence_interval_is_students():
    values = [0.5, -1.0, 2.0, 4.0]
    mean, ends = monte_carlo([Interval.of(value) for value in values])
    assert mean == Interval.of(1.375)
    assert ends == pytest.approx(stats.t.interval(0.95, 3, 1.375, stats.sem(values)))
    assert monte_carlo([mean])[1] == (-np.inf, np.inf)


def test_an_attained_bound_is_undecided_and_not_holds(witness_pool):
    sweep = stability.sweep(witness_pool, n=5)
    check = sweep.results[0].check("loss_change", "sharper")
    assert check.verdict == "undecided" and check.attained and sweep.passed
    assert sweep.results[0].check("loss_change").verdict == "holds"


def test_own_sample_and_replacements():
    problem = mc.Problem([[0]] * 4 + [[1]], ["a"] * 5, margins=(0, 2))
    sweep = stability.replace_each(problem, [[1], [0.5]], ["new", "a"], draws=2)
    case = sweep.worst["shift_one"]
    assert sweep.solves == 1 + 5 * 2 + 2 and (case.places, case.rows) == ((4,), (5,))
    assert case.observed[0] <= Fraction(8, 25) <= case.observed[1]  # 2(n − 1)/n².
    assert "epsilon" not in {check.quantity for check in sweep.checks}
    assert stability.replace_each(problem, [[3]], ["a"], draws=0).k == 9


@pytest.mark.parametrize(("X", "y"), [([[1, 2]], ["a"]), ([[1]], [0]), ([[1]], ["a", "b"]), ([["x"]], ["a"])])
def test_bad_replacements(witness_pool, X, y):
    with pytest.raises(mc.InputError, match="replacements"):
        stability.replace_each(witness_pool, X, y)


def test_uncertified_solves_are_kept_and_leave_checks_undecided(witness_pool, monkeypatch):
    def give_up(problem, **options):
        raise mc.NotCertifiedError("out of time", mc.certify(problem, [[9.0]]))

    monkeypatch.setattr(solver, "solve", give_up)
    sweep = stability.sweep(witness_pool, n=4, design="random", draws=3)
    assert sweep.solves == sweep.tally.uncertified == 9 and len(sweep.results[0].trials) == 6
    assert {check.verdict for check in sweep.checks} == {"undecided"} and not sweep.passed


def test_slopes_are_minus_one_where_no_hinge_switches(witness_pool):
    sweep = stability.sweep(witness_pool, n=2, lams=[1, 4, 16])
    assert sweep.trend("lam").slope("shift_one") == pytest.approx(-1, abs=1e-5)
    assert sweep.trend("n").slope("shift_one") is None


def test_constant_data_measure_nothing_and_do_not_crash():
    sweep = stability.sweep(mc.Problem([[1.0]] * 3, [0, 1, 1]), n=3)
    assert sweep.k == 0 and sweep.passed


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "size of the sample"),
        ({"n": 1}, "n must"),
        ({"n": 2.5}, "n must"),
        ({"n": 4, "draws": 0}, "draws must"),
        ({"n": 4, "seed": -1}, "seed must"),
        ({"n": 4, "jobs": 0}, "jobs must"),
        ({"n": 4, "lams": [1, float("nan")]}, "every λ"),
        ({"n": 4, "design": "all"}, "design must"),
        ({"n": 400, "design": "exact"}, "too many"),
        ({"sample": [0, 12]}, "row of sample"),
        ({"sample": [0, 1], "n": 3}, "contradicts"),
        ({"sample": [0, 1], "design": "random"}, "design every"),
        ({"n": 4, "tol": -1}, "tol"),
        ({"n": 4, "solver": "nothing"}, "solver"),
        ({"n": 4, "scheduler": " "}, "address is empty"),
    ],
)
def test_bad_arguments_leave_no_folder(pool, tmp_path, options, message):
    with pytest.raises(mc.InputError, match=message):
        stability.sweep(pool, folder=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("seed", range(3))
def test_the_search_reaches_the_sharp_constant_of_theorem_3(seed):
    found = stability.search("theorem3", n=6, restarts=2, steps=2, seed=seed)
    assert 0.95 <= found.ratio <= 1 and found.checks[0].verdict == "holds"


def test_the_search_beats_the_unit_vectors_on_three_points():
    found = stability.search("theorem1", n=3, restarts=4, steps=1)
    assert found.constant > 1.25 * 10 / 81
    assert {check.verdict for check in found.checks} == {"holds"}


def test_the_confidence_interval_allows_for_examples_that_no_draw_met():
    pool = mc.Problem([[0.0]] * 299 + [[1.0]], [0] * 300, source=[[1.0]], lam=1, margins=(0, 2))
    exact = stability.sweep(pool, n=5, design="exact").results[0].check("epsilon").observed
    low, high = stability.sweep(pool, n=5, design="random", draws=10).results[0].check("epsilon").confidence
    assert low < 0 < exact[0] <= exact[1] < high < 1


@pytest.mark.parametrize(
    ("changes", "reason"),
    [({"pairs": [[0, 1]]}, "what pairs a new example would be in"), ({"weights": (1, 2)}, "do not follow n")],
)
def test_lists_and_weights_are_refused_with_the_reason(pool, changes, reason):
    with pytest.raises(mc.InputError, match=reason):
        stability.sweep(pool.with_changes(**changes), n=3)
    with pytest.raises(mc.InputError, match=reason):
        stability.replace_each(pool.with_changes(**changes), [[2.0, 0.0]], [0])
