"""Are the errors equal in size?"""

import math
from typing import NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Floats, Ints
from goodfit.diagnostics.outcome import (
    LEVEL,
    NEGLIGIBLE_SHARE,
    Outcome,
    corrected,
    failed,
    not_run,
    passed,
    too_few,
)
from goodfit.diagnostics.residuals import Axis, Residuals
from goodfit.diagnostics.weighting import NO_WEIGHTS, best_weighting
from goodfit.families import distributions
from goodfit.families.normal import GAUSSIAN
from goodfit.families.observations import trials_of
from goodfit.findings import Severity

_LEAST_DF = _LEAST_IN_A_PART = 6
# A smaller difference than this is not worth a warning.
_LEAST_RATIO = 1.25


def _ranks(values: Floats) -> Floats:
    """Return mid-ranks, centred on zero."""
    order, ranks = np.argsort(values), np.empty(len(values))
    edges = np.flatnonzero(np.diff(values[order], prepend=-np.inf, append=np.inf))
    ranks[order] = np.repeat((edges[1:] + edges[:-1] - len(values)) / 2, edges[1:] - edges[:-1])
    return ranks


class _Sizes(NamedTuple):
    """The rows whose residuals are free to vary."""

    rows: Ints
    sizes: Floats
    powers: Floats  # |r|^(2/3) is nearly normal, and one outlier cannot dominate it
    ranks: list[tuple[Axis, Floats]]  # along each axis that varies

    @classmethod
    def of(cls, r: Residuals) -> "_Sizes":
        free = 1 - np.einsum("ij,ij->i", r.basis, r.basis)
        rows = np.flatnonzero(free > 1e-6)
        sizes = np.abs(r.errors[rows]) / np.sqrt(free[rows])
        ranks = [(axis, own) for axis in r.axes if (own := _ranks(axis.values[rows])).any()]
        return cls(rows, sizes, np.cbrt(sizes**2), ranks)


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


def _trend(r: Residuals, measured: _Sizes) -> _Spread | None:
    """Glejser's (1969) test against the ranks of each axis, which suit doses over decades."""
    rows, sizes, powers, ranks = measured
    if not ranks:
        return None
    trends = [_correlation(powers, found) for _, found in ranks]
    place = int(np.argmax(np.abs(trends)))
    (axis, along), trend = ranks[place], trends[place]
    t = trend * math.sqrt((len(rows) - 2) / max(1 - trend**2, 1e-24))
    p_value = float(distributions.t_p_value(t, min(r.df, len(rows) - 2)))
    p_value, quoted = corrected(p_value, len(ranks))
    found = _Spread(t, p_value, f"t = {t:.3g}, {quoted}", axis.column, axis.label)
    if p_value >= LEVEL:
        return found
    thirds = np.quantile(along, [1 / 3, 2 / 3])
    ends = along <= thirds[0], along >= thirds[1]
    if thirds[0] == thirds[1]:
        ends = along < 0, along > 0
    ratio = float(sizes[ends[trend > 0]].mean() / sizes[ends[trend < 0]].mean())
    contrast = f"at the {'high' if trend > 0 else 'low'} end of {axis.label} as at the other"
    return found._replace(ratio=ratio, contrast=contrast)


def _between_parts(r: Residuals, measured: _Sizes) -> _Spread | None:
    """Levene's (1960) test between the levels of each factor, and the fifths of each axis."""
    rows, sizes, powers, ranks = measured
    factors = () if r.given else r.solution.mean.predictors.labels
    splits: list[tuple[str | None, str, Ints]]
    splits = [(name, repr(name), r.chunk.labels[name].indices()[rows]) for name in factors]
    for axis, along in ranks if len(rows) >= 5 * _LEAST_IN_A_PART else ():
        splits.append((axis.column, axis.label, (along * (5 / len(rows)) + 2.5).astype(np.int64)))
    tests = [(_levene(parts, powers), split) for split, (*_, parts) in enumerate(splits)]
    if not any(test for test, _ in tests):
        return None
    (p_value, f, df), split = min((test, split) for test, split in tests if test)
    column, label, parts = splits[split]
    # The trend has had its chance already, so this test gets half the level.
    p_value, quoted = corrected(p_value, 2 * len(splits))
    found = _Spread(f, p_value, f"F({df[0]}, {df[1]}) = {f:.3g}, {quoted}", column, label)
    if p_value >= LEVEL or f * df[0] < NEGLIGIBLE_SHARE * df[1]:
        return found
    counts = np.bincount(parts)
    typical = (np.bincount(parts, sizes) / counts)[counts >= _LEAST_IN_A_PART]
    contrast = f"in one {'level' if column in factors else 'stretch'} of {label} as in another"
    return found._replace(ratio=float(typical.max() / typical.min()), contrast=contrast)


def _levene(parts: Ints, powers: Floats) -> tuple[float, float, tuple[int, int]] | None:
    """Return p, F and its degrees of freedom, if two parts have enough rows."""
    counts = np.bincount(parts)
    used = counts >= _LEAST_IN_A_PART
    counts, sums = counts[used], np.bincount(parts, powers)[used]
    if len(counts) < 2:
        return None
    df, explained = (len(counts) - 1, int(counts.sum()) - len(counts)), sums**2 @ (1 / counts)
    # Residuals that share their level's mean are alike in size by that alone.
    between = (explained - sums.sum() ** 2 / counts.sum()) / (1 + len(counts) / df[1])
    within = np.bincount(parts, powers * powers)[used].sum() - explained
    f = between / df[0] / max(within / df[1], 1e-12 * explained)
    return float(distributions.f_p_value(f, *df)), float(f), df


def unequal_variance(r: Residuals) -> Outcome:
    """Look for a trend in the residuals' size, and then for any other difference."""
    if r.solution.family.is_binomial and np.all(trials_of(r.chunk) == 1):
        return not_run("The mean of a yes/no outcome fixes its variance.")
    if r.df < _LEAST_DF:
        return too_few(_LEAST_DF, r.df)
    measured, first = _Sizes.of(r), None
    for spread in filter(None, (test(r, measured) for test in (_trend, _between_parts))):
        first = first or spread
        if spread.p_value < LEVEL and spread.ratio > _LEAST_RATIO:
            return _unequal(r, spread, np.sort(measured.rows[np.argsort(-measured.sizes)[:3]]))
    if first is None:
        return not_run("The model's values do not vary, so there is nothing to look along.")
    detail = f"The size of the residuals along {first.label}: {first.test}."
    return passed(first.statistic, first.p_value, detail, slight=True)


def _unequal(r: Residuals, spread: _Spread, largest: Ints) -> Outcome:
    weights = best_weighting(r) if r.solution.family == GAUSSIAN and not r.given else None
    along = [axis.standard for axis in r.axes if axis.column == spread.column]
    finding = kinds.UNEQUAL_VARIANCE.found(
        f"The residuals are {spread.ratio:.3g} times as large {spread.contrast} ({spread.test}).",
        advice=_variance_advice(r, weights),
        severity=Severity.NOTE if r.solution.sandwich else None,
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
    if r.solution.family != GAUSSIAN and not r.solution.sandwich:
        other = (
            "check the error bars"
            if r.solution.family.is_least_squares
            else "compare other families"
        )
        return f"Use cov='HC3', or {other}."
    if weights == NO_WEIGHTS:
        return "The weights overcorrect: refit without them."
    if r.solution.sandwich:
        better = f"; the weights {weights!r} would give a more precise fit" if weights else ""
        return f"The robust standard errors allow for this{better}."
    return weights and f"Refit with the weights {weights!r}, or use cov='HC3'."
