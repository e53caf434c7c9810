"""The example on sentence embeddings, on a small made-up file."""

import re

import numpy as np
import pytest

import mhtl_cvx as mc
from examples import embeddings


@pytest.fixture
def folder(tmp_path):
    """Two domains of two classes, which lie so far apart that every method must get every row right."""
    y = np.arange(24) % 4
    X = np.eye(12)[y] / 2 + np.random.default_rng(0).normal(size=(24, 12)) / 100
    np.savez(tmp_path / "sentences.npz", X=X, y=y, domain=np.where(y < 2, "bank", "home"))
    return tmp_path


def test_every_method_is_reported(folder, capsys, monkeypatch):
    monkeypatch.setattr(embeddings, "SPREADS", (4,))
    embeddings.main(folder, labels=[3], draws=1, sources=None)
    printed = capsys.readouterr().out
    assert "source: 12 rows of bank" in printed
    assert re.findall(r"(\S+)  \(", printed) == ["100.0"] * 12


@pytest.mark.parametrize(
    ("labels", "sources", "message"),
    [([6], None, "--labels from 3 to 5"), ([3], ["bank", "home"], "not all, of the domains: bank, home")],
)
def test_what_the_file_cannot_give(folder, labels, sources, message):
    with pytest.raises(mc.InputError, match=message):
        embeddings.main(folder, labels, 1, sources)


def test_a_folder_without_the_file(tmp_path):
    with pytest.raises(mc.InputError, match="holds 0 NPZ files"):
        embeddings.read(tmp_path)
