"""The energies and the common tangent, against closed forms and SciPy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import minimize

from jaxphase.geometry.simplices import simplex_distance
from jaxphase.mapping.gibbs.energies import Energy, parameter_count, state
from jaxphase.mapping.gibbs.evidence import Points, System
from jaxphase.mapping.gibbs.fitted import solve
from jaxphase.mapping.gibbs.posterior import Posterior
from jaxphase.mapping.gibbs.sets import Sets
from jaxphase.mapping.gibbs.small import solve_small
from jaxphase.mapping.gibbs.tangent import energies_at


@pytest.fixture(scope="module")
def drawn():
    """Three diagrams of six phases, drawn from the prior."""
    random, none = np.random.default_rng(0), np.zeros(0, np.float32)
    centre = np.vstack([0.85 * np.eye(3) + 0.05, random.dirichlet([3] * 3, 5)]).astype(np.float32)
    name = np.array([0, 1, 2, 3, 4, 5, -1, -1], np.int32)
    sets = Sets(
        name, np.array([0, 1, 1, 2, 2, 3, 2, 2], np.int32), centre, centre[:, :0], centre > 0.5, name >= 0
    )
    system = System(centre, name < 0, name < 0, centre[0], none, none, none, 8)
    theta = 0.7 * random.normal(size=(3, 8, parameter_count(3, 0))).astype(np.float32)
    return Posterior(theta, sets, system, np.float32(0.004), None)


def test_like_preferences_make_an_ideal_solution():
    ideal = Energy(jnp.full(2, 0.5), jnp.zeros((2, 3)), jnp.zeros(3), jnp.ones(2))
    force, composition, _ = state(ideal, jnp.log(jnp.array([0.2, 0.3, 0.5])))
    assert force == pytest.approx(0, abs=1e-6)
    np.testing.assert_allclose(composition, [0.2, 0.3, 0.5], rtol=1e-5)


def test_the_tangent_is_the_optimum_that_scipy_finds(drawn):
    points = np.random.default_rng(1).dirichlet([1] * 3, 6).astype(np.float32)
    found = solve(drawn, Points(points, points[:, :0]))
    for theta, planes in zip(drawn.theta, found.potentials, strict=True):
        own = [np.asarray(a, float)[:6, ..., 0] for a in jax.jit(energies_at)(drawn, theta, points[:, :0])]

        def forces(mu, own=own):
            share, preference, plane, softness = own
            logits = preference + softness[..., None] * (mu - plane)[:, None]
            return (share / softness * np.logaddexp.reduce(logits, 2)).sum(1)

        for x, mu in zip(points.astype(float), planes, strict=True):
            under = {"type": "ineq", "fun": lambda mu, forces=forces: -forces(mu)}
            best = minimize(
                lambda mu, x=x: -mu @ x, np.log(x) - 3, method="SLSQP", constraints=under, tol=1e-10
            )
            assert mu @ x == pytest.approx(-best.fun, abs=2e-3) and forces(mu).max() < 1e-3


def test_every_draw_obeys_the_lever_rule_and_its_tie_lines_never_cross(drawn):
    points = np.random.default_rng(2).dirichlet([1] * 3, 400).astype(np.float32)
    points[:40] = np.round(points[:40] * [1, 1, 0] / points[:40, :2].sum(1, keepdims=True), 7)
    found = solve(drawn, Points(points, points[:, :0]))
    np.testing.assert_allclose((found.amount[..., None] * found.composition).sum(2), [points] * 3, atol=3e-3)
    assert (found.composition[:, :40, :, 2] == 0).all() and (found.set[:, :40, 2] < 0).all()
    for sets, ends in zip(found.set, found.composition, strict=True):
        lines = ends[(sets >= 0).sum(1) == 2][:, :2, :2]
        start, along = lines[:, 0], lines[:, 1] - lines[:, 0]
        normal = along[:, ::-1] * [1, -1] / np.linalg.norm(along, axis=1, keepdims=True)
        sides = np.einsum("ijek,ik->ije", lines - start[:, None, None], normal)
        straddles = (sides.min(2) < -2e-3) & (sides.max(2) > 2e-3)
        assert len(lines) > 50 and not (straddles & straddles.T).any()


def test_small_systems_agree_with_numpy():
    root = np.random.default_rng(0).normal(size=(4, 6))
    matrix, right = root @ root.T, root[:, :2]
    np.testing.assert_allclose(solve_small(matrix, right), np.linalg.solve(matrix, right), rtol=1e-4)


def test_distances_to_a_triangle_a_line_and_a_point():
    corners = np.tile([[0.8, 0.1, 0.1], [0.1, 0.8, 0.1], [0.1, 0.1, 0.8]], (3, 1, 1))
    found = simplex_distance(corners, np.tri(3, dtype=bool)[::-1], np.array([[0.4, 0.4, 0.2]]))
    np.testing.assert_allclose(found[:, 0], [0, 0.1 * 3**0.5 / 2, 0.13**0.5], atol=1e-3)
