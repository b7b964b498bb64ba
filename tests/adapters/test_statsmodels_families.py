"""Generalised linear and discrete results, against statsmodels' own numbers."""

import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats

import goodfit as gf

F, L = sm.families, sm.families.links
pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.ModelWarning")


def close(value, rel=1e-7):
    return pytest.approx(np.asarray(value), rel=rel)


def by_name(values, result):
    names = ["Intercept" if name == "const" else name for name in result.model.exog_names]
    return [values[name] for name in names if name != "alpha"]


def codes(result):
    return [finding.code for finding in result.findings]


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(3), 150
    d = pd.DataFrame(
        {"x": rng.uniform(0, 2, n), "z": rng.normal(size=n), "t": rng.uniform(1, 9, n)}
    )
    d = d.assign(g=rng.choice(list("abc"), n), w=rng.uniform(0.5, 2, n), f=rng.integers(0, 4, n))
    mu, chance, m = np.exp(0.5 + 0.6 * d.x), 1 / (1 + np.exp(1 - d.x)), rng.integers(3, 12, n)
    wins = rng.binomial(m, chance)
    return d.assign(
        count=rng.poisson(mu),
        events=rng.poisson(mu * d.t),
        wide=rng.negative_binomial(3, 3 / (3 + 3 * mu)),
        amount=rng.gamma(8, mu / 8),
        yes=rng.binomial(1, chance),
        m=m,
        wins=wins,
        losses=m - wins,
        share=wins / m,
        site=np.arange(n) % 15,
    )


def glm(formula, d, family, fit=None, **options):
    return smf.glm(formula, d, family=family, **options).fit(
        **{"atol": 0, "rtol": 1e-12, "tol_criterion": "params", **(fit or {})}
    )


GLMS = {
    "poisson": lambda d: glm("count ~ x + g", d, F.Poisson()),
    "poisson, identity": lambda d: glm("count ~ x", d, F.Poisson(L.Identity())),
    "logit": lambda d: glm("yes ~ x*g", d, F.Binomial()),
    "probit": lambda d: glm("yes ~ x", d, F.Binomial(L.Probit())),
    "cloglog": lambda d: glm("yes ~ x", d, F.Binomial(L.CLogLog())),
    "two columns": lambda d: glm("wins + losses ~ x + g", d, F.Binomial()),
    "held alpha": lambda d: glm("wide ~ x", d, F.NegativeBinomial(alpha=0.5)),
    "exposure": lambda d: glm("events ~ x", d, F.Poisson(), exposure=d.t),
    "both offsets": lambda d: glm("events ~ x", d, F.Poisson(), exposure=d.t, offset=d.z / 9),
    "var_weights": lambda d: glm("count ~ x", d, F.Poisson(), var_weights=d.w),
    "freq_weights": lambda d: glm("count ~ x + g", d, F.Poisson(), freq_weights=d.f),
    "python": lambda d: glm("events ~ np.floor(3*x)", d, F.Poisson(), offset=np.log(d.t)),
    "arrays": lambda d: sm.GLM(
        d[["wins", "losses"]].to_numpy(), sm.add_constant(d.x.to_numpy()), F.Binomial()
    ).fit(tol=1e-13),
    "gaps": lambda d: glm("events ~ x", d.assign(x=d.x.mask(d.z > 1)), F.Poisson(), exposure=d.t),
    "fixed gamma": lambda d: glm("amount ~ x", d, F.Gamma(L.Log()), {"scale": 0.2}),
    "Logit": lambda d: smf.logit("yes ~ x + g", d, offset=d.z).fit(disp=0),
    "Poisson": lambda d: smf.poisson("events ~ x", d, exposure=d.t).fit(disp=0),
}
SCALED = {
    "gamma": lambda d: glm("amount ~ x + g", d, F.Gamma()),
    "gamma, weights": lambda d: glm("amount ~ x", d, F.Gamma(L.Log()), var_weights=d.w),
    "gamma, dev": lambda d: glm("amount ~ x", d, F.Gamma(L.Log()), {"scale": "dev"}),
    "gaussian, log": lambda d: glm("amount ~ x", d, F.Gaussian(L.Log())),
    "gaussian, offset": lambda d: glm("amount ~ x", d, F.Gaussian(), offset=d.z),
    "gaussian, freq": lambda d: glm("amount ~ x", d, F.Gaussian(), freq_weights=d.f),
    "proportions": lambda d: glm("share ~ x", d, F.Binomial(), var_weights=d.m),
    "X2": lambda d: glm("wide ~ x", d, F.Poisson(), {"scale": "X2"}),
    "fixed poisson": lambda d: glm("wide ~ x", d, F.Poisson(), {"scale": 2.0}),
    "fixed gaussian": lambda d: glm("amount ~ x", d, F.Gaussian(), {"scale": 1.0}),
    "fixed OLS": lambda d: smf.wls("amount ~ x", d, weights=d.w).fit(
        cov_type="fixed scale", cov_kwds={"scale": 2}
    ),
}


