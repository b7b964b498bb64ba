"""An interval holds every value that passes its test. The oracle is a refit with `fixed`."""

import math

import numpy as np
import polars as pl
import pytest
from scipy import stats
from weak_curves import EQUATIONS, faults, share, simulate

import goodfit as gf
from goodfit.inference import region

NO_BEND = {"x": [1, 2, 4, 8, 16, 32], "y": [-0.5, 0.2, 1.1, 3.6, 6, 13.7]}
DOSES = np.repeat(np.geomspace(0.01, 100, 8), 2)


def codes(result):
    return {finding.code for finding in result.findings}


def plate(ec50s, noise=4):
    rng = np.random.default_rng(1)
    y = [100 / (1 + ec50 / DOSES) + rng.normal(0, noise, len(DOSES)) for ec50 in ec50s]
    wells = np.arange(len(ec50s)).repeat(len(DOSES))
    return {"well": wells, "x": np.tile(DOSES, len(ec50s)), "y": np.concatenate(y)}


@pytest.mark.parametrize("equation", EQUATIONS)
@pytest.mark.parametrize(("run", "family"), [(0, "gaussian"), (2, "gaussian"), (3, "poisson")])
def test_limits_agree_with_refits_on_weak_data(equation, run, family):
    assert faults(equation, simulate(equation, run, 0.15, family=family)[0], family=family)[1] == []


def test_a_step_lies_between_its_neighbours_and_is_counted():
    t = np.arange(40.0)
    y = 1 + 3 * (t > 17.5) + np.random.default_rng(0).normal(0, 0.3, 40)
    fit = gf.fit("y = base + jump*(t > when)", {"t": t, "y": y})
    assert fit.intervals()["when"] == (17, 18)
    assert fit.k == 4 and not codes(fit) & {"not-identifiable", "unbounded"}


def test_an_interval_reaches_beyond_a_pole():
    fit = gf.fit("y = V*x/(K + x)", NO_BEND)
    assert share(fit, NO_BEND, "K", 1000) < 1
    assert fit.intervals()["K"] == (-math.inf, math.inf) and "unbounded" in codes(fit)


def test_a_bound_chooses_the_side_of_a_pole():
    fit = gf.fit("y = V*x/(K + x)", NO_BEND, bounds={"K": (0, None)})
    low, high = fit.intervals()["K"]
    assert share(fit, NO_BEND, "K", low) == pytest.approx(1, abs=1e-4)
    assert high == math.inf and "unbounded" in codes(fit)


def test_an_interval_holds_a_second_valley(reference):
    run = pl.read_csv(reference / "r" / "DNase.csv").filter(pl.col("Run") == 11)
    fit = gf.fit("density = logistic5(conc)", run)
    high = fit.intervals()["ec50"][1]
    assert high > 8 and share(fit, run, "ec50", high) == pytest.approx(1, abs=1e-3)


def test_mirror_images_do_not_count():
    rng, t = np.random.default_rng(0), np.array([0.25, 0.5, 1, 2, 3, 5, 7, 9, 12, 24])
    data = {"t": t, "y": 2.7 * (np.exp(-0.2 * t) - np.exp(-0.8 * t)) + rng.normal(0, 0.05, 10)}
    rates = gf.fit("y = D*(exp(-ke*t) - exp(-ka*t))*ka*ke/(ka - ke)", data).intervals()
    slow, fast = sorted([rates["ka"], rates["ke"]])
    assert 0 < slow[0] < slow[1] < fast[0]
    assert gf.fit("y = a*exp(-((t - m)/w)^2)", data).intervals()["w"][0] > 0


def test_the_phase_on_julian_dates_follows_the_period():
    rng = np.random.default_rng(0)
    t = 2_459_000 + np.sort(rng.uniform(0, 60, 80))
    y = 2 * np.sin(2 * np.pi * (t - 2_459_003) / 7.3) + rng.normal(0, 0.5, 80)
    fit = gf.fit("y = A*sin(2*pi*t/period + phase)", {"t": t, "y": y})
    limits = fit.intervals()
    turns = t.mean() * (1 / fit.params["period"] - 1 / np.array(limits["period"]))
    assert limits["phase"] == pytest.approx(fit.params["phase"] + 2 * np.pi * turns, rel=1e-3)
    assert np.prod(limits["A"]) > 0


