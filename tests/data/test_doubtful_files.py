"""A file that is damaged or ambiguous gets a message that names the place and the remedy."""

import pickle

import numpy as np
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import load_dataset, read_matrix
from tests.data import samples
from tests.data.samples import (
    BARE,
    CODED,
    CODES,
    CSV,
    FRAME,
    NAMED_M,
    NAMES,
    SHEET,
    M,
    X,
    npy,
    npz,
    rows,
    text,
)

BARE_CODES = text(rows(header=False, labels=CODES))
CLASS_FIRST = text([row[-1:] + row[:-1] for row in rows(header=False, labels=CODES)])
WITH_DATE = FRAME.assign(day="2015-07-06")

REFUSED = {
    "question mark": (CSV.replace("4.9", "?"), r"line 3, column 1 \('length'\).*'\?'.*--drop-missing"),
    "NA": (CSV.replace("2.875", "NA"), r"line 4, column 2 .*--drop-missing"),
    "empty cell in the first row": (
        BARE.replace("3.5", ""),
        r"line 1, column 2: .*empty cell.*--drop-missing",
    ),
    "empty cell between tabs": (BARE.replace("2.875", "").replace(",", "\t"), "line 3, column 2: .*missing"),
    "first row with only a label": (BARE.replace("5.1,3.5,1200.5", "?,?,?"), "line 1, column 1: .*missing"),
    "line counts titles": ("Title\n\n" + CSV.replace("4.9", ""), "line 5, column 1"),
    "missing label": (CSV.replace("980,setosa", "980,"), r"line 3, column 4 .*--drop-missing"),
    "spreadsheet error first": (BARE.replace("4.9", "#N/A"), "line 2, column 1: .*missing"),
    "nan in an array": (npz(X=np.where(X == 0, np.nan, X), y=CODES), "row 4, column 2: .*--drop-missing"),
    "missing in arff": (samples.ARFF + BARE.replace("4.9", "?"), "line 8, column 1 .*--drop-missing"),
    "infinity": (CSV.replace("4.9", "1e999"), "line 3, column 1 .*infinite"),
    "typo": (CSV.replace("4.9", "4.9.1"), "line 3, column 1 .*'4.9.1' is not a number"),
    "typo in the first row": (BARE.replace("5.1", "5.l"), "line 1, column 1: '5.l' is not a number"),
    "typos under the header": (CSV.replace("5.1,3.5,1200.5", "a,b,c"), "line 2, column 1 .*not a number"),
    "underscore": (CSV.replace("2100", "2_100"), "'2_100' is not a number"),
    "date column": (WITH_DATE.to_csv(index=False), "column 5 .* holds dates.*--drop day"),
    "date cells": (samples.saved(WITH_DATE.astype({"day": "M8[s]"}).to_excel), "dates.*--drop day"),
    "text column": (FRAME.assign(note="ok").to_csv(index=False), "holds text.*--drop note,"),
    "empty column": (FRAME.assign(note="").to_csv(index=False), "has no values. Give --drop note"),
    "formula never computed": (samples.xlsx([SHEET[0], *[["=1+1", *r[1:]] for r in SHEET[1:]]]), "formula"),
    "class first": (CLASS_FIRST, "column 4.*looks like a measurement.*--label 1"),
    "no class at all": (
        FRAME[NAMES].to_csv(index=False),
        "measurement. Name the column of classes with --label",
    ),
    "names as the only text": (CODED.assign(who=list("abcdef")).to_csv(), "--label species --drop who"),
    "two label names": (CODED.assign(label=CODES, target=CODES).to_csv(), "--label label or --label target"),
    "short row": (CSV.replace("4.9,", ""), "line 3 has 3 values, but other lines have 4"),
    "short first row": (BARE.replace("3.5,1200.5,", ""), "line 1 has 2 values"),
    "cut in the last row": (CSV[: CSV.rindex(",")], "line 7 has 3 values"),
    "unquoted thousands": (CSV.replace("1065", "1,065"), "line 6 has 5 values.*quotes"),
    "unquoted decimal commas": (
        "a,b,label\n1,5,2,5,x\n3,5,4,5,y\n",
        "line 1 names 3 columns, but line 2 has 5",
    ),
    "stray quotation mark": (CSV.replace("980,", '980,"'), "line 3 opens a quotation mark"),
    "1,200 alone": ('a,y\n"1,200",p\n980,q\n', "line 2, column 1 .*'1,200' may have.*--decimal"),
    "1.200 beside 980": ("a;y\n1.200;p\n980;q\n", "'1.200' may have.*--decimal"),
    "both marks in a column": ("a;y\n1.5;p\n2,5;q\n", "line 3.*decimal comma, but '1.5'"),
    "both marks in a file": ("a;b;y\n0.5;1.234;p\n1.5;2,5;q\n", "'1.234' may have"),
    "mixed units": (CSV.replace("4.9", "4.9%"), "line 3.*same unit"),
    "counting first row": ("0,1,2\n3,4,2\n5,6,1\n", "--header or --no-header"),
    "numbers as names": ("400,410,420,cultivar\n" + BARE_CODES, "'cultivar'.*--header or --no-header"),
    "totals": (CSV + ",".join(map(str, X.sum(axis=0))) + ",Total\n", "line 8.*'Total' sums up"),
    "one column": ("1.5\n2.5\n", "two columns.*--delimiter"),
    "empty": ("", "empty"),
    "header only": ("a,b,label\n", "no table of numbers"),
    "two sheets": (samples.xlsx(SHEET, SHEET), "--sheet"),
    "two tables": (npz(X_train=X, X_test=X, y=CODES), "--features.*'X_train' \\(6 × 3\\)"),
    "two vectors": (npz(X=X, a=CODES, b=CODES), "--label.*'a'"),
    "labels of another length": (npz(X=X, y=CODES[:5]), "6 rows.*5 labels"),
    "unnamed labels of another length": (npz(X=X.round(), kinds=CODES[:5]), "--label"),
    "pickled labels": (npz(X=X, y=samples.LABELS.astype(object)), "unpickling.*astype"),
    "pickled labels by another name": (npz(X=X, kinds=samples.LABELS.astype(object)), "unpickling"),
    "pickle": (pickle.dumps(X), "pickle"),
    "complex": (npz(X=X + 1j, y=CODES), "complex"),
    "images": (npz(X=np.ones((6, 2, 2)), y=CODES), r"shape \(6, 2, 2\)"),
    "cut npy": (npy(samples.WITH_CODES)[:-8], "damaged or cut short"),
    "cut mat": (samples.FORMATS["mat 5"][:-8], "damaged or cut short"),
    "cut mat 7.3": (samples.FORMATS["mat 7.3"][:-800], "cannot be read"),
    "libsvm index twice": ("1 1:2 1:3\n2 1:4\n", "line 1: '1:3'"),
    "libsvm with several labels": ("1,2 1:2\n2 1:4\n", "line 1 begins with '1,2'"),
    "arff weights": (samples.ARFF + "1,2,3,setosa,{2}\n", "line 7 has 5 values.*weights"),
    "old excel": (b"\xd0\xcf\x11\xe0" + bytes(600), "Save it as xlsx"),
    "web page": ("<!DOCTYPE html>\n<p>1,2,3\n", "web page"),
    "matrix market": ("%%MatrixMarket matrix coordinate\n2 2 2\n1 1 1\n2 2 1\n", "Matrix Market"),
    "octave variables": ("# name: X\n# type: matrix\n1\n2\n# name: y\n# type: matrix\n1\n2\n", "save -v7"),
    "picture": (bytes(range(256)), "not text"),
}

