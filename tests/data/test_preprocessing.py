import json
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA

from mhtl_cvx import InputError
from mhtl_cvx.data import BUNDLED, Preprocessing, load_dataset, read_matrix, write_matrix
from tests.data.samples import CODES, npz

NOTES = Path(__file__).with_name("notes")
WINE = load_wine().data

VERSION_1 = """{"preprocessing": {"version": 1,
 "columns": [{"position": 2, "name": "a"}, {"position": 3, "name": "b"}],
 "standardize": {"mean": [1.0, 10.0], "scale": [2.0, 4.0]},
 "pca": {"centre": [0.5, 0.0], "components": [[0.5, -0.25]]}}}"""


def test_bundled_sets_have_their_published_sizes():
    sizes = {name: load_dataset(name).X.shape for name in BUNDLED}
    assert sizes == {"iris": (150, 4), "wine": (178, 13), "digits": (1797, 64), "wdbc": (569, 30)}


def test_standardize_is_the_plain_formula_to_the_bit():
    assert np.array_equal(load_dataset("wine", standardize=True).X, (WINE - WINE.mean(0)) / WINE.std(0))


def test_standardize_survives_constant_huge_and_tiny_columns(file):
    signs = np.array([1.0, -1, 1, -1, 1, -1])
    X = np.column_stack([np.full(6, 0.1), 1e300 * signs, 1e-300 * signs])
    result = load_dataset(file(npz(X=X, y=CODES)), standardize=True).X
    assert not result[:, 0].any()
    assert result[:, 1:] == pytest.approx(np.column_stack([signs, signs]))


def test_pca_agrees_with_scikit_learn():
    expected = PCA(4, svd_solver="full").fit_transform((WINE - WINE.mean(0)) / WINE.std(0))
    assert np.abs(load_dataset("wine", standardize=True, pca=4).X - expected).max() < 1e-10


@pytest.mark.parametrize("options", [{}, {"standardize": True}, {"pca": 3}, {"standardize": True, "pca": 3}])
def test_the_record_maps_rows_to_the_same_bits(options):
    dataset = load_dataset("wine", drop=["alcohol"], **options)
    steps = Preprocessing.from_notes(json.loads(json.dumps(dataset.notes())))
    raw = WINE[:, [position - 1 for position in steps.positions]]
    assert np.array_equal(steps.apply(raw), dataset.X)
    assert np.array_equal(steps.apply(raw[7]), dataset.X[7])


def test_version_1_is_read():
    # ((5 − 1)/2 − 0.5)·0.5 − ((18 − 10)/4)·0.25
    assert Preprocessing.from_notes(json.loads(VERSION_1)).apply([[5, 18]]).tolist() == [[0.25]]


@pytest.mark.parametrize("name", ["v1-plain", "v1-standardize", "v1-pca", "v1-standardize-pca", "v2"])
def test_stored_notes_map_their_rows_to_the_same_bits(name):
    """Each sample holds rows, and the notes and the X made of them: by release 0.1.0, for version 1."""
    sample = json.loads((NOTES / f"{name}.json").read_text())
    steps = Preprocessing.from_notes(sample["notes"])
    assert steps.apply(sample["rows"]).tobytes() == np.array(sample["X"]).tobytes()
    assert steps.to_json().items() <= sample["notes"]["preprocessing"].items()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"version": 1', '"version": 2'),
        ('"version": 1', '"version": 3'),
        ('"name": "a"', '"name": "a", "categories": ["p"]'),
        ("[2.0, 4.0]", "[2.0]"),
        ("[2.0, 4.0]", "[2.0, 0]"),
        ("[[0.5, -0.25]]", '"text"'),
        ('"pca"', '"other"'),
        ('"preprocessing"', '"other"'),
    ],
)
def test_a_damaged_record_is_refused(old, new):
    with pytest.raises(InputError, match="preprocessing"):
        Preprocessing.from_notes(json.loads(VERSION_1.replace(old, new)))


@pytest.mark.parametrize("rows", [[[1, 2, 3]], [[1, np.nan]], [["a", "b"]], [[1j, 2]], 3.0])
def test_apply_refuses_other_rows(rows):
    with pytest.raises(InputError, match="rows"):
        Preprocessing.from_notes(json.loads(VERSION_1)).apply(rows)


@pytest.mark.parametrize("name", ["M.csv", "M.tsv", "M.txt", "M.npy", "M.MAT"])
def test_a_written_matrix_keeps_every_bit(name, tmp_path):
    random = np.random.default_rng(0)
    awkward = random.normal(size=(5, 5)) * 10.0 ** random.integers(-300, 300, size=(5, 5))
    for M in (awkward, np.array([[1.125]]), np.array([[0.0, 1, 2], [1, 5e-324, 0], [2, 0, 1.2]])):
        write_matrix(tmp_path / name, M)
        assert read_matrix(tmp_path / name).tobytes() == M.tobytes()


def test_an_unknown_extension_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"\.csv.*\.npy"):
        write_matrix(tmp_path / "M.xlsx", np.eye(2))
