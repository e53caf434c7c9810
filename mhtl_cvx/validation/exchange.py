"""A problem as files for other languages. docs/protocol.md describes them."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.io import savemat

from mhtl_cvx.problem import Problem

FORMAT = "mhtl-problem"
VERSION = 1

Fields = dict[str, Any]


def problem_fields(problem: Problem) -> Fields:
    """The variables of a problem file. The labels become class codes from 0."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "X": problem.X,
        "y": problem.codes,
        "source": problem.source,
        "lam": problem.lam,
        "margins": np.array(problem.margins),
        "penalty": problem.penalty,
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
    lines = [
        [fields["format"], fields["version"]],
        [*fields["X"].shape],
        [fields["lam"], *fields["margins"].tolist(), fields["penalty"]],
        *fields["X"].tolist(),
        fields["y"].tolist(),
        *fields["source"].tolist(),
    ]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()


ENCODERS: dict[str, Callable[[Fields], bytes]] = {
    ".mat": as_mat,
    ".npz": as_npz,
    ".json": as_json,
    ".txt": as_text,
}
