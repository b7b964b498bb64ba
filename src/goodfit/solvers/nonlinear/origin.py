"""Fitting with x counted from among the data, where it is far from zero as years and dates are.

There a*exp(k*x) has a valley too narrow and bent for the search or the solver to follow.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.data.rows import Rows
from goodfit.kernels.segments import reduce_groups
from goodfit.models.curve import Curve
from goodfit.models.equation import Equation
from goodfit.models.translation import Translation, translation_of
from goodfit.solvers.nonlinear.identifiability import Minima
from goodfit.solvers.nonlinear.starts.scale_inference import phases_of

_ROWS = 64
_FAR = 4  # spans of x from zero
_LARGEST = 1e300


@dataclass(frozen=True)
class Centred:
    """The same problem for x less an origin. Parameters are in the solver's order."""

    curve: Curve
    translation: Translation
    origins: Floats  # one for each group

    def rows(self, rows: Rows) -> Rows:
        return rows.narrowed(partial(_shifted, self.translation.column, self.origins), rows.counts)

    def moved(self, params: Floats, sign: float = 1) -> Floats:
        """Return the parameters for the centred x; or, for a sign of -1, back from it."""
        places = self.curve.places
        found = self.translation(params[:, places], sign * self.origins[: len(params)])
        return found[:, np.argsort(places)]

    def centred_curve(self) -> Curve:
        curve = self.curve
        start = self.moved(curve.start[None])[0]
        for move in self.translation.moves:
            # A start means nothing at the new origin without that of its rate.
            if np.isnan(curve.start[list(map(curve.names.index, move.rate.part.params))]).any():
                start[curve.places[move.place]] = np.nan
        return replace(curve, start=np.where(np.isfinite(start), start, np.nan))

    @np.errstate(all="ignore")
    def restored(self, minima: Minima, rows: Rows) -> Minima | None:
        """Return the minima for x itself, or None if they do not give the same curve there."""
        curve, order = self.curve, np.argsort(self.curve.places)
        params = self.moved(minima.params, -1)
        slopes = self.translation.jacobian(minima.params[:, curve.places], -self.origins)
        slopes = slopes[:, order][:, :, order]
        aim = np.nan_to_num(curve.start)
        turns = np.round((params - aim) / (2 * np.pi))
        params = np.where(phases_of(curve) & curve.free, params - 2 * np.pi * turns, params)
        size = np.abs(params)
        lost = ~((size < _LARGEST) & ((size > 1 / _LARGEST) | (params == minima.params)))
        lost &= np.isfinite(minima.params) & ~phases_of(curve)
        # The equation's own parts must fit in float64 too.
        chunk = rows.preview(_ROWS)
        x, sizes = curve.columns(chunk), np.diff(chunk.starts)
        own = params.T[curve.places].repeat(sizes, axis=1)
        values = curve.form.evaluate(x, own, own.shape[1], True)
        faults = ~np.isfinite(values).all(axis=0)
        undefined = np.bincount(np.arange(len(sizes)).repeat(sizes), faults, len(sizes)) > 0
        lost |= (undefined & minima.converged)[:, None] & (params != minima.params)
        failed = lost.any(axis=1)
        # The translation was found at made-up values, where a part of the equation may have slept.
        near = curve.columns(_shifted(self.translation.column, self.origins, chunk))
        own = minima.params.T[curve.places].repeat(sizes, axis=1)
        wanted = curve.form.evaluate(near, own, own.shape[1])[0]
        sizes_of_y = reduce_groups(np.maximum, np.abs(wanted), chunk.starts, 0.0)
        limit = np.where(minima.converged & ~failed, 1e-6 * sizes_of_y, np.inf)
        if (np.abs(values[0] - wanted) > limit.repeat(sizes)).any():
            return None
        unidentified = np.einsum("gi,gij->gj", minima.unidentified, slopes != 0)
        return minima._replace(
            params=np.where(lost, np.inf, params),
            converged=minima.converged & ~failed,
            covariance_factor=np.where(failed[:, None, None], 0, minima.covariance_factor @ slopes),
            unidentified=unidentified,
            measured=minima.measured & ~unidentified,
            extreme=minima.extreme | lost,
        )


def _shifted(column: str, origins: Floats, chunk: Chunk) -> Chunk:
    x = as_floats(chunk.values[column])
    # Rows that are not in memory may come one group at a time, so they all have one origin.
    own = origins.repeat(np.diff(chunk.starts)) if np.ptp(origins) else origins[0]
    return chunk.with_values({column: x - own})


def centred(curve: Curve, rows: Rows) -> Centred | None:
    """Return None unless some x is far from zero and the curve can be moved along it exactly."""
    form = curve.form
    if not (curve.needs_search and isinstance(form, Equation)):
        return None
    for column in form.columns:
        if rows.quick:
            # A look at two rows spares an ordinary fit the rest.
            chunk = rows.preview(_ROWS)
            x = chunk.values[column]
            a, b = x[0], x[max(chunk.starts[1] - 1, 0)]
            if x.dtype.kind != "M" and _FAR * abs(float(a) - float(b)) >= abs(float(a)):
                continue
        if (translation := translation_of(form, column)) and _can_move(curve, translation):
            origins = _origins(curve, column, rows)
            if origins.any():
                return Centred(curve, translation, origins)
    return None


def _can_move(curve: Curve, translation: Translation) -> bool:
    """Return whether the bounds hold at any origin, and whether anything is to be gained."""
    for move in translation.moves:
        ends = np.array([curve.lower, curve.upper])[:, curve.places[move.place]]
        if not (np.isinf(ends) | ((ends == 0) & move.multiplies)).all():
            return False
    # In x - centre the offset cancels at once.
    return any(move.rate.part.params for move in translation.moves)


def _origins(curve: Curve, column: str, rows: Rows) -> Floats:
    chunk = rows.preview(_ROWS)
    x = as_floats(chunk.values[column])
    low = reduce_groups(np.minimum, x, chunk.starts, np.inf)
    high = reduce_groups(np.maximum, x, chunk.starts, -np.inf)
    if curve.shared or not (rows.quick and np.isnan(curve.start[curve.free]).all()):
        low[:], high[:] = low.min(), high.max()
    with np.errstate(invalid="ignore"):
        return np.where(np.minimum(np.abs(low), np.abs(high)) > _FAR * (high - low), low, 0.0)


def far_from_zero(curve: Curve, rows: Rows) -> str:
    """Return a sentence for each predictor that has a large offset, which names it."""
    sentences = []
    for name, x in curve.columns(rows.preview(5_000)).items():
        if name in curve.form.columns and 0 < _FAR * np.ptp(x) < np.abs(x).min():
            origin = round(float(x.min()), -int(np.floor(np.log10(np.ptp(x)))))
            sentences.append(
                f" {name!r} is far from zero: count it from its start, as in "
                f"({name} {'-' if origin > 0 else '+'} {abs(origin):.15g})."
            )
    return "".join(sentences)
