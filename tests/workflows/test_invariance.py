"""The same experiments, in other units and another order of rows and columns, give the same proposals."""

import numpy as np
import pandas as pd
import pytest

from jaxphase import fit_boundaries, map_phases

# A header, and the scale and offset from at% or °C.
AMOUNTS = [("{} (at%)", 1, 0), ("x_{}", 0.01, 0), ("{}", 1, 0), ("{} / mol%", 1, 0), ("{} (at ppm)", 1e4, 0)]
DEGREES = [("T (°C)", 1, 0), ("T (K)", 1, 273.15), ("Temperature [°F]", 1.8, 32)]


def rewrite(table, random):
    """The table as someone else would keep it, and the way from its rows back to at% and °C."""
    amount, degrees = (own[random.integers(len(own))] for own in (AMOUNTS, DEGREES))
    forms = {name: degrees if name == "T" else amount for name in table.columns[:-1]}
    columns = {
        header.format(name): table[name] * scale + offset for name, (header, scale, offset) in forms.items()
    }
    other = pd.DataFrame(columns).round(10).join(table.iloc[:, -1])

    def back(rows):
        return np.column_stack(
            [(rows[header.format(name)] - offset) / scale for name, (header, scale, offset) in forms.items()]
        )

    return other.iloc[random.permutation(len(table)), random.permutation(table.shape[1])], back


def assert_same(proposals):
    assert proposals[0].shape[0] == 5
    for other in proposals[1:]:
        np.testing.assert_allclose(other, proposals[0], atol=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_ternary_map(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        random.multinomial(100, random.dirichlet(np.ones(3), 25)), columns=["Au", "Ag", "Ge"]
    )
    table["phases"] = np.select([table.Ge < 15, table.Au > table.Ag], ["FCC", "FCC+Liquid"], "Diamond+FCC")
    assert_same([back(map_phases(other).next) for other, back in (rewrite(table, random) for _ in range(4))])


@pytest.mark.parametrize("seed", range(4))
def test_a_binary_map_with_temperature_and_a_failed_sample(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"Ni": random.integers(2, 60, 25), "T": np.append(random.integers(500, 800, 23), [497, 803])}
    )
    height = table.Ni + (table["T"] - 500) / 10
    table["phases"] = np.select(
        [table.index == 3, height < 25, height < 45], ["failed", "BCC", "BCC+FCC"], "FCC"
    )
    assert_same([back(map_phases(other).next) for other, back in (rewrite(table, random) for _ in range(4))])


@pytest.mark.parametrize("x", [["Ni"], ["T"], ["Ni", "T"]], ids=",".join)
@pytest.mark.parametrize("seed", range(12))
def test_a_property_boundary(seed, x):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"Ni": random.integers(2, 60, 30), "T": random.integers(500, 800, 30)})[x]
    table["HV"] = 100 + 50 * (table[x[0]] > table[x[0]].median()) + random.normal(size=30)
    assert_same(
        [
            back(fit_boundaries(other, x, "HV").next)
            for other, back in (rewrite(table, random) for _ in range(4))
        ]
    )
