"""Formulas, tests and geometry against statsmodels, formulaic and brute force."""

import itertools

import formulaic
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from oracles import A, codes
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.outliers_influence import variance_inflation_factor

import goodfit as gf


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(5), 90
    frame = pd.DataFrame({"x": rng.uniform(1, 9, n), "w": rng.uniform(0.5, 3, n)})
    frame = frame.assign(g=rng.choice(list("abc"), n), h=rng.choice(["u", "v"], n))
    frame = frame.assign(z=frame.x + rng.normal(size=n), site=rng.integers(0, 12, n))
    return frame.assign(y=20 + frame.x * (frame.g == "b") - frame.z + rng.normal(size=n))


def close(found, expected):
    found = list(found.values()) if isinstance(found, dict) else found
    np.testing.assert_allclose(
        np.asarray(found, float), np.asarray(expected, float), rtol=1e-9, atol=1e-12
    )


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
    close(fit.params, beta)
    close(fit.predict(new), matrix.model_spec.get_model_matrix(new) @ beta)


def test_natural_splines_span_what_truncated_powers_do(data):
    knots = np.quantile(data.x, [0, 0.25, 0.5, 0.75, 1])

    def basis(x):
        last = np.maximum(x - knots[-1], 0) ** 3
        d = [(np.maximum(x - k, 0) ** 3 - last) / (knots[-1] - k) for k in knots[:-1]]
        return np.column_stack([x**0, x, *(one - d[-1] for one in d[:-1])])

    x = np.linspace(-5, 15, 9)
    beta = np.linalg.lstsq(basis(data.x.to_numpy()), data.y)[0]
    close(gf.fit("y ~ ns(x, df=4)", data).predict(x), basis(x) @ beta)


def test_dot_leaves_out_the_response_and_the_weights(data):
    fit = gf.fit("log(y) ~ . - site - h", data, weights="w")
    assert list(fit.params) == ["Intercept", "x", "g[T.b]", "g[T.c]", "z"]
    assert "response-transformed" in codes(fit)
    close(fit.predict(data, original_scale=True), np.exp(fit.fitted))


def test_dates_count_days():
    days = pd.date_range("2026-01-01", periods=5)
    fit = gf.fit("y ~ t", pd.DataFrame({"t": days, "y": A["y"]}))
    assert fit.params["t"] == pytest.approx(1.2, rel=1e-15)
    close(fit.predict({"t": days + pd.Timedelta(hours=12)}), fit.fitted + 0.6)
    with pytest.raises(gf.GoodfitError, match="held dates in the fit"):
        fit.predict({"t": [46086]})


def test_new_levels_and_gaps(data):
    fit = gf.fit("y ~ x + g", data)
    with pytest.raises(gf.GoodfitError, match=r"'d' at row 1.*not seen"):
        fit.predict({"x": [1, 2], "g": ["a", "d"]})
    assert np.isnan(fit.predict({"x": [1, None, 1], "g": ["a", "a", None]})).tolist() == [0, 1, 1]


@pytest.mark.parametrize("cov", ["classical", "HC0", "HC1", "HC2", "HC3", "cluster"])
def test_inference_agrees_with_statsmodels(data, cov):
    options = {"cov_kwds": {"groups": data.site}} if cov == "cluster" else {}
    kind = "nonrobust" if cov == "classical" else cov
    peer = smf.wls("y ~ g + x + z", data, weights=data.w).fit(cov_type=kind, use_t=True, **options)
    fit = gf.fit("y ~ g + x + z", data, weights="w", cov=cov, cluster="site" if options else None)
    close(fit.covariance, peer.cov_params())
    close(fit.p_values, peer.pvalues)
    close(fit.intervals(0.9), peer.conf_int(0.1))
    close([fit.f_test.f, fit.f_test.p_value], [peer.fvalue, peer.f_pvalue])
    bands, expected = fit.bands(data), peer.get_prediction(data, weights=data.w).summary_frame()
    close(bands["std_error"], expected["mean_se"])
    if cov == "classical":
        close(bands.iloc[:, 2:], expected.iloc[:, 2:])


