"""A file of linear constraints ⟨A_k, M⟩ ≤ b_k: the variables A and b of an NPZ or MAT file."""

from __future__ import annotations

import warnings

from mhtl_cvx import arguments
from mhtl_cvx.arguments import Floats
from mhtl_cvx.data.cells import listed
from mhtl_cvx.data.formats import read_table
from mhtl_cvx.data.inference.variables import inventory, own_name, readable
from mhtl_cvx.data.reading import Reading, naming
from mhtl_cvx.data.table import Variables
from mhtl_cvx.errors import InputError, MhtlWarning
from mhtl_cvx.files import PathLike

SAVE_THEM = "Save A (k × d × d) and b (k numbers) with numpy.savez(FILE, A=A, b=b), or MATLAB's save"
PERMUTE = "permute(A, [3 1 2]) in MATLAB, or numpy.moveaxis(A, 2, 0)"


def read_constraints(path: PathLike, *, size: int) -> list[tuple[Floats, float]]:
    """The pairs (A, b) for `constraints`, where M is `size` × `size`. A single A may be a plain matrix."""
    with naming(f"--constraints {path}"):
        table = read_table(path, Reading(content="matrix"))
        variables = table.content
        if not isinstance(variables, dict) or "" in variables:
            raise InputError(f"the format is {table.format}, with no named variables. {SAVE_THEM}.")
        names = [_variable(variables, "A"), _variable(variables, "b")]
        A, b = (arguments.real_array(name, readable(variables, name)) for name in names)
        matrices = _matrices(A, size)
        if b.size != len(matrices) or b.size != max(b.shape, default=1):
            raise InputError(
                f"b has shape {b.shape}, and A holds {len(matrices)} constraint(s). Give one number for each."
            )
    if unused := [name for name in variables if name not in names]:
        message = f"{path}: only A and b are read as constraints, and not {listed(unused)}."
        warnings.warn(message, MhtlWarning, stacklevel=2)
    return list(zip(matrices, b.ravel().tolist(), strict=True))


def _variable(variables: Variables, wanted: str) -> str:
    """The one called `wanted`, or else so in another letter case, or as the field of a struct."""
    if wanted in variables:
        return wanted
    found = [name for name in variables if own_name(name) == wanted.lower()]
    if len(found) != 1:
        count = "more than one" if found else "no"
        raise InputError(f"there is {count} variable {wanted}; {inventory(variables)}. {SAVE_THEM}.")
    return found[0]


def _matrices(A: Floats, d: int) -> list[Floats]:
    """The symmetric (d, d) matrices along the first axis."""
    # MATLAB drops the axes of length 1 at the end, so with one feature any vector is a stack.
    if A.shape == (d, d) or (d == 1 and A.size == max(A.shape, default=1)):
        A = A.reshape(-1, d, d)
    if A.ndim != 3 or A.shape[1:] != (d, d) or len(A) == 0:
        stacked_last = A.ndim == 3 and A.shape[:2] == (d, d)
        remedy = (
            f"Put the constraints along the first axis: {PERMUTE}"
            if stacked_last
            else "Give at least one, in the columns as they are after --drop, --one-hot and --pca"
        )
        raise InputError(f"A has shape {A.shape}, and must be k × {d} × {d} for {d} feature(s). {remedy}.")
    remedy = "Give (A + A.T) / 2, which is the same constraint."
    if len(A) == d:
        remedy += f" If the constraints lie along the last axis, give {PERMUTE}."
    return [arguments.symmetric_matrix(f"A[{k}]", matrix, d, remedy) for k, matrix in enumerate(A)]
