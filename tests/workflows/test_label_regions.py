import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError, label_regions
from jaxphase.data import example

RT = 8.314462618 * 800


def accuracy(result, grid):
    return pd.crosstab(result.regions["region"], grid["phases"]).max(axis=1).sum() / len(grid)


@pytest.fixture(scope="module")
def grid():
    return pd.read_csv(example("ag-au-ge-800K.csv"))


@pytest.fixture(scope="module")
def clean(grid):
    return label_regions(grid.drop(columns="phases"), temperature=800)


def test_ag_au_ge_has_exactly_its_six_fields(grid, clean):
    assert clean.overview["phase_count"].tolist() == [1, 1, 2, 2, 2, 3]
    assert accuracy(clean, grid) > 0.995
    assert np.mean(clean.regions["phase_count"] == grid["phases"].str.count(r"\+") + 1) > 0.995


@pytest.mark.parametrize(("name", "most"), [("al-sn-zn-600K", 11), ("ag-cu", 6), ("pb-sn", 6), ("cu-mg", 14)])
def test_other_grids(name, most):
    other = pd.read_csv(example(f"{name}.csv"))
    result = label_regions(other.drop(columns="phases"))
    assert accuracy(result, other) > 0.99
    assert len(result.overview) <= most


def test_row_order_repeats_and_a_phase_column_change_nothing(grid, clean):
    shuffled = pd.concat([grid, grid[:9]]).assign(phases="nonsense").sample(frac=1, random_state=0)
    found = label_regions(shuffled, temperature=800).regions
    assert found.index.equals(shuffled.index)
    np.testing.assert_array_equal(found["region"], clean.regions["region"][shuffled.index])


@pytest.mark.parametrize(
    ("header", "convert"),
    [
        ("MU({})", lambda mu: mu.round(0)),
        ("Chemical potential of {} (kJ/mol)", lambda mu: mu / 1000),
        ("ACR({})", lambda mu: np.exp((mu + 30000) / RT).map("{:.6g}".format).astype(float)),
        ("ln_a_{}", lambda mu: mu / RT),
    ],
)
def test_exports_of_other_programs(grid, header, convert):
    export = pd.DataFrame({"Au (at%)": grid["x_au"] * 100, "Ag (at%)": grid["x_ag"] * 100})
    for element in ("Au", "Ag", "Ge"):
        export[header.format(element)] = convert(grid[f"mu_{element.lower()}"])
    result = label_regions(export, temperature="526.85 °C")
    assert len(result.overview) == 6
    assert accuracy(result, grid) > 0.995


def test_activities_relative_to_the_stable_elements():
    binary = pd.read_csv(example("pb-sn.csv"))
    for element in ("pb", "sn"):
        mu = binary.pop(f"mu_{element}")
        binary[f"a_{element}"] = np.exp(
            (mu - mu.groupby(binary["T"]).transform("max")) / 8.3145 / binary["T"]
        )
    assert accuracy(label_regions(binary), binary) > 0.995


def test_blank_and_infinite_cells(grid):
    holes = grid.copy()
    holes.loc[holes["x_ag"] == 0, "mu_ag"] = -np.inf
    holes.loc[500::500, ["mu_au", "mu_ag", "mu_ge"]] = np.nan
    result = label_regions(holes, temperature=800)
    assert len(result.overview) == 6
    assert accuracy(result, grid) > 0.995
    assert "without potentials" in result.notes[0]


def test_sobel_and_ready_derivatives(grid):
    edges = label_regions(grid, temperature=800, method="sobel")
    assert [channel.name for channel in edges.channels][::4] == ["da(Au)/dx(Au)", "composite"]
    assert 80 <= edges.percentile <= 98
    assert accuracy(edges, grid) > 0.88
    ready = grid[["x_au", "x_ag", "x_ge"]].assign(**{c.name: c.values for c in edges.channels[:4]})
    assert label_regions(ready, method="sobel").regions["region"].equals(edges.regions["region"])
    assert accuracy(label_regions(ready), grid) > 0.92


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda g: g.filter(regex="x_|phases"), {}, "no column holds chemical potentials"),
        (lambda g: g.assign(x_au=g["x_au"] ** 2).drop(columns="x_ge"), {}, "irregular"),
        (lambda g: g.sample(400, random_state=0), {}, "empty|irregular"),
        (lambda g: g.apply(lambda c: c / 1000 if "mu_" in c.name else c), {"temperature": 800}, "kJ/mol"),
        (lambda g: pd.concat([g, g[:1].assign(mu_au=0.0)]), {}, "another row"),
        (lambda g: g, {"method": "sobel"}, "--temperature"),
        (lambda g: g, {"method": "canny"}, "no method"),
    ],
)
def test_bad_grids(grid, change, options, message):
    with pytest.raises(InputError, match=message):
        label_regions(change(grid), **options)


def test_a_section_of_a_larger_system_gets_regions_but_no_counts(grid):
    line = grid.query("x_ge == 0.2 and x_ag > 0")
    result = label_regions(line, temperature=800)
    assert accuracy(result, line) > 0.9
    assert result.regions["phase_count"].isna().all()
