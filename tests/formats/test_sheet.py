import csv
import datetime as dt
import io
import subprocess
import sys

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corotrace.errors import UsageError
from corotrace.formats import sheet_grid
from corotrace.formats.sheet import PATIENT_COLUMNS, read_sheet, sheet_from_frame
from corotrace.formats.sheet_writer import csv_text, workbook_bytes

CLEAN = "patient,label,p\n007,Sténose,0.25\nNA,NOR,1234.5\n9,NOR,-0.5\n"
SAME_TABLE = {
    "clean": CLEAN,
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",", " "),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "stray spaces and case": CLEAN.replace("patient", " Patient ").replace(",", " , "),
    "title": "Cohort, March; final\n\n" + CLEAN,
    "export details": "Exported:,2024-01-01,\n" + CLEAN,
    "group names": "Who,,Result\n" + CLEAN,
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty rows": CLEAN.replace("\nNA", "\n\n,,\nNA") + ",,\n\n",
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "units and totals": CLEAN.replace("p\n", "p\n,,(%)\n") + "Total,,1234.25\n",
    "two files joined": CLEAN.replace("\nNA", "\npatient,label,p\nNA"),
    "thousands and true minus": CLEAN.replace("1234.5", '"1,234.5"').replace("-", "−"),
    "byte order mark": "\ufeff" + CLEAN,
    "Excel's Unicode text": CLEAN.replace(",", "\t").encode("utf-16"),
    "Excel's plain CSV": CLEAN.encode("cp1252"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_sheet(path, **options)

    return read


@pytest.mark.parametrize("form", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(read, form):
    sheet = read(SAME_TABLE[form])
    assert list(sheet.ids(sheet.require("patient"))) == ["007", "NA", "9"]
    assert list(sheet.labels("label")) == ["Sténose", "NOR", "NOR"]
    assert sheet.numbers("p")[0].tolist() == [0.25, 1234.5, -0.5]


def test_problems_name_the_row_that_a_spreadsheet_shows(read):
    values, problems = read('Title\n\nid,p\n"two\nlines",1\n\nb,about 2\nc,n/a\nd,inf\n').numbers("p")
    assert np.array_equal(values, [1, np.nan, np.nan, np.nan], equal_nan=True)
    assert list(map(str, problems)) == [
        'table.csv, row 6: p: "about 2" is not a number',
        'table.csv, row 8: p: "inf" is not a number',
    ]


def test_a_comma_before_three_digits_is_read_only_where_the_sheet_settles_it(read):
    assert "may be 1234 or 1.234" in read("a;b\n1,234;7\n").numbers("a")[1][0].cause
    assert read("a;b\n1,234;0,5\n").numbers("a")[0][0] == 1.234
    assert read("a;b\n1,234;0.5\n").numbers("a")[0][0] == 1234
    assert read("a;b\n1.234;0,5\n").numbers("a")[0][0] == 1234


def test_labels_take_their_commonest_spelling_and_missing_ones_are_blank(read):
    sheet = read("i,x\n1,lad\n2,LAD\n3,LAD\n4,n/a\n5,1.0\n6,1\n7,1\n8,None\n9,#N/A\n")
    assert list(sheet.labels("x")) == ["LAD", "LAD", "LAD", "", "1", "1", "1", "None", ""]
    assert list(read("i,x\n1,+\n2,-\n").labels("x")) == ["+", "-"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows below the header"),
        ("a,b\nx,0,5\ny,0,25\n", "row 2 has more cells than the header"),
        ("a,b\n" + "1,2\n" * 300 + "1,2,3\n", "row 302 has more cells"),
        ('a,b\n1,"2\n3,4\n', "never closed"),
        (bytes(range(128)), "not a table"),
        (bytes(range(1, 256)), 'save it as "CSV UTF-8"'),
        (b"PK\x03\x04 cut short", "not a readable workbook"),
    ],
)
def test_a_broken_file_is_refused_by_name_and_cause(read, content, cause):
    with pytest.raises(UsageError, match=rf"table\.csv: .*{cause}"):
        read(content)


def test_a_sheet_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(sheet_grid, "MAX_CELLS", 10)
    with pytest.raises(UsageError, match="limit of 10 cells"):
        read(CLEAN)


def test_a_column_that_is_named_twice_or_misspelt_is_not_guessed(read):
    sheet = read("label,label,p_-1,p_1,patinet\n1,2,3,4,5\n")
    assert sheet.find("p_1") == "p_1"
    with pytest.raises(UsageError, match="more than one column"):
        sheet.find("Label")
    with pytest.raises(UsageError, match='Did you mean "patinet"'):
        sheet.require("patient")


@pytest.mark.parametrize(
    ("header", "found"), [("patient_nbr", True), ("Subject No.", True), ("Pt #", True), ("PT", False)]
)
def test_a_patient_column_is_known_by_its_usual_names(read, header, found):
    assert (read(f"{header},x\n1,2\n").find(*PATIENT_COLUMNS) == header) is found


def test_a_saved_index_is_not_taken_for_a_title(read):
    assert read(pd.DataFrame({"label": ["a", "b", "c"]}).to_csv()).columns == ["Unnamed: 0", "label"]


def test_workbook_cells_read_as_their_author_sees_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    tab = book.create_sheet("Cath lab")
    for row in (["Title"], [], ["id", "LAD", "when", "age"], [7, 0.8, dt.date(2024, 3, 4), 61.0]):
        tab.append(row)
    tab.append([None, 1, dt.datetime(2024, 3, 4, 9, 30), "#DIV/0!"])
    tab["A4"].number_format, tab["B4"].number_format, tab["B5"].number_format = "000", "0%", "0.0%"
    tab["D4"].number_format = '0"%"'
    tab.merge_cells("A4:A5")
    book.save(tmp_path / "cath.xlsx")
    for sheet in (read_sheet(tmp_path / "cath.xlsx"), read_sheet(tmp_path / "cath.xlsx#cath lab")):
        assert sheet.cells.to_numpy().tolist() == [
            ["007", "80%", "2024-03-04", "61"],
            ["007", "100%", "2024-03-04 09:30:00", "#DIV/0!"],
        ]
        assert list(sheet.rows) == [4, 5]
        assert "Cath lab" in sheet.notes[0]


def test_a_data_frame_reads_as_its_file_would():
    sheet = sheet_from_frame(pd.DataFrame({"label": [1.0, None], "p": [0.1, 1 / 3]}))
    assert list(sheet.labels("label")) == ["1.0", ""]
    assert sheet.numbers("p")[0].tolist() == [0.1, 1 / 3]


@given(st.lists(st.text("'=+-@1a,\";é", min_size=1, max_size=6), min_size=1, max_size=8))
def test_text_is_never_written_as_a_formula_and_comes_back_whole(tmp_path_factory, texts):
    written = csv_text(["row", "text", "number"], [(row, text, -1.5) for row, text in enumerate(texts)])
    for _, cell, number in list(csv.reader(io.StringIO(written)))[1:]:
        assert cell[0] not in "=+-@" or float(cell) is not None
        assert number == "-1.5"
    path = tmp_path_factory.getbasetemp() / "round-trip.csv"
    path.write_bytes(written.encode())
    assert list(read_sheet(path).text("text")) == texts


def test_text_stays_text_in_a_workbook():
    frame = pd.DataFrame({"=name": ["=1+1", "{=A1}", "https://example.org"], "value": [1.5, np.nan, np.inf]})
    tab = openpyxl.load_workbook(io.BytesIO(workbook_bytes({"a/b": frame}))).active
    assert [(cell.value, cell.data_type) for cell in tab["A"]] == [(text, "s") for text in ["=name", *frame["=name"]]]
    assert [cell.value for cell in tab["B"]] == ["value", 1.5, None, "inf"]


def test_writing_csv_and_html_imports_nothing_heavy():
    script = "import sys, corotrace.formats.sheet_writer, corotrace.report.html; print(*sys.modules)"
    assert not {"pandas", "matplotlib"} & set(
        subprocess.check_output([sys.executable, "-c", script], text=True).split()
    )
