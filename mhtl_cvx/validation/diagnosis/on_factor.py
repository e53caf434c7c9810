"""The mistakes of solvers that move a factor L, such as a linear layer. They have local minima only."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mhtl_cvx.factors import graded_spectrum, psd_factor
from mhtl_cvx.matrices import symmetric_part
from mhtl_cvx.problem import Problem
from mhtl_cvx.problem.losses import DistanceLoss, Hinge, Loss
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.validation.diagnosis.descent import Descent, Losses, Penalty, Slope
from mhtl_cvx.validation.diagnosis.suspect import Suspect
from mhtl_cvx.validation.feasibility import SINGLE_ALLOWANCE, is_single

DOUBLE_NOISE = 1e-13
SINGLE_NOISE = 1e-6
"""An eigenvalue below this share of the largest is the rounding of a 0, in doubles and in float32."""

MOST_UNSQUARED_TERMS = 500_000
"""To take their roots, the distances are all held at once."""


def capped_rank(suspect: Suspect) -> int | None:
    """The rank of M, if the optimum's is higher and M is a minimum of that rank, or the optimum cut to it."""
    values = graded_spectrum(symmetric_part(suspect.M), SINGLE_ALLOWANCE).values
    rank = int(np.sum(values > (SINGLE_NOISE if is_single(suspect.M) else DOUBLE_NOISE) * values[-1]))
    if not 0 < rank < min(suspect.problem.d, suspect.reference.rank) or suspect.problem.diagonal:
        return None
    cut = psd_factor(suspect.reference.M)[:rank]
    descent = replace(Descent.on(suspect, suspect.problem), start=suspect.factor[:rank])
    return rank if suspect.matches(cut.T @ cut) or descent.leads_back() else None


def penalty_on_factor(suspect: Suspect) -> str | None:
    """The penalty on L for which M is a minimum, in words. A solver may halve λ, as weight decay does."""
    problem = suspect.problem
    descent = Descent.on(suspect, problem)
    centres = {"‖L‖²": (descent.start, np.zeros_like(descent.start))}
    if problem.source.any():
        centres["‖L − L_S‖²"] = _aligned(descent.start, problem)
    for norm, (start, centre) in centres.items():
        for weight, lam in {"λ": problem.lam, "(λ/2)": problem.lam / 2}.items():
            if replace(descent, start=start, penalty=_squared_from(centre, lam)).leads_back():
                return weight + norm
    return None


def _aligned(L: np.ndarray, problem: Problem) -> tuple[np.ndarray, np.ndarray]:
    """Square factors of M and of the source, turned to be as near each other as they can be."""
    if problem.diagonal:
        return L, np.sqrt(problem.source.clip(0))
    L = _square(L)
    centre = _square(psd_factor(problem.source))
    U, _, Vt = np.linalg.svd(centre @ L.T)
    return U @ Vt @ L, centre


def _square(L: np.ndarray) -> np.ndarray:
    rows, columns = L.shape
    return np.pad(L, ((0, columns - rows), (0, 0)))


def _squared_from(centre: np.ndarray, lam: float) -> Penalty:
    return lambda L: (lam * float(np.sum((L - centre) ** 2)), 2 * lam * (L - centre))


def has_unsquared_distances(suspect: Suspect) -> bool:
    """Whether M is a minimum once each squared distance in a residual is replaced by its root."""
    if suspect.budget.is_spent():
        return False
    descent = Descent.on(suspect, suspect.problem)
    loss = Hinge() if isinstance(descent.loss, DistanceLoss) else descent.loss
    variants = _unsquared_losses(suspect.problem)
    return any(replace(descent, loss=loss, losses=losses).leads_back() for losses in variants)


def _unsquared_losses(problem: Problem) -> Iterator[Losses]:
    """The margins may be as they are, or their roots. The pull may be on squared distances, or on roots."""
    held = problem.terms.take(*problem.terms.indices())
    parts = held.differences.parts()
    roots = np.sign(held.margin) * np.sqrt(np.abs(held.margin))

    def variant(margin: np.ndarray, pulled: Differences | None) -> Losses:
        def losses(L: np.ndarray, loss: Loss) -> Slope:
            distances = [np.sqrt(part.lengths(L)) for _, part in parts]
            signed = sum(sign * distance for (sign, _), distance in zip(parts, distances, strict=True))
            r = held.sign * (signed - margin)
            value = float(held.weight @ loss.value(r))
            slopes = held.weight * held.sign * loss.slope(r)
            G = sum(
                _gradient_of_roots(part, sign * slopes, distance)
                for (sign, part), distance in zip(parts, distances, strict=True)
            )
            of_pull = _pull(problem, pulled, L)
            return value + of_pull[0], 2 * L @ G + of_pull[1]

        return losses

    for margin in [held.margin] if np.array_equal(roots, held.margin) else [held.margin, roots]:
        yield variant(margin, None)
        if problem.pull and problem.targets is not None:
            yield variant(margin, Differences.of(problem.X, *problem.targets.T))


def _pull(problem: Problem, unsquared: Differences | None, L: np.ndarray) -> Slope:
    if unsquared is None:
        half = L @ problem.terms.linear_part
        return float(np.vdot(half, L)), 2 * half
    distances = np.sqrt(unsquared.lengths(L))
    G = _gradient_of_roots(unsquared, np.full(len(distances), problem.pull), distances)
    return problem.pull * float(distances.sum()), 2 * L @ G


def _gradient_of_roots(pairs: Differences, weights: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """That of Σ w √d in M. A pair at the distance 0 adds nothing."""
    return pairs.scatter(weights / (2 * np.where(distances > 0, distances, math.inf)))
