"""What a sweep says of expectations over T: ε by two estimates and against three bounds, and Theorem 2."""

from __future__ import annotations

import math

from mhtl_cvx.certificate.intervals import Span
from mhtl_cvx.report.outward import interval, rounded
from mhtl_cvx.report.stability.parts import Note, Part, Section, Table, ends, sentences
from mhtl_cvx.report.stability.verdicts import UNINFORMATIVE
from mhtl_cvx.stability import Result, Sweep
from mhtl_cvx.stability.findings import EpsilonBound, Findings, headline
from mhtl_cvx.stability.summaries.results import EpsilonEstimate

NAMES = {"paper": "the paper's bound", "sharper": "the sharper bound", "moments": "the bound in moments"}

PROVEN = "proven"
LIKELY = "95% confidence"

ESTIMATES = (
    "ε is found in two ways. The identity ε = (1 − 1/n) E L_D − E L_T + l(M, z, z)/n uses all the pairs of "
    "each T. Definition 5 uses one pair of each Tⁱʲ."
)
BOUNDS = (
    "These bounds on ε are proven. The paper's and the sharper one grow with k², so two far rows set them. "
    "The bound in moments grows with U and V, which come from the pool's second and fourth moments:"
)
NO_VERDICT = (
    "A confidence interval is not proven. A Monte Carlo ε gets no verdict against these bounds: they limit "
    "the expectation, which the mean of a few draws can exceed."
)


def in_brief(sweep: Sweep, found: Findings) -> str:
    """For the opening, at the headline setting."""
    result = headline(sweep)
    estimate = result.epsilon_estimate
    bounds = {one.against: one for one in _bounds(result, found)}
    others = [one for one in _estimated(sweep) if one is not result]
    disagree = any(one.epsilon_estimate and not one.epsilon_estimate.agrees for one in others)
    return sentences(
        _bounds_in_brief(bounds) if bounds else "",
        _estimate_in_brief(result, estimate) if estimate else "",
        _against_moments(estimate, bounds["moments"]) if estimate and bounds else "",
        "To estimate ε itself, give --design random." if bounds and result.setting.sample else "",
        "At another setting, the two ways to find ε disagree." if disagree else "",
        _theorem_2_in_brief(result),
    )


def sections(sweep: Sweep, found: Findings) -> list[Section]:
    results = _estimated(sweep)
    parts: list[Part] = []
    if results:
        rows = [row for result in results for row in _estimate_rows(result)]
        parts += [ESTIMATES, Table("epsilon", [["n", "λ", "By", "Mean", "Low", "High", "Interval"], *rows])]
        parts += filter(None, map(_disagreement, results))
    if found.epsilon_bounds:
        parts += [BOUNDS, _bounds_table(found)]
    if any(result.setting.design == "random" for result in results):
        parts.append(Note(NO_VERDICT if found.epsilon_bounds else "A confidence interval is not proven."))
    return [*([Section("Theorem 1: ε", parts)] if parts else []), *_theorem_2(results, found)]


def _estimated(sweep: Sweep) -> list[Result]:
    return [result for result in sweep.results if result.epsilon_estimate and not result.setting.scan]


def _bounds(result: Result, found: Findings) -> list[EpsilonBound]:
    return [one for one in found.epsilon_bounds if (one.n, one.lam) == (result.setting.n, result.setting.lam)]


def _bounds_in_brief(bounds: dict[str, EpsilonBound]) -> str:
    shown = {against: rounded(one.bound, digits=3) for against, one in bounds.items()}
    words = (
        f"For ε, the paper's bound is {shown['paper']}, the sharper one {shown['sharper']} and the bound in "
        f"moments {shown['moments']}"
    )
    if not bounds["moments"].vacuous:
        return f"{words}, which is informative."
    return f"{words}, which is uninformative{' too' * bounds['sharper'].vacuous}."


def _estimate_in_brief(result: Result, estimate: EpsilonEstimate) -> str:
    span = interval(estimate.confidence, digits=3)
    if result.setting.design == "exact":
        words = f"ε is proven to lie in {span}."
    elif result.setting.draws == 1:
        return "ε cannot be estimated from one draw."
    else:
        words = f"By the identity, ε is about {estimate.mean:.3g}, with the 95% confidence interval {span}."
    verb = "agree" if estimate.agrees else "disagree"
    return f"{words} The direct replacements on Tⁱʲ {verb}: they give {interval(_direct(result), digits=3)}."


