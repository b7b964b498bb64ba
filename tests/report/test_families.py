"""What reports and plots say under each family, against the results' own numbers and SciPy."""

import math
import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import goodfit as gf
from goodfit import report
from goodfit.metrics.moments import Variances
from goodfit.report import digits
from goodfit.report.methods import methods
from goodfit.report.plots.catalogue import views_of
from goodfit.report.reproduction import python_call
from goodfit.report.summaries import extras, summarise
from goodfit.report.summaries.detail import Detail
from goodfit.results.score import Score

chance = np.random.default_rng(1)
x = np.tile(np.linspace(0.2, 4, 16), 3)
mu, p, dy = np.exp(0.5 + 0.6 * x), 1 / (1 + np.exp(3 - 1.5 * x)), 0.1 + 0.1 * x
DATA = {
    "x": x,
    "z": chance.normal(size=48),
    "g": np.repeat(list("abc"), 16),
    "t": chance.uniform(1, 2, 48),
    "mu": mu,
    "p": p,
    "dy": dy,
    "count": chance.poisson(mu),
    "over": chance.negative_binomial(2, 2 / (2 + mu)),
    "yes": chance.binomial(1, p),
    "sure": x > 2,
    "dead": chance.binomial(12, p),
    "amount": chance.gamma(8, mu / 8),
    "y": 1 + 2 * x + chance.normal(0, dy),
    "stray": 1 + 2 * x + chance.normal(0, 0.2, 48) + 6 * (np.arange(48) == 7),
}
FAMILIES = {
    "poisson": lambda **k: gf.fit("count ~ x", DATA, family="poisson", **k),
    "offset": lambda **k: gf.fit("count ~ g + offset(log(t))", DATA, family="poisson", **k),
    "origin": lambda **k: gf.fit("count ~ 0 + x", DATA, family="poisson", **k),
    "curve": lambda **k: gf.fit("count = a*exp(k*x)", DATA, family="poisson", **k),
    "theta": lambda **k: gf.fit("over ~ x + z", DATA, family="negative-binomial", **k),
    "yes": lambda **k: gf.fit("yes ~ x", DATA, family="binomial", link="probit", **k),
    "separated": lambda **k: gf.fit("sure ~ x", DATA, family="binomial", **k),
    "trials": lambda **k: gf.fit("dead ~ x", DATA, family="binomial", trials=12, **k),
    "gamma": lambda **k: gf.fit("amount ~ g", DATA, family="gamma", cov="HC3", **k),
    "student": lambda **k: gf.fit("stray ~ x", DATA, family="student-t", **k),
    "score": lambda **k: gf.score("dead", "p", DATA, family="binomial", trials=12, **k),
    "rates": lambda **k: gf.score("amount", "mu", DATA, family="poisson", **k),
    "impossible": lambda **k: gf.score("count", "z", DATA, family="poisson", **k),
    "rivals": lambda **k: gf.compare(
        ["over ~ x", "over ~ 1"], DATA, family=["poisson", "gaussian"], **k
    ),
    "some trials": lambda **k: gf.compare(
        ["dead ~ x"], DATA, family=["binomial", "poisson"], trials=12, **k
    ),
}
LEAST_SQUARES = {
    "sigma": lambda **k: gf.fit("y ~ x", DATA, sigma="dy", **k),
    "link": lambda **k: gf.fit("amount ~ x", DATA, link="log", **k),
    "following": lambda **k: gf.fit("y ~ x", DATA, weights="1/fitted^2", **k),
    "bars": lambda **k: gf.compare(["y ~ x", "y ~ x + z"], DATA, sigma="dy", **k),
}
RESULTS = FAMILIES | LEAST_SQUARES


def words(result):
    return " ".join(repr(result).split())


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize("by", [None, "g"])
@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_has_its_report_its_call_and_its_plots(kind, by):
    result = RESULTS[kind](by=by)
    document = summarise(result, full=True)
    for table in document.tables:
        assert {len(table.numeric), *map(len, table.rows)} == {len(table.header)}
    text = f"{words(result)} {methods(result, 0.95)} {report.html(result)}"
    assert not re.search(r"\binf df|\bnan\b|, inf\b", text)
    assert repr(result).encode("ascii", "ignore") and max(map(len, repr(result).split("\n"))) <= 80
    if kind in FAMILIES:
        assert not re.search(
            "least squares|Gaussian log|adjusted R²|RSS/\\(n|cross term is [-\\d]", text
        )
    namespace = {"data": DATA}
    exec(python_call(result), namespace)
    assert repr(namespace["result"]) == repr(result)
    for name in list(views_of(result)[0])[: 1 if by else 3 : 2]:
        result.plot(name)


