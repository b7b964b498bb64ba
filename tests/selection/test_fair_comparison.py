import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import goodfit as gf


def codes(result):
    return [finding.code for finding in result.findings]


def column(comparison, name):
    table = comparison.table()
    return dict(zip(table["model"], table[name], strict=True))


def test_no_walkover_when_the_rival_has_no_aicc():
    data = {"x": [1, 2, 3, 4, 5], "y": [2, 4, 5, 4, 7]}
    found = gf.compare(["y ~ x", "y ~ x + I(x^2) + I(x^3)"], data)
    assert (found.best, codes(found)) == (None, ["too-few-rows"])
    assert np.isnan(list(found.weights.values())).all()


def test_no_walkover_when_the_rival_fails(table):
    found = gf.compare(["y ~ x", "y = sqrt(-x - p^2)"], table)
    assert (found.best, codes(found)) == (None, ["not-ranked"])


def test_the_jacobian_gives_the_lognormal_likelihood(mtcars):
    found = gf.compare(["wt ~ disp", "log(wt) ~ disp"], mtcars)
    assert found.best == "wt ~ disp"
    logged = smf.ols("np.log(wt) ~ disp", mtcars).fit()
    scale = np.exp(logged.fittedvalues)
    loglik = stats.lognorm.logpdf(mtcars.wt, np.sqrt(logged.ssr / 32), scale=scale).sum()
    assert column(found, "loglik")["log(wt) ~ disp"] == pytest.approx(loglik)
    rmse = np.sqrt(np.mean((mtcars.wt - scale) ** 2))
    assert column(found, "rmse_original")["log(wt) ~ disp"] == pytest.approx(rmse)


def test_gaps_are_dropped_for_all_models(table):
    table.loc[:39, "z"] = np.nan
    found = gf.compare(["y ~ x", "y ~ z"], table)
    assert (found.best, [fit.n for fit in found.fits.values()]) == ("y ~ x", [80, 80])
    with pytest.raises(gf.GoodfitError, match="same rows"):
        gf.compare([gf.fit("y ~ x", table), gf.fit("y ~ z", table)])


def test_weightings_are_ranked_whatever_their_scale(table):
    table["y"] = 2 * table.x + (table.y - 1 - 2 * table.x - table.z) * table.x
    fits = {w: gf.fit("y ~ x", table, weights=w) for w in (None, "1e-9/x^2")}
    found = gf.compare(fits)
    assert (found.best, found.f_tests) == ("1e-9/x^2", ())
    assert "weights-differ" in codes(found)


def test_only_nested_models_get_an_f_test(table):
    (test,) = gf.compare(["y ~ x", "y ~ x + z", "y ~ log(x) + w"], table).f_tests
    small, large = (smf.ols(model, table).fit() for model in (test.smaller, test.larger))
    assert (test.smaller, test.larger) == ("y ~ x", "y ~ x + z")
    assert (test.f, test.p_value) == pytest.approx(large.compare_f_test(small)[:2], rel=1e-6, abs=0)


def test_a_winner_that_fails_its_checks_is_doubted(table):
    found = gf.compare(["y ~ x", "y ~ z"], table.assign(y=table.y + table.x**2))
    doubt = found.findings[codes(found).index("winner-doubtful")]
    assert "curvature" in doubt.evidence["codes"]


def test_predictions_are_averaged_by_weight(table):
    found = gf.compare(["y ~ x + z", "y ~ x + z + w"], table)
    expected = sum(w * smf.ols(m, table).fit().fittedvalues for m, w in found.weights.items())
    np.testing.assert_allclose(found.predict(table), expected)


def test_the_same_values_in_another_order_are_not_the_same_response(table):
    table = table.assign(first=table.x.rank(), second=table.z.rank(), odd=table.site % 2)
    with pytest.raises(gf.GoodfitError, match="same column on its left"):
        gf.compare(["first ~ a", "second ~ a"], table)
    for other in ("odd ~ x", "odd ~ z"):
        with pytest.raises(gf.GoodfitError, match="observations differ"):
            gf.compare([gf.fit("odd ~ x", table[:60]), gf.fit(other, table[60:])])
    shuffled = table.sample(frac=1, random_state=0).reset_index(drop=True)
    assert gf.compare([gf.fit("y ~ x", table), gf.fit("y ~ x + z", shuffled)]).best == "y ~ x + z"


def test_nested_tests_use_the_robust_errors(table):
    small, large = "y ~ x", "y ~ x + z + w"
    theirs = smf.wls(large, table, weights=table.t + 1).fit(
        cov_type="cluster", cov_kwds={"groups": table.site}, use_t=True
    )
    expected = theirs.f_test("z = 0, w = 0")
    fits = [gf.fit(model, table, weights="t + 1", cluster="site") for model in (small, large)]
    (test,) = gf.compare(fits).f_tests
    assert (test.f, test.p_value) == pytest.approx(
        (expected.fvalue, expected.pvalue), rel=1e-8, abs=0
    )
