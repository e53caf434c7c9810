"""Doing one planned chunk of a sweep, in whichever process it lands. The design "worst" plans its own."""

from __future__ import annotations

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.solver import threads
from mhtl_cvx.stability.designs import every, exact, random
from mhtl_cvx.stability.designs.experiment import Context, Experiment
from mhtl_cvx.stability.measuring.identity import Pilot
from mhtl_cvx.stability.measuring.records import Batch
from mhtl_cvx.stability.plan import Chunk

Base = tuple[Solution, bool] | Pilot | None
"""What the chunks of a setting share: the solve on its fixed sample, or the pilot of its random ones."""


def run_chunk(context: Context, chunk: Chunk, base: Base) -> tuple[str, Batch]:
    """The chunk's name and outcome."""
    # One BLAS thread: sums are then taken in the same order, whatever the number of workers.
    with threads.alone():
        experiment = Experiment(context, chunk.setting)
        if base is None:
            exact.solve_samples(experiment, chunk)
        elif isinstance(base, Pilot):
            random.draw_samples(experiment, chunk, base)
        elif chunk.kind == "every":
            every.replace_singly(experiment, chunk, *base)
        else:
            every.draw_pairs(experiment, chunk, base[0])
        return chunk.name, experiment.batch()
