"""The time that a diagnosis may take."""

from __future__ import annotations

import time

import numpy as np

from mhtl_cvx.arguments import number

DEFAULT_SECONDS = 5.0
"""Ample for the conformance suite's cases, and short enough to wait for at any size."""


def as_seconds(diagnose: object) -> float:
    """The argument `diagnose`, checked. With 0 there is no diagnosis."""
    if isinstance(diagnose, bool | np.bool_):
        return DEFAULT_SECONDS if diagnose else 0.0
    return number("diagnose, unless it is True or False,", diagnose, positive=False)


class Budget:
    """One clock for all the causes."""

    def __init__(self, seconds: float) -> None:
        self.seconds = seconds
        self.refusals = 0
        """How often something was left undone for want of time."""
        self._deadline = time.monotonic() + seconds

    @property
    def left(self) -> float:
        return self._deadline - time.monotonic()

    def is_spent(self) -> bool:
        """Ask this before a piece of work. If the answer is yes, that work counts as left undone."""
        spent = self.left <= 0
        self.refusals += spent
        return spent
