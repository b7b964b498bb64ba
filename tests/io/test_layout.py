import bz2
import lzma

import pytest

from goodfit.errors import GoodfitError
from goodfit.io.opening import open_file
from goodfit.io.options import ReadOptions


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,y,z\n1,2,3\n4,5,6\n7,8,9,10\n", "Line 4 .* has 4 fields"),
        ("x,y,z\n1,2,3\n4,5\n7,8,9\n", "Line 3 .* has 2 fields"),
        ("x,y,z\n1,2,3\n4,5,6\n7,8", "Line 4 .* has 2 fields"),
        ("x,y,z,\n1,2,3,\n4,5,\n7,8,9,\n", "Line 3 .* has 3 fields"),
        ("x,y\n1,5,2,5\n3,5,4,5\n", "Line 2 .* has 4 fields"),
        ("g,y\na,1\nNew York\n", "Line 3 .* has 1 field,"),
        ('y,g\n1,"a\n2,b\n', "Line 2 .* quote"),
        ("x,y,y\n1,2,3\n", "Columns 2 and 3 .* 'y'"),
        ("x,y\nn.d.,n.d.\n1,2\n", "Line 2 .*'n.d.'"),
        ("g,y\na,failed\nb,2\n", "Line 2 .*'failed'"),
    ],
)
def test_fault_is_named_with_its_line(text, message, read):
    with pytest.raises(GoodfitError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        "x,x,y\n0,0,1\n0,0,2\n",
        ",x,y\n0,5,1\n1,6,2\n",
        '"x" "y"\n"1" 5 1\n"2" 6 2\n',
        "site name   y\nNew York    1\nBern        2\n",
        "| x | y |\n|---|---|\n| 5 | 1 |\n| 6 | 2 |\n",
        '"dose\n(mM)",y\n5,1\n6,2\n',
        'g,y\n5" pipe,1\n"a,\nb",2\n',
        "g,y\n#1,1\n#2,2\n",
        "450,y\n5,1\n6,2\n",
        "y\n1\n2\n",
        "g,y\n,-\na,1\nb,2\n",
        "y against x\nx y\n5 1\n6 2\n",
        "note;y\na, b, c;1\nd, e;2\n",
    ],
)
def test_awkward_layout(text, read):
    assert read(text).values["y"] == [1, 2]


def test_one_column_with_decimal_commas(read):
    assert read("y\n1,5\n2,5\n", separator=";").values["y"] == [1.5, 2.5]
    with pytest.raises(GoodfitError, match="Line 2"):
        read("y\n1,5\n2,5\n")


def test_group_called_like_a_parameter_is_not_the_header(write):
    table = open_file(write("g,dose,rate\na,1,2\nb,2,3\n"), ["a", "b", "dos"], ReadOptions())
    assert table.names == ("g", "dose", "rate")


def test_header_option(read):
    assert read("x,y\n9,9\nx,y\n5,1\n", header=3).values["y"] == [1]


def test_header_alone_gives_an_empty_batch(read):
    assert [len(batch) for batch in read("x,y\n").table.batches(["y"], [])] == [0]


def test_everything_skipped_is_reported(read):
    found = read("Run 7\ng,y\n,mV\na,1\n\n# pause\nb,2\nMean,1.5\nSD,0.7\n")
    assert (found.values["y"], found.numbers) == ([1, 2], [4, 7])
    assert found.messages == [
        "rows-skipped: Skipped line 1 above the header, starting 'Run 7'.",
        "rows-skipped: Skipped line 3 as part of the header, starting 'mV'.",
        "rows-skipped: Skipped line 5 as empty.",
        "rows-skipped: Skipped line 6 as comment, starting '# pause'.",
        "rows-skipped: Skipped lines 8 and 9 as summing up other rows, starting 'Mean'.",
    ]


ROWS = "s1,1,1\ns2,2,3\ns3,3,2\ns4,4,5\ns5,5,6\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"id,x,y\n{ROWS}Mean,3,3.4\nSpannweite,4,5\n", "Line 7 .*--totals skip"),
        ("x,y\n1,1\n2,3\n3,2\n4,5\n5,6\n15,17\n", "Line 7 .*--totals skip"),
        ("Standards,,\nx,y,\n1,1,\n,,\nSamples,,\nx,y,dil\n1,10,2\n", "Lines 2 and 6 .*--header 6"),
        ("x,y\n1,2\nx,y\n3,4\n", "Line 3 .* repeats the header"),
    ],
)
def test_what_may_not_be_an_observation_is_asked_about(text, message, read):
    with pytest.raises(GoodfitError, match=message):
        read(text, ["x", "y"])


@pytest.mark.parametrize(
    "text",
    [
        "#y,x\n1,5\n2,6\n",
        "% x y\n5 1\n6 2\n",
        "x\ty\nMazda\t5\t1\nFiat\t6\t2\n",
        "x,y\nVolts,Amps\n5,1\n6,2\n",
        '{"x": {"0": 5, "1": 6}, "y": {"0": 1, "1": 2}}',
        bz2.compress(b"y\n1\n2\n"),
        lzma.compress(b"y\n1\n2\n"),
    ],
    ids=range(7),
)
def test_other_programs_layouts(text, read):
    assert read(text).values["y"] == [1, 2]


def test_a_number_that_is_commented_out_is_no_id(read):
    assert read("x,y\n1,1\n# 2,9\n3,2\n").values["y"] == [1, 2]
    assert read('[{"id": "# a b", "y": 1}]').values["y"] == [1]


def test_words_beside_an_id_are_not_units(read):
    with pytest.raises(GoodfitError, match=r"Line 2 .*'lost'"):
        read("id,x,y\na,failed,lost\nb,1,2\n")
