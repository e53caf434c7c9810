"""Small operations on square matrices, which every part of the package needs."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.arguments import Floats, Mask, frozen


def frobenius(A: Floats) -> float:
    """‖A‖_F, with no overflow or underflow on the way."""
    return math.hypot(*A.ravel().tolist())


def symmetric_part(A: NDArray[Any]) -> NDArray[Any]:
    return A / 2 + A.T / 2


@functools.lru_cache(maxsize=8)
def lower_mask(size: int) -> Mask:
    """The diagonal of a square matrix, and what is below it."""
    return frozen(np.tri(size, dtype=bool))
