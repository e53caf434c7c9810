"""The named problems of the conformance suite, and choosing among them."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping

from mhtl_cvx.arguments import choice, number
from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.errors import InputError
from mhtl_cvx.problem import LOSSES, Problem
from mhtl_cvx.validation.suite.basic import BASIC
from mhtl_cvx.validation.suite.case import Case
from mhtl_cvx.validation.suite.constraints import CONSTRAINTS
from mhtl_cvx.validation.suite.hard import HARD
from mhtl_cvx.validation.suite.itml import ITML
from mhtl_cvx.validation.suite.lmnn import LMNN
from mhtl_cvx.validation.suite.medium import MEDIUM
from mhtl_cvx.validation.suite.pairs import PAIRS
from mhtl_cvx.validation.suite.triplets import TRIPLETS

__all__ = ["TIERS", "Case", "Extra", "cases"]

APART = (PAIRS, TRIPLETS, LMNN, ITML, CONSTRAINTS)
"""The tiers that "all" leaves out. Each needs more of a solver than the hinge on all pairs."""

TIERS = ("basic", "medium", "hard", "own", "all", *(tier.name for tier in APART))

Extra = Mapping[str, Problem | Solution]

SAFE_NAME = re.compile(r"\w[\w .+=-]{0,99}")
"""A case's name becomes the name of its exported files."""


def cases(
    tier: str = "basic",
    *,
    names: str | Iterable[str] | None = None,
    extra: Extra | None = None,
    loss: str | None = None,
    smoothing: float | None = None,
) -> tuple[Case, ...]:
    """The cases of `tier`, and then the user's `extra` problems, which alone make the tier "own".

    "all" is "basic", "medium" and "hard", which have the hinge on all pairs. With `names`, just
    those cases, from whichever tier. `loss` and `smoothing` replace those of every case. Nothing is solved
    here, so this is cheap enough for `pytest.mark.parametrize("case", cases(), ids=str)`.
    """
    if tier not in TIERS:
        raise InputError(f"there is no tier {tier!r}. Choose one of {', '.join(TIERS)}.")
    loss = None if loss is None else choice("loss", loss, LOSSES)
    smoothing = None if smoothing is None else number("smoothing", smoothing, positive=True)
    known = {case.name: case for group in (BASIC, MEDIUM, HARD) for case in group.cases}
    if not isinstance(extra, Mapping | None):
        raise InputError("extra must map names to problems, as in extra={'mine': problem}.")
    apart = {case.name: case for group in APART for case in group.cases}
    of_tier = [case for case in apart.values() if case.tier == tier]
    for name, given in (extra or {}).items():
        known[name] = _own_case(name, given, [*known, *map(str, of_tier)])
    if names is None:
        chosen = [case for case in known.values() if tier in ("all", case.tier) or case.tier == "own"]
        chosen = of_tier + chosen
    else:
        known = apart | known
        chosen = [_find(name, known) for name in dict.fromkeys([names] if isinstance(names, str) else names)]
    if not chosen:
        raise InputError("no case is chosen. Name a case or another tier, or add problems of your own.")
    return tuple(case.with_loss(loss, smoothing) for case in chosen)


def _own_case(name: str, given: Problem | Solution, known: Iterable[str]) -> Case:
    if not isinstance(name, str) or not SAFE_NAME.fullmatch(name):
        raise InputError(f"{name!r} cannot name a case. Use up to 100 letters, digits, hyphens and dots.")
    if name.casefold() in map(str.casefold, known):
        raise InputError(f"there is already a case named {name!r}. Give yours another name.")
    if not isinstance(given, Problem | Solution):
        raise InputError(f"the case {name!r} must be a Problem or a Solution, not a {type(given).__name__}.")
    return Case(name, "own", "your own problem", lambda: given)


def _find(name: str, known: Mapping[str, Case]) -> Case:
    if name in known:
        return known[name]
    similar = difflib.get_close_matches(str(name), known, n=1)
    hint = f"Did you mean {similar[0]!r}? " if similar else ""
    raise InputError(
        f"there is no case {name!r}. {hint}`mhtl-cvx conform --list --tier TIER` names a tier's."
    )
