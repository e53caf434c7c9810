"""A problem as files for other languages. docs/protocol.md describes them."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.io import savemat

from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem, require_problem_one
from mhtl_cvx.problem.losses import Hinge, Logistic, SmoothHinge, SquaredHinge
from mhtl_cvx.problem.penalties import Norm, Squared
from mhtl_cvx.problem.terms import AllPairs, ListedPairs

FORMAT = "mhtl-problem"

MOST_PAIRS = 2_000_000
"""All the pairs of 2,000 rows. Written out in the four formats, they take about 300 MB."""

IN_PROTOCOL = (Squared, Norm, Hinge, SquaredHinge, SmoothHinge, Logistic, AllPairs, ListedPairs)
"""The penalties, losses and terms that the files can state.

A user's program knows only these, and might take any other for one of them. So another needs a new version.
"""

Fields = dict[str, Any]


def version_for(problem: Problem) -> int:
    """The oldest version of the files that holds the problem."""
    return 1 if problem.is_default else 2


def check_writable(problem: Problem) -> None:
    """Refuse a problem that the files cannot state, or that has too many pairs to list."""
    _check_in_protocol(problem)
    if version_for(problem) == 2 and len(problem.terms) > MOST_PAIRS:
        raise InputError(
            f"a problem file would list {len(problem.terms):,} pairs, and the limit is {MOST_PAIRS:,}. "
            "Use fewer rows or a list of pairs, or judge your M with assess."
        )


def _check_in_protocol(problem: Problem) -> None:
    require_problem_one(problem, "The file protocol")
    parts = {
        f"the penalty {problem.penalty!r}": problem.penalty_function,
        f"the loss {problem.loss_name!r}": problem.loss_function,
        problem.terms.description: problem.terms,
    }
    for description, part in parts.items():
        if type(part) not in IN_PROTOCOL:
            raise InputError(
                f"a problem file cannot state {description}. Give the solver as a Python function, or judge "
                "your M with assess."
            )


def problem_fields(problem: Problem) -> Fields:
    """The variables of a problem file. The labels become class codes from 0, which are all 0 without any."""
    _check_in_protocol(problem)
    fields = {
        "format": FORMAT,
        "version": version_for(problem),
        "X": problem.X,
        "y": np.zeros(problem.n, dtype=np.intp) if problem.y is None else problem.codes,
        "source": problem.source,
        "lam": problem.lam,
        "margins": np.array(problem.margins),
        "penalty": problem.penalty,
    }
    if fields["version"] == 1:
        return fields
    pairs = problem.pair_set
    key = pairs.indices()
    return fields | {
        "loss": problem.loss_name,
        "smoothing": problem.smoothing,
        "pairs": np.column_stack([*pairs.ends(*key), pairs.signs(*key)]),
        "weights": float(pairs.weight) * pairs.factors(*key),
    }


def as_mat(fields: Fields) -> bytes:
    """MAT version 5. Every number is a double, since MATLAB's integers saturate, and vectors are columns."""
    stream = io.BytesIO()
    doubles = {
        key: value if isinstance(value, str) else np.asarray(value, float) for key, value in fields.items()
    }
    savemat(stream, doubles, oned_as="column")
    return stream.getvalue()


def as_npz(fields: Fields) -> bytes:
    stream = io.BytesIO()
    np.savez(stream, **fields)
    return stream.getvalue()


def as_json(fields: Fields) -> bytes:
    return (json.dumps({key: np.asarray(value).tolist() for key, value in fields.items()}) + "\n").encode()


def as_text(fields: Fields) -> bytes:
    """Words and numbers that `scanf` or `>>` can read. Each number gives back its double exactly."""
    lines: list[Any] = [
        [fields["format"], fields["version"]],
        [*fields["X"].shape],
        [fields["lam"], *fields["margins"].tolist(), fields["penalty"]],
        *fields["X"].tolist(),
        fields["y"].tolist(),
        *fields["source"].tolist(),
    ]
    if fields["version"] == 2:
        lines.append([fields["loss"], fields["smoothing"], len(fields["pairs"])])
        lines += zip(*fields["pairs"].T.tolist(), fields["weights"].tolist(), strict=True)
    return "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()


ENCODERS: dict[str, Callable[[Fields], bytes]] = {
    ".mat": as_mat,
    ".npz": as_npz,
    ".json": as_json,
    ".txt": as_text,
}
