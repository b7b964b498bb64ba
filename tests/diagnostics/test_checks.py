import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from statsmodels.stats import anova, diagnostic, stattools

import goodfit as gf


def checks(result, order=None):
    return {check.name: check for check in result.diagnose(order).checks}


def findings(result, order=None):
    return {finding.code: finding for finding in result.diagnose(order).findings}


def test_anscombes_quartet(reference):
    path = reference / "r" / "anscombe.csv"
    one, two, three, four = (findings(gf.fit(f"y{i} ~ x{i}", path)) for i in "1234")
    assert (list(one), list(two), list(four)) == ([], ["curvature"], ["influential-point"])
    assert (three["outlier"].evidence["rows"], four["influential-point"].evidence["rows"]) == (
        [4],
        [9],
    )
    assert three["outlier"].evidence["numbering"] == "line"


def test_dnase_lacks_fit_despite_its_r2(reference):
    fit = gf.fit("density = michaelis_menten(conc)", reference / "r" / "DNase_run1.csv")
    assert fit.r2 > 0.998
    assert findings(fit)["lack-of-fit"].evidence["p_value"] == pytest.approx(0.0077, abs=5e-5)


@pytest.mark.parametrize("weighted", [False, True])
def test_statistics_match_statsmodels(table, weighted):
    data = table.assign(x=table.x.round(), w=table.w if weighted else 1.0).sort_values("t")
    ours = checks(gf.fit("y ~ x", data.sort_index(), weights="w"), "t")
    line, cubic, cells = (
        smf.wls(f"y ~ {terms}", data, weights=data.w).fit()
        for terms in ("x", "x + I(x**2) + I(x**3)", "C(x)")
    )
    whitened = smf.ols("I(y*r) ~ 0 + r + I(x*r)", data.assign(r=np.sqrt(data.w))).fit()
    outliers = whitened.outlier_test().abs()
    expected = {
        "lack-of-fit": anova.anova_lm(line, cells).iloc[1][["F", "Pr(>F)"]],
        "curvature": cubic.compare_f_test(line)[:2],
        "outlier": (outliers.student_resid.max(), outliers["bonf(p)"].min()),
        "non-normal": stattools.omni_normtest(line.wresid),
    }
    for name, pair in expected.items():
        assert ours[name][2:4] == pytest.approx(tuple(pair), rel=1e-8), name
    assert ours["autocorrelation"].statistic == pytest.approx(stattools.durbin_watson(line.wresid))
    cooks = whitened.get_influence().cooks_distance[0]
    assert ours["influential-point"].statistic == pytest.approx(cooks.max())


@pytest.mark.parametrize(
    ("column", "power", "weights"),
    [("conc", 1, "1/conc^2"), ("conc", 0.5, "1/conc"), ("dose (mg)", 1, "1/`dose (mg)`^2")],
)
def test_the_suggested_weights_mend_unequal_variance(column, power, weights):
    x = np.repeat(np.geomspace(1, 300, 10), 6)
    y = 3 * x + 0.1 * x**power * np.random.default_rng(2).normal(size=60)
    data, model = pd.DataFrame({column: x, "y": y}), f"y ~ `{column}`"
    found = findings(gf.fit(model, data))["unequal-variance"]
    assert found.evidence["weights"] == weights
    assert weights in found.advice
    assert "unequal-variance" not in findings(gf.fit(model, data, weights=weights))
    assert findings(gf.fit(model, data, cov="HC3"))["unequal-variance"].severity == "note"
    theirs = smf.ols("y ~ x", data.assign(x=x)).fit()
    breusch_pagan = diagnostic.het_breuschpagan(theirs.resid, theirs.model.exog)[0]
    assert found.evidence["breusch_pagan"] == pytest.approx(breusch_pagan)


def test_needless_weights_are_advised_against(table):
    found = findings(gf.fit("y ~ x + z", table, weights="1/x^2"))["unequal-variance"]
    assert "without them" in found.advice


def test_a_bend_in_a_minor_predictor_is_named(table):
    found = findings(gf.fit("y ~ x + z", table.assign(y=table.y + table.z**2)))["curvature"]
    assert found.evidence["along"] == "z"


def test_rows_are_named_by_their_index_after_gaps(table):
    table.index = [f"s{i}" for i in table.index]
    table.loc["s3", "x"] = np.nan
    table.loc[["s7", "s40"], "y"] += 15
    for result in (gf.fit("y ~ x + z", table), gf.score("y", "a", table)):
        assert findings(result)["outlier"].evidence["rows"] == ["s7", "s40"]
        assert "outlier first" in findings(result)["non-normal"].advice


