"""Other parameters that give the very same curve, as when two rate constants change places."""

from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.models.curve import Curve, Form
from goodfit.models.spec import Constraints
from goodfit.models.symmetry import alike_params
from goodfit.solvers.nonlinear.problems import MEASURE, SCREEN, Effort, InMemory, of_arrays
from goodfit.solvers.nonlinear.starts.best import awkwardness, narrow
from goodfit.solvers.nonlinear.starts.random_starts import Draws, draw
from goodfit.solvers.nonlinear.starts.scale_inference import routes_of

_GLANCE, _EXACTLY = Effort(12, 12, 1e-6), Effort(60, 60, 1e-11)
_MOST_SEARCHED, _DRAWS, _GLANCES, _POLISHES = 6, 60, 12, 6
_GENERIC_ROWS, _GROUPS_AT_ONCE = 24, 2_000
# y has unit length, so this is a curve that differs by a part in 1e10.
_SAME_CURVE = 1e-20


def may_have_twins(curve: Curve) -> bool:
    """Return whether the form has equivalent solutions beyond order, signs and periods."""
    form = curve.form
    if not curve.needs_search or (form.components and curve.is_library_sum):
        return False
    if form.is_opaque:
        return 2 <= int(curve.searched.sum()) <= _MOST_SEARCHED
    return _has_twins(form, () if curve.free_count == len(curve.names) else _fixed(curve))


def _fixed(curve: Curve) -> tuple[str, ...]:
    return tuple(name for name, free in zip(curve.names, curve.free, strict=True) if not free)


@lru_cache(maxsize=256)
@np.errstate(all="ignore")
def _has_twins(form: Form, fixed: tuple[str, ...]) -> bool:
    """Look once, at made-up values, so that no fit of an ordinary curve has to."""
    chance = np.random.default_rng(0)
    curve = Curve.of(form, Constraints(fixed=tuple((n, chance.uniform(0.7, 1.3)) for n in fixed)))
    if not (2 <= curve.searched.sum() <= _MOST_SEARCHED and form.columns):
        return False
    k, count = len(curve.names), 4
    params = np.where(curve.free, np.exp(chance.uniform(-1, 1, (count, k))), curve.start)
    columns = {name: chance.uniform(0.1, 4, count * _GENERIC_ROWS) for name in form.columns}
    starts = np.arange(count + 1) * _GENERIC_ROWS
    return not np.isnan(twins(curve, columns, starts, params)).all()


@np.errstate(all="ignore")
def twins(curve: Curve, columns: dict[str, Floats], starts: Ints, params: Floats) -> Floats:
    """Return for each group the preferred one of its other solutions, or NaN if it has none."""
    curve, sizes = replace(curve, loss=None) if curve.loss else curve, np.diff(starts)
    values = curve.form.evaluate(columns, params.T[curve.places].repeat(sizes, 1), starts[-1])[0]
    problem = of_arrays(curve, columns, np.where(np.isfinite(values), values, 0.0), starts)
    found = np.full(params.shape, np.nan)
    jobs = problem.descend(np.arange(len(params)), params, MEASURE, factors=True)
    # In a flat valley every point has twins, and `not-identifiable` says so.
    with_one_answer = (jobs.rss < _SAME_CURVE) & _has_full_rank(curve, jobs.factors)
    groups = np.flatnonzero(with_one_answer)
    for first in range(0, len(groups), _GROUPS_AT_ONCE):
        part = groups[first : first + _GROUPS_AT_ONCE]
        others, rss = _candidates(problem, part, params[part])
        real = (rss < _SAME_CURVE) & _differ(curve, params[part, None], others)
        chosen = np.where(real, awkwardness(curve, others), np.inf).argmin(axis=1)
        found[part] = np.where(
            real.any(axis=1, keepdims=True), others[range(len(part)), chosen], np.nan
        )
    return found


def _has_full_rank(curve: Curve, factors: Floats) -> Bools:
    columns = factors[:, :-1, :-1][:, :, curve.free]
    columns = np.nan_to_num(columns / np.hypot.reduce(columns, axis=1, keepdims=True), posinf=0)
    return np.asarray(np.linalg.svd(columns, compute_uv=False)[:, -1] > 1e-6)


def _candidates(problem: InMemory, groups: Ints, params: Floats) -> tuple[Floats, Floats]:
    curve = problem.curve
    pairs = list(combinations(np.flatnonzero(curve.searched).tolist(), 2))
    swapped = params[:, None].repeat(len(pairs), axis=1)
    for place, (i, j) in enumerate(pairs):
        swapped[:, place, [i, j]] = params[:, [j, i]]
    if curve.form.is_opaque:
        return narrow(problem, groups, swapped, SCREEN, len(pairs))[:2]
    # A twin need not be a plain exchange: a volume or a clearance may change with the rates.
    drawn = draw(
        problem, groups, Draws(0, _DRAWS), params, np.zeros((_DRAWS, len(params[0])), bool)
    )
    drawn = np.where(curve.free, drawn, curve.lower)
    spread = np.exp(1.5 * np.random.default_rng(0).standard_normal(drawn.shape[1:]))
    drawn = np.concatenate([drawn, params[:, None] * np.where(curve.searched, spread, 1)], axis=1)
    tried = np.concatenate([swapped, narrow(problem, groups, drawn, SCREEN, _GLANCES)[0]], axis=1)
    tried, rss, _ = narrow(problem, groups, tried, _GLANCE, tried.shape[1])
    # Those that are on their way back to the solution itself would crowd out the others.
    back = ~_differ(curve, params[:, None], tried, 1e-2)
    order = np.argsort(rss + back, axis=1)[:, :_POLISHES, None]
    return narrow(problem, groups, np.take_along_axis(tried, order, 1), _EXACTLY, _POLISHES)[:2]


def _differ(curve: Curve, a: Floats, b: Floats, tolerance: float = 1e-3) -> Bools:
    """Return where solutions differ by more than the order of alike terms, a sign or a period."""

    def apart(a: Floats, b: Floats) -> Bools:
        return np.asarray((np.abs(a - b) > tolerance * np.maximum(a, b)).any(axis=-1))

    angles = [j for j, route in routes_of(curve).items() if route.anchor == "angle"]
    counted = curve.searched & ~np.isin(curve.names, list(alike_params(curve.form.expression)))
    if curve.periodic:
        counted[angles or slice(None)] = False
        counted &= ~curve.in_angles
    return apart(np.abs(a[..., counted]), np.abs(b[..., counted]))


def only_mirrored(curve: Curve, a: Floats, b: Floats) -> Bools:
    """Return where a twin comes of one change of sign.

    A ramp may be read from its other end, and a*(f(p) - f(q)) as -a*(f(q) - f(p)).
    """
    negated = (np.abs(a + b) < 1e-6 * np.abs(a))[:, curve.searched].any(axis=1)
    same_sizes = np.isclose(np.sort(np.abs(a)), np.sort(np.abs(b)), rtol=1e-6, atol=0).all(axis=1)
    return np.asarray(negated | (same_sizes & ((a < 0).sum(axis=1) != (b < 0).sum(axis=1))))


def preferred_twins(problem: InMemory, groups: Ints, params: Floats) -> Floats:
    """Return of each solution and its twin the one nearest the start, or else the natural one."""
    curve = problem.curve
    rows, starts = problem.rows_of(groups)
    other = twins(curve, {name: x[rows] for name, x in problem.columns.items()}, starts, params)
    better = awkwardness(curve, other) < awkwardness(curve, params)
    return np.where((better & ~np.isnan(other).any(axis=1))[:, None], other, params)
