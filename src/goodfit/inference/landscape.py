"""A curve's loss around its minimum, as a share of the rise that ends an interval."""

from functools import partial

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.rows import Rows
from goodfit.families.terms import loss_of
from goodfit.frozen import lazy
from goodfit.metrics import likelihood
from goodfit.models.curve import Curve
from goodfit.solvers.nonlinear.minimise import MOST_ROWS_IN_A_KERNEL
from goodfit.solvers.nonlinear.problems import (
    FINISH,
    MEASURE,
    ONLY,
    SCREEN,
    Effort,
    InMemory,
    Limits,
    Problem,
    Streamed,
    load,
)
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.nonlinear.starts.guesses import guesses
from goodfit.solvers.nonlinear.starts.random_starts import Draws, draw
from goodfit.solvers.reweighting import FLOORS, with_further
from goodfit.solvers.solution import Solution

FOLLOW, _GLANCE = Effort(200, 200, 1e-7), Effort(12, 12, 1e-4)
_SEARCHED_ROWS = 1_500


def held_further(solution: Solution) -> Floats:
    """Student's scale is held at the size that the standard errors use."""
    moments = solution.moments
    return np.asarray(
        (likelihood.further if solution.family.has_deviance else likelihood.scale)(moments)
    )


def with_loss(solution: CurveSolution, floor: float | None = None) -> tuple[Curve, Rows]:
    """Return the curve and the rows, ready to minimise the family's loss."""
    curve, rows, family = solution.mean, solution.rows, solution.family
    if family.is_least_squares:
        return curve, rows
    further = partial(with_further, held_further(solution))
    return curve.minimising(loss_of(family, floor or solution.floor)), rows.narrowed(
        further, rows.counts
    )


def holding(curve: Curve, j: int, value: float) -> Limits:
    lower, upper = curve.lower.copy(), curve.upper.copy()
    lower[j] = upper[j] = value
    return lower, upper


class Landscape:
    """Points are in the solver's order of parameters. One passes if its share is below 1."""

    def __init__(self, solution: CurveSolution, critical: float) -> None:
        # A count's mean may reach the end of its range out here, though it does not at the minimum.
        floor = min(solution.floor, FLOORS[-2]) if solution.family.is_discrete else solution.floor
        self.solution, (self.curve, self._rows) = solution, with_loss(solution, floor)
        response, rows, order = solution.response, self._rows, np.argsort(self.curve.places)
        loaded = load(self.curve, response, rows.sample(MOST_ROWS_IN_A_KERNEL))
        is_large = rows.n[0] > MOST_ROWS_IN_A_KERNEL
        self.problem: Problem = Streamed(loaded, response, rows) if is_large else loaded
        softer = (
            [] if is_large or not solution.family.is_discrete else [f for f in FLOORS if f > floor]
        )
        self._softer = [
            load(with_loss(solution, f)[0], response, rows.sample(MOST_ROWS_IN_A_KERNEL))
            for f in softer
        ]
        self.best: Floats = solution.params[0, order]
        effort = MEASURE if solution.family.has_deviance else FINISH
        self.least = self.problem.descend(ONLY, self.best[None], effort).rss[0]
        unit = self.problem.units[0]
        self.rise = (critical * likelihood.scale(solution.moments)[0] / unit) ** 2
        self.half_widths: Floats = critical * solution.std_errors[0, order]
        sizes = np.where(self.best == 0, unit * 1e-6, np.abs(self.best))
        guessed = sizes * np.where(solution.minima.unidentified[0], 0.5, 0.01)
        # How far each parameter is expected to move.
        self.steps: Floats = np.where(self.half_widths > 0, self.half_widths, guessed)
        self.sample_rows = rows.sample(int(rows.n[0]) if self._is_small else _SEARCHED_ROWS)
        self._sample: InMemory = (
            loaded if self._is_small else load(self.curve, response, self.sample_rows)
        )

    @property
    def _is_small(self) -> bool:
        return bool(self._rows.n[0] <= _SEARCHED_ROWS or self.curve.needs_own_rows)

    def descend(
        self, starts: Floats, limits: Limits | None = None, effort: Effort = FOLLOW
    ) -> tuple[Floats, Floats]:
        """Return the share that each start descends to, and the points."""
        # A descent stalls against a hard floor, unless softer ones have led it there.
        for problem in self._softer if effort.evaluations > 1 else ():
            starts = problem.descend(ONLY.repeat(len(starts)), starts, effort, limits).params
        jobs = self.problem.descend(ONLY.repeat(len(starts)), starts, effort, limits)
        return self._share(jobs.rss), jobs.params

    def factors(self, points: Floats) -> tuple[Floats, Floats]:
        """Return each point's share, and its triangular factor of [J, e] in the same units."""
        jobs = self.problem.descend(ONLY.repeat(len(points)), points, MEASURE, factors=True)
        return self._share(jobs.rss), jobs.factors / np.sqrt(self.rise)

    def _share(self, losses: Floats) -> Floats:
        return np.where(losses < np.inf, (losses - self.least) / self.rise, np.inf)

    def tangent(self, j: int, point: Floats) -> Floats:
        """Return how the parameters move when parameter j does and the others make up for it."""
        columns, tangent = self.factors(point[None])[1][0, :-1, :-1], np.zeros(len(point))
        lengths = np.hypot.reduce(columns, axis=0)
        others = (self.curve.lower < point) & (point < self.curve.upper) & (lengths > 1e-300)
        others[j], tangent[j] = False, 1
        if others.any() and np.isfinite(lengths).all():
            solved = np.linalg.lstsq(columns[:, others] / lengths[others], -columns[:, j])[0]
            tangent[others] = solved / lengths[others]
        return tangent

    @lazy
    def _draws(self) -> Floats:
        curve, k = self.curve, len(self.best)
        count = 48 if curve.simple and not curve.has_corners else 600 if curve.periodic else 150
        random = Draws(0, 24 if curve.form.is_opaque else count)
        # Some keep a part of the minimum: one of several terms may be all that is in doubt.
        keep = np.column_stack([random.uniform() < 0.5 for _ in range(k)])
        keep[::2] = False
        drawn = draw(self._sample, ONLY, random, self.best[None], keep)[0]
        return np.concatenate([drawn, guesses(self._sample)[0]])

    def search(self, known: Floats, limits: Limits | None, keep: int) -> tuple[Floats, Floats]:
        """Descend from the most promising of some known points and of random ones."""
        keep = keep if self._is_small and not self.curve.form.is_opaque else min(keep, 2)
        starts = [self._best_of(p, limits, SCREEN, 2 * keep) for p in (known, self._draws)]
        # A good first look can hide a poor basin, so some go on whatever they look like.
        starts.append(self._draws[: 2 * keep])
        return self.descend(self._best_of(np.concatenate(starts), limits, _GLANCE, keep), limits)

    def _best_of(self, starts: Floats, limits: Limits | None, effort: Effort, keep: int) -> Floats:
        jobs = self._sample.descend(ONLY.repeat(len(starts)), starts, effort, limits)
        # Starts that have reached the same place count once.
        distinct = np.unique(np.round(np.log(jobs.rss + 1e-300), 6), return_index=True)[1]
        return jobs.params[distinct[:keep]]
