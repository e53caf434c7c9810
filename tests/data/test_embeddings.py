"""Parquet, Feather, safetensors, and lists of numbers in one cell."""

import decimal
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import load_dataset
from mhtl_cvx.data.pairs import read_pairs
from tests.data import samples
from tests.data.samples import CODES, LABELS, X, feather, parquet, safetensors

pytestmark = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")

LISTS = X.tolist()


def in_cells(write, labels=LABELS, **options):
    return pd.DataFrame({"vector": list(map(write, X)), "label": labels}).to_csv(index=False, **options)


def json_list(row):
    return str(row.tolist())


def joined(form, separator):
    return lambda row: form.format(separator.join(map(str, row)))


VECTORS = {
    "python": lambda: in_cells(json_list),
    "no header, and codes": lambda: in_cells(json_list, CODES, header=False),
    "tabs": lambda: in_cells(json_list, sep="\t"),
    "numpy": lambda: in_cells(str),
    "numpy over several lines": lambda: in_cells(lambda row: np.array2string(row, max_line_width=28)),
    "numpy's repr": lambda: in_cells(repr),
    "numpy's scalars": lambda: in_cells(lambda row: str(list(row))),
    "postgres": lambda: in_cells(joined("{{{}}}", ",")),
    "tuples": lambda: in_cells(joined("({})", ", ")),
    "r": lambda: in_cells(joined("c({})", ", ")),
    "xlsx": lambda: samples.xlsx([["vector", "label"], *zip(map(str, LISTS), LABELS, strict=True)]),
    "parquet": lambda: parquet(code=CODES, vector=LISTS),
    "fixed size": lambda: parquet(vector=pa.array(LISTS, pa.list_(pa.float64(), 3)), label=LABELS),
    "tensor": lambda: feather(vector=pa.FixedShapeTensorArray.from_numpy_ndarray(X), label=LABELS),
}


@pytest.mark.parametrize("kind", VECTORS)
def test_a_column_of_lists_becomes_columns(kind, file):
    data = load_dataset(file(VECTORS[kind]()))
    assert data.X.tolist() == LISTS
    assert data.y.tolist() in (LABELS.tolist(), CODES.tolist())


def test_numbers_without_brackets_get_a_warning(file):
    with pytest.warns(MhtlWarning, match="several numbers in each cell"):
        assert load_dataset(file(in_cells(joined("{}", " ")))).X.tolist() == LISTS


def test_options_count_the_columns_of_the_file(file):
    tokens = [[1] * k for k in range(6)]
    path = file(parquet(vector=LISTS, extra=X[:, 0], tokens=tokens, kind=CODES))
    data = load_dataset(path, drop=[3], label=4)
    assert data.feature_names == ("vector[0]", "vector[1]", "vector[2]", "extra")
    assert data.y.tolist() == CODES.tolist()
    again = load_dataset(path, prepared_as=data.preprocessing)
    assert again.X.tolist() == data.X.tolist()


def test_lists_and_plain_arrays_stand_for_each_other(file):
    paths = [file(samples.FORMATS["npy"], "array"), file(parquet(vector=LISTS, label=CODES))]
    for first, second in (paths, paths[::-1]):
        steps = load_dataset(first).preprocessing
        assert load_dataset(second, prepared_as=steps).X.tolist() == LISTS


