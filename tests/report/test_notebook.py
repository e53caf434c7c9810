"""What a notebook shows."""

from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability, validation

TWO_POINTS = mc.Problem([[0], [2]], [0, 0])
"""F* = 9/16 at M* = 1/4, in closed form."""

MARKUP = "<script>alert(1)</script> & $x$"


def shown(result):
    """The text, and the table's rows by their first cells. The HTML must be well formed."""
    root = ElementTree.fromstring(result._repr_html_())
    assert {element.tag for element in root.iter()} <= {"div", "strong", "p", "table", "tr", "th", "td"}
    rows = [[cell.text or "" for cell in row] for row in root.iter("tr")]
    return " ".join(root.itertext()), {first: rest for first, *rest in rows}


@pytest.fixture(scope="module")
def solution():
    X = np.random.default_rng(0).normal(size=(14, 2))
    return mc.solve(mc.Problem(X, [MARKUP, "b"] * 7))


def test_a_solution_shows_an_interval_that_holds_the_optimum():
    _, rows = shown(mc.certify(TWO_POINTS, [[0.3]]))
    low, high = map(Fraction, rows["the optimum F*"])
    assert low <= Fraction(9, 16) < high and float(rows["‖M − M*‖_F"][1]) >= 0.05


def test_a_solution_without_a_radius_says_so():
    assert shown(mc.solve(TWO_POINTS.with_changes(penalty="trace")))[1]["‖M − M*‖_F"] == ["", "inf"]


def test_an_assessment_shows_its_verdict_and_the_distance():
    text, rows = shown(validation.assess(TWO_POINTS, [[0.75]], diagnose=False))
    low, high = map(float, rows["‖M − M*‖_F"])
    assert "suboptimal" in text and low <= 0.5 <= high


def test_a_run_of_the_suite_shows_each_case():
    run = validation.conform(lambda _: [[0.25]], tier="own", extra={"mine": TWO_POINTS}, isolate=False)
    assert shown(run)[1]["mine"][0] == "passed"


def test_labels_stay_text_and_a_long_table_is_cut(solution):
    text, rows = shown(stability.leave_one_out(solution))
    assert MARKUP in text and len(rows) == 13 and "2 more rows" in text


def test_every_stability_result_shows_its_bounds_rounded_outward(solution):
    problem = solution.problem
    worst = stability.worst_replacement(solution, [[3, 3]], ["b"])
    compared = stability.compare(problem, problem.replace(0, [3, 3], "b"))
    influence = stability.influence(solution)
    sweep = stability.sweep(problem, n=4, draws=2)
    check = sweep.checks[0]
    for result, name, column, high in [
        (worst, "‖M* − Mⁱ*‖_F", 1, worst.distance[1]),
        (compared, "‖M* − M′*‖_F", 1, compared.distance[1]),
        (influence, str(influence.order[0]), 0, influence.bounds.max()),
        (sweep, check.name, 3, check.observed[1]),
        (sweep.results[0], check.name, 3, check.observed[1]),
    ]:
        assert high <= float(shown(result)[1][name][column]) <= 1.001 * high
