"""Levenberg-Marquardt on triangular factors, one decision at a time.

A pass over the rows folds [J | r] into an upper-triangular R by Householder reflections; such
factors merge by stacking. `advance` takes the factor at the trial point and names the next trial,
so rows in memory, in a stream or on a cluster all drive the same solver.

The scaling of the parameters is Moré's (1978), and the update of the damping Nielsen's (1999).
"""

import math
from enum import IntEnum
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from goodfit.kernels.compiled import (
    InVector,
    Matrix,
    Vector,
    array_type,
    inlined,
    inner,
    kernel,
    record_type,
)
from goodfit.kernels.lanes import (
    WIDTH,
    bits_and,
    fma,
    lanes_of,
    larger_magnitude,
    largest_magnitude,
    load,
    store,
    total,
)

EPSILON = 2.0**-52
FIRST_DAMPING, LEAST_DAMPING = 1e-3, 1e-28
_WINDOW = 20  # evaluations


class Status(IntEnum):
    RUNNING = 0  # also: out of evaluations
    CONVERGED = 1
    STALLED = 2  # no step helps, yet the slope is not zero
    DRIFTING = 3  # the parameters keep moving, but the residual sum no longer falls
    UNDEFINED = 4  # the model or a derivative is not finite at the start


_NUMBERS = (
    "rss damping growth promised size tolerance evaluations earlier_rss earlier_promise streak"
)
_STATE = record_type(_NUMBERS.split())


class Solver(NamedTuple):
    state: Annotated[NDArray[np.void], array_type(_STATE)]
    best: Vector
    trial: Vector
    earlier: Vector  # the best point some evaluations ago
    lower: Vector
    upper: Vector
    lengths: Vector  # the longest that each column of J has been: the parameters' units
    stride: Vector  # the last step that was accepted
    aim: Vector  # the step that the linearised model asked for before it
    slope: Vector  # Jᵀr at the best point
    step: Vector
    penalty: Vector  # each parameter's share of the damping; NaN holds it still
    factor: Matrix  # R at the best point
    trial_factor: Matrix
    damped: Matrix
    stack: Matrix

    @classmethod
    def of(cls, lower: Vector, upper: Vector) -> "Solver":
        k = len(lower)
        best, trial, earlier, lengths, stride, aim, slope, step, penalty = np.zeros((9, k))
        factors, stack = np.zeros((3, k + 1, k + 1)), np.zeros((k + 1, 2 * k + WIDTH))
        vectors = best, trial, earlier, lower, upper, lengths, stride, aim, slope, step, penalty
        return cls(np.zeros(1, _STATE), *vectors, factors[0], factors[1], factors[2], stack)


@inlined
def clear(matrix: Matrix) -> None:
    for i in range(len(matrix)):
        for j in range(matrix.shape[1]):
            matrix[i, j] = 0.0


@inner
def absorb(factor: Matrix, columns: Matrix, count: int, rows: int) -> None:
    """Update the leading triangle of `factor` with new rows, given by column and padded with 0."""
    places = range(0, rows, WIDTH)
    for j in range(count):
        column, largest = columns[j], lanes_of(abs(factor[j, j]))
        for i in places:
            largest = larger_magnitude(largest, abs(load(column, i)))
        # The reflection is taken in units of a power of two, so that no square overflows.
        size = largest_magnitude(bits_and(largest, math.inf))
        if size == 0:
            continue
        unit, squares = 1 / size, lanes_of(0.0)
        for i in places:
            value = load(column, i) * unit
            store(column, i, value)
            squares = fma(value, value, squares)
        top = factor[j, j] * unit
        length = math.copysign(math.sqrt(total(squares) + top * top), top)
        top += length
        factor[j, j], reflect = -length * size, -1 / (length * top)
        for k in range(j + 1, count):
            other, products = columns[k], lanes_of(0.0)
            for i in places:
                products = fma(load(column, i), load(other, i), products)
            multiple = (total(products) + top * factor[j, k]) * reflect
            factor[j, k] += multiple * top
            for i in places:
                store(other, i, fma(multiple, load(column, i), load(other, i)))


@inlined
def column_length(factor: Matrix, j: int) -> float:
    size = squares = 0.0
    for i in range(j + 1):
        size += abs(factor[i, j])
    unit = 1 / size if size else 0.0
    for i in range(j + 1):
        squares += (factor[i, j] * unit) ** 2
    return size * math.sqrt(squares)


@inlined
def _slope(factor: Matrix, j: int) -> float:
    slope = 0.0
    for i in range(j + 1):
        slope += factor[i, j] * factor[i, -1]
    return slope


