"""`jaxphase equilibrium`."""

from typing import Annotated

import typer

from jaxphase.cli import common
from jaxphase.cli.common import DEFAULT_OUT, run
lazy from jaxphase.workflows.equilibrium import equilibrium


def command(
    database: Annotated[str, typer.Argument(metavar="DB.tdb", help="A database: TDB, MatCalc or ChemSage.")],
    components: Annotated[str, typer.Option(metavar="A,B,C", help="The elements.")],
    temperature: Annotated[
        str, typer.Option(metavar="K|LOW:HIGH:STEP", help="In kelvin, or with C for Celsius.")
    ],
    out: common.Out = DEFAULT_OUT,
    step: Annotated[
        list[str] | None,
        typer.Option(metavar="[A=]STEP", help="The step in mole fraction, such as 0.01. May be repeated."),
    ] = None,
    ranges: Annotated[
        list[str] | None,
        typer.Option("--range", metavar="A=LOW:HIGH", help="Limit a mole fraction. May be repeated."),
    ] = None,
    fixed: Annotated[
        list[str] | None, typer.Option(metavar="A=0.02", help="Hold an element at a mole fraction, or at 2%.")
    ] = None,
    include: common.Include = None,
    exclude: common.Exclude = None,
    restore: common.Restore = None,
    workers: Annotated[
        int | None, typer.Option(help="How many processes to use, if not one per core.")
    ] = None,
    formats: common.Formats = None,
    zoom: common.Zoom = None,
    style: common.Style = None,
    width: common.Width = None,
    second_axis: common.SecondAxis = None,
    seed: Annotated[int, typer.Option(hidden=True)] = 0,
) -> None:
    """Calculate phases and chemical potentials on a grid, from a database."""
    run("Calculating", lambda: equilibrium, locals())
