"""What every workflow returns: something that prints, plots and saves itself."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
lazy from matplotlib.figure import Figure

from jaxphase.errors import InputError
from jaxphase.samples.options import Settings
from jaxphase.samples.record import Samples
from jaxphase.version import __version__
lazy from jaxphase.report.files import csv_bytes, jsonable
lazy from jaxphase.report.folder import write_run
lazy from jaxphase.report.look import Look
lazy from jaxphase.report.page import Listing, Page
lazy from jaxphase.report.scene import Diagram
lazy from jaxphase.report.style import DPI, FORMATS, PRINT_DPI, render, styled

type Drawing = Callable[[Look], Figure]


def count(number: int, noun: str) -> str:
    """`1 field`, `5,049 candidates`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


def reading_tables(samples: Samples, *others: Samples) -> dict[str, pd.DataFrame]:
    """For the page: how the columns of each table were read, on the axes of the first."""
    return {
        f"How {own.reading.table} was read": pd.DataFrame(own.reading.described(samples.axes, own.axes))
        for own in (samples, *others)
    }


class Result:
    """Subclass as `@dataclass(frozen=True, repr=False)`."""

    title: ClassVar[str]

    def lines(self) -> list[str]:
        """The few sentences that a person wants to read."""
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        """Results, `settings` and `seed`, for summary.json."""
        raise NotImplementedError

    def tables(self) -> dict[str, pd.DataFrame]:
        """The CSV files, by stem."""
        raise NotImplementedError

    def figures(self) -> dict[str, Drawing]:
        """What draws each figure, by file stem, the main one first. Its `set_label` text is its caption."""
        raise NotImplementedError

    def files(self) -> dict[str, bytes]:
        """Any other files, by their paths in the folder."""
        return {}

    def animations(self) -> dict[str, tuple[str, bytes]]:
        """The caption and the content of each GIF file, by stem."""
        return {}

    def shown(self) -> dict[str, pd.DataFrame]:
        """Short tables for the page, by heading. The first is also printed."""
        return {}

    def diagram(self) -> Diagram | None:
        """The map that the page lets its reader explore."""
        return None

    def listings(self) -> dict[str, Listing]:
        """Tables for the page alone, by heading. One replaces a table of `shown` that has its heading."""
        return {}

    def plot(
        self,
        name: str | None = None,
        *,
        ax: Any = None,
        zoom: Settings = None,
        style: str | None = None,
        width: float | str | None = None,
        second_axis: str | None = None,
    ) -> Figure:
        """The main figure, or the one whose file is called `name`; drawn into the matplotlib `ax`, if given.

        `zoom` is a component, for its corner, or ranges such as `{"Al": (80, 100)}`. `style` is `colour` or
        `bw`. `width` is `single`, `double` or in mm. `second_axis` is `wt%` or `at%`.
        """
        drawings, look = self.figures(), Look.read(zoom, style, width, second_axis, ax)
        if name is not None and name not in list(drawings):
            raise InputError(f"There is no figure {name!r}. Use one of: {', '.join(drawings)}.")
        with styled():
            return drawings[name or next(iter(drawings))](look)

    def save(
        self,
        out: str | os.PathLike,
        *,
        formats: Sequence[str] = (),
        inputs: Iterable[Any] = (),
        zoom: Settings = None,
        style: str | None = None,
        width: float | str | None = None,
        second_axis: str | None = None,
    ) -> list[Path]:
        """Write what the command writes. `formats` adds `svg` or `pdf`; files in `inputs` are spared too.

        The other keywords are those of `plot`. With a `width`, PNG files have the resolution for print.
        """
        folder, formats = Path(out), [formats] if isinstance(formats, str) else formats
        if unknown := set(formats) - set(FORMATS):
            raise InputError(f"--format {unknown.pop()} is unknown. Use {', '.join(FORMATS)}.")
        look = Look.read(zoom, style, width, second_axis)
        files = {f"{stem}.csv": csv_bytes(table) for stem, table in self.tables().items()} | self.files()
        images = []
        with styled():
            for stem, draw in self.figures().items():
                figure = draw(look)
                # A format from an earlier run is drawn again, or it would show an old result.
                for suffix in FORMATS:
                    if suffix in ("png", *formats) or os.path.exists(folder / f"{stem}.{suffix}"):
                        files[f"{stem}.{suffix}"] = render(figure, suffix, PRINT_DPI if look.inches else DPI)
                picture = (
                    render(figure, "png", int(1400 / look.width)) if look.inches else files[f"{stem}.png"]
                )
                images.append((str(figure.get_label()), "png", picture))
            for stem, (caption, content) in self.animations().items():
                files[f"{stem}.gif"] = content
                images.append((caption, "gif", content))
        summary = jsonable({**self.summary(), "version": __version__})
        settings = {**summary["settings"], "seed": summary["seed"]}
        files["report.html"] = self._page(images).whole(settings, self.listings(), self.diagram()).encode()
        read = [settings.get(name) for name in ("table", "candidates", "grid", "patterns")] + list(
            settings.get("known") or ()
        )
        return write_run(folder, self.title, files, summary, [*inputs, *read])

    def _page(self, images: list[tuple[str, str, bytes]]) -> Page:
        return Page(self.title, self.lines(), self.shown(), images)

    def __repr__(self) -> str:
        first = [
            f"\n{heading}\n{table.head(20).to_string(index=False, float_format='{:.6g}'.format)}"
            for heading, table in list(self.shown().items())[:1]
            if len(table)
        ]
        return "\n".join(self.lines() + first)

    def _repr_html_(self) -> str:
        figure = self.plot()
        return self._page([(str(figure.get_label()), "png", render(figure, "png"))]).fragment()
