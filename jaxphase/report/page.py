"""The self-contained HTML page."""

import base64
from typing import Any

import jinja2
from matplotlib.figure import Figure

from jaxphase import __version__
from jaxphase.report.style import render
from jaxphase.results.base import Result

MAX_ROWS_SHOWN = 100


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _fill(result: Result, images: list[tuple[str, str, bytes]], **page: Any) -> str:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("jaxphase.report", "."), autoescape=True)
    tables = [
        {
            "heading": heading,
            "columns": [(name, dtype.kind in "fiu") for name, dtype in table.dtypes.items()],
            "rows": [map(_cell, row) for row in table.head(MAX_ROWS_SHOWN).to_numpy(object, na_value=None)],
            "hidden": max(len(table) - MAX_ROWS_SHOWN, 0),
        }
        for heading, table in result.shown().items()
        if len(table)
    ]
    pictures = [(caption, kind, base64.b64encode(content).decode()) for caption, kind, content in images]
    return environment.get_template("page.html").render(
        title=result.title,
        lines=result.lines(),
        tables=tables,
        pictures=pictures,
        version=__version__,
        **page,
    )


def page(result: Result, images: list[tuple[str, str, bytes]], settings: dict[str, Any]) -> str:
    """report.html. Each image is its caption, its type (`png` or `gif`) and its content."""
    return _fill(result, images, whole=True, settings=settings)


def fragment(result: Result, figure: Figure) -> str:
    """The result and one figure, for a notebook's cell."""
    return _fill(result, [(str(figure.get_label()), "png", render(figure, "png"))], whole=False)
