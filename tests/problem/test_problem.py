import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import mhtl_cvx as mc
from mhtl_cvx.certificate.bounds import exact_loss

X = np.array([[0.0, 1.0], [2.0, 0.5], [1.0, 3.0]])
Y = [0, 0, 1]


def with_cell(value):
    rows = X.tolist()
    rows[1][0] = value
    return rows


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"X": with_cell(np.nan)}, r"X\[1, 0\] is nan"),
        ({"X": with_cell(np.inf)}, r"X\[1, 0\] is inf"),
        ({"X": with_cell(None)}, r"X\[1, 0\] is None"),
        ({"X": with_cell(1e200)}, r"X\[1, 0\].*overflows"),
        ({"X": with_cell(1j)}, "complex"),
        ({"X": with_cell("2")}, "not numbers"),
        ({"X": np.array([[0], [2**53 + 1], [1]])}, "no double holds it"),
        ({"X": with_cell(2**53 + 1)}, "no double holds it"),
        ({"X": pd.DataFrame({"a": [0, 2**53 + 1, 1], "b": 0.5})}, "no double holds it"),
        ({"X": list(np.ma.masked_equal(X, 2.0))}, "masked"),
        ({"y": [np.zeros((2, 2)), np.zeros((2, 3)), np.zeros(2)]}, "y has shape"),
        ({"X": np.ma.masked_equal(X, 2.0)}, r"X\[1, 0\].*masked"),
        ({"X": [[1, 2], [3], [4, 5]]}, "rectangular"),
        ({"X": [1, 2, 3]}, "shape"),
        ({"X": np.zeros((3, 0))}, "shape"),
        ({"X": X[:1], "y": [0]}, "at least two rows"),
        ({"X": X * 1e140, "source": np.eye(2) * 1e100}, "overflow"),
        ({"y": None}, "y is missing"),
        ({"y": [0, 1]}, "3 rows"),
        ({"y": [0, None, 1]}, r"y\[1\]"),
        ({"y": ["a", np.nan, "b"]}, r"y\[1\]"),
        ({"y": pd.array([1, None, 2], dtype="Int64")}, r"y\[1\]"),
        ({"y": pd.array(["a", None, "b"], dtype="string")}, r"y\[1\]"),
        ({"source": np.eye(3)}, "2×2"),
        ({"source": "identity"}, "from_rules"),
        ({"source": [[1, np.nan], [np.nan, 1]]}, r"source\[0, 1\]"),
        ({"source": [[1, 0.5], [0, 1]]}, "factor L"),
        *[({"lam": lam}, "lam") for lam in (0, -1, np.nan, np.inf, "1", True, None, 10**400)],
        ({"margins": (-1, 2)}, "near"),
        ({"margins": (1, 0)}, "far"),
        *[
            ({"margins": margins}, "two numbers")
            for margins in (1, (1, 2, 3), "12", frozenset([1, 2]), pd.DataFrame([[5, 6]]))
        ],
        ({"penalty": "l1"}, "penalty"),
    ],
)
def test_bad_input_names_the_argument_and_the_place(changes, message):
    with pytest.raises(mc.InputError, match=message):
        mc.Problem(**{"X": X, "y": Y} | changes)


@pytest.mark.parametrize(
    "labels",
    [
        ["b", "b", "a"],
        [True, True, False],
        [-1, -1, 1],
        [0.2, 0.2, 0.7],
        [1, 1, "1"],
        [[4], [4], [5]],
        [2**63, 2**63, 2**63 + 1],
    ],
)
def test_labels_of_any_type(labels):
    problem = mc.Problem(X, labels)
    assert problem.loss(np.eye(2) / 4) == mc.Problem(X, Y).loss(np.eye(2) / 4)
    assert problem.y.tolist() == np.ravel(np.array(labels, dtype=object)).tolist()


@pytest.mark.parametrize("penalty", ["squared", "norm"])
def test_objective_is_the_papers_mean_over_ordered_pairs(penalty):
    M = np.array([[0.5, 0.1], [0.1, 0.2]])
    total = 0
    for (a, u), (b, v) in itertools.product(zip(X, Y, strict=True), repeat=2):
        q = (a - b) @ M @ (a - b)
        total += max(q - 1 if u == v else 3 - q, 0)
    expected = total / 9 + 0.3 * np.linalg.norm(M - np.eye(2)) ** (2 if penalty == "squared" else 1)
    assert mc.Problem(X, Y, lam=0.3, margins=(1, 3), penalty=penalty).objective(M) == pytest.approx(expected)


def test_loss_in_blocks():
    rng = np.random.default_rng(0)
    problem, M = mc.Problem(rng.normal(size=(700, 3)) + 1e6, rng.integers(3, size=700)), rng.random((3, 3))
    assert problem.loss(M) == pytest.approx(float(exact_loss(problem, M)), rel=1e-12)


def test_a_problem_is_immutable_and_owns_its_arrays():
    data, labels, source = X.copy(), np.array(Y), np.eye(2)
    original = mc.Problem(data, labels, source=source)
    data[:], labels[:], source[:] = 9, 9, 9
    for problem in (original, pickle.loads(pickle.dumps(original))):
        assert (problem.X.tolist(), problem.y.tolist(), problem.source[0, 1]) == (X.tolist(), Y, 0)
        assert not any(array.flags.writeable for array in (problem.X, problem.y, problem.source))
        with pytest.raises(AttributeError):
            problem.lam = 2


def test_replace_keeps_the_parameters_and_takes_a_new_label():
    problem = mc.from_rules(X, ["a", "a", "b"], beta=0.5)
    other = problem.replace(0, [7, 7], "a longer name")
    assert other.y.tolist() == ["a longer name", "a", "b"]
    assert (other.X[0, 0], problem.X[0, 0]) == (7, 0)
    assert (other.lam, other.margins, other.beta) == (problem.lam, problem.margins, 0.5)
    assert mc.Problem(X, Y).replace(0, X[0], 0.5).y.tolist() == [0.5, 0, 1]
    assert len(mc.Problem(X, np.float32([0.2, 0.2, 0.7])).replace(0, X[0], 0.2).classes) == 2
    for arguments in [(3, [0, 0], "a"), (0.5, [0, 0], "a"), (0, [0], "a"), (0, [0, 0], None)]:
        with pytest.raises(mc.InputError):
            problem.replace(*arguments)
