import lmfit
import numpy as np
from harness import Job, count
from scipy.optimize import curve_fit, differential_evolution

import goodfit as gf

EQUATION = "y = bottom + (top - bottom)/(1 + (ec50/x)^hill)"
START = {"bottom": 0.0, "top": 100.0, "ec50": 1.0, "hill": 1.0}


def sigmoid(x, bottom, top, ec50, hill):
    return bottom + (top - bottom) / (1 + (abs(ec50) / x) ** hill)


def two_peaks(x, a, b, c, d, e, f):
    return a * np.exp(-(((x - b) / c) ** 2)) + d * np.exp(-(((x - e) / f) ** 2))


def everything(fit):
    fit.std_errors, fit.r2, fit.aic
    return list(fit.params.values())


def sigmoid_jobs(n):
    x = np.geomspace(0.01, 100, n)
    y = sigmoid(x, 8, 95, 2.2, 1.3) + np.random.default_rng(n).normal(0, 3, n)
    data, model, rows = {"x": x, "y": y}, lmfit.Model(sigmoid), f"{count(n)} rows"
    peers = {
        "lmfit": lambda: list(model.fit(y, x=x, **START).best_values.values()),
        "curve_fit": lambda: curve_fit(sigmoid, x, y, list(START.values()))[0],
    }
    ways = {
        "equation with a start": lambda: gf.fit(EQUATION, data, start=START),
        "logistic4, no start": lambda: gf.fit("y = logistic4(x)", data),
        "Python function": lambda: gf.fit(sigmoid, data, start=START),
    }
    for name, fit in ways.items():
        yield Job(
            f"4PL, {name}, {rows}",
            lambda: everything(fit()),
            peers,
            {"lmfit": 2, "fastest": 2},
            tolerance=1e-3,
        )
    if n > 10_000:
        return

    def profile_with_lmfit():
        found = model.fit(y, x=x, **START).conf_interval(sigmas=[0.95])
        return [(low, high) for (_, low), _, (_, high) in found.values()]

    ours = lambda: list(gf.fit(EQUATION, data, start=START).intervals().values())
    yield Job(
        f"4PL, profile intervals, {rows}", ours, {"lmfit": profile_with_lmfit}, tolerance=1e-2
    )


def search_jobs(n):
    x = np.linspace(0, 10, n)
    y = two_peaks(x, 3, 2.5, 0.6, 2, 7, 1.1) + np.random.default_rng(n).normal(0, 0.1, n)
    bounds = [(0, 5), (0, 10), (0.1, 5)] * 2
    ours = lambda: gf.fit("y = a*exp(-((x - b)/c)^2) + d*exp(-((x - e)/f)^2)", {"x": x, "y": y}).rss
    theirs = lambda: (
        differential_evolution(lambda p: np.sum((two_peaks(x, *p) - y) ** 2), bounds, rng=1).fun
    )
    yield Job(
        f"start search, two peaks, {count(n)} rows",
        ours,
        {"differential_evolution, given bounds": theirs},
        tolerance=1e-4,
    )


def jobs(_):
    for n in (24, 3000, 1_000_000):
        yield from sigmoid_jobs(n)
    for n in (100, 10_000):
        yield from search_jobs(n)
