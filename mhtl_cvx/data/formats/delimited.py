"""Delimited text: finding the separator, and splitting lines into cells."""

from __future__ import annotations

import csv
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from mhtl_cvx.data import limits
from mhtl_cvx.data.cells import (
    COMMENT,
    FEWEST_SAMPLED_ROWS,
    HEADER_ROWS,
    PADDING,
    Text,
    is_number,
    is_value,
    sample_size,
)
from mhtl_cvx.data.limits import MAX_FILE_COLUMNS, MAX_VALUES, SPARE_ROWS, check_count
from mhtl_cvx.data.reading import Reading
from mhtl_cvx.data.table import Grid, Row, Table
from mhtl_cvx.errors import InputError

# Besides single characters, a separator may be a run of blanks.
SPACES, TABS, GAPS = "space", "tabs", "gaps"
RUNS = {SPACES: re.compile(r"[ \t]+"), TABS: re.compile(r"\t[ \t]*"), GAPS: re.compile(r"[ \t]{2,}|\t")}
NAMED = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": SPACES, " ": SPACES, "pipe": "|"}
DESCRIBED = {",": "comma", ";": "semicolon", "\t": "tab", TABS: "tab", SPACES: "space", GAPS: "space"}
ALTERNATIVES = {"\t": (TABS, SPACES), SPACES: (GAPS,)}
"""Where blanks align the columns, these may give rows of equal length."""

MARKS = (";", "\t", ",", "|")
"""In order of preference, where two find the same numbers."""

NUMBER_AND_MARK = re.compile(r"[-+]?[\d.]+[,;|]")
EXCEL_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*', re.IGNORECASE)
DECORATION = re.compile(r"```\w*|(?=.*(---|===))[-=+|: \t]+")
"""A code fence, or a rule under a header."""

WIDEST_PADDING = 16

LARGE_TEXT = 100_000
"""A shorter text is parsed in a moment, so its size can be checked exactly afterwards."""

Lines = Sequence[tuple[int, str]]


