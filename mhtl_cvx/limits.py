"""The largest problems that the package takes on."""

from __future__ import annotations

from mhtl_cvx.errors import InputError

MAX_ROWS = 10_000
"""Every proof visits all n²/2 pairs, and the rules hold one number for each."""

MAX_COLUMNS = 100
"""Up to d(d+1)/2 pairs sit on their margins, and a Newton step costs the cube of that."""

WIDEST_PROBLEM = 1024
"""Up to here `from_rules` poses a problem even if `solve` refuses it: its d × d matrices cost little."""

FULL_MODEL_BYTES = 8 * 2**30
"""The most memory that method="full" may be expected to need."""


def model_bytes(pairs: int, d: int) -> int:
    """An estimate: CVXPY and the solver keep copies of pairs × d² numbers, and Clarabel a d⁴ block."""
    return pairs * (120 * d * d + 1500) + 30 * d**4


def check_full_model(n: int, d: int) -> None:
    """Refuse a model with one slack for every pair that would not fit in memory."""
    size = model_bytes(n * (n - 1) // 2, d)
    if size > FULL_MODEL_BYTES:
        raise InputError(
            f"The full model would need about {size / 2**30:,.0f} GiB for {n:,} rows and {d} columns, and "
            f"the limit is {FULL_MODEL_BYTES // 2**30} GiB. Solve with method='auto' (--method auto), "
            "which proves the same bounds."
        )


def check_width(d: int) -> None:
    """Refuse, before any d × d matrix is made, data that are far too wide."""
    if d > WIDEST_PROBLEM:
        check_size(2, d)


def check_size(n: int, d: int = 1) -> None:
    """Refuse data with more than `MAX_ROWS` rows or `MAX_COLUMNS` columns."""
    if n > MAX_ROWS:
        raise InputError(
            f"X has {n:,} rows, and the limit is {MAX_ROWS:,}. Solve on a random sample of the rows "
            f"(--subsample {MAX_ROWS} on the command line)."
        )
    if d > MAX_COLUMNS:
        raise InputError(
            f"X has {d:,} columns, and the limit is {MAX_COLUMNS}. Reduce them first, for example by PCA "
            "(--pca 20 on the command line)."
        )
