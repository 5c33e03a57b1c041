"""What a header says by itself: a name, a unit, and what it is a measure of."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

from jaxphase.samples import units
from jaxphase.samples.formulas import elements, elements_in
from jaxphase.tables.cells import tidy


class Kind(Enum):
    ELEMENT = auto()  # surely an amount of an element, or of anything headed x_NAME
    SYMBOL = auto()  # a bare element symbol that also stands for a quantity: P, N, Tc
    FORMULA = auto()  # `Y2O3 (mol%)` or `NaCl`
    SUBSTANCE = auto()  # any other name with a unit such as wt%
    TEMPERATURE = auto()
    PRESSURE = auto()
    SERIAL = auto()  # it names or numbers the rows
    LABEL = auto()
    FRACTION = auto()  # a phase's share of its sample
    IN_PHASE = auto()  # a component's amount in one phase
    RESULT = auto()  # a property, an uncertainty or a note: never an axis unless it is asked for
    OTHER = auto()


AMOUNTS = (Kind.ELEMENT, Kind.SYMBOL, Kind.FORMULA, Kind.SUBSTANCE)


@dataclass(frozen=True)
class Header:
    text: str
    name: str  # without the unit
    unit: str
    kind: Kind
    substance: str = ""  # what it is an amount of, if it can be one
    variant: str = ""  # which amount: `nominal`, `eds`

    @property
    def aliases(self) -> tuple[str, ...]:
        """What an option may call the column, the most exact first."""
        short = {Kind.TEMPERATURE: ("T", "temp", "temperature"), Kind.PRESSURE: ("P", "pressure")}.get(
            self.kind, ()
        )
        return tuple(
            filter(
                None, (self.text, self.name, self.substance, self.substance and f"x_{self.substance}", *short)
            )
        )


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![a-z])(?:{pattern})(?![a-z])", re.IGNORECASE)


_PREFIXED = re.compile(
    r"(?P<prefix>[xw])(?P<percent>%?)(?:_(?P<a>.+)| ?[(\[](?:\*,)?(?P<b>[^)\]]+)[)\]]| (?P<c>\w+))",
    re.IGNORECASE,
)
_BRACKETS = re.compile(r"(?P<name>.+?)[ _,]*[(\[](?P<unit>(?:[^()\[\]]|\([^()]*\))*)[)\]]")
_SUFFIX = re.compile(
    r"(?P<name>.+?)(?: in | ?/ ?|, ?|[ _]|(?=[°℃]))(?P<unit>(?:deg(?:rees?)?\.?[ _])?[^ _/,]+)"
)
_PLAIN_UNIT = re.compile(r"h|hrs?|hours|min|s|sec|days|[mμµun]?M|[mk]?g|[mμµun]m|k?Oe|m?T|k?V")
_SERIAL = re.compile(
    r"unnamed.*|column \d+|#|n[or]\.?|number|index|row|actions|seed|name|code|(sample|run|entry|exp"
    r"|experiment|specimen|alloy|batch|heat|lot|ingot|couple|tie.?line)?"
    r"[ _]?(id|n[or]\.?|number|name|code|#)?",
    re.IGNORECASE,
)
_LABEL = re.compile(
    r"phases?(\(s\))?|phase[ _]?\d"
    r"|(main|major|minor|primary|secondary|second|third|\d(st|nd|rd|th))[ _]phases?",
    re.IGNORECASE,
)
_FRACTION = re.compile(r"(of)?(phase)?(area)?|phase(amount|share)|amount")
_TEMPERATURE = re.compile(
    r"(?i:t|temp\.?)|(?:T|Temp)[_ -]\w[\w .-]*|.*(?<![a-zA-Z])(?i:temp|temperatur[ea]?)(?![a-z]).*"
)
_ASIDE = (
    r"err(or)?s?|sd|std|stdev|e\.?s\.?d|dev(iation)?|unc(ertainty)?|σ|±"
    r"|notes?|comments?|remarks?|date|year|stamp|doi"
)
_RESULT = _words(
    rf"^(?:{_ASIDE})|(?:{_ASIDE})\.?$|hardness|h[vb]\d*$|hrc|(tensile|yield)[ _]strength|uts|modulus"
    r"|elongation|porosity|probability|predicted|lattice|rwp|gof"
    r"|^(total|sum|yield|strength|conversion|ref|reference|sigma)$"
)
# A temperature or an amount with one of these in its name was measured, not set.
_OUTCOME = _words(
    r"liquidus|solidus|solvus|melting|curie|onset|peak|transition|undercooling|t[ _]?(c|m|g|n|liq|sol)|[Δd]T"
    r"|total|sum|loss|gain|yield"
)
_VARIANT = _words(
    r"nom(inal|\.)?|target|aim|planned|design(ed)?|weighed|eds|edx|edax|wds|epma|icp|oes|xrf|xps|meas(ured|\.)?"
    r"|actual|analy[sz]ed|real|exp(erimental)?|overall|bulk"
)
_FILLER = _words(r"content|conc(entration|\.)?|amount|composition|of|in$")
# Symbols that also stand for pressure, a count, a Curie point, Reynolds' number and so on.
_ALSO_QUANTITY = re.compile("[A-Za-z]|Tc|Tm|Tb|Ra|Re|RH|Pr|Sr|Hf")
# East Asian keyboards type full-width letters, brackets and percent signs.
_NARROW = {0xFEE0 + code: code for code in range(0x21, 0x7F)} | str.maketrans("【】〔〕", "[][]")


def key(text: object) -> str:
    """Text without case, spacing or underscores."""
    return re.sub("[ _]", "", tidy(text)).casefold()


def is_unit(text: str) -> bool:
    """Whether a cell holds only a unit, as in the second row of a header."""
    bare = text.strip(" _,/:()[]")
    if bare.capitalize() in elements() and text == bare != "K":
        return False
    unit = units.respell(bare)
    known = (
        unit in units.DEGREES or units.amount(unit) or units.is_pressure(unit) or _PLAIN_UNIT.fullmatch(unit)
    )
    return bool(known or (re.fullmatch(r"[(\[].*[)\]]", text) and bare not in elements()))


@lru_cache(maxsize=4096)
def parse_header(text: str) -> Header:
    name, unit = _split_unit(text[:200].translate(_NARROW))
    share = units.amount(unit)
    if _LABEL.fullmatch(name) and "frac" not in text.lower():
        return Header(text, name, unit if share else "", Kind.LABEL)
    if (share or not unit) and _FRACTION.fullmatch(key(name)):
        return Header(text, text, unit, Kind.FRACTION)
    if _SERIAL.fullmatch(name):
        return Header(text, name, unit, Kind.SERIAL)
    if (share or not unit) and (found := _as_amount(text, name, unit)):
        return found
    if name[:6].lower() == "phase_" and name[6:] in elements():
        return Header(text, name, unit, Kind.IN_PHASE, name[6:])
    named = _TEMPERATURE.fullmatch(name)
    is_temperature = (
        (named and not unit) or unit == "K" or (unit in units.DEGREES and (named or not text.isascii()))
    )
    if _RESULT.search(name) or (is_temperature and _OUTCOME.search(name)):
        kind = Kind.RESULT
    elif is_temperature:
        kind = Kind.TEMPERATURE
    elif _words("pressure").search(name) or (name in ("P", "p") and units.is_pressure(unit)):
        kind = Kind.PRESSURE
    else:
        kind = Kind.OTHER
        # `C` and `F` are degrees only beside a temperature.
        unit = unit.lstrip("°") if text.isascii() and not re.search("(?i)deg|celsius", text) else unit
        kind = Kind.TEMPERATURE if unit in units.DEGREES else kind
    return Header(text, name, unit, kind)


def variant_of(text: str) -> str:
    """The words that say which amount is meant, such as `nominal` or `eds`."""
    return " ".join(word[0].lower() for word in _VARIANT.finditer(text))


def qualifier_of(group: str) -> str:
    """What a group's header says besides its unit and which amount is meant: `Phase 1`, or `FCC`."""
    name = _FILLER.sub("", _VARIANT.sub("", re.sub("(?i)compositions|chemical", "", _split_unit(group)[0])))
    return "" if _SERIAL.fullmatch(name := tidy(name).strip(" _,/:-()")) else name


