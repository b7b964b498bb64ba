"""The origin of x does not matter. The oracle is the same fit with x counted from its start."""

import numpy as np
import pytest
from oracles import codes

import goodfit as gf

U = np.linspace(0, 1, 40)
NOISE = np.random.default_rng(0).normal(0, 0.03, 40)
DECAY, STEP = 3 * np.exp(-2 * U) + 1, 4 / (1 + np.exp(5 - 10 * U))
CASES = [
    ("a*exp(k*t) + c", "k", 1.7e9, 3e7, DECAY),
    ("a*exp(k*t) + c", "k", 1.7e9, 6e6, DECAY),
    ("a*2^(-t/half) + c", "half", 2000, 20, DECAY),
    ("exp(a + k*t) + c", "k", 1.7e9, 3600, DECAY),
    ("exponential_growth(t)", "rate", 19_700, 90, np.exp(2 * U)),
    ("top/(1 + exp(r*mid)*exp(-r*t))", "r", 1980, 40, STEP),
    ("top/(1 + b*exp(-r*t))", "r", 1980, 40, STEP),
    ("top/(1 + exp(a - r*t))", "r", 1.7e9, 86_400, STEP),
    ("c + h*min(max((t - t0)/w, 0), 1)", "h", 1.7e9, 1e5, np.clip(10 * U - 5, 0, 1)),
    ("a*sin(w*t + p) + c", "w", 2_459_000, 30, np.sin(20 * U + 1)),
]


@pytest.mark.parametrize(("model", "rate", "origin", "span", "y"), CASES)
def test_a_large_offset_changes_nothing(model, rate, origin, span, y):
    near = gf.fit(f"y = {model}", {"t": span * U, "y": y + NOISE})
    far = gf.fit(f"y = {model}", {"t": origin + span * U, "y": y + NOISE})
    assert far.rss == pytest.approx(near.rss, rel=1e-6) and codes(far) == codes(near)
    assert far.params[rate] == pytest.approx(near.params[rate], rel=1e-6)
    assert far.std_errors[rate] == pytest.approx(near.std_errors[rate], rel=1e-5)


def test_the_errors_are_those_of_the_parameters_as_written():
    t = 2000 + 20 * U
    fit = gf.fit("y = a*exp(k*t) + c", {"t": t, "y": DECAY + NOISE})
    a, k, _ = fit.params.values()
    by_log_a = np.column_stack([a * np.exp(k * t), a * t * np.exp(k * t), np.ones(40)])
    errors = fit.sigma * np.linalg.norm(np.linalg.pinv(by_log_a), axis=1) * [a, 1, 1]
    assert list(fit.std_errors.values()) == pytest.approx(errors, rel=1e-6)


@pytest.mark.parametrize("part", ["(t > 2010)", "exp(-(t - 2010)^2)", "max(t - 2010, 0)/9"])
def test_an_equation_that_names_a_year_is_not_moved(part):
    t = 2000 + 20 * U
    known = {"(": t > 2010, "e": np.exp(-((t - 2010) ** 2)), "m": np.maximum(t - 2010, 0) / 9}
    fit = gf.fit(f"y = a*exp(k*t) + c + {part}", {"t": t, "y": DECAY + known[part[0]] + NOISE})
    assert fit.rss < NOISE @ NOISE


def test_a_start_for_the_rate_is_enough():
    data = {"t": 1.7e9 + 3e7 * U, "y": DECAY + NOISE}
    fit = gf.fit("y = a*exp(k*t) + c", data, start={"a": 1, "k": -1e-7, "c": 1})
    assert fit.rss < NOISE @ NOISE and not codes(fit)


def test_dates_groups_starts_and_families():
    days = np.datetime64("2024-01-01") + np.arange(40) * 3
    counts = np.random.default_rng(0).poisson(20 * np.exp(2 * U))
    for options in ({}, {"family": "poisson"}, {"start": {"rate": 0.02}}):
        near = gf.fit("y = exponential_growth(t)", {"t": np.arange(40) * 3, "y": counts}, **options)
        far = gf.fit("y = exponential_growth(t)", {"t": days, "y": counts}, **options)
        assert far.params["rate"] == pytest.approx(near.params["rate"], rel=1e-6)
    t = np.append(1000 + 20 * U, 2000 + 20 * U)
    data = {"t": t, "y": np.tile(DECAY + NOISE, 2), "g": np.repeat([0, 1], 40)}
    for shared in ((), "k"):
        rss = gf.fit("y = a*exp(k*t) + c", data, by="g", shared=shared).rss
        assert rss[0] == pytest.approx(rss[1]) and rss[0] < NOISE @ NOISE


@pytest.mark.parametrize("y", [DECAY, np.exp(2 * U)])
def test_beyond_float64_the_offset_is_named(y):
    fit = gf.fit("y = a*exp(k*t) + c", {"t": 1.7e9 + 3600 * U, "y": y + NOISE})
    message = next(f.message for f in fit.findings if f.code == "not-converged")
    assert "float64" in message and "(t - 1700000000)" in message
    assert "no-effect" not in codes(fit)


@pytest.mark.parametrize("by", [None, "g"])
def test_a_function_gets_the_x_whose_y_is_missing(by):
    t = np.tile(np.arange(8.0), 2 if by else 1)
    y = np.where(t > 0, 5 * np.exp(-0.44 * t), np.nan)
    data = {"t": t, "y": y, "g": np.arange(len(t)) // 8}
    fit = gf.fit(lambda t, k: 5 * np.exp(-k * (t - t[0])), data, x="t", y="y", by=by)
    assert fit.params["k"] == pytest.approx(0.44)
