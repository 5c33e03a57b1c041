"""Match the phase names that people write to those of a database."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from jaxphase.calphad.predictions import Prediction
from jaxphase.errors import InputError
from jaxphase.samples.labels import join_phases, phases_of
from jaxphase.samples.options import Settings, assignments

_USUAL = {"L": "LIQUID", "LIQ": "LIQUID", "MELT": "LIQUID", "FCC": "FCCA1", "BCC": "BCCA2", "DIA": "DIAMOND"}


@dataclass(frozen=True)
class Matched:
    """Measured and calculated labels in one vocabulary: the user's, wherever it names a phase one way."""

    measured: np.ndarray
    calculated: np.ndarray
    names: dict[str, list[str]]  # each of the user's phases, and the database's phases that it stands for
    unmatched: list[str]
    notes: list[str]
    to_ours: dict[str, str]  # how the calculated phases were renamed
    to_theirs: dict[str, str]  # and the measured ones


def match_phases(
    calculated: Prediction,
    measured: Sequence[str],
    phase_map: Settings = None,
) -> Matched:
    """Match by `phase_map` (`alpha=FCC_A1`), then by name, structure, formula or terminal element.

    A name with no match, or with several, stays a phase of its own and is reported in `notes`.
    """
    theirs, ours = _phases(calculated.labels), _phases(measured)
    names: dict[str, list[str]] = defaultdict(list)
    for own, other in assignments(phase_map, "--phase-map"):
        found = _candidates(other, theirs, calculated.terminal)
        if len(found) != 1:
            raise InputError(
                f"--phase-map {own}={other}: {calculated.database} has no one phase {other!r} here. "
                f"Use one of: {', '.join(theirs)}."
            )
        names[
            next(
                (
                    name
                    for name in ours
                    if name.casefold() == own.casefold() and (name == own or own not in ours)
                ),
                own,
            )
        ] += found
    options = {own: _candidates(own, theirs, calculated.terminal) for own in ours if own not in names}
    names.update({own: found for own, found in options.items() if len(found) == 1})
    free = [name for name in theirs if not any(name in found for found in names.values())]
    unmatched, notes = [], []
    for own, found in options.items():
        if len(found) > 1 and len(left := [name for name in found if name in free]) == 1:
            names[own] = left
        elif len(found) != 1:
            unmatched.append(own)
            cause = f"could be {' or '.join(found)} of" if found else "matches no stable phase of"
            notes.append(
                f"{own!r} {cause} {calculated.database}, so it counts as a phase of its own. To match it, "
                f"give --phase-map {own}=NAME, with one of: {', '.join(found or free or theirs)}."
            )

    to_ours, to_theirs = {}, {}
    for other in theirs:
        owners = [own for own, found in names.items() if other in found]
        if len(owners) == 1:
            to_ours[other] = owners[0]
        elif owners:
            to_theirs.update(dict.fromkeys(owners, other))
            notes.append(f"{' and '.join(owners)} are one phase in {calculated.database}, shown as {other}.")
    return Matched(
        _renamed(measured, to_theirs),
        _renamed(calculated.labels, to_ours),
        dict(names),
        unmatched,
        notes,
        to_ours,
        to_theirs,
    )


def _phases(labels: Iterable[str]) -> list[str]:
    return sorted({phase for label in set(labels) if label for phase in phases_of(label)})


def _renamed(labels: Iterable[str], names: dict[str, str]) -> np.ndarray:
    new = {label: join_phases([names.get(p, p) for p in phases_of(label)]) for label in set(labels)}
    return np.array([new[label] for label in labels], object)


def _spelled(name: str) -> str:
    """Upper-case letters and digits, with Greek letters and primes written out."""
    text = re.sub("['′’]", "PRIME", unicodedata.normalize("NFKC", name))
    text = re.sub("[α-ω]", lambda letter: unicodedata.name(letter[0]).split()[-1], text.lower())
    return re.sub("[^A-Z0-9]", "", text.upper())


def database_name(name: str) -> str:
    """A phase's name as a database could have it."""
    spelled = "_".join(filter(None, map(_spelled, re.split(r"[_\s-]", name)))) or "PHASE"
    return "LIQUID" if _USUAL.get(spelled) == "LIQUID" else spelled


def _candidates(own: str, theirs: list[str], terminal: dict[str, str]) -> list[str]:
    """The database's phases that fit `own` by the first rule that any fits."""
    spelled = _spelled(own)
    usual = _USUAL.get(spelled, spelled)
    parts = re.findall(r"[A-Z][a-z]?\d*", unicodedata.normalize("NFKC", own))
    formulas = {"".join(order).upper() for order in permutations(parts)} if len(parts) < 5 else set()
    formulas = {formula for formula in formulas if len(formula) == len(spelled)}
    element = {phase for name, phase in terminal.items() if spelled in (name.upper(), f"{name.upper()}SS")}
    for fits in (
        lambda other: _spelled(other) == spelled,
        lambda other: _spelled(other) == usual,
        lambda other: other in element,
        lambda other: bool({spelled, usual, *formulas} & set(re.split(r"[\W_]+", other))),
        lambda other: sorted(map(_spelled, re.split(r"[\W_]+", own))) == sorted(other.split("_")),
    ):
        if found := list(filter(fits, theirs)):
            # FCC_L12 is the usual one, where a second ordering of that kind is FCC_L12_AU3CU.
            return [name for name in found if not any(name.startswith(f"{other}_") for other in found)]
    return []
