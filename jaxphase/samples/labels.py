"""Field labels: the phases seen, joined by `+`."""

import re
from collections.abc import Iterable
from functools import lru_cache

STRUCTURE = re.compile(
    r"(fcc|bcc|hcp|bct|liq|diamond|laves|sigma|alpha|beta|gamma|[α-ω]).*|l\d?", re.IGNORECASE
)
LIQUID = re.compile(r"(liq(uid)?|melt|l)\.?[ _#]?\d?'*", re.IGNORECASE)
# The solids of a liquidus, a solidus or a solvus whose table does not name them.
UNNAMED = ("unnamed", "unnamed2")
# A plus that is part of a name: in a formula's variable amount (Li1+xTi2-xO4, La2NiO4+δ), in an ion (Fe3+),
# or within brackets.
INNER_PLUS = re.compile(
    r"(?<=\d)\+(?=\d*[xyz](?![a-z])|δ[A-Z])|(?<=[OSNHF]\d)\+(?=δ)|(?<=O\d\d)\+(?=δ)"
    r"|(?<=[\w)])\+(?=\s*(?:$|\+|\(aq\))|-)|\+(?=[^()\[\]]*[)\]])"
)


@lru_cache(maxsize=4096)
def phases_of(label: str) -> tuple[str, ...]:
    """The phases in a canonical label. A miscibility gap names its phase twice."""
    if " + " in label:
        return tuple(label.split(" + "))
    return tuple(part.replace("\0", "+") for part in INNER_PLUS.sub("\0", label).split("+"))


def join_phases(phases: Iterable[str]) -> str:
    """The canonical label of a set of phases. It has spaces where a plus could pass for part of a name."""
    names = sorted(phases, key=lambda name: (name.casefold(), name))
    return (" + " if INNER_PLUS.search("+".join(names)) else "+").join(names)


def are_phase_sets(labels: Iterable[str]) -> bool:
    """Whether the labels list phases, which can coexist, and not classes such as `glass` or `2`."""
    labels = list(labels)
    return any(len(phases_of(label)) > 1 for label in labels) or all(map(STRUCTURE.fullmatch, labels))
