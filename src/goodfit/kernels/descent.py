"""Descent for curves whose rows are in memory: many groups, and many starts for each."""

import math
from typing import Any, NamedTuple

import numpy as np

from goodfit.kernels import marquardt
from goodfit.kernels.compiled import (
    Indices,
    InIndices,
    Matrix,
    Stack,
    Vector,
    inner,
    trusting_kernel,
)
from goodfit.kernels.lanes import WIDTH, lanes_of, load, load_padded, store, total, where
from goodfit.kernels.marquardt import Solver, Status
from goodfit.kernels.tape import BLOCK, Steps, put_numbers, put_rows, registers_of, run, times
from goodfit.kernels.threads import per_thread


class Program(NamedTuple):
    """A curve and its derivatives. The registers start with columns, parameters and constants."""

    data_steps: Steps  # those that do not depend on a parameter
    linear_steps: Steps  # the value, and its derivatives by the linear parameters
    all_steps: Steps
    constants: Vector
    # The value. Unless this is least squares: then a root weight, a working residual and a loss.
    outputs: Indices
    derivatives: Indices
    linear: int  # how many parameters are linear; they come first


class Points(NamedTuple):
    columns: Matrix
    y: Vector
    roots: Vector  # roots of the weights, in units that give each group's y a length near 1
    starts: InIndices


class Jobs(NamedTuple):
    """One entry per start."""

    groups: Indices
    params: Matrix  # the starts on entry, the best points on return
    rss: Vector
    status: Indices
    factors: Stack  # R at the best points, if there is room

    def at(self, places: Any) -> "Jobs":
        return Jobs._make(array[places] for array in self)


class Space(NamedTuple):
    registers: Matrix
    block: Matrix  # weighted derivatives and residuals
    linear_factor: Matrix
    loaded: Indices  # the first row of the block that the registers hold


@per_thread
def workspace(registers: int, k: int, linear: int) -> tuple[Space, Solver]:
    """Return scratch space for a curve of k parameters. The caller sets the solver's bounds."""
    factor, loaded = np.empty((linear + 1, linear + 1)), np.empty(1, np.int64)
    space = Space(registers_of(registers), registers_of(k + 1), factor, loaded)
    return space, Solver.of(np.empty(k), np.empty(k))


@trusting_kernel
def weigh(points: Points, units: Vector, tss: Vector) -> None:
    """Put the roots of the weights in each group's units, and give its total sum of squares."""
    _, y, roots, starts = points
    for group in range(len(units)):
        first, last = starts[group], starts[group + 1]
        unit = units[group] = units[group] or 1.0
        scale, total, mean, squares = 1 / roots[first], 0.0, 0.0, 0.0
        for i in range(first, last):
            # Relative to the first, since the squares of the roots could underflow.
            relative = (roots[i] * scale) * (roots[i] * scale)
            total, mean, roots[i] = total + relative, mean + relative * y[i], roots[i] / unit
        mean /= total
        for i in range(first, last):
            deviation = (y[i] - mean) * roots[i]
            squares += deviation * deviation
        tss[group] = squares


