"""`jaxphase map`."""

from typing import Annotated

import typer

from jaxphase.cli import common
from jaxphase.cli.common import DEFAULT_OUT, run
lazy from jaxphase.workflows.map_phases import map_phases


def command(
    measured: Annotated[
        str, typer.Argument(metavar="TABLE", help="Alloys and the phases seen: CSV or a workbook.")
    ],
    out: common.Out = DEFAULT_OUT,
    candidates: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Alloys to choose from. Default: blank rows, or a grid."),
    ] = None,
    batch: common.Batch = 5,
    known: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE", help="Published data, such as a binary edge: a table, or ESPEI's JSON."),
    ] = None,
    patterns: Annotated[
        str | None,
        typer.Option(metavar="FILE|DIR", help="Diffraction patterns of the samples, in place of labels."),
    ] = None,
    regions: Annotated[
        bool | None,
        typer.Option(help="Group like patterns, or split them into phases. Default: as the scans allow."),
    ] = None,
    substrate: Annotated[bool, typer.Option(help="Take peaks in every pattern for the substrate's.")] = True,
    model: common.Model = None,
    strategy: common.Strategy = None,
    components: common.Components = None,
    conditions: common.Conditions = None,
    phase: common.Phase = None,
    ignore: common.Ignore = None,
    step: common.Step = None,
    range: common.Range = None,
    log: common.Log = None,
    linear: common.Linear = None,
    same: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Give the whole batch one value of this: T for one furnace."),
    ] = None,
    database: common.Database = None,
    temperature: common.Temperature = None,
    phase_map: common.PhaseMap = None,
    include: common.Include = None,
    exclude: common.Exclude = None,
    restore: common.Restore = None,
    nimo: Annotated[bool, typer.Option("--nimo", help="Also write NIMO's proposals.csv.")] = False,
    espei: Annotated[
        bool, typer.Option("--espei", help="Also write the samples for ESPEI, in espei/.")
    ] = False,
    formats: common.Formats = None,
    zoom: common.Zoom = None,
    style: common.Style = None,
    width: common.Width = None,
    second_axis: common.SecondAxis = None,
    seed: common.Seed = 0,
) -> None:
    """Map a phase diagram from a table, and propose the next experiments."""
    run("Mapping", lambda: map_phases, locals() | {"resume": None})
