"""Simulate the property tables in `jaxphase/data/curves`. None of their numbers was measured."""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--out", type=Path, default=Path(__file__).parents[1] / "jaxphase" / "data" / "curves"
    )
    out = parser.parse_args().out
    out.mkdir(parents=True, exist_ok=True)
    for simulate in (magnetisation, hardness):
        simulate(np.random.default_rng(0)).to_csv(out / f"simulated-{simulate.__name__}.csv", index=False)


if __name__ == "__main__":
    main()
