"""Finished chunks on disk, each stamped with the settings that made it."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import jax
import numpy as np

from jaxphase.errors import InputError


def fingerprint(program: str, values: Any) -> str:
    """A digest of a program's text and of every array in the pytree `values`."""
    digest = hashlib.sha256(program.encode())
    for leaf in jax.tree.leaves(values):
        if isinstance(leaf, jax.Array) and jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key):
            leaf = jax.random.key_data(leaf)
        digest.update(np.asarray(leaf).tobytes())
    return digest.hexdigest()


def save_chunk(folder: Path, stamp: str, rows: np.ndarray, leaves: Sequence[np.ndarray]) -> None:
    """Write the results of `rows`. The file appears whole or not at all."""
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f"chunk-{rows[0]:09d}.partial"
    with partial.open("wb") as file:
        np.savez(file, *leaves, rows=rows, stamp=stamp)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(partial.with_suffix(".npz"))


def load_chunks(folder: Path, stamp: str | None) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """The rows and results of each saved chunk. One with another stamp is refused, unless that is None."""
    for path in sorted(folder.glob("chunk-*.npz")):
        try:
            with np.load(path) as chunk:
                made_with, rows = chunk["stamp"], chunk["rows"]
                leaves = [chunk[f"arr_{i}"] for i in range(len(chunk.files) - 2)]
        except (BadZipFile, EOFError, KeyError, ValueError) as error:
            raise InputError(f"{path} is damaged. Delete it, and the sweep will rerun its rows.") from error
        if stamp is not None and made_with != stamp:
            raise InputError(
                f"{path} was made with other settings: the function, cells, data, precision or JAX version "
                f"differ. If only a version has changed, give adopt=True. If not, choose another "
                f"folder, or delete {folder} to start again."
            )
        yield rows, leaves