def numbered_lines(text: str, most_rows: int) -> list[tuple[int, str]]:
    """The lines of `text`, numbered from 1, without the empty rows that a spreadsheet leaves at the end."""
    end = text.find("\n", len(text.rstrip(PADDING + ",;")))
    text = text if end < 0 else text[:end]
    # Twice the rows, because some programs leave an empty line after each.
    check_count(text.count("\n") // 2 - SPARE_ROWS, most_rows, "rows")
    lines = text.split("\n")
    for line in lines:
        check_width(line)
    return list(enumerate(lines, start=1))


def read_delimited(lines: Lines, reading: Reading, suffix: str) -> Table:
    """The cells of `lines`. `suffix` ends the name of the format."""
    delimiter, lines = _find_delimiter(lines, reading)
    _check_size(lines, _sample(lines), delimiter, reading)

    def others() -> Iterator[Table]:
        for mark in ALTERNATIVES.get(delimiter, ()):
            try:
                rows = _split(lines, mark)
            except InputError:
                continue
            if not any(_has_glued_numbers(row.cells) for row in rows):
                yield _table(rows, mark, suffix, others)

    return _table(_split(lines, delimiter), delimiter, suffix, others)


def read_pieces(
    head: Lines, rest: Iterable[tuple[int, str]], reading: Reading, suffix: str
) -> Iterator[Table]:
    """The cells of a long text, a piece at a time. Its first lines, the `head`, settle the separator."""
    delimiter, head = _find_delimiter(head, reading)
    piece: list[Row] = []
    characters = 0
    for row in _rows(itertools.chain(head, rest), delimiter):
        piece.append(row)
        characters += len(row.cells) + len("".join(row.cells))
        if characters >= limits.PIECE_CHARACTERS or len(piece) >= limits.PIECE_ROWS:
            yield _table(piece, delimiter, suffix)
            piece = []
            characters = 0
    if piece:
        yield _table(piece, delimiter, suffix)


def _find_delimiter(lines: Lines, reading: Reading) -> tuple[str, Lines]:
    """The separator, and `lines` without Excel's hint of it."""
    given = _given_delimiter(reading.delimiter)
    if hint := EXCEL_HINT.fullmatch(lines[0][1]):
        given = given or _given_delimiter(hint[1])
        lines = lines[1:]
    if given:
        return given, lines
    sample = _sample(lines)
    likely = _sniff(sample)
    if not reading.identifiers:
        return likely, lines

    def known_cells(mark: str) -> int:
        return sum(cell in reading.identifiers for cell in _sampled_cells(sample, mark))

    return max((likely, *MARKS, SPACES), key=known_cells), lines


def _table(rows: list[Row], mark: str, suffix: str, others: Callable[[], Iterable[Table]] = tuple) -> Table:
    separator = " " if mark in (SPACES, GAPS) else mark
    kind = f"{DESCRIBED.get(mark, repr(mark))}-separated text{suffix}"
    return Table(kind, Grid(rows, separator, others=others))


def _given_delimiter(given: str | None) -> str | None:
    if given is None or given in NAMED:
        return NAMED.get(given or "")
    if len(given) != 1 or given in '"\n\r\0':
        raise InputError(f"--delimiter must be comma, semicolon, tab, space or one character, not {given!r}.")
    return given


def check_width(line: str) -> None:
    """Refuse a line that has too many columns, whatever splits it. Aligned columns take many spaces."""
    if len(line) > MAX_FILE_COLUMNS:
        fewest = max(sum(map(line.count, MARKS)) // 2, line.count(" ") // WIDEST_PADDING)
        check_count(fewest, MAX_FILE_COLUMNS, "columns")


def _sample(lines: Lines) -> Lines:
    """The last lines that hold a digit; or in a table of words, the last that hold a separator."""
    last = [pair for pair in lines[-sample_size(1) :] if pair[1].strip() and not COMMENT.match(pair[1])]
    worded = [pair for pair in last if not re.search(r"\d", pair[1]) and any(map(pair[1].count, MARKS))]
    if len(worded) > max(len(last) // 2, HEADER_ROWS) and not re.search(r"\d", last[-1][1]):
        return worded[-FEWEST_SAMPLED_ROWS:]
    with_digits = (pair for pair in reversed(lines) if re.search(r"\d", pair[1]))
    found = list(itertools.islice(with_digits, sample_size(1)))
    found = [pair for pair in found if not COMMENT.match(pair[1])] or found
    return found[: sample_size(len(found[0][1]) // 4)] if found else lines[-1:]


def _sampled_cells(sample: Lines, delimiter: str) -> list[str]:
    return [cell for _, line in sample for cell in _split_line(line, delimiter, iter(()))[0]]


def _sniff(sample: Lines) -> str:
    """The separator that leaves the most digits in cells that are numbers."""
    present = [mark for mark in MARKS if any(mark in line for _, line in sample)]
    if not present:
        return SPACES
    scores = {mark: [_digits(line, mark) for _, line in sample] for mark in present}
    best = max(present, key=lambda mark: sum(scores[mark]))
    if not any(scores[best]):  # Perhaps a table of words, of which one may end in a number.
        most = max(present, key=lambda mark: min(line.count(mark) for _, line in sample))
        if len(_sampled_cells(sample, most)) > len(_sampled_cells(sample, SPACES)):
            return most
    if best == "\t" and not _has_glued_numbers(_sampled_cells(sample, best)) and any(scores[best]):
        return best  # Spaces would win by splitting a label such as "class 1".
    # Spaces find the numbers in a title too, so they must win line by line.
    pairs = [(_digits(line, SPACES), score) for (_, line), score in zip(sample, scores[best], strict=True)]
    wins = sum(spaced > score for spaced, score in pairs)
    return SPACES if 2 * wins > sum(map(any, pairs)) or (best == "\t" and wins) else best


def _digits(line: str, delimiter: str) -> int:
    cells = _sampled_cells([(0, line)], delimiter)
    if delimiter == SPACES and any(NUMBER_AND_MARK.match(cell) and not is_number(cell) for cell in cells):
        return 0
    return sum(character.isalnum() for cell in filter(is_value, cells) for character in cell)


def _has_glued_numbers(cells: list[str]) -> bool:
    """Whether a cell is several numbers with blanks between."""
    return any(
        " " in cell and not is_number(cell) and all(map(is_number, cell.split()[:2])) for cell in cells
    )


def _check_size(lines: Lines, sample: Lines, delimiter: str, reading: Reading) -> None:
    if sum(len(line) for _, line in lines) < LARGE_TEXT:
        return
    rows = sum(1 for _, line in lines if line.strip(PADDING + ",;") and not COMMENT.match(line))
    cells = _sampled_cells(sample, delimiter)
    check_count(rows * (len(cells) // len(sample) - 1), MAX_VALUES, "values")
    if reading.check_size:
        numbers = sum(map(is_number, cells))
        reading.check_size(rows, numbers // len(sample) - (numbers == len(cells)))


def _split(lines: Lines, delimiter: str) -> list[Row]:
    rows = []
    values = 0
    for row in _rows(lines, delimiter):
        values += len(row.cells)
        check_count(values, 2 * MAX_VALUES, "cells")
        rows.append(row)
    return rows


def _rows(lines: Iterable[tuple[int, str]], delimiter: str) -> Iterator[Row]:
    """The rows that are not empty."""
    remaining = iter(lines)
    for number, line in remaining:
        if DECORATION.fullmatch(line):
            continue
        following = iter(()) if COMMENT.match(line) else (text for _, text in remaining)
        cells, continued = _split_line(line, delimiter, following)
        if continued and _swallowed_rows(cells, delimiter):
            raise InputError(f"line {number} opens a quotation mark that it does not close. Mend the line.")
        if any(cells):
            yield Row(number, cells, quoted=line.lstrip(PADDING)[:1] in ('"', "'"))


def _split_line(line: str, delimiter: str, following: Iterator[str]) -> tuple[list[str], bool]:
    """The cells of a line, and whether a quoted cell ran on into the lines `following`."""
    run = RUNS.get(delimiter)
    continued = False
    if '"' not in line:
        cells = run.split(line.strip(PADDING)) if run else line.split(delimiter)
    else:
        if run:
            line = run.sub(" " if delimiter == SPACES else "\t", line.strip(PADDING))
            delimiter = " " if delimiter == SPACES else "\t"
        texts = (text + "\n" for text in itertools.chain([line], following))
        reader = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
        try:
            cells = next(reader, [""])
        except csv.Error:
            raise InputError(
                "a quotation mark is never closed, or a cell is far too long. Mend it."
            ) from None
        continued = reader.line_num > 1
    cells = [cell.strip(PADDING) for cell in cells]
    if '"' in line:
        in_quotes = set(line.split('"')[1::2])
        cells = [Text(cell) if cell in in_quotes else cell for cell in cells]
    if "'" in line:
        cells = [Text(cell[1:-1]) if len(cell) > 1 and cell[0] == cell[-1] == "'" else cell for cell in cells]
    return cells, continued


def _swallowed_rows(cells: list[str], delimiter: str) -> bool:
    """Whether a cell of several lines holds what looks like a row of data."""
    pieces = (piece for cell in cells if "\n" in cell and not is_value(cell) for piece in cell.split("\n"))
    rows = (_split_line(piece.replace('"', ""), delimiter, iter(()))[0] for piece in pieces)
    return any(len(row) > 1 and 2 * sum(map(is_number, row)) >= len(row) for row in rows)
