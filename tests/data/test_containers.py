"""Every container gives the exact answer for x = 1..5, y = 1,3,2,5,6 and f = 1,2,3,4,6."""

import array
import collections
import datetime
import subprocess
import sys
import tracemalloc
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xarray as xr

import goodfit as gf
from goodfit.data.containers import as_array

X, Y, F = [1, 2, 3, 4, 5], [1, 3, 2, 5, 6], [1, 2, 3, 4, 6]


def exactly(value):
    return pytest.approx(value, rel=1e-12, abs=0)


def tensor(values, dtype="float64", **options):
    torch = pytest.importorskip("torch")
    return torch.tensor(values, dtype=getattr(torch, dtype), **options)


def read_only(values):
    found = np.array(values, float)
    found.flags.writeable = False
    return found


def numpy_as(dtype):
    return lambda v: np.array(v, dtype)


def pandas_as(dtype):
    return lambda v: pd.Series(v).astype(dtype)


NUMPY_TYPES = [">f8", ">i4", "f2", "f4", "g", "u1", "u8", "O"]
PANDAS_TYPES = ["Int64", "Float32", "O", "int64[pyarrow]", "double[pyarrow]", "Sparse[float]"]
COLUMNS = {
    "list": list,
    "tuple": tuple,
    "generator": lambda v: (value for value in v),
    "dict values": lambda v: dict(enumerate(v)).values(),
    "deque": collections.deque,
    "array": lambda v: array.array("d", v),
    "decimals": lambda v: [Decimal(value) for value in v],
    "fractions": lambda v: [Fraction(value) for value in v],
    **{f"numpy {dtype}": numpy_as(dtype) for dtype in NUMPY_TYPES},
    "strided": lambda v: np.repeat(np.array(v, float), 2)[::2],
    "backwards": lambda v: np.array(v[::-1], float)[::-1],
    "unaligned": lambda v: np.array([(0, value) for value in v], "i1,f8")["f1"],
    "read-only": read_only,
    "masked": lambda v: np.ma.array(v, mask=False),
    "matrix": lambda v: np.array(v)[:, None].view(np.matrix),
    **{f"pandas {dtype}": pandas_as(dtype) for dtype in PANDAS_TYPES},
    "pandas index": pd.Index,
    "pandas array": pd.array,
    "pandas frame": lambda v: pd.DataFrame({"x": v}),
    "pandas MultiIndex": lambda v: pd.Series(
        v, pd.MultiIndex.from_arrays([X[: len(v)], X[: len(v)]])
    ),
    "polars": pl.Series,
    "polars frame": lambda v: pl.DataFrame({"x": v}),
    "polars decimal": lambda v: pl.Series(v).cast(pl.Decimal(9, 2)),
    "polars chunked": lambda v: pl.concat([pl.Series(v[:2]), pl.Series(v[2:])], rechunk=False),
    "arrow": pa.array,
    "arrow float16": lambda v: pa.array(np.array(v, "f2")),
    "arrow chunked": lambda v: pa.chunked_array([v[:2], v[2:]]),
    "xarray": xr.DataArray,
    "torch gradients": lambda v: tensor(v, requires_grad=True) * 1,
    "torch bfloat16": lambda v: tensor(v, "bfloat16"),
    "torch scalars": lambda v: list(tensor(v, requires_grad=True)),
}


@pytest.mark.parametrize("make", COLUMNS.values(), ids=COLUMNS)
def test_every_column_type_in_every_verb(make):
    assert gf.r2(make(Y), make(F)) == exactly(71 / 86)
    assert gf.r2(make(Y), F, weights=make(X)) == exactly(187 / 232)
    assert gf.Sums.of(make(Y), make(F), make(X)).score().r2 == exactly(187 / 232)
    assert gf.ols(make(X), make(Y), weights=make(X)).r2 == exactly(675 / 812)
    fit = gf.fit("y ~ x", {"x": make(X), "y": make(Y)})
    assert dict(fit.params) == exactly({"Intercept": -0.2, "x": 1.2})
    assert fit.predict(make(X)) == exactly([1, 2.2, 3.4, 4.6, 5.8])
    groups = [1, 1, 2, 2, 2]
    assert gf.score(Y, F, by=make(groups))[2].r2 == exactly(1 - 2 / (26 / 3))
    clustered = [gf.ols(X, Y, cluster=c).std_errors["x1"] for c in (groups, make(groups))]
    assert clustered[1] == exactly(clustered[0])


