"""The moments of groups whose rows are interleaved, without sorting the rows."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from goodfit.arrays import Bools
from goodfit.kernels.compiled import (
    Indices,
    InIndices,
    InVector,
    Vector,
    aligned_zeros,
    array_type,
    inlined,
    kernel,
    record_type,
)
from goodfit.kernels.lanes import WIDTH, fma, load, pack, prefetch, store
from goodfit.kernels.moments import (
    INVALID,
    MISSING,
    USABLE,
    Records,
    in_range,
    recentre,
    row_status,
)

_SUMS = "yy ff ee yf sum_y sum_f sum_e ef"  # first, and in this order: they are added as lanes
_TALLY = record_type(f"{_SUMS} n weight abs_e max_e centre_y centre_f centre_e missing".split())
_SIZE, _AHEAD = 16, 24
_NEAR = 1500  # so many tallies stay close enough in the cache
_LARGEST = float(np.finfo(float).max)
Tallies = Annotated[NDArray[np.void], array_type(_TALLY)]
Flags = Annotated[Bools, array_type(bool)]


def new_tallies(count: int) -> Tallies:
    """Return empty tallies, aligned so that each fills exactly two cache lines."""
    return aligned_zeros(count, _SIZE).reshape(-1).view(_TALLY)


@kernel
def tally(
    y: InVector,
    f: InVector,
    w: InVector,
    codes: InIndices,
    first: int,
    tallies: Tallies,
    numbers: Vector,
    picked: Indices,
) -> int:
    """Add each row to tallies[code - first], if there is one. Return the invalid rows' count.

    `numbers` is the tallies' own memory, seen as floats. `picked` is scratch space, unless every
    code has a tally.
    """
    invalid = 0
    if not (len(picked) or len(w)):
        for row in range(len(y)):
            if len(tallies) > _NEAR:
                _fetch(numbers, codes[np.uint64(min(row + _AHEAD, len(y) - 1))] - first)
            invalid += _add(y[row], f[row], None, codes[row] - first, tallies, numbers)
        return invalid
    if not len(picked):
        for row in range(len(y)):
            invalid += _add(y[row], f[row], w[row], codes[row] - first, tallies, numbers)
        return invalid
    for low in range(0, len(y), len(picked)):
        # Picking the rows first spares a branch that could not be predicted.
        count = np.uint64(0)
        for row in range(np.uint64(low), np.uint64(min(low + len(picked), len(y)))):
            picked[count] = row
            count += np.uint64(np.uint64(codes[row] - first) < np.uint64(len(tallies)))
        for i in range(count):
            ahead = picked[min(np.int64(i) + _AHEAD, np.int64(count) - 1)]
            _fetch(numbers, codes[np.uint64(ahead)] - first)
            at = np.uint64(picked[i])
            invalid += _add(
                y[at], f[at], w[at] if len(w) else 1.0, codes[at] - first, tallies, numbers
            )
    return invalid


@inlined
def _fetch(numbers: Vector, index: int) -> None:
    prefetch(numbers, index * _SIZE)
    prefetch(numbers, index * _SIZE + _SIZE // 2)


@inlined
def _add(
    y: float, f: float, given: float | None, index: int, tallies: Tallies, numbers: Vector
) -> bool:
    group, e, w = tallies[np.uint64(index)], y - f, 1.0 if given is None else given
    # One rare branch serves the first row, a new greatest error, and a row that cannot be used.
    if not (abs(e) < group.max_e and 0 < w < math.inf):
        status = row_status(y, f, w)
        if status != USABLE:
            group.missing += status == MISSING
            return status == INVALID
        group.max_e = min(abs(e), _LARGEST)
        if group.n == 0:
            group.centre_y, group.centre_f, group.centre_e = y, f, e
    dy, df, de = y - group.centre_y, f - group.centre_f, e - group.centre_e
    left = pack((dy, df, de, df, dy, df, de, df))
    right = pack((dy, df, de, dy, 1.0, 1.0, 1.0, de))
    for i in range(len(left)):
        at = index * _SIZE + i * WIDTH
        store(numbers, at, fma(w * left[i], right[i], load(numbers, at)))
    group.n += 1
    group.abs_e += w * abs(e)
    if given is not None:
        group.weight += w
    return False


@kernel
def finish(tallies: Tallies, states: Records, doubtful: Flags) -> None:
    """Write the tallies into empty states, and flag those that lost digits or left the range."""
    for index in range(len(tallies)):
        group, state = tallies[index], states[index]
        state.missing = group.missing
        if group.n:
            state.n, state.weight = group.n, group.weight or group.n
            state.mean_y, state.mean_f = group.centre_y, group.centre_f
            state.mean_e = group.centre_e
            state.yy, state.ff, state.ee = group.yy, group.ff, group.ee
            state.yf, state.ef = group.yf, group.ef
            state.abs_e, state.max_e = group.abs_e, group.max_e
            state.w2 = state.d1 = state.d2 = state.d3 = state.d4 = math.nan
            state.e2 = state.e2d1 = state.e2d2 = state.e4 = math.nan
            centred = recentre(state, group.sum_y, group.sum_f, group.sum_e, 256.0)
            if not (centred and in_range(state)):
                doubtful[index] = True


@kernel
def close_up(states: Records, places: Indices) -> int:
    """Move the states that saw a row to the front. Note where they were, and return their count."""
    count = 0
    for index in range(len(states)):
        if states[index].n or states[index].missing:
            if count < index:
                states[count] = states[index]
            places[count] = index
            count += 1
    return count
