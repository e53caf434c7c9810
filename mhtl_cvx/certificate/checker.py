"""Check an mhtl-cvx certificate in exact arithmetic, with the standard library alone.

    python checker.py FILE        exit status: 0 valid, 1 refused, 2 no file to read

The problem, with d(i, j) = (x_i - x_j)' M (x_i - x_j), weights w_t >= 0 and a loss l >= 0:

    F* = inf of   F(M) = sum_t w_t l(r_t(M)) + <P, M> + lam * penalty(M)
    over PSD M with <A_k, M> <= b_k, and perhaps M diagonal

Each r_t(M) = o_t + <A_t, M> is a constant plus a signed sum of distances:

    a similar pair; a dissimilar one    d(i, j) - near;  far - d(i, j)
    a comparison                        margin + d(i, j) - d(k, l)
    a target (i, j)                     margin + d(i, j) - d(i, l), for each l of another class than i

<P, M> is `pull` times the sum of d(i, j) over the targets.

Upper bound: M = L'L is PSD. If it meets the constraints, F* <= F(M).
Lower bound: for every feasible M, l(r_t) >= a_t r_t - l*(a_t) and 0 >= nu_k (<A_k, M> - b_k). So

    sum_t w_t l(r_t(M)) >= c + <G, M>,  where  G = sum_t w_t a_t A_t + sum_k nu_k A_k
                                          and  c = sum_t w_t (a_t o_t - l*(a_t)) - sum_k nu_k b_k.

Also <R'R, M> >= 0. With H = G + P - R'R, then, F(M) >= c + <H, M> + lam * penalty(M). The function of each
penalty, near the end of this file, goes on from there. A diagonal M sees only the diagonals of these
matrices, so their other entries are set to 0. And always F* >= 0.
"""

import decimal
import itertools
import json
import math
import operator
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

MAX_BYTES = {1: 64 * 2**20, 2: 256 * 2**20, 3: 256 * 2**20}  # By version.
MAX_LISTS = {1: 2_000_000, 2: 8_000_000, 3: 8_000_000}
MAX_COLUMNS = {1: 100, 2: 1024, 3: 1024}
MAX_FACTOR_ROWS = {1: 1000, 2: 2048, 3: 2048}
MAX_DEPTH = 32
MAX_DIGITS = 4000
MAX_ROWS = 10_000  # Of X, for all pairs.
MAX_ENTRIES = 1_000_000
MAX_LISTED_ROWS = 100_000  # Of X, with a list of pairs, comparisons or targets.
MAX_LISTED_ENTRIES = 2_000_000
MAX_PAIRS = 1_000_000  # The length of that list.
MAX_FACTOR_BITS = 50_000_000  # Of L, or R, written over one denominator. Version 2 takes any doubles.
MAX_TRIPLETS = 50_000_000  # Behind the targets.
MAX_WITH_EVERY_ALPHA = 500_000  # Terms, where one that is not listed has a = 0.
MAX_NARROW_COLUMNS = 100  # With "itml", a penalty of version 3, a diagonal M or constraints.
MAX_CONSTRAINTS = 100

DIGITS = (60, 200, 800)  # Roots and logarithms are enclosed to each in turn, until the claim is proven.

LOSSES = ("hinge", "squared_hinge", "smooth_hinge", "logistic")
PAIR_LOSSES = ("contrastive", "itml")  # Since version 3.
PENALTIES = ("squared", "norm")
NARROW_PENALTIES = ("trace", "logdet", "none")  # Since version 3.

# The keys that each version adds, with what their absence from an earlier version means.
PROBLEM_KEYS: dict[int, dict[str, Any]] = {
    1: dict.fromkeys(["X", "y", "source", "lam", "margins", "penalty"]),
    2: {"loss": "hinge", "smoothing": 1.0, "pairs": None, "weights": None},
    3: {
        "comparisons": None,
        "targets": None,
        "margin": None,
        "pull": 0,
        "diagonal": False,
        "constraints": [],
    },
}
WITNESS_KEYS: dict[int, dict[str, Any]] = {1: dict.fromkeys(["L", "R", "alpha"]), 3: {"nu": [], "theta": 1}}
LISTS = ("pairs", "comparisons", "targets")

Number = float | Fraction  # A float stands for its exact value; it never enters arithmetic as a float.
Matrix = list[list[Number]]
Key = tuple[int, ...]  # Of a term: (place,), (place of the target, l), or two kinds of rows in order.


class Refused(Exception):
    """The file is not a valid certificate."""


class Certificate(NamedTuple):
    X: Matrix
    y: list[int] | None
    source: Matrix | None
    lam: Number
    margins: list[Number] | None
    penalty: str
    loss: str
    h: Number
    pairs: list[list[int]] | None
    weights: list[Number] | None
    L: Matrix
    R: Matrix
    alpha: dict[Key, Number]
    alike: bool
    lower: Number
    upper: Number
    comparisons: list[list[int]] | None = None
    targets: list[list[int]] | None = None
    margin: Number | None = None
    pull: Number = 0.0
    diagonal: bool = False
    constraints: Sequence[tuple[Matrix, Number]] = ()
    nu: Sequence[Number] = ()
    theta: Number = 1.0


# Reading the file.


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Refused(reason)


def read(path: Any) -> Any:
    with open(path, "rb") as stream:
        return decode(stream.read(MAX_BYTES[2] + 1))


