"""Which solution is reported where the data cannot choose: the start's, or the natural one."""

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, anywhere
from goodfit.families.distributions import t_critical
from goodfit.kernels.descent import Jobs
from goodfit.kernels.marquardt import Status
from goodfit.models.curve import Curve
from goodfit.solvers.nonlinear.equivalents import may_have_twins, preferred_twins
from goodfit.solvers.nonlinear.finishing import PROJECTED, finish, put
from goodfit.solvers.nonlinear.identifiability import Minima, generic_rank, identify
from goodfit.solvers.nonlinear.problems import MEASURE, SCREEN, InMemory, Problem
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


def is_guided(curve: Curve) -> bool:
    """Return whether the user gave a start for a parameter that needs one."""
    if curve.is_started:
        return curve.needs_search
    return not np.isnan(curve.start[curve.searched]).all()


def crossed(curve: Curve, params: Floats) -> Bools:
    """Return where a parameter has left its start's side of zero, perhaps by leaping a pole."""
    return np.asarray(((params * curve.start < 0) & curve.searched).any(axis=1))


def respect_start(
    problem: InMemory, groups: Ints, starts: Floats, own: Jobs, found: Minima, rss: Floats
) -> None:
    """Go back to where the start leads, unless what the search found is significantly better."""
    curve = problem.curve
    if len(at := np.flatnonzero(own.status == Status.RUNNING)):
        put(own, at, finish(problem, groups[at], own.params[at], PROJECTED))
    if len(at := np.flatnonzero(is_significant(problem, groups, own.rss, rss))):
        # A poor start for an amplitude is no reason to give up on the others.
        again = finish(problem, groups[at], starts[at], PROJECTED)
        put(own, at[again.rss < own.rss[at]], again.at(again.rss < own.rss[at]))
    at = np.flatnonzero(crossed(curve, own.params))
    if len(at) and len(
        at := at[is_behind_a_ridge(problem, groups[at], starts[at], own.params[at])]
    ):
        # A long step has leapt the ridge. The start's own side is as far as its signs go.
        sided = curve.searched & ~curve.in_angles
        lower = np.where(sided & (curve.start > 0), np.maximum(curve.lower, 0), curve.lower)
        upper = np.where(sided & (curve.start < 0), np.minimum(curve.upper, 0), curve.upper)
        side = problem.descend(groups[at], starts[at], PROJECTED, (lower, upper))
        inside = ~((side.params == 0) & sided).any(axis=1)
        inside &= ~is_significant(problem, groups[at], side.rss, rss[at])
        kept = problem.descend(groups[at], side.params, MEASURE, factors=True)
        kept.status[:] = side.status
        put(own, at[inside], kept.at(inside))
    found.replaced[:] = is_significant(problem, groups, own.rss, rss)
    at = np.flatnonzero(~found.replaced & ~same_minimum(own.rss, rss) & (rss < own.rss))
    if not len(at):
        return
    minima = identify(problem, own.at(at))
    # A start that merely stalled on a plateau of the same valley has chosen nothing.
    apart = minima.sound | is_behind_a_ridge(problem, groups[at], starts[at], found.params[at])
    apart &= minima.converged
    if len(flat := np.flatnonzero(apart & ~minima.sound)):
        minima.rank[flat] = generic_rank(problem, groups[at[flat]], minima.params[flat])
    found.put(at[apart], minima.at(apart))
    rss[at[apart]] = own.rss[at[apart]]


def settle(problem: InMemory, minima: Minima, rss: Floats) -> None:
    """Among solutions that the data cannot tell apart, take the nearest or the natural one."""
    curve = problem.curve

    def adopt(groups: Ints, jobs: Jobs, allowed: Bools) -> None:
        found = identify(problem, jobs)._replace(
            rank=minima.rank[groups],
            replaced=minima.replaced[groups],
            gave_up=minima.gave_up[groups],
        )
        taken = allowed & found.converged
        minima.put(groups[taken], found.at(taken))

    if curve.form.components:
        flipped, mirrored = upright_starts(curve, minima.params)
        if anywhere(flipped) and len(groups := np.flatnonzero(flipped & minima.converged)):
            rough = problem.descend(groups, mirrored[groups], PROJECTED)
            jobs = finish(problem, groups, rough.params)
            worse = is_significant(problem, groups, jobs.rss, rss[groups])
            adopt(groups, jobs, ~worse & ~upright_starts(curve, jobs.params)[0])
    if may_have_twins(curve) and len(groups := np.flatnonzero(minima.sound)):
        preferred = preferred_twins(problem, groups, minima.params[groups])
        moved = (preferred != minima.params[groups]).any(axis=1)
        if len(groups := groups[moved]):
            jobs = finish(problem, groups, preferred[moved])
            adopt(groups, jobs, ~is_significant(problem, groups, jobs.rss, rss[groups]))
