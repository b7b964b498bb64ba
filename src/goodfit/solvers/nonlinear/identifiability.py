"""What the data determine at a minimum: the covariance, and which parameters are not identified."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, anywhere, filled
from goodfit.kernels import curvature, descent
from goodfit.kernels.curvature import Curvature
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Status
from goodfit.models.curve import Curve
from goodfit.models.expression import Expression
from goodfit.solvers.nonlinear.problems import MEASURE, InMemory, Problem
from goodfit.solvers.nonlinear.starts.random_starts import Draws, draw
from goodfit.solvers.nonlinear.starts.scale_inference import phases_of

_PROBE = 0.03  # of a standard error


def _resolution(problem: Problem) -> float:
    """Return the least singular value, for unit columns, that is more than rounding."""
    return 1e-7 if problem.curve.form.is_opaque else 1e-12


@lru_cache(maxsize=256)
def _only_compared(expression: Expression) -> frozenset[str]:
    items = expression.items
    reached = {len(items) - 1}
    for place in reversed(range(len(items))):
        if place in reached and items[place].op != "<":
            reached.update(items[place].args)
    smooth = {items[place].leaf for place in reached if items[place].op == "param"}
    return frozenset(expression.params) - smooth


def stepwise(curve: Curve) -> Bools:
    """Return the parameters, in the form's order, that act only through comparisons."""
    names = _only_compared(curve.form.expression) if curve.has_corners else frozenset()
    return np.array([name in names for name in curve.params])


def held_at(problem: Problem, params: Floats) -> Bools:
    return np.asarray((params == problem.curve.lower) | (params == problem.curve.upper))


class Minima(NamedTuple):
    """One entry per group, in the solver's order of parameters and the user's units."""

    params: Floats
    converged: Bools
    covariance_factor: Floats
    unidentified: Bools
    measured: Bools  # identified, and not on a bound
    extreme: Bools  # stopped by the range of float64
    rank: Floats
    replaced: Bools  # the user's start did not lead here
    promise: Floats  # if the descent got stuck, the share of the residual sum still to be gained
    gave_up: Bools  # the search never settled, and left a pattern in the residuals

    @classmethod
    def empty(cls, groups: int, k: int) -> "Minima":
        converged, replaced, gave_up = np.zeros((3, groups), bool)
        unidentified, measured, extreme = np.zeros((3, groups, k), bool)
        rank, promise = np.zeros((2, groups))
        params, factor = np.full((groups, k), np.nan), np.zeros((groups, k, k))
        return cls(
            params,
            converged,
            factor,
            unidentified,
            measured,
            extreme,
            rank,
            replaced,
            promise,
            gave_up,
        )

    def at(self, groups: Bools) -> "Minima":
        return Minima._make(array[groups] for array in self)

    def put(self, groups: Ints | Bools | slice, other: "Minima") -> None:
        for target, values in zip(self, other, strict=True):
            target[groups] = values

    @property
    def sound(self) -> Bools:
        if not anywhere(self.unidentified):
            return self.converged
        return self.converged & ~self.unidentified.any(axis=1)


def identify(problem: Problem, jobs: Jobs) -> Minima:
    curve, (count, k) = problem.curve, jobs.params.shape
    found, plain = _curvature(problem, jobs, Curvature.empty(count, k), 0.01 / _resolution(problem))
    minima = Minima(
        *(jobs.params, found.converged, found.covariance_factor, np.zeros((count, k), bool)),
        *(found.inside, found.extreme, filled((count,), curve.free_count).copy()),
        *(np.zeros(count, bool), np.zeros(count), np.zeros(count, bool)),
    )
    if not plain:
        _look_closer(problem, jobs, found, minima)
        minima.measured[minima.unidentified] = False
    return minima


def _curvature(
    problem: Problem, jobs: Jobs, out: Curvature, most_inflation: float
) -> tuple[Curvature, bool]:
    solver = descent.workspace.of(0, jobs.params.shape[1], 0)[1]
    solver.lower[:], solver.upper[:] = problem.curve.lower, problem.curve.upper
    return out, curvature.measure(jobs, problem.sizes, problem.units, most_inflation, out, solver)


