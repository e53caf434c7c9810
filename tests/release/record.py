"""Writes `samples/` with the release 0.1.0 (commit d2db936). The tests describe today's code the same way.

    git archive --prefix=release/ d2db936 | tar -x -C SCRATCH
    cd SCRATCH && PYTHONPATH=release python CHECKOUT/tests/release/record.py

Users hold files like these, so a failing test is never a reason to write them again with later code.
"""

import contextlib
import inspect
import io
import json
import pickle
import pkgutil
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import typer
from sklearn.datasets import load_iris

import mhtl_cvx as mc
from mhtl_cvx.cli import main
from mhtl_cvx.cli.app import build_app

SAMPLES = Path(__file__).resolve().parent / "samples" / "d2db936"
FOLDERS = SAMPLES, SAMPLES.parents[2] / "certificate" / "samples"

SWEEP = "stability flowers.csv --n 6 --draws 12 --seed 3 --no-scan --out sweep"
EXPORT = "conform --case six-points --case psd-binding --export suite"
SOLVES = {
    "prepared.cert.json": "solve flowers.csv --drop width --standardize --pca 2 --beta auto",
    "mahalanobis.cert.json": "solve flowers.csv --source mahalanobis --beta 0.5 --margin-rule squared",
    "norm.cert.json": "solve flowers.csv --penalty norm --lam 0.05",
}
COMMANDS = (
    SOLVES["prepared.cert.json"],
    "solve absent.csv",
    "verify prepared.cert.json",
    "verify flowers.csv",
    "assess suite/six-points.cert.json identity.txt",
    "conform --list",
    "conform --case two-points --export exported",
    "conform --case two-points --command PROGRAM",
    "stability flowers.csv --n 4 --draws 3 --no-scan",
)
PROGRAM = f"'{sys.executable}' -S -c \"import sys; open(sys.argv[1] + '/M.txt', 'w').write('1')\""

CONSTRUCTED = ("MHTL", "Problem", "Command", "Recorder")
"""The classes that users call. The others are results, whose constructors are free to change."""

INTERNAL = ("prove", "terms", "witness")
"""A solution's undocumented parts."""

PROBLEM = "X y codes classes source lam margins penalty n d beta base_source rules"
SOLUTION = "M L lower upper exact_lower exact_upper gap radius rank alpha notes"


def plain(value):
    """`value` as JSON holds it. Doubles keep every bit, and fractions become text."""
    return json.loads(json.dumps(value, default=lambda v: v.tolist() if hasattr(v, "tolist") else str(v)))


def contents(held):
    """All that a user can read from a problem or a solution."""
    if isinstance(held, mc.Problem):
        return plain({name: getattr(held, name) for name in PROBLEM.split()})
    own = {name: getattr(held, name) for name in SOLUTION.split()}
    return plain({**own, "decimal_bounds": held.decimal_bounds(), "problem": contents(held.problem)})


def run(command):
    """The exit status and the JSON of one command."""
    words = [PROGRAM if word == "PROGRAM" else word for word in command.split()]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        status = main([*words, "--json"])
    return status, json.loads(printed.getvalue())


def keys(value, prefix=""):
    """The path of each key, at any depth. The items of a list share one path."""
    if isinstance(value, list):
        return {path for item in value for path in keys(item, prefix)}
    if isinstance(value, dict):
        return {path for key in value for path in (prefix + key, *keys(value[key], f"{prefix}{key}."))}
    return set()


def flags():
    """For each command: its positional arguments, and each flag with what it takes."""
    program = typer.main.get_command(build_app())
    return {
        name: [
            f"{flag} takes {0 if option.is_flag else option.nargs}{', repeated' * option.multiple}"
            if flag.startswith("-")
            else f"argument {place}"
            for place, option in enumerate(command.params, 1)
            for flag in (*option.opts, *option.secondary_opts)
        ]
        for name, command in {"mhtl-cvx": program, **program.commands}.items()
    }


def signature(function):
    """Each parameter as `name=default`, with its place in front if it can be given by position."""
    stars = {inspect.Parameter.VAR_POSITIONAL: "*", inspect.Parameter.VAR_KEYWORD: "**"}
    return [
        stars.get(one.kind)
        or f"{place}:" * (one.kind != one.KEYWORD_ONLY)
        + one.name * (one.kind != one.POSITIONAL_ONLY)
        + f"={one.default!r}" * (one.default is not one.empty)
        for place, one in enumerate(inspect.signature(function).parameters.values())
    ]


def attributes(cls):
    """The public names that the package gives to the instances of a class."""
    ours = [base for base in cls.__mro__ if base.__module__.startswith("mhtl_cvx")]
    names = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if name[0] != "_" and name not in INTERNAL)


