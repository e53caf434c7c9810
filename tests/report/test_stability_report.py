"""What a stability report says was learned, and its figures."""

import re
from dataclasses import replace

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.data import load_dataset
from mhtl_cvx.report.stability import overviews, page, replacing, text
from mhtl_cvx.stability.findings import findings

TURNING = mc.Problem([[0], [1], [1]], ["a", "a", "b"], margins=(0, 2))
"""Holds the worst case of Theorem 3: points at 0, and one at 1 whose label turns."""


def report(sweep):
    return replacing.report(sweep, findings(sweep))


def table(sweep, name):
    header, *rows = next(one.rows for one in report(sweep).tables if one.name == name)
    return [dict(zip(header, row, strict=True)) for row in rows]


def with_result(sweep, **changes):
    return replace(sweep, results=(replace(sweep.results[0], **changes),))


@pytest.fixture(scope="module")
def iris():
    data = load_dataset("iris")
    return mc.from_rules(data.X, data.y)


@pytest.fixture(scope="module")
def drawn(iris):
    return mc.stability.sweep(iris.with_changes(lam=1.0), n=20, draws=4)


@pytest.fixture(scope="module")
def worst():
    return mc.stability.sweep(TURNING, sample=[0, 0, 0, 0, 1], design="worst")


def test_the_headline_and_the_table_give_the_largest_change_with_its_setting(iris):
    sweep = mc.stability.sweep(iris, n=10, lams=[0.01, 100], draws=5)
    loose, stiff = (result.check("shift_one").observed[0] for result in sweep.results)
    assert loose > 100 * stiff
    opening = re.match(
        r"Replacing one of 10 examples at λ = 0.01 .*? least (.*?),", report(sweep).lessons[0].words
    )
    assert 0.99 * loose < float(opening[1]) <= loose
    row = table(sweep, "largest-changes")[0]
    assert (row["n"], row["λ"]) == ("10", "0.01") and 0.999 * loose < float(row["At least"]) <= loose


def test_it_opens_with_the_metric_the_predictions_and_the_theorems(worst):
    metric, predictions, theorems = text.summary(worst).split("\n\n")[:3]
    assert "worst two replacements" in metric and "Definition" in metric
    assert "--test" in predictions and "checks" in theorems
    topics = re.findall(r"<strong>(.*?)</strong>", page.page(worst))
    assert topics == ["The metric", "The predictions", "The theorems"]


def test_the_bound_in_moments_says_something_where_the_others_do_not(drawn):
    words = report(drawn).lessons[2].words
    assert "no check could have failed" in words and "which is informative" in words
    assert "Tⁱʲ agree" in words and "gets no verdict" in " ".join(text.summary(drawn).split())
    paper, _, moments = table(drawn, "epsilon-bounds")
    assert float(paper["Value"]) == pytest.approx(8 * drawn.k**2 / (drawn.pool.lam * 20), rel=1e-4)
    assert float(moments["Value"]) == pytest.approx(drawn.moment_checks[0].bound, rel=1e-4)
    assert (paper["Remark"], moments["Remark"]) == ("uninformative", "")
    risk = drawn.results[0].expected_risk
    assert float(table(drawn, "theorem-2")[-1]["High"]) == pytest.approx(risk.bounds["moments"], rel=1e-4)


def test_a_vacuous_bound_in_moments_is_called_that():
    words = report(mc.stability.sweep(TURNING.with_changes(lam=1e-4), n=2)).lessons[2].words
    assert "which is uninformative too" in words and "Theorem 2 is uninformative" in words


def test_estimates_of_epsilon_that_disagree_or_exceed_the_bound_are_said(drawn):
    estimate = replace(drawn.results[0].epsilon_estimate, mean=1e6, confidence=(9e5, 11e5), agrees=False)
    shown = " ".join(text.summary(with_result(drawn, epsilon_estimate=estimate)).split())
    assert "Tⁱʲ disagree" in shown and "the two disagree" in shown and "above the bound in moments" in shown


def test_two_replacements_may_be_undecided_but_not_violated(worst):
    def judged(verdict):
        paper, sharper = worst.two_checks
        return with_result(worst, two_checks=(paper, replace(sharper, verdict=verdict, observed=(0.1, 9))))

    loose = report(judged("undecided"))
    assert "the high end for two replacements is loose" in loose.lessons[2].words and not loose.failure
    assert report(judged("violated")).failure.startswith("VIOLATED: 1 of 6")


def test_the_figure_has_each_change_and_each_bound_on_one_logarithmic_axis(worst):
    (panel,) = overviews.bounds_figure(worst.results[0], findings(worst)).axes
    first_line = {
        line.get_label(): line.get_xdata()[0] for line in panel.lines if list(line.get_ydata()) == [0]
    }
    # With k = λ = 1 and n = 5: 4k/(λn) = 0.8, and the change attains 2k(n−1)/(λn²) = 0.32.
    expected = {"paper's bound": 0.8, "sharper bound": 0.32, "bound from one solve": 0.32, "measured": 0.32}
    assert panel.get_xscale() == "log" and first_line == pytest.approx(expected, rel=1e-3)


def test_the_figure_of_influence_ranks_the_examples_and_names_their_rows():
    (panel,) = overviews.influence_figure([4, 0, 7, 2], [0.1, 0.3, np.inf, 0.2]).axes
    assert [label.get_text() for label in panel.get_xticklabels()] == ["1", "3", "5"]
    assert list(panel.lines[0].get_ydata()) == [0.3, 0.2, 0.1]
