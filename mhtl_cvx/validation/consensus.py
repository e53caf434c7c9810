"""One diagnosis from many cases. Causes that fit one problem equally well part company on several."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from mhtl_cvx.validation.diagnosis import CAUSES
from mhtl_cvx.validation.diagnosis.findings import in_order, nothing_fits
from mhtl_cvx.validation.diagnosis.lam_factor import usual_factors
from mhtl_cvx.validation.diagnosis.other_loss import describe_losses

if TYPE_CHECKING:
    from mhtl_cvx.validation.conformance import CaseResult


def consensus(results: Sequence[CaseResult]) -> tuple[tuple[str, ...], str]:
    """The causes of a whole run, the commonest first, and a sentence or two that say them."""
    failed = [result for result in results if not result.passed]
    if not failed:
        return (), "Every case passed."
    fitted = {cause: {result.name for result in failed if cause in result.causes} for cause in CAUSES}
    slip, agreeing = _commonest_slip(failed)
    # The unsquared optimum is always the squared one at some λ, but not at the same multiple in every case.
    if agreeing < len(fitted["unsquared"]):
        fitted["lam-factor"] -= fitted["unsquared"]
        slip, agreeing = _commonest_slip([result for result in failed if result.name in fitted["lam-factor"]])
    causes = [c for c in CAUSES if fitted[c] and not any(fitted[c] < others for others in fitted.values())]
    causes.sort(key=lambda cause: -len(fitted[cause]))
    sentences = []
    for cause in causes:
        what = CAUSES[cause]
        if cause == "lam-factor":
            what = (
                f"the optimum for {slip}"
                if 2 * agreeing > len(fitted[cause])
                else "the optimum for another λ"
            )
        elif cause == "other-loss":
            loss, count = _commonest_loss(failed)
            what = loss if 2 * count > len(fitted[cause]) else what
        sentences.append(f"In {len(fitted[cause])} of {len(failed)} failed cases M matches {what} [{cause}].")
    return tuple(causes), " ".join([*(sentences or [_without_a_cause(failed)]), *_rounding(failed)])


def _commonest_loss(failed: Sequence[CaseResult]) -> tuple[str, int]:
    found = (result.assessment for result in failed if result.assessment is not None)
    return Counter(describe_losses([loss]) for one in found for loss in one.other_losses).most_common(1)[0]


def _is_rounding(result: CaseResult) -> bool:
    return result.assessment is not None and result.assessment.rounding


def _rounding(failed: Sequence[CaseResult]) -> list[str]:
    remedies = {
        "infeasible": "is infeasible by no more than rounding explains: raise feasibility (--feasibility)",
        "suboptimal": "is the optimum but for rounding to single precision: raise tol (--tol)",
    }
    counts = Counter(result.status for result in failed if _is_rounding(result))
    return [
        f"In {count} of {len(failed)} failed cases M {remedies[status]}." for status, count in counts.items()
    ]


def _commonest_slip(failed: Sequence[CaseResult]) -> tuple[str, int]:
    """The factor of λ that most cases agree on, in words, and the number of those cases."""
    votes: Counter[str] = Counter()
    for result in failed:
        usual = usual_factors(result.case.problem)
        for factor in result.assessment.lam_factors if result.assessment is not None else ():
            slips = [slip for slip, value in usual.items() if math.isclose(value, factor)]
            votes.update(slips or [f"λ × {factor:.3g}"])
    return votes.most_common(1)[0] if votes else ("", 0)


def _without_a_cause(failed: Sequence[CaseResult]) -> str:
    counts = Counter(result.status for result in failed)
    tally = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    unexplained = [one.assessment for one in failed if one.assessment is not None and not _is_rounding(one)]
    sentences = [f"Failed: {tally}."]
    if tried := in_order({cause for found in unexplained for cause in found.tried}):
        sentences.append(nothing_fits(tried))
    if cut_short := sum(bool(found.unfinished) for found in unexplained):
        sentences.append(f"In {cut_short} of them the diagnosis ran out of time.")
    return " ".join(sentences)
