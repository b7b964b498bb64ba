"""Any input gives a result or a GoodfitError, and what has one meaning is read as that."""

import csv
import io
import re
from contextlib import suppress
from datetime import date
from itertools import chain
from statistics import fmean

from file_reading import gathered
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from goodfit.errors import GoodfitError
from goodfit.io.opening import open_file
from goodfit.io.options import ReadOptions
from goodfit.kernels.fields import sort_lines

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


# A cell, and what it must be read as.
whole_numbers = st.integers(-(2**53), 2**53).map(lambda n: (str(n), n))
COLUMNS = [
    whole_numbers,
    # 1.234 could be a thousand and more, which is asked about in a file with semicolons.
    st.floats(allow_nan=False, allow_infinity=False).map(lambda x: (f"{x:.16e}", x)),
    st.integers(-9999, 9999).map(lambda n: (f"{n / 4:.2f}", n / 4)),
    st.integers(0, 999).map(lambda n: (f"{n}%", n / 100)),
    st.dates(date(1900, 1, 1), date(2100, 1, 1)).map(lambda day: (day.isoformat(), day)),
    st.booleans().map(lambda truth: (str(truth), truth)),
]
gaps = st.sampled_from(["", "NA", "n/a", "null"]).map(lambda cell: (cell, None))
columns = st.sampled_from(COLUMNS).flatmap(
    lambda kind: st.lists(kind | gaps, max_size=6).flatmap(
        lambda others: kind.flatmap(lambda one: st.permutations([one, *others]))
    )
)


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@st.composite
def sound_files(draw):
    """Return a table in any dialect, and the values of its column y."""
    spelt, values = zip(*draw(columns), strict=True)
    text = as_csv(
        [("x", "y"), *enumerate(spelt)],
        delimiter=draw(st.sampled_from(",;\t|")),
        lineterminator=draw(st.sampled_from(["\n", "\r\n", "\r"])),
        quoting=draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
    )
    return text, list(values)


@st.composite
def damaged_files(draw):
    text, _ = draw(sound_files())
    place = draw(st.integers(0, len(text)))
    return text[:place] + draw(cells) + text[place + draw(st.integers(0, 2)) :]


def read_every_column(path, options):
    """Return the columns that were read and have rows. Only a GoodfitError may stop the others."""
    accepted = {}
    with suppress(GoodfitError):
        table = open_file(path, ["x", "y"], options)
        for name in table.names:
            with suppress(GoodfitError):
                table.kind(name)
                accepted[name] = gathered(table, [name], [name])
    for name, found in accepted.items():
        assert len(found.values[name]) == len(found.labels[name]) == len(found.numbers)
        assert found.numbers == sorted(set(found.numbers))
        for value, label in zip(found.values[name], found.labels[name], strict=True):
            if re.fullmatch("-?[0-9]{1,15}", label or ""):
                assert value == int(label)
    return {name: found for name, found in accepted.items() if found.numbers}


@quick
@given(file=sound_files(), encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_a_sound_file_is_read_in_any_dialect(file, encoding, read):
    text, expected = file
    found = read(text.encode(encoding), ["x", "y"])
    assert found.values == {"x": list(range(len(expected))), "y": expected}


def test_any_file(write):
    accepted = []

    @settings(quick, max_examples=300)
    @given(data=scraps | st.binary(max_size=40) | damaged_files(), options=options)
    def attempt(data, options):
        accepted.append(bool(read_every_column(write(data), options)))

    attempt()
    assert fmean(accepted) > 0.1


def test_any_cells(write):
    accepted = []
    wild = cells | st.text(max_size=5)
    numbers = st.lists(st.integers(-999, 999).map(str), min_size=2, max_size=4)
    among_numbers = st.tuples(numbers, st.lists(wild, max_size=1), numbers).map(
        lambda parts: [*chain(*parts)]
    )

    @settings(quick, max_examples=300)
    @given(column=st.lists(wild, max_size=5) | among_numbers, options=options)
    def attempt(column, options):
        found = read_every_column(write(as_csv([("x", "y"), *enumerate(column)])), options)
        accepted.append("y" in found)
        if {"x", "y"} <= found.keys():
            for row, label in zip(found["x"].values["x"], found["y"].labels["y"], strict=True):
                assert label is None or label.split() == column[int(row)].split()

    attempt()
    assert fmean(accepted) > 0.1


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
    rows = [["1" + cell for cell in row] for row in rows]
    expected = len(rows) if all(len(row) == 3 for row in rows) else 0
    found = sort_lines(as_csv(rows).encode(), ",", 3, False, frozenset())
    assert (found.lines if found else 0) == expected
