"""What the figure of a property's boundaries shows, as plain data."""

import numpy as np

from jaxphase.boundary.from_samples import PropertyModel
from jaxphase.boundary.sides import ABOVE, ABSENT, Interface, sides
from jaxphase.report.boundary import Location, Plan, Profile, Scale
from jaxphase.results.predictions import predict


def scale_of(model: PropertyModel, j: int) -> Scale:
    return Scale(model.inputs.axes, model.inputs.indices[j], model.inputs.columns[j])


def profile(model: PropertyModel, y: np.ndarray, proposed: np.ndarray) -> Profile:
    """The fit on a line across the strongest boundary, and where each boundary on that line lies."""
    partition, scaled = model.partition, model.partition.scaled
    lead = partition.ranked[0]
    j, line = lead.column, partition.line(lead, np.linspace(0, 1, 500))
    # Across a sloped boundary, each point is moved along it onto the line.
    place = scaled.x[:, j]
    if lead.normal is not None:
        place = (scaled.x - line[0]) @ lead.normal / ((line[-1] - line[0]) @ lead.normal)
    edges = np.linspace(0, 1, 401)
    # The search may range far past the readings. The figure spans those, and the proposals on its line.
    shown = place
    if line.shape[1] == 1:
        shown = np.append(place, np.interp(proposed[:, j], model.to_value(j, edges), edges))
    margin = 0.03 * (np.ptp(shown) or 1)

    def located(interface: Interface) -> Location:
        found, posterior = model.state(interface), interface.posterior
        mass = np.diff(np.interp(edges, posterior.edges, np.pad(np.cumsum(posterior.mass), (1, 0))))
        return Location(
            found.location,
            found.interval,
            (found.onset, found.end) if found.has_width else (),
            mass,
            found.probability >= 0.5 or not partition.has_posterior,
        )

    return Profile(
        scale=scale_of(model, j),
        response=scaled.response,
        line=model.to_value(j, line[:, j]),
        fit=predict(partition, line),
        place=model.to_value(j, place[np.argsort(model.order)]),
        y=y,
        stray=model.strays(),
        proposed=proposed[:, j],
        edges=model.to_value(j, edges),
        limits=tuple(model.to_value(j, np.array([shown.min() - margin, shown.max() + margin]))),
        prior=partition.prior(j, edges),
        locations=[
            located(own)
            for own in partition.ranked
            if own is lead or (own.column == j and own.normal is None)
        ],
        has_posterior=partition.has_posterior,
    )


def plan(model: PropertyModel, x: np.ndarray, proposed: np.ndarray) -> Plan:
    """The strongest boundary's column against the one that matters next, with the rest held."""
    partition, lead = model.partition, model.partition.ranked[0]
    weight = np.ptp(partition.scaled.x, axis=0) * 1e-3 + (0 if lead.normal is None else np.abs(lead.normal))
    weight[[own.column for own in partition.interfaces]] += 0.5
    weight[lead.column] = -1
    pair, steps = [lead.column, int(weight.argmax())], np.linspace(0, 1, 120)
    points, shares = partition.sheet(lead, pair[1], steps), []
    drawn = sides(partition.drawn_interfaces, points.reshape(-1, points.shape[-1]), drawn=True)
    for interface, side in zip(partition.drawn_interfaces, drawn, strict=True):
        present = (side != ABSENT).sum(0)
        share = np.where(
            2 * present >= present.max(), (side == ABOVE).sum(0) / np.maximum(present, 1), np.nan
        )
        if interface.probability >= 0.5 and np.nanmin(share) < 0.5 < np.nanmax(share):
            shares.append(share.reshape(points.shape[:2]))
    scales, grid = [scale_of(model, j) for j in pair], [model.to_value(j, steps) for j in pair]
    return Plan(scales, x[:, pair], proposed[:, pair], grid, shares)