def _documented_names(root):
    texts = [root / "README.md", *root.glob("docs/*.md"), *root.glob("examples/**/*.py")]
    text = "\n".join(path.read_text() for path in texts)
    names = set(re.findall(r"`(mhtl_cvx(?:\.\w+)+)", text))
    for module, listed in re.findall(r"from (mhtl_cvx[\w.]*) import (.+)", text):
        names |= {f"{module}.{name}" for name in listed.split(", ")}
    for module in ("mhtl_cvx", "mhtl_cvx.data", "mhtl_cvx.stability", "mhtl_cvx.validation"):
        names |= {f"{module}.{name}" for name in pkgutil.resolve_name(module).__all__}
    for module, alias in [(name, name.split(".")[-1]) for name in names if ".report.stability." in name]:
        used = re.findall(rf"\b{alias}\.(\w+)\(", text)
        names |= {f"{module}.{name}" for name in used if hasattr(pkgutil.resolve_name(module), name)}
    # The docs list the attributes of these results without naming their classes.
    return names | {f"mhtl_cvx.sources.{name}" for name in ("SourceComparison", "SourceReview", "Theorem5")}


def _interface(root, solution):
    named = {name: pkgutil.resolve_name(name) for name in sorted(_documented_names(root))}
    classes = {name: attributes(held) for name, held in named.items() if inspect.isclass(held)}
    methods = {f"{name}.{one}": getattr(named[name], one, None) for name in classes for one in classes[name]}
    outcomes = {command: run(command) for command in COMMANDS}
    shutil.rmtree("exported")
    return {
        "names": list(named),
        "attributes": {name: listed for name, listed in classes.items() if listed},
        "signatures": {
            name: signature(held)
            for name, held in (named | methods).items()
            if inspect.isfunction(held) or inspect.ismethod(held) or name.split(".")[-1] in CONSTRUCTED
        },
        "flags": flags(),
        "statuses": {command: status for command, (status, _) in outcomes.items()},
        "json": {command: sorted(keys(printed)) for command, (_, printed) in outcomes.items()},
        "info": list(solution.info),
    }


def _write(name, content):
    """One line for each entry of each section, so that the file can be read and searched."""

    def lines(value, depth):
        if depth == 2 or not isinstance(value, dict):
            return json.dumps(value)
        rows = (f"{' ' * depth}{json.dumps(key)}: {lines(item, depth + 1)}" for key, item in value.items())
        return "{\n" + ",\n".join(rows) + "}"

    Path(name).write_text(lines(content, 0) + "\n")


def _record(root):
    iris = load_iris()
    X, y = iris.data[::10], iris.target_names[iris.target[::10]]
    rows = [",".join(map(str, [*x, label])) for x, label in zip(X, y, strict=True)]
    Path("flowers.csv").write_text("\n".join(["length,width,petal_length,petal_width,species", *rows, ""]))
    np.savetxt("identity.txt", np.eye(3), fmt="%g")
    for command in (*(f"{solve} --out {name}" for name, solve in SOLVES.items()), SWEEP, EXPORT):
        assert run(command)[0] == 0, command
    Path("sweep/report.html").unlink()  # Large, and never read back.

    ruled = mc.from_rules(X, y, source="mahalanobis", beta="auto", lam=0.01)
    model = mc.MHTL(lam=0.1).fit(X, y)
    held = {
        "problem": mc.Problem(X, iris.target[::10], lam=0.25, margins=(0.5, 9.0), penalty="norm"),
        "problem-from-rules": ruled,
        "solution": mc.solve(ruled),
        "solution-refined": mc.solve(ruled, tol=1e-40),
    }
    searched = mc.stability.search("theorem3", n=4, restarts=1, steps=1)
    for name, value in {**held, "model": model, "metric": model.get_metric(), "found": searched}.items():
        Path(f"{name}.pickle").write_bytes(pickle.dumps(value, protocol=4))
    certificates = [*map(Path, SOLVES), *sorted(FOLDERS[1].glob("v1-*.json"))]
    found = {f"{name}.pickle": contents(value) for name, value in held.items()}
    found |= {path.name: contents(mc.load(path)) for path in certificates}
    found["model.pickle"] = {"solution": contents(model.solution_), "params": model.get_params()}
    optima = {"problem.pickle": mc.solve(held["problem"]), "problem-from-rules.pickle": held["solution"]}
    found["optima"] = plain({name: (one.exact_lower, one.exact_upper) for name, one in optima.items()})
    _write("contents.json", found)
    _write("interface.json", _interface(root, held["solution"]))


if __name__ == "__main__":
    release = Path(mc.__file__).resolve().parents[1]
    if (release / "tests" / "release").exists():
        sys.exit(f"{release} is later than the release. Put the release first on PYTHONPATH.")
    shutil.rmtree(SAMPLES, ignore_errors=True)
    SAMPLES.mkdir()
    with contextlib.chdir(SAMPLES):
        _record(release)
