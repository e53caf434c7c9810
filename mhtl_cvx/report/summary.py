"""What `solve`, `verify`, `transform` and `score` print."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from mhtl_cvx.problem.penalties import LogDet
from mhtl_cvx.problem.terms import AllPairs, ListedPairs, Terms
from mhtl_cvx.problem.terms.comparisons import ListedComparisons
from mhtl_cvx.problem.terms.keywords import LISTS
from mhtl_cvx.problem.terms.targets import Targets
from mhtl_cvx.report.outward import two_digits_up

if TYPE_CHECKING:
    from mhtl_cvx.certificate.solution import Solution
    from mhtl_cvx.data import Dataset
    from mhtl_cvx.estimator.scoring import Scores
    from mhtl_cvx.problem import Problem

LISTED_NAMES = 15
"""More columns than this are cut short. The certificate and `--json` list them all."""

SIDE_BY_SIDE_DIGITS = 30
"""Longer bounds go one above the other, so that the digits they share line up."""

NEARLY_ONE = 0.99
"""From here on θ is shown by its distance from 1."""


Lines = list[tuple[str, str]]


def describe_solve(
    dataset: Dataset,
    solution: Solution,
    *,
    certified: bool,
    source: str,
    preset: str | None = None,
    written: Sequence[str] = (),
) -> str:
    """What was read, what was posed and what is proven. `source` is the name or file that was given."""
    problem = solution.problem
    info = solution.info
    verdict = "certified" if certified else "NOT certified"
    how = ", ".join(dict.fromkeys(info["solvers"])) or "no conic solver needed"
    ending = [("result", f"{verdict} to tol = {info['tol']:g} in {info['seconds']:.2f} s ({how})")]
    ending += [("written", ", ".join(written))] if written else []
    posed = [("preset", f"{preset}, with metric-learn's objective")] if preset else []
    posed += _source(problem, source) + _parameters(problem) + _terms(problem)
    posed += _feasible_set(problem, _columns_of_metric(dataset))
    return _blocks(_data(dataset, _size(problem)), posed, _proof(solution) + ending)


def describe_omissions(dataset: Dataset) -> str:
    """A block about the rows and columns that were left out, to go above another summary; or nothing."""
    lines = _shown(_omissions(dataset))
    return _blocks(lines, []) if lines else ""


def describe_verified(path: str, solution: Solution) -> str:
    """What a valid certificate proves. Its notes are not evidence, so none is shown."""
    problem = solution.problem
    posed = [f"lam = {problem.lam:.6g}"] if problem.penalty_function.has_lam else []
    if problem.margins is None:
        posed.append(f"margin = {problem.margin:.6g}")
    else:
        near, far = problem.margins
        posed.append(f"near = {near:.6g}, far = {far:.6g}")
    posed.append("no penalty" if problem.penalty == "none" else f"{problem.penalty} penalty")
    heading = [("valid", f"{path} proves its claim"), ("data", _size(problem)), ("problem", ", ".join(posed))]
    return _blocks(heading + _terms(problem) + _feasible_set(problem) + _proof(solution))


def describe_transform(dataset: Dataset, n: int, path: str) -> str:
    """What was read, and where its `n` rows went."""
    d = dataset.X.shape[1]
    written = f"{path}: {counted(n, 'row')} of {counted(d, 'column')}"
    return _blocks(_data(dataset, counted(n, "row")), [("written", written)])


def describe_score(dataset: Dataset, scores: Scores) -> str:
    """What was read, and the share of it that each metric gets right."""

    def share(accuracy: float) -> str:
        return f"{accuracy:.1%} ({round(accuracy * scores.n):,} of {scores.n:,})"

    seen = f"{counted(scores.seen, 'row')} of the data, which flatters every accuracy" * bool(scores.seen)
    if scores.classifier == "centroid":
        classifier = "the nearest centroid, among those of the certificate's classes"
    else:
        classifier = f"{scores.k}-NN, with the certificate's rows as the neighbours"
    lines = [
        ("accuracy", f"of {classifier}"),
        ("learned", share(scores.accuracy)),
        ("source", "" if scores.source_accuracy is None else share(scores.source_accuracy)),
        ("Euclidean", share(scores.euclidean_accuracy)),
        ("overlap", seen and f"the certificate holds {seen}"),
    ]
    return _blocks(_data(dataset, counted(scores.n, "row")), _shown(lines))


def proven_facts(solution: Solution) -> dict[str, Any]:
    """The problem's size and parameters and what is proven of it, for `--json`."""
    problem = solution.problem
    lower, upper = solution.decimal_bounds()
    return {
        **{name: getattr(problem, name) for name in ("n", "d", "lam", "margins", "penalty")},
        "loss": problem.loss_name,
        "smoothing": problem.smoothing,
        "margin": problem.margin,
        "pull": problem.pull,
        **{keyword: problem.terms.listed_counts.get(keyword) for keyword in LISTS},
        "terms": len(problem.terms),
        "diagonal": problem.diagonal,
        "constraints": len(problem.constraints),
        "weights": None if problem.weights is None else problem.weights.tolist(),
        **{name: getattr(solution, name) for name in ("lower", "upper", "gap", "radius", "rank")},
        "lower_decimal": lower,
        "upper_decimal": upper,
        "nu": solution.witness.nu.floats().tolist(),
        "theta": solution.witness.theta.floats().item(),
    }