def looks_like_temperature(header: Header) -> bool:
    """Whether the name is a temperature's, whatever the unit."""
    return (
        header.name != "t" and _TEMPERATURE.fullmatch(header.name) is not None and header.kind is Kind.OTHER
    )


def _split_unit(text: str) -> tuple[str, str]:
    text = re.sub(r" ?[(\[](-|1|a\.u\.)[)\]]$", "", text)
    if (prefixed := _PREFIXED.fullmatch(text)) and prefixed["percent"] and prefixed["b"]:
        return text.replace("%", "", 1), "%"
    matches = [m for m in units.AMOUNT.finditer(text.replace("_", " ")) if m[0].lower() != "at" or m.start()]
    if matches:
        best = max(matches, key=lambda found: bool(units.Amount.matched(found).basis))
        name = text
        for own in reversed(matches):
            name = name[: own.start()] + name[own.end() :]
        name = name.removesuffix(")") if name.count(")") > name.count("(") else name
        name = re.sub(r"[(\[][ ,%]*[)\]]|\((?=[^)]*$)|,\s*(?=\))|(?<=\()\s*,", "", name).strip(" _,/:-")
        amount = units.Amount.matched(best)
        if others := [units.Amount.matched(m).share for m in matches if m is not best]:
            amount = amount._replace(share=others[0] or amount.share)
        return name, str(amount)
    if _PREFIXED.fullmatch(text) and not is_unit(text[1:].strip(" _()[]")) or elements_in(text):
        return text, ""
    if (match := _BRACKETS.fullmatch(text)) and not (
        _VARIANT.fullmatch(match["unit"]) or _LABEL.fullmatch(text)
    ):
        return match["name"], units.respell(match["unit"])
    if match := _SUFFIX.fullmatch(text):
        unit = units.respell(match["unit"])
        is_degree = unit in units.DEGREES and (
            _TEMPERATURE.fullmatch(match["name"]) or not match["unit"].isalpha()
        )
        is_known = is_degree or units.is_pressure(unit) or _PLAIN_UNIT.fullmatch(unit)
        # T_c is a Curie point, and T_C is in Celsius.
        if is_known and not re.fullmatch("T_[a-z]", text):
            return match["name"], unit
    return text, ""


