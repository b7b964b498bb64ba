"""Intervals, bands and predictions of curves."""

import math

import numpy as np
import pytest
from oracles import D
from samples import MM, PUROMYCIN, saturation
from scipy import stats
from scipy.optimize import curve_fit

import goodfit as gf


def test_an_interval_is_open_where_the_data_set_no_limit():
    x = np.arange(1.0, 9)
    y = saturation(x, 100, 60) + np.array([3, -2, 1, -4, 4, -1, -3, 2]) / 10
    fit = gf.fit("y = Vm*x/(K + x)", {"x": x, "y": y}, weights=1 / x**3, start={"K": 60})
    low, high = fit.intervals(0.999)["K"]
    assert 0 < low < 60 and high == math.inf


def test_bands_and_inverse_by_the_delta_method():
    fit, x = gf.fit(MM, PUROMYCIN), np.array([0.05, 0.5])
    (Vm, K), covariance = curve_fit(
        saturation, *PUROMYCIN.values(), [200, 0.1], xtol=1e-14, ftol=1e-14
    )
    slopes = np.array([x / (K + x), -Vm * x / (K + x) ** 2])
    error = np.sqrt(np.einsum("in,ij,jn->n", slopes, covariance, slopes))
    bands = fit.bands(x)
    half = stats.t.ppf(0.975, 10) * np.hypot(error, fit.sigma)
    assert bands["std_error"].to_numpy() == pytest.approx(error, rel=1e-5)
    assert bands["prediction_high"].to_numpy() == pytest.approx(
        saturation(x, Vm, K) + half, rel=1e-6
    )
    assert fit.correlation[0, 1] == pytest.approx(0.7651, abs=1e-4)
    inverse = fit.invert([100, 200])
    assert inverse["x"].to_numpy() == pytest.approx(
        [K * y / (Vm - y) for y in (100, 200)], rel=1e-6
    )
    assert fit.bands([inverse["low"][0]])["prediction_high"][0] == pytest.approx(100)
    assert inverse["high"][1] == math.inf
    assert fit.invert([250])["status"][0] == "not reached"


def test_redundant_parameters_predict_only_where_they_stay_redundant():
    fit = gf.fit("y = a*x + b*z", {**D, "z": 2 * np.array(D["x"])})
    with pytest.warns(RuntimeWarning, match="aliased"):
        found = fit.predict({"x": [1, 1], "z": [2, 5]})
    assert found == pytest.approx([76 / 55, math.nan], nan_ok=True)
    assert gf.fit("y = a*b*x", D).predict([10]) == pytest.approx([760 / 55])
