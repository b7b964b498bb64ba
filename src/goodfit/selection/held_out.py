"""The error of each row under the fit that did not see its fold. NaN where there is none."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from operator import add

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError
from goodfit.kernels.segments import group_of_rows, sort_by_group
from goodfit.selection.folds import Folds
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.resampling import STACKED_ROWS, refit_each
from goodfit.solvers.solution import Solution

# The training rows say nothing about a direction of which they hold less than this share.
_LEAST_INFORMATION = 1e-12


def is_refitted(solution: Solution, folds: Folds) -> bool:
    """Return whether each fold takes a fit of its own. Knots and means follow the training rows."""
    iterated = not solution.is_linear or solution.rows.selection.following is not None
    return solution.is_fitted and (
        iterated or (solution.mean.learns_span and not folds.single_rows)
    )


def held_out_errors(solution: Solution, rows: Rows, folds: Folds) -> Callable[[Chunk], Floats]:
    """`rows` are the solution's own, with any column that the folds need."""
    if isinstance(solution, CurveSolution):
        return partial(_curve_errors, solution, folds, _curve_params(solution, rows, folds))
    if not solution.is_fitted:
        solution.refit(rows)  # refuses, and says why
    if is_refitted(solution, folds):
        return partial(_refitted_errors, folds, _refits(solution, rows, folds))
    if folds.single_rows:
        return partial(_left_out_errors, solution)
    return partial(_linear_errors, solution, folds, _linear_steps(solution, rows, folds))


def _left_out_errors(solution: Solution, chunk: Chunk) -> Floats:
    errors = solution.residuals(chunk)
    for group, rows in solution.parts(chunk):
        leverage = solution.leverage(chunk.take(rows), group)
        errors[rows] /= np.where(leverage < 1, 1 - leverage, np.nan)
    return errors


def _refits(solution: Solution, rows: Rows, folds: Folds) -> dict[int, Solution]:
    found = {}
    for fold in range(int(folds.forward), folds.count):
        training = rows.where(partial(folds.trains, fold))
        # Too few rows are left for the knots.
        with suppress(GoodfitError):
            training.require_some()
            found[fold] = solution.refit(training)
    return found


def _refitted_errors(folds: Folds, refits: dict[int, Solution], chunk: Chunk) -> Floats:
    errors, codes = np.full(len(chunk), np.nan), folds.of(chunk)
    for fold, refitted in refits.items():
        rows = np.flatnonzero(codes == fold)
        part = chunk.take(rows, np.searchsorted(rows, chunk.starts))
        # The training rows lack a level.
        with suppress(GoodfitError):
            errors[rows] = np.where(refitted.undetermined(part), np.nan, refitted.residuals(part))
    return errors


def _fold_products(solution: Solution, folds: Folds, chunk: Chunk) -> Floats:
    """Return (group, fold, direction, direction and then residual)."""
    size = solution.covariance_factor.shape[1]
    found = np.zeros((len(solution), folds.count, size, size + 1))
    errors, codes = solution.pearson_residuals(chunk), folds.of(chunk)
    for group, rows in solution.parts(chunk):
        both = np.column_stack([solution.weighted_q(chunk.take(rows), group), errors[rows]])
        order, starts = sort_by_group(codes[rows], folds.count)
        both = both if order is None else both[order]
        for fold in np.flatnonzero(np.diff(starts)):
            part = both[starts[fold] : starts[fold + 1]]
            found[group, fold] += part[:, :-1].T @ part
    return found


def _linear_steps(solution: Solution, rows: Rows, folds: Folds) -> Floats:
    """Return how each fold's fit differs from the whole one, along the columns of Q.

    One pass serves all the folds, since their cross-products add up.
    """
    own = rows.fold(partial(_fold_products, solution, folds), add)
    whole = own.sum(axis=1, keepdims=True)
    training = (np.cumsum(own, axis=1) if folds.forward else whole) - own
    identity = np.eye(own.shape[2])
    aliased = identity * (whole[..., :-1] < 0.5)
    products = training[..., :-1] + aliased
    known = np.linalg.eigvalsh(products)[..., :1, None] > _LEAST_INFORMATION
    steps = np.linalg.solve(np.where(known, products, identity), training[..., -1:])
    return np.where(known, steps, np.nan)[..., 0]


def _linear_errors(solution: Solution, folds: Folds, steps: Floats, chunk: Chunk) -> Floats:
    errors, codes = solution.residuals(chunk), folds.of(chunk)
    for group, rows in solution.parts(chunk):
        q = solution.q(chunk.take(rows), group)
        errors[rows] -= np.einsum("ij,ij->i", q, steps[group, codes[rows]])
    return errors


def _curve_params(solution: CurveSolution, rows: Rows, folds: Folds) -> Floats:
    """Return (fold, group, parameter)."""

    def params(refitted: Solution) -> Floats:
        assert isinstance(refitted, CurveSolution)
        # A parameter that only the held-out rows determine must not keep the whole fit's value.
        ranks = [s.covariance_factor.any(axis=2).sum(axis=1) for s in (refitted, solution)]
        lost = (refitted.unidentified.sum(axis=1) > solution.unidentified.sum(axis=1)) & (
            ranks[0] < ranks[1]
        )
        usable = refitted.converged & solution.converged & ~lost
        return np.where(usable[:, None], refitted.params, np.nan)

    found = np.full((folds.count, *solution.params.shape), np.nan)
    wanted = np.arange(int(folds.forward), folds.count)
    if rows.quick and len(solution) == 1 and rows.n[0] <= STACKED_ROWS // 2:
        step = STACKED_ROWS // int(rows.n[0])
        for batch in np.split(wanted, range(step, len(wanted), step)):
            counts = folds.trains(batch[:, None], rows.gather()).astype(np.int64)
            if counts.any(axis=1).all():
                found[batch, 0] = params(refit_each(solution, rows.gather(), counts))
    else:
        for fold in wanted.tolist():
            found[fold] = params(solution.refit(rows.where(partial(folds.trains, fold))))
    return found


def _curve_errors(solution: CurveSolution, folds: Folds, params: Floats, chunk: Chunk) -> Floats:
    own = params[folds.of(chunk), group_of_rows(chunk.starts)]
    predicted = solution.family.within_range(solution.mean.value(chunk, list(own.T.copy())))
    usable = np.isfinite(predicted) & ~np.isnan(own).any(axis=1)
    return np.where(usable, solution.response(chunk) - predicted, np.nan)
