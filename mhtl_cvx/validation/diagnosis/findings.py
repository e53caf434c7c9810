"""The causes that can be named, and the record of looking for them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from mhtl_cvx.validation.diagnosis.budget import Budget
from mhtl_cvx.validation.diagnosis.other_loss import NamedLoss

CAUSES = {
    "lam-factor": "the optimum for λ times a constant",
    "unsquared": "the optimum for the penalty λ‖M − M_S‖, without its square",
    "source-ignored": "the optimum with the source ignored, for the penalty λ‖M‖²",
    "margins-swapped": "the optimum with the margins near and far swapped",
    "no-psd": "the optimum without the constraint M ⪰ 0",
    "late-projection": "the optimum without the constraint M ⪰ 0, projected only at the end",
    "factor-returned": "a factor L of the optimum, returned in place of M = LᵀL",
    "other-loss": "the optimum for another loss, or another smoothing",
    "rank-limited": "a minimum under a cap on its rank, as when L has too few rows",
    "penalty-on-factor": "a minimum for a penalty on the factor L, in place of the one on M",
    "unsquared-distances": "a minimum for a loss on the distances themselves, in place of their squares",
    "constraint-ignored": "the optimum without the constraints that it breaks",
    "weights-ignored": "the optimum with the weights ignored",
}
"""Each cause, and what a matrix with that cause is."""

Found = TypeVar("Found")


@dataclass(frozen=True)
class Diagnosis:
    """The `causes` that fit, the factors of λ and the losses if those do, and a `text` that says it."""

    text: str
    causes: tuple[str, ...] = ()
    lam_factors: tuple[float, ...] = ()
    other_losses: tuple[NamedLoss, ...] = ()
    tried: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()
    """The causes that the budget cut short. They are not among those tried."""


def in_order(causes: set[str]) -> tuple[str, ...]:
    return tuple(cause for cause in CAUSES if cause in causes)


def nothing_fits(tried: tuple[str, ...]) -> str:
    return f"No known mistake fits. These were tried: {', '.join(tried)}."


@dataclass(eq=False)
class Inquiry:
    """What has been found out about one suspect so far."""

    budget: Budget
    progress: Callable[[str], None] | None
    fits: dict[str, str] = field(default_factory=dict)
    """For each cause that fits, what M then is."""
    tried: set[str] = field(default_factory=set)
    unfinished: set[str] = field(default_factory=set)
    remarks: list[str] = field(default_factory=list)
    """Sentences on causes that could not be tried. They are shown if no other cause fits."""
    lam_factors: tuple[float, ...] = ()
    other_losses: tuple[NamedLoss, ...] = ()

    def test(
        self, cause: str, search: Callable[[], Found], describe: Callable[[Found], str] | None = None
    ) -> Found | None:
        """Run a search for one cause, which fits if the search finds anything."""
        refusals = self.budget.refusals
        found = None
        if not self.budget.is_spent():
            if self.progress:
                self.progress(f"trying {cause}")
            found = search()
        self.tried.add(cause)
        if found:
            self.fits[cause] = describe(found) if describe else CAUSES[cause]
        elif self.budget.refusals > refusals:
            self.unfinished.add(cause)
        return found

    def leave_out(self, causes: str, reason: str) -> None:
        self.remarks.append(f"Not tried {reason}: {causes}.")

    def diagnosis(self) -> Diagnosis:
        causes = in_order(set(self.fits))
        unfinished = in_order(self.unfinished - set(causes))
        tried = in_order(self.tried - set(unfinished))
        if causes:
            sentences = [f"It matches {'; it also matches '.join(self.fits[cause] for cause in causes)}."]
        else:
            sentences = [nothing_fits(tried), *self.remarks] if tried else []
        if unfinished:
            sentences.append(
                f"The diagnosis stopped after {self.budget.seconds:g} s, before it had finished trying "
                f"{', '.join(unfinished)}. To allow more, give diagnose=SECONDS (--diagnosis-seconds)."
            )
        return Diagnosis(" ".join(sentences), causes, self.lam_factors, self.other_losses, tried, unfinished)
