"""Units, as people write them, and conversion between them by Pint.

A unit is a string. An amount's unit is a basis (`at`, `wt`, `vol`) and a share (`%`, `ppm`, `fraction`,
`ratio`), either of which may be unstated: `at%`, `wt ppm`, `fraction`, `wt`.
"""

import re
from functools import cache, lru_cache
from typing import Any, NamedTuple

import numpy as np
lazy import pint

# What a whole composition comes to in each share.
WHOLES = {"%": 100.0, "‰": 1e3, "ppm": 1e6, "ppb": 1e9, "fraction": 1.0, "ratio": 1.0}
DEGREES = {"K": "kelvin", "°C": "degC", "°F": "degF"}

_BASIS = r"at|atom|atomic|mol|mole|molar|wt|weight|mass|vol|volume"
AMOUNT = re.compile(
    rf"(?<![a-z])(?:(?:(?P<basis>{_BASIS})[ .-]*)?"
    r"(?P<share>%|‰|pct\b|percent(?:age)?\b|per cent\b|fraction\b|frac\b\.?|pp[mb](?=[wav]?\b))"
    rf"(?:[ (]*(?:by )?(?P<after>{_BASIS}|w/w|v/v|(?<=pp[mb])[wav])\b\.?(?:(?<=\(w/w)\)|(?<=\(v/v)\))?)?"
    rf"|(?P<of>{_BASIS})[ .-]*(?P<ratio>ratio|parts)\b"
    r"|(?P<same>mole?/mole?|g/g|kg/kg|w/w|v/v)\b|(?P<short>[aw])/o\b|(?P<bare>wt|at)\.?(?=[)\]]?$))"
    r"|(?<=[a-z])(?P<glued>%)",
    re.IGNORECASE,
)
# Whatever stands before the letter is a degree sign: `˚`, `º`, or one that another code page has garbled.
DEGREE_SIGN = r"[^\x00-\x7fµμΔ]{1,3}|\?"
_DEGREE = re.compile(
    rf"(?:{DEGREE_SIGN}|(?i:deg(?:rees?)?\.?)|o(?=[CF]))?[ _]?((?i:k|kelvin|c|celsius|f|fahrenheit))"
)
_PRESSURE = re.compile(r"(?i:[hkmg]?pa|[mkg]?bar|atm|m?torr|psi|mmhg)")
_QUANTITY = re.compile(r"\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*(\D.{0,19})?", re.IGNORECASE)
# Units of one kind whose round numbers differ, the likeliest first.
_FAMILIES = (tuple(DEGREES), ("h", "min", "s"), ("Pa", "atm", "torr", "psi"))


class Amount(NamedTuple):
    basis: str
    share: str

    def __str__(self) -> str:
        return f"{self.basis}{' ' * (self.share != '%')}{self.share}".strip()

    @classmethod
    def matched(cls, match: re.Match[str]) -> Amount:
        basis = next(filter(None, match.group("basis", "after", "of", "same", "short", "bare")), "").lower()
        basis = basis and ("vol" if basis[0] == "v" else "at" if basis.startswith(("a", "mol")) else "wt")
        share = (match["share"] or match["glued"] or "%" * bool(match["short"])).lower()
        if match["ratio"] or match["same"] or share.startswith("frac"):
            return cls(basis, "ratio" if match["ratio"] else "fraction")
        return cls(basis, share if not share or share in WHOLES else "%")


@lru_cache(maxsize=1024)
def amount(unit: str) -> Amount | None:
    """The basis and the share, if `unit` is that of an amount."""
    match = AMOUNT.fullmatch(unit.replace("_", " "))
    return Amount("vol", "") if unit == "vol" else match and Amount.matched(match)


def whole(unit: str) -> float:
    """What a whole composition comes to in an amount's unit: 100 in `wt%`, and 1 if it states no share."""
    return WHOLES.get(found.share, 1.0) if (found := amount(unit)) else 1.0


@lru_cache(maxsize=1024)
def respell(text: str) -> str:
    """One spelling for each unit that has many: `at%`, `°C`, `GPa`. Any other is left as it is."""
    text = text.replace("℃", "°C").replace("℉", "°F").strip(" _,/:()[]")
    if found := amount(text):
        return str(found)
    if match := _DEGREE.fullmatch(text):
        return {"k": "K", "c": "°C", "f": "°F"}[match[1][0].lower()]
    if _PRESSURE.fullmatch(text) and text != "mPa":
        return re.sub("^[mg](?=Pa)", lambda m: m[0].upper(), text.lower().replace("pa", "Pa")).replace(
            "hg", "Hg"
        )
    return text


