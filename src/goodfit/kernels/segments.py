"""Rows sorted by group, and their division into tasks.

Group g is rows starts[g] to starts[g + 1]. One fit is one group.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints, everywhere
from goodfit.kernels.compiled import Indices, InIndices, kernel


class Piece(NamedTuple):
    """Several whole groups, or a part of one."""

    groups: slice
    rows: slice
    starts: Ints  # counted from the piece's first row


@lru_cache(maxsize=256)
def one_group(n: int) -> Ints:
    starts = np.array([0, n])
    starts.flags.writeable = False
    return starts


def pieces(starts: Ints, size: int) -> list[Piece]:
    """Cut the rows into pieces of at most `size`, at the edges of groups where they are small."""
    count = len(starts) - 1
    if starts[-1] <= size:
        return [Piece(slice(0, count), slice(0, int(starts[-1])), starts)]
    found = []
    first = 0
    while first < count:
        low, high = int(starts[first]), int(starts[first + 1])
        if high - low > size:
            last = first + 1
            for row in range(low, high, size):
                end = min(row + size, high)
                found.append(Piece(slice(first, last), slice(row, end), one_group(end - row)))
        else:
            last = int(np.searchsorted(starts, low + size, "right")) - 1
            rows = slice(low, int(starts[last]))
            found.append(Piece(slice(first, last), rows, starts[first : last + 1] - low))
        first = last
    return found


def group_of_rows(starts: Ints) -> Ints:
    return np.repeat(np.arange(len(starts) - 1), np.diff(starts))


def sort_by_group(codes: Ints, count: int) -> tuple[Ints | None, Ints]:
    """Return the stable order that sorts rows by code (None if they are sorted), and the starts."""
    if (codes[1:] >= codes[:-1]).all():
        return None, np.searchsorted(codes, np.arange(count + 1))
    starts = np.zeros(count + 1, np.int64)
    np.cumsum(np.bincount(codes, minlength=count), out=starts[1:])
    order = np.empty(len(codes), np.int64)
    _place_rows(codes, starts[:-1].copy(), order)
    return order, starts


@kernel
def _place_rows(codes: InIndices, places: Indices, order: Indices) -> None:
    for row in range(len(codes)):
        order[places[codes[row]]] = row
        places[codes[row]] += 1


def group_sums(values: Floats, starts: Ints) -> Floats:
    """Return the sum of each group's rows of `values`."""
    return reduce_groups(np.add, values, starts, 0.0)


def reduce_groups(function: np.ufunc, values: Floats, starts: Ints, empty: float) -> Floats:
    filled = starts[1:] > starts[:-1]
    if everywhere(filled):
        return np.asarray(function.reduceat(values, starts[:-1]), float)
    reduced = np.full((len(filled), *values.shape[1:]), empty)
    reduced[filled] = function.reduceat(values, starts[:-1][filled])
    return reduced


@lru_cache(maxsize=64)
def piece_rows(columns: int) -> int:
    """Return how many rows of so many columns stay in the cache."""
    return min(max((1 << 19) // (columns + 1), 4096), 1 << 16)
