import math
from datetime import date, datetime

import pytest

from goodfit.errors import GoodfitError
from goodfit.io.columns import ColumnKind


def column(*cells, separator="\t"):
    return f"x{separator}y\n" + "".join(f"{i}{separator}{cell}\n" for i, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234", "2.5"], [1234, 2.5]),
        (["1,234", "2,5"], [1.234, 2.5]),
        (["1,234", "0,125"], [1.234, 0.125]),
        (["1,234", "1,234,567", "12,34,567"], [1234, 1234567, 1234567]),
        (["1.234", "2,5"], [1234, 2.5]),
        (["1.234", "2.345"], [1.234, 2.345]),
        (["1 234", "$5", "5-", "−1e−3", "１２"], [1234, 5, -5, -0.001, 12]),
        (["1,5E-3", "7 %"], [0.0015, 0.07]),
        (["9007199254740993", "NA", "9 007 199 254 740 995"], [2**53 + 1, None, 2**53 + 3]),
        (["9007199254740993", "nan"], [2**53 + 1, None]),
        (["0.1000000000000000055511", "2.2250738585072011e-308"], [0.1, 2.2250738585072011e-308]),
        (["inf", "-Inf", "1"], [math.inf, -math.inf, 1]),
        (["1.5", "", "NA", "n/a", "NaN", "NULL", "#N/A", "-", "."], [1.5] + [None] * 8),
        (["$(1.50)", "$ -", "1.0D+01", '="7"'], [-1.5, 0, 10, 7]),
        (["06:00:00", "36:00:00", "0"], [0.25, 1.5, 0]),
        (
            ["13. März 2026", "Friday, March 13, 2026", "13-03-2026", "13 mars 2026"],
            [date(2026, 3, 13)] * 4,
        ),
        (["2026-04", "2026-05"], [date(2026, 4, 1), date(2026, 5, 1)]),
        (["TRUE", "false", ""], [True, False, None]),
        (["2026-04-03", "3 Apr 2026", "April 3rd, 2026", "03-Apr-26"], [date(2026, 4, 3)] * 4),
        (["03/04/2026", "13/04/2026"], [date(2026, 4, 3), date(2026, 4, 13)]),
        (["03/04/2026", "4/13/26"], [date(2026, 3, 4), date(2026, 4, 13)]),
        (["03.04.2026", "NA"], [date(2026, 4, 3), None]),
        (["2026-04-03T14:30:00+02:00", "2026/04/03 12:30 PM"], [datetime(2026, 4, 3, 12, 30)] * 2),
    ],
)
def test_spelling(cells, expected, read):
    assert read(column(*cells)).values["y"] == expected


@pytest.mark.parametrize(
    ("cells", "message", "option", "expected"),
    [
        (["5", "1,234"], '--decimal , .read={"decimal": ","}', {"decimal": ","}, 1.234),
        (["5", "1,234"], "--decimal \\.", {"decimal": "."}, 1234),
        (["2026-01-01", "03/04/2026"], "--dates mdy", {"dates": "mdy"}, date(2026, 3, 4)),
        (["5", "<0.5"], "--na '<0.5'", {"na": "<0.5"}, None),
        (["5", "n.d."], "--na n.d.", {"na": ["N.D."]}, None),
    ],
)
def test_doubt_names_the_line_and_the_option(cells, message, option, expected, read):
    with pytest.raises(GoodfitError, match=f"Line 3 .*column 'y'.*{message}"):
        read(column(*cells))
    assert read(column(*cells), **option).values["y"][1] == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["1.5", "2,5"],
        ["10%", "30"],
        ["00:01:00", "5"],
        ["1.5", "10²"],
        ["1.5", "1_000"],
        ["1.5", "1 2"],
        ["13/04/2026", "04/13/2026"],
        ["2026-01-01", "2026-02-30"],
    ],
)
def test_cell_that_does_not_fit_its_column_is_refused(cells, read):
    with pytest.raises(GoodfitError, match="Line 3"):
        read(column(*cells))


def test_other_columns_settle_a_doubt(read):
    assert read("x;y\n0,5;1,234\n").values["y"] == [1.234]
    assert read("x;y\n0.5;1.234\n").values["y"] == [1.234]
    assert read("x,y\n25/12/2026,03/04/2026\n").values["y"] == [date(2026, 4, 3)]


@pytest.mark.parametrize("text", ["x;y\n1;1.234\n", "g;y\n1.10;1,234\n", 'g,y\n"1,2",1.234\n'])
def test_weak_evidence_settles_nothing(text, read):
    with pytest.raises(GoodfitError, match="could be"):
        read(text)


def test_number_as_a_code_for_missing(read):
    assert read(column("1.5", "-999.0"), na=-999).values["y"] == [1.5, None]


def test_percentages_are_reported(read):
    found = read(column("1.1%", "50%"))
    assert found.values["y"] == [0.011, 0.5]
    assert found.messages == ["read-as: Percentages in 'y' were read as fractions."]


def test_accounting_signs_are_reported(read):
    found = read(column("(1)", "2-"))
    assert found.values["y"] == [-1, -2] and "read as negative" in found.messages[0]


def test_labels_stay_as_spelt(read):
    labels = ["1.1", "1.10", "007", "7", "NA"]
    found = read(column(*labels, ""), ["y"], ["y"])
    assert found.labels["y"] == [*labels, None]
    assert found.values["y"] == [1.1, 1.1, 7, 7, None, None]


def test_labels_that_look_the_same_are_the_same(read):
    assert set(read(column("a b", "a\u00a0b", "a b\0"), [], ["y"]).labels["y"]) == {"a b"}


def test_na_among_plain_numbers_is_a_missing_label(read):
    assert read(column("4", "NA", "6"), [], ["y"]).labels["y"] == ["4", None, "6"]
    assert read(column("EU", "NA", "?"), [], ["y"], na="?").labels["y"] == ["EU", "NA", None]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (["1", "oops", "oops", "oops"], ColumnKind.NUMBER),
        (["<0.5", "<0.1", "n.d.", "2"], ColumnKind.NUMBER),
        (["low", "high", "3"], ColumnKind.LABEL),
        (["2008-09", "2009-10", "2014-15"], ColumnKind.LABEL),
        (["2008-09", "2008-10"], ColumnKind.DATE),
        (["<30", ">=30"], ColumnKind.LABEL),
        (["(1)", "(2)", "(3)", "(4)"], ColumnKind.LABEL),
        (["0-", "5-", "10-"], ColumnKind.LABEL),
        (["15-", "25-", "65+"], ColumnKind.LABEL),
        (["(1)", "2", "(3)"], ColumnKind.NUMBER),
        (["<0.5", "<0.1"], ColumnKind.NUMBER),
        (["2026-04-03", "soon"], ColumnKind.DATE),
        ([""] * 1500 + ["a"], ColumnKind.LABEL),
    ],
)
def test_kind(cells, kind, read):
    assert read(column(*cells), ["x"]).table.kind("y") is kind


def test_labels_are_not_values(read):
    with pytest.raises(GoodfitError, match=r"Line 3 .*'low' is not a number"):
        read(column("3", "low", "high"))
