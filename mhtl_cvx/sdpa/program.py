"""The variables, blocks and coefficients of an SDP, and their text."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from mhtl_cvx.arguments import Floats, Indices

LINES = 2**16
"""So many are formatted at once."""


class Program:
    """The costs c, the blocks' sizes, and rows (k, block, row, column, value). All count from 1."""

    def __init__(self) -> None:
        self.costs: list[float] = []
        self.sizes: list[int] = []
        self.parts: list[list[Any]] = []

    def variables(self, costs: Floats) -> Indices:
        self.costs += costs.tolist()
        return np.arange(len(self.costs) - len(costs), len(self.costs)) + 1

    def blocks(self, size: int, count: int = 1) -> Indices:
        """A negative size is a diagonal block: so many linear inequalities."""
        self.sizes += [size] * count
        return np.arange(len(self.sizes) - count, len(self.sizes)) + 1

    def put(self, variable: Any, block: Any, row: Any, column: Any, value: Any) -> None:
        """Add `value` times the variable to that entry; variable 0 is the number 1. Arguments broadcast."""
        value = np.where(np.equal(variable, 0), -1.0, 1.0) * value
        *places, value = np.broadcast_arrays(variable, block, row, column, value)
        self.parts.append([*(place[value != 0].astype(np.int32) for place in places), value[value != 0]])

    def squares(self, v: Indices, factor: float, costs: Floats) -> tuple[Indices, Indices]:
        """Add blocks [[t, factor · v], [factor · v, 0]]. Gives their new variables t, and the blocks."""
        blocks = self.blocks(2, len(v))
        t = self.variables(costs)
        self.put(t, blocks, 1, 1, 1)
        self.put(v, blocks, 1, 2, factor)
        return t, blocks

    def is_finite(self) -> bool:
        return all(np.isfinite(values).all() for values in [self.costs, *(part[-1] for part in self.parts)])

    def lines(self) -> Iterator[str]:
        yield f"{len(self.costs)}\n{len(self.sizes)}\n"
        yield from (" ".join(map(repr, row)) + "\n" for row in (self.sizes, self.costs))
        columns = [np.concatenate(column) for column in zip(*self.parts, strict=True)]
        order = np.lexsort(columns[3::-1])
        for start in range(0, len(order), LINES):
            rows = zip(*(column[order[start : start + LINES]].tolist() for column in columns), strict=True)
            yield "".join(f"{k} {block} {row} {column} {value!r}\n" for k, block, row, column, value in rows)


def unit_near(size: Any) -> Any:
    """A power of two near `size`, by which dividing is exact."""
    return np.ldexp(0.5, np.frexp(size)[1])
