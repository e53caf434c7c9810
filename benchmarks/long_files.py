"""Memory of transform, score and --subsample on 300,000 rows of 384 columns. Exits 1 on a miss.

    python benchmarks/long_files.py [--csv]

It needs the extra `formats`, and 4 GB in the temporary folder. CSV is slow, so it is left out by default.
"""

from __future__ import annotations

import contextlib
import io
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from measuring import gaussian_classes, in_fresh_process, peak_gib

import mhtl_cvx as mc
from mhtl_cvx.cli import main
from mhtl_cvx.estimator.scoring import transform

ROWS = 300_000
COLUMNS = 384
TARGET_GIB = 1.0
CHECKED_ROWS = [0, 123_456, ROWS - 1]


def write_inputs(with_csv: bool) -> None:
    """Each Parquet file is one row group, as pyarrow writes it by default."""
    X, y = gaussian_classes(ROWS, COLUMNS)
    X = X.astype(np.float32)
    np.save("rows.npy", X)
    np.save("labels.npy", y)
    ids = [f"text-{k}" for k in range(ROWS)]
    lists = pa.FixedSizeListArray.from_arrays(X.ravel(), COLUMNS).cast(pa.list_(pa.float32()))
    pq.write_table(pa.table({"id": ids, "embedding": lists}), "lists.parquet")
    pq.write_table(pa.table({f"e{k}": X[:, k].astype(float) for k in range(COLUMNS)}), "columns.parquet")
    if with_csv:
        np.savetxt("rows.csv", X, fmt="%.9g", delimiter=",")


def run(command: str) -> tuple[float, float]:
    """The peak GiB and the seconds of a command, which must succeed."""
    began = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()) as errors:
        status = main(command.split())
    if status != 0:
        raise RuntimeError(f"{command} failed: {errors.getvalue()}")
    return peak_gib(), time.perf_counter() - began


def is_right(out: str) -> bool:
    """Whether the file has every row, and a few of them are those that `transform` gives in memory."""
    if out.endswith(".npy"):
        written = np.load(out, mmap_mode="r")
        count, found = len(written), written[CHECKED_ROWS]
    else:
        table = pq.read_table(out, columns=[f"x{k + 1}" for k in range(COLUMNS)])
        count, found = len(table), np.column_stack(table.take(CHECKED_ROWS).columns)
    expected = transform(mc.load("cert.json"), np.load("rows.npy", mmap_mode="r")[CHECKED_ROWS])
    return count == ROWS and np.allclose(found, expected, rtol=0, atol=1e-7)  # The CSV has nine digits.


def files_left_by(number: signal.Signals) -> set[str]:
    """The new files after a `transform` that gets the signal while it writes."""
    before = set(os.listdir())
    command = [sys.executable, "-m", "mhtl_cvx", "transform", "cert.json", "rows.npy", "--out", "cut.npy"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as child:
        while child.poll() is None and not any(path.stat().st_size for path in Path().glob(".*.partial")):
            time.sleep(0.1)
        child.send_signal(number)
    return set(os.listdir()) - before


def measure(with_csv: bool) -> Iterator[tuple[str, str, bool]]:
    """Each measure, its figure, and whether it meets the target."""
    in_fresh_process(write_inputs, with_csv)
    commands = [
        "solve rows.npy --label-file labels.npy --subsample 40 --out cert.json",
        "transform cert.json rows.npy --out out.npy",
        "transform cert.json lists.parquet --id id --out out.parquet",
        "transform cert.json columns.parquet --out out.parquet",
        "score cert.json lists.parquet --drop id --label-file labels.npy",
    ]
    if with_csv:
        commands.append("transform cert.json rows.csv --out out.npy")
    for command in commands:
        gib, seconds = in_fresh_process(run, command)
        out = command.split()[-1]
        right = True
        if command.startswith("transform"):
            right = in_fresh_process(is_right, out)
            os.remove(out)
        yield (
            command,
            f"{gib:.2f} GiB, {seconds:.0f} s{'' if right else ', wrong rows'}",
            right and gib < TARGET_GIB,
        )
    for number in (signal.SIGINT, signal.SIGTERM):
        left = files_left_by(number)
        yield f"transform, ended by {number.name}", f"{len(left)} files left", not left


if __name__ == "__main__":
    misses = 0
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for name, figure, met in measure("--csv" in sys.argv):
            print(f"{'ok  ' if met else 'MISS'} {name}: {figure}", flush=True)
            misses += not met
    sys.exit(misses > 0)
