"""The certificate file. `checker.py` parses it, so both readers accept the same files."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from fractions import Fraction
from itertools import chain
from typing import Any

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx._version import __version__
from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import checker
from mhtl_cvx.certificate.dyadic import Dyadic, to_float
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.errors import CertificateError, InputError
from mhtl_cvx.files import PathLike, file_name, write_atomically
from mhtl_cvx.problem import Problem

PROOF_KEYS = ("format", "version", "problem", "witness", "claim")
OWN_KEYS = ("classes", "origin", "written_by")

MAX_CLAIM_BITS = 4000
"""Well inside the checker's limit on digits, and well past the smallest tolerance."""

MOST_ROWS = checker.MAX_LISTS[3]
"""No file has room for more rows of α."""

REMEDY = "Get an unchanged copy, or solve the problem again."


def _plain(value: Fraction) -> float | Fraction:
    nearest = to_float(value.numerator, value.denominator)
    return nearest if nearest == value else value


def plain_numbers(array: Dyadic) -> list[float | Fraction]:
    """The entries in a flat list: as a float where one is exact, else as a Fraction."""
    if _are_exact(floats := array.floats(), array):
        return [*floats.ravel().tolist()]
    return [_plain(value) for value in array.fractions().ravel().tolist()]


def _are_exact(floats: Floats, array: Dyadic) -> bool:
    return bool(np.isfinite(floats).all() and not (Dyadic.of(floats) - array).ints.any())


def in_doubles(witness: Witness) -> bool:
    """Whether the witness needs no "p/q" string."""
    arrays = witness.L, witness.R, witness.alpha, witness.nu, witness.theta
    return all(_are_exact(array.floats(), array) for array in arrays)


def _encode(value: Any) -> Any:
    if isinstance(value, Fraction):
        return f"{value.numerator}/{value.denominator}"
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"a value of type {type(value).__name__} is not JSON")


def alpha_rows(witness: Witness) -> list[tuple[Any, ...]]:
    return list(zip(*witness.keys.T.tolist(), plain_numbers(witness.alpha), strict=True))


def _rows(factor: Dyadic) -> list[list[float | Fraction]]:
    return np.array(plain_numbers(factor), dtype=object).reshape(factor.shape).tolist()


def write(
    path: PathLike,
    problem: Problem,
    witness: Witness,
    claim: tuple[Fraction, Fraction],
    notes: Mapping[str, Any],
) -> None:
    """Write the file in the lowest version that holds it."""
    for key in notes:
        if key in PROOF_KEYS + OWN_KEYS or not isinstance(key, str):
            raise InputError(
                f"notes cannot use the key {key!r}. Choose a string that the format leaves free."
            )
    for version, form in _forms(problem, witness):
        try:
            text = _text(_document(version, problem, form, claim) | dict(notes))
        except (TypeError, ValueError) as error:
            raise InputError(f"cannot write {path}: {error}. Give notes that are plain JSON.") from error
        try:
            checker.parse(checker.decode(text.encode()))
        except checker.Refused as reason:
            refusal = reason
        else:
            return write_atomically(path, text)
    raise InputError(f"cannot write {path}: it would not open again, since {refusal}.")


def _forms(problem: Problem, witness: Witness) -> Iterator[tuple[int, Witness]]:
    """The versions to try. Version 1 has a list for every pair, where version 2 has one for each kind."""
    if problem.extension:
        yield 3, witness
        return
    narrow = problem.d <= checker.MAX_COLUMNS[1]
    terms = exact_terms(problem)
    if narrow and problem.is_default and terms.counts(witness).sum() < checker.MAX_LISTS[1]:
        yield 1, terms.written_out(witness)
    yield 2, witness


def _document(
    version: int, problem: Problem, witness: Witness, claim: tuple[Fraction, Fraction]
) -> dict[str, Any]:
    given = {name: getattr(problem, name) for name in ("source", "lam", "margins", "penalty")}
    if version > 1:
        given |= {
            "loss": problem.loss_name,
            "smoothing": problem.smoothing,
            "pairs": None,
            "weights": problem.weights,
        }
    listed: dict[str, Any] = {"alpha": alpha_rows(witness)} | ({"alike": True} if witness.alike else {})
    if version > 2:
        given |= {"comparisons": None, "targets": None}
        given |= {name: getattr(problem, name) for name in ("margin", "pull", "diagonal", "constraints")}
        listed["nu"] = plain_numbers(witness.nu) or [0.0] * len(problem.constraints)
        (listed["theta"],) = plain_numbers(witness.theta)
    if version > 1:
        given |= exact_terms(problem).file_fields()
    return {
        "format": "mhtl-certificate",
        "version": version,
        "claim": {"lower": _plain(claim[0]), "upper": _plain(claim[1])},
        "problem": {"X": problem.X, "y": problem.codes, **given},
        "witness": {"L": _rows(witness.L), "R": _rows(witness.R), **listed},
        "classes": [c if isinstance(c, str | int | float) else str(c) for c in problem.classes],
        "origin": {"beta": problem.beta, "base_source": problem.base_source, "rules": problem.rules},
        "written_by": f"mhtl-cvx {__version__}",
    }


