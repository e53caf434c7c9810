"""`mhtl-cvx stability`: predictions, leaving one out, and what it writes into its folder."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

import mhtl_cvx as mc
from mhtl_cvx.cli.stability import saving
from mhtl_cvx.stability.running.folder import locked

GENERATOR = np.random.default_rng(5)
UNITS = np.array([1000.0, 0.01])
"""So unlike that a row which is not standardised gets other neighbours."""
X = (GENERATOR.normal(size=(12, 2)) + 3) * UNITS
Y = np.where(X[:, 1] / UNITS[1] + GENERATOR.normal(size=12) / 2 > 3, "p", "q")
TEST = (GENERATOR.normal(size=(40, 2)) + 3) * UNITS

DATA = ("stability", "data.csv", "--standardize")
LEAVE = (*DATA, "--design", "leave-one-out")
WORST = (*DATA, "--design", "worst")


def write(name, header, rows):
    with open(name, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream).writerows([header, *rows])


def read(name):
    with open(name, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def standardised(rows):
    return (rows - X.mean(axis=0)) / X.std(axis=0)


def predicted(problem, rows, k=1):
    """By scikit-learn, under the optimum."""
    L = mc.solve(problem).L
    return KNeighborsClassifier(k).fit(problem.X @ L.T, problem.y).predict(rows @ L.T)


def words(run):
    return " ".join(run.out.split())


@pytest.fixture(autouse=True)
def files(cli):
    write("data.csv", ["a", "b", "label"], [[*x, y] for x, y in zip(X.tolist(), Y, strict=True)])
    write("test.csv", ["b", "a"], TEST[:, ::-1].tolist())


def test_leaving_one_out_agrees_with_a_plain_loop_and_resumes(cli):
    pool = mc.from_rules(standardised(X), Y)
    before = predicted(pool, standardised(TEST), 3)
    correct = []
    flips = np.zeros(len(TEST), dtype=int)
    for row in range(12):
        rest = pool.with_changes(X=np.delete(pool.X, row, axis=0), y=np.delete(Y, row))
        own, *after = predicted(rest, np.vstack([pool.X[row], standardised(TEST)]), 3)
        correct.append(own == Y[row])
        flips += after != before

    command = (*LEAVE, "--test", "test.csv", "--neighbors", 3, "--out", "out")
    run = cli(*command, "--tables", "csv")
    assert run.status == 0 and flips.any()
    assert f"3-NN is {np.mean(correct):.1%}" in words(run)
    assert f"For {np.count_nonzero(flips)} of 40 test rows" in words(run)
    assert [int(row["Changes"]) for row in read("out/table-test-rows.csv")] == flips.tolist()
    assert [row["Correct"] == "1" for row in read("out/table-influence.csv")] == correct
    assert Path("out/figure-influence.pdf").read_bytes().startswith(b"%PDF")
    assert Path("out/report.html").read_text("utf-8").count("<img") == 1

    saved = json.loads(Path("out/report.json").read_text())
    kept, lost = sorted(Path("out/batches").iterdir())
    lost.unlink()
    stamp = kept.stat().st_mtime_ns
    assert cli(*command, "--json").json == saved and kept.stat().st_mtime_ns == stamp
    assert saved["flips"] == flips.tolist() and saved["correct"] == correct


def test_a_sample_to_leave_out_of_has_no_row_twice_and_keeps_its_row_numbers(cli):
    drawn = cli(*LEAVE, "--n", 11, "--json").json
    assert len(set(drawn["sample"])) == 11
    given = cli(*LEAVE, "--sample", "7-12", "--json").json
    assert given["sample"] == [*range(6, 12)] and given["lam"] == drawn["lam"]
    run = cli(*LEAVE, "--sample", "7-12")
    assert f"that of row {7 + np.argmax(given['distances'], axis=0)[0]}." in words(run)
    assert "give --test FILE" in words(run)


def test_ties_and_copies_are_said(cli):
    write("tied.csv", ["x", "label"], [[0, "a"], [0, "b"], [0, "a"], [5, "b"]])
    shown = words(cli("stability", "tied.csv", "--design", "leave-one-out", "--margins", 1, 9, "--lam", 100))
    # Row 2 has two equal neighbours of one class. Each other row has equal neighbours of both.
    assert "3 predictions rest on a tie" in shown and "3 examples have a copy in T" in shown


def test_the_worst_replacement_flips_the_predictions_that_scikit_learn_finds(cli):
    command = (*WORST, "--sample", "1-6", "--test", "test.csv", "--label", "label")
    found = cli(*command, "--json").json["replacement"]
    pool = mc.from_rules(standardised(X), Y)
    sample = pool.with_changes(X=pool.X[:6], y=Y[:6])
    moved = sample.replace(found["place"], pool.X[found["row"]], Y[found["row"]])
    changed = np.flatnonzero(predicted(sample, standardised(TEST)) != predicted(moved, standardised(TEST)))
    assert len(changed) and found["flips"]["rows"] == changed.tolist()
    shown = words(cli(*command))
    assert f"for {len(changed)} of 40 test rows" in shown and f"that change: {changed[0] + 1}" in shown


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("labelled", [True, False])
def test_test_rows_need_no_labels_where_data_names_and_drops_columns(cli, header, labelled):
    def save(name, names, rows):
        Path(name).write_text("\n".join(",".join(map(str, row)) for row in [names] * header + rows))

    save("d.csv", ["id", "x", "label"], [[7, 0.5, "a"], [3, 1.5, "a"], [9, 4.5, "b"], [1, 9.5, "b"]])
    width = 3 if labelled else 2
    save("t.csv", ["id", "x", "label"][:width], [[2, 4.25, "b"][:width], [5, 0.25, "a"][:width]])
    options = ("--drop", 1, "--label", 3, "--lam", 1000, "--design", "leave-one-out", "--json")
    # Only without its neighbour at 4.5 is the row at 4.25 nearest to the other class.
    assert cli("stability", "d.csv", "--test", "t.csv", *options).json["flips"] == [1, 0]


@pytest.mark.parametrize("rows", [("--sample", "1-6"), ("--replacements", "new.csv")])
def test_the_certificates_of_the_worst_cases_prepare_new_rows(cli, rows):
    write("new.csv", ["label", "b", "a"], [["q", 0.05, 2000]])
    assert cli(*WORST, *rows, "--out", "out").status == 0
    for path in (Path(f"out/worst/shift_one-{side}.cert.json") for side in ("before", "after")):
        solution = mc.load(path)
        assert cli("transform", path, "test.csv", "--out", "rows.npy").status == 0
        np.testing.assert_allclose(np.load("rows.npy"), standardised(TEST) @ solution.L.T, atol=1e-12)
        scores = cli("score", path, "data.csv", "--json").json
        assert scores["accuracy"] == np.mean(predicted(solution.problem, standardised(X)) == Y)
        assert scores["seen"] >= 5
        assert path.name == f"shift_one-{solution.notes['stability']['side']}.cert.json"


@pytest.mark.parametrize(
    ("arguments", "ignored"),
    [
        ("--design worst --n 3 --draws 100 --scan --neighbors 2", ["--draws", "--scan", "--neighbors"]),
        ("--design leave-one-out --n 3 --draws 5 --scan", ["--draws", "--scan"]),
        ("--subsample 3 --n 2,3 --lams 1,2 --draws 5 --scan", ["--scan", "--draws"]),
        ("--design worst --n 3 --no-scan", []),
        ("--design random --n 3 --draws 1 --scan", []),
    ],
)
def test_an_option_that_a_design_ignores_is_said(cli, arguments, ignored):
    run = cli(*DATA, *arguments.split())
    assert run.status == 0 and re.findall(r"warning: (\S+) has no effect", run.err) == ignored


def test_explain_and_stability_count_rows_alike(cli):
    write("far.csv", ["x", "label"], [[0, "a"], [1, "b"], [9, "a"]])
    parameters = ("--lam", 1000, "--margins", 1, 2)
    stability = words(cli("stability", "far.csv", "--sample", "1-3", "--design", "worst", *parameters))
    assert re.search(r"furthest apart.* row 1 a x = 0 row 3 a x = 9", stability)
    cli("solve", "far.csv", *parameters, "--out", "c.json")
    explained = words(cli("explain", "c.json", "--pairs-out", "pairs.csv"))
    assert "violated 1, 3 a, a" in explained
    assert "Rows count from 1" in explained and "Rows count from 1" in stability
    assert [(row["i"], row["j"]) for row in read("pairs.csv") if row["similar"] == "1"] == [("0", "2")]


def test_a_folder_that_another_process_is_using_is_refused(cli):
    Path("out").mkdir()
    command = [sys.executable, "-m", "mhtl_cvx", *DATA, "--n", "3", "--seed", "1", "--out", "out"]
    with locked(Path("out")):
        other = subprocess.run(command, capture_output=True, text=True, check=False)
    assert other.returncode == 2 and "another run is using out" in other.stderr
    assert not Path("out/sweep.json").exists()


def test_the_reports_are_not_written_into_a_folder_that_another_run_has_taken(cli, monkeypatch):
    save = saving.save

    def save_while_taken(outcome, folder, **options):
        with locked(folder):
            return save(outcome, folder, **options)

    monkeypatch.setattr(saving, "save", save_while_taken)
    run = cli(*LEAVE, "--n", 3, "--out", "out")
    assert run.status == 2 and "the reports were not written" in run.err and "Deleting one" in run.out
    assert not Path("out/report.json").exists()
