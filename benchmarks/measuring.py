"""What the benchmarks share: the unit of time, peak memory, and data of any size."""

from __future__ import annotations

import multiprocessing
import resource
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

import mhtl_cvx as mc

Row = tuple[str, str, str, bool | None]
"""The measure, the figure, the target, and whether it is met."""


def unit_seconds() -> float:
    """The CPU time of one product of two 2,000 × 2,000 matrices on one thread: the median of five."""
    A = np.random.default_rng(0).random((2000, 2000))
    with threadpool_limits(1):
        return float(np.median(timeit.repeat(lambda: A @ A, timer=time.process_time, number=1)))


def timed(problem: mc.Problem, **options: Any) -> tuple[mc.Solution | None, float]:
    """What is proven, and the CPU seconds that it took."""
    began = time.process_time()
    try:
        solution = mc.solve(problem, **options)
    except mc.NotCertifiedError as error:
        solution = error.solution
    return solution, time.process_time() - began


def peak_gib() -> float:
    status = Path("/proc/self/status")
    if status.exists():  # On Linux, ru_maxrss would include the parent's peak.
        return int(status.read_text().split("VmHWM:")[1].split()[0]) / 2**20
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**30


def in_fresh_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def gaussian_classes(n: int, d: int) -> tuple[np.ndarray, np.ndarray]:
    """Four unit Gaussians whose centres are about 2.8 apart, whatever d is."""
    rng, y = np.random.default_rng(0), np.arange(n) % 4
    return rng.normal(size=(n, d)) + rng.normal(size=(4, d))[y] * (2 / np.sqrt(d)), y
