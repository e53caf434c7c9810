"""A problem as files for other languages. docs/protocol.md describes them."""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.io import savemat

from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import Contrastive, Hinge, Itml, Logistic, SmoothHinge, SquaredHinge
from mhtl_cvx.problem.penalties import LogDet, NoPenalty, Norm, Squared, Trace
from mhtl_cvx.problem.terms import AllPairs, ListedComparisons, ListedPairs, PairTerms, Targets

FORMAT = "mhtl-problem"

MOST_TERMS = 2_000_000
"""All the pairs of 2,000 rows. Written out in the four formats, they take about 300 MB."""

IN_PROTOCOL = (
    *(Squared, Norm, Trace, LogDet, NoPenalty),
    *(Hinge, SquaredHinge, SmoothHinge, Logistic, Contrastive, Itml),
    *(AllPairs, ListedPairs, ListedComparisons, Targets),
)
"""The penalties, losses and terms that the files can state.

A user's program knows only these, and might take any other for one of them. So another needs a new version.
"""

Fields = dict[str, Any]


def version_for(problem: Problem) -> int:
    """The oldest version of the files that holds the problem."""
    if problem.is_default:
        return 1
    return 3 if problem.extension else 2


def check_writable(problem: Problem) -> None:
    """Refuse a problem that the files cannot state, or that has too many terms to list."""
    _check_in_protocol(problem)
    if version_for(problem) > 1 and len(problem.terms) > MOST_TERMS:
        terms = "pairs" if isinstance(problem.terms, PairTerms) else "triplets"
        raise InputError(
            f"a problem file would list {len(problem.terms):,} {terms}, and the limit is {MOST_TERMS:,}. "
            f"Use fewer rows or a list of {terms}, or judge your M with assess."
        )


def _check_in_protocol(problem: Problem) -> None:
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
    """The variables of a problem file. What the problem lacks is zeros, or has no rows.

    The labels become class codes from 0.
    """
    _check_in_protocol(problem)
    version = version_for(problem)
    fields = {
        "format": FORMAT,
        "version": version,
        "X": problem.X,
        "y": np.zeros(problem.n, dtype=np.intp) if problem.y is None else problem.codes,
        "source": problem.penalty_function.source,
        "lam": problem.lam,
        "margins": np.array(problem.margins or (0.0, 0.0)),
        "penalty": problem.penalty,
    }
    if version == 1:
        return fields

    terms = problem.terms
    key = terms.indices()
    pairs = np.zeros((0, 3), dtype=np.intp)
    comparisons = np.zeros((0, 4), dtype=np.intp)
    if isinstance(terms, PairTerms):
        pairs = np.column_stack([*terms.ends(*key), terms.signs(*key)])
    else:
        comparisons = np.column_stack(terms.ends(*key))
    fields |= {
        "loss": problem.loss_name,
        "smoothing": problem.smoothing,
        "pairs": pairs,
        "weights": float(terms.weight) * terms.factors(*key),
    }
    if version == 2:
        return fields

    return fields | {
        "comparisons": comparisons,
        "margin": problem.margin or 0.0,
        "targets": np.zeros((0, 2), dtype=np.intp) if problem.targets is None else problem.targets,
        "pull": problem.pull,
        "diagonal": int(problem.diagonal),
        "A": problem.feasible.A,
        "b": problem.feasible.b,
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
    if fields["version"] >= 2:
        lines.append([fields["loss"], fields["smoothing"], len(fields["pairs"])])
        lines += _with_weights(fields["pairs"], fields["weights"])
    if fields["version"] >= 3:
        lines.append([fields["margin"], len(fields["comparisons"])])
        lines += _with_weights(fields["comparisons"], fields["weights"])
        lines.append([fields["pull"], len(fields["targets"])])
        lines += fields["targets"].tolist()
        lines.append([fields["diagonal"], len(fields["b"])])
        for A, b in zip(fields["A"].tolist(), fields["b"].tolist(), strict=True):
            lines += [*A, [b]]
    return "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()


def _with_weights(terms: np.ndarray, weights: np.ndarray) -> list[tuple[Any, ...]]:
    """The weights belong to whichever kind of terms has rows."""
    return list(zip(*terms.T.tolist(), weights.tolist(), strict=True)) if len(terms) else []


ENCODERS: dict[str, Callable[[Fields], bytes]] = {
    ".mat": as_mat,
    ".npz": as_npz,
    ".json": as_json,
    ".txt": as_text,
}
