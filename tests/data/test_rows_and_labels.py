"""Files that could pass for other data than they hold. Expected values are read off the files."""

import re
import struct
import warnings
import zipfile
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import load_dataset
from tests.data import samples
from tests.data.samples import ARFF, ARFF_HEAD, BARE, CODES, CSV, FRAME, SHEET, X, mat, npz, rows, text

pytestmark = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")

INPUTS = Path(__file__).with_name("inputs")
OTHER_X, OTHER_CODES = X[::-1] + 1, np.array([0, 1, 2, 0, 1, 2])


def given(name):
    return (INPUTS / name).read_bytes()


def label_first(classes, separator=",", **style):
    return text([row[-1:] + row[:-1] for row in rows(labels=np.array(classes)[CODES], **style)], separator)


def with_parts(workbook, edit):
    with zipfile.ZipFile(BytesIO(workbook)) as book:
        return samples.zipped(**{name: edit(book.read(name)) for name in book.namelist()})


def strict(part):
    part = re.sub(
        rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006/", rb"purl.oclc.org/ooxml/\1/", part
    )
    return part.replace(b"<workbook ", b'<workbook conformance="strict" ')


def formulas(saved):
    """A sheet with no header whose first column is formulas, each with the result `saved`."""
    book = samples.xlsx([["=1+1", *row] for row in SHEET[1:]])
    return with_parts(book, lambda part: re.sub(rb'"><f>1\+1</f>(<v ?/>|<v></v>)', saved, part))


def big_endian_mat_4(**variables):
    return b"".join(
        struct.pack(">5i", 1000, *value.shape, 0, len(name) + 1)
        + f"{name}\0".encode()
        + value.T.astype(">f8").tobytes()
        for name, value in variables.items()
    )


KEEL = ARFF_HEAD + "@attribute species{setosa,rosé,virginica}\n@attribute site integer[0,1]\n{}\n@data\n"
WITH_SITE = text([[*row, str(k % 2)] for k, row in enumerate(rows(header=False))])
DATED = ARFF.replace("@data", "@attribute day date yyyyMMdd\n@data") + BARE.replace("\n", ",20150706\n")
PARTNERS = {"X_test": "y_test", "testX": "testY", "Xt": "Yt", "X2": "y2", "fea_val": "gnd_val"}
PARTNERS |= {"test_data": "test_labels", "held": "heldLabel", "target_data": "target_labels"}
SPARSE = samples.FORMATS["libsvm"]

