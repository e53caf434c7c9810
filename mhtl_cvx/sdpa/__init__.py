"""A problem as a linear semidefinite program, in SDPA's sparse format.

The format says: minimise c·x subject to Σ x_k F_k − F_0 ⪰ 0, in blocks. It has no constant and no other cone,
so x holds M and bounds on the terms of F, and a square t ≥ v²/e is the block [[t, v], [v, e]].

Each block, and each variable but M, is in a unit that makes it about 1 at the given solution. Without that,
CSDP fails on unscaled data. The units are powers of two, so whatever the solution, the problem is the same.
"""

from mhtl_cvx.sdpa.penalties import LEAST_OBJECTIVE
from mhtl_cvx.sdpa.program import LINES, Program
from mhtl_cvx.sdpa.writing import MAX_COEFFICIENTS, MAX_VARIABLES, write_sdpa

__all__ = ["LEAST_OBJECTIVE", "LINES", "MAX_COEFFICIENTS", "MAX_VARIABLES", "Program", "write_sdpa"]
