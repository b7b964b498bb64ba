import numpy as np
import pytest


@pytest.fixture
def aic():
    """R's AIC, straight from the Gaussian density."""

    def of(residuals, p, weights=1.0):
        variances = np.mean(weights * residuals**2) / weights
        return np.sum(np.log(2 * np.pi * variances) + residuals**2 / variances) + 2 * (p + 1)

    return of
