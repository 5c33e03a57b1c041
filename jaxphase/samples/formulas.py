"""Elements and chemical formulas, and their masses."""

import re
import unicodedata
from functools import cache, lru_cache

lazy import periodictable

_TERM = re.compile(r"([A-Z][a-z]?)(?:\d+(?:\.\d+)?)?|\(|\)\d*")


@cache
def elements() -> dict[str, str]:
    """Names by symbol, up to californium: past it, `No`, `Ts` and the like mean something else."""
    return {element.symbol: element.name for element in periodictable.elements if 1 <= element.number <= 98}


@lru_cache(maxsize=4096)
def elements_in(name: str) -> tuple[str, ...]:
    """The elements of `Mg2Si` or `Ca(OH)₂`, or none if `name`, in its own case, is no formula."""
    name = unicodedata.normalize("NFKC", name)
    if len(name) > 60 or _TERM.sub("", name) or re.search(r"([A-Z])\1(?![a-z])", name):
        return ()
    symbols = tuple(filter(None, _TERM.findall(name)))
    return symbols if name.count("(") == name.count(")") and elements().keys() >= set(symbols) else ()


def molar_mass(name: str) -> float | None:
    """g/mol of an element or a formula, or None for any other name."""
    if not elements_in(name):
        return None
    try:
        return float(periodictable.formula(unicodedata.normalize("NFKC", name)).mass)
    except Exception:  # its parser has errors of its own
        return None
