"""The largest problems that the package takes on."""

from __future__ import annotations

from mhtl_cvx.errors import InputError

MAX_ROWS = 10_000
"""Every proof visits all n²/2 pairs, and the rules hold one number for each."""

MAX_COLUMNS = 100
"""Up to d(d+1)/2 pairs sit on their margins, and a Newton step costs the cube of that."""

MAX_LISTED_ROWS, MAX_LISTED_ENTRIES, MAX_LISTED_PAIRS = 100_000, 2_000_000, 1_000_000
"""With a list of pairs: the rows, the rows times the columns, and the pairs."""

WIDEST_PROBLEM = 1024
"""Up to here `from_rules` poses a problem even if `solve` refuses it: its d × d matrices cost little."""

FULL_MODEL_BYTES = 8 * 2**30
"""The most memory that method="full" may be expected to need."""


def model_bytes(pairs: int, d: int) -> int:
    """An estimate: CVXPY and the solver keep copies of pairs × d² numbers, and Clarabel a d⁴ block."""
    return pairs * (120 * d * d + 1500) + 30 * d**4


def check_full_model(pairs: int, d: int) -> None:
    """Refuse a model with one slack for every pair that would not fit in memory."""
    size = model_bytes(pairs, d)
    if size > FULL_MODEL_BYTES:
        raise InputError(
            f"The full model would need about {size / 2**30:,.0f} GiB for {pairs:,} pairs and {d} columns, "
            f"and the limit is {FULL_MODEL_BYTES // 2**30} GiB. Solve with method='auto' (--method auto), "
            "which proves the same bounds."
        )


def check_list_size(n: int, d: int, pairs: int) -> None:
    """Refuse a list of pairs that is too long, or is over too large an X."""
    check_size(2, d)
    most = min(MAX_LISTED_ROWS, MAX_LISTED_ENTRIES // d)
    if n > most:
        raise InputError(
            f"X has {n:,} rows, and with a list of pairs and {d} column(s) the limit is {most:,}. Keep only "
            "the rows that the pairs name, or fewer pairs."
        )
    if pairs > MAX_LISTED_PAIRS:
        raise InputError(
            f"There are {pairs:,} pairs, and the limit is {MAX_LISTED_PAIRS:,}. Solve on a sample of them."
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
