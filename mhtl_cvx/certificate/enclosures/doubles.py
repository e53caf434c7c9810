"""What the rounding bounds know about doubles. They write u for the unit roundoff."""

from __future__ import annotations

from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.matrices import frobenius

UNIT_ROUNDOFF = 2.0**-53
"""One operation has at most this relative error, unless it underflows or overflows."""

UNDERFLOW = 2.0**-900
"""One underflow loses less than 2⁻¹⁰²², even if it flushes to zero.

Where the inputs are below 1, the limits on the size of a problem keep all such losses together below this.
"""


def above(rounded: Any) -> Floats:
    """The next doubles up, which are at least the exact results of the operation that gave these."""
    return np.nextafter(rounded, np.inf)


def below(rounded: Any) -> Floats:
    """The next doubles down, which are at most those exact results."""
    return np.nextafter(rounded, -np.inf)


def frobenius_above(A: Floats) -> float:
    """At least ‖A‖_F. Each entry meets one sum over all the entries, and a few other roundings."""
    return frobenius(A) * (1 + 2 * (A.size + 8) * UNIT_ROUNDOFF) + UNDERFLOW
