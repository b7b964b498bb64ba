"""Putting fits of a transformed response, or of several groups, on a common footing."""

from operator import add

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError
from goodfit.inference.bands import measured_column, original_scale
from goodfit.kernels.segments import group_sums
from goodfit.metrics import folding
from goodfit.metrics.moments import Moments
from goodfit.solvers.solution import Solution


def log_jacobian(solution: Solution, strict: bool) -> Floats:
    """Return each group's Σ ln|g'(y)| for the transform g. It can be NaN unless `strict`."""
    response, column = solution.response, measured_column(solution)
    if response.expression.bare_column:
        return np.zeros(len(solution))

    def fold(chunk: Chunk) -> Floats:
        slopes = response.unchecked(chunk, column)
        faults = ~np.isfinite(slopes) | (slopes == 0)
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


def whole_model(solution: Solution) -> Moments:
    """Return the totals of a grouped fit as one model of all its rows, with one variance."""
    moments = solution.moments
    records = folding.pooled(moments.records)
    rank = moments.n.sum() - moments.pooled_error[1] if moments.pooled_error else moments.p.sum()
    return Moments(
        records,
        np.array([rank]),
        None,
        solution.rows.counts.log_weights.sum(keepdims=True),
        moments.family,
    )
