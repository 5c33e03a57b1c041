import gzip
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from jaxphase import InputError
from jaxphase.tables import Columns, files, read_campaign, read_table

CLEAN = """Au,Ag,Ge,T (°C),phases
10.5,20,69.5,1200,FCC+Liquid
30,30,40,850.5,Liquid
100,0,0,900,FCC
5.25,4.75,90,1050,
"""
POINTS = [
    [0.105, 0.2, 0.695, 1473.15],
    [0.3, 0.3, 0.4, 1123.65],
    [1, 0, 0, 1173.15],
    [0.0525, 0.0475, 0.9, 1323.15],
]
LABELS = ["FCC+Liquid", "Liquid", "FCC", ""]
HEADER, BODY = CLEAN.split("\n", 1)
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN.encode(),
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decimal commas": GERMAN.encode("cp1252"),
    "thousands": GERMAN.replace("1200", "1.200").encode(),
    "quoted thousands": CLEAN.replace("1200", '"1,200"').encode(),
    "title": f"Campaign 3, March\nOperator:,JK\n\n{CLEAN}".encode(),
    "comments and notes": f"# furnace 2\n{CLEAN}\n* quenched in water\n".encode(),
    "totals": f"{CLEAN}Total,54.75,199.5,,\n".encode(),
    "padded": CLEAN.replace(",", " ,  ").encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n").encode(),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()).encode(),
    "repeated header": CLEAN.replace("100,", f"{HEADER}\n100,").encode(),
    "units row": f"Au,Ag,Ge,T,phases\nat%,at%,at%,°C,-\n{BODY}".encode(),
    "two header rows": f"Composition (at%),,,T (°C),phases\nAu,Ag,Ge,,\n{BODY}".encode(),
    "other headers": f"x_AU,ag [at.%],Ge at%,Temperature/℃,PHASE\n{BODY}".encode(),
    "errors and dashes": CLEAN.replace("30,30", "30±3,30 +/- 2").replace("100,0,0", "100,-,").encode(),
    "balance in cells": CLEAN.replace("69.5", "bal.").replace("30,30", "Rest,30").encode(),
    "mixed units": CLEAN.replace("1200", "1473.15 K").replace("900", "1652 °F").encode(),
    "spaces": CLEAN.replace(",", "   ").encode(),
    "commented header": f"# {CLEAN}".replace(",", "\t").encode(),
    "markdown": ("|" + HEADER + "|\n|---|---|---|---|---|\n" + "".join(f"|{row}|\n" for row in BODY.split()))
    .replace(",", "|")
    .encode(),
    "preamble": (
        "[Header]\n"
        + "".join(f"SETTING;{n};{n}.5\nGROUP,a,1,2,3,4\n" for n in range(150))
        + f"[Data]\n{CLEAN}"
    ).encode(),
    "summaries": CLEAN.replace("100,", "Mean,25,55,1025,\nSD,7,20,247,\n100,").encode()
    + b"Min,0,0,850,\nMax,30,90,1200,\n",
    "twin headers": "".join(f"{line},{line.split(',')[3]}\n" for line in CLEAN.splitlines()).encode(),
    "names of elements": (
        f"Mole percent Gold,silver at%,germanium content (at%),Anneal (°C),Phase(s)\n{BODY}".encode()
    ),
    "full-width signs": f"Au（at％）,Ag（at％）,Ｇｅ【at％】,T（℃）,phases\n{BODY}".encode(),
    "measured only": f"Au EDS (at%),Ag (EDS) at%,Ge_meas,T_anneal_degC,phases\n{BODY}".encode(),
    "units in cells": (
        "Au,Ag,Ge,T,phases\n10.5%,20%,69.5%,1200 °C,FCC+Liquid\n30%,30%,40%,850.5 °C,Liquid\n"
        "100%,0,0,900°C,FCC\n5.25%,4.75%,90%,1 050 °C,\n"
    ).encode(),
}


def check(path):
    sheet, _ = read_campaign(path, None, Columns())
    assert sheet.axes.space.components == ("Au", "Ag", "Ge")
    np.testing.assert_allclose(sheet.points, POINTS, atol=1e-12)
    assert sheet.labels.tolist() == LABELS


@pytest.mark.parametrize("form", FORMS)
def test_every_saved_form_reads_as_the_clean_one(tmp_path, form):
    (tmp_path / "lab.csv").write_bytes(FORMS[form])
    check(tmp_path / "lab.csv")


