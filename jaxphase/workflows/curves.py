"""Fit each curve of a table, for both `find_boundary` and `fit_boundaries`."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from jaxphase.boundary.from_samples import Curve, PropertyModel
from jaxphase.errors import InputError
from jaxphase.results.boundary_curves import BoundaryCurves
from jaxphase.results.boundary_fit import BoundaryFit


def fit_curves(
    curves: Sequence[Curve],
    fit: Callable[[Curve], PropertyModel],
    by: Sequence[str] = (),
    fields: Sequence[str] = (),
    **shared: Any,
) -> BoundaryFit:
    """`shared` holds a `BoundaryFit`'s other fields. A curve that is too short is left out, with a note."""
    parts, faults = [], {}
    for curve in curves:
        try:
            parts.append((curve, BoundaryFit(model=fit(curve), **shared)))
        except InputError as fault:
            faults[curve.name] = fault
    if not parts:
        name, first = next(iter(faults.items()))
        raise InputError(f"For {name}: {first}") if name else first
    if not curves[0].key:
        return parts[0][1]
    notes = [f"Left out {name}: {fault}" for name, fault in faults.items()]
    whole = BoundaryCurves(
        model=parts[0][1].model, **shared, parts=tuple(parts), by=tuple(by), fields=tuple(fields)
    )
    return replace(whole, notes=(*whole.notes, *notes))