# The file, the options, the shape of X, and the classes.
READ = {
    "hash labels": (given("hash_labels.csv"), {}, (16, 3), ["#", "%", "A", "B"]),
    "hash labels in quotes": (given("hash_labels_quoted.csv"), {}, (16, 3), ["#", "%", "A", "B"]),
    "only marks as labels": (label_first(["#", "%", "//"], "\t", header=False), {}, (6, 3), ["#", "%", "//"]),
    "quoted words after a mark": (
        label_first(['"% fat"', '"# eggs"', "x"]),
        {},
        (6, 3),
        ["# eggs", "% fat", "x"],
    ),
    "marks in a sheet": (
        samples.xlsx([["#" if r[3] == "rosé" else r[3], *r[:3]] for r in SHEET]),
        {},
        (6, 3),
        ["#", "setosa", "virginica"],
    ),
    "said to be rows": (label_first(["% fat", "a", "b"]), {"comments": False}, (6, 3), ["% fat", "a", "b"]),
    "said to be comments": (given("hash_labels.csv"), {"comments": True}, (8, 3), ["A", "B"]),
    "keel": (given("keel.dat"), {}, (12, 3), [1, 2, 3]),
    "the only nominal attribute": (given("nominal_first.arff"), {}, (12, 3), [1, 2, 3]),
    "nominal feature, encoded": (given("nominal_feature.arff"), {"one_hot": "zip"}, (12, 4), ["x", "y", "z"]),
    "one of several labels": (given("several_labels.arff"), {"label": "sad"}, (12, 3), [0, 1]),
    "classes like numbers": (given("classes_like_numbers.arff"), {}, (12, 3), ["1.1", "1.10", "1.2"]),
    "a class called NA": (given("class_na.arff"), {}, (12, 3), ["AS", "EU", "NA"]),
    "a class called '?'": ((ARFF + BARE).replace("setosa", "'?'"), {}, (6, 3), ["?", "rosé", "virginica"]),
    "sodium": (given("sodium.csv"), {"missing": ["?"]}, (12, 3), ["Ca", "K", "Na"]),
    "sodium is not NA": (given("sodium.csv"), {"missing": "NA"}, (12, 3), ["Ca", "K", "Na"]),
    "all nominal": (given("all_nominal.arff"), {"one_hot": "all"}, (12, 6), ["left", "right"]),
    "gappy column dropped": (given("one_gappy_column.csv"), {"drop": "c"}, (20, 2), ["x", "y"]),
    "the other label": (
        given("two_text_columns.csv"),
        {"label": "survived", "one_hot": "all"},
        (16, 7),
        [0, 1],
    ),
    "a few real classes": (
        npz(X=np.ones((20, 2)), y=np.arange(20) % 5 / 2),
        {},
        (20, 2),
        [0, 0.5, 1, 1.5, 2],
    ),
    "libsvm that ends in labels": (SPARSE + "1\n" * 250, {}, (256, 3), [0, 1, 2]),
    "600 fields": (samples.npy(np.rec.fromarrays([*np.ones((600, 6)) / 2, CODES])), {}, (6, 600), [0, 1, 2]),
    "a saved formula": (formulas(b'"><f>1+1</f><v>2</v>'), {}, (6, 4), ["rosé", "setosa", "virginica"]),
}

# Each holds `X` and the classes of `CODES`.
SAME = {
    "a comment like Octave's": ("# name: plants\n# type: flowers\n" + CSV, {}),
    "big-endian mat 4": (big_endian_mat_4(X=X, y=CODES[:, None]), {}),
    "strict xlsx": (with_parts(samples.xlsx(SHEET), strict), {}),
    "formulas that give empty text": (formulas(b'" t="str"><f>1+1</f><v></v>'), {}),
    "a time in the last column": (CSV.replace("\n", ",2015-07-06 12:30\n"), {"drop": "last"}),
    "date attribute dropped": (DATED, {"drop": "day"}),
    "keel input not listed": (
        KEEL.replace("{}", "@input length, width mass\n@output species") + WITH_SITE,
        {},
    ),
    "meka's one label": (
        KEEL.replace("plants", "'plants: -C -2'").replace("{}", "") + WITH_SITE,
        {"drop": "site"},
    ),
    "declared 1, written 1.0": (
        ARFF_HEAD + "@attribute k {0,1,2}\n@data\n" + text(rows(header=False, labels=CODES / 1)),
        {},
    ),
    "labels choose their features": (mat(X=OTHER_X, y=OTHER_CODES, Xtest=X, ytest=CODES), {"label": "ytest"}),
    "structs": (mat(a={"X": OTHER_X, "y": OTHER_CODES}, b={"X": X, "y": CODES}), {"features": "b.X"}),
    **{
        f"{features} with {labels}": (
            npz(X=OTHER_X, y=OTHER_CODES, **{features: X, labels: CODES}),
            {"features": features},
        )
        for features, labels in PARTNERS.items()
    },
}

