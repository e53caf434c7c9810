"""The multiplier Z of M ⪰ 0, and the eigenvalues of both, in floating point."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import symmetric
from mhtl_cvx.certificate.bounds import term_sums
from mhtl_cvx.certificate.dyadic import Dyadic, to_float
from mhtl_cvx.certificate.solution import Solution


def cone_multiplier(solution: Solution) -> tuple[Floats, Floats]:
    """Z as the proof uses it, and its eigenvalues from the smallest up.

    It is RᵀR, except that the bound without a penalty has P + θG in its place.
    """
    witness = solution.witness
    feasible = solution.problem.feasible
    if solution.bounds.uses_theta:
        slope, denominator = term_sums(solution.problem, witness).slope(witness.theta)
        entries = [to_float(*(entry / denominator).as_integer_ratio()) for entry in slope.fractions()]
        Z = symmetric.full(np.array(entries))
        return Z, np.linalg.eigvalsh(Z) if np.isfinite(Z).all() else np.full(len(Z), np.nan)
    Z = symmetric.full(witness.R.gram.floats())
    if feasible.diagonal:
        return np.diag(Z.diagonal()), np.sort(Z.diagonal())
    return Z, eigenvalues(witness.R)[::-1]


def eigenvalues(factor: Dyadic) -> Floats:
    """Those of factorᵀ factor, from the largest down."""
    power = factor.magnitude()
    values = np.linalg.svd(factor.scaled(-power).floats(), compute_uv=False) if len(factor) else np.zeros(0)
    with np.errstate(over="ignore"):
        return np.pad(np.ldexp(values, power) ** 2, (0, factor.shape[1] - len(values)))
