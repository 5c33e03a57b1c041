"""Simulated instrument curves with known transitions, on x from 0 to 1.

A curve is a baseline, a shape and a kind of noise. The shapes in `KEPT_ASIDE` and `SMOOTH_KEPT_ASIDE` were
not run until the search's priors were fixed.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter
from scipy.special import erf, expit

type Random = np.random.Generator
type Function = Callable[[np.ndarray], np.ndarray]


class Shape(NamedTuple):
    """A function of height about one, and where an analyst would put each boundary, its onset and its end."""

    function: Function
    places: list[float]
    ends: tuple[float, float] | None = None


class Drawn(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    places: list[float]
    ends: tuple[float, float] | None = None


def _log_uniform(random: Random, low: float, high: float) -> float:
    return float(np.exp(random.uniform(np.log(low), np.log(high))))


def _constructed(profile: Function, c: float, scale: float, is_peak: bool) -> Shape:
    """The half height or the top of a profile, and where its steepest tangents meet the baselines."""
    z = np.linspace(-6, 6, 24001)
    value = profile(z)
    slope = np.gradient(value, z)
    up, down = slope.argmax(), slope.argmin()
    centre = z[value.argmax()] if is_peak else np.interp(0.5, value, z)
    end = z[down] - value[down] / slope[down] if is_peak else z[up] + (1 - value[up]) / slope[up]
    ends = c + scale * (z[up] - value[up] / slope[up]), c + scale * end
    return Shape(lambda x: profile((x - c) / scale), [c + scale * centre], ends)


def _step(profile: Function, low: float, high: float) -> Callable[[float, Random], Shape]:
    return lambda c, r: _constructed(profile, c, _log_uniform(r, low, high), False)


def _peak(profile: Function, low: float, high: float) -> Callable[[float, Random], Shape]:
    return lambda c, r: _constructed(profile, c, _log_uniform(r, low, high), True)


def _rounded_kink(profile: Function, low: float, high: float) -> Callable[[float, Random], Shape]:
    def draw(c: float, random: Random) -> Shape:
        scale = _log_uniform(random, low, high)
        return Shape(lambda x: 2 * scale * profile((x - c) / scale), [c])

    return draw


def _hump(c: float, random: Random) -> Shape:
    width = random.uniform(0.18, 0.3)

    def blend(x: np.ndarray) -> np.ndarray:
        t = ((x - c) / width + 0.5).clip(0, 1)
        return t * t * (3 - 2 * t)

    return Shape(blend, [c - width / 2, c + width / 2])


def _two_kinks(c: float, random: Random) -> Shape:
    a, b, sign = random.uniform(0.2, 0.38), random.uniform(0.6, 0.8), random.choice([-1, -1, 1])
    second = sign * random.uniform(0.7, 1.4)
    return Shape(lambda x: 2 * ((x - a).clip(0) + second * (x - b).clip(0)), [a, b])


def _two_steps(c: float, random: Random) -> Shape:
    a, b, second = random.uniform(0.2, 0.38), random.uniform(0.6, 0.8), random.choice([-1, 1])
    return Shape(lambda x: expit((x - a) / 0.004) + second * expit((x - b) / 0.01), [a, b])


def _peak_and_step(c: float, random: Random) -> Shape:
    a, b = random.uniform(0.2, 0.35), random.uniform(0.6, 0.8)
    return Shape(lambda x: 0.5 * expit((x - a) / 0.01) + np.exp(-(((x - b) / 0.03) ** 2) / 2), [a, b])


def _martensite(c: float, random: Random) -> Shape:
    reach = random.uniform(0.06, 0.2)
    return Shape(lambda x: np.exp(-(c - x).clip(0) / reach), [c])


SHAPES: dict[str, Callable[[float, Random], Shape]] = {
    "jump": lambda c, r: Shape(lambda x: 1.0 * (x > c), [c]),
    "kink": lambda c, r: Shape(lambda x: 2 * (x - c).clip(0), [c]),
    "logistic step": _step(expit, 0.004, 0.03),
    "Avrami step": _step(lambda z: 1 - np.exp(-((z + 1).clip(0) ** 3)), 0.02, 0.12),
    "softplus kink": _rounded_kink(lambda z: np.logaddexp(0, z), 0.008, 0.045),
    "hump": _hump,
    "Gaussian peak": _peak(lambda z: np.exp(-z * z / 2), 0.008, 0.05),
    "tailed peak": _peak(lambda z: 4 * expit(2 * z) * expit(-0.8 * z), 0.006, 0.025),
    "martensite start": _martensite,
    "two kinks": _two_kinks,
    "two steps": _two_steps,
}
KEPT_ASIDE: dict[str, Callable[[float, Random], Shape]] = {
    "error-function step": _step(lambda z: (1 + erf(z)) / 2, 0.008, 0.06),
    "Gompertz step": _step(lambda z: np.exp(-np.exp(-z.clip(-30))), 0.006, 0.04),
    "hyperbolic kink": _rounded_kink(lambda z: (z + np.hypot(z, 1)) / 2, 0.01, 0.05),
    "Lorentzian peak": _peak(lambda z: 1 / (1 + z * z), 0.008, 0.04),
    "order parameter": lambda c, r: Shape(lambda x: (1 - x / c).clip(0) ** 0.5, [c]),
    "step and peak": _peak_and_step,
}
SMOOTH: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "flat": lambda x, r: 0 * x,
    "line": lambda x, r: x,
    "faint slope": lambda x, r: 0.05 * x,
    "parabola": lambda x, r: 2 * (x - r.uniform()) ** 2,
    "wave": lambda x, r: np.sin(r.uniform(3, 14) * x + r.uniform(0, 6)) / 2,
    "Arrhenius": lambda x, r: np.exp(r.uniform(4, 15) * (1 - 1.8 / (1 + 0.8 * x))),
    "saturation": lambda x, r: x / (x + _log_uniform(r, 0.04, 0.5)),
    "logarithm": lambda x, r: np.log(x + _log_uniform(r, 0.003, 0.1)) / 4,
    "broad peak": lambda x, r: np.exp(-(((x - r.uniform(0.3, 0.7)) / r.uniform(0.14, 0.25)) ** 2) / 2),
}
SMOOTH_KEPT_ASIDE: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "power law": lambda x, r: x ** r.choice([0.5, 1.5, 3, 5]),
    "Curie-Weiss": lambda x, r: 1 / (1 + x / _log_uniform(r, 0.03, 0.3)),
    "Einstein heat capacity": lambda x, r: ((u := r.uniform(0.3, 0.9) / (x + 0.1)) / np.sinh(u)) ** 2,
    "damped wave": lambda x, r: np.exp(-2 * x) * np.cos(r.uniform(5, 12) * x),
}
NOISES = ("white", "proportional", "correlated", "quantised", "replicates")
SIZES = (20, 50, 200, 1000, 5000)
REPEATS = 3


def _places(size: int, noise: str, random: Random) -> np.ndarray:
    """Even, or at random. Replicates are read three times, at no fewer than 20 places."""
    count = max(size // REPEATS, 20) if noise == "replicates" else size
    return np.linspace(0, 1, count) if random.uniform() < 0.7 else np.sort(random.uniform(size=count))


def _correlation(size: int, random: Random) -> float:
    """Between neighbours: it fades over one reading to a hundredth of the sweep."""
    return float(np.exp(-1 / _log_uniform(random, 1, max(size / 100, 3))))


def _read(x: np.ndarray, truth: np.ndarray, noise: str, sd: float, lag: float, random: Random) -> Drawn:
    error = sd * random.normal(size=len(x))
    if noise == "proportional":
        level = truth - truth.min() + 0.05 * np.ptp(truth) + 1e-9
        error *= level / np.sqrt(np.mean(level**2))
    elif noise == "correlated":
        error = lfilter([np.sqrt(1 - lag**2)], [1, -lag], error, zi=[lag * sd * random.normal()])[0]
    elif noise == "quantised":
        quantum = min(3 * sd, np.ptp(truth) / 10 or sd)
        return Drawn(x, quantum * np.round((truth + 0.4 * error) / quantum + random.uniform()), [])
    elif noise == "replicates":
        x, truth, error = (np.repeat(part, REPEATS) for part in (x, truth, error))
        error += 0.2 * sd * random.normal(size=len(x))
    return Drawn(x, truth + error, [])


def plain_transition(shape: str, noise: str, size: int, random: Random) -> Drawn | None:
    """A transition that anyone can see, or None if the readings are too few for this shape.

    What the best quintic leaves of it has a norm of 15 to 300 times the noise (the long-run noise, if
    that is correlated), the noise is at most a tenth of its height, and four readings lie on a peak.
    """
    x = _places(size, noise, random)
    for _ in range(200):
        drawn = (SHAPES | KEPT_ASIDE)[shape](random.uniform(0.25, 0.75), random)
        if (
            "peak" not in shape
            or np.sum(drawn.function(x[abs(x - drawn.places[-1]) < 0.15]) > 0.15 + drawn.function(np.ones(1)))
            >= 4
        ):
            break
    else:
        return None
    signal, lag = drawn.function(x), _correlation(len(x), random) * (noise == "correlated")
    left = np.linalg.norm(signal - np.polynomial.Polynomial.fit(x, signal, 5)(x))
    sd = min(left / _log_uniform(random, 15, 300) * np.sqrt((1 - lag) / (1 + lag)), 0.1)
    slope, bow = random.choice([0, 0.3, 2]) * random.normal(), random.choice([0, 0, 0.5]) * random.normal()
    truth = random.choice([-1, 1]) * signal + slope * x + bow * (x - 0.5) ** 2
    return _read(x, truth, noise, sd, lag, random)._replace(places=drawn.places, ends=drawn.ends)


def smooth_curve(shape: str, noise: str, size: int, random: Random) -> Drawn:
    """No transition, under noise of 0.2% to 10% of the curve's height."""
    x = _places(size, noise, random)
    truth = random.choice([-1, 1]) * (SMOOTH | SMOOTH_KEPT_ASIDE)[shape](x, random)
    return _read(x, truth, noise, _log_uniform(random, 0.002, 0.1), _correlation(len(x), random), random)


