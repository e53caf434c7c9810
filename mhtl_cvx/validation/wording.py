"""A verdict in words."""

from __future__ import annotations

import math

from mhtl_cvx.validation.feasibility import Feasibility
from mhtl_cvx.validation.measures import Errors

MOST_NAMED = 5
"""A verdict names so many broken constraints, and counts the others."""


def verdict(errors: Errors, feasibility: Feasibility, tol: float) -> str:
    """One or two sentences on what is proven of M."""
    if not feasibility.decided:
        return (
            "With so many columns, the least eigenvalue could not be enclosed tightly enough to say whether "
            f"M is PSD to within {feasibility.relative_allowance:g} ‖M‖_F. Allow more with feasibility "
            "(--feasibility)."
        )
    if not feasibility.feasible:
        return _faults(feasibility)
    low, high = errors.error
    if high <= tol:
        return f"M is feasible, and optimal to within {tol:g}."
    if low <= tol:
        return (
            f"The optimum could not be enclosed tightly enough to decide at {tol:g}: the relative error is "
            f"between {low!r} and {high!r}. Use a larger tol."
        )
    if math.isinf(errors.objective[0]):
        return "M is singular, and F is infinite there."
    return f"M is feasible, but not optimal to within {tol:g}."


def _faults(feasibility: Feasibility) -> str:
    shape = []
    if not feasibility.symmetric:
        shape.append(f"not symmetric (‖M − Mᵀ‖ = {feasibility.asymmetry:.2g})")
    if feasibility.psd_decided and not feasibility.psd:
        shape.append(f"not PSD (least eigenvalue {feasibility.least_eigenvalue[1]:.2g})")
    if feasibility.breaks_diagonal:
        shape.append(f"not diagonal (its other entries have the norm {feasibility.off_diagonal:.2g})")
    sentences = [f"M is {' and '.join(shape)}."] if shape else []
    if feasibility.broken_constraints:
        sentences.append(f"M breaks {broken_constraints(feasibility)}.")
    return " ".join(sentences)


def broken_constraints(feasibility: Feasibility) -> str:
    """Each with the amount by which ⟨A, M⟩ is above b."""
    places = feasibility.broken_constraints
    named = [f"constraints[{k}] by {feasibility.constraint_excess[k]:.2g}" for k in places[:MOST_NAMED]]
    rest = f" and {len(places) - MOST_NAMED} more" if len(places) > MOST_NAMED else ""
    return ", ".join(named) + rest
