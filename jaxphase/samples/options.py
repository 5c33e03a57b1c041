"""Options as they are typed: names, `NAME=VALUE` settings, counts and temperatures."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from jaxphase.errors import InputError
from jaxphase.samples import units

type Names = str | Sequence[str] | None
type Settings = Mapping[str, Any] | Sequence[str] | str | float | None
type Progress = Callable[[int, int], None] | None

MAX_BATCH = 500


def split_names(names: Names) -> list[str]:
    """`"a, b"`, `["a", "b"]` or `["a,b"]` as a list. A comma within brackets is part of a name."""
    items = (
        []
        if names is None
        else [names]
        if isinstance(names, str) or not isinstance(names, Iterable)
        else names
    )
    found: list[str] = []
    for item in items:
        parts: list[str] = []
        for part in str(item).split(","):
            if parts and parts[-1].count("(") > parts[-1].count(")"):
                parts[-1] += f",{part}"
            else:
                parts.append(part)
        found += filter(None, map(str.strip, parts))
    return found


def settings(given: Settings) -> list[tuple[str, Any]]:
    """`{"T": 25}`, `["T=25"]`, `"T=25"` or `25` as pairs of a name, perhaps empty, and a value."""
    if isinstance(given, Mapping):
        return [(str(name), value) for name, value in given.items()]
    items = [] if given is None else given if isinstance(given, list | tuple) else [given]
    return [(name.strip(), value.strip()) for name, _, value in (str(item).rpartition("=") for item in items)]


def assignments(given: Settings, option: str) -> list[tuple[str, str]]:
    """`"a=1,b=2"`, `["a=1", "b=2"]` or a mapping, as pairs of text."""
    pairs = settings(given if isinstance(given, Mapping) else split_names(given))  # type: ignore[arg-type]
    for name, value in pairs:
        if not (name and str(value)):
            raise InputError(
                f"{option} {name or value!r} is not of the form NAME=VALUE. Give both, with '='."
            )
    return [(name, str(value)) for name, value in pairs]


def check_count(name: str, value: Any, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"--{name} {value} is out of range. Use a whole number from {least} to {most:,}.")


def check_seed(seed: Any) -> None:
    check_count("seed", seed, 0, 2**31 - 1)


def quantities(parts: Iterable[Any]) -> list[tuple[float, str]]:
    """Numbers with their units, where a unit typed once, as in `400:600C`, covers them all."""
    found = [units.quantity(part) for part in parts]
    typed = next((unit for _, unit in reversed(found) if unit), "")
    return [(value, unit or typed) for value, unit in found]


def kelvin_range(temperature: Any) -> tuple[float, float, float]:
    """The lowest and highest temperature and the step (or 0) in K, from `800`, `527 °C` or `400:600:10C`."""
    parts = (
        temperature.split(":") if isinstance(temperature, str) else np.ravel(np.array(temperature, object))
    )
    try:
        found = [
            units.convert(value, unit or "K", "K", difference=i == 2)
            for i, (value, unit) in enumerate(quantities(parts))
        ]
    except ValueError:
        found = []
    if len(parts) == 1 and not (found and found[0] > 0):
        raise InputError(f"{temperature!r} is not a temperature. Give it in kelvin, as 800, or as 527C.")
    if not (1 <= len(found) <= 3 and min(found) > 0 and found[0] <= found[:2][-1]):
        raise InputError(
            f"--temperature {temperature} is not a range. Write LOW:HIGH:STEP, as in 700:1100:25."
        )
    return round(found[0], 9), round(found[:2][-1], 9), found[2] if len(found) == 3 else 0.0


def kelvin(temperature: Any) -> float:
    """One temperature, given as a number of kelvin or as text such as `800 K` or `527 °C`."""
    low, high, _ = kelvin_range(temperature)
    if low != high:
        raise InputError(f"--temperature {temperature} is a range. Give one temperature, or a column T.")
    return low
