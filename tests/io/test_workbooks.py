"""Workbooks as spreadsheets and the Python writers really save them."""

import openpyxl
import pytest
import xlsxwriter
from file_reading import read_path
from odf.opendocument import OpenDocumentSpreadsheet
from odf.table import Table, TableCell, TableRow
from odf.text import P

import goodfit as gf
from goodfit.errors import GoodfitError

ROWS = [["x", "y"], [1, 2], [2, 3], [3, 7]]


@pytest.fixture
def xlsx(tmp_path):
    def saved(rows=ROWS, change=lambda sheet: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return saved


def ods(path, cells, **row_style):
    book, table = OpenDocumentSpreadsheet(), Table(name="data")
    table.addElement(header := TableRow())
    header.addElement(name := TableCell(valuetype="string"))
    name.addElement(P(text="y"))
    for cell in cells:
        table.addElement(row := TableRow(**row_style))
        row.addElement(TableCell(**cell))
    book.spreadsheet.addElement(table)
    book.save(path)
    return path


def test_formula_without_a_value(xlsx, tmp_path):
    path = xlsx([*ROWS, [4, "=A5*2"]])
    assert read_path(path, ["x"]).values["x"] == [1, 2, 3, 4]
    with pytest.raises(GoodfitError, match=r"Cell B5 .*never been calculated"):
        read_path(path)
    with pytest.raises(GoodfitError, match=r"Cell A3 .*never been calculated"):
        read_path(
            ods(tmp_path / "t.ods", [{"valuetype": "float", "value": 1}, {"formula": "of:=1"}])
        )


@pytest.mark.parametrize("given", [False, True])
def test_formulas_from_xlsxwriter(given, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "y"])
        for x in range(3):
            sheet.write(x + 1, 0, x)
            sheet.write_formula(x + 1, 1, f"=A{x + 2}*2", None, 2 * x * given)
    if given:
        assert read_path(tmp_path / "t.xlsx").values["y"] == [0, 2, 4]
    else:
        with pytest.raises(GoodfitError, match=r"Cell B2 .*never been calculated"):
            read_path(tmp_path / "t.xlsx")


def test_hidden_rows_are_noted(xlsx, tmp_path):
    found = read_path(xlsx(change=lambda sheet: setattr(sheet.row_dimensions[3], "hidden", True)))
    assert found.values["y"] == [2, 3, 7] and "1 hidden or filtered row (3)" in found.messages[0]
    path = ods(tmp_path / "t.ods", [{"valuetype": "float", "value": 1}], visibility="filter")
    assert "hidden" in read_path(path).messages[0]


def test_durations_of_a_day_or_more(xlsx, tmp_path):
    def as_clock(sheet):
        for (cell,) in sheet["A2:A5"]:
            cell.number_format = "h:mm"

    days = [0.5, 1, 1.5, 70.25]
    assert read_path(xlsx([["y"], *zip(days)], as_clock)).values["y"] == days
    cells = [{"valuetype": "time", "timevalue": f"PT{day * 24:.0f}H00M00S"} for day in days]
    assert read_path(ods(tmp_path / "t.ods", cells)).values["y"] == days


def test_far_cells(xlsx):
    def embolden(sheet):
        sheet["XFD1"].font = sheet["A5000"].font = openpyxl.styles.Font(bold=True)

    assert read_path(xlsx(change=embolden)).values["y"] == [2, 3, 7]
    with pytest.raises(GoodfitError, match="Cell AE1048576"):
        read_path(xlsx(change=lambda sheet: sheet.cell(1_048_576, 31, " ")))


def test_sections_totals_and_no_header(xlsx):
    path = xlsx([*ROWS, ["Total", 12], [], ["a", "b", "c"], [1, 2, 3]])
    assert read_path(path).values["y"] == [2, 3, 7]
    assert read_path(xlsx([["Run 7"], *ROWS[1:]]), ["c2"]).values["c2"] == [2, 3, 7]


def test_lock_file_is_passed_over(xlsx, tmp_path):
    xlsx()
    (tmp_path / "~$book.xlsx").write_bytes(b"\x03Ann" + bytes(160))
    assert gf.fit("y ~ x", str(tmp_path / "*.xlsx")).params["x"] == pytest.approx(2.5)
