import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def frame():
    chance = np.random.default_rng(7)
    a, b, g = chance.uniform(1, 5, 40), chance.normal(size=40), np.resize(list("pqr"), 40)
    y = 10 + 2 * a - b + (g == "q") + chance.normal(size=40)
    columns = {"a": a, "b": b, "g": g, "y": y, "w": chance.uniform(0.5, 3, 40)}
    return pd.DataFrame(columns, index=chance.permutation(40) + 100)


@pytest.fixture
def aic():
    """R's AIC, straight from the Gaussian density."""

    def of(residuals, p, weights=1.0):
        variances = np.mean(weights * residuals**2) / weights
        return np.sum(np.log(2 * np.pi * variances) + residuals**2 / variances) + 2 * (p + 1)

    return of
