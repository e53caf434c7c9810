"""The multipliers that a caller gives to `certify`."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.terms import PairTerms

OVERSHOOT = 0.05
"""A solver's duals can lie so far outside their range, and are then clipped. More suggests a wrong scale."""

NU_ERROR = 1e-6
"""The same for a negative ν, as a share of the largest or of 1."""


def checked_alpha(rows: Any, problem: Problem) -> tuple[Indices, Dyadic]:
    """The keys and the values of the caller's rows of α."""
    terms = problem.terms
    most = problem.loss_function.max_slope
    values: dict[tuple[int, ...], float | Fraction] = {}
    for k, row in enumerate(arguments.items("alpha", rows, f"rows {terms.key_form}")):
        try:
            *places, value = row
            key = tuple(map(int, places))
            value = Fraction(value) if isinstance(value, str | Fraction) else float(value)
            names_a_term = list(key) == places and len(key) == terms.key_width and terms.exist(*np.array(key))
            usable = names_a_term and -OVERSHOOT <= value <= most + OVERSHOOT and math.isfinite(value)
        except (TypeError, ValueError, ArithmeticError):
            usable = False
        if not usable:
            raise InputError(
                f"alpha[{k}] is {row!r}. Give rows {terms.key_form} and value in [0, {most:g}]. "
                "A dual value of the CVXPY model is α times its term's weight."
            )
        if key in values:
            name = "pair" if isinstance(terms, PairTerms) else "term"
            shown = key if len(key) > 1 else key[0]
            raise InputError(f"alpha[{k}] repeats the {name} {shown}. List each {name} once.")
        value = min(max(value, 0.0), float(most))
        is_dyadic = value.as_integer_ratio()[1].bit_count() == 1
        values[key] = value if is_dyadic else float(value)
    keys = np.array(list(values), dtype=np.intp).reshape(-1, terms.key_width)
    alpha = Dyadic.of_numbers(values.values(), (len(keys),))
    _check_ceilings(problem, keys, alpha)
    return keys, alpha


def _check_ceilings(problem: Problem, keys: Indices, alpha: Dyadic) -> None:
    """Some losses give each term a limit of its own."""
    loss = exact_twin_of_loss(problem.loss_function)
    terms = exact_terms(problem)

    def allows(rows: slice) -> bool:
        return loss.of(terms, keys[rows]).allows(alpha[rows])

    if not allows(slice(None)):
        k = next(k for k in range(len(keys)) if not allows(slice(k, k + 1)))
        raise InputError(
            f"alpha[{k}] has the value {float(alpha.floats()[k])!r}, which is too large for a similar pair "
            f"with the loss {problem.loss_name!r}. Give one below 1 for 'contrastive', and below 1/near for "
            "'itml'."
        )


def checked_nu(value: ArrayLike, problem: Problem) -> Dyadic:
    nu = np.atleast_1d(arguments.real_array("nu", value))
    count = len(problem.feasible.b)
    if nu.shape != (count,):
        raise InputError(
            f"nu has shape {nu.shape}, and there are {count} constraints. Give one number for each."
        )
    if len(negative := np.flatnonzero(nu < -NU_ERROR * np.abs(nu).max(initial=1.0))):
        raise InputError(f"nu[{negative[0]}] is {nu[negative[0]]}. Give numbers of at least 0.")
    return Dyadic.of(nu.clip(0))
