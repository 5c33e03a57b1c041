"""Keep a command's compiled programs between runs, under a key that needs no tracing.

JAX's own cache finds a program by its lowered form, and tracing and lowering take longer than all the rest of
a short run. Here a small file, named by the arguments' shapes and the source code, points to the program.
"""

import hashlib
import os
import pickle
import platform
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any

import equinox
import jax
import jaxlib
import numpy as np
from jax.experimental.compilation_cache.compilation_cache import reset_cache
from jax.experimental.serialize_executable import deserialize_and_load, serialize

from jaxphase.workflows import runtime


def stored(jitted: Any) -> Callable[..., Any]:
    """Wrap a jitted function of positional pytrees that runs on one device, with no static arguments.

    It should return arrays in dicts or tuples: the structure of an Equinox module does not survive pickling.
    The wrapper only passes calls on unless `runtime.prepare_process` has been called, as the commands do.
    """
    loaded: dict[Path, Any] = {}

    @wraps(jitted)
    def call(*arguments: Any) -> Any:
        if (folder := runtime.program_folder) is None:
            return jitted(*arguments)
        leaves, structure = jax.tree.flatten(arguments)
        signature = (jitted.__module__, jitted.__name__, structure, [jax.typeof(leaf) for leaf in leaves])
        pointer = folder / f"call-{_digest(_sources(), signature, jax.enable_x64.value)}"
        if pointer not in loaded:
            flat = jax.jit(lambda *leaves: jitted(*jax.tree.unflatten(structure, leaves)))
            loaded[pointer] = _program(pointer, lambda: flat.lower(*leaves))
        return loaded[pointer](*leaves)

    return call


def _program(pointer: Path, lower: Callable[[], Any]) -> Any:
    with suppress(OSError, ValueError):
        if program := _load(pointer.with_name(pointer.read_text())):
            return program
    lowered = lower()
    # The text leaves out arguments that the program does not use, but a call checks them all.
    identity = _digest(lowered.as_text(), lowered.in_avals, lowered.out_tree)
    path = pointer.with_name(f"program-{identity}")
    if not (program := _load(path)):
        program = _compile_afresh(lowered)
        # A program that cannot be kept only costs time.
        with suppress(ValueError, NotImplementedError, pickle.PicklingError, jax.errors.JaxRuntimeError):
            if pickle.loads(pickle.dumps(program.out_tree)) == program.out_tree:
                _write(path, pickle.dumps(serialize(program)))
    _write(pointer, path.name.encode())
    return program


@cache
def _sources() -> bytes:
    paths = sorted(Path(__file__).parents[1].rglob("*.py"))
    return hashlib.sha256(b"".join(path.read_bytes() for path in paths)).digest()


def _digest(*identity: Any) -> str:
    """A name for `identity` with these libraries and settings, on this kind of processor."""
    settings = sorted(item for item in os.environ.items() if item[0].startswith(("JAX_", "XLA_", "EQX_")))
    versions = (sys.version, jax.__version__, jaxlib.__version__, equinox.__version__, np.__version__)
    processor = (
        platform.machine(),
        np.show_config("dicts").get("SIMD Extensions"),
        jax.devices()[0].device_kind,
    )
    return hashlib.sha256(repr((identity, settings, versions, processor)).encode()).hexdigest()[:32]


def _compile_afresh(lowered: Any) -> Any:
    """Compile past JAX's cache: a program that came from it loses its machine code when it is saved again."""
    enabled = jax.config.values["jax_enable_compilation_cache"]
    try:
        jax.config.update("jax_enable_compilation_cache", False)
        reset_cache()
        return lowered.compile()
    finally:
        jax.config.update("jax_enable_compilation_cache", enabled)
        reset_cache()


def _load(path: Path) -> Any:
    """The program in `path`, or None if it is absent or damaged."""
    with suppress(Exception):
        program, inputs, outputs = pickle.loads(path.read_bytes())
        # Lowering any factorisation is what binds LAPACK, which the loaded program calls.
        jax.jit(jax.lax.linalg.cholesky).lower(np.eye(2, dtype=np.float32))
        return deserialize_and_load(program, inputs, outputs, execution_devices=jax.devices()[:1])
    return None


def _write(path: Path, content: bytes) -> None:
    with suppress(OSError), tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        Path(scratch, path.name).write_bytes(content)
        Path(scratch, path.name).replace(path)
