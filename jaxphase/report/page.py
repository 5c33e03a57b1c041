"""The self-contained HTML page."""

import base64
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd

from jaxphase.version import __version__

MAX_ROWS_SHOWN = 100


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


@dataclass(frozen=True)
class Page:
    """Each image is its caption, its type (`png` or `gif`) and its content."""

    title: str
    lines: list[str]
    tables: dict[str, pd.DataFrame]
    images: list[tuple[str, str, bytes]]

    def whole(self, settings: dict[str, Any]) -> str:
        """report.html."""
        return self._fill(whole=True, settings=settings)

    def fragment(self) -> str:
        """The lines, the first table and the images, for a notebook's cell."""
        return self._fill(whole=False)

    def _fill(self, **page: Any) -> str:
        environment = jinja2.Environment(loader=jinja2.PackageLoader("jaxphase.report", "."), autoescape=True)
        tables = [
            {
                "heading": heading,
                "columns": [(name, dtype.kind in "fiu") for name, dtype in table.dtypes.items()],
                "rows": [
                    map(_cell, row) for row in table.head(MAX_ROWS_SHOWN).to_numpy(object, na_value=None)
                ],
                "hidden": max(len(table) - MAX_ROWS_SHOWN, 0),
            }
            for heading, table in self.tables.items()
            if len(table)
        ]
        pictures = [
            (caption, kind, base64.b64encode(content).decode()) for caption, kind, content in self.images
        ]
        return environment.get_template("page.html").render(
            title=self.title, lines=self.lines, tables=tables, pictures=pictures, version=__version__, **page
        )
