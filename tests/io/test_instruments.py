"""Files as instruments and scripts write them."""

import csv
from datetime import date

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import goodfit as gf
from goodfit.errors import GoodfitError

X, Y = [1, 2, 3, 4], [1.5, 2.25, 4.5, 4.75]
SLOPE = np.polyfit(X, Y, 1)[0]


def rows(separator=",", end="\n"):
    return "".join(f"{x}{separator}{y}{end}" for x, y in zip(X, Y, strict=True))


@pytest.mark.parametrize("separator", [",", "\t", " ", "   ", ";"])
@pytest.mark.parametrize(
    "preamble", ["", "Spectrometer 7\n", "Operator,Ann\nPoints,4\n\n", "# run 2\n4\n"]
)
def test_no_header(preamble, separator, write):
    path = write(preamble + rows(separator))
    fits = (
        gf.fit("c2 ~ c1", path),
        gf.fit("c2 ~ c1", path, read={"header": 0}),
        gf.fit("v ~ t", path, read={"names": ["t", "v"]}),
    )
    for fit in fits:
        assert (fit.n, list(fit.params.values())[1]) == (4, pytest.approx(SLOPE))
    with pytest.raises(GoodfitError, match=r"no header.*--names|--header"):
        gf.fit("y ~ x", path)


@pytest.mark.parametrize("line", ["Key{},5\n", "key {}: some text\n"])
def test_no_header_under_a_long_preamble(line, read):
    assert read("".join(map(line.format, range(400))) + rows(), ["c2"]).values["c2"] == Y


def test_lack_of_a_header_is_named(write):
    with pytest.raises(GoodfitError, match=r"'c1' or 'c2'.*no header.*line 2 .*--names"):
        gf.fit("y ~ x", write("Run 7\n" + rows()))


def test_names_replace_a_header(read):
    assert read("a,b\n" + rows(), names="x,y").values["y"] == Y
    assert read("Run\n450,600\n" + rows(), names="x,y", header=2).values["y"] == Y
    with pytest.raises(GoodfitError, match="2 columns, but 3 names"):
        read("a,b\n" + rows(), names="x,y,z")


