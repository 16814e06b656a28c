"""The command line. Commands import what they need only when they run, so help is instant."""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated

import typer

from .. import __version__
from ..errors import InputError
from .console import reporting, show_error

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for name in ("fit", "predict", "evaluate", "compare", "features", "show", "demo"):
    if find_spec(f"{__name__}.{name}"):
        app.command(name)(getattr(import_module(f"{__name__}.{name}"), name))


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"impanel {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train many classifiers on a table, and seat the few that should vote."""


def main(arguments: list[str] | None = None) -> None:
    try:
        with reporting():
            app(arguments, prog_name="impanel")
    except (InputError, OSError) as error:
        show_error(str(error))
        sys.exit(2)
