"""What a header says: a name and a unit."""

import re
from functools import cache, lru_cache

from jaxphase.tables.cells import tidy

_AMOUNT = (
    r"(?:(?P<basis>at|atom|atomic|mol|mole|molar|wt|weight|mass)[ ._-]*)?"
    r"(?P<share>%|pct\b|percent\b|per cent\b|fraction\b|frac\b\.?)"
)
_AMOUNT_UNIT = re.compile(rf"(?<![a-z]){_AMOUNT}|(?<![a-z])(?P<bare>wt|at)\.?(?=[)\]]?$)", re.IGNORECASE)
_PREFIXED = re.compile(r"(?P<prefix>[xw])(?:_(?P<a>.+)| ?[(\[](?P<b>.+)[)\]]| (?P<c>\w+))", re.IGNORECASE)
_DEGREES = re.compile(r"(?:°|deg(?:rees?)?\.?|o)? ?(k|kelvin|c|celsius|f|fahrenheit)", re.IGNORECASE)
_TEMPERATURE = re.compile(r"(?:temperature|temp\.?|t(?![a-z]))(?: in\b)?(?P<unit>.*)", re.IGNORECASE)
_SERIAL = re.compile(
    r"(unnamed.*|column \d+|#|n[or]\.?|number|index|row|actions|seed"
    r"|(sample|run|entry|exp|experiment|specimen|alloy|batch)?[ _]?(id|n[or]\.?|number|#)?)",
    re.IGNORECASE,
)
_PUNCTUATION = " _,/:()[]"


@cache
def atomic_masses() -> dict[str, float]:
    """g/mol by symbol, up to californium: past it, `No`, `Ts` and the like mean something else."""
    import periodictable

    return {element.symbol: element.mass for element in periodictable.elements if 1 <= element.number <= 98}


@lru_cache(maxsize=4096, typed=True)
def key(header: object) -> str:
    """A header without case, spacing or underscores."""
    return re.sub("[ _]", "", tidy(header)).casefold()


def without_unit(header: str) -> str:
    """`HV (kgf/mm2)` as `HV`."""
    return re.sub(r"[ _]*[(\[].*[)\]]$", "", header)


def is_serial(header: str) -> bool:
    """Whether a column only numbers the rows."""
    return _SERIAL.fullmatch(header) is not None


def is_label(header: str) -> bool:
    return key(header) in ("phase", "phases")


def amount_unit(text: str) -> str:
    """`at%`, `wt%`, `%`, `at`, `wt`, `fraction` or "", as `text` states it."""
    matches = list(_AMOUNT_UNIT.finditer(text.replace("_", " ")))
    if not matches:
        return ""
    match = max(matches, key=lambda found: bool(found["basis"]))
    basis = (match["basis"] or match["bare"] or "").lower()
    basis = basis and ("wt" if basis in ("wt", "weight", "mass") else "at")
    if match["share"] and not match["share"].lower().startswith("frac"):
        return basis + "%"
    return basis or "fraction"


def degree_unit(text: str) -> str:
    """`K`, `C`, `F` or "", where `text` is only a unit."""
    match = _DEGREES.fullmatch(tidy(text).strip(_PUNCTUATION))
    return match[1][0].upper() if match else ""


def is_unit(text: str) -> bool:
    """Whether a cell holds only a unit, as in the second row of a header."""
    bare = text.strip(_PUNCTUATION)
    if bare.capitalize() in atomic_masses() and text == bare != "K":
        return False
    return bool(re.fullmatch(r"[(\[].*[)\]]", text) or degree_unit(text) or _AMOUNT_UNIT.fullmatch(bare))


@lru_cache(maxsize=4096)
def component_of(header: str) -> tuple[str, str, bool]:
    """The name and unit in a header, and whether the header alone marks a component."""
    header = re.sub(r" ?[(\[](-|1|mol/mol)[)\]]$", "", header)
    unit = amount_unit(header)
    name = header
    if unit and (match := _AMOUNT_UNIT.search(header.replace("_", " "))):
        name = header[: match.start()] + header[match.end() :]
        name = re.sub(r"[(\[] *[)\]]", "", name).strip(" _,/:")
        name = re.sub(r"(?<=\w) (in|content)$", "", name)
    marked = False
    if match := _PREFIXED.fullmatch(name):
        inner = match["a"] or match["b"] or match["c"]
        weight = match["prefix"] in "wW"
        if inner.capitalize() in atomic_masses() or (match["a"] and not weight):
            name, marked = inner, True
            unit = "wt" + "%" * ("%" in unit) if weight else unit
    elif name[:1] == "x" and name[1:] in atomic_masses():
        name = name[1:]
    if name.capitalize() in atomic_masses():
        return name.capitalize(), unit, True
    return name or header, unit, marked


@lru_cache(maxsize=4096)
def temperature_unit(header: str, loose: bool = False) -> str | None:
    """`K`, `C` or `F` as a temperature's header states, "" if it states none, None for other headers.

    `loose` also takes headers such as `Annealing temperature (°C)`.
    """
    if (match := _TEMPERATURE.fullmatch(header)) and (not match["unit"] or degree_unit(match["unit"])):
        return degree_unit(match["unit"])
    unit = degree_unit(re.split(r"[ _/(\[]", header.rstrip(")]"))[-1])
    is_named = re.search(r"(?<![a-z])temp(erature)?(?![a-z])", header, re.IGNORECASE)
    return unit if loose and (is_named or (unit and re.search("[°℃]", header))) else None
