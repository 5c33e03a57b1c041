"""`jaxphase label`."""

from typing import Annotated

import typer

from jaxphase.cli import common
from jaxphase.cli.common import DEFAULT_OUT, run
lazy from jaxphase.workflows.label_regions import label_regions


def command(
    grid: Annotated[
        str, typer.Argument(metavar="GRID", help="A regular grid of potentials, activities or derivatives.")
    ],
    out: common.Out = DEFAULT_OUT,
    temperature: Annotated[
        str | None, typer.Option(metavar="K", help="The grid's temperature, if it has no T column.")
    ] = None,
    method: Annotated[
        str | None, typer.Option(metavar="sobel", help="The published method, in place of the default.")
    ] = None,
    percentile: Annotated[float | None, typer.Option(help="Fix sobel's threshold, such as 90.")] = None,
    components: common.Components = None,
    formats: common.Formats = None,
    zoom: common.Zoom = None,
    style: common.Style = None,
    width: common.Width = None,
    second_axis: common.SecondAxis = None,
    seed: Annotated[int, typer.Option(hidden=True)] = 0,
) -> None:
    """Find the phase fields of a calculated grid from its chemical potentials alone."""
    run("Labelling", lambda: label_regions, locals())
