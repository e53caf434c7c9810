"""The time limit of a solve."""

from __future__ import annotations

import math
import time


class OutOfTime(Exception):
    """Unwinds the stage that is running. `solve` catches it."""


class Clock:
    def __init__(self, limit: float | None = None) -> None:
        self.began = time.perf_counter()
        self.limit = math.inf if limit is None else limit

    def elapsed(self) -> float:
        return time.perf_counter() - self.began

    def check(self) -> float:
        """The seconds that are left, which are more than 0."""
        left = self.limit - self.elapsed()
        if left <= 0:
            raise OutOfTime
        return left