# The file, the options that its error or warning named, and the features that result.
MENDED = {
    "label by position": (CLASS_FIRST, {"label": 1}, X),
    "label first": (CLASS_FIRST, {"label": "first"}, X),
    "label by name, in any case": (CODED.iloc[:, ::-1].to_csv(), {"label": "Species"}, X[:, ::-1]),
    "drop before the guess": (CODED.assign(z=X[:, 0]).to_csv(index=False), {"drop": ["last"]}, X),
    "positions are the file's own": (FRAME.to_csv(), {"drop": [2, "mass"], "label": 5}, X[:, 1:2]),
    "drop a date": (WITH_DATE.to_csv(index=False), {"drop": "day"}, X),
    "missing only where dropped": (CSV.replace("4.9", "?"), {"drop": ["length"]}, X[:, 1:]),
    "decimal point": ('a,y\n"1,200",p\n980,q\n', {"decimal": "point"}, [[1200], [980]]),
    "decimal comma": ('a,y\n"1,200",p\n980,q\n', {"decimal": "comma"}, [[1.2], [980]]),
    "header": ("0,1,2\n3,4,2\n5,6,1\n", {"header": True}, [[3, 4], [5, 6]]),
    "no header": ("0,1,2\n3,4,2\n5,6,1\n", {"header": False}, [[0, 1], [3, 4], [5, 6]]),
    "delimiter": (text(rows(), ":"), {"delimiter": ":"}, X),
    "encoding": (CSV.replace("é", "я").encode("cp1251"), {"encoding": "cp1251"}, X),
    "sheet": (samples.xlsx(SHEET[:4], SHEET), {"sheet": 2}, X),
    "variables": (npz(A=X[::-1], B=X, a=CODES[::-1], b=CODES), {"features": "B", "label": "b"}, X),
    "a number in the title": ("Trial 7\n558,2\n-450,4\n879,2\n", {}, [[558], [-450], [879]]),
    "one feature, numbered classes": ("7,class 12\n3,class 14\n", {}, [[7], [3]]),
    "x and y are coordinates": (CSV.replace("length,width", "x,y"), {}, X),
    "true and false": ("a,b,class\n0.5,True,p\n1.5,FALSE,q\n", {}, [[0.5, 1], [1.5, 0]]),
    "two rows, one class": ("0,0\n2,0\n", {}, [[0], [2]]),
    "three decimals": ("1.234 2.345 0\n3.456 4.567 1\n", {}, [[1.234, 2.345], [3.456, 4.567]]),
    "a class called target": ("a,b\n1.5,target\n2.5,other\n3.5,other\n", {}, [[1.5], [2.5], [3.5]]),
    "bytes do not wrap round": (npz(X=np.uint8([[255], [1]]), y=[0, 1]), {}, [[255], [1]]),
}

