"""The quantities that Theorems 1 and 3 bound, with the paper's bounds and the sharper ones.

Every bound is a rate that depends on n alone, times k/λ for a change of the metric or k²/λ for a change of a
loss. docs/paper-claims.md proves the sharper rates.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Bound:
    """`rate(n) · k^power / λ`, which `formula` spells out."""

    formula: str
    rate: Callable[[int], Fraction]
    power: int

    def __call__(self, k: Fraction, lam: float, n: int) -> Fraction:
        return self.rate(n) * k**self.power / Fraction(lam)


@dataclass(frozen=True)
class Quantity:
    """Something measured, and the claim that bounds it."""

    claim: str
    symbol: str
    title: str
    paper: Bound
    sharper: Bound
    """It holds for each draw, and so for a Monte Carlo mean."""
    in_expectation: Bound | None = None
    """For ε, a smaller bound, which a single draw can exceed. It is the sharper bound on an exact ε."""

    @property
    def is_loss(self) -> bool:
        """Whether it is a change of a loss, and not of the metric."""
        return self.paper.power == 2

    @property
    def bounds(self) -> dict[str, Bound]:
        """Both bounds, by name."""
        return {"paper": self.paper, "sharper": self.sharper}

    @property
    def exact_bounds(self) -> dict[str, Bound]:
        """Both bounds, for a value that is not a Monte Carlo mean."""
        return {"paper": self.paper, "sharper": self.in_expectation or self.sharper}


QUANTITIES = {
    "shift_one": Quantity(
        "theorem3",
        "‖ΔM‖, one replaced",
        "Change of the metric, one example replaced",
        Bound("4k/(λn)", lambda n: Fraction(4, n), 1),
        Bound("2k(n−1)/(λn²)", lambda n: Fraction(2 * (n - 1), n**2), 1),
    ),
    "loss_change": Quantity(
        "theorem3",
        "sup |Δl|",
        "Uniform stability (Definition 4)",
        Bound("4k²/(λn)", lambda n: Fraction(4, n), 2),
        Bound("2k²(n−1)/(λn²)", lambda n: Fraction(2 * (n - 1), n**2), 2),
    ),
    "shift_two": Quantity(
        "theorem1",
        "‖ΔM‖, two replaced",
        "Change of the metric, two examples replaced",
        Bound("8k/(λn)", lambda n: Fraction(8, n), 1),
        Bound("(4n−6)k/(λn²)", lambda n: Fraction(4 * n - 6, n**2), 1),
    ),
    "epsilon": Quantity(
        "theorem1",
        "ε",
        "On-average-replace-two stability (Definition 5)",
        Bound("8k²/(λn)", lambda n: Fraction(8, n), 2),
        Bound("(n−1)(4n−6)k²/(λn³)", lambda n: Fraction((n - 1) * (4 * n - 6), n**3), 2),
        Bound("2(n²−1)k²/(3λn³)", lambda n: Fraction(2 * (n**2 - 1), 3 * n**3), 2),
    ),
}
