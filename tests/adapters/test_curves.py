"""Curves from SciPy and lmfit, on the treated rows of Puromycin."""

import pickle
from pathlib import Path

import lmfit
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.optimize import curve_fit

import goodfit as gf
from goodfit.adapters import from_curve_fit

FILE = Path(__file__).parents[2] / "examples" / "puromycin.csv"
X, Y = np.loadtxt(FILE, delimiter=",", skiprows=1).T
SIGMA = np.sqrt(Y)


def close(value):
    return pytest.approx(value, rel=1e-10)


def as_solvers_stop(value):
    """Both libraries stop short of the minimum, and use one-sided differences."""
    return pytest.approx(value, rel=1e-4)


def saturation(x, Vm, K):
    return Vm * x / (K + x)


def codes(fit):
    return [finding.code for finding in fit.findings]


@pytest.mark.parametrize("sigma", [None, 3.0, SIGMA, np.diag(Y)])
def test_curve_fit(aic, sigma):
    popt, pcov = curve_fit(saturation, X, Y, [200, 0.1], sigma)
    fit = from_curve_fit(saturation, X, Y, popt, sigma)
    assert fit.params == {"Vm": popt[0], "K": popt[1]}
    assert list(fit.std_errors.values()) == as_solvers_stop(np.sqrt(np.diag(pcov)))
    assert fit.aic == close(aic(Y - saturation(X, *popt), 2, 1 / Y if np.ndim(sigma) else 1))
    assert fit.leverage.sum() == as_solvers_stop(2)
    assert pickle.loads(pickle.dumps(fit)).predict([2.0]) == close([saturation(2, *popt)])


def test_parameters_that_are_no_minimum_are_kept_but_have_no_aic():
    unweighted = curve_fit(saturation, X, Y, [200, 0.1])[0]
    for popt, sigma in (([200, 0.1], None), (unweighted, SIGMA)):
        fit = from_curve_fit(saturation, X, Y, popt, sigma)
        assert list(fit.params.values()) == list(popt)
        assert fit.fitted == close(saturation(X, *popt))
        assert np.isnan(fit.aic) and "no-likelihood" in codes(fit)


def test_a_local_minimum_is_not_swapped_for_a_better_one():
    def wave(x, a, k):
        return a * np.sin(k * x)

    x = np.linspace(0, 10, 60)
    popt, _ = curve_fit(wave, x, np.sin(3 * x), [0.2, 1.2], ftol=1e-12)
    fit = from_curve_fit(wave, x, np.sin(3 * x), popt)
    assert list(fit.params.values()) == list(popt)
    assert fit.rank == 2 and fit.r2 < 0.1


def test_bounds_exact_data_and_redundant_parameters():
    bounds = [0, 0], [200, 1]
    popt, _ = curve_fit(saturation, X, Y, bounds=bounds)
    assert "at-bound" in codes(from_curve_fit(saturation, X, Y, popt, bounds=bounds))
    exact = saturation(X, 200, 0.1)
    assert from_curve_fit(saturation, X, exact, curve_fit(saturation, X, exact)).rank == 2
    slope = X @ Y / (X @ X)
    assert from_curve_fit(lambda x, a, b: a * b * x, X, Y, [2, slope / 2]).rank == 1


@pytest.mark.parametrize("by_rows", [True, False])
def test_several_predictors_and_starred_parameters(by_rows):
    design = np.array([X, np.log(X)])

    def plane(x, *p):
        return p[0] + np.dot(p[1:], x if by_rows else x.T)

    x = design if by_rows else design.T
    fit = from_curve_fit(plane, x, Y, curve_fit(plane, x, Y, [1, 1, 1])[0])
    assert list(fit.params) == ["p0", "p1", "p2"]
    assert fit.aic == close(gf.ols(design.T, Y).aic)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((X, Y, [1, 2, 3]), "parameters are 'Vm' and 'K'"),
        ((X, Y, [1]), "a value for each y"),
        ((X, Y[:5], [1, 2]), "a value for each y"),
        ((X, Y, [1, np.nan]), "finite"),
        ((X, Y, [1, 2], -SIGMA), "positive"),
        ((X, Y, [1, 2], np.eye(12) + 0.1), "correlations"),
    ],
)
def test_curve_fit_mistakes(arguments, message):
    with pytest.raises(gf.GoodfitError, match=message):
        from_curve_fit(saturation, *arguments)


