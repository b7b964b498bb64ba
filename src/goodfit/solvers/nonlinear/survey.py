"""What the rows say beside the fit: how wide the search was, and whether y looks flat."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, everywhere
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows, sampled
from goodfit.families import distributions
from goodfit.kernels.segments import group_of_rows
from goodfit.models.curve import Curve
from goodfit.models.derivatives import evaluator
from goodfit.models.quantity import Quantity
from goodfit.solvers.nonlinear.searches import MOST_CYCLES, Search, Wave, search_of

_MOST_ROWS = 5_000  # of a group
_MOST_IN_ALL, _LEAST_ROWS = 4_000_000, 100
_DEGREES = 2, 4


class Survey(NamedTuple):
    """One entry for each group that was asked about."""

    looks: Floats
    flat_p_value: Floats  # how often flat data would show so clear a pattern
    pattern: Floats  # the share of the variation of y that the pattern holds
    has_zero: Bools  # a predictor is 0 in some row, as in a control


class _Axis(NamedTuple):
    """The rows in the order of some values, within their groups."""

    order: Ints
    ranks: Floats  # of the distinct values, from -1 to 1
    places: Floats  # how many are distinct
    span: Floats
    least_gap: Floats

    @classmethod
    def of(cls, values: Floats, group: Ints, firsts: Ints) -> "_Axis":
        order = np.lexsort([values, group])
        gaps = np.diff(values[order], prepend=0.0)
        gaps[firsts] = 0
        span = np.add.reduceat(gaps, firsts)
        new = gaps > 1e-12 * span[group]
        steps, counted = np.add.reduceat(new * 1.0, firsts), np.cumsum(new)
        ranks = 2 * (counted - counted[firsts][group]) / np.maximum(steps, 1)[group] - 1
        least = np.minimum.reduceat(np.where(new, gaps, np.inf), firsts)
        return cls(order, ranks, steps + 1, span, least)


@np.errstate(all="ignore")
def survey(curve: Curve, response: Quantity, rows: Rows, params: Floats, asked: Bools) -> Survey:
    n, search = rows.n[asked], search_of(curve)
    if not everywhere(asked):
        rows = rows.narrowed(partial(sampled, asked * 1.0), replace(rows.counts, n=rows.n * asked))
    chunk = rows.sample(min(_MOST_ROWS, max(_MOST_IN_ALL // len(n), _LEAST_ROWS)))
    sizes = np.diff(chunk.starts)[asked]
    starts = np.append(0, np.cumsum(sizes))
    group, firsts, columns = group_of_rows(starts), starts[:-1], curve.columns(chunk)
    axes = [_Axis.of(columns[name], group, firsts) for name in curve.form.columns]
    places = np.max([axis.places for axis in axes], axis=0)
    # A sample with few ties has missed most of the distinct values.
    missed = np.where(2 * places > sizes, n / sizes, 1.0)
    per_row = params[asked][group].T
    if curve.form.is_opaque:
        looks = _looks_by_shape(curve.value(chunk, per_row), axes, missed, group, firsts)
    else:
        values = dict(zip(curve.params, per_row, strict=True))
        ranges = [_cycles(w, curve, chunk, values, group, firsts, missed) for w in search.waves]
        looks = search.looks(places * missed, np.max(ranges, axis=0) if ranges else None)

    weights = np.ones(len(chunk)) if chunk.weights is None else chunk.weights
    weights = weights / np.maximum.reduceat(weights, firsts)[group]
    y = response(chunk)
    y = y - (np.add.reduceat(weights * y, firsts) / np.add.reduceat(weights, firsts))[group]
    y = y / np.maximum.reduceat(np.abs(y), firsts)[group] * np.sqrt(weights)
    y = np.nan_to_num(y / np.sqrt(np.add.reduceat(y * y, firsts))[group])
    tests = [
        test
        for axis in axes
        for test in _patterns(axis, y[axis.order], np.sqrt(weights[axis.order]), starts)
    ]
    p_values, shares = np.nan_to_num(np.array(tests), nan=1.0).transpose(1, 0, 2)
    best = p_values.argmin(axis=0), np.arange(len(n))
    zeros = np.any([columns[name] == 0 for name in curve.form.columns], axis=0)
    has_zero = np.logical_or.reduceat(zeros, firsts)
    return Survey(looks, np.minimum(p_values[best] * len(tests), 1), shares[best], has_zero)


def _patterns(axis: _Axis, y: Floats, roots: Floats, starts: Ints) -> list[tuple[Floats, Floats]]:
    """Return the p-value and share of smooth trends, and of likeness between neighbours.

    In each group, y is weighted and centred and has length 1.
    """
    firsts, n, size, found = starts[:-1], np.diff(starts), max(_DEGREES) + 1, []
    powers, along, term = [], [], roots
    for power in range(2 * size - 1):
        powers.append(np.add.reduceat(term * roots, firsts))
        along += [np.add.reduceat(term * y, firsts)] if power < size else []
        term = term * axis.ranks
    left = np.array([[powers[i + j] for j in range(size)] for i in range(size)])
    right, share = np.array(along), np.zeros(len(n))
    # Elimination gives what each further power gains.
    for j in range(size):
        pivot = np.where(left[j, j] > 1e-10 * powers[2 * j], left[j, j], np.inf)
        share = share + right[j] ** 2 / pivot
        right = right - left[j] * right[j] / pivot
        left = left - left[j][:, None] * left[j] / pivot
        if j in _DEGREES:
            df = np.minimum(j, axis.places - 1)
            rest = np.maximum(1 - share, 1e-15)
            found.append((distributions.f_test(share, df, rest, n - 1 - df)[1], share))
    # Von Neumann's (1941) ratio finds what wiggles too fast for a polynomial.
    jumps = np.diff(y, prepend=0.0) ** 2
    jumps[firsts] = 0
    likeness = 1 - np.add.reduceat(jumps, firsts) / 2
    z = np.maximum(likeness, 0) * np.sqrt((n * n - 1.0) / np.maximum(n - 2, 1))
    # Where y is constant there is nothing to be alike.
    return [*found, (np.where(likeness < 1, distributions.normal_p_value(z) / 2, 1.0), likeness)]


def _cycles(
    wave: Wave,
    curve: Curve,
    chunk: Chunk,
    values: dict[str, Floats],
    group: Ints,
    firsts: Ints,
    missed: Floats,
) -> Floats:
    """Return the range of the frequencies that differ on these rows, in cycles over their span."""

    def angles(changes: dict[str, float]) -> Floats:
        return evaluator(wave.angle, ())(curve.columns(chunk), values | changes, len(chunk))[0]  # type: ignore[no-any-return]

    cycles = _distinct_cycles(_Axis.of(angles({}), group, firsts)) * missed
    if len(wave.rates) == 1:
        (name,) = wave.rates
        low, high = (ends[curve.names.index(name)] for ends in (curve.lower, curve.upper))
        allowed = _Axis.of(angles({name: high}) - angles({name: low}), group, firsts).span
        cycles = np.fmin(cycles, allowed / (2 * np.pi))
    return cycles


def _distinct_cycles(axis: _Axis) -> Floats:
    return np.asarray(np.fmin(axis.span / axis.least_gap / 2, MOST_CYCLES * axis.places))


def _looks_by_shape(
    fitted: Floats, axes: list[_Axis], missed: Floats, group: Ints, firsts: Ints
) -> Floats:
    """A function that is known only by its values is judged by how often its fit turns."""
    found = []
    for axis in axes:
        rises = np.diff(fitted[axis.order], prepend=0.0)
        rises[firsts] = 0
        moving = np.abs(rises) > 1e-9 * np.maximum.reduceat(np.abs(rises), firsts)[group]
        signs, own = np.sign(rises[moving]), group[moving]
        turning = (signs[1:] != signs[:-1]) & (own[1:] == own[:-1])
        turns, places = np.bincount(own[1:][turning], minlength=len(firsts)), axis.places * missed
        wave = 1 + _distinct_cycles(axis) * missed
        peak, step = Search(peaks=1).looks(places), Search(jumps=1).looks(places)
        found.append(np.select([turns > 2, turns > 0], [wave, peak], step))
    return np.asarray(np.min(found, axis=0))
