"""The largest problems that the package takes on."""

from __future__ import annotations

from mhtl_cvx.errors import InputError

MAX_ROWS = 10_000
"""Every proof visits all n²/2 pairs, and the rules hold one number for each."""

MAX_COLUMNS = 100
"""Up to d(d+1)/2 pairs sit on their margins, and a Newton step costs the cube of that."""


def check_size(n: int, d: int = 1) -> None:
    """Refuse data with more than `MAX_ROWS` rows or `MAX_COLUMNS` columns."""
    if n > MAX_ROWS:
        raise InputError(
            f"X has {n:,} rows, and the limit is {MAX_ROWS:,}. Solve on a random sample of the rows."
        )
    if d > MAX_COLUMNS:
        raise InputError(
            f"X has {d:,} columns, and the limit is {MAX_COLUMNS}. Reduce them first, for example by PCA "
            "(--pca 20 on the command line)."
        )
