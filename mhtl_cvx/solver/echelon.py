"""Which columns of an exact matrix are independent, and how they give the others."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from flint import fmpz_mat

from mhtl_cvx.arguments import Indices
from mhtl_cvx.certificate.dyadic import Dyadic
from mhtl_cvx.solver.linalg import Array


@dataclass(frozen=True)
class Echelon:
    pivots: Indices
    """The first columns, in the order that was asked for, that span all."""
    others: Indices
    rows: Array
    """Integers: the reduced row for each pivot."""

    @staticmethod
    def of(matrix: Dyadic, order: Indices) -> Echelon:
        reduced, _, rank = fmpz_mat(matrix.ints[:, order].tolist()).rref()
        rows = np.array([list(map(int, row)) for row in reduced.tolist()[:rank]], dtype=object)
        rows = rows.reshape(rank, len(order))
        leading = (rows != 0).argmax(axis=1)
        return Echelon(order[leading], np.delete(order, leading), rows[:, np.argsort(order)])

    def null_vector(self, column: int) -> Array:
        """The least integers that the matrix maps to 0. Of the `others`, only this column's is not 0."""
        vector = np.zeros(self.rows.shape[1], dtype=object)
        vector[column] = self.rows[0, self.pivots[0]] if len(self.pivots) else 1
        vector[self.pivots] = -self.rows[:, column]
        return vector // math.gcd(*vector)
