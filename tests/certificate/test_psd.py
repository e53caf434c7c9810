"""The one PSD test, on matrices whose answer is known from how they are made."""

from fractions import Fraction

import numpy as np
import pytest

from mhtl_cvx.certificate import psd
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.symmetric import upper


def singular(d):
    """RᵀR for an R with fewer rows than columns, so the least eigenvalue is exactly 0."""
    return Dyadic.of(np.random.default_rng(d).integers(-9, 10, (d // 2, d))).gram


def identity(d):
    return Dyadic.of(upper(np.eye(d)))


@pytest.mark.parametrize("d", [2, 9, 40])
@pytest.mark.parametrize("power", [-3000, 0, 3000])
def test_the_edge_of_the_cone_is_decided_at_any_scale(d, power):
    S = singular(d).scaled(power)
    outside = S - identity(d).scaled(power - 200)
    step = Fraction(2) ** (power - 200)
    assert psd.is_psd(S) and not psd.is_psd(outside)
    assert psd.decide(S)[:2] == (True, True)
    assert psd.decide(outside)[:2] == (False, True)
    assert psd.decide(outside, step).psd and not psd.decide(outside, step * Fraction(2, 3)).psd
    least = psd.least_eigenvalue(outside)
    assert least.low <= -step <= least.high


def test_the_edge_is_decided_up_to_the_limit_on_columns():
    assert psd.decide(singular(psd.EXACT_COLUMNS))[:2] == (True, True)
    wide = psd.EXACT_COLUMNS + 1
    assert psd.decide(singular(wide))[:2] == (False, False)
    assert psd.decide(singular(wide) + identity(wide))[:2] == (True, True)
    assert psd.decide(singular(wide) - identity(wide))[:2] == (False, True)


def test_a_matrix_of_doubles_must_be_symmetric():
    assert psd.proven_psd(np.ones((2, 2)))
    assert not psd.proven_psd(np.array([[1.0, 0.0], [9.0, 1.0]]))