def decode(raw: bytes) -> Any:
    """The JSON, within the limits, with no repeated key and no NaN or infinity."""

    def within_limits(version: int) -> None:
        size = MAX_BYTES[version]
        lists = MAX_LISTS[version]
        require(len(raw) <= size, f"the file is larger than {size // 2**20} MiB")
        require(raw.count(b"[") + raw.count(b"{") <= lists, f"the file has more than {lists} lists")

    def unique(items: list[tuple[str, Any]]) -> dict[str, Any]:
        require(len(dict(items)) == len(items), "a key appears twice in one object")
        return dict(items)

    def short(text: str) -> str:
        require(len(text) <= MAX_DIGITS, f"a number has more than {MAX_DIGITS} digits")
        return text

    zeros = bytes.maketrans(b"123456789+-.eE", b"0" * 14)
    long = b"0" * MAX_DIGITS in raw.translate(zeros)  # Without such a run, no number needs measuring.
    within_limits(2 if re.search(rb'"version"\s*:\s*[23]', raw) else 1)
    try:
        document = json.loads(
            raw.decode("utf-8-sig"),
            object_pairs_hook=unique,
            parse_int=lambda text: int(short(text)),
            parse_float=(lambda text: float(short(text))) if long else float,
            parse_constant=lambda text: require(False, f"{text} is not a finite number"),
        )
    except RecursionError:
        raise Refused(f"the file is nested more than {MAX_DEPTH} deep") from None
    except ValueError as error:
        raise Refused(f"the file is not UTF-8 JSON: {error}") from None
    within_limits(2 if type(document) is dict and document.get("version") in (2, 3) else 1)
    level = [document]
    for _ in range(MAX_DEPTH):
        inner = (v.values() if type(v) is dict else v for v in level if type(v) in (dict, list))
        level = [item for items in inner for item in items if type(item) in (dict, list)]
    require(not level, f"the file is nested more than {MAX_DEPTH} deep")
    return document


def fields(value: Any, name: str, *keys: str) -> list[Any]:
    require(type(value) is dict, f"{name} is not a JSON object")
    for key in keys:
        require(key in value, f"{name} lacks the key '{key}'")
    return [value[key] for key in keys]


def number(value: Any, name: str, rational: bool = False) -> Number:
    if rational and type(value) is str:
        require(re.fullmatch(f"-?[0-9]{{1,{MAX_DIGITS}}}/[0-9]{{1,{MAX_DIGITS}}}", value),
                f"{name} holds a string that is not p/q with at most {MAX_DIGITS} digits each")  # fmt: skip
        p, q = map(int, value.split("/"))
        require(q.bit_count() == 1, f"{name} holds a p/q whose q is not a power of two")
        return Fraction(p, q)
    require(type(value) in (int, float), f"{name} holds something other than a number")
    nearest = float(str(value)) if type(value) is int else value
    require(math.isfinite(nearest), f"{name} holds a number that is not finite")
    return nearest


def matrix(rows: Any, name: str, most: int, d: int, rational: bool = False) -> Matrix:
    require(type(rows) is list and len(rows) <= most, f"{name} is not a list of at most {most} rows")
    require(all(type(row) is list and len(row) == d for row in rows), f"a row of {name} is not of length {d}")
    return [
        row if {*map(type, row)} == {float} and all(map(math.isfinite, row))  # The usual case, quickly.
        else [number(value, name, rational) for value in row]
        for row in rows
    ]  # fmt: skip


def factor(rows: Any, name: str, d: int, version: int) -> Matrix:
    result = matrix(rows, name, MAX_FACTOR_ROWS[version], d, True)
    if result and (version == 1 or any(Fraction in map(type, row) for row in result)):
        p, q = zip(*(value.as_integer_ratio() for row in result for value in row), strict=True)
        width = max(a.bit_length() - b.bit_length() for a, b in zip(p, q, strict=True)) + max(q).bit_length()
        require(len(p) * width <= MAX_FACTOR_BITS, f"{name} needs more than {MAX_FACTOR_BITS} bits")
    return result


def kinds(X: Matrix, y: Any, alike: bool) -> list[int]:
    """For each row, the first that has the same values and label. Without `alike`, the row itself."""
    first: dict[tuple[Number, ...], int] = {}
    return [first.setdefault((y[i], *X[i]), i) if alike else i for i in range(len(X))]


def whole(values: Any, length: int) -> bool:
    return type(values) is list and len(values) == length and all(type(value) is int for value in values)


def symmetric(rows: Any, name: str, d: int) -> Matrix:
    A = matrix(rows, name, d, d)
    require(len(A) == d, f"{name} does not have {d} rows")
    require(all(A[a][b] == A[b][a] for a in range(d) for b in range(a)), f"{name} is not symmetric")
    return A


def is_diagonal(A: Sequence[Sequence[Any]]) -> bool:
    """For a symmetric matrix."""
    return not any(any(row[:a]) for a, row in enumerate(A))


def section(value: Any, name: str, keys: dict[int, dict[str, Any]], version: int) -> dict[str, Any]:
    """The problem or the witness, with the keys of later versions filled in."""
    result: dict[str, Any] = {}
    known = {"alike"} if name == "witness" else set()
    for since, added in keys.items():
        if since <= version:
            fields(value, name if since == 1 else f"a {name} of version {version}", *added)
            known |= set(added)
        result |= added
    require(version == 1 or set(value) <= known, f"{name} has a key that is unknown")
    return result | {key: value[key] for key in known if key in value}


