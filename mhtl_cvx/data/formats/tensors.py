"""safetensors files, through their own library."""

from __future__ import annotations

import importlib.util
import math
from typing import Any

import numpy as np

from mhtl_cvx.data.formats.opening import decoding
from mhtl_cvx.data.limits import MAX_VALUES, MAX_VARIABLES, check_count
from mhtl_cvx.data.table import Unreadable, Variables
from mhtl_cvx.errors import InputError

DTYPES = {
    "BOOL": "?",
    "F16": "<f2",
    "F32": "<f4",
    "F64": "<f8",
    **{f"{kind}{8 * size}": f"<{kind.lower()}{size}" for kind in "IU" for size in (1, 2, 4, 8)},
}


def read_safetensors(content: bytes) -> Variables:
    """The tensors, by name. `safetensors.numpy` would refuse the whole file for one of bfloat16."""
    if importlib.util.find_spec("safetensors") is None:
        raise InputError("safetensors files need that library: pip install safetensors. Or use NPZ.")
    from safetensors import deserialize

    with decoding("safetensors file"):
        tensors = dict(deserialize(content))
        check_count(len(tensors), MAX_VARIABLES, "variables")
        values = sum(math.prod(tensor["shape"]) for tensor in tensors.values())
        check_count(values, 2 * MAX_VALUES, "values in all its arrays")
        return {name: _array(tensors[name]) for name in sorted(tensors)}


def _array(tensor: dict[str, Any]) -> np.ndarray | Unreadable:
    kind = tensor["dtype"]
    if kind == "BF16":  # The upper half of a float32.
        values = (np.frombuffer(tensor["data"], "<u2").astype(np.uint32) << 16).view(np.float32)
    elif kind in DTYPES:
        values = np.frombuffer(tensor["data"], DTYPES[kind])
    else:
        return Unreadable(f"has the type {kind}. Save it as float32")
    return values.reshape(tensor["shape"])
