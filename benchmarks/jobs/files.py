import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import statsmodels.formula.api as smf
from harness import Job, count
from jobs.scoring import SQL_R2, predictions
from sklearn.metrics import r2_score

import goodfit as gf

PEAK = """
import goodfit as gf, sys
gf.score("y", "f", sys.argv[1])
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def table(n):
    y, f = predictions(n)
    return pl.DataFrame(
        {"id": np.arange(n), "y": y.round(5), "f": f.round(5), "g": np.arange(n) % 5}
    )


def csv_jobs(folder, n):
    table(n).write_csv(path := folder / "table.csv")

    def with_pandas():
        frame = pd.read_csv(path, usecols=["y", "f"])
        return r2_score(frame.y, frame.f)

    read = (lambda: pl.read_csv(path, columns=["y", "f"])) if n > 1000 else None
    peers = {"pandas and scikit-learn": with_pandas}
    yield Job(
        f"score, CSV, {count(n)} rows",
        lambda: gf.score("y", "f", path).r2,
        peers,
        limit=read,
        within=2,
    )
    if n <= 1_000_000:
        peers = {
            "pandas and statsmodels": lambda: (
                smf.ols("y ~ f + C(g)", pd.read_csv(path)).fit().rsquared
            )
        }
        yield Job(f"fit, CSV, {count(n)} rows", lambda: gf.fit("y ~ f + C(g)", path).r2, peers)


def untidy_jobs(folder, n=500_000):
    table(n).write_csv(clean := folder / "clean.csv")
    lines = clean.read_text().splitlines(keepends=True)
    for name, extra in (("empty lines", "\n"), ("comments", "# lamp changed\n")):
        path = folder / "untidy.csv"
        path.write_text("".join(line + extra * (i % 50 == 7) for i, line in enumerate(lines)))

        def with_pandas():
            frame = pd.read_csv(path, usecols=["y", "f"], comment="#")
            return r2_score(frame.y, frame.f)

        yield Job(
            f"score, CSV with scattered {name}, {count(n)} rows; the limit is a clean CSV",
            lambda: gf.score("y", "f", path).r2,
            {"pandas and scikit-learn": with_pandas},
            limit=lambda: gf.score("y", "f", clean).r2,
            within=3,
        )


def parquet_jobs(folder, n, compression):
    path, part = folder / "table.parquet", table(1_000_000).to_arrow()
    with pq.ParquetWriter(path, part.schema, compression=compression) as writer:
        for block in range(n // len(part)):
            writer.write_table(part.set_column(1, "y", pa.compute.add(part["y"], block / 100)))

    def decode():
        for _ in pl.scan_parquet(path).select("y", "f").collect_batches():
            pass

    peers = {
        "DuckDB": lambda: duckdb.execute(
            f"select {SQL_R2} from read_parquet(?)", [str(path)]
        ).fetchone()[0]
    }
    peak = f", whole process {int(subprocess.check_output([sys.executable, '-c', PEAK, path])) / 1e3:.0f} MB"
    ours = lambda: gf.score("y", "f", path).r2
    yield Job(f"score, Parquet ({compression}), {count(n)} rows{peak}", ours, peers, {}, decode)
    if n <= 10_000_000:
        peers = {
            "pandas and statsmodels": lambda: smf.ols("y ~ f", pd.read_parquet(path)).fit().rsquared
        }
        yield Job(
            f"fit, Parquet ({compression}), {count(n)} rows",
            lambda: gf.fit("y ~ f", path).r2,
            peers,
        )


def jobs(folder):
    for n in (200, 1_000_000, 10_000_000):
        yield from csv_jobs(folder, n)
    yield from untidy_jobs(folder)
    for n, compression in ((10_000_000, "zstd"), (100_000_000, "zstd"), (100_000_000, "snappy")):
        yield from parquet_jobs(folder, n, compression)
