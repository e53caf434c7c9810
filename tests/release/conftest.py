import shutil

import pytest


@pytest.fixture
def samples(release, tmp_path, monkeypatch):
    """A copy of the samples of the test's `release`, as the working directory."""
    monkeypatch.chdir(shutil.copytree(release.folder, tmp_path / "samples"))
