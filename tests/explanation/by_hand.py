"""Every term of a solution worked out in Fractions, from the problem's own arguments."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.witness import Witness


def compared_rows(problem):
    """Rows (i, j, k, l), in the order that `blocks` promises."""
    if problem.targets is None:
        return problem.quadruplets if problem.triplets is None else problem.triplets[:, [0, 1, 0, 2]]
    codes = problem.codes
    targets = sorted(problem.targets.tolist(), key=lambda pair: codes[pair[0]])
    return np.array([(i, j, i, other) for i, j in targets for other in np.flatnonzero(codes != codes[i])])


def by_hand(solution):
    """Each term's r, and how far the radius lets it move. Without one, that is a millionth of the margin."""
    problem = solution.problem
    X = Dyadic.of(problem.X).fractions()
    Y = X @ solution.witness.L.fractions().T

    def squared(rows, i, j):
        return ((rows[i] - rows[j]) ** 2).sum(axis=1)

    if problem.margin is None:
        i, j = np.triu_indices(problem.n, 1) if problem.pairs is None else problem.pairs.T
        similar = problem.y[i] == problem.y[j] if problem.pairs is None else problem.similar
        near, far = map(Fraction, problem.margins)
        r = np.where(similar, squared(Y, i, j) - near, far - squared(Y, i, j))
        lengths = squared(X, i, j)
        margin = max(problem.margins)
    else:
        ends = compared_rows(problem).T
        r = Fraction(problem.margin) + squared(Y, *ends[:2]) - squared(Y, *ends[2:])
        lengths = squared(X, *ends[:2]) + squared(X, *ends[2:])
        margin = problem.margin or 1.0
    if math.isinf(solution.radius):
        return r, np.full(len(r), Fraction(1e-6 * margin))
    return r, lengths * Fraction(solution.radius)


def statuses_by_hand(solution):
    r, reach = by_hand(solution)
    return np.where(r > reach, "violated", np.where(r < -reach, "satisfied", "tight")).tolist()


def contradictions(status, optimum):
    """How many terms are given a side that the refined optimum does not confirm."""
    return int(np.sum((status != "tight") & (status != statuses_by_hand(optimum))))


def disturbed(solution, size):
    """A poor witness: the solution's L, with noise."""
    witness = solution.witness
    L = solution.L + size * np.random.default_rng(0).normal(size=solution.L.shape)
    return mc.Solution.prove(solution.problem, replace(witness, L=Dyadic.of(L)))


def at_factor(problem, L, **fields):
    """The metric LᵀL, with no multipliers but those given."""
    return mc.Solution.prove(problem, replace(Witness.of_metric(problem, Dyadic.of(L)), **fields))


def with_radius(solution, radius):
    copy = replace(solution)
    vars(copy)["radius"] = radius
    return copy
