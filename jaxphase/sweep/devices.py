"""The devices of a sweep: every core of this machine, and other machines through `jax.distributed`."""

import contextlib
import os

import jax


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
    """Join the processes that will share each sweep. Call it in each, before any JAX computation.

    `coordinator` is HOST:PORT of process 0, which listens on that address alone. Under SLURM and Open MPI,
    `processes` and `rank` are read from the environment.
    """
    jax.distributed.initialize(coordinator, processes, rank, coordinator_bind_address=coordinator)
