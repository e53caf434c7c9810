"""What a sweep returns."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from fractions import Fraction
from typing import Any

import numpy as np

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.display import ShownAsTable
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.bounds.checks import HOLDS, NOT_APPLICABLE, VIOLATED, Check
from mhtl_cvx.stability.bounds.constants import QUANTITIES
from mhtl_cvx.stability.measuring.records import Rows, Tally, Trial
from mhtl_cvx.stability.plan import Setting

PERCENTILES = (5, 25, 50, 75, 95)


@dataclass(frozen=True)
class Spread:
    """How one quantity varies over the replacements. These are midpoints of proven intervals, for plots."""

    values: tuple[float, ...] = field(repr=False)
    weights: tuple[float, ...] = field(repr=False)
    mean: float
    error: float
    """The mean half-width of the proven intervals. A `mean` below it cannot be told from 0."""

    def to_dict(self) -> dict[str, Any]:
        """The mean and the percentiles, for JSON."""
        levels = np.percentile(self.values, PERCENTILES, weights=self.weights, method="inverted_cdf")
        percentiles = dict(zip(map(str, PERCENTILES), levels.tolist(), strict=True))
        return {"count": len(self.values), "mean": self.mean, "percentiles": percentiles}


@dataclass(frozen=True)
class EpsilonEstimate:
    """ε from the identity (1 − 1/n) E L_D(M*) − E L_T(M*) + l(M, z, z)/n, which looks at no Tⁱʲ."""

    mean: float
    confidence: Span
    """An approximate 95% interval for ε, which is not proven. In the design "exact" it is."""
    agrees: bool
    """Whether that overlaps the interval from the draws on Tⁱʲ."""
    moment_bound: float | None
    """Theorem 1 in the moments of the pool, rounded up. None for the squared hinge."""


@dataclass(frozen=True)
class ExpectedRisk:
    """Theorem 2: E L_D(M*) ≤ L_D(M_S) + εn/(n−1), where the source is PSD."""

    mean: float
    """Of L_D(M*), over the samples."""
    confidence: Span
    """As for `EpsilonEstimate`."""
    source_risk: Span
    """L_D(M_S)."""
    bounds: Mapping[str, float]
    """On E L_D(M*), rounded up: "paper", "sharper" and "moments". Empty where the theorem does not apply."""


@dataclass(frozen=True)
class Flips:
    """What one replacement does to the predictions of k nearest neighbours."""

    rows: Rows
    """The test rows, from 0, whose prediction changes."""
    tied: Rows
    """The test rows whose prediction, before or after, rests on a tie between neighbours."""
    tested: int
    """How many test rows there are."""
    n_neighbors: int


@dataclass(frozen=True)
class Result(ShownAsTable):
    """The outcome at one setting."""

    setting: Setting
    checks: tuple[Check, ...]
    """Each quantity against the paper's bound and the sharper one."""
    spreads: Mapping[str, Spread]
    """By key of `QUANTITIES`. That of ε is over the terms of its expectation. The design "worst" has none."""
    trials: tuple[Trial, ...] = field(repr=False)
    """The replacements that were solved. In the design "worst" the checks cover the others too, and if it
    solved none, this is the one with the largest bound, with intervals from 0."""
    tally: Tally
    """How many solves there were, and how many missed the tolerance."""
    moment_checks: tuple[Check, ...] = ()
    """ε against the bound in moments, where T is random. Only the design "exact" gives it a verdict."""
    two_checks: tuple[Check, ...] = ()
    """In the design "worst", `distance_two` against both bounds. Its high end is often above the sharper."""
    epsilon_estimate: EpsilonEstimate | None = None
    expected_risk: ExpectedRisk | None = None

    def check(self, quantity: str, against: str = "paper") -> Check:
        """The check of one quantity against the "paper" bound or the "sharper" one."""
        return {(check.quantity, check.against): check for check in self.checks}[quantity, against]


