"""Scores against exact fractions."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from oracles import A, codes, exact_score

import goodfit as gf

X, Y, F = (np.array(A[name]) for name in "xyf")
CHANGES = {
    "plus 1e15": lambda v: v + 1e15,
    "times 1e200": lambda v: v * 1e200,
    "times 1e-200": lambda v: v * 1e-200,
    "int64 plus 2^53": lambda v: v + 2**53,
    "uint64 near its top": lambda v: v.astype(np.uint64) + np.uint64(2**64 - 9),
    "longdouble plus 2^60": lambda v: (
        v.astype(np.longdouble) + 2 ** np.finfo(np.longdouble).nmant // 8
    ),
    "float16 times 100": lambda v: (v * 100).astype(np.float16),
    "uint8 times 40": lambda v: (v * 40).astype(np.uint8),
    "big-endian": lambda v: v.astype(">f8"),
    "a column": lambda v: v[:, None],
}
REAL_DTYPES = sorted({np.dtype(code).name for code in np.typecodes["AllInteger"] + "efdg"})


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_awkward_numbers_keep_their_score_and_their_fit(change):
    assert gf.r2(change(Y), change(F)) == pytest.approx(71 / 86, rel=1e-14, abs=0)
    assert gf.score(change(Y), change(F), by=np.zeros(5))[0].r2 == pytest.approx(
        71 / 86, rel=1e-14, abs=0
    )
    assert gf.ols(X, change(Y)).r2 == pytest.approx(36 / 43, rel=1e-14, abs=0)
    assert gf.fit("y ~ x", {"x": change(X), "y": Y}).r2 == pytest.approx(36 / 43, rel=1e-14, abs=0)


@pytest.mark.parametrize(
    "x", [X + 1.7e9, X * 1e-20, X.astype("datetime64[ns]") + np.timedelta64(20000, "D")]
)
def test_awkward_predictors(x):
    assert gf.fit("y ~ x", {"x": x, "y": Y}).r2 == pytest.approx(36 / 43, rel=1e-14, abs=0)


def test_float32_is_accumulated_in_float64():
    y, f = (np.tile(v.astype(np.float32)[:, None] + 1000, (200_000, 2)) for v in (Y, F))
    assert gf.r2(y, f) == pytest.approx([71 / 86] * 2, rel=1e-13, abs=0)
    assert [one.r2 for one in gf.score(y, f)] == pytest.approx([71 / 86] * 2, rel=1e-13, abs=0)


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_every_real_dtype(dtype):
    rng = np.random.default_rng(1)
    top = min(float((np.iinfo if "int" in dtype else np.finfo)(dtype).max), 2**62)
    y, f = (rng.uniform(0, float(top) * 0.99, 300).astype(dtype) for _ in range(2))
    assert gf.r2(y, f) == pytest.approx(float(exact_score(y, f)["r2"]), rel=1e-12, abs=0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("offset", "scale"), [(0, 1), (1e9, 1), (1e15, 1), (0, 1e200), (0, 1e-200)]
)
@pytest.mark.parametrize("n", [7, 2500])
def test_every_metric(n, offset, scale, weighted):
    rng = np.random.default_rng(n)
    y = rng.normal(0, 30, n) * scale + offset
    f = y + rng.normal(3, 9, n) * scale
    w = rng.lognormal(0, 3, n) if weighted else None
    score = gf.score(y, f, weights=w)
    for name, exact in exact_score(y, f, w).items():
        if 1e-300 < abs(exact) < 1e300:
            assert getattr(score, name) == pytest.approx(float(exact), rel=1e-12, abs=0), name


def test_a_near_perfect_fit_keeps_its_residuals():
    y = np.random.default_rng(2).normal(size=999)
    f = y * (1 + 1e-12)
    assert gf.score(y, f).rss == pytest.approx(float(exact_score(y, f)["rss"]), rel=1e-12, abs=0)


@pytest.mark.parametrize("by", [None, np.zeros(3000, int)])
def test_a_distant_first_row_with_little_weight(by):
    rng = np.random.default_rng(3)
    y, w = rng.normal(size=3000), np.ones(3000)
    y[0], w[0] = 1e9, 1e-25
    f = y + rng.normal(size=3000)
    found = np.ravel(gf.score(y, f, weights=w, by=by).r2)[0]
    assert found == pytest.approx(float(exact_score(y, f, w)["r2"]), rel=1e-12, abs=0)


def test_zeros_before_tiny_values():
    y, f = (np.concatenate([np.zeros(2048), v * 1e-200]) for v in (Y, F))
    assert gf.r2(y, f) == pytest.approx(float(exact_score(y, f)["r2"]), rel=1e-13, abs=0)


@pytest.mark.parametrize("n", [3, 70_001])
def test_a_constant_target_is_undefined(n):
    score = gf.score([0.1] * n, [0.2] * n)
    assert np.isnan(score.r2) and score.to_dict()["r2"] is None
    assert "constant-target" in codes(score)
    with pytest.warns(RuntimeWarning, match="undefined"):
        assert np.isnan(gf.r2(np.full(n, 0.1), np.full(n, 0.2)))


def test_a_masked_value_is_missing():
    y, f = np.ma.masked_equal([*Y, -999], -999), [*F, 3]
    with pytest.raises(gf.GoodfitError, match=r"row 5.*missing='drop'"):
        gf.r2(y, f)
    score = gf.score(y, f, missing="drop")
    assert (score.n, score.r2) == (5, pytest.approx(71 / 86))
    assert "rows-dropped" in codes(score)


def test_series_in_another_order_are_refused():
    with pytest.raises(gf.GoodfitError, match="another order"):
        gf.r2(pd.Series(Y), pd.Series(F)[::-1])


def test_baselines():
    score = gf.score([10, 11, 12], [9, 10, 10], baseline=5)
    assert (score.r2, score.r2_baseline) == pytest.approx((-2, 52 / 55))
    assert gf.score([10, 11, 12], [9, 10, 10], baseline=[5, 5, 5]).r2_baseline == pytest.approx(
        52 / 55
    )


def test_a_gap_in_the_baseline_drops_the_row_from_both():
    score = gf.score([10, 11, 12, 50], [9, 10, 10, 0], baseline=[5, 5, 5, None], missing="drop")
    assert (score.n, score.r2, score.r2_baseline) == pytest.approx((3, -2, 52 / 55))


@pytest.mark.parametrize("factor", [1, 100, 1e-250, 1e250])
def test_weights_are_relative(factor):
    w = np.arange(1, 6) * float(factor)
    assert gf.r2(Y, F, weights=w) == pytest.approx(187 / 232, rel=1e-14, abs=0)
    for model in ("y ~ x", "y = a + b*x"):
        fit = gf.fit(model, A, weights=w)
        assert (fit.r2, fit.aic) == (pytest.approx(675 / 812), pytest.approx(17.6436, abs=5e-5))


def test_a_zero_weight_removes_the_row():
    fit = gf.fit("y ~ x", A, weights=[1, 1, 0, 1, 1])
    assert fit.n == gf.score(Y, [1, 2, np.nan, 4, 6], weights=[1, 1, 0, 1, 1]).n == 4
    assert (fit.r2, fit.r2_adjusted) == pytest.approx((288 / 295, 569 / 590), rel=1e-14, abs=0)
    assert fit.aic == pytest.approx(7.607042323163109, rel=1e-13, abs=0)


@pytest.mark.parametrize("bad", [-1, np.inf])
def test_bad_weights_name_the_row(bad):
    w = np.array([1, 1, bad, 1, 1.0])
    calls = gf.r2, lambda y, f, weights: gf.score(y, f, weights=weights, by=X), gf.ols
    for call in calls:
        with pytest.raises(gf.GoodfitError, match="row 2"):
            call(Y, F, weights=w)


def test_reciprocal_weights_with_a_blank():
    with pytest.raises(gf.GoodfitError, match=r"infinite at row 0.*x = 0"):
        gf.fit("y = a*x/(k + x)", {"x": X - 1, "y": Y}, weights="1/x")


@pytest.mark.parametrize(
    ("y", "f", "message"),
    [
        ([1, 2, 3], [1, 2], "3 rows but 'predicted' has 2"),
        ([], [], "no rows"),
        ([1, "n.d.", 3], [1, 2, 3], "row 1.*'n.d.'"),
        ([1, 2, 3], [1, np.inf, 3], "'predicted' is infinite at row 1"),
        (np.ones((3, 2)), [1, 2, 3], "nothing is broadcast"),
        (np.ones((2, 2, 2)), np.ones((2, 2, 2)), "shape"),
        ([1, 2], [1j, 2], "complex"),
        (3, 4, "single value"),
    ],
)
def test_bad_input(y, f, message):
    with pytest.raises(gf.GoodfitError, match=message):
        gf.r2(y, f)


def test_python_numbers_beyond_float64():
    y, f = ([Decimal(10**17 + value) for value in A[name]] for name in "yf")
    if np.finfo(np.longdouble).nmant > 60:
        assert gf.r2(y, f) == pytest.approx(71 / 86, rel=1e-12, abs=0)
    with pytest.raises(gf.GoodfitError, match="Subtract a common offset"):
        gf.r2(*([10**40 + value for value in A[name]] for name in "yf"))
