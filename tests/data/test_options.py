"""`one_hot`, `label_file`, `missing` and `subsample`."""

import itertools
import json

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import Preprocessing, load_dataset
from tests.data import samples
from tests.data.samples import CODES, CSV, FRAME, LABELS, NAMES, X, npy, npz

pytestmark = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning", "ignore:.*the likeliest text column")

MIXED = FRAME.assign(soil=["sand", "clay", "none", "clay", "sand", "clay"], plot=[10, 2, 2, 10, 2, 2]).rename(
    columns={"species": "class"}
)
CARS = pd.DataFrame(
    itertools.product(["high", "low"], ["2", "4", "more"], ["big", "small"]),
    columns=["price", "seats", "boot"],
).assign(label=["bad"] * 7 + ["good"] * 5)
FEATURES = FRAME[NAMES].to_csv(index=False)


def lines(labels):
    return "".join(f"{label}\n" for label in labels)


def test_a_column_of_k_categories_becomes_k_columns(file):
    dataset = load_dataset(file(MIXED.to_csv(index=False)), one_hot=["all", "plot"])
    expected = pd.get_dummies(
        MIXED.drop(columns="class"), columns=["soil", "plot"], prefix_sep="=", dtype=float
    )
    assert np.array_equal(dataset.X, expected) and dataset.feature_names == tuple(expected.columns)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("separator", ",;\t ")
@pytest.mark.parametrize(
    "table",
    [CARS, CARS[::-1], CARS.drop(columns="seats")],
    ids=["numbers first", "words first", "no numbers"],
)
def test_a_table_of_words(table, separator, header, file):
    path = file("Cars(1997)\n" + table.to_csv(index=False, header=header, sep=separator))
    with pytest.raises(InputError, match="--one-hot all"):
        load_dataset(path)
    dataset = load_dataset(path, one_hot="all")
    assert np.array_equal(dataset.X, pd.get_dummies(table.drop(columns="label"), dtype=float))
    assert dataset.y.tolist() == table.label.tolist()


def test_words_that_end_in_a_number(file):
    table = CARS.drop(columns="seats").replace({"bad": "class 1", "good": "class 2"})
    assert load_dataset(file(table.to_csv(index=False)), one_hot="all").y.tolist() == table.label.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (MIXED.to_csv(index=False).replace("sand", "Sand", 1), "categories 'Sand' and 'sand' differ"),
        ("Cars,of,today\n" + CARS.drop(columns="seats").to_csv(index=False), "line 2 is like no other row"),
        ("edible,flat,1\ntoxic,flat,2\nedible,bell,2\ntoxic,bell,1\n", "If it is column 1, give --label 1"),
        (CSV, "finds no column of text"),
    ],
    ids=["letter case", "two headers", "class first", "nothing to encode"],
)
def test_doubts_about_categories(content, message, file):
    with pytest.warns(MhtlWarning) as caught:
        load_dataset(file(content), one_hot="all")
    assert any(message in str(warning.message) for warning in caught)


@pytest.mark.parametrize("options", [{}, {"standardize": True, "pca": 2}])
def test_the_categories_are_recorded_for_new_rows(options, file):
    path = file(MIXED.to_csv(index=False))
    dataset = load_dataset(path, one_hot=["soil", "plot"], **options)
    notes = json.loads(json.dumps(dataset.notes()))
    steps, raw = Preprocessing.from_notes(notes), MIXED.drop(columns="class")
    assert notes["preprocessing"]["version"] == 2
    assert np.array_equal(steps.apply(raw), dataset.X)
    assert np.array_equal(steps.apply([5.1, 3.5, 1200.5, "sand", 10.0]), dataset.X[0])
    assert np.array_equal(
        load_dataset(file(MIXED[3:].to_csv(index=False)), prepared_as=steps).X, dataset.X[3:]
    )
    with pytest.raises(InputError, match="row 3 has 'peat' in column 'soil', whose categories are 'clay'"):
        steps.apply(raw.replace("none", "peat"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"one_hot": ["soil", "class"], "label": "class"}, "both a --one-hot and the --label"),
        ({"one_hot": "soil", "drop": "soil"}, "both a --one-hot and a --drop"),
        ({"one_hot": "clay"}, "no such column"),
        ({"one_hot": "all", "missing": "none"}, r"line 4, column 5 \('soil'\): the value is missing"),
        ({"drop": "soil", "subsample": 2}, "--subsample must be a whole number from 3"),
        ({"drop": "soil", "subsample": 4, "seed": -1}, "--seed must be"),
    ],
)
def test_wrong_option(options, message, file):
    with pytest.raises(InputError, match=message):
        load_dataset(file(MIXED.to_csv(index=False)), **options)


