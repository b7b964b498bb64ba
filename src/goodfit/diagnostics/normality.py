"""Are the errors normal?"""

import math

import numpy as np

from goodfit import findings as kinds
from goodfit.diagnostics.outcome import LEVEL, Outcome, failed, not_run, passed, too_few
from goodfit.diagnostics.residuals import Residuals
from goodfit.diagnostics.weighting import spelt
from goodfit.errors import p_text
from goodfit.families import distributions

_LEAST_DF = 12
# Smaller departures than these are not worth a warning.
_LEAST_SKEWNESS, _LEAST_KURTOSIS = 0.5, 1.0


def _skewness_z(skewness: float, n: float) -> float:
    """D'Agostino's (1970) transformation to a normal deviate."""
    y = skewness * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    beta = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w2 = math.sqrt(2 * (beta - 1)) - 1
    return math.asinh(y * math.sqrt((w2 - 1) / 2)) / math.sqrt(math.log(w2) / 2)


def _kurtosis_z(kurtosis: float, n: float) -> float:
    """Anscombe and Glynn's (1983) transformation to a normal deviate."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    x = (kurtosis - 3 * (n - 1) / (n + 1)) / math.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / skew * (2 / skew + math.sqrt(1 + 4 / skew**2))
    root = np.cbrt((1 - 2 / a) / np.float64(1 + x * math.sqrt(2 / (a - 4))))
    return float((1 - 2 / (9 * a) - root) / math.sqrt(2 / (9 * a)))


def non_normal(r: Residuals) -> Outcome:
    """D'Agostino and Pearson's (1973) omnibus test of skewness and kurtosis."""
    family = r.solution.family
    if family.least_weight:
        return not_run("This family is chosen to be safe whatever the tails.")
    if r.df < _LEAST_DF:
        return too_few(_LEAST_DF, r.df)
    z = r.errors - r.errors.sum() / r.n
    if z @ z < 1e-20:
        return not_run("All the residuals are the same.")
    z /= math.sqrt(z @ z / r.n)
    squares = z * z
    skewness, excess = float(squares @ z / r.n), float(squares @ squares / r.n - 3)
    statistic = _skewness_z(skewness, r.n) ** 2 + _kurtosis_z(excess + 3, r.n) ** 2
    p_value = float(distributions.chi2_p_value(statistic, 2))
    numbers = f"skewness {skewness:.2g}, excess kurtosis {excess:.3g}, {p_text(p_value)}"
    skewed = abs(skewness) > _LEAST_SKEWNESS
    # The chi-square tail is about twice too light here in small samples.
    if not (p_value < LEVEL / 2 and (skewed or abs(excess) > _LEAST_KURTOSIS)):
        return passed(
            statistic, p_value, f"The residuals have {numbers}.", slight=p_value < LEVEL / 2
        )
    if skewed and skewness**2 > excess / 4:
        shape = f"skewed to the {'right' if skewness > 0 else 'left'}"
        response = r.solution.response
        loggable = response.expression.bare_column and response(r.chunk).min() > 0
        advice = "Try transforming the response."
        if family.known_dispersion:
            # The bars are in the units of y, so a transform would leave them behind.
            advice = "Check the error bars, or look for a missing term."
        elif loggable and skewness > 0 and r.solution.rows.selection.following:
            # These weights already do what the logarithm would, and together they overcorrect.
            advice = "Refit with family='gamma' in place of the weights."
        elif loggable and skewness > 0:
            advice = f"Try log({spelt(response.name)})."
        advice = "Describe the errors by their quantiles, not by RMSE alone." if r.given else advice
    elif excess > 0:
        shape = "heavy-tailed"
        advice = "Check the largest for mistakes, and report MAE beside RMSE."
    else:
        shape, advice = "flat or split in two", "Look for a factor that the model leaves out."
    kind = "residuals"
    if not family.is_least_squares:
        kind, advice = "quantile residuals", "Compare other families, or look for a missing term."
    finding = kinds.NON_NORMAL.found(
        f"The {kind} are {shape} ({numbers}).",
        advice=advice,
        skewness=skewness,
        excess_kurtosis=excess,
        **r.evidence(np.sort(np.argsort(-squares)[:3])),
    )
    return failed(statistic, p_value, finding)
