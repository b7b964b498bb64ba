"""Folding observed and predicted values into moments, on all threads."""

import threading
from collections import namedtuple
from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from goodfit.data.containers import Array
from goodfit.data.labels import Labels
from goodfit.data.numbers import as_floats, origin_of
from goodfit.kernels import double_double, moments, scatter
from goodfit.kernels.compiled import Floats, Ints
from goodfit.kernels.moments import MOMENTS, Moments
from goodfit.kernels.segments import Piece, one_group, pieces, sort_by_group
from goodfit.kernels.threads import run_tasks, thread_count
from goodfit.metrics import definitions as metrics
from goodfit.metrics.moments import Totals

NO_WEIGHTS = np.empty(0)
# Rows per task. Those that must be converted first are taken in pieces that stay in the cache.
_DIRECT_ROWS, _CONVERTED_ROWS = 1 << 20, 1 << 16
_SCATTERED_ROWS, _CACHED_GROUPS = 1 << 19, 20_000


class _Scratch(threading.local):
    def __init__(self) -> None:
        self.space = moments.fold_space()


SCRATCH = _Scratch()
_Record = namedtuple("_Record", MOMENTS.names or ())  # type: ignore[misc]


def is_direct(values: Array) -> bool:
    """Return whether the kernels can read the array as it is."""
    return values.dtype == np.float64 and values.flags.c_contiguous and values.flags.aligned


def plain(values: Array | None, origin: float = 0.0) -> Floats:
    if values is None:
        return NO_WEIGHTS
    if origin or not is_direct(values):
        return np.require(as_floats(values, origin), np.float64, ["C", "A"])
    return values


def fold_values(
    y: Floats,
    other: Floats,
    w: Floats,
    starts: Ints,
    *,
    residuals: bool = False,
    fourth: bool = True,
) -> Moments:
    states = np.zeros(len(starts) - 1, MOMENTS)
    moments.fold(y, other, w, starts, residuals, fourth, states, *SCRATCH.space)
    return states


def merge_into(states: Moments, others: Moments, places: Ints | None = None) -> Moments:
    places = np.arange(len(others)) if places is None else places
    moments.merge(states, np.ascontiguousarray(others), places, SCRATCH.space[0])
    return states


def merged(first: Moments, second: Moments) -> Moments:
    return merge_into(first.copy(), second)


def pooled(states: Moments) -> Moments:
    return merge_into(np.zeros(1, MOMENTS), states, np.zeros(len(states), np.int64))


def moved(states: Moments, origin: float) -> Moments:
    """Add back what was subtracted from both y and f."""
    if origin:
        offset = np.ldexp(origin, -states["exponent"].astype(np.int64))
        for mean in ("mean_y", "mean_f"):
            pair = states[mean], states[f"{mean}_low"]
            states[mean], states[f"{mean}_low"] = double_double.add_arrays(pair, (offset, 0.0))
    return states


def fold_pieces(starts: Ints, size: int, fold: Callable[[Piece], Moments]) -> Moments:
    parts = pieces(starts, size)
    if len(parts) == 1:
        return fold(parts[0])
    states = np.zeros(len(starts) - 1, MOMENTS)

    def collect(piece: Piece, part: Moments) -> None:
        merge_into(states[piece.groups], part)

    run_tasks(fold, parts, collect)
    return states


def fold_sorted(
    y: Array, f: Array, w: Array | None, starts: Ints | None = None, *, fourth: bool = True
) -> Moments:
    """Return the moments of each group of consecutive rows, or of all rows."""
    origin = origin_of(y)
    direct = not origin and all(is_direct(array) for array in (y, f, w) if array is not None)

    def fold(piece: Piece) -> Moments:
        rows = piece.rows
        weights = NO_WEIGHTS if w is None else plain(w[rows])
        values = plain(y[rows], origin), plain(f[rows], origin)
        return fold_values(*values, weights, piece.starts, fourth=fourth)

    starts = one_group(len(y)) if starts is None else starts
    return moved(fold_pieces(starts, _DIRECT_ROWS if direct else _CONVERTED_ROWS, fold), origin)


def fold_columns(y: Array, f: Array, w: Array | None, *, fourth: bool = True) -> Moments:
    """Return the moments of each column of two matrices."""
    rows, columns = y.shape
    by_column = y.flags.f_contiguous and f.flags.f_contiguous and rows >= _CONVERTED_ROWS
    if by_column or any(origin_of(column) for column in (y.T if y.dtype != np.float64 else ())):
        parts = [fold_sorted(y[:, j], f[:, j], w, fourth=fourth) for j in range(columns)]
        return np.concatenate(parts)
    size = max(_CONVERTED_ROWS // columns, 64)
    states = np.zeros(columns, MOMENTS)

    def fold(low: int) -> Moments:
        part = slice(low, low + size)
        ys, fs = (np.ascontiguousarray(array[part].T, np.float64).reshape(-1) for array in (y, f))
        weights = NO_WEIGHTS if w is None else np.tile(plain(w[part]), columns)
        starts = np.arange(columns + 1) * len(y[part])
        return fold_values(ys, fs, weights, starts, fourth=fourth)

    def collect(_: int, part: Moments) -> None:
        merge_into(states, part)

    run_tasks(fold, range(0, rows, size), collect)
    return states


def fold_scattered(y: Array, f: Array, w: Array | None, groups: Labels, count: int) -> Moments:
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
            ys, fs = plain(y[rows], origin), plain(f[rows], origin)
            ws = plain(w if w is None else w[rows])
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


def plain_fvu(y: Any, f: Any, w: Any) -> Any:
    """Return RSS/TSS of plain NumPy arrays by the shortest way, or None if anything is unusual."""
    if not (type(y) is type(f) is np.ndarray and y.shape == f.shape and y.size):
        return None
    if not (
        w is None or (type(w) is np.ndarray and w.shape == y.shape[:1] and w.dtype.kind in "iuf")
    ):
        return None
    if (
        y.ndim == 1
        and len(y) <= _CONVERTED_ROWS
        and y.dtype.kind == f.dtype.kind == "f"
        and y.itemsize <= 8
    ):
        # One record read as Python floats: arrays of one element would cost more than the fold.
        states = fold_values(plain(y), plain(f), plain(w), one_group(len(y)), fourth=False)
        state: Any = _Record._make(states.item(0))
        return (
            metrics.unexplained(state) / state.yy
            if state.yy and not state.missing + state.invalid
            else None
        )
    if not (y.ndim <= 2 and all(a.dtype.kind in "iuf" and a.dtype.isnative for a in (y, f))):
        return None
    states = (fold_columns if y.ndim == 2 else fold_sorted)(y, f, w, fourth=False)
    found = metrics.fvu(Totals(states))
    if np.isnan(found).any() or states["missing"].any() or states["invalid"].any():
        return None
    return found if len(found) > 1 else float(found[0])
