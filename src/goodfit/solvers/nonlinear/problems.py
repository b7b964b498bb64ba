"""Sums of squares, or other losses, that can be descended from any number of starts.

`InMemory` runs the whole descent in a kernel. `Streamed` and `Callback` take the same solver's
decisions one pass at a time: for rows that are too many for that, and for Python functions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints, read_only
from goodfit.data.chunk import Chunk, RowNames
from goodfit.data.rows import Rows
from goodfit.families.terms import given_by
from goodfit.frozen import lazy
from goodfit.kernels import descent, marquardt
from goodfit.kernels.descent import Jobs, Points
from goodfit.kernels.marquardt import Solver, Status
from goodfit.kernels.segments import group_of_rows, one_group, pieces
from goodfit.kernels.threads import run_tasks
from goodfit.models.curve import Curve
from goodfit.models.derivatives import LOSS_COLUMNS
from goodfit.models.quantity import Quantity, column_quantity

# Rows times steps times evaluations: some milliseconds, so that threads share and Ctrl-C lands.
_WORK_PER_TASK = 1e7
_ROWS_PER_PIECE = 1 << 16
_FINITE_DIFFERENCE_TOLERANCE = 1e-9


class Effort(NamedTuple):
    evaluations: int
    projections: int
    # On the part of the residuals that the parameters could still remove, relative to them all.
    tolerance: float


SCREEN = Effort(0, 1, 0.0)
MEASURE = Effort(1, 0, 0.0)
FINISH = Effort(300, 0, 1e-11)

ONLY = np.zeros(1, np.int64)  # the groups of a problem that has one

Limits = tuple[Floats, Floats]
Folded = tuple[Floats, float]  # the triangular factor at a point, and the loss there


def new_jobs(groups: Ints, starts: Floats, factors: bool) -> Jobs:
    count, k = starts.shape
    room = np.zeros((count * factors, k + 1, k + 1))
    return Jobs(
        np.ascontiguousarray(groups, np.int64),
        starts.astype(float, "C"),
        np.empty(count),
        np.empty(count, np.int64),
        room,
    )


class Problem(ABC):
    """Residuals are in `units`, in which each group's weighted y has a length near 1."""

    curve: Curve
    units: Floats
    sizes: Ints

    def descend(
        self,
        groups: Ints,
        starts: Floats,
        effort: Effort,
        limits: Limits | None = None,
        factors: bool = False,
    ) -> Jobs:
        jobs = new_jobs(groups, starts, factors)
        if len(groups):
            self._run(jobs, effort, limits or (self.curve.lower, self.curve.upper))
        return jobs

    @abstractmethod
    def _run(self, jobs: Jobs, effort: Effort, limits: Limits) -> None: ...


class InMemory(Problem):
    """The groups of a chunk that have rows."""

    def __init__(
        self, curve: Curve, response: Quantity, chunk: Chunk, units: Floats | None
    ) -> None:
        starts = chunk.starts
        sizes = starts[1:] - starts[:-1]
        if len(sizes) > 1 and not sizes.all():
            starts, sizes = np.unique(starts), sizes[sizes > 0]
        self.curve, self.sizes, self.columns = curve, sizes, curve.columns(chunk)
        table = np.empty(
            (len(self.columns) + 2 + len(LOSS_COLUMNS) * bool(curve.loss), len(chunk.rows.ids))
        )
        for place, values in enumerate(self.columns.values()):
            table[place] = values
        _, y, roots, _ = self.rows = Points(table[:-2], table[-2], table[-1], read_only(starts))
        y[:], roots[:] = (
            response.from_origin(chunk),
            1.0 if chunk.weights is None else np.sqrt(chunk.weights),
        )
        if curve.loss:
            self._given = dict(zip(LOSS_COLUMNS, table[len(self.columns) : -2], strict=True))
            for name, values in {"y": y, "floor": curve.loss.floor, **given_by(chunk)}.items():
                self._given[name][:] = values
            # Until something has been fitted, the rows are weighted by means that are near y.
            start = curve.loss.evaluate(slice(4, 5), self._given, len(y))[0]
            roots[:] = curve.loss.evaluate(slice(3, 4), {**self._given, "mu": start}, len(y))[0]
        if units is None:
            weighted = y * roots if curve.loss or chunk.weights is not None else y
            units = np.add.reduceat(np.abs(weighted), starts[:-1]) / np.sqrt(sizes)
            self.tss = np.empty(len(sizes))  # for judging a search, which given units never need
            descent.weigh(self.rows, units, self.tss)
        else:
            roots /= units if len(units) == 1 else units.repeat(sizes)
        self.units = units
        if curve.loss:
            self._given["unit"][:] = units.repeat(sizes)

    def rows_of(self, groups: Ints) -> tuple[Ints, Ints]:
        """Return the rows of these groups, and where each group starts among them."""
        starts = np.append(0, np.cumsum(self.sizes[groups]))
        offsets = (self.rows.starts[groups] - starts[:-1])[group_of_rows(starts)]
        return np.arange(starts[-1]) + offsets, starts

    @np.errstate(all="ignore")
    def residuals(
        self, groups: Ints, params: Floats
    ) -> tuple[dict[str, Floats], Floats, Floats, Ints]:
        """Return these groups' columns, residuals, roots of the weights, and starts."""
        curve, (rows, starts) = self.curve, self.rows_of(groups)
        columns = {name: column[rows] for name, column in self.columns.items()}
        own = params.T[curve.places]
        own = own[:, 0] if len(groups) == 1 else own.repeat(self.sizes[groups], axis=1)
        fitted = curve.form.evaluate(columns, own, len(rows))[0]
        return columns, self.rows.y[rows] - fitted, self.rows.roots[rows], starts

    def _run(self, jobs: Jobs, effort: Effort, limits: Limits) -> None:
        curve, k, count = self.curve, len(self.curve.names), len(jobs.groups)
        steps, registers = curve.program
        if count > 1 and count > (step := self._jobs_per_task(effort)):
            parts = [jobs.at(slice(start, start + step)) for start in range(0, count, step)]
            run_tasks(lambda part: self._run(part, effort, limits), parts, label="Fitting")
        else:
            space, solver = descent.workspace.of(registers, k, curve.linear)
            solver.lower[:], solver.upper[:] = limits
            descent.descend(steps, self.rows, jobs, *effort, space, solver)

    def _jobs_per_task(self, effort: Effort) -> int:
        size, k = len(self.rows.y) / len(self.sizes) + 40, len(self.curve.names)
        work = (
            size * (len(self.curve.program[0].all_steps) + k * k) * min(effort.evaluations + 1, 20)
        )
        return max(1, int(_WORK_PER_TASK / work))


