"""Files of many blocks, most of which take the fast way, and the limits on size."""

import gzip
import subprocess
import sys
import zipfile
from datetime import date, datetime

import polars as pl
import pytest
from file_forms import FORMS, xlsx
from file_reading import read_path

from goodfit.errors import GoodfitError
from goodfit.io import delimited, lines

N = 30_000


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    for module in (lines, delimited):
        monkeypatch.setattr(module, "FIRST_BLOCK", 16 << 10)
        monkeypatch.setattr(module, "BLOCK", 40 << 10)
    monkeypatch.setattr(delimited, "_SHORTEST_FAST_BLOCK", 4 << 10)


def test_fraction_after_many_whole_numbers(read):
    assert read("y\n" + "1\n" * N + "2.6\n").values["y"] == [1] * N + [2.6]


@pytest.mark.parametrize("end", ["\n", "\r\n", ",\n", "\r"])
@pytest.mark.parametrize("label", ["{}", '"{}"', " {} ", ' "{}"'])
def test_clean_blocks(end, label, read):
    rows = [f"{2**53 + i},{i / 7!r},{label.format(f'{i % 9:03}')}" for i in range(N // 3)]
    found = read(end.join(["n,y,g", *rows, ""]), ["n", "y"], ["g"])
    assert found.values["n"] == [2**53 + i for i in range(N // 3)]
    assert found.values["y"] == [i / 7 for i in range(N // 3)]
    assert found.labels["g"] == [f"{i % 9:03}" for i in range(N // 3)]
    assert found.numbers == list(range(2, N // 3 + 2))
    assert any(not isinstance(piece, list) for piece in found.table.pieces()) or label[1] == '"'


def test_column_of_fractions_keeps_its_type(read):
    table = read("y\n2.6\n" + "1\n" * N).table
    assert {batch.values["y"].dtype for batch in table.batches(["y"], [])} == {pl.Float64}


def around(line, usual="a,1.5,2\n"):
    return "g,y,z\n" + usual * (N // 2) + line + "\n" + usual * (N // 2)


@pytest.mark.parametrize(
    "line", ["a,1.5,2,3", "a,1.5", "a,1.5\na,1.5,2,3", "a,n.d.,2", 'a,"2,5",2', '"a,1.5",2']
)
def test_fault_in_a_late_block_names_its_line(line, read):
    with pytest.raises(GoodfitError, match=f"Line {N // 2 + 2} "):
        read(around(line))


@pytest.mark.parametrize(
    ("line", "extra"),
    [
        ("", []),
        (",,", []),
        ("# a, b, c", []),
        ("a,NA,2", [None]),
        ("a,nan,2", [None]),
        ('"a\nb",7,2', [7]),
        ('5" pipe,−7 ,2', [-7]),
    ],
)
def test_oddity_in_a_late_block(line, extra, read):
    found = read(around(line))
    assert found.values["y"] == [1.5] * (N // 2) + extra + [1.5] * (N // 2)
    assert found.numbers[-1] == N + 2 + line.count("\n")
    assert sum(len(piece) for piece in found.table.pieces() if isinstance(piece, list)) < N / 4


@pytest.mark.parametrize(
    ("usual", "late", "first"),
    [
        ("1,234", "2,5", 1.234),
        ("1,234", "2.5", 1234),
        ("1.234", "2,5", 1234),
        ("1.234", "2.345", 1.234),
        ("03/04/2026", "04/13/2026", date(2026, 3, 4)),
        ("2026-04-03 12:00:01.5", "", datetime(2026, 4, 3, 12, 0, 1, 500_000)),
    ],
)
def test_late_evidence_settles_early_cells(usual, late, first, read):
    found = read("x\ty\n" + f"1\t{usual}\n" * N + f"1\t{late}\n")
    assert found.values["y"][:N] == [first] * N


@pytest.mark.parametrize("after", ["", ",,\n" * N], ids=["last", "above-empty-rows"])
def test_total_below_many_rows(after, read):
    found = read("g,y,z\n" + "a,1,2\n" * N + f"Total,{N},0\n" + after)
    assert found.values["y"] == [1] * N
    assert len(found.messages) == 1


def test_parquet_comes_in_batches(tmp_path):
    pl.select(y=pl.int_range(1_200_000)).write_parquet(tmp_path / "t", row_group_size=10**7)
    table = read_path(tmp_path / "t", []).table
    spans = [(b.numbers - 1, b.values["y"][0], len(b)) for b in table.batches(["y"], [])]
    assert all(start == first and height <= 2**20 for start, first, height in spans)
    assert sum(height for *_, height in spans) == table.estimated_rows == 1_200_000


def refusal_under_a_memory_cap(path):
    script = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from goodfit.io.opening import open_file
from goodfit.io.options import ReadOptions
from goodfit.errors import GoodfitError
try:
    list(open_file(sys.argv[1], ["y"], ReadOptions()).batches(["y"], []))
except GoodfitError as error:
    print(error)
"""
    pytest.importorskip("resource")
    command = [sys.executable, "-c", script, path]
    return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout


@pytest.mark.parametrize("start", [b"", b"x,y\n" + b"1,2\n" * 100_000], ids=["first", "late"])
def test_line_of_two_gigabytes_is_refused(start, write):
    path = write(gzip.compress(start) + gzip.compress(b"1" * (1 << 24)) * 128)
    assert "over 16 MB" in refusal_under_a_memory_cap(path)


def test_workbook_that_unpacks_to_three_gigabytes_is_refused(tmp_path):
    path = FORMS["xlsx"](tmp_path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("xl/worksheets/sheet2.xml", "<worksheet/>")
        # Only the declared size is looked at, so the test need not compress that much.
        archive.infolist()[-1].file_size = 3 << 30
    assert "unpack to 3.0 GB" in refusal_under_a_memory_cap(path)


def test_workbook_with_a_stray_cell_in_the_far_corner_is_refused(tmp_path):
    import openpyxl

    path = xlsx(data=[["y"], [1]])(tmp_path)
    book = openpyxl.load_workbook(path)
    book["data"]["XFD100000"] = 1
    book.save(path)
    assert "Cell XFD100000" in refusal_under_a_memory_cap(path)