def test_missing_replaces_the_usual_marks(file):
    with pytest.raises(InputError, match=r"'\?' is not a number.*--missing"):
        load_dataset(file(CSV.replace("4.9", "?")), missing=["NA"], drop_missing=True)
    with pytest.warns(MhtlWarning, match="2 of 6 rows"):
        dataset = load_dataset(
            file(CSV.replace("4.9", "-9.0").replace("7.1", "")), missing="-9", drop_missing=True
        )
    assert dataset.dropped_rows == (3, 6)


LABEL_FILES = {
    "numbers": lines(CODES),
    "words": lines(LABELS),
    "with spaces": lines(f"class {code}" for code in CODES),
    "with commas": lines(f'"kind {code}, rare"' for code in CODES),
    "marks": lines(np.array(["#", "%", "a"])[CODES]),
    "a header": lines(["species", *LABELS]),
    "a header over numbers": lines(["variety", *CODES]),
    "one row": ",".join(LABELS),
    "savetxt": samples.saved(np.savetxt, CODES, header="the classes"),
    "pandas series": pd.Series(LABELS).to_csv(index=False),
    "pandas index": FRAME.species.to_csv(),
    "identifiers": pd.DataFrame({"id": range(6), "kind": LABELS}).to_csv(index=False),
    "among other columns": MIXED.to_csv(index=False),
    "npy": npy(LABELS),
    "npy one-hot": npy(np.eye(3)[CODES]),
    "mat": samples.mat(X=X, y=CODES),
    "xlsx": samples.xlsx([["label"], *LABELS[:, None].tolist()]),
}


@pytest.mark.parametrize("kind", LABEL_FILES)
def test_labels_from_a_file(kind, file):
    dataset = load_dataset(file(FEATURES), label_file=file(LABEL_FILES[kind], "y.dat"))
    assert np.array_equal(dataset.X, X) and "of y.dat" in dataset.label
    assert np.array_equal(dataset.y[:, None] == dataset.y, CODES[:, None] == CODES)


@pytest.mark.parametrize(
    "content", [npy(X), npz(X=X, y=CODES[::-1]), samples.FORMATS["libsvm"]], ids=["npy", "npz", "libsvm"]
)
def test_a_label_file_replaces_the_labels_of_the_data(content, file):
    dataset = load_dataset(file(content), label_file=file(MIXED.to_csv(), "y.csv"), label="soil")
    assert np.array_equal(dataset.X, X) and dataset.y.tolist() == MIXED.soil.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(CODES[:5]), "5 labels, but the data have 6 rows"),
        (lines([*CODES, 2]), "7 labels"),
        (lines(["label", *LABELS[:5]]), "5 labels"),
        (lines(X[:, 0]), "measurement"),
        (lines([*CODES[:5], "?"]), "label 6, column 1 of y.dat: the value is missing"),
        (FRAME.to_csv(), "Name it with --label"),
        (FRAME.species[::-1].to_csv(), "line 2, column 1 has '5' where the data have '0'"),
    ],
    ids=["short", "long", "short with a header", "regression", "missing", "several columns", "another order"],
)
def test_a_label_file_that_does_not_fit(content, message, file):
    with pytest.raises(InputError, match=message):
        load_dataset(file(FRAME[NAMES].to_csv()), label_file=file(content, "y.dat"))


def test_a_subsample_is_stratified_seeded_and_recorded():
    dataset = load_dataset("wine", subsample=30, seed=4)
    record = dataset.notes()["preprocessing"]["subsample"]
    assert (record["seed"], record["from"]) == (4, 178)
    assert np.array_equal(dataset.X, load_wine().data[np.array(record["rows"]) - 1])
    assert np.bincount(dataset.y).tolist() == [10, 12, 8]  # 30/178 of 59, 71 and 48, rounded.
    assert np.array_equal(load_dataset("wine", subsample=30, seed=4).X, dataset.X)
    assert not np.array_equal(load_dataset("wine", subsample=30).X, dataset.X)
    assert len(load_dataset("wine", subsample=1000).y) == 178


def test_a_subsample_makes_a_long_file_solvable_and_keeps_a_rare_class(file):
    path = file(lines(f"{k / 7:.6f},{'rare' if k == 5 else 'ab'[k % 2]}" for k in range(12_000)))
    with pytest.raises(InputError, match="--subsample"):
        load_dataset(path, solvable=True)
    y = load_dataset(path, solvable=True, subsample=11).y
    assert np.unique(y, return_counts=True)[1].tolist() == [5, 5, 1]
