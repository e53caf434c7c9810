"""The statuses of comparisons and constraints at given metrics, and the guess at F*. Nothing is solved."""

import math
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.enclosures import sides
from mhtl_cvx.explanation import comparisons, result
from mhtl_cvx.explanation.guess import simple_fraction
from mhtl_cvx.problem.terms import targets
from tests.explanation.by_hand import at_factor, by_hand, compared_rows, statuses_by_hand, with_radius

KINDS = ("triplets", "quadruplets", "targets")
RADII = (0.0, 2.0**-40, 0.25, math.inf)


def compared(kind, X, rng, **keywords):
    """Random rows, which repeat within a term too."""
    rows = rng.integers(len(X), size=(40, {"targets": 2, "triplets": 3, "quadruplets": 4}[kind]))
    y = np.arange(len(X)) % 3
    if kind == "targets":
        first = rows[:8, 0]
        rows = np.column_stack([first, (first + 3) % len(X)])
    return mc.Problem(X, y, **{kind: rows}, **keywords)


def drawn(kind, seed):
    """Small integers tie exactly, and two far clusters lose every digit of r to cancellation."""
    rng = np.random.default_rng(seed)
    X = rng.integers(3, size=(9, 2)) + [0.0, 1e8, 0.0][seed % 3] * (np.arange(9) < 4)[:, None]
    L = rng.integers(-2, 3, size=(seed % 2 + 1, 2)) / 2
    if seed % 3 == 2:
        X, L = rng.normal(size=X.shape), rng.normal(size=L.shape)
    return at_factor(compared(kind, X, rng, margin=[1.0, 0.0, 0.25, 0.1][seed % 4]), L)


def mismatches(solution):
    terms = mc.explain(solution).pairs()
    return int(np.sum(terms.status != statuses_by_hand(solution)))


@pytest.mark.parametrize("kind", KINDS)
def test_every_comparison_is_as_in_exact_arithmetic(kind):
    seen = set()
    for seed in range(12):
        solution = drawn(kind, seed)
        r = by_hand(solution)[0]
        for radius in RADII:
            assert mismatches(with_radius(solution, radius)) == 0
        explanation = mc.explain(with_radius(solution, 0.25))
        terms = explanation.pairs()
        assert np.column_stack([*terms.ends.values()]).tolist() == compared_rows(solution.problem).tolist()
        np.testing.assert_allclose(terms.residual, r.astype(float), rtol=1e-9)
        assert terms.alpha.tolist() == (r > 0).tolist()
        assert explanation.counts == {name: np.sum(terms.status == name) for name in explanation.counts}
        seen |= set(terms.status)
    assert len(seen) == 3


def test_the_distances_are_those_of_the_rows():
    rng = np.random.default_rng(0)
    X, L, source = rng.normal(size=(9, 2)), rng.normal(size=(2, 2)), np.diag([2.0, -1.0])
    for kind in KINDS:
        terms = mc.explain(at_factor(compared(kind, X, rng, source=source), L)).pairs()
        u, v = X[terms.i] - X[terms.j], X[terms.k] - X[terms.l]
        found = terms.distance, terms.other_distance, terms.source_distance, terms.other_source_distance
        expected = [np.sum(D @ M * D, axis=1) for M in (L.T @ L, source) for D in (u, v)]
        np.testing.assert_allclose(found, expected, atol=1e-12)


def reach_of_the_first_pair_alone(monkeypatch):
    reach_between = sides.Sides._reach_between
    monkeypatch.setattr(sides.Sides, "_reach_between", lambda self, pairs: reach_between(self, pairs[:1]))


def doubles_without_their_error(monkeypatch):
    estimates = sides._Lengths.estimates
    monkeypatch.setattr(sides._Lengths, "estimates", lambda self, pairs: (estimates(self, pairs)[0], -1.0))


def a_wider_band(monkeypatch):
    monkeypatch.setattr(sides, "BAND", 0.5)


@pytest.mark.parametrize("plant", [reach_of_the_first_pair_alone, doubles_without_their_error, a_wider_band])
def test_a_planted_error_is_caught(plant, monkeypatch):
    plant(monkeypatch)
    solutions = (with_radius(drawn("quadruplets", seed), radius) for seed in range(12) for radius in RADII)
    assert any(map(mismatches, solutions))


@pytest.mark.parametrize("kind", KINDS)
def test_the_last_bit_of_the_radius_decides(kind):
    solution = drawn(kind, seed=2)
    r, lengths = by_hand(with_radius(solution, 1.0))
    for place in np.flatnonzero(lengths != 0)[:3]:
        edge = float(abs(r[place]) / lengths[place])
        below, above = (with_radius(solution, math.nextafter(edge, to)) for to in (0, math.inf))
        assert mc.explain(below).pairs().status[place] != "tight"
        assert mc.explain(above).pairs().status[place] == "tight"


@pytest.mark.parametrize(("x", "factor"), [(1e-200, 1.0), (1e-160, 1e-160), (1e100, 1e100), (1e149, 1e-149)])
def test_underflow_and_overflow_change_no_status(x, factor):
    problem = mc.Problem([[0], [x], [3 * x], [3 * x]], [0, 0, 1, 1], source=[[0]], targets=1, margin=0)
    for radius in (*RADII, 1e-300):
        assert mismatches(with_radius(at_factor(problem, [[factor]]), radius)) == 0


