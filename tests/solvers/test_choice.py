"""Which solution is reported: the start's, the natural one, and the same for every group."""

import numpy as np
import pytest
from oracles import codes

import goodfit as gf

RISING = {"x": [1, 2, 4, 8, 16, 32], "y": [-0.5, 0.2, 1.1, 3.6, 6, 13.7]}
TIMES = np.array([0.25, 0.5, 1, 2, 3, 5, 7, 9, 12, 24])
ORAL = "y = D*(exp(-ke*t) - exp(-ka*t))*ka*ke/(ka - ke)"


def oral(groups):
    rng = np.random.default_rng(0)
    ka, ke = (rate * rng.lognormal(0, 0.25, (groups, 1)) for rate in (1.5, 0.1))
    y = 100 * (np.exp(-ke * TIMES) - np.exp(-ka * TIMES)) * ka * ke / (ka - ke)
    y += rng.normal(0, 0.1, y.shape)
    return {"t": np.tile(TIMES, groups), "y": y.ravel(), "id": np.repeat(range(groups), 10)}


def peaks(x, heights, centers, widths):
    return (heights * np.exp(-(((x[:, None] - centers) / widths) ** 2) / 2)).sum(axis=1)


@pytest.mark.parametrize("start", [{"V": 100, "K": 200}, {"K": 200}, {"V": 10, "K": 5}])
def test_a_start_keeps_its_side_of_a_pole(start):
    fit = gf.fit("y = V*x/(K + x)", RISING, start=start)
    assert fit.params["K"] > 200 and "start-replaced" not in codes(fit)
    assert gf.fit("y = V*x/(K + x)", RISING).params["K"] == pytest.approx(-173, abs=1)


@pytest.mark.parametrize("start", [{"center": 3, "width": 0.3}, {"center": 3}])
@pytest.mark.parametrize(("other", "center"), [(1.01, 3), (2, 7)])
def test_only_a_significantly_better_peak_replaces_the_start(start, other, center):
    x = np.linspace(0, 10, 100)
    y = peaks(x, np.array([1, other]), np.array([3, 7]), 0.3)
    fit = gf.fit("y = gaussian(x)", {"x": x, "y": y}, start=start)
    assert fit.params["center"] == pytest.approx(center, abs=0.01)
    assert ("start-replaced" in codes(fit)) == (center == 7)


def test_an_asymmetric_curve_has_its_top_above_its_bottom(reference):
    table = np.genfromtxt(reference / "r" / "DNase.csv", delimiter=",", names=True, dtype=None)
    data = {name: table[name] for name in ("Run", "conc", "density")}
    fits = gf.fit("density = logistic5(conc)", data, by="Run")
    assert (fits.params["top"] > fits.params["bottom"]).all()


@pytest.mark.parametrize("groups", [12, 40])
@pytest.mark.parametrize("start", [{}, {"ka": 1, "ke": 0.2}, {"ka": 0.2, "ke": 1}])
def test_all_groups_are_on_one_branch(groups, start):
    fits = gf.fit(ORAL, oral(groups), by="id", start=start)
    assert ((fits.params["ka"] > fits.params["ke"]) == (start.get("ka", 1) == 1)).all()


def test_a_difference_of_two_terms_has_a_positive_factor_in_every_group():
    assert (gf.fit("y = A*(exp(-p*t) - exp(-q*t))", oral(100), by="id").params["A"] > 0).all()


def test_a_shared_rate_cannot_change_places():
    assert "equivalent-solution" not in str(gf.fit(ORAL, oral(4), by="id", shared="ka"))


def test_the_other_branch_is_shown():
    fit = gf.fit(ORAL, oral(1))
    other = next(f for f in fit.findings if f.code == "equivalent-solution").evidence["other"]
    assert (other["ka"], other["ke"]) == pytest.approx((fit.params["ke"], fit.params["ka"]))