REFUSED = {
    "labels of another table": (given("labels_of_another_table.mat"), {}, "--features Xval"),
    "test features, training labels": (
        npz(X=X, y=CODES, Xtest=X),
        {"features": "Xtest"},
        "does not seem to label",
    ),
    "parts that disagree": (npz(X_train=X, y_test=CODES), {}, "does not seem to label"),
    "partner of another length": (npz(X=X, y=CODES, Xt=X, yt=CODES[:5]), {"features": "Xt"}, "5 labels"),
    "a damaged row after a mark": ("y,a,b\nA,1,2\n#,3,x\nA,5,6\n", {}, "line 3.*'x' is not a number"),
    "nominal feature": (given("nominal_feature.arff"), {}, "'zip'.* holds categories.*--one-hot zip"),
    "date attribute": (DATED, {}, "holds dates.*--drop day"),
    "string attribute": (DATED.replace("date yyyyMMdd", "string"), {}, "holds text.*--drop day"),
    "words in a numeric attribute": (
        DATED.replace("date yyyyMMdd", "real").replace("20150706", "x"),
        {},
        "not a number",
    ),
    "undeclared class": (
        given("classes_like_numbers.arff") + b"1,2,3,1.20\n",
        {},
        "line 19.*'1.20' is not a declared",
    ),
    "undeclared category": (
        given("all_nominal.arff") + b"Y,y,y,left\n",
        {"one_hot": "all"},
        "'Y' is not a declared",
    ),
    "missing class in arff": (given("class_na.arff") + b"1,2,3,?\n", {}, r"line 19.*missing \('\?'\)"),
    "several labels": (given("several_labels.arff"), {}, "several labels.*--label happy or --label sad"),
    "several outputs": (KEEL.replace("{}", "@outputs species, site") + WITH_SITE, {}, "several labels"),
    "unknown output": (
        KEEL.replace("{}", "@outputs kind") + WITH_SITE,
        {},
        "line 7: 'kind' is not an attribute",
    ),
    "output that is a measurement": (
        ARFF_HEAD + "@outputs width\n@data\n" + text(r[:3] for r in rows(header=False)),
        {},
        "measurement",
    ),
    "several libsvm labels": (given("several_labels.svm"), {}, "line 1 .*several labels"),
    "libsvm labels between spaces": (SPARSE.replace(" 1:", " 7 1:"), {}, "several labels"),
    "regression": (given("regression.svm"), {}, "measurement.*--label label"),
    "regression in npz": (npz(X=X, y=X[:, 0]), {}, "measurement.*--label y"),
    "unsaved formulas": (given("unsaved_formulas.xlsx"), {}, "column 3 has no values.*formula"),
    "zeros in place of results": (formulas(b'"><f>1+1</f><v>0</v>'), {}, "column 1 has no values.*formula"),
    "sodium": (given("sodium.csv"), {}, r"If 'Na' is a class, give --missing '\?'\. Or give --drop-missing"),
    "sodium and real gaps": (given("sodium.csv") + b"1,n/a,3,K\n", {}, "give --missing n/a"),
    "all nominal": (given("all_nominal.arff"), {}, "Give --one-hot all(?!.*--drop)"),
    "one gappy column": (given("one_gappy_column.csv"), {}, r"\)\. Give --drop c to keep 20 of 20 rows"),
    "gaps that are a class": (
        CSV.replace("7.1", "").replace("6.5", ""),
        {},
        "Give --drop length.*class 'virginica'",
    ),
}

# The file, the options, the warning, and how many rows are read.
WARNED = {
    "hash ids": (given("hash_ids.csv"), {}, "lines 2, 6, 10: read as data.*--comments", 12),
    "hash ids dropped": (given("hash_ids.csv"), {"drop": "id"}, "read as data", 12),
    "a mark among numbered classes": (label_first(["1", "#", "2"]), {"label": 1}, "read as data", 6),
    "a mark between spaces": (label_first(["a", "#", "b"], " "), {}, "read as data", 6),
    "a row commented out": (CSV.replace("4.9", "#4.9"), {}, "line 3: skipped.*--no-comments", 5),
    "words after a mark": (label_first(["% fat", "a", "b"]), {}, "lines 2, 3: skipped.*--no-comments", 4),
    "text dropped as advised": (given("two_text_columns.csv"), {"drop": "sex"}, "--label survived", 16),
    "text encoded as advised": (given("two_text_columns.csv"), {"one_hot": "all"}, "--label survived", 16),
    "features with no labels of their own": (npz(X=X, y=CODES, Z=X), {"features": "Z"}, "other features", 6),
    "sodium dropped": (given("sodium.csv"), {"drop_missing": True}, "If 'Na' is a class, give --missing", 8),
    "most rows dropped": (given("one_gappy_column.csv"), {"drop_missing": True}, "16 of 20.*--drop c", 4),
    "a class dropped": (
        CSV.replace("7.1", "").replace("6.5", ""),
        {"drop_missing": True},
        "class 'virginica'",
        4,
    ),
    "output as a feature": (
        given("keel.dat"),
        {"label": 4, "one_hot": 2},
        "'Variety'.* seems to be a label",
        12,
    ),
    "a number as the mark": (npz(X=X, y=CODES), {"missing": [980], "drop_missing": True}, "1 of 6 rows", 5),
    "a word as the mark": (
        BARE.replace("5.1,3.5", "nil,nil"),
        {"missing": "nil", "drop_missing": True},
        "1 of 6",
        5,
    ),
}

