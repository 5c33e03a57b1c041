import jax.numpy as jnp
import numpy as np
from scipy import stats

from jaxphase.boundary.location import GUESS_ERRORS, as_guesses, cumulative, prior_mass, quantiles

EDGES = np.linspace(0, 1, 201)


def test_prior_matches_scipy():
    broad = 0.1 * EDGES + 0.9 * stats.beta.cdf(EDGES, 3, 3)
    near = sum(
        share * stats.logistic.cdf(EDGES, 0.4 + 0.03 * at, 0.015 * scale) for share, at, scale in GUESS_ERRORS
    )
    for prior, cdf in [(None, broad), ((0.4, 0.0), broad), ((0.4, 0.03), 0.06 * broad + 0.94 * near)]:
        mass = prior_mass(jnp.asarray(EDGES), as_guesses(prior, jnp.float32))
        np.testing.assert_allclose(mass, np.diff(cdf) / np.ptp(cdf), atol=2e-6)


def test_quantiles_invert_the_distribution_across_empty_cells():
    edges, mass = jnp.array([0, 0.2, 0.2, 0.5, 1]), jnp.array([0.5, 0, 0, 0.5])
    levels = jnp.array([0.25, 0.6, 0.9])
    np.testing.assert_allclose(quantiles(edges, mass, levels), [0.1, 0.6, 0.9], atol=1e-6)
    np.testing.assert_allclose(cumulative(edges, mass, quantiles(edges, mass, levels)), levels, atol=1e-6)
