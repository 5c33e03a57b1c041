"""Field labels: the phases seen, joined by `+`."""

import re
from collections.abc import Iterable

_STRUCTURE = re.compile(
    r"(fcc|bcc|hcp|bct|liq|diamond|laves|sigma|alpha|beta|gamma|[α-ω]).*|l\d?", re.IGNORECASE
)


def phases_of(label: str) -> tuple[str, ...]:
    """The phases in a canonical label. A miscibility gap names its phase twice."""
    return tuple(label.split("+"))


def join_phases(phases: Iterable[str]) -> str:
    """The canonical label of a set of phases."""
    return "+".join(sorted(phases, key=str.casefold))


def are_phase_sets(labels: Iterable[str]) -> bool:
    """Whether the labels list phases, which can coexist, and not classes such as `glass` or `2`."""
    labels = list(labels)
    return any("+" in label for label in labels) or all(_STRUCTURE.fullmatch(label) for label in labels)