@inner
def _damped_step(factor: Matrix, count: int, origin: InVector, damping: float, s: Solver) -> None:
    """Minimise |J·step - r|² + damping·|step|² over the first `count` parameters, within bounds.

    A parameter that would cross a bound is put on it and held, and the rest are solved again.
    """
    for j in range(count):
        s.step[j] = 0.0
    crossed = True
    while crossed:
        clear(s.damped)
        for j in range(count + 1):
            for i in range(0, 2 * count, WIDTH):
                store(s.stack[j], i, lanes_of(0.0))
        for j in range(count):
            s.stack[count, j] = factor[j, -1]
            held = math.isnan(s.penalty[j])
            s.stack[j, count + j] = 1.0 if held else math.sqrt(damping * s.penalty[j] + 1e-30)
            for i in range(j + 1):
                if held:
                    s.stack[count, i] -= factor[i, j] * s.step[j]
                else:
                    s.stack[j, i] = factor[i, j] / s.lengths[j]
        absorb(s.damped, s.stack, count + 1, 2 * count)
        scaled = s.damped[count]
        for j in range(count - 1, -1, -1):
            rest = s.damped[j, count]
            for k in range(j + 1, count):
                rest -= s.damped[j, k] * scaled[k]
            scaled[j] = rest / s.damped[j, j]
        crossed = False
        for j in range(count):
            if not math.isnan(s.penalty[j]):
                s.step[j] = scaled[j] / s.lengths[j]
                if origin[j] + s.step[j] < s.lower[j] or origin[j] + s.step[j] > s.upper[j]:
                    bound = s.lower[j] if s.step[j] < 0 else s.upper[j]
                    s.step[j], s.penalty[j], crossed = bound - origin[j], math.nan, True


@inlined
def _stepped(origin: float, j: int, s: Solver) -> float:
    """Return parameter j after the step, exactly on its bound if it was put there."""
    if s.step[j] == s.lower[j] - origin:
        return float(s.lower[j])
    return float(s.upper[j] if s.step[j] == s.upper[j] - origin else origin + s.step[j])


@inner
def _leftover(factor: Matrix, count: int, step: InVector) -> tuple[float, float]:
    """Return the linearised model's gain from the step, and its loss in the first rows after it."""
    gain = loss = 0.0
    for i in range(count):
        moved = 0.0
        for j in range(i, count):
            moved += factor[i, j] * step[j]
        gain += moved * (2 * factor[i, -1] - moved)
        loss += (factor[i, -1] - moved) ** 2
    return gain, loss


@inner
def project(factor: Matrix, s: Solver) -> float:
    """Set the linear parameters, which come first and make up `factor`, to their best values.

    Return the residual sum of squares that results.
    """
    count = len(factor) - 1
    for j in range(count):
        s.lengths[j] = column_length(factor, j)
        s.penalty[j] = 1.0 if s.lengths[j] > 1e-300 and s.lower[j] < s.upper[j] else math.nan
    _damped_step(factor, count, s.trial, 1e-24, s)
    for j in range(count):
        s.trial[j] = _stepped(s.trial[j], j, s)
    return float(_leftover(factor, count, s.step)[1] + factor[-1, -1] ** 2)


@inlined
def _plain_step(s: Solver) -> bool:
    """Solve by back-substitution, if neither damping nor bounds would make a difference."""
    for j in range(len(s.best) - 1, -1, -1):
        pivot, rest = s.factor[j, j], s.factor[j, -1]
        if not (s.state[0].damping * s.penalty[j] + 1e-16) * 1e4 < (pivot / s.lengths[j]) ** 2:
            return False
        for k in range(j + 1, len(s.best)):
            rest -= s.factor[j, k] * s.step[k]
        s.step[j] = rest / pivot
        if not s.lower[j] < s.best[j] + s.step[j] < s.upper[j]:
            return False
    return True


@inner
def _propose(s: Solver, undamped: int) -> float:
    """Set the next trial point. Return the gain that the linearised model promises for it."""
    k = len(s.best)
    for j in range(k):
        pressed = s.best[j] == (s.lower[j] if s.slope[j] < 0 else s.upper[j])
        if pressed or s.lower[j] == s.upper[j] or s.lengths[j] < 1e-300:
            s.penalty[j] = math.nan
        else:
            s.penalty[j] = 1e-24 / s.state[0].damping if j < undamped else 1.0
    if not _plain_step(s):
        _damped_step(s.factor, k, s.best, s.state[0].damping, s)
    for j in range(k):
        s.trial[j] = _stepped(s.best[j], j, s)
    return _leftover(s.factor, k, s.step)[0]


@inner
def _accept(s: Solver, rss: float) -> None:
    state = s.state[0]
    # `size` is that of the numbers whose rounding ends up in the residuals; y's own is 1.
    state.rss, state.size, state.growth = rss, 1.0, 2.0
    for j in range(len(s.best)):
        length = column_length(s.trial_factor, j)
        s.stride[j] = s.trial[j] - s.best[j]
        s.best[j], s.slope[j] = s.trial[j], _slope(s.trial_factor, j)
        s.lengths[j] = max(s.lengths[j], length)
        state.size += abs(s.best[j]) * length
    for i in range(len(s.factor)):
        for j in range(i, len(s.factor)):
            s.factor[i, j] = s.trial_factor[i, j]


