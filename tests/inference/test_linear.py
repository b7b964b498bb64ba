"""Tests, geometry and predictions of linear fits, against statsmodels and brute force."""

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import A, assert_close, codes
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.outliers_influence import variance_inflation_factor

import goodfit as gf


@pytest.mark.parametrize("cov", ["classical", "HC0", "HC1", "HC2", "HC3", "cluster"])
def test_inference_agrees_with_statsmodels(data, cov):
    options = {"cov_kwds": {"groups": data.site}} if cov == "cluster" else {}
    kind = "nonrobust" if cov == "classical" else cov
    peer = smf.wls("y ~ g + x + z", data, weights=data.w).fit(cov_type=kind, use_t=True, **options)
    fit = gf.fit("y ~ g + x + z", data, weights="w", cov=cov, cluster="site" if options else None)
    assert_close(fit.covariance, peer.cov_params())
    assert_close(fit.p_values, peer.pvalues)
    assert_close(fit.intervals(0.9), peer.conf_int(0.1))
    assert_close([fit.f_test.f, fit.f_test.p_value], [peer.fvalue, peer.f_pvalue])
    bands, expected = fit.bands(data), peer.get_prediction(data, weights=data.w).summary_frame()
    assert_close(bands["std_error"], expected["mean_se"])
    if cov == "classical":
        assert_close(bands.iloc[:, 2:], expected.iloc[:, 2:])


def test_row_table_agrees_with_statsmodels(data):
    rows = gf.fit("y ~ x*g", data).table("rows")
    peer = smf.ols("y ~ x*g", data).fit().get_influence()
    assert_close(rows["leverage"], peer.hat_matrix_diag)
    assert_close(rows["studentized"], peer.resid_studentized_external)
    assert_close(rows["cooks_distance"], peer.cooks_distance[0])


def test_the_operators_are_projections(data):
    fit = gf.fit("y ~ x*g", data, weights="w")
    X, W = formulaic.model_matrix("x*g", data).to_numpy(), np.diag(data.w)
    H, M = fit.hat @ np.eye(fit.n), fit.residual_maker @ np.eye(fit.n)
    assert_close(H, X @ np.linalg.solve(X.T @ W @ X, X.T @ W))
    assert_close(H + M, np.eye(fit.n))
    assert_close(fit.hat.T @ data.x.to_numpy(), H.T @ data.x)
    assert_close(fit.residual_maker @ data.y.to_numpy(), fit.residuals)


def test_a_row_of_leverage_one():
    fit = gf.fit("y ~ x + g", {**A, "g": list("aaaab")}, cov="HC3")
    assert np.isnan([fit.press, fit.r2_predicted, *fit.std_errors.values()]).all()
    assert np.isnan(fit.table("rows")["cooks_distance"].to_numpy()).tolist() == [0, 0, 0, 0, 1]
    assert "influential-point" in codes(fit)


@pytest.mark.parametrize("terms", ["g + h + x + g:x", "0 + x + z"])
def test_analysis_of_variance_agrees_with_statsmodels(data, terms):
    table, peer = gf.fit(f"y ~ {terms}", data).table("anova"), smf.ols(f"y ~ {terms}", data).fit()
    for prefix, kind in (("", 1), ("drop_", 2)):
        expected = anova_lm(peer, typ=kind).loc[table["term"]]
        columns = [prefix + name for name in ("df", "sum_sq", "f", "p_value")]
        assert_close(table[columns], expected[["df", "sum_sq", "F", "PR(>F)"]])


def test_variance_inflation(data):
    X = np.column_stack([np.ones(len(data)), data.x, data.z, data.w])
    expected = [variance_inflation_factor(X, j) for j in (1, 2, 3)]
    assert_close(gf.fit("y ~ x + z + w", data).table("anova")["vif"], expected)


def test_inverse_prediction_is_fiellers_interval(data):
    fit, peer = gf.fit("z ~ x", data), smf.ols("z ~ x", data).fit()
    found = fit.invert([5.0]).iloc[0]
    at = peer.get_prediction(
        pd.DataFrame({"x": [found["x"], found["low"], found["high"]]})
    ).summary_frame()
    assert_close([at["mean"][0], at["obs_ci_upper"][1], at["obs_ci_lower"][2]], [5, 5, 5])
    flat = gf.fit("w ~ x", data).invert([data.w.mean()]).iloc[0]
    assert (flat["low"], flat["high"]) == (-np.inf, np.inf)
    standards = fit.table("standards")
    assert_close(standards["back_calculated"], (data.z - peer.params.iloc[0]) / peer.params.iloc[1])


@pytest.mark.parametrize("formula", ["y ~ x + g + z", "y ~ 0 + x + z"])
def test_robust_errors_reach_the_analysis_of_variance(data, formula):
    ours, theirs = gf.fit(formula, data, cov="HC3").table("anova"), smf.ols(formula, data).fit()
    expected = anova_lm(theirs, typ=2, robust="hc3").loc[ours["term"]]
    assert_close(ours["drop_f"], expected["F"])
    assert_close(ours["drop_p_value"], expected["PR(>F)"])
    assert_close(ours["f"].iloc[-1], expected["F"].iloc[-1])


def test_a_robust_error_of_zero_is_undefined(data):
    fit = gf.fit("y ~ g", data, cluster="g")
    assert np.isnan([*fit.std_errors.values(), fit.f_test.f]).all() and "too-few-rows" in codes(fit)


@pytest.mark.parametrize(
    "formula", ["y ~ g*h", "y ~ 0 + g:h", "y ~ 0 + x:g:h", "y ~ I(x + 1.7e9)*h + g*h"]
)
def test_an_empty_cell_has_no_prediction(data, formula):
    empty = (data.g == "c") & (data.h == "v")
    fit = gf.fit(formula, data[~empty])
    with pytest.warns(RuntimeWarning, match="aliased"):
        predicted = fit.predict(data)
    assert list(np.isnan(predicted)) == list(empty)
    assert_close(predicted[~empty], fit.fitted)


def test_a_rounded_copy_is_called_collinear(data):
    assert "collinear" in codes(gf.fit("y ~ x + k", data.assign(k=(data.x / 2.2046).round(9))))
    assert not codes(gf.fit("y ~ k + z", data.assign(k=data.x + 1.7e9)))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_aliased_columns_predict_in_any_unit(unit):
    x = np.array(A["x"]) * unit
    with pytest.warns(RuntimeWarning, match="aliased"):
        found = gf.fit("y ~ x + z", {**A, "x": x, "z": 2 * x}).predict({"x": x[:2], "z": x[1:3]})
    assert found == pytest.approx([1, np.nan], nan_ok=True)