def parse(document: Any) -> Certificate:
    """Check the form and the limits: everything that takes no arithmetic on the matrices."""
    require(fields(document, "the file", "format") == ["mhtl-certificate"], "format is not mhtl-certificate")
    (version,) = fields(document, "the file", "version")
    require(
        type(version) is int and version in (1, 2, 3), "the version is unknown: this checker reads 1 to 3"
    )
    problem, witness, claim = fields(document, "the file", "problem", "witness", "claim")
    problem = section(problem, "problem", PROBLEM_KEYS, version)
    witness = section(witness, "witness", WITNESS_KEYS, version)
    lower, upper = (number(value, "claim", True) for value in fields(claim, "claim", "lower", "upper"))
    listed = [name for name in LISTS if problem[name] is not None]
    require(len(listed) <= 1, "more than one of pairs, comparisons and targets is given")
    alike = version > 1 and witness.get("alike", False)
    require(type(alike) is bool, "alike is neither true nor false")
    require(not listed or "alike" not in witness, f"alike is not for a list of {''.join(listed)}")
    require(problem["loss"] in LOSSES + (PAIR_LOSSES if version == 3 else ()), "the loss is unknown")
    if version < 3:
        require(problem["penalty"] in PENALTIES, "penalty is neither 'squared' nor 'norm'")
    require(problem["penalty"] in PENALTIES + NARROW_PENALTIES, "the penalty is unknown")

    X = problem["X"]
    require(type(X) is list and len(X) >= 2 and type(X[0]) is list, "X is not a list of two or more rows")
    d = len(X[0])
    require(1 <= d <= MAX_COLUMNS[version], f"X has {d} columns, not 1 to {MAX_COLUMNS[version]}")
    most = min(MAX_LISTED_ROWS, MAX_LISTED_ENTRIES // d) if listed else min(MAX_ROWS, MAX_ENTRIES // d)
    X = matrix(X, "X", most, d)
    y = problem["y"]
    needs_y = listed in ([], ["targets"])
    require(whole(y, len(X)) or (y is None and not needs_y), f"y is not {len(X)} integers")
    require(type(witness["nu"]) is list, "nu is not a list")
    cert = Certificate(
        X=X,
        y=y,
        source=None if problem["source"] is None else symmetric(problem["source"], "source", d),
        lam=number(problem["lam"], "lam"),
        margins=None if problem["margins"] is None else matrix([problem["margins"]], "margins", 1, 2)[0],
        penalty=problem["penalty"],
        loss=problem["loss"],
        h=number(problem["smoothing"], "smoothing"),
        pairs=index_rows(problem["pairs"], "pairs", len(X)),
        comparisons=index_rows(problem["comparisons"], "comparisons", len(X)),
        targets=index_rows(problem["targets"], "targets", len(X)),
        weights=parse_weights(problem),
        margin=None if problem["margin"] is None else number(problem["margin"], "margin"),
        pull=number(problem["pull"], "pull"),
        diagonal=problem["diagonal"],
        constraints=parse_constraints(problem["constraints"], d),
        L=factor(witness["L"], "L", d, version),
        R=factor(witness["R"], "R", d, version),
        alpha={},
        alike=alike,
        nu=[number(value, "nu", True) for value in witness["nu"]],
        theta=number(witness["theta"], "theta", True),
        lower=lower,
        upper=upper,
    )
    check_terms(cert)
    check_penalty(cert)
    check_feasible_set(cert)
    check_size(cert)
    return cert._replace(alpha=parse_alpha(witness["alpha"], cert))


def index_rows(rows: Any, name: str, n: int) -> list[list[int]] | None:
    """The pairs, the comparisons or the targets."""
    if rows is None:
        return None
    width, ends, form = {
        "pairs": (3, 2, "[i, j, s] with rows of X, and s = 1 or -1"),
        "comparisons": (4, 4, "[i, j, k, l] with rows of X"),
        "targets": (2, 2, "[i, j] with rows of X"),
    }[name]
    require(type(rows) is list and 1 <= len(rows) <= MAX_PAIRS, f"{name} has not 1 to {MAX_PAIRS} rows")
    for k, row in enumerate(rows):
        if not (whole(row, width) and all(0 <= i < n for i in row[:ends]) and row[ends:] in ([], [1], [-1])):
            raise Refused(f"{name}[{k}] is not {form}")
    return rows


def parse_weights(problem: dict[str, Any]) -> list[Number] | None:
    if problem["weights"] is None:
        return None
    rows = problem["pairs"] or problem["comparisons"]
    count = len(rows) if rows else 1 if problem["targets"] else 2
    (weights,) = matrix([problem["weights"]], "weights", 1, count)
    require(min(weights) >= 0 < max(weights), "a weight is negative, or all are 0")
    return weights


def parse_constraints(rows: Any, d: int) -> list[tuple[Matrix, Number]]:
    most = MAX_CONSTRAINTS
    require(type(rows) is list and len(rows) <= most, f"constraints is not a list of at most {most} rows")
    require(all(type(row) is list and len(row) == 2 for row in rows), "a row of constraints is not [A, b]")
    return [
        (symmetric(A, f"the A of constraints[{k}]", d), number(b, f"the b of constraints[{k}]"))
        for k, (A, b) in enumerate(rows)
    ]


def check_terms(cert: Certificate) -> None:
    require(cert.h > 0, "smoothing is not above 0")
    require(cert.pull >= 0, "pull is negative")
    require(cert.targets or cert.pull == 0, "pull is not 0, and there are no targets")
    require(not cert.targets or len(set(cert.y or [])) >= 2, "targets need a y with two classes")
    if cert.comparisons or cert.targets:
        require(cert.margins is None, "margins is not null, and the terms are not pairs")
        require(cert.margin is not None and cert.margin >= 0, "margin is not a number of at least 0")
        require(cert.loss not in PAIR_LOSSES, f"the loss '{cert.loss}' is only for pairs")
    else:
        require(cert.margin is None, "margin is not null, and the terms are pairs")
        near, far = cert.margins or (0, 0)
        require(near >= 0 and far > 0, "the margins do not have near >= 0 and far > 0")
        require(near > 0 or cert.loss != "itml", "the loss 'itml' needs near > 0")


def check_penalty(cert: Certificate) -> None:
    penalty = f"the penalty '{cert.penalty}'"
    if cert.penalty in ("trace", "none"):
        require(cert.source is None, f"source is not null, and {penalty} has none")
    else:
        require(cert.source is not None, f"source is null, and {penalty} needs one")
    if cert.penalty == "none":
        require(cert.lam == 0, f"lam is not 0, as it is with {penalty}")
        require(0 <= cert.theta <= 1, "theta is outside [0, 1]")
    else:
        require(cert.lam > 0, "lam is not above 0")
        require(cert.theta == 1, f"theta is not 1, as it is with {penalty}")
    require(not cert.R or cert.penalty not in ("logdet", "none"), f"R is not empty, as it is with {penalty}")


def check_feasible_set(cert: Certificate) -> None:
    require(type(cert.diagonal) is bool, "diagonal is neither true nor false")
    require(not cert.diagonal or is_diagonal(cert.source or []), "source is not diagonal")
    require(len(cert.nu) == len(cert.constraints), "nu does not have one number for each constraint")
    require(min(cert.nu, default=0) >= 0, "a nu is negative")


def check_size(cert: Certificate) -> None:
    if cert.penalty in NARROW_PENALTIES or cert.loss == "itml" or cert.diagonal or cert.constraints:
        most = MAX_NARROW_COLUMNS
        require(len(cert.X[0]) <= most, f"X has more than {most} columns, which is this problem's limit")
    most = MAX_WITH_EVERY_ALPHA if unlisted_is_zero(cert) else MAX_TRIPLETS
    require(term_count(cert) <= most, f"there are more than {most} terms, which is this problem's limit")


def term_count(cert: Certificate) -> int:
    n = len(cert.X)
    if cert.targets and cert.y:
        class_size = Counter(cert.y)
        return sum(n - class_size[cert.y[i]] for i, _ in cert.targets)
    return len(cert.pairs or cert.comparisons or []) or n * (n - 1) // 2


def unlisted_is_zero(cert: Certificate) -> bool:
    """Whether a term that is not listed has a = 0. Otherwise it has a = l'(r)."""
    return cert.loss in PAIR_LOSSES or (cert.loss == "logistic" and cert.penalty in ("logdet", "none"))


def parse_alpha(rows: Any, cert: Certificate) -> dict[Key, Number]:
    require(type(rows) is list, "alpha is not a list")
    n = len(cert.X)
    y = cert.y or []
    kind = kinds(cert.X, y, cert.alike)
    listed = cert.pairs or cert.comparisons
    form = "[p, value]" if listed else "[p, l, value]" if cert.targets else "[i, j, value]"
    alpha: dict[Key, Number] = {}
    for k, row in enumerate(rows):
        require(type(row) is list and len(row) == (2 if listed else 3), f"alpha[{k}] is not {form}")
        key = row[:-1]
        value = number(row[-1], f"alpha[{k}]", True)
        if listed:
            name = "pairs" if cert.pairs else "comparisons"
            require(whole(key, 1) and 0 <= key[0] < len(listed), f"alpha[{k}] names no place in {name}")
            similar = listed[key[0]][-1] == 1  # Only the losses of pairs ask.
        elif cert.targets:
            require(
                whole(key, 2) and 0 <= key[0] < len(cert.targets), f"alpha[{k}] names no place in targets"
            )
            anchor = cert.targets[key[0]][0]
            require(0 <= key[1] < n and y[key[1]] != y[anchor], f"alpha[{k}] names no row of another class")
            similar = False
        else:
            require(whole(key, 2) and 0 <= key[0] < key[1] < n, f"alpha[{k}] lacks 0 <= i < j < n")
            similar = y[key[0]] == y[key[1]]
            key = sorted(kind[i] for i in key)
        require(tuple(key) not in alpha, f"alpha[{k}] repeats a {'pair' if cert.margins else 'term'}")
        require(value >= 0 and not too_steep(cert, value, similar), f"alpha[{k}] is outside its range")
        alpha[tuple(key)] = value
    return alpha


def too_steep(cert: Certificate, a: Number, similar: bool) -> bool:
    """Whether l*(a) is infinite: then no line of slope a >= 0 stays below the loss."""
    near = cert.margins[0] if cert.margins else 0
    if cert.loss == "contrastive":
        return similar and (a >= 1 if near > 0 else a > 1)
    if cert.loss == "itml":
        return similar and Fraction(a) * Fraction(near) >= 1
    return a > 1 and cert.loss != "squared_hinge"


# Exact matrices.


class Exact(NamedTuple):
    """The matrix `rows` / `unit`, with unit > 0."""

    rows: list[list[int]]
    unit: int


def integers(rows: Matrix) -> Exact:
    """Every denominator is a power of two, so the largest serves for all."""
    unit = max((value.as_integer_ratio()[1] for row in rows for value in row), default=1)
    ratios = ((value.as_integer_ratio() for value in row) for row in rows)
    return Exact([[p * (unit // q) for p, q in row] for row in ratios], unit)


def identity(d: int) -> Exact:
    return Exact([[int(a == b) for b in range(d)] for a in range(d)], 1)


def dot(u: list[int], v: list[int]) -> int:
    return sum(map(operator.mul, u, v))


def squared_distance(u: list[int], v: list[int]) -> int:
    difference = list(map(operator.sub, u, v))
    return dot(difference, difference)


def inner(A: Exact, B: Exact) -> Fraction:
    return Fraction(sum(map(dot, A.rows, B.rows)), A.unit * B.unit)


def absolute_sum(A: Exact) -> Fraction:
    return Fraction(sum(sum(map(abs, row)) for row in A.rows), A.unit)


def product(A: Exact, B: Exact) -> Exact:
    """A B'."""
    return Exact([[dot(u, v) for v in B.rows] for u in A.rows], A.unit * B.unit)


def symmetric_product(A: Exact, B: Exact, d: int) -> Exact:
    """A'B, where that is symmetric. Both have d columns, and perhaps no rows."""
    left = [[row[a] for row in A.rows] for a in range(d)]
    right = [[row[a] for row in B.rows] for a in range(d)]
    rows = [[0] * d for _ in range(d)]
    for a, b in itertools.combinations_with_replacement(range(d), 2):
        rows[a][b] = rows[b][a] = dot(left[a], right[b])
    return Exact(rows, A.unit * B.unit)


def gram(rows: Matrix, d: int) -> Exact:
    """L'L from L."""
    L = integers(rows)
    return symmetric_product(L, L, d)


def combination(*parts: tuple[Number, Exact]) -> Exact:
    """The sum of each number times its matrix."""
    scales = [Fraction(times) / A.unit for times, A in parts]
    unit = math.lcm(*(scale.denominator for scale in scales))
    multiples = [int(scale * unit) for scale in scales]
    same_rows = zip(*(A.rows for _, A in parts), strict=True)
    return Exact(
        [[sum(map(operator.mul, multiples, same)) for same in zip(*rows, strict=True)] for rows in same_rows],
        unit,
    )


def eliminate(A: list[list[int]], steps: int) -> tuple[int | None, list[list[int]]]:
    """Symmetric elimination without fractions (Bareiss), in which every division is exact.

    A symmetric matrix with a positive first entry, the pivot, is PSD exactly when the pivot's Schur
    complement is. With a pivot of 0, its row must be 0 and the rest PSD. With a negative one it is not PSD.

    Gives the determinant of the leading `steps` rows and columns, or None once A is seen not to be PSD; and
    the upper triangle of their Schur complement, times the last positive pivot.
    """
    rows = [row[a:] for a, row in enumerate(A)]
    previous = 1
    singular = False
    for _ in range(steps):
        pivot, *top = rows.pop(0)
        if pivot < 0 or (pivot == 0 and any(top)):
            return None, []
        if pivot == 0:
            singular = True
            continue
        for a, row in enumerate(rows):
            rows[a] = [(pivot * x - top[a] * y) // previous for x, y in zip(row, top[a:], strict=True)]
        previous = pivot
    return 0 if singular else previous, rows


def is_psd(A: Exact) -> bool:
    return eliminate(A.rows, len(A.rows))[0] is not None


def positive_determinant(A: Exact, name: str) -> Fraction:
    """det A. Refuses a matrix that is not positive definite."""
    d = len(A.rows)
    determinant, _ = eliminate(A.rows, d)
    if not determinant:
        raise Refused(f"{name} is not positive definite")
    return Fraction(determinant, A.unit**d)


def inverse(A: Exact) -> Exact:
    """For a positive definite A. The Schur complement of A in [[A, I], [I, 0]] is minus its inverse."""
    d = len(A.rows)
    border = identity(d).rows
    bordered = [A.rows[a] + border[a] for a in range(d)] + [row + [0] * d for row in border]
    determinant, rest = eliminate(bordered, d)
    if not determinant:
        raise Refused("a matrix to invert is not positive definite")
    rows = [[-A.unit * rest[min(a, b)][abs(a - b)] for b in range(d)] for a in range(d)]
    return Exact(rows, determinant)


# Numbers that are not exact. Each is at most the true one.


def rounded_down(x: Fraction, digits: int) -> Fraction:
    """x, to 4 bits for each digit. Without this, a sum of many fractions would have a huge denominator."""
    scale = Fraction(2) ** (4 * digits + x.denominator.bit_length() - x.numerator.bit_length())
    return math.floor(x * scale) / scale


def root_below(x: Fraction, digits: int) -> Fraction:
    unit = x.denominator << 4 * digits
    return Fraction(math.isqrt(int(x * unit**2)), unit)


def log_below(x: Fraction, digits: int) -> Fraction:
    """For x > 0. `decimal` gives the quotient, and then its logarithm, to one unit in the last digit."""
    if x == 1:
        return Fraction(0)
    context = decimal.Context(digits, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX, clamp=0, traps=[])
    nearly = Fraction(context.ln(context.divide(x.numerator, x.denominator)))
    return nearly - (1 + abs(nearly)) * 100 / 10**digits


# The losses.


def loss_of(name: str, h: Any, r: Any, a: Any, digits: int) -> tuple[Any, Any, Any]:
    """l(r), a and l*(a). If a is not listed it is l'(r), and then l*(a) = a r - l(r).

    Only the logistic loss is not exact. `decimal` rounds each step to half a unit in its last digit, and no
    step here magnifies an error. So a is within e = 10^(3 - digits), l within h e, and l* within (h + |r|) e.
    """
    if name == "logistic":
        context = decimal.Context(digits, Emin=-digits, Emax=decimal.MAX_EMAX, clamp=0, traps=[])

        def rounded(function: Any, x: Fraction) -> Any:
            return round(Fraction(function(context.divide(x.numerator, x.denominator))), digits)

        decay = rounded(context.exp, -min(abs(r) / h, Fraction(3 * digits)))
        value = max(r, 0) + h * rounded(context.ln, 1 + decay)
        slope = round((1 if r > 0 else decay) / (1 + decay), digits)
        shares = [] if a is None else [x for x in (a, 1 - a) if x * 10**digits > 1]  # Others would lower l*.
        conjugate = h * sum(x * rounded(context.ln, x) for x in shares)
    elif name == "hinge":
        value = max(r, 0)
        slope = int(r > 0)
        conjugate = 0
    elif name == "squared_hinge":
        value = max(r, 0) ** 2
        slope = max(2 * r, 0)
        conjugate = Fraction(a or 0) ** 2 / 4
    elif name == "smooth_hinge":
        slope = min(max(r / h, 0), 1)
        value = slope * r - h * slope**2 / 2
        conjugate = h * (a or 0) ** 2 / 2
    else:
        raise Refused("the loss is unknown")
    return (value, slope, slope * r - value) if a is None else (value, a, conjugate)


def pair_loss_of(name: str, s: int, g: Fraction, r: Fraction, a: Fraction, digits: int) -> tuple[Any, Any]:
    """At least l(r) and l*(a), for a loss that sees the pair's sign s and its margin g.

    The pair's distance is t, and r = s (t - g). Both losses are 0 where r <= 0.
    """
    t = g + s * r
    if name == "contrastive":
        # l = (sqrt t - sqrt g)^2 = r^2 / (sqrt t + sqrt g)^2.
        value = -rounded_down(-(r**2) / (t + g + 2 * root_below(t * g, digits)), digits) if r > 0 else 0
        # l* = g a^2 / (1 - s a), or 0 if g = 0. It is split so that a huge a loses no digits of c.
        conjugate = -s * a * g - rounded_down(-s * a * g / (1 - s * a), digits) if g > 0 else 0
    elif name == "itml":
        require(s == 1 or t > 0, "a dissimilar distance is 0, so the loss 'itml' is infinite")
        value = t / g - 1 - log_below(t / g, digits) if r > 0 else 0
        conjugate = -s * a * g - log_below(1 - s * a * g, digits)
    else:
        raise Refused("the loss is unknown")
    return value, conjugate


# The sums over the terms.

SignedPairs = tuple[tuple[int, int, int], ...]  # Rows (s, i, j), for the sum of s d(i, j).


def each_term(cert: Certificate) -> Iterator[tuple[SignedPairs, int, Number | None]]:
    """Yields its distances, the place of its weight, and its a if that is listed."""
    y = cert.y or []
    if cert.pairs:
        for p, (i, j, s) in enumerate(cert.pairs):
            yield ((s, i, j),), p, cert.alpha.get((p,))
    elif cert.comparisons:
        for p, (i, j, k, m) in enumerate(cert.comparisons):
            yield ((1, i, j), (-1, k, m)), p, cert.alpha.get((p,))
    elif cert.targets:
        for p, (i, j) in enumerate(cert.targets):
            for other in range(len(y)):
                if y[other] != y[i]:
                    yield ((1, i, j), (-1, i, other)), 0, cert.alpha.get((p, other))
    else:
        kind = kinds(cert.X, y, cert.alike)
        for i, j in itertools.combinations(range(len(y)), 2):
            listed = cert.alpha.get((kind[i], kind[j]) if kind[i] < kind[j] else (kind[j], kind[i]))
            yield (((1, i, j),), 0, listed) if y[i] == y[j] else (((-1, i, j),), 1, listed)


def constants(cert: Certificate) -> tuple[dict[int, int], int]:
    """o_t by the sign of the term's first distance, as integers over one denominator."""
    if cert.margins:
        ((near, far),), unit = integers([cert.margins])
        return {1: -near, -1: far}, unit
    margin, unit = (cert.margin or 0).as_integer_ratio()
    return {1: margin}, unit


def weights_of(cert: Certificate) -> tuple[Fraction, list[int]]:
    """w_t is the fraction times the integer at the term's place."""
    if cert.weights:
        (weights,), unit = integers([cert.weights])
        return Fraction(1, unit), weights
    rows = cert.pairs or cert.comparisons or cert.targets
    if rows:
        return Fraction(1, term_count(cert)), [1] * len(rows)
    return Fraction(2, len(cert.X) ** 2), [1, 1]


class Scatter:
    """A sum of multiples of (x_i - x_j)(x_i - x_j)', kept as the sum of x_i v_i' over the rows."""

    def __init__(self, X: Exact) -> None:
        self.X = X
        self.d = len(X.rows[0])
        self.V = [[0] * self.d for _ in X.rows]

    def add(self, times: int, i: int, j: int) -> None:
        x = self.X.rows
        for k in range(self.d):
            change = times * (x[i][k] - x[j][k])
            self.V[i][k] += change
            self.V[j][k] -= change

    def total(self) -> Exact:
        return symmetric_product(self.X, Exact(self.V, self.X.unit), self.d)


class Sums(NamedTuple):
    loss: Fraction  # At least F(L'L) without its penalty.
    c: Fraction  # At most the true c.
    G: Exact
    error: Fraction  # Bounds that of each entry of G. It is 0 with "logdet" and "none".
    P: Exact


def loss_sums(cert: Certificate, digits: int) -> tuple[Fraction, Fraction, Exact, Fraction]:
    """The share of the losses in `Sums`: at least sum_t w_t l(r_t(L'L)), at most c, G, and G's error."""
    X = integers(cert.X)
    Y, y_unit = product(X, integers(cert.L))
    h = Fraction(cert.h)
    w, weights = weights_of(cert)
    constant, o_unit = constants(cert)
    q_unit = y_unit**2  # Of a distance.
    a_unit = integers([list(cert.alpha.values())]).unit  # A denominator for every a.
    unlisted = Fraction(0) if unlisted_is_zero(cert) else None
    if unlisted is None:
        a_unit *= {"hinge": 1, "logistic": 10**digits}.get(cert.loss, q_unit * o_unit * h.numerator)

    loss: Any = 0
    conjugates: Any = 0
    offset = 0
    sizes = Fraction(0)
    G = Scatter(X)
    for pairs, place, listed in each_term(cert):
        sign = pairs[0][0]
        o = constant[sign]
        excess = o * q_unit
        for s, i, j in pairs:
            excess += s * o_unit * squared_distance(Y[i], Y[j])
        if excess <= 0 and listed is None and cert.loss != "logistic":
            continue  # Its loss and its a are 0.
        r = Fraction(excess, q_unit * o_unit)
        a: Any = unlisted if listed is None else Fraction(listed)
        if cert.loss in PAIR_LOSSES:
            value, conjugate = pair_loss_of(cert.loss, sign, Fraction(abs(o), o_unit), r, a, digits)
        else:
            value, a, conjugate = loss_of(cert.loss, h, r, a, digits)
        weight = weights[place]
        step = weight * int(a * a_unit)
        loss += weight * value
        offset += step * o
        conjugates += weight * conjugate
        for s, i, j in pairs:
            G.add(step * s, i, j)
        if cert.loss == "logistic":
            length = Fraction(sum(squared_distance(X.rows[i], X.rows[j]) for _, i, j in pairs), X.unit**2)
            sizes += weight * (length + abs(r) + h + Fraction(abs(o), o_unit))

    error = w * sizes * 1000 / 10**digits  # The logistic loss's: in the loss, in c and in each entry of G.
    c = w * (Fraction(offset, a_unit * o_unit) - conjugates)
    G_error = error if unlisted is None else Fraction(0)  # Otherwise every a is exact.
    return w * loss + error, c - error, combination((w / a_unit, G.total())), G_error


def sums(cert: Certificate, digits: int) -> Sums:
    """Adds the pull and the constraints to the losses."""
    loss, c, G, error = loss_sums(cert, digits)
    d = len(cert.X[0])
    P = Exact([[0] * d] * d, 1)
    if cert.targets:
        scatter = Scatter(integers(cert.X))
        for i, j in cert.targets:
            scatter.add(1, i, j)
        P = combination((cert.pull, scatter.total()))
        loss += inner(P, gram(cert.L, d))
    for nu, (A, b) in zip(cert.nu, cert.constraints, strict=True):
        G = combination((1, G), (nu, integers(A)))
        c -= Fraction(nu) * Fraction(b)
    return Sums(loss, c, visible(cert, G), error, visible(cert, P))


def visible(cert: Certificate, A: Exact) -> Exact:
    """The part of A that <A, M> depends on."""
    if not cert.diagonal:
        return A
    return Exact([[x if a == b else 0 for b, x in enumerate(row)] for a, row in enumerate(A.rows)], A.unit)


def H_of(cert: Certificate, found: Sums) -> Exact:
    Z = visible(cert, gram(cert.R, len(cert.X[0])))
    return combination((1, found.G), (1, found.P), (-1, Z))


def squared_norm_above(A: Exact, error: Fraction) -> Fraction:
    """The largest squared norm of a matrix whose entries are within `error` of A's."""
    return inner(A, A) + 2 * error * absolute_sum(A) + (len(A.rows) * error) ** 2


# The penalties. Each function says whether F* >= lower is proven, and whether F(L'L) <= upper is.


def terms(cert: Certificate, digits: int = 60) -> tuple[Fraction, Fraction, Fraction, Fraction]:
    """For a penalty on M - S: the loss, |L'L - S|^2, C = c + <H, S> and |H|^2, each on the safe side.

    With these, F(M) >= C - |H| |M - S| + lam * penalty(M).
    """
    found = sums(cert, digits)
    S = integers(cert.source or [])
    H = H_of(cert, found)
    shift = combination((1, gram(cert.L, len(S.rows))), (-1, S))
    C = found.c + inner(H, S) - found.error * absolute_sum(S)
    return found.loss, inner(shift, shift), C, squared_norm_above(H, found.error)


def squared(cert: Certificate, lower: Fraction, upper: Fraction, digits: int) -> tuple[bool, bool]:
    """|M - S|^2, with S the source. The least of C - |H| x + lam x^2 is C - |H|^2 / (4 lam)."""
    lam = Fraction(cert.lam)
    loss, shift, C, H_squared = terms(cert, digits)
    return lower <= C - H_squared / (4 * lam), upper >= loss + lam * shift


def norm(cert: Certificate, lower: Fraction, upper: Fraction, digits: int) -> tuple[bool, bool]:
    """|M - S|. The loss is at least 0, and so at least min(1, lam/|H|) times itself.

    Hence F* >= C min(1, lam/|H|). Squares are compared, so that no root is taken.
    """
    lam = Fraction(cert.lam)
    loss, shift, C, H_squared = terms(cert, digits)
    lower_holds = lower <= C and lower**2 * H_squared <= lam**2 * C**2
    return lower_holds, upper >= loss and (upper - loss) ** 2 >= lam**2 * shift


def trace(cert: Certificate, lower: Fraction, upper: Fraction, digits: int) -> tuple[bool, bool]:
    """tr M. With K = H + lam I, F(M) >= c - |K| |M|, and |M| <= tr M <= F(M) / lam.

    Hence F* >= c lam / (lam + |K|). That is at least `lower` if lower |K| <= lam (c - lower).
    """
    lam = Fraction(cert.lam)
    found = sums(cert, digits)
    L = integers(cert.L)
    K = combination((1, H_of(cert, found)), (lam, identity(len(cert.X[0]))))
    room = lam * (found.c - lower)
    lower_holds = room >= 0 and lower**2 * squared_norm_above(K, found.error) <= room**2
    return lower_holds, upper >= found.loss + lam * inner(L, L)


def logdet(cert: Certificate, lower: Fraction, upper: Fraction, digits: int) -> tuple[bool, bool]:
    """tr(M S^-1) - log det(M S^-1) - d. If K = S^-1 + (G + P)/lam is positive definite, M = K^-1 is best.

    Hence F* >= c + lam log det(S K). The matrix S K S is as definite as K, and has no inverse in it.
    """
    lam = Fraction(cert.lam)
    d = len(cert.X[0])
    S = integers(cert.source or [])
    M = gram(cert.L, d)
    det_S = positive_determinant(S, "the source")
    det_M = positive_determinant(M, "L'L")
    found = sums(cert, digits)
    slope = combination((1 / lam, found.G), (1 / lam, found.P))
    SKS = combination((1, S), (1, product(product(S, slope), S)))
    det_SKS = positive_determinant(SKS, "the inverse of the source plus (G + P)/lam")
    penalty = inner(M, inverse(S)) - log_below(det_M / det_S, digits) - d
    return lower <= found.c + lam * log_below(det_SKS / det_S, digits), upper >= found.loss + lam * penalty


def no_penalty(cert: Certificate, lower: Fraction, upper: Fraction, digits: int) -> tuple[bool, bool]:
    """The losses are at least theta times themselves, so F(M) >= theta c + <P + theta G, M>.

    Hence F* >= theta c if P + theta G is PSD, as it always is for theta = 0.
    """
    theta = Fraction(cert.theta)
    found = sums(cert, digits)
    require(is_psd(combination((1, found.P), (theta, found.G))), "P + theta G is not positive semidefinite")
    return lower <= theta * found.c, upper >= found.loss


BOUNDS = {"squared": squared, "norm": norm, "trace": trace, "logdet": logdet, "none": no_penalty}


# The verdict.


def check_metric(cert: Certificate) -> None:
    """Refuse an L'L that is not feasible."""
    if not cert.diagonal and not cert.constraints:
        return
    M = gram(cert.L, len(cert.X[0]))
    require(not cert.diagonal or is_diagonal(M.rows), "L'L is not diagonal")
    for k, (A, b) in enumerate(cert.constraints):
        require(inner(integers(A), M) <= Fraction(b), f"L'L breaks constraints[{k}]")


def proves(cert: Certificate, digits: int) -> tuple[bool, bool]:
    """Whether the lower claim is proven, and whether the upper is, with enclosures of so many digits."""
    require(cert.penalty in BOUNDS, "the penalty is unknown")
    check_metric(cert)
    lower = Fraction(cert.lower)
    lower_holds, upper_holds = BOUNDS[cert.penalty](cert, lower, Fraction(cert.upper), digits)
    return lower <= 0 or lower_holds, upper_holds


def check(cert: Certificate) -> None:
    """Refuse the certificate unless its witness proves lower <= F* <= upper."""
    enclosed = cert.loss in ("logistic", *PAIR_LOSSES) or cert.penalty == "logdet"
    for digits in DIGITS if enclosed else DIGITS[:1]:
        lower_holds, upper_holds = proves(cert, digits)
        if lower_holds and upper_holds:
            return
    require(lower_holds, "the claimed lower bound is above what the witness proves")
    raise Refused("the claimed upper bound is below what the witness proves")


def main(arguments: list[str]) -> int:
    if len(arguments) != 1:
        print("usage: python checker.py FILE", file=sys.stderr)
        return 2
    try:
        cert = parse(read(arguments[0]))
        check(cert)
    except OSError as error:
        print(f"cannot read the file: {error}", file=sys.stderr)
        return 2
    except Refused as reason:
        print(f"refused: {reason}")
        return 1
    print(f"valid: {cert.lower} <= F* <= {cert.upper}")
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
