"""`mhtl-cvx assess` and `mhtl-cvx conform`."""

import json
import signal
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

import mhtl_cvx as mc
from examples.solvers import mistakes
from mhtl_cvx import validation
from mhtl_cvx.cli import main

(CASE,) = validation.cases(names="psd-binding")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    CASE.solution.save("mine.cert.json")
    return tmp_path


@pytest.fixture
def cli(capfd):
    def run(line):
        status = main(line.split())
        out, err = capfd.readouterr()
        return status, json.loads(out) if "--json" in line else out, err

    return run


def test_assess_passes_the_optimum(cli):
    np.save("M.npy", CASE.solution.M)
    status, result, _ = cli("assess mine.cert.json M.npy --json")
    assert (status, result["passed"], result["feasible"], result["causes"]) == (0, True, True, [])
    assert abs(result["suboptimality"][1]) < 1e-9 and result["distance"][0] == 0 and result["diagnosis"]


def test_assess_reads_a_data_frame_with_its_numbered_header_and_index(cli):
    pd.DataFrame(CASE.solution.M).to_csv("M.csv")
    assert cli("assess mine.cert.json M.csv")[0] == 0


def test_assess_shows_the_projection_of_an_infeasible_matrix(cli):
    np.savetxt("M.csv", mistakes.no_psd(CASE.problem), delimiter=",")
    status, text, _ = cli("assess mine.cert.json M.csv")
    assert status == 1
    assert (
        "FAILED (infeasible)" in text and "PSD projection: FAILED (suboptimal)" in text and "[no-psd]" in text
    )


def test_assess_refuses_a_false_certificate(cli, folder):
    np.save("M.npy", CASE.solution.M)
    content = json.loads((folder / "mine.cert.json").read_text())
    content["claim"] = {"lower": 5.0, "upper": 5.0}
    (folder / "mine.cert.json").write_text(json.dumps(content))
    status, result, _ = cli("assess mine.cert.json M.npy --json")
    assert status == 1 and "passed" not in result


def test_a_solvers_prints_do_not_corrupt_the_json(cli, folder):
    (folder / "noisy.py").write_text(
        "import os\nprint('imported')\ndef solve(p):\n    os.write(1, b'{\\xff')\n    return 0.25\n"
    )
    status, result, _ = cli(
        "conform --python noisy:solve --case two-points --case mine --add mine.cert.json --json"
    )
    assert status == 1 and not result["passed"]
    assert [(case["name"], case["passed"]) for case in result["cases"]] == [
        ("two-points", True),
        ("mine", False),
    ]


def test_the_table_gives_each_case_and_each_reason(cli, folder):
    (folder / "partial.py").write_text(
        "def solve(p):\n    assert p.d == 1, '[red]\\x1b[2J'\n    return 0.25\n"
    )
    status, text, _ = cli("conform --python partial.py:solve --case two-points --case iris --case wide")
    assert status == 1 and "1 of 3 cases pass" in text
    assert "iris, wide: raised AssertionError: [red]" in text and "\x1b" not in text


def test_list_and_export(cli, folder):
    status, result, _ = cli("conform --list --tier hard --json")
    assert status == 0 and {case["tier"] for case in result["cases"]} == {"hard"}
    assert cli("conform --export out --case two-points")[0] == 0
    assert mc.load(folder / "out" / "two-points.cert.json").upper == 0.5625


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("conform", "exactly one"),
        ("conform --python a:b --command c", "exactly one"),
        ("conform --python absent:solve", "No module named 'absent'"),
        ("conform --python a:b --tier easy", "no tier"),
        ("conform --python a:b --tol nan", "tol"),
        ("conform --list --loss huber", "'smooth_hinge'"),
        ("conform --list --smoothing 0", "smoothing"),
        ("conform --python a:b --feasibility -1", "feasibility"),
        ("conform --python a:b --feasibility 1", "any eigenvalue"),
        ("conform --command ./absent", "no such program"),
        ("conform --export mine.cert.json", "cannot make the folder"),
        ("conform --export . --tier own --add mine.cert.json", "would overwrite"),
        ("assess mine.cert.json absent.csv", "absent.csv"),
    ],
)
def test_bad_input_exits_with_2(cli, line, message):
    status, _, err = cli(line)
    assert status == 2 and message in err and "Traceback" not in err


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_hanging_solver_does_not_outlive_the_command(folder, has_ended, number):
    (folder / "stuck.py").write_text(
        "import os, time\ndef solve(p):\n    open('draft', 'w').write(str(os.getpid()))\n"
        "    os.rename('draft', 'pid')\n    time.sleep(60)\n"
    )
    command = [sys.executable, "-m", "mhtl_cvx", "conform", "--python", "stuck:solve"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not (folder / "pid").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(number)
    assert process.returncode == (130 if number == signal.SIGTERM else -number)
    assert has_ended(int((folder / "pid").read_text()))


@pytest.mark.filterwarnings("ignore::mhtl_cvx.MhtlWarning")
def test_assess_matches_a_named_matrix_to_the_features(cli):
    names = [f"x{k}" for k in range(CASE.problem.d)]
    pd.DataFrame(CASE.problem.X, columns=names).assign(label=CASE.problem.y).to_csv("data.csv", index=False)
    M = cli("solve data.csv --out named.json --json")[1]["M"]
    pd.DataFrame(M, index=names, columns=names).iloc[::-1, ::-1].to_csv("named.csv")
    np.savetxt("bare.csv", np.array(M)[::-1, ::-1], delimiter=",")
    assert [cli(f"assess named.json {file}")[0] for file in ("named.csv", "bare.csv")] == [0, 1]


def test_a_nan_in_the_first_cell_is_named(cli):
    M = np.eye(CASE.problem.d)
    M[0, 0] = np.nan
    np.savetxt("M.txt", M, fmt="%g")
    status, _, err = cli("assess mine.cert.json M.txt")
    assert status == 2 and "'nan'" in err
