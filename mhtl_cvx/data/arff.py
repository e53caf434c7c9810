"""Weka's ARFF. SciPy's reader takes neither string attributes nor sparse rows, and names no lines."""

from __future__ import annotations

import re
from typing import NamedTuple

from mhtl_cvx.data.cells import canonical, quoted
from mhtl_cvx.data.delimited import Lines
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.numbers import read_columns
from mhtl_cvx.data.table import Table
from mhtl_cvx.errors import InputError

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
TOKEN = re.compile(rf"{QUOTED}|%.*|,|[^\s,%]+")


class _Attribute(NamedTuple):
    name: str
    omitted: str
    """The value that a sparse row means by leaving it out."""


def is_arff(lines: Lines) -> bool:
    first = next((line.strip() for _, line in lines if line.strip()[:1] not in ("", "%", "#")), "")
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(lines: Lines) -> Table:
    """The table of an ARFF file, dense or sparse."""
    content = [(number, line.strip()) for number, line in lines if line.strip()[:1] not in ("", "%")]
    start = next((k for k, (_, line) in enumerate(content) if line.lower().startswith("@data")), len(content))
    attributes = [_attribute(*pair) for pair in content[:start] if pair[1].lower().startswith("@attribute")]
    body = content[start + 1 :]
    if not attributes or not body:
        raise InputError("this ARFF file needs @attribute lines, then @data, then the rows.")
    check_shape(len(body), len(attributes))
    by_column = zip(*(_row(number, line, attributes) for number, line in body), strict=True)
    texts = [(k + 1, attributes[k].name, cells) for k, cells in enumerate(by_column)]
    return Table(read_columns(texts, decimal="point")[0], [number for number, _ in body], "ARFF")


def _attribute(number: int, line: str) -> _Attribute:
    match = ATTRIBUTE.fullmatch(line)
    if match is None or match[2].lower().startswith("relational"):
        raise InputError(
            f"line {number}: {quoted(line)} is not a numeric, nominal, string or date attribute."
        )
    name, kind = canonical(_unquoted(match[1])), match[2]
    if kind.startswith("{"):
        return _Attribute(name, _values(kind[1:].rpartition("}")[0])[0])
    return _Attribute(name, "?" if kind.lower().startswith(("string", "date")) else "0")


def _row(number: int, line: str, attributes: list[_Attribute]) -> list[str]:
    if line.startswith("{"):
        return _sparse_row(number, line, attributes)
    cells = _values(line)
    if len(cells) == 1:
        cells = [_unquoted(token) for token in _fields(line)[0]] or cells
    if len(cells) == len(attributes) + 1 and not cells[-1]:
        cells.pop()
    if len(cells) != len(attributes):
        raise InputError(
            f"line {number} has {len(cells)} values, but there are {len(attributes)} attributes. "
            "Mend the line; weights on rows are not supported."
        )
    return cells


def _sparse_row(number: int, line: str, attributes: list[_Attribute]) -> list[str]:
    inside, brace, after = line[1:].rpartition("}")
    entries = [tokens for tokens in _fields(inside) if tokens]
    positions = [int(t[0]) if len(t) == 2 and re.fullmatch("[0-9]{1,9}", t[0]) else -1 for t in entries]
    in_range = all(0 <= position < len(attributes) for position in positions)
    if not brace or any(_fields(after)) or not in_range or len(set(positions)) < len(positions):
        raise InputError(
            f"line {number} is not a sparse row such as {{0 1.5, 3 yes}}, with each position from 0 to "
            f"{len(attributes) - 1} at most once. Mend the line; weights on rows are not supported."
        )
    cells = [attribute.omitted for attribute in attributes]
    for position, (_, value) in zip(positions, entries, strict=True):
        cells[position] = _unquoted(value)
    return cells


def _fields(text: str) -> list[list[str]]:
    """The tokens between commas, up to a comment."""
    fields: list[list[str]] = [[]]
    for token in TOKEN.findall(text):
        if token == ",":
            fields.append([])
        elif not token.startswith("%"):
            fields[-1].append(token)
    return fields


def _values(text: str) -> list[str]:
    # Two tokens stay apart by a tab, so that "1 234" is never read as one number.
    return ["\t".join(map(_unquoted, tokens)) for tokens in _fields(text)]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", token[1:-1]).strip()
    return token
