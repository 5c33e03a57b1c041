"""Options, progress and printing that the commands share."""

import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
lazy from rich.console import Console
lazy from rich.progress import Progress, TimeElapsedColumn

lazy from jaxphase.report.look import Look


class Format(StrEnum):
    png = "png"
    svg = "svg"
    pdf = "pdf"


DEFAULT_OUT = Path("jaxphase-out")

Out = Annotated[Path, typer.Option(metavar="DIR", file_okay=False, help="The folder for the results.")]
Seed = Annotated[
    int, typer.Option(min=0, max=2**31 - 1, help="The same input and seed give the same output.")
]
Batch = Annotated[int, typer.Option(help="How many experiments to propose.")]
Formats = Annotated[
    list[Format] | None,
    typer.Option(
        "--format", help="Also save the figures in this format. May be repeated.", rich_help_panel="Figures"
    ),
]
Zoom = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COL[=LOW:HIGH]",
        help="Draw only a component's corner, or this range. May be repeated.",
        rich_help_panel="Figures",
    ),
]
Style = Annotated[
    str | None, typer.Option(metavar="colour|bw", help="bw is black and white.", rich_help_panel="Figures")
]
Width = Annotated[
    str | None,
    typer.Option(
        metavar="single|double|MM", help="A journal's column width, at 600 dpi.", rich_help_panel="Figures"
    ),
]
SecondAxis = Annotated[
    str | None,
    typer.Option(
        metavar="wt%|at%", help="Add a scale of compositions in this unit.", rich_help_panel="Figures"
    ),
]
Components = Annotated[
    str | None,
    typer.Option(metavar="A,B,C", help="The composition columns. One name may have no column: the balance."),
]
Conditions = Annotated[
    str | None, typer.Option(metavar="COL,COL", help="Other numeric columns that are axes.")
]
Phase = Annotated[
    str | None, typer.Option(metavar="COL", help="The column of labels, if not phase or phases.")
]
Ignore = Annotated[
    str | None, typer.Option(metavar="COL,COL", help="Columns that look like axes but are not.")
]
Model = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="phases (labels only), gibbs, or the paper's mlp or gpc. Default: by the data."
    ),
]
Strategy = Annotated[
    str | None,
    typer.Option(
        metavar="NAME", help="least-confidence, margin, entropy or random, in place of the default."
    ),
]
Database = Annotated[
    str | None, typer.Option(metavar="DB.tdb", help="A database whose diagram is the starting belief.")
]
Temperature = Annotated[
    str | None, typer.Option(metavar="K", help="The database's temperature, if the table has no T column.")
]
PhaseMap = Annotated[
    list[str] | None,
    typer.Option(metavar="YOURS=DATABASE", help="Match phase names, as in gamma=FCC_A1,L=LIQUID."),
]
Exclude = Annotated[
    str | None, typer.Option(metavar="PHASE,PHASE", help="Leave these phases of the database out.")
]
Include = Annotated[
    str | None, typer.Option(metavar="PHASE,PHASE", help="Use only these phases of the database.")
]
Restore = Annotated[
    str | None, typer.Option(metavar="PHASE,PHASE", help="Bring back phases that are left out by default.")
]
Log = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Put this axis on a log scale. May be repeated.")
]
Linear = Annotated[
    list[str] | None,
    typer.Option(metavar="COL", help="Keep this axis linear, though it spans decades. May be repeated."),
]
Step = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[COL=]STEP", help="The grid or weighing step, in the table's units. May be repeated."
    ),
]
Range = Annotated[
    list[str] | None,
    typer.Option(metavar="COL=LOW:HIGH", help="Limits on a column, in the table's units. May be repeated."),
]


def say(text: str, err: bool = False) -> None:
    """Print text that may hold a user's cells, without their control characters."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    typer.echo(text.encode(encoding, "replace").decode(encoding), err=err)


def run(description: str, load: Callable[[], Callable[..., Any]], options: dict[str, Any]) -> None:
    """Call a workflow with the command's `options` that are its keywords; save its result, and print it.

    `load` gives the workflow. Importing it takes a while, so that happens under the progress bar.
    """
    with progress(description) as update:
        look = {name: options.get(name) for name in ("zoom", "style", "width", "second_axis")}
        # A mistyped option is refused before the work, and not after it.
        Look.read(**look)
        workflow, given = load(), options | {"progress": update}
        result = workflow(**{name: given[name] for name in inspect.signature(workflow).parameters})
        written = result.save(options["out"], formats=options["formats"] or (), **look)
    for path in written:
        if "-edited-" in path.name:
            name = path.name.partition("-edited-")[0] + path.suffix
            say(
                f"Your edited {name} is kept as {path}."
                + " Results count only when they are in your table." * (path.suffix == ".csv")
            )
    say(f"{result!r}\n\nOpen {options['out'] / 'report.html'}")


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """Show that work goes on, on a terminal. Yields `update(done, total)`, which need never be called."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    columns = (*Progress.get_default_columns()[:3], TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
