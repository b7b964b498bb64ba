"""Curve fits: units, bounds, Python functions and honest status."""

import math
import pickle

import numpy as np
import polars as pl
import pytest
from oracles import D, codes
from samples import MM, PUROMYCIN, saturation
from scipy.optimize import curve_fit

import goodfit as gf

DOSES = np.repeat(np.geomspace(0.01, 100, 12), 2)


def test_puromycin():
    fit = gf.fit(MM, PUROMYCIN)
    assert fit.params == pytest.approx({"Vm": 212.68, "K": 0.06412}, rel=5e-5)
    assert (round(fit.r2, 3), round(fit.ess_ratio, 3)) == (0.961, 1.058)
    assert codes(fit) == {"decomposition-fails"} and fit.predictors == ("conc",)


@pytest.mark.parametrize("bounds", [None, {"K": (0, None), "Vm": (0, None)}])
@pytest.mark.parametrize(
    ("x_unit", "y_unit"), [(1e-9, 1), (1, 1e-12), (1e200, 1), (1e-200, 1), (1, 1e200), (1, 1e-200)]
)
def test_units_change_nothing_else(x_unit, y_unit, bounds):
    plain = gf.fit(MM, PUROMYCIN)
    data = {"conc": PUROMYCIN["conc"] * x_unit, "rate": PUROMYCIN["rate"] * y_unit}
    fit = gf.fit(MM, data, bounds=bounds)
    for name, unit in (("Vm", y_unit), ("K", x_unit)):
        assert fit.params[name] / unit == pytest.approx(plain.params[name], rel=1e-9)
        assert fit.std_errors[name] / unit == pytest.approx(plain.std_errors[name], rel=1e-9)
        assert np.divide(fit.intervals()[name], unit) == pytest.approx(plain.intervals()[name])
    assert fit.r2 == pytest.approx(plain.r2, rel=1e-12, abs=0)


@pytest.mark.parametrize("model", ["y = a + b*x", "y = logistic4(x)", "y = a*exp(-k*x) - c"])
def test_an_offset_in_y_changes_only_the_constant(model):
    y = np.round(80 / (1 + 1 / DOSES) + 3 * np.sin(np.arange(24)))
    plain, lifted = (gf.fit(model, {"x": DOSES, "y": y + offset}) for offset in (0, 1e15))
    assert (lifted.rss, lifted.r2) == pytest.approx((plain.rss, plain.r2), rel=1e-12, abs=0)
    assert lifted.std_errors == pytest.approx(plain.std_errors, rel=1e-8)
    assert lifted.fitted - 1e15 == pytest.approx(plain.fitted, abs=0.5)


def test_a_product_of_parameters():
    fit = gf.fit("y = a*b*x", D)
    assert fit.rank == 1 and fit.params["a"] * fit.params["b"] == pytest.approx(76 / 55)
    assert [f.evidence["parameters"] for f in fit.findings if f.code == "not-identifiable"] == [
        ["a", "b"]
    ]
    assert np.isnan(list(fit.std_errors.values())).all()
    assert fit.intervals()["a"] == (-math.inf, math.inf)
    assert fit.aic == pytest.approx(gf.fit("y ~ 0 + x", D).aic)


def test_a_collapsed_sigmoid_keeps_its_rank():
    y = np.where(DOSES > 1, 10, 0) + np.tile([0.1, -0.1], 12)
    fit = gf.fit("y = logistic4(x)", {"x": DOSES, "y": y})
    assert fit.rank == 4 and {"not-identifiable", "not-converged"} & codes(fit)


def test_a_fit_that_fails_has_no_numbers():
    fit = gf.fit("y = sqrt(-1 - a^2*x)", D, start={"a": 3})
    assert not fit.converged and "not-converged" in codes(fit)
    assert np.isnan([fit.params["a"], fit.r2, fit.aic, fit.tss, *fit.predict([1])]).all()


