"""When a solution that fits a little worse is the one to report."""

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.families.distributions import t_critical
from goodfit.models.curve import Curve
from goodfit.solvers.nonlinear.problems import SCREEN, InMemory, Problem
from goodfit.solvers.nonlinear.starts.best import same_minimum

_STEPS = np.linspace(0, 1, 33)[:, None]


@np.errstate(all="ignore")
def is_significant(problem: Problem, groups: Ints, worse: Floats, least: Floats) -> Bools:
    """Return where a sum lies outside the 95% profile intervals that go with the least one."""
    df = np.maximum(problem.sizes[groups] - problem.curve.free_count, 1.0)
    passes = worse <= least * (1 + t_critical(df, 0.95) ** 2 / df)
    return np.asarray(~(passes | same_minimum(worse, least)) & np.isfinite(least))


def is_behind_a_ridge(problem: InMemory, groups: Ints, starts: Floats, ends: Floats) -> Bools:
    """Return where the sum rises on the straight way from a start, as it does at a pole."""
    path = starts[:, None] + _STEPS * (ends - starts)[:, None]
    # Poles lie near zero, which even steps from a large start would pass over.
    crossed = (starts * ends < 0) & problem.curve.searched
    path = np.concatenate([path, np.where(crossed, 0.0, ends)[:, None]], axis=1)
    each = path.shape[1]
    jobs = problem.descend(groups.repeat(each), path.reshape(-1, path.shape[2]), SCREEN)
    rss = jobs.rss.reshape(-1, each)
    return np.asarray(~(rss.max(axis=1) <= 1.001 * np.maximum(rss[:, 0], rss[:, -2])))


def upright_starts(curve: Curve, params: Floats) -> tuple[Bools, Floats]:
    """Return where a top is below its bottom and no exact form mends it; and its mirror."""
    flipped, mirrored = np.zeros(len(params), bool), params
    for part in curve.form.components:
        if part.entry.plateaus and not part.entry.canonical:
            names = (*part.entry.plateaus, "hill", "asymmetry")
            bottom, top, hill, asymmetry = places = [
                curve.names.index(part.names[n]) for n in names
            ]
            if curve.free[places[:3]].all() and not curve.start[top] < curve.start[bottom]:
                here = params[:, top] < params[:, bottom]
                other = mirrored.copy()
                other[:, [bottom, top, hill]] = mirrored[:, [top, bottom, hill]] * [1, 1, -1]
                other[:, asymmetry] = 1
                flipped, mirrored = flipped | here, np.where(here[:, None], other, mirrored)
    return flipped, mirrored