def _against_moments(estimate: EpsilonEstimate, moments: EpsilonBound) -> str:
    low, _ = estimate.confidence
    if low > moments.bound:
        return "The identity's interval is above the bound in moments."
    if low <= 0 or moments.vacuous:
        return ""
    times = float(f"{moments.bound / estimate.mean:.2g}")
    return f"The bound in moments is about {times:g} times ε."


def _theorem_2_in_brief(result: Result) -> str:
    risk = result.expected_risk
    if risk is None or not risk.bounds:
        return ""
    best = min(risk.bounds.values())
    if best >= result.tally.largest_loss:
        return "Theorem 2 is uninformative."
    return (
        f"Theorem 2 then limits the expected loss on new pairs to {rounded(best, digits=3)}; it is about "
        f"{risk.mean:.3g}."
    )


def _direct(result: Result) -> Span:
    check = result.check("epsilon")
    return check.confidence or check.observed


def _setting(result: Result) -> list[str]:
    return [str(result.setting.n), f"{result.setting.lam:.6g}"]


def _mean_cells(result: Result, mean: float, span: Span) -> list[str]:
    """The mean, the two ends and what kind of interval they make. One draw makes none."""
    if not all(map(math.isfinite, span)):
        return [f"{mean:.5g}", "", "", ""]
    return [f"{mean:.5g}", *ends(span), PROVEN if result.setting.design == "exact" else LIKELY]


def _estimate_rows(result: Result) -> list[list[str]]:
    estimate = result.epsilon_estimate
    assert estimate is not None
    direct = sum(result.check("epsilon").observed) / 2
    return [
        [*_setting(result), "the identity", *_mean_cells(result, estimate.mean, estimate.confidence)],
        [*_setting(result), "Definition 5, on Tⁱʲ", *_mean_cells(result, direct, _direct(result))],
    ]


def _disagreement(result: Result) -> str:
    if result.epsilon_estimate is None or result.epsilon_estimate.agrees:
        return ""
    words = "At n = {}, λ = {} the two disagree.".format(*_setting(result))
    if result.setting.design == "exact":
        return f"{words} Both are proven, so do not trust this installation."
    return f"{words} Few draws on Tⁱʲ can miss the rare large changes, so run it with more --draws."


def _bounds_table(found: Findings) -> Table:
    rows = [
        [str(one.n), f"{one.lam:.6g}", one.against, rounded(one.bound), UNINFORMATIVE * one.vacuous]
        for one in found.epsilon_bounds
    ]
    return Table("epsilon-bounds", [["n", "λ", "Bound", "Value", "Remark"], *rows])


def _theorem_2(results: list[Result], found: Findings) -> list[Section]:
    rows = [["n", "λ", "Quantity", "Mean", "Low", "High", "Remark"]]
    bounded = False
    for result in results:
        risk = result.expected_risk
        assert risk is not None
        at = _setting(result)
        rows.append([*at, "E L_D(M*)", *_mean_cells(result, risk.mean, risk.confidence)])
        rows.append([*at, "L_D(M_S)", "", *ends(risk.source_risk), PROVEN])
        for against, bound in risk.bounds.items():
            bounded = True
            remark = UNINFORMATIVE if bound >= result.tally.largest_loss else PROVEN
            if risk.confidence[0] > bound:
                remark = "below the measured interval"
            rows.append([*at, NAMES[against], "", "", rounded(bound), remark])
    if bounded:
        words = (
            "Theorem 2 bounds the expected loss on new pairs, E L_D(M*), by the source's loss and a bound "
            "on ε. It is uninformative where it exceeds every loss that was seen:"
        )
    else:
        needs = "M_S ⪰ 0, which could not be proven" if found.epsilon_bounds else "a Lipschitz loss"
        words = f"Theorem 2 gives no bound on the expected loss on new pairs, E L_D(M*). It needs {needs}."
    return [Section("Theorem 2: the expected loss", [words, Table("theorem-2", rows)])] if results else []
