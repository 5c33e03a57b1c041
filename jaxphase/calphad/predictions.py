"""A database's phase diagram at a user's points, in the user's units, remembered between runs."""

import hashlib
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from jaxphase.calphad.database import database_text, read_database
from jaxphase.calphad.points import UNRESOLVED, equilibrate
from jaxphase.calphad.selection import System, select_system
from jaxphase.errors import InputError
from jaxphase.runtime.cache import cache_folder, prune
from jaxphase.samples.axes import BALANCE, Axes
from jaxphase.samples.options import Names, Progress, split_names
from jaxphase.samples.record import MEASURED, Samples
from jaxphase.version import __version__

MAX_POINTS = 1_000_000
_ROOM_TEMPERATURE = 298.15


@dataclass(frozen=True)
class Query:
    """A database, and the options for asking it. `temperature` serves where it is not an axis."""

    database: Any
    temperature: float | str | None = None
    include: Names = None
    exclude: Names = None
    restore: Names = None
    progress: Progress = None

    @property
    def path(self) -> Path:
        if not isinstance(self.database, str | os.PathLike):
            raise InputError(f"--database {self.database!r} is no path. Give that of a .tdb or .dat file.")
        return Path(self.database)

    @property
    def settings(self) -> dict[str, Any]:
        """The options, for a summary."""
        return {name: value for name, value in vars(self).items() if name != "progress"}

    @property
    def phases(self) -> dict[str, list[str]]:
        """The keywords of `select_system`."""
        return {name: split_names(getattr(self, name)) for name in ("include", "exclude", "restore")}


@dataclass(frozen=True)
class Prediction:
    """The database's label at each point ("" where unresolved), and each element's phase at 25 °C."""

    database: str
    labels: np.ndarray
    terminal: dict[str, str]


def predict_labels(query: Query, axes: Axes, points: np.ndarray) -> Prediction:
    """Equilibrium at `points` of `axes`, which may be by weight.

    Points that this database has been asked before come from the user's cache, without loading pycalphad.
    """
    path, space = query.path, axes.space
    count = len(space.components)
    if count < 2:
        raise InputError(
            f"{path.name} needs compositions: head the columns by element, or name them with --components."
        )
    if space.pressure:
        raise InputError(
            f"{path.name} is asked at one atmosphere, but {space.pressure!r} is an axis. Leave out one."
        )
    if len(points) > MAX_POINTS:
        raise InputError(f"{len(points):,} points are over the limit of {MAX_POINTS:,}. Use a larger --step.")
    wanted = np.column_stack([points[:, :count], axes.kelvin(points, query.temperature, path.name)])
    corners = np.column_stack([np.eye(count), np.full(count, _ROOM_TEMPERATURE)])
    wanted = np.ascontiguousarray(np.vstack([wanted, corners]).round(9) + 0.0)
    identity = repr((__version__, database_text(path), space.components, axes.basis, query.phases))
    folder = cache_folder()
    store = folder and folder / f"equilibria-{hashlib.sha256(identity.encode()).hexdigest()[:32]}.npz"
    known = _recall(store)

    keys = [row.tobytes() for row in wanted]
    if new := list({key: row for row, key in enumerate(keys) if key not in known}.values()):
        named, system = _system(query, axes)
        # The corners are asked for at room temperature, which a database may not reach.
        system.check_temperatures(wanted[:-count, -1])
        kelvin = np.maximum(wanted[new, -1], system.temperature_range()[0] - 5)
        found = equilibrate(system, named.molar(wanted[new, :count]), kelvin, progress=query.progress)
        known.update(zip((keys[row] for row in new), found.labels, strict=True))
        _remember(store, known)
    labels = np.array([known[key] for key in keys], object)
    labels[labels == UNRESOLVED] = ""
    return Prediction(path.name, labels[:-count], dict(zip(space.components, labels[-count:], strict=True)))


def predict_samples(query: Query, axes: Axes, points: np.ndarray) -> Samples:
    """The database's phases, with their compositions, at a few `points` where it has an answer."""
    named, system = _system(query, axes)
    found = equilibrate(
        system, named.molar(points)[:, : axes.parts], axes.kelvin(points, query.temperature, query.path.name)
    )
    by_moles = replace(named, units=("at%",) * len(named.units))
    phases = found.phases._replace(composition=by_moles.rebased(found.phases.composition, axes.basis))
    return Samples(axes, points, np.full(len(points), MEASURED), found.labels, phases=phases).take(
        found.labels != UNRESOLVED
    )


def _system(query: Query, axes: Axes) -> tuple[Axes, System]:
    """The axes with every component named, and the database's phases for those."""
    parsed = read_database(query.path)
    named = axes.with_balance(_balance(parsed.name, parsed.elements, axes.space.components))
    return named, select_system(parsed, named.space.components, **query.phases)


def _balance(name: str, elements: list[str], components: tuple[str, ...]) -> str:
    """The component without a column, where the database leaves only one choice."""
    given = [component for component in components if component != BALANCE]
    rest = sorted(set(elements) - {component.upper() for component in given})
    if BALANCE in components and len(rest) != 1 and len(elements) - len(rest) == len(given):
        raise InputError(
            f"{name} does not show which element makes up the rest of each alloy. "
            f"Name it too: --components {','.join(given)},{rest[0].capitalize() if rest else 'X'}."
        )
    return rest[0].capitalize() if rest else BALANCE


def _recall(store: Path | None) -> dict[bytes, str]:
    if store is not None:
        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), np.load(store) as saved:
            return dict(zip(saved["keys"].tolist(), saved["names"][saved["codes"]].tolist(), strict=True))
    return {}


def _remember(store: Path | None, known: dict[bytes, str]) -> None:
    if store is None:
        return
    keys = list(known)[-MAX_POINTS:]
    names, codes = np.unique([known[key] for key in keys], return_inverse=True)
    # A cache that cannot be written only costs time.
    with suppress(OSError), tempfile.TemporaryDirectory(dir=store.parent) as scratch:
        draft = Path(scratch) / store.name
        np.savez(draft, keys=np.array(keys, f"V{len(keys[0])}"), names=names, codes=codes.astype(np.int32))
        draft.replace(store)
    prune(store.parent)
