"""Read diffraction patterns, from one table or a folder of files, into the sample record."""

import gzip
import io
import os
import zlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
lazy from python_calamine import CalamineError

from jaxphase.errors import InputError
from jaxphase.samples.patterns import TWO_THETA, Patterns, Q, Scan, sample_name
from jaxphase.samples.reading import listing
from jaxphase.samples.record import CANDIDATE, FAILED, MEASURED, Samples
from jaxphase.tables.files import MAX_BYTES, Source, read_table
from jaxphase.tables.headers import Kind
from jaxphase.tables.instruments import ENDINGS, Unreadable, axis_of, decoded, read_scan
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
    patterns: Source | None,
) -> tuple[Samples, Samples | None]:
    """As `read_campaign`, with any `patterns`. A sample that has one is measured, though it has no label."""
    if patterns is None:
        return read_campaign(measured, candidates, options, known)
    if measured is None:
        raise InputError("--patterns needs a table that gives each sample's name and composition.")
    table = read_table(measured, "the measured table")
    if (column := table.find("sample")) is None:
        raise table.error(
            f"--patterns needs a 'sample' column that names each pattern. It has: {table.listing()}."
        )
    given = table.columns
    if not options.phase and all(own.kind is not Kind.LABEL for own in table.headers.values()):
        table = replace(table, frame=table.frame.assign(phases=""))
    samples, listed = read_campaign(table, candidates, options, known)
    origin = samples.origin
    assert isinstance(origin, Table)
    codes, texts = origin.texts(column)
    names = np.array([sample_name(text) for text in texts], object)[codes]
    if isinstance(patterns, pd.DataFrame):
        path, (axis, scans) = None, _from_table(patterns, "the patterns")
    else:
        path = _path(patterns)
        axis, scans = _from_folder(path) if os.path.isdir(path) else _from_table(_open(path), str(path))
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
    columns = tuple(
        use._replace(role="sample") if use.column == column else use
        for use in samples.reading.columns
        if use.column in given
    )
    reading = replace(samples.reading, columns=columns, notes=(*samples.reading.notes, *notes))
    status = np.where(found.present, MEASURED, samples.status).astype(object)
    return replace(samples, status=status, patterns=found, reading=reading), listed


def _path(source: Source) -> Path:
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"patterns is a {type(source).__name__}. Give a DataFrame, a file or a folder.")
    return Path(os.fsdecode(source))


def _faults(faults: dict[str, str]) -> str:
    more = [f"and {len(faults) - 20} more"] * (len(faults) > 20)
    return "; ".join([f"{name}: {fault}" for name, fault in faults.items()][:20] + more) + "."


def _open(path: Path) -> pd.DataFrame:
    """A table that may be thousands of columns wide, and headed by numbers, as no table of alloys is."""
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm", ".xls", ".ods"):
            sheet = pd.read_excel(path, engine="calamine", header=None).dropna(how="all")
            return sheet.iloc[1:].set_axis([*sheet.iloc[:1].to_numpy().ravel()], axis=1).infer_objects()
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise ValueError(f"it is over {MAX_BYTES // 10**6} MB, so give a folder of files instead")
        lines = [line for line in decoded(content).splitlines() if line.strip()]
        start = next((i for i, line in enumerate(lines) if line[0] != "#" or axis_of(line)), 0)
        mark = next((own for own in "\t;," if own in "".join(lines[start : start + 1])), r"\s+")
        header, body = "".join(lines[start : start + 1]).lstrip("# "), "\n".join(lines[start + 1 :])
        names = pd.read_csv(
            io.StringIO(header), sep=mark, header=None, dtype=str, keep_default_na=False
        ).iloc[0]
        body = body if mark == "," else body.replace(",", ".")
        frame = pd.read_csv(io.StringIO(body), sep=mark, header=None, low_memory=False, na_values=["-"])
    except (OSError, EOFError, ValueError, zlib.error, CalamineError) as fault:
        cause = str(getattr(fault, "strerror", None) or fault).strip()
        raise InputError(f"{path}: the patterns cannot be read: {cause}. Check the file.") from None
    if frame.iloc[:, len(names) :].notna().any(axis=None):
        raise InputError(f"{path}: the rows have more columns than the header. Head each by its sample.")
    return frame.reindex(columns=range(len(names))).set_axis(names.tolist(), axis=1)


def _from_table(frame: pd.DataFrame, name: str) -> tuple[str, Scans]:
    if axis_of(str(frame.index.name)):
        frame = frame.reset_index(allow_duplicates=True)
    first, *others = [str(column) for column in frame.columns] or [""]
    if (axis := axis_of(first)) is None:
        raise InputError(f"{name}: the first column must be two_theta or q, not {first[:40]!r}.")
    frame = frame.dropna(how="all")
    position = pd.to_numeric(frame.iloc[:, 0], errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(position).all():
        cell = str(frame.iloc[np.isfinite(position).argmin(), 0])[:40]
        raise InputError(f"{name}: the {axis} {cell!r} is not a number. Correct it or delete its row.")
    scans: Scans = {}
    for column, (_, cells) in zip(map(sample_name, others), list(frame.items())[1:], strict=True):
        values = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        words = np.flatnonzero(np.isnan(values) & cells.notna().to_numpy())
        if column in scans:
            scans[column] = "two columns have this name"
        elif wrong := [row for row in words if str(cells.iloc[row]).strip()]:
            scans[column] = f"it has {str(cells.iloc[wrong[0]])[:20]!r} at {axis} = {position[wrong[0]]:g}"
        else:
            scans[column] = _checked(axis, position, values)
    scans.pop("", None)
    return axis, scans


def _from_folder(folder: Path) -> tuple[str, Scans]:
    try:
        paths = sorted(path for path in folder.iterdir() if path.is_file() and path.name[0] != ".")
    except OSError as fault:
        raise InputError(f"{folder}: {fault.strerror}. Check the path.") from None
    usable = [path for path in paths if path.suffix.lower() in ENDINGS]
    if paths and not usable:
        raise InputError(
            f"{folder} has no pattern that can be read. Use files that end in {', '.join(ENDINGS)}."
        )
    scans: Scans = {
        sample_name(path.stem): f"{path.name} is of an unknown format" for path in paths if path not in usable
    }
    axes: dict[str, str] = {}
    files: dict[str, Path] = {}
    for path in usable:
        if (first := files.setdefault(name := sample_name(path.stem), path)) != path:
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
        raise InputError(
            f"{folder}: {axes[Q]} is over q, but {axes[TWO_THETA]} over two_theta. Use one of them."
        )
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
