"""Data that the tests of several packages share."""

import numpy as np
import polars as pl
from conftest import ROOT

MM = "rate = Vm*conc/(K + conc)"


PUROMYCIN = {s.name: s.to_numpy() for s in pl.read_csv(ROOT / "examples/puromycin.csv")}


def saturation(conc, Vm, K):
    return Vm * conc / (K + conc)


SEEDS = range(12)


def sample(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.integers(12, 90))
    x = rng.uniform(0.1, 5, n)
    return {"x": x, "y": 2 + 5 * np.exp(-x) + rng.normal(0, 0.2, n), "w": rng.lognormal(size=n)}


ERRORS = ["normal", "unequal", "gamma(4)", "clustered", "weighted"]
