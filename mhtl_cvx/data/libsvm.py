"""LIBSVM's sparse text. scikit-learn's reader takes a second to import, and names no lines."""

from __future__ import annotations

import re

import numpy as np

from mhtl_cvx.data.cells import quoted
from mhtl_cvx.data.delimited import Lines
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.numbers import read_columns
from mhtl_cvx.data.table import Column, Table
from mhtl_cvx.errors import InputError

ENTRY = re.compile(r"(\d{1,18}):([+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|nan|inf))", re.I | re.A)
SNIFFED_LINES = 200


def is_libsvm(lines: Lines) -> bool:
    """Whether most lines that have more than a label go on with index:value."""
    rows = [line.partition("#")[0].split(maxsplit=3)[:3] for _, line in lines[-SNIFFED_LINES:]]
    rows = [tokens for tokens in rows if len(tokens) > 1]
    sparse = sum(
        all(ENTRY.fullmatch(token) or token.startswith("qid:") for token in tokens[1:]) for tokens in rows
    )
    return 2 * sparse > len(rows)


def read_libsvm(lines: Lines) -> Table:
    """The labels, then a column for each index from 1, or from 0 if that index is used."""
    content = [(number, text) for number, line in lines if (text := line.partition("#")[0].strip())]
    indices = [index for _, text in content for index in _index_range(text)]
    first, last = min(1, *indices, 1), max(indices, default=1)
    check_shape(len(content), last - first + 1)
    X = np.zeros((len(content), last - first + 1))
    labels = []
    for row, (number, text) in enumerate(content):
        label, entries = _row(number, text)
        labels.append(label)
        X[row, [index - first for index in entries]] = list(entries.values())
    columns = read_columns([(1, "label", labels)], decimal="point")[0]
    columns += [Column(k + 2, f"feature {k + first}", X[:, k]) for k in range(X.shape[1])]
    return Table(columns, [number for number, _ in content], "LIBSVM", label=columns[0])


def _index_range(text: str) -> tuple[int, ...]:
    indices = [int(index) for index in re.findall(r"\s([0-9]{1,18}):", text)]
    return (min(indices), max(indices)) if indices else ()


def _row(number: int, text: str) -> tuple[str, dict[int, float]]:
    label, *tokens = text.split()
    if ":" in label or "," in label:
        raise InputError(f"line {number} begins with {quoted(label)}, where one label should be. Mend it.")
    entries: dict[int, float] = {}
    for token in tokens:
        if token.startswith("qid:"):
            continue
        match = ENTRY.fullmatch(token)
        if match is None or int(match[1]) in entries:
            raise InputError(f"line {number}: {quoted(token)} is not index:value with a new index. Mend it.")
        entries[int(match[1])] = float(match[2])
    return label, entries
