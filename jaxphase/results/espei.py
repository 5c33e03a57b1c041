"""The measured samples as an ESPEI dataset of phase boundaries (ZPF), from which it fits a database."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxphase.calphad.phase_matching import database_name
from jaxphase.calphad.surface import PRESSURE
from jaxphase.errors import InputError
from jaxphase.mapping.gibbs.unnamed import name_solids
from jaxphase.samples.formulas import elements
from jaxphase.samples.record import Samples
from jaxphase.tables.espei import OVERALL


def espei_files(samples: Samples, temperature: Any, names: Mapping[str, list[str]]) -> dict[str, bytes]:
    """By path. `names` gives a database's names for the user's phases, where there is one."""
    samples, axes = samples.take(samples.measured), samples.axes
    if axes.parts < 2 or not elements().keys() >= set(axes.space.components):
        raise InputError("--espei needs components that are elements. Name them all with --components.")
    if set(axes.space.conditions) - {axes.space.temperature}:
        raise InputError(
            "--espei has no place for conditions other than the temperature. Leave one of them out."
        )
    if not len(samples):
        return {}
    kelvin = axes.kelvin(samples.points, temperature, "--espei")
    order = np.argsort(axes.space.components)
    symbols = [axes.space.components[i].upper() for i in order]

    def entry(name: str, fractions: np.ndarray) -> list[Any]:
        molar = axes.molar(fractions[None])[0, order[1:]].round(8)
        # Rounding must not take a sum past 1.
        molar[-1] -= max(molar.sum() - 1, 0) * 2
        return [name, symbols[1:], [None if np.isnan(own) else max(own, 0.0) for own in molar.tolist()]]

    values = []
    kelvin, molar = np.broadcast_to(kelvin, len(samples)), axes.molar(samples.points)[:, : axes.parts]
    for row, phases in enumerate(name_solids(samples.phases_in_each(), molar, kelvin, axes.space.components)):
        overall, is_made = (
            samples.points[row, : axes.parts],
            samples.unplaced is None or not samples.unplaced[row],
        )
        bulk = [phase for phase in phases if phase.fraction != 0]
        is_alone = is_made and len(bulk) == 1
        values.append(
            [
                entry(
                    own[0] if len(own := names.get(phase.name, [])) == 1 else database_name(phase.name),
                    overall
                    if is_alone and phase is bulk[0] and np.isnan(phase.composition).any()
                    else phase.composition,
                )
                for phase in phases
            ]
            + [entry(OVERALL, overall)] * (is_made and not is_alone)
        )
    dataset = {
        "components": [*symbols, "VA"],
        "phases": sorted({own[0] for region in values for own in region} - {OVERALL}),
        "conditions": {"P": PRESSURE, "T": kelvin.tolist()},
        "broadcast_conditions": False,
        "output": "ZPF",
        "values": values,
        "reference": samples.reading.table,
    }
    return {
        f"espei/{'-'.join(symbols)}-ZPF.json": (
            json.dumps(dataset, indent=1, allow_nan=False) + "\n"
        ).encode()
    }
