"""Are the errors equal in size?"""

import math
from typing import NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.findings import Severity
from goodfit.fitting.checks.outcome import (
    LEVEL,
    NEGLIGIBLE_SHARE,
    Outcome,
    failed,
    not_run,
    p_text,
    passed,
    too_few,
)
from goodfit.fitting.checks.residuals import Residuals
from goodfit.fitting.checks.weighting import NO_WEIGHTS, best_weighting
from goodfit.numerics.compiled import Floats, Ints
from goodfit.stats import distributions

_LEAST_DF = _LEAST_IN_A_PART = 6
# A smaller difference than this is not worth a warning.
_LEAST_RATIO = 1.25


def _ranks(values: Floats) -> Floats:
    """Return mid-ranks, centred on zero."""
    _, which, ties = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(ties) - (ties + len(values)) / 2)[which])


def _correlation(a: Floats, b: Floats) -> float:
    a, b = a - a.sum() / len(a), b - b.sum() / len(b)
    spread = math.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread > 1e-13 else 0.0


class _Spread(NamedTuple):
    """A way in which the size of the residuals may vary."""

    statistic: float
    p_value: float
    test: str
    column: str | None
    label: str
    ratio: float = 1.0
    contrast: str = ""  # where the residuals are larger, and than where


def _trend(r: Residuals, rows: Ints, sizes: Floats) -> _Spread | None:
    """Glejser's test against the ranks of each axis, which suit doses that span decades."""
    ranks = [(axis, own) for axis in r.axes if (own := _ranks(axis.values[rows])).any()]
    if not ranks:
        return None
    powers = np.cbrt(sizes**2)
    trends = [_correlation(powers, found) for _, found in ranks]
    place = int(np.argmax(np.abs(trends)))
    (axis, along), trend = ranks[place], trends[place]
    t = trend * math.sqrt((len(rows) - 2) / max(1 - trend**2, 1e-24))
    p_value = min(float(distributions.t_p_value(t, min(r.df, len(rows) - 2))) * len(ranks), 1)
    found = _Spread(t, p_value, f"t = {t:.3g}, {p_text(p_value)}", axis.column, axis.label)
    if p_value >= LEVEL:
        return found
    thirds = np.quantile(along, [1 / 3, 2 / 3])
    ends = along <= thirds[0], along >= thirds[1]
    if thirds[0] == thirds[1]:
        ends = along < 0, along > 0
    ratio = float(sizes[ends[trend > 0]].mean() / sizes[ends[trend < 0]].mean())
    contrast = f"at the {'high' if trend > 0 else 'low'} end of {axis.label} as at the other"
    return found._replace(ratio=ratio, contrast=contrast)


def _between_parts(r: Residuals, rows: Ints, sizes: Floats) -> _Spread | None:
    """Levene's test between the levels of each factor, and between the fifths of each axis."""
    factors = () if r.given else r.solution.predictors.labels
    splits: list[tuple[str | None, str, Ints]]
    splits = [(name, repr(name), r.chunk.labels[name].indices()[rows]) for name in factors]
    for axis in r.axes if len(rows) >= 5 * _LEAST_IN_A_PART else ():
        fifths = (5 * (_ranks(axis.values[rows]) / len(rows) + 0.5)).astype(np.int64)
        splits.append((axis.column, axis.label, fifths))
    powers, found = np.cbrt(sizes**2), []
    for column, label, parts in splits:
        counts = np.bincount(parts)
        used = counts >= _LEAST_IN_A_PART
        if (many := int(used.sum())) < 2:
            continue
        means = np.bincount(parts, powers)[used] / counts[used]
        n, typical = int(counts[used].sum()), np.bincount(parts, sizes)[used] / counts[used]
        between = float(counts[used] @ np.square(means - counts[used] @ means / n))
        within = np.bincount(parts, powers**2)[used].sum() - counts[used] @ means**2
        # Residuals that share their level's mean are alike in size by that alone.
        between /= 1 + many / (n - many)
        f, p_value = map(float, distributions.f_test(between, many - 1, within, n - many))
        p_value = min(2 * p_value * len(splits), 1)
        test = f"F({many - 1}, {n - many}) = {f:.3g}, {p_text(p_value)}"
        ratio = float(typical.max() / typical.min()) if between > NEGLIGIBLE_SHARE * within else 1.0
        contrast = f"in one {'level' if column in factors else 'stretch'} of {label} as in another"
        found.append(_Spread(f, p_value, test, column, label, ratio, contrast))
    return min(found, key=lambda spread: spread.p_value, default=None)


def unequal_variance(r: Residuals) -> Outcome:
    """Look for a trend in the residuals' size, and then for any other difference.

    The tests take |r|^(2/3), which is nearly normal, and which one outlier cannot dominate as it
    does the squares of the Breusch-Pagan test.
    """
    if r.df < _LEAST_DF:
        return too_few(_LEAST_DF, r.df)
    free = 1 - np.einsum("ij,ij->i", r.basis, r.basis)
    rows = np.flatnonzero(free > 1e-6)
    sizes = np.abs(r.errors[rows]) / np.sqrt(free[rows])
    first = None
    for spread in filter(None, (test(r, rows, sizes) for test in (_trend, _between_parts))):
        first = first or spread
        if spread.p_value < LEVEL and spread.ratio > _LEAST_RATIO:
            return _unequal(r, spread, np.sort(rows[np.argsort(-sizes)[:3]]))
    if first is None:
        return not_run("The model's values do not vary, so there is nothing to look along.")
    detail = f"The size of the residuals along {first.label}: {first.test}."
    return passed(first.statistic, first.p_value, detail, slight=True)


def _unequal(r: Residuals, spread: _Spread, largest: Ints) -> Outcome:
    weights = None if r.given else best_weighting(r)
    along = [axis.standard for axis in r.axes if axis.column == spread.column]
    finding = kinds.UNEQUAL_VARIANCE.found(
        f"The residuals are {spread.ratio:.3g} times as large {spread.contrast} ({spread.test}).",
        advice=_variance_advice(r, weights),
        severity=Severity.NOTE if r.solution.errors else None,
        along=spread.column or "fitted",
        ratio=spread.ratio,
        weights=weights,
        breusch_pagan=r.n * _correlation(r.errors**2 * r.n, along[0]) ** 2 if along else None,
        **r.evidence(largest),
    )
    return failed(spread.statistic, spread.p_value, finding)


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
