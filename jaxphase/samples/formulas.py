"""Elements and chemical formulas, and their masses."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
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


def molar_volume(name: str) -> float | None:
    """About the cm³/mol of an element or a formula, from its elements' own; None for any other name."""
    atoms = _atoms(name)
    found = [periodictable.elements.symbol(symbol) for symbol in atoms]
    return sum(atoms[e.symbol] * (e.mass / e.density if e.density else 12) for e in found) or None


def _atoms(name: str) -> dict[str, float]:
    if molar_mass(name) is None:
        return {}
    atoms = periodictable.formula(unicodedata.normalize("NFKC", name)).atoms
    return {element.symbol: count for element, count in atoms.items()}


class Spelt(NamedTuple):
    """The mole fractions that a phase's name spells. Unless `exact`, it only lists the components."""

    composition: np.ndarray
    exact: bool


@lru_cache(maxsize=4096)
def spelt_composition(name: str, components: tuple[str, ...]) -> Spelt | None:
    """What `Mg2Si`, `(Al)`, `β-Ti`, a database's `CUMG2`, or `YBa2Cu3O7-δ` among oxides, is made of."""
    parts = [_atoms(component) for component in components]
    symbols = sorted(set().union(*parts), key=lambda symbol: (-len(symbol), symbol))
    if name in components:
        return Spelt(np.eye(len(components))[components.index(name)], True)
    if not all(parts):
        return None
    # An element of every component, such as the oxygen of oxides, may vary.
    shared = {symbol for symbol in symbols if all(symbol in part for part in parts)}
    counted = [symbol for symbol in symbols if symbol not in shared]
    counted = counted if len(counted) >= len(parts) else symbols
    matrix = np.array([[part.get(symbol, 0) for part in parts] for symbol in counted], float)
    capitals = re.compile(rf"({'|'.join(symbols).upper()})(\d*)")
    words = re.split(r"[\s_±+-]", unicodedata.normalize("NFKC", name))
    for word in (re.sub(r"^\(([^()]*)\)$", r"\1", word) for word in words):
        atoms, exact = _atoms(word), True
        if word.isupper() and not capitals.sub("", word) and not (atoms and atoms.keys() <= set(symbols)):
            atoms = _atoms(capitals.sub(lambda term: term[1].capitalize() + term[2], word))
            exact = len(words) == 1 or len(atoms) == 1 or not word.isalpha()
        # B2 and C14 are structures.
        if atoms and atoms.keys() <= set(symbols) and not re.fullmatch(r"[A-E]\d+", word):
            wanted = np.array([atoms.get(symbol, 0) for symbol in counted])
            moles = np.linalg.lstsq(matrix, wanted)[0].round(9)
            if wanted.any() and (moles >= 0).all() and np.allclose(matrix @ moles, wanted, atol=1e-6):
                return Spelt(moles / moles.sum() + 0.0, exact)
    return None
