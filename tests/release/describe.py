"""What a user can see of the package, as JSON values. It describes a release and today's code alike."""

import contextlib
import hashlib
import inspect
import io
import json
import runpy
import shlex
import sys
from collections.abc import Mapping
from unittest import mock

import numpy as np
import typer

import mhtl_cvx as mc

SOLUTION_FIELDS = "M L lower upper exact_lower exact_upper gap radius rank alpha notes"

LARGEST_ARRAY = 1000
"""An array with more entries is described by its hash, which keeps the samples small."""

PROGRAMS = {
    "PROGRAM": "import sys; open(sys.argv[1] + '/M.txt', 'w').write('1')",
    "COPIER": "import shutil, sys; shutil.copytree(sys.argv[1], 'handed')",
}
"""Solvers for `conform --command`. One answers M = 1; the other keeps the files that it is handed."""


def plain(value):
    """`value` as JSON holds it. Doubles keep every bit, and fractions become text."""
    return json.loads(json.dumps(value, default=_for_json))


def _for_json(value):
    if isinstance(value, np.ndarray) and value.size > LARGEST_ARRAY:
        return hashlib.sha256(json.dumps(value.tolist()).encode()).hexdigest()
    return value.tolist() if hasattr(value, "tolist") else str(value)


def contents(held, release):
    """All that a user of `release` can read from a problem or a solution."""
    if isinstance(held, mc.Problem):
        return plain({name: getattr(held, name) for name in release.problem_fields.split()})
    found = {name: getattr(held, name) for name in SOLUTION_FIELDS.split()}
    found["decimal_bounds"] = held.decimal_bounds()
    found["problem"] = contents(held.problem, release)
    return plain(found)


def readings(value, attributes_of, release):
    """What a user can read from a result, at any depth.

    `attributes_of` has the attributes of each public class, by its name. An object of another class is
    described as None. A solution is described by its exact bounds.
    """
    if isinstance(value, mc.Solution):
        return plain({"exact_lower": value.exact_lower, "exact_upper": value.exact_upper})
    if isinstance(value, mc.Problem):
        return contents(value, release)
    if names := attributes_of.get(type(value).__name__):
        found = {name: getattr(value, name) for name in names}
        found = {name: item for name, item in found.items() if not callable(item)}
        if "to_dict" in names:
            found["to_dict"] = value.to_dict()
        return readings(found, attributes_of, release)
    if isinstance(value, Mapping):
        return {str(key): readings(item, attributes_of, release) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [readings(item, attributes_of, release) for item in value]
    return None if type(value).__module__.startswith("mhtl_cvx") else plain(value)


def public_attributes(interface):
    """The attributes in `interface.json`, by the bare name of the class, which a move leaves as it is."""
    return {name.split(".")[-1]: listed for name, listed in interface["attributes"].items()}


def _run_module(module, words):
    """The exit status and the output of `python -m module words`, run in this process."""
    with (
        mock.patch.object(sys, "argv", [module, *words]),
        contextlib.redirect_stdout(io.StringIO()) as printed,
    ):
        try:
            runpy.run_module(module, run_name="__main__")
        except SystemExit as ending:
            return ending.code, printed.getvalue()
    return 0, printed.getvalue()


def run(command):
    """The exit status and the JSON of a command: of `mhtl-cvx`, unless its first word is `proofs_check`."""
    words = [
        shlex.join([sys.executable, "-S", "-c", PROGRAMS[word]]) if word in PROGRAMS else word
        for word in shlex.split(command)
    ]
    module = words.pop(0) if words[0] == "proofs_check" else "mhtl_cvx"
    status, printed = _run_module(module, [*words, "--json"])
    return status, json.loads(printed)


def keys(value, prefix=""):
    """The path of each key, at any depth. The items of a list share one path."""
    if isinstance(value, list | tuple):
        return {path for item in value for path in keys(item, prefix)}
    if isinstance(value, Mapping):
        return {path for key in value for path in (prefix + key, *keys(value[key], f"{prefix}{key}."))}
    return set()


def _program(module):
    """The command that `python -m module` gives to Typer, wherever the package builds it."""
    with mock.patch.object(typer.main, "get_command", wraps=typer.main.get_command) as get_command:
        _run_module(module, ["--help"])
    return typer.main.get_command(*get_command.call_args.args)


def commands():
    """Each of Typer's commands, by its name."""
    program = _program("mhtl_cvx")
    return {"mhtl-cvx": program, **program.commands, "proofs_check": _program("proofs_check")}


def flags(command):
    """The positional arguments of a command, and each flag with what it takes."""
    return [
        f"{flag} takes {0 if option.is_flag else option.nargs}{', repeated' * option.multiple}"
        if flag.startswith("-")
        else f"argument {place}"
        for place, option in enumerate(command.params, 1)
        for flag in (*option.opts, *option.secondary_opts)
    ]


def defaults(command):
    """The default of each flag of a command. Typer's versions differ in how they say that there is none."""
    return {
        flag: option.default if isinstance(option.default, str | int | float) else None
        for option in command.params
        for flag in option.opts
        if flag.startswith("-")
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
    # scikit-learn adds the methods `set_*_request` to each subclass, differently in each of its versions.
    return sorted(name for name in names if name[0] != "_" and not name.endswith("_request"))
