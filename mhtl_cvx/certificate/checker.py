"""Check an mhtl-cvx certificate in exact arithmetic, with the standard library alone.

    python checker.py FILE        exit status: 0 valid, 1 refused, 2 no file to read

The problem, over a list of pairs p = (i, j) or over all with i < j, with weights w_p and a loss l:

    F* = min over PSD M of   F(M) = sum_p w_p l(r_p(M)) + lam |M - S|^2         (penalty "norm": lam |M - S|)
    r_p(M) = s_p (d_p' M d_p - g_p),   d_p = x_i - x_j,   (s_p, g_p) = (1, near) if similar, else (-1, far)

Upper bound: M = L'L is PSD, so F* <= F(M).
Lower bound: for any PSD M, Z = R'R and a_p, l(r_p) >= a_p r_p - l*(a_p) and <Z, M> >= 0. Put
H = sum_p w_p a_p s_p d_p d_p' - Z and c = <H, S> - sum_p w_p (a_p s_p g_p + l*(a_p)). Then
F(M) >= c + <H, M - S> + penalty. So F* >= c - |H|^2 / (4 lam) for "squared". For "norm", scaling a and Z by
min(1, lam/|H|) gives F* >= c min(1, lam/|H|). And F* >= 0.
"""

import decimal
import itertools
import json
import math
import operator
import re
import sys
from collections import Counter
from collections.abc import Sequence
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
    alpha: dict[
        tuple[int, ...], Number
    ]  # By (place,), (place of the target, l), or two kinds of rows in order.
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


def parse_alpha(rows: Any, cert: Certificate) -> dict[tuple[int, ...], Number]:
    require(type(rows) is list, "alpha is not a list")
    n = len(cert.X)
    y = cert.y or []
    kind = kinds(cert.X, y, cert.alike)
    listed = cert.pairs or cert.comparisons
    form = "[p, value]" if listed else "[p, l, value]" if cert.targets else "[i, j, value]"
    alpha: dict[tuple[int, ...], Number] = {}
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


def integers(rows: Matrix) -> tuple[list[list[int]], int]:
    """Integers and one denominator. Every denominator is a power of two, so the largest serves."""
    unit = max((value.as_integer_ratio()[1] for row in rows for value in row), default=1)
    return [[int(Fraction(value) * unit) for value in row] for row in rows], unit


def dot(u: list[int], v: list[int]) -> int:
    return sum(map(operator.mul, u, v))


def squared_distance(u: list[int], v: list[int]) -> int:
    difference = list(map(operator.sub, u, v))
    return dot(difference, difference)


def each_pair(cert: Certificate) -> Any:
    """Yields i, j, s, the place of its weight, and its a if that is listed."""
    if cert.pairs is not None:
        yield from ((i, j, s, p, cert.alpha.get((p,))) for p, (i, j, s) in enumerate(cert.pairs))
        return
    y = cert.y or []
    kind = kinds(cert.X, cert.y, cert.alike)
    for i, j in itertools.combinations(range(len(y)), 2):
        listed = cert.alpha.get((min(kind[i], kind[j]), max(kind[i], kind[j])))
        yield (i, j, 1, 0, listed) if y[i] == y[j] else (i, j, -1, 1, listed)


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


def terms(cert: Certificate, digits: int = 60) -> tuple[Fraction, Fraction, Fraction, Fraction]:
    """The loss at M = L'L, |M - S|^2, c and |H|^2. What is not exact is moved to the safe side."""
    X, x_unit = integers(cert.X)
    L, l_unit = integers(cert.L)
    R, r_unit = integers(cert.R)
    ((near, far),), g_unit = integers([cert.margins])
    n = len(X)
    d = len(X[0])
    h = Fraction(cert.h)
    q_unit = (x_unit * l_unit) ** 2
    (weights,), w_unit = integers([cert.weights or [1] * (len(cert.pairs) if cert.pairs else 2)])
    by_default = Fraction(1, len(cert.pairs)) if cert.pairs else Fraction(2, n * n)
    w = Fraction(1, w_unit) if cert.weights else by_default  # w_p is this times its entry of `weights`.
    a_unit = integers([list(cert.alpha.values())])[1]  # A denominator for every a.
    a_unit *= {"hinge": 1, "logistic": 10**digits}.get(cert.loss, q_unit * g_unit * h.numerator)
    Y = [[dot(x, row) for row in L] for x in X]
    loss = offset = sizes = Fraction(0)
    pull = [[0] * d for _ in X]  # sum_p w_p a_p s_p d_p d_p' = sum_i x_i pull_i'
    for i, j, s, place, listed in each_pair(cert):
        g = near if s == 1 else far
        weight = weights[place]
        excess = s * (squared_distance(Y[i], Y[j]) * g_unit - g * q_unit)
        if excess <= 0 and listed is None and cert.loss != "logistic":
            continue
        r = Fraction(excess, q_unit * g_unit)
        value, a, conjugate = loss_of(cert.loss, h, r, None if listed is None else Fraction(listed), digits)
        loss = loss + weight * value
        offset = offset + weight * (Fraction(a * s * g, g_unit) + conjugate)
        if cert.loss == "logistic":
            length = Fraction(squared_distance(X[i], X[j]), x_unit**2)
            sizes += weight * (length + abs(r) + h + Fraction(g, g_unit))
        step = int(a * a_unit) * s * weight
        for k in range(d):
            change = step * (X[i][k] - X[j][k])
            pull[i][k] += change
            pull[j][k] -= change

    error = w * sizes * 1000 / 10**digits  # Bounds that of the loss, of the offset and of each entry of H.
    c = -w * offset - error
    shift = Fraction(0)
    H_squared = Fraction(0)
    Xt, Pt, Lt, Rt = ([[row[k] for row in A] for k in range(d)] for A in (X, pull, L, R))
    for k, m in itertools.combinations_with_replacement(range(d), 2):
        S = Fraction(cert.source[k][m])
        times = 1 if k == m else 2  # Every matrix here is symmetric.
        H = w * Fraction(dot(Xt[k], Pt[m]), a_unit * x_unit**2) - Fraction(dot(Rt[k], Rt[m]), r_unit**2)
        shift += times * (Fraction(dot(Lt[k], Lt[m]), l_unit**2) - S) ** 2
        c += times * (H * S - error * abs(S))
        H_squared += times * (abs(H) + error) ** 2
    return w * loss + error, shift, c, H_squared


def check(cert: Certificate) -> None:
    """Refuse the certificate unless its witness proves lower <= F* <= upper."""
    extended = cert.comparisons or cert.targets or cert.diagonal or cert.constraints
    require(not extended and cert.source and cert.loss not in PAIR_LOSSES, "this problem is not checked yet")
    lam = Fraction(cert.lam)
    lower = Fraction(cert.lower)
    upper = Fraction(cert.upper)
    for digits in (60, 200, 800) if cert.loss == "logistic" else (0,):
        loss, shift, c, H_squared = terms(cert, digits)
        if cert.penalty == "squared":
            lower_holds = lower <= 0 or lower <= c - H_squared / (4 * lam)
            upper_holds = upper >= loss + lam * shift
        elif cert.penalty == "norm":
            lower_holds = lower <= 0 or (lower <= c and lower**2 * H_squared <= lam**2 * c**2)
            upper_holds = upper >= loss and (upper - loss) ** 2 >= lam**2 * shift
        else:
            raise Refused("the penalty is unknown")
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
