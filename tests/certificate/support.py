"""What the tests of the exact code share."""

import numpy as np

NO_PAIRS = np.zeros((0, 2), dtype=np.intp)


def four_numbers(solution):
    """What the bounds are made of, in the order of `checker.terms`."""
    bounds = solution.bounds
    return bounds.loss, bounds.squared_shift, bounds.c, bounds.H_squared
