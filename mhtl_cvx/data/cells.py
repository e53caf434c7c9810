"""What one cell of text says: a number, a missing value, a date or a word."""

from __future__ import annotations

import functools
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mhtl_cvx.data.list_cells import is_bracketed

PADDING = " \t\n\0\xa0\u2009\u202f\u3000\u200b\u200e\u200f\ufeff"
"""Invisible characters round a value."""

MISSING_LABELS = frozenset(
    {"", "?", "na", "n/a", "n.a.", "nan", "-nan", "<na>", "null", "\\n", "<missing>", "<undefined>"}
    | {"#n/a", "#na", "#nv", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
MISSING_NUMBERS = MISSING_LABELS | {"none", "missing", "-", "--", "–", "—", "."}
"""Among numbers these mean "no value" too. Among labels they are classes, such as + and -."""

COMMENT = re.compile(r"(#+|%+|//)\s*")

TRUTH_VALUES = {"true": 1.0, "false": 0.0}
INFINITY = re.compile(r"[+-]?(inf|infinity|∞)", re.IGNORECASE | re.ASCII)
DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}"
    r"|\d\d?[- ][A-Za-z]{3}[- ]\d{2,4}|\d\d?:\d\d)([T :].*)?"
)

LONGEST_NUMBER = 1_100
"""The exact decimal expansion of any double fits."""

SHOWN_CHARACTERS, SHOWN_LINES, SHOWN_VALUES = 40, 5, 15

HEADER_ROWS = 3
"""The names are in one of this many rows above the data. The others hold groups or units."""

SAMPLED_ROWS = 200
SAMPLED_CELLS = 10_000
FEWEST_SAMPLED_ROWS = 12
"""The shape of a table is judged from its last rows, far from any title."""


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    whole = rf"[1-9]\d{{0,2}}(?:[{group} '’]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}(?=\.|$)|\d*"
    return re.compile(
        rf"(?P<sign>[+-]?)(?P<before>[$€£¥]?) ?(?P<inner>-?)(?P<whole>{whole})(?:{decimal})?"
        r"(?:(?:[eE]|[dD](?=[+-]))(?P<power>[+-]?\d+))? ?(?P<after>[%$€£¥]?)",
        re.ASCII,
    )


# "1." is a number, as NumPy prints it. "1," is a number and a separator.
WITH_POINT = _grammar(r"\.(?P<fraction>\d*)", ",")
WITH_COMMA = _grammar(r",(?P<fraction>\d+)", ".")
PLAIN_FORMS = str.maketrans("０１２３４５６７８９．，＋－−–\xa0\u2009\u202f", "0123456789.,+---   ")


class Stored(str):
    """A number that a workbook stored as a number, so that no decimal mark is in question."""


class Missing(str):
    """A cell that the file or the user declares to have no value, whatever its text."""

    why = ""


class Text(str):
    """A cell that the file marks as text, by quotes or by its type, even if it reads as a number."""


class Identifier(str):
    """A cell that names a row of DATA, in a file beside it."""


class Number(NamedTuple):
    """A cell's value if the decimal mark is a point, and if it is a comma; None where it cannot be."""

    point: float | None
    comma: float | None
    unit: str = ""


def read_number(cell: str) -> Number | None:
    """The ways to read `cell` as a number, or None if there is none."""
    return None if len(cell) > LONGEST_NUMBER else _read_number(cell)


@functools.lru_cache(maxsize=2**16, typed=True)
def _read_number(cell: str) -> Number | None:
    if isinstance(cell, Missing):
        return None
    if isinstance(cell, Stored) or INFINITY.fullmatch(cell):
        value = float(cell.replace("∞", "inf"))
        return Number(value, value)
    if cell.lower() in TRUTH_VALUES:
        return Number(TRUTH_VALUES[cell.lower()], TRUTH_VALUES[cell.lower()], "true or false")
    plain = cell.translate(PLAIN_FORMS)
    point, comma = WITH_POINT.fullmatch(plain), WITH_COMMA.fullmatch(plain)
    values = _value(point), _value(comma)
    match = point or comma
    if match is None or values == (None, None):
        return None
    return Number(*values, match["before"] + match["after"])