def test_ranges_and_booleans():
    assert gf.ols(range(1, 6), Y).r2 == exactly(36 / 43)
    truth = np.array([True, False, True, False])
    assert gf.r2(truth, [0.75, 0.25, 0.75, 0.25]) == exactly(0.75)
    assert gf.r2(truth, ~truth) == exactly(-3)


def test_a_generator_can_be_read_again():
    columns = {"x": iter(X), "y": iter(Y), "t": iter(X)}
    assert gf.compare(["y ~ x", "y ~ 1"], columns).fits["y ~ x"].r2 == exactly(36 / 43)
    fit = gf.fit("y ~ x", {"x": iter(X), "y": iter(Y), "t": iter(X)})
    assert fit.cross_validate(by="t").r2 == exactly(fit.r2_predicted)


GAPS = {
    "list": [*Y, None],
    "masked": np.ma.masked_equal([*Y, -999], -999),
    "masked elements": list(np.ma.masked_equal([*Y, -999], -999)),
    "pandas NA": [*Y, pd.NA],
    **{f"pandas {t}": pd.Series([*Y, None], dtype=t) for t in ("Int8", "Float64", "category")},
    "pandas arrow": pd.Series([*Y, None], dtype="int64[pyarrow]"),
    "polars null": pl.Series([*Y, None]),
    "polars NaN": pl.Series([*Y, np.nan], dtype=float),
    "polars decimal": pl.Series([*Y, None]).cast(pl.Decimal(9, 2)),
    "arrow": pa.chunked_array([Y, [None]], pa.int64()),
    "arrow dictionary": pa.array([*Y, None]).dictionary_encode(),
}


@pytest.mark.filterwarnings("ignore:.*converting a masked element")
@pytest.mark.parametrize("y", GAPS.values(), ids=GAPS)
def test_every_kind_of_gap_is_missing(y):
    before = repr(y)
    with pytest.raises(gf.GoodfitError, match="missing at row 5"):
        gf.r2(y, [*F, 0])
    assert gf.score(y, [*F, 0], missing="drop").r2 == exactly(71 / 86)
    fit = gf.fit("y ~ x", {"x": [*X, 9], "y": y})
    assert (fit.n, fit.r2) == (5, exactly(36 / 43))
    assert repr(y) == before


def test_huge_integers_keep_their_digits_beside_a_gap():
    y, f = (pd.Series([2**53 + v for v in values] + [None], dtype="Int64") for values in (Y, F))
    assert gf.score(y, f, missing="drop").r2 == exactly(71 / 86)


TABLES = {
    "records": lambda c: [dict(zip(c, row, strict=True)) for row in zip(*c.values(), strict=True)],
    "structured": lambda c: np.rec.fromarrays(list(c.values()), names=list(c)),
    "pandas": pd.DataFrame,
    "pandas nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas arrow": lambda c: pd.DataFrame(c).convert_dtypes(dtype_backend="pyarrow"),
    "pandas MultiIndex": lambda c: pd.DataFrame(c).set_index(["g", "x"], drop=False),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow batch": pa.record_batch,
    "xarray": lambda c: xr.Dataset({k: ("x", c[k]) for k in c if k != "x"}, {"x": c["x"]}),
}


@pytest.mark.parametrize("make", TABLES.values(), ids=TABLES)
def test_every_table_type(make):
    table = make({"x": X, "y": Y, "f": F, "g": list("aabbb")})
    assert gf.score("y", "f", table, weights="x").r2 == exactly(187 / 232)
    assert gf.score("y", F, table, by="g")["b"].r2 == exactly(10 / 13)
    fit = gf.fit("y ~ g", table)
    assert fit.predict(table) == exactly([2, 2, 13 / 3, 13 / 3, 13 / 3])
    assert gf.fit("y ~ x", table, by="g")["a"].params["x"] == exactly(2)


