"""Sums of squares and their ratios, for any predictions, in the order of their tables."""

from typing import Any

import numpy as np

from goodfit.arrays import where
from goodfit.metrics.metric import Metric, metric
from goodfit.metrics.moments import Moments

DECOMPOSITION_TOLERANCE = 1e-6


def _ratio(numerator: Any, denominator: Any) -> Any:
    return numerator / where(denominator > 0, denominator, np.nan)


def unexplained(t: Moments) -> Any:
    """Return RSS in the state's own units."""
    return t.ee + t.weight * t.mean_e * t.mean_e


def _explained(t: Moments) -> Any:
    return t.ff + t.weight * t.mean_e**2


def _cross(t: Moments) -> Any:
    return 2 * (t.ef - t.weight * t.mean_e**2)


def _about_zero(t: Moments) -> Any:
    return t.yy + t.weight * t.mean_y**2


@metric(int, listed=False)
def n(t: Moments) -> Any:
    """The number of rows used: those that are complete and have a positive weight."""
    return t.n


@metric()
def r2(t: Moments) -> Any:
    """1 - rss/tss, for every kind of model, with or without an intercept. It compares the squared
    error with that of predicting the mean of y: 1 is perfect, 0 is an error just as large, and
    below 0 is worse. It is a share of variance only if the cross term and the bias are zero. It
    cannot show that a model is right, or choose between models.
    """
    return 1 - fvu(t)


@metric()
def rmse(t: Moments) -> Any:
    """√(rss/Σw): the root mean squared error, in the units of y."""
    return t.in_units(np.sqrt(unexplained(t) / t.weight), 1, 0)


@metric()
def mae(t: Moments) -> Any:
    """Σw|y - f|/Σw: the mean absolute error. Outliers move it less than they move rmse."""
    return t.in_units(t.abs_e / t.weight, 1, 0)


@metric()
def max_error(t: Moments) -> Any:
    """The largest |y - f| of any row."""
    return t.in_units(t.max_e, 1, 0)


@metric()
def bias(t: Moments) -> Any:
    """The weighted mean of predicted minus observed. It is positive when the predictions run
    high.
    """
    return t.in_units(0.0 - t.mean_e, 1, 0)


@metric()
def r2_adjusted(t: Moments) -> Any:
    """1 - fvu·(n - 1)/(n - p), for p parameters with the intercept. It charges too little for
    parameters to choose between models: use aicc.
    """
    return 1 - fvu(t) * _ratio(t.n - 1, t.n - t.p)


@metric()
def r2_baseline(t: Moments) -> Any:
    """1 - rss/Σw(y - b)², for a baseline b: the training mean, or another model's predictions. It
    is positive when the predictions beat the baseline.
    """
    if t.baseline is None:
        return np.nan
    if isinstance(t.baseline, float):
        distance = (t.mean_y - np.ldexp(t.baseline, -np.int64(t.exponent))) + t.mean_y_low
        return 1 - _ratio(unexplained(t), t.yy + t.weight * distance**2)
    return 1 - _ratio(rmse(t), rmse(t.baseline)) ** 2


@metric()
def r2_uncentered(t: Moments) -> Any:
    """1 - rss/Σwy², which compares with predicting zero. R and statsmodels print it as R² when
    there is no intercept. It must not be compared with a centered R².
    """
    return 1 - _ratio(unexplained(t), _about_zero(t))


@metric()
def tss(t: Moments) -> Any:
    """The total sum of squares, Σw(y - ȳ)², about the weighted mean ȳ. It equals ess + rss +
    cross_term.
    """
    return t.in_units(t.yy, 2)


@metric()
def rss(t: Moments) -> Any:
    """The residual sum of squares, Σw(y - f)², for predictions f. Least squares minimises it."""
    return t.in_units(unexplained(t), 2)


@metric()
def ess(t: Moments) -> Any:
    """Σw(f - ȳ)²: how far the predictions f lie from the mean of y."""
    return t.in_units(_explained(t), 2)


@metric()
def cross_term(t: Moments) -> Any:
    """tss - ess - rss, which is 2Σwe(f - ȳ) for residuals e. It vanishes at a least-squares optimum
    whose predictions can be freely shifted and rescaled. It is measured, never assumed.
    """
    return t.in_units(_cross(t), 2)


@metric(listed=False)
def cross_share(t: Moments) -> Any:
    """The cross term as a share of tss."""
    return _ratio(_cross(t), t.yy)


@metric()
def fvu(t: Moments) -> Any:
    """rss/tss, the fraction of variance unexplained. It may exceed 1, and equals var(e)/var(y) only
    if the residuals average zero.
    """
    return _ratio(unexplained(t), t.yy)


