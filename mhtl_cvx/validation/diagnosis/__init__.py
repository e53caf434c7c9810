"""Why a candidate is wrong. Most wrong solvers solve a neighbouring problem, so solve those and compare."""

from mhtl_cvx.validation.diagnosis.causes import CAUSES, Diagnosis, diagnose, is_factor

__all__ = ["CAUSES", "Diagnosis", "diagnose", "is_factor"]
