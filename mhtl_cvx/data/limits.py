"""The largest files that the readers take. Each is checked before the memory is spent."""

from __future__ import annotations

from mhtl_cvx.errors import InputError
from mhtl_cvx.limits import MAX_LISTED_ROWS

MIB = 2**20

MAX_FILE_BYTES = 256 * MIB
"""Room for `MAX_VALUES` numbers written out in full. It bounds the unpacked size of an archive too."""

MAX_VALUES = 10_000_000
"""The most rows that can be solved, times a thousand columns for PCA to reduce."""

MAX_FILE_ROWS = MAX_LISTED_ROWS
"""As many as can be solved with a list of pairs. Without one, rows may be dropped or sampled."""

SPARE_ROWS = 100
"""What a rough count of the rows may include beyond the data: titles and a header."""

MAX_FILE_COLUMNS = 100_000
"""Each column is checked in Python, and PCA records a weight for it in every component."""

MAX_VARIABLES = 1_000
"""Arrays in an NPZ or MAT file, or parts of a workbook."""

PIECE_VALUES = 2**20
PIECE_CHARACTERS = 4 * MIB
PIECE_ROWS = 50_000
"""A piece of a long file ends at one of these. As Python's objects, each comes to 100 MiB at most."""


class LimitError(InputError):
    """A file is too large to be read at once."""


def is_long(rows: int, values: int, size: int) -> bool:
    """Whether a file of `size` bytes is past the limits for reading it at once."""
    return rows > MAX_FILE_ROWS or values > MAX_VALUES or size > MAX_FILE_BYTES


def piece_rows(width: int) -> int:
    """How many rows of `width` numbers make a piece."""
    return max(1, min(PIECE_VALUES // max(width, 1), PIECE_ROWS))


def check_bytes(size: int, *, unpacked: bool = False) -> None:
    if size > MAX_FILE_BYTES:
        verb = "unpacks to" if unpacked else "holds"
        raise LimitError(
            f"the file {verb} more than the limit of {MAX_FILE_BYTES // MIB} MiB. "
            "Save only the rows and columns that you need."
        )


def check_count(count: int, limit: int, things: str) -> None:
    if count > limit:
        raise LimitError(
            f"the file holds more than the limit of {limit:,} {things}. Save only the part that you need."
        )


def check_shape(rows: int, columns: int, most_rows: int = MAX_FILE_ROWS) -> None:
    check_count(rows, most_rows, "rows")
    check_count(columns, MAX_FILE_COLUMNS, "columns")
    check_count(rows * columns, MAX_VALUES, "values")
