"""The Gaussian likelihood and the information criteria, in R's convention: k = p + 1."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from goodfit.metrics.definitions import unexplained
from goodfit.metrics.moments import Totals, derived, metric

PENALTIES: dict[str, Callable[[Any, Any], Any]] = {
    "aicc": lambda k, n: np.where(n > k + 1, 2 * k + 2 * k * (k + 1) / (n - k - 1), np.nan),
    "aic": lambda k, n: 2 * k,
    "bic": lambda k, n: k * np.log(n),
}


@derived
def df_resid(t: Totals) -> Any:
    return np.full(len(t), t.pooled_error[1]) if t.pooled_error else t.n - t.p


@metric
def k(t: Totals) -> Any:
    """Return the number of estimated quantities, the variance included."""
    return t.p + 1


@metric
def sigma(t: Totals) -> Any:
    """Return √(RSS/(n - p)). NaN without residual degrees of freedom."""
    if t.pooled_error:
        return t.pooled_error[0]
    return np.where(t.n > t.p, t.in_units(np.sqrt(unexplained(t) / (t.n - t.p)), 1, 0.5), np.nan)


@metric
def loglik(t: Totals) -> Any:
    """Return the maximised log-likelihood; +inf for a perfect fit, NaN with no rows to spare."""
    log_variance = np.log(unexplained(t) / t.n) + math.log(2) * (2 * t.exponent + t.weight_exponent)
    value = -t.n / 2 * (math.log(math.tau) + log_variance + 1) + t.log_weights / 2
    return np.where((t.n > t.p) & (t.pooled_error is None), value, np.nan)


def _criterion(name: str, t: Totals) -> Any:
    return -2 * loglik(t) + PENALTIES[name](k(t), t.n)


@metric
def aic(t: Totals) -> Any:
    return _criterion("aic", t)


@metric
def aicc(t: Totals) -> Any:
    """Return AIC with the small-sample correction. NaN unless n > k + 1."""
    return _criterion("aicc", t)


@metric
def bic(t: Totals) -> Any:
    return _criterion("bic", t)
