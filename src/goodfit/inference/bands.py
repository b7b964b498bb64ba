"""Predictions at new rows: their bands, and their values on the response's original scale."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk, RowNames
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.families import distributions
from goodfit.metrics import likelihood
from goodfit.models.quantity import Quantity
from goodfit.solvers.solution import Solution

_WEIGHT_STEPS = 10


class Bands(NamedTuple):
    predicted: Floats
    std_error: Floats
    confidence: Floats  # half-widths: for the curve,
    prediction: Floats  # and for a new observation
    level: float


def chunk_of(values: dict[str, Floats]) -> Chunk:
    return Chunk(values, {}, RowNames(range(len(next(iter(values.values()))))))


def bands(solution: Solution, chunk: Chunk, level: float, replicates: int = 1) -> Bands:
    critical = distributions.t_critical(solution.df[0], level)
    predicted, errors = solution.predict(chunk), solution.prediction_errors(chunk)
    with np.errstate(all="ignore"):
        weights = _new_weights(solution, chunk, predicted) * replicates
        scatter = likelihood.scale(solution.moments)[0] / np.sqrt(weights)
    return Bands(predicted, errors, critical * errors, critical * np.hypot(errors, scatter), level)


def _new_weights(solution: Solution, chunk: Chunk, predicted: Floats) -> Floats:
    """Return the weight of a new observation, by the fit's own rule where that can be applied."""
    rule = solution.rows.selection.weights
    if chunk.weights is not None or rule is None:
        return np.ones(1) if chunk.weights is None else chunk.weights
    values = dict(chunk.values)
    if len(columns := solution.response.columns) == 1 and columns[0] not in values:
        values[columns[0]] = original_scale(solution, predicted, chunk)
    if all(name in values for name in rule.columns):
        return rule.unchecked(replace(chunk, values=values))
    # Weights that came as a column: a new row is like the old rows with a similar prediction.
    old = solution.rows.checked().sample(20_000)
    assert old.weights is not None
    fitted = solution.predict(old)
    levels, which = np.unique(fitted, return_inverse=True)
    if len(levels) > _WEIGHT_STEPS:
        which = np.argsort(np.argsort(fitted)) * _WEIGHT_STEPS // len(fitted)
    places, logs = (
        np.bincount(which, v) / np.bincount(which) for v in (fitted, np.log(old.weights))
    )
    return np.exp(np.interp(predicted, places, logs))


def original_scale(solution: Solution, predicted: Floats, chunk: Chunk) -> Floats:
    """Undo the response's transform."""
    response = solution.response
    if response.expression.bare_column or not solution.rows.n.any():
        return predicted
    column = measured_column(solution)
    if any(name not in chunk.values for name in response.columns if name != column):
        raise GoodfitError(f"Undoing {response.name} needs its other columns in the data.")
    start = as_floats(solution.rows.counts.firsts.values[column])[0]
    return _invert(response, column, chunk, predicted, np.full(len(chunk), start))


def measured_column(solution: Solution) -> str:
    """Return the column that the response transforms: its first that is not a predictor."""
    columns = solution.response.columns
    return next(
        (name for name in columns if name not in solution.mean.predictors.values), columns[0]
    )


def _invert(response: Quantity, column: str, chunk: Chunk, targets: Floats, y: Floats) -> Floats:
    """Newton's method, with steps that halve until they stay in the domain and come closer."""

    def at(values: Floats) -> Chunk:
        return replace(chunk, values={**chunk.values, column: values})

    with np.errstate(all="ignore"):
        misses, shares = targets - response.unchecked(at(y)), np.ones(len(y))
        for _ in range(300):
            slopes = response.unchecked(at(y), column)
            steps = misses / np.where(np.isinf(slopes), 1e8, slopes)
            if not (np.abs(shares * steps) > 4e-16 * np.abs(y)).any():
                break
            trial = y + shares * steps
            left = targets - response.unchecked(at(trial))
            closer = np.abs(left) < np.abs(misses)
            y, misses = np.where(closer, trial, y), np.where(closer, left, misses)
            shares = np.where(closer, np.minimum(2 * shares, 1), shares / 4)
        return np.where(np.abs(misses) <= 1e-9 * (np.abs(targets) + np.abs(slopes * y)), y, np.nan)
