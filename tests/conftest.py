from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--data", type=Path, metavar="FOLDER", help="the paper's data: uci/ and office-caltech/")


@pytest.fixture(scope="session")
def data_folder(request):
    folder = request.config.getoption("--data")
    if folder is None:
        pytest.skip("needs the paper's data: pytest --data=FOLDER")
    return folder.resolve()