def _text(document: dict[str, Any]) -> str:
    """JSON with one top-level key a line."""
    encoder = json.JSONEncoder(default=_encode, allow_nan=False, separators=(",", ":"))
    return "{" + ",\n ".join(f"{json.dumps(k)}: {encoder.encode(v)}" for k, v in document.items()) + "}\n"


def read(path: PathLike) -> tuple[Problem, Witness, tuple[Fraction, Fraction], dict[str, Any]]:
    """The problem, the witness, the claim (not yet checked) and the notes."""
    try:
        document = checker.read(file_name(path))
        cert = checker.parse(document)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}. Check the path.") from error
    except checker.Refused as reason:
        raise CertificateError(f"{path} is refused: {reason}. {REMEDY}") from None

    problem = _with_origin(_problem(cert, document.get("classes")), document.get("origin"))
    L, R = (Dyadic.of_numbers(chain(*rows), (len(rows), problem.d)) for rows in (cert.L, cert.R))
    listed = [row[:-1] for row in document["witness"]["alpha"]]
    keys = np.array(listed, dtype=np.intp).reshape(-1, problem.terms.key_width)
    alpha = Dyadic.of_numbers(cert.alpha.values(), (len(keys),))
    nu = Dyadic.of_numbers(cert.nu, (len(cert.nu),))
    witness = Witness(L, R, keys, alpha, cert.alike, nu, Dyadic.of_numbers([cert.theta], (1,)))
    notes = {key: value for key, value in document.items() if key not in PROOF_KEYS + OWN_KEYS}
    return problem, witness, (Fraction(cert.lower), Fraction(cert.upper)), notes


def _problem(cert: checker.Certificate, classes: Any) -> Problem:
    """The format allows values too large to solve with, so the constructor's checks are passed over."""
    fields: dict[str, Any] = {
        "source": None if cert.source is None else np.array(cert.source),
        "lam": float(cert.lam),
        "penalty": cert.penalty,
        "margins": None if cert.margins is None else tuple(cert.margins),
        "loss_name": cert.loss,
        "smoothing": float(cert.h),
        "weights": None if cert.weights is None else np.array(cert.weights),
        "margin": cert.margin,
        "pull": float(cert.pull),
        "diagonal": cert.diagonal,
        "constraints": (
            np.array([A for A, _ in cert.constraints]),
            np.array([b for _, b in cert.constraints]),
        ),
    }
    if cert.targets is not None:
        fields["targets"] = np.array(cert.targets, dtype=np.intp)
    if cert.comparisons is not None:
        rows = np.array(cert.comparisons, dtype=np.intp)
        are_triplets = np.array_equal(rows[:, 0], rows[:, 2])
        fields |= {"triplets": rows[:, [0, 1, 3]]} if are_triplets else {"quadruplets": rows}
    if cert.pairs is not None:
        y = cert.y
        rows = np.array(cert.pairs, dtype=np.intp)
        by_labels = y is not None and all((y[i] == y[j]) == (s == 1) for i, j, s in cert.pairs)
        fields |= {"pairs": rows[:, :2].copy(), "similar": None if by_labels else rows[:, 2] == 1}
    return Problem.unchecked(np.array(cert.X), cert.y and _labels(cert.y, classes), **fields)


def _labels(codes: list[int], classes: Any) -> list[Any]:
    """The class names, if they name the codes one to one. Information must never change the problem."""
    if isinstance(classes, list) and set(codes) == set(range(len(classes))):
        named = [classes[code] for code in codes]
        if all(isinstance(label, str | int | float) for label in classes):
            with contextlib.suppress(InputError):
                if len(arguments.labels(named, len(named))[2]) == len(classes):
                    return named
    return codes


def _with_origin(problem: Problem, origin: Any) -> Problem:
    """Take β, the unweighted source and the rules from the file, if they agree with the problem."""
    with contextlib.suppress(InputError, TypeError, KeyError, AttributeError), np.errstate(over="ignore"):
        beta = arguments.number("beta", origin["beta"], positive=False)
        rules = {name: rule for name, rule in origin["rules"].items() if isinstance(rule, str)}
        if problem.source is None:
            return problem.with_origin(problem.beta, problem.base_source, rules)
        base = arguments.source_matrix(origin["base_source"], problem.d)
        if np.array_equal(beta * base, problem.source):
            return problem.with_origin(beta, base, rules)
    return problem
