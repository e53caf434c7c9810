"""Random small tables, saved in random ways, are read exactly or come with a message."""

import csv
import io
import random
import warnings

import numpy as np

from mhtl_cvx import InputError
from mhtl_cvx.data import load_dataset, read_matrix

LABEL_SETS = [
    ["0", "1"], ["-1", "1"], ["1", "2", "3"], ["2", "4"], ["yes", "no"], ["y", "n"], ["True", "False"],
    ["class 1", "class 2"], ["a, b", "c; d"], ["é", "ü"], ["+", "-"], ["<=50K", ">50K"], ["1st", "2nd"],
]  # fmt: skip
TITLES = ["", "", "", "My data\n", "# a note, 12\n", "Results of trial 7 on the third day in May\n\n"]


def random_column(rng, n):
    size, digits = rng.choice([1, 10, 1000, 10**6]), rng.choice([0, 1, 2, 3, 6])
    return [f"{rng.uniform(rng.choice([0, -size]), size):.{digits}f}" for _ in range(n)]


def save(rng, cells, numbers):
    """`cells` as text in a random dialect. The cells in `numbers` may get another decimal mark."""
    delimiter = rng.choice(",;\t ")
    comma, grouped = delimiter in ";\t" and rng.random() < 0.5, rng.random() < 0.2

    def local(cell):
        if grouped:
            cell = f"{float(cell):,.{len(cell.partition('.')[2])}f}"
        return cell.translate(str.maketrans(",.", ".,")) if comma else cell

    stream = io.StringIO()
    writer = csv.writer(
        stream, delimiter=delimiter, quoting=rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL])
    )
    padding = [""] * (rng.random() < 0.2)
    writer.writerows(
        [local(cell) if cell in numbers else cell for cell in row] + padding * (delimiter != " ")
        for row in cells
    )
    return (rng.choice(TITLES) + stream.getvalue()).encode(rng.choice(["utf-8", "utf-16", "cp1252"]))


def outcome(read, expected):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            right = read() == expected
        except InputError:
            return "refused"
    return "right" if right else "warned" if caught else "misread"


def table_outcome(rng, path):
    n, d, labels = rng.choice([4, 6, 12, 30]), rng.choice([1, 2, 3, 6]), rng.choice(LABEL_SETS)
    rows = [list(row) for row in zip(*(random_column(rng, n) for _ in range(d)), strict=True)]
    y = [labels[k % len(labels)] for k in range(n)]
    header = [[*(f"f{k}" for k in range(d)), rng.choice(["label", "kind"])]] * (rng.random() < 0.5)
    cells = header + [[*row, label] for row, label in zip(rows, y, strict=True)]
    if header and rng.random() < 0.3:
        cells = [[str(k - 1) if k else "", *row] for k, row in enumerate(cells)]
    path.write_bytes(save(rng, cells, {cell for row in rows for cell in row}))

    def read():
        dataset = load_dataset(path)
        return dataset.X.tolist(), [str(label) for label in dataset.y]

    return outcome(read, (np.array(rows, dtype=float).tolist(), y))


def matrix_outcome(rng, path):
    d = rng.choice([2, 3, 6])
    rows = [random_column(rng, d) for _ in range(d)]
    names = rng.choice([[f"f{k}" for k in range(d)], [str(k) for k in range(d)]])
    above, beside = (rng.random() < 0.5 for _ in range(2))
    cells = [[""] * beside + names] * above + [
        [name] * beside + row for name, row in zip(names, rows, strict=True)
    ]
    path.write_bytes(save(rng, cells, {cell for row in rows for cell in row}))
    return outcome(lambda: read_matrix(path, size=d).tolist(), np.array(rows, dtype=float).tolist())


def test_no_silent_misread(tmp_path):
    rng = random.Random(0)
    for trial in (table_outcome, matrix_outcome):
        outcomes = [trial(rng, tmp_path / "saved") for _ in range(300)]
        assert "misread" not in outcomes
        assert outcomes.count("right") > 0.95 * len(outcomes)
