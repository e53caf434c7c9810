"""Writes `samples/COMMIT/` with the code of that release. To pin a release, add it to `releases.py`, and run:

    git worktree add --detach SCRATCH COMMIT
    cd tests && PYTHONPATH=SCRATCH python -m release.record COMMIT

Users hold files like these, so a failing test is never a reason to write them again with later code.

The modules here import each other relatively, since the release has a `tests.release` of its own.
"""

import contextlib
import inspect
import json
import pickle
import pkgutil
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris

import mhtl_cvx as mc

from . import describe
from .describe import contents, plain, run
from .releases import BORROWED, RELEASES, listed_flowers

CONSTRUCTED = ("MHTL", "MHTLCV", "MHTLPairs", "Problem", "Command", "Recorder")
"""The classes that users call. The others are results, whose constructors are free to change."""


def _documented_names(release, root):
    texts = [root / "README.md", *root.glob("docs/*.md"), *root.glob("examples/**/*.py")]
    text = "\n".join(path.read_text() for path in texts)
    names = set(re.findall(r"`(mhtl_cvx(?:\.\w+)+)", text))
    for module, listed in re.findall(r"from (mhtl_cvx[\w.]*) import (.+)", text):
        names |= {f"{module}.{name}" for name in listed.split(", ")}
    for module in release.packages:
        names |= {f"{module}.{name}" for name in pkgutil.resolve_name(module).__all__}
    for module, alias in [(name, name.split(".")[-1]) for name in names if ".report.stability." in name]:
        used = re.findall(rf"\b{alias}\.(\w+)\(", text)
        names |= {f"{module}.{name}" for name in used if hasattr(pkgutil.resolve_name(module), name)}
    return names | set(release.unnamed_classes)


def _interface(release, root):
    named = {name: pkgutil.resolve_name(name) for name in sorted(_documented_names(release, root))}
    classes = {
        name: [one for one in describe.attributes(held) if one not in release.internal]
        for name, held in named.items()
        if inspect.isclass(held)
    }
    methods = {f"{name}.{one}": getattr(named[name], one, None) for name in classes for one in classes[name]}
    commands = describe.commands()
    # The commands run in a copy, so that what they write is not kept.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(shutil.copytree(".", f"{scratch}/copy")):
        outcomes = {command: run(command) for command in release.commands}
    return {
        "names": list(named),
        "attributes": {name: listed for name, listed in classes.items() if listed},
        "signatures": {
            name: describe.signature(held)
            for name, held in (named | methods).items()
            if inspect.isfunction(held) or inspect.ismethod(held) or name.split(".")[-1] in CONSTRUCTED
        },
        "constants": {name: list(held) for name, held in named.items() if isinstance(held, tuple | dict)},
        "flags": {name: describe.flags(command) for name, command in commands.items()},
        "defaults": {name: describe.defaults(command) for name, command in commands.items()},
        "statuses": {command: status for command, (status, _) in outcomes.items()},
        "json": {command: sorted(describe.keys(printed)) for command, (_, printed) in outcomes.items()},
        "info": sorted(describe.keys(mc.solve(mc.Problem([[0.0], [2.0]], [0, 0])).info)),
    }


def _write(name, content):
    """One line for each entry of each section, so that the file can be read and searched."""

    def lines(value, depth):
        if depth == 2 or not isinstance(value, dict):
            return json.dumps(value)
        rows = (f"{' ' * depth}{json.dumps(key)}: {lines(item, depth + 1)}" for key, item in value.items())
        return "{\n" + ",\n".join(rows) + "}"

    Path(name).write_text(lines(content, 0) + "\n")


def _write_inputs(release):
    iris = load_iris()
    labels = iris.target_names[iris.target[::10]]
    rows = [",".join(map(str, [*x, label])) for x, label in zip(iris.data[::10], labels, strict=True)]
    Path("flowers.csv").write_text("\n".join(["length,width,petal_length,petal_width,species", *rows, ""]))
    np.savetxt("identity.txt", np.eye(3), fmt="%g")
    release.inputs()


def _write_files(release):
    outputs = release.solves | release.transforms | release.sweeps
    commands = [f"{command} --out {name}" for name, command in outputs.items()]
    for command in (*commands, f"{release.export} --export suite"):
        status, printed = run(command)
        assert status == 0, (command, printed)
    for folder in release.sweeps:
        Path(folder, "report.html").unlink()  # Large, and never read back.
    for name in release.handed:
        run(f"conform --tier own --add {name} --command COPIER")
        Path("handed").replace(Path("protocol", name.removesuffix(".cert.json")).absolute())


def _pickle(name, value):
    Path(name).write_bytes(pickle.dumps(value, protocol=4))


def _model_contents(model, release):
    found = {"solution": contents(model.solution_, release)}
    found["params"] = {name: value for name, value in model.get_params().items() if _is_json(value)}
    fitted = {name: value for name, value in vars(model).items() if name.endswith("_")}
    found["fitted"] = describe.readings(fitted, {}, release)
    if hasattr(model, "predict"):
        found["predicted"] = plain(model.predict(listed_flowers()[0]))
    return found


def _is_json(value):
    return value is None or isinstance(value, str | int | float | list)


def _write_pickles(release, interface):
    """Returns what the release reads from each, and under "optima" the bounds for each pickled problem."""
    found = {"optima": {}}
    for stem, value in release.pickles().items():
        name = f"{stem}.pickle"
        _pickle(name, value)
        if stem.startswith(("problem", "solution")):
            found[name] = contents(value, release)
        if stem.startswith("problem"):
            optimum = mc.solve(value)
            found["optima"][name] = plain([optimum.exact_lower, optimum.exact_upper])
        if stem.startswith("model"):
            _pickle(name.replace("model", "metric"), value.get_metric())
            found[name] = _model_contents(value, release)
        if stem.startswith("result"):
            found[name] = describe.readings(value, describe.public_attributes(interface), release)
    return found


def _record(release, root):
    _write_inputs(release)
    _write_files(release)
    interface = _interface(release, root)
    certificates = [*map(Path, release.solves), *(BORROWED / name for name in release.borrowed)]
    found = {path.name: contents(mc.load(path), release) for path in certificates}
    in_folders = {path.as_posix(): mc.load(path) for path in sorted(Path().glob("*/**/*.cert.json"))}
    found["bounds"] = plain({path: (one.exact_lower, one.exact_upper) for path, one in in_folders.items()})
    _write("contents.json", found | _write_pickles(release, interface))
    _write("interface.json", interface)


def _git(root, *words):
    return subprocess.run(["git", "-C", root, *words], capture_output=True, text=True).stdout


def main(arguments):
    known = {release.commit: release for release in RELEASES}
    if len(arguments) != 1 or arguments[0] not in known:
        sys.exit(f"Name one release of releases.py: {', '.join(known)}.")
    release = known[arguments[0]]
    root = Path(mc.__file__).resolve().parents[1]
    if not _git(root, "rev-parse", "HEAD").startswith(release.commit) or _git(root, "diff", "HEAD"):
        sys.exit(f"{root} is not a clean checkout of {release}. Put one first on PYTHONPATH.")
    if release.folder.exists():
        sys.exit(f"{release.folder} exists. The samples of a release are written once.")
    (release.folder / "protocol").mkdir(parents=True)
    with contextlib.chdir(release.folder):
        _record(release, root)


if __name__ == "__main__":
    main(sys.argv[1:])
