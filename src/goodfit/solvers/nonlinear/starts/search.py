"""The search for each group's least minimum: draw many starts, screen them, polish the best."""

from dataclasses import dataclass

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.kernels.marquardt import Status
from goodfit.solvers.nonlinear.problems import SCREEN, Effort, InMemory
from goodfit.solvers.nonlinear.starts.aliasing import Aliases
from goodfit.solvers.nonlinear.starts.random_starts import Draws, draw
from goodfit.solvers.nonlinear.starts.scale_inference import phases_of, routes_of

_GLANCE, _POLISH = Effort(12, 12, 1e-4), Effort(150, 150, 1e-6)
# Beyond this many, groups cannot each have the time that one fit is worth.
FEW_GROUPS = 32
_JOBS_AT_ONCE = 200_000
# Rows times steps, over all draws and polishing: a bound on the time for very large equations.
_MOST_WORK = 2e10


def same_minimum(a: Floats, b: Floats) -> Bools:
    """Compare residual sums; y has unit length, so the last term is its rounding."""
    least = np.minimum(a, b)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(a - b) <= 1e-7 * least + 1e-14 * np.sqrt(least) + 1e-28)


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
            return cls(400, 8, 2, 2, 6) if alone else cls(100, 3, 1, 0, 2)
        if depth <= 2:
            return cls(150 * depth, 12 * depth, 4, 0, 6) if alone else cls(24 * depth, 6, 3, 0, 3)
        return (
            cls(min(300 * depth, 2000), 40, 8, 2 * depth, 60) if alone else cls(300, 12, 4, 2, 12)
        )


class Best:
    """The best point so far for each group."""

    def __init__(self, problem: InMemory) -> None:
        self._curve, groups = problem.curve, len(problem.sizes)
        self._aliases, self._phases = Aliases(problem), phases_of(problem.curve)
        self._spare_rows = np.maximum(problem.sizes - len(problem.curve.names), 1)
        self.params = np.tile(problem.curve.start, (groups, 1))
        self.rss = np.full(groups, np.inf)
        self.converged = np.zeros(groups, bool)
        self.hits = np.zeros(groups, np.int64)

    def _awkwardness(self, params: Floats) -> Floats:
        """Rank equivalent solutions: nearest the user's start, then with fewest negative values."""
        curve = self._curve
        with np.errstate(all="ignore"):
            gaps = np.abs(params - curve.start) / (np.abs(params) + np.abs(curve.start))
        signs = (params < 0) * (1 + curve.searched)
        faults = np.where(self._phases, (np.abs(params) > np.pi) / 2, signs)
        return np.asarray(np.nansum(gaps, axis=-1) + 1e-3 * faults.sum(axis=-1))

    def offer(self, groups: Ints, params: Floats, rss: Floats, converged: Bools) -> Bools:
        """Consider some (group, candidate) points. Return which groups gained."""
        params = np.concatenate([self.params[groups, None], params], axis=1)
        rss = np.column_stack([self.rss[groups], np.where(np.isnan(rss), np.inf, rss)])
        converged = np.column_stack([self.converged[groups], converged])
        handicap = self._aliases.cost(groups, params)
        merit = rss * (1 + handicap / self._spare_rows[groups, None])
        tied = same_minimum(merit, merit.min(axis=1, keepdims=True))
        gained = ~tied[:, 0] & tied.any(axis=1)
        self.hits[groups] = np.where(gained, 0, self.hits[groups]) + tied[:, 1:].sum(axis=1)
        rank = np.nan_to_num(self._awkwardness(params)) + 0.1 * handicap + 1e3 * ~converged
        rank[:, 0] -= 1e-8
        chosen = np.arange(len(groups)), np.where(tied, rank, np.inf).argmin(axis=1)
        self.params[groups], self.rss[groups] = params[chosen], rss[chosen]
        self.converged[groups] = converged[chosen]
        return np.asarray(gained)


def narrow(
    problem: InMemory, groups: Ints, starts: Floats, effort: Effort, keep: int
) -> tuple[Floats, Floats, Bools]:
    """Descend from (group, start) points, and return the `keep` best of each group."""
    count, each, k = starts.shape
    jobs = problem.descend(groups.repeat(each), starts.reshape(-1, k), effort)
    rss = jobs.rss.reshape(count, each)
    order = rss.argmin(axis=1)[:, None] if keep == 1 else np.argsort(rss, axis=1)[:, :keep]
    best = order + each * np.arange(count)[:, None]
    return jobs.params.take(best, 0), jobs.rss[best], jobs.status[best] == Status.CONVERGED.value


def search(problem: InMemory, groups: Ints, best: Best, seeds: Floats, alone: bool) -> None:
    """Improve `best` for these groups. `seeds` are (group, start) points to try as well.

    If `alone`, each group gets the effort of a single fit.
    """
    schedule = _Schedule.of(problem, alone)
    step = max(1, _JOBS_AT_ONCE // max(schedule.draws, 1))
    for first in range(0, len(groups), step):
        part = slice(first, first + step)
        _search(problem, groups[part], best, seeds[part], schedule)
    _simplify(problem, groups, best)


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
        if turn % 2 and curve.searched.sum() > 2:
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
        gained = best.offer(groups, *narrow(problem, groups, starts, _POLISH, schedule.polishes))
        idle = np.where(gained, 0, idle + 1)
        sure = (best.hits[groups] >= min(3, schedule.polishes)) & best.converged[groups]
        going = ~(sure & (idle >= schedule.patience)) & (idle <= 2 * schedule.patience + 2)
        groups, idle = groups[going], idle[going]
        if not len(groups):
            return


def _simplify(problem: InMemory, groups: Ints, best: Best) -> None:
    """Among equivalent solutions of a typed equation, move to positive signs and small phases."""
    curve = problem.curve
    if curve.form.is_opaque or curve.form.components:
        return
    searched = np.flatnonzero(curve.searched)
    angles = [j for j, route in routes_of(curve).items() if route.anchor == "angle"]
    # Phases come last, as they can make up for the signs of the others.
    for j in sorted(searched[:16], key=phases_of(curve).__getitem__):
        params = best.params[groups]
        if not ((params[:, j] < 0).any() or j in angles or not np.isnan(curve.start[j])):
            continue
        variants = params[:, None].repeat(4, axis=1)
        variants[:, 0, j] *= -1
        variants[:, 1, angles or searched] *= -1
        variants[:, 2:, j] = (params[:, j, None] + [np.pi, 0]) % (2 * np.pi) - np.pi
        found, rss, _ = narrow(problem, groups, variants, SCREEN, 4)
        rss[~same_minimum(rss, best.rss[groups, None])] = np.inf
        best.offer(groups, found, rss, best.converged[groups, None].repeat(4, axis=1))