def _blocks(*blocks: Lines) -> str:
    return "\n\n".join("\n".join(f"{key:<10}{text}" for key, text in block) for block in blocks)


def counted(number: int, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 'es' if thing.endswith('s') else 's'}"


def _size(problem: Problem) -> str:
    counts = (problem.n, "row"), (problem.d, "feature"), (len(problem.classes), "class")
    return ", ".join(counted(*count) if count[0] else "no labels" for count in counts)


def _omissions(dataset: Dataset) -> Lines:
    dropped = [_first_few(dataset.dropped_columns, "; ")] if dataset.dropped_columns else []
    if dataset.dropped_rows:
        dropped.append(f"{counted(len(dataset.dropped_rows), 'row')} with a missing value")
    if sample := dataset.subsample:
        others = counted(sample["from"] - len(sample["rows"]), "row")
        dropped.append(
            f"{others} of {sample['from']:,}, by a stratified subsample with seed {sample['seed']}"
        )
    return [("left out", "; ".join(dropped)), ("remarks", "; ".join(dataset.remarks))]


def _shown(lines: Lines) -> Lines:
    return [(key, text.replace("\n", " ")) for key, text in lines if text]


def _data(dataset: Dataset, size: str) -> Lines:
    steps = dataset.preprocessing
    sizes = [len(known) for known in steps.categories if known]
    prepared = [f"one-hot from {counted(len(sizes), 'column')} to {sum(sizes)}"] if sizes else []
    prepared += ["standardised"] if steps.mean is not None else []
    if steps.components is not None:
        prepared.append(f"PCA from {counted(len(steps.encoded_names), 'column')} to {len(steps.components)}")
    lines = [
        ("data", f"{dataset.name} ({dataset.format}): {size}"),
        ("features", _columns(steps.positions, steps.names)),
        ("label", dataset.label),
        *_list(dataset),
        *_omissions(dataset),
        ("prepared", ", then ".join(prepared) or "used as they are"),
    ]
    return _shown(lines)


def _list(dataset: Dataset) -> Lines:
    listed = dataset.pairs or dataset.triplets
    if listed is None:
        return []
    first = listed.counted_from
    how = "rows named by identifier" if first is None else f"rows counted from {first}"
    if dataset.pairs:
        says = "the labels say" if dataset.pairs.similar is None else "it says"
        how += f", and {says} which pairs are similar"
    return [("list", "; ".join([f"{listed.name} ({listed.format}): {how}", *listed.remarks]))]


def _columns_of_metric(dataset: Dataset) -> str:
    """What M measures, if that is not the file's own columns."""
    if dataset.preprocessing.components is not None:
        return "the principal axes"
    return "" if dataset.preprocessing.mean is None else "the standardised columns"


def _columns(positions: Sequence[int], names: Sequence[str]) -> str:
    if any(names):
        shown = [name or f"column {position}" for position, name in zip(positions, names, strict=True)]
        return _first_few(shown)
    used = set(positions)
    starts, ends = ([k for k in positions if k + step not in used] for step in (-1, 1))
    runs = [f"{start}-{end}" if end > start else str(start) for start, end in zip(starts, ends, strict=True)]
    return f"column{'s' * (len(positions) > 1)} {_first_few(runs)}"


def _first_few(names: Sequence[str], separator: str = ", ") -> str:
    more = len(names) - LISTED_NAMES
    return separator.join(names[:LISTED_NAMES]) + (f" and {more} more" if more > 0 else "")


def _source(problem: Problem, source: str) -> Lines:
    if problem.source is None:
        margins_by_rule = not problem.rules.get("margins", "given").startswith("given")
        return [("source", f"{source}, only for the margins")] if margins_by_rule else []
    beta = "default" if problem.rules["beta"] == "given" and problem.beta == 1 else problem.rules["beta"]
    return [("source", source), ("beta", f"{problem.beta:.6g} ({beta})")]


def _parameters(problem: Problem) -> Lines:
    lines = []
    if problem.penalty_function.has_lam:
        lines.append(("lam", f"{problem.lam:.6g} ({problem.rules['lam']})"))
    if problem.margins is None:
        lines.append(("margin", f"{problem.margin:.6g}"))
    else:
        near, far = problem.margins
        lines.append(("margins", f"near {near:.6g}, far {far:.6g} ({problem.rules['margins']})"))
    return [*lines, ("penalty", problem.penalty)]


