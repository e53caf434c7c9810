"""The bounds of docs/mathematics.md, term by term in fractions, with none of the package's exact code.

Roots, exponentials and logarithms have `DIGITS` digits. Beside it are random problems and witnesses.
"""

import decimal
import itertools
from fractions import Fraction
from typing import NamedTuple

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness

DIGITS = 70
CONTEXT = decimal.Context(prec=DIGITS)

exact = np.vectorize(Fraction, otypes=[object])


def rounded(function):
    return lambda x: Fraction(function(CONTEXT.divide(x.numerator, x.denominator)))


sqrt, exp, log = map(rounded, (CONTEXT.sqrt, CONTEXT.exp, CONTEXT.ln))


class Term(NamedTuple):
    """r = constant + ⟨A, M⟩. A pair also has a sign and a margin."""

    key: tuple
    weight: Fraction
    A: np.ndarray
    constant: Fraction
    sign: int = 0
    margin: Fraction = 0


def outer(problem, i, j):
    difference = exact(problem.X[i]) - exact(problem.X[j])
    return np.outer(difference, difference)


def terms_of(problem):
    y = problem.y
    if problem.margins is None:
        if problem.targets is None:
            rows = problem.quadruplets if problem.triplets is None else problem.triplets[:, [0, 1, 0, 2]]
            ends = {(place,): row for place, row in enumerate(rows)}
        else:
            ends = {
                (place, other): (i, j, i, other)
                for (place, (i, j)), other in itertools.product(enumerate(problem.targets), range(problem.n))
                if y[other] != y[i]
            }
        weights = [Fraction(1, len(ends))] if problem.weights is None else exact(problem.weights)
        return [
            Term(key, weight, outer(problem, *row[:2]) - outer(problem, *row[2:]), Fraction(problem.margin))
            for (key, row), weight in zip(ends.items(), itertools.cycle(weights))
        ]

    if problem.pairs is None:
        ends = {pair: pair for pair in itertools.combinations(range(problem.n), 2)}
        default = Fraction(2, problem.n**2)
    else:
        ends = {(place,): pair for place, pair in enumerate(problem.pairs)}
        default = Fraction(1, len(ends))
    terms = []
    for key, (i, j) in ends.items():
        side = int(y[i] != y[j])
        place = side if problem.pairs is None else key[0]
        weight = default if problem.weights is None else Fraction(problem.weights[place])
        s = 1 - 2 * side
        margin = Fraction(problem.margins[side])
        terms.append(Term(key, weight, s * outer(problem, i, j), -s * margin, s, margin))
    return terms


def value_and_slope(problem, term, r):
    h = Fraction(problem.smoothing)
    t = term.margin + term.sign * r
    if problem.loss_name == "logistic":
        return h * log(1 + exp(r / h)), 1 / (1 + exp(-r / h))
    if r <= 0:
        return 0, 0
    return {
        "hinge": lambda: (r, 1),
        "squared_hinge": lambda: (r * r, 2 * r),
        "smooth_hinge": lambda: (r * r / (2 * h), r / h) if r < h else (r - h / 2, 1),
        "contrastive": lambda: ((sqrt(t) - sqrt(term.margin)) ** 2, None),
        "itml": lambda: (t / term.margin - 1 - log(t / term.margin), None),
    }[problem.loss_name]()


def conjugate(problem, term, a):
    h = Fraction(problem.smoothing)
    s, margin = term.sign, term.margin
    return {
        "hinge": lambda: 0,
        "squared_hinge": lambda: a * a / 4,
        "smooth_hinge": lambda: h * a * a / 2,
        "logistic": lambda: h * sum(share * log(share) for share in (a, 1 - a) if share),
        "contrastive": lambda: margin and margin * a * a / (1 - s * a),
        "itml": lambda: -s * a * margin - log(1 - s * a * margin),
    }[problem.loss_name]()


def det(A):
    if len(A) == 0:
        return Fraction(1)
    return sum((-1) ** b * A[0, b] * det(np.delete(A[1:], b, axis=1)) for b in range(len(A)))


def inverse(A):
    """Of a symmetric matrix, by cofactors."""
    places = range(len(A))
    minors = [[(-1) ** (a + b) * det(np.delete(np.delete(A, a, 0), b, 1)) for a in places] for b in places]
    return np.array(minors) / det(A)


def least_principal_minor(A):
    subsets = (rows for size in range(len(A)) for rows in itertools.combinations(range(len(A)), size + 1))
    return min(det(A[np.ix_(rows, rows)]) for rows in subsets)


def gram(factor):
    entries = factor.fractions()
    return entries.T @ entries + Fraction(0)


