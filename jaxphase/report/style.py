"""One look for every figure, readable with any colour vision."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

import matplotlib
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

from jaxphase.report.typeset import printable

# Okabe and Ito's colours, for lines and markers.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
INK, GREY = "#222222", "#888888"
# Paul Tol's light scheme, thinned with white, for areas that carry black text and marks.
FILLS = ("#F6EEC4", "#A7C8E9", "#F4B29C", "#C6ECFF", "#85D3BD", "#FFC8D3", "#D3DE7A", "#D4D4D4")
# Three-phase fields, and where the map is unsure.
PALE, BAND = "#F2F0EA", "#6A51A3"
DPI = 150
# Of a figure that is drawn to a given width, for print.
PRINT_DPI = 600

# For labels that the default font cannot show.
_EAST_ASIAN = {"Noto Sans CJK JP", "Hiragino Sans", "Yu Gothic", "Microsoft YaHei", "Malgun Gothic"}
_STYLE: dict[Any, Any] = {
    "font.family": ["DejaVu Sans", *sorted(_EAST_ASIAN & {font.name for font in fontManager.ttflist})],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.linewidth": 0.8,
    "axes.prop_cycle": f"cycler(color={[BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK]})",
    "legend.frameon": False,
    "hatch.linewidth": 0.5,
    "text.usetex": False,
    # Names then take just the room that was measured for them, at any resolution.
    "text.hinting": "no_hinting",
    # Text stays editable, and the same figure gives the same file.
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "jaxphase",
}
_SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},
    "svg": {"metadata": {"Date": None}},
    "pdf": {"metadata": {"CreationDate": None}},
}
FORMATS = tuple(_SAVING)


@contextmanager
def styled() -> Iterator[None]:
    """The style, as a scope or a decorator. A result's `figures` function is called inside it."""
    with matplotlib.rc_context(_STYLE):
        yield


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        return render(self, "png")


def new_figure(
    width: float = 6.4, height: float = 4.4, layout: Literal["constrained"] | None = "constrained"
) -> Figure:
    """A figure, in inches, that needs no pyplot and shows itself in a notebook."""
    return _Figure((width, height), dpi=DPI, layout=layout)


def plain(text: object, limit: int = 60) -> str:
    """A user's text made safe for a figure: printable, of bounded length, and never read as TeX."""
    return printable(text, limit).replace("$", r"\$")


@styled()
def render(figure: Figure, suffix: str, dpi: int = DPI) -> bytes:
    """The figure as the content of a `png`, `svg` or `pdf` file."""
    buffer = io.BytesIO()
    figure.savefig(buffer, format=suffix, dpi=dpi, **_SAVING[suffix])
    return buffer.getvalue()
