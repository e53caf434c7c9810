"""Triplets, targets, the other penalties, constraints and presets on the command line."""

from pathlib import Path

import numpy as np
import pytest

import mhtl_cvx as mc
from tests import known_optima
from tests.known_optima import CHAIN, QUADRUPLETS, TRACE_AND_CORNER, TRIPLETS, X, y


def write_table(name, header, rows):
    np.savetxt(name, rows, fmt="%.17g", delimiter=",", header=header, comments="")


@pytest.fixture(autouse=True)
def files(cli):
    labelled = np.column_stack([X, y])
    write_table("data.csv", "a,b,c,d,label", labelled)
    write_table("bare.csv", "a,b,c,d", X)
    write_table("one-class.csv", "a,b,c,d,label", labelled[:10])
    write_table("equal.csv", "a,b,c,d,label", np.vstack([labelled, [*X[0], 1]]))
    write_table("triplets.csv", "anchor,positive,negative", TRIPLETS)
    write_table("quadruplets.csv", "i,j,k,l", QUADRUPLETS)
    write_table("outside.csv", "anchor,positive,negative", [[0, 1, 12], [3, 4, 31]])
    write_table("pairs.csv", "i,j", CHAIN)
    write_table("weighted.csv", "i,j,weight", [[0, 1, 2], [0, 12, 3]])
    np.savetxt("prior.txt", np.diag([1.0, 2, 3, 4]))
    np.savetxt("full.txt", np.eye(4) + 0.1)
    np.savez("bounds.npz", A=[A for A, _ in TRACE_AND_CORNER], b=[b for _, b in TRACE_AND_CORNER])
    np.savez("lopsided.npz", A=np.triu(np.ones((4, 4))), b=1)
    np.savez("impossible.npz", A=np.eye(4), b=-1)


@pytest.mark.parametrize(
    ("name", "options", "shown"),
    [
        ("triplets", "--triplets triplets.csv --lam 0.01", "60 listed triplets"),
        ("triplets, trace", "--triplets triplets.csv --penalty trace --lam 0.01", "need not be unique"),
        ("quadruplets", "--triplets quadruplets.csv --lam 0.1", "30 listed quadruplets"),
        ("logdet", "--margins 1 2 --penalty logdet --lam 0.01 --source prior.txt", "logdet"),
        ("diagonal", "--margins 1 2 --lam 0.01 --diagonal", "M is diagonal"),
        ("constraints", "--margins 1 2 --lam 0.01 --constraints bounds.npz", "2 linear constraints"),
        ("contrastive", "--margins 1 2 --lam 0.01 --loss contrastive", "loss      contrastive"),
        ("itml", "--preset itml --pairs pairs.csv --margins 1 2", "loss      itml"),
    ],
)
def test_a_known_optimum_is_solved_verified_and_applied(name, options, shown, cli):
    solved = cli("solve", "data.csv", *options.split(), "--out", "c.json")
    verified = cli("verify", "c.json")
    assert (solved.status, verified.status) == (0, 0)
    assert shown in solved.out and shown in verified.out

    facts = cli("verify", "c.json", "--json").json
    low, high = known_optima.optimum(name)
    assert low <= facts["lower"] <= facts["upper"] <= high

    assert cli("transform", "c.json", "data.csv", "--out", "rows.npy").status == 0
    assert np.load("rows.npy") == pytest.approx(X @ mc.load("c.json").L.T)
    scores = cli("score", "c.json", "data.csv", "--json").json
    assert scores["accuracy"] == 1  # Each row is its own neighbour.
    assert (scores["source_accuracy"] is None) == (facts["penalty"] == "trace")


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ("--preset lmnn --targets 2 --regularization 0.25", mc.lmnn_problem(X, y, 2, 0.25)),
        (
            "--preset itml --gamma 0.5 --source mahalanobis",
            mc.itml_problem(X, None, None, "covariance", 0.5, y=y),
        ),
        (
            "--targets 1 --margin 2 --pull 0.1 --weight 0.3",
            mc.from_rules(X, y, targets=1, margin=2, pull=0.1, weights=0.3),
        ),
        ("--targets all --diagonal", mc.from_rules(X, y, targets="all", diagonal=True)),
    ],
)
def test_the_options_pose_the_problem_of_the_keywords(options, problem, cli):
    facts = cli("solve", "data.csv", *options.split(), "--json").json
    assert facts["certified"]
    assert facts["upper"] == pytest.approx(problem.objective(facts["M"]), rel=1e-10)


def test_lmnn_in_json_and_in_the_summary(cli):
    facts = cli("solve", "data.csv", "--preset", "lmnn", "--out", "c.json", "--json").json
    expected = {
        "preset": "lmnn",
        "penalty": "none",
        "lam": 0,
        "beta": None,
        "margins": None,
        "margin": 1,
        "pull": 0.5,
        "targets": 30 * 3,
        "terms": 30 * 3 * 20,
        "radius": None,
    }
    assert {key: facts[key] for key in expected} == expected
    assert "1,800 triplets, from 90 target pairs" in cli("verify", "c.json").out
    assert "source" not in cli("score", "c.json", "data.csv").out