def _value(match: re.Match[str] | None) -> float | None:
    if match is None or not (match["whole"] or match["fraction"]) or (match["sign"] and match["inner"]):
        return None
    whole = re.sub(r"\D", "", match["whole"])
    # Moving the exponent, not dividing, gives 12.3% the very double that 0.123 has.
    power = int(match["power"] or 0) - (2 if match["after"] == "%" else 0)
    return float(f"{match['sign']}{match['inner']}0{whole}.{match['fraction'] or 0}e{power}")


def is_number(cell: str) -> bool:
    return read_number(cell) is not None


def is_value(cell: str) -> bool:
    """Whether `cell` belongs in a row of data, and not in a header or a title."""
    return isinstance(cell, Identifier) or is_number(cell) or is_bracketed(cell)


def is_missing(cell: str) -> bool:
    return isinstance(cell, Missing) or cell.lower() in MISSING_NUMBERS


def is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_value(cell)


def counts_up(cells: list[str], *, starts: tuple[int, ...] = (0, 1)) -> bool:
    """Whether the cells are 0, 1, 2, … or 1, 2, 3, …: the names that programs give when there are none."""
    return any(cells == [str(start + k) for k in range(len(cells))] for start in starts)


def sample_size(width: int) -> int:
    return max(FEWEST_SAMPLED_ROWS, min(SAMPLED_ROWS, SAMPLED_CELLS // max(width, 1)))


def canonical(text: str) -> str:
    """`text` with accents composed, so that what looks the same is the same."""
    return unicodedata.normalize("NFC", text)


def places_among(values: Iterable[Any], known: Iterable[Any]) -> np.ndarray:
    """Where each of `values` is among the `known` classes or categories, or −1.

    They are compared as text, and else as numbers: 1, 1.0 and "1" stand for the only one that spells 1.
    """

    def text(value: Any) -> str:
        return canonical(str(value).strip(PADDING))

    def number(cell: str) -> float | None:
        found = read_number(cell)
        return found.point if found and abs(found.point or 0) < 2**53 else None

    places: dict[str | float | None, int] = {}
    for k, name in enumerate(map(text, known)):
        for key in (name, number(name)):
            places[key] = -1 if key in places else k
    places[None] = -1
    return np.array([places.get(cell, places.get(number(cell), -1)) for cell in map(text, values)], dtype=int)


def same_number(texts: Iterable[str]) -> tuple[str, str] | None:
    """Two of `texts` that differ and are the same number, such as 0117 and 117, if there are any."""
    first: dict[float, str] = {}
    for text in texts:
        number = read_number(text)
        if number and number.point is not None and first.setdefault(number.point, text) != text:
            return first[number.point], text
    return None


def quoted(cell: str) -> str:
    """`cell` as a message shows it."""
    return repr(cell[:SHOWN_CHARACTERS] + "…" * (len(cell) > SHOWN_CHARACTERS))


def listed(values: Sequence[Any]) -> str:
    """Some names, classes or categories, as a message shows them."""
    shown = ", ".join(quoted(str(value)) for value in values[:SHOWN_VALUES])
    return shown + ", …" * (len(values) > SHOWN_VALUES)


def numbered(numbers: Sequence[int], thing: str = "line") -> str:
    """Some lines or columns, as a message names them."""
    more = f" and {len(numbers) - SHOWN_LINES:,} more" * (len(numbers) > SHOWN_LINES)
    return f"{thing}{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:SHOWN_LINES]))}{more}"


def skipped_comments(lines: Sequence[int]) -> tuple[str, ...]:
    """The remark about comments that could be rows, if there are any."""
    return (f"{numbered(lines)} could be data, skipped as comments",) if lines else ()


def spell(value: float) -> str:
    """A stored number as text, with every digit."""
    return (
        str(int(value))
        if math.isfinite(value) and value == int(value) and abs(value) < 2**53
        else repr(value)
    )
