"""Whether a minimum fits well enough that no better one need be looked for."""

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, everywhere
from goodfit.kernels.segments import group_of_rows
from goodfit.solvers.nonlinear.problems import InMemory


def fits_well(problem: InMemory, params: Floats, rss: Floats) -> Bools:
    """Return where a simple curve leaves little, or leaves only noise beside a clear effect."""
    curve = problem.curve
    if not curve.simple or not curve.needs_search:
        return np.full(len(rss), curve.simple)
    tss = problem.tss
    well = rss < 0.02 * tss
    if curve.loss and curve.loss.is_chi_square:
        df = np.maximum(problem.sizes - curve.free_count, 0)
        well |= (rss < 0.2 * tss) & (rss * problem.units**2 < df + 2.5 * np.sqrt(2 * df))
    if everywhere(well):
        return well
    if len(curve.form.columns) == 1 and len(noisy := np.flatnonzero(~well & (rss < 0.5 * tss))):
        well[noisy] = ~leaves_a_pattern(problem, noisy, params[noisy], 1.0)
    return np.asarray(well)


def leaves_a_pattern(problem: InMemory, groups: Ints, params: Floats, z: float = 2.5) -> Bools:
    """Return where neighbouring residuals along some predictor are alike, by more than z errors."""
    curve, sizes, found = problem.curve, problem.sizes[groups], np.zeros(len(groups), bool)
    columns, errors, roots, starts = problem.residuals(groups, params)
    group = group_of_rows(starts)
    with np.errstate(all="ignore"):
        errors *= roots
        squares = np.add.reduceat(errors * errors, starts[:-1])
        for name in curve.form.columns:
            along = errors[np.lexsort([columns[name], group])]
            products = np.append(along[1:] * along[:-1] * (group[1:] == group[:-1]), 0)
            found |= np.add.reduceat(products, starts[:-1]) * np.sqrt(sizes) > z * squares
    return found


def stands_out(problem: InMemory, groups: Ints, rss: Floats) -> Bools:
    """Return which groups scatter far more than most, as one in the wrong basin does."""
    with np.errstate(all="ignore"):
        logs = np.log(rss / problem.sizes[groups]) + 2 * np.log(problem.units[groups])
    return np.asarray(logs > np.median(logs) + np.log(3))
