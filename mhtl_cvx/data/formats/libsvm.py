"""LIBSVM's sparse text. scikit-learn's reader takes no text labels or unsorted indices, and names no line."""

from __future__ import annotations

import itertools
import re

import numpy as np

from mhtl_cvx.data.cells import quoted, skipped_comments
from mhtl_cvx.data.formats.delimited import Lines
from mhtl_cvx.data.limits import check_shape
from mhtl_cvx.data.table import Field, Fields, Table
from mhtl_cvx.errors import InputError

ENTRY = re.compile(r"(\d{1,18}):([+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|nan|inf))", re.I | re.A)
LABELS = re.compile(r"[^\s,;]*|\d+(, ?\d+)+")
"""One label, or a list of them. Anything else before a lone 12:30 is a row of text with a time in it."""

SNIFFED_LINES, SNIFFED_TOKENS = 200, 50


def is_libsvm(lines: Lines) -> bool:
    """Whether most lines that have more than a label go on with index:value."""
    rows = (line.partition("#")[0].split(maxsplit=SNIFFED_TOKENS) for _, line in reversed(lines))
    sample = list(itertools.islice((tokens for tokens in rows if len(tokens) > 1), SNIFFED_LINES))
    return 2 * sum(map(_is_sparse, sample)) > len(sample)


def _is_sparse(tokens: list[str]) -> bool:
    labels = list(itertools.takewhile(lambda token: not ENTRY.fullmatch(token), tokens))
    entries = tokens[len(labels) :][:2]
    labels = [token for token in labels if not token.startswith("qid:")]
    if len(entries) == 2:
        return bool(ENTRY.fullmatch(entries[1]))
    return len(labels) < len(tokens) and bool(LABELS.fullmatch(" ".join(labels)))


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
    columns = [Field("label", labels, role="label")]
    columns += [Field(f"feature {k + first}", X[:, k]) for k in range(X.shape[1])]
    comments = [number for number, line in lines if line.lstrip()[:1] == "#" and _is_sparse(line.split())]
    fields = Fields(columns, [number for number, _ in content], trimmed=True)
    return Table("LIBSVM", fields, remarks=skipped_comments(comments))


def _index_range(text: str) -> tuple[int, ...]:
    indices = [int(index) for index in re.findall(r"\s([0-9]{1,18}):", text)]
    return (min(indices), max(indices)) if indices else ()


def _row(number: int, text: str) -> tuple[str, dict[int, float]]:
    label, *tokens = text.split()
    more = list(itertools.takewhile(lambda token: ":" not in token, tokens))
    if "," in label or (more and len(more) < len(tokens)):
        raise InputError(
            f"line {number} begins with {quoted(' '.join([label, *more]))}: the rows have several labels. "
            "Save the file with one class for each row."
        )
    if ":" in label:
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
