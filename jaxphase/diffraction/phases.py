"""From a fit of the patterns to each sample's phases and fractions, under the user's names if any."""

import re
from dataclasses import dataclass

import numpy as np

from jaxphase.diffraction.calls import Calls, own_names
from jaxphase.diffraction.fields import SUBSETS, field_chances, number_fields, weigh_phases, weigh_sets
from jaxphase.diffraction.lever import strengths
from jaxphase.diffraction.mixtures import Mixtures
from jaxphase.diffraction.naming import match_names
from jaxphase.diffraction.search import amounts, in_use
from jaxphase.diffraction.signals import Library
from jaxphase.runtime.padding import pad
from jaxphase.samples.formulas import spelt_composition
from jaxphase.samples.labels import phases_of

IMPOSSIBLE = -1e12
# A person sees a phase half of the time at this fraction.
FAINT = 0.02


@dataclass(frozen=True)
class Evidence:
    """For n samples, each set of the k phases that is weighed."""

    log_evidence: np.ndarray  # (n, sets)
    fractions: np.ndarray  # (n, sets, k), with zero for the phases that are not in the set
    profiles: np.ndarray  # (k, bins), of unit area
    moles: np.ndarray | None  # (k,) for each unit of diffracted intensity, but for one factor
    closeness: np.ndarray
    residual: np.ndarray


def weigh(library: Library, state: Mixtures, composition: np.ndarray) -> Evidence:
    """The evidence of a fit, with the most plentiful phase first."""
    count, most, rows = len(composition), state.phase.shape[1] - 2, in_use(state)
    area, amount = np.asarray(state.profiles).sum(1), amounts(state)
    amount[:, 0] = amount[count:] = 0
    rows = rows[np.argsort(-(amount * area).sum(0)[rows], kind="stable")]
    phase, precision, pull = map(np.asarray, weigh_phases(library, state))
    whole = (amount @ area + 1e-6)[:, None] / np.maximum(area, 1e-3)[phase] * (area[phase] > 0)
    evidence, shares = (np.asarray(a)[:count] for a in weigh_sets(precision, pull, whole))
    fractions = shares @ (phase[:count, :, None] == rows).astype(np.float32)
    possible = (SUBSETS.sum(1) <= most) & ((fractions > 0).sum(2) == SUBSETS.sum(1))
    evidence = np.where(possible, evidence, IMPOSSIBLE)
    # A pattern whose phases explain less than they leave, and no more than noise could, has none.
    explained = (amount**2).sum(1)[:count]
    blank = (
        explained < 0.3 * np.minimum(np.asarray(state.misfit), 2 * np.asarray(library.noise))[:count] + 1e-9
    )
    fractions[blank] = 0
    kept = np.argsort(-evidence, axis=1, kind="stable")[:, : min(24, possible.sum(1).max(initial=1))]
    moles = None
    if composition.shape[1] > 1:
        shift = amounts(state, state.shift) / np.asarray(library.reach)
        padded = pad(composition.astype(np.float32), len(amount))
        moles = 1 / (np.asarray(strengths(amount * (amount > 0.03), shift, padded)) * area)[rows]
    return Evidence(
        np.take_along_axis(evidence, kept, 1),
        np.take_along_axis(fractions, kept[..., None], 1),
        np.asarray(state.profiles)[rows] / area[rows, None],
        moles,
        np.asarray(library.closeness)[:count, :count],
        np.asarray(state.residual)[:count],
    )


def _shares(values: np.ndarray) -> np.ndarray:
    return values / np.maximum(values.sum(-1, keepdims=True), 1e-20)


