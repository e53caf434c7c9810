"""Norms and inner products of the matrices Σ_j v_j (c − x_j)(c − x_j)ᵀ, and a proven bound on their rounding.

The bound. Each squared norm here is a polynomial in the coefficients v and the coordinates, which are below
1 and were each rounded once. Written out, a term of it passes through at most two sums over the n points, two
over the d columns, and 40 other roundings, those of its inputs included: N = 2(n + d) + 40 in all. So in any
order of summation, fused or not, the error is at most Nu/(1 − Nu) times the sum of the terms' sizes. That sum
is the squared norm of the same matrix with |v| for v and |c| + |x| for c − x. So it is at most the square of
the *size*, Σ |v_j| (2‖c‖² + 2‖x_j‖²). Using 2Nu covers the rounding of the size too.

An underflow, even to zero, is an error below 2⁻¹⁰²², and the limits on n and d keep all of them together
below `UNDERFLOW` (1 + Σ |v_j|)². Nothing is divided, so an overflow leaves a result that is not finite.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from mhtl_cvx.arguments import Floats
from mhtl_cvx.certificate.enclosures.doubles import UNDERFLOW, UNIT_ROUNDOFF


class Sums(NamedTuple):
    """What the error of a norm depends on. Each is a sum over the pairs, of terms that are at least 0."""

    mass: Floats
    """Σ |v_j|."""
    size: Floats
    """Σ |v_j| (2‖c‖² + 2‖x_j‖²)."""
    doubt: Floats
    """Σ ‖c − x_j‖² times the doubt of v_j, which bounds the norm of what the doubts can change."""

    @classmethod
    def of(cls, V: Floats, doubts: Floats, sizes: Floats, lengths: Floats) -> Sums:
        """For each row of these arrays."""
        return cls(
            mass=np.abs(V).sum(axis=1),
            size=(np.abs(V) * sizes).sum(axis=1),
            doubt=(doubts * lengths).sum(axis=1),
        )

    def exchanges(self, new: Sums) -> Sums:
        """For `Scatters.exchanges`, (i, z). The new matrix counts twice, for the term that is taken away."""
        return Sums(*(old_sum[:, None] + 2 * new_sum for old_sum, new_sum in zip(self, new, strict=True)))


def norm_above(square: Floats, sums: Sums, n: int, d: int) -> Floats:
    """At least the norm for the true coefficients, given its `square` as computed in this module."""
    roundings = 2 * (n + d) + 40
    share = 2 * roundings * UNIT_ROUNDOFF
    error = share * sums.size**2 + UNDERFLOW * (1 + sums.mass) ** 2
    norm = (np.sqrt(np.abs(square) + error) + sums.doubt) * (1 + share)
    return np.where(np.isfinite(norm), norm, np.inf)


def squared_norm(centre: Floats, points: Floats, v: Floats) -> Floats:
    """Of one matrix, by way of itself or of the Gram matrix of its differences, whichever is smaller."""
    D = points[v != 0] - centre
    weighted = D * v[v != 0, None]
    product = weighted.T @ D if len(D) > len(centre) else weighted @ D.T
    return (product * product.T).sum(axis=1).sum(keepdims=True)


def summed_scatters(centres: Floats, V: Floats, X: Floats, sums: Sums) -> tuple[Floats, float]:
    """The sum of the matrices of a few centres, and at least its distance from that for the true V.

    A term passes through one sum over all the pairs and at most 10 other roundings. As above, twice their
    number times the size covers them.
    """
    D = (centres[:, None] - X).reshape(-1, X.shape[1])
    share = 2 * (len(D) + 10) * UNIT_ROUNDOFF
    error = share * sums.size.sum() + sums.doubt.sum() + UNDERFLOW * (1 + sums.mass.sum())
    return (D.T * V.ravel()) @ D, float(error * (1 + share))


class Scatters:
    """One matrix S_c for each row c of `centres`, with that row of `V` for the points `X`. None is formed.

    S_c = Σ_j v_j x_j x_jᵀ + c yᵀ + y cᵀ, where y = Σ_j v_j (c/2 − x_j).
    """

    def __init__(self, centres: Floats, V: Floats, X: Floats) -> None:
        self.C = centres
        self.V = V
        self.X = X
        self.Y = V.sum(axis=1)[:, None] * centres * 0.5 - V @ X
        self._at_centres = (centres @ X.T * V) @ X + centres * _dots(self.Y, centres)  # S_c c
        self._at_centres += self.Y * _dots(centres, centres)
        self.at_points = self._forms(X, X)
        """x_jᵀ S_c x_j."""
        self.along_pairs = self._along(X, self.at_points)
        """(c − x_j)ᵀ S_c (c − x_j)."""
        self.squares = _dots(V, self.along_pairs)
        """‖S_c‖², as a column."""

    def _forms(self, P: Floats, Q: Floats) -> Floats:
        """pᵀ S_c q, for each c and each row of P with that of Q."""
        C = self.C
        X = self.X
        Y = self.Y
        return self.V @ ((X @ P.T) * (X @ Q.T)) + (C @ P.T) * (Y @ Q.T) + (Y @ P.T) * (C @ Q.T)

    def _along(self, P: Floats, forms: Floats) -> Floats:
        """(c − p)ᵀ S_c (c − p), given pᵀ S_c p."""
        return _dots(self._at_centres, self.C) - 2 * (self._at_centres @ P.T) + forms

    def exchanges(self, new: Scatters) -> Floats:
        """‖A_z − t − S_i‖², (i, z), where these S_i are centred on the points, and the A_z are `new`.

        t = v_zi (z − x_i)(z − x_i)ᵀ is the term of A_z for the point that z replaces. With it, the size of
        the whole is at most that of S_i and twice that of A_z.
        """
        Z = new.C
        X = self.X
        v = new.V.T
        products = self.at_points @ v + 2 * self._forms(Z, new.Y)
        lengths = _dots(X, X) - 2 * (X @ Z.T) + _dots(Z, Z).T
        with_term = new.along_pairs.T - self._along(Z, self._forms(Z, Z))
        return self.squares + new.squares.T - 2 * products - 2 * v * with_term + (v * lengths) ** 2


def _dots(A: Floats, B: Floats) -> Floats:
    return (A * B).sum(axis=1, keepdims=True)
