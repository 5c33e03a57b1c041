"""The sample record with patterns in; the same record with a label and a confidence for each pattern out."""

from dataclasses import dataclass, replace

import jax
import numpy as np

from jaxphase.diffraction.calls import Calls
from jaxphase.diffraction.fields import CHOICES, number_fields
from jaxphase.diffraction.mixtures import Mixtures
from jaxphase.diffraction.naming import most_telling
from jaxphase.diffraction.peaks import count_peaks
from jaxphase.diffraction.phases import call_phases, weigh
from jaxphase.diffraction.regions import find_regions, name_regions
from jaxphase.diffraction.search import final_phases, first_phases, resumed_phases
from jaxphase.diffraction.signals import Binned, Library, bin_scans
from jaxphase.geometry.coordinates import spans
from jaxphase.samples.labels import join_phases, phases_of
from jaxphase.samples.order import row_order, standard_form
from jaxphase.samples.patterns import Patterns
from jaxphase.samples.reading import listing
from jaxphase.samples.record import Samples

MAX_PATTERNS = 3_000
NO_PEAKS = "amorphous"
# A scan is short if it spans less than this in ln q, and its typical pattern has no more peaks than this.
SHORT_SPAN, FEW_PEAKS = 0.5, 4
# It takes this many short scans to show that phases fit them because they are right, and not by being many.
ENOUGH = 80
# A pattern is unexplained if its misfit beyond noise is this share of its sum of squares, and unusual.
UNEXPLAINED, UNUSUAL = 0.03, 4.0


@dataclass(frozen=True, eq=False)
class Analysis:
    """Arrays have one row for each sample that has a pattern, in the table's order."""

    samples: Samples
    rows: np.ndarray  # those samples' positions in the record
    regions: bool  # whether fields are regions of like patterns, and not sets of phases
    names: tuple[str, ...]
    fractions: np.ndarray
    mole_fractions: np.ndarray | None
    position: np.ndarray  # (bins,) on the patterns' own axis
    profiles: np.ndarray  # (names, bins), each with a highest peak of 1
    measured: np.ndarray  # binned, and NaN where a scan does not reach
    fitted: np.ndarray
    misfit: np.ndarray  # the length of the residual, over that of the pattern above its background
    unexplained: np.ndarray  # positions in `rows`, worst first
    identify: np.ndarray  # positions in `rows`, best first
    notes: tuple[str, ...]
    learnt: tuple[np.ndarray, np.ndarray] | None = None  # ln q and the fit's profiles, to resume from


