"""Names and derived quantities mean what a reader takes them to mean."""

import numpy as np
import pytest

import goodfit as gf

X = np.linspace(0.5, 10, 20)
NOISE = np.random.default_rng(0).normal(0, 0.01, 20)
DECAY = {"x": X, "y": 3 * np.exp(-0.4 * X) + NOISE}


def doubts(fit):
    return [finding.message for finding in fit.findings if finding.code == "ambiguous-name"]


def test_a_word_beside_a_similar_column_is_a_parameter():
    fit = gf.fit("y = a*exp(-rate*x)", {**DECAY, "date": X})
    assert fit.params["rate"] == pytest.approx(0.4, rel=0.02) and not doubts(fit)


def test_an_abbreviated_column_is_named():
    data = {**DECAY, "temperature": X[::-1]}
    assert "'temperature'" in doubts(gf.fit("y = a*exp(-k*x) + temp", data))[0]
    assert not doubts(gf.fit("y = a*exp(-k*x) + temp", data, start={"temp": 0}))
    assert not doubts(gf.fit("y = a*exp(-k*x) + temp", data, weights="temperature"))
    with pytest.raises(gf.GoodfitError, match="Did you mean 'temperature'"):
        gf.fit("y = a*exp(-k/temp)", data)


@pytest.mark.parametrize("power", ["^", "**"])
def test_e_to_a_power_points_to_exp(power):
    with pytest.raises(gf.GoodfitError, match="write exp"):
        gf.fit(f"y = a*e{power}(-k*x)", DECAY)
    assert "e" in gf.fit(f"y = a*e{power}b/(e{power}b + x{power}b)", DECAY).params


def test_a_column_as_an_exponent_is_named():
    data = {**DECAY, "n": np.full(20, 3)}
    assert "column 'n'" in doubts(gf.fit("y = V*K^n/(K^n + x^n)", data))[0]
    assert not doubts(gf.fit("y = a*b^x", data))


@pytest.mark.parametrize("option", ["x", "y"])
def test_a_model_string_refuses_the_columns_of_a_function(option):
    with pytest.raises(gf.GoodfitError, match="names its own"):
        gf.fit("y ~ x", DECAY, **{option: "zzz"})


@pytest.mark.parametrize("hill", [2, -2])
def test_ec90_is_nine_tenths_of_the_way_from_zero_dose(hill):
    fit = gf.fit("y = hill(x)", {"x": X, "y": 10 / (1 + (2 / X) ** hill)})
    assert fit.derived()["ec90"][0] == pytest.approx(6)


@pytest.mark.parametrize(("rate", "first"), [(1, 0), (-1, 10)])
def test_the_lag_ends_where_the_steepest_tangent_leaves_the_first_plateau(rate, first):
    fit = gf.fit("y = gompertz(x)", {"x": X, "y": 10 * np.exp(-np.exp(-rate * (X - 5)))})
    assert 10 / np.e * (1 + rate * (fit.derived()["lag"][0] - 5)) == pytest.approx(first, abs=1e-6)


def test_a_corrected_p_value_says_so():
    x, z, e = np.random.default_rng(1).normal(size=(3, 95))
    checks = gf.fit("y ~ x + z", {"x": x, "z": z, "y": x + z + e}).diagnose().checks
    for check in checks:
        if check.name in ("curvature", "unequal-variance", "outlier"):
            assert "corrected for" in check.detail
