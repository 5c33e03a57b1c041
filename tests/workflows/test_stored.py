import os
import subprocess
import sys

SCRIPT = """
from jaxphase.workflows.runtime import prepare_process
prepare_process()
import jax, numpy as np
from jaxphase.workflows.stored import stored

@stored
@jax.jit
def root(matrix, unused):
    print("traced")
    return {"root": 2 * jax.lax.linalg.cholesky(matrix)[-1, -1]}

print(*(float(root(9 * np.eye(2, dtype="f"), np.ones(size))["root"]) for size in (2, 2, 3)))
"""


def test_a_second_process_neither_traces_nor_trusts_a_damaged_file(tmp_path):
    def run():
        environment = {**os.environ, "JAXPHASE_CACHE": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", SCRIPT], env=environment, text=True).split()

    assert run() == ["traced", "traced", "6.0", "6.0", "6.0"]
    assert run() == ["6.0", "6.0", "6.0"]
    next(tmp_path.glob("program-*")).write_bytes(b"damaged")
    assert run() == ["traced", "6.0", "6.0", "6.0"]
