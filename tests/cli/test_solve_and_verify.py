import json
import os
import threading
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker
from mhtl_cvx.cli import output
from mhtl_cvx.data import Preprocessing, read_matrix
from tests.data import samples

SOLVE_KEYS = {"n", "d", "lam", "beta", "margins", "lower", "upper", "gap", "radius", "certified", "M"}
GIVEN = ("--lam", 1, "--margins", 1, 2)


@pytest.fixture(autouse=True)
def files(cli):
    Path("two.csv").write_text("0,a\n2,a\n")
    Path("plants.csv").write_bytes(samples.CSV.encode())
    np.savez("iris30.npz", X=load_iris().data[::5], y=load_iris().target[::5])


def test_closed_form(cli):
    # F(M) = (4M − 1)₊/2 + (M − 1)² is least at M = 1/4, where it is 9/16.
    run = cli("solve", "two.csv", *GIVEN, "--json")
    assert run.status == 0
    assert set(run.json) >= SOLVE_KEYS
    assert run.json["certified"] is True
    assert run.json["lower"] <= 9 / 16 <= run.json["upper"] <= 9 / 16 + 1e-9
    assert abs(run.json["M"][0][0] - 0.25) <= run.json["radius"]


def test_the_summary_says_what_was_used_and_proven(cli):
    run = cli("solve", "plants.csv", "--drop", "width", "--standardize", "--lam", 0.5, "--out", "c.json")
    lines = {line[:10].strip(): line[10:] for line in run.out.splitlines()}
    assert lines["features"] == "length, mass"
    assert "'species'" in lines["label"] and "'width'" in lines["left out"]
    assert lines["lam"] == "0.5 (given)" and "percentiles" in lines["margins"]
    assert lines["result"].startswith("certified") and lines["rank"].endswith("of 2")
    solution = mc.load("c.json")
    lower, _, upper = lines["optimum"].split(" <= ")
    assert Fraction(lower) <= solution.exact_lower <= solution.exact_upper <= Fraction(upper)
    assert Fraction(lines["gap"].split()[0]) >= solution.exact_gap
    assert Fraction(lines["radius"].split()[0]) >= solution.radius


def test_the_options_reach_the_library(cli):
    options = {"source": "mahalanobis", "beta": "auto", "margin_rule": "squared"}
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    result = cli("solve", "iris30.npz", *flags, "--solver", "clarabel", "--method", "full", "--json").json
    problem = mc.from_rules(**np.load("iris30.npz"), **options)
    assert (result["lam"], result["beta"], *result["margins"]) == (
        problem.lam,
        problem.beta,
        *problem.margins,
    )
    assert result["M"] == mc.solve(problem, solver="CLARABEL", method="full").M.tolist()


def test_every_proven_digit_is_printed(cli):
    arguments = "solve", "iris30.npz", *GIVEN, "--tol", "1e-40"
    result = cli(*arguments, "--json").json
    lower, upper = Fraction(result["lower_decimal"]), Fraction(result["upper_decimal"])
    assert 0 <= upper - lower <= Fraction(2, 10**40) * upper
    assert result["lower_decimal"].startswith("0.16010476246")  # Enclosed in exact arithmetic.
    assert result["lower_decimal"] in cli(*arguments, "--out", "c.json").out
    assert result["lower_decimal"][:40] in cli("verify", "c.json").out


def test_an_infinite_radius_is_null(cli):
    assert cli("solve", "two.csv", *GIVEN, "--penalty", "norm", "--json").json["radius"] is None
    assert "radius    none" in cli("solve", "two.csv", *GIVEN, "--penalty", "norm").out


def test_uncertified_exits_1_with_true_bounds(cli):
    arguments = "solve", "iris30.npz", *GIVEN, "--time-limit", "1e-9", "--out", "c.json"
    run = cli(*arguments, "--json")
    assert (run.status, run.json["certified"]) == (1, False)
    assert run.json["lower"] < 0.160104762469 < run.json["upper"]
    assert "time limit" in run.err
    assert cli("verify", "c.json", "--json").json["upper"] == run.json["upper"]
    assert "NOT certified" in cli(*arguments).out


def test_every_format_gives_the_same_bounds(cli):
    results = set()
    for content in samples.FORMATS.values():
        Path("data").write_bytes(samples.as_bytes(content))
        assert cli("solve", "data", "--standardize", "--out", "c.json").status == 0
        solution = mc.load("c.json")
        results.add((solution.exact_lower, solution.exact_upper, solution.M.tobytes()))
    assert len(results) == 1
    assert solution.lower > 0