@inner
def _is_level(s: Solver) -> bool:
    """Return whether no free parameter's column has more than a trace of the residuals in it."""
    limit = 1e-5 * math.sqrt(s.state[0].rss) + 1e3 * EPSILON * s.state[0].size
    for j in range(len(s.best)):
        if not math.isnan(s.penalty[j]) and abs(s.slope[j]) > limit * s.lengths[j]:
            return False
    return True


@inner
def _extrapolate(s: Solver) -> None:
    """Near the minimum, correct the trial point by Anderson's (1965) secant method.

    Gauss-Newton steps ignore the residuals' curvature, and so close in only by a constant factor.
    """
    k, along, change = len(s.best), 0.0, 0.0
    for i in range(k):
        now = difference = 0.0
        for j in range(i, k):
            now += s.factor[i, j] * s.step[j]
            difference += s.factor[i, j] * (s.step[j] - s.aim[j])
        along, change = along + now * difference, change + difference * difference
    share = along / change if s.state[0].streak > 1 and abs(along) < 2 * change else 0.0
    for j in range(k):
        corrected = s.trial[j] - share * (s.stride[j] + s.step[j] - s.aim[j])
        if s.lower[j] < min(corrected, s.trial[j]) and max(corrected, s.trial[j]) < s.upper[j]:
            s.trial[j] = corrected
        s.aim[j] = s.step[j]


@inner
def _review(s: Solver, rows: int) -> int:
    """Stop if the last evaluations gained next to nothing, and are not closing in on a point."""
    state, moved = s.state[0], False
    for j in range(len(s.best)):
        moved |= abs(s.best[j] - s.earlier[j]) > 0.05 * abs(s.best[j])
        s.earlier[j] = s.best[j]
    idle = state.earlier_rss - state.rss < 1e-5 * state.rss / rows
    closing_in = state.promised < 0.1 * state.earlier_promise and not moved
    state.earlier_rss, state.earlier_promise = state.rss, state.promised
    if closing_in or not idle or state.evaluations == 1:
        return Status.RUNNING.value
    return Status.CONVERGED.value if _is_level(s) and not moved else Status.DRIFTING.value


@inner
def decide(s: Solver, rss: float, rows: int, undamped: int) -> int:
    """Judge the trial point by its loss and `trial_factor`, then set the next or say why not.

    The first `undamped` parameters take full steps, for variable projection.
    """
    state, k = s.state[0], len(s.best)
    state.evaluations += 1
    if state.evaluations == 1:
        if not rss < math.inf:
            return Status.UNDEFINED.value
        for j in range(k):
            s.lengths[j] = 0.0
        ratio, state.damping, state.streak = 0.5, FIRST_DAMPING, 0
    else:
        gain = state.rss - rss
        rounding = 1e-13 * state.size * math.sqrt(state.rss)
        if state.promised < rounding and abs(gain) < rounding:
            # The two sums differ only by rounding, but the slopes at both ends are still accurate.
            gain = 0.0
            for j in range(k):
                gain += (s.slope[j] + _slope(s.trial_factor, j)) * (s.trial[j] - s.best[j])
        ratio = gain / state.promised
    accepted = ratio > 1e-4
    if accepted:
        _accept(s, rss)
        relief = 0.02 if abs(ratio - 1) < 0.1 else max(1 / 3, 1 - (2 * min(ratio, 1.0) - 1) ** 3)
        state.damping = max(state.damping * relief, LEAST_DAMPING)
    else:
        state.damping = max(state.damping * state.growth, 1e-20)
        state.growth *= 2
    negligible = (state.tolerance * math.sqrt(state.rss) + EPSILON * state.size) ** 2
    state.promised = _propose(s, undamped)
    while state.promised < -negligible and state.damping < 1e30:
        # Bounds bent the step uphill. A shorter one follows the slope.
        state.damping = max(state.damping * 10, 1e-12)
        state.promised = _propose(s, undamped)
    if accepted and not state.promised > negligible:
        # Damping could be hiding a long, shallow valley.
        state.damping = LEAST_DAMPING
        state.promised = _propose(s, undamped)
    if state.promised > negligible:
        near = accepted and not undamped and state.promised < 1e-2 * state.rss
        state.streak = state.streak + 1 if near and state.damping < FIRST_DAMPING else 0
        if state.streak:
            _extrapolate(s)
        return _review(s, rows) if state.evaluations % _WINDOW == 1 else Status.RUNNING.value
    return Status.CONVERGED.value if _is_level(s) else Status.STALLED.value


@kernel
def advance(s: Solver, rss: float, rows: int) -> int:
    """`decide`, for passes that are driven from Python."""
    return decide(s, rss, rows, 0)
