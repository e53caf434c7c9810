"""Checks on what the user hands in as a candidate matrix."""

from __future__ import annotations

import numpy as np

from mhtl_cvx.arguments import LARGEST_VALUE
from mhtl_cvx.errors import InputError


def as_array(value: object) -> np.ndarray:
    """`value` as an array of any shape and type, which may share its memory."""
    if hasattr(value, "toarray"):  # A sparse matrix.
        value = value.toarray()
    if np.ma.is_masked(value):
        raise InputError("M has masked entries. Give every entry.")
    try:
        return np.asarray(value)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"{_wrong_kind(value)} ({error})") from error


def as_matrix(value: object) -> np.ndarray:
    """`value` as a new two-dimensional array of finite doubles. A single number is a 1 × 1 matrix."""
    array = as_array(value)
    if array.dtype.kind == "c":
        if np.any(array.imag != 0):
            raise InputError(
                "M has complex entries. Use an eigensolver for symmetric matrices, such as eigh."
            )
        array = array.real
    if array.dtype.kind not in "iuf":
        raise InputError(_wrong_kind(value))
    if array.size == 1:
        array = array.reshape(1, 1)
    if array.ndim != 2:
        raise InputError(
            f"M has the wrong shape: {array.shape} is not the shape of a matrix. Give M as d × d."
        )
    M = np.array(array, dtype=float)
    if not np.isfinite(M).all():
        i, j = np.argwhere(~np.isfinite(M))[0]
        held = "NaN" if np.isnan(M[i, j]) else "an infinity"
        raise InputError(f"M holds {held} in row {i + 1}, column {j + 1}. Look for an overflow or a 0/0.")
    if np.any(np.abs(M) > LARGEST_VALUE):
        raise InputError(
            f"M has entries beyond {LARGEST_VALUE:g}, whose squares overflow. Has the solver diverged?"
        )
    return M


def as_candidate(value: object, d: int) -> np.ndarray:
    """`value` as a new d × d array of finite doubles."""
    M = as_matrix(value)
    if M.shape != (d, d):
        remedy = "If it is a factor L, give M = LᵀL." if d in M.shape else "Is it for another problem?"
        raise InputError(f"M has the wrong shape: it is {M.shape[0]} × {M.shape[1]}, not {d} × {d}. {remedy}")
    return M


def _wrong_kind(value: object) -> str:
    return f"M must be a matrix of real numbers, but it is {_kind(value)}. Give M itself, as an array."


def _kind(value: object) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}"
    return "None" if value is None else f"a {type(value).__name__}"
