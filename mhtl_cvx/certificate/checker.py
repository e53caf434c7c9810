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
from fractions import Fraction
from typing import Any, NamedTuple

MAX_BYTES = {1: 64 * 2**20, 2: 256 * 2**20}  # By version.
MAX_LISTS = {1: 2_000_000, 2: 8_000_000}
MAX_COLUMNS = {1: 100, 2: 1024}
MAX_FACTOR_ROWS = {1: 1000, 2: 2048}
MAX_DEPTH = 32
MAX_DIGITS = 4000
MAX_ROWS = 10_000  # Of X, for all pairs.
MAX_ENTRIES = 1_000_000
MAX_LISTED_ROWS = 100_000  # Of X, with a list of pairs.
MAX_LISTED_ENTRIES = 2_000_000
MAX_PAIRS = 1_000_000
MAX_FACTOR_BITS = 50_000_000  # Of L, or R, written over one denominator. Version 2 takes any doubles.

LOSSES = ("hinge", "squared_hinge", "smooth_hinge", "logistic")

Number = float | Fraction  # A float stands for its exact value; it never enters arithmetic as a float.
Matrix = list[list[Number]]


class Refused(Exception):
    """The file is not a valid certificate."""


class Certificate(NamedTuple):
    X: Matrix
    y: list[int] | None
    source: Matrix
    lam: Number
    margins: list[Number]
    penalty: str
    loss: str
    h: Number
    pairs: list[list[int]] | None
    weights: list[Number] | None
    L: Matrix
    R: Matrix
    alpha: dict[tuple[int, ...], Number]  # By place in the list, or by the kinds of the two rows, in order.
    alike: bool
    lower: Number
    upper: Number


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
    within_limits(2 if re.search(rb'"version"\s*:\s*2', raw) else 1)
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
    within_limits(2 if type(document) is dict and document.get("version") == 2 else 1)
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


def parse(document: Any) -> Certificate:
    """Check everything but the claim."""
    require(fields(document, "the file", "format") == ["mhtl-certificate"], "format is not mhtl-certificate")
    (version,) = fields(document, "the file", "version")
    require(type(version) is int and version in (1, 2), "the version is unknown: this checker reads 1 and 2")
    problem, witness, claim = fields(document, "the file", "problem", "witness", "claim")
    keys = "X", "y", "source", "lam", "margins", "penalty", "loss", "smoothing", "pairs", "weights"
    X, y, S, lam, margins, penalty = fields(problem, "problem", *keys[:6])
    L, R, listed = fields(witness, "witness", "L", "R", "alpha")
    lower, upper = (number(value, "claim", True) for value in fields(claim, "claim", "lower", "upper"))
    alike = version == 2 and witness.get("alike", False)
    defaults: list[Any] = ["hinge", 1.0, None, None]
    loss, h, pairs, weights = defaults
    if version == 2:
        loss, h, pairs, weights = fields(problem, "a problem of version 2", *keys[6:])
        require(set(problem) == set(keys), "problem has a key that is unknown")
        require(set(witness) <= {"L", "R", "alpha", "alike"}, "witness has a key that is unknown")
        require(type(alike) is bool, "alike is neither true nor false")
        require(pairs is None or "alike" not in witness, "alike is not for a list of pairs")
    require(loss in LOSSES, "the loss is unknown")
    require((h := number(h, "smoothing")) > 0, "smoothing is not above 0")

    require(type(X) is list and len(X) >= 2 and type(X[0]) is list, "X is not a list of two or more rows")
    n, d = len(X), len(X[0])
    require(1 <= d <= MAX_COLUMNS[version], f"X has {d} columns, not 1 to {MAX_COLUMNS[version]}")
    most = min(MAX_ROWS, MAX_ENTRIES // d) if pairs is None else min(MAX_LISTED_ROWS, MAX_LISTED_ENTRIES // d)
    X = matrix(X, "X", most, d)
    S = matrix(S, "source", d, d)
    L, R = factor(L, "L", d, version), factor(R, "R", d, version)
    require(whole(y, n) or (y is None and pairs is not None), f"y is not {n} integers")
    require(len(S) == d, f"source does not have {d} rows")
    require(all(S[a][b] == S[b][a] for a in range(d) for b in range(a)), "source is not symmetric")
    lam = number(lam, "lam")
    (margins,) = matrix([margins], "margins", 1, 2)
    require(lam > 0, "lam is not above 0")
    require(margins[0] >= 0 and margins[1] > 0, "the margins do not have near >= 0 and far > 0")
    require(penalty in ("squared", "norm"), "penalty is neither 'squared' nor 'norm'")
    if pairs is not None:
        require(type(pairs) is list and 1 <= len(pairs) <= MAX_PAIRS, f"pairs has not 1 to {MAX_PAIRS} rows")
        for k, row in enumerate(pairs):
            if not (whole(row, 3) and 0 <= row[0] < n and 0 <= row[1] < n and abs(row[2]) == 1):
                raise Refused(f"pairs[{k}] is not [i, j, s] with rows of X, and s = 1 or -1")
    if weights is not None:
        (weights,) = matrix([weights], "weights", 1, 2 if pairs is None else len(pairs))
        require(min(weights) >= 0 < max(weights), "a weight is negative, or all are 0")
    require(type(listed) is list, "alpha is not a list")
    alpha: dict[tuple[int, ...], Number] = {}
    kind = kinds(X, y, alike)
    form = "[i, j, value]" if pairs is None else "[p, value]"
    for k, row in enumerate(listed):
        require(type(row) is list and len(row) == (3 if pairs is None else 2), f"alpha[{k}] is not {form}")
        key, value = row[:-1], number(row[-1], f"alpha[{k}]", True)
        if pairs is None:
            require(whole(key, 2) and 0 <= key[0] < key[1] < n, f"alpha[{k}] lacks 0 <= i < j < n")
            key = sorted(kind[i] for i in key)
        else:
            require(whole(key, 1) and 0 <= key[0] < len(pairs), f"alpha[{k}] names no place in pairs")
        require(tuple(key) not in alpha, f"alpha[{k}] repeats a pair")
        require(value >= 0 and (value <= 1 or loss == "squared_hinge"), f"alpha[{k}] is outside its range")
        alpha[tuple(key)] = value
    return Certificate(
        X, y, S, lam, margins, penalty, loss, h, pairs, weights, L, R, alpha, alike, lower, upper
    )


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
