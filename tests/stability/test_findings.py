"""What a stability report opens with: the numbers, and the words that say what they prove."""

import math
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.data import load_dataset
from mhtl_cvx.report.stability import page, text
from mhtl_cvx.stability import QUANTITIES
from mhtl_cvx.stability.findings import findings
from mhtl_cvx.stability.summaries import examples, generalisation


def words(sweep, **options):
    return " ".join(text.summary(sweep, **options).split())


def inside(value, span, slack=1e-6):
    return span[0] - slack <= value <= span[1] + slack


@pytest.fixture(scope="module")
def turned(witness_pool):
    """Theorem 3's worst case at n = 5: M* = 1 − 4/25, and 1 + 4/25 when the label of the point at 1 turns."""
    return stability.sweep(witness_pool, sample=[0, 0, 0, 0, 1], replacements=[2], draws=0)


def test_the_findings_are_those_of_the_closed_form(turned):
    found = findings(turned)
    assert inside(0.32, found.change) and inside(0.84, found.size) and inside(0.16, found.from_source)
    assert 0.32 <= found.one_solve_bound < 0.3201
    assert (found.replaced.row, found.replacement.row, found.replacement.label) == (1, 2, "b")
    # Without the pairs of the point at 1, M* is the source. A point at 0 is in one of those four pairs.
    assert [(one.example.row, round(one.bound, 4)) for one in found.influential] == [(1, 0.16), (0, 0.04)]
    # L_T = 8M/25. Of the pool's nine pairs, two lose M, two 2 − M and two 2.
    assert inside(8 / 9 - 8 * 0.84 / 25, found.generalisation.gap)


def test_the_lead_says_what_each_design_proves(turned, swept, witness_pool):
    assert words(turned, title="t").startswith(
        "t: Replacing one of 5 examples moves the metric by at most 0.321, about 38% of its size."
    )
    assert "proven for this sample T" in words(turned)
    assert "at most 0.501" in (exact := words(stability.sweep(witness_pool, n=2))) and "every sample" in exact
    opening = words(swept).partition("The metric ---")[0]
    low = swept.results[0].check("shift_one").observed[0]
    assert 0.99 * low < float(opening.partition("at least ")[2].partition(",")[0]) <= low
    assert "only a lower bound" in words(swept) and "at most" not in opening


def test_the_design_worst_says_so_when_it_stopped_early(witness_pool, turned):
    options = {"design": "worst", "sample": [0, 0, 0, 0, 1], "replacements": [2]}
    whole = stability.sweep(witness_pool, **options)
    assert "at most 0.321" in words(whole) and "stopped early" not in words(whole)
    assert findings(whole).replaced == findings(turned).replaced
    with pytest.warns(mc.MhtlWarning, match="limit on solves"):
        stopped = stability.sweep(witness_pool, max_solves=0, **options)
    for report in (words(stopped), page.page(stopped)):
        assert "at most 0.321" in report and "stopped early" in report and "change found" not in report


def test_an_unfinished_or_rough_search_does_not_read_as_a_sharp_one(pool):
    with pytest.warns(mc.MhtlWarning, match="limit on solves"):
        stopped = stability.sweep(
            mc.Problem([[0], [1], [1]], [0, 0, 1], margins=(0.5, 50)), n=2, design="worst", max_solves=0
        )
    assert not stopped.passed and "because the search stopped early" in words(stopped)
    assert "Covering all" not in words(stopped)
    assert "error bars of the solves are wide" in words(
        stability.sweep(pool, n=5, design="worst", time_limit=1e-9)
    )
    assert "Covering all 60 cases" in words(stability.sweep(pool, n=5, design="worst"))


def test_equal_points_cannot_move_the_metric():
    sweep = stability.sweep(mc.Problem(np.ones((4, 2)), [0, 1, 0, 1]), n=3, design="worst")
    assert sweep.passed and sweep.replacement.distance == sweep.replacement.loss_change == (0, 0)
    assert [one.row for one in findings(sweep).furthest] == [0, 1]


def test_a_fixed_sample_is_not_fitted_with_the_random_ones_of_the_scan(pool):
    sweep = stability.sweep(pool, sample=range(4), replacements=[5], draws=1, lams=[0.25, 1], scan=True)
    assert [result.setting.n for result in sweep.trend("n").results] == [8, 16]
    assert [result.setting.design for result in sweep.trend("lam").results] == ["every"] * 2
    assert "the scan draws its own samples" in words(sweep)


@pytest.mark.parametrize("wrong", [{"progress": True}, {"folder": 3}])
def test_an_argument_of_another_type_is_named(pool, wrong):
    with pytest.raises(mc.InputError, match=f"{next(iter(wrong))} must be"):
        stability.sweep(pool, n=3, **wrong)


