"""All the values of a curve's parameters that pass their test, in whichever valley they lie.

Each parameter is walked outwards from the minimum. A search then looks for points that pass beyond
those limits, and the walks go on from any that it finds.
"""

from collections.abc import Iterator
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.inference.equivalents import representative
from goodfit.inference.landscape import Landscape, holding
from goodfit.inference.walk import Walk, has_slipped
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.nonlinear.starts.scale_inference import phases_of

_ROUNDS = 6
# In widths beyond a limit. Linear parameters make no valleys of their own, and a Python function
# may be slow, so those get fewer.
_PROBES, _FEW_PROBES = np.array([1e-3, 0.5, 5, 300]), np.array([1e-3, 10])
_SIDES = np.array([-1, 1])


class Region(NamedTuple):
    """In the solver's order of parameters."""

    limits: Floats  # (parameter, low or high)
    points: Floats  # some that pass


_KNOWN: WeakKeyDictionary[CurveSolution, dict[float, Region]] = WeakKeyDictionary()


def region_of(solution: CurveSolution, critical: float) -> Region:
    known = _KNOWN.setdefault(solution, {})
    if critical not in known:
        with np.errstate(all="ignore"):
            known[critical] = _Explorer(Landscape(solution.checked(), critical)).explored()
    return known[critical]


@np.errstate(all="ignore")
def walked_limits(solution: CurveSolution, critical: float) -> Floats:
    """Return the limits within the minimum's own valley, which take no search."""
    explorer = _Explorer(Landscape(solution, critical))
    explorer.walk_out()
    return explorer.limits


def redundant(solution: CurveSolution) -> Bools:
    """Return the (group, parameter) pairs that no data could determine."""
    lacks_rank = solution.moments.p < solution.mean.free.sum()
    return np.asarray(solution.unidentified & lacks_rank[:, None])


