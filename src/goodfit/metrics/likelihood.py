"""The likelihood and the information criteria, in R's convention.

They are Akaike's (1974), Hurvich and Tsai's correction of it (1989), and Schwarz's (1978).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from goodfit.arrays import where
from goodfit.metrics.definitions import unexplained
from goodfit.metrics.metric import Metric, metric
from goodfit.metrics.moments import Moments

PENALTIES: dict[str, Callable[[Any, Any], Any]] = {
    "aicc": lambda k, n: where(n > k + 1, 2 * k + 2 * k * (k + 1) / (n - k - 1), np.nan),
    "aic": lambda k, n: 2 * k,
    "bic": lambda k, n: k * np.log(n),
}


def _criterion(name: str, t: Moments) -> Any:
    return -2 * loglik(t) + PENALTIES[name](k(t), t.n)


@metric(int, modelled=True)
def rank(t: Moments) -> Any:
    """p, the number of parameters that can be told apart, the intercept included."""
    return t.p


@metric(int, modelled=True)
def df_resid(t: Moments) -> Any:
    """n - rank: the degrees of freedom left for estimating the scatter."""
    return t.n * 0 + t.pooled_error[1] if t.pooled_error else t.n - t.p


@metric(modelled=True)
def sigma(t: Moments) -> Any:
    """√(rss/df_resid): the standard deviation of a row about the fit, at a weight of 1."""
    if t.pooled_error:
        return t.pooled_error[0]
    return where(t.n > t.p, t.in_units(np.sqrt(unexplained(t) / (t.n - t.p)), 1, 0.5), np.nan)


@metric(modelled=True)
def k(t: Moments) -> Any:
    """rank + 1: the estimated quantities that a criterion charges for, the variance included."""
    return t.p + len(t.family.further_params)


@metric(modelled=True)
def loglik(t: Moments) -> Any:
    """The greatest log-likelihood under normal errors, as in R. Other libraries leave out other
    constants.
    """
    log_variance = np.log(unexplained(t) / t.n) + math.log(2) * (2 * t.exponent + t.weight_exponent)
    value = t.family.log_likelihood(t.n, log_variance, t.sum_log_weights)
    return where((t.n > t.p) & (t.pooled_error is None), value, np.nan)


@metric(modelled=True)
def aic(t: Moments) -> Any:
    """-2·loglik + 2k. Lower is better. Only differences matter, between models of the same rows and
    response.
    """
    return _criterion("aic", t)


@metric(modelled=True)
def aicc(t: Moments) -> Any:
    """aic + 2k(k + 1)/(n - k - 1): AIC corrected for small samples, and the default for ranking.
    Lower is better; a difference under 2 decides nothing. It needs n > k + 1.
    """
    return _criterion("aicc", t)


@metric(modelled=True)
def bic(t: Moments) -> Any:
    """-2·loglik + k·ln(n). Lower is better. From 8 rows up it charges more for a parameter than AIC
    does.
    """
    return _criterion("bic", t)


@Metric
def scale(t: Moments) -> Any:
    """Return what standard errors at a dispersion of 1 are multiplied by."""
    return t.family.scale(sigma(t))


@Metric
def test_df(t: Moments) -> Any:
    return t.family.test_df(df_resid(t))
