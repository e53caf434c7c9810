import json
import shutil

import pytest

from tests.release.record import SAMPLES


@pytest.fixture
def samples(tmp_path, monkeypatch):
    """A copy of the samples, as the working directory."""
    monkeypatch.chdir(shutil.copytree(SAMPLES, tmp_path / "samples"))


@pytest.fixture(scope="session")
def released():
    """What the release itself read from each sample."""
    return json.loads((SAMPLES / "contents.json").read_text())