REMARKED = {
    "a comment like a row": (CSV + "# 1,2,3,setosa\n", "line 8 could be data"),
    "between spaces": (text(rows(), " ") + "# 1 2 3 setosa\n", "line 8 could be data"),
    "in arff": (ARFF + BARE + "%1,2,3,setosa\n", "line 13 could be data"),
    "in libsvm": (SPARSE + "# 1:2 2:3\n", "line 7 could be data"),
    "a footnote": (CSV + "Source: the garden\n", "line 8 .*footnote"),
    "units": (CSV.replace("\n", "\ncm,cm,g,\n", 1), "line 2, below the header"),
    "an empty column": (
        FRAME.assign(**{"": ""}).iloc[:, [0, 4, 1, 2, 3]].to_csv(index=False),
        "column 2 empty",
    ),
}


@pytest.mark.parametrize("kind", READ)
def test_read(kind, file):
    content, options, shape, classes = READ[kind]
    dataset = load_dataset(file(content), **options)
    assert dataset.X.shape == shape and np.unique(dataset.y).tolist() == classes


@pytest.mark.parametrize("kind", SAME)
def test_the_same_rows_and_classes(kind, file):
    content, options = SAME[kind]
    dataset = load_dataset(file(content), **options)
    assert np.array_equal(dataset.X, X)
    assert np.array_equal(dataset.y[:, None] == dataset.y, CODES[:, None] == CODES)


def test_the_declared_or_paired_label_is_the_one_taken():
    assert load_dataset(INPUTS / "keel.dat").feature_names == ("Len", "Wid", "Irrigated")
    assert load_dataset(INPUTS / "nominal_first.arff").feature_names == ("len", "wid", "seeds")
    stored = samples.scipy.io.loadmat(INPUTS / "train_and_test.mat")
    for features, labels in ((None, "y"), ("Xtest", "ytest")):
        assert (
            load_dataset(INPUTS / "train_and_test.mat", features=features).y.tolist()
            == stored[labels][0].tolist()
        )
    assert load_dataset(INPUTS / "labels_of_another_table.mat", features="Xval").label == "variable 'yval'"
    assert len(set(load_dataset(INPUTS / "regression.svm", label="label").y)) == 12


@pytest.mark.parametrize("kind", REFUSED)
def test_refused(kind, file):
    content, options, message = REFUSED[kind]
    with pytest.raises(InputError, match=message):
        load_dataset(file(content), **options)


@pytest.mark.parametrize("kind", WARNED)
def test_warned(kind, file):
    content, options, message, count = WARNED[kind]
    with pytest.warns(MhtlWarning, match=message):
        assert len(load_dataset(file(content), **options).y) == count


@pytest.mark.parametrize("kind", REMARKED)
def test_what_is_skipped_is_recorded(kind, file):
    content, remark = REMARKED[kind]
    with warnings.catch_warnings(action="ignore", category=MhtlWarning):
        dataset = load_dataset(file(content))
    assert np.array_equal(dataset.X, X) and re.search(remark, "; ".join(dataset.remarks))
