"""The solves that several claims look at. Each is done once, when a claim first asks for it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

import mhtl_cvx as mc
from mhtl_cvx import stability
from mhtl_cvx.certificate.bounds import exact_loss
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability.measuring import measure
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import Enumeration, replaced, solve_all
from mhtl_cvx.stability.running.workers import workers
from proofs_check.common import pools
from proofs_check.common.findings import WITNESS_TOL


@dataclass(frozen=True)
class Effort:
    sizes: tuple[int, ...]
    lams: tuple[float, ...]
    sweep_draws: int
    risk_draws: int
    enumerated_sizes: tuple[int, ...]
    step_sizes: tuple[int, ...]
    """n for the steps of Theorem 1's proof. n − 1 is a power of 2."""
    search_sizes: tuple[int, ...]
    """n in the search for Theorem 3."""
    search_pools: tuple[int, ...]
    """m = n in the search for Theorem 1."""
    restarts: int
    steps: int


QUICK = Effort((5, 160), (1e-3, 1e3), 2, 2, (3,), (3,), (10,), (3,), 4, 4)
FULL = Effort(
    sizes=(5, 10, 20, 40, 80, 160),
    lams=(1e-3, 1e-2, 1e-1, 1.0, 1e1, 1e2, 1e3),
    sweep_draws=20,
    risk_draws=5,
    enumerated_sizes=(2, 3, 5, 8),
    step_sizes=(3, 5),
    search_sizes=(5, 10, 20),
    search_pools=(3, 4, 6, 10),
    restarts=12,
    steps=60,
)


@dataclass(frozen=True)
class Draw:
    """The optima on a random T and on a Tⁱ."""

    pool: str
    domain: Domain
    before: mc.Solution
    after: mc.Solution

    @property
    def where(self) -> dict[str, Any]:
        """The fields of a check that say at which setting it was made."""
        return {"n": self.before.problem.n, "lam": self.before.problem.lam}

    @cached_property
    def largest_loss(self) -> float:
        return max(self.domain.largest_loss(optimum.M) for optimum in (self.before, self.after))

    @cached_property
    def true_risk(self) -> Interval:
        """L_D(M*)."""
        return measure.risk(self.domain, self.domain.pool, self.before)

    @cached_property
    def error(self) -> Interval:
        """R_T = L_D(M*) − L_T(M*)."""
        return self.true_risk - measure.risk(self.domain, self.before.problem, self.before)

    @cached_property
    def error_after(self) -> Interval:
        """R_Tⁱ."""
        true, empirical = (
            measure.risk(self.domain, on, self.after) for on in (self.domain.pool, self.after.problem)
        )
        return true - empirical


class Evidence:
    def __init__(
        self, effort: Effort, *, jobs: int = 1, progress: Callable[[str], None] = lambda _: None
    ) -> None:
        self.effort, self.jobs, self.progress = effort, jobs, progress

    @cached_property
    def domains(self) -> dict[str, Domain]:
        return {name: Domain(pool) for name, pool in pools.sampled().items()}

    @cached_property
    def sweeps(self) -> dict[str, stability.Sweep]:
        """Random T, Tⁱ and Tⁱʲ, on every pool at every n and λ. The other losses get a part of that."""
        effort = self.effort
        fewer = replace(effort, sizes=effort.sizes[::2], lams=effort.lams[::3])
        sweeps = {name: self._sweep(name, domain.pool, effort) for name, domain in self.domains.items()}
        for loss in pools.LIPSCHITZ[1:]:
            name = f"iris, {loss}"
            sweeps[name] = self._sweep(name, self.domains["iris"].pool.with_changes(loss=loss), fewer)
        return sweeps

    def swept(self, claim: str) -> Iterator[tuple[str, stability.Check]]:
        """The sweeps' checks of one claim, each with the name of its pool."""
        for name, sweep in self.sweeps.items():
            yield from ((name, check) for check in sweep.checks if check.claim == claim)

    @cached_property
    def draws(self) -> list[Draw]:
        """Fewer draws over the same grid, with their solutions kept for the claims about risks."""
        effort = self.effort
        grid = list(itertools.product(self.domains, effort.sizes, effort.lams, range(effort.risk_draws)))
        solved = {}
        with workers(self.jobs, None) as run:
            for key, pair in run(_solve_draw, ((key, self.domains[key[0]].pool) for key in grid)):
                solved[key] = pair
                self.progress(f"risks, {len(solved)} of {len(grid)} draws")
        return [Draw(key[0], self.domains[key[0]], solved[key].first, solved[key].second) for key in grid]

    @cached_property
    def enumerations(self) -> list[Enumeration]:
        """Every sample of the triangle, at every λ."""
        grid = itertools.product(self.effort.lams, self.effort.enumerated_sizes)
        return [solve_all(pools.triangle(lam), n) for lam, n in grid]

    @cached_property
    def two_points(self) -> Enumeration:
        return solve_all(pools.two_points(), 2, tol=WITNESS_TOL)

    def coverage(self) -> dict[str, Any]:
        """What the random draws that were made covered."""
        sweeps: dict[str, stability.Sweep] = vars(self).get("sweeps", {})
        kept = [optimum for draw in vars(self).get("draws", []) for optimum in (draw.before, draw.after)]
        solves = sum(sweep.solves for sweep in sweeps.values()) + len(kept)
        if not solves:
            return {}
        singular = sum(sweep.tally.singular for sweep in sweeps.values())
        return {
            "pools": list(sweeps or self.domains),
            "n": self.effort.sizes,
            "lam": self.effort.lams,
            "solves": solves,
            "singular": singular + sum(optimum.rank < optimum.problem.d for optimum in kept),
            "uncertified": sum(sweep.tally.uncertified for sweep in sweeps.values())
            + sum(not optimum.meets(optimum.info["tol"]) for optimum in kept),
        }

    def _sweep(self, name: str, pool: mc.Problem, effort: Effort) -> stability.Sweep:
        return stability.sweep(
            pool,
            n=effort.sizes,
            lams=effort.lams,
            draws=effort.sweep_draws,
            jobs=self.jobs,
            progress=lambda done, total: self.progress(f"{name}, {done:,} of {total:,} solves"),
        )


def _solve_draw(key: tuple[str, int, float, int], pool: mc.Problem) -> tuple[object, stability.Comparison]:
    _, n, lam, draw = key
    *sample, new = np.random.default_rng([1, n, draw]).integers(pool.n, size=n + 1).tolist()
    return key, stability.compare(
        *(measure.subsample(pool, rows, lam) for rows in (sample, replaced(sample, [0], [new])))
    )


def source_risk(sample: mc.Problem) -> Interval:
    """L_T(M_S); L_D(M_S) if `sample` is the pool."""
    return Interval.of(exact_loss(sample, sample.source))


def largest_loss(every: Enumeration) -> float:
    """Of any optimum of an enumeration, on any pair."""
    return max(every.domain.largest_loss(optimum.M) for optimum in every.optima.values())


def mean_error(every: Enumeration) -> Interval:
    """E[L_D(M*) − L_T(M*)]."""
    return every.expectation(every.true_risk) - every.expectation(every.empirical_risk)
