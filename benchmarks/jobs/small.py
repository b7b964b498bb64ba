"""Whole small calls. Each turn takes new data, and reads the estimates, their errors and R²."""

import numpy as np
import pandas as pd
import statsmodels.api as sm
from harness import Job
from jobs.curves import EQUATION, START
from scipy.optimize import curve_fit
from scipy.stats import linregress
from sklearn.metrics import r2_score

import goodfit as gf

SETS = 200


def job(name, make, ours, peers, targets, **options):
    rng = np.random.default_rng(len(name))
    sets = [make(rng) for _ in range(SETS)]

    def over_all(function):
        return lambda: np.concatenate([np.ravel(v) for v in [function(*one) for one in sets].pop()])

    peers = {peer: over_all(function) for peer, function in peers.items()}
    return Job(f"{SETS} × {name}", over_all(ours), peers, targets, **options)


def read(fit):
    return [*fit.params.values()], [*fit.std_errors.values()], fit.r2


def sigmoid(x, bottom, top, ec50, hill):
    return bottom + (top - bottom) / (1 + (ec50 / x) ** hill)


def with_statsmodels(X, y):
    found = sm.OLS(y, sm.add_constant(X)).fit()
    return found.params, found.bse, found.rsquared


def with_linregress(data):
    found = linregress(data["x"], data["y"])
    return (found.intercept, found.slope), (found.intercept_stderr, found.stderr), found.rvalue**2


def with_curve_fit(data):
    x, y = np.asarray(data["x"]), np.asarray(data["y"])
    params, covariance = curve_fit(sigmoid, x, y, list(START.values()))
    r2 = 1 - np.sum((y - sigmoid(x, *params)) ** 2) / np.sum((y - y.mean()) ** 2)
    return params, np.sqrt(np.diag(covariance)), r2


def jobs(_):
    for n, p in ((60, 3), (100, 5)):

        def design(rng):
            X = rng.normal(size=(n, p))
            return X, X.sum(axis=1) + rng.normal(size=n)

        yield job(
            f"ols, {n} × {p}",
            design,
            lambda X, y: read(gf.ols(X, y)),
            {"statsmodels": with_statsmodels},
            {"fastest": 2},
        )
    for container, table in (("arrays", dict), ("pandas", pd.DataFrame)):

        def line(rng):
            x = rng.uniform(0, 10, 30)
            return (table({"x": x, "y": 1 + 2 * x + rng.normal(size=30)}),)

        def doses(rng):
            x = np.geomspace(0.01, 100, 8).repeat(3)
            truth = 8, 95, rng.uniform(0.5, 3), rng.uniform(0.8, 1.6)
            return (table({"x": x, "y": sigmoid(x, *truth) + rng.normal(0, 3, 24)}),)

        yield job(
            f"y ~ x, 30 rows, {container}",
            line,
            lambda data: read(gf.fit("y ~ x", data)),
            {"linregress": with_linregress},
            {"fastest": 2},
        )
        ways = {
            "4PL with a start": (lambda data: read(gf.fit(EQUATION, data, start=START)), 2),
            "logistic4, no start": (lambda data: read(gf.fit("y = logistic4(x)", data)), 1),
        }
        for name, (ours, least) in ways.items():
            yield job(
                f"{name}, 24 rows, {container}",
                doses,
                ours,
                {"curve_fit": with_curve_fit},
                {"fastest": least},
                tolerance=1e-3,
            )
    yield job(
        "r2 of two pandas Series, 100 rows",
        lambda rng: (pd.Series(y := rng.normal(size=100)), pd.Series(y + rng.normal(size=100))),
        lambda y, f: [gf.r2(y, f)],
        {"scikit-learn": lambda y, f: [r2_score(y, f)]},
        {"fastest": 10},
    )
