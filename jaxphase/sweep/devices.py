"""The devices of a sweep: every core of this machine, and other machines through `jax.distributed`."""

import contextlib
import os
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec


def use_all_cores() -> None:
    """Give JAX one CPU device per core that this process may use. Call it before any JAX computation.

    One CPU device runs small factorisations on a single thread. A device count that is already chosen, by
    `JAX_NUM_CPU_DEVICES` or because JAX has started, stays as it is.
    """
    if jax.config.values["jax_num_cpu_devices"] > 0:
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with contextlib.suppress(RuntimeError):
        jax.config.update("jax_num_cpu_devices", cores or 1)


def join_cluster(coordinator: str, processes: int | None = None, rank: int | None = None) -> None:
    """Join the processes that will share each sweep. Call it in each, after `use_all_cores`.

    It must come before any JAX computation.

    `coordinator` is HOST:PORT of process 0, which listens on that address alone. Under SLURM and Open MPI,
    `processes` and `rank` are read from the environment.
    """
    jax.distributed.initialize(coordinator, processes, rank, coordinator_bind_address=coordinator)
    # CPU devices connect on first use and wait only 30 s for each other, which a slower machine can miss.
    # So both kinds of exchange are used now, while the processes are in step.
    multihost_utils.broadcast_one_to_all(False)
    multihost_utils.process_allgather(spread(np.zeros(jax.device_count()), all_devices()), tiled=True)


def all_devices() -> Mesh:
    """The devices of all joined processes, along one axis named "runs"."""
    return Mesh(np.array(jax.devices()), ("runs",))


def spread(rows: Any, mesh: Mesh) -> Any:
    """A pytree of arrays, with an equal share of its rows on each device."""
    return jax.device_put(rows, NamedSharding(mesh, PartitionSpec("runs")))
