"""A database's phase diagram at a user's points, in the user's units, remembered between runs."""

import hashlib
import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from jaxphase import __version__
from jaxphase.calphad import UNRESOLVED, equilibrate, read_database, select_system
from jaxphase.calphad.database import database_text
from jaxphase.errors import InputError
from jaxphase.runtime.cache import cache_folder
from jaxphase.tables import Axes, cells, headers
from jaxphase.tables.axes import BALANCE
from jaxphase.tables.table import split_names

MAX_POINTS = 1_000_000
_ROOM_TEMPERATURE = 298.15

Names = str | Sequence[str] | None
Progress = Callable[[int, int], None] | None


@dataclass(frozen=True)
class Calculated:
    """The database's label at each point ("" where unresolved), and each element's phase at 25 °C."""

    database: str
    labels: np.ndarray
    terminal: dict[str, str]


def calculate_labels(
    database: str | os.PathLike,
    axes: Axes,
    points: np.ndarray,
    *,
    temperature: float | str | None = None,
    include: Names = None,
    exclude: Names = None,
    progress: Progress = None,
) -> Calculated:
    """Equilibrium at `points` of `axes`, which may be by weight. `temperature` serves if it is not an axis.

    Points that this database has been asked before come from the user's cache, without loading pycalphad.
    """
    path, space = Path(database), axes.space
    count = len(space.components)
    if count < 2:
        raise InputError(
            f"{path.name} needs compositions: head the columns by element, or name them with --components."
        )
    if len(points) > MAX_POINTS:
        raise InputError(f"{len(points):,} points are over the limit of {MAX_POINTS:,}. Use a larger --step.")
    wanted = np.column_stack([points[:, :count], temperatures(path.name, axes, points, temperature)])
    corners = np.column_stack([np.eye(count), np.full(count, _ROOM_TEMPERATURE)])
    wanted = np.ascontiguousarray(np.vstack([wanted, corners]).round(9) + 0.0)
    chosen = {"include": split_names(include), "exclude": split_names(exclude)}
    identity = repr((__version__, database_text(path), space.components, axes.by_weight, chosen))
    folder = cache_folder()
    store = folder and folder / f"equilibria-{hashlib.sha256(identity.encode()).hexdigest()[:32]}.npz"
    known = _recall(store)

    keys = [row.tobytes() for row in wanted]
    if new := list({key: row for row, key in enumerate(keys) if key not in known}.values()):
        parsed = read_database(path)
        named = axes.with_balance(_balance(parsed.name, parsed.elements, space.components))
        system = select_system(parsed, named.space.components, **chosen)
        # The corners are asked for at room temperature, which a database may not reach.
        system.check_temperatures(wanted[:-count, -1])
        kelvin = np.maximum(wanted[new, -1], system.temperature_range()[0] - 5)
        found = equilibrate(system, named.molar(wanted[new, :count]), kelvin, progress=progress)
        known.update(zip((keys[row] for row in new), found.labels, strict=True))
        _remember(store, known)
    labels = np.array([known[key] for key in keys], object)
    labels[labels == UNRESOLVED] = ""
    return Calculated(path.name, labels[:-count], dict(zip(space.components, labels[-count:], strict=True)))


def kelvin(temperature: float | str) -> float:
    """A temperature given as a number of kelvin, or as text such as `800`, `800 K` or `527 °C`."""
    try:
        value, unit = cells.parse_number(cells.tidy(temperature), ".")
    except ValueError:
        value, unit = np.nan, ""
    degrees = headers.degree_unit(unit or "K")
    value = {"K": value, "C": value + 273.15}.get(degrees, np.nan)
    if not 0 < value < np.inf:
        raise InputError(f"{temperature!r} is not a temperature. Give it in kelvin, as 800, or as 527C.")
    return value


def assignments(
    text: str | Sequence[str] | Mapping[str, object] | None, option: str
) -> list[tuple[str, str]]:
    """`"a=1,b=2"`, `["a=1", "b=2"]` or a mapping, as pairs of text."""
    if isinstance(text, Mapping):
        return [(str(name), str(value)) for name, value in text.items()]
    pairs = []
    for part in split_names(text if isinstance(text, str) else ",".join(text or ())):
        name, _, value = map(str.strip, part.partition("="))
        if not (name and value):
            raise InputError(
                f"{option} {part!r} is not of the form NAME=VALUE. Write it with an equals sign."
            )
        pairs.append((name, value))
    return pairs


def fixed_amounts(fixed: str | Sequence[str] | Mapping[str, object] | None) -> dict[str, str]:
    """The elements of `--fixed` and their amounts, as typed."""
    return {name.capitalize(): value for name, value in assignments(fixed, "--fixed")}


def temperatures(name: str, axes: Axes, points: np.ndarray, temperature: float | str | None) -> np.ndarray:
    """Each point's temperature in K, from its column or else from the option. `name` is what needs it."""
    if axes.space.temperature is None:
        if temperature is None:
            raise InputError(f"{name} needs a temperature. Give --temperature, in kelvin, or a column T.")
        return np.full(len(points), kelvin(temperature))
    column = points[:, axes.space.names.index(axes.space.temperature)]
    if temperature is not None and not np.allclose(column, kelvin(temperature), atol=0.5, rtol=0):
        raise InputError(
            f"--temperature {temperature} differs from the column {axes.space.temperature!r}. Leave it out."
        )
    return column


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
