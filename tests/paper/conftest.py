import importlib
import os

import pytest


@pytest.fixture(scope="session")
def metric_learn():
    """The module. Without it a test is skipped, but fails where MHTL_NEEDS_METRIC_LEARN is set."""
    if os.environ.get("MHTL_NEEDS_METRIC_LEARN"):
        return importlib.import_module("metric_learn")
    return pytest.importorskip("metric_learn")
