"""An effect allows for the search, and only data that look flat have none."""

import numpy as np
import polars as pl
import pytest

import goodfit as gf
from goodfit.solvers.nonlinear.searches import search_of

SINE = "y = A*sin(2*pi*f*x + p) + c"
DOSES = np.geomspace(0.01, 100, 8).repeat(2)


def codes(fit):
    return {finding.code for finding in fit.findings}


def finding(fit, code):
    return next(finding for finding in fit.findings if finding.code == code)


def noise(seed, n):
    return np.random.default_rng(seed).normal(size=n)


def by_set(x, y):
    return {"x": np.tile(x, len(y)), "y": y.ravel(), "set": np.arange(len(y)).repeat(len(x))}


def flat_share(model, x, y, **options):
    found = gf.fit(model, by_set(x, y), by="set", **options).table()["findings"]
    return np.mean(["no-effect" in (text or "") for text in found])


@pytest.mark.parametrize(
    ("equation", "waves", "peaks", "jumps", "corners"),
    [
        ("a*sin(w*x) + b*cos(w*x) + c*sin(2*w*x)", 1, 0, 0, 0),
        ("a*sin(2*pi*(x - t0)/period)", 1, 0, 0, 0),
        ("a*sin(2*pi*(x - t0)/24)", 0, 0, 0, 0),
        ("gaussian(x) + lorentzian(x)", 0, 2, 0, 0),
        ("a*exp(-(x - m)^2/(2*s^2))", 0, 1, 0, 0),
        ("a*exp(-(log(x/m)/s)^2)", 0, 1, 0, 0),
        ("a/cosh((x - m)/s)", 0, 1, 0, 0),
        ("a*(x - m)^2 + c", 0, 0, 0, 0),
        ("a*(x < k) + b*(x >= k)", 0, 0, 1, 0),
        ("a + b*min(x, k) + c*max(x - k, 0)", 0, 0, 0, 1),
        ("logistic4(x)", 0, 0, 0, 0),
    ],
)
def test_features_are_read_from_the_equation(equation, waves, peaks, jumps, corners):
    fit = gf.fit(f"y = {equation}", {"x": np.arange(1.0, 13), "y": noise(0, 12)})
    search = search_of(fit.solution().mean)
    assert (len(search.waves), *search[1:4]) == (waves, peaks, jumps, corners)


@pytest.mark.parametrize(
    "model",
    [SINE, "y = gaussian(x) + c", "y = a + b*(x > k)", "y = a + b*x + c*max(x - k, 0)"],
)
def test_noise_has_no_effect(model):
    assert flat_share(model, np.linspace(0.1, 10, 40), noise(1, (150, 40))) >= 0.9


@pytest.mark.parametrize("options", [{"family": "poisson"}, {"sigma": 20**0.5}])
def test_noise_has_no_effect_in_other_families(options):
    counts = np.random.default_rng(2).poisson(20, (100, 40))
    assert flat_share(SINE, np.arange(40.0), counts, **options) >= 0.9


def test_a_weak_sine_is_found():
    x = np.linspace(0, 10, 70)
    assert flat_share(SINE, x, 1.3 * np.sin(4.6 * x) + noise(3, (50, 70))) <= 0.1


def test_the_p_value_agrees_with_a_permutation_of_the_periodogram():
    x, rng = np.arange(60.0), np.random.default_rng(4)
    y = 0.55 * np.sin(1.3 * x) + rng.normal(size=60)
    fit = gf.fit(SINE, {"x": x, "y": y})
    angles = np.linspace(0.01, np.pi - 0.01, 600)[:, None] * x
    waves = np.stack([np.sin(angles), np.cos(angles)], axis=-1)
    bases = np.linalg.qr(waves - waves.mean(axis=1, keepdims=True))[0].transpose(0, 2, 1)
    shuffled = rng.permuted(np.tile(y - y.mean(), (3000, 1)), axis=1).T
    best = np.square(bases @ shuffled).sum(axis=1).max(axis=0) / (60 * y.var())
    oracle = np.mean(best >= fit.r2)
    assert 0.005 < oracle < 0.3
    assert fit.solution().effects.p_value[0] == pytest.approx(oracle, rel=0.35)


def test_narrow_bounds_narrow_the_search():
    data = {"x": np.arange(100.0), "y": noise(5, 100)}
    wide, narrow = (
        gf.fit(SINE, data, bounds=bounds).solution().effects.looks[0]
        for bounds in (None, {"f": (0.1, 0.11)})
    )
    assert narrow < 2 < 40 < wide


