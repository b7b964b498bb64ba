"""Each row's, or each cluster's, share of the sums of squares.

R² and RMSE are ratios of sums, so their sampling errors follow from how these shares scatter.
Shares have no units and add up to one, which keeps their products in range.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.clusters import cluster_sums
from goodfit.data.numbers import as_floats, origin_of
from goodfit.kernels.segments import Piece, pieces
from goodfit.kernels.threads import run_tasks
from goodfit.metrics import definitions as metrics
from goodfit.solvers.solution import Solution

# After one series for each model's RSS: of TSS, of the weight, and the signed deviation of y.
TOTAL, WEIGHT, DEVIATION = -3, -2, -1
PIECE_ROWS = 1 << 15


def shares(solutions: Sequence[Solution], chunk: Chunk, groups: slice = slice(None)) -> Floats:
    """Return (series, row), for models of one response. The chunk holds these `groups`."""
    first, moments = solutions[0], solutions[0].moments

    def per_row(values: Floats) -> Any:
        values = values[groups]
        return values[0] if len(values) == 1 else np.repeat(values, np.diff(chunk.starts))

    def unit(values: Floats) -> Any:
        return per_row(np.where(values > 0, values, np.inf))

    column = first.response.expression.bare_column
    y = chunk.values[column] if column else first.response(chunk)
    origin = origin_of(y)
    with np.errstate(all="ignore"):
        high, low = (moments.in_units(mean, 1, 0) for mean in (moments.mean_y, moments.mean_y_low))
        spread = moments.in_units(np.sqrt(moments.yy / moments.weight), 1, 0)
        found = np.empty((len(solutions) - TOTAL, len(chunk)))
        for target, solution in zip(found, solutions, strict=False):
            np.square(solution.residuals(chunk) / unit(metrics.rmse(solution.moments)), out=target)
        found[DEVIATION] = (as_floats(y, origin) - per_row(high - origin) - per_row(low)) / unit(
            spread
        )
        found[TOTAL], found[WEIGHT] = found[DEVIATION] ** 2, 1
        weights = 1.0 if chunk.weights is None else chunk.weights
        found *= weights / per_row(moments.in_units(moments.weight, 0))
    return found


def by_pieces(function: Callable[[Chunk, Piece], Any], chunk: Chunk) -> list[Any]:
    """Return the function's value for each piece of the rows, worked out on all threads."""
    found: list[Any] = []
    run_tasks(
        lambda piece: function(chunk.piece(piece), piece),
        pieces(chunk.starts, PIECE_ROWS),
        lambda _, value: found.append(value),
    )
    return found


def cluster_shares(solutions: Sequence[Solution], cluster: str) -> tuple[Ints, Floats]:
    """Return the group of each cluster, in order, and the clusters' shares as (series, cluster)."""
    return cluster_sums(solutions[0].rows, cluster, partial(_by_piece, solutions))


def _by_piece(solutions: Sequence[Solution], chunk: Chunk) -> Iterator[tuple[slice, Floats]]:
    for piece in pieces(chunk.starts, PIECE_ROWS):
        yield piece.rows, shares(solutions, chunk.piece(piece), piece.groups)