def test_a_shared_slope_leaves_each_ec50_positive_and_shows_open_ends():
    fits = gf.fit("y = logistic4(x)", plate([1, 3, 60, 300], 6), by="well", shared="hill")
    table = fits.table("parameters").filter(pl.col("parameter") == "ec50")
    assert (table["low"] > 0).all()
    assert table["high"][0] < 3 and table["high"][3] == math.inf
    assert 3 in fits.open_intervals and "unbounded" in codes(fits[3])


def test_a_table_of_groups_shows_an_open_ec50():
    fits = gf.fit("y = logistic4(x)", plate([1, 0.5, 150]), by="well")
    low, high = fits[2].intervals()["ec50"]
    assert list(fits.open_intervals) == [2] and fits.open_intervals[2]["ec50"] == (low, high)
    table, shown = fits.table(), f"ec50 ({low:.4g} to inf)"
    assert ["unbounded" in text for text in table["findings"]] == [False, False, True]
    assert shown in table["open_intervals"][2] and shown in " ".join(str(fits).split())


def test_clear_wells_and_unread_fits_are_not_profiled(monkeypatch):
    monkeypatch.setattr(region, "Landscape", None)
    assert gf.fit("y = V*x/(K + x)", NO_BEND).std_errors
    assert len(gf.fit("y = logistic4(x)", plate([1] * 200), by="well").table()) == 200


@pytest.mark.parametrize("by", [None, "half"])
def test_findings_can_be_read_after_the_arrays_have_changed(by):
    x = np.linspace(1, 2, 200_000)
    y = x + np.random.default_rng(0).normal(0, 3, len(x))
    data = {"x": x, "y": y, "half": np.arange(len(x)) // 100_000}
    fit = gf.fit("y = michaelis_menten(x)", data, by=by)
    y[:] = 0
    assert "no-effect" not in codes(fit)


def test_a_band_ends_where_the_curve_through_it_fails_the_test():
    data = simulate("gompertz(x)", 0, 0.05, 10)[0]
    fit, x = gf.fit("y = gompertz(x)", data), data["x"][1]
    band = fit.band_columns([x])
    through = f"y = level*exp(exp(-rate*({x} - inflection)) - exp(-rate*(x - inflection)))"
    held = gf.fit(through, data, fixed={"level": band["high"][0]})
    assert (held.rss - fit.rss) / fit.sigma**2 == pytest.approx(stats.f.ppf(0.95, 1, 7), rel=0.01)
    assert 0 < band["low"][0] < band["predicted"][0]


def test_the_band_covers_the_foot_of_a_gompertz_curve():
    covered = 0
    for run in range(60):
        data, mean = simulate("gompertz(x)", run, 0.05)
        band = gf.fit("y = gompertz(x)", data).band_columns(data["x"][:1])
        covered += band["low"][0] <= mean[0] <= band["high"][0]
    assert covered >= 0.9 * 60


@pytest.mark.parametrize("seed", range(4))
def test_aliases_of_a_wave_on_even_times_do_not_count(seed):
    x = np.linspace(0, 1e6, 20)
    y = 3 * np.sin(2 * np.pi * x / 2.5e5) + np.random.default_rng(seed).normal(0, 0.01, 20)
    fit = gf.fit("y = a*sin(2*pi*x/T) + b*cos(2*pi*x/T)", {"x": x, "y": y})
    wald = fit.intervals(method="wald")
    for name, limits in fit.intervals().items():
        assert limits == pytest.approx(wald[name], abs=0.1 * fit.std_errors[name])


def test_a_python_functions_step_is_counted_too():
    def step(x, base, jump, when):
        return np.array([base + jump * (float(value) > when) for value in x])

    x = np.arange(30.0)
    y = step(x, 1, 2, 14.5) + np.random.default_rng(0).normal(0, 0.2, 30)
    fit = gf.fit(step, (x, y), start={"base": 1, "jump": 1, "when": 14.5})
    assert fit.k == 4 and fit.intervals()["when"] == (14, 15)


def test_a_start_chooses_the_side_of_a_pole():
    fit = gf.fit("y = V*x/(K + x)", NO_BEND, start={"V": 100, "K": 200})
    bounded = gf.fit("y = V*x/(K + x)", NO_BEND, bounds={"K": (0, None)})
    assert fit.intervals()["K"] == pytest.approx(bounded.intervals()["K"], rel=1e-4)
    assert "unbounded" in codes(fit)