def test_a_learned_metric_is_a_source_and_applies_to_new_rows(cli):
    outputs = "--out", "c.json", "--metric-out", "M.csv", "--factor-out", "L.mat"
    assert cli("solve", "plants.csv", "--standardize", "--pca", 2, *outputs).status == 0
    solution = mc.load("c.json")
    assert np.array_equal(read_matrix("M.csv"), solution.M)
    assert np.array_equal(read_matrix("L.mat"), solution.L)
    assert np.array_equal(Preprocessing.from_notes(solution.notes).apply(samples.X), solution.problem.X)
    assert cli("solve", "plants.csv", "--pca", 2, "--source", "M.csv", "--out", "d.json").status == 0
    assert np.array_equal(mc.load("d.json").problem.source, solution.M)
    assert checker.main(["c.json"]) == 0


@pytest.mark.parametrize("damage", ["overclaim", "cut", "deep"])
def test_a_false_certificate_exits_1(damage, cli):
    cli("solve", "two.csv", *GIVEN, "--out", "c.json")
    assert cli("verify", "c.json", "--json").json["valid"] is True
    good = Path("c.json").read_text()
    overclaim = json.dumps({**json.loads(good), "claim": {"lower": 0.57, "upper": 0.57}})
    Path("c.json").write_text({"overclaim": overclaim, "cut": good[:50], "deep": "[" * 10**5}[damage])
    run = cli("verify", "c.json", "--json")
    assert run.status == 1
    assert (run.json["valid"], run.json["lower"], run.json["upper"]) == (False, None, None)
    run = cli("verify", "c.json")
    assert (run.status, run.out) == (1, "") and "refused" in run.err


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("solve absent.csv", "no such file"),
        ("solve plants.csv --lam 0", "lam"),
        ("solve plants.csv --lam nan", "lam"),
        ("solve plants.csv --lam x", "--lam"),
        ("solve plants.csv --margins -1 2", "near"),
        ("solve plants.csv --beta best", "--beta"),
        ("solve plants.csv --source identiy", "identity, zero, mahalanobis"),
        ("solve plants.csv --source iris30.npz", "30 × 4, but it must be 3 × 3"),
        ("solve plants.csv --solver OSQP", "semidefinite"),
        ("solve plants.csv --penalty cubic", "penalty"),
        ("solve plants.csv --tol 0", "tol"),
        ("solve plants.csv --pca 0", "--pca"),
        ("solve plants.csv --what", "--what"),
        ("verify absent.json", "absent.json"),
        ("verify .", "cannot read"),
    ],
)
def test_bad_input_exits_2(arguments, named, cli):
    run = cli(*arguments.split())
    assert (run.status, run.out) == (2, "")
    assert named in run.err and "Traceback" not in run.err
    assert list(cli(*arguments.split(), "--json").json) == ["error"]


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ("--out absent/c.json", "no folder"),
        ("--out .", "is a folder"),
        ("--out results/", "folder"),
        ("--out ./plants.csv", "overwrite an input"),
        ("--out link", "overwrite an input"),
        ("--out twin", "overwrite an input"),
        ("--source S.npz:S --out S.npz", "overwrite an input"),
        ("--out M.csv --metric-out M.csv", "overwrite the file of --out"),
        ("--metric-out M.docx", ".npy"),
    ],
)
def test_a_bad_output_is_found_before_the_solve(arguments, named, cli, monkeypatch):
    os.symlink("plants.csv", "link")
    os.link("plants.csv", "twin")
    np.savez("S.npz", S=np.eye(3))
    monkeypatch.setattr("mhtl_cvx.solver.solve", lambda *_, **__: pytest.fail("the solve began"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    run = cli("solve", "plants.csv", *arguments.split())
    assert run.status == 2 and named in run.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_warnings_progress_and_a_solvers_chatter_go_to_standard_error(cli, monkeypatch):
    def chatty(problem, *, progress, **options):
        progress("a slow stage")
        assert logged.wait(60)
        print("from Python")
        os.write(1, b"from C\n")
        return solve(problem)

    def note(text):
        plain_note(text)
        if "a slow stage" in text:
            logged.set()

    solve, plain_note, logged = mc.solve, output.note, threading.Event()
    monkeypatch.setattr(output, "note", note)
    monkeypatch.setattr("mhtl_cvx.solver.solve", chatty)
    monkeypatch.setattr(output, "QUIET_SECONDS", 0.01)
    Path("gaps.csv").write_bytes(samples.CSV.replace("4.9", "?").encode())
    run = cli("solve", "gaps.csv", "--drop-missing", "--json")
    assert run.json["preprocessing"]["dropped_rows"] == [3]
    for expected in ("warning: gaps.csv: 1 of 6 rows", "solving: a slow stage", "from Python", "from C"):
        assert expected in run.err


def test_names_in_a_file_cannot_steer_the_terminal(cli):
    Path("odd.csv").write_bytes(samples.CSV.replace("length", "[bold]\x1b[2J").encode())
    assert r"[bold]\x1b[2J, width" in cli("solve", "odd.csv").out
