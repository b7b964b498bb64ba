"""Awkward types, orders and text get one answer, or one refusal, on every typed route."""

import datetime

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import goodfit as gf

N = 300
Y = np.random.default_rng(1).normal(size=N)


@pytest.fixture(params=["pandas", "polars", "arrow", "lazy", "parquet", "ipc", "dask"])
def route(request, tmp_path):
    def saved(write):
        write(tmp_path / "table")
        return tmp_path / "table"

    def as_pandas(frame):
        return frame.to_pandas(use_pyarrow_extension_array=True)

    routes = {
        "pandas": as_pandas,
        "polars": lambda frame: frame,
        "arrow": pl.DataFrame.to_arrow,
        "lazy": pl.DataFrame.lazy,
        "parquet": lambda frame: saved(frame.write_parquet),
        "ipc": lambda frame: saved(frame.write_ipc),
        "dask": lambda frame: dd.from_pandas(as_pandas(frame), npartitions=3),
    }
    with dask.config.set(scheduler="synchronous"):
        yield lambda **columns: routes[request.param](pl.DataFrame(columns))


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["1.5", "2.5"] * 150, "Convert it to a numeric type"),
        ([str(i / 7) for i in range(N)], "Convert it to a numeric type"),
        ([str(i % 9) for i in range(N - 1)] + ["n.d."], "the text 'n.d.'"),
        ([None] * 250 + ["1.5", "lost"] + ["2"] * 48, "the text 'lost'"),
    ],
    ids=["repeated", "varied", "late word", "late start"],
)
def test_text_that_spells_numbers_is_refused(texts, message, route):
    with pytest.raises(gf.GoodfitError, match=message):
        gf.fit("y ~ x", route(x=texts, y=Y))


@pytest.mark.parametrize(
    "levels",
    [
        ["007", "7", "8"],
        ["control", "10", "20"],
        ["2024-01-01", "2024-01-02", "2024-01-04"],
        ["F", "M", "NA"],
    ],
    ids=lambda levels: levels[0],
)
def test_other_text_is_a_factor(levels, route):
    within = sum(Y[start::3].var() * N / 3 for start in range(3))
    assert gf.fit("y ~ x", route(x=levels * 100, y=Y)).rss == pytest.approx(within, rel=1e-12)


@pytest.mark.parametrize(
    "spell",
    [
        lambda i: datetime.time(i % 24),
        lambda i: datetime.timedelta(hours=i % 24),
        lambda i: datetime.date(2024, 1, 1 + i % 24),
    ],
    ids=["time", "duration", "date"],
)
def test_times_are_numbers(spell, route):
    expected = np.corrcoef(np.arange(N) % 24, Y)[0, 1] ** 2
    found = gf.fit("y ~ x", route(x=[spell(i) for i in range(N)], y=Y))
    assert found.r2 == pytest.approx(expected, rel=1e-9)
