"""Results of statsmodels, against its own numbers and the Gaussian density."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import goodfit as gf


def close(value):
    return pytest.approx(value, rel=1e-9)


RESULTS = {
    "arrays": lambda d: sm.OLS(d.y.to_numpy(), sm.add_constant(d[["a", "b"]].to_numpy())).fit(),
    "frames": lambda d: sm.WLS(d.y, sm.add_constant(d[["a", "b"]], prepend=False), d.w).fit(),
    "origin": lambda d: sm.OLS(d.y, d.a).fit(),
    "formula": lambda d: smf.ols("y ~ a*C(g) + I(b**2)", d).fit(),
    "weighted": lambda d: smf.wls("np.log(y) ~ np.sqrt(a) + g", d, weights=d.w).fit(),
    "python": lambda d: smf.ols("np.log(y) ~ np.floor(a) + (b > 0)", d).fit(),
    "reference": lambda d: smf.ols("y ~ C(g, Treatment('q'))", d).fit(),
    "gaps": lambda d: smf.ols("y ~ a + b", d.assign(b=d.b.mask(d.b > 1))).fit(),
    "HC3": lambda d: smf.ols("y ~ a", d).fit(cov_type="HC3"),
    "cluster": lambda d: smf.ols("y ~ a", d).fit("pinv", "cluster", {"groups": d.index % 8}),
    "GLM": lambda d: smf.glm("y ~ a", d, var_weights=d.w).fit(),
}


@pytest.mark.parametrize("make", RESULTS.values(), ids=RESULTS)
def test_least_squares_is_reproduced(frame, make):
    result = make(frame)
    fit = gf.fit(result)
    assert sorted(fit.params.values()) == close(sorted(result.params))
    assert sorted(fit.std_errors.values()) == close(sorted(result.bse))
    assert fit.fitted == close(np.asarray(result.fittedvalues))
    assert (fit.n, fit.loglik, fit.aic) == close((result.nobs, result.llf, result.aic + 2))
    score = gf.score(result)
    assert (score.r2, score.r2_adjusted) == close((fit.r2, fit.r2_adjusted))


def test_a_formula_keeps_its_terms_and_labels(frame):
    result = smf.ols("y ~ a + g", frame).fit()
    fit = pickle.loads(pickle.dumps(gf.fit(result)))
    assert fit.predictors == ("a", "g")
    assert fit.leverage == close(result.get_influence().hat_matrix_diag)
    assert list(fit.bands(frame[:3]).low) == close(
        result.get_prediction(frame[:3]).conf_int()[:, 0]
    )
    assert gf.score("y", result, frame[:9]).rss == close((result.resid[:9] ** 2).sum())


@pytest.mark.parametrize("terms", ["a", "np.floor(a)"])
def test_transformed_responses_are_compared_on_one_scale(frame, aic, terms):
    plain, logged = (smf.ols(f"{y} ~ {terms}", frame).fit() for y in ("y", "np.log(y)"))
    table = gf.compare({"plain": plain, "log": logged, "own": "y ~ b"}, frame).table()
    found = dict(zip(table.model, table.aic, strict=True))
    assert found["plain"] == close(aic(plain.resid, 2))
    assert found["log"] == close(aic(logged.resid, 2) + 2 * np.log(frame.y).sum())


def test_an_unreadable_transform_is_not_compared(frame):
    results = [smf.ols(f"{y} ~ a", frame).fit() for y in ("y", "np.cbrt(y)")]
    with pytest.raises(gf.GoodfitError, match="same response"):
        gf.compare(results)


def test_new_rows(frame):
    plain = sm.OLS(frame.y, frame[["a", "b"]]).fit()
    assert gf.fit(plain).predict(frame[["b", "a"]]) == close(np.asarray(plain.fittedvalues))
    logged = smf.ols("np.log(y) ~ a", frame).fit()
    assert gf.fit(logged).predict(frame, original_scale=True) == close(np.exp(logged.predict()))
    rooted = smf.ols("np.cbrt(y) ~ a", frame).fit()
    with pytest.raises(gf.GoodfitError, match="cannot undo"):
        gf.fit(rooted).predict(frame, original_scale=True)
    with pytest.raises(gf.GoodfitError, match="either scale"):
        gf.score("y", rooted, frame)
    with pytest.raises(gf.GoodfitError, match="cannot predict"):
        gf.fit(logged).predict(frame[["b"]])


def test_results_on_different_rows_are_not_compared(frame):
    gappy = frame.assign(b=frame.b.mask(frame.b > 1))
    results = [smf.ols(formula, gappy).fit() for formula in ("y ~ a", "y ~ b")]
    assert "rows-dropped" in [finding.code for finding in gf.fit(results[1]).findings]
    with pytest.raises(gf.GoodfitError, match="same rows"):
        gf.compare(results)


OTHERS = {
    "robust": lambda d: smf.rlm("y ~ a", d).fit(),
    "quantile": lambda d: smf.quantreg("y ~ a", d).fit(),
    "correlated": lambda d: sm.GLS(
        d.y, sm.add_constant(d.a), 0.5 ** abs(d.a.values - d.a.values[:, None])
    ).fit(),
    "lasso": lambda d: smf.ols("y ~ a + b", d).fit_regularized(alpha=0.1),
}


@pytest.mark.parametrize("make", OTHERS.values(), ids=OTHERS)
def test_other_models_are_scored_but_have_no_aic(frame, make):
    result = make(frame)
    fit = gf.fit(result)
    assert fit.rss == close(
        (
            (
                result.model.endog
                - np.asarray(result.predict(frame if hasattr(result.model, "formula") else None))
            )
            ** 2
        ).sum()
    )
    assert np.isnan([fit.aic, *fit.std_errors.values()]).all()
    assert list(fit.params.values()) == list(result.params)
    assert fit.table().shape[0] == len(result.params)


def test_an_autoregression_has_no_predictions_for_its_first_rows(frame):
    result = sm.tsa.AutoReg(frame.y.to_numpy(), 2).fit()
    assert (gf.fit(result).n, gf.fit(result).rss) == close((38, (result.resid**2).sum()))


def test_mistakes(frame):
    model = smf.ols("y ~ a", frame)
    with pytest.raises(gf.GoodfitError, match=r"fit\(\) returned"):
        gf.fit(model)
    with pytest.raises(gf.GoodfitError, match="pass it alone"):
        gf.fit(model.fit(), frame)
