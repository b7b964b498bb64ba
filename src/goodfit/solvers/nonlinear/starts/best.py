"""The best point so far for each group, and which of equally good points to prefer."""

from copy import copy
from functools import lru_cache

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.kernels.marquardt import Status
from goodfit.models.curve import Curve
from goodfit.models.derivatives import evaluator
from goodfit.models.expression import Expression
from goodfit.solvers.nonlinear.problems import Effort, InMemory, Limits
from goodfit.solvers.nonlinear.starts.aliasing import Aliases
from goodfit.solvers.nonlinear.starts.scale_inference import phases_of


def same_minimum(a: Floats, b: Floats) -> Bools:
    """Compare residual sums; y has unit length, so the last term is its rounding."""
    least = np.minimum(a, b)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.abs(a - b) <= 1e-7 * least + 1e-14 * np.sqrt(least) + 1e-28)


@np.errstate(all="ignore")
def awkwardness(curve: Curve, params: Floats) -> Floats:
    """Rank equivalent solutions: nearest the user's start, then with fewest negative values.

    A difference that the equation spells out, such as ka - ke, should have the sign that it has at
    the start, or else be positive. Unlike a distance, that puts all groups on one branch.
    """
    flat, start = params.reshape(-1, params.shape[-1]), curve.start
    gaps = np.abs(flat - start) / (np.abs(flat) + np.abs(start))
    signs = (flat < 0) * (1 + curve.searched)
    faults = np.where(phases_of(curve), (np.abs(flat) > np.pi) / 2, signs)
    rank = np.nansum(gaps * gaps, axis=1) + 1e-3 * faults.sum(axis=1)
    for difference in _differences(curve.form.expression):
        table = dict(zip(curve.names, np.vstack([start, flat]).T, strict=True))
        values = evaluator(difference)({}, table, len(flat) + 1)[0]
        rank += 4 * (values[1:] * values[0] < 0) + 4e-4 * (values[1:] < 0)
    # Failing all else, the parameters rise in the order in which they are written.
    written = flat[:, curve.places[curve.searched[curve.places]]]
    rank += 1e-6 * np.triu(written[:, :, None] > written[:, None, :]).sum(axis=(1, 2)) / len(start)
    return np.asarray(rank.reshape(params.shape[:-1]))


@lru_cache(maxsize=256)
def _differences(expression: Expression) -> list[Expression]:
    """Return the differences of parameters that something is divided by."""
    items, varies = expression.items, expression.depends_on("column")
    fitted = expression.depends_on("param")
    found, stack = set(), [item.args[1] for item in items if item.op == "/"]
    while stack:
        op, args, _ = items[place := stack.pop()]
        if op == "*":
            stack += args
        elif op == "-" and not varies[place] and all(fitted[arg] for arg in args):
            found.add(place)
    return [expression.part(place) for place in sorted(found)]


class Best:
    """The best point so far for each group."""

    def __init__(self, problem: InMemory) -> None:
        self._curve, groups = problem.curve, len(problem.sizes)
        self._aliases = Aliases(problem)
        self._spare_rows = np.maximum(problem.sizes - len(problem.curve.names), 1)
        self.params = np.tile(problem.curve.start, (groups, 1))
        self.rss = np.full(groups, np.inf)
        self.converged = np.zeros(groups, bool)
        self.hits = np.zeros(groups, np.int64)
        # Those of the hits that owe nothing to the best point itself.
        self.fresh_hits = np.zeros(groups, np.int64)

    def copy(self) -> "Best":
        other = copy(self)
        for name in ("params", "rss", "converged", "hits", "fresh_hits"):
            setattr(other, name, getattr(self, name).copy())
        return other

    def offer(
        self, groups: Ints, params: Floats, rss: Floats, converged: Bools, fresh: bool = False
    ) -> Bools:
        """Consider some (group, candidate) points. Return which groups gained."""
        params = np.concatenate([self.params[groups, None], params], axis=1)
        rss = np.column_stack([self.rss[groups], np.where(np.isnan(rss), np.inf, rss)])
        converged = np.column_stack([self.converged[groups], converged])
        handicap = self._aliases.cost(groups, params)
        merit = rss * (1 + handicap / self._spare_rows[groups, None])
        tied = same_minimum(merit, merit.min(axis=1, keepdims=True))
        gained = ~tied[:, 0] & tied.any(axis=1)
        hits = tied[:, 1:].sum(axis=1)
        self.hits[groups] = np.where(gained, 0, self.hits[groups]) + hits
        self.fresh_hits[groups] = np.where(gained, 0, self.fresh_hits[groups]) + hits * fresh
        rank = np.nan_to_num(awkwardness(self._curve, params)) + 0.1 * handicap + 1e3 * ~converged
        rank[:, 0] -= 1e-8
        chosen = np.arange(len(groups)), np.where(tied, rank, np.inf).argmin(axis=1)
        self.params[groups], self.rss[groups] = params[chosen], rss[chosen]
        self.converged[groups] = converged[chosen]
        return np.asarray(gained)


def narrow(
    problem: InMemory,
    groups: Ints,
    starts: Floats,
    effort: Effort,
    keep: int,
    limits: Limits | None = None,
) -> tuple[Floats, Floats, Bools]:
    """Descend from (group, start) points, and return the `keep` best of each group."""
    count, each, k = starts.shape
    jobs = problem.descend(groups.repeat(each), starts.reshape(-1, k), effort, limits)
    rss = jobs.rss.reshape(count, each)
    order = rss.argmin(axis=1)[:, None] if keep == 1 else np.argsort(rss, axis=1)[:, :keep]
    best = order + each * np.arange(count)[:, None]
    return jobs.params.take(best, 0), jobs.rss[best], jobs.status[best] == Status.CONVERGED.value
