"""Files of linear constraints."""

import numpy as np
import pytest
import scipy.sparse

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import read_constraints
from tests.data import samples

A = np.array([np.eye(3), [[0, 1, 0], [1, -2, 0.5], [0, 0.5, 0]]])
b = np.array([1.0, -0.25])

SAME = {
    "npz": lambda: samples.npz(A=A, b=b),
    "npz, other letter case": lambda: samples.npz(a=A.astype(np.float32), B=b[:, None]),
    "mat": lambda: samples.mat(A=A, b=b),
    "mat struct": lambda: samples.mat(limits={"A": A, "b": b}),
    "mat 7.3": lambda: samples.mat73(A=A, b=b[None]),
}


def as_lists(constraints):
    return [(np.asarray(matrix).tolist(), bound) for matrix, bound in constraints]


@pytest.mark.parametrize("kind", SAME)
def test_every_format_gives_the_same_constraints(kind, file):
    assert as_lists(read_constraints(file(SAME[kind]()), size=3)) == as_lists(zip(A, b, strict=True))


@pytest.mark.parametrize(
    "content",
    [samples.npz(A=A[1], b=2), samples.mat(A=scipy.sparse.csc_array(A[1]), b=2)],
    ids=["npz", "mat"],
)
def test_one_constraint_may_be_a_plain_matrix(content, file):
    assert as_lists(read_constraints(file(content), size=3)) == as_lists([(A[1], 2)])


def test_matlab_drops_the_axes_of_one_feature(file):
    read = read_constraints(file(samples.mat(A=[[3], [4]], b=b)), size=1)
    assert as_lists(read) == [([[3]], 1), ([[4]], -0.25)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,0,0\n0,1,0\n0,0,1", "--constraints .*no named variables. Save A"),
        (samples.npy(A), "NPY, with no named variables"),
        (samples.saved(np.savez, A, b), "no variable A; the file has 'arr_0'"),
        (samples.npz(A=A), "no variable b"),
        (samples.mat(one={"A": A, "b": b}, two={"A": A, "b": b}), "more than one variable A"),
        (samples.npz(A=A, b=[1, 2, 3]), r"b has shape \(3,\), and A holds 2"),
        (samples.npz(A=np.r_[A, A], b=np.eye(2)), r"b has shape \(2, 2\)"),
        (samples.npz(A=A[:, :2, :2], b=b), "must be k × 3 × 3.*--pca"),
        (samples.npz(A=A[:0], b=b[:0]), "Give at least one"),
        (samples.npz(A=A.T, b=b), r"first axis: permute\(A, \[3 1 2\]\)"),
        (samples.npz(A=A[[0, 1, 1]].T, b=[1, 2, 3]), "not symmetric.*along the last axis"),
        (
            samples.npz(A=np.triu(A), b=b),
            r"A\[1\] is not symmetric: A\[1\]\[0, 1\] is 1.0.*Give \(A \+ A.T\)",
        ),
        (samples.npz(A=A, b=[1, np.inf]), r"b\[1\] is inf"),
        (samples.npz(A=A * 1j, b=b), "A is complex"),
        (samples.npz(A=A.astype(object), b=b), "unpickling can run code"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_a_remedy(content, message, file):
    with pytest.raises(InputError, match=message):
        read_constraints(file(content), size=3)


def test_a_variable_that_is_not_read_gets_a_warning(file):
    with pytest.warns(MhtlWarning, match="not 'Aeq'"):
        assert len(read_constraints(file(samples.npz(A=A, b=b, Aeq=A)), size=3)) == 2
