"""The differences that docs/other-libraries.md lists, measured in the libraries themselves."""

import lmfit
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import optimize, stats
from sklearn.metrics import r2_score

import goodfit as gf

pytestmark = pytest.mark.filterwarnings("ignore")
A = pd.DataFrame({"x": [1.0, 2, 3, 4, 5], "y": [1.0, 3, 2, 5, 6], "f": [1.0, 2, 3, 4, 6]})
ZERO, GAP = np.array([1, 1, 0, 1, 1.0]), A.assign(y=A.y.mask(A.x == 3))


def close(value):
    return pytest.approx(value, rel=1e-6)


def line(x, a=1, b=1):
    return a + b * x


def test_scikit_learn():
    assert (r2_score([1, 1], [1, 1]), r2_score([1, 1], [1, 2])) == (1, 0)
    assert r2_score([0.1] * 3, [0.2] * 3) < -1e30
    assert r2_score(A.y, A.f, sample_weight=[1, 1, -1, 1, 1]) > 0
    assert r2_score(A.y, A.f[::-1]) == close(gf.r2(A.y, A.f.to_numpy()[::-1]))
    with pytest.raises(ValueError, match="NaN"):
        r2_score(GAP.y, A.f)


def test_statsmodels():
    assert sm.OLS(A.y, A.x).fit().rsquared == close(gf.fit("y ~ 0 + x", A).r2_uncentered)
    model, ours = smf.ols("y ~ x", A), gf.fit("y ~ x", A)
    assert (model.fit().aic + 2, model.fit().bic + np.log(5)) == close((ours.aic, ours.bic))
    assert not model.fit(cov_type="HC3").use_t
    zeroed = smf.wls("y ~ x", A, weights=ZERO).fit()
    assert (zeroed.nobs, zeroed.df_resid, zeroed.aic) == (5, 3, np.inf)
    assert gf.fit(zeroed).aic == close(7.607042323163109)
    assert smf.ols("y ~ x", GAP).fit().nobs == 4
    assert sm.OLS(GAP.y, A.x).fit().params.isna().all()


def test_names_and_order_of_coefficients(frame):
    ours, theirs = gf.fit("y ~ a:b + a + g", frame), smf.ols("y ~ a:b + a + g", frame).fit()
    assert list(ours.params) == ["Intercept", "a", "g[T.q]", "g[T.r]", "a:b"]
    assert dict(ours.params) == close(dict(theirs.params))


def test_scipy():
    _, scaled = optimize.curve_fit(line, A.x, A.y, sigma=A.x)
    _, absolute = optimize.curve_fit(line, A.x, A.y, sigma=A.x, absolute_sigma=True)
    ours = gf.fit("y ~ x", A, weights="1/x^2")
    assert scaled == close(ours.covariance) and absolute * ours.sigma**2 == close(ours.covariance)
    assert stats.linregress(A.x, -A.y).rvalue == close(-gf.ols(A.x, -A.y).pearson_r)
    with pytest.raises(ValueError, match="NaN"):
        optimize.curve_fit(line, A.x, GAP.y)
    with pytest.raises(RuntimeError):
        optimize.curve_fit(line, A.x, A.y, maxfev=1)


def test_lmfit():
    def fit(y, weights):
        return lmfit.Model(line).fit(y.to_numpy(), x=A.x.to_numpy(), weights=np.asarray(weights))

    theirs, ours = fit(A.y, 1 / A.x), gf.fit("y ~ x", A, weights="1/x^2")
    assert theirs.aic == close(5 * np.log(ours.rss / 5) + 4)
    assert fit(A.y, 10 / A.x).aic == close(theirs.aic + 5 * np.log(100))
    assert theirs.rsquared == close(gf.r2(A.y, theirs.best_fit))
    assert (fit(A.y, ZERO).ndata, gf.fit(fit(A.y, ZERO)).n) == (5, 4)
    with pytest.raises(ValueError, match="NaN"):
        fit(GAP.y, A.x)
