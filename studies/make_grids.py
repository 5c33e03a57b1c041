"""Compute the benchmark diagrams in `studies/grids` from public databases (see `grids/SOURCES.md`)."""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from jaxphase.calphad import equilibrate, read_database, select_system
from jaxphase.geometry.lattice import simplex_lattice


@dataclass(frozen=True)
class Diagram:
    """A lattice of `divisions` steps at one temperature, or at (low, high, count) temperatures, in K."""

    database: str
    elements: str
    divisions: int
    temperature: float | tuple[float, float, int]


DIAGRAMS = {
    "al-zn": Diagram("cost507", "al zn", 100, (470, 950, 41)),
    "al-mg": Diagram("cost507", "al mg", 100, (550, 950, 41)),
    "mg-zn": Diagram("cost507", "mg zn", 100, (500, 940, 45)),
    "al-cu": Diagram("cost507", "al cu", 100, (660, 1380, 49)),
    "al-mg-si-850K": Diagram("cost507", "al mg si", 80, 850),
    "ni-cr-al-1273K": Diagram("nicral", "ni cr al", 80, 1273),
    "al-mg-zn-700K": Diagram("cost507", "al mg zn", 80, 700),
    "al-cu-mg-800K": Diagram("cost507", "al cu mg", 80, 800),
    "ag-au-ge-3d": Diagram("ag_au_ge", "au ag ge", 70, (600, 1300, 41)),
    "al-si-sn-zn-600K": Diagram("cost507", "al si sn zn", 83, 600),
}


def compute(diagram: Diagram, database: Path) -> pd.DataFrame:
    """Coordinates, `phases` and the potentials `mu_*` in J/mol."""
    elements = diagram.elements.split()
    span = diagram.temperature
    temperatures = np.linspace(*span) if isinstance(span, tuple) else np.array([span])
    lattice = simplex_lattice(len(elements), diagram.divisions)
    fractions, kelvin = np.tile(lattice, (len(temperatures), 1)), np.repeat(temperatures, len(lattice))
    found = equilibrate(select_system(read_database(database), elements), fractions, kelvin)
    table = pd.DataFrame(fractions, columns=[f"x_{element}" for element in elements])
    if len(elements) == 2:
        table = table.iloc[:, 1:]
    if len(temperatures) > 1:
        table = table.assign(T=kelvin)
    potentials = {f"mu_{element}": found.potentials[:, i] for i, element in enumerate(elements)}
    return table.assign(phases=found.labels, **potentials).sort_values(list(table.columns)[::-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "grids")
    for database in sorted({diagram.database for diagram in DIAGRAMS.values()}):
        parser.add_argument(f"--{database.replace('_', '-')}", type=Path, help="path of this database")
    parser.add_argument("--only", nargs="+", choices=DIAGRAMS, default=list(DIAGRAMS))
    parser.add_argument("--potentials", action="store_true", help="keep the mu_* columns")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for name in options.only:
        if (database := getattr(options, DIAGRAMS[name].database)) is None:
            print(f"{name}: skipped, no --{DIAGRAMS[name].database.replace('_', '-')}")
            continue
        table = compute(DIAGRAMS[name], database)
        if not options.potentials:
            table = table.loc[:, :"phases"]  # type: ignore[misc]
        gzip = {"method": "gzip", "mtime": 0}
        table.to_csv(options.out / f"{name}.csv.gz", index=False, float_format="%.10g", compression=gzip)
        print(f"{name}: {len(table)} points, {table.phases.nunique()} fields", flush=True)


if __name__ == "__main__":
    main()
