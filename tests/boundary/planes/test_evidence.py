import jax
import numpy as np
from scipy.stats import multivariate_normal

from jaxphase.boundary.planes import evidence
from jaxphase.boundary.smooth import Readings


def test_every_offset_matches_a_dense_fit():
    random = np.random.default_rng(0)
    x, y, profile = random.uniform(size=(15, 2)), random.normal(size=15), random.uniform(0.5, 1.5, 15)
    covariance = np.exp(-((x[:, None] - x) ** 2).sum(-1) / 0.2) + 0.1 * np.eye(15)
    height, offsets = (x @ [0.6, 0.4]).round(1), np.array([0.25, 0.45, 0.65])
    with jax.enable_x64(True):
        data = Readings(x, y, np.ones(15, bool), np.zeros(15))
        found = jax.device_get(
            jax.jit(evidence.plane_evidence)(np.linalg.inv(covariance), data, height, offsets, profile)
        )

    def density(*regressors):
        return multivariate_normal(cov=covariance + sum(np.outer(r, r) for r in regressors)).pdf(y)

    for offset, log_factor in zip(offsets, found.log_factor, strict=True):
        step, hinge = profile * (height > offset), np.maximum(height - offset, 0)
        jump, kink = density(evidence.JUMP * step, evidence.TILT * hinge), density(evidence.HINGE * hinge)
        np.testing.assert_allclose(
            log_factor, np.log(((1 - evidence.KINK) * jump + evidence.KINK * kink) / density())
        )
