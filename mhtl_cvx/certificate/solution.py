"""A metric together with the proof of how good it is."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields, replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate import rounding, storage, symmetric
from mhtl_cvx.certificate.bounds import allowed_gap, require_width, term_sums
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.certificate.intervals import Interval, Span
from mhtl_cvx.certificate.losses import exact_twin_of_loss
from mhtl_cvx.certificate.penalties import Bounds, exact_penalty
from mhtl_cvx.certificate.term_sums import TermSums
from mhtl_cvx.certificate.terms import exact_terms
from mhtl_cvx.certificate.witness import Witness
from mhtl_cvx.display import ShownAsTable
from mhtl_cvx.errors import CertificateError, InputError
from mhtl_cvx.files import PathLike
from mhtl_cvx.frozen import cached, deep_freeze
from mhtl_cvx.problem import Problem

RANK_TOLERANCE = 1e-7
"""A singular value of the equilibrated factor below this share of the largest does not count."""

DOUBLE_DIGITS = 17

DOUBLE_BITS = 48
"""Bounds that share more leading bits than this are shown, and saved, with more digits than doubles have."""

SPARE_CLAIM_BITS = 16
"""A saved claim has so many bits past the last one that is proven."""

CLAIM_SHARE = Fraction(1, 10**30)
"""A saved claim that rests on an enclosure is widened by this share, as room for a checker's own error."""

