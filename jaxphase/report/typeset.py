"""Names of phases as a journal sets them, in plain Unicode, and the room that they take."""

import re
import unicodedata
from functools import cache, lru_cache

lazy from matplotlib.font_manager import FontProperties, findfont, get_font
lazy from matplotlib.ft2font import LoadFlags

from jaxphase.samples.formulas import elements_in
from jaxphase.samples.labels import LIQUID, phases_of

_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho sigma tau "
    "upsilon phi chi psi omega eps"
)
_GREEK = dict(zip(_NAMES.split(), "αβγδεζηθικλμνξοπρστυφχψωε", strict=True))
_LOW = str.maketrans("0123456789+-x", "₀₁₂₃₄₅₆₇₈₉₊₋ₓ")
_WORD = re.compile(r"(?:[A-Za-zα-ω0-9()]|(?<=\d)\.(?=\d))+")
_STRUKTURBERICHT = re.compile(r"(L[12]|D[0158]|E2)(\d{1,2})")
LONGEST = 44


def _word(word: str, components: tuple[str, ...]) -> str:
    if (letter := re.fullmatch(r"([A-Za-z]+|[α-ω])(\d?)", word)) and not elements_in(word):
        greek = _GREEK.get(letter[1].lower(), letter[1] * (letter[1] in _GREEK.values()))
        if greek:
            return greek + letter[2].translate(_LOW)
    if structure := _STRUKTURBERICHT.fullmatch(word):
        return structure[1] + structure[2].translate(_LOW)
    # A database spells Cu2Mg in capitals.
    symbols = sorted((own for own in components if own.isalpha()), key=len, reverse=True)
    spelt = re.compile("|".join(symbols).upper())
    if symbols and word.isupper() and not spelt.sub("", word).strip("0123456789"):
        formula = spelt.sub(lambda term: term[0].capitalize(), word)
        word = formula if len(set(elements_in(formula))) > 1 else word
    # One letter and a number, such as B2 or S1, is a name.
    if len(set(elements_in(word))) > 1 or word in ("H2", "N2", "O2"):
        return re.sub(r"\d", lambda digit: digit[0].translate(_LOW), word)
    return word


@lru_cache(maxsize=4096)
def phase_name(name: str, components: tuple[str, ...] = ()) -> str:
    """`Mg₂Si` for `Mg2Si` or a database's `MG2SI`, `τ₁` for `tau1`, and `AlCu-θ` for `ALCU_THETA`."""
    text = _WORD.sub(lambda word: _word(word[0], components), printable(name))
    return re.sub(r"(?<=\w)_(?=[α-ω])|(?<=[α-ω₀-₉])_(?=\w)", "-", text)


def heading(header: str) -> str:
    """A column's header, with subscripts if it starts with a formula: `Y₂O₃ (mol%)`."""
    name, space, rest = header.partition(" ")
    return (_word(name, ()) if elements_in(name) else name) + space + rest


def field_parts(label: str, components: tuple[str, ...] = ()) -> list[str]:
    """The phases of a field, typeset, with any liquid first."""
    phases = sorted(phases_of(label), key=lambda name: not LIQUID.fullmatch(name))
    return [phase_name(name, components) for name in phases]


def field_name(label: str, components: tuple[str, ...] = ()) -> str:
    return " + ".join(field_parts(label, components))


def printable(text: object, limit: int = LONGEST) -> str:
    """A user's text on one line of bounded length."""
    shown = "".join(c if c.isprintable() else " " for c in str(text))
    return shown if len(shown) <= limit else shown[: limit - 1] + "…"


@cache
def _advance(character: str) -> float:
    """In ems."""
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    font = get_font(findfont(FontProperties(family=["DejaVu Sans"])))
    font.set_size(100, 72)
    glyph = font.load_glyph(font.get_char_index(ord(character)), flags=LoadFlags.NO_HINTING)
    return glyph.linearHoriAdvance / 65536 / 100


def extent(text: str, size: float) -> tuple[float, float]:
    """The width and the height, in inches, of lines of text of a size in points."""
    rows = text.split("\n")
    return max(sum(map(_advance, row)) for row in rows) * size / 72, 1.2 * len(rows) * size / 72
