"""Files that were once misread or refused. The plain_* files beside them pose the same problems plainly."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import mhtl_cvx as mc
from mhtl_cvx import InputError, MhtlWarning
from mhtl_cvx.data import load_dataset, read_matrix

pytestmark = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")


@pytest.fixture(autouse=True)
def reported(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).parents[1] / "data" / "reported", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def plain():
    return load_dataset("plain_labelled.csv")


def with_pairs(pairs, data="plain_features.csv", **options):
    return load_dataset(data, pairs=pairs, no_label=True, **options)


def assert_plain_pairs(data):
    expected = with_pairs("plain_pairs.csv").pairs
    assert data.pairs.pairs.tolist() == expected.pairs.tolist()
    assert data.pairs.similar.tolist() == expected.similar.tolist()
    assert data.pairs.weights is None


def test_labels_in_another_order_are_joined_by_identifier(cli):
    command = ["solve", "label_order_features.csv", "--label-file", "label_order_labels.csv"]
    refused = cli(*command, "--drop", "filename")
    assert refused.status == 2 and "--id filename" in refused.err
    assert cli(*command, "--id", "filename", "--out", "joined.json").status == 0
    problem = mc.load("joined.json").problem
    assert (problem.X.tolist(), problem.y.tolist()) == (plain().X.tolist(), plain().y.tolist())


def test_pairs_name_rows_by_identifier(cli):
    with pytest.warns(MhtlWarning) as caught:
        with_pairs("pairs_by_id.csv", "pairs_by_id_data.csv", drop=["id"], pairs_from=1)
    assert "--id id in place of --pairs-from" in str(caught[0].message)
    assert_plain_pairs(with_pairs("pairs_by_id.csv", "pairs_by_id_data.csv", id_column="id"))
    run = cli("solve", "pairs_by_id_data.csv", "--pairs", "pairs_by_id.csv", "--no-label", "--id", "id")
    assert run.status == 0 and "rows named by identifier" in run.out


def test_codes_in_quotes_stay_apart():
    with pytest.warns(MhtlWarning, match="'0117' and '117' .* kept apart"):
        data = load_dataset("codes_leading_zeros_quoted.csv", one_hot=["code"])
    prefixed = load_dataset("codes_with_prefix.csv", one_hot=["code"])
    order = [prefixed.feature_names.index(name.replace("=", "=c")) for name in data.feature_names]
    assert data.X.shape == (12, 7) and data.X.tolist() == prefixed.X[:, order].tolist()


def test_the_bounds_of_itml_do_not_pass_for_weights(cli):
    with pytest.warns(MhtlWarning, match="taken as the weights.*--pairs-columns 1,2,3 "):
        with_pairs("itml_constraints.mat")
    assert_plain_pairs(with_pairs("itml_constraints.mat", pairs_columns="1,2,3"))
    options = ["--pairs", "itml_constraints.mat", "--no-label", "--pairs-columns", "1,2,3"]
    run = cli("solve", "plain_features.csv", *options)
    assert run.status == 0 and "column 4 left out" in run.out


def test_examples_in_columns():
    with pytest.warns(MhtlWarning, match="12 columns but 30 rows.*--transpose"):
        with_pairs("plain_pairs.csv", "examples_in_columns.mat")
    data = with_pairs("plain_pairs.csv", "examples_in_columns.mat", transpose=True)
    assert data.X.tolist() == np.load("examples_in_rows.npy").tolist()


def test_a_first_line_of_counts():
    with pytest.warns(MhtlWarning, match="may count the 10 lines below it.*delete it"):
        load_dataset("plain_labelled.csv", pairs="pairs_with_count_line.txt")
    Path("mended.txt").write_text(Path("pairs_with_count_line.txt").read_text().partition("\n")[2])
    pairs = load_dataset("plain_labelled.csv", pairs="mended.txt").pairs.pairs
    assert pairs.tolist() == with_pairs("plain_pairs.csv").pairs.pairs.tolist()


def test_one_hot_labels():
    data = load_dataset("plain_features.csv", label_file="labels_one_hot.csv")
    assert data.y.tolist() == np.loadtxt("labels_plain.txt").tolist()
    with pytest.warns(MhtlWarning, match="other classes are merged"):
        load_dataset("plain_features.csv", label_file="labels_one_hot.csv", label=1)


def test_the_display_of_matlab_is_refused():
    with pytest.raises(InputError, match=r"line 1 \('1.0e\+03 \*'\) multiplies the numbers below it"):
        read_matrix("source_matlab_display.txt", size=3)


def test_an_inverse_in_single_precision_is_symmetrised():
    data = load_dataset("correlated.csv")
    problem = mc.from_rules(data.X, data.y, source=read_matrix("source_float32_inverse.npy"))
    assert problem.source.tolist() == np.load("source_symmetrised.npy").tolist()
    factor = np.array([[1, 1e-3, 0], [0, 1, 0], [0, 0, 1]], dtype=np.float32)
    with pytest.raises(InputError, match="Is it a factor L"):
        mc.from_rules(data.X, data.y, source=factor)


def test_an_array_of_pairs_with_zeros_and_ones():
    with pytest.raises(InputError, match="--pairs-columns 1,2,3 for i, j and similar"):
        with_pairs("pairs_zero_one.npy")
    assert_plain_pairs(with_pairs("pairs_zero_one.npy", pairs_columns="1,2,3"))


def test_pairs_as_r_writes_them():
    assert_plain_pairs(with_pairs("pairs_r_write_table.txt"))


def test_a_vector_in_one_cell():
    data = load_dataset("vector_in_one_cell.csv")
    assert (data.X.tolist(), data.y.tolist()) == (plain().X.tolist(), plain().y.tolist())


@pytest.mark.parametrize(
    ("name", "cause"), [("word2vec.vec", "word2vec"), ("glove_quote_token.txt", "GloVe")]
)
def test_word_vectors_are_refused_with_a_line_that_converts_them(name, cause):
    options = {"label_file": "labels_words.txt", "drop": [1]}
    with pytest.raises(InputError, match=cause) as refusal:
        load_dataset(name, **options)
    (line,) = re.findall(r"^  python (.*)", str(refusal.value), re.MULTILINE)
    subprocess.run([sys.executable, *shlex.split(line)], check=True)
    assert load_dataset("vectors.csv", **options).X.tolist() == plain().X.tolist()
