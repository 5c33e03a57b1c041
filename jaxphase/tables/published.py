"""Other people's tables, on the axes of the lab's own."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.samples.axes import BALANCE, Axes
from jaxphase.samples.options import kelvin
from jaxphase.samples.record import Samples
from jaxphase.tables.files import read_table
from jaxphase.tables.reader import read_alloys
from jaxphase.tables.roles import Columns

# Published samples count for an isothermal section if they lie this close to it, in K.
NEAR_KELVIN = 15.0


def read_known(known: Any) -> list[Samples]:
    """The measured samples of each table, file, or folder of ESPEI's files."""
    sources = [] if known is None else list(known) if isinstance(known, list | tuple) else [known]
    found = []
    for source in sources:
        is_folder = isinstance(source, str | os.PathLike) and os.path.isdir(source)
        if not (files := sorted(Path(source).glob("*.json")) if is_folder else [source]):
            raise InputError(f"{source}: this folder holds no .json file. Name the table itself.")
        found += [read_alloys(read_table(file, "the known table"), Columns()) for file in files]
    return found


def on_axes(theirs: Samples, axes: Axes, own: np.ndarray, temperature: Any) -> Samples:
    """The samples that lie in the diagram of the `axes`, where the lab's points are `own`."""
    source, ours = theirs.axes, list(axes.space.components)
    names = list(source.space.components)
    if BALANCE in names:
        if len(rest := [name for name in ours if name not in names] or [BALANCE]) != 1:
            raise theirs.error(f"the rest of each alloy could be {' or '.join(rest)}. Give it a column.")
        source = source.with_balance(rest[0])
        names = list(source.space.components)
    elif BALANCE in ours and len(rest := [name for name in names if name not in ours]) == 1:
        ours[ours.index(BALANCE)] = rest[0]
    if ours and len(set(ours) & set(names)) < 2:
        raise theirs.error(f"it has fewer than two of the diagram's components, {', '.join(ours)}.")
    foreign = [i for i, name in enumerate(names) if name not in ours]

    def moved(fractions: np.ndarray) -> np.ndarray:
        fractions = source.rebased(fractions, axes.basis) if names else fractions
        blank = np.where(np.isnan(fractions).all(1), np.nan, 0.0)
        columns = [fractions[:, names.index(name)] if name in names else blank for name in ours]
        return np.array(columns).T.reshape(len(fractions), len(ours))

    inside = theirs.measured & ~theirs.points[:, foreign].any(1)
    conditions = []
    heat = source.space.temperature and theirs.points[:, source.space.names.index(source.space.temperature)]
    level = None if temperature is None else kelvin(temperature)
    for i, name in enumerate(axes.space.conditions, axes.parts):
        steady = len(own) > 0 and not np.ptp(own[:, i])
        values = heat if name == axes.space.temperature else _condition(theirs, axes, i)
        if values is None and not steady:
            raise theirs.error(f"it has no column for {name}, which varies in the diagram. Add one.")
        if name == axes.space.temperature and steady and (axes.parts > 2 or values is None):
            level, values = own[0, i], None
        conditions.append(np.full(len(theirs), own[0, i]) if values is None else values)
    if heat is not None and level is None and not axes.space.temperature and np.ptp(heat) > 2 * NEAR_KELVIN:
        raise theirs.error("it has several temperatures. Give --temperature, to say which is the diagram's.")
    if heat is not None and level is not None:
        away = np.abs(heat - level)  # type: ignore[operator]
        inside &= away <= min(away.min(initial=np.inf) + 3, NEAR_KELVIN)
    if not inside.any():
        raise theirs.error(
            "none of its samples has the diagram's components" + f" at {level or 0:g} K" * bool(level) + "."
        )

    points = np.column_stack([moved(theirs.points[:, : source.parts]), *conditions])
    phases = theirs.phases and theirs.phases._replace(composition=moved(theirs.phases.composition))
    gone = pd.unique(theirs.row_names[theirs.measured & ~inside]).tolist()
    reading = replace(
        theirs.reading, left_out=theirs.reading.left_out + tuple((row, "outside the diagram") for row in gone)
    )
    return replace(theirs, axes=axes, points=points, phases=phases, reading=reading).take(inside)


def _condition(theirs: Samples, axes: Axes, index: int) -> np.ndarray | None:
    """Their values of one of the diagram's conditions, or None if they have none."""
    try:
        own = theirs.axes.index(axes.space.names[index])
    except InputError:
        return None
    try:
        return axes.to_point(index, theirs.points[:, own], theirs.axes.point_unit(own))
    except ValueError as fault:
        raise theirs.error(f"{fault}.", column=theirs.axes.columns[own]) from None
