"""Map a pure function of a key and a cell over a grid, in one compiled program."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jaxphase.errors import InputError
from jaxphase.sweep.devices import all_devices, spread
from jaxphase.sweep.store import fingerprint, load_chunks, save_chunk

Cells = dict[str, np.ndarray]

# A sweep is cut into about this many chunks, which bounds what a kill loses.
_CHUNKS = 16
_MOST_STEPS = 4096


def grid(**axes: Iterable[Any]) -> Cells:
    """Every combination of the axes' values, as one column per axis; the last axis varies fastest."""
    values = {name: np.asarray(list(axis)) for name, axis in axes.items()}
    picks = np.indices([len(axis) for axis in values.values()]).reshape(len(values), -1)
    return {name: axis[pick] for (name, axis), pick in zip(values.items(), picks, strict=True)}


def _columns(cells: Mapping[str, Any]) -> Cells:
    columns = {name: np.asarray(cells[name]) for name in cells}
    if "seed" not in columns or columns["seed"].dtype.kind not in "iu" or columns["seed"].ndim != 1:
        raise InputError("The cells need a column of whole numbers named 'seed', as in grid(seed=range(30)).")
    seeds = columns["seed"]
    if not len(seeds):
        raise InputError("There are no cells to sweep: an axis of the grid is empty.")
    if seeds.min() < 0 or seeds.max() >= 2**31:
        raise InputError("Each seed must lie between 0 and 2**31 - 1.")
    for name, column in columns.items():
        if column.dtype.kind not in "biuf":
            raise InputError(f"The cells' column {name!r} is not numeric. Sweep over an index into a list.")
        if column.shape[:1] != seeds.shape:
            raise InputError(f"The cells' column {name!r} must have {len(seeds)} rows, as 'seed' has.")
    return columns


@partial(jax.jit, static_argnums=0)
def _one_run(run: Callable[..., Any], cell: Cells, shared: tuple[Any, ...]) -> Any:
    return run(jax.random.key(cell["seed"]), cell, *shared)


@partial(jax.jit, static_argnums=(0, 1, 2))
def sweep_chunk(
    run: Callable[..., Any], width: int, mesh: Mesh, cells: Cells, shared: tuple[Any, ...]
) -> Any:
    """Each device loops over its share of `cells`, `width` runs at a time."""

    def on_device(cells: Cells, shared: tuple[Any, ...]) -> Any:
        # Without a vmap, a run's branches and loops cost only what that run needs.
        batch = width if width > 1 else None
        return jax.lax.map(lambda cell: _one_run(run, cell, shared), cells, batch_size=batch)

    split, whole = PartitionSpec("runs"), PartitionSpec()
    return jax.shard_map(on_device, mesh=mesh, in_specs=(split, whole), out_specs=split, check_vma=False)(
        cells, shared
    )


def _take(columns: Cells, rows: np.ndarray, mesh: Mesh) -> Any:
    return spread({name: column[rows] for name, column in columns.items()}, mesh)


def _compile(
    run: Callable[..., Any],
    columns: Cells,
    shared: tuple[Any, ...],
    mesh: Mesh,
    width: int,
    steps: int,
    memory: float,
) -> tuple[Any, int]:
    """The program for one chunk and the chunk's rows, narrowed until the local devices fit in `memory`."""
    while True:
        size = mesh.size * width * steps
        program = sweep_chunk.lower(
            run, width, mesh, _take(columns, np.zeros(size, int), mesh), shared
        ).compile()
        use: Any = program.memory_analysis()
        # Two chunks' results are alive at once: one being saved, one being computed.
        needed = (use.temp_size_in_bytes + 2 * use.output_size_in_bytes) * len(mesh.local_devices)
        if needed <= memory:
            return program, size
        if width == steps == 1:
            raise InputError(f"One run on each device needs {needed:,} bytes; raise memory={memory:,.0f}.")
        share = min(memory / needed, 0.5)
        if width > 1:
            width = max(1, int(width * share))
        else:
            steps = max(1, int(steps * share))


@contextmanager
def _refused_together() -> Iterator[None]:
    """If process 0 refuses its saved chunks in this block, the others stop too, and do not wait for it."""
    try:
        yield
    except InputError:
        multihost_utils.broadcast_one_to_all(True)
        raise
    if multihost_utils.broadcast_one_to_all(False):
        raise InputError("Process 0 refused its saved chunks. Its own message gives the cause.")