def test_autocorrelation_is_sought_along_the_given_order(table):
    table["y"] += 2 * np.sin(table.t / 8)
    table["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(table.t, "D")
    fit = gf.fit("y ~ x + z", table)
    statuses = [checks(fit, order)["autocorrelation"].status for order in (None, "row", "t", "day")]
    assert statuses == ["not run", "passed", "failed", "failed"]
    with pytest.raises(gf.GoodfitError, match="'days'"):
        fit.diagnose("days")
    with pytest.raises(gf.GoodfitError, match="'t' is missing at row 5"):
        gf.fit("y ~ x", table.assign(t=table.t.drop(5))).diagnose("t")


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: gf.ols([1, 2, 3, 4], [2, 4, 6, 8]), "zero up to rounding"),
        (lambda: gf.ols([1, 2], [2, 5]), "no residual degrees"),
        (lambda: gf.fit("y = sqrt(-x - a^2)", {"x": [1, 2, 3], "y": [1, 2, 4]}), "no fit"),
        (lambda: gf.score([0.1, 0.2, 0.7], [1.1, 1.2, 1.7]), "Every error is the same"),
        (lambda: gf.Sums.of([1, 2, 4], [1, 3, 3]).score(), "only sums"),
        (lambda: gf.score(iter([([1, 2, 4], [1, 3, 3])])), "once"),
    ],
)
def test_checks_that_cannot_run_say_why(make, reason):
    diagnosis = make().diagnose()
    assert diagnosis.findings == ()
    assert [(c.status, reason in c.detail) for c in diagnosis.checks] == [("not run", True)] * 7


@pytest.mark.parametrize("model", ["y ~ 1", "y ~ 0 + x", "y ~ C(g)", "y ~ x*C(g)", "y = a*b*x"])
@pytest.mark.parametrize("n", [3, 4, 6, 9, 20])
def test_small_and_odd_designs_get_a_verdict_or_a_reason(model, n):
    data = {"x": np.arange(n) // 2, "g": np.arange(n) % 2, "y": np.arange(n) ** 2 % 5}
    for check in gf.fit(model, data).diagnose("row").checks:
        assert "nan" not in check.detail
        assert check.status != "passed" or np.isfinite(check.statistic)


def test_huge_data_warn_of_gross_rows_but_not_of_slight_patterns():
    rng, n = np.random.default_rng(3), 300_000
    x, e = rng.uniform(-1, 1, n), rng.standard_t(30, n + 1)
    y = x + 0.15 * x**2 + (e[1:] + 0.04 * e[:-1]) * (1 + 0.05 * x)
    data = {"x": x, "y": y}
    found = checks(gf.fit("y ~ x", data), "row")
    for name in ("curvature", "unequal-variance", "autocorrelation", "non-normal"):
        assert (found[name].status, found[name].p_value < 1e-4) == ("passed", True), name
    y[123_456] += 50
    found = findings(gf.fit("y ~ x", data))
    assert found["outlier"].evidence["rows"] == [123_456]
    assert found["sampled"].evidence["n"] == n


def test_units_and_routes_do_not_matter(table, on_dask):
    def numbers(data, **options):
        fit = gf.fit("y ~ x + z", data, **options)
        return np.array([c[2:4] for c in (fit[0] if options else fit).diagnose("t").checks])

    expected = numbers(table)
    np.testing.assert_allclose(numbers(on_dask(table)), expected, rtol=1e-8)
    np.testing.assert_allclose(numbers(table.assign(g=0), by="g"), expected, rtol=1e-8)
    rescaled = table.assign(y=table.y * 1e-200, x=table.x * 1e100)
    np.testing.assert_allclose(numbers(rescaled), expected, rtol=1e-8)


def test_a_diagnosis_is_a_result(table):
    diagnosis = pickle.loads(pickle.dumps(gf.fit("y ~ x", table).diagnose()))
    assert list(diagnosis.table()) == ["name", "status", "statistic", "p_value", "detail"]
    assert len(json.loads(json.dumps(diagnosis.to_dict(), allow_nan=False))["checks"]) == 7


@pytest.mark.parametrize(
    ("model", "spread"), [("y ~ x + g", "1 + 4*(g == 'b')"), ("y ~ x", "abs(x)")]
)
def test_variance_that_differs_without_a_trend(model, spread):
    found = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        data = pd.DataFrame({"x": rng.uniform(-1, 1, 150), "g": rng.choice(list("abc"), 150)})
        data["y"] = 30 * data.x + data.eval(spread, engine="python") * rng.normal(size=150)
        found += "unequal-variance" in findings(gf.fit(model, data))
    assert found >= 19


def test_many_small_levels_of_one_variance_pass():
    alarms = 0
    for seed in range(40):
        data = {"y": np.random.default_rng(seed).normal(size=600), "g": np.arange(600) // 6}
        alarms += "unequal-variance" in findings(gf.fit("y ~ C(g)", data))
    assert alarms <= 2