WARNED = {
    "identifier by name": (FRAME.assign(ID=[7, 3, 9, 12, 40, 5]).to_csv(), "identifier.*--drop ID"),
    "index without a header": (FRAME.to_csv(header=False), "column 1 looks like an identifier.*--drop 1"),
    "letter case": (CSV.replace("setosa", "Setosa", 1), "'Setosa' and 'setosa' differ only in letter case"),
    "full stop": (CSV.replace("setosa", "setosa.", 1), "differ only in spelling"),
    "slip": (CSV + "1,2,3,virginca\n", "'virginca' is in one row only. Is it 'virginica'"),
    "1 and 1.0": (BARE_CODES.replace(",1\n", ",1.0\n", 1), "'1.0' and '1' are the same number"),
    "units": (CSV.replace("\n", "\ncm,cm,g,\n", 1), "line 2, below the header"),
    "footnote": (CSV + "Source: the garden\n", "line 8 .*footnote"),
    "header twice": (CSV + CSV, "line 8 repeats the header"),
    "first row with other separators": (BARE.replace(",", " ", 3), "line 1 .*skipped as a title"),
    "pandas numbers as names": ("0,1,2,3\n" + BARE_CODES, "line 1 is taken as a header.*--no-header"),
    "a header with a number": ("5.1,b,c,d\n" + BARE_CODES, "line 1 is taken as a header"),
    "perhaps a header": ("400,410,420,cultivar\n" + BARE, "'cultivar' is in no other row.*--header"),
    "three decimals and semicolons": ("1,234;p\n2,345;q\n", "'1,234' is read with a decimal comma"),
    "a comma only in the labels": (
        '1.234,"1,2"\n2.345,"1,3"\n',
        "'1.234' in column 1 is read with a thousands",
    ),
    "a rival label": ("sex,age,sick\nf,31,0\nm,45,0\nf,52,1\nm,28,1\n", "--label sick"),
    "examples in columns": (npz(X=X.T, y=CODES), "transposed"),
}


@pytest.mark.filterwarnings("ignore::mhtl_cvx.MhtlWarning")
@pytest.mark.parametrize("kind", REFUSED)
def test_refused(kind, file):
    content, message = REFUSED[kind]
    with pytest.raises(InputError, match=f"saved.dat: .*{message}"):
        load_dataset(file(content))


@pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")
@pytest.mark.parametrize("kind", MENDED)
def test_read_as_meant(kind, file):
    content, options, expected = MENDED[kind]
    assert np.array_equal(load_dataset(file(content), **options).X, expected)