CLAIM_FLOOR = Fraction(1, 2**1100)
"""It is widened by this amount too, in case the bounds are 0."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution(ShownAsTable):
    """A metric `M` with lower ≤ F* ≤ upper, proven in exact arithmetic on the whole problem.

    `solve`, `certify` and `load` make these. `info` says how the witness was found, and `notes` holds the
    information keys of a loaded file. Neither is evidence.

    The bounds are always worked out from this solution's own problem and witness. So a copy with another
    problem proves its own, and an unpickled one proves them again.
    """

    problem: Problem
    witness: Witness
    _: KW_ONLY
    info: Mapping[str, Any] = field(default_factory=dict)
    notes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vars(self).update(info=deep_freeze(self.info), notes=deep_freeze(self.notes))

    @staticmethod
    def prove(problem: Problem, witness: Witness) -> Solution:
        """Evaluate a witness, however good or poor it is."""
        return Prover(problem, witness).solution(witness.R)

    def __getstate__(self) -> dict[str, Any]:
        return {one.name: getattr(self, one.name) for one in fields(self)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update({one.name: state[one.name] for one in fields(self)})
        self.__post_init__()

    def __repr__(self) -> str:
        radius = "inf" if math.isinf(self.radius) else rounding.to_decimal(Fraction(self.radius), 3, up=True)
        return f"Solution(lower={self.lower!r}, upper={self.upper!r}, radius={radius})"

    @cached
    def bounds(self) -> Bounds:
        """The exact numbers behind `lower`, `upper` and `radius`."""
        return Solution.prove(self.problem, self.witness).bounds

    @property
    def exact_lower(self) -> Fraction:
        """The lower bound as a `Fraction`."""
        return self.bounds.lower

    @property
    def exact_upper(self) -> Fraction:
        """The upper bound as a `Fraction`."""
        return self.bounds.upper

    @cached
    def exact_gap(self) -> Fraction:
        """Their difference."""
        return self.exact_upper - self.exact_lower

    @property
    def lower(self) -> float:
        """The lower bound on F*, rounded down."""
        return rounding.round_down(self.exact_lower)

    @property
    def upper(self) -> float:
        """The upper bound on F*, rounded up."""
        return rounding.round_up(self.exact_upper)

    @property
    def gap(self) -> float:
        """The exact difference of the bounds, rounded up. It can be far below `upper - lower`."""
        return rounding.round_up(self.exact_gap)

    @cached
    def M(self) -> Floats:
        """The metric, (d, d): the witness's LᵀL with each entry rounded to the nearest double."""
        return arguments.frozen(symmetric.full(self.witness.L.gram.floats()))

    @cached
    def L(self) -> Floats:
        """A factor with M = LᵀL up to rounding, padded to (d, d) with rows of zeros."""
        L = self.witness.L.floats()
        d = self.problem.d
        L = np.linalg.qr(L).R if len(L) > d else np.vstack([L, np.zeros((d - len(L), d))])
        return arguments.frozen(L)

    @cached
    def radius(self) -> float:
        """A proven bound on ‖M − M*‖_F, the rounding of `M` included. Infinite where none is proven."""
        to_optimum = self.bounds.radius
        if to_optimum is None or not np.isfinite(self.M).all():
            return math.inf
        error = symmetric.squared_distance(Dyadic.of(symmetric.upper(self.M)), self.witness.L.gram)
        return rounding.round_up(to_optimum + rounding.sqrt_up(error))

    @cached
    def rank(self) -> int:
        """The numerical rank of `M`, with the columns' units divided out. It is not proven of M*."""
        if not self.M.any():
            return 0
        L = self.witness.L
        X = self.problem.X
        if (rank := _rank(L)) == min(L.shape):
            return rank
        return max(rank, _rank(L * (Dyadic.of(X.max(axis=0)) - Dyadic.of(X.min(axis=0)))))

    @property
    def alpha(self) -> tuple[tuple[Any, ...], ...]:
        """A row for each term whose α is not the default, which is ℓ′(r_t), or 0 if `lists_every_alpha`.

        A row is (i, j, α) among all pairs, (place, α) in a list, and (place of the target, l, α) for targets.
        A value that no double holds is a Fraction.
        """
        return tuple(storage.alpha_rows(exact_terms(self.problem).written_out(self.witness)))

    @property
    def nu(self) -> tuple[float | Fraction, ...]:
        """The multiplier of each constraint."""
        return tuple(storage.plain_numbers(self.witness.nu)) or (0.0,) * len(self.problem.feasible.b)

    @property
    def theta(self) -> float | Fraction:
        """The share of G that the lower bound takes without a penalty. With a penalty it is 1."""
        return storage.plain_numbers(self.witness.theta)[0]

    def meets(self, tol: float) -> bool:
        """Whether gap ≤ tol · max(upper, 1e-6 · problem.scale), in exact arithmetic."""
        tol = arguments.number("tol", tol, positive=False)
        return self.relative_gap <= Fraction(tol)

    @cached
    def relative_gap(self) -> Fraction:
        """The least tolerance that this meets."""
        return self.exact_gap / allowed_gap(self.problem, self.exact_upper, 1)

    def decimal_bounds(self) -> tuple[str, str]:
        """The bounds in decimal, rounded outward, two digits past the last one that is proven."""
        bits = self._proven_bits()
        digits = max(DOUBLE_DIGITS if bits is None else math.ceil(bits * math.log10(2)) + 2, 6)
        return (
            rounding.to_decimal(self.exact_lower, digits, up=False),
            rounding.to_decimal(self.exact_upper, digits, up=True),
        )

    def _proven_bits(self) -> int | None:
        """The leading bits that the bounds share, or None where doubles show all that was asked for."""
        asked = math.ceil(-math.log2(self.info.get("tol", 1.0)))
        if self.exact_gap == 0 or (self.meets(2.0**-50) and storage.in_doubles(self.witness)):
            return asked if asked > DOUBLE_BITS else None
        return max(rounding.log2(self.exact_upper / self.exact_gap), 0)

    def save(self, path: PathLike, *, notes: Mapping[str, Any] | None = None) -> None:
        """Write the certificate, atomically. `notes` are further top-level keys, as information."""
        if not isinstance(notes, Mapping | None):
            raise InputError(f"notes must be a dict of JSON values, not {type(notes).__name__}.")
        witness = self.bounds.used_part(self.witness)
        if self.bounds.failed_condition:
            witness = _without_multipliers(self.problem, witness, self.bounds)
        storage.write(path, self.problem, witness, self._claim(), {**self.notes, **(notes or {})})

    def _claim(self) -> tuple[Fraction, Fraction]:
        """The bounds, rounded outward to as many bits as they are worth."""
        enclosed = self.bounds.is_enclosed or exact_twin_of_loss(self.problem.loss_function).is_enclosed
        room = CLAIM_SHARE * self.exact_upper + CLAIM_FLOOR if enclosed else Fraction(0)
        lower = max(self.exact_lower - room, Fraction(0))
        upper = self.exact_upper + room
        bits = self._proven_bits() or 0
        if bits > DOUBLE_BITS or math.isinf(self.upper):
            bits = min(bits + SPARE_CLAIM_BITS, storage.MAX_CLAIM_BITS)
            return rounding.dyadic_down(lower, bits), -rounding.dyadic_down(-upper, bits)
        return Fraction(rounding.round_down(lower)), Fraction(rounding.round_up(upper))


