"""An ordinary file gives the same numbers as a clean one, with no warning."""

import numpy as np
import pytest

from mhtl_cvx.data import load_dataset, read_matrix
from tests.data import samples

pytestmark = pytest.mark.filterwarnings("error::mhtl_cvx.MhtlWarning")


def same_classes(y):
    return np.array_equal(y[:, None] == y, samples.CODES[:, None] == samples.CODES)


@pytest.mark.parametrize("kind", samples.TABLES)
def test_table(kind, file):
    dataset = load_dataset(file(samples.TABLES[kind]))
    assert dataset.X.tolist() == samples.X.tolist()
    assert same_classes(dataset.y)
    if kind.startswith("header"):
        assert dataset.feature_names == tuple(samples.NAMES)
        assert dataset.y.tolist() == samples.LABELS.tolist()


@pytest.mark.parametrize("kind", samples.MATRICES)
def test_matrix(kind, file):
    path = file(samples.MATRICES[kind])
    assert read_matrix(path).tolist() == samples.M.tolist()
    assert read_matrix(path, size=3, names=samples.NAMES).tolist() == samples.M.tolist()
    assert read_matrix(path, square=False).tolist() == samples.M.tolist()
