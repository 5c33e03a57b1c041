"""ESPEI's files of phase boundaries (ZPF), as a table with one row per phase."""

import json

import numpy as np
import pandas as pd

from jaxphase.errors import InputError

# In the place of a phase, ESPEI's name for the overall composition.
OVERALL = "__HYPERPLANE__"


def espei_frame(content: bytes, name: str) -> pd.DataFrame:
    """Its index counts the equilibria from 1."""
    try:
        dataset = json.loads(content)
        if dataset["output"] != "ZPF":
            raise InputError(f"{name}: this holds {dataset['output']}, and not phase boundaries (ZPF).")
        symbols = [own for own in map(str.capitalize, dataset["components"]) if own != "Va"]
        kelvin = np.broadcast_to(np.array(dataset["conditions"]["T"], float), len(dataset["values"]))
        rows = []
        for sample, region in enumerate(dataset["values"], 1):
            phases = [
                (str(phase), _fractions(symbols, listed, amounts)) for phase, listed, amounts, *_ in region
            ]
            overall = dict(phases).get(OVERALL, dict.fromkeys(symbols, np.nan))
            rows += [
                {"sample": sample, "T (K)": kelvin[sample - 1], "phase": phase}
                | {f"x_{symbol}": overall[symbol] for symbol in symbols}
                | {f"phase_x_{symbol}": own[symbol] for symbol in symbols}
                for phase, own in phases
                if phase != OVERALL
            ]
        frame = pd.DataFrame(rows)
        frame = frame.set_index(frame["sample"].to_numpy())
    except InputError:
        raise
    except ValueError, TypeError, KeyError, AttributeError, RecursionError:
        raise InputError(
            f"{name}: this is not one of ESPEI's ZPF datasets, with components, conditions and values."
        ) from None
    columns = [f"x_{symbol}" for symbol in symbols]
    return frame.drop(columns=columns) if frame[columns].isna().all(axis=None) else frame


def _fractions(symbols: list[str], listed: list[str], amounts: list[float | None]) -> dict[str, float]:
    """Every element's mole fraction, where the file lists all but one."""
    given = dict(zip(map(str.capitalize, listed), np.array(amounts, float), strict=True))
    rest = 1 - sum(given.values()) if len(given) == len(symbols) - 1 else np.nan
    return {symbol: float(np.round(given.get(symbol, rest), 12)) for symbol in symbols}
