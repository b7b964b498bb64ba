"""Standard errors where the best fit presses a mean against the end of its range.

The information there is infinite, which would make the errors vanish. But k counts of zero only
show that their mean is below about 1/k, so the errors are taken at that distance from the end.
"""

from functools import partial
from operator import add
from typing import TypeVar

import numpy as np

from goodfit.arrays import Bools, Floats, anywhere
from goodfit.data.chunk import Chunk
from goodfit.families.terms import LEAST_FLOOR, prior_weights
from goodfit.solvers.solution import Solution

Fitted = TypeVar("Fitted", bound=Solution)
_NEAR = 1e-9


def _at_the_end(solution: Solution, chunk: Chunk) -> Floats:
    """Return each group's weight and leverage in rows whose means are at the end."""
    (low, high), mu = solution.family.mean_range, solution.predict(chunk)
    near, found = np.minimum(mu - low, high - mu) < _NEAR, np.zeros((len(solution), 2))
    for group, rows in solution.parts(chunk) if anywhere(near) else ():
        if anywhere(near[rows]):
            part = chunk.take(rows.start + np.flatnonzero(near[rows]))
            found[group] += (
                np.sum(prior_weights(part) * np.ones(len(part))),
                np.sum(solution.weighted_q(part, group) ** 2),
            )
    return found


def _triangles(solution: Solution, wanted: Bools, chunk: Chunk) -> list[tuple[int, Floats]]:
    parts = ((group, chunk.take(rows)) for group, rows in solution.parts(chunk) if wanted[group])
    return [
        (group, np.asarray(np.linalg.qr(solution.weighted_q(part, group), mode="r")))
        for group, part in parts
    ]


@np.errstate(all="ignore")
def with_edge_errors(solution: Fitted) -> Fitted:
    family, rows = solution.family, solution.rows
    if not (family.is_discrete and LEAST_FLOOR < solution.floor < _NEAR) or solution.shared:
        return solution
    weight, leverage = rows.fold(partial(_at_the_end, solution), add).T
    if not anywhere(pressed := leverage > 0.5):
        return solution
    mean = solution.moments.mean_y
    room = np.minimum(mean, family.mean_range[1] - mean)
    solution.edge = np.where(
        pressed, np.maximum(np.minimum(1 / weight, room / 2), _NEAR), LEAST_FLOOR
    )
    triangles: dict[int, list[Floats]] = {}
    for group, triangle in rows.fold(partial(_triangles, solution, pressed), add):
        triangles.setdefault(group, []).append(triangle)
    for group, parts in triangles.items():
        used = solution.covariance_factor[group].any(axis=1)
        stack, turn = np.vstack(parts)[:, used], np.identity(len(used))
        if np.isfinite(stack).all():
            _, sizes, directions = np.linalg.svd(stack, full_matrices=False)
            turn[np.ix_(used, used)] = directions / sizes[:, None]
            solution.turn_errors(group, turn)
    return solution
