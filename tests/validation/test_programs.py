"""Programs judged through the file protocol."""

import json
import os
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import mhtl_cvx as mc
from mhtl_cvx import validation
from mhtl_cvx.cli import main
from mhtl_cvx.validation import exchange
from mhtl_cvx.validation.exchange import ENCODERS, problem_fields

SAMPLES = Path(__file__).parent / "samples"
OCTAVE_EXAMPLE = Path(__file__).parents[2] / "examples" / "solvers" / "dual_octave.m"
SAMPLE = mc.Problem([[0, 0.1], [2, -1e-7], [3, 4]], ["a", "a", "b"], source=[[2, 0.5], [0.5, 1]], lam=0.25)
LISTED = mc.Problem(
    SAMPLE.X,
    pairs=[(2, 0), (1, 1), (0, 1)],
    similar=[-1, 1, 1],
    source=SAMPLE.source,
    lam=0.25,
    loss="logistic",
    smoothing=0.5,
)


def program(code, *arguments):
    """A Python program that runs `code` inside the case's folder."""
    prelude = "import os, sys, time; os.chdir(sys.argv[-1]); write = lambda n, t: open(n, 'w').write(t)\n"
    return [sys.executable, "-S", "-c", prelude + code, *map(str, arguments)]


def judge(arguments, **options):
    return validation.conform(validation.Command(arguments), names="two-points", **options).cases[0]


@pytest.fixture
def octave():
    if shutil.which("octave-cli") is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("needs Octave: apt-get install octave")
    return "octave-cli --norc --no-history --quiet"


def test_the_octave_example_passes_the_basic_tier(octave, capsys):
    status = main(["conform", "--command", f"{octave} {shlex.quote(str(OCTAVE_EXAMPLE))}", "--json"])
    result = json.loads(capsys.readouterr().out)
    assert [case["reason"] for case in result["cases"] if not case["passed"]] == []
    assert status == 0 and len(result["cases"]) == len(validation.cases("basic"))


def test_a_bug_planted_in_the_octave_example_is_named(octave, tmp_path):
    script = tmp_path / "buggy.m"
    script.write_text(OCTAVE_EXAMPLE.read_text().replace("w = 2 / n^2", "w = 1 / n^2"))
    run = validation.conform(validation.Command([*octave.split(), script]), names="wide-margins")
    assert run.causes == ("lam-factor",) and "i < j" in run.diagnosis


@pytest.mark.parametrize(
    ("code", "status", "words"),
    [
        ("write('M.txt', '0.25')", "passed", "optimal"),
        ("write('M.csv', '2.5e-01\\r\\n')", "passed", "optimal"),
        ("write('M.txt', '0.3')", "suboptimal", "not optimal"),
        ("write('M.txt', '-1')", "infeasible", "not PSD"),
        ("write('M.txt', '0.25'); sys.exit(4)", "crashed", "status 4"),
        ("os.abort()", "crashed", "SIGABRT"),
        ("print(0.25)", "bad-output", "no answer"),
        ("write('M.txt', '')", "bad-output", "M.txt"),
        ("write('M.txt', 'rubbish')", "bad-output", "M.txt"),
        ("write('M.txt', 'nan')", "bad-output", "M.txt"),
        ("write('M.txt', '1 0\\n0 1')", "bad-output", "wrong shape"),
        ("write('M.mat', 'MATLAB\\0\\1' * 40)", "bad-output", "M.mat"),
        ("write('M.npy', 'rubbish')", "bad-output", "M.npy"),
        ("write('M.txt', '0.25'); write('M.csv', '1')", "bad-output", "exactly one"),
        ("os.mkfifo('M.txt')", "bad-output", "regular file"),
        ("write('M.txt', '1 ' * 6_000_000)", "bad-output", "at most"),
        ("write('M.txt', '0.25'); write('seconds.txt', 'soon')", "bad-output", "seconds.txt"),
    ],
)
def test_each_outcome_has_its_reason(code, status, words):
    result = judge(program(code))
    assert result.status == status and words in result.reason


def test_a_hang_is_ended_with_its_children(tmp_path, has_ended):
    record = tmp_path / "pids"
    code = (
        "child = os.fork()\nif child: write(sys.argv[1], f'{os.getpid()} {child}')\nwhile True: time.sleep(1)"
    )
    assert judge(program(code, record), time_limit=1).status == "timed-out"
    assert all(has_ended(int(pid)) for pid in record.read_text().split())