def test_a_close_fit_of_five_doses_keeps_its_estimates():
    fit = gf.fit("y = logistic4(d)", {"d": [0.01, 0.1, 1, 10, 100], "y": [98, 93, 48, 14, 1]})
    assert "no-effect" not in codes(fit) and finding(fit, "too-few-rows").evidence["df"] == 1
    assert 0.7 < fit.params["ec50"] < 1.4 and "no better than a constant" not in str(fit)


@pytest.mark.parametrize(
    ("model", "level", "expected"),
    [
        ("logistic4(d, top=100, bottom=0)", 0, "outside-range"),
        ("logistic4(d, top=100, bottom=0)", 100, "no-effect"),
        ("logistic4(d, top=100, bottom=0, hill=1)", 100, "outside-range"),
        ("logistic4(d, top=100, bottom=0, hill=1)", 0, "no-effect"),
        ("michaelis_menten(d)", 100, "outside-range"),
        ("logistic4(d)", 0, "no-effect"),
    ],
)
def test_a_full_effect_is_not_called_none(model, level, expected):
    fit = gf.fit(f"y = {model}", {"d": DOSES, "y": level + 3 * noise(6, 16)})
    assert codes(fit) & {"outside-range", "no-effect"} == {expected}
    if expected == "outside-range":
        assert finding(fit, expected).evidence["upper_limit"] == 0.01


@pytest.mark.parametrize("n", [7, 13, 61])
def test_the_wrong_shape_is_not_called_no_effect(n):
    x = np.linspace(-3, 3, n)
    fit = gf.fit("y = a*exp(b*x)", {"x": x, "y": x**2})
    assert "wrong-shape" in codes(fit) and "no-effect" not in codes(fit)
    assert np.isfinite(list(fit.params.values())).all()


def test_groups_get_the_verdicts_that_they_get_alone():
    x = np.linspace(-3, 3, 20)
    y = np.array([5 + 0 * x, 3 + x**2, np.exp(x), 5 + 0 * x]) + 0.1 * noise(7, (4, 20))
    fits = gf.fit("y = exponential_growth(x)", by_set(x, y), by="set")
    for place, text in enumerate(fits.table()["findings"]):
        alone = codes(gf.fit("y = exponential_growth(x)", {"x": x, "y": y[place]}))
        assert alone == codes(fits[place]) == {*filter(None, (text or "").split(", "))}


def test_rows_that_are_streamed_get_the_same_verdict(monkeypatch):
    monkeypatch.setattr("goodfit.data.rows.HELD_CELLS", 10)
    x = np.linspace(-3, 3, 50)
    assert "wrong-shape" in codes(gf.fit("y = a*exp(b*x)", pl.LazyFrame({"x": x, "y": x**2})))


@pytest.mark.parametrize("n", [50, 400_000])
def test_editing_the_arrays_later_changes_nothing(n):
    x = np.linspace(-3, 3, n)
    y = x**2
    fit = gf.fit("y = exponential_growth(x)", {"x": x, "y": y})
    y[:] = 1
    assert "wrong-shape" in codes(fit) and np.isfinite(fit.params["rate"])


def test_a_lead_that_a_search_gains_on_noise_is_not_support():
    x = np.linspace(0, 10, 60)
    models = {"line": "y ~ x", "wave": "y = a + b*x + A*sin(2*pi*f*x + p)"}
    table = gf.compare(models, by_set(x, x + noise(8, (80, 60))), by="set").table()
    pairs = zip(table["best"], table["findings"], strict=True)
    assert np.mean([b == "wave" and "lead-from-search" not in (f or "") for b, f in pairs]) <= 0.1

    tries = (gf.compare(models, {"x": x, "y": x + noise(seed, 60)}) for seed in range(9, 30))
    lucky = next(result for result in tries if result.deltas["line"] > 2)
    assert lucky.best == "wave" and {"lead-from-search", "too-close"} <= codes(lucky)
    assert "is the best" not in str(lucky) and all(test.p_value > 0.05 for test in lucky.f_tests)
    real = gf.compare(models, {"x": x, "y": x + 2 * np.sin(5 * x) + noise(9, 60)})
    assert real.best == "wave" and not {"lead-from-search", "too-close"} & codes(real)
