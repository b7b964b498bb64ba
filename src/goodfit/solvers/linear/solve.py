"""Linear least squares, in as many digits as the problem needs."""

from functools import partial

import numpy as np

from goodfit.arrays import Floats, anywhere, filled
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError
from goodfit.families.family import Family
from goodfit.families.normal import GAUSSIAN
from goodfit.kernels import elimination
from goodfit.kernels.elimination import Solved
from goodfit.kernels.threads import run_tasks
from goodfit.metrics import folding
from goodfit.metrics.moments import Moments
from goodfit.models.design import Design
from goodfit.models.quantity import Quantity
from goodfit.solvers.linear.passes import Coordinates, Misfit, Products
from goodfit.solvers.linear.solution import LinearSolution
from goodfit.solvers.solution import Solution

# Below this many multiplications per group, the exact products cost less than a second thought.
ALWAYS_EXACT = 3e6
# Products summed in float64 lose the square of this in the standard errors, and far less in the
# refined coefficients: no more than rounding the data themselves does.
MOST_AMPLIFICATION = 300


def solve_products(
    state: Products, shifts: Floats, origins: Floats, scales: Floats, p: int
) -> tuple[Solved, bool]:
    """Return the solution, and whether the products were safely within the range of float64."""
    groups, columns = shifts.shape
    solved, step = Solved.empty(groups, columns, p), 25_000 // columns**3
    if groups <= step:
        work = elimination.workspace.of(columns)
        safe = elimination.solve(
            state.high, state.low, shifts, origins, scales, state.largest, solved, work
        )
        return solved, safe

    def solve(part: slice) -> bool:
        own = (
            state.high[part],
            state.low[part],
            shifts[part],
            origins,
            scales[part],
            state.largest[part],
        )
        return elimination.solve(*own, solved.of_groups(part), elimination.new_work(columns))

    found: list[bool] = []
    parts = [slice(start, start + (step or 1)) for start in range(0, groups, step or 1)]
    run_tasks(solve, parts, lambda _, safe: found.append(safe))
    return solved, all(found)


def solve_linear(
    model: str,
    response: Quantity,
    design: Design,
    rows: Rows,
    family: Family = GAUSSIAN,
    earlier: Solution | None = None,
) -> LinearSolution:
    coordinates, n = Coordinates.at_first_rows(design, response, rows), rows.counts.n
    shifts, p = coordinates.shifts, len(design.params)
    origins, scales = coordinates.origins, filled(shifts.shape, 1.0)
    exact = max(n.tolist()) * len(origins) ** 2 < ALWAYS_EXACT
    state = rows.fold(partial(coordinates.products, scales, exact), Products.merged)
    solved, in_range = solve_products(state, shifts, origins, scales, p)
    if not (in_range and (exact or (solved.amplification[n > 0] <= MOST_AMPLIFICATION).all())):
        exact, scales = True, scales if in_range else scales_for(state.largest)
        state = rows.fold(partial(coordinates.products, scales, exact), Products.merged)
        solved = solve_products(state, shifts, origins, scales, p)[0]

    misfit = partial(coordinates.misfit, solved.residual, solved.residual_low, not exact)
    records, gradients = rows.fold(misfit, Misfit.merged)
    if anywhere(records["n"] < n):
        raise GoodfitError("A coefficient is beyond the range of float64. Rescale the variables.")
    if not exact:
        # One step of refinement (Björck, 1967); it changes the residual sum only to second order.
        steps = np.einsum("gjk,gk->gj", solved.basis, gradients[:, :-1])
        solved.params[:] += np.einsum("gj,gjk->gk", steps, solved.covariance_factor)
        solved.residual_low[:, :-1] -= np.einsum("gj,gjk->gk", steps, solved.basis)
    moments = Moments(
        folding.moved(records, response.origin), solved.rank, None, rows.counts.log_weights, family
    )
    fields = (
        model,
        response,
        design,
        rows,
        solved.params,
        solved.covariance_factor,
        moments,
        solve_linear if family is GAUSSIAN else partial(solve_linear, family=family),
    )
    return LinearSolution(*fields, shifts, scales, state, solved)


def scales_for(sizes: Floats) -> Floats:
    """Return powers of two that bring the columns into range."""
    if not np.isfinite(sizes).all():
        raise GoodfitError("A column of the design overflows float64. Rescale the variables.")
    return np.asarray(np.ldexp(1.0, np.clip(-np.frexp(sizes)[1], -1000, 1000)))
