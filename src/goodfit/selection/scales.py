"""Putting fits of a transformed response, or of several groups, on a common footing."""

from dataclasses import replace
from operator import add

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.families.observations import SUCCESSES
from goodfit.families.terms import per_row, prior_weights
from goodfit.inference.bands import measured_column, original_scale
from goodfit.kernels.segments import group_sums
from goodfit.metrics import folding
from goodfit.metrics.deviances import as_one
from goodfit.metrics.moments import Moments
from goodfit.solvers.following import weighted_by_fit
from goodfit.solvers.solution import Solution


def log_jacobian(solution: Solution, strict: bool) -> Floats:
    """Return each group's Σ ln|g'(y)| for the transform g. It can be NaN unless `strict`."""
    response, column = solution.response, measured_column(solution)
    if response.expression.bare_column:
        return np.zeros(len(solution))

    def fold(chunk: Chunk) -> Floats:
        slopes = response.unchecked(chunk, column)
        faults = ~np.isfinite(slopes) | (slopes == 0)
        if strict and len(slopes) > 1 and (slopes == 0).all() and np.ptp(response(chunk)) > 0:
            raise GoodfitError(
                f"{response.name} moves in steps, so {column} cannot be recovered from it, and no "
                "criterion can rank it against another response. Give every model the same one."
            )
        if strict and faults.any():
            raise GoodfitError(
                f"{response.name} has a zero or infinite slope {response.locate(chunk, faults)}, "
                "so its likelihood has no value on the original scale. Use criterion='cv'."
            )
        logs = np.log(np.abs(np.where(faults, np.nan, slopes)))
        return group_sums(np.column_stack([logs, slopes > 0, slopes < 0]), chunk.starts)

    logs, rising, falling = solution.rows.fold(fold, add).T
    if (rising * falling).any():
        raise GoodfitError(
            f"{response.name} both rises and falls with {column} over these rows, so it cannot be "
            "compared with a model on another scale. Use a monotone transform."
        )
    return np.asarray(logs)


def on_original_scale(solution: Solution) -> Moments:
    """Return the unweighted errors of the back-transformed predictions."""
    column = measured_column(solution)

    def fold(chunk: Chunk) -> np.ndarray:
        predicted = original_scale(solution, solution.predict(chunk), chunk)
        return folding.fold_sorted(as_floats(chunk.values[column]), predicted, None, chunk.starts)

    records = solution.rows.fold(fold, folding.merged)
    records["weight"][records["n"] < solution.rows.n] = np.nan
    return Moments(records)


def whole_model(solution: Solution, own: Moments | None = None) -> Moments:
    """Return the totals of a grouped fit as one model of all its rows, with one variance."""
    moments = solution.moments if own is None else own
    logs = np.sum(moments.sum_log_weights, keepdims=True).reshape(1)
    rank = moments.n.sum() - moments.pooled_error[1] if moments.pooled_error else moments.p.sum()
    sums = moments.deviances and as_one(moments.family, moments.deviances)
    if sums and solution.shared:
        sums = sums._replace(further_count=np.minimum(sums.further_count, 1))
    return Moments(
        folding.pooled(moments.records), np.array([rank]), None, logs, moments.family, None, sums
    )


def is_whole_numbers(solution: Solution) -> bool:
    def fold(chunk: Chunk) -> bool:
        y = as_floats(chunk.values.get(SUCCESSES, chunk.values[column]))
        return bool((y == np.rint(y)).all())

    column = measured_column(solution)
    return all(solution.rows.collect(fold))


@np.errstate(all="ignore")
def loglik_of_counts(solution: Solution, further: Floats) -> Floats:
    """Return each group's log-probability that a continuous model gives to y ± ½."""
    response, column, family = solution.response, measured_column(solution), solution.family

    def fold(chunk: Chunk) -> Floats:
        y, centre = as_floats(chunk.values[column]), response(chunk)
        down, up = (
            response.unchecked(chunk.with_values({column: y + half})) - centre
            for half in (-0.5, 0.5)
        )
        # Past an edge of the transform's domain, the interval is open.
        down = np.where(down * up < 0, down, np.where(np.isnan(up), down, -np.inf * np.sign(up)))
        up = np.where(np.isnan(up), -np.inf * np.sign(down), up)
        given = (
            solution.predict(chunk),
            prior_weights(chunk),
            np.maximum(per_row(further, chunk), 1e-300),
        )
        low, high = (
            family.tails(centre + end(down, up), *given) for end in (np.minimum, np.maximum)
        )
        chance = np.where(high[0] < 0.5, high[0] - low[0], low[1] - high[1])
        # Where the tails underflow or cancel, the density is as good.
        usable = chance > 1e-7 * np.minimum(high[0], low[1])
        width = np.where(
            np.isfinite(up - down), np.abs(up - down), 2 * np.fmin(np.abs(up), np.abs(down))
        )
        return group_sums(
            np.where(usable, np.log(chance), family.log_density(centre, *given) + np.log(width)),
            chunk.starts,
        )

    return solution.rows.fold(fold, add)


def on_fitted_weights(solution: Solution) -> Moments | None:
    """Return the moments under weights from the fit's values, if its own came from the observed.

    Weights that know each row's noise make a likelihood that no honest model can reach.
    """
    if (rows := weighted_by_fit(solution)) is None:
        return None
    records = rows.fold(
        lambda chunk: folding.fold_errors(
            solution.response(chunk), solution.residuals(chunk), chunk
        ),
        folding.merged,
    )
    return replace(solution.moments, records=records, log_weights=rows.counts.log_weights)
