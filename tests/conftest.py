import atexit
import os
import shutil
import tempfile
from pathlib import Path

import pytest

# Threaded BLAS slows small matrices, more so with one test process per core.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Compiling is most of the tests' time, so all their processes share what one has compiled.
if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    os.environ["JAX_COMPILATION_CACHE_DIR"] = programs = tempfile.mkdtemp(prefix="jaxphase-tests-")
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    atexit.register(shutil.rmtree, programs, ignore_errors=True)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the reference data in ../shared/data is absent")
    return folder
