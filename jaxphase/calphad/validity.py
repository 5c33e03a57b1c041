"""The temperatures at which a database describes the phases that compete."""

from collections.abc import Sequence
from math import inf
from typing import Any

Range = tuple[float, float]

_HOTTEST = 6000.0


def described_range(parsed: Any, elements: Sequence[str], phases: Sequence[str]) -> Range:
    """The temperatures, in K, at which every element is described in `phases`.

    An element's range is that of its reference function, if the phases use it. Otherwise it is the span of
    the end members that hold the element. `parsed` has the parameters of no other element.
    """
    used = set(phases) | {parsed.phases[phase].model_hints.get("disordered_phase") for phase in phases}
    parameters = [
        parameter
        for parameter in parsed.search(lambda p: p["phase_name"] in used)
        if parameter["parameter_type"] in ("G", "L", "MQMG")
    ]

    def function_range(name: str) -> Range:
        return _own_range(parsed.symbols[name])

    def full_range(parameter: Any) -> Range:
        expression = parameter["parameter"]
        return _common([_own_range(expression), *map(function_range, _functions(parsed, [expression]))])

    functions = _functions(parsed, [parameter["parameter"] for parameter in parameters])
    ranges = [(0.0, _HOTTEST)]
    for element in elements:
        if references := functions & {f"GHSER{element}", f"GHSER{element * 2}"}:
            ranges += map(function_range, references)
        elif members := [
            full_range(parameter)
            for parameter in parameters
            if all(len(site) == 1 for site in parameter["constituent_array"])
            and any(element in s.constituents for site in parameter["constituent_array"] for s in site)
        ]:
            ranges.append((min(low for low, _ in members), max(high for _, high in members)))
    return _common(ranges)


def _functions(parsed: Any, expressions: list[Any]) -> set[str]:
    """The functions that `expressions` call, directly or not."""
    found: set[str] = set()
    while expressions:
        names = {str(s) for expression in expressions for s in getattr(expression, "free_symbols", ())}
        new = (names & parsed.symbols.keys()) - found
        found |= new
        expressions = [parsed.symbols[name] for name in new]
    return found


def _own_range(expression: Any) -> Range:
    conditions: Any = expression.args[1:-2:2] if getattr(expression, "is_Piecewise", False) else ()
    if not (bounds := [float(number) for condition in conditions for number in _numbers(condition)]):
        return 0.0, inf
    return min(bounds), max(bounds) if len(_numbers(conditions[-1])) == 2 else inf


def _numbers(condition: Any) -> list[Any]:
    if getattr(condition, "is_Number", False):
        return [condition]
    return [number for part in condition.args for number in _numbers(part)]


def _common(ranges: list[Range]) -> Range:
    return max(low for low, _ in ranges), min(high for _, high in ranges)
