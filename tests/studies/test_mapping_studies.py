import jax
import numpy as np
import pandas as pd
import pytest

from studies import calibration, efficiency, labelling, learning_curves
from studies.campaigns import Campaign, cells, run_campaigns
from studies.common import Study, main
from studies.diagrams import load


@pytest.mark.parametrize(
    ("study", "files"),
    [
        (
            learning_curves,
            ["milestones.csv", "curves_uniform.png", "curves_stratified.png", "labels_to_target.png"],
        ),
        (
            calibration,
            [
                "geometry.csv",
                "log_ratios.csv",
                "queries.csv",
                "uncertainty_svc.png",
                "animation-au-ni/campaign.gif",
            ],
        ),
        pytest.param(efficiency, ["honesty.csv", "learning_curves.png"], marks=pytest.mark.slow),
    ],
)
def test_quick_form_compiles_once_learns_and_writes_its_files(study, files, tmp_path, compiled):
    main(study.run, None, getattr(study, "options", None), ["--out", str(tmp_path), "--quick"])
    assert sum("sweep_chunk" in program for program in compiled) == 1
    runs = pd.read_csv(tmp_path / "runs.csv")
    curve = runs.groupby("labels").macro_f1.mean()
    assert curve.iloc[-1] > max(curve.iloc[0], 0.6)
    assert all((tmp_path / name).stat().st_size for name in files)


def test_quick_labelling_sets_each_channel_beside_the_default(tmp_path):
    main(labelling.run, None, labelling.add_options, ["--out", str(tmp_path), "--quick"])
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert runs.query("method == 'default'").accuracy.item() > 0.99
    assert runs.query("not chosen").groupby("method").percentile.nunique().tolist() == [3, 3, 3]
    assert (tmp_path / "percentile.png").stat().st_size > 10_000


@pytest.mark.parametrize("method", ["gpc", "svc"])
def test_nothing_compiles_again_for_another_seed_strategy_or_start(method, tmp_path, compiled):
    table = pd.concat([cells([0, 1], ["margin", "random"]), cells([2], ["entropy"], stratified=True)])
    _, found = run_campaigns(Study(tmp_path), load("au-ni"), method, Campaign(10, 20), table)
    assert len({tuple(order) for order in found["order"]}) == 5
    assert sum("sweep_chunk" in program for program in compiled) == {"gpc": 1, "svc": 0}[method]
    assert compiled and len(compiled) == len(set(compiled))


def test_a_peer_gives_the_same_rows_alone_in_workers_and_resumed(tmp_path, monkeypatch):
    def campaigns(folder, seeds):
        with jax.enable_x64(True):
            table = cells(seeds, ["margin"])
            return run_campaigns(Study(tmp_path / folder), load("au-ni"), "svc", Campaign(10, 40), table)[0]

    in_workers = campaigns("many", [0, 1, 2])
    monkeypatch.setattr("studies.classifiers.classifier", None)
    resumed = campaigns("many", [1, 2])
    monkeypatch.undo()
    pd.testing.assert_frame_equal(
        resumed, in_workers.query("seed > 0").reset_index(drop=True), check_exact=True
    )
    pd.testing.assert_frame_equal(resumed, campaigns("few", [1, 2]), check_exact=True)


def test_a_campaign_keeps_only_the_maps_that_are_asked_for(tmp_path):
    system, table = load("au-ni"), cells([0], ["margin"])
    _, found = run_campaigns(Study(tmp_path), system, "gpc", Campaign(10, 20, keep=("field",)), table)
    assert [name for name, part in found.items() if part.size > len(system.points)] == ["field"]
    right = found["field"][0] == system.encode()[1]
    np.testing.assert_allclose(right[:, : len(system.points)].mean(1), found["accuracy"][0], atol=1e-6)
