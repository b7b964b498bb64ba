"""The fold and the merge behind every sum of squares.

y is observed, f predicted and e = y - f. Values are held in units of 2**exponent and weights in
units of 2**weight_exponent; both are 0 unless the squares would leave the range of float64.
"""

import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from goodfit.kernels import double_double as dd
from goodfit.kernels.compiled import (
    InIndices,
    InVector,
    Matrix,
    array_type,
    inlined,
    inner,
    kernel,
    record_type,
    trusting_kernel,
)
from goodfit.kernels.lanes import (
    WIDTH,
    fma,
    lanes_of,
    larger_magnitude,
    largest_magnitude,
    load,
    load_padded,
    prefetch,
    total,
)
from goodfit.kernels.threads import per_thread

COUNTS = ("n", "missing", "invalid")
UNITS = ("exponent", "weight_exponent")
# A mean is a double-double, so that merging stays exact at an offset of 1e15.
MEANS = ("mean_y", "mean_y_low", "mean_f", "mean_f_low", "mean_e", "mean_e_low")
# Centred co-moments. Those of e are stored, not derived: yy - 2*yf + ff cancels to zero for a
# near-perfect fit.
SECOND_ORDER = ("weight", "yy", "ff", "ee", "yf", "ef", "abs_e", "max_e")
# For the interval of R²: sums of w² d^i e^j, with d = y - mean y. NaN when they were not folded.
FOURTH_ORDER = ("w2", "d1", "d2", "d3", "d4", "e2", "e2d1", "e2d2", "e4")
MOMENTS = record_type(COUNTS + UNITS + MEANS + SECOND_ORDER + FOURTH_ORDER)

Records = Annotated[NDArray[np.void], array_type(MOMENTS)]
InRecords = Annotated[NDArray[np.void], array_type(MOMENTS, readonly=True)]
Record: TypeAlias = Any

USABLE, REMOVED, MISSING, INVALID = range(4)
BLOCK, _AHEAD = 2048, 512
# Fourth powers times squared weights stay in range for magnitudes between these.
SMALL, LARGE = 1e-30, 1e30
_NO_EXPONENT = -1000
_ONES = np.ones(BLOCK)


@per_thread
def fold_space() -> tuple[Records, Matrix]:
    """Return scratch space for `fold`."""
    return np.empty(1, MOMENTS), np.empty((3, BLOCK))


