"""The design "every": on one T, put each replacement in each place, and then draw pairs of them."""

from __future__ import annotations

from mhtl_cvx.certificate.solution import Solution
from mhtl_cvx.stability.designs.experiment import Experiment, tally_of
from mhtl_cvx.stability.plan import Chunk


def replace_singly(experiment: Experiment, chunk: Chunk, before: Solution, certified: bool) -> None:
    """Try the replacements of `chunk`. `before` solves T, and the first chunk counts that solve."""
    replacements = experiment.setting.replacements
    if chunk.start == 0:
        experiment.tallies.append(tally_of(experiment.domain, before, certified))
    for item in range(chunk.start, chunk.stop):
        place, choice = divmod(item, len(replacements))
        experiment.try_replacing(before, (place,), (replacements[choice],))


def draw_pairs(experiment: Experiment, chunk: Chunk, before: Solution) -> None:
    """Make the draws of `chunk`. Each replaces two examples of T, which `before` solves."""
    setting = experiment.setting
    for draw in range(chunk.start, chunk.stop):
        rng = experiment.generator(draw)
        places = tuple(rng.choice(setting.n, size=2, replace=False).tolist())
        rows = tuple(rng.choice(setting.replacements, size=2).tolist())
        experiment.try_replacing(before, places, rows)
