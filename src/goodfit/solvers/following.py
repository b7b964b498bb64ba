"""Weights that follow the model's own values, iterated to a fixed point.

That is quasi-likelihood (Wedderburn, 1974). Weights from the observed values are biased instead.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from goodfit.arrays import Floats, anywhere
from goodfit.data.chunk import Chunk
from goodfit.data.cleaning import FITTED, RowFunction
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError
from goodfit.models.mean import MeanFunction
from goodfit.models.quantity import Quantity
from goodfit.solvers.solution import Solution

_MOST_TURNS, _PLAIN_TURNS = 150, 15
Solver = Callable[..., Solution]


@np.errstate(all="ignore")
def _weights(rule: RowFunction, column: str, values: Floats, chunk: Chunk) -> Floats:
    return np.broadcast_to(rule.unchecked(chunk.with_values({column: values})), len(chunk))


def _from_observed(rule: RowFunction, response: Quantity, chunk: Chunk) -> Chunk:
    weights = _weights(rule, FITTED, response(chunk), chunk)
    usable = (weights > 0) & (weights < np.inf)
    return chunk.with_weights(
        np.where(usable, weights, np.median(weights[usable]) if usable.any() else 1.0)
    )


def _from_fits(
    rule: RowFunction, column: str, fits: Sequence[Solution], strict: bool, chunk: Chunk
) -> Chunk:
    fitted = np.mean([fit.predict(chunk) for fit in fits], axis=0)
    weights = _weights(rule, column, fitted, chunk)
    usable = (weights > 0) & (weights < np.inf)
    if strict and anywhere(faults := ~usable & ~np.isnan(fitted)):
        raise GoodfitError(
            f"{rule.name!r} gives no positive, finite weight at "
            f"{chunk.rows.describe(np.flatnonzero(faults))}, where the fit is "
            f"{fitted[faults][0]:.3g}. Leave such rows out, or allow for a constant scatter too, "
            "as in '1/(fitted^2 + 0.01)'."
        )
    others = 1.0 if chunk.weights is None else chunk.weights
    return chunk.with_weights(np.where(usable, weights, others))


def reweighted_by(
    rule: RowFunction, column: str, fits: Sequence[Solution], rows: Rows, strict: bool = False
) -> Rows:
    """Return the rows weighted by the rule, with the mean of the fits' values in one column."""
    # Without their own rows, which would chain every turn to the one before.
    light = [replace(fit, rows=cast(Rows, None), settled=fit.converged) for fit in fits]
    return rows.reweighted(partial(_from_fits, rule, column, light, strict))


@np.errstate(all="ignore")
def _shift(solution: Solution, other: Solution, rounding: float = 0.0) -> Floats:
    """Return by how many standard errors the estimates differ at most."""
    gaps = np.abs(solution.params - other.params) - rounding * np.abs(solution.params)
    return np.asarray(np.nan_to_num(gaps / solution.std_errors).max(axis=1, initial=0))


def solve_following(
    solver: Solver, model: str, response: Quantity, mean: MeanFunction, rows: Rows, **changes: Any
) -> Solution:
    rule, solver = rows.selection.following, partial(solver, **changes)
    assert rule
    fits = [solver(model, response, mean, rows.mapped(partial(_from_observed, rule, response)))]
    for turn in range(_MOST_TURNS):
        # The mean of two fits damps a swing between them.
        weighted = reweighted_by(rule, FITTED, fits[-1 - (turn >= _PLAIN_TURNS) :], rows, turn > 1)
        fits = [fits[-1], solver(model, response, mean, weighted, earlier=fits[-1])]
        moving = _shift(fits[1], fits[0], 1e-12) > 1e-8
        if turn > 1 and not anywhere(moving):
            break
    solution = replace(fits[1], solver=partial(solve_following, solver))
    if anywhere(moving := _shift(fits[1], fits[0], 1e-12) > 1e-4):
        return replace(
            solution, settled=solution.converged & ~moving, moments=solution.moments.without(moving)
        )
    return solution


def weighted_by_fit(solution: Solution) -> Rows | None:
    """If the weights name the response, return the rows with the fit's values in its place."""
    rule, column = solution.rows.selection.weights, solution.response.expression.bare_column
    if not (rule and column and column in rule.columns and solution.family.is_least_squares):
        return None
    return reweighted_by(rule, column, [solution], solution.rows)


def with_weight_bias(solution: Solution) -> Solution:
    """Measure the bias of weights that name the response, by one turn of following the fit."""
    if (rows := weighted_by_fit(solution)) is not None:
        other = solution.solver(
            solution.model, solution.response, solution.mean, rows, earlier=solution
        )
        solution.weight_bias = _shift(solution, other)
    return solution
