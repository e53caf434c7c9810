"""Judging someone else's solver against the certified optimum. See docs/validation.md."""

from mhtl_cvx.validation.adapters import Command
from mhtl_cvx.validation.assessment import Assessment, assess
from mhtl_cvx.validation.conformance import CaseResult, Conformance, conform
from mhtl_cvx.validation.convergence import Recorder, Trace, trace
from mhtl_cvx.validation.diagnosis import CAUSES
from mhtl_cvx.validation.exporting import export
from mhtl_cvx.validation.suite import TIERS, Case, cases
from mhtl_cvx.validation.testing import assert_optimal

__all__ = [
    "CAUSES",
    "TIERS",
    "Assessment",
    "Case",
    "CaseResult",
    "Command",
    "Conformance",
    "Recorder",
    "Trace",
    "assert_optimal",
    "assess",
    "cases",
    "conform",
    "export",
    "trace",
]
