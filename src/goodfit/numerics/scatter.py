"""The moments of groups whose rows are interleaved, without sorting the rows."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from goodfit.numerics.compiled import Bools, InIndices, InVector, array_type, kernel, record_type
from goodfit.numerics.moments import (
    INVALID,
    MISSING,
    USABLE,
    Moments,
    in_range,
    recentre,
    row_status,
)

_FIELDS = "n weight centre_y centre_f centre_e sum_y sum_f sum_e yy ff ee yf ef abs_e max_e missing"
_TALLY = record_type(_FIELDS.split())
Tallies = Annotated[NDArray[np.void], array_type(_TALLY)]
Flags = Annotated[Bools, array_type(bool)]


def new_tallies(count: int) -> Tallies:
    """Return empty tallies, aligned so that each fills exactly two cache lines."""
    raw = np.zeros((count + 1) * _TALLY.itemsize, np.uint8)
    start = -raw.ctypes.data % _TALLY.itemsize
    return raw[start : start + count * _TALLY.itemsize].view(_TALLY)


@kernel
def tally(
    y: InVector, f: InVector, w: InVector, codes: InIndices, first: int, tallies: Tallies
) -> int:
    """Add each row to tallies[code - first], if there is one. Return the invalid rows' count."""
    invalid = 0
    for row in range(len(y)):
        index = np.uint64(codes[row] - first)
        if index >= np.uint64(len(tallies)):
            continue
        group = tallies[index]
        weight = w[row] if len(w) else 1.0
        e = y[row] - f[row]
        if not (abs(e) < math.inf and 0 < weight < math.inf):
            status = row_status(y[row], f[row], weight)
            group.missing += status == MISSING
            invalid += status == INVALID
            if status != USABLE:
                continue
        if group.n == 0:
            group.centre_y, group.centre_f, group.centre_e = y[row], f[row], e
        dy, df, de = y[row] - group.centre_y, f[row] - group.centre_f, e - group.centre_e
        wy, wf, we = weight * dy, weight * df, weight * de
        group.n += 1
        group.weight += weight
        group.sum_y += wy
        group.sum_f += wf
        group.sum_e += we
        group.yy += wy * dy
        group.ff += wf * df
        group.ee += we * de
        group.yf += wy * df
        group.ef += we * df
        group.abs_e += weight * abs(e)
        group.max_e = max(group.max_e, abs(e))
    return invalid


@kernel
def finish(tallies: Tallies, states: Moments, doubtful: Flags) -> None:
    """Write the tallies into empty states, and flag those that lost digits or left the range."""
    for index in range(len(tallies)):
        group, state = tallies[index], states[index]
        state.missing = group.missing
        if group.n:
            state.n, state.weight = group.n, group.weight
            state.mean_y, state.mean_f, state.mean_e = (
                group.centre_y,
                group.centre_f,
                group.centre_e,
            )
            state.yy, state.ff, state.ee = group.yy, group.ff, group.ee
            state.yf, state.ef = group.yf, group.ef
            state.abs_e, state.max_e = group.abs_e, group.max_e
            state.w2 = state.d1 = state.d2 = state.d3 = state.d4 = math.nan
            state.e2 = state.e2d1 = state.e2d2 = state.e4 = math.nan
            centred = recentre(state, group.sum_y, group.sum_f, group.sum_e, 256.0)
            if not (centred and in_range(state)):
                doubtful[index] = True