@np.errstate(all="ignore")
def _look_closer(problem: Problem, jobs: Jobs, found: Curvature, minima: Minima) -> None:
    """Mark the parameters that the data do not determine, and the descents that got stuck."""
    k, unidentified = jobs.params.shape[1], minima.unidentified
    singular = ~(found.inflation < 0.01 / _resolution(problem)).all(axis=1) & np.isfinite(jobs.rss)
    if singular.any():
        columns = _unit_columns(jobs.factors[singular], held_at(problem, jobs.params[singular]))
        found.inverses[singular], unidentified[singular] = _pseudo_inverse(
            columns, _resolution(problem)
        )
        _curvature(problem, jobs, found, np.inf)
    factor = found.inverses * found.per_length[:, None, :]
    # A phase has no size of its own to compare its error with: far from x = 0 that is many turns.
    suspicious = found.suspicious & ~unidentified & ~phases_of(problem.curve)
    if suspicious.any() and not problem.curve.shared:
        at = np.nonzero(suspicious)
        variances = (jobs.rss / np.maximum(problem.sizes[jobs.groups] - k, 1))[at[0]]
        along = found.inverses[at[0], :, at[1]] / found.inflation[at][:, None]
        following = np.einsum("gi,gij->gj", along, factor[at[0]])
        # With the others following, and alone: on a plateau they can make up the rise.
        for probe in (following, np.identity(k)[at[1]] * found.per_length[at][:, None]):
            steps = _PROBE * (probe * np.sqrt(variances)[:, None])
            unidentified[at] |= ~_is_bowl(problem, jobs, at[0], steps, _PROBE**2 * variances)
    if not problem.curve.shared:
        # A parameter that closes in on zero keeps changing by its own size, which looks like drift.
        level = np.square(jobs.factors[:, :-1, -1]).sum(axis=1) < 1e-12 * jobs.rss
        sound = ~(unidentified | found.extreme).any(axis=1)
        minima.converged[(jobs.status == Status.DRIFTING) & level & sound] = True
    if len(doubtful := np.flatnonzero(unidentified.any(axis=1))):
        # In a valley too narrow for float64 every step fails, though the derivatives promise much.
        factors, rss = jobs.factors[doubtful], jobs.rss[doubtful]
        slopes = np.einsum("gij,gi->gj", factors[:, :, :-1], factors[:, :, -1])
        gain = np.square(np.einsum("gij,gj->gi", factor[doubtful], slopes)).sum(axis=1)
        stuck = (gain > 0.3 * rss + 1e-24) & (gain > 8 * rss / problem.sizes[jobs.groups[doubtful]])
        # A Jacobian column near zero makes the predicted gain meaningless, so it does not count.
        stuck &= unidentified[doubtful, : problem.curve.linear].any(axis=1)
        minima.promise[doubtful[stuck]] = np.minimum(gain[stuck] / rss[stuck], 1)
        # Where parameters can run off at no cost, the least sum is reached though they never rest.
        flat = np.isin(jobs.status[doubtful], (Status.DRIFTING, Status.STALLED))
        minima.converged[doubtful] |= flat & ~found.extreme[doubtful].any(axis=1)
        minima.converged[doubtful[stuck]] = False


def _unit_columns(factors: Floats, held: Bools) -> Floats:
    columns = factors[:, :-1, :-1] / np.hypot.reduce(factors[:, :-1, :-1], axis=1, keepdims=True)
    columns = np.where(np.isfinite(columns) & ~held[:, None, :], columns, 0.0)
    return np.concatenate([columns, held[:, None, :] * np.eye(held.shape[1])], axis=1)


def _pseudo_inverse(columns: Floats, resolution: float) -> tuple[Floats, Bools]:
    _, values, directions = np.linalg.svd(columns, full_matrices=False)
    flat = (values < resolution)[:, :, None]
    unidentified = (np.square(directions) * flat).sum(axis=1) > 1e-8
    return np.where(flat, 0.0, directions / values[:, :, None]), unidentified


def _is_bowl(problem: Problem, jobs: Jobs, which: Ints, steps: Floats, expected: Floats) -> Bools:
    """Return whether a step each way raises the residual sum about as the derivatives predict."""
    points = np.concatenate([jobs.params[which] + steps, jobs.params[which] - steps])
    unbounded = np.full(steps.shape[1], np.inf)
    found = problem.descend(
        np.tile(jobs.groups[which], 2), points, MEASURE, (-unbounded, unbounded)
    )
    rises = (found.rss.reshape(2, -1) - jobs.rss[which]) / expected
    return np.asarray(((rises > 0.05) & (rises < 20)).all(axis=0))


def generic_rank(problem: InMemory, groups: Ints, params: Floats) -> Ints:
    """Return the rank of the Jacobian away from any special values of the parameters."""
    curve, random = problem.curve, Draws(0, 8)
    k = len(curve.names)
    points = draw(problem, groups, random, params, np.zeros((random.count, k), bool))
    sizes = np.where(params == 0, 1.0, params)[:, None, : curve.linear]
    for j in range(curve.linear):
        points[:, :, j] = sizes[:, :, j] * random.uniform(0.5, 1.5)
    points = np.concatenate([points, params[:, None]], axis=1)
    each = points.shape[1]
    factors = problem.descend(
        np.repeat(groups, each), points.reshape(-1, k), MEASURE, factors=True
    ).factors
    with np.errstate(all="ignore"):
        columns = _unit_columns(factors, np.zeros((len(factors), k), bool))[:, :, curve.free]
    ranks = (np.linalg.svd(columns, compute_uv=False) > _resolution(problem)).sum(axis=1)
    level = ~columns.reshape(len(groups), -1, curve.free_count).any(axis=1)
    steps = _count_steps(problem, groups, points, np.asarray(level))
    return np.asarray(ranks.reshape(-1, each).max(axis=1) + steps)


def _count_steps(problem: InMemory, groups: Ints, points: Floats, level: Bools) -> Ints:
    """Count the `level` parameters that move the curve all the same, as a step's place does.

    `points` is (group, point, parameter), and the last point of each group is its minimum.
    """
    count, each = np.zeros(len(groups), np.int64), points.shape[1]
    for j, flags in zip(np.flatnonzero(problem.curve.free), level.T, strict=True):
        if flags.any() and (problem.curve.kinked[j] or problem.curve.form.is_opaque):
            moved = points[flags, -1:].repeat(each, axis=1)
            moved[:, :, j] = points[flags, :, j]
            starts = moved.reshape(-1, points.shape[2])
            rss = problem.descend(groups[flags].repeat(each), starts, MEASURE).rss.reshape(-1, each)
            count[flags] += (np.isfinite(rss) & (rss != rss[:, -1:])).any(axis=1)
    return count
