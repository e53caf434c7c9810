"""What `solve`, `verify`, `transform` and `score` print."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from mhtl_cvx.problem.terms import AllPairs, ListedPairs, Terms
from mhtl_cvx.report.outward import two_digits_up

if TYPE_CHECKING:
    from mhtl_cvx.certificate.solution import Solution
    from mhtl_cvx.data import Dataset, PairList
    from mhtl_cvx.estimator.scoring import Scores
    from mhtl_cvx.problem import Problem

LISTED_NAMES = 15
"""More columns than this are cut short. The certificate and `--json` list them all."""

SIDE_BY_SIDE_DIGITS = 30
"""Longer bounds go one above the other, so that the digits they share line up."""


Lines = list[tuple[str, str]]


def describe_solve(
    dataset: Dataset, solution: Solution, *, certified: bool, source: str, written: Sequence[str] = ()
) -> str:
    """What was read, what was posed and what is proven. `source` is the name or file that was given."""
    problem = solution.problem
    info = solution.info
    verdict = "certified" if certified else "NOT certified"
    how = ", ".join(dict.fromkeys(info["solvers"])) or "no conic solver needed"
    ending = [("result", f"{verdict} to tol = {info['tol']:g} in {info['seconds']:.2f} s ({how})")]
    ending += [("written", ", ".join(written))] if written else []
    posed = _parameters(problem, source) + _terms(problem)
    return _blocks(_data(dataset, _size(problem)), posed, _proof(solution) + ending)


def describe_omissions(dataset: Dataset) -> str:
    """A block about the rows and columns that were left out, to go above another summary; or nothing."""
    lines = _shown(_omissions(dataset))
    return _blocks(lines, []) if lines else ""


def describe_verified(path: str, solution: Solution) -> str:
    """What a valid certificate proves. Its notes are not evidence, so none is shown."""
    problem = solution.problem
    near, far = problem.margins
    posed = f"lam = {problem.lam:.6g}, near = {near:.6g}, far = {far:.6g}, {problem.penalty} penalty"
    heading = [("valid", f"{path} proves its claim"), ("data", _size(problem)), ("problem", posed)]
    return _blocks(heading + _terms(problem) + _proof(solution))


def describe_transform(dataset: Dataset, path: str) -> str:
    """What was read, and where its rows went."""
    n, d = dataset.X.shape
    written = f"{path}: {counted(n, 'row')} of {counted(d, 'column')}"
    return _blocks(_data(dataset, counted(n, "row")), [("written", written)])


def describe_score(dataset: Dataset, scores: Scores) -> str:
    """What was read, and the share of it that each metric gets right."""

    def share(accuracy: float) -> str:
        return f"{accuracy:.1%} ({round(accuracy * scores.n):,} of {scores.n:,})"

    seen = f"{counted(scores.seen, 'row')} of the data, which flatters every accuracy" * bool(scores.seen)
    lines = [
        ("accuracy", f"of {scores.k}-NN, with the certificate's rows as the neighbours"),
        ("learned", share(scores.accuracy)),
        ("source", share(scores.source_accuracy)),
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
        "pairs": problem.terms.listed_counts.get("pairs"),
        "weights": None if problem.weights is None else problem.weights.tolist(),
        **{name: getattr(solution, name) for name in ("lower", "upper", "gap", "radius", "rank")},
        "lower_decimal": lower,
        "upper_decimal": upper,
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
        *_list(dataset.pairs),
        *_omissions(dataset),
        ("prepared", ", then ".join(prepared) or "used as they are"),
    ]
    return _shown(lines)


def _list(listed: PairList | None) -> Lines:
    if listed is None:
        return []
    says = "the labels say" if listed.similar is None else "it says"
    how = f"rows counted from {listed.counted_from}, and {says} which pairs are similar"
    return [("list", "; ".join([f"{listed.name} ({listed.format}): {how}", *listed.remarks]))]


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


def _parameters(problem: Problem, source: str) -> Lines:
    near, far = problem.margins
    beta = "default" if problem.rules["beta"] == "given" and problem.beta == 1 else problem.rules["beta"]
    return [
        ("source", source),
        ("beta", f"{problem.beta:.6g} ({beta})"),
        ("lam", f"{problem.lam:.6g} ({problem.rules['lam']})"),
        ("margins", f"near {near:.6g}, far {far:.6g} ({problem.rules['margins']})"),
        ("penalty", problem.penalty),
    ]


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
    terms = problem.terms
    similar = terms.similar(*terms.indices())
    given = problem.weights
    if given is None:
        weights = f"1/{len(terms)} each (default)"
    else:
        weights = f"from {given.min():.6g} to {given.max():.6g}, {given.sum():.6g} in all"
    return [("pairs", f"{len(terms):,} listed, {similar.sum():,} of them similar"), ("weights", weights)]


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
    if math.isfinite(solution.radius):
        distance = two_digits_up(Fraction(solution.radius))
        radius = f"{distance} (M is this near the optimal metric, in Frobenius norm)"
    elif solution.problem.penalty_function.growth:
        radius = "none"  # There is one, but it overflows a double.
    else:
        radius = "none (with this penalty M* need not be unique)"
    return [*interval, ("gap", gap), ("radius", radius), ("rank", f"{solution.rank} of {solution.problem.d}")]
