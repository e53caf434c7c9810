"""An exact relaxation on its way along the central path, with as many bits as the gap calls for."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from flint import arb

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.precision import arb_precision
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.matrices import frobenius
from mhtl_cvx.problem.feasible import Feasible
from mhtl_cvx.problem.terms.contrasts import Contrasts
from mhtl_cvx.problem.terms.differences import Differences
from mhtl_cvx.problem.terms.held import HeldComparisons, HeldPairs, HeldTerms
from mhtl_cvx.solver.choices import Choices
from mhtl_cvx.solver.exact_relaxation import ExactRelaxation, Margins
from mhtl_cvx.solver.linalg import Array
from mhtl_cvx.solver.mehrotra import Iterate, StandardForm, cone_weight
from mhtl_cvx.solver.systems.base import NewtonSystem
from mhtl_cvx.solver.systems.linearised import REFINED, Variables
from mhtl_cvx.solver.systems.precise import Precise, cholesky_rows, from_dyadic, inverse, midpoints, to_dyadic

DOUBLE_BITS = 53

DATA_BITS = 4000
"""Enough to hold the data of the relaxation exactly."""

SPARE_BITS = 100
"""The precision before the gap has fallen at all."""

BITS_PER_BIT = 1.6
"""For each bit that μ falls, the precision grows by so many: the condition number is between 1/μ and 1/μ²."""

MOST_BITS_PER_BIT = 2.0
"""After an inexact step, which shows a condition number near 1/μ², the precision grows by so many."""


class PrecisePath:
    """An iterate for the exact relaxation, in coordinates M = W N Wᵀ in which the first is N = I.

    Every use of Arb's numbers is inside one of its methods, at a precision that the method sets.
    """

    def __init__(
        self, choices: Choices, relaxation: ExactRelaxation, W: Floats, W_inverse: Floats, height: float
    ) -> None:
        self.relaxation = relaxation
        self.problem = relaxation.problem
        self.W = Dyadic.of(W)
        self.W_inverse = W_inverse
        self.D = relaxation.D @ self.W
        self.farther = None if relaxation.farther is None else relaxation.farther @ self.W
        self.C = self.W.T @ relaxation.C @ self.W
        form = self._standard_form(choices.system(self._rows()), Dyadic.floats)
        self.iterate = Iterate.first(form, self.problem.terms.margin_unit, central=True, height=height)
        self.first_gap = self.iterate.gap
        self.bits = DOUBLE_BITS
        self.bits_per_bit = BITS_PER_BIT
        self._measure()

    def _rows(self) -> HeldTerms:
        """The terms in doubles, each entry rounded only once."""
        relaxation = self.relaxation
        rest = relaxation.sign.astype(np.float64), relaxation.margin.floats(), relaxation.count.floats()
        if self.farther is None:
            return HeldPairs(Differences.of_rows(self.D.floats()), *rest)
        pairs = Differences.of_rows(np.vstack([self.D.floats(), self.farther.floats()]))
        first = np.arange(len(relaxation))
        return HeldComparisons(Contrasts(pairs, first, first + len(first), None), *rest)

    def _standard_form(self, system: NewtonSystem, convert: Callable[[Dyadic], Array]) -> StandardForm:
        relaxation = self.relaxation
        feasible = self.problem.feasible
        A = [convert(self.W.T @ Dyadic.of(A) @ self.W) for A in feasible.visible_matrices]
        return StandardForm(
            system=system,
            weight=convert(relaxation.count),
            loss=self.problem.loss_function.of(Margins(relaxation.sign, convert(relaxation.margin))),
            C=convert(self.C),
            P=convert(self.W.T @ self.W),
            curvature=convert(relaxation.curvature)[0],
            cone=cone_weight(relaxation.count.floats(), self.problem.d),
            feasible=Feasible(
                feasible.diagonal, np.reshape(A, feasible.A.shape), convert(Dyadic.of(feasible.b))
            ),
            barrier=convert(relaxation.barrier)[0] if relaxation.barrier.ints.any() else 0,
        )

    @property
    def is_precise(self) -> bool:
        return isinstance(self.iterate.form.system, Precise)

    @property
    def was_inexact(self) -> bool:
        """Whether the last step had too few bits, although it was in high precision."""
        return self.is_precise and self.iterate.error > REFINED

    def _measure(self) -> None:
        """Sets `gap`, and `duality`, the part of it that complementarity leaves. Both are in units of F."""
        w = float(self.relaxation.w)
        self.duality = w * float(self.iterate.gap)
        x = self.iterate.x
        E = self.iterate.stationarity.astype(float) * w
        if growth := self.problem.penalty_function.growth:
            of_gradient = float(np.sum((self.W_inverse.T @ E @ self.W_inverse / 2 / math.sqrt(growth)) ** 2))
        else:
            of_gradient = frobenius(E) * frobenius(x.N.astype(float))
        self.gap = self.duality + of_gradient + w * float(np.sum(np.abs(x.nu * self.iterate.room_miss)))

    def go_precise(self) -> None:
        relaxation = self.relaxation
        with arb_precision(DATA_BITS):
            system = Precise(
                self.D,
                self.farther,
                Dyadic.of(relaxation.sign),
                relaxation.margin,
                self.problem.feasible.diagonal,
            )
            variables = Variables(*map(midpoints, self.iterate.x))
            self.iterate = Iterate(self._standard_form(system, from_dyadic), variables)

    def step(self) -> None:
        if self.is_precise:
            with arb_precision(DOUBLE_BITS):
                bits_gained = float((arb(self.first_gap) / self.iterate.gap).log()) / math.log(2)
            self.bits = max(self.bits, SPARE_BITS + int(self.bits_per_bit * max(0, bits_gained)))
        with arb_precision(self.bits):
            self.iterate = self.iterate.step()
            self._measure()
        if self.was_inexact:
            self.bits_per_bit = MOST_BITS_PER_BIT

    def witnesses(self) -> list[Witness]:
        """The iterate without its vanishing parts, which is the tidier witness, and then as it stands."""
        with arb_precision(max(self.bits, 2 * SPARE_BITS)):
            iterate = Iterate(self.iterate.form, Variables(*map(midpoints, self.iterate.x)))
            w = arb(self.relaxation.w.numerator) / self.relaxation.w.denominator
            N = iterate.x.N
            Z = iterate.x.Z * w
            back = inverse(from_dyadic(self.W))

            def witness(rows_of_L: int, rows_of_R: int, alpha: Array) -> Witness:
                L = to_dyadic(cholesky_rows(N, rows_of_L)) @ self.W.T
                R = to_dyadic(cholesky_rows(Z, rows_of_R) @ back)
                return self.relaxation.witness(L, R, to_dyadic(alpha), to_dyadic(iterate.x.nu * w))

            d = self.problem.d
            rank = int(np.sum(np.linalg.eigvalsh((N - Z / self.problem.scale).astype(float)) > 0))
            if iterate.form.barrier:
                rank = d
            return [witness(rank, d - rank, self._snapped(iterate)), witness(d, d, iterate.alpha)]

    def _snapped(self, iterate: Iterate) -> Array:
        """α, set to 0 or 1 wherever it is nearer to that value than r_t is to where the loss bends."""
        x = iterate.x
        alpha = iterate.alpha
        unit = self.problem.terms.margin_unit
        r = iterate.form.system.residuals(x.N).astype(float)
        beyond = self.problem.loss_function.beyond(r) / unit
        departure = np.where(r > 0, x.b / (x.a + x.b), alpha).astype(float)
        settled = departure < beyond * unit ** (self.problem.loss_function.degree - 1)
        settled &= (r < 0) | (iterate.form.loss.max_slope == 1)
        return midpoints(np.where(settled, (r > 0).astype(float), alpha))
