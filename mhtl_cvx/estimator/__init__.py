"""The method, LMNN and ITML in scikit-learn's terms, and the choice of a source."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mhtl_cvx.estimator.itml import ITML
    from mhtl_cvx.estimator.lmnn import LMNN
    from mhtl_cvx.estimator.pairs import MHTLPairs
    from mhtl_cvx.estimator.transformer import MHTL, MHTLCV

__all__ = ["ITML", "LMNN", "MHTL", "MHTLCV", "MHTLPairs"]

_HOMES = {
    "ITML": "itml",
    "LMNN": "lmnn",
    "MHTL": "transformer",
    "MHTLCV": "transformer",
    "MHTLPairs": "pairs",
    "_distance": "base",
}


def __getattr__(name: str) -> Any:
    """Import scikit-learn on first use. A stored `get_metric()` names `_distance` here."""
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
