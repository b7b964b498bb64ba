"""Nonlinear least squares, from each group's minimum to its solution."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from goodfit.arrays import Floats, Ints, everywhere
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import contiguous
from goodfit.data.rows import Rows
from goodfit.families.family import Family
from goodfit.families.normal import GAUSSIAN
from goodfit.kernels.moments import Records
from goodfit.kernels.segments import reduce_groups
from goodfit.metrics import folding, likelihood
from goodfit.metrics.deviances import as_one
from goodfit.metrics.moments import Deviances, Moments
from goodfit.models.curve import Curve
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear.domains import check_domains, check_transforms
from goodfit.solvers.nonlinear.identifiability import Minima
from goodfit.solvers.nonlinear.minimise import Resume, minimise_chunk, minimise_large
from goodfit.solvers.nonlinear.offset import without_offset
from goodfit.solvers.nonlinear.origin import centred
from goodfit.solvers.nonlinear.problems import Streamed
from goodfit.solvers.nonlinear.shared import minimise_shared
from goodfit.solvers.nonlinear.solution import CurveSolution, values_by_group
from goodfit.solvers.solution import Solution

_ROWS_PER_TASK = 1 << 15


def misfit(
    curve: Curve, response: Quantity, params: Floats, chunk: Chunk
) -> tuple[Records, Floats]:
    """Return the moments, and the range of each entry's predictor."""

    def fold(part: Chunk, own: Floats) -> Records:
        y, fitted = contiguous(response.from_origin(part)), values_by_group(curve, own, part)
        return folding.fold_values(y, fitted, contiguous(part.weights), part.starts)

    ranges = np.empty((len(params), len(curve.form.components), 2))
    for place, part in enumerate(curve.form.components):
        if part.entry.positions and part.predictor:
            x = part.predictor(chunk)
            # A zero dose is a control: it says nothing about the doses below the lowest.
            lowest = np.where(x > 0, x, np.inf) if part.entry.doses else x
            ranges[:, place, 0] = reduce_groups(np.minimum, lowest, chunk.starts, np.inf)
            ranges[:, place, 1] = reduce_groups(np.maximum, x, chunk.starts, -np.inf)
        else:
            ranges[:, place] = np.nan
    if len(chunk.rows.ids) <= _ROWS_PER_TASK:
        return fold(chunk, params), ranges
    return folding.fold_pieces(
        chunk.starts, _ROWS_PER_TASK, lambda piece: fold(chunk.piece(piece), params[piece.groups])
    ), ranges


def merge_misfits(a: tuple[Records, Floats], b: tuple[Records, Floats]) -> tuple[Records, Floats]:
    low, high = np.minimum(a[1], b[1])[..., 0], np.maximum(a[1], b[1])[..., 1]
    return folding.merged(a[0], b[0]), np.stack([low, high], axis=-1)


def find_minima(
    curve: Curve, response: Quantity, rows: Rows, resume: Resume | None = None
) -> Minima:
    if moved := centred(curve, rows):
        near = resume and resume._replace(params=moved.moved(resume.params))
        found = _find_minima(moved.centred_curve(), response, moved.rows(rows), near)
        if restored := moved.restored(found, rows):
            return restored
    return _find_minima(curve, response, rows, resume)


def _find_minima(curve: Curve, response: Quantity, rows: Rows, resume: Resume | None) -> Minima:
    if curve.shared:
        parts: Iterable[Any] = [
            minimise_shared(curve, response, rows.gather("Shared parameters need"), resume)
        ]
    else:
        parts = rows.whole_groups(partial(minimise_chunk, curve, response, resume=resume))
    found = [
        _minimise_oversized(curve, response, rows, part, resume) if isinstance(part, int) else part
        for part in parts
    ]
    if found and len(found[0][0]) == len(rows.n):
        return found[0][1]
    minima = Minima.empty(len(rows.n), len(curve.names))
    for groups, part in found:
        minima.put(groups, part)
    return minima


def _minimise_oversized(
    curve: Curve, response: Quantity, rows: Rows, index: int, resume: Resume | None
) -> tuple[Ints, Minima]:
    group = rows.group(index)
    group.collect(partial(check_domains, curve))
    whole = partial(Streamed, response=response, rows=group)
    return np.array([index]), minimise_large(
        curve, response, group.sample, whole, resume and resume.of([index])
    )


def solve_curve(
    model: str,
    response: Quantity,
    curve: Curve,
    rows: Rows,
    family: Family = GAUSSIAN,
    earlier: Solution | None = None,
) -> CurveSolution:
    """`earlier` is a solution for the same rows under other weights."""
    response = replace(response, origin=0.0) if response.origin else response
    moved_curve, moved_response, moves = without_offset(curve, response, rows)
    resume = None
    if earlier is not None:
        start = earlier.params[:, np.argsort(curve.places)]
        resume = Resume(
            start if moves is None else start - moves, not everywhere(earlier.converged)
        )
    minima = find_minima(moved_curve, moved_response, rows, resume)
    if resume and not resume.search and earlier is not None:
        minima.rank[:] = earlier.moments.p
        if isinstance(earlier, CurveSolution):
            minima.replaced[:], minima.gave_up[:] = earlier.minima.replaced, earlier.minima.gave_up
    params = minima.params.take(curve.places, 1)
    records, ranges = rows.fold(partial(misfit, curve, moved_response, params), merge_misfits)
    if moves is not None:
        folding.moved(records, moved_response.origin)
        params = np.clip(minima.params + moves, curve.lower, curve.upper)[:, curve.places]
    return curve_solution(model, response, curve, rows, minima, params, records, ranges, family)


def curve_solution(
    model: str,
    response: Quantity,
    curve: Curve,
    rows: Rows,
    minima: Minima,
    params: Floats,
    records: Records,
    ranges: Floats,
    family: Family = GAUSSIAN,
    deviances: Deviances | None = None,
) -> CurveSolution:
    """`params` are in the form's order, and `records` are the moments at them."""
    complete, pooled_error = records["n"] == rows.n, None
    converged = minima.converged & complete
    if curve.shared:
        df = float(rows.n.sum() - minima.rank.sum() - curve.free[-curve.shared :].sum())
        rank, sums = rows.n.sum(keepdims=True) - df, deviances and as_one(family, deviances)
        whole = Moments(folding.pooled(records), rank, family=family, deviances=sums)
        pooled_error = float(likelihood.scale(whole)[0]), df
    moments = attempt = Moments(
        records, minima.rank, None, rows.counts.log_weights, family, pooled_error, deviances
    )
    if not everywhere(converged):
        if not complete.all():
            rows.collect(partial(check_transforms, curve))
        moments = attempt.without(~converged)
        moments.records["n"] = rows.n
        # A descent that got stuck is judged by what it would have reached.
        records["ee"] *= 1 - minima.promise
        records["mean_e"] *= np.sqrt(1 - minima.promise)
        records["weight"][~complete | ((records["yy"] == 0) & ~converged)] = np.nan
    if curve.shared:
        attempt = replace(attempt, rank=minima.rank + curve.shared)
    factor = minima.covariance_factor.take(curve.places, 2)
    solver = solve_curve if family is GAUSSIAN else partial(solve_curve, family=family)
    fields = model, response, curve, rows, params, factor, moments, solver
    return CurveSolution(*fields, minima, attempt, ranges, settled=converged)
