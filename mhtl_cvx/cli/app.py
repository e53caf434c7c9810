"""The Typer application."""

from __future__ import annotations

import importlib
import pkgutil
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from mhtl_cvx._version import __version__
from mhtl_cvx.cli import commands, output
from mhtl_cvx.cli.groups import expand_groups

PROGRAM = "mhtl-cvx"
LISTED_FIRST = ("solve", "verify")


class _BareFlags:
    """Keeps Typer's help from showing `<bool>` after an option that takes no value."""

    def get_params(self, ctx: Any) -> list[Any]:
        parameters = super().get_params(ctx)  # type: ignore[misc]
        for parameter in parameters:
            if getattr(parameter, "is_flag", False):
                parameter.metavar = ""
        return parameters


class _Group(_BareFlags, TyperGroup):
    pass


class _Command(_BareFlags, TyperCommand):
    pass


def build_app(wanted: str = "") -> typer.Typer:
    """The application: a command for each module of `cli.commands`, or only for the one `wanted`."""
    app = typer.Typer(
        cls=_Group,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode="markdown",
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_program)
    found = [module.name for module in pkgutil.iter_modules(commands.__path__) if module.name[0] != "_"]
    for name in sorted({wanted} & set(found) or found, key=lambda name: (name not in LISTED_FIRST, name)):
        module = importlib.import_module(f"{commands.__name__}.{name}")
        app.command(name, cls=_Command)(expand_groups(module.command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        output.show(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Metric hypothesis transfer learning (Perrot & Habrard 2015), solved with a proof.

    Try `mhtl-cvx solve wine --standardize --out wine.cert.json`, then `mhtl-cvx verify wine.cert.json`.

    Exit status: 0 yes; 1 it ran and the answer is no; 2 bad input; 130 interrupted.
    """