def _feasible_set(problem: Problem, columns: str = "") -> Lines:
    parts = ["M is diagonal"] if problem.diagonal else []
    if problem.constraints:
        parts.append(counted(len(problem.constraints), "linear constraint"))
    if parts and columns:
        parts.append(f"on {columns}")
    return _shown([("feasible", ", ".join(parts))])


def _terms(problem: Problem) -> Lines:
    """The loss, and the terms and weights that it is summed with."""
    loss = problem.loss_name
    if problem.loss_function.takes_smoothing:
        loss += f", smoothing {problem.smoothing:.6g}"
    describe = TERMS_LINES.get(type(problem.terms), _any_terms)
    return [("loss", loss), *describe(problem)]


def _all_pairs(problem: Problem) -> Lines:
    if problem.weights is None:
        weights = f"2/{problem.n}^2 each (default)"
    else:
        within, between = problem.weights
        weights = f"{within:.6g} within a class, {between:.6g} between classes"
    return [("pairs", f"all {len(problem.terms):,}"), ("weights", weights)]


def _listed_pairs(problem: Problem) -> Lines:
    terms = problem.pair_set
    similar = terms.similar(*terms.indices())
    return [("pairs", f"{len(terms):,} listed, {similar.sum():,} of them similar"), _list_weights(problem)]


def _listed_comparisons(problem: Problem) -> Lines:
    ((keyword, count),) = problem.terms.listed_counts.items()
    return [("terms", counted(count, f"listed {keyword.removesuffix('s')}")), _list_weights(problem)]


def _list_weights(problem: Problem) -> tuple[str, str]:
    given = problem.weights
    if given is None:
        return "weights", f"1/{len(problem.terms)} each (default)"
    if given.min() == given.max():
        return "weights", f"{given[0]:.6g} each"
    return "weights", f"from {given.min():.6g} to {given.max():.6g}, {given.sum():.6g} in all"


def _targets(problem: Problem) -> Lines:
    pairs = counted(problem.terms.listed_counts["targets"], "target pair")
    triplets = counted(len(problem.terms), "triplet")
    return [("terms", f"{triplets}, from {pairs}"), _list_weights(problem), ("pull", f"{problem.pull:.6g}")]


def _any_terms(problem: Problem) -> Lines:
    """What every kind of terms can say of itself."""
    terms = problem.terms
    return [
        ("terms", f"{len(terms):,} ({terms.description})"),
        ("weights", f"{terms.total_weight:.6g} in all"),
    ]


TERMS_LINES: dict[type[Terms], Callable[[Problem], Lines]] = {
    AllPairs: _all_pairs,
    ListedPairs: _listed_pairs,
    ListedComparisons: _listed_comparisons,
    Targets: _targets,
}


def _proof(solution: Solution) -> Lines:
    lower, upper = solution.decimal_bounds()
    if max(len(lower), len(upper)) <= SIDE_BY_SIDE_DIGITS:
        interval = [("optimum", f"{lower} <= F* <= {upper}")]
    else:
        interval = [("optimum", f"F* >= {lower}"), ("", f"F* <= {upper}")]
    gap = two_digits_up(solution.exact_gap)
    if solution.exact_gap:
        gap += f" ({two_digits_up(solution.exact_gap / solution.exact_upper)} of the upper bound)"
    rank = f"{solution.rank} of {solution.problem.d}"
    return [*interval, ("gap", gap), ("radius", _radius(solution)), ("rank", rank), *_multipliers(solution)]


def _radius(solution: Solution) -> str:
    if math.isfinite(solution.radius):
        distance = two_digits_up(Fraction(solution.radius))
        return f"{distance} (M is this near the optimal metric, in Frobenius norm)"
    penalty = solution.problem.penalty_function
    if penalty.growth:
        return "none"  # There is one, but it overflows a double.
    if isinstance(penalty, LogDet):
        return "none (with this penalty it takes a gap of at most lam/100)"
    return "none (with this penalty M* need not be unique)"


def _multipliers(solution: Solution) -> Lines:
    """The witness's ν and θ, where it has any to speak of."""
    lines = []
    if nu := [f"{value:.3g}" for value in solution.witness.nu.floats()]:
        lines.append(("nu", f"{_first_few(nu)} (the multiplier of each constraint in the proof)"))
    if (theta := solution.witness.theta.floats().item()) != 1:
        shown = f"{theta:.3g}" if theta < NEARLY_ONE else f"1 - {1 - theta:.2g}"
        lines.append(("theta", f"{shown} (the proof scales its multipliers by this)"))
    return lines
