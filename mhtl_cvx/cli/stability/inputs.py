"""The rows that `mhtl-cvx stability` is given beside DATA: by number, or in a file."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, whole
from mhtl_cvx.cli.options import DataOptions
from mhtl_cvx.data import Dataset
from mhtl_cvx.data.cells import places_among
from mhtl_cvx.errors import InputError

ROWS = re.compile(r"\d{1,9}(-\d{1,9})?(,\d{1,9}(-\d{1,9})?)*")

FEWEST_TO_DELETE_FROM = 3
"""Deleting one of fewer examples leaves no pair."""


def names_rows(given: str) -> bool:
    return bool(ROWS.fullmatch(given.replace(" ", "")))


def rows(option: str, given: str | None, dataset: Dataset) -> list[int] | None:
    """Rows such as "1-20,25", counted from 1, as indices."""
    if given is None:
        return None
    if dataset.subsample:
        raise InputError(
            "--sample and --replacements name rows of DATA, which --subsample drops. Leave it out."
        )
    if not names_rows(given):
        raise InputError(f"{option} cannot be {given!r}. Give rows of DATA, such as 1-20,25.")
    size = len(dataset.X)
    listed: list[int] = []
    for part in given.replace(" ", "").split(","):
        first, last = (int(part.split("-")[end]) for end in (0, -1))
        if not 1 <= first <= last <= size:
            raise InputError(
                f"{option} has {part}, and the rows of DATA run from 1 to {size}. Give some of those."
            )
        listed += range(first - 1, last)
    return listed


def sample_to_delete_from(dataset: Dataset, given: str | None, n: int | None, seed: int) -> tuple[int, ...]:
    """The rows of --sample, or n of DATA's, or all. None is drawn twice: a copy would classify its twin."""
    size = len(dataset.X)
    sample = rows("--sample", given, dataset)
    if sample is not None and n not in (None, len(sample)):
        raise InputError(f"the sample has {len(sample)} examples, which --n contradicts. Leave --n out.")
    if sample is None and n is not None and n > size:
        raise InputError(
            f"--n is {n}, and leave-one-out draws no row twice. Give at most DATA's {size} rows."
        )
    count = len(sample) if sample is not None else size if n is None else n
    if count < FEWEST_TO_DELETE_FROM:
        raise InputError(
            f"leaving one of {count} examples out leaves no pair. Give at least {FEWEST_TO_DELETE_FROM}."
        )
    if sample is None:
        generator = np.random.default_rng([whole("seed", seed, 0), count])
        sample = sorted(generator.choice(size, count, replace=False).tolist())
    return tuple(sample)


def replacements(data: DataOptions, dataset: Dataset, path: str) -> tuple[Floats, list[Any]]:
    """The points and the labels of a file laid out like DATA."""
    if not os.path.isfile(path):
        raise InputError(f"--replacements {path} is neither a file nor rows of DATA, such as 1-20,25.")
    if data.label_file is not None:
        raise InputError(
            "--label-file has no labels for a file of replacements. Give both files a label column."
        )
    new = _prepared_like(data, dataset, path)
    known = list(dict.fromkeys(dataset.y.tolist()))  # A file with only the label 01 would have a number.
    places = places_among(new.y, known).tolist()
    return new.X, [known[k] if k >= 0 else label for k, label in zip(places, new.y.tolist(), strict=True)]


def rows_to_predict(data: DataOptions, dataset: Dataset, path: str | None) -> Floats | None:
    """The points of a file laid out like DATA, with or without its labels."""
    if path is None:
        return None
    if not os.path.isfile(path):
        raise InputError(f"--test {path} is not a file. Give a file with the columns of DATA.")
    # Columns are found by name where they have names, so the file need not have those that DATA drops.
    if any(dataset.preprocessing.names):
        data = replace(data, drop=None, id_column=None)
    return _prepared_like(replace(data, label=None, label_file=None), dataset, path, features_only=True).X


def _prepared_like(data: DataOptions, dataset: Dataset, path: str, *, features_only: bool = False) -> Dataset:
    """The file, prepared with DATA's own categories, means, scales and axes."""
    unprepared = replace(data, one_hot=None, subsample=None, standardize=False, pca=None)
    return unprepared.load(data=Path(path), prepared_as=dataset.preprocessing, features_only=features_only)