def sweep(
    run: Callable[..., Any],
    cells: Mapping[str, Any],
    *shared: Any,
    width: int | None = None,
    chunk: int | None = None,
    memory: float = 1e9,
    folder: str | Path | None = None,
    adopt: bool = False,
    progress: Callable[[int, int], None] | None = None,
) -> Any:
    """`run(key, cell, *shared)` for every row of `cells`, on all devices of all joined processes.

    Args:
        run: A pure function that returns any pytree of arrays. `cell` maps each column's name to this row's
            value, and `key` is `jax.random.key(cell["seed"])`, so rows with one seed are paired.
        cells: Numeric columns of equal length, one of them `seed`: a `grid(...)`, a dict or a DataFrame.
        shared: Pytrees of arrays that every run reads.
        width: The most runs that a device `vmap`s at once: by default 1,024 on an accelerator, and 1 on
            a CPU, where that is fastest for all but tiny runs.
        chunk: About how many rows are computed between saves and progress reports.
        memory: The most bytes of working memory for this process's devices; `width` shrinks to fit.
        folder: Where chunks are saved. A later call resumes from them, with any devices and chunk size.
        adopt: Keep saved chunks that another version of JAX or jaxphase made, though the program differs.
        progress: Called with the rows done and the rows in all, at the start and after each chunk.

    Returns:
        The pytree of `run`, in every process, as NumPy arrays with a leading axis over the rows.
    """
    columns = _columns(cells)
    total = len(columns["seed"])
    if width is None:
        width = 1 if jax.default_backend() == "cpu" else 1024
    if width < 1 or (chunk is not None and chunk < 1):
        raise InputError("width and chunk must be at least 1.")
    mesh = all_devices()
    joined = jax.process_count() > 1

    traced = _one_run.trace(run, {name: column[0] for name, column in columns.items()}, shared)
    shapes, structure = jax.tree.flatten(traced.out_info)
    results = [np.zeros((total, *leaf.shape), leaf.dtype) for leaf in shapes]
    done = np.zeros(total, bool)

    def record(rows: np.ndarray, leaves: list[np.ndarray]) -> None:
        for result, leaf in zip(results, leaves, strict=True):
            result[rows] = leaf
        done[rows] = True

    store = Path(folder) if folder is not None and jax.process_index() == 0 else None
    with _refused_together():
        if store:
            stamp = fingerprint(traced.lower().as_text(), (traced.jaxpr.consts, columns, shared))
            for saved in load_chunks(store, None if adopt else stamp):
                kinds = [[(leaf.shape[1:], leaf.dtype) for leaf in own] for own in (saved[1], results)]
                if kinds[0] != kinds[1] or saved[0].max() >= total:
                    raise InputError(
                        f"The chunks in {store} hold other results than this sweep's. Choose another folder."
                    )
                record(*saved)
    if joined:
        for own in (done, *results):
            own[...] = multihost_utils.broadcast_one_to_all(own)

    report = progress or (lambda *_: None)
    report(int(done.sum()), total)
    todo = np.flatnonzero(~done)
    if len(todo):
        width = min(width, -(-total // mesh.size))
        steps = max(1, min(chunk or total // _CHUNKS, total) // (mesh.size * width))
        shared = jax.device_put(shared, NamedSharding(mesh, PartitionSpec()))
        program, size = _compile(run, columns, shared, mesh, width, min(steps, _MOST_STEPS), memory)
        # Rows are dealt to the devices in turn, so that each gets a like mix of cheap and dear cells.
        deal = np.arange(size).reshape(-1, mesh.size).T.ravel()
        parts = (todo[start : start + size] for start in range(0, len(todo), size))
        launched = (
            (rows, program(_take(columns, np.resize(rows, size)[deal], mesh), shared)) for rows in parts
        )
        # On one machine the next chunk is already running while this one is saved.
        ahead = (
            launched if joined else (now for now, _ in itertools.pairwise(itertools.chain(launched, [None])))
        )
        for rows, output in ahead:  # type: ignore[misc]
            output = jax.block_until_ready(output)
            if joined:
                output = multihost_utils.process_allgather(output, tiled=True)
            leaves = [np.asarray(leaf)[np.argsort(deal)[: len(rows)]] for leaf in jax.tree.leaves(output)]
            if store:
                save_chunk(store, stamp, rows, leaves)
            record(rows, leaves)
            report(int(done.sum()), total)
    return jax.tree.unflatten(structure, results)
