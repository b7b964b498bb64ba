"""Do the errors scatter as least squares assumes? Equal in size, independent, and normal."""

import math

import numpy as np

from goodfit import findings as kinds
from goodfit.findings import Severity
from goodfit.fitting.checks.outcome import LEVEL, Outcome, failed, not_run, p_text, passed
from goodfit.fitting.checks.residuals import Residuals
from goodfit.fitting.checks.weighting import NO_WEIGHTS, best_weighting, spelt
from goodfit.numerics.compiled import Floats
from goodfit.stats import distributions

_LEAST_DF, _LEAST_NORMAL_DF = 6, 12
# Smaller departures than these are not worth a warning.
_LEAST_RATIO, _LEAST_CORRELATION, _LEAST_SKEWNESS, _LEAST_KURTOSIS = 1.25, 0.1, 0.5, 1.0


def _too_few(needed: int, r: Residuals) -> Outcome:
    return not_run(f"It needs {needed} residual degrees of freedom, and there are {r.df}.")


def _ranks(values: Floats) -> Floats:
    """Return mid-ranks, centred on zero."""
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - (ties + len(values)) / 2)[which])


def _correlation(a: Floats, b: Floats) -> float:
    a, b = a - a.sum() / len(a), b - b.sum() / len(b)
    spread = math.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread > 1e-13 else 0.0


def unequal_variance(r: Residuals) -> Outcome:
    """Glejser's test of the residuals' size against the ranks of each axis.

    Ranks suit doses that span decades. The size is |r|^(2/3), which is nearly normal, and which
    one outlier cannot dominate as it does the squares of the Breusch-Pagan test.
    """
    if r.df < _LEAST_DF:
        return _too_few(_LEAST_DF, r)
    free = 1 - np.einsum("ij,ij->i", r.basis, r.basis)
    rows = np.flatnonzero(free > 1e-6)
    sizes = np.abs(r.errors[rows]) / np.sqrt(free[rows])
    ranks = [(axis, found) for axis in r.axes if (found := _ranks(axis.values[rows])).any()]
    if not ranks:
        return not_run("The model's values do not vary, so there is nothing to look along.")
    powers = np.cbrt(sizes**2)
    trends = [_correlation(powers, found) for _, found in ranks]
    place = int(np.argmax(np.abs(trends)))
    (axis, along), trend = ranks[place], trends[place]
    t = trend * math.sqrt((len(rows) - 2) / max(1 - trend**2, 1e-24))
    p_value = min(float(distributions.t_p_value(t, min(r.df, len(rows) - 2))) * len(ranks), 1)
    test = f"t = {t:.3g}, {p_text(p_value)}"
    detail = f"The size of the residuals along {axis.label}: {test}."
    if p_value >= LEVEL:
        return passed(t, p_value, detail)
    thirds = np.quantile(along, [1 / 3, 2 / 3])
    ends = along <= thirds[0], along >= thirds[1]
    if thirds[0] == thirds[1]:
        ends = along < 0, along > 0
    ratio = float(sizes[ends[trend > 0]].mean() / sizes[ends[trend < 0]].mean())
    if not ratio > _LEAST_RATIO:
        return passed(t, p_value, detail, slight=True)
    weights = None if r.given else best_weighting(r)
    message = (
        f"The residuals are {ratio:.3g} times as large at the {'high' if trend > 0 else 'low'} end "
        f"of {axis.label} as at the other ({test})."
    )
    finding = kinds.UNEQUAL_VARIANCE.found(
        message,
        advice=_variance_advice(r, weights),
        severity=Severity.NOTE if r.solution.errors else None,
        along=axis.column or "fitted",
        ratio=ratio,
        weights=weights,
        breusch_pagan=r.n * _correlation(r.errors**2 * r.n, axis.standard) ** 2,
        **r.evidence(np.sort(rows[np.argsort(-sizes)[:3]])),
    )
    return failed(t, p_value, finding)