@dataclass(frozen=True)
class WorstCase:
    """The replacement that made the largest change, with the optima before and after it."""

    setting: Setting
    sample: Rows
    """T, as rows of the pool, from 0."""
    places: Rows
    """The places in T that were replaced."""
    rows: Rows
    """The rows of the pool that were put there."""
    observed: Span
    """A proven interval around the change."""
    before: Solution = field(repr=False)
    after: Solution = field(repr=False)

    def to_dict(self) -> dict[str, Any]:
        """All but the solutions, for JSON."""
        own = {key: getattr(self, key) for key in ("sample", "places", "rows", "observed")}
        return {"n": self.setting.n, "lam": self.setting.lam, **own}


@dataclass(frozen=True)
class WorstReplacement(ShownAsTable):
    """How far one example can move one metric: over every place of its sample T, and every new row.

    The intervals are proven, also when the search `stopped` early or a solve missed its tolerance.
    """

    distance: Span
    """(low, high) round the largest ‖M* − Mⁱ*‖_F. A finished search leaves only the solves' radii between."""
    place: int
    """The place in T, from 0, where a change of at least `distance[0]` is reached."""
    row: int
    """The row put there, from 0: of `X_new`, or in a `Sweep`, of its pool. If no replacement was solved,
    `place` and `row` are those of the largest bound."""
    solves: int
    """The full solves of single replacements, saved ones included, and that of T if it had to be solved."""
    loss_change: Span
    """(low, high) round Definition 4's supremum of |l(M*, z, z′) − l(Mⁱ*, z, z′)|, over the same replacements
    and all pairs of the pool, or of T with the new rows. A finished search leaves only the solves' radii
    between."""
    one_solve_bound: float
    """The largest of the bounds on ‖M* − Mⁱ*‖_F that the certificate for T gives with no further work."""
    replacements: int
    """How many were covered: the places times the new rows."""
    tightened: int
    """How often the solver stopped early, having proven one of them not to be the worst. Those are not in
    `solves`. All that were neither solved nor tightened fell to their bound from one solve, or repeat
    another."""
    uncertified: int
    """How many of `solves` missed the tolerance."""
    stopped: str | None
    """None if the search finished. Otherwise why it did not: "interrupt", "solves" or "time"."""
    solution: Solution = field(repr=False)
    """The optimum M* on T."""
    distance_two: Span = (0.0, math.inf)
    """(low, high) round the largest ‖M* − Mⁱʲ*‖_F, over any two places and any two new rows, which may be the
    same. The low end is from a search and the high end from one solve, so they stay apart."""
    places_two: Rows = ()
    rows_two: Rows = ()
    """Where that low end is reached, counted as `place` and `row` are. Empty if no two were solved."""
    solves_two: int = 0
    flips: Flips | None = None
    """What the replacement `place`, `row` does to the test rows, if any were given."""

    def to_dict(self) -> dict[str, Any]:
        """All but the solution, for JSON."""
        own = {one.name: getattr(self, one.name) for one in fields(self) if one.name != "solution"}
        return own | {"flips": self.flips and asdict(self.flips)}


@dataclass(frozen=True)
class Trend:
    """The results along n or along λ, the other being held at its middle value."""

    axis: str
    """"n" or "lam"."""
    results: tuple[Result, ...]

    def slope(self, quantity: str) -> float | None:
        """Of log(mean change) against log(axis), by least squares, over the means that are clear of 0."""
        logs = np.log(self.points(quantity))
        return float(np.polyfit(logs[:, 0], logs[:, 1], 1)[0]) if len(logs) >= 2 else None

    def points(self, quantity: str) -> list[tuple[float, float]]:
        """The axis value and the mean change, wherever that exceeds its error bar."""
        return [
            (getattr(result.setting, self.axis), spread.mean)
            for result in self.results
            if (spread := result.spreads.get(quantity)) and spread.mean > 2 * spread.error
        ]


