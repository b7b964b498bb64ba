"""The search for start values: hopeless starts, narrow peaks and aliases."""

import numpy as np
import pytest
from oracles import codes
from samples import MM, PUROMYCIN
from scipy import special
from scipy.optimize import curve_fit

import goodfit as gf
from goodfit.models.tracing import trace


@pytest.mark.parametrize("start", [{"Vm": 1, "K": -0.3}, {"Vm": 1e9, "K": 1e30}, {"K": -0.06}])
def test_a_hopeless_start_falls_back_on_the_search(start):
    fit = gf.fit(MM, PUROMYCIN, start=start)
    assert fit.params["K"] == pytest.approx(0.06412, rel=1e-4) and "start-replaced" in codes(fit)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("with_start", [False, True])
def test_a_peak_narrower_than_a_sample_is_kept(seed, with_start):
    x = np.linspace(0, 1000, 6000)
    truth = np.exp(-(((x - 300) / 30) ** 2) / 2) + 2 * np.exp(-(((x - 700) / 0.15) ** 2) / 2)
    noise = np.random.default_rng(seed).normal(0, 0.02, len(x))
    start = {"center_1": 300, "width_1": 30, "center_2": 700, "width_2": 0.15} if with_start else {}
    fit = gf.fit("y = gaussian(x) + gaussian(x) + c", {"x": x, "y": truth + noise}, start=start)
    assert fit.rss <= noise @ noise and "start-replaced" not in codes(fit)


def test_every_one_of_many_groups_finds_its_peak():
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 100)
    noise = rng.normal(0, 0.05, (200, 100))
    y = np.exp(-(((x - rng.uniform(1, 9, (200, 1))) / 0.15) ** 2) / 2) + 0.2 * x + noise
    data = {"x": np.tile(x, 200), "y": y.ravel(), "well": np.repeat(range(200), 100)}
    fits = gf.fit("y = a*exp(-((x - m)/s)^2/2) + c + d*x", data, by="well")
    assert (fits.rss <= np.square(noise).sum(axis=1)).all()


@pytest.mark.parametrize("seed", range(6))
def test_a_sine_at_uneven_times_comes_out_in_one_form(seed):
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 100, 80)
    y = np.sin(5 * x - 2) + rng.normal(0, 0.1, 80)
    best = curve_fit(lambda x, a, w, p, c: a * np.sin(w * x + p) + c, x, y, [1, 5, -2, 0])[0]
    fit = gf.fit("y = a*sin(w*x + p) + c", {"x": x, "y": y})
    assert list(fit.params.values()) == pytest.approx(best, abs=1e-5)


@pytest.mark.parametrize(
    "model", ["y = a*sin(w*x + p) + c", "y = a*cos(2*pi*x/T + p) + c", "y = damped_sine(x) + c"]
)
def test_rounded_times_do_not_choose_an_alias(model):
    x, between = np.round(np.arange(30) / 3, 6), np.array([0.5, 1.5])
    for seed in range(8):
        y = 2 * np.sin(1.3 * x + 1) + np.random.default_rng(seed).normal(0, 0.3, 30)
        found = gf.fit(model, {"x": x, "y": y}).predict(between)
        assert found == pytest.approx(2 * np.sin(1.3 * between + 1), abs=0.6)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, a, b: np.where(x > b, 0, a * (1 - x / b) ** 1.5),
        lambda x, a, b: np.where((x > 100) & (x <= b), a * (x - 100) * (b - x), 0),
        lambda x, a, b: np.clip(a * x, None, b),
        lambda x, a, b: a * special.expit((x - b) / 30),
        lambda x, a, b: a * special.ndtr(np.log(x / b)),
        lambda x, a, b: np.logaddexp(a * x / 100, b / 100) * np.heaviside(x - 50, 0.5),
    ],
)
def test_branches_and_special_functions_are_recorded(function):
    x, form = np.linspace(1, 900, 50), trace(function, ("x",), ("a", "b"))
    with np.errstate(all="ignore"):
        y = function(x, 2.0, 600.0)
    assert not form.is_opaque
    assert form.evaluate({"x": x}, [2.0, 600.0], 50)[0] == pytest.approx(y, rel=1e-12)
    assert list(gf.fit(function, (x, y)).params.values()) == pytest.approx([2, 600])


def test_a_black_box_needs_no_start():
    def line(x, area, center, sigma, gamma, c):
        return area * special.voigt_profile(x - center, sigma, gamma) + c

    x, noise = np.linspace(655.5, 657, 60), np.random.default_rng(0).normal(0, 10, 60)
    assert gf.fit(line, (x, line(x, 300, 656.3, 0.05, 0.04, 20) + noise)).rss <= noise @ noise
