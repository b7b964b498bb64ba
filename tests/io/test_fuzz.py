"""Any input gives a result or a GoodfitError, and what has one meaning is read as that."""

import csv
import io
from contextlib import suppress

from file_reading import gathered
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from goodfit.errors import GoodfitError
from goodfit.io.blocks import count_regular_lines
from goodfit.io.opening import open_file
from goodfit.io.options import ReadOptions

quick = settings(
    max_examples=150,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
PIECES = [
    *'xy,;\t |\n\r"#%.-−+e019():/²٣\0\ufeff',
    *["\n", "1,234", "x,y\n", "sep=", "Total", "NA", "inf", "true", "mV", "---", "03/04/2026"],
    *["2026-04-03", " 12:30", "Z", "[{", "}]", '{"y":', "}\n", "9" * 20],
]
scraps = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)
cells = st.lists(st.sampled_from(PIECES), max_size=4).map("".join)
options = st.builds(
    ReadOptions,
    decimal=st.sampled_from([None, ".", ","]),
    header=st.sampled_from([None, None, 2]),
    separator=st.sampled_from([None, None, " ", ";"]),
    na=st.sampled_from([(), "9", "0.5"]),
)


def read_every_column(path, options):
    with suppress(GoodfitError):
        table = open_file(path, ["x", "y"], options)
        for name in table.names:
            with suppress(GoodfitError):
                table.kind(name)
                found = gathered(table, [name], [name])
                assert len(found.values[name]) == len(found.labels[name]) == len(found.numbers)


def as_csv(rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


@quick
@given(data=scraps | st.binary(max_size=40), options=options)
def test_any_file(data, options, write):
    read_every_column(write(data), options)


@quick
@given(column=st.lists(cells | st.text(max_size=5), max_size=5), options=options)
def test_any_cells(column, options, write):
    read_every_column(write(as_csv([("x", "y"), *enumerate(column)])), options)


@quick
@given(
    numbers=st.lists(st.floats(allow_nan=False), min_size=1), marks=st.sampled_from([",.", ".,"])
)
def test_floats_come_back_exactly(numbers, marks, read):
    spelt = [f"{number:,}".translate(str.maketrans(",.", marks)) for number in [0.5, *numbers]]
    assert read(as_csv([("x", "y"), *enumerate(spelt)])).values["y"] == [0.5, *numbers]


@quick
@given(label=st.text("aéüµ°ñ€Дж漢😀±–", min_size=1, max_size=12))
def test_utf8_labels_come_back_exactly(label, read):
    assert read(f"g,y\n{label},1\n", ["y"], ["g"]).labels["g"] == [label]


@quick
@given(rows=st.lists(st.lists(st.text("ab,", min_size=1, max_size=40), min_size=2, max_size=3)))
def test_field_count_agrees_with_the_csv_module(rows):
    rows = [["a" + cell for cell in row] for row in rows]
    expected = len(rows) if all(len(row) == 3 for row in rows) else 0
    assert count_regular_lines(as_csv(rows).encode(), ",", 3) == expected
