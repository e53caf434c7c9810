"""What the text, the CSV file and the pictures say of problems next to Problem (1)."""

import csv
import io

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem.losses import BY_NAME
from mhtl_cvx.problem.terms import targets
from mhtl_cvx.report.explanation import plots
from mhtl_cvx.report.explanation.pairs_file import pairs_csv
from mhtl_cvx.report.explanation.terms import MULTIPLIERS
from mhtl_cvx.report.explanation.text import describe
from tests.explanation.by_hand import at_factor

X = [[0], [1], [3], [4]]
Y = [0, 0, 1, 1]
NOT_PROVEN = "a status is that of M, and is not proven of the optimum"


def explained(y=Y, **keywords):
    """At M = 1, where the squared distances are those of X."""
    return mc.explain(at_factor(mc.Problem(X, y, **keywords), [[1]]))


def words(explanation):
    """The terminal's text on one line, with single spaces."""
    return " ".join(describe(explanation).split())


def csv_rows(explanation):
    text = "".join(pairs_csv(explanation, progress=lambda _: None))
    return [*csv.DictReader(io.StringIO(text))]


@pytest.mark.parametrize(
    ("keywords", "has_radius"),
    [
        ({"penalty": "squared"}, True),
        ({"penalty": "norm"}, False),
        ({"penalty": "trace"}, False),
        ({"penalty": "none"}, False),
        ({"penalty": "logdet", "lam": 1e4}, True),
        ({"penalty": "logdet", "lam": 1.0}, False),  # The gap is above λ/100.
    ],
)
def test_without_a_radius_nothing_is_claimed_of_the_optimum(keywords, has_radius):
    explanation = explained(margins=(0.5, 9), constraints=[([[1.0]], 2.0)], **keywords)
    text = words(explanation)
    assert text.count(NOT_PROVEN) == (0 if has_radius else 2)  # Of the pairs, and of the constraints.
    assert ("radius proves" in text) == ("of the optimum. A pair is violated" in text) == has_radius
    assert {row.get("status_of") for row in csv_rows(explanation)} == {None if has_radius else "M"}


@pytest.mark.parametrize(
    ("keywords", "tally", "row"),
    [
        ({"triplets": [(1, 0, 2)]}, "1 triplet: 1 violated", "violated 2, 1, 3 0, 0, 1 1 4 4 1"),
        ({"quadruplets": [(0, 1, 0, 3)]}, "1 quadruplet: 0 violated", "1, 2, 1, 4 0, 0, 0, 1 1 16 -8 0"),
        ({"targets": 1}, "8 triplets: 2 violated", "violated 3, 4, 2 1, 1, 0 1 4 4 1"),
    ],
)
def test_a_comparison_shows_its_rows_and_both_distances(keywords, tally, row):
    text = words(explained(margin=7, penalty="trace", **keywords))
    assert tally in text and row in text


def test_a_constraint_shows_its_slack_and_its_multiplier():
    problem = mc.Problem(X, Y, penalty="trace", constraints=[([[2.0]], 2.0), ([[-1.0]], 0.5)])
    text = words(mc.explain(at_factor(problem, [[1]], nu=Dyadic.of([0.125, 0]))))
    assert "⟨A, M⟩ b slack ν 0 tight 2 2 0 0.125 1 satisfied -1 0.5 1.5 0" in text


def test_a_fraction_is_called_a_guess_unless_the_bounds_meet():
    # F(m) = (1 − m)/2 + 9m²/8 is least at m = 2/9, which no witness holds exactly.
    problem = mc.Problem([[0], [1]], [0, 1], source=[[0]], margins=(0, 1), lam=9 / 8)
    text = words(mc.explain(mc.solve(problem)))
    assert "A guess: F* = 4/9" in text and "it is not proven" in text
    assert "The bounds meet, so F* = 0 exactly" in words(explained())
    assert "F* =" not in words(explained(margins=(0.5, 9)))


def test_a_failed_condition_is_named():
    assert "P + θG is not positive semidefinite" in words(explained(targets=1, margin=7, penalty="none"))


def test_every_loss_has_a_formula_for_its_multiplier():
    assert set(MULTIPLIERS) == set(BY_NAME.values())


def test_the_file_has_one_heading_and_every_triplet(monkeypatch):
    monkeypatch.setattr(targets, "BLOCK_ENTRIES", 1)
    monkeypatch.setattr(targets, "FEWEST_ROWS", 1)
    rows = csv_rows(explained(["=1+1", "=1+1", "@a", "@a"], targets=1, margin=7, penalty="trace"))
    assert len(rows) == 8
    assert {(row["label_i"], row["label_l"]) for row in rows} == {("'=1+1", "'@a"), ("'@a", "'=1+1")}
    for row in rows:
        anchor, target, other = (X[int(row[end])][0] for end in "ijl")
        assert float(row["residual"]) == 7 + (anchor - target) ** 2 - (anchor - other) ** 2
        assert row["k"] == row["i"] and row["source_distance"] == ""


@pytest.mark.parametrize(("far", "scale"), [(4, "linear"), (400, "symlog")])
def test_the_picture_has_each_comparison_on_its_side_of_the_line(far, scale):
    problem = mc.Problem([[0], [1], [3], [far]], triplets=[(1, 0, 2), (0, 1, 3)], margin=7, penalty="trace")
    figure, _ = plots.distances(mc.explain(at_factor(problem, [[1]])))
    (panel,) = figure.axes
    satisfied, violated, tight = (marks.get_offsets().tolist() for marks in panel.collections)
    assert (satisfied, violated, tight) == ([[1, far**2]], [[1, 4]], [])
    np.testing.assert_array_equal(panel.lines[0].get_xydata(), [[0, 7], [1, 8]])
    assert panel.get_yscale() == scale
