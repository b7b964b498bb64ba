"""What the data determine at a minimum: the parameters' spread, and which of them are loose."""

from typing import NamedTuple

import numpy as np

from goodfit.kernels import marquardt
from goodfit.kernels.compiled import Bools, Floats, Ints
from goodfit.kernels.descent import Jobs
from goodfit.models.equation import Equation
from goodfit.solvers.nonlinear.problems import MEASURE, Loaded, Problem
from goodfit.solvers.nonlinear.starts.random_starts import Dice, draw

# A standard error this many times its parameter is either a value near zero or a plateau.
_SUSPICIOUS = 30
_PROBE = 0.03  # of a standard error


class Determined(NamedTuple):
    spread: Floats  # in the problem's units
    loose: Bools


def _resolution(problem: Problem) -> float:
    """Return the least singular value, for unit columns, that is more than rounding."""
    return 1e-12 if isinstance(problem.curve.form, Equation) else 1e-7


def held_at(problem: Problem, params: Floats) -> Bools:
    return np.asarray((params == problem.curve.lower) | (params == problem.curve.upper))


def determine(problem: Problem, jobs: Jobs) -> Determined:
    curve, (count, k) = problem.curve, jobs.params.shape
    held = held_at(problem, jobs.params)
    lengths, inverses = np.empty((count, k)), np.zeros((count, k, k))
    marquardt.invert(
        jobs.factors, held, lengths, inverses, marquardt.Solver.of(curve.lower, curve.upper)
    )
    loose = np.zeros((count, k), bool)
    with np.errstate(all="ignore"):
        inflation = np.sqrt(np.einsum("gij,gij->gj", inverses, inverses))
        singular = ~(inflation < 0.01 / _resolution(problem)).all(axis=1) & np.isfinite(jobs.rss)
        if singular.any():
            columns = _unit_columns(jobs.factors[singular], held[singular])
            inverses[singular], loose[singular] = _pseudo_inverse(columns, _resolution(problem))
            inflation = np.sqrt(np.einsum("gij,gij->gj", inverses, inverses))
        per_length = np.where(held | ~(lengths > 1e-300), 0.0, 1 / lengths)
        spread = inverses * per_length[:, None, :]
        variances = jobs.rss / np.maximum(problem.sizes[jobs.groups] - k, 1)
        errors = inflation * per_length * np.sqrt(variances)[:, None]
        doubtful = (
            (errors > _SUSPICIOUS * np.abs(jobs.params)) & ~loose & (variances > 1e-26)[:, None]
        )
        if doubtful.any() and not curve.shared:
            at = np.nonzero(doubtful)
            along = inverses[at[0], :, at[1]] / inflation[at][:, None]
            steps = np.einsum("gi,gij->gj", along, spread[at[0]]) * np.sqrt(variances[at[0], None])
            # With the others following, and alone: on a plateau they can make up the rise.
            alone = np.identity(k)[at[1]] * (per_length[at] * np.sqrt(variances[at[0]]))[:, None]
            for probe in (steps, alone):
                rise = _PROBE**2 * variances[at[0]]
                loose[at] |= ~_is_bowl(problem, jobs, at[0], _PROBE * probe, rise)
    return Determined(spread, loose)


def _unit_columns(factors: Floats, held: Bools) -> Floats:
    columns = factors[:, :-1, :-1] / np.hypot.reduce(factors[:, :-1, :-1], axis=1, keepdims=True)
    columns = np.where(np.isfinite(columns) & ~held[:, None, :], columns, 0.0)
    return np.concatenate([columns, held[:, None, :] * np.eye(held.shape[1])], axis=1)


def _pseudo_inverse(columns: Floats, resolution: float) -> tuple[Floats, Bools]:
    _, values, directions = np.linalg.svd(columns, full_matrices=False)
    flat = (values < resolution)[:, :, None]
    loose = (np.square(directions) * flat).sum(axis=1) > 1e-8
    return np.where(flat, 0.0, directions / values[:, :, None]), loose


def _is_bowl(problem: Problem, jobs: Jobs, which: Ints, steps: Floats, expected: Floats) -> Bools:
    """Return whether a step each way raises the residual sum about as the derivatives predict."""
    points = np.concatenate([jobs.params[which] + steps, jobs.params[which] - steps])
    unbounded = np.full(steps.shape[1], np.inf)
    found = problem.descend(
        np.tile(jobs.groups[which], 2), points, MEASURE, (-unbounded, unbounded)
    )
    rises = (found.rss.reshape(2, -1) - jobs.rss[which]) / expected
    return np.asarray(((rises > 0.05) & (rises < 20)).all(axis=0))


def generic_rank(problem: Loaded, groups: Ints, params: Floats) -> Ints:
    """Return the rank of the Jacobian away from any special values of the parameters."""
    curve, dice = problem.curve, Dice(0, 8)
    k = len(curve.names)
    points = draw(problem, groups, dice, params, np.zeros((dice.count, k), bool))
    sizes = np.where(params == 0, 1.0, params)[:, None, : curve.linear]
    for j in range(curve.linear):
        points[:, :, j] = sizes[:, :, j] * dice.uniform(0.5, 1.5)
    points = np.concatenate([points, params[:, None]], axis=1)
    each = points.shape[1]
    factors = problem.descend(
        np.repeat(groups, each), points.reshape(-1, k), MEASURE, factors=True
    ).factors
    with np.errstate(all="ignore"):
        columns = _unit_columns(factors, np.zeros((len(factors), k), bool))[:, :, curve.free]
    ranks = (np.linalg.svd(columns, compute_uv=False) > _resolution(problem)).sum(axis=1)
    return np.asarray(ranks.reshape(-1, each).max(axis=1))
