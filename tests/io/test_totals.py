"""A row is skipped only if its label and its numbers agree; a doubt is an error."""

import pytest

from goodfit.errors import GoodfitError

ROWS = "s1,1,1\ns2,2,3\ns3,3,2\ns4,4,5\ns5,5,6\n"
Y = [1, 3, 2, 5, 6]


@pytest.mark.parametrize(
    "body",
    [
        *(
            f"{ROWS}{label},15,17\n"
            for label in ("All", "Total sales", "Gesamtergebnis", "TOTAL:", "Итого")
        ),
        f"{ROWS}Total,15,17\nConfidential,,\n",
        f"{ROWS}\nTotal,,17\n",
        f"{ROWS}Total,15,3.4\n",
        f"{ROWS}N,5,5\nMin,1,1\nMean,3,3.4\nSD,1.58,2.07\nCV (%),52.7,61\n",
        f"{ROWS}Std. Dev.,1.58,2.07\nStandard error,0.71,0.93\n",
        f"Total,15,17\n{ROWS}",
        f"Total,0.88,17\n{ROWS}",
        "a,1,1\na,2,3\na Total,3,4\nb,3,2\nb,4,5\nb,5,6\nb Total,12,13\nGrand Total,15,17\n",
        "a,1,1\na Total,1,1\nb,2,3\nb,3,2\nb,4,5\nb,5,6\nb Total,14,16\n",
        "a,1,1\na,2,3\nSubtotal,0.75,4\nb,3,2\nb,4,5\nb,5,6\nSubtotal,0.92,13\n",
        "a,1,1\na,2,3\nMean,1.5,2\nb,3,2\nb,4,5\nb,5,6\nMean,4,4.33\n",
        "a,1,1\nSD,2,3\nb,3,2\nb,4,5\nb,5,6\nTotal,15,17\n",
        *(
            f"{ROWS}{footer}\n"
            for footer in ("(5 rows affected)", "+---+---+", "~End", "# s6,6,100")
        ),
    ],
)
def test_proved_rows_and_notes_are_skipped_and_reported(body, read):
    found = read(f"id,x,y\n{body}")
    assert found.values["y"] == Y and "Skipped" in found.messages[0]


@pytest.mark.parametrize("last", ["Total,3,", ",3,Sum", "Grand total,3"])
def test_total_in_an_unused_column(last, read):
    assert read(f"g,y,note\na,1,\nb,2,\n{last}\n").values["y"] == [1, 2]


@pytest.mark.parametrize("copies", [1, 300, 6000])
@pytest.mark.parametrize(
    ("row", "closes"),
    [
        ("London,{x},{y}", True),
        (",{x},{y}", True),
        ("Average,7,9", True),
        ("SD,7,9", True),
        ("Total,7,9", True),
        ("Total,7,9", False),
        ("Subtotal,7,9", False),
        ("sum,7,9", False),
    ],
)
def test_doubt_names_the_line_and_the_option(row, closes, copies, write, read):
    row = row.format(x=15 * copies, y=17 * copies)
    text = f"id,x,y\n{ROWS * copies}{row}\n" + ROWS * copies * (not closes)
    with pytest.raises(GoodfitError, match=f"Line {5 * copies + 2} .*--totals skip.*--totals keep"):
        read(text)
    if copies == 1:
        assert read(text, totals="skip").values["y"] == Y * (2 - closes)
        assert read(text, totals="keep").values["y"][5] == int(row.rpartition(",")[2])


@pytest.mark.parametrize("groups", [30, 240, 3000])
def test_subtotals_are_found_in_a_file_of_any_length(groups, read):
    rows = f"{ROWS}Subtotal,15,17\n" * groups
    assert read(f"id,x,y\n{rows}All,{15 * groups},{17 * groups}\n").values["y"] == Y * groups


def test_one_total_amid_a_long_file(read):
    text = f"id,x,y\n{ROWS * 9000}Total,135000,153000\n{ROWS * 9000}"
    assert read(text).values["y"] == Y * 18000


def test_rows_below_a_summary_may_be_more_of_it(read):
    with pytest.raises(GoodfitError, match=r"Line 7 .*--totals skip"):
        read(f"id,x,y\n{ROWS}Mean,3,3.4\nSpannweite,4,5\n")


@pytest.mark.parametrize(
    "body",
    [
        "low,0.3,0.006\nmid,0.3,0.007\nhigh,0.6,0.012\nhigher,1.2,0.025\ntop,2.5,0.0502\n",
        "ND,1,3\nNE,2,4\nSD,2,4\nKS,3,5\nIA,2,4\n",
        "low,1,1\navg,2,2\nhigh,3,3\n",
        "Good,1,2\nPoor,3,4\nAverage,2,3\nGood,5,7\nAverage,1,1\nPoor,2,2\nAverage,4,4\n",
        "Albumin,1,2\nTotal protein,1,2\nUrea,4,2\n",
        "# 1,1,2\n# 2,2,3\nblank,3,5\n",
        ROWS * 300 + "Max,3,9000\n" + ROWS,
        "a,1e-15,2e-15\nb,2e-15,3e-15\nc,3e-15,5e-15\nSD,9e-15,1e-15\nd,2e-15,1e-15\n",
    ],
    ids=range(8),
)
def test_observations_that_resemble_other_rows_are_kept(body, read):
    found = read(f"id,x,y\n{body}")
    assert (len(found.values["y"]), found.messages) == (body.count("\n"), [])


def test_a_rating_is_not_dropped_for_a_coincidence(read):
    with pytest.raises(GoodfitError, match="Line 4"):
        read("id,x,y\nGood,1,2\nPoor,3,4\nAverage,2,3\n")


def test_a_survey_too_large_for_memory(read, monkeypatch):
    monkeypatch.setattr("goodfit.io.grid._MOST_IN_MEMORY", 64)
    assert read(f"id,x,y\n{ROWS}Total,15,17\n").values["y"] == Y


def test_rows_to_predict_may_be_called_mean(read):
    assert read("g,y\na,1\nMean,2\n", totals="sums").values["y"] == [1, 2]