def test_triplets_need_no_labels_but_a_score_does(cli):
    assert cli("solve", "bare.csv", "--no-label", "--triplets", "triplets.csv", "--out", "c.json").status == 0
    assert cli("transform", "c.json", "bare.csv", "--out", "rows.csv").status == 0
    scored = cli("score", "c.json", "data.csv")
    assert scored.status == 2 and "triplets but no labels" in scored.err


def test_without_a_feasible_metric_nothing_is_written(cli):
    options = "--constraints impossible.npz --time-limit 0.3 --out c.json --metric-out M.csv --json"
    run = cli("solve", "data.csv", *options.split())
    assert run.status == 1
    assert "No M was found that meets the constraints" in run.json["error"]
    assert not Path("c.json").exists() and not Path("M.csv").exists()


def test_nearly_collinear_columns_are_named(cli):
    write_table("collinear.csv", "a,b,c,d,e,label", np.column_stack([X, X[:, :2] @ [0.3, 0.7], y]))
    run = cli("solve", "collinear.csv", "--preset", "lmnn", "--time-limit", "0.3")
    assert "collinear" in run.err and "add a small λ" in run.err


def test_constraints_after_pca_are_about_its_axes(cli):
    run = cli("solve", "data.csv", "--pca", "4", "--constraints", "bounds.npz")
    assert run.status == 0
    assert "bounds.npz is taken to be about the principal axes" in run.err


@pytest.mark.parametrize(
    ("arguments", "place", "remedy"),
    [
        ("data.csv --triplets outside.csv", "line 3, column 3", "Give one of those"),
        ("data.csv --targets 10", "class 0 has 10 row", "--targets 9"),
        ("one-class.csv --targets 2", "Every row has the label 0", "two classes"),
        ("data.csv --penalty logdet --lam 1 --source zero", "source is not positive definite", "Add a small"),
        ("data.csv --diagonal --source full.txt", "source[0, 1] is 0.1", "Give its diagonal"),
        ("data.csv --constraints lopsided.npz", "lopsided.npz: A[0] is not symmetric", "(A + A.T) / 2"),
        ("equal.csv --loss itml", "Rows 0 and 30", "Leave out that pair"),
        ("data.csv --triplets triplets.csv --pairs pairs.csv", "--pairs and --triplets", "Give one"),
        ("data.csv --triplets triplets.csv --targets 2", "--triplets does not go with --targets", "Give one"),
        ("data.csv --targets 2 --margins 1 2", "--margins does not go", "as --margin"),
        ("data.csv --targets 2 --weights 1 2", "--weights does not go", "as --weight"),
        ("data.csv --targets 2 --loss contrastive", "'contrastive' is for pairs", "Choose"),
        ("data.csv --targets 2 --lam cv", "target pairs", "Give lam"),
        ("data.csv --targets two", "--targets must be", "or all"),
        ("data.csv --margin 1", "--margin has no meaning without --triplets", "leave it out"),
        ("data.csv --pull 1", "--pull has no meaning without --targets", "leave it out"),
        ("data.csv --preset lmnn --gamma 2", "--gamma does not go with --preset lmnn", "Leave it out"),
        ("data.csv --preset lmnn --penalty squared", "--penalty does not go", "without the preset"),
        ("data.csv --preset lmnn --targets all", "number of neighbours", "--targets K"),
        ("data.csv --preset itml --pairs weighted.csv", "the pairs have weights", "--loss itml"),
        ("data.csv --preset nca", "--preset must be", "lmnn or itml"),
        ("data.csv --penalty trace", "no rule", "--lam L"),
        ("data.csv --penalty trace --lam cv", "no rule", "Give a number"),
        ("data.csv --penalty logdet --lam 1 --beta auto", "no rule", "--beta B"),
        ("data.csv --constraints bounds.npz --out bounds.npz", "bounds.npz", "would overwrite an input"),
    ],
)
def test_bad_input_names_the_place_and_a_remedy(arguments, place, remedy, cli):
    run = cli("solve", *arguments.split())
    assert (run.status, run.out) == (2, "")
    assert place in run.err and remedy in run.err


@pytest.mark.parametrize(
    ("options", "part"),
    [
        ("--preset lmnn", "target pairs"),
        ("--triplets triplets.csv", "a list of triplets"),
        ("--penalty trace --lam 1", "the penalty 'trace'"),
        ("--constraints bounds.npz", "linear constraints"),
    ],
)
def test_stability_refuses_with_the_reason(options, part, cli):
    run = cli("stability", "data.csv", *options.split())
    assert run.status == 2 and f"is for Problem (1), and this problem has {part}" in run.err
