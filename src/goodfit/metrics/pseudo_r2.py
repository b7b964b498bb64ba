"""The deviance, and each pseudo-R² under its own name. f is the predicted mean."""

from typing import Any

import numpy as np

from goodfit.arrays import where
from goodfit.metrics import definitions as metrics
from goodfit.metrics.definitions import DECOMPOSITION_TOLERANCE
from goodfit.metrics.metric import Metric, metric
from goodfit.metrics.moments import Moments


def _sum(t: Moments, name: str, of_squares: Metric) -> Any:
    if not t.deviances:
        return of_squares(t)
    usable = (t.deviances.outside == 0) & t.family.has_deviance
    return where(usable, getattr(t.deviances, name), np.nan)


def _null_loglik(t: Moments) -> Any:
    if not (t.deviances and t.family.is_discrete):
        return t.n * np.nan
    return t.deviances.loglik - (null_deviance(t) - deviance(t)) / 2


def _if_varying(t: Moments, value: Any) -> Any:
    return where(t.yy > 0, value, np.nan)


@metric(listed="family")
def r2_deviance(t: Moments) -> Any:
    """1 - deviance/null_deviance, which scikit-learn calls D². It is R² itself for normal errors,
    and a share of the null deviance only if the deviance's cross term is zero.
    """
    if not t.deviances:
        return metrics.r2(t)
    whole = null_deviance(t)
    varies = (t.yy > 0) | np.isnan(t.deviances.residual_sum)
    return 1 - deviance(t) / where(varies & (whole > 0), whole, np.nan)


@metric(listed="family")
def deviance(t: Moments) -> Any:
    """Twice the log-likelihood that the predictions lose to perfect ones. For normal errors it is
    rss. Student's t has none.
    """
    return _sum(t, "deviance", metrics.rss)


@metric(listed="family")
def null_deviance(t: Moments) -> Any:
    """The deviance of a constant alone, with any offset. For normal errors it is tss."""
    return _sum(t, "null_deviance", metrics.tss)


@metric(listed="family")
def deviance_cross_term(t: Moments) -> Any:
    """The null deviance, less the deviance, less that of the predictions from the constant. It
    vanishes for a canonical link with an intercept. It is measured, never assumed.
    """
    return _sum(t, "cross_term", metrics.cross_term)


@metric(listed="family")
def r2_mcfadden(t: Moments) -> Any:
    """McFadden's 1 - loglik/loglik₀, against a constant alone; for counts and yes/no outcomes. With
    counts it stays far below 1 even for a perfect model.
    """
    return _if_varying(t, (deviance(t) - null_deviance(t)) / 2 / _null_loglik(t))


@metric(listed="family")
def r2_cox_snell(t: Moments) -> Any:
    """Cox and Snell's 1 - exp(2(loglik₀ - loglik)/n); for counts and yes/no outcomes. It cannot
    reach 1.
    """
    return _if_varying(t, -np.expm1((deviance(t) - null_deviance(t)) / t.n) + 0 * _null_loglik(t))


@metric(listed="family")
def r2_nagelkerke(t: Moments) -> Any:
    """Nagelkerke's rescaling of r2_cox_snell by its greatest value, 1 - exp(2·loglik₀/n)."""
    return r2_cox_snell(t) / -np.expm1(2 * _null_loglik(t) / t.n)


@metric(listed="family")
def r2_tjur(t: Moments) -> Any:
    """Tjur's mean predicted probability among the successes, less that among the failures."""
    if not t.family.is_binomial:
        return np.nan
    return _if_varying(t, t.yf / t.weight / (t.mean_y * (1 - t.mean_y)))


@metric(listed="mixed")
def r2_marginal(t: Moments) -> Any:
    """Nakagawa's R² of a mixed model's fixed part: its variance over that of the fixed, random and
    residual parts together.
    """
    return t.variances.fixed / sum(t.variances) if t.variances else np.nan


@metric(listed="mixed")
def r2_conditional(t: Moments) -> Any:
    """Nakagawa's R² of a mixed model's fixed and random parts together."""
    return 1 - t.variances.residual / sum(t.variances) if t.variances else np.nan


@Metric
def deviance_decomposes(t: Moments) -> Any:
    """Return where r2_deviance is a share of the null deviance."""
    return np.abs(deviance_cross_term(t)) <= DECOMPOSITION_TOLERANCE * null_deviance(t)