def _arrhenius(x: np.ndarray, random: Random) -> np.ndarray:
    return np.exp(-(random.uniform(4000, 8000) + 1500 * x[:, 1]) / (500 + 400 * x[:, 0]))


SURFACES: dict[str, Callable[[np.ndarray, Random], np.ndarray]] = {
    "plane": lambda x, r: 3 + x @ np.asarray(r.normal(size=x.shape[1])) / 2,
    "Arrhenius": _arrhenius,
    "power law": lambda x, r: (0.1 + x[:, 0]) ** r.uniform(0.5, 3) * (0.5 + x[:, 1]),
    "saturation": lambda x, r: x[:, 0] / (x[:, 0] + r.uniform(0.1, 0.5)) + 0.3 * x[:, 1] + 0.1,
    "hill": lambda x, r: 0.2 + np.exp(-((x - r.uniform(0.3, 0.7, x.shape[1])) ** 2).sum(1) / 0.15),
}


def smooth_surface(shape: str, noise: str, size: int, random: Random) -> Drawn:
    """A smooth function of two or three columns. Noise is correlated along sweeps of the first column."""
    count, columns = size // REPEATS if noise == "replicates" else size, random.choice([2, 2, 3])
    x = random.uniform(size=(count, columns))
    if noise == "correlated":
        x[:, 1:] = x[np.arange(count) * 6 // count, 1:]
        x = x[np.lexsort(x.T)]
    truth, share = SURFACES[shape](x, random), _log_uniform(random, 0.005, 0.05)
    if noise == "proportional":
        return Drawn(x, truth * (1 + share * random.normal(size=count)), [])
    drawn = _read(np.arange(count), truth, noise, share * np.ptp(truth), 0.6, random)
    return drawn._replace(x=x[drawn.x])
