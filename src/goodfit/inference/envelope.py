"""A curve's confidence band: the least and greatest values of all the curves that pass the test.

The delta method treats the curve as linear in its parameters, and is far too narrow where it is
not, as at the foot of a sigmoid. Here each side of the band is pushed as far as the likelihood
allows at some anchor rows. The curves that get there also give the band at all other rows.
"""

from weakref import WeakKeyDictionary

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data.chunk import Chunk, RowNames
from goodfit.inference.landscape import Landscape
from goodfit.inference.profiles import can_profile
from goodfit.inference.region import region_of
from goodfit.solvers.nonlinear.solution import CurveSolution
from goodfit.solvers.solution import Solution

# With more rows the errors are small enough for the curve to be linear within them.
_MOST_ROWS = 1_000
_ANCHORS, _OPAQUE_ANCHORS = 24, 6
_CLIMBS = 12
_STEP_SHARES = np.array([1, 0.6, 0.3, 0.1, 0.02])
_VALUES_AT_ONCE = 1 << 18

_KNOWN: WeakKeyDictionary[CurveSolution, dict[float, Floats]] = WeakKeyDictionary()


def has_envelope(solution: Solution) -> bool:
    return bool(
        isinstance(solution, CurveSolution)
        and solution.mean.needs_search
        and solution.rows.n[0] <= _MOST_ROWS
        and solution.converged[0]
        and solution.df[0] > 0
        and can_profile(solution)
    )


