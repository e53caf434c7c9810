import pytest

from tests.data.samples import as_bytes


@pytest.fixture
def file(tmp_path):
    """Saves text or bytes under a name whose extension says nothing."""

    def save(content, name="saved.dat"):
        (tmp_path / name).write_bytes(as_bytes(content))
        return tmp_path / name

    return save