@pytest.mark.filterwarnings("ignore::mhtl_cvx.MhtlWarning")
@pytest.mark.parametrize("kind", WARNED)
def test_warned(kind, file):
    content, message = WARNED[kind]
    with pytest.warns(MhtlWarning, match=message):
        load_dataset(file(content))


def test_row_names_as_the_label_are_doubted(file):
    with pytest.warns(MhtlWarning, match="row names"):
        load_dataset(file(CODED.to_csv()), label="first")


def test_drop_missing_says_which_rows_went(file):
    path = file(CSV.replace("4.9", "?").replace("1065,virginica", "1065,NA"))
    with pytest.warns(MhtlWarning, match="2 of 6 rows"):
        dataset = load_dataset(path, drop_missing=True)
    assert dataset.dropped_rows == (3, 6)
    assert np.array_equal(dataset.X, X[[0, 2, 3, 5]])
    assert dataset.y.tolist() == samples.LABELS[[0, 2, 3, 5]].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "kind"}, "no such column. Give one of 'length'"),
        ({"drop": [0]}, "position from 1 to 4"),
        ({"label": 4, "drop": [4]}, "both the --label and a --drop"),
        ({"drop": [1, 2, 3], "label": 4}, "no feature column"),
        ({"pca": 4}, "--pca must be from 1 to 3"),
        ({"decimal": "x"}, "point or comma"),
        ({"decimal": "comma"}, "not a number with a decimal comma"),
        ({"delimiter": "ab"}, "one character"),
        ({"encoding": "zlib"}, "not a text encoding"),
        ({"encoding": "ascii"}, "not valid ascii"),
        ({"sheet": "1"}, "--sheet is for xlsx"),
    ],
)
def test_wrong_option(options, message, file):
    with pytest.raises(InputError, match=message):
        load_dataset(file(CSV), **options)


def test_no_file(tmp_path):
    with pytest.raises(InputError, match="no such file, and the bundled sets are iris, wine"):
        load_dataset("wines")
    with pytest.raises(InputError, match="folder"):
        load_dataset(tmp_path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npy(np.eye(4)), "is 4 × 4, but it must be 3 × 3"),
        (text(samples.matrix_rows()[:2]), "is 2 × 3, but it must be 3 × 3"),
        (
            "1,2,3\n" + text([[*row[:2], ""] for row in samples.matrix_rows()[:2]]),
            "line 2, column 3.*both triangles",
        ),
        (
            NAMED_M.rename(columns={"length": "width", "width": "girth"}).to_csv(index=False),
            "'width' is number 1",
        ),
        (npz(A=M, B=M), "FILE:M"),
    ],
    ids=["too large", "not square", "one triangle", "names disagree", "two matrices"],
)
def test_matrix_refused(content, message, file):
    with pytest.raises(InputError, match=message):
        read_matrix(file(content), size=3, names=NAMES)


def test_matrix_follows_the_features_order(file):
    with pytest.warns(MhtlWarning, match="order of the data's features"):
        assert np.array_equal(read_matrix(file(NAMED_M.iloc[[2, 0, 1], [2, 0, 1]].to_csv()), names=NAMES), M)
    with pytest.warns(MhtlWarning, match="order of the columns"):
        assert np.array_equal(read_matrix(file(NAMED_M.iloc[[2, 0, 1]].to_csv())), M)


def test_matrix_by_variable_or_sheet(file):
    assert np.array_equal(read_matrix(f"{file(npz(A=np.eye(3), B=M))}:B"), M)
    assert np.array_equal(read_matrix(f"{file(samples.xlsx(SHEET, M.tolist()), 'book.xlsx')}:2"), M)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("2.5\n", [[2.5]]),
        (",a\na,2.5\n", [[2.5]]),
        ("0,1\n1,0\n", [[0, 1], [1, 0]]),
        ("Source\n1,2\n2,5\n", [[1, 2], [2, 5]]),
        ("0 1 2\n1 2 3\n2 3 4\n", [[0, 1, 2], [1, 2, 3], [2, 3, 4]]),
        ("type,1,0\nid,0,2\n", [[1, 0], [0, 2]]),
        ("0 1:2\n0\n", [[2, 0], [0, 0]]),
    ],
)
def test_small_matrices_are_not_taken_for_names(content, expected, file):
    assert read_matrix(file(content), size=len(expected)).tolist() == expected
