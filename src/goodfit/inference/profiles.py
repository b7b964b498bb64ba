"""Profile-likelihood intervals: how far a parameter can move, the others following, before the
residual sum has risen by (t·sigma)² (Bates and Watts, 1988)."""

import math
from collections.abc import Iterator
from typing import TypeGuard

import numpy as np

from goodfit.arrays import Floats
from goodfit.families import distributions
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.solvers.nonlinear.minimise import MOST_ROWS_IN_A_KERNEL
from goodfit.solvers.nonlinear.problems import FINISH, MEASURE, ONLY, Problem, Streamed, load
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.solution import Solution

_FOLLOW = FINISH._replace(evaluations=200, projections=200, tolerance=1e-7)


def can_profile(solution: Solution) -> TypeGuard[CurveSolution]:
    """A profile takes dozens of passes, and rests on the classical error model."""
    plain = isinstance(solution, CurveSolution) and not (solution.sandwich or solution.shared)
    return plain and solution.rows.quick and not metrics.is_exact(solution.moments)[0]


def profile_intervals(solution: CurveSolution, level: float) -> Floats:
    """Return (parameter, low or high); infinite where the data set no limit."""
    curve, rows = solution.mean, solution.rows.checked()
    df = likelihood.df_resid(solution.moments)[0]
    critical = float(distributions.t_critical(df, level))
    limits = np.full((len(curve.names), 2), np.nan)
    if not (solution.converged[0] and df > 0):
        return limits
    problem: Problem = load(curve, solution.response, rows.sample(MOST_ROWS_IN_A_KERNEL))
    if rows.n[0] > MOST_ROWS_IN_A_KERNEL:
        problem = Streamed(problem, solution.response, rows)  # type: ignore[arg-type]
    best = np.empty(len(curve.names))
    best[curve.places] = solution.params[0]
    rss = problem.descend(ONLY, best[None], MEASURE).rss[0]
    redundant = solution.moments.p[0] < curve.free.sum()
    for place, j in enumerate(curve.places.tolist()):
        if redundant and solution.unidentified[0, place]:
            limits[place] = curve.lower[j], curve.upper[j]
        elif curve.free[j] and not math.isnan(solution.estimates[0, place]):
            step = critical * solution.std_errors[0, place]
            if not step > 0:
                size = abs(best[j]) or problem.units[0] * 1e-6
                step = size * (2 if solution.unidentified[0, place] else 0.01)
            for side, direction in enumerate((-1, 1)):
                profile = _Profile(problem, best, j, rss, rss / df * critical**2)
                limits[place, side] = profile.limit(direction * float(step))
    return limits


class _Profile:
    def __init__(self, problem: Problem, best: Floats, j: int, rss: float, rise: float) -> None:
        self.problem, self.j, self.rss, self.rise = problem, j, rss, rise
        self.inside = best  # the furthest point known to be within the interval

    def excess(self, value: float) -> float:
        """Return τ/t - 1 at this value: negative inside the interval, and nearly linear."""
        lower, upper = self.problem.curve.lower.copy(), self.problem.curve.upper.copy()
        lower[self.j] = upper[self.j] = value
        found = self.problem.descend(ONLY, self.inside[None], _FOLLOW, (lower, upper))
        excess = math.sqrt(max(found.rss[0] - self.rss, 0) / self.rise) - 1
        if excess < 0:
            self.inside = found.params[0]
        return excess

    def _outwards(self, step: float) -> Iterator[float]:
        start = float(self.inside[self.j])
        if start and np.sign(start) != np.sign(start + step):
            # Many curves change their nature at zero, so it is approached by factors first.
            yield from (start * 0.25**power for power in range(1, 30))
        yield from (start + step * 2.0**power for power in range(-1, 40))

    def limit(self, step: float) -> float:
        curve = self.problem.curve
        bound = float((curve.upper if step > 0 else curve.lower)[self.j])
        near, near_excess = float(self.inside[self.j]), -1.0
        for value in self._outwards(step):
            value = min(value, bound) if step > 0 else max(value, bound)
            if np.sign(value - near) == np.sign(step):
                if (excess := self.excess(value)) >= 0:
                    return self._root(near, near_excess, value, excess, abs(step))
                near, near_excess = value, excess
        return bound

    def _root(
        self, near: float, near_excess: float, far: float, far_excess: float, size: float
    ) -> float:
        """The Illinois variant of false position; bisection where the curve is undefined."""
        value, last_side = far, 0
        for _ in range(60):
            share = near_excess / (near_excess - far_excess) if far_excess < 1e3 else 0.5
            value = near + share * (far - near)
            excess = self.excess(value)
            if abs(excess) < 1e-9 or abs(far - near) < 1e-11 * min(size, abs(value) or size):
                break
            side = 1 if excess > 0 else -1
            kept = 0.5 if side == last_side else 1.0
            if side > 0:
                far, far_excess, near_excess = value, excess, near_excess * kept
            else:
                near, near_excess, far_excess = value, excess, far_excess * kept
            last_side = side
        return float(value)
