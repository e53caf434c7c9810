"""What is trusted: a solution's own bounds, the exact twins, Arb's precision, and the list of files."""

import configparser
import copy
import os
import pickle
import re
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import grimp
import numpy as np
import pytest
from flint import ctx

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker, precision
from mhtl_cvx.certificate.bounds import exact_objective
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.penalties import SquaredBounds
from mhtl_cvx.certificate.solution import Prover
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.problem import LOSSES, PENALTIES, losses, penalties
from mhtl_cvx.problem.terms import AllPairs
from mhtl_cvx.solver.stages import newton

PACKAGE = Path(mc.__file__).parent
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def solution(iris30):
    return mc.solve(mc.Problem(*iris30, lam=0.01))


@pytest.mark.parametrize("change", [{"margins": (2.0, 1.0)}, {"lam": 1.0}, {"penalty": "norm"}])
def test_a_copy_with_another_problem_proves_its_own_bounds(solution, change, checked):
    other = solution.problem.with_changes(**change)
    optimum = mc.solve(other)
    moved = replace(solution, problem=other)
    assert moved.lower <= optimum.upper and optimum.lower <= moved.upper
    assert moved.upper == pytest.approx(other.objective(solution.M)) and moved.radius > solution.radius
    checked(moved)


def test_a_copy_with_another_witness_proves_its_own_bounds(solution):
    poor = mc.certify(solution.problem, np.eye(4), alpha=[])
    assert replace(solution, witness=poor.witness).bounds == poor.bounds != solution.bounds


def test_a_solution_takes_no_bounds_from_its_maker(solution):
    with pytest.raises(TypeError):
        mc.Solution(solution.problem, solution.witness, solution.bounds)
    with pytest.raises(TypeError):
        replace(solution, bounds=solution.bounds)
    assert b"Bounds" not in pickle.dumps(solution)
    assert copy.deepcopy(solution).bounds == solution.bounds


def test_what_a_proof_reads_of_the_terms_cannot_be_changed(iris30):
    X, y = iris30
    terms = mc.Problem(np.tile(X, (2, 1)), np.tile(y, 2)).terms
    listed = mc.Problem(X, y, pairs=[(0, 1), (0, 20)]).terms
    arrays = terms.X, terms.codes, terms.centred, terms.places, terms.kinds, terms.firsts
    assert not any(
        array.flags.writeable for array in (*arrays, listed.pairs, listed.is_similar, listed.factor)
    )


THREE_POINTS = mc.Problem([[0.0], [1.0], [3.0]], [0, 0, 1], source=[[4.0]])
"""F(m) = (2/9)(m − 1) + (m − 4)² near its minimum, which is 53/81."""


def test_a_witness_is_not_changed_through_its_makers_arrays():
    factor = Dyadic.of([[2.0]])
    witness = Witness.of_metric(THREE_POINTS, factor.T)
    before = mc.Solution.prove(THREE_POINTS, witness).bounds
    factor.ints[...] //= 2
    assert mc.Solution.prove(THREE_POINTS, witness).bounds == before
    assert before.lower <= Fraction(53, 81) <= before.upper


def test_numpys_integers_do_not_overflow_in_a_proof():
    witness = Witness.of_metric(THREE_POINTS, Dyadic.of([[2.0]]))
    narrow = replace(witness, R=Dyadic(np.array([[2**32 - 1]], dtype=np.int64), -32))
    assert mc.Solution.prove(THREE_POINTS, narrow).exact_lower <= Fraction(53, 81)
    with pytest.raises(TypeError):
        replace(witness, R=Dyadic(np.array([[0.5]], dtype=object)))


def test_narrow_keys_name_the_same_pairs():
    """Only the last pair is listed. Its α alone moves the metric from 1 to 2."""
    problem = mc.Problem(np.r_[np.zeros(18), 5, 6][:, None], np.r_[np.zeros(18), 1, 2], lam=1e-3)
    metric = Witness.of_metric(problem, Dyadic.of([[2**0.5 + 1e-9]]))
    witness = replace(metric, keys=np.array([[18, 19]], dtype=np.uint8), alpha=Dyadic.of([0.4]))
    assert mc.stability.influence(mc.Solution.prove(problem, witness)).bounds[-1] >= 1
    with pytest.raises(ValueError, match="integers"):
        replace(witness, keys=np.array([[False, True]]))


@pytest.mark.parametrize("array", ["scatter", "source"])
def test_the_sums_that_the_solver_reads_cannot_be_changed(solution, array):
    sums = Prover(solution.problem, solution.witness).sums
    with pytest.raises(ValueError, match="read-only"):
        getattr(sums, array).ints[...] *= 2


def test_bounds_that_cross_are_an_error(solution, monkeypatch):
    monkeypatch.setattr(SquaredBounds, "dual", solution.exact_upper + 1)
    with pytest.raises(mc.CertificateError, match="above its upper"):
        mc.Solution.prove(solution.problem, solution.witness)


class OtherLoss(losses.SmoothHinge):
    pass


class OtherPenalty(penalties.Norm):
    pass


class OtherTerms(AllPairs):
    pass


@pytest.mark.parametrize("part", ["loss_function", "penalty_function", "terms"])
def test_the_exact_code_raises_on_a_part_that_it_does_not_know(solution, part):
    problem = solution.problem.with_changes()
    unknown = {
        "loss_function": OtherLoss(1.0),
        "penalty_function": OtherPenalty(1.0, problem.source),
        "terms": OtherTerms(problem.X, problem.terms.weight, problem.margins, problem.codes),
    }[part]
    vars(problem)[part] = unknown
    with pytest.raises(NotImplementedError, match=type(unknown).__name__):
        mc.Solution.prove(problem, solution.witness)
    with pytest.raises(NotImplementedError, match=type(unknown).__name__):
        exact_objective(problem, solution.M)


