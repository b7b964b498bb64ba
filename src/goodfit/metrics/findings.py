"""The findings that follow from the moments alone."""

from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import where
from goodfit.errors import counted, listed, p_text
from goodfit.families import distributions
from goodfit.families.family import Family
from goodfit.families.normal import KNOWN_ERRORS
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood, pseudo_r2
from goodfit.metrics.metric import METRICS, Metric
from goodfit.metrics.moments import Moments
from goodfit.rules import Described, Rule

# Less overdispersion than this widens no interval by a tenth.
_LEAST_DISPERSION = 1.2
_TOO_SMALL = ", and the standard errors are too small"
_ALLOWED_FOR = "The robust errors allow for this, but AIC and prediction intervals do not."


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
    lost = "χ², the dispersion" if t.family.known_dispersion else "errors, likelihoods"
    message = (
        f"{counted(n, 'row')} and {counted(p, 'parameter')} leave no residual degrees of freedom, "
        f"so {lost} and adjusted R² are undefined; they need at least {p + 1} rows."
    )
    return message, {"n": n, "needed": p + 1}


def _no_aicc(t: Moments) -> Described:
    n, p, needed = int(t.n[0]), int(t.p[0]), int(likelihood.charged(t)[0]) + 2
    message = f"AICc needs at least {needed} rows for {counted(p, 'parameter')}; there are {n}."
    return message, {"n": n, "needed": needed}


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
    lambda t: (
        (t.n > np.maximum(t.p, 1))
        & (t.n < likelihood.charged(t) + 2)
        & (t.pooled_error is None and t.family != KNOWN_ERRORS)
    ),
    _no_aicc,
)
# A least-squares constant can score a rounding error below zero.
WORSE_THAN_MEAN = Rule(
    kinds.WORSE_THAN_MEAN,
    lambda t: (metrics.r2(t) < -1e-12) & (not t.deviances or (pseudo_r2.r2_deviance(t) < 0)),
    _worse_than_mean,
)
DECOMPOSITION_FAILS = Rule(
    kinds.DECOMPOSITION_FAILS,
    lambda t: ~metrics.decomposes(t) & (t.yy > 0) & (t.weight > 0) & t.family.is_least_squares,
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
    lambda t: metrics.is_exact(t) & (t.n > t.p) & (t.yy > 0) & (not t.family.known_dispersion),
    lambda t: ("The model passes through every point, up to rounding.", numbers(t, "rmse")),
)


NO_SCALE: Rule[Moments] = Rule(
    kinds.EXACT_FIT,
    lambda t: not t.family.has_deviance and (likelihood.further(t) == 0) & ~metrics.is_exact(t),
    lambda _: ("The model passes through nearly every point, so Student's scale is zero.", {}),
)


def _chi_square(t: Moments, robust: bool = False) -> Described:
    found, df = numbers(t, "chi2", "chi2_reduced", "chi2_p"), int(t.n[0] - t.p[0])
    message = (
        f"χ² is {found['chi2']:.4g} on {df:,} degrees of freedom ({p_text(found['chi2_p'])}): the "
        f"rows scatter {found['chi2_reduced'] ** 0.5:.3g} times as much as their error bars say, "
        f"so the model or the bars are wrong{'' if robust else _TOO_SMALL}."
    )
    return message, found


@Metric
def overdispersion_p(t: Moments) -> Any:
    """Pearson's χ² with Farrington's (1996) correction, which lets it hold for small counts."""
    if not (t.deviances and t.family.is_discrete):
        return t.n * np.nan
    df = t.n - where(t.p > 0, t.p, 0.0)
    free = t.deviances.free * df / t.n
    statistic = t.deviances.pearson - t.deviances.skewness - df + free
    return distributions.chi2_p_value(
        np.maximum(statistic, 0),
        where((free >= 1) & np.logical_not(t.deviances.further < np.inf), free, np.nan),
    )


def _allowed(t: Moments) -> float:
    """Return the dispersion that the standard errors allow for."""
    return t.stated_scale[0] ** 2 if t.stated_scale else 1.0


def _overdispersion(t: Moments, robust: bool = False) -> Described:
    dispersion, p_value = float(likelihood.dispersion(t)[0]), float(overdispersion_p(t)[0])
    message = (
        f"The variance is {dispersion:.3g} times what the {t.family.name} family allows "
        f"({p_text(p_value)})"
    )
    message += f". {_ALLOWED_FOR}" if robust else ", so errors and p-values are too small."
    return message, {"dispersion": dispersion, "p_value": p_value}


def _outside_domain(t: Moments) -> Described:
    assert t.deviances is not None
    count = int(t.deviances.outside[0])
    message = (
        f"For {counted(count, 'row')}, the prediction is impossible as a {t.family.name} mean, or "
        "gives what was observed no chance at all, so the deviance is undefined."
    )
    return message, {"count": count}


CHI_SQUARE: Rule[Moments] = Rule(
    kinds.CHI_SQUARE, lambda t: likelihood.chi2_p(t) < 0.01, _chi_square
)
OVERDISPERSION: Rule[Moments] = Rule(
    kinds.OVERDISPERSION,
    lambda t: (
        (overdispersion_p(t) < 0.01) & (likelihood.dispersion(t) > _LEAST_DISPERSION * _allowed(t))
    ),
    _overdispersion,
)
NO_OVERDISPERSION: Rule[Moments] = Rule(
    kinds.NO_OVERDISPERSION,
    lambda t: t.family.is_discrete and (likelihood.further(t) == np.inf) & (t.weight > 0),
    lambda _: ("theta is infinite: the counts vary no more than Poisson counts do.", {}),
)
OUTSIDE_DOMAIN: Rule[Moments] = Rule(
    kinds.OUTSIDE_DOMAIN,
    lambda t: t.deviances is not None and t.deviances.outside > 0,
    _outside_domain,
)

SCORE_RULES = (
    OUTSIDE_DOMAIN,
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
    NO_SCALE,
    CHI_SQUARE,
    OVERDISPERSION,
    NO_OVERDISPERSION,
)


@cache
def fit_rules(family: Family, robust: bool) -> tuple[Rule[Moments], ...]:
    """Return FIT_RULES, worded for this family and for errors that are robust already."""
    kind, bounded = kinds.OVERDISPERSION, family.is_binomial
    if robust:
        other = "" if bounded else ", or use family='negative-binomial'"
        kind = replace(
            kind,
            severity=kinds.NOTE,
            meaning=f"The counts vary more than the family allows. {_ALLOWED_FOR}",
            advice=f"Look for a missing term{other}.",
        )
    elif bounded:
        kind = replace(kind, advice="Look for a missing term, or use cov='HC3'.")
    worded = {
        CHI_SQUARE: replace(CHI_SQUARE, describe=partial(_chi_square, robust=robust)),
        OVERDISPERSION: Rule(kind, OVERDISPERSION.applies, partial(_overdispersion, robust=robust)),
    }
    return tuple(worded.get(rule, rule) for rule in FIT_RULES)
