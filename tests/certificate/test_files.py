"""Both readers refuse each kind of false certificate, and keep opening the stored samples."""

import ast
import copy
import json
import math
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker

SAMPLES = Path(__file__).parent / "samples"
GOOD = {
    "format": "mhtl-certificate",
    "version": 1,
    "problem": {
        "X": [[0.0, 0.0], [2.0, 0.0]],
        "y": [0, 0],
        "source": [[1.0, 0.0], [0.0, 0.0]],
        "lam": 1.0,
        "margins": [1.0, 2.0],
        "penalty": "squared",
    },
    "witness": {"L": [[0.5, 0.0]], "R": [], "alpha": [[0, 1, 0.75]]},
    "claim": {"lower": 0.5625, "upper": 0.5625},
}
GONE = object()


def edited(changes):
    document = copy.deepcopy(GOOD)
    for path, value in changes.items():
        *parents, key = path.split(".")
        place = document[parents[0]] if parents else document
        if value is GONE:
            del place[key]
        else:
            place[key] = value
    return json.dumps(document)


# With the norm, M = 1/4 is optimal too: F = 3/4, and α = 1/2 makes ‖H‖ = λ.
NORM = {"problem.penalty": "norm", "witness.alpha": [[0, 1, 0.5]], "claim.lower": 0.75, "claim.upper": 0.75}

FALSE = [
    (edited({"claim.lower": math.nextafter(0.5625, 1)}), "lower bound"),
    (edited({"claim.upper": math.nextafter(0.5625, 0)}), "upper bound"),
    (edited({"claim.lower": f"{9 * 2**400 + 1}/{2**404}"}), "lower bound"),
    (edited(NORM | {"claim.lower": math.nextafter(0.75, 1)}), "lower bound"),
    (edited(NORM | {"claim.upper": math.nextafter(0.75, 0)}), "upper bound"),
    (edited(NORM | {"claim.upper": -0.75}), "upper bound"),
    (edited(NORM | {"witness.alpha": [[0, 1, 1]], "claim.lower": 1.0}), "lower bound"),
    (edited(NORM | {"witness.alpha": [[0, 1, 0.25]], "claim.lower": 0.5}), "lower bound"),  # ‖H‖ < λ.
    (edited({"problem.X": [[0.0, 0.0], [2.5, 0.0]]}), "bound"),
    (edited({"problem.y": [0, 1]}), "bound"),
    (edited({"problem.lam": 2.0}), "bound"),
    (edited({"witness.L": [[0.6, 0.0]]}), "upper bound"),
    (edited({"witness.R": [[1.0, 0.0]]}), "lower bound"),
    (edited({"witness.alpha": []}), "lower bound"),
    (edited({"witness.alpha": [[0, 1, 1.5]]}), "outside"),
    (edited({"witness.alpha": [[0, 1, "-1/4"]]}), "outside"),
    (edited({"witness.alpha": [[0, 1, 0.5], [0, 1, 0.25]]}), "repeats"),
    *[
        (edited({"witness.alpha": [[i, j, 0.75]]}), "i < j")
        for i, j in [(1, 0), (0, 0), (0, 2), (-1, 1), (0.0, 1)]
    ],
    (edited({"witness.alpha": [[False, True, 0.75]]}), "i < j"),
    (edited({"witness.alpha": [[0, 1, "2/3"]]}), "power of two"),
    (edited({"witness.alpha": [[0, 1, "3/0"]]}), "power of two"),
    *[
        (edited({"witness.alpha": [[0, 1, text]]}), "not p/q")
        for text in ["0.75", "+3/4", "3/4\n", "٣/٤", "3_0/64"]
    ],
    (edited({"witness.L": [[0.5]]}), "length 2"),
    (edited({"problem.lam": "1/1"}), "other than a number"),
    (edited({"problem.lam": True}), "other than a number"),
    (edited({"problem.lam": 0}), "lam"),
    (edited({"problem.margins": [-1, 2]}), "margins"),
    (edited({"problem.margins": [1, 0]}), "margins"),
    (edited({"problem.source": [[1.0, 1e-300], [0.0, 0.0]]}), "symmetric"),
    (edited({"problem.source": [[1.0, 0.0]]}), "source"),
    (edited({"problem.X": [[0.0, 0.0]], "problem.y": [0]}), "two or more"),
    (edited({"problem.y": [0.0, 0.0]}), "integers"),
    (edited({"problem.penalty": "l1"}), "penalty"),
    (edited({"claim.upper": math.inf}), "finite"),
    (edited({"claim.lower": math.nan}), "finite"),
    (edited({"claim.upper": 10**400}), "finite"),
    (edited({"version": 2}), "version"),
    (edited({"version": True}), "version"),
    (edited({"format": "other"}), "format"),
    (edited({"witness.R": GONE}), "lacks the key 'R'"),
    (edited({"claim": GONE}), "lacks the key 'claim'"),
    (edited({}).replace('"lam": 1.0', '"lam": 5, "lam": 1.0'), "twice"),
    (edited({}).replace('"lam": 1.0', '"lam": 1.' + "0" * 5000), "digits"),
    (edited({"note": json.loads("[" * 40 + "]" * 40)}), "nested"),
    ("[" * 100_000, "nested"),
    ("[" + "[]," * 2_000_000 + "[]]", "lists"),
    (edited({"witness.L": [[f"1/{2**13000}", f"{2**13000}/1"]] + [[1, 1]] * 999}), "bits"),
    (edited({})[:-20], "not UTF-8 JSON"),
    ("", "not UTF-8 JSON"),
    ("[]", "not a JSON object"),
]


