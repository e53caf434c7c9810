"""What a sweep will do: its settings, checked, and their division into chunks."""

from __future__ import annotations

import math
import numbers
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from mhtl_cvx import arguments
from mhtl_cvx.arguments import whole
from mhtl_cvx.errors import InputError
from mhtl_cvx.limits import MAX_ENTRIES, MAX_ROWS
from mhtl_cvx.problem import Problem
from mhtl_cvx.stability.measuring.domain import Domain
from mhtl_cvx.stability.measuring.enumeration import count_multisets
from mhtl_cvx.stability.measuring.records import Rows

DESIGNS = ("auto", "random", "exact", "every", "worst")
"""The ways to choose samples and replacements. `sweep` describes them."""

FIXED = ("every", "worst")
"""The designs that have one sample T."""

DEFAULT_DRAWS = 100
"""How many random draws a setting makes."""

MAX_DRAWS = 1_000_000
"""Every trial is held in memory for the summary."""

AUTO_REPLACEMENTS = 10_000
"""An enumeration lists every replacement of two examples. `design="auto"` lists up to so many: a second."""

MAX_REPLACEMENTS = 1_000_000
"""`design="exact"` lists up to so many, which takes minutes."""

AUTO_SOLVES = 300
"""`design="auto"` enumerates when that takes no more solves than the default number of draws."""

AUTO_ENTRIES = 3_000_000
"""An enumeration keeps d² numbers for each sample. `design="auto"` enumerates up to so many in all."""

MANY_COLUMNS = 100
"""With more columns than this, the optima that an enumeration keeps can outgrow the memory."""

MAX_KEPT_ENTRIES = 10_000_000
"""The most numbers that an enumeration may keep on a pool of more than `MANY_COLUMNS` columns."""

SCAN_DRAWS = 25
"""Enough for a slope; the neighbours of a setting should not cost more than the setting itself."""

MAX_WORST_SAMPLE = 4_000
"""The design "worst" holds a few n × n arrays."""

MAX_WORST_REPLACEMENTS = 10_000_000
"""It holds a few numbers for each replacement too. At both limits, that is about 1.5 GiB in all."""

ITEMS_PER_CHUNK = {"draws": 5, "every": 25, "exact": 25}
"""A chunk is about twenty solves. These numbers are part of the folder format."""


@dataclass(frozen=True)
class Setting:
    """One sample size and one λ, and how the replacements are chosen there."""

    n: int
    lam: float
    design: str
    draws: int
    sample: Rows = ()
    """The fixed T of the designs "every" and "worst"."""
    replacements: Rows = ()
    """The rows that those designs put in each place."""
    scan: bool = False
    """Whether it was added to show the trend around the setting that was asked for."""


@dataclass(frozen=True)
class Chunk:
    """The items `start` to `stop` of one kind, such as "draws" or "every", in setting number `index`."""

    index: int
    setting: Setting
    kind: str
    start: int
    stop: int

    @property
    def name(self) -> str:
        return f"{self.index:03d}-{self.kind}-{self.start:07d}"

    @property
    def solves(self) -> int:
        """T is solved once for a fixed sample, and otherwise once for each draw."""
        if self.kind == "draws":
            return (self.stop - self.start) * (1 if self.setting.sample else 3)
        return self.stop - self.start + (self.kind == "every" and self.start == 0)


@dataclass(frozen=True)
class Budget:
    """When the design "worst" stops early: after so many solves of replacements, or at this `time.time()`."""

    solves: float
    deadline: float

    @classmethod
    def of(cls, design: str, max_solves: int | None, max_seconds: float | None) -> Budget:
        """From the arguments of `sweep`. The clock starts now."""
        if design != "worst" and (max_solves, max_seconds) != (None, None):
            raise InputError("only the design worst can stop early. Choose it, or leave the limits out.")
        solves = math.inf if max_solves is None else whole("max_solves", max_solves, 0)
        if max_seconds is None:
            return cls(solves, math.inf)
        return cls(solves, time.time() + arguments.number("max_seconds", max_seconds, positive=True))


def chunks(domain: Domain, settings: Iterable[Setting]) -> Iterator[Chunk]:
    """The work, divided in a way that depends on the settings alone."""
    for index, setting in enumerate(settings):
        items = {
            "every": len(setting.sample) * len(setting.replacements),
            "exact": count_multisets(domain, setting.n) if setting.design == "exact" else 0,
            "draws": setting.draws,
        }
        for kind, count in items.items():
            for start in range(0, count, ITEMS_PER_CHUNK[kind]):
                yield Chunk(index, setting, kind, start, min(start + ITEMS_PER_CHUNK[kind], count))


