"""Each library curve against the same formula written out in NumPy."""

import numpy as np
import pytest
from numpy import exp, log, pi, sin
from oracles import codes
from scipy.optimize import brentq, curve_fit

import goodfit as gf
from goodfit.models.library import LIBRARY

DOSES, TIMES = np.append(0, np.geomspace(0.02, 200, 39)), np.linspace(0, 10, 80)
CURVES = {
    "michaelis_menten": (DOSES, lambda x, v, k: v * x / (k + x), (9, 2)),
    "substrate_inhibition": (DOSES, lambda x, v, k, i: v * x / (k + x + x * x / i), (9, 1, 30)),
    "hill": (DOSES, lambda x, v, k, n: v * x**n / (k**n + x**n), (9, 2, 1.7)),
    "logistic3": (DOSES[1:], lambda x, t, k, n: t / (1 + (k / x) ** n), (9, 2, -1.3)),
    "logistic4": (DOSES[1:], lambda x, b, t, k, n: b + (t - b) / (1 + (k / x) ** n), (1, 9, 2, -1.3)),
    "logistic5": (
        DOSES[1:],
        lambda x, b, t, k, n, s: b + (t - b) / (1 + (2 ** (1 / s) - 1) * (k / x) ** n) ** s,
        (1, 9, 2, 2, 0.4),
    ),
    "logistic_growth": (TIMES, lambda x, c, r, m: c / (1 + exp(-r * (x - m))), (9, 1.2, 4)),
    "gompertz": (TIMES, lambda x, c, r, m: c * exp(-exp(-r * (x - m))), (9, 0.9, 3)),
    "weibull": (TIMES, lambda x, a, b, s, k: b + (a - b) * exp(-((x / s) ** k)), (1, 9, 4, 2.2)),
    "exponential_growth": (TIMES, lambda x, a, r: a * exp(r * x), (0.5, 0.3)),
    "exponential_decay": (TIMES, lambda x, a, r: a * exp(-r * x), (9, 0.5)),
    "exponential_rise": (TIMES, lambda x, a, r: a * (1 - exp(-r * x)), (9, 0.5)),
    "biexponential": (TIMES, lambda x, a, k, b, m: a * exp(-k * x) + b * exp(-m * x), (6, 3, 3, 0.3)),
    "power": (TIMES, lambda x, a, b: a * x**b, (2, 0.6)),
    "gaussian": (TIMES, lambda x, h, c, s: h * exp(-((x - c) ** 2) / (2 * s * s)), (-9, 6, 0.7)),
    "lorentzian": (TIMES, lambda x, h, c, g: h * g * g / (g * g + (x - c) ** 2), (9, 3, 0.5)),
    "damped_sine": (TIMES, lambda x, a, f, d, p: a * exp(-d * x) * sin(2 * pi * f * x + p), (9, 0.8, 0.2, -2)),
}  # fmt: skip


def noisy(y, seed=0):
    return y + np.random.default_rng(seed).normal(0, 0.05, len(y))


@pytest.mark.parametrize("unit", [1e-6, 1, 1e5])
@pytest.mark.parametrize("name", LIBRARY)
def test_entry_reaches_scipys_minimum_without_a_start(name, unit):
    x, function, truth = CURVES[name]
    y = noisy(function(x, *truth))
    best = curve_fit(function, x, y, truth, xtol=1e-14, ftol=1e-14)[0]
    fit = gf.fit(f"y = {name}(x)", {"x": x * unit, "y": y / unit})
    assert fit.fitted * unit == pytest.approx(function(x, *best), abs=1e-6)
    if unit == 1:
        assert list(fit.params.values()) == pytest.approx(best, rel=1e-5)
    assert not codes(fit) - {"decomposition-fails"}
    assert all(found.low < found.estimate < found.high for found in fit.derived().values())


@pytest.mark.parametrize(
    ("name", "ends"), [("logistic5", ("bottom", "top")), ("weibull", ("initial", "final"))]
)
def test_ec50_is_the_dose_at_half_response(name, ends):
    x, function, truth = CURVES[name]
    fit = gf.fit(f"y = {name}(x)", {"x": x, "y": noisy(function(x, *truth))})
    half = brentq(lambda at: fit.predict([at])[0] - np.mean([fit.params[e] for e in ends]), 0.1, 9)
    ec50 = fit.params["ec50"] if name == "logistic5" else fit.derived()["ec50"].estimate
    assert ec50 == pytest.approx(half)


def test_a_half_life_inherits_the_rates_interval():
    fit = gf.fit("y = exponential_decay(x) + c", {"x": TIMES, "y": noisy(9 * exp(-TIMES) + 2)})
    low, high = fit.intervals()["rate"]
    assert fit.derived()["half_life"][2:] == pytest.approx((log(2) / high, log(2) / low))


@pytest.mark.parametrize(
    "start", [None, {"center_1": 7, "center_2": 3, "width_1": -1, "width_2": 1}]
)
def test_peaks_add_up_in_one_order(start):
    peak = CURVES["gaussian"][1]
    y = noisy(peak(TIMES, 2, 3, 0.5) + peak(TIMES, 6, 6.5, 0.8) + 1)
    fit = gf.fit("y = gaussian(x) + gaussian(x) + c", {"x": TIMES, "y": y}, start=start)
    assert list(fit.params.values()) == pytest.approx([2, 3, 0.5, 6, 6.5, 0.8, 1], rel=0.04)
    assert fit.derived()["fwhm_2"].estimate == pytest.approx(
        2.3548 * fit.params["width_2"], rel=1e-4
    )


def test_a_midpoint_beyond_the_doses():
    x = np.geomspace(0.01, 1, 30)
    fit = gf.fit("y = logistic4(x, bottom=0, top=100)", {"x": x, "y": noisy(100 / (1 + 4 / x))})
    assert "outside-range" in codes(fit) and fit.rank == 2


def test_log_doses_get_the_mend():
    with pytest.raises(gf.GoodfitError, match=r"logistic4\(10\^x\)"):
        gf.fit("y = logistic4(x)", {"x": np.arange(-9, -3), "y": np.arange(6)})
