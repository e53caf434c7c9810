"""Version 3 of the file protocol states each of the neighbours, and is used for nothing else."""

import io
import json
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.io import loadmat

import mhtl_cvx as mc
from examples.solvers import from_files
from mhtl_cvx import validation
from mhtl_cvx.validation import exchange
from mhtl_cvx.validation.exchange import ENCODERS, problem_fields
from tests import known_optima

SAMPLES = Path(__file__).parent / "samples"
SAMPLE = mc.Problem(
    [[0, 0.1], [2, -1e-7], [3, 4], [5, 1]],
    [0, 0, 1, 1],
    targets=[(1, 0)],
    margin=2,
    pull=0.5,
    penalty="trace",
    lam=0.25,
    constraints=[([[1, 0.5], [0.5, 0]], 3)],
)


@pytest.mark.parametrize("suffix", [".txt", ".json"])
def test_it_is_written_as_its_sample(suffix):
    assert ENCODERS[suffix](problem_fields(SAMPLE)) == (SAMPLES / f"problem-v3{suffix}").read_bytes()


def test_the_page_shows_the_sample():
    page = (Path(__file__).parents[2] / "docs" / "protocol.md").read_text("utf-8")
    shown = page[page.index("mhtl-problem 3") :].split("```")[0]
    assert [line[:26].strip() for line in shown.splitlines()] == (
        SAMPLES / "problem-v3.txt"
    ).read_text().splitlines()


def test_the_binary_formats_hold_the_same_variables():
    expected = json.loads((SAMPLES / "problem-v3.json").read_text())
    npz, mat = (io.BytesIO(ENCODERS[suffix](problem_fields(SAMPLE))) for suffix in (".npz", ".mat"))
    held = loadmat(mat)
    assert {key: value.tolist() for key, value in np.load(npz).items()} == expected
    assert all(np.ravel(held[key]).tolist() == np.ravel(value).tolist() for key, value in expected.items())
    assert held["A"].shape == (1, 2, 2)


@pytest.mark.parametrize("name", [name for name in known_optima.CASES if "contrastive" not in name])
def test_a_second_solver_finds_the_optimum_from_the_file_alone(name):
    problem = known_optima.problem(name)
    file = np.load(io.BytesIO(ENCODERS[".npz"](problem_fields(problem))))
    assert problem.objective(from_files.solve(file)) == pytest.approx(known_optima.optimum(name)[0], rel=1e-6)


def test_the_example_runs_as_a_program():
    program = validation.Command([sys.executable, from_files.__file__])
    assert validation.conform(program, names="two-constraints").passed


def test_each_tier_gets_the_oldest_version_that_holds_it():
    versions = {
        tier: {problem_fields(case.problem)["version"] for case in validation.cases(tier)}
        for tier in validation.TIERS
        if tier not in ("own", "medium", "hard", "all")
    }
    assert versions == {
        "basic": {1},
        "pairs": {2},
        "triplets": {3},
        "lmnn": {3},
        "itml": {3},
        "constraints": {3},
    }


def test_an_older_program_is_told_when_it_gets_version_3():
    program = validation.Command([sys.executable, "-S", "-c", "raise SystemExit(1)"])
    assert "on version 3" in validation.conform(program, names="one-triplet").cases[0].reason


def test_too_many_triplets_are_refused(monkeypatch):
    monkeypatch.setattr(exchange, "MOST_TERMS", 7)
    with pytest.raises(mc.InputError, match="would list 8 triplets"):
        validation.conform(validation.Command("true"), names="lmnn-on-a-line")


def test_an_export_holds_the_problems_and_their_proofs(tmp_path):
    cases = validation.export(tmp_path, names=["lmnn-blobs", "itml-prior", "two-constraints"])
    index = json.loads((tmp_path / "index.json").read_text())
    assert index["version"] == 3
    assert [entry["penalty"] for entry in index["cases"]] == ["none", "logdet", "squared"]
    for case in cases:
        with np.load(tmp_path / f"{case}.npz") as file:
            assert validation.assess(mc.load(tmp_path / f"{case}.cert.json"), file["M"]).passed
            assert file["lower"] <= case.solution.upper and case.solution.lower <= file["upper"]
