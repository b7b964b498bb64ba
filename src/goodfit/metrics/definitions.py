"""Sums of squares and their ratios, for any predictions."""

from typing import Any

import numpy as np

from goodfit.kernels.compiled import Floats
from goodfit.metrics.moments import Totals, derived, metric

DECOMPOSITION_TOLERANCE = 1e-6


def _ratio(numerator: Any, denominator: Any) -> Any:
    return np.where(denominator > 0, numerator / denominator, np.nan)


def unexplained(state: Any) -> Any:
    """Return RSS in the state's own units, from Totals or from one record of moments."""
    return state.ee + state.weight * state.mean_e * state.mean_e


def _explained(t: Totals) -> Floats:
    return t.ff + t.weight * t.mean_e**2


def _cross(t: Totals) -> Floats:
    return 2 * (t.ef - t.weight * t.mean_e**2)


def _about_zero(t: Totals) -> Floats:
    return t.yy + t.weight * t.mean_y**2


@metric
def tss(t: Totals) -> Floats:
    """Return Σw(y - ȳ)²."""
    return t.in_units(t.yy, 2)


@metric
def rss(t: Totals) -> Floats:
    """Return Σw(y - f)²."""
    return t.in_units(unexplained(t), 2)


@metric
def ess(t: Totals) -> Floats:
    """Return Σw(f - ȳ)²."""
    return t.in_units(_explained(t), 2)


@metric
def cross_term(t: Totals) -> Floats:
    """Return 2Σwe(f - ȳ), which is tss - ess - rss."""
    return t.in_units(_cross(t), 2)


@metric
def cross_share(t: Totals) -> Any:
    """Return the cross term as a share of TSS."""
    return _ratio(_cross(t), t.yy)


@metric
def residual_dot_fit(t: Totals) -> Floats:
    """Return Σwef."""
    return t.in_units(t.ef + t.weight * t.mean_e * t.mean_f, 2)


@metric
def residual_sum(t: Totals) -> Floats:
    """Return Σwe."""
    return t.in_units(t.weight * t.mean_e, 1)


@metric
def fvu(t: Totals) -> Any:
    """Return RSS/TSS, which may exceed 1. NaN when y is constant."""
    return _ratio(unexplained(t), t.yy)


@metric
def r2(t: Totals) -> Any:
    """Return 1 - RSS/TSS, with TSS taken about the mean of y.

    Negative when predicting the mean would do better. NaN when y is constant.
    """
    return 1 - fvu(t)


@metric
def r2_uncentered(t: Totals) -> Any:
    """Return 1 - RSS/Σwy². NaN when y is all zeros."""
    return 1 - _ratio(unexplained(t), _about_zero(t))


@metric
def r2_adjusted(t: Totals) -> Any:
    """Return 1 - fvu·(n - 1)/(n - p). NaN unless p is known and less than n."""
    return 1 - fvu(t) * _ratio(t.n - 1, t.n - t.p)


@metric
def r2_baseline(t: Totals) -> Any:
    """Return 1 - RSS/Σw(y - b)². NaN without a baseline, or when it is perfect."""
    if t.baseline is None:
        return np.nan
    if isinstance(t.baseline, float):
        distance = (t.mean_y - np.ldexp(t.baseline, -t.exponent.astype(np.int64))) + t.mean_y_low
        return 1 - _ratio(unexplained(t), t.yy + t.weight * distance**2)
    return 1 - _ratio(rmse(t), rmse(Totals(t.baseline))) ** 2


@metric
def pearson_r(t: Totals) -> Any:
    """Return the weighted correlation of y and f. NaN when either is constant."""
    # Fitted values that are recovered from residuals vary by a rounding error even if constant.
    varies = (t.ff > 1e-30 * t.yy) | (np.abs(t.mean_f) < 1e-13 * np.abs(t.mean_y)) & (t.ff > 0)
    correlation = _ratio(t.yf, np.sqrt(t.yy) * np.sqrt(t.ff))
    return np.where(varies, np.clip(correlation, -1, 1), np.nan)