class Callback(InMemory):
    """Rows in memory, with a function that is known only by its values."""

    def _run(self, jobs: Jobs, effort: Effort, limits: Limits) -> None:
        effort = effort._replace(tolerance=max(effort.tolerance, _FINITE_DIFFERENCE_TOLERANCE))
        if effort.projections and not self.curve.loss:
            for job, group in enumerate(jobs.groups.tolist()):
                start = np.clip(jobs.params[job], *limits)
                jobs.params[job], jobs.rss[job] = self._projected(group, start, limits)
            if not effort.evaluations:
                jobs.status[:] = Status.RUNNING
                return
        drive(
            partial(self._factor, slopes=effort.evaluations > 0), self.sizes, jobs, effort, limits
        )

    def _weighted(self, group: int, params: Floats) -> Floats:
        rows = slice(*self.rows.starts[group : group + 2])
        columns = {name: column[rows] for name, column in self.columns.items()}
        found = self.curve.form.evaluate(columns, params[self.curve.places], self.sizes[group])
        return np.asarray(found[0] * self.rows.roots[rows])

    @lazy
    @np.errstate(all="ignore")
    def _linear(self) -> Ints:
        """The parameters in which the function turns out to be linear, all at once."""
        curve, chance = self.curve, np.random.default_rng(0)
        size = float(np.abs(self.rows.columns[0, : self.sizes[0]]).mean()) or 1.0
        points = [chance.uniform(0.5, 1.5, len(curve.names)) * unit for unit in (1, size, 1 / size)]
        points += [np.where(np.isnan(curve.start), point, curve.start) for point in points]
        found: list[int] = []
        for j in np.flatnonzero(curve.free).tolist():
            moved, shows = np.isin(range(len(curve.names)), [*found, j]), False
            for point in points:
                steps = point * moved * chance.uniform(0.3, 0.6, len(point))
                below, at, above = (self._weighted(0, point + side * steps) for side in (-1, 0, 1))
                if np.abs(above - 2 * at + below).max() > 1e-11 * np.abs(at).max():
                    break
                alone = self._weighted(0, point * np.where(np.arange(len(point)) == j, 1.5, 1))
                shows |= bool(np.abs(alone - at).max() > 1e-4 * np.abs(at).max())
            else:
                found += [j] * shows
        return np.array(found, np.int64)

    @np.errstate(all="ignore")
    def _projected(self, group: int, params: Floats, limits: Limits) -> tuple[Floats, float]:
        """Return the point with its linear parameters solved for, and the residual sum there."""
        rows = slice(*self.rows.starts[group : group + 2])
        y, linear = self.rows.y[rows] * self.rows.roots[rows], self._linear
        linear = linear[limits[0][linear] < limits[1][linear]]
        trial = params.copy()
        trial[linear] = 0
        base = self._weighted(group, trial)
        units = np.eye(len(params))[linear] * self.units[group]
        slopes = np.array([self._weighted(group, trial + unit) - base for unit in units])
        if len(linear) and np.isfinite(slopes).all():
            sizes = np.fmax(np.abs(slopes).max(axis=1), 1e-300)
            solved = np.linalg.lstsq(slopes.T / sizes, y - base)[0] / sizes
            trial = np.clip(trial + solved @ units, *limits)
            base = self._weighted(group, trial)
        elif len(linear):
            trial, base = params, self._weighted(group, params)
        rss = float(np.sum(np.square(y - base)))
        return trial, rss if rss < np.inf else np.inf

    def _factor(self, group: int, params: Floats, slopes: bool) -> Folded:
        rows, k = slice(*self.rows.starts[group : group + 2]), len(params)
        columns = {name: column[rows] for name, column in self.columns.items()}
        found = self.curve.form.evaluate(
            columns, params[self.curve.places], self.sizes[group], slopes
        )
        matrix = np.zeros((self.sizes[group], k + 1))
        matrix[:, -1] = self.rows.y[rows] - found[0]
        matrix[:, self.curve.places[: len(found) - 1]] = found[1:].T
        with np.errstate(all="ignore"):
            if not (loss := self.curve.loss):
                factor = triangle(matrix * self.rows.roots[rows, None])
                return factor, float(np.sum(factor[:, -1] ** 2))
            given = {"mu": found[0]} | {name: column[rows] for name, column in self._given.items()}
            roots, residuals, losses = loss.evaluate(slice(3), given, len(matrix))
            matrix *= roots[:, None]
            matrix[:, -1] = residuals
            factor = triangle(matrix)
            return factor, float(abs(losses.sum()) + 0 * factor[-1, -1])