class _Explorer:
    def __init__(self, land: Landscape) -> None:
        self.land, curve, solution = land, land.curve, land.solution
        order = np.argsort(curve.places)
        self.limits = np.full((len(order), 2), np.nan)
        idle = redundant(solution)[0, order]
        self.limits[idle] = np.column_stack([curve.lower, curve.upper])[idle]
        reported = ~np.isnan(solution.estimates[0, order])
        self.wanted: list[int] = np.flatnonzero(curve.free & ~idle & reported).tolist()
        self.limits[self.wanted] = land.best[self.wanted, None]
        self.points, self._phases = [land.best], phases_of(curve)
        self._unseen: list[Floats] = []  # those that may lie beyond another parameter's limit
        self._probed = np.full_like(self.limits, np.nan)  # the limits that were searched beyond

    def walk_out(self) -> None:
        for j in self.wanted:
            for end in (0, 1):
                self._walk(j, end, self.land.best)

    def explored(self) -> Region:
        land = self.land
        self.walk_out()
        if land.curve.needs_search and not self._is_plain():
            self._offer(*land.search(np.array(self.points), None, 12))
            for _ in range(_ROUNDS):
                self._spread()
                for j, value in self._probes():
                    limits = holding(land.curve, j, value)
                    self._offer(*land.search(np.array(self.points), limits, 3))
                if not self._unseen:
                    break
        points = np.array(self.points)
        return Region(self.limits, points[~self._is_past_a_pole(points)])

    def _is_plain(self) -> bool:
        """A simple curve whose profiles are nearly parabolas has no other valley."""
        land, wanted = self.land, self.wanted
        reach = np.abs(self.limits - land.best[:, None]) / land.half_widths[:, None]
        is_smooth = land.curve.simple and not land.curve.has_corners
        return bool(is_smooth and (np.abs(np.log(reach[wanted])) < 0.3).all())

    def _walk(self, j: int, end: int, point: Floats) -> None:
        land, side = self.land, int(_SIDES[end])
        walk = Walk(land, j, side, point)
        limit = walk.limit()
        # Far out everything is nearly equivalent, so an open end is checked where it changes sign.
        checked = [p for p in walk.passed if p[j] * point[j] < 0][:1]
        checked += walk.passed[-1:] * bool(limit != walk.bound or land.curve.periodic)
        is_usual = abs(abs(limit - land.best[j]) / land.half_widths[j] - 1) < 0.2
        # Far from x = 0, a phase rightly turns many times as the frequency crosses its interval.
        winds = self._phases[j] and land.half_widths[j] > np.pi
        could_slip = land.curve.needs_search and not (is_usual or winds)
        if could_slip and any(has_slipped(land, j, p) for p in checked):
            walk = Walk(land, j, side, point, careful=True)
            limit = walk.limit()
        self.limits[j, end] = limit
        self.points += walk.passed[1:]
        self._unseen += walk.passed[1:]

    def _offer(self, shares: Floats, points: Floats) -> None:
        land, passes = self.land, shares < 1
        if land.curve.periodic:
            # Out here a wave is mostly rounding, and passes or fails by chance.
            wild = np.abs(points) > 1e5 * (np.abs(land.best) + land.steps)
            tiny = np.abs(points) < 1e-5 * (np.abs(land.best) - land.steps)
            wild |= tiny & ~self._phases
            passes &= ~wild[:, land.curve.searched].any(axis=1)
        self._unseen += list(points[passes])

    @property
    def _holds_a_turn(self) -> Bools:
        """Any value beyond such a phase's interval is equivalent to one inside it."""
        return np.asarray(self._phases & (np.ptp(self.limits, axis=1) > 2 * np.pi))

    def _beyond(self, points: Floats) -> Floats:
        """Return how far each point is beyond each limit, in widths; negative or NaN if not."""
        reach = np.fmin(np.abs(self.limits - self.land.best[:, None]), np.abs(self.limits) * 1e3)
        gaps = (points[..., None] - self.limits) * _SIDES
        gaps[..., self._holds_a_turn, :] = 0
        return np.asarray(np.where(gaps > 1e-6 * reach, gaps / self.land.steps[:, None], -1))

    def _is_past_a_pole(self, points: Floats) -> Bools:
        """A start chooses its side of the pole at which a parameter runs off and changes sign."""
        best, curve = self.land.best, self.land.curve
        runs_off = np.isinf(np.where(best > 0, self.limits[:, 1], self.limits[:, 0]))
        outside = (points < self.limits[:, 0]) | (points > self.limits[:, 1])
        chosen = runs_off & (curve.start * best > 0)
        return np.asarray((chosen & outside & (points * best < 0)).any(axis=-1))

    def _spread(self) -> None:
        """Walk on from the points that pass beyond a limit, those nearest the minimum first."""
        for _ in range(40 * len(self.wanted)):
            points = np.array(self._unseen).reshape(-1, len(self.limits))
            points = points[(self._beyond(points) > 0).any(axis=(1, 2))]
            points = points[~self._is_past_a_pole(points)]
            if not len(points):
                break
            distances = np.log1p(np.abs(points - self.land.best) / self.land.steps).sum(axis=1)
            nearest, *self._unseen = points[np.argsort(distances)]
            point = representative(self.land, nearest)
            if not self._is_past_a_pole(point):
                self.points.append(point)
                for j, end in np.argwhere(self._beyond(point) > 0).tolist():
                    self._walk(j, end, point)
        self._unseen = []

    def _probes(self) -> Iterator[tuple[int, float]]:
        """Yield values beyond each limit that is new: just beyond it, further, and far out."""
        land = self.land
        for j in self.wanted:
            is_searched = land.curve.searched[j] and not land.curve.form.is_opaque
            for end, bound in enumerate((land.curve.lower[j], land.curve.upper[j])):
                limit, side = self.limits[j, end], _SIDES[end]
                if limit in (bound, self._probed[j, end]) or self._holds_a_turn[j]:
                    continue
                self._probed[j, end] = limit
                width = min(abs(limit - land.best[j]), abs(limit) or np.inf) or land.steps[j]
                values = limit + side * width * (_PROBES if is_searched else _FEW_PROBES)
                if limit * side < 0 and is_searched:
                    values = np.append(values, limit / 50)
                yield from ((j, value) for value in values if (bound - value) * side > 0)
