"""What the user says about how a file is to be read."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from mhtl_cvx.data.limits import MAX_FILE_ROWS
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike


@dataclass(frozen=True)
class Reading:
    """None means "work it out"."""

    content: Literal["data", "labels", "matrix", "list"] = "data"
    """What the file holds. A list is one of pairs or of triplets."""
    label: str | None = None
    identifier: str | None = None
    """The column or variable of `--id`. In a file beside DATA, the name that it has in DATA."""
    identifiers: Collection[str] = ()
    """Those of DATA, if this file names its rows by them."""
    headings: tuple[str, ...] = ()
    """Other names that the header is expected to have."""
    features: str | None = None
    sheet: str | None = None
    header: bool | None = None
    comments: bool | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] | None = None
    transpose: bool = False
    labelled: bool = True
    """Whether to look for a variable of labels."""
    width: int | None = None
    """How many features are expected."""
    data_rows: int | None = None
    """How many rows DATA has, if this file labels them or lists them."""
    most_rows: int = MAX_FILE_ROWS
    check_size: Callable[[int, int], None] | None = None
    """Told roughly how many rows and features there are, before the slow work of reading them."""

    @property
    def takes_options(self) -> bool:
        """Whether options such as --decimal reach this file, so that a message may advise them."""
        return self.content in ("data", "labels")

    def expects(self, cell: str) -> bool:
        """Whether `cell` is a name that the header is expected to have."""
        return any(name and name.casefold() == cell.casefold() for name in (self.identifier, *self.headings))

    def of_part(self, file: str, part: str | None) -> Reading:
        """For the sheet or the variable `part` of `file`."""
        workbook = file.lower().endswith((".xlsx", ".xlsm"))
        return replace(self, sheet=part if workbook else None, features=None if workbook else part)


def split_part(path: PathLike) -> tuple[str, str | None]:
    """The file, and the variable or sheet, of "FILE:PART". A file that exists is never split."""
    whole = os.fspath(path)
    file, colon, part = whole.rpartition(":")
    return (file, part) if colon and not os.path.exists(whole) and os.path.isfile(file) else (whole, None)


def base_name(path: PathLike) -> str:
    """The name of a file without its folder, as JSON can hold it."""
    return os.path.basename(path).encode(errors="replace").decode()


@contextlib.contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Put the file's name in front of the errors about it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error.__cause__
