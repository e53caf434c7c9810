"""The conformance suite as files, for a test harness that does not call this package."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from pathlib import Path

from mhtl_cvx.errors import InputError
from mhtl_cvx.files import PathLike, write_atomically
from mhtl_cvx.validation.exchange import ENCODERS, check_writable, problem_fields, version_for
from mhtl_cvx.validation.reference import tightest
from mhtl_cvx.validation.suite import Case, Extra, cases

INDEX = "index.json"


def export(
    folder: PathLike,
    *,
    tier: str = "basic",
    names: str | Iterable[str] | None = None,
    extra: Extra | None = None,
    loss: str | None = None,
    smoothing: float | None = None,
    progress: Callable[[str], None] | None = None,
) -> tuple[Case, ...]:
    """Write NAME.cert.json, NAME.mat and NAME.npz for each case, and then index.json. Returns the cases."""
    chosen = cases(tier, names=names, extra=extra, loss=loss, smoothing=smoothing)
    for case in chosen:
        check_writable(case.problem)
    target = Path(folder)
    try:
        target.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"cannot make the folder {folder}: {error.strerror}. Choose another path."
        ) from error
    entries = []
    for number, case in enumerate(chosen, 1):
        if progress:
            progress(f"{case.name} ({number} of {len(chosen)})")
        entries.append(_write_case(target, case))
    version = max(version_for(case.problem) for case in chosen)
    index = {"format": "mhtl-suite", "version": version, "cases": entries}
    write_atomically(target / INDEX, json.dumps(index, indent=1) + "\n")
    return chosen


def _write_case(folder: Path, case: Case) -> dict[str, object]:
    solution = tightest(case.solution)
    about = case.to_dict()
    bounds = {"lower": solution.lower, "upper": solution.upper}
    solution.save(folder / f"{case.name}.cert.json", notes={"case": about})
    fields = {**problem_fields(case.problem), "M": solution.M, "radius": solution.radius, **bounds}
    for suffix in (".mat", ".npz"):
        write_atomically(folder / f"{case.name}{suffix}", ENCODERS[suffix](fields))
    return {**about, **bounds}
