"""CSDP, which shares no code with the package, solves what `export` writes."""

import os
import re
import shutil
import subprocess

import numpy as np
import pytest
from sklearn import datasets

import mhtl_cvx as mc
from mhtl_cvx.sdpa import write_sdpa
from tests import known_optima


@pytest.fixture
def csdp(tmp_path):
    """Gives CSDP's primal and dual values, and M from where the file's comment says that it is."""
    if shutil.which("csdp") is None:
        (pytest.fail if "CI" in os.environ else pytest.skip)("needs CSDP: apt-get install coinor-csdp")

    def solve(solution):
        write_sdpa(solution, tmp_path / "p.dat-s")
        run = subprocess.run(["csdp", "p.dat-s", "p.sol"], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout
        diagonal = solution.problem.diagonal
        entries = "diagonal" if diagonal else "upper triangle, row by row"
        where = rf"\* M is (\d+) x \d+\. Variables (\d+) to (\d+) are its {entries}"
        d, first, last = map(int, re.search(where, (tmp_path / "p.dat-s").read_text()).groups())
        M = np.zeros((d, d))
        places = np.diag_indices(d) if diagonal else np.triu_indices(d)
        M[places] = np.loadtxt(tmp_path / "p.sol", max_rows=1)[first - 1 : last]
        primal, dual = map(float, re.findall(r"objective value: (\S+)", run.stdout))
        return primal, dual, M + np.triu(M, 1).T

    return solve


def assert_agrees(solution, primal, dual, M):
    allowed = 1e-6 * max(1, solution.upper)
    for value in primal, dual, solution.problem.objective(M):
        assert solution.lower - allowed <= value <= solution.upper + allowed
    if solution.problem.penalty == "squared":
        assert np.linalg.norm(M - solution.M) <= solution.radius + np.sqrt(allowed / solution.problem.lam)


def test_csdp_finds_the_proven_optimum(solution, csdp, tmp_path):
    if solution.problem.loss_name == "logistic":
        with pytest.raises(mc.InputError, match="logistic loss is no SDP"):
            csdp(solution)
        assert not any(tmp_path.iterdir())
    else:
        assert_agrees(solution, *csdp(solution))


@pytest.mark.parametrize(
    "keywords",
    [
        {"triplets": [(0, 1, 2), (3, 4, 0), (5, 4, 3), (6, 2, 7)], "penalty": "trace", "lam": 0.1},
        {"quadruplets": [(0, 5, 1, 2), (3, 4, 6, 7), (1, 2, 0, 4)], "lam": 0.1},
        {"targets": 1, "pull": 0.5, "weights": 0.5, "penalty": "none"},
        {"loss": "contrastive", "margins": (0.25, 4), "lam": 0.1},
        {"diagonal": True, "margins": (0.25, 4), "lam": 0.1},
        {"constraints": known_optima.TRACE_AND_CORNER, "lam": 0.1},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_csdp_finds_the_optimum_of_other_problems(keywords, csdp):
    solution = mc.solve(mc.Problem(known_optima.X[::4], known_optima.y[::4], **keywords))
    assert solution.lower > 1e-3
    assert_agrees(solution, *csdp(solution))


@pytest.mark.parametrize(
    ("keywords", "part"), [({"loss": "itml"}, "itml loss"), ({"penalty": "logdet"}, "logdet penalty")]
)
def test_a_logarithm_is_refused(keywords, part, tmp_path):
    solution = mc.certify(mc.Problem([[0], [1]], [0, 1], **keywords), [[1.0]], alpha=[])
    with pytest.raises(mc.InputError, match=f"{part} is no SDP"):
        write_sdpa(solution, tmp_path / "p.dat-s")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "step", "options"),
    [
        ("iris", 10, {"source": "mahalanobis", "loss": "smooth_hinge"}),
        ("iris", 10, {"source": "zero", "loss": "squared_hinge", "penalty": "norm"}),
        ("wine", 15, {"source": "identity"}),
        ("wine", 15, {"source": "zero", "loss": "squared_hinge"}),
        ("wine", 9, {"source": "mahalanobis"}),
        ("breast_cancer", 50, {"source": "identity"}),
    ],
)
def test_unscaled_real_data(name, step, options, csdp):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    solution = mc.solve(mc.from_rules(X[::step, :13], y[::step], **options), tol=1e-7)
    assert solution.lower > 1e-3
    assert_agrees(solution, *csdp(solution))


def test_a_poor_certificate_exports_the_same_problem(solutions, csdp):
    """Its units suit the optimum less well, which costs CSDP a digit."""
    optimum = solutions["squared hinge"]
    primal, dual, _ = csdp(mc.certify(optimum.problem, 5 * np.eye(3), alpha=[]))
    assert (primal, dual) == pytest.approx((optimum.lower, optimum.upper), abs=1e-4)


def test_the_dialect_is_plain(solutions, tmp_path):
    """SeDuMi's and JuMP's readers add up repeated entries, and want the sizes and costs on one line each."""
    write_sdpa(solutions["norm, smooth list"], tmp_path / "p.dat-s")
    lines = (tmp_path / "p.dat-s").read_text("ascii").splitlines()
    comments = [line for line in lines if line.startswith("* ")]
    (variables,), (blocks,), sizes, costs, *entries = (line.split() for line in lines[len(comments) :])
    assert max(map(len, comments)) < 100 and (len(sizes), len(costs)) == (int(blocks), int(variables))
    places = [tuple(map(int, entry[:4])) for entry in entries]
    assert places == sorted(set(places)) and all(float(value) for *_, value in entries)
    assert {k for k, *_ in places} == set(range(int(variables) + 1))
    for _, block, row, column in places:
        size = int(sizes[block - 1])
        assert 1 <= row <= column <= abs(size) and (size > 0 or row == column)
