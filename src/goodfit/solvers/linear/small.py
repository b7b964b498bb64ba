"""A small generalised linear model as a curve, so that one kernel takes all the steps."""

import math
from functools import lru_cache

import numpy as np

from goodfit.arrays import Floats, read_only
from goodfit.data.chunk import Chunk
from goodfit.families.family import Family
from goodfit.families.links import Link
from goodfit.families.terms import given_by, loss_of
from goodfit.kernels import descent
from goodfit.kernels.descent import Points, Program
from goodfit.kernels.marquardt import Status
from goodfit.models.derivatives import LOSS_COLUMNS, program
from goodfit.models.expression import Expression, of_definitions
from goodfit.solvers.linear.passes import Coordinates
from goodfit.solvers.nonlinear.problems import ONLY, Effort, new_jobs

_MOST_COLUMNS, _EFFORT = 12, Effort(25, 0, 1e-11)


@lru_cache(maxsize=128)
def _program(count: int, link: Link, family: Family) -> tuple[Program, int]:
    """The columns are the offset and then the design's; the parameters b0, b1 and so on."""
    linear = "x0 + b0" + "".join(f" + b{j}*x{j}" for j in range(1, count))
    expression, (mean,) = of_definitions((("linear", linear), *link.definitions), ("mu",))
    names = tuple(f"b{j}" for j in range(count))
    items = (
        item._replace(op="param") if item.leaf in names else item
        for item in expression.part(mean).items
    )
    return program(Expression(tuple(items)), names, 0, loss_of(family, 0.0))


@np.errstate(all="ignore")
def descended(
    at: Coordinates, family: Family, link: Link, floor: float, chunk: Chunk, start: Floats | None
) -> Floats | None:
    """Return the coefficients of the constant and the shifted columns, if the descent converges."""
    n, count = len(chunk), at.shifts.shape[1] - 1
    if count > _MOST_COLUMNS:
        return None
    table, given, y = (
        np.empty((count + len(LOSS_COLUMNS) + 1, n)),
        given_by(chunk),
        at.response(chunk),
    )
    table[0] = offset = at.design.offset(chunk)
    np.subtract(at.design.matrix(chunk), at.shifts[0, 1:-1, None], out=table[1:count])
    table[count], table[count + 1], table[count + 2], table[count + 3] = (
        y,
        given["w"],
        given["a"],
        floor,
    )
    # The loss is in units in which y has a length near 1.
    table[-2], table[-1] = math.sqrt(n if family.has_deviance else y @ y), 1.0
    if start is None:
        start = np.zeros(count)
        start[0] = link.of_mean(np.add.reduce(y) / n) - (offset.mean() if at.design.offsets else 0)
    steps, registers = _program(count, link, family)
    jobs, (space, solver) = (
        new_jobs(ONLY, start[None], False),
        descent.workspace.of(registers, count, 0),
    )
    solver.lower[:], solver.upper[:] = -math.inf, math.inf
    descent.descend(
        steps,
        Points(table[:-1], table[count], table[-1], read_only(chunk.starts)),
        jobs,
        *_EFFORT,
        space,
        solver,
    )
    found = jobs.params[0]
    if link.limits and family.is_discrete:
        # Far out, the estimates may be running off, which only the passes can tell.
        linear = found[1:] @ table[1:count] + table[0] + found[0]
        if np.abs(linear).max() > min(link.limits[1], 30) / 2:
            return None
    return found if jobs.status[0] == Status.CONVERGED.value else None
