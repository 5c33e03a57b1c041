"""Where each strategy is unsure, and where it samples: a part of the calibration study."""

import jax.numpy as jnp
import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from jaxphase.geometry.coordinates import equilateral
from jaxphase.mapping import SCORES
from jaxphase.metrics.diagram import Mesh
from studies.campaigns import Campaign, cells, run_campaigns
from studies.common import Study
from studies.diagrams import PAPER, System
from studies.summaries import panels

# A query within this share of an axis counts as near a junction or a boundary.
NEAR = 0.03


def uncertainty_maps(study: Study, system: System, method: str) -> pd.DataFrame:
    """Draw each strategy's score at three iterations, under its queries. Returns where those queries lie."""
    initial, iterations = PAPER[system.name][0], study.size([0, 25, 50], quick=[0, 1])
    strategies = ["lookahead"] if method == "phases" else list(SCORES)
    campaign = Campaign(initial, initial + 5 * iterations[-1], keep=("probability",))
    _, found = run_campaigns(study, system, method, campaign, cells([0], strategies))
    position = equilateral(system.axes.space, system.points)
    ternary = not system.axes.space.conditions
    corners = np.array([[0, 0], [1, 0], [0.5, 3**0.5 / 2]])
    flat = system.points @ corners if ternary else system.points[:, 1:]

    figure, axes = panels(len(iterations), len(strategies))
    for panel, (row, column) in zip(axes, np.ndindex(len(strategies), len(iterations)), strict=True):
        iteration, shown = iterations[column], strategies[row] if strategies[row] in SCORES else "margin"
        probability = found["probability"][row, iteration, :, : len(flat)]
        score = np.asarray(SCORES[shown](jnp.asarray(probability.T, jnp.float32)))
        colours = panel.tripcolor(*flat.T, score, cmap="Oranges", shading="gouraud", vmin=0)
        figure.colorbar(colours, shrink=0.6, label=shown)
        panel.plot(*flat[found["order"][row, initial : initial + 5 * iteration]].T, "k.", markersize=1.5)
        panel.set_title(f"{method}, {strategies[row]}, iteration {iteration}", pad=12)
        if ternary:
            for name, corner, offset in zip(system.axes.space.names, corners, (-9, -9, 3), strict=True):
                panel.annotate(name, corner, (0, offset), textcoords="offset points", ha="center")
            panel.set_aspect("equal")
            panel.set_axis_off()
        else:
            panel.set(xlabel=system.axes.space.names[1], ylabel=system.axes.space.names[2])
    study.figure(f"uncertainty_{method}", figure)

    mesh, truth = Mesh(position), pd.factorize(np.array(system.labels))[0]
    queries = mesh.position[found["order"][:, initial:]]
    places = {"near_junction": mesh.junctions(truth), "near_boundary": mesh.boundary(truth)}
    near = {name: (KDTree(points).query(queries)[0] <= NEAR).mean(1) for name, points in places.items()}
    return pd.DataFrame({"system": system.name, "method": method, "strategy": strategies, **near})
