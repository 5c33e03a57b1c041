"""Samples with more than a label, in the layouts that labs and journals use."""

# ruff: noqa: E501
import json

import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.tables import Columns, read_campaign
from jaxphase.tables.published import on_axes, read_known

TRUE = {
    "FCC+TAU": [("FCC", 0.45, [96, 2.6, 1.4]), ("TAU", 0.55, [30.5, 34.2, 35.3])],
    "FCC+MgZn2+TAU": [("FCC", 0.3, [93, 2, 5]), ("MgZn2", 0.5, [8, 33, 59]), ("TAU", 0.2, [20, 33, 47])],
}
LAYOUTS = {
    "one row per phase": """sample,Al (at%),Mg (at%),Zn (at%),phase,fraction,phase_Al,phase_Mg,phase_Zn
A1,60,20,20,FCC,0.45,96.0,2.6,1.4
A2,36,24,40,MgZn2,0.5,8,33,59
A1,60,20,20,TAU,0.55,30.5,34.2,35.3
A2,36,24,40,FCC,0.3,93,2,5
A2,36,24,40,TAU,0.2,20,33,47""",
    "blank continuation rows, and the rest by difference": """No.,Al (at%),Mg (at%),Zn (at%),Phase,Phase fraction (%),Mg in phase,Zn in phase
1,60,20,20,FCC,45,2.6,1.4
,,,,TAU,55,34.2,35.3
2,36,24,40,FCC,30,2,5
,,,,MgZn2,50,33,59
,,,,TAU,20,33,47""",
    "a repeated nominal composition, and twin headers": """Al;Mg;Zn;phase;Al;Mg;Zn;fraction
60;20;20;FCC;96,0;2,6;1,4;0,45
60;20;20;TAU;30,5;34,2;35,3;0,55
36;24;40;FCC;93;2;5;0,3
36;24;40;MgZn2;8;33;59;0,5
36;24;40;TAU;20;33;47;0,2""",
    "two header rows": """Alloy,Nominal composition (at.%),,,Phase,Phase composition (at.%),,,Fraction
,Al,Mg,Zn,,Al,Mg,Zn,
A1,60,20,20,FCC,96.0,2.6,1.4,0.45
,,,,TAU,30.5,34.2,35.3,0.55
A2,36,24,40,FCC,93,2,5,0.3
,,,,MgZn2,8,33,59,0.5
,,,,TAU,20,33,47,0.2""",
    "nominal beside EPMA": """Alloy,Nominal (at%),,,Phases,Phase,EPMA (at%),,
,Al,Mg,Zn,,,Al,Mg,Zn
A1,60,20,20,FCC + TAU,FCC,96.0±0.2,2.6±0.1,1.4±0.1
,,,,,TAU,30.5±0.3,34.2±0.3,35.3±0.4
A2,36,24,40,FCC + MgZn2 + TAU,FCC,93,2,5
,,,,,MgZn2,8,33,59
,,,,,TAU,20,33,47""",
    "alloys by formula": """Alloy,Phase,Al (at%),Mg (at%),Zn (at%)
Al60Mg20Zn20,FCC,96.0,2.6,1.4
,TAU,30.5,34.2,35.3
Al-24Mg-40Zn,FCC,93,2,5
,MgZn2,8,33,59
,TAU,20,33,47""",
    "side by side": """Alloy,Al,Mg,Zn,Phase 1,Al,Mg,Zn,Phase 2,Al,Mg,Zn,Phase 3,Al,Mg,Zn
A1,60,20,20,FCC,96.0,2.6,1.4,TAU,30.5,34.2,35.3,-,-,-,-
A2,36,24,40,FCC,93,2,5,MgZn2,8,33,59,TAU,20,33,47""",
    "side by side, numbered": """Al (at%),Mg (at%),Zn (at%),Phase 1,Phase 1 fraction,Phase 1 Al,Phase 1 Mg,Phase 1 Zn,Phase 2,Phase 2 fraction,Phase 2 Al,Phase 2 Mg,Phase 2 Zn,Phase 3,Phase 3 fraction,Phase 3 Al,Phase 3 Mg,Phase 3 Zn
60,20,20,FCC,0.45,96.0,2.6,1.4,TAU,0.55,30.5,34.2,35.3,,,,,
36,24,40,FCC,0.3,93,2,5,MgZn2,0.5,8,33,59,TAU,0.2,20,33,47""",
    "side by side, under groups": """Alloy (at.%),Equilibrium,Phase 1 (at.%),,Phase 2 (at.%),,Phase 3 (at.%),
,,Mg,Zn,Mg,Zn,Mg,Zn
Al60Mg20Zn20,FCC/TAU,2.6,1.4,34.2,35.3,,
Al36Mg24Zn40,FCC/MgZn2/TAU,2,5,33,59,33,47""",
    "groups that name their phases": """Nominal (at%),,,FCC (at%),,,TAU (at%),,,MgZn2 (at%),,
Al,Mg,Zn,Al,Mg,Zn,Al,Mg,Zn,Al,Mg,Zn
60,20,20,96.0,2.6,1.4,30.5,34.2,35.3,,,
36,24,40,93,2,5,20,33,47,8,33,59""",
    "a label, and a group for each phase": """Al,Mg,Zn,phases,Mg in FCC,Zn in FCC,Mg in TAU,Zn in TAU,Mg in MgZn2,Zn in MgZn2
60,20,20,FCC + TAU,2.6,1.4,34.2,35.3,,
36,24,40,FCC + TAU + MgZn2,2,5,33,47,33,59""",
}


