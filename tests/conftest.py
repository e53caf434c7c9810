import signal
from pathlib import Path

import pytest
from hypothesis import settings
from sklearn.datasets import load_iris, load_wine

import mhtl_cvx as mc
from mhtl_cvx.certificate import checker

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


@pytest.fixture(scope="session")
def iris30():
    """Every fifth row of iris."""
    X, y = load_iris(return_X_y=True)
    return X[::5], y[::5]


@pytest.fixture(scope="session")
def wine_standardised():
    X, y = load_wine(return_X_y=True)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


@pytest.fixture
def checked(tmp_path):
    """Passes a solution through its file and the stand-alone checker, and gives what `load` makes of it."""

    def check(solution):
        path = tmp_path / "checked.json"
        solution.save(path)
        checker.check(checker.parse(checker.read(path)))
        loaded = mc.load(path)
        assert (loaded.exact_lower, loaded.exact_upper) == (solution.exact_lower, solution.exact_upper)
        return loaded

    return check


@pytest.fixture
def interruptible():
    """A process that was started in the background ignores Ctrl-C."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)
