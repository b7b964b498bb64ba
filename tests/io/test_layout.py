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
        "rows-skipped: Skipped lines 8 and 9 below the observations, starting 'Mean 1.5'.",
    ]


@pytest.mark.parametrize("last", ["Total,3,", "TOTAL:,3,", ",3,Sum", "Grand total,3"])
def test_total_in_an_unused_column_is_not_an_observation(last, read):
    assert read(f"g,y,note\na,1,\nb,2,\n{last}\n").values["y"] == [1, 2]


@pytest.mark.parametrize(
    "groups", [["Total", "a", "Total"], ["a", "Total", "Total"], ["a", "b", "Total N"], "abN"]
)
def test_real_group_is_kept(groups, read):
    text = "g,y\n" + "".join(f"{group},{y}\n" for y, group in enumerate(groups))
    assert read(text).values["y"] == [0, 1, 2]


def test_total_can_be_kept(read):
    assert read("g,y\na,1\nMean,2\n", totals="keep").values["y"] == [1, 2]


ROWS = "s1,1,1\ns2,2,3\ns3,3,2\ns4,4,5\ns5,5,6\n"


@pytest.mark.parametrize(
    "body",
    [
        *(
            f"{ROWS}{label},15,17\n"
            for label in ("All", "Total sales", "Gesamtergebnis", "Yhteensä", "")
        ),
        f"{ROWS}Total,15,17\nConfidential,,\n",
        f"{ROWS}N,5,5\nMin,1,1\nMean,3,3.4\nSD,1.58,2.07\nCV (%),52.7,61\n",
        f"Total,15,17\n{ROWS}",
        "a,1,1\na,2,3\na Total,3,4\nb,3,2\nb,4,5\nb,5,6\nb Total,12,13\nGrand Total,15,17\n",
        "a,1,1\na,2,3\nTotal,3,4\nb,3,2\nb,4,5\nb,5,6\nTotal,12,13\n",
        *(
            f"{ROWS}{footer}\n"
            for footer in ("(5 rows affected)", "+---+---+", "~End", "# s6,6,100")
        ),
    ],
)
def test_rows_that_are_not_observations_are_skipped_and_reported(body, read):
    found = read(f"id,x,y\n{body}")
    assert found.values["y"] == [1, 3, 2, 5, 6] and "Skipped" in found.messages[0]


@pytest.mark.parametrize("label", ["Total protein", "All", "Max"])
def test_such_a_label_on_other_numbers_is_an_observation(label, read):
    assert read(f"id,x,y\n{ROWS}{label},6,9\n").values["y"][-1] == 9


@pytest.mark.parametrize("padding", [100, 400, 2000])
def test_subtotals_are_found_however_long_the_lines(padding, read):
    rows = "".join(f"a,{y},{'z' * padding}\n" for y in range(30)) + "a Total,435,\n"
    assert read(f"id,y,note\n{rows * 30}Grand Total,13050,\n").values["y"] == [*range(30)] * 30


def test_a_weakly_labelled_total_closes_a_long_table(read):
    assert len(read("id,x,y\n" + ROWS * 900 + "All,13500,15300\n").values["y"]) == 4500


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


@pytest.mark.parametrize(
    "body",
    [
        "S1,1,10\nS2,2,21\nS3,3,29\nS4,4,40\nS5,10,100\n",
        "low,0.3,0.006\nmid,0.3,0.007\nhigh,0.6,0.012\nhigher,1.2,0.025\ntop,2.5,0.050\n",
        "ND,1,3\nNE,2,4\nKS,3,5\nIA,2,4\nSD,2,4\n",
        "NY,4,1\nCA,5,2\nN,2,2\n",
        "low,1,1\navg,2,2\nhigh,3,3\n",
        "Good,1,2\nPoor,2,3\nFair,3,5\nAverage,5,7\n",
        "Albumin,1,2\nTotal protein,1,2\nUrea,4,2\n",
        "# 1,1,2\n# 2,2,3\nblank,3,5\n",
        ROWS * 300 + "Max,3,9000\n",
    ],
    ids=range(9),
)
def test_observations_that_resemble_other_rows_are_kept(body, read):
    found = read(f"id,x,y\n{body}")
    assert (len(found.values["y"]), found.messages) == (body.count("\n"), [])


def test_a_word_beside_an_id_is_no_total(read):
    text = "name,method,y\na,knn,2\nb,mice,3\nc,zero,5\nd,mean,4\ne,median,7\nf,min,6\n"
    assert read(text).values["y"] == [2, 3, 5, 4, 7, 6]
    assert read("x,y,note\n1,2,\n2,6,\n3,5,avg\n").values["y"] == [2, 6, 5]


def test_a_statistic_under_numbered_rows_needs_no_proof(read):
    assert read("id,y\n1,2\n2,3\nSEM,9\n").values["y"] == [2, 3]


def test_a_number_that_is_commented_out_is_no_id(read):
    assert read("x,y\n1,1\n# 2,9\n3,2\n").values["y"] == [1, 2]
    assert read('[{"id": "# a b", "y": 1}]').values["y"] == [1]


def test_words_beside_an_id_are_not_units(read):
    with pytest.raises(GoodfitError, match=r"Line 2 .*'lost'"):
        read("id,x,y\na,failed,lost\nb,1,2\n")
