"""Fits under other families. Each reads the estimates and their errors."""

import glum
import numpy as np
import polars as pl
import statsmodels.api as sm
from harness import Job
from iminuit import Minuit
from iminuit.cost import poisson_chi2
from scipy.optimize import least_squares
from sklearn.linear_model import LogisticRegression, PoissonRegressor

import goodfit as gf

GROUPS, LOOPED = 10_000, 200


def estimates(fit):
    return np.array([*fit.params.values(), *fit.std_errors.values()])


def regression(family, n, p, rng):
    X = rng.normal(size=(n, p))
    linear = 0.3 + X @ rng.normal(0, 0.7 / p**0.5, p)
    y = (
        rng.poisson(np.exp(linear))
        if family == "poisson"
        else rng.random(n) < 1 / (1 + np.exp(-linear))
    )
    y = y.astype(float)
    return X, y, {"y": y, **{f"x{j}": np.ascontiguousarray(X[:, j]) for j in range(p)}}


def with_statsmodels(family, X, y):
    kind = sm.families.Poisson() if family == "poisson" else sm.families.Binomial()
    found = sm.GLM(y, sm.add_constant(X), kind).fit()
    return np.append(found.params, found.bse)


def with_sklearn(family, X, y):
    options = {"solver": "newton-cholesky", "tol": 1e-8}
    model = (
        PoissonRegressor(alpha=0, **options)
        if family == "poisson"
        else LogisticRegression(C=np.inf, **options)
    )
    model.fit(X, y)
    return np.append(model.intercept_, model.coef_)


def with_glum(family, X, y):
    model = glum.GeneralizedLinearRegressor(family=family, alpha=0).fit(X, y)
    return np.append(model.intercept_, model.coef_)


def peak(x, height, centre, width, background):
    return height * np.exp(-(((x - centre) / width) ** 2) / 2) + background


def sigmoid(x, bottom, top, ec50, hill):
    return bottom + (top - bottom) / (1 + (ec50 / x) ** hill)


def stacked(x, y):
    return pl.DataFrame(
        {"g": np.arange(len(y)).repeat(len(x)), "x": np.tile(x, len(y)), "y": y.ravel()}
    )


def jobs(_):
    rng = np.random.default_rng(0)
    for family in ("poisson", "binomial"):
        X, y, data = regression(family, 1_000_000, 20, rng)
        yield Job(
            f"{family}, 1e6 × 20",
            lambda: estimates(gf.fit("y ~ .", data, family=family)),
            {
                "scikit-learn": lambda: with_sklearn(family, X, y),
                "glum": lambda: with_glum(family, X, y),
                "statsmodels": lambda: with_statsmodels(family, X, y),
            },
            {"fastest": 3, "statsmodels": 15},
            tolerance=1e-4,
        )
        sets = [regression(family, 100, 3, rng) for _ in range(50)]
        yield Job(
            f"50 × {family}, 100 × 3",
            lambda: [estimates(gf.fit("y ~ .", one[2], family=family)) for one in sets].pop(),
            {"statsmodels": lambda: [with_statsmodels(family, *one[:2]) for one in sets].pop()},
            {"statsmodels": 3},
            tolerance=1e-4,
        )

    x, start = np.arange(64.0), {"height": 40, "centre": 32, "width": 5, "background": 4}
    truth = rng.uniform([30, 28, 4, 2], [60, 36, 7, 6], (GROUPS, 4))
    counts = rng.poisson(peak(x, *truth.T[:, :, None])).astype(float)
    peaks, model = stacked(x, counts), "y = height*exp(-((x - centre)/width)^2/2) + background"

    def with_iminuit(y):
        minuit = Minuit(lambda values: poisson_chi2(y, peak(x, *values)), list(start.values()))
        minuit.migrad()
        return minuit.values[1]

    def first(fits, name):
        return fits.std_errors and fits.params[name][:LOOPED]

    yield Job(
        "10,000 counted peaks",
        lambda: first(gf.fit(model, peaks, family="poisson", by="g", start=start), "centre"),
        {"iminuit": lambda: list(map(with_iminuit, counts[:LOOPED]))},
        {"iminuit": 15},
        tolerance=1e-3,
        repeats={"iminuit": GROUPS / LOOPED},
    )

    doses = np.geomspace(0.01, 100, 8).repeat(3)
    truth = rng.uniform([0, 90, 0.3, 0.8], [10, 110, 3, 1.5], (GROUPS, 4))
    readings = sigmoid(doses, *truth.T[:, :, None]) + rng.normal(0, 3, (GROUPS, 24))
    readings[np.arange(GROUPS), rng.integers(24, size=GROUPS)] += 45
    wells = stacked(doses, readings)

    def with_least_squares(y):
        # Cauchy's loss is another estimator, so the answers are not compared.
        least_squares(lambda v: sigmoid(doses, *v) - y, [0, 100, 1, 1], loss="cauchy", f_scale=6)

    yield Job(
        "10,000 robust 4PLs",
        lambda: first(gf.fit("y = logistic4(x)", wells, family="student-t", by="g"), "ec50"),
        {"least_squares": lambda: list(map(with_least_squares, readings[:LOOPED])).pop()},
        {"least_squares": 20},
        repeats={"least_squares": GROUPS / LOOPED},
    )