@metric()
def pearson_r(t: Moments) -> Any:
    """The weighted correlation of observed and predicted, with its sign. An offset or a change of
    scale does not alter it.
    """
    # Fitted values that are recovered from residuals vary by a rounding error even if constant.
    varies = (t.ff > 1e-30 * t.yy) | (np.abs(t.mean_f) < 1e-13 * np.abs(t.mean_y)) & (t.ff > 0)
    correlation = _ratio(t.yf, np.sqrt(t.yy) * np.sqrt(t.ff))
    return where(varies, np.clip(correlation, -1, 1), np.nan)


@metric()
def scale_loss(t: Moments) -> Any:
    """(pearson_r - sd(f)/sd(y))²: what R² loses because the predictions f vary too much, too little
    or the wrong way.
    """
    return where(np.isnan(pearson_r(t)), np.nan, (t.ef / np.sqrt(t.yy) / np.sqrt(t.ff)) ** 2)


@metric()
def bias_loss(t: Moments) -> Any:
    """(bias/sd(y))²: what R² loses to an offset."""
    return _ratio(t.weight * t.mean_e**2, t.yy)


@metric()
def ess_ratio(t: Moments) -> Any:
    """ess/tss. It equals R² when the cross term is zero; otherwise it may exceed 1, and rewards
    wild predictions.
    """
    return _ratio(_explained(t), t.yy)


@metric()
def pearson_r2(t: Moments) -> Any:
    """The squared correlation, which spreadsheets call R². r2 = pearson_r2 - scale_loss -
    bias_loss, so it can be 1 where r2 is negative.
    """
    return pearson_r(t) ** 2


@metric()
def explained_variance(t: Moments) -> Any:
    """1 - var(e)/var(y), for residuals e, as in scikit-learn. Unlike R² it forgives a constant
    offset.
    """
    return 1 - _ratio(t.ee, t.yy)


@metric()
def ess_ratio_uncentered(t: Moments) -> Any:
    """Σwf²/Σwy², for predictions f: ess_ratio taken about zero."""
    return _ratio(t.ff + t.weight * t.mean_f**2, _about_zero(t))


@metric()
def residual_dot_fit(t: Moments) -> Any:
    """Σwef, for residuals e and predictions f. It is zero for a least-squares fit that can be
    freely rescaled.
    """
    return t.in_units(t.ef + t.weight * t.mean_e * t.mean_f, 2)


@metric()
def residual_sum(t: Moments) -> Any:
    """Σwe, for residuals e. It is zero for a least-squares fit to which a constant can be freely
    added.
    """
    return t.in_units(t.weight * t.mean_e, 1)


@metric(bool)
def decomposes(t: Moments) -> Any:
    """Whether the cross term and the bias are zero, to 1e-6 of tss and of y's standard deviation.
    Only then is R² a share of variance.
    """
    return (np.abs(cross_share(t)) <= DECOMPOSITION_TOLERANCE) & np.logical_not(is_biased(t))


@Metric
def is_constant(t: Moments) -> Any:
    return (t.yy == 0) & (t.weight > 0)


@Metric
def is_biased(t: Moments) -> Any:
    return np.greater(bias_loss(t), DECOMPOSITION_TOLERANCE**2)


@Metric
def is_oblique(t: Moments) -> Any:
    """Return where the residuals are not orthogonal to the predictions."""
    return np.abs(t.ef + t.weight * t.mean_e * t.mean_f) > DECOMPOSITION_TOLERANCE / 2 * t.yy


@Metric
def is_exact(t: Moments) -> Any:
    """Return where the residuals are no larger than rounding makes them."""
    rounding = 1e-15 * np.abs(t.mean_y) + 1e-13 * np.sqrt(t.yy / t.weight)
    return (np.sqrt(unexplained(t) / t.weight) <= rounding) & np.logical_not(fvu(t) > 1e-8)


@Metric
def fvu_log_variance(t: Moments) -> Any:
    """Return the variance of ln(fvu) by the delta method, with no assumption about the errors."""
    rss, tss = unexplained(t), t.yy
    return np.maximum(t.e4 / rss / rss - 2 * t.e2d2 / rss / tss + t.d4 / tss / tss, 0)


def between_and_within(groups: Moments, pooled: Moments) -> dict[str, float]:
    """Split the pooled TSS and RSS into their parts within the groups and between them."""
    with np.errstate(all="ignore"):
        shift = (
            2 * (groups.exponent - pooled.exponent)
            + groups.weight_exponent
            - pooled.weight_exponent
        )
        unit = where(groups.n > 0, np.exp2(shift), 0)
        tss_within, rss_within = np.sum(groups.yy * unit), np.sum(groups.ee * unit)
        rss_between = np.sum(groups.weight * groups.mean_e**2 * unit)
        share = max(1 - tss_within / pooled.yy[0], 0.0) if len(groups) > 1 else 0.0
        return {
            "r2_within": float(1 - _ratio(rss_within, tss_within)),
            "r2_between": float(1 - _ratio(rss_between, share * pooled.yy[0] * (share > 1e-14))),
            "between_share": float(share),
        }
