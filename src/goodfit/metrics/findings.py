"""The findings that follow from the moments alone."""

from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.errors import counted, listed
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.metrics.metric import METRICS
from goodfit.metrics.moments import Moments
from goodfit.rules import Described, Rule


def numbers(t: Moments, *names: str) -> dict[str, Any]:
    return {name: float(METRICS[name](t)[0]) for name in names}


def _constant_target(t: Moments) -> Described:
    value = float(t.in_units(t.mean_y, 1, 0)[0])
    return f"Every observed value is {value:.6g}, so R² is undefined.", {"value": value}


def _too_few_rows(t: Moments) -> Described:
    n = int(t.n[0])
    if n < 2:
        return f"With {counted(n, 'row')} R² is undefined; it needs at least 2.", {
            "n": n,
            "needed": 2,
        }
    p = int(t.p[0])
    message = (
        f"{counted(n, 'row')} and {counted(p, 'parameter')} leave no residual degrees of freedom, "
        f"so errors, adjusted R² and likelihoods are undefined; they need at least {p + 1} rows."
    )
    return message, {"n": n, "needed": p + 1}


def _no_aicc(t: Moments) -> Described:
    n, p = int(t.n[0]), int(t.p[0])
    message = f"AICc needs at least {p + 3} rows for {counted(p, 'parameter')}; there are {n}."
    return message, {"n": n, "needed": p + 3}


def _worse_than_mean(t: Moments) -> Described:
    found = numbers(t, "r2", "pearson_r", "pearson_r2", "scale_loss", "bias_loss", "bias")
    message = f"R² is {found['r2']:.3g}: predicting the mean of y would do better."
    offset = f"an offset of {found['bias']:.3g} costs {found['bias_loss']:.3g}"
    if np.isnan(found["pearson_r"]):
        return f"{message} The predictions are constant, and {offset}.", found
    fault = "the wrong direction" if found["pearson_r"] < 0 else "the wrong spread"
    message += (
        f" The association alone would give {found['pearson_r2']:.3g}; {fault} costs "
        f"{found['scale_loss']:.3g}, and {offset}."
    )
    return message, found


def _decomposition_fails(t: Moments) -> Described:
    found = numbers(t, "cross_term", "cross_share", "ess_ratio", "residual_sum", "residual_dot_fit")
    failed = {}
    if metrics.is_biased(t)[0]:
        failed["residual_sum"] = "do not average zero"
    if metrics.is_oblique(t)[0] or not failed:
        failed["residual_dot_fit"] = "are not orthogonal to the predictions"
    message = (
        f"R² is not a share of variance here: the residuals {listed(list(failed.values()))}. "
        f"The cross term is {found['cross_share']:.2g} of tss, and ess/tss is "
        f"{found['ess_ratio']:.4g}."
    )
    return message, {**found, "failed": list(failed)}


CONSTANT_TARGET = Rule(
    kinds.CONSTANT_TARGET, lambda t: metrics.is_constant(t) & (t.n > 1), _constant_target
)
TOO_FEW_ROWS = Rule(
    kinds.TOO_FEW_ROWS, lambda t: (t.n < 2) | (likelihood.df_resid(t) <= 0), _too_few_rows
)
NO_AICC = Rule(
    kinds.TOO_FEW_ROWS,
    lambda t: (t.n > np.maximum(t.p, 1)) & (t.n < t.p + 3) & (t.pooled_error is None),
    _no_aicc,
)
# A least-squares constant can score a rounding error below zero.
WORSE_THAN_MEAN = Rule(kinds.WORSE_THAN_MEAN, lambda t: metrics.r2(t) < -1e-12, _worse_than_mean)
DECOMPOSITION_FAILS = Rule(
    kinds.DECOMPOSITION_FAILS,
    lambda t: ~metrics.decomposes(t) & (t.yy > 0) & (t.weight > 0),
    _decomposition_fails,
)
CONSTANT_PREDICTION: Rule[Moments] = Rule(
    kinds.CONSTANT_PREDICTION,
    lambda t: np.isnan(metrics.pearson_r(t)) & (t.yy > 0) & (t.weight > 0),
    lambda _: ("The predictions are constant, so their correlation with y is undefined.", {}),
)
PERFECT_BASELINE: Rule[Moments] = Rule(
    kinds.CONSTANT_TARGET,
    lambda t: t.baseline is not None and np.isnan(metrics.r2_baseline(t)) & (t.yy > 0),
    lambda _: ("y never differs from the baseline, so r2_baseline is undefined.", {}),
)
EXACT_FIT: Rule[Moments] = Rule(
    kinds.EXACT_FIT,
    lambda t: metrics.is_exact(t) & (t.n > t.p) & (t.yy > 0),
    lambda t: ("The model passes through every point, up to rounding.", numbers(t, "rmse")),
)

SCORE_RULES = (
    CONSTANT_TARGET,
    TOO_FEW_ROWS,
    WORSE_THAN_MEAN,
    DECOMPOSITION_FAILS,
    CONSTANT_PREDICTION,
    PERFECT_BASELINE,
)
FIT_RULES = (
    CONSTANT_TARGET,
    TOO_FEW_ROWS,
    NO_AICC,
    WORSE_THAN_MEAN,
    DECOMPOSITION_FAILS,
    EXACT_FIT,
)