class Prover:
    """Proves a witness's L, α and ν with any number of R and θ, in one pass over the terms.

    This is the only place that gives a solution its bounds. It takes no number from its caller but a witness.
    `nu` replaces the witness's own, and a witness that has none has ν = 0. `progress` goes to `term_sums`.

    Raises:
        InfeasibleMetric: LᵀL is not feasible, or F is infinite there.
        ValueError: the witness does not suit the problem.
    """

    def __init__(
        self,
        problem: Problem,
        witness: Witness,
        nu: Dyadic | ArrayLike | None = None,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self._penalty = exact_penalty(problem)
        if nu is not None:
            witness = replace(witness, nu=_exact(nu))
        self._sums = term_sums(problem, witness, progress)
        self._penalty.require_finite(self._sums)
        self._last: Bounds | None = None

    @property
    def sums(self) -> TermSums:
        """For a caller who looks for a better R or θ."""
        return self._sums

    def solution(self, R: Dyadic, theta: Dyadic | float | None = None) -> Solution:
        """By default θ is the witness's own. What the penalty's bound does not use is left out."""
        problem = self._sums.problem
        require_width(R, problem)
        witness = self._sums.witness
        if R is not witness.R:
            witness = replace(witness, R=R)
        if theta is not None:
            witness = replace(witness, theta=_exact(theta))
        witness = self._penalty.used_part(witness)
        solution = Solution(problem, witness)
        vars(solution)["bounds"] = self._bounds(witness)
        return solution

    def _bounds(self, witness: Witness) -> Bounds:
        if self._last is not None and not (self._penalty.uses_R or self._penalty.uses_theta):
            return self._last
        bounds = self._penalty.of(self._sums, witness.R, witness.theta)
        if bounds.lower > bounds.upper:
            raise CertificateError("a lower bound is above its upper one. Do not trust this installation.")
        self._last = bounds
        return bounds


def _exact(values: Dyadic | ArrayLike) -> Dyadic:
    return values if isinstance(values, Dyadic) else Dyadic.of(values)


def _without_multipliers(problem: Problem, witness: Witness, bounds: Bounds) -> Witness:
    """A witness of the same metric that meets the condition of its penalty, and so may be in a file.

    Either θ is 0, or every α and ν is. Then G drops out, and P ⪰ 0.
    """
    if bounds.uses_theta:
        return replace(witness, theta=Dyadic.of(0.0))
    bare = Witness.of_metric(problem, witness.L)
    if problem.lists_every_alpha:
        return bare
    terms = exact_terms(problem)
    keys = bare.keys
    for batch in terms.batches(terms.at_factor(witness.L), only_active=True):
        keys = np.concatenate([keys, batch])
        if len(keys) > storage.MOST_ROWS:
            raise InputError(
                f"This solution cannot be saved: {bounds.failed_condition}, so its file would have to list "
                f"over {storage.MOST_ROWS:,} terms. Its lower bound is 0. Solve again with more time."
            )
    return replace(bare, keys=keys, alpha=Dyadic.of(np.zeros(len(keys))))


def distance_to_optimum(solution: Solution, M: Floats) -> Span:
    """Encloses ‖M − M*‖_F. Without a radius, as for the unsquared penalty, nothing is known."""
    if math.isinf(solution.radius):
        return 0.0, math.inf
    return Interval.distance(M, solution.M).widened(solution.radius).nonnegative().floats()


def annotated(solution: Solution, **information: Mapping[str, Any]) -> Solution:
    """The same proof with other `info` or `notes`. What has been worked out from it is kept."""
    given = {"info": solution.info, "notes": solution.notes} | information
    copy = Solution(solution.problem, solution.witness, **given)
    vars(copy).update(vars(solution) | vars(copy))
    return copy


def _rank(factor: Dyadic) -> int:
    return int(np.linalg.matrix_rank(factor.scaled(-factor.magnitude()).floats(), rtol=RANK_TOLERANCE))


def load(path: PathLike) -> Solution:
    """Read a certificate and prove its claim again.

    Raises:
        InputError: the file cannot be opened.
        CertificateError: it is damaged, or its witness does not prove its claim.
    """
    problem, witness, (lower, upper), notes = storage.read(path)
    try:
        solution = annotated(Solution.prove(problem, witness), notes=notes)
    except InputError as error:
        cause = str(error).split(". ")[0]  # The remedy that follows is for whoever gave the metric.
        raise CertificateError(f"{path} is refused: {cause}. {storage.REMEDY}") from None
    if failed := solution.bounds.failed_condition:
        raise CertificateError(f"{path} is refused: {failed}. {storage.REMEDY}")
    if not solution.bounds.proves_lower(lower):
        failure = f"the claimed lower bound is above the {solution.lower!r}"
    elif not solution.bounds.proves_upper(upper):
        failure = f"the claimed upper bound is below the {solution.upper!r}"
    else:
        return solution
    raise CertificateError(f"{path} is refused: {failure} that its witness proves. {storage.REMEDY}")