def test_row_table_agrees_with_statsmodels(data):
    rows = gf.fit("y ~ x*g", data).table("rows")
    peer = smf.ols("y ~ x*g", data).fit().get_influence()
    close(rows["leverage"], peer.hat_matrix_diag)
    close(rows["studentized"], peer.resid_studentized_external)
    close(rows["cooks_distance"], peer.cooks_distance[0])


def test_the_operators_are_projections(data):
    fit = gf.fit("y ~ x*g", data, weights="w")
    X, W = formulaic.model_matrix("x*g", data).to_numpy(), np.diag(data.w)
    H, M = fit.hat @ np.eye(fit.n), fit.residual_maker @ np.eye(fit.n)
    close(H, X @ np.linalg.solve(X.T @ W @ X, X.T @ W))
    close(H + M, np.eye(fit.n))
    close(fit.hat.T @ data.x.to_numpy(), H.T @ data.x)
    close(fit.residual_maker @ data.y.to_numpy(), fit.residuals)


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
        close(table[columns], expected[["df", "sum_sq", "F", "PR(>F)"]])


def test_variance_inflation(data):
    X = np.column_stack([np.ones(len(data)), data.x, data.z, data.w])
    expected = [variance_inflation_factor(X, j) for j in (1, 2, 3)]
    close(gf.fit("y ~ x + z + w", data).table("anova")["vif"], expected)


def test_shapley_shares_by_brute_force(data):
    terms = ["x", "g", "z", "x:g"]
    orders = [o for o in itertools.permutations(terms) if o.index("x:g") > max(map(o.index, "xg"))]

    def r2(some):
        return smf.ols("y ~ " + " + ".join(["1", *some]), data).fit().rsquared

    gains = [[r2(o[: o.index(t) + 1]) - r2(o[: o.index(t)]) for t in terms] for o in orders]
    for factor in ("g", "C(g, ref='c')"):
        fit = gf.fit(f"y ~ x*{factor} + z", data)
        close(fit.shares(), np.mean(gains, axis=0))
        assert sum(fit.shares().values()) == pytest.approx(fit.r2)


def test_shapley_shares_of_mtcars(reference):
    shares = gf.fit("mpg ~ wt + C(cyl) + hp", reference / "r/mtcars.csv").shares()
    assert [round(share, 3) for share in shares.values()] == [0.340, 0.294, 0.223]


@pytest.mark.parametrize("terms", ["x + z + w + g + h", "x*g + z*h"])
def test_sampled_shares_are_within_their_stated_error(data, terms, monkeypatch):
    fit = gf.fit(f"y ~ {terms}", data)
    exact = fit.table("shares")["share"]
    monkeypatch.setattr("goodfit.inference.shapley.MOST_EXACT_TERMS", 2)
    sampled = fit.table("shares")
    assert sampled["share"].sum() == pytest.approx(fit.r2)
    assert ((sampled["share"] - exact).abs() <= 4 * sampled["error"] + 1e-12).all()
    assert 0 < sampled["error"].max() < 0.01


def test_inverse_prediction_is_fiellers_interval(data):
    fit, peer = gf.fit("z ~ x", data), smf.ols("z ~ x", data).fit()
    found = fit.invert([5.0]).iloc[0]
    at = peer.get_prediction(
        pd.DataFrame({"x": [found["x"], found["low"], found["high"]]})
    ).summary_frame()
    close([at["mean"][0], at["obs_ci_upper"][1], at["obs_ci_lower"][2]], [5, 5, 5])
    flat = gf.fit("w ~ x", data).invert([data.w.mean()]).iloc[0]
    assert (flat["low"], flat["high"]) == (-np.inf, np.inf)
    standards = fit.table("standards")
    close(standards["back_calculated"], (data.z - peer.params.iloc[0]) / peer.params.iloc[1])


