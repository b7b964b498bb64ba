"""Predictions at new rows: their bands, and their values on the response's original scale."""

from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk, RowNames
from goodfit.data.cleaning import FITTED
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.families import distributions
from goodfit.families.distributions import special
from goodfit.families.observations import trials_of
from goodfit.families.terms import mean_of
from goodfit.inference.envelope import envelope, has_envelope
from goodfit.metrics import likelihood
from goodfit.models.quantity import Quantity
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.solution import Solution

_WEIGHT_STEPS = 10


class Bands(NamedTuple):
    predicted: Floats
    std_error: Floats
    low: Floats  # for the curve,
    high: Floats
    prediction_low: Floats  # and for a new observation
    prediction_high: Floats
    level: float


def chunk_of(values: dict[str, Floats]) -> Chunk:
    return Chunk(values, {}, RowNames(range(len(next(iter(values.values()))))))


@np.errstate(all="ignore")
def bands(
    solution: Solution, chunk: Chunk, level: float, replicates: int = 1, whole: bool = True
) -> Bands:
    """Unless `whole`, the limits of a new count change smoothly, and so can be inverted."""
    family, critical = solution.family, distributions.t_critical(solution.profile_df[0], level)
    mu, errors = solution.predict(chunk), solution.prediction_errors(chunk)
    ends = np.array([mu - critical * errors, mu + critical * errors])
    if isinstance(solution, GeneralisedSolution) and solution.link.limits:
        linear = solution.linear(chunk)
        half = critical * solution.by_rows(
            lambda part: solution.spread(solution.linear_q(part)), chunk
        )
        ends = np.array([mean_of(solution.link, linear + side * half) for side in (-1, 1)])
    ends, scale = family.within_range(ends), likelihood.scale(solution.moments)[0]
    if family.is_least_squares:
        scatter = critical * scale / np.sqrt(_new_weights(solution, chunk, mu) * replicates)
        far = mu + [[-1], [1]] * np.hypot(ends - mu, scatter)
    else:
        far = _new_observation(solution, chunk, mu, ends, critical, replicates, whole)
    if has_envelope(solution):
        counted = whole and family.is_discrete and family.mean_range[1] > 1 and replicates == 1
        ends = family.within_range(envelope(cast(CurveSolution, solution), chunk, critical))
        # A new observation is never known better than the curve is.
        outer = np.array([np.floor(ends[0]), np.ceil(ends[1])]) if counted else ends
        far = np.array([np.minimum(far[0], outer[0]), np.maximum(far[1], outer[1])])
    return Bands(mu, errors, ends[0], ends[1], far[0], far[1], level)


def _new_observation(
    solution: Solution,
    chunk: Chunk,
    mu: Floats,
    ends: Floats,
    critical: float,
    replicates: int,
    whole: bool,
) -> Floats:
    """The family's own quantiles, widened on each side by the uncertainty of the mean."""
    family, moments = solution.family, solution.moments
    # Through the normal, t's critical value allows for the error of the scale.
    chances = special().ndtr(np.array([[-critical], [critical]]))
    if not family.is_discrete:
        scale = likelihood.scale(moments)[0]
        further = scale**-2 if family.has_deviance else scale
        own = family.quantile(chances, mu, _new_weights(solution, chunk, mu) * replicates, further)
        return family.within_range(mu + [[-1], [1]] * np.hypot(ends - mu, own - mu))
    if family.is_binomial:
        unit = _new_trials(solution, chunk) * replicates
        own = family.quantile(chances, mu, 1.0, 1.0, unit) * unit
    else:
        unit = replicates
        own = family.quantile(chances, mu * unit, 1.0, likelihood.further(moments)[0] * unit)
    own = np.where(mu > 0, own + 0.5, 0)
    far = mu * unit + [[-1], [1]] * np.hypot(
        (ends - mu) * unit, np.maximum([[-1], [1]] * (own - mu * unit), 0)
    )
    return family.within_range((np.ceil(far - 0.5) + 0.0 if whole else far) / unit)


def _new_trials(solution: Solution, chunk: Chunk) -> Any:
    """Without their column, new rows have the fit's typical number of trials."""
    trials = solution.rows.selection.trials
    if trials and all(name in chunk.values for name in trials.columns):
        return trials.unchecked(chunk)
    return np.median(trials_of(solution.rows.sample(20_000))) if trials else 1.0


def _new_weights(solution: Solution, chunk: Chunk, predicted: Floats) -> Floats:
    """Return the weight of a new observation, by the fit's own rule where that can be applied."""
    selection = solution.rows.selection
    rule = selection.weights or selection.following
    if chunk.weights is not None or rule is None:
        return np.ones(1) if chunk.weights is None else chunk.weights
    values = {FITTED: predicted, **chunk.values} if selection.following else dict(chunk.values)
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
