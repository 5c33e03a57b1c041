"""Gaussian-process regression as pure functions on masked buffers. Each follows its inputs' dtype."""

from jaxphase.gp.factor import cholesky, whiten
from jaxphase.gp.kernels import Kernel, correlation
from jaxphase.gp.regression import (
    log_marginal_likelihood,
    predict,
    prefix_log_likelihoods,
    sequential_log_densities,
)

__all__ = [
    "Kernel",
    "cholesky",
    "correlation",
    "log_marginal_likelihood",
    "predict",
    "prefix_log_likelihoods",
    "sequential_log_densities",
    "whiten",
]