@pytest.mark.parametrize(("field", "in_checker"), [("penalty", "penalty"), ("loss_name", "loss")])
def test_an_unknown_name_is_not_taken_for_another(solution, field, in_checker, tmp_path):
    problem = pickle.loads(pickle.dumps(solution.problem))
    vars(problem)[field] = "later"
    with pytest.raises(ValueError, match="'later' is unknown"):
        mc.Solution.prove(problem, solution.witness)
    solution.save(tmp_path / "c.json")
    certificate = checker.parse(checker.read(tmp_path / "c.json"))
    with pytest.raises(checker.Refused, match="unknown"):
        checker.check(certificate._replace(**{in_checker: "later"}))


def test_a_solve_has_the_same_bits_while_other_threads_use_arb(iris30, tmp_path, monkeypatch):
    monkeypatch.setattr(newton, "refine", lambda *_, **__: iter(()))  # So that every digit comes from Arb.
    X, y = iris30
    problem = mc.Problem(X[::5, :2], y[::5], lam=0.1)
    mc.solve(mc.Problem(X[::2], y[::2], loss="logistic")).save(tmp_path / "logistic.json")
    logistic = mc.load(tmp_path / "logistic.json")
    alone = mc.solve(problem, tol=1e-200)
    assert "high precision" in alone.info["stages"]
    finished = threading.Event()

    def load_and_explain():
        rounds = 0
        while not finished.is_set():
            loaded = mc.load(tmp_path / "logistic.json")
            assert loaded.bounds == logistic.bounds
            mc.explain(loaded)
            rounds += 1
        return rounds

    monkeypatch.setattr(ctx, "prec", 17)
    with ThreadPoolExecutor(2) as pool:
        others = [pool.submit(load_and_explain) for _ in range(2)]
        try:
            crowded = mc.solve(problem, tol=1e-200)
        finally:
            finished.set()
    assert all(other.result() > 1 for other in others)
    assert crowded.bounds == alone.bounds
    assert ctx.prec == 17


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_does_not_inherit_the_lock_on_the_precision():
    lock = precision._lock
    if (child := os.fork()) == 0:
        os._exit(int(precision._lock is lock))
    assert os.waitpid(child, 0)[1] == 0 and precision._lock is lock


def test_arb_precision_is_set_in_one_place():
    setters = [
        path.name
        for path in PACKAGE.rglob("*.py")
        if re.search(r"\bctx\b.*prec|workprec", path.read_text("utf-8"))
    ]
    assert setters == ["precision.py"]


def contract():
    rules = configparser.ConfigParser()
    rules.read(ROOT / ".importlinter", "utf-8")
    return rules["importlinter:contract:trusted"]


def is_trusted(module):
    listed = contract()["source_modules"].split()
    return any(f"{module}.".startswith(f"{trusted}.") for trusted in listed)


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def test_the_architecture_lists_the_files_that_the_import_rules_trust():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    section = page.split("## The trusted files")[1].split("\n## ")[0]
    cells = [line.split("|")[1] for line in section.splitlines() if line.startswith("| `")]
    listed = {module_of(PACKAGE / path) for cell in cells for path in re.findall("`(.+?)`", cell)}
    assert listed == set(contract()["source_modules"].split())


def test_the_certificate_imports_no_other_file():
    graph = grimp.build_graph("mhtl_cvx", cache_dir=None)
    for line in contract()["ignored_imports"].strip().splitlines():
        importer, imported = line.split(" -> ")
        graph.remove_import(importer=importer, imported=imported)
    imported = graph.find_upstream_modules("mhtl_cvx.certificate", as_package=True)
    only_names = {"mhtl_cvx.problem", "mhtl_cvx.problem.terms"}  # These two files hold imports alone.
    assert {module for module in imported if not is_trusted(module)} == only_names


LISTED_PAIRS = [(0, 1), (2, 9), (3, 12), (7, 7), (5, 10)]
"""The last misses its margin at M = I/2, so even without a penalty that metric leaves a gap."""


@pytest.mark.parametrize("pairs", [None, LISTED_PAIRS], ids=["all pairs", "a list"])
@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("loss", LOSSES)
def test_a_proof_runs_no_other_file(iris30, loss, penalty, pairs, tmp_path):
    rows = np.r_[:30:2, 0]
    problem = mc.Problem(iris30[0][rows], iris30[1][rows], loss=loss, penalty=penalty, pairs=pairs)
    keys = np.column_stack(problem.terms.indices())[:2].tolist()
    mc.certify(problem, np.eye(4) / 2, [(*key, 0.5) for key in keys]).save(tmp_path / "c.json")
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        loaded = mc.load(tmp_path / "c.json")
        assert loaded.radius > 0 and not loaded.meets(1e-9)
        loaded.save(tmp_path / "again.json")
        exact_objective(loaded.problem, loaded.M)
    finally:
        sys.setprofile(None)
    ran = {module_of(path) for path in map(Path, files) if path.is_relative_to(PACKAGE)} - {
        "mhtl_cvx.__init__"
    }
    assert "mhtl_cvx.certificate.penalties" in ran
    assert {module for module in ran if not is_trusted(module)} == set()
