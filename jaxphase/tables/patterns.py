"""Read diffraction patterns, from one table or a folder of files, into the sample record."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from jaxphase.errors import InputError
from jaxphase.samples.patterns import Q, TWO_THETA, Patterns, Scan
from jaxphase.samples.reading import listing
from jaxphase.samples.record import CANDIDATE, FAILED, MEASURED, Samples
from jaxphase.tables.files import Source, read_table
from jaxphase.tables.headers import Kind
from jaxphase.tables.instruments import ENDINGS, Unreadable, axis_of, read_scan
from jaxphase.tables.reader import read_campaign
from jaxphase.tables.roles import Columns
from jaxphase.tables.table import Table

FEWEST_POINTS = 30

# Each sample's pattern by name, or why it has none.
type Scans = dict[str, Scan | str]


def read_library(
    measured: Source | None,
    candidates: Source | None,
    options: Columns,
    known: Sequence[Samples],
    patterns: Source,
) -> tuple[Samples, Samples | None]:
    """As `read_campaign`, with the `patterns`. A sample that has one is measured, though it has no label."""
    if measured is None:
        raise InputError("--patterns needs a table that gives each sample's name and composition.")
    table = read_table(measured, "the measured table")
    if (column := table.find("sample")) is None:
        raise table.error(f"--patterns needs a 'sample' column that names each pattern. It has: {table.listing()}.")
    if not options.phase and all(own.kind is not Kind.LABEL for own in table.headers.values()):
        table = replace(table, frame=table.frame.assign(phases=""))
    samples, listed = read_campaign(table, candidates, options, known)
    origin = samples.origin
    assert isinstance(origin, Table)
    codes, texts = origin.texts(column)
    names = np.array([_name(text) for text in texts], object)[codes]
    path = None if isinstance(patterns, pd.DataFrame | Table) else _path(patterns)
    axis, scans = _from_folder(path) if path and path.is_dir() else _from_table(patterns)
    if len(repeated := np.flatnonzero(pd.Index(names).duplicated() & np.isin(names, list(scans)))):
        message = f"{names[repeated[0]]!r} names two samples. Give each its own name and pattern."
        raise origin.error(message, int(repeated[0]), column)
    if scans and not scans.keys() & set(names):
        raise table.error(
            f"no sample has a pattern. The table names {listing(names.tolist(), 3)}, "
            f"and the patterns {listing(list(scans), 3)}. Use the same names."
        )
    own = _comparable({name: scans[name] for name in names[samples.status != FAILED] if name in scans})
    faults = {name: fault for name, fault in own.items() if isinstance(fault, str)}
    if faults and len(faults) == len(own) and not samples.measured.any():
        raise InputError(f"No pattern can be used. {_faults(faults)}")
    kept = tuple(scan if isinstance(scan := own.get(name), Scan) else None for name in names)
    found = Patterns(axis, names, kept, faults, path)

    notes = [f"These patterns are left out. {_faults(faults)}"] * bool(faults)
    if missing := [name for name in names[samples.status == CANDIDATE] if name and name not in own]:
        notes.append(f"There is no pattern yet for {listing(missing, 8)}.")
    if strays := sorted(scans.keys() - set(names)):
        notes.append(f"The table has no row for the pattern of {listing(strays, 8)}.")
    columns = tuple(use._replace(role="sample") if use.column == column else use for use in samples.reading.columns)
    reading = replace(samples.reading, columns=columns, notes=(*samples.reading.notes, *notes))
    status = np.where(found.present, MEASURED, samples.status).astype(object)
    return replace(samples, status=status, patterns=found, reading=reading), listed


def _name(text: str) -> str:
    """A whole number is one name, however a spreadsheet or a file name spells it: 7, 7.0 or 007."""
    return re.sub(r"^0*(\d+?)(\.0)?$", r"\1", text.strip())


def _path(source: str | os.PathLike) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"patterns is a {type(source).__name__}. Give a DataFrame, a file or a folder.")
    return Path(os.fsdecode(source))


def _faults(faults: dict[str, str]) -> str:
    more = [f"and {len(faults) - 20} more"] * (len(faults) > 20)
    return "; ".join([f"{name}: {fault}" for name, fault in faults.items()][:20] + more) + "."


def _from_table(source: Source) -> tuple[str, Scans]:
    if isinstance(source, pd.DataFrame) and axis_of(str(source.index.name)):
        source = source.reset_index()
    table = read_table(source, "the patterns")
    first, *others = table.columns or [""]
    if (axis := axis_of(first)) is None:
        raise table.error(f"the first column must be two_theta or q, not {first!r}. Head the others by sample.")
    position = table.numbers(first)
    scans: Scans = {}
    for column in others:
        cells = table.frame[column]
        if cells.dtype.kind not in "fiu":
            cells = cells.mask(cells == "")
            cells = cells if table.decimal == "." else cells.str.replace(",", ".")
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        twin, _, number = column.rpartition(".")
        if number.isdigit() and twin in others and not twin.isdigit():
            scans[_name(twin)] = "two columns have this name"
        words = (np.isnan(values) & cells.notna()).to_numpy()
        if words.any() and (words := words & ~cells.astype(str).str.fullmatch(r"(?i)#?n/?an?|-").to_numpy()).any():
            scans[_name(column)] = f"row {table.row_names[words.argmax()]} is not a number"
        else:
            scans[_name(column)] = _checked(axis, position, values)
    return axis, scans


def _from_folder(folder: Path) -> tuple[str, Scans]:
    try:
        paths = sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    except OSError as fault:
        raise InputError(f"{folder}: {fault.strerror}. Check the path.") from None
    usable = [path for path in paths if path.suffix.lower() in ENDINGS]
    if paths and not usable:
        raise InputError(f"{folder} has no pattern that can be read. Use files that end in {', '.join(ENDINGS)}.")
    scans: Scans = {_name(path.stem): f"{path.name} is of an unknown format" for path in paths if path not in usable}
    axes: dict[str, str] = {}
    files: dict[str, Path] = {}
    for path in usable:
        if (first := files.setdefault(name := _name(path.stem), path)) != path:
            scans[name] = f"both {first.name} and {path.name} have its name"
            continue
        try:
            axis, position, intensity = read_scan(path)
        except Unreadable as fault:
            scans[name] = f"{path.name} {fault}"
            continue
        scans[name] = _checked(axis or TWO_THETA, position, intensity)
        axes[axis or TWO_THETA] = path.name
    if len(axes) > 1:
        raise InputError(f"{folder}: {axes[Q]} is over q, but {axes[TWO_THETA]} over two_theta. Use one of them.")
    return next(iter(axes), TWO_THETA), scans


def _checked(axis: str, position: np.ndarray, intensity: np.ndarray) -> Scan | str:
    """The scan in increasing order, with the mean of repeated readings; or what is wrong with it."""
    kept = (position > 0) & ~np.isnan(intensity)
    position, which = np.unique(position[kept], return_inverse=True)
    if not kept.any():
        return "it is empty"
    if not (np.abs(intensity[kept]) < 1e30).all() or not np.isfinite(position).all():
        return "it has an infinite value"
    if len(position) < FEWEST_POINTS:
        return f"it has only {len(position)} points"
    if axis == TWO_THETA and position[-1] >= 180:
        return "its angles pass 180°"
    intensity = np.bincount(which, intensity[kept]) / np.bincount(which)
    # Zeros at either end are padding, unless the background has been taken off throughout.
    filled = np.flatnonzero(intensity)
    if len(filled) >= FEWEST_POINTS and np.ptp(filled) < len(filled):
        position, intensity = position[filled], intensity[filled]
    return Scan(position, intensity) if np.ptp(intensity) else "it is flat"


def _comparable(scans: Scans) -> Scans:
    """With a fault for each scan that covers little of the usual range."""
    ends = {name: np.log(scan.position[[0, -1]]) for name, scan in scans.items() if isinstance(scan, Scan)}
    if not ends:
        return scans
    low, high = np.quantile(list(ends.values()), 0.5, axis=0, method="lower")
    short = [name for name, own in ends.items() if min(own[1], high) - max(own[0], low) < 0.2 * (high - low)]
    return scans | dict.fromkeys(short, "it covers too little of the others' range")