def test_gzip(tmp_path):
    (tmp_path / "lab.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    check(tmp_path / "lab.csv.gz")


def test_workbook_takes_its_one_table_or_asks_which(tmp_path):
    def fill(sheet):
        sheet.append(["Results"])
        for line in CLEAN.splitlines():
            sheet.append([float(cell) if cell[:1].isdigit() else cell for cell in line.split(",")])

    path = tmp_path / "lab.xlsx"
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    book.create_sheet("Empty")
    fill(book.create_sheet("March"))
    book.save(path)
    check(path)
    fill(book.create_sheet("April"))
    book.save(path)
    with pytest.raises(InputError, match="lab.xlsx:March"):
        read_table(path)
    check(f"{path}:april")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (BODY, "no header"),
        ("Au\nmuch\nlittle\n", "only one column"),
        (CLEAN.replace(",", " ").replace("30 30", "30"), "row 3.*spaces do not show"),
        (CLEAN.replace("30,30", "30,thirty"), "row 3, column 'Ag': 'thirty' is not a number"),
        (CLEAN.replace("30,30", "30,30x"), "row 3, column 'Ag': '30x' is not a number"),
        (CLEAN.replace("30,30", "-30,90"), "row 3, column 'Au': -30 is negative"),
        (CLEAN.replace("30,30", "30,10"), r"row 3: Au \+ Ag \+ Ge is 80, not 100"),
        (CLEAN.replace("30,30", "30,"), "row 3, column 'Ag': the cell has no number"),
        (CLEAN.replace("900", "inf"), "row 4.*infinite"),
        (CLEAN.replace("900", "-400"), "row 4.*absolute zero"),
        (CLEAN.replace("900", "900 MPa"), "row 4.*MPa cannot be converted to °C"),
        (CLEAN.replace(" (°C)", "").replace("900", "900 K").replace("1200", "1200 °C"), "row 3.*has no unit"),
        (CLEAN.replace("°C", "furnace dial"), "unit .* is unknown"),
        (CLEAN.replace(",FCC\n", ",FCC or BCC\n"), "row 4.*either field"),
        (CLEAN.replace("850.5", "#DIV/0!"), "row 3.*#DIV/0!"),
        (CLEAN.replace("FCC+Liquid", "FCC,Liquid"), "row 2: it has more cells"),
        (CLEAN.replace(",Ge,", ",Au,"), "two columns are headed 'Au'"),
        (CLEAN.replace("phases", "notes"), "--phase"),
        (CLEAN + ",,,,FCC\n", "row 6: 'FCC' has no coordinates"),
        ("Cu;T;phase\n10;1.200;a\n20;900;b\n", "could be 1200 or 1.200"),
        ('Cu,T,phase\n10,900,"a\n20,900,b\n30,900,c\n', "quote"),
    ],
)
def test_bad_input_names_the_file_and_the_place(tmp_path, text, message):
    (tmp_path / "lab.csv").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"lab.csv.*{message}"):
        read_campaign(tmp_path / "lab.csv", None, Columns())


def test_unreadable_files(tmp_path):
    (tmp_path / "a.csv").write_bytes(bytes(range(256)) * 4)
    (tmp_path / "b.xlsx").write_text(CLEAN, encoding="utf-8")
    (tmp_path / "c.csv.gz").write_bytes(gzip.compress(CLEAN.encode())[:12] + b"broken" * 9)
    for name in ("a.csv", "b.xlsx", "c.csv.gz", "absent.csv", ""):
        with pytest.raises(InputError):
            read_table(tmp_path / name)


@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, limit):
    (tmp_path / "lab.csv").write_text(CLEAN, encoding="utf-8")
    monkeypatch.setattr(files, limit, 3)
    with pytest.raises(InputError, match="over the limit"):
        read_table(tmp_path / "lab.csv")


def test_carried_columns_keep_their_meaning(tmp_path):
    (tmp_path / "lab.csv").write_text("id;Cu;HV;note\n007;0,5;1.200;a\n010;0,25;;'=b\n")
    typed = read_table(tmp_path / "lab.csv").typed()
    assert typed["id"].tolist() == ["007", "010"]
    assert typed["Cu"].tolist() == [0.5, 0.25]
    np.testing.assert_array_equal(typed["HV"], [1200, np.nan])
    assert typed["note"].tolist() == ["a", "=b"]


def test_a_dataframe_is_not_changed_and_errors_name_its_index():
    frame = pd.DataFrame({" Cu ": ["0,5", "oops"], "phase": ["a", None]}, index=["p", "q"])
    before = frame.copy()
    with pytest.raises(InputError, match="row q, column 'Cu'"):
        read_campaign(frame, None, Columns())
    pd.testing.assert_frame_equal(frame, before)


def test_a_workbook_is_read_as_it_is_shown(tmp_path):
    book = openpyxl.Workbook()
    for row in [["Ni", "Cr (at%)", "phases"], [0.12, 5, "FCC"], [0.3, 0.5, None], [0.4, 7, "BCC"]]:
        book.active.append(row)
    for row in (2, 3, 4):
        book.active[f"A{row}"].number_format, book.active[f"B{row}"].number_format = "0.0%", '0.0"%"'
    book.active.merge_cells("C2:C3")
    book.save(path := tmp_path / "lab.xlsx")
    samples, _ = read_campaign(path, None, Columns())
    np.testing.assert_allclose(samples.points[:, :2], [[0.12, 0.05], [0.3, 0.005], [0.4, 0.07]])
    assert samples.labels.tolist() == ["FCC", "FCC", "BCC"]
    book.active["C4"] = "#REF!"
    book.save(path)
    with pytest.raises(InputError, match="row 4.*#REF!"):
        read_campaign(path, None, Columns())


def test_an_open_document_sheet_is_read_as_it_is_shown(tmp_path):
    def cell(value, kind="string", more=""):
        number = f'office:value="{value}"' * (kind != "string")
        start = f'<table:table-cell office:value-type="{kind}" {number} {more}>'
        return f"{start}<text:p>{value}</text:p></table:table-cell>"

    rows = [
        cell("Ni (at%)") + cell("phases"),
        cell(0.12, "percentage") + cell("FCC", more='table:number-rows-spanned="2"'),
        cell(30, "float") + "<table:covered-table-cell/>",
    ]
    spaces = " ".join(
        f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(path := tmp_path / "lab.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        sheet = f'<office:spreadsheet><table:table table:name="S">{body}</table:table></office:spreadsheet>'
        archive.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>",
        )
    samples, _ = read_campaign(path, None, Columns())
    assert (samples.points[:, 0].tolist(), samples.labels.tolist()) == ([0.12, 0.3], ["FCC", "FCC"])