def is_pressure(unit: str) -> bool:
    return _PRESSURE.fullmatch(unit) is not None


@cache
def _registry() -> Any:
    return pint.UnitRegistry()


@lru_cache(maxsize=1024)
def _parsed(unit: str) -> Any:
    if found := amount(unit):
        return None if found.share in ("", "ratio") else _registry().Quantity(1 / WHOLES[found.share])
    # Pint evaluates what it parses, so only short products of names and small powers reach it.
    if not re.fullmatch(
        r"(?:[^\W\d]|°){1,20}(?:\^?-?\d)?(?:[ /*·](?:[^\W\d]|°){1,20}(?:\^?-?\d)?){0,4}", unit
    ):
        return None
    try:
        return _registry().Quantity(1.0, DEGREES.get(unit) or re.sub(r"(?<=[a-zA-Z])(-?\d)", r"^\1", unit))
    except Exception:  # Pint has no one error for text that is no unit
        return None


def is_known(unit: str) -> bool:
    return unit in DEGREES or amount(unit) is not None or is_pressure(unit) or _parsed(unit) is not None


def convert(values: Any, source: str, target: str, *, difference: bool = False) -> Any:
    """`values` in the unit `target`. Raises ValueError if the two do not convert.

    A `difference`, such as a step, leaves out the offset between two temperature scales.
    """
    if source == target:
        return values
    one, other = amount(source), amount(target)
    if one and other and (not (one.basis and other.basis) or one.basis == other.basis):
        if one.share == other.share or not (one.share and other.share):
            return values
        return values * WHOLES[other.share] / WHOLES[one.share]
    scale, offset = _line(source, target)
    return values * scale + offset * (not difference)


@lru_cache(maxsize=1024)
def _line(source: str, target: str) -> tuple[float, float]:
    one, other = _parsed(source), _parsed(target)
    if (
        one is None
        or other is None
        or (amount(source) and amount(target))
        or not one.is_compatible_with(other)
    ):
        raise ValueError(f"{source} cannot be converted to {target or 'a number without a unit'}")
    zero, far = _registry().Quantity(np.array([0, 1e6]) * one.m, one.u).m_as(other.u) / other.m
    return float(f"{(far - zero) / 1e6:.14g}"), float(f"{zero:.14g}")


def quantity(text: object) -> tuple[float, str]:
    """The number and the unit in an option, such as `527 °C`. Raises ValueError if it is no such thing."""
    match = _QUANTITY.fullmatch(str(text).strip().replace("−", "-"))
    if not match or not abs(value := float(match[1])) < 1e100:
        raise ValueError(f"{text!r} is not a number")
    return value, respell(match[2] or "")


def significant(values: np.ndarray, digits: int) -> np.ndarray:
    """`values` rounded to that many digits, which also clears what a conversion leaves in the last ones."""
    size = np.abs(values)
    places = digits - 1 - np.floor(np.log10(np.where((size > 1e-200) & (size < 1e200), size, 1)))
    power = 10.0 ** np.abs(places)
    return np.where(places >= 0, np.rint(values * power) / power, np.rint(values / power) * power)


def roundest(values: np.ndarray, unit: str) -> str:
    """The unit of this kind in which `values` were most likely set, such as °C for 773.15 K.

    A grid that is round in that unit is the same whichever unit a table is written in.
    """
    if not unit or amount(unit):
        return unit
    known = (family for family in _FAMILIES if unit in family or (family[0] == "Pa" and is_pressure(unit)))
    family = next(known, None) or (_FAMILIES[1] if re.fullmatch("sec|(h|hour|hr|min|d|day)s?", unit) else ())
    digits = {}
    for other in family:
        own = significant(convert(values, unit, other), 10)
        digits[other] = next(n for n in range(4, 11) if np.allclose(significant(own, n), own, 1e-11, 0))
        if digits[other] == 4:
            break
    return min(digits, key=lambda other: digits[other], default=unit)
