"""The core's programs as the workflow calls them, which a command keeps between its runs."""

import jax
from jaxtyping import Array

from jaxphase.boundary import acquisition, location, planes, surface
from jaxphase.workflows.stored import stored

fit_surface = stored(surface.fit_surface)
predict_surface = stored(surface.predict_surface)
precision = stored(surface.precision)
leave_one_out = stored(surface.leave_one_out)
noise_variance = stored(surface.noise_variance)
scan_planes = stored(planes.scan_planes)
summarise = stored(jax.jit(location.summarise))
prior_mass = stored(jax.jit(location.prior_mass))


# A stored program takes no static argument, so a batch's size is the length of `slots`.
@stored
@jax.jit
def locate_with(
    side: Array, exists: Array, outcome: Array, points: Array, spacing: Array, slots: Array
) -> Array:
    return acquisition.locating_batch(side, exists, outcome, points, spacing, len(slots))


@stored
@jax.jit
def improve_with(
    weight: Array,
    mean: Array,
    variance: Array,
    best: Array,
    points: Array,
    apart: Array,
    radius: Array,
    slots: Array,
) -> Array:
    score = (weight * acquisition.expected_improvement(mean, variance, best)).sum(1)
    return acquisition.improving_batch(score, points, apart, radius, len(slots))
