"""Simulate the lab tables in `jaxphase/data`. None of their numbers was measured."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from jaxphase import equilibrium, map_phases
from jaxphase.data import example
from studies import libraries
from studies.oxides import oxide_campaign, oxide_section


def magnetisation(random: np.random.Generator) -> pd.DataFrame:
    """A composition spread whose signal falls with Ga, and drops at 26% Pd. Two readings are stray."""
    gallium, palladium = random.uniform([0.02, 0.04], [0.10, 0.40], (80, 2)).round(4).T
    signal = np.where(palladium < 0.26, 9 - 20 * gallium - 4 * palladium, 2.2 - 3 * palladium)
    signal += 0.25 * random.normal(size=80) + np.isin(np.arange(80), [11, 52]) * np.where(signal > 4, -4, 4)
    columns = {
        "Fe": (1 - gallium - palladium).round(4),
        "Ga": gallium,
        "Pd": palladium,
        "mag": signal.round(2),
    }
    return pd.DataFrame({"sample": np.arange(1, 81), **columns})


def hardness(random: np.random.Generator) -> pd.DataFrame:
    """A soft phase up to 8 at% Al and a hard one from 16, with the lever rule between them."""
    aluminium = np.arange(0, 25, 1.5)
    hard = np.clip((aluminium - 8) / 8, 0, 1)
    vickers = (1 - hard) * (150 + 2 * aluminium) + hard * 510 + 8 * random.normal(size=len(hard))
    return pd.DataFrame({"Al (at%)": aluminium, "HV": vickers.round().astype(int)})


def tie_lines(random: np.random.Generator) -> pd.DataFrame:
    """Thirty Al-Mg-Zn alloys as `map` asks for them, with 0.3 at% noise, and 3 points on the fractions."""
    truth = pd.read_csv(example("al-mg-zn-700K-equilibria.csv"))
    overall, own = (truth.filter(regex=f"^{prefix}x_").to_numpy() * 100 for prefix in ("", "phase_"))
    own = np.maximum(own + 0.3 * random.normal(size=own.shape), 0)
    share = np.maximum(truth["fraction"] + 0.03 * random.normal(size=len(truth)), 0.01)
    columns, elements = ["Al (at%)", "Mg (at%)", "Zn (at%)"], ("Al", "Mg", "Zn")
    lab = truth[["sample"]].assign(
        **dict(zip(columns, overall.round(2).T, strict=True)), phase=truth["phase"]
    )
    lab["fraction"] = (share / share.groupby(truth["sample"]).transform("sum")).round(2)
    lab[[f"phase_{element}" for element in elements]] = (100 * own / own.sum(1, keepdims=True)).round(1)
    candidates, chosen = lab.drop_duplicates("sample").set_index("sample")[columns], list[int]()
    for _ in range(6):
        chosen += map_phases(lab[lab["sample"].isin(chosen)], candidates).next.index.tolist()
    names = {sample: f"A{number:02}" for number, sample in enumerate(chosen, 1)}
    return lab.assign(sample=lab["sample"].map(names)).dropna().sort_values("sample", kind="stable")


def thermal_analysis(random: np.random.Generator) -> pd.DataFrame:
    """The liquidus, solidus and solvus of Pb-Sn alloys, with 1 K of noise."""
    grid = equilibrium(example("pbsn.tdb"), "Pb,Sn", "330:600:0.5", step=0.05).grid
    rows = []
    for tin, own in grid[grid["x_sn"].between(0.01, 0.99)].groupby("x_sn"):
        arrests = {
            "liquidus": own["T"][own["phases"] == "LIQUID"].min(),
            "solidus": own["T"][own["phases"].str.contains("LIQUID")].min(),
            "solvus": own["T"][own["phases"] == "FCC_A1"].min() if tin > 0.05 else np.nan,
        }
        noisy = {
            f"{name} (°C)": round(kelvin - 273.4 + random.normal(), 1) for name, kelvin in arrests.items()
        }
        rows.append({"Pb (at%)": round(100 - 100 * tin), "Sn (at%)": round(100 * tin)} | noisy)
    return pd.DataFrame(rows)


def oxides(random: np.random.Generator) -> pd.DataFrame:
    """Twelve labels of a made-up BaO-Y2O3-CuO section, as `map` asks for them."""
    return oxide_campaign(oxide_section(0), 0)[0]


def spread() -> libraries.Library:
    """Ninety-one Al-Mg-Zn alloys, with invented crystals for the calculated phases."""
    truth = pd.read_csv(example("al-mg-zn-700K-equilibria.csv"))
    return libraries.simulate(truth, libraries.Instrument((25, 80, 551), 1000, 0.4), seed=0, divisions=12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path(__file__).parents[1] / "jaxphase" / "data")
    out = parser.parse_args().out
    for folder, group in {
        "curves": (magnetisation, hardness),
        "grids": (tie_lines, thermal_analysis, oxides),
    }.items():
        (out / folder).mkdir(parents=True, exist_ok=True)
        for simulate in group:
            name = f"simulated-{simulate.__name__.replace('_', '-')}.csv"
            simulate(np.random.default_rng(0)).to_csv(out / folder / name, index=False)
    library, folder = spread(), out / "diffraction"
    folder.mkdir(exist_ok=True)
    library.samples.to_csv(folder / "simulated-spread.csv", index=False)
    library.answer.round(3).to_csv(folder / "simulated-spread-answer.csv", index=False)
    packed = {"method": "gzip", "mtime": 0}
    library.patterns.to_csv(folder / "simulated-patterns.csv.gz", index=False, compression=packed)


if __name__ == "__main__":
    main()