def call_phases(
    evidence: Evidence, labels: np.ndarray, composition: np.ndarray, components: tuple[str, ...]
) -> tuple[Calls, float]:
    """The calls; and the share of the `labels`' names that the phases alone would have given."""
    rows, known = np.arange(len(labels)), labels != ""
    chance = field_chances(evidence.log_evidence, evidence.fractions > 0, evidence.closeness)
    best = chance.argmax(1)
    own = evidence.fractions[rows, best]
    theirs = sorted({name for label in labels[known] for name in phases_of(label)})
    listed = np.array([[name in phases_of(label) for name in theirs] for label in labels], bool)
    presence = np.vecmat(_shares(chance), evidence.fractions / (evidence.fractions + FAINT))
    bears, ties = np.zeros((own.shape[1], 0), bool), []  # type: ignore[var-annotated]
    if theirs:
        distance = _distances(own, composition, theirs, components)
        bears, ties = match_names(presence[known], listed[known], distance)
    # A pattern that people looked at twice, and did not name, is a fault of the fit.
    nameless = ~bears.any(1) & (presence[known].sum(0) < 1.5) & (own > 0).any(0)
    names = [*theirs, *own_names("P", nameless.sum(), theirs)]
    naming = _shares(np.c_[bears, np.eye(len(bears))[:, nameless]])
    listed = np.pad(listed.reshape(len(labels), -1), [(0, 0), (0, nameless.sum())])
    given = own @ naming > 0
    agreement = 2 * (given & listed).sum() / max(given[known].sum() + listed.sum(), 1) if theirs else 1.0

    members = evidence.fractions @ naming > 0
    log_evidence = evidence.log_evidence
    if theirs:
        log_evidence = log_evidence - 20 * (evidence.fractions.any(2) & ~members.any(2))
        members[known] = listed[known, None]
        chance = field_chances(log_evidence, members, evidence.closeness)
        # Of the sets that make the likeliest field, the one with the best evidence gives the fractions.
        best = np.where(known, best, (chance > chance.max(1, keepdims=True) - 1e-6).argmax(1))
    members, found = members[rows, best], evidence.fractions[rows, best]
    probability, notes = chance[rows, best], []
    for i, j in ties:
        probability = np.where(
            ((found[:, i] > 0) != (found[:, j] > 0)) & ~known, np.minimum(probability, 0.5), probability
        )
        notes.append(" and ".join(sorted(theirs[bears[k].argmax()] for k in (i, j))))

    # A phase that the fit does not show in a labelled sample is there in a trace.
    fractions, moles = (
        _shares((found * scale @ naming + 1e-9) * members)
        for scale in (1, 1 if evidence.moles is None else evidence.moles)
    )
    field, soft = number_fields(own > 0), own / (own + 5 * FAINT)
    similarity = soft @ soft.T + 0.15 * (field[:, None] == field)
    used = members.any(0)
    calls = Calls(
        tuple(np.array(names, object)[used]),
        members[:, used],
        probability,
        fractions[:, used],
        ((naming * own.sum(0)[:, None]).T @ evidence.profiles)[used],
        evidence.residual,
        similarity,
        None if evidence.moles is None else moles[:, used],
        (f"The labels do not yet tell these apart, so they may be swapped: {'; '.join(notes[:6])}.",)
        * bool(notes),
    )
    return calls, agreement


def _distances(
    fractions: np.ndarray, composition: np.ndarray, names: list[str], components: tuple[str, ...]
) -> np.ndarray:
    """(phases, names): how much farther each phase is than the nearest from a name that is a formula."""
    centres = _shares(fractions.T.astype(float) ** 4) @ composition
    distance = np.full((len(centres), len(names)), 0.0)
    for column, name in enumerate(names):
        # An oxide's oxygen is not among the metals of a table.
        bare = name if "O" in components else _without_oxygen(name)
        spelt = components and (spelt_composition(name, components) or spelt_composition(bare, components))
        if spelt:
            distance[:, column] = np.abs(centres - spelt.composition).sum(1) / 2
    return distance - distance.min(0)


def _without_oxygen(name: str) -> str:
    return re.sub(r"O(?![a-z])[\d.]*", "", name)
