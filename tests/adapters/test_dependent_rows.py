"""Mixed and time-series models, against their formulas worked by hand."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf

import goodfit as gf

pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")


@pytest.fixture(scope="module")
def d():
    rng, subject = np.random.default_rng(1), np.arange(120) // 8
    x, visit = rng.uniform(0, 4, 120), np.arange(120) // 4
    y = 2 * rng.normal(size=15)[subject] + (1 + rng.normal(size=15)[subject]) * x
    y += 1.5 * rng.normal(size=30)[visit] + rng.normal(size=120)
    return pd.DataFrame({"x": x, "y": y, "subject": subject, "visit": visit % 2})


def with_slopes(result, d):
    (intercept, both), (_, slope) = np.asarray(result.cov_re)
    return intercept + 2 * both * d.x.mean() + slope * (d.x**2).mean()


VISITS = {"visit": "0 + C(visit)"}
RANDOM = {
    "intercepts": ({}, lambda r, d: r.cov_re.iloc[0, 0]),
    "slopes": ({"re_formula": "~x"}, with_slopes),
    "nested": (
        {"re_formula": "1", "vc_formula": VISITS},
        lambda r, d: r.cov_re.iloc[0, 0] + r.vcomp[0],
    ),
    "components": (
        {"vc_formula": {**VISITS, "x": "0 + x"}},
        lambda r, d: r.vcomp[0] + r.vcomp[1] * (d.x**2).mean(),
    ),
}


@pytest.mark.parametrize(("options", "variance"), RANDOM.values(), ids=RANDOM)
def test_nakagawas_r2_is_the_same_by_every_call(d, options, variance):
    result = smf.mixedlm("y ~ x", d, groups="subject", **options).fit()
    fixed, random = result.fe_params["x"] ** 2 * d.x.var(), variance(result, d)
    expected = np.array([fixed, fixed + random]) / (fixed + random + result.scale)
    for found in (gf.fit(result), gf.score(result), gf.score("y", result, d)):
        assert (found.r2_marginal, found.r2_conditional) == pytest.approx(expected, rel=1e-12)
        assert f"{expected[0]:.3f}" in str(found)
    assert gf.fit(result).params == result.fe_params.to_dict()


SERIES = {
    "arima": (lambda y: sm.tsa.ARIMA(y, order=(1, 1, 0)).fit(), 1),
    "diffuse": (
        lambda y: sm.tsa.SARIMAX(y, order=(0, 2, 0), use_exact_diffuse=True).fit(disp=0),
        2,
    ),
    "lags": (lambda y: sm.tsa.AutoReg(y, 3).fit(), 3),
}


@pytest.mark.parametrize(("make", "burn_in"), SERIES.values(), ids=SERIES)
def test_burn_in_rows_are_left_out_and_reported(make, burn_in):
    y = pd.Series(100 + np.random.default_rng(0).normal(size=60).cumsum())
    result = make(y)
    rss = (result.resid.loc[burn_in:] ** 2).sum()
    for found in (gf.fit(result), gf.score(result)):
        assert (found.n, found.rss) == pytest.approx((60 - burn_in, rss), rel=1e-9)
        assert any(f.evidence.get("burn_in") == burn_in for f in found.findings)
    with pytest.raises(gf.GoodfitError, match="forecast"):
        gf.score(y, result, y.to_frame())
