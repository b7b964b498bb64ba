"""Least-squares problems that can be descended from any number of starts.

`Loaded` runs the whole descent in a kernel. `Driven` takes the same solver's decisions one pass at
a time, for rows that are too many for that, and for Python functions.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import NamedTuple

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.rows import Observations
from goodfit.kernels import descent, marquardt, tape
from goodfit.kernels.compiled import Floats, Ints
from goodfit.kernels.descent import Jobs, Rows
from goodfit.kernels.marquardt import Solver, Status
from goodfit.kernels.segments import one_group, pieces
from goodfit.kernels.threads import run_tasks
from goodfit.models import compiler
from goodfit.models.curve import Curve
from goodfit.models.equation import Equation
from goodfit.models.quantity import Quantity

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


def new_jobs(groups: Ints, starts: Floats, factors: bool) -> Jobs:
    count, k = starts.shape
    room = np.zeros((count * factors, k + 1, k + 1))
    return Jobs(groups, starts.copy(), np.empty(count), np.empty(count, np.int64), room)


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


def rows_of(
    curve: Curve, response: Quantity, chunk: Chunk, units: Floats | None = None
) -> tuple[Rows, Floats]:
    """Return the chunk's groups that have rows, as the kernels take them, and their units."""
    starts = chunk.starts
    sizes = starts[1:] - starts[:-1]
    if not sizes.all():
        starts, sizes = np.unique(starts), sizes[sizes > 0]
    columns = np.empty((len(curve.inputs), len(chunk)))
    for target, values in zip(columns, curve.columns(chunk).values(), strict=True):
        target[:] = values
    y = np.require(response.from_origin(chunk), requirements=["C", "A", "W"])
    roots = 1.0 if chunk.weights is None else np.sqrt(chunk.weights)
    if units is None:
        units = np.add.reduceat(np.abs(y * roots), starts[:-1]) / np.sqrt(sizes)
        units[units == 0] = 1.0
    return Rows(columns, y, roots / np.repeat(units, sizes), starts), units


class Loaded(Problem):
    def __init__(self, curve: Curve, rows: Rows, units: Floats) -> None:
        self.curve, self.rows, self.units = curve, rows, units
        self.sizes = rows.starts[1:] - rows.starts[:-1]

    def _run(self, jobs: Jobs, effort: Effort, limits: Limits) -> None:
        curve, k = self.curve, len(self.curve.names)
        assert isinstance(curve.form, Equation)
        program, registers = compiler.program(curve.form.expression, curve.names, curve.linear)
        size = len(self.rows.y) / len(self.sizes) + 40
        work = size * (len(program.all_steps) + k * k) * min(effort.evaluations + 1, 20)
        step = max(1, int(_WORK_PER_TASK / work))

        def run(start: int) -> None:
            space = descent.Space(
                tape.register_space(registers),
                tape.register_space(k + 1),
                np.empty((curve.linear + 1, curve.linear + 1)),
                np.empty(1, np.int64),
            )
            part = Jobs._make(array[start : start + step] for array in jobs)
            descent.descend(program, self.rows, part, *effort, space, Solver.of(*limits))

        run_tasks(run, range(0, len(jobs.groups), step), label="Fitting")

    @cached_property
    def columns(self) -> dict[str, Floats]:
        return dict(zip(self.curve.inputs, self.rows.columns, strict=True))


class Called(Loaded):
    """Rows in memory, with a function that is known only by its values."""

    def _run(self, jobs: Jobs, effort: Effort, limits: Limits) -> None:
        effort = effort._replace(tolerance=max(effort.tolerance, _FINITE_DIFFERENCE_TOLERANCE))
        drive(
            partial(self._factor, slopes=effort.evaluations > 0), self.sizes, jobs, effort, limits
        )

    def _factor(self, group: int, params: Floats, slopes: bool) -> Floats:
        rows, k = slice(*self.rows.starts[group : group + 2]), len(params)
        columns = {name: column[rows] for name, column in self.columns.items()}
        found = self.curve.form.evaluate(
            columns, params[self.curve.places], self.sizes[group], slopes
        )
        matrix = np.zeros((self.sizes[group], k + 1))
        matrix[:, -1] = self.rows.y[rows] - found[0]
        matrix[:, self.curve.places[: len(found) - 1]] = found[1:].T
        with np.errstate(all="ignore"):
            return triangle(matrix * self.rows.roots[rows, None])


def load(curve: Curve, response: Quantity, chunk: Chunk, units: Floats | None = None) -> Loaded:
    kind = Loaded if isinstance(curve.form, Equation) else Called
    return kind(curve, *rows_of(curve, response, chunk, units))


class Driven(Problem):
    """One group, of any size and anywhere."""

    def __init__(self, sample: Loaded, response: Quantity, rows: Observations | Chunk) -> None:
        self.curve, self._response, self._rows = sample.curve, response, rows
        self.sizes = np.array([len(rows)]) if isinstance(rows, Chunk) else rows.n
        self.units = sample.units * np.sqrt(self.sizes / sample.sizes)

    def _run(self, jobs: Jobs, effort: Effort, limits: Limits) -> None:
        drive(self._factor, self.sizes, jobs, effort, limits)

    def _factor(self, group: int, params: Floats) -> Floats:
        fold = partial(_factor_of, self.curve, self._response, self.units, params)
        return fold(self._rows) if isinstance(self._rows, Chunk) else self._rows.fold(fold, stacked)


def _factor_of(
    curve: Curve, response: Quantity, units: Floats, params: Floats, chunk: Chunk
) -> Floats:
    factors: list[Floats] = [np.zeros((len(params) + 1, len(params) + 1))]

    def fold(rows: slice) -> Floats:
        problem = load(curve, response, chunk.take(rows), units)
        jobs = problem.descend(ONLY, params[None], MEASURE, factors=True)
        return np.asarray(jobs.factors[0])

    parts = [piece.rows for piece in pieces(one_group(len(chunk)), _ROWS_PER_PIECE) if len(chunk)]
    run_tasks(fold, parts, lambda _, factor: factors.append(factor))
    return np.asarray(reduce(stacked, factors))


def triangle(matrix: Floats) -> Floats:
    """Return the square R of a QR factorisation; NaN if the matrix is not finite."""
    factor = np.zeros((matrix.shape[1], matrix.shape[1]))
    if not np.isfinite(matrix).all():
        return factor * np.nan
    factor[: len(matrix)] = np.linalg.qr(matrix, mode="r")
    return factor


def stacked(first: Floats, second: Floats) -> Floats:
    return triangle(np.vstack([first, second]))


def drive(
    factor_at: Callable[[int, Floats], Floats],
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
            solver.trial_factor[:] = factor_at(group, solver.trial.copy())
            if (status := marquardt.advance(solver, int(sizes[group]))) != Status.RUNNING:
                break
        jobs.params[job], jobs.rss[job] = solver.best, solver.state["rss"][0]
        jobs.status[job] = status
        if len(jobs.factors):
            jobs.factors[job] = np.nan if status == Status.UNDEFINED else solver.factor