LAYOUTS = {
    "section below": "x,y\n" + rows() + "\nPeaks\nposition,height,width\n1,2,3\n",
    "section as wide": "x,y\n" + rows() + "\nposition,height\n7,8\n9,10\n",
    "settings below": "x,y\n" + rows() + "\nGain,5\nMode,fast\n",
    "section above": "a,b,c\n1,2,3\n4,5,6\n\nx,y\n" + rows(),
    "long section above": "a,b,c\n" + "1,2,3\n" * 3000 + "\nx,y\n" + rows() + "\nEnd of file\n",
    "padding": "Title,,,\n,,,\nx,y,,\n" + rows(end=",,\n") + ",,,\n" * 9 + "Method,a,b,c\n",
    "zeros": "x,y\n" + rows() + "\0" * 300,
    "line 325": "".join(f"Setting {i},{i}\n" for i in range(324)) + "x,y\n" + rows(),
    "trailing names": "x,y,flag,comment\n" + rows(),
    "Data:": "Model: 2 parameters\n\nData:   y     x\n"
    + "".join(f"{y:10}{x:5}\n" for x, y in zip(X, Y, strict=True)),
    "unnamed first": "#      x     y\n"
    + "".join(f"{x * 7:3}{x:5}{y:7}\n" for x, y in zip(X, Y, strict=True)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout(layout, read):
    assert read(LAYOUTS[layout], ["x", "y"]).values == {"x": X, "y": Y}


def test_names_go_by_alignment(write):
    path = write("#   depth   water temp\n1   0.5     12.5\n2   1.5     11.0\n3   2.5     10.0\n")
    assert gf.fit("`water temp` ~ depth", path).params["depth"] == pytest.approx(-1.25)
    with pytest.raises(GoodfitError, match=r"no column 'temp'.*line 1"):
        gf.fit("temp ~ water", path)


@pytest.mark.parametrize("copies", [1, 9000])
def test_a_table_that_goes_on_is_not_cut_short(copies, read):
    with pytest.raises(GoodfitError, match=f"Line {4 * copies + 3} "):
        read(f"x,y\n{rows() * copies}\nSecond day\n{rows() * copies}", ["x", "y"])
    twice = f"x,y\n{rows() * copies}\nx,y\n{rows()}"
    with pytest.raises(GoodfitError, match=f"Lines 1 and {4 * copies + 3} .*--header"):
        read(twice, ["x", "y"])
    assert read(twice, header=1).values["y"] == Y * copies
    assert read(f"x,y\n{rows() * copies}\na,b\n{rows() * copies}").values["y"] == Y * copies


def test_a_failed_row_below_an_empty_line_is_no_section(read):
    with pytest.raises(GoodfitError, match=r"Line 7 .*'oops'"):
        read(f"x,y\n{rows()}\noops,12\n", ["x", "y"])
    with pytest.raises(GoodfitError, match=r"Line 6 .*'failed'"):
        read("id,x,y\np,1,2\nq,2,3\nr,3,5\n\nt,failed,lost\nu,4,6\nv,5,8\n", ["x", "y"])


def test_scattered_empty_lines_and_comments_stay_with_polars(read):
    found = read("x,y\n" + (rows() + "\n" + rows() + "# lamp, off\n") * 9000)
    assert found.values["y"] == Y * 18000 and found.numbers[-1] == 90_000
    assert sum(len(piece) for piece in found.table.pieces() if isinstance(piece, list)) < 9000
    assert ["8,995 more" in message for message in found.messages] == [True, True]


@pytest.mark.parametrize("copies", [1, 9000])
def test_na_as_a_label(copies, write):
    usual = '"F",1\n"M",2\n"F",2\n"M",4\n' * copies
    assert gf.fit("y ~ sex", write(f'"sex","y"\n{usual}NA,4\n')).n == 4 * copies
    assert gf.fit("y ~ sex", write(f'"sex","y"\n{usual}"NA",4\n')).rank == 3
    path = write("sex,y\n" + usual.replace('"', "") + "NA,4\n")
    with pytest.raises(GoodfitError, match=rf"Line {4 * copies + 2} .*--na NA.*C\(sex\)"):
        gf.fit("y ~ sex", path)
    assert gf.fit("y ~ sex", path, read={"na": "NA"}).rank == 2
    assert gf.fit("y ~ C(sex)", path).rank == 3
    assert list(gf.fit("y ~ 1", path, by="sex")) == ["F", "M", "NA"]


def column(cells):
    return "x\ty\n" + "".join(f"{i}\t{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"24-03-{day:02}" for day in range(1, 21)], "--dates ymd"),
        ([f"24/03/{day:02}" for day in range(1, 21)], "--dates ymd"),
        ([f"6/15/{year % 100:02}" for year in range(1950, 2001, 10)], "century"),
        (
            [f"{year}/{month:02}/01" for year in range(10, 24) for month in range(1, 13)],
            "--dates ymd",
        ),
        (["998", "1.012", "1.034"], "--decimal"),
        (["(1)", "(2)", "(3)", "(4)"], "label"),
        (["0-", "5-", "10-"], "label"),
    ],
)
def test_doubtful_cells(cells, message, read):
    with pytest.raises(GoodfitError, match=message):
        read(column(cells))


def test_dates_that_can_be_read(read):
    days = [date(2024, 3, day) for day in range(1, 21)]
    assert read(column(f"{d:%y-%m-%d}" for d in days), dates="ymd").values["y"] == days
    assert read(column(f"{d:%d/%m/%y}" for d in days)).values["y"] == days
    assert read(column(["6/15/70", "6/15/99", "6/15/24"])).values["y"][0] == date(1970, 6, 15)
    found = read(column(f"{day:02}.01.2024" for day in range(1, 13)))
    assert found.values["y"][1] == date(2024, 1, 2) and "day first" in found.messages[0]


@pytest.mark.parametrize("count", range(3, 9))
def test_windows_1252_is_not_utf_16(count, read):
    text = "y,unit\n" + "".join(f"{i},Å\n" for i in range(count)) + "\n" * (count % 2)
    assert read(text.encode("cp1252"), ["y"], ["unit"]).labels["unit"] == ["Å"] * count


def test_prism_project_is_named(read):
    with pytest.raises(GoodfitError, match=r"Prism.*Export"):
        read('<?xml version="1.0"?>\n<GraphPadPrismFile PrismXMLVersion="5.00">\n<Table>')


def test_json_as_python_writes_it(read):
    assert read('[{"y": NaN, "g": "NaN"}, {"y": 1.5}]').values["y"] == [None, 1.5]


def test_parquet_with_an_offset_for_a_zone(tmp_path):
    when = pa.array([86_400 * x for x in X], pa.timestamp("s", "+05:30"))
    pq.write_table(table := pa.table({"x": X, "y": Y, "when": when}), tmp_path / "t")
    for data in (tmp_path / "t", table):
        for name in ("x", "when"):
            assert gf.fit(f"y ~ {name}", data).params[name] == pytest.approx(SLOPE)
        assert len(gf.fit("y ~ 1", data, by="when")) == 4


def test_long_cell_leaves_the_csv_module_alone(read):
    assert read(f"y,note\n1,{'z' * 200_000}\n").values["y"] == [1]
    assert csv.field_size_limit() == 131_072