def test_a_few_lists_that_recur_may_be_classes(file):
    table = samples.FRAME.assign(species=[str(row) for row in np.eye(3, dtype=int)[CODES].tolist()])
    assert load_dataset(file(table.to_csv(index=False))).y.tolist() == table.species.tolist()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            lambda: parquet(vector=[*LISTS[:5], [1.0]], label=LABELS),
            "row 6, .*1 numbers, and those above it have 3",
        ),
        (lambda: parquet(vector=[*LISTS[:5], None], label=LABELS), "row 6, .*is missing"),
        (
            lambda: parquet(vector=[[1.0, None, 2.0], *LISTS[1:]], label=LABELS),
            r"row 1, .*vector\[1\].*missing",
        ),
        (lambda: parquet(id=range(6), vector=LISTS), "no column of labels"),
        (lambda: in_cells(json_list).replace("-3.25", "x"), "line 3, .*not a list of numbers"),
        (lambda: in_cells(lambda row: f"[{row[0]} ... {row[2]}]"), "cut short when it was printed"),
        (lambda: in_cells(lambda row: f"({row[2] + 1000:,.0f})"), "holds text"),
        (lambda: parquet(a=X[:, 0], b=list("123456"), label=LABELS), "column 2 .* holds text"),
        (lambda: parquet(a=X[:, 0], b=pd.date_range("2020", periods=6, tz="UTC"), y=CODES), "holds dates"),
        (lambda: parquet(a=X[:, 0], b=[{"c": 1}] * 6, y=CODES), "has the type 'struct.*--drop b"),
        (lambda: parquet(a=X[:, 0], label=["a", None, *"bbcc"]), "row 2, .*is missing"),
        (lambda: parquet(a=pa.array([], pa.float64())), "empty"),
        (lambda: parquet(a=np.zeros(100_001)), "limit of 100,000 rows.*--subsample"),
        (lambda: samples.FORMATS["parquet"][:-9], "Parquet file is damaged"),
        (lambda: samples.FORMATS["feather"][:-9], "Feather file is damaged"),
        (lambda: samples.FORMATS["safetensors"][:-9], "safetensors file is damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_numbers_is_refused(content, message, file):
    with pytest.raises(InputError, match=message):
        load_dataset(file(content()))


@pytest.mark.parametrize("save", [parquet, feather])
def test_declared_types_outrank_guesses(save, file):
    labels = ["NA", "NA", "01", "01", "1", "1"]
    exact = [decimal.Decimal(f"{k}.100") for k in range(6)]
    columns = {"0": exact, "1": np.float32(X[:, 1]), "2": CODES > 0, "size": pd.Categorical(list("smlsml"))}
    data = load_dataset(file(save(**columns, label=labels)), one_hot=["size"])
    assert data.y.tolist() == labels
    assert data.feature_names == ("0", "1", "2", "size=l", "size=m", "size=s")
    assert data.X[:, :3].tolist() == np.c_[list(map(float, exact)), X[:, 1], CODES > 0].tolist()


def test_a_list_of_pairs_in_parquet(file):
    table = pd.DataFrame({"i": [2, 1], "j": [0, 3], "similar": [True, False]}, index=[7, 5])
    listed = read_pairs(file(table.to_parquet()), 4)
    assert (listed.pairs.tolist(), listed.similar.tolist()) == ([[2, 0], [1, 3]], [True, False])


def test_bfloat16_is_read_exactly(file):
    # The upper halves of the float32 values 1, -2.5, 0.15625 and 3.
    halves = np.array([[0x3F80, 0xC020], [0x3E20, 0x4040]], dtype=np.uint16)
    content = safetensors(embeddings=halves, labels=np.arange(2)).replace(b'"U16",', b'"BF16",')
    length = int.from_bytes(content[:8], "little") + 1
    assert load_dataset(file(length.to_bytes(8, "little") + content[8:])).X.tolist() == [
        [1, -2.5],
        [0.15625, 3],
    ]


@pytest.mark.parametrize(("kind", "library"), [("parquet", "pyarrow"), ("safetensors", "safetensors")])
def test_a_missing_library_is_named(kind, library, file, monkeypatch):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(InputError, match=f"pip install {library}"):
        load_dataset(file(samples.FORMATS[kind]))


def test_damaged_statistics_do_not_abort_the_process():
    """pyarrow aborts if it is asked for the metadata of this file's columns. The fuzzer made it."""
    with pytest.raises(InputError, match="Parquet file is damaged"):
        load_dataset(Path(__file__).with_name("inputs") / "damaged_histogram.parquet")