@pytest.mark.parametrize(("text", "reason"), FALSE, ids=[reason for _, reason in FALSE])
def test_false_certificates_are_refused(text, reason, tmp_path, capsys):
    path = tmp_path / "c.json"
    path.write_text(text)
    with pytest.raises(mc.CertificateError, match=reason):
        mc.load(path)
    assert checker.main([str(path)]) == 1
    assert reason in capsys.readouterr().out


@pytest.mark.parametrize(
    "changes",
    [
        {},
        NORM,
        {"witness.L": [["1/2", "-0/8"]], "claim.lower": "9/16"},
        {"problem.y": [10**30, 10**30], "problem.lam": 1},
        {"claim.lower": -5, "claim.upper": 1e300},
        {"problem.X": [[2**53 + 1, 0], [2**53 + 2, 0]]},  # An integer means the nearest double.
        {"problem.X": [[0, 1e300], [2, 1e300]]},
        {"classes": [["a"], {}], "origin": {"beta": "x"}},
        {"classes": [None], "origin": {"beta": 2, "base_source": [[7, 0], [0, 7]], "rules": {}}},
    ],
)
def test_true_certificates_are_accepted(changes, tmp_path):
    path = tmp_path / "c.json"
    path.write_text(edited(changes))
    solution = mc.load(path)
    assert (solution.gap, solution.M[0, 0], solution.problem.beta) == (0, 0.25, 1)
    assert checker.main([str(path)]) == 0


def test_class_names_cannot_merge_classes(tmp_path):
    changes = {"problem.y": [0, 1], "classes": [1, True], "claim.lower": 0, "claim.upper": 9}
    (tmp_path / "c.json").write_text(edited(changes))
    assert mc.load(tmp_path / "c.json").problem.y.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("name", "optimum", "tol"),
    [("minimal", 0.5625, 0), ("iris", 0.0488051177469, 1e-9), ("refined", 0.0488051177469, 1e-40)],
)
def test_version_1_keeps_opening(name, optimum, tol, checked):
    solution = checked(mc.load(SAMPLES / f"v1-{name}.json"))
    assert solution.upper == pytest.approx(optimum, rel=1e-11)
    assert solution.meets(tol)


def test_a_refined_claim_survives_saving_again(tmp_path):
    mc.load(SAMPLES / "v1-refined.json").save(tmp_path / "c.json")
    claim = json.loads((tmp_path / "c.json").read_text())["claim"]
    assert 0 < Fraction(claim["upper"]) - Fraction(claim["lower"]) < 1e-41


def test_information_is_kept(iris30, tmp_path):
    problem = mc.from_rules(iris30[0], np.array(["a", "b", "é"])[iris30[1]], beta="auto")
    mc.solve(problem).save(tmp_path / "c.json", notes={"run": [1, 2]})
    loaded = mc.load(tmp_path / "c.json")
    assert loaded.notes == {"run": [1, 2]}
    assert (loaded.problem.beta, loaded.problem.rules) == (problem.beta, problem.rules)
    assert loaded.problem.y.tolist() == problem.y.tolist()
    with pytest.raises(mc.InputError, match="claim"):
        loaded.save(tmp_path / "c.json", notes={"claim": 0})


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    path = tmp_path / "c.json"
    path.write_text("old")

    def full(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(mc.InputError, match="No space"):
        mc.load(SAMPLES / "v1-minimal.json").save(path)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])


def test_a_missing_file_is_bad_input(tmp_path):
    with pytest.raises(mc.InputError, match="cannot read"):
        mc.load(tmp_path / "none.json")
    assert checker.main([str(tmp_path / "none.json")]) == 2


def test_the_checker_stands_alone(tmp_path):
    source = Path(checker.__file__).read_text()
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    modules = {getattr(node, "module", node.names[0].name).partition(".")[0] for node in imports}
    assert modules <= sys.stdlib_module_names
    (tmp_path / "checker.py").write_text(source)
    command = [sys.executable, "-I", "-S", tmp_path / "checker.py", SAMPLES / "v1-iris.json"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout.startswith("valid")


@pytest.mark.filterwarnings("error")
def test_a_witness_beyond_the_doubles_still_has_a_rank_and_a_radius(tmp_path):
    changes = {"witness.L": [[1e308, 0.0]], "claim.lower": 0, "claim.upper": f"{2**4200}/1"}
    (tmp_path / "c.json").write_text(edited(changes))
    solution = mc.load(tmp_path / "c.json")
    assert (solution.rank, solution.upper, solution.radius) == (1, math.inf, math.inf)


@pytest.mark.parametrize("path", ["x" * 300, "a\0b", 3])
def test_impossible_paths_are_bad_input(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for action in (mc.load, mc.load(SAMPLES / "v1-minimal.json").save):
        with pytest.raises(mc.InputError):
            action(path)
