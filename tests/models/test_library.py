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


FALLING = np.repeat([0, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30], 3)
SIGNAL = 8 + 92 / (1 + (FALLING / 0.3) ** 1.2) + np.random.default_rng(0).normal(0, 3, 30)


@pytest.mark.parametrize("name", ["logistic4", "logistic5"])
@pytest.mark.parametrize("bounds", [{"bottom": (15, None)}, {"top": (None, 90)}])
def test_the_plateaus_cannot_swap_names_to_escape_a_bound(name, bounds):
    fit = gf.fit(f"y = {name}(x)", {"x": FALLING, "y": SIGNAL}, bounds=bounds)
    low, high = sorted([fit.params["bottom"], fit.params["top"]])
    assert "at-bound" in codes(fit) and (low == 15 if "bottom" in bounds else high == 90)
    assert name == "logistic5" or (fit.params["bottom"] == low and fit.params["hill"] < 0)


def test_a_span_is_open_where_a_plateau_is():
    fit = gf.fit("y = logistic4(x)", {"x": FALLING[:15], "y": SIGNAL[:15]})
    assert fit.intervals()["bottom"][0] == -np.inf and fit.derived()["span"].high == np.inf


@pytest.mark.parametrize("origin", [2000, 18_000, 1.7e9])
@pytest.mark.parametrize("model", ["exponential_growth(t)", "a*exp(k*t) + c"])
def test_the_range_of_float64_is_not_a_minimum(model, origin):
    data = {"t": origin + np.arange(20.0), "y": 5 * exp(0.5 * np.arange(20))}
    fit = gf.fit(f"y = {model}", data)
    # With a free constant, timestamps leave only the straight line that is the limit at rate 0.
    assert not fit.converged or (
        "+ c" in model and origin > 1e9 and "not-identifiable" in codes(fit)
    )
    assert np.isnan(list(fit.std_errors.values())).all()
    assert any("from its start" in str(f) or "from their start" in str(f) for f in fit.findings)
    mended = gf.fit(f"y = {model.replace('t)', f'(t - {origin}))')}", data)
    assert list(mended.params.values())[:2] == pytest.approx([5, 0.5])


@pytest.mark.parametrize("shared", ["top", "hill", "bottom"])
def test_an_inactive_compound_does_not_spoil_shared_parameters(shared):
    signal = np.concatenate([8 + 92 / (1 + FALLING / ec50) for ec50 in (0.3, 5, np.inf)])
    for seed in range(20):
        y = signal + np.random.default_rng(seed).normal(0, 3, 90)
        data = {"c": np.repeat(list("ABZ"), 30), "x": np.tile(FALLING, 3), "y": y}
        fits = gf.fit("y = logistic4(x)", data, by="c", shared=shared)
        assert fits["A"].params["ec50"] == pytest.approx(0.3, rel=0.3), seed


def test_a_narrow_peak_among_many_rows():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 100, 60_000)
    y = CURVES["gaussian"][1](x, 3, 37, 0.05) + rng.normal(size=len(x))
    assert gf.fit("y = gaussian(x) + c", {"x": x, "y": y}).params["center"] == pytest.approx(
        37, abs=0.02
    )


def test_a_tie_goes_to_the_model_with_fewer_parameters():
    control = {"x": [0] * 4, "y": [101, 97, 104, 99]}
    assert gf.compare(["y = logistic4(x)", "y ~ 1"], control).best == "y ~ 1"
