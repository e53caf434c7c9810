"""Why a candidate is wrong. Most wrong solvers solve a neighbouring problem, so solve those and compare."""

from mhtl_cvx.validation.diagnosis.budget import as_seconds
from mhtl_cvx.validation.diagnosis.causes import diagnose, is_factor
from mhtl_cvx.validation.diagnosis.findings import CAUSES, Diagnosis

__all__ = ["CAUSES", "Diagnosis", "as_seconds", "diagnose", "is_factor"]
