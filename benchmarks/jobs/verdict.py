import io

import numpy as np
import statsmodels.api as sm
from harness import Job, count
from jobs.curves import EQUATION, START, sigmoid
from jobs.linear import design
from jobs.scoring import by_hand, predictions
from matplotlib.figure import Figure
from scipy import stats
from scipy.optimize import curve_fit
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict
from statsmodels.stats import diagnostic, stattools

import goodfit as gf


def checks_of_statsmodels(X, y):
    result = sm.OLS(y, sm.add_constant(X)).fit()
    diagnostic.linear_reset(result), diagnostic.het_breuschpagan(result.resid, result.model.exog)
    stattools.jarque_bera(result.resid), result.get_influence().cooks_distance


def paired_by_hand(y, f, g):
    stats.ttest_rel((y - f) ** 2, (y - g) ** 2)
    return r2_score(y, f) - r2_score(y, g)


def drawn(figure):
    figure.savefig(io.BytesIO(), format="png")


def scatter(y, f):
    figure = Figure()
    figure.subplots().plot(f, y, ".")
    drawn(figure)


def sized_jobs(n):
    (X, y), (a, f), rows = design(n, 4), predictions(n), f"{count(n)} rows"
    g = f + np.sin(a)

    def interval_by_hand():
        e, d = (a - f) ** 2, (a - a.mean()) ** 2
        half = stats.t.ppf(0.975, n - 1) * np.std(e / e.mean() - d / d.mean()) / n**0.5
        return 1 - (1 - r2_score(a, f)) * np.exp([half, -half])

    yield Job(
        f"R² interval, {rows}",
        lambda: gf.score(a, f).r2_interval(),
        {"NumPy and SciPy": interval_by_hand},
        tolerance=0.03,
    )
    ours = lambda: gf.compare_predictions(a, {"f": f, "g": g}).difference("f", "g").estimate
    yield Job(
        f"paired comparison, {rows}",
        ours,
        {"scikit-learn and SciPy": lambda: paired_by_hand(a, f, g)},
    )
    yield Job(
        f"plot of a score, {rows}",
        lambda: drawn(gf.score(a, f).plot()),
        {"matplotlib": lambda: scatter(a, f)},
    )
    yield Job(
        f"fit and diagnose, {rows}",
        lambda: len(gf.ols(X, y).diagnose().findings),
        {"statsmodels": lambda: checks_of_statsmodels(X, y)},
    )
    if n > 1_000_000:
        return
    folds = KFold(10, shuffle=True, random_state=0)
    peers = {
        "scikit-learn": lambda: r2_score(y, cross_val_predict(LinearRegression(), X, y, cv=folds))
    }
    yield Job(
        f"10-fold cross-validation, {rows}",
        lambda: gf.ols(X, y).cross_validate(10).r2,
        peers,
        tolerance=0.01,
    )

    def leave_one_out():
        return 1 - np.sum(sm.OLS(y, sm.add_constant(X)).fit().get_influence().resid_press ** 2) / (
            n * y.var()
        )

    yield Job(
        f"leave-one-out, {rows}",
        lambda: gf.ols(X, y).cross_validate().r2,
        {"statsmodels": leave_one_out},
    )
    if n <= 20_000:
        options = {
            "paired": True,
            "vectorized": False,
            "n_resamples": 2000,
            "method": "percentile",
            "rng": 0,
        }
        peers = {"SciPy": lambda: stats.bootstrap((a, f), by_hand, **options).confidence_interval}
        yield Job(
            f"bootstrap interval, {rows}",
            lambda: gf.score(a, f).r2_interval(method="bootstrap"),
            peers,
            tolerance=0.05,
        )


def jobs(_):
    for n in (200, 20_000, 10_000_000):
        yield from sized_jobs(n)
    x = np.geomspace(0.01, 100, 48)
    y = sigmoid(x, 8, 95, 2.2, 1.3) + np.random.default_rng(0).normal(0, 3, len(x))

    def refits():
        fits = [
            curve_fit(sigmoid, np.delete(x, i), np.delete(y, i), list(START.values()))[0]
            for i in range(len(x))
        ]
        return r2_score(y, [sigmoid(at, *fit) for at, fit in zip(x, fits, strict=True)])

    ours = lambda: gf.fit(EQUATION, {"x": x, "y": y}, start=START).cross_validate().r2
    yield Job("leave-one-out, 4PL, 48 rows", ours, {"curve_fit loop": refits})