@pytest.mark.parametrize("container", [pd.DataFrame, pl.DataFrame, dict])
def test_a_function_of_a_frame(container):
    def plane(table, a, b):
        return a * table["conc"] + b * table["z"]

    z = np.cos(np.arange(len(X)))
    unused = {"y": Y, "note": ["a"] * len(X), "gappy": np.where(z > 0, np.nan, z)}
    table = container({"conc": X, **unused, "z": z})
    fit = from_curve_fit(plane, table, Y, curve_fit(plane, table, Y, [1.0, 1.0])[0])
    theirs = gf.ols(np.column_stack([X, z]), Y, intercept=False)
    assert (fit.n, fit.aic) == (len(X), close(theirs.aic))
    assert fit.predict({"z": z, "conc": X}) == close(fit.fitted)


def test_a_function_of_a_series_and_one_of_text():
    def of_series(conc, Vm, K):
        return saturation(conc.values, Vm, K)

    popt = curve_fit(saturation, X, Y, [200, 0.1])[0]
    fit = from_curve_fit(of_series, pd.Series(X, name="conc"), Y, popt)
    assert fit.aic == close(from_curve_fit(saturation, X, Y, popt).aic)
    table = pd.DataFrame({"conc": X, "g": ["a", "b"] * 6})
    with pytest.raises(gf.GoodfitError, match="columns of numbers"):
        from_curve_fit(lambda t, a: a * t.conc * (t.g == "a"), table, Y, [1])


def test_lmfit_weights_are_squared(aic):
    result = lmfit.Model(saturation).fit(Y, x=X, Vm=200, K=0.1, weights=1 / SIGMA)
    before = result.params.dumps()
    fit = gf.fit(result)
    assert fit.params == result.best_values
    assert list(fit.std_errors.values()) == as_solvers_stop(
        [p.stderr for p in result.params.values()]
    )
    assert (fit.rss, fit.aic) == close((result.chisqr, aic(Y - result.best_fit, 2, 1 / Y)))
    assert gf.score(result).r2_adjusted == close(fit.r2_adjusted)
    assert pickle.loads(pickle.dumps(fit)).predict([2.0]) == close([result.eval(x=2.0)])
    own = gf.fit("rate = Vm*conc/(K + conc)", FILE, weights="1/rate")
    assert fit.intervals()["K"] == as_solvers_stop(own.intervals()["K"])
    assert list(gf.compare([result, own]).weights.values()) == as_solvers_stop([0.5, 0.5])
    assert result.params.dumps() == before


def test_lmfit_counts_only_the_parameters_that_vary(aic):
    x = np.linspace(-5, 5, 80)
    y = 3 * np.exp(-(x**2) / 2) + 1 + np.random.default_rng(0).normal(0, 0.1, 80)
    y[7] = np.nan
    model = lmfit.models.GaussianModel(prefix="g_") + lmfit.models.ConstantModel()
    params = model.make_params(g_amplitude=7, g_sigma=1, g_center={"value": 0, "vary": False})
    params["c"].set(expr="g_sigma")
    result = model.fit(y, params, x=x, nan_policy="omit")
    fit = gf.fit(result)
    assert (fit.n, fit.rank, fit.fixed) == (79, 2, ("g_center",))
    assert fit.aic == close(aic(result.residual, 2))
    assert fit.std_errors["g_sigma"] == as_solvers_stop(result.params["g_sigma"].stderr)


def test_lmfit_with_another_loss_has_no_aic():
    options = {"method": "least_squares", "fit_kws": {"loss": "cauchy"}}
    result = lmfit.Model(saturation).fit(Y, x=X, Vm=200, K=0.1, **options)
    fit = gf.fit(result)
    assert fit.params == result.best_values and np.isnan(fit.aic)
    assert gf.score(Y, result, X).r2 == close(fit.r2)


def test_lmfit_minimize_holds_no_rows():
    result = lmfit.minimize(lambda p: Y - p["a"] * X, lmfit.create_params(a=1))
    with pytest.raises(gf.GoodfitError, match="holds no fitted rows"):
        gf.fit(result)


@pytest.mark.parametrize("sigma", [SIGMA, None], ids=["given", "ones"])
def test_absolute_errors_are_not_rescaled(sigma):
    weights = None if sigma is None else 1 / sigma
    result = lmfit.Model(saturation).fit(Y, x=X, Vm=200, K=0.1, weights=weights, scale_covar=False)
    popt, pcov = curve_fit(saturation, X, Y, [200, 0.1], sigma, absolute_sigma=True)
    for fit in (gf.fit(result), from_curve_fit(saturation, X, Y, popt, sigma, absolute_sigma=True)):
        # Both libraries take their Jacobian by differences, a step before they stop.
        assert list(fit.std_errors.values()) == pytest.approx(np.sqrt(np.diag(pcov)), rel=1e-4)
        assert (fit.chi2, fit.k) == pytest.approx((result.chisqr, 2), rel=1e-7)