@np.errstate(all="ignore")
def envelope(solution: CurveSolution, chunk: Chunk, critical: float) -> Floats:
    """Return (low or high, row)."""
    known = _KNOWN.setdefault(solution, {})
    if critical not in known:
        known[critical] = _extreme_curves(solution, critical)
    points, ends = known[critical], np.full((2, len(chunk)), np.nan)
    step = max(1, _VALUES_AT_ONCE // max(len(chunk), 1))
    for first in range(0, len(points), step):
        values = _values(solution, chunk, points[first : first + step])
        ends[0] = np.fmin(ends[0], np.fmin.reduce(values))
        ends[1] = np.fmax(ends[1], np.fmax.reduce(values))
    return ends


def _values(solution: CurveSolution, chunk: Chunk, points: Floats) -> Floats:
    """Return (point, row)."""
    curve, n = solution.mean, len(chunk)
    params = points[:, curve.places]
    if curve.form.is_opaque or len(points) == 1:
        return np.array([curve.value(chunk, own) for own in params])
    columns = {name: np.tile(x, len(points)) for name, x in curve.columns(chunk).items()}
    values = curve.form.evaluate(columns, params.T.repeat(n, axis=1), n * len(points))[0]
    return np.asarray(values.reshape(len(points), n))


def _anchors(land: Landscape) -> Chunk:
    """Return some of the fitted rows; with one predictor, also places between and beyond them."""
    curve, rows = land.curve, land.sample_rows
    if curve.needs_own_rows:
        return rows
    count = _OPAQUE_ANCHORS if curve.form.is_opaque else _ANCHORS * (1 + 2 * curve.periodic)
    columns = curve.columns(rows)
    if len(columns) != 1 or next(iter(columns.values())).ndim != 1:
        return rows.take(np.unique(np.linspace(0, len(rows) - 1, 4 * count).astype(int)))
    ((name, x),) = columns.items()
    x = np.unique(x)
    between = np.interp(np.linspace(0, len(x) - 1, count), np.arange(len(x)), x)
    beyond = np.ptp(x) * np.geomspace(0.05, 5, count // 4)
    measured = x if len(x) <= count else x[:0]
    near_zero = x[0] * np.geomspace(1e-3, 0.5, count // 6) if x[0] > 0 else []
    places = np.concatenate([between, measured, near_zero, x[0] - beyond, x[-1] + beyond])
    chunk = Chunk({name: places}, {}, RowNames(range(len(places))))
    return chunk.take(np.flatnonzero(curve.is_defined(chunk)))


def _extreme_curves(solution: CurveSolution, critical: float) -> Floats:
    passing = region_of(solution, critical).points
    land = Landscape(solution, critical)
    anchors = _anchors(land)
    values = _values(solution, anchors, passing)
    rows = np.unique(np.linspace(0, len(anchors) - 1, 96).astype(int))
    if land.curve.form.is_opaque:
        rows = rows[:: max(1, len(rows) // (2 * _OPAQUE_ANCHORS))]
    rows, signs = np.tile(rows, 2), np.repeat([-1.0, 1.0], len(rows))
    furthest = np.nan_to_num(values[:, rows] * signs, nan=-np.inf).argmax(axis=0)
    climbed = _Climb(land, anchors, rows, signs).from_(passing[furthest])
    # Far from the anchors, the curves at the parameters' own limits are the extreme ones.
    at_limits = passing[np.concatenate([passing.argmin(axis=0), passing.argmax(axis=0)])]
    return np.unique(np.vstack([land.best, climbed, at_limits]), axis=0)


class _Climb:
    """Many maximisations at once: each of the curve at one row, times a sign, while it passes."""

    def __init__(self, land: Landscape, anchors: Chunk, rows: Ints, signs: Floats) -> None:
        self.land, self.anchors, self.rows, self.signs = land, anchors, rows, signs

    def from_(self, points: Floats) -> Floats:
        curve, going = self.land.curve, np.arange(len(points))
        heights = self._heights(points, going, False)[0]
        for _ in range(_CLIMBS):
            steps = self._steps(points[going], going)
            trials = points[going] + _STEP_SHARES[:, None, None] * steps
            trials = np.clip(trials, curve.lower, curve.upper).reshape(-1, points.shape[1])
            which = np.tile(going, len(_STEP_SHARES))
            trials = self._restored(trials, which)
            passes = self.land.factors(trials)[0] <= 1 + 1e-6
            reached = np.where(passes, self._heights(trials, which, False)[0], -np.inf)
            reached = np.nan_to_num(reached, nan=-np.inf).reshape(-1, len(going))
            chosen = reached.argmax(axis=0) * len(going) + np.arange(len(going))
            gains = reached.max(axis=0) - heights[going]
            better = gains > 0
            points[going[better]] = trials[chosen[better]]
            heights[going[better]] += gains[better]
            centre = self._heights(np.tile(self.land.best, (len(going), 1)), going, False)[0]
            if not len(going := going[gains > 1e-4 * (heights[going] - centre)]):
                break
        return points

    def _heights(self, points: Floats, which: Ints, slopes: bool) -> Floats:
        """Return the signed values, then their derivatives in the solver's order, as rows."""
        curve, rows = self.land.curve, self.rows[which]
        columns, params = curve.columns(self.anchors), points[:, curve.places]
        if curve.form.is_opaque:
            each = (curve.form.evaluate(columns, p, len(self.anchors), slopes) for p in params)
            found = np.array([values[:, row] for values, row in zip(each, rows, strict=True)]).T
        else:
            columns = {name: x[rows] for name, x in columns.items()}
            found = curve.form.evaluate(columns, params.T.copy(), len(rows), slopes)
        order = [0, *(1 + np.argsort(curve.places))] if slopes else [0]
        return np.asarray(found[order] * self.signs[which])

    def _restored(self, points: Floats, which: Ints) -> Floats:
        """Put the linear parameters at the edge of what passes, given the others."""
        curve = self.land.curve
        if not curve.linear:
            return points
        points = points + self._steps(points, which, curve.linear)
        return np.clip(points, curve.lower, curve.upper)

    def _steps(self, points: Floats, which: Ints, count: int | None = None) -> Floats:
        """Return the steps, in the first `count` parameters, that the linearised problem asks."""
        curve, (shares, factors) = self.land.curve, self.land.factors(points)
        slopes = self._heights(points, which, True)[1:].T
        usable = np.isfinite(factors).all(axis=(1, 2)) & np.isfinite(slopes).all(axis=1)
        factors[~usable], slopes[~usable] = 0, 0
        lengths = np.hypot.reduce(factors[:, :, :-1], axis=1)
        moves = (curve.lower < points) & (points < curve.upper) & (lengths > 1e-300)
        moves[:, len(curve.names) if count is None else count :] = False
        per_length = np.where(moves, 1 / lengths, 0)
        columns = factors[:, :, :-1] * per_length[:, None]
        inverse = np.linalg.pinv(columns, 1e-10)
        # In these coordinates the points that pass fill a ball around the Gauss-Newton step.
        centre = np.einsum("gij,gjk,gk->gi", columns, inverse, factors[:, :, -1])
        uphill = np.einsum("gji,gj->gi", inverse, slopes * per_length)
        radius = np.sqrt(np.maximum(1 - shares + np.square(centre).sum(axis=1), 0))
        target = centre + uphill * (radius / np.hypot.reduce(uphill, axis=1))[:, None]
        steps: Floats = np.einsum("gij,gj->gi", inverse, target) * per_length
        return np.nan_to_num(steps)
