"""Labels that contradict the positions are never ignored."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xarray as xr

import goodfit as gf

FRAME = pd.DataFrame({"x": [1, 2, 3, 4, 5], "y": [1, 3, 2, 5, 6], "f": [1, 2, 3, 4, 6]})
INDEXES = {
    "range": FRAME.index,
    "text": pd.Index(list("abcde")),
    "repeated": pd.Index([21, 21, 22, 22, 23]),
    "dates": pd.date_range("2024-01-01", periods=5, tz="UTC"),
    "levels": pd.MultiIndex.from_arrays([list("aabbb"), [1, 2, 1, 2, 3]]),
}
CALLS = {
    "r2": lambda a, b: gf.r2(a.y, b.f),
    "sums": lambda a, b: gf.Sums.of(a.y, b.f).score().r2,
    "weights": lambda a, b: gf.r2(a.y, a.f, weights=b.x),
    "baseline": lambda a, b: gf.score(a.y, a.f, baseline=b.x).r2_baseline,
    "by": lambda a, b: gf.score(a.y, a.f, by=b.x > 2)[True].r2,
    "beside a frame": lambda a, b: gf.score("y", b.f, a).r2,
    "weights of a frame": lambda a, b: gf.fit("y ~ x", a, weights=b.x).r2,
    "clusters of a frame": lambda a, b: gf.fit("y ~ x", a, cluster=b.x > 2).std_errors["x"],
    "mapping": lambda a, b: gf.fit("y ~ x", {"x": a.x, "y": b.y}).r2,
    "ols": lambda a, b: gf.ols(a[["x"]], b.y).r2,
    "ols series": lambda a, b: gf.ols(a.x, b.y).r2,
    "two of three": lambda a, b: gf.r2(a.y.set_axis(range(10, 15)), a.f, weights=b.x),
    "xarray": lambda a, b: gf.r2(xr.DataArray(a.y), b.f),
}


@pytest.mark.parametrize("index", INDEXES.values(), ids=INDEXES)
@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_reordered_rows_are_refused(call, index):
    frame = FRAME.set_axis(index)
    assert call(frame, frame.copy()) == call(FRAME, FRAME)
    with pytest.raises(gf.GoodfitError, match="another order"):
        call(frame, frame[::-1])


@pytest.mark.parametrize("index", list(INDEXES.values())[1:], ids=list(INDEXES)[1:])
def test_unrelated_labels_pair_by_position(index):
    assert gf.r2(FRAME.y.set_axis(index), FRAME.f) == pytest.approx(71 / 86)
    assert gf.r2(FRAME.y, FRAME.f.set_axis(index)) == pytest.approx(71 / 86)


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame])
def test_reordered_columns_are_refused(make):
    columns = FRAME.to_dict("list")
    with pytest.raises(gf.GoodfitError, match="another order"):
        gf.r2(FRAME, make(dict(reversed(columns.items()))))


def test_xarray_dimensions_and_coordinates():
    y = xr.DataArray(np.arange(9.0).reshape(3, 3), {"t": [1, 2, 3], "s": list("abc")})
    assert gf.r2(y, y + 1) == pytest.approx([5 / 6] * 3)
    for other in (y.T, y.sel(s=list("cab")), y.sel(t=[3, 2, 1])):
        with pytest.raises(gf.GoodfitError, match="another order"):
            gf.r2(y, other)


def test_variables_along_different_dimensions_are_not_rows_of_one_table():
    dataset = xr.Dataset({"y": ("time", [1.0, 3, 2]), "x": ("site", [1.0, 2, 3])})
    with pytest.raises(gf.GoodfitError, match="to_dataframe"):
        gf.fit("y ~ x", dataset)


def test_new_rows_go_by_name():
    fit = gf.ols(FRAME[["x", "f"]], FRAME.y)
    assert fit.predict(FRAME[["f", "x"]]) == pytest.approx(fit.fitted)


def test_series_that_lost_different_rows_are_refused():
    y, p = pd.Series([1, 2, np.nan, 4, 5, 6]), pd.Series([1, 2, 3, 4, 5, np.nan])
    with pytest.raises(gf.GoodfitError, match=r"labels .* differ"):
        gf.r2(y.dropna(), p.dropna())
