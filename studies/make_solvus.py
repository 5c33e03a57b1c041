"""Compute `studies/grids/solvus.csv`: where the fcc field ends on six sections of aluminium alloys."""

import argparse
from pathlib import Path

import pandas as pd

from jaxphase.calphad.crossings import database_priors
from jaxphase.calphad.predictions import Query
from jaxphase.tables import read_table
from jaxphase.tables.reader import read_section

# System, T (K), fixed elements, axis, and its range, all in mol%.
SECTIONS = [
    ("Al-Zn-Mg", 600, "Mg=2", "Zn", 0.1, 2.6),
    ("Al-Mg-Si", 773, "Si=0.6", "Mg", 0.1, 2.0),
    ("Al-Cu-Mg", 723, "Mg=1.5", "Cu", 0.1, 2.0),
    ("Al-Zn-Cu", 700, "Zn=2", "Cu", 0.1, 2.0),
    ("Al-Mg-Zn-Si", 750, "Zn=2,Si=0.3", "Mg", 0.1, 2.0),
    ("Al-Cu-Li", 723, "Li=4", "Cu", 0.1, 1.6),
]


def solvus(database: Path, section: tuple[str, int, str, str, float, float]) -> float:
    """The mol% of the axis at which a second phase joins fcc."""
    system, temperature, fixed, axis, low, high = section
    ends = read_table(pd.DataFrame({f"{axis} (at%)": [low, high]}))
    samples, along = read_section(ends, ends.columns[0], system.split("-"), fixed, None)
    priors = database_priors([Query(database, temperature)], samples, axis, along)
    return next(p.centre for p in priors if p.crossings[database.name].below == "FCC_A1")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cost507", type=Path, required=True)
    parser.add_argument("--mc-al", type=Path, required=True)
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "grids")
    options = parser.parse_args()
    table = pd.DataFrame(SECTIONS, columns=["system", "T", "fixed", "axis", "low", "high"])
    table["cost507"] = [solvus(options.cost507, section) for section in SECTIONS]
    # mc_al has no lithium.
    table["mc_al"] = [None if "Li" in section[0] else solvus(options.mc_al, section) for section in SECTIONS]
    options.out.mkdir(parents=True, exist_ok=True)
    table.round(3).to_csv(options.out / "solvus.csv", index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    main()
