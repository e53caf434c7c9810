"""`id_column`: files of labels, pairs and triplets name the rows of the data by it."""

import warnings

import numpy as np
import pandas as pd
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import load_dataset
from tests.data import samples
from tests.data.samples import CODES, LABELS, NAMES, X, text

pytestmark = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")

IDS = {
    "file names": [f"leaf {k}.jpg" for k in range(6)],
    "numbers": ["40", "3", "17", "8", "0", "21"],
    "padded": ["007", "7", "07", "1.1", "1.10", "1e3"],
    "past 2^53": [str(2**60 + k) for k in range(6)],
    "letters": list("ghijkl"),
    "like comments": [f"#{k}" for k in range(6)],
}
ORDER = [4, 0, 5, 2, 1, 3]
PAIRS = [[5, 0], [1, 4], [2, 3]]


def data_with(ids):
    return text([["key", *NAMES], *([name, *map(str, row)] for name, row in zip(ids, X, strict=True))])


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("kind", IDS)
def test_labels_pairs_and_triplets_follow_the_identifier(kind, header, file):
    ids = IDS[kind]
    data = file(data_with(ids))
    labels = file(text([["key", "kind"]] * header + [[ids[k], LABELS[k]] for k in ORDER]), "labels")
    pairs = file(text([["i", "j"]] * header + [[ids[i], ids[j]] for i, j in PAIRS]), "pairs")
    triplets = file(text([["a", "p", "n"]] * header + [[ids[k] for k in ORDER[:3]]]), "triplets")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*is taken as the header, though these are identifiers too")
        found = load_dataset(data, id_column="key", label_file=labels, pairs=pairs)
    assert (found.X.tolist(), found.y.tolist()) == (X.tolist(), LABELS.tolist())
    assert (found.pairs.pairs.tolist(), found.pairs.counted_from) == (PAIRS, None)
    assert list(map(str, found.ids)) == ids
    found = load_dataset(data, id_column=1, no_label=True, triplets=triplets)
    assert found.triplets.rows.tolist() == [ORDER[:3]]


NUMBERS = np.array(IDS["numbers"], dtype=int)
SHUFFLED = pd.DataFrame({"kind": CODES, "key": NUMBERS}).iloc[ORDER]
LABEL_FILES = {
    "pandas, with its index": lambda: SHUFFLED.to_csv(),
    "another name": lambda: SHUFFLED.rename(columns={"key": "image"}).to_csv(index=False),
    "floats": lambda: samples.saved(np.savetxt, SHUFFLED.to_numpy()),
    "one-hot": lambda: pd.get_dummies(SHUFFLED, columns=["kind"], prefix="", prefix_sep="").to_csv(),
    "xlsx": lambda: samples.saved(SHUFFLED.to_excel, index=False),
    "npz": lambda: samples.npz(y=SHUFFLED.kind, key=SHUFFLED.key),
    "parquet": lambda: SHUFFLED.set_index("key").to_parquet(),
}


@pytest.mark.parametrize("kind", LABEL_FILES)
def test_a_file_of_labels_is_joined_in_any_format(kind, file):
    data = file(samples.npz(X=X, key=NUMBERS))
    found = load_dataset(data, id_column="key", label_file=file(LABEL_FILES[kind](), "labels"))
    assert (found.X.tolist(), found.y.tolist()) == (X.tolist(), CODES.tolist())


LABELLED = "key,label\n" + "".join(f"{name},{code}\n" for name, code in zip("abcdef", CODES, strict=True))


@pytest.mark.parametrize(
    ("ids", "option", "content", "message"),
    [
        ("abcdea", "label_file", LABELLED, "line 7, .*identifier 'a' is also in line 2"),
        (["a", "", *"cdef"], "label_file", LABELLED, "line 3, .*identifier is missing"),
        ("abcdef", "label_file", LABELLED + "b,1\n", "line 8, .*identifier 'b' is also in line 3"),
        ("abcdef", "label_file", LABELLED + "z,1\n", "line 8, .*no row of DATA has the identifier 'z'"),
        ("abcdef", "label_file", LABELLED.replace("c,1\n", ""), "no label for the identifier 'c'"),
        (
            "abcdef",
            "label_file",
            LABELLED.replace("c,1", "c,?"),
            "line 4, .* of beside: the value is missing",
        ),
        ("abcdef", "label_file", "0\n0\n1\n1\n2\n2\n", "needs a column of labels and one of identifiers"),
        ("abcdef", "pairs", "a,z\nb,c\n", "line 1, .*the identifier 'z'"),
        ("abcdef", "pairs", "i,j\ny,z\nb,c\n", "line 2"),
        (["07", *"12345"], "pairs", "i,j\n7,1\n", "the identifier '7'"),
        ("abcdef", "triplets", "a,b,c\nd,,e\n", "line 2, .*identifier is missing"),
    ],
)
def test_a_missing_repeated_or_unknown_identifier_is_named(ids, option, content, message, file):
    with pytest.raises(InputError, match=message):
        load_dataset(file(data_with(ids)), id_column="key", **{option: file(content, "beside")})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "key"}, "is the label, so it cannot be the --id"),
        ({"label": "mass", "one_hot": ["key"]}, "cannot be the --id"),
        ({"pairs": "any", "pairs_from": 1}, "Leave --pairs-from out"),
    ],
)
def test_the_identifier_plays_no_other_part(options, message, file):
    with pytest.raises(InputError, match=message):
        load_dataset(file(data_with("abcdef")), id_column="key", **options)


def test_without_the_option_another_order_is_noticed_under_any_name(file):
    labels = file(text([["image", "label"], *(["abcdef"[k], LABELS[k]] for k in ORDER)]), "labels")
    with pytest.warns(MhtlWarning, match="labels are taken in order.*--id key"):
        found = load_dataset(file(data_with("abcdef")), drop=["key"], label_file=labels)
    assert found.y.tolist() == LABELS[ORDER].tolist()


def test_identifiers_follow_their_rows(file):
    table = samples.FRAME.assign(key=NUMBERS, width=[np.nan, *X[1:, 1]]).to_csv(index=False)
    with pytest.warns(MhtlWarning, match="dropped"):
        found = load_dataset(file(table), id_column="key", drop_missing=True, subsample=4)
    rows = [NUMBERS.tolist().index(name) for name in found.ids]
    assert found.X.tolist() == X[rows].tolist() and len(rows) == 4


def test_a_header_of_numbers_is_known_by_the_name_of_the_identifier(file):
    path = file(pd.DataFrame(np.c_[X, CODES], index=list("abcdef")).to_csv(index_label="word"))
    assert load_dataset(path, id_column="word").X.tolist() == X.tolist()
    with pytest.warns(MhtlWarning, match="line 1 is taken as data.*--header"):
        load_dataset(path, id_column=1, label="last")


def test_the_identifiers_settle_the_separator(file):
    labels = "".join(f"{name},type {code}\n" for name, code in zip("abcdef", CODES, strict=True))
    found = load_dataset(file(data_with("abcdef")), id_column="key", label_file=file(labels, "labels"))
    assert found.y.tolist() == [f"type {code}" for code in CODES]
