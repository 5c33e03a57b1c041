"""Chemical potentials, activities or their derivatives, as thermodynamic programs export them."""

import re
from dataclasses import dataclass

import numpy as np

from jaxphase.tables.axes import BALANCE, Axes
from jaxphase.tables.columns import Names, find_axes
from jaxphase.tables.table import Table

_NAME = r"[ _(\[]+(?:of )?(?P<name>[^\W_]+)[)\]]?"
_ACTIVITY = r"(?:a|acr?|act|activity)"
_POTENTIAL = r"(?:mur?|[μµ]|chem(?:ical)?[ ._]*pot(?:ential)?\.?)"
_UNIT = r"(?:[ _,]+[(\[]?(?P<unit>[^)\]]*)[)\]]?)?"
_HEADERS = {
    "derivative": rf"[d∂]?(?:{_ACTIVITY}|{_POTENTIAL}){_NAME} ?[/_.] ?[d∂]?x[ _(\[]+(?P<by>[^\W_]+)[)\]]?",
    "potential": _POTENTIAL + _NAME + _UNIT,
    "activity": _ACTIVITY + _NAME + _UNIT,
    "logarithm": rf"ln[ _(]*{_ACTIVITY}{_NAME}\)?",
}
_JOULES = {"j": 1.0, "kj": 1e3, "cal": 4.184, "kcal": 4184.0, "ev": 96485.33, "mev": 96.48533}
_NEVER_READ = ("phase", "phases", "region", "phase_count")


@dataclass(frozen=True)
class Export:
    """An export's points, with (rows, components) `values` that are NaN where blank, absent or not given.

    The values are potentials in J/mol if `in_joules`, and else ln a; `rounding` is their last digit's worth.
    `derivatives[i, j]` is da_i/dx_j, by position among the components.
    """

    axes: Axes
    points: np.ndarray
    values: np.ndarray
    in_joules: bool
    rounding: np.ndarray
    derivatives: dict[tuple[int, int], np.ndarray]


def read_export(table: Table, components: Names = None) -> Export:
    """Read columns such as `mu_ag`, `MU(AG)`, `a_ag`, `ACR(AG)` or `da_ag/dx_au`. Phases are never read."""
    found = {
        column: (kind, match.groupdict())
        for column in table.columns
        for kind, pattern in reversed(_HEADERS.items())
        if (match := re.fullmatch(pattern, column, re.IGNORECASE))
    }
    if not found:
        raise table.error(
            "no column holds chemical potentials, activities or their derivatives. Head them like mu_Ag "
            f"(J/mol), a_Ag or da_Ag/dx_Au. The columns are: {table.listing()}."
        )
    if not len(table):
        raise table.error("there are no rows under the header. Export the whole grid.")
    ignore = [*found, *(column for column in table.columns if column.lower() in _NEVER_READ)]
    axes, points = find_axes(table, components, ignore=ignore)
    names = {parts["name"].capitalize() for _, parts in found.values()} - {"Va"}
    rest = names - set(map(str.capitalize, axes.space.components))
    if len(rest) > (BALANCE in axes.space.components):
        raise table.error(
            f"there is no amount of {' or '.join(sorted(rest))}. Give every component but one a column, "
            f"such as x_{min(rest)}."
        )
    axes = axes.with_balance(rest.pop()) if rest else axes
    position = {name.capitalize(): i for i, name in enumerate(axes.space.components)}
    if axes.space.conditions != ((axes.space.temperature,) if axes.space.temperature else ()) or not position:
        raise table.error("the axes must be compositions and T. Name the compositions with --components.")

    kinds = {kind for kind, _ in found.values()}
    chosen = next((kind for kind in ("logarithm", "potential", "activity") if kind in kinds), None)
    values, rounding = np.full((2, len(table), len(position)), np.nan)
    derivatives, read = {}, set()
    for column, (kind, parts) in found.items():
        i = position.get(parts["name"].capitalize())
        if kind == "derivative" and i is not None:
            if (j := position.get(parts["by"].capitalize())) is None:
                raise table.error(
                    f"{parts['by']} is no component. Use one of: {', '.join(position)}.", column=column
                )
            derivatives[i, j] = table.numbers(column, blank=True)
        elif kind == chosen and i is not None:
            if i in read:
                raise table.error(f"a second column holds {parts['name']}. Delete one.", column=column)
            read.add(i)
            # An absent element's cell may hold anything, minus infinity included.
            present = points[:, i] > 0
            own = _values(table.take(present), column, kind, parts.get("unit") or "")
            values[present, i], rounding[present, i] = own
    return Export(axes, points, values, chosen == "potential", rounding, derivatives)


def _values(table: Table, column: str, kind: str, unit: str) -> tuple[np.ndarray, np.ndarray]:
    numbers = table.numbers(column, blank=True)
    rounding = _last_digit(numbers)
    if kind == "potential":
        if (scale := _JOULES.get(re.split(r"[^a-z]", unit.lower())[0] or "j")) is None:
            raise table.error(
                f"the unit {unit!r} is unknown. Use J/mol, kJ/mol, cal/mol or eV.", column=column
            )
        return numbers * scale, rounding * scale
    if kind == "logarithm":
        return numbers, rounding
    if (numbers < 0).any():
        remedy = "an activity cannot be negative. If these are logarithms, head them like ln_a_Ag."
        raise table.error(remedy, int((numbers < 0).argmax()), column)
    numbers = np.where(numbers > 0, numbers, np.nan)
    return np.log(numbers), rounding / numbers


def _last_digit(numbers: np.ndarray) -> np.ndarray:
    """The worth of each number's last digit, whether the column has fixed decimals or fixed precision."""
    decade = 10 ** np.floor(np.log10(np.where(abs(numbers) > 0, abs(numbers), 1)))
    sample = np.flatnonzero(np.isfinite(numbers))[:: 1 + len(numbers) // 2000]

    def coarsest(scaled: np.ndarray) -> float:
        for unit in 10.0 ** np.arange(1, -9, -1):
            if (abs(scaled / unit - np.rint(scaled / unit)) < 1e-3).all() and np.ptp(scaled) > 10 * unit:
                return unit
        return 0.0

    if not len(sample):
        return np.zeros(len(numbers))
    return np.maximum(coarsest(numbers[sample]), decade * coarsest(numbers[sample] / decade[sample]))
