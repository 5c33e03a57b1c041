"""How a user wants figures drawn."""

import re
from dataclasses import dataclass
from typing import Any

from jaxphase.errors import InputError
from jaxphase.samples.options import Settings

# In mm: one column and two of the Journal of Phase Equilibria and Diffusion.
WIDTHS = {"single": 84.0, "double": 174.0}
_MM = {"": 1.0, "mm": 1.0, "cm": 10.0, "in": 25.4, "pt": 25.4 / 72}
_BASES = {"wt": "wt", "mass": "wt", "weight": "wt", "at": "at", "mol": "at"}


@dataclass(frozen=True)
class Look:
    zoom: Settings = None
    is_black: bool = False
    inches: float | None = None  # the width, if one was asked for
    second_basis: str = ""  # `wt` or `at`
    ax: Any = None  # the user's own matplotlib axes

    @classmethod
    def read(
        cls,
        zoom: Settings = None,
        style: str | None = None,
        width: float | str | None = None,
        second_axis: str | None = None,
        ax: Any = None,
    ) -> Look:
        """From the keywords of `plot` and `save`."""
        if style not in (None, "colour", "color", "bw"):
            raise InputError(f"--style {style} is unknown. Use colour or bw.")
        basis = _BASES.get(str(second_axis).lower().strip("%. "), "")
        if second_axis and not basis:
            raise InputError(f"--second-axis {second_axis} is unknown. Use wt% or at%.")
        return cls(zoom or None, style == "bw", None if width is None else _inches(width), basis, ax)

    def colour(self, colour: Any, grey: str = "#222222") -> Any:
        """`colour`, or `grey` in black and white."""
        return grey if self.is_black else colour

    @property
    def width(self) -> float:
        """In inches."""
        return self.inches or WIDTHS["double"] / 25.4

    @property
    def size(self) -> float:
        """Of lettering, in points."""
        return 7 if self.width < 4.5 else 8.5


def _inches(width: float | str) -> float:
    match = re.fullmatch(r"(\d+(?:\.\d*)?) ?(mm|cm|in|pt|)", str(WIDTHS.get(str(width), width)).strip())
    if not match or not 50 <= (mm := float(match[1]) * _MM[match[2]]) <= 500:
        raise InputError(f"--width {width} cannot be used. Give single, double, or 50 to 500 mm, as in 90mm.")
    return mm / 25.4