@dataclass(frozen=True)
class Sweep(ShownAsTable):
    """Theorems 1 and 3 measured on one pool."""

    pool: Problem
    """The problem whose rows are drawn from, with the parameters of every solve."""
    exact_k: Fraction = field(repr=False)
    origins: Mapping[str, str]
    """Where the source, β, λ and the margins came from. They are the same for T, Tⁱ and Tⁱʲ."""
    seed: int
    results: tuple[Result, ...] = field(repr=False)
    """One for each n and λ."""
    worst: Mapping[str, WorstCase] = field(repr=False)
    """By key of `QUANTITIES`, the replacement that made the largest change."""
    replacement: WorstReplacement | None = None
    """What the design "worst" found, for the sample of its one result. None for the other designs."""

    @property
    def k(self) -> float:
        """max ‖x − x′‖² over the pool, rounded up."""
        return round_up(self.exact_k)

    @property
    def tally(self) -> Tally:
        """The counts of all the settings together."""
        return Tally.of(result.tally for result in self.results)

    @property
    def solves(self) -> int:
        return self.tally.solves

    @property
    def checks(self) -> tuple[Check, ...]:
        """Those of the settings asked for, and any of the scan's that does not hold."""
        return tuple(
            check
            for result in self.results
            for check in result.checks
            if not result.setting.scan or check.verdict not in (HOLDS, NOT_APPLICABLE)
        )

    @property
    def moment_checks(self) -> tuple[Check, ...]:
        """Likewise, of ε against the bound in moments."""
        return tuple(
            check
            for result in self.results
            for check in result.moment_checks
            if not result.setting.scan or check.verdict == VIOLATED
        )

    @property
    def two_checks(self) -> tuple[Check, ...]:
        """In the design "worst", two replacements against both bounds."""
        return tuple(check for result in self.results for check in result.two_checks)

    @property
    def passed(self) -> bool:
        """Whether every check holds or does not apply, but for sharper bounds that are attained.

        Of `moment_checks` and `two_checks`, it asks only that none is violated.
        """
        violated = any(check.verdict == VIOLATED for check in (*self.moment_checks, *self.two_checks))
        return all(check.passed for check in self.checks) and not violated

    def trend(self, axis: str) -> Trend:
        """The results against "n" or against "lam". A fixed T is not fitted together with random ones."""
        held = {"n": "lam", "lam": "n"}[axis]
        values = sorted({getattr(one.setting, held) for one in self.results if not one.setting.scan})
        line = [one for one in self.results if getattr(one.setting, held) == values[len(values) // 2]]
        line = [one for one in line if not one.setting.sample] or line
        return Trend(axis, tuple(sorted(line, key=lambda result: getattr(result.setting, axis))))

    def to_dict(self) -> dict[str, Any]:
        """The object that `mhtl-cvx stability --json` prints."""
        pool = self.pool
        return {
            "passed": self.passed,
            "k": self.k,
            "solves": self.solves,
            "uncertified": self.tally.uncertified,
            "pool": {"rows": pool.n, "d": pool.d, "classes": len(pool.classes)},
            "lam": pool.lam,
            "beta": pool.beta,
            "margins": pool.margins,
            "origins": dict(self.origins),
            "seed": self.seed,
            "checks": [check.to_dict() for check in self.checks],
            "moment_checks": [check.to_dict() for check in self.moment_checks],
            "two_checks": [check.to_dict() for check in self.two_checks],
            "slopes": {
                axis: {key: self.trend(axis).slope(key) for key in QUANTITIES} for axis in ("n", "lam")
            },
            "worst": {key: case.to_dict() for key, case in self.worst.items()},
            "replacement": self.replacement and self.replacement.to_dict(),
            "settings": [
                {
                    **asdict(result.setting),
                    **asdict(result.tally),
                    "checks": [check.to_dict() for check in result.checks],
                    "moment_checks": [check.to_dict() for check in result.moment_checks],
                    "epsilon_estimate": result.epsilon_estimate and asdict(result.epsilon_estimate),
                    "expected_risk": result.expected_risk and asdict(result.expected_risk),
                    "spreads": {key: spread.to_dict() for key, spread in result.spreads.items()},
                }
                for result in self.results
            ],
        }
