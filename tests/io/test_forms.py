import gzip
import io
import pickle
import subprocess
import sys
from datetime import date

import polars as pl
import pytest
from file_forms import FORMS, NAMES, TABLE, text, xlsx
from file_reading import gathered, read_path

from goodfit.errors import GoodfitError
from goodfit.io import content
from goodfit.io.columns import ColumnKind, find_column
from goodfit.io.opening import open_file
from goodfit.io.options import ReadOptions


@pytest.mark.parametrize("mentioned", [[*NAMES, "a", "K"], ["x", "y"], ["misspelt"]], ids=str)
@pytest.mark.parametrize("form", FORMS)
def test_form_gives_the_clean_table(form, mentioned, tmp_path):
    if form == "xlsx-report":
        mentioned = [*mentioned, "y"]
    table = open_file(FORMS[form](tmp_path), mentioned, ReadOptions())
    group, *values = (find_column(name, table.names) for name in NAMES)
    assert table.kind(group) is ColumnKind.LABEL
    assert {table.kind(name) for name in values} == {ColumnKind.NUMBER}
    for copy in (table, pickle.loads(pickle.dumps(table)), table):
        found = gathered(copy, values, [group])
        assert [found.labels[group], *found.values.values()] == list(TABLE.values())


@pytest.mark.parametrize("in_memory", [16, 1 << 20])
@pytest.mark.parametrize("form", ["csv", "gzip", "xlsx", "parquet", "json-lines"])
def test_standard_input_can_be_read_twice(form, in_memory, tmp_path, monkeypatch):
    piped = io.TextIOWrapper(io.BytesIO(FORMS[form](tmp_path).read_bytes()))
    monkeypatch.setattr(sys, "stdin", piped)
    monkeypatch.setattr(content, "_MOST_IN_MEMORY", in_memory)
    found = read_path("-")
    assert found.values == gathered(found.table, ["y"]).values == {"y": TABLE["y"]}


@pytest.mark.parametrize("form", ["gzip", "xlsx", "xls", "ods", "parquet", "arrow", "json"])
def test_file_cut_short_is_refused(form, tmp_path, read):
    whole = FORMS[form](tmp_path).read_bytes()
    with pytest.raises(GoodfitError, match="Cannot read"):
        read(whole[: len(whole) // 3])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "empty"),
        (b"\n \n", "empty"),
        (gzip.compress(b"", mtime=0), "empty"),
        (b"[]", "no records"),
        (b'```json\n[{"y": 1}]\n```', "JSON at line 1"),
        (bytes(range(256)) * 4, "not text"),
        (b'{"y": 1}\n{"y": 2}\n{"y": }\n', "line 3"),
        (b'[{"y": 1}, 2]', "list of records"),
        (b'[{"y": 1, "y": 2}]', "'y' twice"),
    ],
)
def test_what_is_not_a_table_is_refused(data, message, read):
    with pytest.raises(GoodfitError, match=message):
        read(data)


def test_path_that_is_not_a_file(tmp_path):
    FORMS["csv"](tmp_path)
    with pytest.raises(GoodfitError, match=r"no file .* Did you mean 'table\.csv'"):
        read_path(tmp_path / "tabel.csv")
    with pytest.raises(GoodfitError, match="is a directory"):
        read_path(tmp_path)


def test_workbook_keeps_tiny_numbers_and_names_the_cell_of_a_word(tmp_path):
    path = xlsx(data=[["x", "y"], [1, 1.5e-12], [2, "n.d."], [3, 1.234], [4, "2,5"]])(tmp_path)
    with pytest.raises(GoodfitError, match=r"Cell B3 of sheet 'data'.*'n\.d\.'.*--na n\.d\."):
        read_path(path)
    assert read_path(path, na="n.d.").values["y"] == [1.5e-12, None, 1.234, 2.5]


def test_workbook_dates_labels_and_errors(tmp_path):
    path = xlsx(data=[["g", "day", "y"], [7, date(2026, 4, 3), "#DIV/0!"]])(tmp_path)
    found = read_path(path, ["day"], ["g"])
    assert (found.values, found.labels) == ({"day": [date(2026, 4, 3)]}, {"g": ["7"]})
    with pytest.raises(GoodfitError, match=r"Cell C2.*#DIV/0!"):
        read_path(path)


def test_merged_cell_belongs_to_each_of_its_rows(tmp_path):
    import openpyxl

    path = xlsx(data=[["g", "y"], ["a", 1], [None, 2], [None, 3]])(tmp_path)
    book = openpyxl.load_workbook(path)
    book["data"].merge_cells("A2:A3")
    book.save(path)
    assert read_path(path, ["y"], ["g"]).labels["g"] == ["a", "a", None]


def test_two_sheets_that_fit_need_a_choice(tmp_path):
    path = xlsx(May=[["y"], [1]], June=[["y"], [2]])(tmp_path)
    with pytest.raises(GoodfitError, match=r"'May' and 'June'.*--sheet May"):
        read_path(path)
    assert [read_path(path, sheet=s).values["y"] for s in ("june", 1, "2")] == [[2], [1], [2]]
    with pytest.raises(GoodfitError, match="Did you mean 'June'"):
        read_path(path, sheet="Jun")


def test_json_numbers_keep_their_digits(read):
    found = read(
        '[{"g": "1.10", "y": 1.234}, {"g": "1.1", "y": null}, {"n": 9007199254740993}]',
        *[["y", "n"], ["g"]],
    )
    assert found.values == {"y": [1.234, None, None], "n": [None, None, 2**53 + 1]}
    assert found.labels == {"g": ["1.10", "1.1", None]}


def test_parquet_types(tmp_path):
    path = tmp_path / "odd [1].parquet"
    columns = {"^y$": [1.5, float("nan")], "id": ["007", "7"], "g": ["a", "b"], "l": [[1], [2]]}
    pl.DataFrame(columns).write_parquet(path)
    found = read_path(path, ["^y$"], ["id"])
    assert (found.values, found.labels) == ({"^y$": [1.5, None]}, {"id": ["007", "7"]})
    assert found.table.kind("id") is ColumnKind.LABEL
    with pytest.raises(GoodfitError, match="type List"):
        read_path(path, ["l"])


@pytest.mark.parametrize(
    "option",
    [
        {"decimal": ";"},
        {"dates": "ydm"},
        {"header": -1},
        {"names": "a,a"},
        {"separator": ";;"},
        {"encoding": "hex"},
    ],
)
def test_bad_option_is_refused(option):
    with pytest.raises(GoodfitError, match=f"option '{next(iter(option))}' must be"):
        ReadOptions(**option)


def test_named_encoding(read):
    found = read("g,y\nМосква,1\n".encode("cp1251"), [], ["g"], encoding="cp1251")
    assert found.labels == {"g": ["Москва"]}


def test_csv_loads_only_what_it_needs(write):
    script = f"""
import sys
from goodfit.io.options import ReadOptions
assert not {{"polars", "numpy"}} & set(sys.modules)
from goodfit.io.opening import open_file
list(open_file({str(write(text()))!r}, ["y"], ReadOptions()).batches(["y"], ["group"]))
assert not {{"pandas", "pyarrow", "numba", "python_calamine"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
