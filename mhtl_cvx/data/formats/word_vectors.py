"""The text files of word2vec and GloVe. Their words have no quotes round them, so a word may be a quote."""

from __future__ import annotations

import os
import re
import shlex

from mhtl_cvx.data.cells import is_number
from mhtl_cvx.data.formats.delimited import Lines
from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike

COUNTS = re.compile(r"\s*\d+ (\d{1,6})\s*")
"""word2vec's first line: how many words there are, and how many numbers each has."""

OPENING_QUOTE = re.compile(r'"[^"\s\[({]*+((?: [-+.\deE]++){2,})\s*')

CONVERT = (
    "import csv, sys; csv.writer(open('vectors.csv', 'x', newline='', encoding='utf-8'), quoting=1)"
    ".writerows(row for line in open(sys.argv[1], encoding='utf-8') "
    "if len(row := line.rstrip().rsplit(' ', {d})) > 2)"
)
"""It quotes every cell, passes over a line of counts, and replaces no file."""


def refuse_word_vectors(lines: Lines, path: PathLike) -> None:
    """Refuse such a file if it cannot be read as a table, with a command that converts it."""
    if found := _count_line(lines) or _opening_quote(lines):
        cause, d = found
        raise InputError(
            f"{cause}. Convert the file to vectors.csv, whose column 1 holds the words:\n"
            f'  python -c "{CONVERT.format(d=d)}" {shlex.quote(os.fspath(path))}'
        )


def _count_line(lines: Lines) -> tuple[str, int] | None:
    counts = COUNTS.fullmatch(lines[0][1])
    if counts is None or len(lines) < 2:
        return None
    d = int(counts[1])
    cells = lines[1][1].split()
    if d < 2 or len(cells) != d + 1 or not all(map(is_number, cells[1:])):
        return None
    if all(is_number(cell) for _, line in lines for cell in line.split(maxsplit=1)[:1]):
        return None  # No words: a matrix or a list below its size.
    return "line 1 counts the words and their numbers, as in a file of word2vec or fastText", d


def _opening_quote(lines: Lines) -> tuple[str, int] | None:
    for number, line in lines:
        if match := OPENING_QUOTE.fullmatch(line):
            cause = f"line {number} begins with a quotation mark that is part of a word, as in GloVe's files"
            return cause, len(match[1].split())
    return None