@metric
def pearson_r2(t: Totals) -> Any:
    return pearson_r(t) ** 2


@metric
def scale_loss(t: Totals) -> Any:
    """Return (r - s_f/s_y)²: what R² loses because the predictions vary too much or too little."""
    return np.where(np.isnan(pearson_r(t)), np.nan, (t.ef / np.sqrt(t.yy) / np.sqrt(t.ff)) ** 2)


@metric
def bias_loss(t: Totals) -> Any:
    """Return (bias/s_y)²: what R² loses to an offset."""
    return _ratio(t.weight * t.mean_e**2, t.yy)


@metric
def ess_ratio(t: Totals) -> Any:
    return _ratio(_explained(t), t.yy)


@metric
def ess_ratio_uncentered(t: Totals) -> Any:
    """Return Σwf²/Σwy²."""
    return _ratio(t.ff + t.weight * t.mean_f**2, _about_zero(t))


@metric
def explained_variance(t: Totals) -> Any:
    """Return 1 - var(e)/var(y), which forgives an offset."""
    return 1 - _ratio(t.ee, t.yy)


@metric
def rmse(t: Totals) -> Floats:
    return t.in_units(np.sqrt(unexplained(t) / t.weight), 1, 0)


@metric
def mae(t: Totals) -> Floats:
    return t.in_units(t.abs_e / t.weight, 1, 0)


@metric
def max_error(t: Totals) -> Floats:
    return t.in_units(t.max_e, 1, 0)


@metric
def bias(t: Totals) -> Floats:
    """Return the weighted mean of f - y."""
    return t.in_units(0.0 - t.mean_e, 1, 0)


@derived
def is_constant(t: Totals) -> Any:
    return (t.yy == 0) & (t.weight > 0)


@derived
def is_biased(t: Totals) -> Any:
    return bias_loss(t) > DECOMPOSITION_TOLERANCE**2


@derived
def is_oblique(t: Totals) -> Any:
    """Return where the residuals are not orthogonal to the predictions."""
    return np.abs(t.ef + t.weight * t.mean_e * t.mean_f) > DECOMPOSITION_TOLERANCE / 2 * t.yy


@derived
def decomposes(t: Totals) -> Any:
    """Return where R² is a share of variance."""
    return (np.abs(cross_share(t)) <= DECOMPOSITION_TOLERANCE) & ~is_biased(t)


@derived
def is_exact(t: Totals) -> Any:
    """Return where the residuals are no larger than rounding makes them."""
    rounding = 1e-15 * np.abs(t.mean_y) + 1e-13 * np.sqrt(t.yy / t.weight)
    return (np.sqrt(unexplained(t) / t.weight) <= rounding) & ~(fvu(t) > 1e-8)


@derived
def fvu_log_variance(t: Totals) -> Any:
    """Return the variance of ln(fvu) by the delta method, with no assumption about the errors."""
    rss, tss = unexplained(t), t.yy
    return np.maximum(t.e4 / rss / rss - 2 * t.e2d2 / rss / tss + t.d4 / tss / tss, 0)


def between_and_within(groups: Totals, pooled: Totals) -> dict[str, float]:
    """Split the pooled TSS and RSS into their parts within the groups and between them."""
    with np.errstate(all="ignore"):
        shift = (
            2 * (groups.exponent - pooled.exponent)
            + groups.weight_exponent
            - pooled.weight_exponent
        )
        unit = np.where(groups.n > 0, np.exp2(shift), 0)
        tss_within, rss_within = np.sum(groups.yy * unit), np.sum(groups.ee * unit)
        rss_between = np.sum(groups.weight * groups.mean_e**2 * unit)
        share = max(1 - tss_within / pooled.yy[0], 0.0) if len(groups) > 1 else 0.0
        return {
            "r2_within": float(1 - _ratio(rss_within, tss_within)),
            "r2_between": float(1 - _ratio(rss_between, share * pooled.yy[0] * (share > 1e-14))),
            "between_share": float(share),
        }
