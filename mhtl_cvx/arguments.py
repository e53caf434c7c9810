"""Turning what a caller passes into checked, read-only copies."""

from __future__ import annotations

import math
import numbers
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.limits import check_width

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

LARGEST_VALUE = 1e150
"""Sums of squares of values below this stay finite in double precision."""

ASYMMETRY = 1e-6
"""Rounding, in single precision or in the inverse of an ill-conditioned matrix, stays below this."""

MOST_ASYMMETRY = 1e-2
"""Both at once reach this at a condition number of 1e6, near the end of single precision."""

FEW_CLASSES = 3
"""So few different values may be classes, however short the table."""

MANY_CLASSES = 20
"""More different numbers than this are classes only if they are numbered in order."""


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """The same array, made read-only."""
    array.flags.writeable = False
    return array


def number(name: str, value: Any, *, positive: bool) -> float:
    """A finite float that is above 0 or, without `positive`, at least 0."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    wanted = "a finite number " + ("above 0" if positive else "that is 0 or more")
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise InputError(f"{name} must be {wanted}, not {value!r}.")
    try:
        result = float(value)
    except OverflowError:
        result = math.inf
    if not math.isfinite(result) or result < 0 or (positive and result == 0):
        raise InputError(f"{name} must be {wanted}, not {result!r}.")
    return result


def whole(name: str, value: Any, least: int, most: float = math.inf) -> int:
    """An int from `least` to `most`."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not least <= int(value) <= most:
        limits = f"from {least} to {most:,}" if most < math.inf else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r}.")
    return int(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def choice(name: str, value: Any, options: Sequence[str]) -> str:
    """One of `options`."""
    if not isinstance(value, str) or value not in options:
        raise InputError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return str(value)


def refuse(name: str, wrong: NDArray[np.bool_], values: NDArray[Any], remedy: str) -> None:
    """Raise InputError for the first entry that is `wrong`, if one is."""
    if wrong.any():
        place = tuple(int(k) for k in np.argwhere(wrong)[0])
        raise InputError(f"{name}{list(place) or ''} is {values[place]}: {remedy}")


def real_array(name: str, value: Any) -> Floats:
    """A float64 copy that holds exactly the values given."""
    if hasattr(value, "toarray"):
        value = value.toarray()
    if isinstance(value, list | tuple) and any(map(np.ma.is_masked, value)):
        value = np.ma.array(value)
    if np.ma.is_masked(value):
        refuse(name, np.ma.getmaskarray(value), value, "it is masked. Drop the row or fill the value in.")
    try:
        raw = np.asarray(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a rectangular array. Give rows of equal length.") from error
    if raw.dtype.kind == "c":
        raise InputError(f"{name} is complex. Give real values, such as the real and imaginary parts.")
    if raw.dtype.kind == "O":
        real = [isinstance(item, numbers.Real | np.bool_) for item in raw.flat]
        refuse(name, ~np.reshape(np.array(real, bool), raw.shape), raw, "give a real number.")
    elif raw.dtype.kind not in "biuf":
        raise InputError(f"{name} holds values of type {raw.dtype}, not numbers. Convert or drop them.")
    try:
        with np.errstate(over="ignore"):
            array = np.array(raw, dtype=np.float64, order="C")
    except OverflowError as error:
        raise InputError(f"{name} holds a number beyond double precision. Rescale it.") from error
    refuse(name, ~np.isfinite(array), raw, "values must be finite. Drop the row or fill the value in.")
    refuse(name, np.abs(array) > LARGEST_VALUE, raw, "its square overflows. Rescale the values.")
    if np.abs(array).max(initial=0) >= 2.0**53:
        # In a list or a data frame that also holds floats, `raw` has already rounded the integers.
        given = _objects(value.astype(object) if hasattr(value, "iloc") else value)
        rounded = [isinstance(item, numbers.Integral) and int(item) != float(item) for item in given.flat]
        refuse(
            name,
            np.reshape(rounded, given.shape),
            given,
            "no double holds it. Subtract an offset, or convert to float yourself.",
        )
    return array


def data_matrix(X: Any, *, listed: bool = False, any_width: bool = False) -> Floats:
    """The examples, (n, d) with n ≥ 2 and d within the limit, for all pairs or `listed` ones."""
    if hasattr(X, "toarray") and len(X.shape) == 2:  # Before it is made dense.
        check_width(*X.shape, listed=listed)
    array = real_array("X", X)
    if array.ndim != 2 or array.shape[1] == 0:
        raise InputError(
            f"X has shape {array.shape}. Give one row an example and at least one column; "
            "for a single feature, X.reshape(-1, 1)."
        )
    if len(array) < 2:
        raise InputError(f"X has {len(array)} row(s). A pair needs at least two rows.")
    if not any_width:
        check_width(*array.shape, listed=listed)
    return frozen(array)


def square_matrix(name: str, value: Any, d: int) -> Floats:
    """A (d, d) matrix."""
    if isinstance(value, str):
        raise InputError(f"{name} must be a {d}×{d} matrix here, not {value!r}. from_rules takes names.")
    array = real_array(name, value)
    if array.shape != (d, d):
        raise InputError(f"{name} has shape {array.shape}, but X has {d} column(s). Give a {d}×{d} matrix.")
    return array


def source_matrix(value: Any, d: int, name: str = "source") -> Floats:
    S = square_matrix(name, value, d)
    remedy = "Is it a factor L? Then give L.T @ L. If this is rounding, give (M + M.T) / 2."
    return symmetric_matrix(name, S, d, remedy, _asymmetry_of_rounding(S))


def _asymmetry_of_rounding(S: Floats) -> float:
    """An inverse in single precision is asymmetric by its rounding times its condition number.

    A factor L near the identity is well conditioned, so it is still refused.
    """
    root = np.sqrt(np.abs(np.diag(S)))
    with np.errstate(over="ignore"):
        single = (S.astype(np.float32) == S).all()
    if not single or not root.all() or (S == S.T).all():
        return ASYMMETRY
    condition = np.linalg.cond(S / np.outer(root, root))
    return float(min(ASYMMETRY * condition, MOST_ASYMMETRY))


def symmetric_matrix(name: str, value: Any, d: int, remedy: str, asymmetry: float = ASYMMETRY) -> Floats:
    """A (d, d) matrix, symmetrised if it is asymmetric by rounding alone."""
    S = square_matrix(name, value, d)
    root = np.sqrt(np.abs(np.diag(S)))
    allowed = asymmetry * np.maximum(np.outer(root, root), np.abs(S)) + 1e-13 * np.abs(S).max()
    wrong = np.argwhere(np.abs(S - S.T) > allowed)
    if len(wrong):
        a, b = wrong[0]
        raise InputError(
            f"{name} is not symmetric: {name}[{a}, {b}] is {S[a, b]} and {name}[{b}, {a}] is {S[b, a]}. "
            + remedy
        )
    return frozen((S + S.T) / 2)


def _objects(value: Any) -> NDArray[np.object_]:
    """An array of the items as they are. One that is too ragged for that has no axes."""
    try:
        return np.array(value, dtype=object)
    except ValueError:
        return np.empty((), dtype=object)


def items(name: str, value: Any, wanted: str) -> list[Any]:
    """What a list, an array or a generator holds."""
    if isinstance(value, str | bytes) or not np.iterable(value):
        raise InputError(f"{name} must be a list of {wanted}, not {value!r}.")
    return list(value)


def positive_numbers(name: str, value: Any) -> list[float]:
    """Finite floats above 0, from a list, an array or a generator."""
    listed = items(name, value, "numbers above 0")
    return [number(f"{name}[{k}]", item, positive=True) for k, item in enumerate(listed)]


def margin_pair(value: Any) -> tuple[float, float]:
    """(near, far), with near ≥ 0 and far > 0."""
    given = _objects(value)
    if given.shape != (2,):
        raise InputError(f"margins must be two numbers (near, far), not {value!r}.")
    near, far = given
    pair = number("margins[0] (near)", near, positive=False), number("margins[1] (far)", far, positive=True)
    refuse("margins", np.array(pair) > LARGEST_VALUE, np.array(pair), "its square overflows. Rescale it.")
    return pair


def _is_label(item: Any) -> bool:
    try:
        hash(item)
        return item is not None and bool(item == item) and item not in ("", b"", math.inf, -math.inf)
    except (TypeError, ValueError):  # Lists do not hash, and pandas' NA has no truth value.
        return False


def labels(y: Any, n: int) -> tuple[NDArray[Any], Indices, tuple[Any, ...]]:
    """The labels as given, their integer codes, and the class of each code."""
    if y is None:
        raise InputError("y is missing. Give one label for each row of X.")
    if np.ma.is_masked(y):
        refuse("y", np.ma.getmaskarray(y), y, "the label is missing. Drop the row or label it.")
    # A list goes through dtype=object, because NumPy would turn [1, "1"] into two equal strings.
    array = np.array(y) if hasattr(y, "dtype") else _objects(y)
    if array.shape not in ((n,), (n, 1)):
        raise InputError(f"y has shape {array.shape}, but X has {n} rows. Give one label for each row.")
    array = array.reshape(n)
    values = [item.item() if isinstance(item, np.generic) else item for item in array.tolist()]
    if any(isinstance(item, complex) for item in values):
        raise InputError("y is complex. Give labels as integers, real numbers or strings.")
    missing = np.array([not _is_label(item) for item in values])
    refuse("y", missing, array, "the label is missing or unusable. Drop the row or label it.")
    kinds = {type(item) for item in values}
    if array.dtype.kind == "O" and len(kinds) == 1 and kinds <= {bool, int, float, str}:
        plain = np.array(values)
        array = plain if plain.tolist() == values else array
    try:
        classes = tuple(sorted(set(values)))
    except TypeError:
        classes = tuple(dict.fromkeys(values))
    code = {label: k for k, label in enumerate(classes)}
    return frozen(array), frozen(np.array([code[item] for item in values], dtype=np.intp)), classes


def doubt_classes(y: Any) -> None:
    """Warn about numbers in the labels `y` that are probably not classes."""
    classes = labels(y, len(y))[2]
    if not all(isinstance(label, int | float) for label in classes):
        return
    count = len(classes)
    whole = all(label % 1 == 0 for label in classes)
    if count > FEW_CLASSES and (count == len(y) or (not whole and count > min(MANY_CLASSES, len(y) / 2))):
        message = (
            f"the labels have {count:,} different values in {len(y):,} rows, so they look like a "
            "measurement. Each value is taken as a class; group them into classes first."
        )
    elif whole and count > 2 and min(classes) == -1:
        message = (
            "the label -1 is taken as a class, though it often means unlabelled. If it does, leave those "
            "rows out; on the command line, --missing=-1 --drop-missing drops each row with a -1."
        )
    else:
        return
    warnings.warn(message, MhtlWarning, stacklevel=3)