G = ["b", "b", "a", "a", "a", None]
LABELS = {
    "list": (G, "ab"),
    "pandas str": (pd.Series(G), "ab"),
    "pandas string": (pd.Series(G, dtype="string[python]"), "ab"),
    "pandas category": (pd.Series(pd.Categorical(G, ["z", "b", "a"])), "ba"),
    "pandas Categorical": (pd.Categorical(G, ["b", "a"]), "ba"),
    "pandas index": (pd.Index(G), "ab"),
    "pandas dictionary": (
        pd.Series(pd.arrays.ArrowExtensionArray(pa.array(G).dictionary_encode())),
        "ab",
    ),
    "numpy strings": (np.array(G, np.dtypes.StringDType(na_object=None)), "ab"),
    "polars": (pl.Series(G), "ab"),
    "polars Categorical": (pl.Series(G, dtype=pl.Categorical), "ab"),
    "polars Enum": (pl.Series(G, dtype=pl.Enum(["z", "b", "a"])), "ba"),
    "arrow": (pa.chunked_array([G[:3], G[3:]]), "ab"),
    "arrow dictionary": (pa.array(G).dictionary_encode(), "ab"),
}


@pytest.mark.parametrize(("labels", "order"), LABELS.values(), ids=LABELS)
def test_every_label_type(labels, order):
    means = {"b": 2, "a": 13 / 3}
    fit = gf.fit("y ~ g", {"y": [*Y, 99], "g": labels})
    assert list(fit.params.values()) == exactly(
        [means[order[0]], means[order[1]] - means[order[0]]]
    )
    assert gf.score([*Y, 0], [*F, 0], by=labels)["a"].r2 == exactly(10 / 13)


DAYS = [datetime.datetime(2024, 3, 28 + day, tzinfo=datetime.UTC) for day in range(4)]
DAYS.append(DAYS[-1] + datetime.timedelta(1))
PARIS = pd.Series(DAYS).dt.tz_convert("Europe/Paris")  # the clocks change on 31 March
SPANS = [day - DAYS[0] for day in DAYS]
TIMES = {
    "dates": [day.date() for day in DAYS],
    "aware": list(PARIS),
    "pandas zone": PARIS,
    "pandas index": pd.DatetimeIndex(PARIS),
    "pandas arrow": PARIS.convert_dtypes(dtype_backend="pyarrow"),
    "polars zone": pl.Series(DAYS).dt.convert_time_zone("Europe/Paris"),
    "arrow": pa.array(PARIS),
    "spans": SPANS,
    "pandas spans": pd.Series(SPANS),
    "pandas arrow spans": pd.Series(SPANS).convert_dtypes(dtype_backend="pyarrow"),
    "polars spans": pl.Series(SPANS),
}


@pytest.mark.parametrize("times", TIMES.values(), ids=TIMES)
def test_times_count_days(times):
    assert gf.fit("y ~ t", {"t": times, "y": Y}).params["t"] == exactly(1.2)


def test_column_names_that_are_numbers_or_repeated():
    frame = pd.DataFrame(np.column_stack([X, Y]))
    assert gf.fit("`1` ~ `0`", frame).r2 == exactly(36 / 43)
    assert gf.ols(frame[[0]], frame[1]).predict(frame[[0]])[1] == exactly(2.2)
    twice = pd.DataFrame(np.column_stack([X, Y, F, F]), columns=["x", "y", "f", "f"])
    assert gf.fit("y ~ x", twice).r2 == exactly(36 / 43)
    with pytest.raises(gf.GoodfitError, match="Two columns are called 'f'"):
        gf.score("y", "f", twice)


TEXT_COLUMNS = [list, np.array, pd.Series, pl.Series, pa.array]


