"""The phases in a typed label, and which spellings are one phase."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from jaxphase.samples.formulas import elements_in
from jaxphase.samples.labels import INNER_PLUS, STRUCTURE
from jaxphase.tables import cells

_OUTSIDE = r"(?![^()\[\]]*[)\]])"  # not within brackets, as the comma of (Fe,Ni)3Al is
_SEPARATOR = re.compile(
    rf"(?:[+;&|\n、]|(?<!\d),|,(?!\d+ ?%)|\s[/\\–—-]\s|\s/|/\s|\s(?:and|with|plus|und|w/)\s){_OUTSIDE}",
    re.IGNORECASE,
)
_SHARE = re.compile(
    r"[(\[]?\s*(?:[~≈<>≤≥]|ca\.?|approx\.?)?\s*(?<![\w.'])(?P<share>\d+(?:[.,]\d+)?)(?:\s*(?:±|-|–)\s*[\d.,]+|\(\d+\))?\s*"
    r"(?:(?:wt|at|vol|mol|mass)\.?[ -]?)?%(?: ?(?:wt|at|vol|mol))?\s*[)\]]?",
    re.IGNORECASE,
)
_HOW_MUCH = (
    r"traces?|tr\.?|minor(?:ity)?|major(?:ity)?|main(?:ly)?|mostly|some|(?:very |a )?little|few|weak"
    r"|strong|faint|only|small|impurity|impurities|residual|matrix|primary|secondary|precipitates?|ppts?\.?|dominant|pure"
    r"|single[ -]phase|possibl[ey]|probabl[ey]"
)
_SOLUTION = r"ss|s\.s\.?|solid[ -]solutions?"
_QUALIFIER = re.compile(
    rf"\s*[(\[](?:(?:{_HOW_MUCH}|{_SOLUTION}|\?)(?: amounts?| phase)?(?:,? )?)+[)\]]"
    r"|\s*\((?:no|without) [^()]*\)"
    rf"|^(?:(?:{_HOW_MUCH})(?: amounts?)?(?: of)?\s+)+(?!phase$)|(?:[\s_-]+(?:{_HOW_MUCH}|{_SOLUTION}))+$"
    r"|(?:(?<=[)\dα-ω])|(?<=[fb]cc)|(?<=hcp))ss$|(?<=\S)\s*[?*]+$",
    re.IGNORECASE,
)
_COPY = re.compile(r"(?<=\w)\s*#\s*\d+\s*$")
_SPACE_GROUP = re.compile(r"[PIFCRAB] ?-?[2346][\d_() ]{0,3}/[mnabcd].*")
_GREEK = {
    unicodedata.name(chr(c)).split()[-1].lower().replace("lamda", "lambda"): chr(c)
    for c in range(0x3B1, 0x3CA)
}
# Capitals that spell a formula of these, as CO and NO do, are not taken for Co and No.
_LIGHT = {"H", "C", "N", "O", "F", "S"}


class Mention(NamedTuple):
    """One phase in a label, and its share from 0 to 1 if that is given."""

    name: str
    share: float | None = None


def split_label(text: str, known: Collection[str] = ()) -> list[Mention]:
    """The phases that `text` lists, without their qualifiers.

    `known` holds the identities of the table's other phases, which show what a bare `/` or a space parts.
    """
    text = "\n".join(cells.tidy(line.replace("⁺", "\1")) for line in text[:500].strip().splitlines())
    text = re.sub(r"\s*\((?:\+\s*|with\s+)([^()]*)\)", r" + \1", text)

    def keep(match: re.Match[str]) -> str:
        # A δ that the table has as a phase is no excess of oxygen, and FCC+ is no ion.
        before, after = re.split(r"[\s+]", text[: match.start()])[-1], text[match.end() :]
        is_ion = not after[:1].isalnum() and not re.match(r"[^()\[\]]*[)\]]", after)
        if is_ion:
            return (
                "\1"
                if elements_in(before)
                and not STRUCTURE.fullmatch(before)
                and len(elements_in(before)) < 3
                and not after.startswith("+ ")
                else "+"
            )
        return "+" if re.match(r"δ(?![A-Z])", after) and "δ" in known else "\1"

    mentions: list[Mention] = []
    plain: Counter[str] = Counter()
    for part in _SEPARATOR.split(INNER_PLUS.sub(keep, text)):
        share = _SHARE.search(part)
        typed = _SHARE.sub(" ", part).strip(" :=" if share else " ")
        for piece in _pieces(typed, known):
            name = _COPY.sub("", _QUALIFIER.sub("", piece).strip() or piece).replace("\1", "+")
            amount = float(share["share"].replace(",", ".")) / 100 if share else None
            # `α + α` is a miscibility gap, but `primary α + α` is one phase.
            is_repeat = any(identity(name) == identity(old.name) for old in mentions)
            is_plain = not _QUALIFIER.search(piece)
            if (
                name
                and (amount != 0 or "<" in part)
                and (not is_repeat or (is_plain and plain[identity(name)]))
            ):
                mentions.append(Mention(name, amount))
            plain[identity(name)] += is_plain
        if share and not typed and mentions:
            mentions[-1] = mentions[-1]._replace(share=float(share["share"].replace(",", ".")) / 100)
    return mentions


def _pieces(text: str, known: Collection[str]) -> list[str]:
    """`FCC/BCC` and `FCC BCC` as two phases; but not `P63/m`, `O/W` or `Ice Ih`."""

    def is_phase(name: str) -> bool:
        return identity(_QUALIFIER.sub("", name)) in known

    slashed = re.split(f"/{_OUTSIDE}", text)
    is_list = len(slashed) > 1 and not (_SPACE_GROUP.match(text) or re.search(r"\d/\d(?!\d*[A-Z])", text))
    if is_list and (
        any(map(is_phase, slashed)) or all(STRUCTURE.fullmatch(p) or len(elements_in(p)) > 1 for p in slashed)
    ):
        return list(map(str.strip, slashed))
    words = text.split()
    return words if len(words) > 1 and all(map(is_phase, words)) else [text]


def identity(name: str) -> str:
    """What all spellings of one phase have in common. Case is folded only where it cannot matter."""
    name = re.sub(r"^\(([^()]*)\)$", r"\1", re.sub("[′’‘`´]", "'", name).replace('"', "''").removesuffix("."))
    name = re.sub("[‐‑–−]", "-", re.sub(r"(?<=\S)[ -]phase$|[ _]", "", name))
    if (spelt := name.rstrip("'")).lower() in _GREEK:
        return _GREEK[spelt.lower()] + name[len(spelt) :]
    if (
        len(spelt) == 1
        and spelt not in "lL"
        or (name.isupper() and _LIGHT >= set(elements_in(name)) != set())
    ):
        return name
    return "".join(letter.lower() if letter.isascii() else letter for letter in name)