def make_settings(
    domain: Domain,
    *,
    n: int | Iterable[int] | None = None,
    lams: Iterable[float] | None = None,
    draws: int = 0,
    design: str,
    sample: Iterable[int] | None,
    replacements: Iterable[int] | None,
    scan: bool = False,
    seed: int = 0,
) -> tuple[Setting, ...]:
    """Check the arguments of `sweep`, and list every n with every λ."""
    pool = domain.pool
    if design == "leave-one-out":
        raise InputError("that design replaces nothing, and has a function of its own. Call leave_one_out.")
    if design not in DESIGNS:
        raise InputError(f"design must be one of {', '.join(DESIGNS)}, not {design!r}.")
    if sample is not None or replacements is not None:
        design = "every" if design == "auto" else design
        if design not in FIXED:
            raise InputError(f"a given sample or replacements need the design every or worst, not {design}.")
    fixed = () if sample is None else _rows("sample", sample, pool.n, least=2)
    new = _rows("replacements", range(pool.n) if replacements is None else replacements, pool.n, least=1)
    draws = whole("draws", draws, 0 if design in FIXED else 1, MAX_DRAWS)
    weights = _lams([pool.lam] if lams is None else lams)

    def setting(size: int, lam: float) -> Setting:
        if design not in FIXED:
            return _drawn(domain, size, lam, design, draws)
        rows = fixed or drawn_sample(pool, size, seed)
        return Setting(size, lam, design, draws, rows, new)

    asked = [setting(size, lam) for size in _sizes(n, fixed, pool.d) for lam in weights]
    if design == "worst":
        return (_for_worst(asked),)
    optima = sum(count_multisets(domain, one.n) for one in asked) if design == "exact" else 0
    if pool.d > MANY_COLUMNS and optima * pool.d**2 > MAX_KEPT_ENTRIES:
        raise InputError(
            f"the design exact keeps all {optima:,} optima, and with {pool.d:,} columns there is room for "
            f"{MAX_KEPT_ENTRIES // pool.d**2:,}. Use the design random, fewer examples or fewer columns."
        )
    return (*asked, *(_neighbours(domain, asked, design) if scan else ()))


def drawn_sample(pool: Problem, n: int, seed: int) -> Rows:
    """The random T of a design that has only one."""
    return tuple(np.random.default_rng([seed, n]).integers(pool.n, size=n).tolist())


def _listed(values: Any) -> list[Any]:
    return list(values) if isinstance(values, Iterable) and not isinstance(values, str) else [values]


def _sizes(n: int | Iterable[int] | None, fixed: Rows, d: int) -> list[int]:
    most = min(MAX_ROWS, MAX_ENTRIES // d)
    sizes = [] if n is None else sorted({whole("n", size, 2, most) for size in _listed(n)})
    if len(fixed) > most:
        raise InputError(f"the sample has {len(fixed):,} rows, and {d:,} columns allow {most:,}. Give fewer.")
    if fixed and sizes not in ([], [len(fixed)]):
        raise InputError(f"the sample has {len(fixed)} examples, which n contradicts. Leave n out.")
    if not fixed and not sizes:
        raise InputError("give the size of the sample (--n), or the sample itself (--sample).")
    return sizes or [len(fixed)]


def _lams(lams: Iterable[float]) -> list[float]:
    listed = _listed(lams)
    if not listed or not all(isinstance(lam, numbers.Real) and 0 < float(lam) < math.inf for lam in listed):
        raise InputError(f"every λ must be a positive finite number, and there must be one; got {listed}.")
    return sorted(set(map(float, listed)))


def _rows(name: str, rows: Iterable[int], size: int, *, least: int) -> Rows:
    listed = tuple(whole(f"a row of {name}", row, 0, size - 1) for row in _listed(rows))
    if not least <= len(listed) <= MAX_ROWS:
        raise InputError(f"{name} must list from {least} to {MAX_ROWS:,} rows, not {len(listed)}.")
    return listed


def _drawn(domain: Domain, n: int, lam: float, design: str, draws: int) -> Setting:
    if design == "random":
        return Setting(n, lam, design, draws)
    points = len(domain.rows)
    solves = count_multisets(domain, n)
    listed = solves * math.comb(min(points, n) + 1, 2) * math.comb(points + 1, 2)
    if design == "exact" and listed > MAX_REPLACEMENTS:
        raise InputError(
            f"{points:,} distinct examples at n = {n} give about 1e{math.log10(solves):.0f} samples, too "
            "many to enumerate with their replacements. Use fewer examples, a smaller n or the design random."
        )
    quick = solves <= min(AUTO_SOLVES, AUTO_ENTRIES // domain.pool.d**2) and listed <= AUTO_REPLACEMENTS
    if design == "exact" or quick:
        return Setting(n, lam, "exact", 0)
    return Setting(n, lam, "random", draws)


def _for_worst(asked: list[Setting]) -> Setting:
    setting = asked[0]
    count = asked[0].n * len(asked[0].replacements)
    if len(asked) > 1:
        raise InputError("the design worst is about one metric. Give one n and one λ.")
    if setting.n > MAX_WORST_SAMPLE or count > MAX_WORST_REPLACEMENTS:
        raise InputError(
            f"the worst replacement is found for up to {MAX_WORST_SAMPLE:,} examples and "
            f"{MAX_WORST_REPLACEMENTS:,} replacements, not {setting.n:,} and {count:,}. Give fewer rows."
        )
    return replace(setting, draws=0)


def _neighbours(domain: Domain, asked: list[Setting], design: str) -> Iterator[Setting]:
    """Two more values of n if only one was asked for, and likewise of λ."""
    sizes = sorted({one.n for one in asked})
    lams = sorted({one.lam for one in asked})
    n = sizes[len(sizes) // 2]
    lam = lams[len(lams) // 2]
    points = []
    if len(sizes) == 1:
        points += [(size, lam) for size in ((n // 4, n // 2) if n >= 16 else (2 * n, 4 * n))]
    if len(lams) == 1:
        points += [(n, other) for other in (lam / 10, lam * 10) if 0 < other < math.inf]
    draws = min(asked[0].draws or SCAN_DRAWS, SCAN_DRAWS)
    for size, weight in points:
        kind = "random" if design in ("random", "every") else "auto"
        yield replace(_drawn(domain, size, weight, kind, draws), scan=True)
