"""What a solver hands in: exact numbers, of which nothing is believed."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Indices, frozen
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.problem import Problem

NO_NU = Dyadic.of([]).sealed()
WHOLE = Dyadic.of(1.0).sealed()


@dataclass(frozen=True, eq=False)
class Witness:
    """M = LᵀL, Z = RᵀR, and α on the listed terms. Any other term has α = ℓ′(r(M)), which is 0 at a kink.

    In a problem that `lists_every_alpha`, any other term has α = 0.

    `keys` has a row for each listed term. With `alike`, a listed pair stands for every pair whose two rows
    equal its own, in values and labels. Whether a witness suits a problem is checked when it is proven.
    """

    L: Dyadic
    R: Dyadic
    keys: Indices
    alpha: Dyadic
    alike: bool = False
    nu: Dyadic = NO_NU
    """One multiplier for each constraint."""
    theta: Dyadic = WHOLE
    """One number. Without a penalty, the bound scales G by it."""

    def __post_init__(self) -> None:
        """Take copies, so that nothing which the maker still holds can change a proof."""
        if self.keys.dtype.kind not in "iu":
            raise ValueError("a witness names its terms by integers")
        keys = frozen(self.keys.astype(np.intp))  # Arithmetic on narrower ones would overflow.
        vars(self).update(L=self.L.sealed(), R=self.R.sealed(), keys=keys, alpha=self.alpha.sealed())
        vars(self).update(nu=self.nu.sealed(), theta=self.theta.sealed())
        if self.alpha.shape != keys.shape[:1] or self.alpha.ints.min(initial=0) < 0:
            raise ValueError("a witness has one α ≥ 0 for each listed term")
        if self.theta.shape != (1,) or not 0 <= self.theta.total() <= 1:
            raise ValueError("a witness has one θ, from 0 to 1")

    def __setstate__(self, state: dict[str, Any]) -> None:
        """The pickles of the first two releases have the keys as `pairs`."""
        vars(self).update({"keys" if name == "pairs" else name: value for name, value in state.items()})
        self.__post_init__()

    @staticmethod
    def of_metric(problem: Problem, L: Dyadic) -> Witness:
        """The metric LᵀL alone, with Z = 0 and every α at its default."""
        no_keys = np.zeros((0, problem.terms.key_width), dtype=np.intp)
        nu = Dyadic.of(np.zeros(len(problem.feasible.b)))
        return Witness(L, Dyadic.of(np.zeros((0, problem.d))), no_keys, Dyadic.of([]), nu=nu)
