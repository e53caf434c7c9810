"""Weka's ARFF, and KEEL's dialect of it.

SciPy's reader takes neither string attributes nor sparse rows, and names no lines.
"""

from __future__ import annotations

import re

from mhtl_cvx.data.cells import Missing, canonical, quoted, skipped_comments
from mhtl_cvx.data.formats.delimited import Lines
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.table import Declared, Field, Fields, Table
from mhtl_cvx.errors import InputError

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
ATTRIBUTE = re.compile(rf"@attribute\s+({QUOTED}|[^\s{{]+)\s*(\S.*)", re.IGNORECASE)
TOKEN = re.compile(rf"{QUOTED}|%.*|,|[^\s,%]+")
ROLES = re.compile(r"@(input|output)s?\s+(.*)", re.IGNORECASE)
MEKA_LABELS = re.compile(r"(?i:@relation)\s.*[:\s'\"]-C\s+(-?[0-9]{1,9})\b")
"""MEKA's count of the labels: the first attributes, or if it is negative, the last."""

TYPES: dict[str, Declared] = {"string": "text", "date": "date"}
ABSENT = ("?", "<null>")
"""Without quotation marks. The second is KEEL's."""


def is_arff(lines: Lines) -> bool:
    first = next((line.strip() for _, line in lines if line.strip()[:1] not in ("", "%", "#")), "")
    return first.lower().startswith(("@relation", "@attribute"))


def read_arff(lines: Lines, most_rows: int) -> Table:
    """The table of an ARFF file, dense or sparse."""
    content = [(number, line.strip()) for number, line in lines if line.strip()[:1] not in ("", "%")]
    start = next((k for k, (_, line) in enumerate(content) if line.lower().startswith("@data")), len(content))
    head = content[:start]
    attributes = [_attribute(*pair) for pair in head if pair[1].lower().startswith("@attribute")]
    body = content[start + 1 :]
    if not attributes or not body:
        raise InputError("this ARFF file needs @attribute lines, then @data, then the rows.")
    check_shape(len(body), len(attributes), most_rows)
    by_column = zip(*(_row(number, line, attributes) for number, line in body), strict=True)
    columns = [field._replace(values=cells) for field, cells in zip(attributes, by_column, strict=True)]
    comments = [
        number
        for number, line in lines
        if number > content[start][0] and line.lstrip()[:1] == "%" and line.count(",") == len(columns) - 1
    ]
    fields = Fields(_with_roles(columns, head), [number for number, _ in body])
    return Table("ARFF", fields, remarks=skipped_comments(comments))


def _with_roles(columns: list[Field], head: Lines) -> list[Field]:
    """`columns`, with the inputs and outputs that the `head` of the file declares."""
    names = [column.name for column in columns]
    listed: dict[str, set[str]] = {"input": set(), "output": set()}
    for number, line in head:
        if match := ROLES.fullmatch(line):
            given = {canonical(_unquoted(name)) for tokens in _fields(match[2]) for name in tokens}
            if unknown := given - set(names):
                raise InputError(f"line {number}: {quoted(min(unknown))} is not an attribute. Mend the line.")
            listed[match[1].lower()] |= given
        elif match := MEKA_LABELS.match(line):
            count = int(match[1])
            listed["output"] |= set(names[:count] if count >= 0 else names[count:])
    unused = set(names) - (listed["input"] or set(names))
    outputs = listed["output"] or unused
    return [
        column._replace(role="label" if name in outputs else "unused" if name in unused else "")
        for name, column in zip(names, columns, strict=True)
    ]


def _attribute(number: int, line: str) -> Field:
    match = ATTRIBUTE.fullmatch(line)
    if match is None or match[2].lower().startswith("relational"):
        raise InputError(
            f"line {number}: {quoted(line)} is not a numeric, nominal, string or date attribute."
        )
    name, kind = canonical(_unquoted(match[1])), match[2]
    if kind.startswith("{"):
        values = _values(kind[1:].rpartition("}")[0])
        return Field(
            name,
            (),
            "text",
            tuple(dict.fromkeys(value for value in values if value and not isinstance(value, Missing))),
        )
    return Field(name, (), TYPES.get(kind.split()[0].lower(), "number"))


def _omitted(attribute: Field) -> str:
    """The value that a sparse row means by leaving it out."""
    return "0" if attribute.declared == "number" else next(iter(attribute.categories), Missing("?"))


def _row(number: int, line: str, attributes: list[Field]) -> list[str]:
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


def _sparse_row(number: int, line: str, attributes: list[Field]) -> list[str]:
    inside, brace, after = line[1:].rpartition("}")
    entries = [tokens for tokens in _fields(inside) if tokens]
    positions = [int(t[0]) if len(t) == 2 and re.fullmatch("[0-9]{1,9}", t[0]) else -1 for t in entries]
    in_range = all(0 <= position < len(attributes) for position in positions)
    if not brace or any(_fields(after)) or not in_range or len(set(positions)) < len(positions):
        raise InputError(
            f"line {number} is not a sparse row such as {{0 1.5, 3 yes}}, with each position from 0 to "
            f"{len(attributes) - 1} at most once. Mend the line; weights on rows are not supported."
        )
    cells = list(map(_omitted, attributes))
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
    cells = ([*map(_unquoted, tokens)] for tokens in _fields(text))
    return [parts[0] if len(parts) == 1 else "\t".join(parts) for parts in cells]


def _unquoted(token: str) -> str:
    if len(token) > 1 and token[0] == token[-1] and token[0] in "'\"":
        return re.sub(r"\\(.)", r"\1", token[1:-1]).strip()
    return Missing(token) if token in ABSENT else token
