"""The largest problems that the package takes on."""

from __future__ import annotations

from mhtl_cvx.errors import InputError

MAX_ROWS = 10_000
"""Every proof visits all n²/2 pairs, and the rules hold one number for each."""

MAX_COLUMNS = 1024
"""Each step costs an eigendecomposition of order d, and a certificate holds several d × d matrices."""

MAX_ENTRIES = 1_000_000
"""The rows times the columns, for all pairs."""

MAX_LISTED_ROWS, MAX_LISTED_ENTRIES, MAX_LISTED_PAIRS = 100_000, 2_000_000, 1_000_000
"""With a list of pairs: the rows, the rows times the columns, and the pairs."""

MAX_TRIPLETS = 50_000_000
"""Those behind target pairs. Every proof visits them all."""

MAX_WITH_EVERY_ALPHA = 500_000
"""The terms of a problem whose certificate has to list the α of each."""

MAX_NARROW_COLUMNS = 100
"""For the parts of a problem that only the interior-point method takes, with a step that costs d⁶."""

MAX_CONSTRAINTS = 100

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
            f"and the limit is {FULL_MODEL_BYTES // 2**30} GiB. Give fewer rows, or use solve with "
            "method='auto' (--method auto), which proves the same bounds."
        )


def check_size(n: int, d: int = 1) -> None:
    """Refuse data that are too large for all pairs."""
    if n > MAX_ROWS:
        raise InputError(
            f"X has {n:,} rows, and the limit is {MAX_ROWS:,}. Solve on a random sample of the rows "
            f"(--subsample {min(MAX_ROWS, MAX_ENTRIES // min(d, MAX_COLUMNS))} on the command line)."
        )
    check_width(n, d)
    if n * d > MAX_ENTRIES:
        raise InputError(
            f"X has {n:,} rows of {d:,} columns, and the limit is {MAX_ENTRIES:,} values. Solve on a random "
            f"sample of the rows (--subsample {MAX_ENTRIES // d}), or on fewer columns. "
            + _pca_advice(n, MAX_ENTRIES)
        )


def check_list_size(n: int, d: int, count: int, name: str = "pairs") -> None:
    """Refuse a list of pairs, or of what `name` says, that is too long, or is over too large an X."""
    check_width(n, d, listed=True)
    most = min(MAX_LISTED_ROWS, MAX_LISTED_ENTRIES // d)
    if n > most:
        raise InputError(
            f"X has {n:,} rows, and with a list of {name} and {d} column(s) the limit is {most:,}. Keep only "
            f"the rows that the {name} name, or fewer {name}."
        )
    if count > MAX_LISTED_PAIRS:
        raise InputError(
            f"There are {count:,} {name}, and the limit is {MAX_LISTED_PAIRS:,}. Solve on a sample of them."
        )


def check_triplets(count: int) -> None:
    """Refuse target pairs that stand for too many triplets."""
    if count > MAX_TRIPLETS:
        raise InputError(
            f"The targets stand for {count:,} triplets, and the limit is {MAX_TRIPLETS:,}. Take fewer "
            "targets for each row (--targets K), or a sample of the rows (--subsample N)."
        )


def check_narrow(d: int, part: str) -> None:
    """Refuse too many columns for this part of a problem."""
    if d > MAX_NARROW_COLUMNS:
        raise InputError(
            f"X has {d:,} columns, and with {part} the limit is {MAX_NARROW_COLUMNS}. Reduce them by PCA "
            f"(--pca {MAX_NARROW_COLUMNS} on the command line), or do without {part}."
        )


def check_every_alpha(count: int, parts: str) -> None:
    """Refuse more terms than a certificate can list."""
    if count > MAX_WITH_EVERY_ALPHA:
        raise InputError(
            f"There are {count:,} terms. With {parts} a certificate lists each of them, so the limit is "
            f"{MAX_WITH_EVERY_ALPHA:,}. Take a sample of the rows (--subsample N) or of the terms, or choose "
            "another loss."
        )


def check_width(n: int, d: int, *, listed: bool = False) -> None:
    """Refuse too many columns. Whatever makes a d × d matrix does this first."""
    if d > MAX_COLUMNS:
        advice = _pca_advice(n, MAX_LISTED_ENTRIES if listed else MAX_ENTRIES)
        raise InputError(f"X has {d:,} columns, and the limit is {MAX_COLUMNS:,}. {advice}")


def _pca_advice(n: int, entries: int) -> str:
    most = max(1, min(n - 1, MAX_COLUMNS, entries // max(n, 1)))
    option = f"(--pca {most} on the command line)"
    lossless = f"PCA to {n - 1:,} column(s) keeps every difference between the {n:,} rows"
    if most == n - 1:
        return f"{lossless} {option}."
    if 0 < n - 1 <= MAX_COLUMNS:
        return f"{lossless}, but so many rows may have only {most:,} {option}."
    return f"PCA can reduce them to the {most:,} that {n:,} rows may have {option}."
