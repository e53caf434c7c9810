"""The paths under which earlier releases pickled the classes of this package.

A pickle names the module of each class that it holds, so a module that moves must answer to its old name.
"""

from __future__ import annotations

import importlib
import sys

MOVED = {
    "mhtl_cvx.stability.checks": "mhtl_cvx.stability.bounds.checks",
    "mhtl_cvx.stability.intervals": "mhtl_cvx.certificate.intervals",
    "mhtl_cvx.stability.measure": "mhtl_cvx.stability.measuring.measure",
    "mhtl_cvx.stability.one_solve": "mhtl_cvx.stability.bounds.one_solve",
    "mhtl_cvx.stability.records": "mhtl_cvx.stability.measuring.records",
    "mhtl_cvx.stability.results": "mhtl_cvx.stability.summaries.results",
}
"""Each released path, and today's. Pickles also name `plan` and `searching`, which have not moved."""


def keep_importable() -> None:
    """Register the released paths. Python imports a package before its modules, so this runs in time."""
    for released, today in MOVED.items():
        sys.modules[released] = importlib.import_module(today)
