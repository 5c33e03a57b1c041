"""`jaxphase boundary`."""

from typing import Annotated

import typer

from jaxphase.cli import common
from jaxphase.cli.common import DEFAULT_OUT, run
lazy from jaxphase.workflows.fit_boundaries import fit_boundaries


def command(
    table: Annotated[str, typer.Argument(metavar="TABLE", help="Samples and a property: CSV or a workbook.")],
    x: Annotated[str, typer.Option("--x", metavar="COL[,COL]", help="The input columns.")],
    y: Annotated[str, typer.Option("--y", metavar="COL", help="The property. Blank cells are candidates.")],
    out: common.Out = DEFAULT_OUT,
    by: Annotated[
        str | None,
        typer.Option(metavar="COL[,COL]", help="One curve for each value. Writes border points for map."),
    ] = None,
    fields: Annotated[
        str | None,
        typer.Option(metavar="NAME,NAME", help="With --by: the fields' names, in order of rising x."),
    ] = None,
    prior: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COL=CENTRE,SD", help="A guess at a boundary, in the table's units. May be repeated."
        ),
    ] = None,
    database: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DB.tdb", help="Take priors from a database. With two, their disagreement is the width."
        ),
    ] = None,
    temperature: common.Temperature = None,
    components: common.Components = None,
    fixed: Annotated[
        list[str] | None,
        typer.Option(metavar="EL=AMOUNT", help="For the database: an element that has no column."),
    ] = None,
    include: common.Include = None,
    exclude: common.Exclude = None,
    restore: common.Restore = None,
    method: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="mle, prior, map_fixed or map_adaptive, in place of the default."),
    ] = None,
    goal: Annotated[
        str, typer.Option(metavar="boundary|max|min", help="What the next experiments are for.")
    ] = "boundary",
    batch: common.Batch = 5,
    step: common.Step = None,
    range: common.Range = None,
    log: common.Log = None,
    linear: common.Linear = None,
    min_leaf: Annotated[int, typer.Option(help="With --method: the fewest measurements in a leaf.")] = 5,
    depth: Annotated[int, typer.Option(help="With --method: the most levels of splits.")] = 3,
    formats: common.Formats = None,
    style: common.Style = None,
    width: common.Width = None,
    seed: common.Seed = 0,
) -> None:
    """Find where a property jumps, kinks or peaks, and propose the next experiments."""
    run("Finding boundaries", lambda: fit_boundaries, locals())
