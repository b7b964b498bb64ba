"""A curve's solution, and what may be claimed about it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from goodfit.data.chunk import Chunk, Columns
from goodfit.data.rows import Observations
from goodfit.errors import GoodfitError
from goodfit.families import distributions
from goodfit.kernels.compiled import Bools, Floats
from goodfit.kernels.moments import Moments
from goodfit.kernels.segments import Piece, reduce_groups
from goodfit.metrics import definitions as metrics
from goodfit.metrics import folding, likelihood
from goodfit.metrics.moments import Totals
from goodfit.models.curve import Curve
from goodfit.models.equation import Equation
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear import canonical, solution
from goodfit.solvers.nonlinear.minimise import Minima, minimise_chunk, minimise_large
from goodfit.solvers.nonlinear.offset import without_offset
from goodfit.solvers.nonlinear.problems import Driven
from goodfit.solvers.nonlinear.shared import minimise_shared
from goodfit.solvers.solution import Solution, lengths

_ROWS_PER_TASK, _ENOUGH_ROWS = 1 << 15, 5_000


@dataclass(frozen=True, eq=False)
class CurveSolution(Solution):
    curve: Curve
    settled: Bools
    loose: Bools
    replaced: Bools
    attempt_fvu: Floats  # at the best point, converged or not
    ranges: Floats  # (group, component, low or high) of the entries' predictors

    kind = "curve"
    rules = solution.RULES

    @property
    def predictors(self) -> Columns:
        return Columns(self.curve.form.columns)

    @property
    def converged(self) -> Bools:
        return self.settled

    @property
    def free(self) -> Bools:
        return self.curve.free[self.curve.places]

    @cached_property
    def at_bound(self) -> Bools:
        lower, upper = self.curve.lower[self.curve.places], self.curve.upper[self.curve.places]
        return np.asarray(((self.params == lower) | (self.params == upper)) & self.free)

    @cached_property
    def effect_p_value(self) -> Floats:
        n, fvu = self.totals.n, self.attempt_fvu
        p = self.totals.p + self.curve.shared
        found = distributions.f_test(1 - fvu, np.maximum(p - 1, 1), fvu, n - p)[1]
        return np.where((self.totals.yy == 0) & (n > 1) & self.converged, 1.0, found)

    @cached_property
    def no_effect(self) -> Bools:
        return (self.effect_p_value > 0.05) & bool(self.curve.form.columns)

    @cached_property
    def _meaningless(self) -> Bools:
        """Without an effect, a library curve has no midpoint, slope or rate to report."""
        shapes = np.zeros(len(self.names), bool)
        if not self.curve.form.components:
            return shapes[None]
        shapes = self.curve.places >= self.curve.linear
        shapes &= self.free & (self.curve.places < len(self.names) - self.curve.shared)
        return self.no_effect[:, None] & shapes

    @cached_property
    def estimates(self) -> Floats:
        return np.where(self.converged[:, None] & ~self._meaningless, self.params, np.nan)

    @cached_property
    def estimated(self) -> Bools:
        doubtful = self.loose | self.at_bound | self._meaningless
        return self.converged[:, None] & self.free & ~doubtful

    @cached_property
    def derived(self) -> dict[str, tuple[Floats, Floats]]:
        """Each derived quantity's values and standard errors, by the delta method."""
        form, found = self.curve.form, {}
        for name in form.derived:
            assert isinstance(form, Equation)
            value, *slopes = form.derive(name, self.params)
            used = np.isin(self.names, form.derived[name].params)
            with np.errstate(all="ignore"):
                error = lengths(np.einsum("gij,jg->gi", self.covariance_root, slopes), 1)
            found[name] = (
                np.where(self.converged & ~self.no_effect & np.isfinite(value), value, np.nan),
                np.where(
                    (self.estimated | ~self.free)[:, used].all(axis=1) & ~self.no_effect,
                    error,
                    np.nan,
                ),
            )
        return found

    @cached_property
    def positions(self) -> dict[str, tuple[Floats, Floats, Floats, Bools]]:
        """Each quantity that is a value of x, the measured range, and whether it is outside it."""
        found = {}
        for place, part in enumerate(self.curve.form.components):
            low, high = self.ranges[:, place].T
            for name in (part.names[name] for name in part.entry.positions):
                is_param = name in self.names
                if not is_param or self.free[self.names.index(name)]:
                    value = (
                        self.estimates[:, self.names.index(name)]
                        if is_param
                        else self.derived[name][0]
                    )
                    found[name] = value, low, high, (value < low) | (value > high)
        return found

    @property
    def against_name(self) -> dict[str, Bools]:
        """For each derived quantity that should be positive, where it is not."""
        names = [part.names[n] for part in self.curve.form.components for n in part.entry.directed]
        return {name: self.derived[name][0] < 0 for name in names}

    @property
    def needs_own_rows(self) -> bool:
        return self.curve.inputs != self.curve.form.columns

    @property
    def outside_range(self) -> Bools:
        return self.anywhere(outside for *_, outside in self.positions.values())

    def anywhere(self, flags: Iterable[Bools]) -> Bools:
        return np.asarray(np.logical_or.reduce([np.zeros(len(self), bool), *flags]))

    def predict(self, chunk: Chunk) -> Floats:
        return _predict(self.curve, np.where(self.converged[:, None], self.params, np.nan), chunk)

    def undetermined(self, chunk: Chunk) -> Bools:
        """Redundant parameters must be as redundant at a new row as they are at the fitted ones."""
        found, redundant = np.zeros(len(chunk), bool), self.free.sum() - self.totals.p
        for group, rows in () if self.curve.shared else self.parts(chunk):
            if redundant[group] > 0 and self.converged[group]:
                fitted = self.observations.group(group).sample(_ENOUGH_ROWS)
                old, new = (
                    self._slopes(part, group)[self.free] for part in (fitted, chunk.take(rows))
                )
                units = np.fmax(lengths(old, 1), 1e-300)[:, None]
                idle = np.linalg.eigh((old / units) @ (old / units).T)[1][
                    :, : int(redundant[group])
                ]
                found[rows] = lengths(idle.T @ (new / units), 0) > 1e-5 * lengths(new / units, 0)
        return found

    def _slopes(self, chunk: Chunk, group: int) -> Floats:
        columns = self.curve.columns(chunk)
        return self.curve.form.evaluate(columns, self.params[group], len(chunk), True)[1:]

    def residuals(self, chunk: Chunk) -> Floats:
        return self.response(chunk) - self.predict(chunk)

    def directions(self, chunk: Chunk, group: int = 0) -> Floats:
        used = self.spread[group].any(axis=0)
        return np.asarray(self._slopes(chunk, group)[used].T @ self.spread[group][:, used].T)

    def refit(self, observations: Observations, response: Quantity | None = None) -> Solution:
        start = np.empty(len(self.names))
        start[self.curve.places] = self.params[0]
        curve = (
            replace(self.curve, start=start) if len(self) == 1 and self.converged[0] else self.curve
        )
        return solve_curve(self.model, response or self.response, curve, observations)