def _as_amount(text: str, name: str, unit: str) -> Header | None:
    """The header of a component's amount, if it can be one."""
    share = units.amount(unit) or units.Amount("", "")
    variant = variant_of(name)
    bare = _FILLER.sub("", _VARIANT.sub("", name))
    bare = re.sub(r"[(\[][ ,]*[)\]]", "", tidy(bare)).strip(" _,/:-")
    if match := re.fullmatch(r"phase[ _](.+)", bare, re.IGNORECASE):
        # `phase_Al_sd` and `phase_count` are no amounts.
        own = parse_header(match[1])
        is_amount = own.substance and not _RESULT.search(match[1])
        return Header(text, name, unit or own.unit, Kind.IN_PHASE, own.substance) if is_amount else None
    marked = False
    if match := _PREFIXED.fullmatch(bare):
        inner, by_weight = match["a"] or match["b"] or match["c"], match["prefix"] in "wW"
        if inner.capitalize() in elements() or elements_in(inner) or (match["a"] and not by_weight):
            bare, marked = inner, True
            unit = str(share._replace(basis=share.basis or ("wt" if by_weight else "at")))
    elif bare[:1] in ("x", "w") and bare[1:] in elements():
        unit = str(share._replace(basis=share.basis or {"x": "at", "w": "wt"}[bare[0]]))
        bare, marked = bare[1:], True
    by_name = {own: symbol for symbol, own in elements().items()} | {"aluminium": "Al", "sulphur": "S"}
    if unit and bare.lower() in by_name:
        bare = by_name[bare.lower()]
    if bare.capitalize() in elements():
        is_sure = unit or variant or bare != name or not _ALSO_QUANTITY.fullmatch(bare)
        is_sure = is_sure and not (
            bare == "RH" or (bare.islower() and len(bare) == 1 and not (marked or share.basis))
        )
        return Header(text, name, unit, Kind.ELEMENT if is_sure else Kind.SYMBOL, bare.capitalize(), variant)
    if marked:
        return Header(text, name, unit, Kind.ELEMENT, bare, variant)
    if not bare or _RESULT.search(bare) or _OUTCOME.search(bare):
        return None
    # Capitals alone, as in HV or P1, are seldom a formula.
    if elements_in(bare) and (share.basis or re.search(r"[a-z]|\d[A-Z]|[A-Z]{2}\d", bare)):
        return Header(text, name, unit, Kind.FORMULA, bare, variant)
    return Header(text, name, unit, Kind.SUBSTANCE, bare, variant) if share.basis else None
