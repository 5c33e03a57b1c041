"""Search several columns: grow a tree of planes, by examining each side of a likely one."""

from dataclasses import replace

import jax
import numpy as np

from jaxphase.boundary.buffers import Buffers
from jaxphase.boundary.location import FURTHER, MAX_BOUNDARIES, PRIOR_ODDS, Guesses, summarise
from jaxphase.boundary.planes.directions import Frame, PlaneSearch
from jaxphase.boundary.planes.region import Attempt, examine, improve, least_on_a_side
from jaxphase.boundary.sides import ABOVE, BELOW, Interface

LEAST_TO_SPLIT = 12


def _examine_rows(buffers: Buffers, search: PlaneSearch, rows: np.ndarray) -> tuple[Attempt, float]:
    """`examine` on a sample of the rows. A likely plane is then placed by the rows nearest to it."""
    used = buffers.sample(rows)
    found, odds = examine(search, buffers.readings(used))
    if len(used) < len(rows) and odds > 0:
        nearest, half = rows[np.argsort(np.abs(found.best.height(buffers.scaled.x[rows])))], len(used) // 2
        data = buffers.readings(np.sort(np.append(nearest[:half], buffers.sample(nearest[half:], half))))
        start = found.next._replace(doubts=data.doubt, profile=1.0 * data.mask)
        closer = improve(search, data, improve(search, data, start).next)
        found = closer if np.isfinite(closer.log_evidence) else found
    return found, odds


def _as_interface(
    found: Attempt, odds: float, points: np.ndarray, frame: Frame, guesses: list[Guesses]
) -> Interface:
    """Draw planes, and summarise where they cross the line along the best plane's own column."""
    planes, best = found.planes, found.best
    column = int(frame.column(best.normal) if best.is_sloped else np.abs(best.normal).argmax())
    move, pivot = frame.moves[column], frame.centre
    normal = best.normal * np.sign(best.normal @ move)
    height = best.height(points)
    if not 0 < pivot[column] - height.mean() / (best.normal @ move) < 1:
        pivot = points[np.argsort(np.abs(height))[: max(len(height) // 10, 3)]].mean(0)

    mass, (normals, offsets) = planes.mass(), planes.draw()
    drawn = np.column_stack([normals, offsets]) * np.where(normals @ normal < 0, -1, 1)[:, None]

    rate, least_rate = planes.normals @ move, 0.3 * abs(normal @ move)
    crossing = np.abs(rate) > least_rate
    places = pivot[column] + (planes.edges - (planes.normals @ pivot)[:, None]) / rate[:, None]
    likely = (pivot[column] + (offsets - normals @ pivot) / (normals @ move))[
        np.abs(normals @ move) > least_rate
    ]
    ends = np.quantile(likely, [0.02, 0.98]) + np.array([-0.01, 0.01]) if len(likely) else (0, 1)
    edges = np.sort(np.append(np.linspace(0, 1, 129), np.linspace(ends[0], ends[1], 192).clip(0, 1)))
    pooled = np.zeros(len(edges) - 1)
    for i in np.flatnonzero(crossing & (mass.sum(1) > 1e-6)):
        way = slice(None, None, 1 if rate[i] > 0 else -1)
        pooled += np.diff(np.interp(edges, places[i, way], np.pad(np.cumsum(mass[i, way]), (1, 0))))
    pooled = np.maximum(pooled, 1e-300)
    kink = np.full(len(pooled), np.sum(mass * planes.kink))
    posterior = jax.device_get(summarise(edges, odds + np.log(pooled / pooled.sum()), kink, guesses[column]))
    if not best.is_sloped:
        return Interface(column, posterior, planes=drawn)
    alike = drawn[:, :-1] @ normal > 0.7
    normal = drawn[alike, :-1].mean(0) if alike.any() else normal
    return Interface(column, posterior, normal, pivot + (posterior.location - pivot[column]) * move, drawn)


@np.errstate(divide="ignore", invalid="ignore")  # directions that part nothing have log odds of -inf
def search_planes(buffers: Buffers) -> list[Interface]:
    """The boundaries of a table of several columns, parents first. Call it within `float64()`."""
    scaled, random = buffers.scaled, np.random.default_rng(buffers.seed)
    interfaces: list[Interface] = []
    waiting: list[tuple[np.ndarray, tuple[int, int] | None]] = [(np.arange(len(scaled.y)), None)]
    while waiting and len(interfaces) < MAX_BOUNDARIES:
        rows, parent = waiting.pop(0)
        lineage, link = [], parent
        while link:
            lineage.append(interfaces[link[0]])
            link = lineage[-1].parent
        guesses = [
            scaled.guesses(j, [interface.location for interface in lineage if interface.column == j])
            for j in range(scaled.x.shape[1])
        ]
        frame = Frame.of(scaled.x[rows])
        if not len(frame.varying):
            continue
        search = PlaneSearch(
            frame, Guesses(*np.swapaxes(guesses, 0, 1)), 4 if parent else least_on_a_side(len(rows)), random
        )
        found, odds = _examine_rows(buffers, search, rows)
        if not np.isfinite(odds):
            continue
        # The prior odds of a further boundary fall with the region's share of the table.
        odds += np.log(PRIOR_ODDS * (FURTHER * len(rows) / len(scaled.y) if parent else 1))
        interface = replace(_as_interface(found, odds, scaled.x[rows], frame, guesses), parent=parent)
        if interface.probability > 0.5 or not parent:
            interfaces.append(interface)
        if interface.probability > 0.5:
            above = interface.above(scaled.x[rows])
            for side, part in ((BELOW, rows[~above]), (ABOVE, rows[above])):
                if len(part) >= LEAST_TO_SPLIT:
                    waiting.append((part, (len(interfaces) - 1, side)))
    return interfaces
