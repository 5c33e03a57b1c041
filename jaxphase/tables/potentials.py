"""Chemical potentials, activities or their derivatives, as thermodynamic programs export them."""

import re
from dataclasses import replace

import numpy as np

from jaxphase.samples import units
from jaxphase.samples.axes import BALANCE
from jaxphase.samples.options import Names
from jaxphase.samples.reading import ColumnUse
from jaxphase.samples.record import MEASURED, Potentials, Samples
from jaxphase.tables.files import Source, read_table
from jaxphase.tables.reader import unlabelled
from jaxphase.tables.roles import Columns, map_roles
from jaxphase.tables.table import Table

# An element, and perhaps its reference state: `a(Ag:Fcc[*])`, `ACR(AG,FCC_A1)`, `a-Ag_fcc(s)`.
_NAME = (
    r"[ _(\[-]+(?:of )?(?:component )?(?P<name>[^\W_]+)"
    r"(?P<state>[:,@][^)]*|_(?!\S*mol|m?eV)\w+(?:\(\w+\))?|\((?![^)]*(?:mol|eV|J))\w+\))?[)\]]?"
)
_ACTIVITY = r"(?:a|acr?|act|activity)"
_POTENTIAL = r"(?:mur?|[μµ]|chem(?:ical)?[ ._]*pot(?:ential)?\.?)"
_UNIT = r"(?:[ _,]*[(\[]?(?P<unit>(?<=[ _,(\[])[^)\]]*)[)\]]?)?"
_HEADERS = {
    "derivative": rf"[d∂]?(?:{_ACTIVITY}|{_POTENTIAL})[ _(\[]+(?P<name>[^\W_]+)[)\]]?"
    r" ?[/_.] ?[d∂]?x[ _(\[]+(?P<by>[^\W_]+)[)\]]?",
    "logarithm": rf"(?P<base>ln|log10|lg|log)[ _(]*{_ACTIVITY}{_NAME}\)?",
    "potential": _POTENTIAL + _NAME + _UNIT,
    "activity": _ACTIVITY + _NAME + _UNIT,
}
_NEVER_READ = ("phase", "phases", "region", "phase_count")


def read_potentials(source: Source, components: Names = None) -> Samples:
    """Read columns such as `mu_ag`, `MU(AG)`, `a_ag`, `ACR(AG)` or `da_ag/dx_au`. Phases are never read."""
    table = read_table(source, "the grid")
    found = {
        column: (kind, match.groupdict())
        for column in table.columns
        for kind, pattern in reversed(_HEADERS.items())
        if (match := re.fullmatch(pattern, column, re.IGNORECASE))
    }
    # pycalphad's own table has a row for each component of each point.
    stacked = [column for column in ("component", "MU") if column in table.headers]
    if not found and len(stacked) < 2:
        raise table.error(
            "no column holds chemical potentials, activities or their derivatives. Head them like mu_Ag "
            f"(J/mol), a_Ag or da_Ag/dx_Au. The columns are: {table.listing()}."
        )
    if not len(table):
        raise table.error("there are no rows under the header. Export the whole grid.")
    # An export's moles and pressure are constants, and its other symbols are results such as H, S and V.
    constants = [
        c
        for c in table.columns
        if c in ("N", "P", "G", "H", "S", "V", "X", "Y")
        and not components
        and (len(stacked) == 2 or any(own.unit for own in table.headers.values() if own.substance))
    ]
    ignore = [*found, *stacked, *constants, *(c for c in table.columns if c.lower() in _NEVER_READ)]
    samples = unlabelled(
        table, replace(map_roles(table, Columns(components, ignore=ignore), labelled=False), labels=[])
    )
    axes, points = samples.axes, samples.points

    reads = [(column, *found[column], np.ones(len(table), bool)) for column in found]
    if not found:
        codes, elements = table.texts("component")
        reads = [("MU", "potential", {"name": name}, codes == code) for code, name in enumerate(elements)]
    names = {parts["name"].capitalize() for _, _, parts, _ in reads} - {"Va"}
    rest = names - set(map(str.capitalize, axes.space.components))
    if len(rest) > (BALANCE in axes.space.components):
        raise table.error(
            f"there is no amount of {' or '.join(sorted(rest))}. Give every component but one a column, "
            f"such as x_{min(rest)}."
        )
    axes = axes.with_balance(rest.pop()) if rest else axes
    position = {name.capitalize(): i for i, name in enumerate(axes.space.components)}
    if set(axes.space.conditions) - {axes.space.temperature} or not position:
        raise table.error("the axes must be compositions and T. Name the compositions with --components.")

    kinds = {kind for _, kind, _, _ in reads}
    chosen = next((kind for kind in ("logarithm", "potential", "activity") if kind in kinds), None)
    values, rounding = np.full((2, len(table), len(position)), np.nan)
    derivatives, states, uses = {}, {}, {}  # type: ignore[var-annotated]
    for column, kind, parts, own in reads:
        i = position.get(parts["name"].capitalize())
        if kind == "derivative" and i is not None:
            if (j := position.get(parts["by"].capitalize())) is None:
                raise table.error(
                    f"{parts['by']} is no component. Use one of: {', '.join(position)}.", column=column
                )
            derivatives[i, j] = table.numbers(column, blank=True)
            uses[column] = ColumnUse(column, "derivative")
        elif kind == chosen and i is not None:
            if i in states and states[i] == parts.get("state"):
                raise table.error(f"a second column holds {parts['name']}. Delete one.", column=column)
            # Any one reference state serves. An absent element's cell may hold anything, even minus infinity.
            if states.setdefault(i, parts.get("state")) == parts.get("state"):
                present = own & (points[:, i] > 0)
                values[present, i], rounding[present, i] = _values(table.take(present), column, kind, parts)
                uses[column] = ColumnUse(column, kind, (parts.get("unit") or "J/mol") * (kind == "potential"))
    reading = replace(
        samples.reading, columns=tuple(uses.get(use.column, use) for use in samples.reading.columns)
    )
    potentials = Potentials(values, chosen == "potential", rounding, derivatives)
    return replace(
        samples, axes=axes, status=np.full(len(table), MEASURED), potentials=potentials, reading=reading
    )


def _in_joules(unit: str) -> float:
    """J/mol in one of `unit`, which may be for each mole or each atom."""
    energy = re.split(r"[^a-zA-Z]", unit)[0] or "J"
    energy = {name.lower(): name for name in ("J", "kJ", "cal", "kcal", "eV", "meV")}.get(
        energy.lower(), energy
    )
    if re.search(r"/ ?k?g\b", unit):
        raise ValueError(unit)
    return units.convert(1.0, f"{energy}/{'particle' if 'eV' in energy else 'mol'}", "J/mol")


def _values(table: Table, column: str, kind: str, parts: dict[str, str]) -> tuple[np.ndarray, np.ndarray]:
    numbers = table.numbers(column, blank=True)
    rounding = _last_digit(numbers)
    if kind == "potential":
        try:
            scale = _in_joules(
                parts.get("unit")
                or table.read(column).unit * (column != "MU" and not table.headers[column].unit)
            )
        except ValueError:
            raise table.error(
                "the unit is unknown. Use J/mol, kJ/mol, cal/mol or eV.", column=column
            ) from None
        return numbers * scale, rounding * scale
    if kind == "logarithm":
        scale = 1 if parts["base"].lower() == "ln" else np.log(10)
        return numbers * scale, rounding * scale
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