@pytest.mark.parametrize("kind", KINDS)
def test_blocks_give_what_one_block_gives(kind, monkeypatch):
    solution = with_radius(drawn(kind, seed=0), 0.25)
    whole = mc.explain(solution)
    columns = whole.pairs().columns()
    monkeypatch.setattr(comparisons, "BLOCK_ENTRIES", 7)
    monkeypatch.setattr(targets, "BLOCK_ENTRIES", 1)
    monkeypatch.setattr(targets, "FEWEST_ROWS", 1)
    parted = mc.explain(solution)
    assert len([*parted.blocks()]) > 5 and parted.pairs().columns() == columns
    assert parted.notable.columns() == whole.notable.columns()


def test_the_triplets_behind_targets_are_never_all_held(monkeypatch):
    monkeypatch.setattr(targets, "BLOCK_ENTRIES", 1)
    monkeypatch.setattr(result, "SAMPLE", 1000)
    problem = mc.Problem(np.random.default_rng(0).normal(size=(400, 2)), np.arange(400) % 2, targets=10)
    solution = at_factor(problem, np.eye(2))
    tracemalloc.start()
    try:
        explanation = mc.explain(solution)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sum(explanation.counts.values()) == 800_000
    assert peak < 8 * 800_000  # Less than one double for each.


def test_a_listed_alpha_is_found_and_the_others_follow_the_rule():
    X, y = [[0], [1], [3], [4]], [0, 0, 1, 1]
    listed = {"keys": np.array([[1, 2]]), "alpha": Dyadic.of([0.125])}
    terms = mc.explain(at_factor(mc.Problem(X, y, targets=1, margin=7), [[1]], **listed)).pairs()
    assert terms.alpha[(terms.place == 1) & (terms.l == 2)] == 0.125
    assert sorted(terms.alpha) == [0] * 6 + [0.125, 1]  # Only d(1, 2) = 4 is below 7 + 1.
    for keywords in {"loss": "contrastive"}, {"loss": "itml"}, {"loss": "logistic", "penalty": "none"}:
        terms = mc.explain(at_factor(mc.Problem(X, y, margins=(0.5, 9), **keywords), [[1]], **listed)).pairs()
        assert terms.alpha.tolist() == [0, 0, 0, 0.125, 0, 0] and np.sum(terms.residual > 0) == 3


def test_without_a_source_its_columns_are_none():
    explanation = mc.explain(at_factor(mc.Problem([[0], [1], [3]], [0, 0, 1], penalty="trace"), [[2]]))
    shown = explanation.to_dict()
    assert explanation.pairs().source_distance is None and explanation.status_of == shown["status_of"] == "M"
    assert shown["source"] is shown["notable"][0]["source_distance"] is shown["features"][0]["source"] is None
    assert explanation.features[0].effect == pytest.approx(4 * np.var([0, 1, 3]))


def test_a_constraint_has_slack_at_the_optimum_only_beyond_the_radius():
    A = np.array([[1.0, 2.0], [2.0, 4.0]])  # Its norm is 5, and ⟨A, M⟩ is 17 at M = diag(1, 4).
    constraints = [(A, 17.0), (A, 18.25), (A, 17 + 2.0**-20)]
    problem = mc.Problem([[0, 1], [1, 0]], [0, 1], constraints=constraints)
    solution = at_factor(problem, np.diag([1, 2]), nu=Dyadic.of([0.5, 0, 0]))

    def statuses(radius):
        return [one.status for one in mc.explain(with_radius(solution, radius)).constraints]

    assert [one[:4] for one in mc.explain(solution).constraints[:2]] == [
        (17, 17, 0, 0.5),
        (17, 18.25, 1.25, 0),
    ]
    assert statuses(0.0) == ["tight", "satisfied", "satisfied"]
    assert statuses(math.nextafter(0.25, 0)) == statuses(math.inf) == ["tight", "satisfied", "tight"]
    assert statuses(0.25) == ["tight"] * 3


@pytest.mark.parametrize(
    ("centre", "width", "expected"),
    [
        (Fraction(4, 9), 1e-9, Fraction(4, 9)),
        (Fraction(4, 9), 1e-4, None),  # Ninths are too dense for that to mean much.
        (Fraction(4, 9) + Fraction(1, 10**9), 1e-9, None),
        (Fraction(7), 1e-4, Fraction(7)),
        (Fraction(7), 0.1, None),
        (Fraction(12345, 9973), 1e-30, Fraction(12345, 9973)),
        (Fraction(1, 10007), 0, None),
    ],
)
def test_a_fraction_is_guessed_only_if_it_is_simple_for_the_width(centre, width, expected):
    half = Fraction(width) / 2
    assert simple_fraction(centre - half, centre + half) == expected


def test_a_random_interval_seldom_gets_a_guess():
    starts = map(Fraction, np.random.default_rng(0).random(3000))
    assert sum(simple_fraction(start, start + Fraction(1, 10**9)) is not None for start in starts) <= 3


def test_a_wide_interval_in_a_small_unit_is_not_taken_for_zero():
    poor = at_factor(mc.Problem([[0], [1]], [0, 1], source=[[0]], margins=(0, 1e-9)), [[0]])
    assert simple_fraction(poor.exact_lower, poor.exact_upper) == 0 and mc.explain(poor).guess is None
