"""One time limit for several steps, such as reading the data, cross-validating and solving."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass

from mhtl_cvx import arguments


@dataclass(frozen=True)
class Clock:
    """`limit` seconds from the moment `began`. A solve takes one as its `time_limit`."""

    limit: float
    began: float

    @staticmethod
    def of(time_limit: float | Clock | None) -> Clock:
        """A clock that starts now, unless `time_limit` is one that is running already."""
        if isinstance(time_limit, Clock):
            return time_limit
        if time_limit is None or (isinstance(time_limit, float) and time_limit == math.inf):
            return Clock(math.inf, time.perf_counter())
        return Clock(arguments.number("time_limit", time_limit, positive=True), time.perf_counter())

    def seconds_left(self) -> float:
        return self.limit - (time.perf_counter() - self.began)

    def share(self, fraction: float) -> Clock:
        """A clock that starts now, with this share of the time that is left."""
        return Clock(fraction * self.seconds_left(), time.perf_counter())
