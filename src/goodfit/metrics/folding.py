"""Folding observed and predicted values into moments, on all threads."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.containers import Array
from goodfit.data.labels import Labels
from goodfit.data.numbers import contiguous, is_direct, origin_of
from goodfit.kernels import double_double, moments, scatter
from goodfit.kernels.moments import MOMENTS, Records, empty_records
from goodfit.kernels.segments import Piece, one_group, pieces, sort_by_group
from goodfit.kernels.threads import run_tasks, thread_count

# Rows per task. Those that must be converted first are taken in pieces that stay in the cache.
_DIRECT_ROWS, _CONVERTED_ROWS = 1 << 20, 1 << 16
_SCATTERED_ROWS, _CACHED_GROUPS = 1 << 19, 20_000


def fold_values(
    y: Floats, other: Floats, w: Floats, starts: Ints, residuals: bool = False, fourth: bool = True
) -> Records:
    """Fold contiguous values. `other` is f, or e if `residuals`."""
    states = empty_records(len(starts) - 1)
    moments.fold(y, other, w, starts, residuals, fourth, states, *moments.fold_space.of())
    return states


def fold_errors(y: Array, e: Array, chunk: Chunk) -> Records:
    """Fold a chunk's observed values and their errors."""
    return fold_values(contiguous(y), contiguous(e), contiguous(chunk.weights), chunk.starts, True)


def merge_into(states: Records, others: Records, places: Ints | None = None) -> Records:
    places = np.arange(len(others)) if places is None else places
    moments.merge(states, np.ascontiguousarray(others), places, moments.fold_space.of()[0])
    return states


def merged(first: Records, second: Records) -> Records:
    return merge_into(first.copy(), second)


def pooled(states: Records) -> Records:
    return merge_into(np.zeros(1, MOMENTS), states, np.zeros(len(states), np.int64))


def moved(states: Records, origin: float) -> Records:
    """Add back what was subtracted from both y and f."""
    if origin:
        offset = np.ldexp(origin, -states["exponent"].astype(np.int64))
        for mean in ("mean_y", "mean_f"):
            pair = states[mean], states[f"{mean}_low"]
            states[mean], states[f"{mean}_low"] = double_double.add_arrays(pair, (offset, 0.0))
    return states


def fold_pieces(starts: Ints, size: int, fold: Callable[[Piece], Records]) -> Records:
    states = empty_records(len(starts) - 1)

    def collect(piece: Piece, part: Records) -> None:
        merge_into(states[piece.groups], part)

    run_tasks(fold, pieces(starts, size), collect)
    return states


def fold_sorted(
    y: Array, f: Array, w: Array | None, starts: Ints | None = None, fourth: bool = True
) -> Records:
    """Return the moments of each group of consecutive rows, or of all rows."""
    origin, starts = origin_of(y), one_group(len(y)) if starts is None else starts
    if len(y) <= _CONVERTED_ROWS:
        states = fold_values(
            contiguous(y, origin), contiguous(f, origin), contiguous(w), starts, False, fourth
        )
        return moved(states, origin) if origin else states
    direct = not origin and all(is_direct(array) for array in (y, f, w) if array is not None)

    def fold(piece: Piece) -> Records:
        values = contiguous(y[piece.rows], origin), contiguous(f[piece.rows], origin)
        weights = contiguous(w if w is None else w[piece.rows])
        return fold_values(*values, weights, piece.starts, False, fourth)

    return moved(fold_pieces(starts, _DIRECT_ROWS if direct else _CONVERTED_ROWS, fold), origin)


def fold_columns(y: Array, f: Array, w: Array | None, *, fourth: bool = True) -> Records:
    """Return the moments of each column of two matrices."""
    rows, columns = y.shape
    by_column = y.flags.f_contiguous and f.flags.f_contiguous and rows >= _CONVERTED_ROWS
    if by_column or any(origin_of(column) for column in (y.T if y.dtype != np.float64 else ())):
        parts = [fold_sorted(y[:, j], f[:, j], w, fourth=fourth) for j in range(columns)]
        return np.concatenate(parts)
    size = max(_CONVERTED_ROWS // columns, 64)
    states = np.zeros(columns, MOMENTS)

    def fold(low: int) -> Records:
        part = slice(low, low + size)
        ys, fs = (
            np.ascontiguousarray(array[part].real.T, np.float64).reshape(-1) for array in (y, f)
        )
        weights = contiguous(w if w is None else np.tile(w[part], columns))
        starts = np.arange(columns + 1) * len(y[part])
        return fold_values(ys, fs, weights, starts, fourth=fourth)

    def collect(_: int, part: Records) -> None:
        merge_into(states, part)

    run_tasks(fold, range(0, rows, size), collect)
    return states


def fold_scattered(y: Array, f: Array, w: Array | None, groups: Labels, count: int) -> Records:
    """Return the moments of `count` groups whose rows may lie anywhere."""
    origin = origin_of(y)
    # With few groups each task takes some rows. With more than a core's cache holds, each takes
    # some groups and skips the other rows. Only the first way of sharing affects the rounding.
    many = count > _CACHED_GROUPS
    span = max(_SCATTERED_ROWS, (2000 if many else 250) * count)
    shares = min(thread_count(), 1 + count // _CACHED_GROUPS) if len(y) > _SCATTERED_ROWS else 1
    edges = np.linspace(0, count, shares + 1).astype(int).tolist()
    tasks = [(row, *pair) for row in range(0, len(y), span) for pair in pairwise(edges)]
    states, doubtful = np.zeros(count, MOMENTS), np.zeros(count, bool)
    direct = not origin and is_direct(y) and is_direct(f) and groups.codes.dtype == np.int64
    step = _DIRECT_ROWS if direct else _CONVERTED_ROWS

    def fold(task: tuple[int, int, int]) -> tuple[Any, int]:
        start, first, last = task
        tallies, invalid = scatter.new_tallies(last - first), 0
        space = tallies, tallies.view(float), np.empty(1024 * many, np.int64)
        for low in range(start, min(start + span, len(y)), step):
            rows = slice(low, min(low + step, start + span))
            ys, fs = contiguous(y[rows], origin), contiguous(f[rows], origin)
            ws = contiguous(w if w is None else w[rows])
            codes = np.ascontiguousarray(groups.codes[rows], np.int64)
            invalid += scatter.tally(ys, fs, ws, codes, groups.first + first, *space)
        part = np.zeros(last - first, MOMENTS) if start else states[first:last]
        scatter.finish(tallies, part, doubtful[first:last])
        return part, invalid

    def collect(task: tuple[int, int, int], result: tuple[Any, int]) -> None:
        if task[0]:
            merge_into(states[task[1] : task[2]], result[0])
        states["invalid"][task[1] : task[1] + 1] += result[1]

    run_tasks(fold, tasks, collect)
    moved(states, origin)
    if doubtful.any() and not states["invalid"].any():
        codes = groups.indices()
        rows = np.flatnonzero(doubtful[codes])
        order, starts = sort_by_group((np.cumsum(doubtful) - 1)[codes[rows]], int(doubtful.sum()))
        rows = rows if order is None else rows[order]
        states[doubtful] = fold_sorted(y[rows], f[rows], w if w is None else w[rows], starts)
    return states
