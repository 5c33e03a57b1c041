import os
import signal
import socket
import subprocess
import sys
import time

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.sweep import grid, sweep

CELLS = grid(n=[3, 8], seed=range(7))


def walk(key, cell, scale):
    steps = jnp.where(jnp.arange(8) < cell["n"], scale * jax.random.normal(key, (8,)), 0)
    return {"steps": steps, "more": (steps.max() > 1, cell["n"])}


def assert_same(a, b):
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a, b, strict=True), a, b)


@pytest.fixture(scope="module")
def expected():
    one = jax.jit(walk)
    runs = [one(jax.random.key(seed), {"n": n}, 2.0) for n, seed in zip(*CELLS.values(), strict=True)]
    return jax.tree.map(lambda *leaves: np.stack(leaves), *runs)


@pytest.mark.parametrize("settings", [{}, {"width": 3, "chunk": 12}])
def test_rows_equal_a_plain_loop_whatever_the_chunks(expected, settings):
    assert_same(sweep(walk, pd.DataFrame(CELLS), 2.0, **settings), expected)


def test_a_stopped_sweep_resumes_and_refuses_other_settings(expected, tmp_path):
    def stop(done, total):
        if done >= 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sweep(walk, CELLS, 2.0, folder=tmp_path, progress=stop)
    seen = []
    assert_same(
        sweep(walk, CELLS, 2.0, folder=tmp_path, progress=lambda done, _: seen.append(done)), expected
    )
    assert 4 <= seen[0] < seen[-1] == 14

    for other in [
        (walk, CELLS, 3.0),
        (walk, grid(n=[3, 7], seed=range(7)), 2.0),
        (lambda key, cell, scale: walk(key, cell, scale + 1), CELLS, 2.0),
    ]:
        with pytest.raises(InputError, match="other settings"):
            sweep(*other, folder=tmp_path)
    with jax.enable_x64(True), pytest.raises(InputError, match="other settings"):
        sweep(walk, CELLS, 2.0, folder=tmp_path)
    next(tmp_path.glob("*.npz")).write_bytes(b"PK")
    with pytest.raises(InputError, match="damaged"):
        sweep(walk, CELLS, 2.0, folder=tmp_path)


def test_a_change_in_enclosed_data_is_refused(tmp_path):
    def reader(table):
        return lambda key, cell: jnp.asarray(table)[cell["seed"]]

    table = np.arange(5000.0)
    sweep(reader(table), CELLS, folder=tmp_path)
    sweep(reader(table.copy()), CELLS, folder=tmp_path)
    with pytest.raises(InputError, match="other settings"):
        sweep(reader(np.where(table == 2500, 0, table)), CELLS, folder=tmp_path)


def test_the_width_shrinks_to_the_memory_cap():
    def hungry(key, cell):
        return jnp.sort(jnp.sin(jnp.arange(10_000.0) + cell["seed"]))[5]

    seen = []
    sweep(hungry, grid(seed=range(64)), width=64, memory=5e5, progress=lambda done, _: seen.append(done))
    assert seen[1] * 40_000 <= 5e5
    with pytest.raises(InputError, match="raise memory"):
        sweep(hungry, grid(seed=range(2)), memory=100)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"n": [1]}, "named 'seed'"),
        ({"seed": [-1]}, "between"),
        ({"seed": [1, 2], "n": [1]}, "2 rows"),
        ({"seed": [1], "n": ["a"]}, "not numeric"),
        (grid(seed=range(2), n=[]), "no cells"),
    ],
)
def test_bad_cells_are_named(cells, cause):
    with pytest.raises(InputError, match=cause):
        sweep(walk, cells, 2.0)


def start(devices, *arguments):
    settings = {**os.environ, "JAX_NUM_CPU_DEVICES": str(devices), "JAX_PLATFORMS": "cpu"}
    return subprocess.Popen([sys.executable, __file__, *arguments], env=settings)


def two_processes(devices, folder, job):
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    processes = [start(devices, folder, job, address, str(rank)) for rank in range(2)]
    try:
        assert [process.wait(180) for process in processes] == [0, 0]
    finally:
        for process in processes:
            process.kill()


def test_a_killed_run_two_devices_and_two_processes_give_the_same_rows(expected, tmp_path):
    assert start(2, tmp_path, "die").wait(120) == -signal.SIGKILL
    assert len(list(tmp_path.glob("*.npz"))) == 2
    two_processes(1, tmp_path, "finish")
    for rank in range(2):
        assert_same(np.load(tmp_path / f"steps-{rank}.npy"), expected["steps"])
    assert_same(sweep(walk, CELLS, 2.0, folder=tmp_path), expected)


def test_every_process_refuses_chunks_with_other_settings(tmp_path):
    sweep(walk, CELLS, 3.0, folder=tmp_path)
    two_processes(1, tmp_path, "refuse")


def test_a_process_waits_for_a_slower_one(tmp_path):
    two_processes(2, tmp_path, "lag")


if __name__ == "__main__":
    from jaxphase.sweep import join_cluster

    folder, job, *cluster = sys.argv[1:]
    if cluster:
        join_cluster(cluster[0], 2, int(cluster[1]))
    rank = jax.process_index()

    def die(done, total):
        if done == 4 and job == "die":
            os.kill(os.getpid(), signal.SIGKILL)

    def lagging(key, cell):
        # Longer than CPU devices wait for each other when they first connect.
        return jax.pure_callback(lambda seed: time.sleep(33 * rank) or seed, cell["seed"], cell["seed"])

    if job == "lag":
        assert sweep(lagging, grid(seed=range(4))).tolist() == [0, 1, 2, 3]
    elif job == "refuse":
        with pytest.raises(InputError, match=["other settings", "Process 0 refused"][rank]):
            sweep(walk, CELLS, 2.0, folder=folder)
    else:
        assert jax.device_count() == 2
        np.save(f"{folder}/steps-{rank}.npy", sweep(walk, CELLS, 2.0, folder=folder, progress=die)["steps"])
