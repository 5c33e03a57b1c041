"""`jaxphase simulate`."""

from typing import Annotated

import typer

from jaxphase.cli import common
from jaxphase.cli.common import DEFAULT_OUT, run
lazy from jaxphase.sweep import use_all_cores
lazy from jaxphase.workflows.simulate import simulate


def command(
    grid: Annotated[str, typer.Argument(metavar="GRID", help="A table with a label in every row.")],
    budget: Annotated[
        int, typer.Option(help="How many labels a campaign may ask for, the first ones included.")
    ],
    out: common.Out = DEFAULT_OUT,
    initial: Annotated[int | None, typer.Option(help="How many labels to start from.")] = None,
    start: Annotated[
        str, typer.Option(metavar="uniform|stratified", help="How to choose those.")
    ] = "uniform",
    batch: common.Batch = 5,
    model: common.Model = None,
    strategy: common.Strategy = None,
    repeats: Annotated[int, typer.Option(help="How many campaigns to run, each with its own seed.")] = 1,
    noise: Annotated[
        float, typer.Option(help="In at%, on each phase's composition, where GRID gives them.")
    ] = 0.3,
    components: common.Components = None,
    conditions: common.Conditions = None,
    phase: common.Phase = None,
    ignore: common.Ignore = None,
    log: common.Log = None,
    linear: common.Linear = None,
    database: common.Database = None,
    temperature: common.Temperature = None,
    phase_map: common.PhaseMap = None,
    include: common.Include = None,
    exclude: common.Exclude = None,
    restore: common.Restore = None,
    animation: Annotated[bool, typer.Option(help="Write campaign.gif.")] = True,
    formats: common.Formats = None,
    zoom: common.Zoom = None,
    style: common.Style = None,
    width: common.Width = None,
    second_axis: common.SecondAxis = None,
    seed: common.Seed = 0,
) -> None:
    """Try a campaign on a known diagram, to see how many experiments it needs."""
    if repeats > 1:
        use_all_cores()
    run("Simulating", lambda: simulate, locals())
