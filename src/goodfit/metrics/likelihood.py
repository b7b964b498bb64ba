"""The likelihood and the information criteria, in R's convention.

They are Akaike's (1974), Hurvich and Tsai's correction of it (1989), and Schwarz's (1978).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from goodfit.arrays import where
from goodfit.families import distributions
from goodfit.families.normal import GAUSSIAN, KNOWN_ERRORS
from goodfit.metrics.definitions import rss, unexplained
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
    if t.pooled_error and t.family == GAUSSIAN:
        return t.pooled_error[0]
    return where(t.n > t.p, t.in_units(np.sqrt(unexplained(t) / (t.n - t.p)), 1, 0.5), np.nan)


@metric(modelled=True)
def k(t: Moments) -> Any:
    """The estimated quantities that a criterion charges for: the rank, and one more for a variance,
    shape, scale or theta that is estimated too.
    """
    return charged(t)


@Metric
def charged(t: Moments) -> Any:
    return t.p + (t.deviances.further_count if t.deviances else bool(t.family.further))


@metric(modelled=True)
def loglik(t: Moments) -> Any:
    """The greatest log-likelihood, with all its constants, as in R. Other libraries leave out other
    constants.
    """
    if t.compared_loglik is not None:
        value = t.compared_loglik
    elif t.deviances:
        value = t.deviances.loglik
    elif t.family.known_dispersion:
        value = -(rss(t) + t.n * math.log(math.tau) - t.sum_log_weights) / 2
    else:
        log_variance = np.log(unexplained(t) / t.n) + math.log(2) * (
            2 * t.exponent + t.weight_exponent
        )
        value = -t.n / 2 * (math.log(math.tau) + log_variance + 1) + t.sum_log_weights / 2
    enough = t.n > t.p - t.family.known_dispersion
    return where(enough & (t.pooled_error is None), value, np.nan)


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
    # With known errors no variance is estimated, so there is nothing to correct.
    return _criterion("aic" if t.family == KNOWN_ERRORS else "aicc", t)


@metric(modelled=True)
def bic(t: Moments) -> Any:
    """-2·loglik + k·ln(n). Lower is better. From 8 rows up it charges more for a parameter than AIC
    does.
    """
    return _criterion("bic", t)


@Metric
def scale(t: Moments) -> Any:
    """Return what standard errors at a dispersion of 1 are multiplied by."""
    if given := t.pooled_error or t.stated_scale:
        return t.n * 0 + given[0]
    if not t.deviances:
        return t.n * 0 + 1 if t.family.known_dispersion else sigma(t)
    df = df_resid(t)
    pearson = np.sqrt(t.deviances.pearson / where(df > 0, df, np.nan))
    return t.family.scale(pearson, t.deviances.further, t.n, df)


@Metric
def test_df(t: Moments) -> Any:
    if t.stated_scale:
        return t.n * 0 + t.stated_scale[1]
    return t.n * 0 + np.inf if t.family.known_dispersion else df_resid(t)


@Metric
def further(t: Moments) -> Any:
    """Return the family's further parameter at the greatest likelihood."""
    if t.family.is_least_squares:
        return (
            t.n * 0 + 1
            if t.family.known_dispersion
            else t.in_units(np.sqrt(unexplained(t) / t.n), 1, 0.5)
        )
    return t.deviances.further if t.deviances else t.n * np.nan


@metric(modelled=True, listed="family")
def dispersion(t: Moments) -> Any:
    """Pearson's χ² over n - rank. For Poisson and binomial counts it is near 1 if the family is
    right, and above 1 if they are overdispersed.
    """
    if not t.family.has_deviance:
        return np.nan
    return (t.deviances.pearson if t.deviances else rss(t)) / where(t.n > t.p, t.n - t.p, np.nan)


@metric(modelled=True, listed="family")
def chi2(t: Moments) -> Any:
    """Σ((y - f)/σ)², for known errors σ. It is near n - rank if both model and errors are right."""
    return rss(t) if t.family == KNOWN_ERRORS else np.nan


@metric(modelled=True, listed="family")
def chi2_reduced(t: Moments) -> Any:
    """chi2/(n - rank). Near 1, the scatter is what the error bars say; how near depends on n."""
    return chi2(t) / where(t.n > t.p, t.n - t.p, np.nan)


@metric(modelled=True, listed="family")
def chi2_p(t: Moments) -> Any:
    """How often a right model with right error bars would give a chi2 this large."""
    if t.family != KNOWN_ERRORS:
        return np.nan
    return distributions.chi2_p_value(chi2(t), where(t.n > t.p, t.n - t.p, np.nan))


@Metric
def null_test(t: Moments) -> Any:
    """Return what the model gains over a constant, in units of the dispersion."""
    if t.deviances:
        # Where both deviances tend to zero, the iteration can stop just short of the constant.
        return np.maximum(t.deviances.null_deviance - t.deviances.deviance, 0) / scale(t) ** 2
    if t.family.known_dispersion:
        return t.in_units(t.yy - unexplained(t), 2)
    return (t.yy - unexplained(t)) / unexplained(t) * where(t.n > t.p, t.n - t.p, np.nan)