@pytest.mark.parametrize(
    "model",
    [
        "y = b + t*x^h/(k^h + x^h)",
        "y = b + t/(1 + (k/x)^h)",
        "y = b + t/(1 + exp(h*(log(k) - log(x))))",
    ],
)
@pytest.mark.parametrize("hill", [0.6, 2.0])
def test_exact_data_with_a_zero_dose(model, hill):
    x = np.append(0, DOSES)
    fit = gf.fit(model, {"x": x, "y": 3 + 7 * x**hill / (2**hill + x**hill)})
    assert fit.params == pytest.approx({"b": 3, "t": 7, "h": hill, "k": 2}, rel=1e-11)
    assert codes(fit) == {"exact-fit"}


def test_fixed_and_bounded_parameters_agree_with_scipy():
    x, y = PUROMYCIN["conc"], PUROMYCIN["rate"]
    (K,), ((variance,),) = curve_fit(
        lambda x, K: saturation(x, 200, K), x, y, [0.1], xtol=1e-14, ftol=1e-14
    )
    fixed = gf.fit(MM, PUROMYCIN, fixed={"Vm": 200})
    assert (fixed.params["K"], fixed.std_errors["K"]) == pytest.approx((K, variance**0.5), rel=1e-6)
    assert (fixed.rank, fixed.fixed) == (1, ("Vm",)) and "at-bound" not in codes(fixed)
    bounded = gf.fit(MM, PUROMYCIN, bounds={"Vm": (None, 200)})
    assert bounded.params == pytest.approx({"Vm": 200, "K": K}, rel=1e-6) and bounded.rank == 2
    assert "at-bound" in codes(bounded) and bounded.intervals()["Vm"][1] == 200


def opaque(conc, Vm, K):
    return np.array([Vm * c / (K + c) for c in conc])


@pytest.mark.parametrize("function", [saturation, opaque])
@pytest.mark.parametrize("unit", [1, 1e-9])
def test_a_python_function(function, unit):
    data = {"conc": PUROMYCIN["conc"] * unit, "rate": PUROMYCIN["rate"]}
    fit, typed = gf.fit(function, data), gf.fit(MM, data)
    assert fit.params == pytest.approx(typed.params, rel=1e-7, abs=0)
    assert fit.std_errors == pytest.approx(typed.std_errors, rel=1e-6, abs=0)
    assert pickle.loads(pickle.dumps(fit)).predict([unit]) == pytest.approx(typed.predict([unit]))
    assert gf.fit(function, tuple(data.values())).aic == pytest.approx(typed.aic)


def test_a_function_of_two_predictors():
    x = np.random.default_rng(0).uniform(1, 3, (2, 30))
    fit = gf.fit(lambda x, a, b: a * x[0] ** b / x[1], (x, 2 * x[0] ** 1.5 / x[1]))
    assert fit.params == pytest.approx({"a": 2, "b": 1.5})


def wells(signal, count, seed):
    noise = np.random.default_rng(seed).normal(0, 5, count * len(DOSES))
    return {
        "x": np.tile(DOSES, count),
        "well": np.repeat(np.arange(count), 24),
        "y": np.tile(signal, count) + noise,
    }


def test_noise_has_no_effect_and_no_ec50():
    table = gf.fit("y = logistic4(x)", wells(DOSES * 0 + 50, 384, 1), by="well").table()
    flat = table.filter(pl.col("findings").str.contains("no-effect"))
    assert len(flat) >= 0.9 * 384 and flat["param_ec50"].is_nan().all()


def test_clear_curves_have_an_effect():
    table = gf.fit("y = logistic4(x)", wells(50 / (1 + 1 / DOSES), 384, 2), by="well").table()
    assert table["findings"].str.contains("no-effect|not-").mean() <= 0.01