def test_known_errors_lead_with_chi2():
    fit = RESULTS["sigma"]()
    chi2 = np.sum((fit.residuals / dy) ** 2)
    document = summarise(fit)
    assert [row[:2] for row in document.tables[0].rows[:3]] == [
        ("χ²", digits.number(chi2)),
        ("reduced χ²", digits.number(chi2 / 46)),
        ("p of χ²", digits.p_value(stats.chi2.sf(chi2, 46))),
    ]
    assert "errors are absolute" in words(fit) and "too good" not in words(fit)
    assert "too good" in words(gf.fit("y ~ x", DATA, sigma="3*dy"))
    assert words(gf.fit("y ~ x", DATA, sigma="dy/3")).count("[chi-square]") == 1
    bars = fit.plot().axes[0].containers[0].lines[2][0].get_segments()
    assert np.ptp(np.array(bars)[:, :, 1], axis=1) == pytest.approx(2 * dy)


def test_the_deviance_is_a_share_only_if_its_cross_term_vanishes():
    canonical, probit = FAMILIES["poisson"](), FAMILIES["yes"]()
    assert f"removes {canonical.r2_deviance:.0%} of the deviance" in words(canonical)
    assert f"χ² = {canonical.null_deviance - canonical.deviance:.3g} on 1 df" in words(canonical)
    assert "not a share, as the cross term" in words(probit)
    rows = dict(row[:2] for row in summarise(probit).tables[0].rows)
    assert next(iter(rows)) == "r2_deviance" and "dispersion" not in rows
    for name in ("r2_mcfadden", "r2_cox_snell", "r2_nagelkerke", "r2_tjur"):
        assert float(rows[name]) == pytest.approx(getattr(probit, name), abs=1e-4)
    assert float(rows["cross term"]) == pytest.approx(probit.deviance_cross_term, rel=1e-3)


def test_plots_suit_the_family():
    robust, counted = FAMILIES["student"](), FAMILIES["trials"]()
    figure = robust.plot()
    assert "discounted" in legend(figure)
    assert [x[7], DATA["stray"][7]] in figure.axes[0].collections[1].get_offsets().tolist()
    top, strip = counted.plot().axes
    assert top.get_ylabel() == "dead/12" and strip.get_ylabel().startswith("quantile")
    heights = np.concatenate([band.get_paths()[0].vertices[:, 1] for band in top.collections[1:]])
    assert 0 <= heights.min() < heights.max() <= 1
    assert "binned proportion" in legend(FAMILIES["yes"]().plot())
    assert not {"shares", "intercept", "losses"} & set(views_of(counted)[0])
    assert "qq" not in views_of(FAMILIES["rates"]())[0]


def test_a_mixed_model_names_both_its_r2():
    plain = gf.score("count", "mu", DATA)
    mixed = Score(replace(plain.moments, variances=Variances(1, 2, 1)), plain.spec)
    assert "r2_marginal 0.2500" in words(mixed) and "r2_conditional 0.7500" in words(mixed)
    assert "Nakagawa" in methods(mixed, 0.95)


@pytest.mark.parametrize(
    ("numbers", "texts"),
    [
        ((1059, 11348, 41.08, math.inf), ("1059", "41", "inf")),
        ((0.3, 50, 0.0012, math.inf), ("0.30", "0.0012", "inf")),
        ((10.2, 5, 0.004, 20.4), ("10.2", "0.0040", "20.4")),
        ((2021.34, 90, 2021.1, 9000), ("2021.34", "2021.10", "9000.00")),
        ((0.001, 5, -10, 10), ("0.0", "-10.0", "10.0")),
    ],
)
def test_no_limit_is_rounded_across_its_own_size(numbers, texts):
    assert digits.with_limits(*numbers) == texts
    columns = dict(zip(("estimate", "std_error", "low", "high"), np.c_[list(numbers)], strict=True))
    assert report.markdown(columns).endswith(f"| {texts[1]} | {texts[2]} |\n")


def test_a_weighted_fit_says_so():
    weighted = gf.fit("y ~ x", DATA, weights="1/x")
    assert "of the weighted variance of y" in words(weighted)
    assert "weighted squared error" in words(weighted.cross_validate())
    assert "weighted" not in words(gf.fit("y ~ x", DATA))


def test_the_verdict_on_sharing_agrees_with_its_test():
    few = {"x": np.tile([1.0, 2, 3, 4], 2), "g": np.repeat([0, 1], 4)}
    noise, seen = np.array([1, -1, -1, 1, -1, 1, 1, -1]) / 10, set()
    for gap in np.linspace(0, 0.6, 13):
        data = {**few, "y": (1 + gap * few["g"]) * few["x"] + noise}
        fits = {
            name: gf.fit("y = a + b*x", data, by="g", shared=shared)
            for name, shared in (("shared", ["b"]), ("separate", []))
        }
        result = gf.compare(fits)
        rejected = result.f_tests[0].p_value < 0.05
        seen.add((rejected, result.best))
        for sentence in (extras.shared_or_separate(result, Detail())[0], words(result)):
            if rejected:
                assert "data cannot" not in sentence and "data favour shared" not in sentence
            if rejected and result.best == "shared":
                assert "the F test favours 'separate'" in sentence
    assert (True, "shared") in seen
