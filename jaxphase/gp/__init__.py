"""Gaussian-process regression as pure functions on masked buffers. Each follows its inputs' dtype."""

from jaxphase.gp.factor import blank, cholesky
from jaxphase.gp.fit import fit_kernel
from jaxphase.gp.kernels import Kernel, correlation
from jaxphase.gp.lbfgs import minimize_bounded
from jaxphase.gp.regression import (
    condition,
    log_marginal_likelihood,
    predict,
    prefix_log_likelihoods,
    sequential_log_densities,
    split_log_likelihoods,
)

__all__ = [
    "Kernel",
    "blank",
    "cholesky",
    "condition",
    "correlation",
    "fit_kernel",
    "log_marginal_likelihood",
    "minimize_bounded",
    "predict",
    "prefix_log_likelihoods",
    "sequential_log_densities",
    "split_log_likelihoods",
]