def read(tmp_path, text, name="lab.csv"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_campaign(tmp_path / name, None, Columns())[0]


def in_order(samples, fractions):
    return 100 * fractions[..., [samples.axes.index(name) for name in ("Al", "Mg", "Zn")]]


def check_phases(samples, with_fractions):
    assert list(samples.labels) == list(TRUE)
    for label, phases in zip(samples.labels, samples.phases_in_each(), strict=True):
        for found, (name, fraction, composition) in zip(
            sorted(phases, key=lambda p: p.name), TRUE[label], strict=True
        ):
            assert found.name == name
            np.testing.assert_allclose(in_order(samples, found.composition), composition, atol=1e-6)
            np.testing.assert_allclose(found.fraction, fraction if with_fractions else np.nan)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_samples(tmp_path, layout):
    samples = read(tmp_path, LAYOUTS[layout])
    check_phases(samples, "raction" in LAYOUTS[layout])
    np.testing.assert_allclose(in_order(samples, samples.points), [[60, 20, 20], [36, 24, 40]])
    assert samples.unplaced is None


@pytest.mark.parametrize("header", ["phase_Al (at%),phase_Mg (at%),phase_Zn (at%)", "Al,Mg,Zn"])
def test_tie_lines_need_no_overall_composition(tmp_path, header):
    rows = "1,FCC,96,2.6,1.4\n1,TAU,30.5,34.2,35.3\n2,FCC,93,2,5\n2,MgZn2,8,33,59\n2,TAU,20,33,47"
    samples = read(tmp_path, f"sample,phase,{header}\n{rows}")
    check_phases(samples, False)
    assert samples.unplaced.all()
    np.testing.assert_allclose(in_order(samples, samples.points[0]), [63.25, 18.4, 18.35])


def test_alloys_couples_labels_and_candidates_share_a_table(tmp_path):
    more = "\ncouple-7,,,,FCC,,93.1,1.5,5.4\ncouple-7,,,,MgZn2,,8.0,33.3,58.7\nA3,10,80,10,HCP + Liquid,,,,\nA4,5,5,90,,,,,"
    samples = read(tmp_path, LAYOUTS["one row per phase"] + more)
    assert list(samples.labels[2:]) == ["FCC+MgZn2", "HCP+Liquid", ""]
    assert list(samples.unplaced) == [False, False, True, False, False]


def test_other_columns_that_start_with_phase_are_no_compositions(tmp_path):
    assert read(tmp_path, "Al,Mg,phases,phase_count,phase_id\n70,30,FCC+B,2,7\n99,1,FCC,1,3").phases is None
    text = "x_PEO,x_water,phase,phase_PEO,phase_water\n0.3,0.7,top,0.1,0.9\n0.3,0.7,bottom,0.6,0.4"
    np.testing.assert_allclose(read(tmp_path, text).phases.composition, [[0.1, 0.9], [0.6, 0.4]])


def test_a_series_of_single_phase_alloys_is_not_one_sample(tmp_path):
    rows = [f"wafer,{x},{100 - x},{'FCC' if x < 50 else 'BCC'}" for x in range(10, 100, 10)]
    samples = read(tmp_path, "\n".join(["sample,Fe (at%),Ni (at%),phase", *rows]))
    assert len(samples) == 9 and samples.phases is None


def test_repeated_analyses_are_averaged_and_distant_ones_are_a_gap(tmp_path):
    rows = "1,FCC,10\n1,FCC,11\n1,HCP,90\n2,FCC,15\n2,FCC,60"
    samples = read(tmp_path, f"sample,phase,phase_Zn (at%)\n{rows}")
    assert list(samples.labels) == ["FCC+HCP", "FCC+FCC"]
    assert samples.phases.composition[0] == pytest.approx([0.105, 0.895])


def test_a_phase_in_other_units_is_converted(tmp_path):
    text = "Al (at%),Cu (at%),phase,fraction (wt%),phase_Al (wt%),phase_Cu (wt%)\n67,33,theta,100,45.92,54.08"
    phases = read(tmp_path, text).phases
    assert phases.composition[0] == pytest.approx([2 / 3, 1 / 3], abs=1e-4) and phases.basis == "wt"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("phase,phase_Al,phase_Mg\nFCC,95,5\nTAU,60,40", "belong together"),
        (
            "Al,Mg,phase,phase_Al,phase_Mg\n70,30,FCC,95,5\n70,30,TAU,60,4\n10,90,HCP,9,91",
            "row 3.*no composition",
        ),
        ("Al,Mg,phase,phase_Al,phase_Mg\n70,30,FCC+TAU,95,5", "one phase"),
        ("Al,Mg,phase,phase_Al,phase_Mg (g)\n70,30,FCC,95,5", "no unit of a share"),
        ("Al,Mg,T,phase\n70,30,800,L -> L+A -> A", "not one border"),
        ("Al,Mg,Phase 1,Al,Mg,Phase 2,Al,Mg\n70,30,FCC,95,5,,60,40", "no name"),
    ],
)
def test_what_is_unclear_is_refused(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def appearing(samples):
    return [[phase.name for phase in own if phase.fraction == 0] for own in samples.phases_in_each()]


def test_a_border_has_none_of_the_phase_that_only_one_side_has(tmp_path):
    samples = read(
        tmp_path, "Sn (at%),T,phase\n10,580,Liquid -> FCC+Liquid\n10,560,FCC + Liquid → FCC\n10,500,FCC"
    )
    assert list(samples.labels) == ["FCC+Liquid", "FCC+Liquid", "FCC"]
    assert appearing(samples) == [["FCC"], ["Liquid"], []]


def test_arrest_columns_are_borders_in_any_unit(tmp_path):
    samples = read(
        tmp_path, "Pb,Sn,primary phase,liquidus (°C),solidus (K)\n90,10,(Pb),305,562\n10,90,(Sn),215.5,"
    )
    np.testing.assert_allclose(samples.points[:, -1], [578.15, 562, 488.65])
    assert appearing(samples) == [["(Pb)"], ["Liquid"], ["(Sn)"]]
    assert list(samples.row_names) == [2, 2, 3]


def test_a_liquidus_beside_classes_is_only_a_reading(tmp_path):
    samples = read(tmp_path, "Zr,Cu,Al,phase,liquidus (K)\n50,40,10,glass,1150\n70,20,10,crystal,1300")
    assert list(samples.labels) == ["glass", "crystal"] and not samples.axes.space.conditions


def test_espei_datasets_and_edges_land_on_the_lab_s_axes(tmp_path):
    values = [
        [["FCC_A1", ["MG"], [0.1]], ["BETA", ["MG"], [0.38]]],
        [["LIQUID", ["MG"], [0.2]], ["FCC_A1", ["MG"], [None]]],
    ]
    dataset = {
        "components": ["AL", "MG", "VA"],
        "conditions": {"P": 101325, "T": [700, 830]},
        "output": "ZPF",
    }
    (tmp_path / "edge.json").write_text(json.dumps(dataset | {"values": values}))
    lab, (edge,) = read(tmp_path, LAYOUTS["side by side"]), read_known(tmp_path / "edge.json")
    with pytest.raises(InputError, match="--temperature"):
        on_axes(edge, lab.axes, lab.points, None)
    moved = on_axes(edge, lab.axes, lab.points, "427 C")
    np.testing.assert_allclose(in_order(moved, moved.phases.composition), [[90, 10, 0], [62, 38, 0]])

    by_weight = pd.DataFrame({"Mg (wt%)": [50.0], "Zn (wt%)": [50.0], "phases": ["Liquid"]})
    moved = on_axes(read_known(by_weight)[0], lab.axes, lab.points, None)
    assert in_order(moved, moved.points)[0] == pytest.approx([0, 72.9, 27.1], abs=0.05)


@pytest.mark.parametrize("content", ["[]", "{", '{"output": "HM_MIX"}', '{"output": "ZPF", "components": 3}'])
def test_other_json_is_refused(tmp_path, content):
    with pytest.raises(InputError, match="ZPF"):
        read(tmp_path, content, "data.json")
