"""One listed pair that stands for all that are like it, in a witness and in version 2 of the file."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from tests.certificate.support import four_numbers

SAMPLE = Path(__file__).parent / "samples" / "v2-alike.json"


def repeated_rows(seed):
    """A problem with few kinds of row, and a poor witness that lists some kinds of pair."""
    rng = np.random.default_rng(seed)
    n, d = rng.integers(3, 30), rng.integers(1, 3)
    X = rng.integers(-1, 2, (n, d)) * rng.choice([-0.1, 0.1], (n, d))
    problem = mc.Problem(X, rng.integers(0, 2, n), margins=(0.01 * (seed % 2), 0.04), lam=0.1)
    kinds = {}
    for i, j in rng.permutation(np.column_stack(np.triu_indices(n, 1))).tolist():
        kinds[frozenset((*X[k], problem.codes[k]) for k in (i, j))] = i, j
    listed = np.array(list(kinds.values()))[::2]
    alpha = Dyadic.of(rng.uniform(-0.3, 1.3, len(listed)).clip(0, 1))
    return problem, Witness(
        Dyadic.of(np.eye(d)), Dyadic.of(rng.normal(size=(1, d)) / 99), listed, alpha, True
    )


@pytest.mark.parametrize("seed", range(20))
def test_alike_proves_what_the_written_out_witness_proves(seed, tmp_path, monkeypatch):
    problem, witness = repeated_rows(seed)
    short, long = (
        mc.Solution.prove(problem, w) for w in (witness, exact_terms(problem).written_out(witness))
    )
    assert short.bounds == long.bounds
    assert sorted(short.alpha) == sorted(long.alpha)

    for version, lists in (1, checker.MAX_LISTS[1]), (2, 0):
        monkeypatch.setitem(checker.MAX_LISTS, 1, lists)
        short.save(tmp_path / "c.json")
        document = checker.read(tmp_path / "c.json")
        assert document["version"] == version
        assert checker.terms(checker.parse(document)) == four_numbers(short)
        assert mc.load(tmp_path / "c.json").bounds == short.bounds


@pytest.mark.parametrize("seed", range(10))
def test_many_listed_pairs_are_summed_as_few_are(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    problem = mc.Problem(rng.normal(size=(31, 3)) * 10.0 ** rng.integers(-20, 20, 3), rng.integers(0, 2, 31))
    listed = np.column_stack(np.triu_indices(31, 1))
    alpha = Dyadic.of(rng.random(len(listed)) ** (1 + 9 * seed))
    witness = Witness(Dyadic.of(np.eye(3)), Dyadic.of(np.eye(3)), listed, alpha)
    from_points = mc.Solution.prove(problem, witness).bounds
    monkeypatch.setattr("mhtl_cvx.certificate.distances.PAIRS_PER_ROW", 10**6)
    assert mc.Solution.prove(problem, witness).bounds == from_points


def test_the_sample_opens():
    solution = mc.load(SAMPLE)
    assert solution.lower == solution.upper == 0.5625
    assert solution.alpha == ((0, 1, 0.75), (0, 3, 0.75), (1, 2, 0.75), (2, 3, 0.75))
    assert checker.main([str(SAMPLE)]) == 0


@pytest.mark.parametrize(
    ("part", "key", "value", "reason"),
    [
        ("witness", "alike", False, "lower bound"),
        ("witness", "alike", 1, "neither true nor false"),
        ("witness", "alpha", [[0, 1, 0.75], [2, 3, 0.75]], "repeats"),
        ("witness", "alpha", [[0, 2, 1], [1, 3, 1]], "lower bound"),
        ("witness", "more", 1, "unknown"),
        ("problem", "more", 1, "unknown"),
        ("problem", "loss", "logistic", "bound"),
        ("problem", "pairs", [[0, 1]], "list of pairs"),
        ("problem", "weights", [1, 2], "bound"),
        ("problem", "smoothing", 0, "smoothing"),
        ("problem", "y", [0, 0, 0, 1], "bound"),
        ("problem", "X", [[0.0], [2.0], [5e-324], [2.0]], "bound"),
        (None, "version", 1, "lower bound"),  # Version 1 has no `alike`, so the pair stands for itself.
        (None, "version", 3, "version"),
    ],
)
def test_false_certificates_are_refused(part, key, value, reason, tmp_path, capsys):
    document, path = json.loads(SAMPLE.read_text()), tmp_path / "c.json"
    document.get(part, document)[key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(mc.CertificateError, match=reason):
        mc.load(path)
    assert checker.main([str(path)]) == 1
    assert reason in capsys.readouterr().out


def test_a_witness_cannot_list_a_kind_twice():
    solution = mc.load(SAMPLE)
    twice = Witness(
        solution.witness.L, solution.witness.R, np.array([[0, 1], [1, 2]]), Dyadic.of([1, 1]), True
    )
    with pytest.raises(ValueError, match="each term once"):
        mc.Solution.prove(solution.problem, twice)


def test_results_are_immutable():
    solved = mc.solve(mc.load(SAMPLE).problem)
    for solution in solved, pickle.loads(pickle.dumps(solved)):
        for place in solution.info, solution.notes:
            with pytest.raises(TypeError, match="immutable"):
                place["tol"] = 1
        with pytest.raises(ValueError, match="read-only"):
            solution.witness.L.ints[0, 0] = 1
        assert json.loads(json.dumps(solution.info))["tol"] == 1e-9