def empty_records(groups: int) -> Records:
    """Return empty records. NumPy is slow to make them from their own type."""
    return np.ndarray(groups, MOMENTS, np.zeros(groups * (MOMENTS.itemsize // 8)))


@trusting_kernel
def fold(
    y: InVector,
    other: InVector,
    w: InVector,
    starts: InIndices,
    residuals_given: bool,
    fourth_order: bool,
    states: Records,
    spare: Records,
    kept: Matrix,
) -> None:
    """Add each group's rows to its state. `other` is f, or e if `residuals_given`.

    An empty `w` means equal weights.
    """
    block = spare[0]
    for group in range(len(states)):
        for low in range(starts[group], starts[group + 1], BLOCK):
            high = min(low + BLOCK, starts[group + 1])
            ys, others = y[low:high], other[low:high]
            ws = w[low:high] if len(w) else _ONES[: high - low]
            block.exponent = block.weight_exponent = 0.0
            # The rows as they are, if they are all usable and in range; or else a cleaned copy.
            cleaned, usual = False, _all_positive(w[low:high])
            while len(ys) and not (
                usual and (_centre(ys, others, ws, residuals_given, block) or cleaned)
            ):
                count = _screen(ys, others, ws, kept, states[group])
                ys, others, ws = kept[0][:count], kept[1][:count], kept[2][:count]
                _bring_into_range(kept, count, block)
                cleaned = usual = True
            if len(ys) == 0:
                continue
            _fourth_order(ys, others, ws, residuals_given, fourth_order, block)
            _absorb(states[group], block)


@inlined
def _all_positive(w: InVector) -> bool:
    # |w| - w is zero unless w is negative, and w/w is NaN at zero.
    faults = lanes_of(0.0)
    for i in range(0, len(w), WIDTH):
        weight = load_padded(w, i, 1.0)
        faults += abs(weight) / weight - 1.0
    return bool(total(faults) == 0)


@inner
def _centre(y: InVector, other: InVector, w: InVector, residuals_given: bool, out: Record) -> bool:
    """Put one block's means and co-moments in `out`. Return whether they are safely in range."""
    # The first row is the first guess at the centre, which makes a constant column exactly zero.
    first_y, first_other = y[0], other[0]
    centre_y, centre_other, centre_e = first_y, first_other, first_y - first_other
    for _ in range(2):
        weight = sum_y = sum_f = sum_e = yy = ff = ee = yf = ef = abs_e = max_e = lanes_of(0.0)
        for i in range(0, len(y), WIDTH):
            prefetch(y, i + _AHEAD)
            prefetch(other, i + _AHEAD)
            if i + WIDTH <= len(y):
                wi, yi, oi = load(w, i), load(y, i), load(other, i)
            else:
                wi = load_padded(w, i, 0.0)
                yi, oi = load_padded(y, i, first_y), load_padded(other, i, first_other)
            dy = yi - centre_y
            if residuals_given:
                e, de = oi, oi - centre_other
                df = dy - de
            else:
                e, df = yi - oi, oi - centre_other
                de = e - centre_e
            wy, wf, we = wi * dy, wi * df, wi * de
            weight, sum_y, sum_f, sum_e = weight + wi, sum_y + wy, sum_f + wf, sum_e + we
            yy, ff, ee = fma(wy, dy, yy), fma(wf, df, ff), fma(we, de, ee)
            yf, ef = fma(wy, df, yf), fma(we, df, ef)
            abs_e, max_e = fma(wi, abs(e), abs_e), larger_magnitude(max_e, abs(e))
        out.n, out.weight = len(y), total(weight)
        out.yy, out.ff, out.ee = total(yy), total(ff), total(ee)
        out.yf, out.ef = total(yf), total(ef)
        out.abs_e, out.max_e = total(abs_e), largest_magnitude(max_e)
        out.mean_y, out.mean_f, out.mean_e = centre_y, centre_other, centre_e
        if residuals_given:
            out.mean_e = centre_other
        centred = recentre(out, total(sum_y), total(sum_f), total(sum_e), 64.0)
        if residuals_given:
            mean_y, minus_e = (out.mean_y, out.mean_y_low), (-out.mean_e, -out.mean_e_low)
            out.mean_f, out.mean_f_low = dd.add(mean_y, minus_e)
        if centred or math.isnan(out.mean_e):
            break
        centre_y, centre_e = out.mean_y, out.mean_e
        centre_other = out.mean_e if residuals_given else out.mean_f
    return in_range(out)


@inner
def recentre(out: Record, sum_y: float, sum_f: float, sum_e: float, loss: float) -> bool:
    """Turn moments about the centres held in `out` into moments about the means.

    Return whether that cancelled less than a factor of `loss`.
    """
    dy, df, de = sum_y / out.weight, sum_f / out.weight, sum_e / out.weight
    yy, ff, ee = out.yy, out.ff, out.ee
    out.yy, out.ff = max(yy - sum_y * dy, 0.0), max(ff - sum_f * df, 0.0)
    out.ee = max(ee - sum_e * de, 0.0)
    out.yf -= sum_y * df
    out.ef -= sum_e * df
    out.mean_y, out.mean_y_low = dd.two_sum(out.mean_y, dy)
    out.mean_f, out.mean_f_low = dd.two_sum(out.mean_f, df)
    out.mean_e, out.mean_e_low = dd.two_sum(out.mean_e, de)
    return bool(yy <= loss * out.yy and ff <= loss * out.ff and ee <= loss * out.ee)


@inner
def in_range(state: Record) -> bool:
    """Return False if a value was NaN or infinite, or a power of one could be out of range."""
    size_y = state.mean_y * state.mean_y + state.yy / state.weight
    size_f = state.mean_f * state.mean_f + state.ff / state.weight
    lowest, highest = SMALL * SMALL, LARGE * LARGE
    sized = lowest < size_y < highest and lowest < size_f < highest
    return bool(sized and SMALL < state.weight < LARGE)


@inlined
def row_status(y: float, other: float, w: float) -> int:
    if abs(y) < math.inf and abs(other) < math.inf and 0 < w < math.inf:
        return USABLE
    if w == 0:
        return REMOVED
    return INVALID if w < 0 or math.inf in (abs(y), abs(other), w) else MISSING


@inner
def _screen(y: InVector, other: InVector, w: InVector, kept: Matrix, state: Record) -> int:
    """Copy the usable rows to `kept`, count the others in `state`, and return how many are kept."""
    count = 0
    for i in range(len(y)):
        status = row_status(y[i], other[i], w[i])
        if status == USABLE:
            kept[0, count], kept[1, count], kept[2, count] = y[i], other[i], w[i]
            count += 1
        else:
            state.missing += status == MISSING
            state.invalid += status == INVALID
    return count


@inner
def _exponent(values: InVector) -> int:
    largest = lanes_of(0.0)
    for i in range(0, len(values), WIDTH):
        largest = larger_magnitude(largest, abs(load_padded(values, i, 0.0)))
    size = largest_magnitude(largest)
    if SMALL < size < LARGE:
        return 0
    return max(math.frexp(size)[1], _NO_EXPONENT + 1) if size else _NO_EXPONENT


@inner
def _bring_into_range(kept: Matrix, count: int, out: Record) -> None:
    of_y, of_other = _exponent(kept[0][:count]), _exponent(kept[1][:count])
    # Midway between the two, unless one is all zeros.
    exponent = max(of_y, of_other)
    if min(of_y, of_other) > _NO_EXPONENT:
        exponent = (of_y + of_other) // 2
    out.exponent, out.weight_exponent = exponent, _exponent(kept[2][:count])
    if out.exponent or out.weight_exponent:
        unit, weight_unit = 2.0**-out.exponent, 2.0**-out.weight_exponent
        for i in range(count):
            kept[0, i] *= unit
            kept[1, i] *= unit
            kept[2, i] *= weight_unit


@inner
def _fourth_order(
    y: InVector, other: InVector, w: InVector, residuals_given: bool, wanted: bool, out: Record
) -> None:
    w2 = d1 = d2 = d3 = d4 = e2 = e2d1 = e2d2 = e4 = lanes_of(0.0 if wanted else math.nan)
    for i in range(0, len(y) if wanted else 0, WIDTH):
        wi = load_padded(w, i, 0.0)
        yi, oi = load_padded(y, i, y[0]), load_padded(other, i, other[0])
        d = (yi - out.mean_y) - out.mean_y_low
        e = oi if residuals_given else yi - oi
        wd, wee = wi * d, wi * e * e
        wdd = wd * d
        w2, d1, d2 = fma(wi, wi, w2), fma(wi, wd, d1), fma(wd, wd, d2)
        d3, d4, e4 = fma(wd, wdd, d3), fma(wdd, wdd, d4), fma(wee, wee, e4)
        e2, e2d1, e2d2 = fma(wee, wi, e2), fma(wee, wd, e2d1), fma(wee, wdd, e2d2)
    out.w2, out.d1, out.d2, out.d3, out.d4 = total(w2), total(d1), total(d2), total(d3), total(d4)
    out.e2, out.e2d1, out.e2d2, out.e4 = total(e2), total(e2d1), total(e2d2), total(e4)


@kernel
def merge(states: Records, others: InRecords, places: InIndices, spare: Records) -> None:
    """Add others[i] to states[places[i]]."""
    for i in range(len(others)):
        state = states[places[i]]
        state.missing += others[i].missing
        state.invalid += others[i].invalid
        if others[i].n:
            spare[0] = others[i]
            _absorb(state, spare[0])


@inner
def _absorb(a: Record, b: Record) -> None:
    """Add b to a by the pairwise update of Chan, Golub and LeVeque (1983); b is used up."""
    if a.n == 0:
        a.exponent, a.weight_exponent = b.exponent, b.weight_exponent
        a.mean_y, a.mean_f, a.mean_e = b.mean_y, b.mean_f, b.mean_e
        a.mean_y_low, a.mean_f_low, a.mean_e_low = b.mean_y_low, b.mean_f_low, b.mean_e_low
    elif a.exponent != b.exponent or a.weight_exponent != b.weight_exponent:
        common = max(a.exponent, b.exponent), max(a.weight_exponent, b.weight_exponent)
        _change_units(a, common[0], common[1])
        _change_units(b, common[0], common[1])
    dy = (b.mean_y - a.mean_y) + (b.mean_y_low - a.mean_y_low)
    df = (b.mean_f - a.mean_f) + (b.mean_f_low - a.mean_f_low)
    de = (b.mean_e - a.mean_e) + (b.mean_e_low - a.mean_e_low)
    weight = a.weight + b.weight
    share_a, share_b = a.weight / weight, b.weight / weight
    between = a.weight * share_b
    a.yy += b.yy + between * dy * dy
    a.ff += b.ff + between * df * df
    a.ee += b.ee + between * de * de
    a.yf += b.yf + between * dy * df
    a.ef += b.ef + between * de * df
    # Stepping from the heavier side keeps a light, distant one from rounding the mean.
    heavy, step = (a, share_b) if share_b < 0.5 else (b, -share_a)
    a.mean_y, a.mean_y_low = dd.add((heavy.mean_y, heavy.mean_y_low), (step * dy, 0.0))
    a.mean_f, a.mean_f_low = dd.add((heavy.mean_f, heavy.mean_f_low), (step * df, 0.0))
    a.mean_e, a.mean_e_low = dd.add((heavy.mean_e, heavy.mean_e_low), (step * de, 0.0))
    a.n, a.weight = a.n + b.n, weight
    a.abs_e, a.max_e = a.abs_e + b.abs_e, max(a.max_e, b.max_e)
    _add_to_deviations(a, -share_b * dy)
    _add_to_deviations(b, share_a * dy)
    a.w2, a.d1, a.d2, a.d3, a.d4 = a.w2 + b.w2, a.d1 + b.d1, a.d2 + b.d2, a.d3 + b.d3, a.d4 + b.d4
    a.e2, a.e2d1, a.e2d2, a.e4 = a.e2 + b.e2, a.e2d1 + b.e2d1, a.e2d2 + b.e2d2, a.e4 + b.e4


@inner
def _add_to_deviations(s: Record, c: float) -> None:
    """Replace d by d + c in the fourth-order sums."""
    s.d4 += c * (4 * s.d3 + c * (6 * s.d2 + c * (4 * s.d1 + c * s.w2)))
    s.d3 += c * (3 * s.d2 + c * (3 * s.d1 + c * s.w2))
    s.d2 += c * (2 * s.d1 + c * s.w2)
    s.d1 += c * s.w2
    s.e2d2 += c * (2 * s.e2d1 + c * s.e2)
    s.e2d1 += c * s.e2


@inner
def _change_units(s: Record, exponent: float, weight_exponent: float) -> None:
    u, w = 2.0 ** (s.exponent - exponent), 2.0 ** (s.weight_exponent - weight_exponent)
    s.exponent, s.weight_exponent = exponent, weight_exponent
    s.mean_y, s.mean_f, s.mean_e, s.max_e = s.mean_y * u, s.mean_f * u, s.mean_e * u, s.max_e * u
    s.mean_y_low, s.mean_f_low, s.mean_e_low = s.mean_y_low * u, s.mean_f_low * u, s.mean_e_low * u
    first, second = w * u, w * u * u
    s.weight, s.abs_e = s.weight * w, s.abs_e * first
    s.yy, s.ff, s.ee = s.yy * second, s.ff * second, s.ee * second
    s.yf, s.ef = s.yf * second, s.ef * second
    s.w2, s.d1, s.d2, s.e2 = s.w2 * w * w, s.d1 * w * first, s.d2 * w * second, s.e2 * w * second
    third, fourth = first * second, second * second
    s.d3, s.e2d1, s.d4 = s.d3 * third, s.e2d1 * third, s.d4 * fourth
    s.e2d2, s.e4 = s.e2d2 * fourth, s.e4 * fourth