def _variance_advice(r: Residuals, weights: str | None) -> str | None:
    if r.given:
        return (
            "One RMSE does not describe all the rows: report it by range, or score on a log scale."
        )
    if weights == NO_WEIGHTS:
        return "The weights overcorrect: refit without them."
    if r.solution.errors:
        better = f"; the weights {weights!r} would give a more precise fit" if weights else ""
        return f"The robust standard errors allow for this{better}."
    return weights and f"Refit with the weights {weights!r}, or use cov='HC3'."


def autocorrelation(r: Residuals, name: str) -> Outcome:
    """The Durbin-Watson test of rows that are in order, by its exact mean and variance."""
    if r.df < _LEAST_DF:
        return _too_few(_LEAST_DF, r)
    statistic = float(np.sum(np.diff(r.errors) ** 2))
    steps = np.diff(r.basis, axis=0)
    bends = np.diff(steps, axis=0, prepend=0, append=0)
    df = r.n - r.basis.shape[1]
    first = 2 * (r.n - 1) - np.sum(steps**2)
    second = 2 * (3 * r.n - 4) - 2 * np.sum(bends**2) + np.sum((steps.T @ steps) ** 2)
    spread = np.sqrt(2 * (second - first**2 / df) / (df * (df + 2)))
    p_value = float(distributions.normal_p_value((statistic - first / df) / spread))
    correlation = float(r.errors[1:] @ r.errors[:-1])
    message = (
        f"Along {name!r}, neighbouring residuals have a correlation of {correlation:.2g} "
        f"(Durbin-Watson {statistic:.3g}, {p_text(p_value)})."
    )
    if not (p_value < LEVEL and abs(correlation) > _LEAST_CORRELATION):
        return passed(statistic, p_value, message, slight=True)
    edges = np.concatenate([[0], np.flatnonzero(np.diff(r.errors > 0)) + 1, [r.n]])
    longest = np.diff(edges).argmax()
    evidence = r.evidence(np.arange(edges[longest], edges[longest + 1]))
    finding = kinds.AUTOCORRELATION.found(message, along=name, correlation=correlation, **evidence)
    return failed(statistic, p_value, finding)


def _skewness_z(skewness: float, n: float) -> float:
    """D'Agostino's transformation to a normal deviate."""
    y = skewness * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    beta = 3 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9))
    w2 = math.sqrt(2 * (beta - 1)) - 1
    return math.asinh(y * math.sqrt((w2 - 1) / 2)) / math.sqrt(math.log(w2) / 2)


def _kurtosis_z(kurtosis: float, n: float) -> float:
    """Anscombe and Glynn's transformation to a normal deviate."""
    variance = 24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5))
    x = (kurtosis - 3 * (n - 1) / (n + 1)) / math.sqrt(variance)
    skew = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9))
    skew *= math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / skew * (2 / skew + math.sqrt(1 + 4 / skew**2))
    root = np.cbrt((1 - 2 / a) / np.float64(1 + x * math.sqrt(2 / (a - 4))))
    return float((1 - 2 / (9 * a) - root) / math.sqrt(2 / (9 * a)))


def non_normal(r: Residuals) -> Outcome:
    """D'Agostino and Pearson's omnibus test of skewness and kurtosis."""
    if r.df < _LEAST_NORMAL_DF:
        return _too_few(_LEAST_NORMAL_DF, r)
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
        advice = f"Try log({spelt(response.name)})." if loggable and skewness > 0 else None
        advice = "Describe the errors by their quantiles, not by RMSE alone." if r.given else advice
    elif excess > 0:
        shape, advice = (
            "heavy-tailed",
            "Check the largest for mistakes, and report MAE beside RMSE.",
        )
    else:
        shape, advice = "flat or split in two", "Look for a factor that the model leaves out."
    finding = kinds.NON_NORMAL.found(
        f"The residuals are {shape} ({numbers}).",
        advice=advice,
        skewness=skewness,
        excess_kurtosis=excess,
        **r.evidence(np.sort(np.argsort(-squares)[:3])),
    )
    return failed(statistic, p_value, finding)
