"""Awkward types, orders and text get one answer, or one refusal, on every typed route."""

import datetime
import itertools

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest

import goodfit as gf
from goodfit.data.opening import OnWorkers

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


@pytest.mark.parametrize("dtype", [pl.Int64, pl.UInt64])
def test_huge_integers_keep_their_digits_beside_a_gap(dtype, route):
    steps = np.arange(N) * 7 % 101
    x = pl.Series(
        [None, *(1_700_000_000_000_000_001 + int(step) for step in steps[1:])], dtype=dtype
    )
    data, expected = route(x=x, y=steps + Y), np.corrcoef(steps[1:], (steps + Y)[1:])[0, 1] ** 2
    for model in ("y ~ x", "x ~ y"):
        assert gf.fit(model, data).r2 == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("offset", [0, 2**70])
def test_unsigned_128_bit_integers(offset):
    x = pl.Series([offset + 1, offset + 2, None, offset + 4], dtype=pl.UInt128)
    frame = pl.DataFrame({"x": x, "y": [2.0, 4, 0, 8]})
    assert gf.fit("y ~ x", frame).params["x"] == pytest.approx(2)
    assert list(gf.fit("y ~ 1", frame, by="x")) == [offset + 1, offset + 2, offset + 4, None]


def test_keys_that_share_a_hash_stay_apart(monkeypatch):
    monkeypatch.setattr(pl.Series, "hash", lambda self: self.str.len_bytes().cast(pl.UInt64))
    frame = pl.DataFrame({"key": ["a", "b", "cc"] * 100, "y": Y})
    means = gf.fit("y ~ 1", frame, by="key").params["Intercept"]
    assert means == pytest.approx([Y[start::3].mean() for start in range(3)])


def test_keys_typed_as_integer_and_as_float_meet_on_a_worker(tmp_path):
    frame = pd.DataFrame({"key": np.arange(N) % 7, "x": np.arange(N) / N, "y": Y + 5})
    parts = frame[:100], frame[100:200].astype(float), frame[200:]
    for place, part in enumerate(parts):
        part.to_parquet(tmp_path / f"{place}.parquet")
    slopes = [np.polyfit(own.x, own.y, 1)[0] for _, own in frame.groupby("key")]
    with dask.config.set(scheduler="synchronous"):
        mixed = dd.from_map(pd.DataFrame.copy, parts, meta=frame[:0], enforce_metadata=False)
        for data in (OnWorkers(str(tmp_path / "*.parquet")), mixed):
            fits = gf.fit("y = a + b*x", data, by="key")
            assert fits.params["b"] == pytest.approx(slopes, rel=1e-7)


def test_dask_series_are_paired_as_pandas_series_are():
    frame = pd.DataFrame({"y": Y, "f": Y + 0.1})
    y, f = (dd.from_pandas(frame[name], npartitions=n) for name, n in (("y", 2), ("f", 3)))
    assert gf.r2(y, f) == pytest.approx(1 - 0.01 / Y.var())
    with pytest.raises(gf.GoodfitError, match="another order"):
        gf.r2(y, dd.from_pandas(frame.f[::-1], npartitions=2, sort=False))


def test_a_lazy_frame_that_changes_between_passes(tmp_path, monkeypatch):
    monkeypatch.setattr("goodfit.data.rows.HELD_CELLS", 0)
    frame, passes = pl.DataFrame({"x": np.arange(N), "y": Y}), itertools.count()
    replaced = pl.defer(
        lambda: frame.with_columns(y=pl.col("y") + (next(passes) > 1)), schema=frame.schema
    )
    sampled = frame.lazy().select(pl.all().sample(200))
    for data in (replaced, sampled):
        with pytest.raises(gf.GoodfitError, match="has changed"):
            gf.fit("y ~ x", data)
    assert gf.fit("y ~ x", frame.lazy().sort(pl.col("x").shuffle())).n == N


def test_each_group_has_its_own_levels():
    rng = np.random.default_rng(2)
    plot = np.arange(3000) // 5
    frame = pd.DataFrame(
        {"site": plot // 2, "plot": [f"p{p:03}" for p in plot], "x": rng.normal(size=3000)}
    )
    frame["y"] = frame.x + plot % 2 + rng.normal(size=3000)
    fits = gf.fit("y ~ x + plot", frame, by="site")
    assert list(fits.params) == ["Intercept", "x", "plot[T.#2]"]
    own = frame[frame.site == 7]
    expected = np.linalg.lstsq(np.c_[np.ones(10), own.x, own["plot"] == "p015"], own.y)[0]
    assert fits[7].params == pytest.approx(
        dict(zip(["Intercept", "x", "plot[T.p015]"], expected, strict=True))
    )
    assert fits.predict(own) == pytest.approx(fits[7].fitted)
    assert list(fits.table("parameters").query("site == 7").iloc[:, 1])[-1] == "plot[T.p015]"
    with pytest.warns(RuntimeWarning):
        assert np.isnan(fits.predict(own.assign(site=8))).all()


def test_twenty_labels_are_groups():
    fits = gf.fit("y ~ 1", {"y": Y[:20]}, by=["a", "b"] * 10)
    assert fits.params["Intercept"] == pytest.approx([Y[:20:2].mean(), Y[1:20:2].mean()])


def test_reading_options_need_a_file():
    data = {"x": Y, "y": Y**2}
    with pytest.raises(gf.GoodfitError, match="no reading option 'nonsense'"):
        gf.fit("y ~ x", data, read={"nonsense": 1})
    for call in (
        lambda **read: gf.fit("y ~ x", pd.DataFrame(data), **read),
        lambda **read: gf.score(Y, Y, **read),
        lambda **read: gf.compare([gf.fit("y ~ x", data), gf.fit("y ~ 1", data)], **read),
    ):
        with pytest.raises(gf.GoodfitError, match="not one"):
            call(read={"na": "-999"})
