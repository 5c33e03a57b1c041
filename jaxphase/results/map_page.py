"""What a phase map's page lists: why each proposal was chosen, how to weigh it out, and the measurements."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.geometry.coordinates import equilateral
from jaxphase.report.page import Listing
from jaxphase.report.typeset import phase_name
from jaxphase.samples.record import Samples

if TYPE_CHECKING:
    from jaxphase.results.phase_map import PhaseMap

# A rival field is worth a mention from this chance, and a proposal is far from any sample from this distance.
RIVAL, FAR = 0.05, 0.1


def _distances(result: PhaseMap) -> np.ndarray:
    """From each proposal to the nearest sample, in edges of the diagram."""
    pool, space = result.candidates.points, result.samples.axes.space
    samples = [own.points[own.measured] for own in (result.samples, *result.samples.published)]
    places = equilateral(space, space.warp(np.vstack([pool, *samples])))
    apart = np.linalg.norm(places[result.fitted.next, None] - places[len(pool) :], axis=2)
    return apart.min(1, initial=np.inf)


def reasons(result: PhaseMap) -> list[str]:
    """For each proposal: what is in doubt there, and how much of the map's doubt it bears on."""
    found, told = result.fitted, []
    if result.settings["strategy"] == "random":
        return ["Drawn at random."] * len(found.next)
    if not found.fields:
        return ["Nothing is measured yet, so it is spread evenly from the others."] * len(found.next)
    doubt = np.bincount(found.field + 1, 1 - found.probability, len(found.fields) + 1)
    for row, distance in zip(found.next, _distances(result), strict=True):
        field, parts = found.field[row], []
        if found.rival is not None and found.rival_probability is not None:
            chance = found.rival_probability[row]
            parts += [f"It may be {found.rival[row]} instead ({chance:.0%})."] * bool(chance >= RIVAL)
        parts += ["No sample has shown its field yet."] * bool(field < 0 or found.inferred[field])
        if distance == np.inf:
            parts.append("It tests the database.")
        elif distance >= FAR:
            parts.append(f"It lies in a gap, {distance:.0%} of the map's width from the nearest sample.")
        else:
            parts.append(f"The nearest sample is {distance:.1%} of the map's width away.")
        share = doubt[field + 1] / max(doubt.sum(), 1e-12)
        parts += [f"Its field holds {share:.0%} of the map's doubt."] * bool(share >= RIVAL and share < 0.995)
        told.append(" ".join(parts))
    return told


def _recipes(result: PhaseMap) -> Listing:
    axes, points = result.samples.axes, result.candidates.points[result.fitted.next]
    numbers = pd.DataFrame({"#": np.arange(len(points)) + 1})
    if not axes.parts:
        return Listing(numbers[:0])
    try:
        shares = axes.rebased(points, "wt")
    except InputError as fault:
        return Listing(numbers[:0], str(fault))
    grams = {f"{phase_name(name)} (g)": shares[:, i] for i, name in enumerate(axes.space.components)}
    conditions = axes.frame(points)[[column for column in axes.columns[axes.parts :] if column]]
    note = "Grams of pure starting materials, with nothing added for losses."
    note += " The table's amounts are taken to be by moles." * (not axes.basis)
    return Listing(pd.concat([numbers.assign(**grams), conditions], axis=1), note, weighed=tuple(grams))


def _phase_texts(samples: Samples) -> list[str]:
    """Of each measured sample: the compositions and fractions of its phases, as far as they were measured."""
    axes, texts = samples.axes, []
    for phases in samples.take(samples.measured).phases_in_each():
        parts = []
        for name, fraction, composition in phases:
            facts = []
            if not np.isnan(composition).all():
                amounts = (axes.to_value(i, own) for i, own in enumerate(composition))
                facts.append(" / ".join("?" if np.isnan(own) else f"{own:.3g}" for own in amounts))
            if not np.isnan(fraction):
                facts.append(f"{fraction:.0%}" if fraction else "just appearing")
            parts += [f"{name}: {', '.join(facts)}"] * bool(facts)
        texts.append("; ".join(parts))
    return texts


def _measurements(result: PhaseMap) -> Listing:
    samples, count = result.samples, len(result.labels)
    table = result.measurements(np.arange(count))
    if samples.unplaced is not None:
        table.loc[
            samples.unplaced[samples.measured],
            table.columns[1 : 1 + sum(map(bool, samples.axes.columns[: samples.axes.parts]))],
        ] = np.nan
    table = table.dropna(axis=1, how="all")
    if samples.phases is not None and any(texts := _phase_texts(samples)):
        table[f"each phase ({' / '.join(samples.axes.space.components)})"] = texts
    if len(result.doubtful):
        is_doubtful = np.isin(np.arange(count), result.doubtful)
        doubt = [
            f"{own:.0%} doubt" * bool(flag)
            for own, flag in zip(result.fitted.doubt, is_doubtful, strict=True)
        ]
        table.insert(1, "worth repeating", doubt, allow_duplicates=True)
    order = np.append(result.doubtful, np.setdiff1d(np.arange(count), result.doubtful))
    note = "Those worth repeating come first. " * bool(len(result.doubtful))
    return Listing(
        table.iloc[order], note + "Click a row to find its mark, or a mark to find its row.", order
    )


def map_listings(result: PhaseMap) -> dict[str, Listing]:
    chosen, recipes = result.shown()["Measure next"], _recipes(result)
    chosen.insert(len(chosen.columns), "why", reasons(result), allow_duplicates=True)
    lacking = f"There are no recipes. {recipes.note}" * (bool(recipes.note) and not recipes.weighed)
    return {
        "Measure next": Listing(chosen, lacking),
        "Recipes": recipes,
        "Measurements": _measurements(result),
        # The list of measurements begins with these.
        "Worth repeating": Listing(pd.DataFrame()),
    }
