"""What a family's fit says, and what happens when its advice is followed. All data are simulated."""

import numpy as np
import pytest
from pytest import approx
from scipy import optimize, stats

import goodfit as gf

X = np.arange(40.0)


def found(fit):
    return {f.code: f for f in (*fit.findings, *fit.diagnose().findings)}


@pytest.mark.parametrize("family", ["poisson", "gamma", "student-t", "known errors"])
def test_intervals_cover_and_sound_models_pass(study, family):
    interval, curve, new_row, warned = study.calibration(family, "formula", 24, 120)
    assert min(interval, curve, new_row) > 0.88 and warned < 0.15


@pytest.mark.parametrize("family", ["poisson", "binomial, 10 trials", "known errors"])
def test_a_doubled_variance_is_found(study, family):
    assert study.power(family, 100) >= 0.9


def test_relative_errors_get_weights_that_cover():
    rng, covered = np.random.default_rng(0), []
    a, b = rng.uniform(1, 10, (2, 200))
    for _ in range(40):
        data = {"a": a, "b": b, "y": (a + b) * rng.normal(1, 0.2, 200)}
        bands = gf.fit("y ~ a + b", data, weights="1/fitted^2").band_columns(data)
        covered.append(np.mean((bands["low"] < a + b) & (a + b < bands["high"])))
    assert np.mean(covered) > 0.9
    assert found(gf.fit("y ~ a + b", data))["unequal-variance"].evidence["weights"] == "1/fitted^2"
    biased, honest = (gf.fit("y ~ a + b", data, weights=w) for w in ("1/y^2", "1/fitted^2"))
    assert "1/fitted^2" in found(biased)["weights-from-response"].advice
    assert gf.compare({"biased": biased, "honest": honest}).best == "honest"
    precise = {**data, "y": (a + b) * rng.normal(1, 0.005, 200)}
    assert "weights-from-response" not in found(gf.fit("y ~ a + b", precise, weights="1/y^2"))


def test_a_transform_cannot_win_on_the_zeros():
    rng, x = np.random.default_rng(0), np.linspace(0, 3, 60)
    sets = [{"x": x, "y": rng.poisson(0.2 + x)} for _ in range(20)]
    assert sum(gf.compare(["y ~ x", "log(y + 0.001) ~ 1"], d).best == "y ~ x" for d in sets) >= 19


def test_normal_errors_advise_the_family_that_then_passes():
    rng, x = np.random.default_rng(3), np.linspace(0, 3, 200)
    mu = np.exp(x)
    responses = {
        "poisson": ("y = a*exp(k*x)", rng.poisson(mu)),
        "negative-binomial": ("y = a*exp(k*x)", rng.negative_binomial(2, 2 / (2 + mu))),
        "binomial": ("y ~ x", rng.random(200) < mu / (mu + 4)),
        "student-t": ("y ~ x", x + rng.normal(0, 0.1, 200) + 3 * (np.arange(200) == 77)),
    }
    for family, (model, y) in responses.items():
        findings = found(gf.fit(model, {"x": x, "y": y})).values()
        assert {f.evidence.get("family") for f in findings} - {None} == {family}
        after = found(gf.fit(model, {"x": x, "y": y}, family=family))
        assert all(f.severity == "note" for f in after.values())
    assert after["outlier"].evidence["rows"] == [77]


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_has_no_estimate_but_one_limit(link):
    fit = gf.fit("y ~ x", {"x": X, "y": X > 19}, family="binomial", link=link)
    low, high = fit.intervals()["x"]
    assert "separation" in found(fit) and np.isnan(fit.params["x"]) and 0 < low < high == np.inf


def test_a_level_of_zeros_spoils_only_its_own_coefficient():
    g = np.resize(["a", "b", "c"], 30)
    y = np.random.default_rng(0).poisson(3, 30) * (g != "c")
    fit = gf.fit("y ~ g", {"g": g, "y": y}, family="poisson")
    assert found(fit)["separation"].evidence["parameters"] == ["g[T.c]"]
    assert fit.params["g[T.b]"] == approx(np.log(y[g == "b"].sum() / y[g == "a"].sum()))


def test_an_aliased_column_and_a_far_origin_change_nothing():
    y = np.random.default_rng(0).poisson(np.exp(X / 20))
    plain = gf.fit("y ~ x", {"x": X, "y": y}, family="poisson")
    awkward = gf.fit("y ~ x + z", {"x": X + 1.7e9, "z": 2 * X, "y": y}, family="poisson")
    assert awkward.intervals()["x"] == approx(plain.intervals()["x"])


def test_a_background_of_zero_keeps_an_honest_error():
    y = np.random.default_rng(0).poisson(20 * np.exp(-((X - 20) ** 2) / 18))
    fit = gf.fit("y = a*exp(-(x - c)^2/w) + b", {"x": X, "y": y}, family="poisson")
    assert fit.params["b"] == approx(0, abs=1e-6) and not fit.findings
    assert 0.3 < fit.std_errors["b"] / fit.intervals()["b"][1] < 3
    assert fit.band_columns(X)["low"].min() == 0


def test_counts_with_no_excess_scatter_give_the_poisson_fit():
    data = {"x": X, "y": np.rint(np.exp(1 + X / 20))}
    fit = gf.fit("y ~ x", data, family="negative-binomial")
    assert fit.family_params["theta"] == np.inf and "no-overdispersion" in found(fit)
    assert dict(fit.params) == approx(dict(gf.fit("y ~ x", data, family="poisson").params))


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, -2, 3], {"family": "poisson"}, "row 1 .*cannot be negative"),
        ([1, 2, 3.5], {"family": "poisson"}, "row 2 .*offset"),
        ([1, 2, 0], {"family": "binomial"}, "row 1 .*trials="),
        ([1, 6, 0], {"family": "binomial", "trials": 5}, "5 trials at row 1"),
        ([1, 0, 2], {"family": "gamma"}, "row 1 .*positive"),
        ([1, 2, 3], {"sigma": [1, 0, 1]}, "sigma is not a positive.* at row 1"),
        ([1, 2, 3], {"sigma": 1, "weights": "x"}, "not both"),
        ([1, 2, 3], {"family": "poison"}, "Did you mean 'poisson'"),
        ([1, 2, 3], {"trials": 5}, "family='binomial'"),
        ([1, 2, 3], {"family": "poisson", "link": "logit"}, "below 1"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(gf.GoodfitError, match=message):
        gf.fit("y ~ x", {"x": [1, 2, 3], "y": y}, **options)


def test_a_profile_slides_along_the_end_of_the_range():
    t = np.linspace(0, 10, 40)
    y = np.random.default_rng(0).poisson(8 * np.exp(-0.9 * t))
    fit = gf.fit("y = a*exp(-k*t) + b", {"t": t, "y": y}, family="poisson")

    def least(a):
        def loss(v):
            mu = a * (np.exp(-v[0] * t) - np.exp(-v[0] * 10)) + v[1] ** 2
            return -2 * stats.poisson.logpmf(y, mu).sum()

        return optimize.minimize(loss, [0.9, 0.1], method="Nelder-Mead", tol=1e-8).fun

    rises = [least(end) + 2 * fit.loglik for end in fit.intervals()["a"]]
    assert rises == approx([stats.chi2.ppf(0.95, 1)] * 2, rel=1e-4)
