"""The data options, from the command line to the summary and the certificate."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.data import Preprocessing

SWEEP = ("--lam", 1, "--margins", 1, 2, "--draws", 0, "--no-scan")


@pytest.fixture(autouse=True)
def inputs(cli):
    shutil.copytree(Path(__file__).parents[1] / "data" / "inputs", ".", dirs_exist_ok=True)


def test_categories_and_a_subsample_are_shown_and_saved(cli):
    options = "--label survived --one-hot sex --one-hot port --subsample 10 --seed 3 --out c.json"
    run = cli("solve", "two_text_columns.csv", *options.split())
    assert run.status == 0 and "10 rows, 7 features" in run.out
    assert "one-hot from 2 columns to 5" in run.out and "6 rows of 16" in run.out and "seed 3" in run.out
    solution = mc.load("c.json")
    lines = Path("two_text_columns.csv").read_text().splitlines()
    rows = [lines[k - 1].split(",")[1:] for k in solution.notes["preprocessing"]["subsample"]["rows"]]
    assert np.array_equal(Preprocessing.from_notes(solution.notes).apply(rows), solution.problem.X)


def test_a_label_file_is_read_and_never_replaced(cli):
    arguments = ("solve", "X_train.txt", "--label-file", "y_train.txt")
    result = cli(*arguments, "--json").json
    assert (result["n"], result["d"], result["classes"]) == (12, 4, [1, 2, 3])
    assert cli(*arguments, "--metric-out", "y_train.txt").status == 2


def test_missing_keeps_a_class(cli):
    assert cli("solve", "sodium.csv", "--missing", "?", "--json").json["classes"] == ["Ca", "K", "Na"]


@pytest.mark.parametrize("command", [("solve",), ("stability", "--n", 2, "--draws", 1, "--no-scan")])
def test_the_summary_names_lines_that_could_be_rows(command, cli):
    assert "lines 2, 6, 10 could be data" in cli(*command, "hash_ids.csv", "--comments", "--drop", "id").out


def test_replacements_take_the_categories_of_the_data(cli):
    arguments = ("stability", "nominal_feature.arff", "--one-hot", "zip", *SWEEP, "--replacements", "new.csv")
    Path("new.csv").write_text("zip,len,class\n94110,0.5,x\n94110,1.5,y\n")
    assert cli(*arguments).status == 0
    Path("new.csv").write_text("zip,len,class\n94110,0.5,x\n12345,1.5,y\n")
    assert "line 3, column 1 ('zip'): '12345' is none" in cli(*arguments).err


def test_row_numbers_are_refused_with_a_subsample(cli):
    run = cli("stability", "iris", "--subsample", 20, "--sample", "1-5")
    assert run.status == 2 and "--subsample" in run.err


def test_a_wide_summary_and_its_warnings_are_short(cli):
    X = np.random.default_rng(0).normal(size=(6, 240))
    np.savez("wide.npz", X=X, y=np.arange(6) % 2)
    run = cli("solve", "wide.npz", *(f"--drop={k}" for k in range(1, 240, 2)))
    assert run.status == 0 and run.out.count("and 105 more") == 2 and len(run.out) < 2000

    with open("words.csv", "w") as file:
        file.writelines(
            ",".join([word] * 40) + f",{k % 2}\n" for k, word in enumerate(["on", "On", "off"] * 2)
        )
    run = cli("solve", "words.csv", "--no-header", "--one-hot=all", "--label=last", "--lam=1")
    assert run.status == 0 and run.err.count("warning:") == 31 and "10 more warnings" in run.err
