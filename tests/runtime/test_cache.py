import os
import subprocess
import sys

from jaxphase.runtime import cache
from jaxphase.runtime.cache import cache_folder

SCRIPT = """
from jaxphase.workflows.runtime import prepare_process
prepare_process()
import jax, numpy as np
jax.monitoring.register_event_listener(lambda event, **_: event.endswith("cache_hits") and print("hit"))
print(jax.jit(lambda a: 2 * jax.lax.linalg.cholesky(a)[-1, -1])(9 * np.eye(2, dtype="f")))
"""


def test_the_cache_is_private_or_not_used(tmp_path, monkeypatch):
    folder = tmp_path / "cache"
    monkeypatch.setenv("JAXPHASE_CACHE", str(folder))
    assert cache_folder() == folder
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert cache_folder() is None


def test_a_second_process_is_quiet_and_a_damaged_entry_costs_one_compilation(tmp_path):
    def run():
        environment = {
            name: value for name, value in os.environ.items() if name != "JAX_COMPILATION_CACHE_DIR"
        }
        environment["JAXPHASE_CACHE"] = str(tmp_path)
        done = subprocess.run([sys.executable, "-c", SCRIPT], env=environment, text=True, capture_output=True)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout.split()

    assert run() == ["6.0"]
    assert run() == ["hit", "6.0"]
    (entry,) = tmp_path.glob("programs-*/*-cache")
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 0xFF
    entry.write_bytes(content)
    assert run() == ["6.0"]
    assert run() == ["hit", "6.0"]


def test_the_oldest_of_our_files_go_first_and_no_others(tmp_path, monkeypatch):
    (tmp_path / "programs-0").mkdir()
    names = ["notes.txt", "programs-0/a-cache", "equilibria-b.npz", "programs-0/c-cache"]
    for age, name in enumerate(names):
        (tmp_path / name).write_bytes(bytes(10))
        os.utime(tmp_path / name, (age, age))
    monkeypatch.setattr(cache, "MOST_BYTES", 25)
    cache.prune(tmp_path)
    assert [(tmp_path / name).exists() for name in names] == [True, False, True, True]
