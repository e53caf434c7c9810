"""Files of triplets and quadruplets."""

import numpy as np
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import load_dataset
from mhtl_cvx.data.triplets import read_triplets
from tests.data import samples

ROWS = np.array([[2, 0, 1], [1, 3, 0], [3, 3, 2]])
QUADRUPLETS = np.c_[ROWS, [3, 2, 1]]
WEIGHTS = np.array([0.5, 2, 0])

WEIGHTED = {
    "csv": lambda: "anchor,positive,negative,weight\n2,0,1,0.5\n1,3,0,2\n3,3,2,0\n",
    "from 1, reordered": lambda: "Weight;Neg;Pos;Query\n0,5;2;1;3\n2;1;4;2\n0;3;4;4\n",
    "pandas": lambda: ",a,p,n,weights\n0,2,0,1,0.5\n1,1,3,0,2.0\n2,3,3,2,0.0\n",
    "savetxt with names": lambda: "# i j k weight\n2 0 1 0.5\n1 3 0 2\n3 3 2 0\n",
    "xlsx": lambda: samples.xlsx([["i", "j", "l", "weight"], *np.c_[ROWS, WEIGHTS].tolist()]),
    "npz": lambda: samples.npz(X=np.eye(4), triplets=ROWS, weights=WEIGHTS),
    "mat": lambda: samples.mat(anchor=ROWS[:, 0], positive=ROWS[:, 1:2], negative=ROWS[:, 2], weight=WEIGHTS),
}


@pytest.mark.parametrize("kind", WEIGHTED)
def test_every_format_gives_the_same_list(kind, file):
    listed = read_triplets(file(WEIGHTED[kind]()), 4)
    assert (listed.keyword, listed.rows.tolist()) == ("triplets", ROWS.tolist())
    assert listed.weights.tolist() == WEIGHTS.tolist()


@pytest.mark.parametrize("write", [np.savetxt, np.save, np.savez])
@pytest.mark.parametrize(("rows", "keyword"), [(ROWS, "triplets"), (QUADRUPLETS, "quadruplets")])
def test_without_names_the_width_decides(rows, keyword, write, file):
    listed = read_triplets(file(samples.saved(write, rows + 1)), 4)
    assert (listed.keyword, listed.rows.tolist(), listed.weights) == (keyword, rows.tolist(), None)


def test_quadruplets_are_ordered_by_name(file):
    assert read_triplets(file("l,k,j,i,weight\n0,1,2,3,7\n"), 4).rows.tolist() == [[3, 2, 1, 0]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,2,1\n1,2,5", "--triplets .*line 2, column 3 .*'5' is no row of DATA.*Give one of those"),
        ("1,2,3", "neither 0 nor 4.*--pairs-from"),
        ("0,2\n1,3", "neither triplets nor quadruplets.*give --pairs"),
        ("i,j,weight\n0,2,1", "neither triplets nor quadruplets"),
        ("anchor,j,k\n0,2,1", "neither triplets nor quadruplets"),
        ("0,2,1,3,1", "5 columns, and no header"),
        ("i,j,similar\n0,2,1", "'similar'.* has no meaning"),
        ("anchor,a,positive,negative\n0,0,2,1", "both anchor"),
        ("anchor,positive,negative\n", "no triplet was found"),
        ("anchor,positive,negative\n0,2,1,1\n1,2,3,1", "line 1 names 3 columns"),
        ("a,p,n,weight\n0,2,1,-1", "line 2, .*not a weight"),
        (samples.npy(np.zeros((3, 9))), r"shape \(3, 9\). Save one row \(anchor, positive, negative\)"),
        (samples.npz(triplets=ROWS, quadruplets=QUADRUPLETS), "which variable holds the triplets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_list_is_refused_with_its_place(content, message, file):
    with pytest.raises(InputError, match=message):
        read_triplets(file(content), 4)


def test_what_could_be_meant_otherwise_gets_a_warning(file):
    with pytest.warns(MhtlWarning, match="pandas writes a header"):
        assert len(read_triplets(file("0,1,2\n2,3,1"), 4).rows) == 2
    with pytest.warns(MhtlWarning, match="If it holds weights"):
        assert read_triplets(file(samples.npy(np.c_[ROWS, [1, 1, 1]])), 4).keyword == "quadruplets"
    with pytest.warns(MhtlWarning, match="If it holds weights"), pytest.raises(InputError, match="whole"):
        read_triplets(file(samples.npy(np.c_[ROWS, WEIGHTS])), 4)


@pytest.mark.parametrize(
    ("header", "last", "options", "columns"),
    [
        ("u,label", "1122", {}, 1),
        ("u,kind", "aabb", {}, 1),
        ("u,v", "1122", {"no_label": True}, 2),
        ("u,v", "1122", {"label": "v"}, 1),
        ("u,v", "1122", {}, None),
        ("u,kind", "aabb", {"one_hot": ["all"]}, None),
        ("u,label", "1122", {"drop": ["label"]}, None),
    ],
)
def test_no_feature_is_guessed_to_be_the_label(header, last, options, columns, file):
    data = file("\n".join([header, *(f"{row}.5,{cell}" for row, cell in enumerate(last))]))
    triplets = file("0,2,1", "triplets")
    if columns is None:
        with pytest.raises(InputError, match=r"Give --no-label .* or name the label"):
            load_dataset(data, triplets=triplets, **options)
    else:
        loaded = load_dataset(data, triplets=triplets, **options)
        assert loaded.X.shape == (4, columns)
        assert loaded.notes()["preprocessing"]["triplets"] == {"file": "triplets", "counted_from": 0}