@pytest.mark.parametrize(
    "formula", ["y ~ b/x", "y ~ x:b", "y ~ 0 + b", "y ~ 0 + I(x > 4):z", "y ~ b*x"]
)
def test_truth_values_are_factors_as_in_r(data, formula, tmp_path):
    data = data.assign(b=data.h == "u")
    data.to_csv(path := tmp_path / "table.csv")
    for source in (data, path, data.astype({"b": "boolean"}), data.to_dict("list")):
        close(gf.fit(formula, source).fitted, smf.ols(formula, data).fit().fittedvalues)


@pytest.mark.parametrize("formula", ["y ~ x + g + z", "y ~ 0 + x + z"])
def test_robust_errors_reach_the_analysis_of_variance(data, formula):
    ours, theirs = gf.fit(formula, data, cov="HC3").table("anova"), smf.ols(formula, data).fit()
    expected = anova_lm(theirs, typ=2, robust="hc3").loc[ours["term"]]
    close(ours["drop_f"], expected["F"])
    close(ours["drop_p_value"], expected["PR(>F)"])
    close(ours["f"].iloc[-1], expected["F"].iloc[-1])


def test_a_robust_error_of_zero_is_undefined(data):
    fit = gf.fit("y ~ g", data, cluster="g")
    assert np.isnan([*fit.std_errors.values(), fit.f_test.f]).all() and "too-few-rows" in codes(fit)


def test_a_row_of_a_frame_is_matched_by_its_labels(data):
    fit = gf.fit("y ~ x + z", data)
    close(fit.predict(data[["z", "x"]].iloc[0]), fit.fitted[:1])


@pytest.mark.parametrize(
    "formula", ["y ~ g*h", "y ~ 0 + g:h", "y ~ 0 + x:g:h", "y ~ I(x + 1.7e9)*h + g*h"]
)
def test_an_empty_cell_has_no_prediction(data, formula):
    empty = (data.g == "c") & (data.h == "v")
    fit = gf.fit(formula, data[~empty])
    with pytest.warns(RuntimeWarning, match="aliased"):
        predicted = fit.predict(data)
    assert list(np.isnan(predicted)) == list(empty)
    close(predicted[~empty], fit.fitted)


def test_a_rounded_copy_is_called_collinear(data):
    assert "collinear" in codes(gf.fit("y ~ x + k", data.assign(k=(data.x / 2.2046).round(9))))
    assert not codes(gf.fit("y ~ k + z", data.assign(k=data.x + 1.7e9)))


def test_shares_of_sibling_interactions_ignore_the_reference(data):
    data = data.assign(k=np.where(data.site > 5, "p", "q"))
    first = gf.fit("y ~ h:k + h:g", data).shares()
    second = gf.fit("y ~ C(h, ref='v'):C(k, ref='q') + C(h, ref='v'):C(g, ref='c')", data).shares()
    close(first, list(second.values()))


def test_mean_and_sd_are_learnt_once(data):
    spelt, scaled = gf.fit("y ~ I((x - mean(x))/sd(x))", data), gf.fit("y ~ scale(x)", data)
    close(spelt.params, list(scaled.params.values()))
    close(spelt.predict(data[:3]), scaled.fitted[:3])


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


def test_ols_takes_dummies_as_they_are(data):
    fit = gf.ols(pd.get_dummies(data.g), data.y, intercept=False)
    close(fit.params, data.groupby("g").y.mean())


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_aliased_columns_predict_in_any_unit(unit):
    x = np.array(A["x"]) * unit
    with pytest.warns(RuntimeWarning, match="aliased"):
        found = gf.fit("y ~ x + z", {**A, "x": x, "z": 2 * x}).predict({"x": x[:2], "z": x[1:3]})
    assert found == pytest.approx([1, np.nan], nan_ok=True)


def test_nothing_in_a_result_can_be_changed():
    fit = gf.fit("y ~ 0 + x", A)
    with pytest.raises(ValueError, match="read-only"):
        fit.columns("model")["r2"][0] = 5
    with pytest.raises(TypeError, match="cannot be changed"):
        fit.findings[0].evidence["r2"] = 5
