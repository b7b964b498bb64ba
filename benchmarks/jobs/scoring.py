import duckdb
import numba
import numpy as np
import pandas as pd
import polars as pl
from harness import Job, count
from sklearn.metrics import r2_score

import goodfit as gf
from goodfit.kernels.threads import run_tasks

POLARS_R2 = 1 - (pl.col("y") - pl.col("f")).pow(2).mean() / pl.col("y").var(ddof=0)
SQL_R2 = "1 - avg((y - f) * (y - f)) / var_pop(y)"


def predictions(n, columns=()):
    rng = np.random.default_rng(n)
    y = rng.normal(50, 10, (n, *columns))
    return y, y + rng.normal(1, 5, y.shape)


def by_hand(y, f, w=None):
    e, d = y - f, y - np.average(y, axis=0, weights=w)
    if y.ndim == 2:
        return 1 - np.einsum("ij,ij->j", e, e) / np.einsum("ij,ij->j", d, d)
    return 1 - (e @ e) / (d @ d) if w is None else 1 - (w * e) @ e / ((w * d) @ d)


def in_duckdb(frame):
    connection = duckdb.connect()
    connection.register("lent", frame.to_arrow())
    connection.execute("create table t as select * from lent")
    return connection


@numba.njit(nogil=True, fastmath=True)
def _add_up(y, f):
    total = 0.0
    for i in range(len(y)):
        total += y[i] + f[i]
    return total


def read_both(y, f, step=1 << 20):
    run_tasks(lambda i: _add_up(y[i : i + step], f[i : i + step]), range(0, len(y), step))


def headlines():
    y, f = predictions(20_000_000)
    frame = pl.DataFrame({"y": y, "f": f})
    connection = in_duckdb(frame)
    peers = {
        "scikit-learn": lambda: r2_score(y, f),
        "NumPy": lambda: by_hand(y, f),
        "polars": lambda: frame.select(POLARS_R2).item(),
        "DuckDB": lambda: connection.execute(f"select {SQL_R2} from t").fetchone()[0],
    }
    targets = {"scikit-learn": 10, "fastest": 4}
    yield Job("r2, 2e7 rows", lambda: gf.r2(y, f), peers, targets, lambda: read_both(y, f))
    alone = {"scikit-learn": peers["scikit-learn"]}
    yield Job(
        "score, all metrics, 2e7 rows",
        lambda: gf.score(y, f).to_dict()["r2"],
        alone,
        {"fastest": 6},
    )
    a, b = predictions(100)
    peers = {"scikit-learn": lambda: r2_score(a, b), "NumPy": lambda: by_hand(a, b)}
    yield Job("r2, 100 rows", lambda: gf.r2(a, b), peers, {"scikit-learn": 30})


def variety(n):
    y, f = predictions(n)
    w = np.random.default_rng(0).uniform(0.5, 2, n)
    gappy = np.where(w > 1.98, np.nan, f)
    inputs = {
        "float32": (y.astype(np.float32), f.astype(np.float32), None),
        "weights": (y, f, w),
        "strided": (*np.column_stack([y, f, w]).T[:2], None),
        "8 columns": (*predictions(n // 8, [8]), None),
        "pandas": (pd.Series(y), pd.Series(f), None),
        "polars": (pl.Series(y), pl.Series(f), None),
    }
    for name, (a, b, weights) in inputs.items():
        peers = {
            "scikit-learn": lambda: r2_score(a, b, sample_weight=weights, multioutput="raw_values")
        }
        if n > 1000:
            peers["NumPy"] = lambda: by_hand(np.asarray(a), np.asarray(b), weights)
        yield Job(
            f"r2, {name}, {count(n)} values",
            lambda: gf.r2(a, b, weights=weights),
            peers,
            tolerance=1e-4,
        )

    def without_gaps():
        kept = ~np.isnan(gappy)
        return r2_score(y[kept], gappy[kept])

    ours = lambda: gf.score(y, gappy, missing="drop").r2
    yield Job(f"score, missing values, {count(n)} rows", ours, {"scikit-learn": without_gaps})


def jobs(_):
    yield from headlines()
    for n in (400, 700_000, 7_000_000):
        yield from variety(n)
