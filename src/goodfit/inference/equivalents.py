"""Which of the points that draw the same curve stands for them all in an interval.

No symmetry is assumed: the curve is fitted to a point's own predictions, and whatever fits them
exactly is equivalent. That finds signs, periods, aliases and exchanged terms alike.
"""

import itertools

import numpy as np

from goodfit.arrays import Floats
from goodfit.inference.landscape import Landscape
from goodfit.solvers.nonlinear.canonical import preferred_form
from goodfit.solvers.nonlinear.problems import ONLY, SCREEN, Effort, load
from goodfit.solvers.nonlinear.starts.scale_inference import phases_of

_MATCH = Effort(60, 60, 1e-9)
_SAME = 1e-9  # of the rise that ends an interval
_SAME_WAVE = 1e-3  # an alias is the same wave only up to the rounding of x and of its large angles
_MOST_EXCHANGED = 6


def representative(land: Landscape, point: Floats) -> Floats:
    """Return the point's equivalent in the library's own form, or else that nearest the minimum."""
    curve, rows = land.solution.mean, land.sample_rows
    if len(curve.form.components) == 1 and not curve.periodic:
        whole = curve.form.components[0].entry.params
        if len(whole) == len(point):
            return np.asarray(preferred_form(curve, point[None])[0])
    problem = load(curve, land.solution.response, rows, land.problem.units)
    problem.rows.y[:] = curve.value(rows, point[curve.places])
    if land.curve.loss is not None:
        weights = land.solution.working_weights(rows)
        assert weights is not None
        problem.rows.roots[:] = np.sqrt(weights) / land.problem.units
    starts = _variants(land, point)
    jobs = problem.descend(ONLY.repeat(len(starts)), starts, _MATCH)
    same = jobs.params[jobs.rss < (_SAME_WAVE if curve.periodic else _SAME) * land.rise]
    # Along a plateau the points between are the same curve too, and all of them count.
    between = problem.descend(ONLY.repeat(len(same)), point + 0.382 * (same - point), SCREEN)
    rivals = np.vstack([point, same[~(between.rss < 100 * _SAME * land.rise)]])
    distances = np.log1p(np.abs(rivals - land.best) / land.steps)
    if curve.periodic:
        # Half a period makes up for a sign, and the phase could seem the nearer for it.
        distances += 1e3 * ((rivals * land.best < 0) & ~phases_of(curve))
    # Amplitudes follow the shape, so they only break ties.
    return np.asarray(rivals[np.argmin(distances @ np.where(curve.searched, 1, 0.1))])


def _variants(land: Landscape, point: Floats) -> Floats:
    """Return the minimum, and the point under the usual symmetries."""
    curve, best = land.curve, land.best
    searched = np.flatnonzero(curve.searched)
    flipped = np.copysign(point, best)
    starts = [best, flipped, preferred_form(curve, point[None])[0]]
    if curve.form.is_opaque:
        return np.array(starts)
    for j in searched if curve.periodic else ():
        # The point's other parameters, with this one drawn back to where the minimum has it.
        starts += [np.where(np.arange(len(best)) == j, best, own) for own in (point, flipped)]
    if (phases := phases_of(curve)).any():
        for own, turn in itertools.product((point, flipped), (0, np.pi)):
            wrapped = best + (own + turn - best + np.pi) % (2 * np.pi) - np.pi
            starts.append(np.where(phases, wrapped, own))
    for pair in itertools.combinations(searched[:_MOST_EXCHANGED], 2):
        starts.append(point.copy())
        starts[-1][list(pair)] = point[list(pair[::-1])]
    for family in curve.exchangeable:
        for blocks in itertools.combinations(family[:_MOST_EXCHANGED], 2):
            first, second = ([curve.names.index(name) for name in block] for block in blocks)
            other = point.copy()
            other[first + second] = point[second + first]
            starts += [other, np.copysign(other, best)]
    return np.array(starts)
