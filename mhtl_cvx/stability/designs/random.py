"""The design "random": draw T, two places and two replacements, and solve on T, Tⁱ and Tⁱʲ."""

from __future__ import annotations

from mhtl_cvx.stability.designs.experiment import Experiment
from mhtl_cvx.stability.plan import Chunk


def draw_samples(experiment: Experiment, chunk: Chunk) -> None:
    """Make the draws of `chunk`. Each gives one trial with one example replaced, and one with two."""
    n = experiment.setting.n
    pool_size = experiment.domain.pool.n
    for draw in range(chunk.start, chunk.stop):
        rng = experiment.generator(draw)
        sample = tuple(rng.integers(pool_size, size=n).tolist())
        places = tuple(rng.choice(n, size=2, replace=False).tolist())
        rows = tuple(rng.integers(pool_size, size=2).tolist())
        before = experiment.solve(sample, None)
        experiment.try_replacing(before, places[:1], rows[:1], drawn=sample)
        experiment.try_replacing(before, places, rows, drawn=sample)