@pytest.mark.parametrize("make", TEXT_COLUMNS)
@pytest.mark.parametrize("row", [0, 3, 450])
@pytest.mark.parametrize("distinct", [4, 500])
def test_a_stray_word_does_not_make_a_factor(make, row, distinct):
    texts = [str(place % distinct / 4) for place in range(500)]
    texts[row] = "n.d."
    with pytest.raises(gf.GoodfitError, match=rf"row {row}\b.* is the text 'n.d.'"):
        gf.fit("y ~ x", {"x": make(texts), "y": range(500)})


@pytest.mark.parametrize("make", TEXT_COLUMNS)
def test_text_that_spells_numbers(make):
    with pytest.raises(gf.GoodfitError, match="Convert it to a numeric type"):
        gf.fit("y ~ x", {"x": make(["0.5", "1.5", "2.25", "3", "4.5"]), "y": Y})
    for codes in (["007", "7", "08"], ["1.1", "1.10", "2.1"], ["1", "2", "3+"]):
        assert gf.fit("y ~ x", {"x": make(codes * 4), "y": range(12)}).rank == 3


def test_a_word_among_real_numbers():
    with pytest.raises(gf.GoodfitError, match=r"row 2\b.* is the text '<0.5'"):
        gf.fit("y ~ x", {"x": [1, 1, "<0.5", 2, 2], "y": Y})


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ({1, 2, 3, 4, 5}, "not a column"),
        ([[1], [2, 3], [4], [5], [6]], "differ in length"),
        (np.array(Y) * 1j, "complex"),
        (Y[:4], "4 rows"),
        (np.ones((5, 1, 1, 2)), "shape"),
        (3.0, "single value"),
        (np.zeros(5, "f8,f8"), "number"),
        (pl.Series([[1, 2]] * 5), "number"),
    ],
)
def test_what_is_no_column_is_refused(y, message):
    with pytest.raises(gf.GoodfitError, match=message):
        gf.r2(y, F)


SHARING = {
    "masked": lambda v: np.ma.array(v, mask=False),
    "pandas": lambda v: pd.Series(v, copy=False),
    "pandas frame": lambda v: pd.DataFrame(v.reshape(-1, 2), copy=False),
    "pandas nullable": lambda v: pd.Series(pd.arrays.FloatingArray(v, v < 0), copy=False),
    "pandas arrow": lambda v: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(v)), copy=False),
    "polars": pl.Series,
    "arrow": pa.array,
    "arrow chunked": lambda v: pa.chunked_array([v]),
    "xarray": xr.DataArray,
    "torch": lambda v: pytest.importorskip("torch").from_numpy(v).requires_grad_(),
}


@pytest.mark.parametrize("make", SHARING.values(), ids=SHARING)
def test_columns_are_not_copied(make):
    values = np.arange(1000.0)
    assert np.shares_memory(as_array(make(values)), values)


@pytest.mark.parametrize("make", [np.asarray, numpy_as("f4"), pd.Series, pl.Series, pa.array])
def test_large_inputs_are_neither_copied_nor_changed(make):
    rows = 4_000_000
    y, f = (make(np.tile(np.array(values, float), rows // 5)) for values in (Y, F))
    gf.score(y, f)
    tracemalloc.start()
    try:
        found = gf.score(y, f).r2, gf.r2(y, f), gf.Sums.of(y, f).score().r2
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert found == exactly((71 / 86,) * 3)
    assert peak < 4 * rows
    assert (np.asarray(y).reshape(-1, 5) == Y).all()


def test_numpy_and_polars_users_load_no_other_library():
    program = f"""
import sys, numpy as np, polars as pl, goodfit as gf
from goodfit.sklearn import r2_score
table = pl.DataFrame({{"x": {X}, "y": {Y}, "g": list("aabbb")}})
gf.fit("y ~ x + g", table).table()
gf.score("y", "x", table, by="g").table()
r2_score(np.array({Y}), table["x"])
print({{"pandas", "pyarrow", "sklearn", "statsmodels", "lmfit", "torch"}} & set(sys.modules))
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.stdout == "set()\n", done.stderr
