import jax
import pandas as pd
import pytest

from studies import calibration, efficiency, learning_curves
from studies.campaigns import Campaign, cells, run_campaigns
from studies.common import Study, main
from studies.diagrams import load


@pytest.mark.parametrize(
    ("study", "files"),
    [
        (learning_curves, ["milestones.csv", "curves_uniform.png", "curves_stratified.png"]),
        (calibration, ["geometry.csv", "log_ratios.csv", "uncertainty_svc.png", "animation/campaign.gif"]),
        (efficiency, ["honesty.csv", "learning_curves.png"]),
    ],
)
def test_quick_form_learns_and_writes_its_files(study, files, tmp_path):
    main(study.run, None, getattr(study, "options", None), ["--out", str(tmp_path), "--quick"])
    runs = pd.read_csv(tmp_path / "runs.csv")
    curve = runs.groupby("labels").macro_f1.mean()
    assert curve.iloc[-1] > max(curve.iloc[0], 0.6)
    assert all((tmp_path / name).stat().st_size for name in files)


def test_seeds_strategies_and_starts_share_one_compilation(tmp_path, caplog):
    table = pd.concat([cells([0, 1], ["margin", "random"]), cells([2], ["entropy"], stratified=True)])
    with jax.log_compiles():
        _, found = run_campaigns(Study(tmp_path), load("au-ni"), "gpc", Campaign(10, 20), table)
    assert sum("Compiling jit(sweep_chunk)" in record.message for record in caplog.records) == 1
    assert len({tuple(order) for order in found["order"]}) == 5
