"""Does the model have the right shape? Lack of fit, and curvature."""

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
)
from goodfit.diagnostics.residuals import Axis, Residuals, orthonormal, without
from goodfit.diagnostics.weighting import spelt
from goodfit.errors import p_text
from goodfit.families import distributions
from goodfit.families.normal import GAUSSIAN

# From this many degrees of freedom on, a test that allows unequal variance has power to spare.
_ROBUST_DF = 40
# A column of length 1 adds nothing if the square of what is new in it is below this.
_LEAST_NEW = 1e-10


def _settings(r: Residuals) -> Ints:
    """Number the distinct combinations of the predictors."""
    labels = [r.chunk.labels[name].indices() for name in r.solution.mean.predictors.labels]
    codes = np.zeros(r.n, np.int64)
    if any(axis.column and np.diff(np.sort(axis.values)).all() for axis in r.axes[:1]):
        return np.arange(r.n)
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
    sums, weights = np.bincount(codes, r.errors * r.roots), np.bincount(codes, r.roots**2)
    misfits = sums**2 / weights
    pure = np.sum((r.errors - (sums / weights)[codes] * r.roots) ** 2)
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


def _powers(r: Residuals, axis: Axis, df: int) -> Floats:
    """Return a weighted row of length 1 for each power of the axis."""
    powers = np.empty((4 if df >= 6 else 3, r.n))
    powers[0] = r.roots
    for degree in range(1, len(powers)):
        np.multiply(powers[degree - 1], axis.standard, out=powers[degree])
    powers /= np.sqrt(np.einsum("ij,ij->i", powers, powers))[:, None]
    return powers


def _bend(r: Residuals, base: Floats, errors: Floats, df: int, axis: Axis) -> _Bend | None:
    """Work on the cross-products: only the worst axis will need its bend row by row."""
    powers = _powers(r, axis, df)
    known = powers @ base
    sizes, turns = np.linalg.eigh(np.einsum("in,jn->ij", powers, powers) - known @ known.T)
    new = sizes > _LEAST_NEW
    if not 0 < (count := int(new.sum())) < df:
        return None
    gain = float(np.sum(np.square(powers @ errors @ turns[:, new]) / sizes[new]))
    f, p_value = distributions.f_test(gain, count, max(errors @ errors - gain, 1e-16), df - count)
    return _Bend(float(p_value), float(f), (count, df - count), gain, axis)


def _survives_unequal_variance(added: Floats, errors: Floats) -> bool:
    """The score test with White's covariance."""
    scores = added * errors[:, None]
    statistic = np.sum(orthonormal(scores, 1e-30).sum(axis=0) ** 2)
    return bool(distributions.chi2_p_value(statistic, added.shape[1]) < 0.05)


def curvature(r: Residuals) -> Outcome:
    """Ramsey's (1969) RESET with squares and cubes along each axis, corrected for their number."""
    base = r.basis
    if r.solution.mean.kind != "curve":
        # An offset, or predictions on the wrong scale, are faults but not bends.
        straight = [r.roots, *(axis.standard * r.roots for axis in r.axes if r.given)]
        base = np.hstack([base, orthonormal(without(base, np.column_stack(straight)), _LEAST_NEW)])
    errors, df = without(base, r.errors), r.df - (base.shape[1] - r.basis.shape[1])
    bends = [bend for axis in r.axes if (bend := _bend(r, base, errors, df, axis))]
    if not bends:
        return not_run("There are too few distinct values for a bend that the model cannot follow.")
    bend = min(bends, key=lambda b: (b.p_value, -b.f))
    (p_value, quoted), column = corrected(bend.p_value, len(bends)), bend.axis.column
    test = f"F({bend.df[0]}, {bend.df[1]}) = {bend.f:.3g}, {quoted}"
    detail = f"A bend along {bend.axis.label}: {test}."
    if not (p_value < LEVEL and bend.share > NEGLIGIBLE_SHARE):
        return passed(bend.f, p_value, detail, slight=True)
    added = orthonormal(without(base, _powers(r, bend.axis, df).T), _LEAST_NEW)
    if r.df >= _ROBUST_DF and not _survives_unequal_variance(added, errors):
        return passed(bend.f, p_value, f"{detail} A few rows with large errors explain it.")
    if r.given:
        advice = "Recalibrate the predictions with a curve, or let the model bend more."
    elif r.solution.mean.kind == "curve":
        advice = "Compare it with curves of another shape, or with one more parameter."
    elif column:
        advice = f"Add a term such as I({spelt(column)}^2), transform a variable, or fit a curve."
    elif r.solution.family == GAUSSIAN:
        advice = "Add interactions or curved terms, transform the response, or fit a curve."
    else:
        advice = "Add interactions or curved terms, try another link, or fit a curve."
    message = (
        f"The residuals bend along {bend.axis.label}: a smooth curve through them takes up "
        f"{bend.share:.0%} of their sum of squares ({test})."
    )
    pattern = np.abs(added @ (added.T @ errors))
    evidence = r.evidence(np.sort(np.argsort(-pattern)[:3]))
    finding = kinds.CURVATURE.found(
        message, advice=advice, along=column or "fitted", share=float(bend.share), **evidence
    )
    return failed(bend.f, p_value, finding)
