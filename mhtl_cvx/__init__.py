"""Metric hypothesis transfer learning (Perrot & Habrard, ICML 2015), solved with a proof."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from mhtl_cvx._version import __version__
from mhtl_cvx.errors import CertificateError, InputError, MhtlError, MhtlWarning, NotCertifiedError

if TYPE_CHECKING:
    from mhtl_cvx import stability, validation
    from mhtl_cvx.certificate.solution import Solution, load
    from mhtl_cvx.estimator import ITML, LMNN, MHTL, MHTLCV, MHTLPairs
    from mhtl_cvx.explanation import explain
    from mhtl_cvx.presets import itml_problem, lmnn_problem
    from mhtl_cvx.problem import Problem
    from mhtl_cvx.rules import from_rules
    from mhtl_cvx.sdp import to_cvxpy
    from mhtl_cvx.solver import certify, solve, solve_path

__all__ = [
    "ITML",
    "LMNN",
    "MHTL",
    "MHTLCV",
    "CertificateError",
    "InputError",
    "MHTLPairs",
    "MhtlError",
    "MhtlWarning",
    "NotCertifiedError",
    "Problem",
    "Solution",
    "__version__",
    "certify",
    "explain",
    "from_rules",
    "itml_problem",
    "lmnn_problem",
    "load",
    "solve",
    "solve_path",
    "stability",
    "to_cvxpy",
    "validation",
]

_HOMES = {
    "ITML": "estimator",
    "LMNN": "estimator",
    "MHTL": "estimator",
    "MHTLCV": "estimator",
    "MHTLPairs": "estimator",
    "Problem": "problem",
    "Solution": "certificate.solution",
    "certify": "solver",
    "explain": "explanation",
    "from_rules": "rules",
    "itml_problem": "presets",
    "lmnn_problem": "presets",
    "load": "certificate.solution",
    "solve": "solver",
    "solve_path": "solver",
    "to_cvxpy": "sdp",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that checking a certificate loads no solver."""
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in __all__:
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
