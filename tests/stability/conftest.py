import numpy as np
import pytest

import mhtl_cvx as mc


@pytest.fixture(scope="session")
def pool():
    """Twelve points on a dyadic grid, so that the committed sweep folder matches them on any machine."""
    X = np.array([[(7 * i) % 11, (5 * i * i + 3) % 13] for i in range(12)]) / 8
    return mc.Problem(X, [i % 3 for i in range(12)], lam=0.25, margins=(0.25, 1.5))


@pytest.fixture(scope="session")
def swept(pool):
    return mc.stability.sweep(pool, n=6, draws=12, seed=3)


@pytest.fixture(scope="session")
def witness_pool():
    """Holds the worst case of Theorem 3: points at 0, and one at 1 whose label turns."""
    return mc.Problem([[0], [1], [1]], ["a", "a", "b"], margins=(0, 2))
