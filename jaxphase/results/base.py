"""What every workflow returns: something that prints, plots and saves itself."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


def count(number: int, noun: str) -> str:
    """`1 field`, `5,049 candidates`."""
    return f"{number:,} {noun}{'s' * (number != 1)}"


class Result:
    """Subclass as `@dataclass(frozen=True, repr=False)`.

    `drawing` names a module of `jaxphase.report` with `figures(result) -> dict[file stem, Figure]`, the main
    figure first. A figure's `set_label` text is its caption on the page.
    """

    title: ClassVar[str]
    drawing: ClassVar[str]

    def lines(self) -> list[str]:
        """The few sentences that a person wants to read."""
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        """Results, `settings` and `seed`, for summary.json."""
        raise NotImplementedError

    def tables(self) -> "dict[str, pd.DataFrame]":
        """The CSV files, by stem."""
        raise NotImplementedError

    def shown(self) -> "dict[str, pd.DataFrame]":
        """Short tables for the page, by heading. The first is also printed."""
        return {}

    def plot(self, name: str | None = None) -> "Figure":
        """The main figure, or the one whose file is called `name`."""
        from jaxphase.report.folder import draw

        figures = draw(self)
        return figures[name or next(iter(figures))]

    def save(
        self, out: str | os.PathLike, *, formats: Sequence[str] = (), inputs: Iterable[Any] = ()
    ) -> list[Path]:
        """Write what the command writes. `formats` adds `svg` or `pdf`; files in `inputs` are spared."""
        from jaxphase.report.folder import write_result

        return write_result(self, Path(out), formats=formats, inputs=inputs)

    def __repr__(self) -> str:
        first = [
            f"\n{heading}\n{table.head(20).to_string(index=False, float_format='{:.6g}'.format)}"
            for heading, table in list(self.shown().items())[:1]
            if len(table)
        ]
        return "\n".join(self.lines() + first)

    def _repr_html_(self) -> str:
        from jaxphase.report.page import fragment

        return fragment(self, self.plot())
