"""Verdicts in words: of one check, and of all a sweep's checks together."""

from __future__ import annotations

import math
from collections.abc import Sequence

from mhtl_cvx.stability import Check, Sweep
from mhtl_cvx.stability.bounds.checks import HOLDS, NOT_APPLICABLE, UNDECIDED, VIOLATED

UNINFORMATIVE = "uninformative"

VACUOUS = (
    f"{UNINFORMATIVE}: the bound is vacuous. Metrics and losses of the sizes seen here cannot change by so "
    "much, so the check could not fail. The last two columns estimate when it could: the n at this λ, or "
    "the λ at this n. They hold k and those sizes fixed, though a larger λ keeps M* nearer the source."
)
ATTAINED = "attained: the bound lies inside the error bars, so these data reach it as nearly as can be told."
LOOSE = (
    "Two replacements are undecided because the high end of their interval is loose. Nothing was found "
    "above a bound, and this does not fail the run."
)


def share(check: Check) -> str:
    """How much of the bound is used."""
    return "" if math.isnan(check.ratio) else f"{check.ratio:.3g}"


def verdict(check: Check) -> str:
    """The verdict, with what qualifies it."""
    if check.verdict == HOLDS and check.vacuous:
        return UNINFORMATIVE
    return f"{check.verdict} (attained)" if check.attained and check.bound > 0 else check.verdict


def footnotes(checks: Sequence[Check]) -> list[str]:
    """The meaning of the qualifiers that occur."""
    shown = " ".join(map(verdict, checks))
    return [note for note in (VACUOUS, ATTAINED) if note.partition(":")[0] in shown]


def judged(sweep: Sweep) -> list[Check]:
    """Every check that has a verdict."""
    checks = (*sweep.checks, *sweep.two_checks, *sweep.moment_checks)
    return [check for check in checks if check.verdict != NOT_APPLICABLE]


def mood(sweep: Sweep) -> str:
    """The worst verdict. It is "holds" only if every bound could have failed, and none did."""
    verdicts = set(map(_plain, judged(sweep)))
    return next((name for name in (VIOLATED, UNDECIDED) if name in verdicts), HOLDS * (verdicts == {HOLDS}))


def conclusion(sweep: Sweep) -> str:
    """A sentence or two on all the checks."""
    checks = judged(sweep)
    count = [*map(_plain, checks)].count
    total = len(checks)
    if count(VIOLATED):
        return f"VIOLATED: {count(VIOLATED)} of {total} checks fail, beyond their error bars."
    if any(check.verdict == NOT_APPLICABLE for check in sweep.checks):
        loss = sweep.pool.loss_name.replace("_", " ")
        return (
            f"The paper's theorems do not apply: the {loss} is not Lipschitz. The measurements and the "
            "bound from one solve are proven all the same."
        )
    if count(HOLDS) == total:
        return f"All {total} checks hold on these data."
    if all(check.vacuous for check in checks if check.quantity) and not count(UNDECIDED):
        return "The paper's bounds and the sharper ones are uninformative here: no check could have failed."
    names = {HOLDS: "holding", UNINFORMATIVE: UNINFORMATIVE, UNDECIDED: UNDECIDED}
    counts = ", ".join(f"{count(key)} {name}" for key, name in names.items() if count(key))
    if not count(UNDECIDED):
        return f"{total} checks: {counts}."
    return f"{total} checks: {counts}, because {_why_undecided(sweep)}."


def _plain(check: Check) -> str:
    return UNINFORMATIVE if verdict(check) == UNINFORMATIVE else check.verdict


def _why_undecided(sweep: Sweep) -> str:
    undecided = [check for check in judged(sweep) if check.verdict == UNDECIDED]
    unexplained = [check for check in undecided if check not in sweep.two_checks and not check.attained]
    if unexplained or not sweep.passed:
        if sweep.replacement and sweep.replacement.stopped:
            return "the search stopped early. Run it again, with wider limits or none"
        return "the error bars are too wide. Tighten the tolerance, or allow more time"
    reasons = (
        "a sharper bound is attained" if check.attained else "the high end for two replacements is loose"
        for check in undecided
    )
    return " and ".join(dict.fromkeys(reasons))
