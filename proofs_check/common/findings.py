"""A check together with the verdict that its module documents."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction

from mhtl_cvx import Solution
from mhtl_cvx.certificate.intervals import Interval
from mhtl_cvx.stability.bounds.checks import HOLDS, VIOLATED, Check, judge

WITNESS_TOLERANCE = Fraction(1, 10**12)
"""How near a witness must be proven to lie to its closed form."""

WITNESS_TOL = 1e-30
"""The gap asked of a witness's solves. Their radius is its square root, so well inside the tolerance."""


@dataclass(frozen=True)
class Finding:
    check: Check
    expected: str = HOLDS
    certificates: tuple[Solution, ...] = ()
    """The optima that a counterexample or a witness rests on."""

    @property
    def as_documented(self) -> bool:
        return self.check.verdict == self.expected


def counterexample(check: Check, certificates: Iterable[object] = ()) -> Finding:
    """A check that is documented to fail."""
    return Finding(check, VIOLATED, tuple(one for one in certificates if isinstance(one, Solution)))


def stated_value(claim: str, name: str, observed: Interval, value: Fraction) -> Finding:
    """Check that a witness comes out at its closed form."""
    label = f"{name} is {value} = {float(value):.6g}, to within 1e-12"
    return Finding(judge(claim, label, abs(observed - value), WITNESS_TOLERANCE))


def tightest(checks: Iterable[tuple[str, Check]], unit: str) -> Iterator[Finding]:
    """For each pool and each name, the check nearest to its bound, and every check that does not hold."""
    groups: dict[tuple[str, str], list[Check]] = {}
    for pool, check in checks:
        groups.setdefault((pool, check.name), []).append(check)
    for (pool, name), group in groups.items():
        failed = [check for check in group if check.verdict != HOLDS]
        telling = [check for check in group if not check.vacuous] or group
        vacuous = sum(check.vacuous for check in group)
        for check in failed or [max(telling, key=lambda check: check.ratio)]:
            which = "one" if failed else "the tightest"
            note = f"{which} of {len(group)} {unit}, at n = {check.n}, λ = {check.lam:g}"
            yield Finding(
                replace(check, name=f"{pool}: {name}", note=note + f"; {vacuous} vacuous" * (vacuous > 0))
            )
