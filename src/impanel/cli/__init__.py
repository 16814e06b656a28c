"""The command line. Commands import what they need only when they run, so help is instant."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import impanel

from ..errors import InputError
from .console import prepare_streams, reporting, show_error
from .demo import demo
from .help import GroupedHelp
from .training import compare, features, fit
from .with_model import drift, evaluate, explain, export, predict, show

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (fit, predict, evaluate, explain, drift, compare, features, show, export, demo):
    app.command(cls=GroupedHelp)(command)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"impanel {impanel.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Train many classifiers on a table, and select the few that should vote."""


def main(arguments: list[str] | None = None) -> None:
    atexit.register(gc.freeze)  # collecting garbage at exit would take a fifth of a short run
    prepare_streams()
    # On Windows, Typer would expand ? and * in every argument. Only `compare` wants a pattern's
    # files one by one; the others read them as the parts of one table.
    expands = sys.argv[1:2] == ["compare"]
    try:
        with reporting():
            app(arguments, prog_name="impanel", windows_expand_args=expands)
    except (InputError, OSError) as error:
        show_error(str(error))
        sys.exit(2)
