"""Simulated diffraction libraries: calculated equilibria, with an invented crystal for each phase."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from jaxphase.samples.labels import join_phases

VISIBLE = 0.01  # a sample's label lists the phases above this fraction
# h² + k² + l² of the first reflections of cubic metals, whose strongest peaks nearly coincide.
CUBIC = {"FCC": (3, 4, 8, 11, 12, 16), "BCC": (2, 4, 6, 8, 10, 12), "DIA": (3, 8, 11, 16, 19, 24)}


@dataclass(frozen=True)
class Instrument:
    """How a library is made and measured."""

    angles: tuple[float, float, int] = (20, 90, 2000)
    counts: float = 2000  # at a typical strongest peak
    width: float = 0.3  # of a peak at half height, in degrees
    texture: float = 0.0  # the scatter of each peak's log height, half of it smooth in composition
    strain: float = (
        0.0  # the scatter of each peak's response to composition, as in a crystal that is not cubic
    )
    grain: float = 0.1  # how much the log width of a phase's peaks varies
    substrate: float = 0.0  # the height of its peak, in `counts`
    background: float = 0.05


INSTRUMENTS = {
    "powder": Instrument(),
    "film": Instrument(
        (25, 75, 1200), 400, 0.45, texture=0.2, strain=0.15, grain=0.4, substrate=1.0, background=0.2
    ),
    "narrow": Instrument((36, 50, 500), 400, 0.4, texture=0.1, background=0.1),
}


@dataclass(frozen=True)
class Library:
    """The three tables of a library: compositions, patterns, and each sample's label and fractions."""

    samples: pd.DataFrame
    patterns: pd.DataFrame
    answer: pd.DataFrame

    @classmethod
    def read(cls, folder: Path) -> Library:
        return cls(*(pd.read_csv(folder / name) for name in ("samples.csv", "patterns.csv.gz", "answer.csv")))


def simulate(equilibria: pd.DataFrame, instrument: Instrument, seed: int = 0, divisions: int = 20) -> Library:
    """The patterns of the samples of an `equilibria.csv` that lie on a lattice of `divisions` steps."""
    rng = np.random.default_rng(seed)
    columns = [name for name in equilibria if name.startswith("x_")]
    steps = equilibria[columns].to_numpy() * divisions
    rows = equilibria[np.abs(steps - steps.round()).max(1) < 1e-3]
    index, _ = pd.factorize(rows["sample"])
    samples = rows.groupby(index)[columns].first().rename(columns=lambda name: name[2:].capitalize())
    angle = np.linspace(*instrument.angles)
    total = np.zeros((len(samples), len(angle)))
    sizes = rng.normal(0, 0.025, len(columns))
    for phase in sorted(set(rows.phase)):
        own = (rows.phase == phase).to_numpy()
        x = rows.loc[own, [f"phase_{name}" for name in columns]].to_numpy()
        x = x - x.mean(0)
        q, height, breadth = _crystal(rng, phase)
        response = 1 + instrument.strain * rng.normal(size=len(q))
        sine = q * np.exp(-(x @ sizes)[:, None] * response) * 1.5406 / (4 * np.pi)
        centre = 2 * np.degrees(np.arcsin(np.minimum(sine, 0.99)))
        texture = 0.7 * rng.normal(size=sine.shape) + 2 * samples.to_numpy()[index[own]] @ rng.normal(
            size=(len(columns), len(q))
        )
        texture -= texture.mean(0)
        # A minor phase has smaller crystals, and so wider peaks of the same area.
        grain = np.exp(
            instrument.grain * (1 - rows.fraction.to_numpy()[own, None] + rng.normal(0, 0.3, (len(x), 1)))
        )
        widths = breadth * instrument.width * grain
        heights = rows.fraction.to_numpy()[own, None] * height / grain * np.exp(instrument.texture * texture)
        np.add.at(total, index[own], _peaks(angle, centre, heights, widths * (0.7 + centre / 150)))
    total += instrument.substrate * _peaks(
        angle, np.array([[33.0, 69.1]]), np.array([[0.3, 1]]), np.full((1, 2), 0.2)
    )
    total += instrument.background * (
        0.6 + np.exp(-(angle - angle[0]) / 25) + 0.5 * np.exp(-(((angle - 30) / 9) ** 2))
    )
    counts = rng.poisson(instrument.counts * total * rng.lognormal(0, 0.3, (len(total), 1)))

    names = [f"s{i + 1:03}" for i in range(len(samples))]
    fractions = rows.pivot_table("fraction", index, "phase", aggfunc="sum", fill_value=0)
    labels = [join_phases(fractions.columns[own > VISIBLE]) for own in fractions.to_numpy()]
    about = pd.DataFrame({"sample": names})
    patterns = pd.DataFrame(counts.T, columns=names)
    patterns.insert(0, "two_theta", angle.round(4))
    return Library(about.join(samples.round(4)), patterns, about.assign(phases=labels).join(fractions))


def _crystal(rng: np.random.Generator, phase: str) -> tuple[np.ndarray, np.ndarray, float]:
    """Each peak's q in 1/Å and height, and their relative width. A liquid is quenched to a glass."""
    power = rng.lognormal(0, 0.4)
    if phase.startswith("LIQ"):
        return np.array([2.7, 4.8]) * rng.uniform(0.95, 1.05), power * np.array([0.2, 0.05]), 10.0
    if phase[:3] in CUBIC:
        squares = np.array(CUBIC[phase[:3]])
        first = rng.uniform(1.9, 2.0) if phase[:3] == "DIA" else rng.uniform(2.65, 3.1)
        heights = np.array([1, 0.4, 0.3, 0.25, 0.1, 0.05]) * rng.lognormal(0, 0.2, 6)
        return first * np.sqrt(squares / squares[0]), power * heights, rng.uniform(0.8, 1.3)
    count = rng.integers(6, 22)
    q = np.r_[rng.uniform(2.55, 3.2, 2), rng.uniform(1.4, 5.8, count)]
    heights = np.r_[1, rng.uniform(0.3, 0.9), rng.exponential(0.18, count)]
    return q, power * heights, rng.uniform(0.8, 1.3)


def _peaks(angle: np.ndarray, centre: np.ndarray, height: np.ndarray, width: np.ndarray) -> np.ndarray:
    """Sums of pseudo-Voigt peaks: (samples, angles) from (samples, peaks)."""
    z = (2 * (angle - centre[..., None]) / width[..., None]) ** 2
    return (height[..., None] * (0.7 * 0.5 ** np.minimum(z, 60) + 0.3 / (1 + z))).sum(1)
