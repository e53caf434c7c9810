"""The method in scikit-learn's terms, and the choice of a source."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mhtl_cvx.estimator.transformer import MHTL

__all__ = ["MHTL"]


def __getattr__(name: str) -> Any:
    """Import scikit-learn on first use. A stored `get_metric()` names `_distance` here."""
    if name in (*__all__, "_distance"):
        return getattr(importlib.import_module(f"{__name__}.transformer"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