@pytest.mark.parametrize("n", [9000, 120_000])
def test_many_rows_agree_with_scipy(n):
    rng = np.random.default_rng(n)
    x = rng.uniform(0, 2, n)
    y = saturation(x, 200, 0.1) + rng.normal(0, 30, n)
    fit = gf.fit(MM, {"conc": x, "rate": y})
    best, covariance = curve_fit(saturation, x, y, [200, 0.1], xtol=1e-14, ftol=1e-14)
    assert list(fit.params.values()) == pytest.approx(best, rel=1e-7)
    assert fit.covariance == pytest.approx(covariance, rel=1e-5)
    assert fit.intervals()["K"] == pytest.approx(fit.intervals(method="wald")["K"], rel=2e-3)


def test_shared_parameters_equal_one_joint_equation(reference):
    data = pl.read_csv(reference / "r/Puromycin.csv").with_columns(t=pl.col("state") == "treated")
    joint = gf.fit("rate = (a*t + b*(1 - t))*conc/(K + conc)", data)
    shared, separate = gf.fit(MM, data, by="state", shared="K"), gf.fit(MM, data, by="state")
    for state, name in (("treated", "a"), ("untreated", "b")):
        for kind in ("params", "std_errors"):
            expected = {"Vm": getattr(joint, kind)[name], "K": getattr(joint, kind)["K"]}
            assert getattr(shared[state], kind) == pytest.approx(expected, rel=1e-8)
    assert shared.overall.aic == pytest.approx(joint.aic)
    (test,) = gf.compare([separate, shared]).f_tests
    assert test.f == pytest.approx((joint.rss - separate.rss.sum()) / (separate.rss.sum() / 19))


def centred(x, a, b):
    return a + b * (x - x.mean())


def accumulated(x, a, k):
    return a * np.cumsum(np.exp(-k * x))


@pytest.mark.parametrize(
    ("function", "n"), [(centred, 40_000), (accumulated, 40), (accumulated, 6000)]
)
def test_a_function_of_all_of_x_gets_all_of_it(function, n):
    x = np.linspace(0, 10, n)
    y = function(x, 2, 0.5) + np.random.default_rng(0).normal(0, 0.01, n)
    best, covariance = curve_fit(function, x, y, [2, 0.5], xtol=1e-14, ftol=1e-14)
    twice = {"x": np.tile(x, 2), "y": np.tile(y, 2), "g": np.repeat([0, 1], n)}
    start = dict(zip(gf.fit(function, (x[:9], y[:9])).params, (1.9, 0.45), strict=True))
    for fit in (
        gf.fit(function, (x, y), start=start),
        gf.fit(function, twice, by="g", start=start)[1],
    ):
        assert list(fit.params.values()) == pytest.approx(best, rel=1e-7)
        assert fit.covariance == pytest.approx(covariance, rel=1e-4, abs=1e-15)
        assert fit.rss == pytest.approx(np.sum((y - function(x, *best)) ** 2))
        assert fit.leverage.sum() == pytest.approx(2) and not fit.diagnose().findings[1:]
    assert fit.cross_validate(3).rmse < 0.02 and fit.plot().axes
    assert fit.predict(x) == pytest.approx(function(x, *best), rel=1e-6, abs=1e-6)
    for elsewhere in (fit.invert, fit.predict):
        with pytest.raises(gf.GoodfitError, match="depends on the others"):
            elsewhere([1])


def test_no_inhibition_leaves_its_constant_undetermined():
    x = np.geomspace(0.1, 20, 12)
    for seed in range(12):
        data = {"x": x, "y": x / (1.2 + x) + np.random.default_rng(seed).normal(0, 0.02, 12)}
        plain, wider = gf.compare(
            ["y = michaelis_menten(x)", "y = substrate_inhibition(x)"], data
        ).fits.values()
        assert wider.rss <= plain.rss * (1 + 1e-9)
        assert wider.params["Ki"] < 1e6 or "not-identifiable" in codes(wider)


def test_a_decay_that_grows_says_so():
    rising = {"x": [1, 2, 3, 4, 5], "y": [1, 2.1, 3.9, 8.2, 16]}
    assert "reversed" in codes(gf.fit("y = exponential_decay(x)", rising))
    assert "reversed" not in codes(gf.fit("y = exponential_growth(x)", rising))
