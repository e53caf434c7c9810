"""The interval that a certificate proves, straight from the tables of the mathematics.

This is a third implementation, as plain as can be: one matrix a term, in rationals, with roots and logarithms
to 120 digits. It takes the file's keys in one flat dict.
"""

import decimal
import itertools
from fractions import Fraction

import numpy as np
from flint import fmpq, fmpq_mat

CONTEXT = decimal.Context(120, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
ZERO = fmpq(0)
ONE = fmpq(1)


def rational(x):
    return fmpq(*x.as_integer_ratio())


def in_decimal(function):
    return lambda x: rational(function(CONTEXT.divide(int(x.p), int(x.q))))


sqrt = in_decimal(CONTEXT.sqrt)
log = in_decimal(CONTEXT.ln)
exp = in_decimal(CONTEXT.exp)


def exact(rows, d):
    return np.array([[rational(value) for value in row] for row in rows], dtype=object).reshape(-1, d)


def det(A):
    return fmpq_mat(A.tolist()).det()


def inverse(A):
    return np.array(fmpq_mat(A.tolist()).inv().tolist())


def least_minor(A):
    """A symmetric matrix is PSD if this is at least 0, and positive definite if it is above 0."""
    subsets = (rows for size in range(len(A)) for rows in itertools.combinations(range(len(A)), size + 1))
    return min(det(A[np.ix_(rows, rows)]) for rows in subsets)


def terms_of(case):
    """For each term: its key, its weight, its constant, and its pairs with their signs."""
    y = case["y"]
    n = len(case["X"])
    weights = [rational(w) for w in case["weights"] or []]
    if case["targets"]:
        keys = [(p, k) for p, (i, _) in enumerate(case["targets"]) for k in range(n) if y[k] != y[i]]
        rows = [(*case["targets"][p], case["targets"][p][0], k) for p, k in keys]
        weights *= len(keys)
    elif rows := case["pairs"] or case["comparisons"]:
        keys = [(p,) for p in range(len(rows))]
    else:
        keys = list(itertools.combinations(range(n), 2))
        rows = [(i, j, 1 if y[i] == y[j] else -1) for i, j in keys]
        weights = [weights[s == -1] if weights else fmpq(2, n * n) for _, _, s in rows]
    for key, w, row in zip(keys, weights or [fmpq(1, len(keys))] * len(keys), rows, strict=True):
        if case["margins"]:
            i, j, s = row
            yield key, w, -s * rational(case["margins"][s == -1]), [(s, i, j)]
        else:
            yield key, w, rational(case["margin"]), [(1, *row[:2]), (-1, *row[2:])]


def value_and_slope(loss, r, h, s, gamma):
    t = gamma + s * r
    if loss == "logistic":
        return h * log(1 + exp(r / h)), 1 / (1 + exp(-r / h))
    if r <= 0:
        return ZERO, ZERO
    if loss == "contrastive":
        return (sqrt(t) - sqrt(gamma)) ** 2, None
    if loss == "itml":
        return t / gamma - 1 - log(t / gamma), None
    if loss == "smooth_hinge":
        return (r * r / 2 / h, r / h) if r < h else (r - h / 2, ONE)
    return {"hinge": (r, ONE), "squared_hinge": (r * r, 2 * r)}[loss]


def conjugate(loss, a, h, s, gamma):
    if loss == "logistic":
        return h * sum(x * log(x) for x in (a, 1 - a) if x > 0)
    if loss == "contrastive":
        return gamma * a * a / (1 - s * a) if gamma else ZERO
    if loss == "itml":
        return -s * a * gamma - log(1 - s * a * gamma)
    return {"hinge": ZERO, "squared_hinge": a * a / 4, "smooth_hinge": h * a * a / 2}[loss]


def lists_every_alpha(case):
    needs_exact_G = case["penalty"] in ("logdet", "none")
    return case["loss"] in ("contrastive", "itml") or (case["loss"] == "logistic" and needs_exact_G)


def interval(case):
    """(lower, upper), or None if M is not feasible, F is infinite, or the penalty's condition fails."""
    d = len(case["X"][0])
    X, L, R = (exact(case[name], d) for name in "XLR")
    h = rational(case["smoothing"])
    zero = np.full((d, d), ZERO)
    M = L.T @ L + zero
    seen = np.eye(d, dtype=int) if case["diagonal"] else 1
    listed = {tuple(row[:-1]): rational(row[-1]) for row in case["alpha"]}

    def outer(i, j):
        return np.outer(X[i] - X[j], X[i] - X[j])

    P = rational(case["pull"]) * sum((outer(i, j) for i, j in case["targets"] or []), zero)
    loss = (P * M).sum()
    G = zero
    c = ZERO
    for key, w, o, pairs in terms_of(case):
        A = sum(s * outer(i, j) for s, i, j in pairs)
        r = o + (A * M).sum()
        s = pairs[0][0]
        if case["loss"] == "itml" and s == -1 and r == o:
            return None
        value, slope = value_and_slope(case["loss"], r, h, s, abs(o))
        a = listed.get(key, ZERO if lists_every_alpha(case) else slope)
        loss += w * value
        G = G + w * a * A
        c += w * (a * o - conjugate(case["loss"], a, h, s, abs(o)))
    for nu, (A, b) in zip(case["nu"], case["constraints"], strict=True):
        if (exact(A, d) * M).sum() > rational(b):
            return None
        G = G + rational(nu) * exact(A, d)
        c -= rational(nu) * rational(b)
    if (seen * M != M).any():
        return None
    found = with_penalty(case, M, c, seen * G, seen * P, seen * (R.T @ R))
    if found is None:
        return None
    lower, penalty = found
    ends = max(lower, ZERO), loss + rational(case["lam"]) * penalty
    return tuple(Fraction(int(end.p), int(end.q)) for end in ends)


def with_penalty(case, M, c, G, P, Z):
    """The lower bound and Ω(M), or None."""
    d = len(M)
    lam = rational(case["lam"])
    theta = rational(case["theta"])
    eye = exact(np.eye(d), d)
    S = exact(case["source"] or [], d)
    H = G + P - Z
    match case["penalty"]:
        case "squared":
            return c + (H * S).sum() - (H * H).sum() / (4 * lam), ((M - S) ** 2).sum()
        case "norm":
            return (c + (H * S).sum()) * lam / max(lam, sqrt((H * H).sum())), sqrt(((M - S) ** 2).sum())
        case "trace":
            return c * lam / (lam + sqrt(((H + lam * eye) ** 2).sum())), M.trace()
        case "logdet" if min(map(least_minor, (S, M))) > 0 and least_minor(inverse(S) + (G + P) / lam) > 0:
            ratio = M @ inverse(S)
            return c + lam * log(det(eye + S @ (G + P) / lam)), ratio.trace() - log(det(ratio)) - d
        case "none" if least_minor(P + theta * G) >= 0:
            return theta * c, ZERO
    return None
