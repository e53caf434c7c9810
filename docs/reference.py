"""Writes reference.md from the docstrings of the public names:  python docs/reference.py"""

from __future__ import annotations

import ast
import importlib
import inspect
import itertools
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from mhtl_cvx.frozen import cached


class Section(NamedTuple):
    title: str
    modules: dict[str, str]
    """For each module inside the package, its names. With none, those of its `__all__`."""


SECTIONS = (
    Section("Problems, solutions and estimators", {"": "", "sdp": "Model", "rules": "named_source"}),
    Section("Data files", {"data": ""}),
    Section(
        "Scoring and tuning", {"estimator.scoring": "score transform Scores", "estimator.tuning": "LamCurve"}
    ),
    Section("Choosing a source", {"sources": ""}),
    Section("Explaining and exporting", {"explanation": "", "sdpa": "write_sdpa"}),
    Section("Validation", {"validation": "", "validation.feasibility": "Feasibility"}),
    Section(
        "Stability",
        {
            "stability": "",
            "stability.plan": "Setting",
            "stability.summaries.results": "EpsilonEstimate ExpectedRisk Flips Spread Trend",
            "stability.findings": "findings Findings",
        },
    ),
    Section(
        "Plots, tables and reports",
        {
            "report.convergence": "convergence_table plot_convergence",
            "report.validation": "describe_assessment describe_conformance",
            "report.sources": "describe describe_bound plot plot_points",
            "report.tuning": "describe_curve",
            "report.explanation.text": "describe",
            "report.explanation.page": "page",
            "report.explanation.plots": "points distances change",
            "report.stability.text": "summary",
            "report.stability.page": "page",
            "report.stability.plots": "trend_figure spread_figure",
        },
    ),
)

INTERNAL = {
    "Problem": "with_origin is_default extension feasible pair_set terms all_pairs loss_function "
    "penalty_function rough_objective unchecked",
    "Solution": "bounds prove witness",
    "Case": "build",
}
"""Members that serve only the package."""

HEAD = """# Reference

Every public name, with its whole signature. In a signature, the arguments after `*` must be given by name.
`python docs/reference.py` writes this page from the docstrings.

In a type, `Span` is a pair (low, high). `Floats`, `Indices` and `Mask` are NumPy arrays of doubles, of whole
numbers and of booleans. `Rows` is a tuple of row numbers."""


def entries(section: Section) -> Iterator[tuple[str, str, Any]]:
    """The module, the name and the object of each."""
    for inside, names in section.modules.items():
        module = importlib.import_module(f"mhtl_cvx.{inside}".rstrip("."))
        for name in sorted(names.split() or module.__all__, key=str.lower):
            thing = getattr(module, name)
            if not inspect.ismodule(thing) and not name.startswith("_"):
                yield module.__name__, name, thing


def _signature(name: str, thing: Any) -> str:
    """Without the annotations."""
    parameters = inspect.signature(thing).parameters.values()
    plain = [one.replace(annotation=one.empty) for one in parameters if one.name != "self"]
    return f"`{name}{inspect.Signature(plain)}`"


def _markdown(thing: Any) -> str:
    """The docstring, in which the sections Args, Attributes and Raises become lists."""
    text = re.sub(r"\n {8}", " ", inspect.getdoc(thing) or "")
    text = re.sub(r"^(Args|Attributes|Raises):$", r"\1:\n", text, flags=re.MULTILINE)
    return re.sub(r"^ {4}([\w, ]+): ", r"- `\1`: ", text, flags=re.MULTILINE)


def _item(label: str, text: str) -> str:
    return f"- {label}" + (": " + textwrap.indent(text, "  ").lstrip() if text else "")


def _own_classes(kind: type) -> list[type]:
    return [base for base in kind.__mro__ if base.__module__.startswith("mhtl_cvx")]


def _fields(kind: type) -> Iterator[tuple[str, str]]:
    """The annotated attributes, each with its type and the string that follows it in the source."""
    for base in reversed(_own_classes(kind)):
        (definition,) = ast.parse(inspect.getsource(base)).body
        for node, following in itertools.pairwise([*definition.body, None]):
            if isinstance(node, ast.AnnAssign):
                text = ast.literal_eval(following.value) if isinstance(following, ast.Expr) else ""
                label = f"`{node.target.id}` (`{ast.unparse(node.annotation)}`)"
                yield node.target.id, _item(label, inspect.cleandoc(text))


def _members(kind: type) -> Iterator[tuple[str, str]]:
    for name in dict.fromkeys(name for base in _own_classes(kind) for name in vars(base)):
        member = inspect.getattr_static(kind, name)
        if isinstance(member, property | cached):
            yield name, _item(f"`{name}`", _markdown(member))
        elif inspect.isfunction(member) or isinstance(member, staticmethod | classmethod):
            method = getattr(kind, name)
            if method.__module__.startswith("mhtl_cvx"):
                yield name, _item(_signature(name, method), _markdown(method))


def _entry(module: str, name: str, thing: Any) -> Iterator[str]:
    is_report = module.startswith("mhtl_cvx.report.")  # These share names, such as `describe`.
    yield f"### {module.removeprefix('mhtl_cvx.')}.{name}" if is_report else f"### {name}"
    if not callable(thing):
        yield f"`{module}.{name}` has {', '.join(f'`{item}`' for item in thing)}."
        return
    is_result = inspect.isclass(thing) and not any(
        "def __init__" in inspect.getsource(base) for base in _own_classes(thing)
    )
    yield f"`{module}.{name}`" if is_result else _signature(f"{module}.{name}", thing)
    yield _markdown(thing)
    if inspect.isclass(thing):
        hidden = INTERNAL.get(name, "").split()
        listed = re.findall(r"^- `([\w, ]+)`:", _markdown(thing), flags=re.MULTILINE)
        hidden += ", ".join(listed).split(", ")
        hidden += [] if is_result else inspect.signature(thing).parameters
        found = dict([*_fields(thing), *_members(thing)])
        if items := [item for member, item in found.items() if member[0] != "_" and member not in hidden]:
            yield "Members:\n\n" + "\n".join(items)


def _parts() -> Iterator[str]:
    anchors = (re.sub(r"[^\w ]", "", section.title).lower().replace(" ", "-") for section in SECTIONS)
    yield "\n".join(f"- [{one.title}](#{anchor})" for one, anchor in zip(SECTIONS, anchors, strict=True))
    shown = set()
    for section in SECTIONS:
        yield f"## {section.title}"
        for module, name, thing in entries(section):
            if id(thing) not in shown:
                yield from _entry(module, name, thing)
            shown.add(id(thing))


def page() -> str:
    text = "\n\n".join([HEAD, *_parts()])
    return re.sub(r"(`[^`]*`)|\*", lambda found: found[1] or r"\*", text) + "\n"


if __name__ == "__main__":
    Path(__file__).with_suffix(".md").write_text(page(), "utf-8")