def _predict(curve: Curve, params: Floats, chunk: Chunk) -> Floats:
    per_row = params[0] if len(params) == 1 else np.repeat(params.T, np.diff(chunk.starts), axis=1)
    return np.asarray(curve.form.evaluate(curve.columns(chunk), per_row, len(chunk))[0])


def _misfit(
    curve: Curve, response: Quantity, params: Floats, chunk: Chunk
) -> tuple[Moments, Floats]:
    def fold(piece: Piece) -> Moments:
        part = chunk.piece(piece)
        fitted = _predict(curve, params[piece.groups], part)
        return folding.fold_values(
            folding.plain(response.from_origin(part)),
            fitted,
            folding.plain(part.weights),
            piece.starts,
        )

    ranges = np.full((len(params), len(curve.form.components), 2), np.nan)
    for place, part in enumerate(curve.form.components):
        if part.entry.positions and (quantity := canonical.predictor_of(part)):
            x = quantity(chunk)
            # A zero dose is a control: it says nothing about the doses below the lowest.
            lowest = np.where(x > 0, x, np.inf) if part.entry.doses else x
            ranges[:, place, 0] = reduce_groups(np.minimum, lowest, chunk.starts, np.inf)
            ranges[:, place, 1] = reduce_groups(np.maximum, x, chunk.starts, -np.inf)
    return folding.fold_pieces(chunk.starts, _ROWS_PER_TASK, fold), ranges


def _merge_misfits(a: tuple[Moments, Floats], b: tuple[Moments, Floats]) -> tuple[Moments, Floats]:
    low, high = np.minimum(a[1], b[1])[..., 0], np.maximum(a[1], b[1])[..., 1]
    return folding.merged(a[0], b[0]), np.stack([low, high], axis=-1)


def _find_minima(curve: Curve, response: Quantity, rows: Observations) -> Minima:
    if curve.shared and rows.held is None:
        raise GoodfitError(
            "Shared parameters need the rows in one machine's memory. Load the columns into a data "
            "frame first, or leave out --scheduler."
        )
    minimise = partial(minimise_shared if curve.shared else minimise_chunk, curve, response)
    minima = Minima.empty(len(rows.n), len(curve.names))
    for found in rows.whole_groups(minimise):
        if isinstance(found, int):
            group = rows.group(found)
            group.collect(partial(canonical.check_domains, curve))
            whole = partial(Driven, response=response, rows=group)
            minima.put(
                slice(found, found + 1), minimise_large(curve, response, group.sample, whole)
            )
        else:
            minima.put(*found)
    return minima


def solve_curve(model: str, response: Quantity, curve: Curve, rows: Observations) -> CurveSolution:
    response = replace(response, origin=0.0)
    moved_curve, moved_response, moves = without_offset(curve, response, rows)
    minima, places = _find_minima(moved_curve, moved_response, rows), curve.places
    params = minima.params[:, places]
    moments, ranges = rows.fold(partial(_misfit, curve, moved_response, params), _merge_misfits)
    if moved_response.origin:
        folding.moved(moments, moved_response.origin)
        params = np.clip(minima.params + moves, curve.lower, curve.upper)[:, places]
    complete = moments["n"] == rows.n
    if not complete.all():
        rows.collect(partial(canonical.check_transforms, curve))
    fvu = np.where(complete, metrics.fvu(Totals(moments)) * (1 - minima.promise), np.nan)
    converged = minima.converged & complete
    pooled_error = None
    if curve.shared:
        df = float(rows.n.sum() - minima.rank.sum() - curve.free[-curve.shared :].sum())
        whole = Totals(folding.pooled(moments), rows.n.sum(keepdims=True) - df)
        pooled_error = float(likelihood.sigma(whole)[0]), df
    moments["n"] = rows.n
    moments["weight"][~converged] = np.nan
    totals = Totals(moments, minima.rank, None, rows.survey.log_weights, pooled_error)
    return CurveSolution(
        model=model,
        response=response,
        observations=rows,
        names=curve.form.params,
        params=params,
        spread=minima.spread[:, :, places],
        totals=totals,
        errors=None,
        curve=curve,
        settled=converged,
        loose=minima.loose[:, places],
        replaced=minima.replaced,
        attempt_fvu=fvu,
        ranges=ranges,
    )
