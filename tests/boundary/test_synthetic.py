import jax
import jax.numpy as jnp
import numpy as np

from jaxphase.boundary import Surface, draw_curve


def test_each_side_has_the_stated_mean_and_covariance():
    x = np.linspace(0, 1, 9)

    @jax.jit
    def response(above):
        """The property is linear in its standard normal weights."""
        read = lambda weights: Surface(weights)(x[:, None], above)  # noqa: E731
        return read(jnp.zeros((2, 56))), jax.jacobian(read)(jnp.zeros((2, 56))).reshape(9, -1)

    for above, mean, length in [(False, 0.0, 0.3), (True, 0.6, 0.15)]:
        centre, basis = map(np.asarray, response(above))
        np.testing.assert_allclose(centre, mean, atol=1e-6)
        expected = 0.04 * np.exp(-0.5 * ((x[:, None] - x) / length) ** 2)
        np.testing.assert_allclose(basis @ basis.T, expected, atol=1e-6)


def test_a_key_gives_the_same_readings_at_any_size_and_precision():
    draw = jax.jit(draw_curve, static_argnums=1)
    short = draw(jax.random.key(3), 10)
    with jax.enable_x64(True):
        long = draw(jax.random.key(3), 400)
        residual = np.asarray(long.y - jax.jit(type(long).truth)(long, long.x))
    np.testing.assert_allclose(short.y, np.asarray(long.y)[:10], atol=1e-5)
    assert 0.3 <= float(short.boundary) <= 0.7
    assert 0.017 < residual.std() < 0.023
