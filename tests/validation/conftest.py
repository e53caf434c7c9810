import time

import psutil
import pytest


@pytest.fixture
def has_ended():
    """Whether a process is gone, or is only waiting to be reaped. A kill takes a moment to arrive."""

    def check(pid):
        for _ in range(500):
            try:
                if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                    return True
            except psutil.NoSuchProcess:
                return True
            time.sleep(0.01)
        return False

    return check
