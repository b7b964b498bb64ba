"""Among solutions that differ by a sign or by whole periods, the plainest."""

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.models.derivatives import evaluator
from goodfit.solvers.nonlinear.problems import SCREEN, InMemory
from goodfit.solvers.nonlinear.starts.aliasing import sampling
from goodfit.solvers.nonlinear.starts.best import Best, awkwardness, narrow, same_minimum
from goodfit.solvers.nonlinear.starts.scale_inference import phases_of, routes_of


def simplify(problem: InMemory, groups: Ints, best: Best) -> None:
    """Among equivalent solutions of a typed equation, move to positive signs and small phases."""
    curve = problem.curve
    if curve.form.components and curve.is_library_sum:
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
    _whole_periods(problem, groups, best)


@np.errstate(all="ignore")
def _whole_periods(problem: InMemory, groups: Ints, best: Best) -> None:
    """Move a phase or an epoch to its start; or else a phase to zero, an epoch among the data."""
    curve = problem.curve
    for j in np.flatnonzero(curve.in_angles & curve.searched).tolist():
        params = best.params[groups]
        period, middle = _period(problem, groups, params, j)
        if not np.isfinite(period).any():
            continue
        aim = middle if np.isnan(curve.start[j]) else curve.start[j]
        # Half a period changes only the sign of an amplitude, which may be the more natural one.
        for step in (period / 2, period):
            turns = np.round((aim - params[:, j]) / step)
            variants = params[:, None].repeat(2, axis=1)
            variants[:, 0, j] += turns * step
            beyond = np.where(variants[:, 0, j] > aim, -1, 1) * (step < period)
            variants[:, 1, j] = variants[:, 0, j] + beyond * step
            jobs = problem.descend(groups.repeat(2), variants.reshape(-1, len(curve.names)), SCREEN)
            found, before = jobs.params.reshape(variants.shape), best.rss[groups, None]
            # The angle's own rounding, far from zero, is more than `same_minimum` allows.
            same = jobs.rss.reshape(-1, 2) <= before * (1 + 1e-5) + 1e-16
            others = np.where(np.arange(len(curve.names)) == j, 0.0, found)
            rank = np.where(same, awkwardness(curve, others) + np.array([0, 1e-5]), np.inf)
            chosen = found[range(len(groups)), rank.argmin(axis=1)]
            params = np.where(same.any(axis=1)[:, None], chosen, params)
        best.params[groups] = params


def _period(problem: InMemory, groups: Ints, params: Floats, j: int) -> tuple[Floats, Floats]:
    """Return the change in a parameter that turns its slowest angle once, and its natural value."""
    curve, expression = problem.curve, problem.curve.form.expression
    name, items = curve.names[j], expression.items
    moved, varies = expression.depends_on("param", [name]), expression.depends_on("column")
    fitted = expression.depends_on("param")
    angles = [item.args[0] for item in items if item.op in ("sin", "cos", "tan")]
    is_epoch = any(
        item.op in ("+", "-") and items[a].leaf == name and varies[b] and not fitted[b]
        for place, item in enumerate(items)
        if len(item.args) == 2 and place not in angles
        for a, b in (item.args, item.args[::-1])
    )
    period, middle = np.full(len(groups), np.nan), np.zeros(len(groups))
    values = dict(zip(curve.names, np.tile(params.T, 2), strict=True))
    for angle in angles:
        if moved[angle] and varies[angle] and (part := expression.part(angle)).is_linear_in([name]):
            rows = sampling(problem, angle).ends[:, groups].ravel()
            columns = {column: x[rows] for column, x in problem.columns.items()}
            found = evaluator(part, (("param", name),))(columns, values, len(rows))
            ends, slopes = found.reshape(2, 2, -1)
            own = np.where(slopes[0] == slopes[1], 2 * np.pi / np.abs(slopes[0]), np.nan)
            if is_epoch:
                zero = params[:, j] - ends.mean(axis=0) / slopes[0]
                middle = np.where(own < period, middle, zero)
            period = np.fmax(period, own)
    return period, middle
