"""Files of pairs, and data without labels."""

import numpy as np
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import limits, load_dataset
from mhtl_cvx.data.pairs import read_pairs
from tests.data import samples

PAIRS, SIGNS, WEIGHTS = np.array([[2, 0], [1, 3], [3, 3]]), np.array([1, -1, 1]), np.array([0.5, 2, 0])
TABLE = np.c_[PAIRS, SIGNS, WEIGHTS]
ARFF = "@relation r\n@attribute i real\n@attribute j real\n@attribute similar {0,1}\n@attribute weight real\n"

SAME = {
    "csv": lambda: "i,j,similar,weight\n2,0,1,0.5\n1,3,-1,2\n3,3,1,0\n",
    "from 1, reordered": lambda: "Weight;Similar;J;I\n0,5;yes;1;3\n2;no;4;2\n0;Yes;4;4\n",
    "pandas": lambda: ",i,j,similar,weights\n0,2,0,True,0.5\n1,1,3,False,2.0\n2,3,3,True,0.0\n",
    "savetxt": lambda: samples.saved(np.savetxt, TABLE),
    "savetxt with names": lambda: "# i j similar weight\n2 0 1 0.5\n1 3 0 2\n3 3 1 0\n",
    "arff": lambda: ARFF + "@data\n2,0,1,0.5\n1,3,0,2\n3,3,1,0\n",
    "xlsx": lambda: samples.xlsx([["i", "j", "similar", "weight"], *TABLE.tolist()]),
    "npy": lambda: samples.saved(np.save, TABLE),
    "npy fields": lambda: samples.saved(np.save, np.rec.fromarrays(TABLE.T, names="i,j,similar,weight")),
    "npz": lambda: samples.saved(np.savez, X=np.eye(4), pairs=PAIRS, similar=SIGNS > 0, weights=WEIGHTS),
    "mat": lambda: samples.mat(i=PAIRS[:, 0] + 1, j=PAIRS[:, 1:] + 1, similar=SIGNS, weight=WEIGHTS),
}


@pytest.mark.filterwarnings("ignore:.*column 4 has no name")
@pytest.mark.parametrize("kind", SAME)
def test_every_format_gives_the_same_list(kind, file):
    listed = read_pairs(file(SAME[kind]()), 4)
    assert listed.pairs.tolist() == PAIRS.tolist()
    assert listed.similar.tolist() == [True, False, True]
    assert listed.weights.tolist() == WEIGHTS.tolist()


@pytest.mark.parametrize(
    ("text", "given", "pair"),
    [("0,2", None, [0, 2]), ("i,j\n4,2", None, [3, 1]), ("1 2", 0, [1, 2]), ("i\tj\n1\t2", 1, [0, 1])],
)
def test_the_numbering(text, given, pair, file):
    listed = read_pairs(file(text), 4, counted_from=given)
    assert (listed.pairs.tolist(), listed.similar, listed.weights) == ([pair], None, None)


@pytest.mark.parametrize(
    ("content", "given", "message"),
    [
        ("1,2\n2,3", None, "neither 0 nor 4.*--pairs-from"),
        ("0,2\n2,4", None, "line 1, column 1 .* is 0 and line 2, column 2 .* is 4"),
        ("0,2", 1, "'0' is no row .* 1 to 4"),
        ("4,2", 0, "'4' is no row .* 0 to 3"),
        ("0,2", 2, "0 or 1"),
        ("0,2\n1,5", None, "line 2, .*'5' is no row"),
        ("0,2\n1,-1", None, "'-1' is no row"),
        ("0,2\n1.5,2", None, "'1.5' is not the number of a row"),
        ("i,j\n0,2\n1,", None, "line 3, .*empty cell"),
        ("i,j\n0,2\nx,1\n1,2", None, "line 3, .*'x' is not a number"),
        ("i,j\n0,true\n1,false", None, "'true' is not the number of a row"),
        ("i,j\n", None, "no pair"),
        ("0,2,1\n1,2,0", None, "no header says"),
        ("i,j,wieght\n0,2,1", None, "'wieght'.* has no meaning"),
        ("i,j\n0,2,1\n1,2,0", None, "one name too few"),
        (samples.saved(np.savez, i=[], j=[]), None, "at least one"),
        ("i,similar\n0,1", None, "no column j"),
        ("i,j,weight,weights\n0,2,1,1", None, "both weight"),
        ("i,j,similar\n0,2,1\n1,2,0.5", None, "line 3, .*does not say"),
        ("i,j,similar\n0,2,1\n1,2,", None, "line 3, .*does not say"),
        ("i,j,similar\n0,2,-1\n1,2,0", None, "may mean unknown"),
        ("i,j,weight\n0,2,1\n1,2,-1", None, "line 3, .*not a weight"),
        ("i,j,weight\n0,2,1\n1,2,NaN", None, "line 3, .*not a weight"),
        ("i,j,weight\n0,2,1\n1,2,inf", None, "line 3, .*infinite"),
        ("i,j,weight\n0,2,0", None, "every weight is 0"),
        (samples.saved(np.save, np.zeros((2, 9))), None, r"shape \(2, 9\)"),
        (samples.saved(np.savez, pairs=PAIRS, similar=SIGNS[1:]), None, "Give it 3 values"),
        (samples.saved(np.savez, a=PAIRS, b=PAIRS), None, "which variable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_list_is_refused_with_its_place(content, given, message, file):
    with pytest.raises(InputError, match=message):
        read_pairs(file(content), 4, counted_from=given)


def test_what_could_be_meant_otherwise_gets_a_warning(file):
    with pytest.warns(MhtlWarning, match="pandas writes a header"):
        assert len(read_pairs(file("0,1\n2,3"), 4).pairs) == 2
    with pytest.warns(MhtlWarning, match="'w' is not used"):
        assert read_pairs(file(samples.saved(np.savez, pairs=PAIRS, w=WEIGHTS)), 4).weights is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1.5,2.5\n3.5,4.5\n,\n5.5,6.5", "line 4 is no row.* row 2 is line 5"),
        ("0,1\n1.5,2.5\n3.5,4.5\n5.5,6.5", "line 1 is taken as a header"),
        ("a,label\n1.5,2.5\n3.5,4.5\n5.5,6.5", "seems to be a label"),
    ],
)
def test_doubtful_data_without_labels(text, message, file):
    with pytest.warns(MhtlWarning, match=message):
        data = load_dataset(file(text), no_label=True, pairs=file("0,2,-1", "pairs"))
    assert data.y is None and data.X.tolist() == [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]]


def test_a_list_has_its_own_limits(file):
    n, m = limits.MAX_FILE_ROWS, 1_000_000
    data, table = file(samples.saved(np.save, np.ones((n, 2)))), np.resize([0, n - 1, -1], (m + 1, 3))
    options = {"no_label": True, "solvable": True}
    loaded = load_dataset(data, pairs=file(samples.saved(np.save, table[:m]), "pairs"), **options)
    assert (len(loaded.X), len(loaded.pairs.pairs)) == (n, m)
    with pytest.raises(InputError, match="limit of 1,000,000 rows"):
        load_dataset(data, pairs=file(samples.saved(np.save, table), "pairs"), **options)
    assert len(read_pairs(file("i,j\n" + "0,2\n" * (n + 1)), 4).pairs) == n + 1
