"""What a sweep measures and stores. Rows and places count from 0; every span is proven."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.intervals import Span

Rows = tuple[int, ...]


@dataclass(frozen=True)
class Trial:
    """One sample T, and what happened when one or two of its examples were replaced."""

    sample: Rows | None
    """T, as rows of the pool. None stands for the fixed sample of the setting."""
    places: Rows
    """i, or i and j."""
    rows: Rows
    """The rows of the pool put in those places."""
    shift: Span
    """‖ΔM‖_F."""
    loss: Span
    """With one place, Definition 4's supremum. With two, l(Mⁱʲ*, z_i, z_j) − l(M*, z_i, z_j)."""


@dataclass(frozen=True)
class Tightened:
    """A replacement in the fixed sample on which the solver stopped early, at a small enough bound."""

    place: int
    row: int
    bound: float
    """At least the quantity that was searched: ‖ΔM‖_F, or Definition 4's supremum."""


@dataclass(frozen=True)
class RiskDraw:
    """What one random T says of ε by the identity."""

    term: Span
    """Its expectation is ε: see `measuring/identity.py`."""
    true_risk: Span
    """L_D(M*)."""


@dataclass(frozen=True)
class Deletion:
    """What happened when one example was left out. A prediction is a class code."""

    place: int
    shift: Span
    """‖ΔM‖_F."""
    prediction: int
    """For that example, by the others."""
    tied: bool
    flipped: Rows
    """The test rows whose prediction changed."""
    tied_rows: Rows
    """The test rows whose new prediction rests on a tie."""


@dataclass(frozen=True)
class Optimum:
    """The optimum on one sample, to within `radius`."""

    sample: Rows
    entries: tuple[tuple[float, ...], ...]
    radius: float

    @property
    def M(self) -> Floats:
        return np.array(self.entries)


@dataclass(frozen=True)
class Tally:
    """Counts over a group of solves."""

    solves: int = 0
    uncertified: int = 0
    """Solves that missed the tolerance. They are kept, with wider intervals."""
    singular: int = 0
    """Optima on the boundary of the PSD cone."""
    largest_loss: float = 0.0
    """Of any optimum, on any pair of the pool."""
    largest_norm: float = 0.0

    @classmethod
    def of(cls, tallies: Iterable[Tally]) -> Tally:
        """All of them together."""
        listed = [cls(), *tallies]
        return cls(
            sum(tally.solves for tally in listed),
            sum(tally.uncertified for tally in listed),
            sum(tally.singular for tally in listed),
            max(tally.largest_loss for tally in listed),
            max(tally.largest_norm for tally in listed),
        )


@dataclass(frozen=True)
class Batch:
    """The outcome of one chunk: the unit that is sent back by a worker, and saved."""

    trials: tuple[Trial, ...]
    optima: tuple[Optimum, ...]
    tally: Tally
    tightened: tuple[Tightened, ...] = ()
    risks: tuple[RiskDraw, ...] = ()
    deletions: tuple[Deletion, ...] = ()

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Batch:
        """The inverse of `dataclasses.asdict`, after a trip through JSON."""

        def frozen(value: Any) -> Any:
            return tuple(map(frozen, value)) if isinstance(value, list) else value

        def build(kind: type, fields: dict[str, Any]) -> Any:
            return kind(**{key: frozen(value) for key, value in fields.items()})

        return cls(
            tuple(build(Trial, fields) for fields in stored["trials"]),
            tuple(build(Optimum, fields) for fields in stored["optima"]),
            build(Tally, stored["tally"]),
            tuple(build(Tightened, fields) for fields in stored.get("tightened", ())),
            tuple(build(RiskDraw, fields) for fields in stored.get("risks", ())),
            tuple(build(Deletion, fields) for fields in stored.get("deletions", ())),
        )
