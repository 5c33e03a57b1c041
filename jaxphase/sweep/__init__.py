"""Compiled sweeps over seeds and settings, from a laptop to a cluster."""

from jaxphase.sweep.devices import join_cluster, use_all_cores
from jaxphase.sweep.runner import grid, sweep

__all__ = ["grid", "join_cluster", "sweep", "use_all_cores"]
