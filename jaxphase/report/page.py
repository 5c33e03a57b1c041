"""The self-contained HTML page."""

import base64
import gzip
import hashlib
import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd

from jaxphase.version import __version__
lazy from jaxphase.report.explorer import explore
lazy from jaxphase.report.scene import Diagram

MAX_ROWS_SHOWN = 100
MAX_ROWS_LISTED = 6000
# In grams, until the reader changes it.
SAMPLE_MASS = 5.0


class Listing(NamedTuple):
    """A table of the page."""

    table: pd.DataFrame
    note: str = ""
    ids: np.ndarray | None = None  # ties each row to the marks that have its id
    weighed: tuple[str, ...] = ()  # columns of mass fractions, shown as grams of the reader's sample


def _cell(value: Any) -> str:
    if value is None or value != value:
        return ""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _shown(heading: str, listing: Listing, most: int) -> dict[str, Any]:
    table = listing.table
    return listing._asdict() | {
        "heading": heading,
        "columns": [(name, dtype.kind in "fiu") for name, dtype in table.dtypes.items()],
        "rows": [list(map(_cell, row)) for row in table.head(most).to_numpy(object, na_value=None)],
        "hidden": max(len(table) - most, 0),
    }


@cache
def _scripts() -> dict[str, tuple[str, str]]:
    """Each script and its digest, by which the page's policy lets it, and nothing else, run."""
    sources = {
        "plotly": files("plotly") / "package_data" / "plotly.min.js",
        "page": files("jaxphase.report") / "page.js",
    }
    texts = {name: source.read_text(encoding="utf-8") for name, source in sources.items()}
    return {
        name: (text, base64.b64encode(hashlib.sha256(text.encode()).digest()).decode())
        for name, text in texts.items()
    }


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(loader=jinja2.PackageLoader("jaxphase.report", "."), autoescape=True)
    return environment.get_template("page.html")


@dataclass(frozen=True)
class Page:
    """Each image is its caption, its type (`png` or `gif`) and its content."""

    title: str
    lines: list[str]
    tables: dict[str, pd.DataFrame]
    images: list[tuple[str, str, bytes]]

    def whole(self, settings: dict[str, Any], listings: dict[str, Listing], diagram: Diagram | None) -> str:
        """report.html. The `listings` come first, and stand in for tables that have their headings."""
        page: dict[str, Any] = {"whole": True, "settings": settings, "scripts": {}}
        if diagram is not None:
            data = explore(diagram)
            packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), 3, mtime=0)
            page |= {"map": data, "packed": base64.b64encode(packed).decode(), "scripts": _scripts()}
        return self._fill(listings, **page)

    def fragment(self) -> str:
        """The lines, the first table and the images, for a notebook's cell."""
        return self._fill({}, whole=False)

    def _fill(self, listings: dict[str, Listing], **page: Any) -> str:
        plain = {heading: Listing(table) for heading, table in self.tables.items() if heading not in listings}
        tables = [
            _shown(heading, own, MAX_ROWS_LISTED if heading in listings else MAX_ROWS_SHOWN)
            for heading, own in (listings | plain).items()
            if len(own.table)
        ]
        pictures = [
            (caption, kind, base64.b64encode(content).decode()) for caption, kind, content in self.images
        ]
        page |= {"title": self.title, "lines": self.lines, "version": __version__, "mass": SAMPLE_MASS}
        return _template().render(tables=tables, pictures=pictures, **page)