@pytest.mark.parametrize("name", [*GLMS, *SCALED])
def test_estimates_and_errors_are_those_of_statsmodels(d, name):
    result = (GLMS | SCALED)[name](d)
    fit = pickle.loads(pickle.dumps(gf.fit(result)))
    assert by_name(fit.params, result) == close(result.params)
    assert by_name(fit.std_errors, result) == close(result.bse)
    if name in GLMS:
        assert (fit.loglik, fit.aic) == close((result.llf, result.aic))
    score = gf.score(result)
    if hasattr(result, "deviance"):
        assert (fit.deviance, score.deviance) == close([result.deviance] * 2)
    assert (score.family, score.n, score.r2) == (fit.family, fit.n, close(fit.r2))
    if fit.family != "gaussian":
        assert score.r2_deviance == close(fit.r2_deviance)
    assert fit.columns("anova") and str(fit.diagnose()) and str(fit) and str(score)


def test_a_logit_has_its_own_measures_checks_and_bands(d):
    result = smf.logit("yes ~ x + g", d).fit(disp=0)
    fit = gf.fit(result)
    for found in (fit, gf.score(result), gf.score("yes", result, d)):
        assert found.r2_mcfadden == close(result.prsquared)
    assert fit.f_test.p_value == close(result.llr_pvalue, 1e-6)
    limits = result.get_prediction(d[:4]).conf_int()
    assert fit.bands(d[:4])[["low", "high"]].to_numpy() == close(limits)
    own = gf.fit("yes ~ x + g", d, family="binomial")
    assert codes(fit.diagnose()) == codes(own.diagnose())
    assert gf.score("yes", result, d, family="gaussian").family == "gaussian"


def test_probit_and_negative_binomial_models(d):
    probit = smf.probit("yes ~ x", d).fit(disp=0)
    assert (gf.fit(probit).aic, gf.fit(probit).link) == (close(probit.aic), "probit")
    result = smf.negativebinomial("wide ~ x + g", d).fit(disp=0)
    fit = gf.fit(result)
    assert fit.predictors == ("x", "g") and fit.aic == close(result.aic)
    # statsmodels stops at a gradient of 1e-5.
    assert fit.family_params["theta"] == close(1 / result.params["alpha"], 1e-4)
    family = F.NegativeBinomial(alpha=result.params["alpha"])
    deviance = family.deviance(d.wide[:50], result.predict(d[:50]))
    assert gf.score("wide", result, d[:50]).deviance == close(deviance)
    other = sm.NegativeBinomialP.from_formula("wide ~ x", d).fit(disp=0)
    assert gf.fit(other).aic == close(other.aic)
    geometric = smf.negativebinomial("wide ~ x", d, loglike_method="geometric").fit(disp=0)
    assert gf.fit(geometric).aic == close(geometric.aic)