@inner
def _fold(
    p: Program,
    rows: Points,
    group: int,
    params: Vector,
    space: Space,
    factor: Matrix,
    squares: bool,
) -> float:
    """Fold [J | r] into `factor`, whose size says whether all columns or the linear are wanted.

    Return the loss: the sum of `squares` under the rows' own weights, or else the program's.
    """
    count, registers, losses = len(factor) - 1, space.registers, lanes_of(0.0)
    marquardt.clear(factor)
    start, end = rows.starts[group], rows.starts[group + 1]
    put_numbers(params, registers[len(rows.columns) :], min(BLOCK, end - start))
    for low in range(start, end, BLOCK):
        size = min(BLOCK, end - low)
        if space.loaded[0] != low:
            space.loaded[0] = low
            put_rows(rows.columns, low, size, registers)
            run(p.data_steps, registers, size)
        run(p.all_steps if count == len(params) else p.linear_steps, registers, size)
        y, roots = rows.y[low : low + size], rows.roots[low : low + size]
        for i in range(0, size, WIDTH):
            root = load_padded(roots, i, 0.0)
            if squares:
                residual = times(root, load_padded(y, i, 0.0) - load(registers[p.outputs[0]], i))
            else:
                padding = root == 0.0
                root = where(padding, 0.0, load(registers[p.outputs[1]], i))
                residual = where(padding, 0.0, load(registers[p.outputs[2]], i))
                losses += where(padding, 0.0, load(registers[p.outputs[3]], i))
            for j in range(count):
                store(space.block[j], i, times(root, load(registers[p.derivatives[j]], i)))
            store(space.block[count], i, residual)
        marquardt.absorb(factor, space.block, count + 1, size)
    length = marquardt.column_length(factor, count)
    # A derivative that is not finite must spoil the loss too.
    return length * length if squares else abs(total(losses)) + 0 * length


@inner
def _project(p: Program, rows: Points, group: int, space: Space, s: Solver, squares: bool) -> float:
    """Solve for the linear parameters; or, under another loss, take a step in them."""
    # From zero: a wild guess at an amplitude would round the data away.
    for j in range(p.linear if squares else 0):
        s.trial[j] = min(max(0.0, s.lower[j]), s.upper[j])
    _fold(p, rows, group, s.trial, space, space.linear_factor, squares)
    return marquardt.project(space.linear_factor, s)


@trusting_kernel
def descend(
    p: Program,
    rows: Points,
    jobs: Jobs,
    evaluations: int,
    projections: int,
    tolerance: float,
    space: Space,
    s: Solver,
) -> None:
    """Improve each job's parameters with at most so many evaluations of all derivatives.

    Before each of the first `projections` of them, the linear parameters are solved for exactly
    (the variable projection of Golub and Pereyra, 1973). With no evaluations, that alone is done,
    which screens a start.
    """
    k, state, squares = len(s.best), s.state[0], len(p.outputs) == 1
    put_numbers(p.constants, space.registers[len(rows.columns) + k :], BLOCK)
    space.loaded[0] = -1
    for job in range(len(jobs.groups)):
        group, status = jobs.groups[job], Status.RUNNING.value
        count = rows.starts[group + 1] - rows.starts[group]
        for j in range(k):
            s.best[j] = s.trial[j] = min(max(jobs.params[job, j], s.lower[j]), s.upper[j])
        state.rss, state.evaluations, state.tolerance = math.inf, 0, tolerance
        if evaluations == 0:
            # Not a literal, for which Numba would compile the function once more.
            rss = _project(p, rows, group, space, s, evaluations == 0)
            if not squares:
                rss = _fold(p, rows, group, s.trial, space, space.linear_factor, squares)
            state.rss = rss if rss < math.inf else math.inf
        while status == Status.RUNNING and state.evaluations < evaluations:
            projecting = p.linear if state.evaluations < projections else 0
            # Near the end the steps are smaller than the projection's own rounding errors.
            if state.evaluations and state.promised < 1e-10 * state.rss:
                projecting = 0
            if projecting:
                _project(p, rows, group, space, s, squares)
            rss = _fold(p, rows, group, s.trial, space, s.trial_factor, squares)
            status = marquardt.decide(s, rss, count, projecting if projections > 1 else 0)
        jobs.rss[job], jobs.status[job] = state.rss, status
        if projections > 1 and status != Status.UNDEFINED:
            # Rivals are compared on this sum, and must not win by their own rounding errors.
            jobs.rss[job] += 2 * marquardt.EPSILON * state.size * math.sqrt(state.rss)
        for j in range(k):
            jobs.params[job, j] = s.best[j] if evaluations else s.trial[j]
        for i in range(k + 1 if len(jobs.factors) else 0):
            for j in range(i, k + 1):
                jobs.factors[job, i, j] = math.nan if status == Status.UNDEFINED else s.factor[i, j]
