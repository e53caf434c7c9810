"""Other files of the kinds that were once misread, and the options that settle them."""

import numpy as np
import pandas as pd
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import load_dataset, read_matrix
from mhtl_cvx.data.pairs import read_pairs
from mhtl_cvx.data.triplets import read_triplets
from tests.data import samples
from tests.data.samples import CODES, FRAME, LABELS, X, text

pytestmark = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")

FEATURES = FRAME.drop(columns="species")
ZIP_CODES = ["0117", "0117", "117", "117", "042", "042"]
CODED = FEATURES.assign(code=ZIP_CODES)
WITH_TEXT_CELLS = {
    "quotes": lambda table: table.to_csv(index=False, quoting=2),
    "xlsx": lambda table: samples.saved(table.to_excel, index=False),
}


@pytest.mark.parametrize("kind", WITH_TEXT_CELLS)
def test_codes_that_are_marked_as_text_stay_apart(kind, file):
    save = WITH_TEXT_CELLS[kind]
    with pytest.warns(MhtlWarning, match="kept apart"):
        as_labels = load_dataset(file(save(CODED)), label="code")
        encoded = load_dataset(file(save(CODED.assign(label=LABELS))), one_hot=["code"])
    assert as_labels.y.tolist() == ZIP_CODES
    assert encoded.feature_names[3:] == ("code=042", "code=0117", "code=117")
    # A new file may have only one of the two, which must not become the other.
    new = file(save(CODED.assign(label=LABELS)[:2]))
    assert load_dataset(new, prepared_as=encoded.preprocessing).X.tolist() == encoded.X[:2].tolist()
    assert load_dataset(new, prepared_as=as_labels.preprocessing).y.tolist() == ZIP_CODES[:2]


def test_bare_numbers_are_one_category_with_a_warning(file):
    with pytest.warns(MhtlWarning, match="'0117' and '117' are the same number.*put them in quotes"):
        data = load_dataset(file(CODED.assign(label=LABELS).to_csv(index=False)), one_hot=["code"])
    assert data.feature_names[3:] == ("code=42", "code=117")


ONE_HOT = np.eye(3, dtype=int)[CODES]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (lambda: samples.saved(np.savetxt, ONE_HOT), CODES),
        (lambda: samples.saved(np.savetxt, ONE_HOT.T, fmt="%d", delimiter=";"), CODES),
        (lambda: samples.xlsx(ONE_HOT.tolist()), CODES),
        (lambda: pd.get_dummies(LABELS).to_csv(), LABELS),
        (lambda: pd.get_dummies(LABELS, dtype=int).assign(file=list("abcdef")).to_parquet(), LABELS),
    ],
)
def test_one_hot_labels_in_any_table(content, expected, file):
    data = load_dataset(file(samples.npy(X)), label_file=file(content(), "labels"))
    assert data.y.tolist() == expected.tolist()


def test_a_row_that_marks_two_classes_is_named(file):
    with pytest.raises(InputError, match="line 6 is not one 1 among zeros"):
        load_dataset(file(samples.npy(X)), label_file=file("1,0,0\n0,1,0\n" * 2 + "0,0,1\n1,1,0\n", "labels"))


@pytest.mark.parametrize(
    ("content", "columns", "similar", "weights"),
    [
        ("score,left,right,same\n0.5,2,0,yes\n2,1,3,no\n", "left,right,same,score", [True, False], [0.5, 2]),
        ("2,0,0.5\n1,3,2\n", "1,2,,3", None, [0.5, 2]),
        (samples.npy([[9, 9, 9, 2, 0], [9, 9, 9, 1, 3]]), "4,last", None, None),
        (
            samples.npz(src=[2, 1], dst=[0, 3], same=[1, 0], weight=[7, 7]),
            "src,dst,same",
            [True, False],
            None,
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_user_says_which_columns_are_which(content, columns, similar, weights, file):
    listed = read_pairs(file(content), 4, columns=columns.split(","))
    assert listed.pairs.tolist() == [[2, 0], [1, 3]]
    assert (listed.similar is None and similar is None) or listed.similar.tolist() == similar
    assert (listed.weights is None and weights is None) or listed.weights.tolist() == weights


def test_the_columns_of_triplets_may_be_given_too(file):
    path = file("2,0,1,3\n1,3,0,2\n")
    weighted = read_triplets(path, 4, columns=["1", "3", "2", "", "4"])
    assert (weighted.rows.tolist(), weighted.weights.tolist()) == ([[2, 1, 0], [1, 0, 3]], [3, 2])
    assert read_triplets(path, 4, columns=list("1234")).keyword == "quadruplets"


@pytest.mark.parametrize(
    ("columns", "message"),
    [("1", "must be I,J"), (",2", "must be I,J"), ("1,1", "column 1 twice"), ("1,5", "no such column")],
)
def test_columns_that_make_no_pairs_are_refused(columns, message, file):
    with pytest.raises(InputError, match=message):
        load_dataset(file(samples.CSV), pairs=file("2,0\n1,3\n", "pairs"), pairs_columns=columns)


@pytest.mark.parametrize("counts", ["4 3", "3 4", "3 2"])
def test_a_first_line_that_may_be_counts(counts, file):
    with pytest.warns(MhtlWarning, match="may count the 3 lines below it"):
        assert len(read_pairs(file(f"{counts}\n1 2\n2 4\n1 3\n"), 4).pairs) == 4


def test_lists_as_r_writes_them(file):
    triplets = '"anchor" "positive" "negative"\n"1" 3 1 2\n"2" 2 4 1\n'
    assert read_triplets(file(triplets), 4).rows.tolist() == [[2, 0, 1], [1, 3, 0]]
    for filtered_or_bare in ('"i","j"\n"7",3,1\n"2",2,4\n', "i\tj\n1\t3\t1\n2\t2\t4\n"):
        with pytest.warns(MhtlWarning, match="taken as row names"):
            assert read_pairs(file(filtered_or_bare), 4).pairs.tolist() == [[2, 0], [1, 3]]


@pytest.mark.parametrize("separator", [",", " "])
def test_a_text_is_transposed_with_its_names_and_labels(separator, file):
    columns = [list(column) for column in zip(*samples.rows(), strict=True)]
    data = load_dataset(file("Plants\n" + text(columns, separator)), transpose=True)
    assert (data.X.tolist(), data.y.tolist()) == (X.tolist(), LABELS.tolist())
    assert data.feature_names == tuple(samples.NAMES)


@pytest.mark.parametrize(
    "content",
    [
        ">> M\n\nM =\n\n   1.0e-03 *\n\n    0.5308   -0.4604\n   -0.4604    1.4390\n",
        "1.0000e+03   *\n0.5308,-0.4604\n-0.4604,1.4390\n",
        " Columns 1 and 2:\n 1 2\n 3 4\n Columns 3 and 4:\n 5 6\n 7 8\n",
    ],
)
def test_a_display_is_neither_a_matrix_nor_data(content, file):
    for read in (read_matrix, load_dataset):
        with pytest.raises(InputError, match="MATLAB's display"):
            read(file(content))
