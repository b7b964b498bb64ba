"""How finely the rows sample a periodic curve, and so which of its frequencies may be aliases."""

from typing import NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.frozen import lazy
from goodfit.kernels.segments import group_of_rows
from goodfit.models.derivatives import evaluator
from goodfit.solvers.nonlinear.problems import InMemory

# What a wave above the sampling limit must gain, in units of the residual variance. Times that
# are even but for their rounding would otherwise choose among its aliases by chance.
_ALIAS_COST = 12


class Sampling(NamedTuple):
    """One entry per group."""

    ends: Ints  # the rows with the greatest and with the least x
    usual: Floats  # the cycles between them that as many even times would resolve
    most: Floats  # and that the closest two would


def sampling(problem: InMemory, item: int) -> Sampling:
    """Return the sampling along the first column that an item of the equation depends on."""
    expression, starts = problem.curve.form.expression, problem.rows.starts
    name = next(c for c in expression.columns if expression.depends_on("column", [c])[item])
    order = np.lexsort([problem.columns[name], group_of_rows(starts)])
    x, ends = problem.columns[name][order], np.stack([starts[1:] - 1, starts[:-1]])
    gaps = np.diff(x, append=np.inf)
    gaps[ends[0]] = 0
    closest = np.minimum.reduceat(np.where(gaps > 0, gaps, np.inf), starts[:-1])
    usual = np.add.reduceat(gaps > 0, starts[:-1], dtype=float) / 2
    return Sampling(order[ends], usual, (x[ends[0]] - x[ends[1]]) / closest / 2)


class Aliases:
    def __init__(self, problem: InMemory) -> None:
        self._problem = problem

    @lazy
    def _waves(self) -> dict[int, Sampling]:
        """The sampling of each sine or cosine, by the item that is its angle."""
        form = self._problem.curve.form
        varies = form.expression.depends_on("column")
        angles = [item.args[0] for item in form.expression.items if item.op in ("sin", "cos")]
        return {angle: sampling(self._problem, angle) for angle in angles if varies[angle]}

    @np.errstate(all="ignore")
    def cost(self, groups: Ints, params: Floats) -> Floats:
        """Return the handicap of each (group, candidate) for its waves above the sampling limit."""
        problem, curve, cost = self._problem, self._problem.curve, np.zeros(params.shape[:2])
        if not curve.periodic:
            return cost
        values = dict(zip(curve.names, np.tile(params.reshape(cost.size, -1).T, 2), strict=True))
        for angle, (ends, usual, _) in self._waves.items():
            rows = ends[:, groups].repeat(params.shape[1], axis=1).ravel()
            columns = {name: column[rows] for name, column in problem.columns.items()}
            found = evaluator(curve.form.expression, (), (angle,))(columns, values, len(rows))
            high, low = found.reshape(2, *cost.shape)
            excess = np.abs(high - low) / (2 * np.pi) / usual[groups, None]
            cost += np.where(excess > 1, _ALIAS_COST + 2 * np.log(np.minimum(excess, 1e9)), 0)
        return cost
