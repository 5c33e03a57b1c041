"""Patterns from a table or a folder, with each fault named."""

import shutil

import numpy as np
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.tables import Columns
from jaxphase.tables.patterns import read_library

ANGLE = np.arange(20, 60, 0.5)
COUNTS = 10 + (100 * np.exp(-((ANGLE - 44) ** 2))).round()


def read(names, patterns):
    table = pd.DataFrame({"sample": names, "Fe": np.linspace(0, 1, len(names))})
    return read_library(table.assign(Ni=1 - table.Fe), None, Columns(), (), patterns)[0]


@pytest.mark.parametrize(
    ("name", "options"),
    [("p.csv", {}), ("p.csv.gz", {}), ("p.csv", {"sep": ";", "decimal": ","}), ("p.xlsx", {})],
)
def test_a_table_headed_by_numbers_keeps_its_good_patterns(tmp_path, name, options):
    columns = {
        1: COUNTS,
        2: np.nan,
        3: [*COUNTS[:-1], "oops"],
        4: 7,
        5: np.where(ANGLE < 50, COUNTS, np.nan),
        9: COUNTS,
    }
    frame = pd.DataFrame({"2θ (°)": ANGLE} | columns)
    (frame.to_excel if name == "p.xlsx" else frame.to_csv)(tmp_path / name, index=False, **options)
    samples = read([1, 2, 3, 4, 5, 6], tmp_path / name)
    assert samples.measured.tolist() == [True, False, False, False, True, False]
    assert samples.patterns.faults == {
        "2": "it is empty",
        "3": "it has 'oops' at two_theta = 59.5",
        "4": "it is flat",
    }
    np.testing.assert_array_equal(samples.patterns.scans[0], [ANGLE, COUNTS])
    assert samples.patterns.scans[4].position[-1] == 49.5
    assert samples.reading.notes[-2:] == (
        "There is no pattern yet for 6.",
        "The table has no row for the pattern of 9.",
    )


def test_a_folder_of_text_files(tmp_path):
    rows = [f"{x} {y} 1" for x, y in zip(ANGLE, COUNTS, strict=True)]
    (tmp_path / "a.xye").write_text("\n".join(["Scan", "1 2", "# 2theta I", "Data", *rows[::-1]]))
    (tmp_path / "b.TXT").write_text("\r\n".join(rows).replace(".", ","), encoding="utf-16")
    (tmp_path / "c.xy").write_text("\n".join([*rows[:40], "\0\0\0", *rows[40:]]))
    (tmp_path / "d.xy").touch()
    (tmp_path / "e.xrdml").write_text("<xrd")
    (tmp_path / "f.tif").write_text("image")
    patterns = read(list("abcdef"), tmp_path).patterns
    np.testing.assert_array_equal(patterns.scans[:2], [[ANGLE, COUNTS]] * 2)
    for name, fault in zip(
        "cdef", ("after line 40", "is empty", "is damaged", "unknown format"), strict=True
    ):
        assert fault in patterns.faults[name]


@pytest.mark.parametrize(
    ("name", "points", "peak"),
    [("XRD-918-16_10.xrdml", 5027, 26.62), ("TwoTheta_scan_powder.rasx", 2726, 32.68)],
)
def test_makers_files(shared, tmp_path, name, points, peak):
    shutil.copy(shared / "xrd" / "instrument" / name, tmp_path / f"a.{name.rpartition('.')[2].upper()}")
    angle, counts = read(["a", "b"], tmp_path).patterns.scans[0]
    assert (len(angle), angle[counts.argmax()]) == (points, pytest.approx(peak, abs=0.01))


@pytest.mark.parametrize(
    ("names", "columns", "message"),
    [
        ("ab", {"d": ANGLE, "a": COUNTS}, "must be two_theta or q"),
        ("ab", {"q": ANGLE, "x": COUNTS}, "no sample has a pattern"),
        ("aa", {"q": ANGLE, "a": COUNTS}, "names two samples"),
        ("ab", {"q": ANGLE, "a": 0}, "No pattern can be used. a: it is flat"),
        ("ab", {"q": ["x", *ANGLE[1:]], "a": COUNTS}, "'x' is not a number"),
    ],
)
def test_bad_input_is_named(names, columns, message):
    with pytest.raises(InputError, match=message):
        read(list(names), pd.DataFrame(columns))


def test_a_missing_file_or_sample_column(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read(["a", "b"], tmp_path / "none.csv")
    with pytest.raises(InputError, match="needs a 'sample' column"):
        read_library(pd.DataFrame({"Fe": [0, 1], "Ni": [1, 0]}), None, Columns(), (), tmp_path)