def test_a_crash_fails_one_case_and_shows_its_output():
    code = "assert open('problem.txt').read().split()[2] == '2', 'too big'; write('M.txt', '0.25')"
    run = validation.conform(validation.Command(program(code)), names=["iris", "two-points"])
    assert [result.status for result in run.cases] == ["crashed", "passed"]
    assert "too big" in run["iris"].output


def test_a_program_may_report_its_own_time():
    assert judge(program("write('M.txt', '0.25'); write('seconds.txt', '1.25e-3\\n')")).seconds == 0.00125


def test_no_shell_runs_and_the_folder_can_be_placed():
    code = "assert sys.argv[1:3] == ['$HOME', f'in={sys.argv[3]}'] and len(sys.argv) == 4"
    code += "; write('M.txt', '0.25')"
    assert judge(shlex.join(program(code, "$HOME", "in={folder}", "{folder}"))).passed


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("", "empty"),
        ("./no-such-solver", "no such program"),
        ("a 'b", "quotes"),
        ("a > log", "without a shell"),
    ],
)
def test_a_bad_command_is_bad_input(command, message):
    with pytest.raises(mc.InputError, match=message):
        validation.Command(command)


@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_version_1_of_the_text_formats_is_unchanged(suffix):
    assert ENCODERS[suffix](problem_fields(SAMPLE)) == (SAMPLES / f"problem{suffix}").read_bytes()


def test_the_binary_formats_hold_the_same_variables(tmp_path):
    expected = json.loads((SAMPLES / "problem.json").read_text())
    for suffix in (".mat", ".npz"):
        (tmp_path / f"p{suffix}").write_bytes(ENCODERS[suffix](problem_fields(SAMPLE)))
    with np.load(tmp_path / "p.npz") as npz:
        for held in (npz, loadmat(tmp_path / "p.mat", squeeze_me=True)):
            assert {key: np.asarray(held[key]).tolist() for key in expected} == expected
    y = loadmat(tmp_path / "p.mat")["y"]
    assert (y.shape, y.dtype) == ((3, 1), float)


@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_version_2_is_written_as_its_sample(suffix):
    assert ENCODERS[suffix](problem_fields(LISTED)) == (SAMPLES / f"problem-v2{suffix}").read_bytes()


def test_a_program_solves_from_version_2_alone():
    """One pair in one column, with the squared hinge: the least w (s(Dm − γ))² + λ(m − M_S)²."""
    code = (
        "t = open('problem.txt').read().split(); assert t[1] == '2' and t[-7] == 'squared_hinge'\n"
        "i, j, s, w = map(float, t[-4:]); lam, S = float(t[4]), float(t[-8])\n"
        "D, g = (float(t[8 + int(i)]) - float(t[8 + int(j)])) ** 2, float(t[5 if s > 0 else 6])\n"
        "write('M.txt', repr((w * D * g + lam * S) / (w * D * D + lam)))"
    )
    command = validation.Command(program(code))
    assert validation.conform(command, names=["one-pair", "two-points"], loss="squared_hinge").passed


def test_a_program_for_version_1_is_told_when_it_gets_version_2():
    old = program("assert open('problem.txt').read().split()[1] == '1'; write('M.txt', '0.25')")
    assert judge(old, loss="hinge", smoothing=0.5).passed
    assert "status 1, on version 2" in judge(old, loss="logistic").reason


def test_an_export_of_version_2_holds_the_same_problems(tmp_path):
    cases = validation.export(tmp_path, names=["balanced-weights", "no-labels", "iris"])
    assert json.loads((tmp_path / "index.json").read_text())["version"] == 2
    for case, version in zip(cases, (2, 2, 1), strict=True):
        with np.load(tmp_path / f"{case}.npz") as npz:
            for held in (npz, loadmat(tmp_path / f"{case}.mat", squeeze_me=True)):
                assert held["version"] == version and ("pairs" in held) == (version == 2)
                if version == 2:
                    listed = {"pairs": held["pairs"][:, :2], "similar": held["pairs"][:, 2]}
                    rest = {key: held[key] for key in ("source", "lam", "margins", "weights")}
                    problem = mc.Problem(held["X"], loss=str(held["loss"]), **listed, **rest)
                    assert validation.assess(problem, held["M"], tol=1e-12).passed


def test_too_many_pairs_to_write_out_are_refused_at_once(monkeypatch, tmp_path):
    monkeypatch.setattr(exchange, "MOST_TERMS", 100)
    with pytest.raises(mc.InputError, match="435 pairs"):
        validation.conform(validation.Command(program("")), names="iris", loss="logistic")
    with pytest.raises(mc.InputError, match="435 pairs"):
        validation.export(tmp_path, names="iris", loss="logistic")