def load(curve: Curve, response: Quantity, chunk: Chunk, units: Floats | None = None) -> InMemory:
    return (Callback if curve.form.is_opaque else InMemory)(curve, response, chunk, units)


def of_arrays(
    curve: Curve, columns: dict[str, Floats], y: Floats, starts: Ints, weights: Floats | None = None
) -> InMemory:
    chunk = Chunk({**columns, "(y)": y}, {}, RowNames(range(len(y))), weights, starts)
    return load(curve, column_quantity("(y)"), chunk)


class Streamed(Problem):
    """One group, of any size and anywhere."""

    def __init__(self, sample: InMemory, response: Quantity, rows: Rows | Chunk) -> None:
        self.curve, self._response, self._rows = sample.curve, response, rows
        self.sizes = np.array([len(rows)]) if isinstance(rows, Chunk) else rows.n
        self.units = sample.units * np.sqrt(self.sizes / sample.sizes)

    def _run(self, jobs: Jobs, effort: Effort, limits: Limits) -> None:
        drive(self._factor, self.sizes, jobs, effort, limits)

    def _factor(self, group: int, params: Floats) -> Folded:
        fold = partial(_factor_of, self.curve, self._response, self.units, params)
        return fold(self._rows) if isinstance(self._rows, Chunk) else self._rows.fold(fold, stacked)


def _factor_of(
    curve: Curve, response: Quantity, units: Floats, params: Floats, chunk: Chunk
) -> Folded:
    found: list[Folded] = [(np.zeros((len(params) + 1, len(params) + 1)), 0.0)]

    def fold(rows: slice) -> Folded:
        problem = load(curve, response, chunk.take(rows), units)
        jobs = problem.descend(ONLY, params[None], MEASURE, factors=True)
        return jobs.factors[0], jobs.rss[0]

    parts = [piece.rows for piece in pieces(one_group(len(chunk)), _ROWS_PER_PIECE) if len(chunk)]
    run_tasks(fold, parts, lambda _, part: found.append(part))
    return reduce(stacked, found)


def triangle(matrix: Floats) -> Floats:
    """Return the square R of a QR factorisation; NaN if the matrix is not finite."""
    factor = np.zeros((matrix.shape[1], matrix.shape[1]))
    if not np.isfinite(matrix).all():
        return factor * np.nan
    factor[: len(matrix)] = np.linalg.qr(matrix, mode="r")
    return factor


def stacked(first: Folded, second: Folded) -> Folded:
    return triangle(np.vstack([first[0], second[0]])), first[1] + second[1]


def drive(
    factor_at: Callable[[int, Floats], Folded],
    sizes: Ints,
    jobs: Jobs,
    effort: Effort,
    limits: Limits,
) -> None:
    solver = Solver.of(*limits)
    for job, group in enumerate(jobs.groups.tolist()):
        solver.best[:] = solver.trial[:] = np.clip(jobs.params[job], *limits)
        solver.state["rss"], solver.state["evaluations"] = np.inf, 0
        solver.state["tolerance"], status = effort.tolerance, Status.RUNNING.value
        for _ in range(max(effort.evaluations, 1)):
            solver.trial_factor[:], loss = factor_at(group, solver.trial.copy())
            if (
                status := marquardt.advance(solver, float(loss), int(sizes[group]))
            ) != Status.RUNNING:
                break
        jobs.params[job], jobs.rss[job] = solver.best, solver.state["rss"][0]
        jobs.status[job] = status
        if len(jobs.factors):
            jobs.factors[job] = np.nan if status == Status.UNDEFINED else solver.factor
