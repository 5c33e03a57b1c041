"""The precision in which a workflow computes."""

from contextlib import AbstractContextManager

import jax


def float64() -> AbstractContextManager:
    """A scope for double precision. It must enclose array creation and every transform."""
    return jax.enable_x64(True)
