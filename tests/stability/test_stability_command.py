"""`mhtl-cvx stability` and its reports."""

import json
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.cli import main
from mhtl_cvx.report.stability import examples, page, plots, text
from mhtl_cvx.stability import QUANTITIES

WITNESS = ["--lam", "1", "--margins", "0", "2", "--no-scan"]


def strict(output):
    return json.loads(output, parse_constant=pytest.fail)


@pytest.fixture
def sample(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("x,label\n" + "0,a\n" * 4 + "1,a\n")
    return str(path)


def test_json_page_and_certificates(tmp_path, capfd):
    arguments = ["stability", "iris", "--n", "16", "--draws", "1", "--out", str(tmp_path / "out")]
    assert main([*arguments, "--json"]) == 0
    result = strict(capfd.readouterr().out)
    assert result == strict((tmp_path / "out" / "report.json").read_text())
    assert result["k"] == pytest.approx(50.2) and result["solves"] == 15
    assert [(one["n"], one["scan"]) for one in result["settings"][:3]] == [(16, False), (4, True), (8, True)]
    assert len(result["checks"]) == 8 and result["checks"][-1]["confidence"] == [None, None]
    assert all({"claim", "name", "observed", "bound", "verdict"} <= set(one) for one in result["checks"])

    before, after = (
        mc.load(tmp_path / f"out/worst/shift_one-{side}.cert.json") for side in ("before", "after")
    )
    assert np.linalg.norm(before.M - after.M) == pytest.approx(result["checks"][0]["observed"][0], abs=1e-4)
    assert result["findings"]["change"] == result["checks"][0]["observed"]
    assert all("(cm)" in name for name, _ in result["findings"]["replaced"]["values"])
    assert before.problem.lam == after.problem.lam == result["lam"]

    html = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    sources = re.findall(r'(?:src|href)="(.{10})', html)
    assert sources == ["data:image"] * 3 and "<script" not in html


def test_a_new_row_has_one_number_throughout_the_report(sample, tmp_path, capfd):
    (new := tmp_path / "new.csv").write_text("x,label\n0,a\n1,b\n")
    assert main(["stability", sample, *WITNESS, "--replacements", str(new), "--design", "worst"]) == 0
    opening, _, table = capfd.readouterr().out.partition(examples.WORST)
    assert re.search(r"in +new row 2", opening) and re.search(r"5 +row 5 +new row 2\n", table)


def test_a_file_of_replacements_is_standardised_like_the_data(sample, tmp_path, capfd):
    new = tmp_path / "new.csv"
    new.write_text("x,label\n2,b\n")
    arguments = ["stability", sample, *WITNESS, "--replacements", str(new), "--draws", "0", "--json"]
    assert main([*arguments, "--standardize"]) == 0
    result = strict(capfd.readouterr().out)
    assert result["solves"] == 6 and result["k"] == pytest.approx((2 / 0.4) ** 2)
    new.write_text("w,label\n2,b\n")
    assert main(arguments) == 2 and "alike" in capfd.readouterr().err


def test_a_file_whose_labels_all_look_like_numbers_has_the_classes_of_the_data(tmp_path, capfd):
    (tmp_path / "T.csv").write_text("x,label\n0,a\n0,01\n1,01\n1,a\n")
    (tmp_path / "new.csv").write_text("x,label\n1,01\n")
    files = [str(tmp_path / "T.csv"), "--replacements", str(tmp_path / "new.csv")]
    assert main(["stability", *files, *WITNESS, "--draws", "0", "--json"]) == 0
    assert strict(capfd.readouterr().out)["pool"]["classes"] == 2


def test_the_terminal_report_says_attained_and_where_parameters_came_from(sample, capfd):
    with open(sample, "a") as stream:
        stream.write("1,b\n")
    assert (
        main(["stability", sample, *WITNESS, "--sample", "1-5", "--replacements", "6", "--draws", "0"]) == 0
    )
    shown = capfd.readouterr().out
    assert "undecided (attained)" in shown and "Fixed once" in shown and "0.31999   0.32001" in shown


def test_a_violation_is_exit_status_1(sample, capfd, monkeypatch):
    true = QUANTITIES["shift_one"]
    wrong = replace(true, paper=replace(true.paper, rate=lambda n: Fraction(4, 100 * n)))
    monkeypatch.setitem(QUANTITIES, "shift_one", wrong)
    assert main(["stability", sample, *WITNESS, "--n", "3"]) == 1
    assert capfd.readouterr().out.splitlines()[-1].startswith("VIOLATED: 1 of 10")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "--n"),
        (["--n", "ten"], "10,20,40"),
        (["--n", "4", "--lams", "1,2"], "one of them"),
        (["--n", "4", "--penalty", "norm"], "squared penalty only"),
        (["--sample", "0-3"], "from 1 to 5"),
        (["--sample", "1;2"], "1-20,25"),
        (["--n", "4", "--replacements", "absent.csv"], "neither a file"),
        (["--n", "4", "--design", "loo"], "worst, leave-one-out"),
        (["--n", "4", "--test", "t.csv"], "only the designs worst and leave-one-out"),
        (["--n", "4", "--neighbors", "3"], "only the designs worst and leave-one-out"),
        (["--n", "4", "--design", "worst", "--test", "absent.csv"], "--test absent.csv is not a file"),
        (["--n", "4", "--tables", "csv"], "Give --out"),
        (["--n", "4", "--tables", "docx"], "csv, latex, markdown"),
        (["--design", "leave-one-out", "--neighbors", "0"], "at least 1"),
        (["--design", "leave-one-out", "--neighbors", "5"], "only 4 examples can vote"),
        (["--design", "leave-one-out", "--n", "6"], "at most DATA's 5 rows"),
        (["--design", "leave-one-out", "--n", "2"], "at least 3"),
        (["--design", "leave-one-out", "--n", "3,4"], "one n and one λ"),
        (["--design", "leave-one-out", "--n", "3", "--sample", "1-4"], "Leave --n out"),
        (["--design", "leave-one-out", "--replacements", "1"], "replaces nothing"),
        (["--design", "leave-one-out", "--max-solves", "1"], "only the design worst"),
    ],
)
def test_bad_input_is_exit_status_2(sample, capfd, arguments, message):
    assert main(["stability", sample, *WITNESS, *arguments]) == 2
    assert message in capfd.readouterr().err


