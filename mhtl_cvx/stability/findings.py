"""What a sweep means for one metric: the facts that a report opens with."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.certificate.rounding import round_up
from mhtl_cvx.certificate.solution import distance_to_optimum
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.bounds import moments
from mhtl_cvx.stability.bounds.checks import Check
from mhtl_cvx.stability.bounds.constants import QUANTITIES
from mhtl_cvx.stability.bounds.one_solve import influence, replacement_bounds
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.summaries.examples import Example, example, furthest_rows
from mhtl_cvx.stability.summaries.generalisation import Generalisation, first_below, generalisation
from mhtl_cvx.stability.summaries.results import Result, Sweep, WorstCase
from mhtl_cvx.stability.summaries.summary import trivial_bound

if TYPE_CHECKING:
    from mhtl_cvx.data import Dataset

INFLUENTIAL = 5
"""So many examples are listed."""

ONE_SOLVE_ENTRIES = 4_000_000
"""The bound from one solve holds several arrays of n by n, or n by the replacements: up to this size."""


@dataclass(frozen=True)
class Influential:
    """An example of T, and a proven bound on how far the optimum moves if its pairs are dropped."""

    example: Example
    bound: float


@dataclass(frozen=True)
class Uninformative:
    """A vacuous bound, and the n or the λ from which it would be below `ceiling`.

    These are estimates: they hold k, the other of the two and `ceiling` fixed. None is out of reach.
    """

    quantity: str
    against: str
    n: int
    lam: float
    ceiling: float
    """The most that the quantity could be, for metrics and losses of the sizes that were seen."""
    informative_n: int | None
    informative_lam: float | None


@dataclass(frozen=True)
class EpsilonBound:
    """A proven bound on ε at one setting, rounded up. It needs no draws, so a fixed T has it too."""

    n: int
    lam: float
    against: str
    """"paper", "sharper" or "moments"."""
    bound: float
    vacuous: bool


@dataclass(frozen=True)
class Findings:
    """About the `headline` setting, and its T with the largest change. Spans and bounds are proven."""

    n: int
    lam: float
    design: str
    change: Span
    """Around the largest ‖M* − Mⁱ*‖_F of the design. Random draws can miss a larger one."""
    size: Span
    """‖M*‖_F."""
    from_source: Span
    """‖M* − M_S‖_F."""
    one_solve_bound: float | None
    """On ‖M* − Mⁱ*‖_F for every replacement in T, from its certificate alone. None if T is too large."""
    replaced: Example
    """The example of T whose replacement made that change."""
    replacement: Example
    """The row that took its place."""
    influential: tuple[Influential, ...]
    """The examples of T with the largest bounds of `stability.influence`."""
    furthest: tuple[Example, ...]
    """The two rows that set k."""
    mean_squared_distance: float
    """Between two draws from the pool, in floating point."""
    generalisation: Generalisation | None
    """The gap L_D − L_T on that T, with Theorem 4's bound."""
    uninformative: tuple[Uninformative, ...]
    """For every setting."""
    data_rows: int
    """So many of the pool's rows are the dataset's. The others are new rows, in order."""
    influence: tuple[float, ...] = ()
    """For each place in T, the bound of `stability.influence`."""
    epsilon_bounds: tuple[EpsilonBound, ...] = ()
    """For every setting asked for. Empty for a loss that is not Lipschitz."""

    def why_vacuous(self, check: Check) -> Uninformative | None:
        """The entry of `uninformative` for this check, if it has one."""
        entries = {(one.quantity, one.against, one.n, one.lam): one for one in self.uninformative}
        return entries.get((check.quantity, check.against, check.n or 0, check.lam or 0.0))

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return asdict(self)


def findings(sweep: Sweep, dataset: Dataset | None = None, **options: Any) -> Findings:
    """What the report says of `sweep`. `dataset` names its rows and columns.

    This takes at most one solve, to which `options` go.
    """
    pool = sweep.pool
    domain = Domain(sweep.pool)
    case = sweep.worst["shift_one"]
    worst = sweep.replacement
    setting = case.setting
    sample = case.sample
    solution = case.before
    dropped = influence(solution)
    largest: dict[int, float] = {}  # T may hold a row twice.
    for at in dropped.order.tolist():
        largest.setdefault(sample[at], float(dropped.bounds[at]))

    with threads.alone():  # The same bits on any number of cores.
        return Findings(
            setting.n,
            setting.lam,
            setting.design,
            change=headline(sweep).check("shift_one").observed,
            size=distance_to_optimum(solution, 0 * pool.source),
            from_source=distance_to_optimum(solution, pool.source),
            one_solve_bound=worst.one_solve_bound if worst else _one_solve_bound(domain, case),
            replaced=example(pool, sample[case.places[0]], dataset),
            replacement=example(pool, case.rows[0], dataset),
            influential=tuple(
                Influential(example(pool, row, dataset), largest[row]) for row in list(largest)[:INFLUENTIAL]
            ),
            furthest=tuple(example(pool, row, dataset) for row in furthest_rows(pool)),
            mean_squared_distance=2 * float(pool.X.var(axis=0).sum()),
            generalisation=generalisation(domain, setting, solution, sweep.seed, **options),
            uninformative=tuple(
                _uninformative(domain, result, check)
                for result in sweep.results
                for check in (*result.checks, *result.two_checks, *result.moment_checks)
                if check.vacuous
            ),
            data_rows=pool.n if dataset is None else len(dataset.X),
            influence=tuple(dropped.bounds.tolist()),
            epsilon_bounds=tuple(
                bound
                for result in sweep.results
                if domain.lipschitz and not result.setting.scan
                for bound in _epsilon_bounds(domain, result)
            ),
        )


def headline(sweep: Sweep) -> Result:
    """Of the results asked for, the one with the largest change by one example."""
    return next(result for result in sweep.results if result.setting == sweep.worst["shift_one"].setting)


def _one_solve_bound(domain: Domain, case: WorstCase) -> float | None:
    rows = np.array(case.setting.replacements or domain.rows)
    if case.setting.n * max(case.setting.n, len(rows)) > ONE_SOLVE_ENTRIES:
        return None
    return float(replacement_bounds(case.before, domain.pool, np.array(case.sample), rows).max())


def _epsilon_bounds(domain: Domain, result: Result) -> list[EpsilonBound]:
    n = result.setting.n
    lam = result.setting.lam
    ceiling = trivial_bound(domain, "epsilon", result.tally)
    values = {name: bound(domain.k, lam, n) for name, bound in QUANTITIES["epsilon"].exact_bounds.items()}
    values["moments"] = moments.of_pool(domain).epsilon_bound(lam, n).high
    return [EpsilonBound(n, lam, name, round_up(value), value >= ceiling) for name, value in values.items()]


def _uninformative(domain: Domain, result: Result, check: Check) -> Uninformative:
    quantity = QUANTITIES[check.quantity]
    n = result.setting.n
    lam = result.setting.lam
    ceiling = trivial_bound(domain, check.quantity, result.tally)

    def bound(size: int) -> Fraction:
        if check.against == "moments":
            return moments.of_pool(domain).epsilon_bound(lam, size).high
        bounds = quantity.bounds if check.confidence else quantity.exact_bounds
        return bounds[check.against](domain.k, lam, size)

    from_n = first_below(bound, ceiling, n)
    from_lam = lam * check.bound / ceiling if ceiling > 0 else math.inf
    return Uninformative(
        check.quantity, check.against, n, lam, ceiling, from_n, from_lam if from_lam < math.inf else None
    )
