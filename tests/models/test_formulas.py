"""The designs that formulas give, against formulaic and statsmodels."""

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import A, assert_close, codes

import goodfit as gf


@pytest.mark.parametrize(
    "terms",
    [
        *(
            "x*g",
            "g*h",
            "0 + g + x",
            "x - 1",
            "g/x",
            "x:g",
            "(x + z + g)^2",
            "x*z - x:z",
            "g + g:h",
        ),
        *("C(site)", "log(x) + I(x**2)", "poly(x, 3)", "bs(x, df=5)", "scale(x) + center(z)"),
        *("C(g, contr.sum)", "C(g, contr.treatment('b'))"),
    ],
)
def test_formulas_agree_with_formulaic(data, terms):
    train, new = data[:70], data[70:].assign(x=np.linspace(3, 6, 20))
    matrix = formulaic.model_matrix(terms, train)
    beta = np.linalg.lstsq(matrix, train.y)[0]
    fit = gf.fit(f"y ~ {terms}", train)
    assert_close(fit.params, beta)
    assert_close(fit.predict(new), matrix.model_spec.get_model_matrix(new) @ beta)


def test_natural_splines_span_what_truncated_powers_do(data):
    knots = np.quantile(data.x, [0, 0.25, 0.5, 0.75, 1])

    def basis(x):
        last = np.maximum(x - knots[-1], 0) ** 3
        d = [(np.maximum(x - k, 0) ** 3 - last) / (knots[-1] - k) for k in knots[:-1]]
        return np.column_stack([x**0, x, *(one - d[-1] for one in d[:-1])])

    x = np.linspace(-5, 15, 9)
    beta = np.linalg.lstsq(basis(data.x.to_numpy()), data.y)[0]
    assert_close(gf.fit("y ~ ns(x, df=4)", data).predict(x), basis(x) @ beta)


def test_dot_leaves_out_the_response_and_the_weights(data):
    fit = gf.fit("log(y) ~ . - site - h", data, weights="w")
    assert list(fit.params) == ["Intercept", "x", "g[T.b]", "g[T.c]", "z"]
    assert "response-transformed" in codes(fit)
    assert_close(fit.predict(data, original_scale=True), np.exp(fit.fitted))


def test_dates_count_days():
    days = pd.date_range("2026-01-01", periods=5)
    fit = gf.fit("y ~ t", pd.DataFrame({"t": days, "y": A["y"]}))
    assert fit.params["t"] == pytest.approx(1.2, rel=1e-15, abs=0)
    assert_close(fit.predict({"t": days + pd.Timedelta(hours=12)}), fit.fitted + 0.6)
    with pytest.raises(gf.GoodfitError, match="held dates in the fit"):
        fit.predict({"t": [46086]})


def test_new_levels_and_gaps(data):
    fit = gf.fit("y ~ x + g", data)
    with pytest.raises(gf.GoodfitError, match=r"'d' at row 1.*not seen"):
        fit.predict({"x": [1, 2], "g": ["a", "d"]})
    assert np.isnan(fit.predict({"x": [1, None, 1], "g": ["a", "a", None]})).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    "formula", ["y ~ b/x", "y ~ x:b", "y ~ 0 + b", "y ~ 0 + I(x > 4):z", "y ~ b*x"]
)
def test_truth_values_are_factors_as_in_r(data, formula, tmp_path):
    data = data.assign(b=data.h == "u")
    data.to_csv(path := tmp_path / "table.csv")
    for source in (data, path, data.astype({"b": "boolean"}), data.to_dict("list")):
        assert_close(gf.fit(formula, source).fitted, smf.ols(formula, data).fit().fittedvalues)


def test_mean_and_sd_are_learnt_once(data):
    spelt, scaled = gf.fit("y ~ I((x - mean(x))/sd(x))", data), gf.fit("y ~ scale(x)", data)
    assert_close(spelt.params, list(scaled.params.values()))
    assert_close(spelt.predict(data[:3]), scaled.fitted[:3])


def test_row_names_are_not_among_all_other_columns(data, tmp_path):
    data[["y", "x"]].to_csv(path := tmp_path / "table.csv")
    assert list(gf.fit("y ~ .", path).params) == ["Intercept", "x"]


def test_periods_and_durations_are_numbers(tmp_path):
    days = pd.DataFrame({"y": A["y"], "t": pd.to_timedelta(A["x"], unit="D")})
    days.to_parquet(path := tmp_path / "table.parquet")
    for source in (days, path, days.assign(t=pd.period_range("2026-01-01", periods=5))):
        assert gf.fit("y ~ t", source).params["t"] == pytest.approx(6 / 5)


def test_labels_that_look_like_numbers_are_pointed_out():
    data = {"x": [f"{x} mM" for x in A["x"]] * 2, "y": A["y"] + A["f"]}
    assert "read-as" in codes(gf.fit("y ~ x", data)) - codes(gf.fit("y ~ C(x)", data))