def test_a_title_stays_text(swept):
    html = page.page(swept, title="<script>x</script>\udcff")
    assert "<script>" not in html and "&lt;script&gt;x" in html and html.encode()


def test_the_plot_shows_both_bounds_and_the_fitted_slope(witness_pool):
    sweep = mc.stability.sweep(witness_pool, n=2, lams=[1, 4])
    (panel,) = plots.trend_figure(sweep, quantities=["shift_one"], axes=["lam"]).axes
    lines = {line.get_label(): list(line.get_ydata()) for line in panel.lines}
    assert panel.get_xscale() == panel.get_yscale() == "log" and "mean, fitted slope -1.00" in lines
    assert lines["paper's bound"] == [2, 0.5] and lines["sharper bound"] == [0.5, 0.125]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("X", [[[1.0], [1.0]], [[0.0], [0.5]]])
def test_a_sweep_in_which_nothing_moves_still_has_a_page(X):
    sweep = mc.stability.sweep(mc.Problem(X, [0, 0]), n=[2, 3])
    assert page.page(sweep).count("<img") == 3 and "There is no slope" in text.summary(sweep)


def test_shown_intervals_are_rounded_outward():
    assert text.interval((-1 / 3, 1 / 3)) == "[-0.33334, 0.33334]"


def test_the_squared_hinge_is_measured_and_fails_no_theorem(capsys):
    assert main(["stability", "iris", "--n", "4", "--draws", "1", "--loss", "squared_hinge", "--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["passed"] and {check["verdict"] for check in report["checks"]} == {"not applicable"}
    assert {check["n"] for check in report["checks"]} == {4}
