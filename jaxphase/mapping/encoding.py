"""From coordinates and labels to the arrays of `diagram`. This part runs on NumPy, before any `jit`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxphase.geometry.coordinates import ZERO_REPLACEMENT, independent, spans
from jaxphase.geometry.space import Space
from jaxphase.mapping.balance import read_formulas
from jaxphase.mapping.diagram import BLOCK, Diagram, Sites
from jaxphase.mapping.field_distances import nearness
from jaxphase.runtime.padding import bucket
from jaxphase.samples.labels import are_phase_sets, join_phases, phases_of

# A factor of ten in a dilute component counts like 12% of an axis.
EDGE_STRETCH = 0.05


@dataclass(frozen=True)
class Vocabulary:
    """Sorted fields and their phases. A phase is a name and a copy number, for miscibility gaps."""

    fields: tuple[str, ...]
    phases: tuple[tuple[str, int], ...]

    @staticmethod
    def of(labels: Iterable[str]) -> "Vocabulary":
        fields = sorted(set(labels) - {""})
        return Vocabulary(
            tuple(fields), tuple(sorted({phase for field in fields for phase in _numbered(field)}))
        )

    @property
    def slots(self) -> int:
        """The padded number of fields and of phases: a power of two, so that it seldom changes."""
        return bucket(max(len(self.fields), len(self.phases)), 8, steps=1)

    def index(self, labels: Iterable[str]) -> np.ndarray:
        """Each label's field, or -1 for a blank."""
        position = {field: i for i, field in enumerate(self.fields)} | {"": -1}
        return np.array([position[label] for label in labels], np.int32)

    def name(self, members: np.ndarray) -> str:
        """The label of a row of `Belief.members`."""
        return join_phases(self.phases[i][0] for i in np.flatnonzero(members))


def _numbered(field: str) -> list[tuple[str, int]]:
    names = phases_of(field)
    return [(name, names[:i].count(name)) for i, name in enumerate(names)]


def _most_phases(space: Space, points: np.ndarray, unknown: int) -> np.ndarray:
    """The phase rule's bound: the components present. Over pressure and temperature alone, there is one."""
    if space.components:
        return (points[:, : len(space.components)] > 1e-9).sum(1)
    return np.full(
        len(points),
        1 if space.pressure and {*space.names} <= {space.pressure, space.temperature} else unknown,
    )


def encode(
    space: Space,
    candidates: np.ndarray,
    vocabulary: Vocabulary,
    *,
    others: np.ndarray | None = None,
    calculated: Sequence[str] | None = None,
    coordinates: str = "fractions",
    basis: str = "at",
) -> tuple[Diagram, Sites]:
    """The diagram over `candidates`, and the sites of `others` (such as measurements) on the same scales.

    Both are (points, columns of `space`). `calculated` is a database's label for each candidate, or "".
    """
    points = candidates if others is None else np.vstack([candidates, others])
    count, parts, slots = len(candidates), len(space.components), vocabulary.slots
    scaled = points / spans(space, points)
    position = scaled - scaled[:count].mean(0)
    position[:, :parts] /= 2**0.5
    inputs = independent(space, points, coordinates)
    spread = inputs[:count].std(0)
    known = np.full(0, -1) if calculated is None else vocabulary.index(calculated)
    formulas = read_formulas([name for name, _ in vocabulary.phases], space.components, basis, slots)
    # The arrays stay NumPy's, in double precision, until a `jit` takes them at its own precision.
    columns: dict[str, Any] = {
        "position": position,
        "edge": EDGE_STRETCH * np.log(np.maximum(scaled[:, :parts], 0) + ZERO_REPLACEMENT),
        "inputs": (inputs - inputs[:count].mean(0)) / np.where(spread > 1e-9, spread, 1),
        "max_phases": _most_phases(space, points, slots).astype(np.int32),
        "nearness": nearness(position, known, slots) if (known >= 0).any() else None,
        "composition": None if formulas is None else points[:, :parts],
    }
    sites = Sites(**columns)
    members, parent, combines = np.zeros((slots, slots), bool), np.arange(slots), np.zeros(slots, bool)
    for row, field in enumerate(vocabulary.fields):
        members[row, [vocabulary.phases.index(phase) for phase in _numbered(field)]] = True
        combines[row] = are_phase_sets([field])
    parent[[i for i, (_, copy) in enumerate(vocabulary.phases) if copy]] -= 1
    rows = np.arange(bucket(count, BLOCK, steps=4, block=BLOCK))
    columns = {
        "valid": rows < count,
        "members": members,
        "parent": parent.astype(np.int32),
        "calculated": np.isin(np.arange(slots), known),
        "combines": combines,
        "temperature": np.array(
            [i >= parts and name == space.temperature for i, name in enumerate(space.names)]
        ),
    }
    diagram = Diagram(sites.take(np.minimum(rows, count - 1)), components=parts, formulas=formulas, **columns)
    return diagram, sites.take(slice(count, None))
