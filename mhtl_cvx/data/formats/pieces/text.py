"""A long delimited text, some lines at a time."""

from __future__ import annotations

import contextlib
import io
import itertools
import re
from collections.abc import Generator, Iterator

from mhtl_cvx.data import limits
from mhtl_cvx.data.cells import PADDING
from mhtl_cvx.data.formats import arff, delimited, libsvm
from mhtl_cvx.data.formats.opening import (
    opened,
    unknown_encoding,
)
from mhtl_cvx.data.formats.word_vectors import refuse_word_vectors
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Table
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

SPACED_NUMBER = re.compile(r"\s[-+.\d]")

HEAD_LINES = 300
"""The format and the separator of a text are told from this many lines. That is past any title."""


def _lines(path: PathLike, encoding: str, errors: str = "strict") -> Generator[tuple[int, str], None, None]:
    with opened(path) as stream:
        try:
            text = io.TextIOWrapper(stream, encoding, errors)
        except LookupError:
            raise unknown_encoding(encoding) from None
        with text:
            for number in itertools.count(1):
                try:
                    line = text.readline(limits.MAX_FILE_BYTES + 1)
                except UnicodeError as error:
                    raise InputError(
                        f"the file is not valid {encoding} ({error}). Give --encoding."
                    ) from None
                if not line:
                    return
                limits.check_bytes(len(line))
                delimited.check_width(line)
                yield number, line.removesuffix("\n").lstrip("\ufeff")


def is_long(path: PathLike, size: int, encoding: str) -> bool:
    """Whether the text is delimited and, by a rough count that stops at the limits, past them."""
    if not limits.is_long(size, size, size):  # Each row and each value takes a byte.
        return False
    with contextlib.closing(_lines(path, encoding, "replace")) as lines:
        head = list(itertools.islice(lines, HEAD_LINES))
        if arff.is_arff(head) or libsvm.is_libsvm(head):
            return False
        rows = 0
        values = 0
        for _, line in itertools.chain(head, lines):
            if line.strip(PADDING + ",;"):
                rows += 1
                values += 1 + max(len(SPACED_NUMBER.findall(line)), *map(line.count, delimited.MARKS))
            if limits.is_long(rows, values, size):
                return True
    return False


def tables(path: PathLike, encoding: str, reading: Reading) -> Iterator[Table]:
    with contextlib.closing(_lines(path, encoding)) as lines:
        head = list(itertools.islice(lines, HEAD_LINES))
        refuse_word_vectors(head, path)
        suffix = f", {encoding}" if encoding != "utf-8" else ""
        yield from delimited.read_pieces(head, _without_quote_words(lines, path), reading, suffix)


def _without_quote_words(lines: Iterator[tuple[int, str]], path: PathLike) -> Iterator[tuple[int, str]]:
    for line in lines:
        refuse_word_vectors([line], path)
        yield line
