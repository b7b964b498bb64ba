"""Estimates, errors and likelihoods against statsmodels, SciPy, iminuit and R's printed values."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from iminuit import Minuit
from pytest import approx
from scipy import optimize, stats
from sklearn.metrics import d2_tweedie_score

import goodfit as gf

F, L = sm.families, sm.families.links
pytestmark = pytest.mark.filterwarnings("ignore::statsmodels.tools.sm_exceptions.DomainWarning")


def values(mapping):
    return np.array(list(mapping.values()))


def glm(formula, data, family, **options):
    # By the parameters' change: the deviance stands still long before they do.
    model = smf.glm(formula, data, family=family, **options)
    return model.fit(tol=1e-13, maxiter=500, tol_criterion="params")


def assert_same(fit, peer):
    assert values(fit.params) == approx(peer.params.to_numpy(), rel=1e-7, abs=0)
    assert values(fit.std_errors) == approx(peer.bse.to_numpy(), rel=1e-7, abs=0)
    assert (fit.deviance, fit.null_deviance) == approx(
        (peer.deviance, peer.null_deviance), rel=1e-7
    )


CASES = [
    ("count", "poisson", None, F.Poisson()),
    ("count", "poisson", "identity", F.Poisson(L.Identity())),
    ("yes", "binomial", None, F.Binomial()),
    ("yes", "binomial", "probit", F.Binomial(L.Probit())),
    ("yes", "binomial", "cloglog", F.Binomial(L.CLogLog())),
    ("amount", "gamma", None, F.Gamma(L.Log())),
    ("amount", "gamma", "inverse", F.Gamma()),
    ("amount", "gaussian", "log", F.Gaussian(L.Log())),
]


@pytest.mark.parametrize("copies", [1, 15])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("y", "family", "link", "peer"), CASES)
def test_formulas_agree_with_statsmodels(drawn, y, family, link, peer, weighted, copies):
    data = pd.concat([drawn] * copies, ignore_index=True)
    fit = gf.fit(f"{y} ~ x + z", data, family=family, link=link, weights="w" if weighted else None)
    assert_same(fit, glm(f"{y} ~ x + z", data, peer, var_weights=data.w if weighted else None))


def test_a_large_fit_starts_from_a_sample_and_ends_the_same():
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=170_000)})
    data["y"] = rng.poisson(np.exp(data.x / 2))
    assert_same(gf.fit("y ~ x", data, family="poisson"), glm("y ~ x", data, F.Poisson()))


def test_offset_trials_and_theta(drawn):
    fit = gf.fit("events ~ x + offset(log(hours))", drawn, family="poisson")
    peer = glm("events ~ x", drawn, F.Poisson(), exposure=drawn.hours)
    assert_same(fit, peer)
    assert fit.predict(drawn) == approx(peer.fittedvalues.to_numpy())

    fit = gf.fit("wins ~ x", drawn, family="binomial", trials="tries")
    assert_same(fit, glm("wins + I(tries - wins) ~ x", drawn, F.Binomial()))
    assert fit.loglik == approx(stats.binom.logpmf(drawn.wins, drawn.tries, fit.fitted).sum())

    fit = gf.fit("clumped ~ x + z", drawn, family="negative-binomial")
    theta = fit.family_params["theta"]
    assert_same(fit, glm("clumped ~ x + z", drawn, F.NegativeBinomial(alpha=1 / theta)))
    joint = smf.negativebinomial("clumped ~ x + z", drawn).fit(disp=0, method="newton", tol=1e-12)
    assert theta == approx(1 / joint.params["alpha"], rel=1e-7) and fit.k == 4


DENSITIES = {
    "poisson": ("count", lambda y, mu: stats.poisson.logpmf(y, mu)),
    "negative-binomial": ("clumped", lambda y, mu, a: stats.nbinom.logpmf(y, a, a / (a + mu))),
    "gamma": ("amount", lambda y, mu, a: stats.gamma.logpdf(y, a, scale=mu / a)),
    "student-t": ("rough", lambda y, mu, a: stats.t.logpdf(y, 4, mu, a)),
}


@pytest.mark.parametrize("family", DENSITIES)
def test_curves_reach_the_maximum_of_scipys_density(drawn, family):
    y, density = DENSITIES[family]
    fit = gf.fit(f"{y} = a*exp(k*x)", drawn, family=family)

    def loss(v):
        return -density(drawn[y], v[0] * np.exp(v[1] * drawn.x), *v[2:]).sum()

    found = [*fit.params.values(), *fit.family_params.values()]
    assert fit.loglik == approx(-loss(found), rel=1e-12)
    best = optimize.minimize(loss, [3, 1, 2][: len(found)], method="Nelder-Mead", tol=1e-11)
    assert found == approx(best.x, rel=1e-6)


@pytest.mark.parametrize("model", ["count = exp(a + k*x)", "count ~ x"])
def test_profiles_agree_with_minos(drawn, model):
    x, y = drawn.x.to_numpy(), drawn["count"].to_numpy()
    minuit = Minuit(lambda a, k: -2 * stats.poisson.logpmf(y, np.exp(a + k * x)).sum(), 1, 1)
    minuit.migrad().minos(cl=0.95)
    expected = [
        (v + e.lower, v + e.upper)
        for v, e in zip(minuit.values, minuit.merrors.values(), strict=True)
    ]
    assert values(gf.fit(model, drawn, family="poisson").intervals()) == approx(
        np.array(expected), rel=1e-3
    )


def test_robust_errors_bands_and_deviance_table(drawn):
    model = smf.glm("clumped ~ x + z", drawn, family=F.Poisson())
    robust = gf.fit("clumped ~ x + z", drawn, family="poisson", cov="HC0")
    assert values(robust.std_errors) == approx(model.fit(cov_type="HC0").bse.to_numpy(), rel=1e-6)
    fit, peer = gf.fit("clumped ~ x + z", drawn, family="poisson"), model.fit(tol=1e-13)
    bands, expected = fit.band_columns(drawn), peer.get_prediction(drawn).summary_frame()
    assert bands["low"] == approx(expected["mean_ci_lower"].to_numpy(), rel=1e-6)
    assert bands["high"] == approx(expected["mean_ci_upper"].to_numpy(), rel=1e-6)
    only = {term: glm(f"clumped ~ {term}", drawn, F.Poisson()).deviance for term in "xz"}
    table = fit.columns("anova")
    assert table["deviance"] == approx([peer.null_deviance - only["x"], only["x"] - peer.deviance])
    assert table["drop_deviance"] == approx([only["z"] - peer.deviance, only["x"] - peer.deviance])
    assert table["p_value"] == approx(stats.chi2.sf(table["deviance"], 1), rel=1e-6, abs=0)
    test = gf.compare(["clumped ~ x", "clumped ~ x + z"], drawn, family="poisson").f_tests[0]
    assert (test.chi2, test.p_value) == approx((table["deviance"][1], table["p_value"][1]))


def test_cross_validation_refits(drawn):
    rows = drawn[:25]
    held_out = [
        glm("count ~ x", rows.drop(i), F.Poisson()).predict(rows.loc[[i]]).item()
        for i in rows.index
    ]
    for model in ("count ~ x", "count = exp(a + k*x)"):
        found = gf.fit(model, rows, family="poisson").cross_validate()
        assert found.r2_deviance == approx(d2_tweedie_score(rows["count"], held_out, power=1))


def test_ld50_is_fiellers(drawn):
    fit = gf.fit("wins ~ x", drawn, family="binomial", trials="tries")
    (a, b), v, z2 = values(fit.params), fit.covariance, stats.norm.ppf(0.975) ** 2
    ends = np.roots([b * b - z2 * v[1, 1], 2 * (a * b - z2 * v[0, 1]), a * a - z2 * v[0, 0]])
    found = fit.inverse_columns(0.5)
    assert [found[k][0] for k in ("x", "low", "high")] == approx([-a / b, *np.sort(ends)])


def test_weights_that_follow_the_fit_are_quasi_likelihood(drawn):
    peer = glm("amount ~ x", drawn, F.Gamma(L.Identity()))
    for model in ("amount ~ x", "amount = a + b*x"):
        fit = gf.fit(model, drawn, weights="1/fitted^2")
        assert values(fit.params) == approx(peer.params.to_numpy(), rel=1e-7)
        assert values(fit.std_errors) == approx(peer.bse.to_numpy(), rel=1e-7)
    named = gf.fit("amount ~ x", drawn.assign(fitted=drawn.dy), weights="1/fitted^2")
    assert named.params == gf.fit("amount ~ x", drawn, weights="1/dy^2").params


def test_known_errors(drawn):
    data = {"x": [0.2, 0.4, 0.6, 0.8, 1], "y": [0.9, 1.27, 1.55, 1.79, 2.01]}
    fit = gf.fit("y = 2*pi*sqrt(x/g)", data, sigma=0.02)
    assert (fit.params["g"], fit.std_errors["g"], fit.chi2) == approx(
        (9.813, 0.113, 0.146), abs=5e-4
    )
    assert fit.chi2_p == approx(stats.chi2.sf(fit.chi2, 4)) and fit.aicc == fit.aic
    fit = gf.fit("rough ~ x", drawn, sigma="dy")
    covariance = np.polyfit(drawn.x, drawn.rough, 1, w=1 / drawn.dy, cov="unscaled")[1]
    assert values(fit.std_errors) == approx(np.sqrt(np.diag(covariance))[::-1])
    assert fit.loglik == approx(stats.norm.logpdf(drawn.rough, fit.fitted, drawn.dy).sum())
    assert fit.columns("anova")["f"] == approx([fit.t_values["x"] ** 2]) == [fit.f_test.f]


def test_values_from_r(reference, mtcars):
    data, model = pd.read_csv(reference / "r" / "warpbreaks.csv"), "breaks ~ wool + tension"
    fit = gf.fit(model, data, family="poisson")
    found = fit.deviance, fit.null_deviance, fit.r2_deviance, fit.aic, fit.dispersion
    assert found == approx((210.39189, 297.37221, 0.292496, 493.05597, 4.26152), abs=1e-5)
    assert fit.deviance_cross_term == approx(0, abs=1e-9)
    straight = gf.fit(model, data, family="poisson", link="identity")
    peer = glm(model, data, F.Poisson(L.Identity()))
    explained = peer.family.deviance(peer.mu, np.full(54, data.breaks.mean()))
    assert straight.deviance_cross_term == approx(peer.null_deviance - peer.deviance - explained)
    fit = gf.fit(model, data, family="negative-binomial")
    assert (fit.family_params["theta"], fit.aic) == approx((9.94439, 408.76381), abs=1e-5)
    fit = gf.fit("vs ~ wt + disp", mtcars, family="binomial")
    found = fit.r2, fit.r2_mcfadden, fit.r2_cox_snell, fit.r2_nagelkerke, fit.r2_tjur
    assert found == approx((0.553514, 0.512076, 0.504341, 0.676012, 0.566006), abs=1e-6)


@pytest.mark.parametrize(
    ("family", "power", "y"), [("poisson", 1, "events"), ("gamma", 2, "amount")]
)
def test_scores_are_scikit_learns(drawn, family, power, y):
    rates, predicted = drawn[y] / drawn.hours, np.exp(1 + 0.7 * drawn.x)
    score = gf.score(rates, predicted, family=family, weights=drawn.hours)
    expected = d2_tweedie_score(rates, predicted, power=power, sample_weight=drawn.hours)
    assert score.r2_deviance == approx(expected) and np.isnan(score.r2_mcfadden)


def test_a_continuous_model_of_counts_is_scored_by_probability(drawn):
    comparison = gf.compare(["count ~ x"], drawn, family=["gaussian", "poisson"])
    fit, table = comparison.fits["count ~ x [gaussian]"], comparison.columns()
    normal = stats.norm(fit.fitted, np.sqrt(fit.rss / fit.n))
    expected = np.log(normal.cdf(drawn["count"] + 0.5) - normal.cdf(drawn["count"] - 0.5)).sum()
    assert comparison.best == "count ~ x [poisson]" and table["loglik"][1] == approx(expected)
