"""Judging someone else's solver against the certified optimum. See docs/validation.md."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mhtl_cvx.validation.adapters.command import Command as Command
    from mhtl_cvx.validation.assessment import Assessment as Assessment
    from mhtl_cvx.validation.assessment import assess as assess
    from mhtl_cvx.validation.conformance import CaseResult as CaseResult
    from mhtl_cvx.validation.conformance import Conformance as Conformance
    from mhtl_cvx.validation.conformance import conform as conform
    from mhtl_cvx.validation.convergence import Recorder as Recorder
    from mhtl_cvx.validation.convergence import Trace as Trace
    from mhtl_cvx.validation.convergence import trace as trace
    from mhtl_cvx.validation.diagnosis import CAUSES as CAUSES
    from mhtl_cvx.validation.exporting import export as export
    from mhtl_cvx.validation.suite import TIERS as TIERS
    from mhtl_cvx.validation.suite import Case as Case
    from mhtl_cvx.validation.suite import cases as cases
    from mhtl_cvx.validation.testing import assert_optimal as assert_optimal

_HOMES = {
    "Assessment": "assessment",
    "CAUSES": "diagnosis",
    "Case": "suite",
    "CaseResult": "conformance",
    "Command": "adapters.command",
    "Conformance": "conformance",
    "Recorder": "convergence",
    "TIERS": "suite",
    "Trace": "convergence",
    "assert_optimal": "testing",
    "assess": "assessment",
    "cases": "suite",
    "conform": "conformance",
    "export": "exporting",
    "trace": "convergence",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that the process of a solver, replaced after each crash, starts quickly."""
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
