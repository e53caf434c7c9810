"""Writes reference.md from the docstrings of the public names:  python docs/reference.py"""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import mhtl_cvx as mc
from mhtl_cvx.frozen import cached

PACKAGES = ("data", "estimator.scoring", "validation", "stability", "sources")
"""These have pages of their own, so each function gets only its first sentence."""

INTERNAL = {
    "with_origin",
    "is_default",
    "extension",
    "feasible",
    "relative_gap",
    "pair_set",
    "terms",
    "bounds",
    "all_pairs",
    "get_params",
    "set_params",
    "fit",
}
"""Members that serve the package or scikit-learn."""

EXPLAINED_ELSEWHERE = {"Problem", "explain", "from_rules", "load", "to_cvxpy", "MHTL", "MHTLPairs"}
"""Other pages say what their further paragraphs do, so they keep the first, and their lists of names."""

AFTER_MHTL = {"ITML", "LMNN"}
"""They refer to it for their methods."""

HEAD = (
    "# Reference\n\n`python docs/reference.py` writes this page from the docstrings. `help()` has the rest."
)


def _call(name: str, thing: Any, *, defaults: bool = False) -> str:
    parameters = [p for p in inspect.signature(thing).parameters.values() if p.name != "self"]
    shown = [
        p.name if p.default is p.empty else f"{p.name}={p.default!r}"
        for p in parameters
        if p.kind != p.VAR_KEYWORD
        and (p.default is p.empty or (defaults and (p.default is not None or p.name == "y")))
    ]
    return f"`{name}({', '.join(shown + ['…'] * (len(shown) < len(parameters)))})`"


def _summary(thing: Any) -> str:
    return " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].split())


def _members(kind: type, seen: set[Any]) -> Iterator[str]:
    """Those with a docstring, unless an earlier class has shown them."""
    for base in (base for base in kind.__mro__ if base.__module__.startswith("mhtl_cvx")):
        for name, member in vars(base).items():
            method = inspect.isfunction(member)
            if name[0] != "_" and name not in INTERNAL and (method or isinstance(member, property | cached)):
                if (key := (name, member.__doc__)) not in seen and member.__doc__:
                    yield f"- {_call(name, member) if method else f'`{name}`'}: {_summary(member)}"
                seen.add(key)


def _text(name: str, thing: Any) -> str:
    first, *rest = (inspect.getdoc(thing) or "").split("\n\n")
    kept = (
        part for part in rest if name not in EXPLAINED_ELSEWHERE or part.startswith(("Args:", "Attributes:"))
    )
    return "\n\n".join([first, *kept])


def _markdown(text: str) -> str:
    """The sections Args, Attributes and Raises become lists."""
    text = re.sub(r"^(Args|Attributes|Raises):$", r"\1:\n", re.sub(r"\n {8}", " ", text), flags=re.MULTILINE)
    return re.sub(r"^ {4}([\w, ]+): ", r"- `\1`: ", text, flags=re.MULTILINE)


def _public(module: ModuleType) -> dict[str, Any]:
    return {name: thing for name in module.__all__ if callable(thing := getattr(module, name))}


def _parts() -> Iterator[str]:
    seen: set[Any] = set()
    errors = {name: thing for name, thing in _public(mc).items() if name.endswith(("Error", "Warning"))}
    for name, thing in sorted(
        _public(mc).items(), key=lambda item: (item[0] in AFTER_MHTL, item[0].startswith("MHTL"))
    ):
        if name not in errors:
            call = (
                [] if name in ("Solution", "MHTLPairs") else [_call(name, thing, defaults=name != "MHTLCV")]
            )
            yield from (f"## {name}", *call, _markdown(_text(name, thing)))
            if inspect.isclass(thing) and (members := "\n".join(_members(thing, seen))):
                yield f"Members:\n\n{members}"
    yield "## Errors"
    yield "\n".join(f"- `{name}`: {_summary(thing)}" for name, thing in errors.items())
    for package in PACKAGES:
        things = _public(importlib.import_module(f"mhtl_cvx.{package}"))
        functions = {name: thing for name, thing in things.items() if inspect.isfunction(thing)}
        yield f"## mhtl_cvx.{package}"
        yield "\n".join(f"- {_call(name, thing)}: {_summary(thing)}" for name, thing in functions.items())
        yield f"Classes: {', '.join(f'`{name}`' for name in things if name not in functions)}."


def page() -> str:
    text = "\n\n".join([HEAD, *_parts()])
    return re.sub(r"(`[^`]*`)|\*", lambda found: found[1] or r"\*", text) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
