import importlib

import jax
import numpy as np
import pandas as pd
import pytest

from jaxphase.sweep import sweep
from studies import all as every_study
from studies import thresholds
from studies.common import main
from studies.summaries import against_mle

QUICKEST = ("cold_start", "sloped_boundary")


@pytest.fixture(scope="module", autouse=True)
def quick_compiler():
    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def quick(name, out, *options):
    main(importlib.import_module(f"studies.{name}").run, name, argv=["--out", str(out), "--quick", *options])
    return pd.read_csv(out / "runs.csv")


@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.slow] * (name not in QUICKEST)) for name in every_study.BOUNDARY],
)
def test_a_quick_study_compiles_once_and_writes_rows_tables_and_figures(name, tmp_path, compiled):
    rows = quick(name, tmp_path)
    # Four studies share one program, which only the first of them compiles. Campaigns run on the host.
    shares = name in ("convergence", "bias_envelopes", "prior_width", "database_priors")
    sweeps = (0, 1) if shares else (0,) if name == "closed_loop" else (1,)
    assert sum("sweep_chunk" in program for program in compiled) in sweeps
    assert {"mle", "map_adaptive", "posterior"} <= set(rows.method)
    scored = rows.query("truth <= 1") if "truth" in rows else rows
    assert scored["gap" if name == "closed_loop" else "hausdorff"].between(0, 2).all()
    assert len(list(tmp_path.glob("*.csv"))) > 1 and (tmp_path / f"{name}.png").stat().st_size > 10_000
    assert not (tmp_path / ".chunks").exists()
    if name == "cold_start":
        assert list(rows)[:5] == ["system", "seed", "n0", "method", "hausdorff"]
        assert rows.system.nunique() == 6 and not rows.duplicated(["system", "seed", "n0", "method"]).any()
        assert (rows.groupby(["system", "seed"]).truth.nunique() == 1).all()


@pytest.mark.slow
def test_float32_under_vmap_gives_the_conclusions_of_float64(tmp_path):
    double = quick("prior_width", tmp_path / "double", "--seeds", "4")
    single = quick("prior_width", tmp_path / "single", "--seeds", "4", "--float32", "--width", "3")
    assert (np.abs(single.estimate - double.estimate) < 1e-3).mean() > 0.95
    errors = [rows.groupby("method").hausdorff.mean() for rows in (single, double)]
    np.testing.assert_allclose(*errors, rtol=0.15)
    assert all(error.posterior < error.map_adaptive < error.mle for error in errors)


@pytest.mark.slow
def test_ten_times_the_seeds_fit_the_same_memory_cap():
    for seeds in (2, 20):
        table = thresholds.cells(range(seeds), [15])
        with jax.enable_x64(True):
            rows = sweep(thresholds.root_split_run(15), table, chunk=6, memory=1e7)
        assert np.isfinite(rows["hausdorff"]).all() and len(rows["hausdorff"]) == 6 * seeds


def test_paired_statistics_on_a_known_table():
    errors = {"mle": [0.5] * 6, "map_fixed": [0.4, 0.3, 0.2, 0.1, 0.0, 0.5]}
    rows = pd.DataFrame(errors).rename_axis("seed").reset_index().melt("seed", None, "method", "hausdorff")
    found = against_mle(rows.assign(system="A", n0=10), ["n0"]).iloc[0]
    # Five gains and one tie: the one-sided p is 1 / 2^5.
    assert [found.better, found.tied, found["median"], found.p] == pytest.approx([5 / 6, 1 / 6, 0.25, 1 / 32])


@pytest.mark.slow
def test_quick_accuracy_finds_jumps_and_raises_no_false_alarm(tmp_path):
    rows = quick("boundary_accuracy", tmp_path).query("n == 50").groupby("shape")
    assert rows.error.mean()["generator"] < 0.02 and rows.probability.max()["line"] < 0.9
    assert (tmp_path / "accuracy.csv").exists() and (tmp_path / "false_alarms.csv").exists()