@pytest.mark.parametrize(
    "model",
    [
        "y = 10*ka/(V*(ka - ke))*(exp(-ke*t) - exp(-ka*t))",
        "y = 10*ka/(V*(ka - CL/V))*(exp(-CL/V*t) - exp(-ka*t))",
        "y = exp(lke + lka - lcl)*(exp(-exp(lke)*t) - exp(-exp(lka)*t))/(exp(lka) - exp(lke))",
    ],
)
def test_a_branch_need_not_be_a_plain_exchange(model):
    fits = gf.fit(model, oral(12), by="id")
    assert (fits.params["lka"] > -1 if "lka" in model else fits.params["ka"] > 0.5).all()
    assert "equivalent-solution" in codes(gf.fit(model, oral(1)))


@pytest.mark.parametrize(
    "model",
    [
        "y = a*exp(-p*t) + b*exp(-q*t)",
        "y = a*(exp(-p*t) - exp(-q*t))",
        "y = a*exp(-(log(t/m)/s)^2)",
        "y = min(a + b*t, c + d*t)",
        "y = a*sin(w*t + p) + c",
    ],
)
def test_order_signs_and_periods_are_not_worth_a_warning(model):
    assert "equivalent-solution" not in codes(gf.fit(model, oral(1)))


@pytest.mark.parametrize("seed", range(4))
def test_an_epoch_lies_among_the_data_or_near_its_start(seed):
    rng = np.random.default_rng(seed)
    t = 2_459_000 + np.sort(rng.uniform(0, 60, 80))
    y = 2 * np.sin(2 * np.pi * (t - 2_459_003) / 7.3) + rng.normal(0, 0.2, 80)
    model, data = "y = A*sin(2*pi*(t - epoch)/period) + c", {"t": t, "y": y}
    found = gf.fit(model, data).params
    assert (found["A"], found["period"]) == pytest.approx((2, 7.3), abs=0.1)
    assert t[0] < found["epoch"] < t[-1]
    near = gf.fit(model, data, start={"epoch": 2_459_002, "period": 7}).params
    assert near["epoch"] == pytest.approx(2_459_003, abs=0.2)


def test_every_group_of_two_peaks_reaches_its_minimum():
    rng, x, groups = np.random.default_rng(1), np.linspace(0, 10, 60), 120
    noise = rng.normal(0, 0.05, (groups, 60))
    ranges = (0.3, 2), ((1, 5.5), (4.5, 9)), (0.15, 0.8)
    y = [peaks(x, *(rng.uniform(*ends, 2) for ends in ranges)) for _ in range(groups)] + noise
    data = {"x": np.tile(x, groups), "y": y.ravel(), "well": np.repeat(range(groups), 60)}
    fits = gf.fit("y = gaussian(x) + gaussian(x) + c", data, by="well")
    assert (fits.rss <= np.square(noise).sum(axis=1)).all()


@pytest.mark.parametrize("term", ["gaussian(x)", "a{0}*exp(-((x - m{0})/s)^2/2)"])
def test_many_peaks_are_added_one_at_a_time(term):
    rng, x = np.random.default_rng(0), np.linspace(0, 100, 500)
    noise, centers = rng.normal(0, 0.03, 500), np.arange(5, 100, 10) + rng.uniform(-2, 2, 10)
    y = peaks(x, rng.uniform(0.5, 2, 10), centers, 0.8) + 0.3 + noise
    fit = gf.fit("y = c + " + " + ".join(map(term.format, range(10))), {"x": x, "y": y})
    assert fit.rss <= noise @ noise and "search-gave-up" not in codes(fit)


def test_a_search_that_gives_up_asks_for_a_start():
    x = np.linspace(0, 10, 800)
    y = np.sin(40 * x + 9 * np.sin(3.1 * x)) + np.random.default_rng(0).normal(0, 0.05, 800)
    fit = gf.fit("y = a*sin(w*x + m*sin(v*x + q) + p)", {"x": x, "y": y})
    assert fit.r2 > 0.99 or "search-gave-up" in codes(fit)