def test_a_vacuous_bound_is_uninformative_until_the_stated_n_or_lambda(swept):
    found, checks = findings(swept), swept.checks
    assert [found.why_vacuous(check) is not None for check in checks] == [check.vacuous for check in checks]
    assert len(found.uninformative) >= 4
    in_k = [one for one in found.uninformative if one.against != "moments"]
    for one in in_k:
        bound, k = QUANTITIES[one.quantity].bounds[one.against], swept.exact_k
        assert bound(k, one.lam, one.informative_n) < one.ceiling <= bound(k, one.lam, one.informative_n - 1)
        assert float(bound(k, one.informative_lam, one.n)) == pytest.approx(one.ceiling)
    html = page.page(swept, found=found)
    assert html.count('class="holds"') == sum(not check.vacuous for check in checks)
    assert html.count('">uninformative<') == len(in_k) and "lesson holds" not in html
    assert "confidence interval" in html and QUANTITIES["epsilon"].in_expectation.formula in html


def test_theorem_4_is_the_documented_formula_on_a_random_sample(pool, swept):
    risks = findings(swept).generalisation
    scale, B = swept.k**2 / pool.lam, 1.5 + swept.k * math.sqrt(2)
    expected = (4 * scale + B) / 6 + (5 * scale + 2 * B) * math.sqrt(math.log(20) / 12)
    assert risks.bound == pytest.approx(expected) and risks.vacuous and risks.informative_n > 6
    fixed = stability.sweep(pool, n=6, replacements=[0], draws=0, seed=3)
    M, same = fixed.worst["shift_one"].before.M, findings(fixed).generalisation
    assert same.bound == risks.bound and inside(pool.loss(M), risks.true_risk)


@pytest.mark.parametrize(
    ("changes", "options", "reason"),
    [
        ({"loss": "logistic"}, {"n": 2}, "hinge only"),
        ({"source": [[-1.0]]}, {"n": 2}, "M_S ⪰ 0"),
        ({}, {"sample": [0, 0, 1], "replacements": [2], "draws": 0}, "this one was given"),
    ],
)
def test_theorem_4_is_left_out_where_an_assumption_fails(witness_pool, changes, options, reason):
    sweep = stability.sweep(witness_pool.with_changes(**changes), **options)
    found = findings(sweep)
    assert found.generalisation.bound is None and reason in words(sweep, found=found)


def test_a_source_is_psd_only_if_that_is_proven():
    assert generalisation.proven_psd(np.array([[2.0, 1], [1, 2]])) and generalisation.proven_psd(
        np.eye(2) * 0
    )
    rng = np.random.default_rng(0)
    rounded = [np.outer(v, v) for v in rng.normal(size=(200, 2))]
    indefinite = [S for S in rounded if Fraction(S[0, 0]) * Fraction(S[1, 1]) < Fraction(S[0, 1]) ** 2]
    assert len(indefinite) > 50 and not any(map(generalisation.proven_psd, indefinite))


def test_a_large_pool_with_a_smooth_loss_gets_no_gap(witness_pool, monkeypatch):
    monkeypatch.setattr(generalisation, "SMOOTH_ROWS", 2)
    assert "was not measured" in words(stability.sweep(witness_pool.with_changes(loss="smooth_hinge"), n=2))


@pytest.mark.filterwarnings("error")
def test_the_squared_hinge_gets_measurements_and_no_theorem(witness_pool):
    sweep = stability.sweep(witness_pool.with_changes(loss="squared_hinge"), n=2, lams=[1, 2])
    for report in (words(sweep), page.page(sweep)):
        assert "theorems do not apply" in report and "Bound from one solve" in report
        assert "4k/(λn)" not in report and "checks hold" not in report


def test_the_rows_that_set_k(pool, swept, monkeypatch):
    monkeypatch.setattr(examples, "BLOCK_ROWS", 5)
    a, b = examples.furthest_rows(pool)
    assert np.square(pool.X[a] - pool.X[b]).sum() == swept.k


def test_an_example_has_the_names_and_units_of_its_file_and_they_stay_text(tmp_path):
    columns = ["<i>wide</i>", *(f"c{column}" for column in range(30))]
    rows = [[0, *[1] * 30, "<b>x"], [0.7, *[2] * 30, "<b>x"], [0.7, *[4] * 30, "y"], [0.7, *[3] * 30, "y"]]
    path = tmp_path / "t.csv"
    path.write_text("\n".join(",".join(map(str, row)) for row in [[*columns, "label"], *rows]))
    data = load_dataset(path, standardize=True)
    sweep = stability.replace_each(mc.from_rules(data.X, data.y), -data.X[:1] * 9, ["y"], draws=0)
    found = findings(sweep, data)
    first, new = found.furthest
    assert (first.name, first.label, first.values[:2]) == ("row 1", "<b>x", (("<i>wide</i>", 0), ("c0", 1)))
    assert new.name == "new row 1" and len(new.values) == examples.COLUMNS
    html = page.page(sweep, found=found)
    assert "&lt;i&gt;wide&lt;/i&gt; = 0," in html and "<i>" not in html and "<b>" not in html
