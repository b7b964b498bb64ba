"""The search for each group's least minimum: draw many starts, screen them, polish the best."""

from dataclasses import dataclass

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.solvers.nonlinear.problems import SCREEN, Effort, InMemory
from goodfit.solvers.nonlinear.starts.acceptance import leaves_a_pattern
from goodfit.solvers.nonlinear.starts.best import Best, narrow
from goodfit.solvers.nonlinear.starts.random_starts import Draws, draw
from goodfit.solvers.nonlinear.starts.simplest import simplify
from goodfit.solvers.nonlinear.starts.terms import grow, repair, terms_of

_GLANCE, _POLISH = Effort(12, 12, 1e-4), Effort(150, 150, 1e-6)
# Beyond this many, groups cannot each have the time that one fit is worth.
FEW_GROUPS = 32
# A minimum that this many independent starts reach is taken to be the least.
SURE = 3
_JOBS_AT_ONCE = 200_000
# Rows times steps, over all draws and polishing: a bound on the time for very large equations.
_MOST_WORK = 2e10
# From this many terms on, random draws hardly ever improve on a sum that leaves only noise.
_MANY_TERMS = 4


@dataclass(frozen=True)
class _Schedule:
    draws: int
    glances: int
    polishes: int
    patience: int  # rounds without a gain before the search ends
    rounds: int

    @classmethod
    def of(cls, problem: InMemory, alone: bool) -> "_Schedule":
        curve = problem.curve
        depth = int(curve.searched.sum()) + 2 * curve.periodic
        if curve.form.is_opaque:
            return cls(400, 16, 3, 2, 10) if alone else cls(100, 3, 1, 0, 2)
        if depth <= 2:
            return cls(150 * depth, 12 * depth, 4, 0, 6) if alone else cls(24 * depth, 6, 3, 0, 3)
        return (
            cls(min(300 * depth, 2000), 40, 8, 2 * depth, 60) if alone else cls(300, 12, 4, 2, 12)
        )


def search(problem: InMemory, groups: Ints, best: Best, seeds: Floats, alone: bool) -> None:
    """Improve `best` for these groups. `seeds` are (group, start) points to try as well.

    If `alone`, each group gets the effort of a single fit.
    """
    schedule = _Schedule.of(problem, alone)
    step, terms = max(1, _JOBS_AT_ONCE // max(schedule.draws, 1)), terms_of(problem.curve)
    for first in range(0, len(groups), step):
        part, own = groups[first : first + step], seeds[first : first + step]
        if len(terms) >= _MANY_TERMS:
            grow(problem, part, best, terms)
            repair(problem, part, best, terms)
            left = leaves_a_pattern(problem, part, best.params[part]) | ~best.converged[part]
            part, own = part[left], own[left]
        if len(part):
            _search(problem, part, best, own, schedule)
        if terms and len(part := part[best.fresh_hits[part] < SURE]):
            if len(terms) < _MANY_TERMS:
                grow(problem, part, best, terms)
            repair(problem, part, best, terms)
    simplify(problem, groups, best)


def from_partial_start(problem: InMemory, groups: Ints) -> Floats:
    """Return the best completion of the start values for each group."""
    curve, random = problem.curve, Draws(0, 100)
    base = np.tile(curve.start, (len(groups), 1))
    drawn = draw(problem, groups, random, base, np.ones((random.count, len(curve.names)), bool))
    given = ~np.isnan(curve.start) & curve.searched
    limits = np.where(given, curve.start, curve.lower), np.where(given, curve.start, curve.upper)
    starts = narrow(problem, groups, drawn, SCREEN, 6)[0]
    return narrow(problem, groups, starts, _GLANCE, 1, limits)[0][:, 0]


def _search(
    problem: InMemory, groups: Ints, best: Best, seeds: Floats, schedule: _Schedule
) -> None:
    curve, k = problem.curve, len(problem.curve.names)
    steps = 3 * len(curve.form.expression.items)
    work = problem.sizes.max() * (steps + k * k) * (schedule.draws + 24 * schedule.glances)
    share = min(1.0, _MOST_WORK / work)
    idle = np.zeros(len(groups), np.int64)
    for turn in range(min(schedule.rounds, max(1, int(_MOST_WORK / work)))):
        random = Draws(turn, max(int(schedule.draws * share), 8))
        keep = np.column_stack([random.uniform() < (0.6 if turn % 2 else 0.5) for _ in range(k)])
        fresh = not (turn % 2 and curve.searched.sum() > 2)
        if not fresh:
            # Keep part of the best point: one of several peaks is often right already.
            base = best.params[groups]
            keep[keep[:, curve.searched].all(axis=1)] = False
        else:
            base = np.tile(curve.start, (len(groups), 1))
            # A partial start guides half of the first draws; a complete one has had its turn.
            keep[:] = keep[:, :1] & (turn == 0 and np.isnan(curve.start[curve.searched]).any())
        drawn = draw(problem, groups, random, base, keep)
        glances = max(int(schedule.glances * share), 2)
        # Beside the best-looking draws go some at random: a good fit can hide a poor basin.
        lucky = drawn[:, : glances * (2 if turn and not schedule.patience else 1) // 3]
        starts = narrow(problem, groups, drawn, SCREEN, glances - lucky.shape[1])[0]
        starts = np.concatenate([starts, lucky] + [seeds] * (turn == 0), axis=1)
        starts = narrow(problem, groups, starts, _GLANCE, schedule.polishes)[0]
        polished = narrow(problem, groups, starts, _POLISH, schedule.polishes)
        gained = best.offer(groups, *polished, fresh)
        idle = np.where(gained, 0, idle + 1)
        sure = (best.hits[groups] >= min(SURE, schedule.polishes)) & best.converged[groups]
        going = ~(sure & (idle >= schedule.patience)) & (idle <= 2 * schedule.patience + 2)
        groups, idle = groups[going], idle[going]
        if not len(groups):
            return
