"""The command line. Each command is the function `command` in the module of its name."""

import gc
import signal
import sys
from collections.abc import Callable
from functools import wraps
from importlib import import_module
from typing import Annotated, Any

import typer

from jaxphase.cli.common import say
from jaxphase.errors import NO_MEMORY, InputError
from jaxphase.runtime.cache import prepare_process
from jaxphase.version import __version__

COMMANDS = ("demo", "map", "boundary", "equilibrium", "label", "simulate", "example")

app = typer.Typer(
    help="Phase boundaries, how sure they are, and what to make next, from few experiments.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"jaxphase {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    pass


def _guarded(command: Callable[..., None]) -> Callable[..., None]:
    """Bad input ends a command with one message and status 2."""

    @wraps(command)
    def run(**options: Any) -> None:
        try:
            command(**options)
        except InputError as fault:
            say(f"Error: {fault}", err=True)
            raise typer.Exit(2) from None
        except MemoryError:
            say(f"Error: {NO_MEMORY}", err=True)
            raise typer.Exit(2) from None

    return run


for _name in COMMANDS:
    app.command(_name)(_guarded(import_module(f"jaxphase.cli.{_name}").command))


def main() -> None:
    prepare_process()
    # Termination unwinds like Ctrl-C, so that half-written files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Imports make a million objects that live to the end; scanning them again and again is a tenth of a run.
    gc.set_threshold(200_000, 20, 100)
    try:
        app()
    finally:
        gc.freeze()
