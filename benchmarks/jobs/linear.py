import itertools
import math

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
import statsmodels.formula.api as smf
from harness import Job, count
from sklearn.linear_model import LinearRegression

import goodfit as gf

try:
    import polars_ols
except ImportError:
    polars_ols = None


def with_polars_ols(peers, function):
    """polars-ols is a plug-in that only loads into the polars releases that it was built for."""
    try:
        function()
    except Exception:
        return peers
    return {**peers, "polars-ols": function}


def everything(fit):
    fit.std_errors, fit.r2, fit.aic
    return list(fit.params.values())


def everything_of_statsmodels(result):
    result.bse, result.rsquared, result.aic
    return np.asarray(result.params)


def design(n, p):
    rng = np.random.default_rng(p)
    X = rng.normal(size=(n, p)) + rng.normal(size=p)
    return X, X @ rng.normal(size=p) + rng.normal(size=n)


def matrix_job(name, X, y, targets, w=None):
    full = sm.add_constant(X)
    frame = pl.DataFrame(X).with_columns(y=y)

    def scikit_learn():
        model = LinearRegression().fit(X, y, w)
        return [model.intercept_, *model.coef_]

    def plugin():
        ols = pl.col("y").least_squares.ols(
            *frame.columns[:-1], add_intercept=True, mode="coefficients"
        )
        return np.roll(frame.select(ols).unnest("coefficients").row(0), 1)

    model = (lambda: sm.OLS(y, full)) if w is None else (lambda: sm.WLS(y, full, w))
    peers = {
        "statsmodels": lambda: everything_of_statsmodels(model().fit()),
        "scikit-learn": scikit_learn,
    }
    if w is None and len(y) > 1000:
        peers = with_polars_ols({**peers, "lstsq": lambda: np.linalg.lstsq(full, y)[0]}, plugin)
    return Job(name, lambda: everything(gf.ols(X, y, weights=w)), peers, targets, tolerance=1e-3)


def table(n):
    rng = np.random.default_rng(n)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["x", "z", "y"])
    return frame.assign(
        g=rng.choice(list("abcde"), n), y=frame.y + frame.x, site=rng.integers(0, 40, n)
    )


def shapley_by_subsets(X, y):
    """The usual route: a regression for every subset, here from the covariance matrix."""
    p, c = X.shape[1], np.cov(np.column_stack([X, y]).T)
    r2 = {(): 0.0}
    for size in range(1, p + 1):
        for s in itertools.combinations(range(p), size):
            r2[s] = c[s, -1] @ np.linalg.solve(c[np.ix_(s, s)], c[s, -1]) / c[-1, -1]
    weight = [1 / (p * math.comb(p - 1, size)) for size in range(p)]
    return [
        sum(weight[len(s)] * (r2[tuple(sorted((*s, j)))] - v) for s, v in r2.items() if j not in s)
        for j in range(p)
    ]


def formula_jobs(n, least):
    frame, formula, rows = table(n), "y ~ g + x + z", f"{count(n)} rows"
    peer = {"statsmodels": lambda: everything_of_statsmodels(smf.ols(formula, frame).fit())}
    for name, data in (("pandas", frame), ("polars", pl.from_pandas(frame))):
        yield Job(
            f"formula with a factor, {name}, {rows}",
            lambda: everything(gf.fit(formula, data)),
            peer,
            {"fastest": least},
        )
    if n > 100_000:
        return
    fitted = lambda **options: smf.ols(formula, frame).fit(**options)
    features = {
        "HC3 errors": (
            lambda: list(gf.fit(formula, frame, cov="HC3").std_errors.values()),
            lambda: fitted().HC3_se,
        ),
        "cluster errors": (
            lambda: list(gf.fit(formula, frame, cluster="site").std_errors.values()),
            lambda: fitted(cov_type="cluster", cov_kwds={"groups": frame.site}).bse,
        ),
        "analysis of variance": (
            lambda: gf.fit(formula, frame).table("anova")["sum_sq"],
            lambda: sm.stats.anova_lm(fitted())["sum_sq"][:-1],
        ),
        "row table": (
            lambda: gf.fit(formula, frame).table("rows")["cooks_distance"],
            lambda: fitted().get_influence().cooks_distance[0],
        ),
        "prediction bands": (
            lambda: gf.fit(formula, frame).bands(frame)["high"],
            lambda: fitted().get_prediction(frame).summary_frame()["mean_ci_upper"],
        ),
        "splines": (
            lambda: gf.fit("y ~ bs(x, df=6)", frame).r2,
            lambda: smf.ols("y ~ bs(x, df=6)", frame).fit().rsquared,
        ),
    }
    for name, (ours, theirs) in features.items():
        yield Job(f"{name}, {rows}", ours, {"statsmodels": theirs})


def jobs(_):
    for n, p in ((1_000_000, 10), (1_000_000, 50), (100_000, 300)):
        yield matrix_job(f"ols, {count(n)} × {p}", *design(n, p), {"statsmodels": 10, "fastest": 4})
    X, y = design(300_000, 40)
    yield matrix_job("ols, weights, 3e5 × 40", X, y, {"fastest": 2}, np.exp(X[:, 0] / 3))
    yield matrix_job("ols, float32, 3e5 × 40", X.astype(np.float32), y, {"fastest": 2})
    X[:, 1] = X[:, 0] + 1e-5 * X[:, 1]
    yield matrix_job("ols, ill-conditioned, 3e5 × 40", X, y, {"statsmodels": 1})
    yield matrix_job("ols, 5,000 × 8", *design(5000, 8), {"fastest": 2})
    for n, least in ((30, 3), (50_000, 2), (1_000_000, 5)):
        yield from formula_jobs(n, least)
    for p in (6, 14):
        X, y = design(20_000, p)
        peers = {"NumPy": lambda: shapley_by_subsets(X, y)}
        yield Job(f"Shapley shares, {p} terms", lambda: list(gf.ols(X, y).shares().values()), peers)