def test_comparison_across_libraries_and_families(d):
    small, large = (smf.poisson(f"wide ~ {terms}", d).fit(disp=0) for terms in ("x", "x + g"))
    spread = smf.negativebinomial("wide ~ x", d).fit(disp=0)
    found = gf.compare({"small": small, "large": large, "nb": spread, "own": "wide ~ x"}, d)
    aic = dict(zip(found.table().model, found.table().aic, strict=True))
    assert [aic["small"], aic["large"], aic["nb"]] == close([small.aic, large.aic, spread.aic])
    (test,) = found.f_tests
    assert found.best == "nb" and test.chi2 == close(2 * (large.llf - small.llf))


def test_a_scale_reaches_the_tests(d):
    small, large = (glm(f"wide ~ {x}", d, F.Poisson(), {"scale": "X2"}) for x in ("x", "x + g"))
    f = (small.deviance - large.deviance) / 2 / large.scale
    (test,) = gf.compare([small, large]).f_tests
    assert (test.f, test.p_value) == close((f, stats.f.sf(f, 2, large.df_resid)))
    assert gf.fit(large).columns("anova")["f"][-1] == close(f)
    assert "overdispersion" not in codes(gf.fit(large))


def test_a_fixed_scale_is_in_the_gaussian_likelihood(d):
    # statsmodels' own llf estimates the scale again.
    result = glm("amount ~ x", d, F.Gaussian(), {"scale": 4.0})
    loglik = stats.norm.logpdf(d.amount, result.fittedvalues, 2).sum()
    assert (gf.fit(result).aic, gf.fit(result).chi2) == close((4 - 2 * loglik, result.deviance / 4))


def test_the_null_model_has_the_offset(d):
    model = smf.glm("events ~ x", d, family=F.Poisson(), exposure=d.t)
    result, penalised = model.fit(), model.fit_regularized(alpha=0.5)
    routes = gf.fit(result), gf.score(result), gf.score("events", result, d), gf.fit(penalised)
    assert [found.null_deviance for found in routes] == close([result.null_deviance] * 4)
    assert "as-fitted" in codes(gf.score("events", result, d, by="g"))


def test_a_result_keeps_its_scale_when_its_model_is_fitted_again(d):
    model = smf.glm("wide ~ x", d, family=F.Poisson())
    first = model.fit(scale="X2", tol=1e-13)
    model.fit()
    assert by_name(gf.fit(first).std_errors, first) == close(first.bse)


def test_models_with_different_alphas_are_not_nested(d):
    small = glm("wide ~ x", d, F.NegativeBinomial(alpha=2.0))
    large, alike = (glm("wide ~ x + z", d, F.NegativeBinomial(alpha=a)) for a in (0.3, 2.0))
    assert not gf.compare([small, large]).f_tests
    assert gf.compare([small, alike]).f_tests[0].chi2 == close(small.deviance - alike.deviance)


