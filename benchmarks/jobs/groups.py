import numpy as np
import polars as pl
import statsmodels.api as sm
from harness import Job, count
from jobs.curves import EQUATION, START, sigmoid
from jobs.linear import with_polars_ols
from jobs.scoring import POLARS_R2, SQL_R2, in_duckdb, predictions
from scipy.optimize import curve_fit

import goodfit as gf

WELLS, POINTS, LOOPED = 10_000, 24, 1_000


def plate():
    rng = np.random.default_rng(0)
    x = np.repeat(np.geomspace(0.01, 100, POINTS // 2), 2)
    low, high = (0, 80, -1, 0.7), (10, 120, 1, 2)
    bottom, top, log_ec50, hill = rng.uniform(low, high, (WELLS, 4)).T[:, :, None]
    y = sigmoid(x, bottom, top, 10**log_ec50, hill) + rng.normal(0, 4, (WELLS, POINTS))
    columns = {"well": np.repeat(np.arange(WELLS), POINTS), "x": np.tile(x, WELLS), "y": y.ravel()}
    return x, y, pl.DataFrame(columns)


def loop_of_curve_fit(x, wells):
    fits = (curve_fit(sigmoid, x, y, list(START.values()), full_output=True) for y in wells)
    return np.array([fit[2]["fvec"] @ fit[2]["fvec"] for fit in fits])


def estimated(fits):
    return (fits.params, fits.std_errors, fits.r2, fits.aic, fits.rss)[-1]


def plate_jobs():
    x, y, frame = plate()
    loop, times = (
        {"curve_fit loop": lambda: loop_of_curve_fit(x, y[:LOOPED])},
        {"curve_fit loop": WELLS / LOOPED},
    )
    rss = loop_of_curve_fit(x, y)
    for name, model, start, least in (
        ("same start", EQUATION, START, 20),
        ("logistic4", "y = logistic4(x)", None, 10),
    ):
        ours = lambda: estimated(gf.fit(model, frame, by="well", start=start))
        share = np.mean(ours() <= rss * (1 + 1e-9))
        yield Job(
            f"10,000 4PL wells, {name} (rss as low in {share:.2%})",
            ours,
            loop,
            {"fastest": least},
            repeats=times,
        )
        ours = lambda: gf.fit(model, frame, by="well", start=start).table()["rss"].to_numpy()
        yield Job(f"the same wells, {name}, as a table with findings", ours, loop, repeats=times)
    ours = lambda: estimated(gf.fit(EQUATION, frame, by="well"))
    yield Job("10,000 4PL wells, equation with no start", ours, loop, repeats=times)

    def statsmodels():
        results = [sm.OLS(well, sm.add_constant(x)).fit() for well in y[:LOOPED]]
        return [
            (result.params[1], result.bse, result.rsquared, result.aic)[0] for result in results
        ]

    def plugin():
        ols = pl.col("y").least_squares.ols("x", add_intercept=True, mode="coefficients")
        return frame.group_by("well", maintain_order=True).agg(ols).unnest("coefficients")["x"]

    peers = with_polars_ols({"statsmodels loop": statsmodels}, plugin)
    ours = lambda: gf.fit("y ~ x", frame, by="well").table()["param_x"]
    yield Job(
        "10,000 lines",
        ours,
        peers,
        {"statsmodels loop": 100, "fastest": 2},
        repeats={"statsmodels loop": WELLS / LOOPED},
    )


def score_job(n, keys, text, least):
    y, f = predictions(n)
    frame = pl.DataFrame({"y": y, "f": f, "key": np.random.default_rng(keys).integers(0, keys, n)})
    if text:
        frame = frame.with_columns(key="product " + pl.col("key").cast(str))
    connection = in_duckdb(frame)
    query = f"select key, {SQL_R2} as r2 from t group by key"

    def middle(r2):
        return np.mean(np.asarray(r2) > 0.74)

    peers = {
        "DuckDB": lambda: middle(connection.execute(query).fetchnumpy()["r2"]),
        "polars": lambda: middle(frame.group_by("key").agg(r2=POLARS_R2)["r2"]),
    }
    name = f"scores of {count(n)} rows by {count(keys)} {'text' if text else 'integer'} keys"
    return Job(
        name, lambda: middle(gf.score("y", "f", frame, by="key").r2), peers, {"fastest": least}
    )


def jobs(_):
    yield from plate_jobs()
    for keys, text, least in (
        (100, False, 2),
        (10_000, False, 2),
        (1_000_000, False, 1),
        (10_000, True, 1),
    ):
        yield score_job(10_000_000, keys, text, least)
    for n, keys, text in ((2_000, 12, True), (800_000, 300, False)):
        yield score_job(n, keys, text, 2)