def analyse(
    samples: Samples,
    listed: Samples | None = None,
    batch: int = 5,
    *,
    regions: bool | None = None,
    substrate: bool = True,
    resume: Analysis | None = None,
    seed: int = 0,
) -> Analysis:
    """Find the phases of `samples.patterns`, name them after `samples.labels`, and label every pattern."""
    patterns = samples.patterns
    assert patterns is not None
    rows = np.flatnonzero(patterns.present)
    if len(rows) > MAX_PATTERNS:
        raise samples.error(f"{len(rows):,} patterns are over the limit of {MAX_PATTERNS:,}. Use fewer.")
    if not len(rows):
        none, flat = np.empty(0, int), np.empty((0, 0))
        return Analysis(samples, none, False, (), flat, None, none, flat, flat, flat, none, none, none, ())
    others = [samples.points[~patterns.present]]
    others += [] if listed is None else [listed.axes.translated(listed.points, samples.axes)]
    space, (points, pool) = standard_form(samples.axes.space, samples.points[rows], np.vstack(others))
    order = row_order(points, patterns.names[rows].astype(str))
    points, labels = points[order], samples.labels[rows[order]]
    pool = np.vstack([points, pool[row_order(pool)][:: 1 + len(pool) // MAX_PATTERNS]])
    pool = pool / spans(space, pool)
    points = pool[: len(rows)]
    scans = [scan for row in rows[order] if (scan := patterns.scans[row])]
    # Single precision is ample for counts, whatever the caller's setting.
    with jax.enable_x64(False):
        binned = bin_scans(
            [(patterns.log_q(position), counts) for position, counts in scans],
            points,
            substrate,
        )
        most = int(np.clip(len(space.components) + (not space.components) * 3, 2, CHOICES - 1))
        fit = None if regions else _fit_phases(binned, most, regions is not None, resume and resume.learnt)  # type: ignore[arg-type]
        signal = np.asarray(binned.library.signal)[: len(rows)]
        if fit:
            composition = samples.points[rows[order], : samples.axes.parts]
            evidence = weigh(*fit, composition)
            calls, agreement = call_phases(evidence, labels, composition, samples.axes.space.components)
            if regions := agreement < 0.6 and all(len(phases_of(label)) == 1 for label in labels):
                unnamed = call_phases(evidence, np.full(len(rows), "", object), composition, ())[0]
                calls = name_regions(
                    replace(unnamed, similarity=find_regions(binned, pool, seed).similarity), labels, signal
                )
        else:
            calls, regions = find_regions(binned, pool, seed), True
            calls = name_regions(calls, labels, signal) if any(labels) else calls

    known = labels != ""
    squares = (calls.residual**2).sum(1)
    excess = np.maximum(squares - 2 * np.asarray(binned.library.noise)[: len(rows)], 0)
    odd = excess > max(UNEXPLAINED, UNUSUAL * np.median(excess))
    confidence = np.where(known, 1, np.where(odd, 0.5, 1) * calls.probability)
    called = np.array(
        [join_phases(np.array(calls.names, object)[own]) or NO_PEAKS for own in calls.members], object
    )
    field = number_fields(calls.members)
    identify = most_telling(calls.similarity, confidence, field, known, batch)

    every_label, every_confidence = samples.labels.copy(), np.ones(len(samples))
    every_label[rows[order]], every_confidence[rows[order]] = np.where(known, labels, called), confidence
    seen = np.asarray(binned.library.seen)[: len(rows)] > 0
    shown, back = slice(seen.any(0).argmax(), seen.shape[1] - seen.any(0)[::-1].argmax()), np.argsort(order)
    measured = np.where(seen, binned.background + binned.scale[:, None] * signal, np.nan)
    profiles = calls.profiles[:, shown]
    return Analysis(
        samples=replace(samples, labels=every_label, confidence=every_confidence),
        rows=rows,
        regions=regions,  # type: ignore[arg-type]
        names=calls.names,
        fractions=calls.fractions[back],
        mole_fractions=None if calls.mole_fractions is None else calls.mole_fractions[back],
        position=patterns.position(binned.log_q[shown]),
        profiles=profiles / np.maximum(profiles.max(1, keepdims=True), 1e-20),
        measured=measured[back, shown],
        fitted=(measured - binned.scale[:, None] * calls.residual)[back, shown],
        misfit=np.sqrt(squares)[back],
        unexplained=order[np.argsort(-excess, kind="stable")[: odd.sum()]],
        identify=order[identify],
        notes=_notes(patterns, binned, calls),
        learnt=(binned.log_q, np.asarray(fit[1].profiles)) if fit else None,
    )


def _fit_phases(
    binned: Binned, most: int, insist: bool, learnt: tuple[np.ndarray, np.ndarray] | None
) -> tuple[Library, Mixtures] | None:
    """The fit; or None for short scans, unless phases explain them down to the noise, or we `insist`."""
    count, library = len(binned.scale), binned.library
    if (
        learnt
        and np.allclose(learnt[0], binned.log_q, atol=1e-6)
        and learnt[1][0].any() == binned.substrate.any()
    ):
        return resumed_phases(library, learnt[1], most)
    span = np.ptp(binned.log_q[np.asarray(library.seen).any(0)])
    peaks = np.median(count_peaks(np.asarray(library.signal)[:count] * (binned.substrate == 0)))
    doubtful = not insist and span < SHORT_SPAN and (peaks <= FEW_PEAKS or count < ENOUGH)
    if doubtful and count < ENOUGH:
        return None
    library, state = first_phases(library, binned.substrate, most)
    excess = np.asarray(state.misfit) - 2 * np.asarray(library.noise)
    return None if doubtful and np.median(excess[:count]) > 0.001 else final_phases(library, state)


def _notes(patterns: Patterns, binned: Binned, calls: Calls) -> tuple[str, ...]:
    notes = list(calls.notes)
    if len(binned.common):
        places = listing([f"{own:.4g}" for own in patterns.position(binned.log_q[binned.common])], 8)
        notes.append(
            f"Every pattern has peaks at {patterns.axis} = {places}, which are taken for the substrate's. "
            "If they are a phase's, give --no-substrate."
        )
    return tuple(notes)