def bounds(problem, witness):
    """The lower bound before it is raised to 0, or None if its condition fails, and the upper bound."""
    M = gram(witness.L)
    identity = exact(np.eye(problem.d))
    listed = dict(zip(map(tuple, witness.keys.tolist()), witness.alpha.fractions(), strict=True))
    unlisted_is_zero = problem.loss_name in ("contrastive", "itml") or (
        problem.loss_name == "logistic" and problem.penalty in ("logdet", "none")
    )
    G = P = 0 * identity
    loss = c = Fraction(0)
    for term in terms_of(problem):
        value, slope = value_and_slope(problem, term, term.constant + (term.A * M).sum())
        a = Fraction(listed.get(term.key, 0 if unlisted_is_zero else slope))
        loss += term.weight * value
        G = G + term.weight * a * term.A
        c += term.weight * (a * term.constant - conjugate(problem, term, a))
    for (A, b), nu in zip(problem.constraints, witness.nu.fractions(), strict=True):
        G = G + nu * exact(A)
        c -= nu * Fraction(b)
    if problem.targets is not None:
        P = Fraction(problem.pull) * sum(outer(problem, i, j) for i, j in problem.targets)
    loss += (P * M).sum()
    Z = gram(witness.R)
    if problem.diagonal:
        G, P, Z = G * identity, P * identity, Z * identity
    H = G + P - Z

    lam = Fraction(problem.lam)
    if problem.penalty == "none":
        theta = witness.theta.total()
        return (theta * c if least_principal_minor(P + theta * G) >= 0 else None), loss
    if problem.penalty == "trace":
        return c * lam / (lam + sqrt(((H + lam * identity) ** 2).sum())), loss + lam * np.trace(M)
    S = exact(problem.source)
    if problem.penalty == "logdet":
        upper = loss + lam * (np.trace(M @ inverse(S)) - log(det(M) / det(S)) - problem.d)
        if least_principal_minor(inverse(S) + (G + P) / lam) <= 0:
            return None, upper
        return c + lam * log(det(identity + S @ (G + P) / lam)), upper
    c += (H * S).sum()
    shift = ((M - S) ** 2).sum()
    if problem.penalty == "norm":
        return c * lam / max(lam, sqrt((H * H).sum())), loss + lam * sqrt(shift)
    return c - (H * H).sum() / (4 * lam), loss + lam * shift


TERMS = ("all pairs", "pairs", "triplets", "quadruplets", "targets")
ROWS = 6
LABELS = [0, 1, 0, 1, 2, 0]


def draw_terms(rng, terms, loss):
    """The keywords that give the terms."""
    weighted = rng.random() < 0.5
    if terms == "targets":
        return {
            "targets": rng.integers(ROWS, size=(3, 2)),
            "pull": rng.choice([0, 0.3, 2.5]),
            "margin": rng.choice([0, 0.7, 3]),
            "weights": 0.3 if weighted else None,
        }
    if terms in ("triplets", "quadruplets"):
        return {
            terms: rng.integers(ROWS, size=(7, 3 if terms == "triplets" else 4)),
            "margin": rng.choice([0, 0.7, 3]),
            "weights": rng.random(7) if weighted else None,
        }
    margins = (rng.choice([0.6, 1.5] if loss == "itml" else [0, 0.6, 1.5]), 3.3)
    if terms == "all pairs":
        return {"margins": margins, "weights": (0.3, 0.1) if weighted else None}
    weights = rng.random(7) if weighted else None
    return {"margins": margins, "pairs": rng.integers(ROWS, size=(7, 2)), "weights": weights}


def draw(rng, terms, loss, penalty):
    """A small problem, and a feasible witness that is no good."""
    d = int(rng.integers(1, 4))
    diagonal = bool(rng.random() < 0.3)
    L = np.diag(rng.normal(size=d)) if diagonal else rng.normal(size=(d, d))
    constraints = []
    for _ in range(rng.choice([0, 0, 2])):
        A = rng.normal(size=(d, d))
        constraints.append((A + A.T, np.vdot(A + A.T, L.T @ L) + rng.random()))
    root = rng.normal(size=(d, d))
    source = np.diag(rng.random(d) + 0.1) if diagonal else root @ root.T + np.eye(d) / 8
    problem = mc.Problem(
        rng.normal(size=(ROWS, d)),
        LABELS,
        source=None if penalty in ("trace", "none") else (source + source.T) / 2,
        lam=rng.choice([0.3, 7.0]),
        penalty=penalty,
        loss=loss,
        smoothing=1.7,
        diagonal=diagonal,
        constraints=constraints,
        **draw_terms(rng, terms, loss),
    )
    keys = np.column_stack(problem.terms.indices())
    keys = rng.permutation(keys)[: rng.integers(len(keys) + 1)]
    witness = Witness(
        L=Dyadic.of(L),
        R=Dyadic.of(rng.normal(size=(0 if penalty in ("logdet", "none") else 2, d)) / 4),
        keys=keys,
        alpha=Dyadic.of(rng.uniform(-0.1, 0.6, len(keys)).clip(0)),
        nu=Dyadic.of(rng.random(len(constraints)) / 8),
        theta=Dyadic.of(rng.random() if penalty == "none" else 1.0),
    )
    return problem, witness