ERRORS = {
    "HC0": lambda d: ("HC0", {}),
    "HC3": lambda d: ("HC3", {}),
    "HAC": lambda d: ("HAC", {"maxlags": 3}),
    "cluster": lambda d: ("cluster", {"groups": d.site}),
    "uncorrected": lambda d: ("cluster", {"groups": d.site, "use_correction": False}),
    "two-way": lambda d: ("cluster", {"groups": np.c_[d.site, d.index // 2]}),
}


@pytest.mark.parametrize("errors", ERRORS.values(), ids=ERRORS)
@pytest.mark.parametrize("make", [smf.ols, smf.poisson], ids=["ols", "poisson"])
def test_robust_errors_are_kept(d, make, errors):
    kind, options = errors(d)
    quiet = {} if make == smf.ols else {"disp": 0}
    small, large = (
        make(f"wide ~ {terms}", d).fit(
            cov_type=kind, **quiet, **({"cov_kwds": options} if options else {})
        )
        for terms in ("x", "x + z")
    )
    fit, wald = gf.fit(large), large.tvalues["z"] ** 2
    assert by_name(fit.std_errors, large) == close(large.bse)
    assert fit.columns("anova")["drop_f"] == close(large.tvalues[1:] ** 2)
    (test,) = gf.compare([small, large]).f_tests
    assert kind in test.cov and kind in fit.cov and str(fit)
    if make == smf.ols:
        assert test.f == close(wald)


def test_a_matrix_that_is_no_covariance_gives_no_errors(d):
    groups = np.c_[d.site, d.index // 10]
    result = smf.ols("wide ~ x + z", d).fit(cov_type="cluster", cov_kwds={"groups": groups})
    assert np.linalg.eigvalsh(result.cov_params())[0] < 0
    fit = gf.fit(result)
    assert np.isnan(list(fit.std_errors.values())).all() and "as-fitted" in codes(fit)


def test_an_offset_is_used_on_new_rows_or_asked_for(d):
    result, new = smf.poisson("events ~ x", d[:100], exposure=d.t[:100]).fit(disp=0), d[100:]
    expected = result.predict(new, exposure=new.t)
    assert gf.score("events", result, new).deviance == close(
        F.Poisson().deviance(new.events, expected)
    )
    assert gf.fit(result).predict(new) == close(expected)
    assert gf.fit(result).band_columns(new)["predicted"] == close(expected)
    with pytest.raises(gf.GoodfitError, match=r"exposure.*column 't'"):
        gf.score("events", result, new.drop(columns="t"))
    X = sm.add_constant(d[["x"]])
    plain = sm.GLM(d.amount, X, offset=2 * d.z).fit()
    with pytest.raises(gf.GoodfitError, match="column 'offset'"):
        gf.score(d.amount, plain, X)
    assert gf.score(d.amount, plain, X.assign(offset=2 * d.z)).rss == close(plain.deviance)


def test_new_successes_need_their_trials(d):
    result = GLMS["two columns"](d)
    assert gf.score("wins", result, d, trials="m").deviance == close(result.deviance)
    with pytest.raises(gf.GoodfitError, match="trials="):
        gf.score("wins", result, d)


def poisson(d, formula="count ~ x", **options):
    return smf.glm(formula, d, family=F.Poisson(), **options)


UNFITTED = {
    "penalty": lambda d: poisson(d).fit_regularized(alpha=0.05),
    "no penalty": lambda d: smf.logit("yes ~ x", d).fit_regularized(alpha=1, disp=0),
    "constraint": lambda d: poisson(d, "count ~ x + z").fit_constrained("z = 0.1"),
    "stopped early": lambda d: smf.poisson("count ~ x", d).fit(method="nm", maxiter=3, disp=0),
    "sqrt link": lambda d: glm("count ~ x", d, F.Poisson(L.Sqrt())),
    "InverseGaussian": lambda d: glm("amount ~ x", d, F.InverseGaussian(L.Log())),
    "NB2": lambda d: smf.negativebinomial("wide ~ x", d, loglike_method="nb1").fit(disp=0),
    "whole numbers": lambda d: poisson(d, "amount ~ x").fit(),
    "var_weights": lambda d: poisson(d, freq_weights=d.w).fit(),
    "GEE": lambda d: smf.gee("events ~ x", "site", d, family=F.Poisson(), exposure=d.t).fit(),
}


@pytest.mark.parametrize("reason", UNFITTED)
def test_what_goodfit_would_not_fit_keeps_its_own_predictions(d, reason):
    result = UNFITTED[reason](d)
    fit = gf.fit(result)
    assert fit.fitted == close(result.predict(), 1e-12)
    assert list(fit.params.values()) == list(result.params) and np.isnan(fit.aic)
    assert any(reason in f.message for f in fit.findings if f.code == "no-likelihood")
    assert gf.score(result).r2_deviance == close(fit.r2_deviance) and str(fit)


def test_separation_is_found(d):
    apart = d.assign(yes=d.yes * (d.g != "c"))
    assert "separation" in codes(gf.fit(smf.glm("yes ~ x + g", apart, family=F.Binomial()).fit()))


def test_several_categories_are_refused(d):
    with pytest.raises(gf.GoodfitError, match="several categories"):
        gf.fit(smf.mnlogit("f ~ x", d).fit(disp=0))
