"""Does the model have the right shape? Lack of fit, and curvature."""

from typing import NamedTuple

import numpy as np

from goodfit import findings as kinds
from goodfit.fitting.checks.outcome import (
    LEVEL,
    NEGLIGIBLE_SHARE,
    Outcome,
    failed,
    not_run,
    p_text,
    passed,
)
from goodfit.fitting.checks.residuals import Axis, Residuals, orthonormal, without
from goodfit.fitting.checks.weighting import spelt
from goodfit.numerics.compiled import Floats, Ints
from goodfit.stats import distributions

# From this many degrees of freedom on, a test that allows unequal variance has power to spare.
_ROBUST_DF = 40


def _settings(r: Residuals) -> Ints:
    """Number the distinct combinations of the predictors."""
    labels = [r.chunk.labels[name].indices() for name in r.solution.predictors.labels]
    codes = np.zeros(r.n, np.int64)
    for place, column in enumerate([*r.predictors.values(), *labels]):
        own = np.unique(column, return_inverse=True)[1]
        codes = np.unique(codes * r.n + own, return_inverse=True)[1] if place else own
        if codes.max() == r.n - 1:
            break
    return codes


def lack_of_fit(r: Residuals) -> Outcome:
    """The F test of the misfit at each setting against the pure error among its replicates."""
    if r.given:
        return not_run("Replicates cannot be recognised without the predictors.")
    codes = _settings(r)
    df_pure = r.n - int(codes.max()) - 1
    df_misfit = r.df - df_pure
    if df_pure < 1:
        return not_run("No two rows have the same predictors.")
    if df_misfit < 1:
        return not_run("The model has a parameter for every distinct setting of the predictors.")
    totals, weights = np.bincount(codes, r.errors * r.roots), np.bincount(codes, r.roots**2)
    misfits = totals**2 / weights
    pure = np.sum((r.errors - (totals / weights)[codes] * r.roots) ** 2)
    if pure < 1e-18:
        return not_run("The replicates are identical, so they say nothing about the scatter.")
    f, p_value = map(float, distributions.f_test(misfits.sum(), df_misfit, pure, df_pure))
    test = f"F({df_misfit}, {df_pure}) = {f:.3g}, {p_text(p_value)}"
    if not (p_value < LEVEL and misfits.sum() * (1 - 1 / f) > NEGLIGIBLE_SHARE):
        return passed(f, p_value, f"Misfit against the scatter of replicates: {test}.", slight=True)
    worst = np.flatnonzero(codes == misfits.argmax())
    message = (
        f"The model misses the means of replicates by more than their scatter explains ({test}), "
        f"most at {r.chunk.rows.describe(worst)}."
    )
    finding = kinds.LACK_OF_FIT.found(
        message, df_misfit=df_misfit, df_pure=df_pure, **r.evidence(worst)
    )
    return failed(f, p_value, finding)


class _Bend(NamedTuple):
    p_value: float
    f: float
    df: tuple[int, int]
    share: float
    axis: Axis
    added: Floats
    errors: Floats


def _bend(r: Residuals, base: Floats, axis: Axis) -> _Bend | None:
    df = r.df - (base.shape[1] - r.basis.shape[1])
    powers = np.vander(axis.standard, 4 if df >= 6 else 3, increasing=True) * r.roots[:, None]
    added = orthonormal(without(base, powers / np.linalg.norm(powers, axis=0)), 1e-10)
    count = added.shape[1]
    if not 0 < count < df:
        return None
    errors = without(base, r.errors)
    gain, rest = np.sum((added.T @ errors) ** 2), np.sum(without(added, errors) ** 2)
    f, p_value = distributions.f_test(gain, count, max(rest, 1e-24), df - count)
    return _Bend(float(p_value), float(f), (count, df - count), gain, axis, added, errors)


def _survives_unequal_variance(bend: _Bend) -> bool:
    """The score test with White's covariance."""
    scores = bend.added * bend.errors[:, None]
    statistic = np.sum(orthonormal(scores, 1e-30).sum(axis=0) ** 2)
    return bool(distributions.chi2_p_value(statistic, bend.df[0]) < 0.05)


def curvature(r: Residuals) -> Outcome:
    """Ramsey's RESET with squares and cubes, along each axis, corrected for their number."""
    base = r.basis
    if r.solution.kind != "curve":
        # An offset, or predictions on the wrong scale, are faults but not bends.
        straight = [r.roots, *(axis.standard * r.roots for axis in r.axes if r.given)]
        base = np.hstack([base, orthonormal(without(base, np.column_stack(straight)), 1e-10)])
    bends = [bend for axis in r.axes if (bend := _bend(r, base, axis))]
    if not bends:
        return not_run("There are too few distinct values for a bend that the model cannot follow.")
    bend = min(bends, key=lambda b: (b.p_value, -b.f))
    p_value, column = min(bend.p_value * len(bends), 1), bend.axis.column
    test = f"F({bend.df[0]}, {bend.df[1]}) = {bend.f:.3g}, {p_text(p_value)}"
    detail = f"A bend along {bend.axis.label}: {test}."
    if not (p_value < LEVEL and bend.share > NEGLIGIBLE_SHARE):
        return passed(bend.f, p_value, detail, slight=True)
    if r.df >= _ROBUST_DF and not _survives_unequal_variance(bend):
        return passed(bend.f, p_value, f"{detail} A few rows with large errors explain it.")
    if r.given:
        advice = "Recalibrate the predictions with a curve, or let the model bend more."
    elif r.solution.kind == "curve":
        advice = "Compare it with curves of another shape, or with one more parameter."
    elif column:
        advice = f"Add a term such as I({spelt(column)}^2), transform a variable, or fit a curve."
    else:
        advice = "Add interactions or curved terms, transform the response, or fit a curve."
    message = (
        f"The residuals bend along {bend.axis.label}: a smooth curve through them takes up "
        f"{bend.share:.0%} of their sum of squares ({test})."
    )
    pattern = np.abs(bend.added @ (bend.added.T @ bend.errors))
    evidence = r.evidence(np.sort(np.argsort(-pattern)[:3]))
    finding = kinds.CURVATURE.found(
        message, advice=advice, along=column or "fitted", share=float(bend.share), **evidence
    )
    return failed(bend.f, p_value, finding)
