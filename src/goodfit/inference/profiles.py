"""Profile-likelihood intervals: how far a parameter can move, the others following, before the
residual sum, or the deviance, has risen by (t·sigma)² (Bates and Watts, 1988)."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.families import distributions
from goodfit.inference.bracket import Bracket
from goodfit.inference.landscape import held_further
from goodfit.inference.region import region_of
from goodfit.inference.surface import Surface
from goodfit.metrics import definitions as metrics
from goodfit.metrics import likelihood
from goodfit.solvers.linear.generalised import GeneralisedSolution
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.solution import Solution

_MOST_WORK = 5e7

# From a parameter's value and a point to start from, to the least loss and the point that has it.
Follow = Callable[[float, Floats], tuple[float, Floats]]


def can_profile(solution: Solution) -> bool:
    """A profile takes dozens of passes, and rests on the classical error model."""
    plain = isinstance(solution, CurveSolution | GeneralisedSolution) and not (
        solution.sandwich or solution.shared
    )
    scatters = solution.family.known_dispersion or not metrics.is_exact(solution.moments)[0]
    return plain and solution.rows.quick and scatters and likelihood.scale(solution.moments)[0] != 0


def is_quick_to_profile(solution: Solution) -> bool:
    """A large formula's likelihood is so nearly quadratic that a profile is not worth the wait."""
    n, p = int(solution.rows.n[0]), len(solution.names)
    return isinstance(solution, CurveSolution) or (n + 2_000) * p * max(p, 5) ** 2 <= _MOST_WORK


def profile_intervals(solution: Solution, level: float) -> Floats:
    """Return (parameter, low or high); infinite where the data set no limit."""
    limits = np.full((len(solution.names), 2), np.nan)
    if solution.checked().converged[0] and solution.df[0] > 0:
        critical = float(distributions.t_critical(solution.profile_df[0], level))
        profiles: Any = _of_curve if isinstance(solution, CurveSolution) else _of_formula
        for place, ends in profiles(solution, critical):
            limits[place] = ends
    return limits


def _of_curve(solution: CurveSolution, critical: float) -> Iterator[tuple[int, Sequence[float]]]:
    return enumerate(region_of(solution, critical).limits[solution.mean.places].tolist())


def _of_formula(
    solution: GeneralisedSolution, critical: float
) -> Iterator[tuple[int, Sequence[float]]]:
    surface = Surface(solution, float(held_further(solution)[0]))
    rise = (critical * likelihood.scale(solution.moments)[0]) ** 2

    def follow(place: int, value: float, start: Floats) -> tuple[float, Floats]:
        loss, point = surface.least(place, value, start)
        return (loss - surface.floor_loss) / rise, point

    for place in np.flatnonzero(solution.solved.kept[0]).tolist():
        value, diverging = solution.params[0, place], solution.diverging[0, place]
        step = abs(value) / 8 + 1e-3 if diverging else critical * solution.std_errors[0, place]
        ends = []
        for side in (-1, 1):
            profile = _Profile(partial(follow, place), value, surface.centre)
            runs_off = diverging and side * solution.drift[0, place] > 0
            ends.append(side * np.inf if runs_off else profile.limit(side * step))
        yield place, ends


class _Profile:
    def __init__(self, follow: Follow, value: float, point: Floats) -> None:
        """`follow` gives the rise of the loss as a share of that which ends the interval."""
        self.follow, self.start = follow, float(value)
        self.inside = point  # the furthest point known to be within the interval

    def excess(self, value: float) -> float:
        """Return τ/t - 1 at this value: negative inside the interval, and nearly linear."""
        rise, point = self.follow(value, self.inside)
        excess = math.sqrt(max(rise, 0)) - 1
        if excess < 0:
            self.inside = point
        return excess

    def limit(self, step: float) -> float:
        near, near_excess = self.start, -1.0
        for value in (self.start + step * 2.0**power for power in range(-1, 40)):
            if np.sign(value - near) == np.sign(step):
                if (excess := self.excess(value)) >= 0:
                    return self._root(Bracket(near, near_excess, value, excess), abs(step))
                near, near_excess = value, excess
        return math.copysign(math.inf, step)

    def _root(self, bracket: Bracket, size: float) -> float:
        for _ in range(60):
            value, width = bracket.trial(), abs(bracket.far - bracket.near)
            excess = self.excess(value)
            if abs(excess) < 1e-9 or width < 1e-11 * min(size, abs(value) or size):
                break
            bracket.narrow(value, excess)
        return float(value)
