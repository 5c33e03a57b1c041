"""Files that version 0.1.0 wrote still open."""

import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError, fit_boundaries, label_regions, map_phases
from jaxphase.boundary import Prior, candidate_splits, choose_split, draw_curve
from jaxphase.gp import Kernel
from jaxphase.sweep import grid, sweep
from jaxphase.tables import Columns, read_campaign

OLD = Path(__file__).parent / "cases" / "format-1"
TABLES = OLD.with_name("tables")
CELLS = grid(n0=[10, 30], seed=range(3))


def run(key, cell):
    curve = draw_curve(key, 30)
    splits = candidate_splits(
        Kernel(0.4, 0.2, 0.02), curve.x[:, None], curve.y, jnp.arange(30) < cell["n0"], 2
    )
    return {"threshold": choose_split(splits, Prior(curve.boundary, 0.025)).threshold}


@pytest.mark.parametrize("name", ["map/map.csv", "map/next.csv", "equilibrium/grid.csv", "label/regions.csv"])
def test_tables_read_back_whole(name):
    written, (samples, _) = pd.read_csv(OLD / name), read_campaign(OLD / name, None, Columns())
    assert samples.labels.tolist() == written.phases.tolist()
    pd.testing.assert_frame_equal(samples.axes.frame(samples.points), written.iloc[:, :2], check_dtype=False)


def test_outputs_serve_as_inputs():
    assert len(map_phases(TABLES / "fe-ni-clean.csv", OLD / "map/map.csv").map) == 77
    assert fit_boundaries(OLD / "boundary/fit.csv", "Zn", "HV").location == pytest.approx(22.7, abs=0.3)
    assert len(label_regions(OLD / "equilibrium/grid.csv").regions) == 121


@pytest.mark.parametrize(
    "edit", [None, lambda text: text.replace("FCC", "σ", 1), lambda text: text + "note\n"]
)
@pytest.mark.parametrize("command", ["map", "boundary"])
def test_a_run_into_an_old_folder_keeps_next_csv_only_if_it_was_edited(tmp_path, command, edit):
    shutil.copytree(OLD / command, tmp_path, dirs_exist_ok=True)
    before = (tmp_path / "next.csv").read_text(encoding="utf-8")
    after = edit(before) if edit else before
    (tmp_path / "next.csv").write_text(after, encoding="utf-8")
    if command == "map":
        map_phases(TABLES / "fe-ni-clean.csv", step=["10", "T=50"]).save(tmp_path)
    else:
        fit_boundaries(TABLES / "balance-clean.csv", "Zn", "HV", batch=3).save(tmp_path)
    assert [path.read_text(encoding="utf-8") for path in tmp_path.glob("*-edited-*")] == [after] * (
        after != before
    )


def test_sweep_chunks_resume(tmp_path):
    shutil.copytree(OLD / "chunks", tmp_path, dirs_exist_ok=True)
    done = []
    # They were saved under JAX 0.12.2. Another version stamps the same program differently.
    adopt = jax.__version__ != "0.12.2"
    resumed = sweep(run, CELLS, folder=tmp_path, adopt=adopt, progress=lambda rows, _: done.append(rows))
    assert done[0] == 4
    np.testing.assert_allclose(resumed["threshold"], sweep(run, CELLS)["threshold"], atol=1e-6)
    with pytest.raises(InputError, match="adopt=True"):
        sweep(lambda key, cell: {"threshold": jnp.float32(7)}, CELLS, folder=tmp_path)
    adopted = sweep(lambda key, cell: {"threshold": jnp.float32(7)}, CELLS, folder=tmp_path, adopt=True)
    assert (adopted["threshold"] == resumed["threshold"]).all()
    with pytest.raises(InputError, match="other results"):
        sweep(lambda key, cell: jnp.zeros(2), CELLS, folder=tmp_path, adopt=True)
