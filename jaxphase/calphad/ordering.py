"""Order on the sublattices of one phase: which of them order, and into what superstructure."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import numpy as np

# Sublattices whose site fractions differ by less hold the same mixture.
_ALIKE = 1e-2

_LATTICES = {"HCP": r"_(HCP|A3_|D019_)", "BCC": r"_(BCC|A2_|B2_)", "FCC": r"_(FCC|A1_|L1[02]_)"}
# Superstructures by the sizes of the sets of alike sublattices.
_FCC = {(3, 1): "L12", (2, 2): "L10", (2, 1, 1): "L1P", (1, 1, 1, 1): "PMMM"}
_HCP = {(3, 1): "D019", (2, 2): "B19", (2, 1, 1): "B19P", (1, 1, 1, 1): "PMM2"}


@dataclass(frozen=True)
class Structure:
    """An ordered state. `symbol` is empty if the model has two sublattices, and so only one superstructure.

    If exchanging the species makes another phase, as A3B and AB3 are, `kind` holds the columns of A and B.
    """

    symbol: str
    kind: tuple[int, int] | None = None


@dataclass(frozen=True)
class Ordering:
    """The leading sublattices of a phase that share `species`, and the exchanges that keep its energy."""

    ratios: tuple[float, ...] = ()
    species: tuple[Any, ...] = ()
    lattice: str = ""
    symmetries: tuple[tuple[int, ...], ...] = ((),)

    @property
    def count(self) -> int:
        return len(self.ratios)

    def disordered(self, sites: np.ndarray) -> np.ndarray:
        """Constitutions (states, site fractions) with the ordering sublattices averaged."""
        mean = np.average(self._split(sites), axis=1, weights=self.ratios)
        return np.column_stack([np.tile(mean, self.count), sites[:, self.count * len(self.species) :]])

    def variants(self, sites: np.ndarray) -> np.ndarray:
        """One constitution, and those equivalent to it."""
        own, rest = np.split(sites, [self.count * len(self.species)])
        own = own.reshape(self.count, len(self.species))
        return np.array([np.append(own[list(order)], rest) for order in self.symmetries])

    def end_member(self, sites: np.ndarray, major: int, minor: int) -> np.ndarray:
        """`sites` with species `minor` filling the smallest ordering sublattice and `major` the others."""
        filled = np.full(self.count, major)
        filled[np.argmin(self.ratios)] = minor
        ordered = np.eye(len(self.species))[filled].ravel()
        return np.append(np.maximum(ordered, 1e-14), sites[len(ordered) :])

    def structure(self, sites: np.ndarray) -> Structure | None:
        """The superstructure of one constitution, or None if it is disordered."""
        own = self._split(sites[None])[0]
        alike = abs(own[:, None] - own).max(2) < _ALIKE
        labels = np.linalg.matrix_power(alike, self.count).argmax(1)
        if not labels.any():
            return None
        if self.count != 4 or len(set(self.ratios)) > 1:
            is_uneven = self.count == 2 and self.ratios[0] != self.ratios[1]
            return Structure("", _kind(own, np.array(self.ratios) == max(self.ratios)) if is_uneven else None)
        sizes = np.bincount(labels)
        pattern = tuple(sorted(sizes[sizes > 0].tolist(), reverse=True))
        if self.lattice != "BCC":
            kind = _kind(own, labels == sizes.argmax()) if pattern in ((3, 1), (2, 1, 1)) else None
            return Structure((_HCP if self.lattice == "HCP" else _FCC)[pattern], kind)
        # Bcc is two simple cubic lattices, each split into a pair of sublattices.
        partner = np.array([_partner(self.symmetries, index) for index in range(4)])
        unsplit = labels == labels[partner]
        if unsplit.all():
            return Structure("B2")
        if unsplit.any():
            return Structure("D03", _kind(own, unsplit))
        return Structure("B32" if pattern == (2, 2) else "F43M")

    def _split(self, sites: np.ndarray) -> np.ndarray:
        return sites[:, : self.count * len(self.species)].reshape(len(sites), self.count, -1)


def find_ordering(parsed: Any, model: Any, energy: Callable[[np.ndarray], np.ndarray]) -> Ordering:
    """How the phase of `model` orders, given its `energy` at constitutions. `count` is 0 if it does not.

    A phase with no disordered parent counts if it has four equivalent sublattices, or two and a name like B2.
    """
    name, sites = model.phase_name, model.constituents
    hints = parsed.phases[name].model_hints
    has_parent = hints.get("ordered_phase") == name
    if has_parent:
        count = len(sites) - len(parsed.phases[hints["disordered_phase"]].sublattices) + 1
    else:
        count = parsed.phases[name].constituents.count(parsed.phases[name].constituents[0])
    if (
        hints.keys() & {"never_disorder", "mqmqa", "ionic_liquid_2SL"}
        or count < 2
        or any(set(site) != set(sites[0]) for site in sites[:count])
        or not (has_parent or count == 4 or (count == 2 and {"B2", "L10", "L12"} & {*name.split("_")}))
    ):
        return Ordering()
    ratios = tuple(map(float, model.site_ratios[:count]))
    symmetries = _symmetries(ratios, [len(site) for site in sites], energy)
    names = f"_{name}_{hints.get('disordered_phase', '')}_"
    named = next((lattice for lattice, words in _LATTICES.items() if re.search(words, names)), None)
    # The sites of a structure such as sigma or beta-Mn differ even when they hold the same mixture.
    if len(set(ratios)) > 1 and not named and sorted(ratios) != [min(ratios), 3 * min(ratios)]:
        return Ordering()
    if not has_parent and count == 4 and len(symmetries) not in (8, 24):
        return Ordering()
    lattice = "BCC" if len(symmetries) == 8 and named != "HCP" else named or "FCC"
    return Ordering(ratios, tuple(sorted(sites[0])), lattice, symmetries)


def _symmetries(
    ratios: tuple[float, ...], widths: list[int], energy: Callable[[np.ndarray], np.ndarray]
) -> tuple[tuple[int, ...], ...]:
    if len(ratios) > 4 or len(set(ratios)) > 1:
        return (tuple(range(len(ratios))),)
    random = np.random.default_rng(0)
    sites = [random.dirichlet(np.full(width, 5.0)) for width in widths]
    orders = list(permutations(range(len(ratios))))
    energies = energy(np.array([np.concatenate([*(sites[i] for i in o), *sites[len(o) :]]) for o in orders]))
    return (orders[0], *(orders[i] for i in range(1, len(orders)) if abs(energies[i] - energies[0]) < 1e-6))


def _partner(symmetries: tuple[tuple[int, ...], ...], index: int) -> int:
    """The sublattice that can swap with `index` while the other two stay. By custom, its neighbour."""
    swaps = [order[index] for order in symmetries if order[index] != index and _moved(order) == 2]
    return swaps[0] if len(swaps) == 1 else index ^ 1


def _moved(order: tuple[int, ...]) -> int:
    return sum(place != index for index, place in enumerate(order))


def _kind(own: np.ndarray, major: np.ndarray) -> tuple[int, int]:
    """The species that most prefer the `major` sublattices, and the others."""
    preference = own[major].mean(0) - own[~major].mean(0)
    return int(preference.argmax()), int(preference.argmin())
