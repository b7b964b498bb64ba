"""Linear least squares, in as many digits as the problem needs."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from goodfit import findings as kinds
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.lookalikes import similar_labels
from goodfit.data.rows import Observations
from goodfit.errors import GoodfitError, quoted
from goodfit.findings import Finding
from goodfit.kernels import elimination
from goodfit.kernels.compiled import Bools, Floats
from goodfit.kernels.elimination import Solved
from goodfit.kernels.threads import run_tasks
from goodfit.metrics import folding
from goodfit.metrics.moments import Totals
from goodfit.models.design import Design, names_of
from goodfit.models.quantity import Quantity
from goodfit.solvers.linear import solution
from goodfit.solvers.linear.passes import Coordinates, Misfit, Products
from goodfit.solvers.solution import Solution

# Below this many multiplications per group, the exact products cost less than a second thought.
_ALWAYS_EXACT = 3e6
# Products summed in float64 lose the square of this in the standard errors, and far less in the
# refined coefficients: no more than rounding the data themselves does.
_MOST_AMPLIFICATION = 300
_SAFE_MAGNITUDES = 1e-60, 1e60


@dataclass(frozen=True, eq=False)
class LinearSolution(Solution):
    design: Design
    shifts: Floats
    scales: Floats
    products: Floats  # high and low along the second axis, of the scaled working columns
    basis: Floats
    basis_low: Floats
    amplification: Floats
    residual: Floats
    residual_low: Floats
    kept: Bools
    has_constant: Bools
    fvu_with_constant: Floats

    kind = "linear"
    rules = solution.RULES

    @property
    def predictors(self) -> Columns:
        return self.design.predictors

    @property
    def converged(self) -> Bools:
        return self.totals.n > 0

    @property
    def estimated(self) -> Bools:
        return self.kept

    @property
    def estimates(self) -> Floats:
        return np.where(self.kept, self.params + 0.0, np.nan)

    @property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.design, self.response, self.shifts)

    def symmetric_products(self, group: int) -> Floats:
        upper = np.triu(self.products[group])
        return np.asarray(upper + np.triu(upper, 1).transpose(0, 2, 1))

    def undetermined(self, chunk: Chunk) -> Bools:
        found = np.zeros(len(chunk), bool)
        for group, rows in () if self.kept.all() else self.parts(chunk):
            if self.converged[group] and not self.kept[group].all():
                found[rows] = solution.undetermined(self, group, chunk.take(rows))
        return found

    @property
    def shared_findings(self) -> list[Finding]:
        found = super().shared_findings
        advice = "For a trend, save it as plain numbers or ISO dates. C() confirms a factor."
        for factor in self.design.factors:
            found += similar_labels(factor.column, factor.levels)
            if factor.is_doubtful:
                message = f"{factor.name!r} is a factor with the levels {quoted(factor.levels, 3)}."
                found.append(kinds.READ_AS.found(message, advice=advice, column=factor.name))
        return found

    def predict(self, chunk: Chunk) -> Floats:
        return 0.0 - self.coordinates.combination(self.residual, self.residual_low, chunk, False)

    def residuals(self, chunk: Chunk) -> Floats:
        return self.coordinates.combination(self.residual, self.residual_low, chunk, True)

    def directions(self, chunk: Chunk, group: int = 0) -> Floats:
        basis = self.basis[group]
        if self.amplification[group] > 1e4:
            # Nearly aliased columns cancel here, so each direction is summed in double-double.
            own = Coordinates(self.design, self.response, self.shifts[group : group + 1])
            high, low = (
                np.pad(rows, ((0, 0), (0, 1)))[:, None] for rows in (basis, self.basis_low[group])
            )
            return np.array(
                [own.combination(*row, chunk, False) for row in zip(high, low, strict=True)]
            ).T
        # A column at a time is contiguous, which suits the few columns and many rows.
        found = basis[:, 1:] @ (self.design.matrix(chunk) - self.shifts[group, 1:-1, None])
        found += basis[:, :1]
        return np.asarray(found.T)

    def refit(self, observations: Observations, response: Quantity | None = None) -> Solution:
        design = self.design.relearn(observations)
        return solve_linear(self.model, response or self.response, design, observations)


def solve_products(
    products: Floats, shifts: Floats, origins: Floats, scales: Floats, p: int
) -> Solved:
    groups, columns = shifts.shape
    solved = Solved.empty(groups, columns, p)
    step = max(1, 25_000 // columns**3)

    def solve(start: int) -> None:
        part = slice(start, start + step)
        high, low = (np.ascontiguousarray(products[part, half]) for half in range(2))
        out, work = Solved._make(array[part] for array in solved), elimination.Work.of(columns)
        elimination.solve(high, low, shifts[part], origins, scales[part], out, work)

    run_tasks(solve, range(0, groups, step))
    return solved


def solve_linear(
    model: str, response: Quantity, design: Design, rows: Observations
) -> LinearSolution:
    names, firsts = names_of(design), rows.survey.firsts
    origins = np.concatenate([[0.0], design.origins, [response.origin]])
    shifts = np.zeros((len(rows.n), len(origins)))
    shifts[rows.n > 0, 1:-1] = design.matrix(firsts).T
    shifts[rows.n > 0, -1] = response.from_origin(firsts)
    coordinates, scales = Coordinates(design, response, shifts), np.ones(shifts.shape)

    def fold(exact: bool) -> Products:
        return rows.fold(partial(coordinates.products, scales, exact), Products.merged)

    def solve(state: Products) -> tuple[Floats, Solved]:
        products = np.stack([state.high, state.low], axis=1)
        return products, solve_products(products, shifts, origins, scales, len(names))

    exact = rows.n.max() * len(origins) ** 2 < _ALWAYS_EXACT
    state = fold(exact)
    if (needed := _scales_for(state.largest, shifts)) is not None:
        scales, exact = needed, True
        state = fold(exact)
    products, solved = solve(state)
    if not exact and not (solved.amplification[rows.n > 0] <= _MOST_AMPLIFICATION).all():
        exact = True
        products, solved = solve(fold(exact))
    misfit = partial(coordinates.misfit, solved.residual, solved.residual_low, not exact)
    moments, gradients = rows.fold(misfit, Misfit.merged)
    if (moments["n"] < rows.n).any():
        raise GoodfitError("A coefficient is beyond the range of float64. Rescale the variables.")
    if not exact:
        # One step of refinement; it changes the residual sum only to second order.
        steps = np.einsum("gjk,gk->gj", solved.basis, gradients[:, :-1])
        solved.params[:] += np.einsum("gj,gjk->gk", steps, solved.spread)
        solved.residual_low[:, :-1] -= np.einsum("gj,gjk->gk", steps, solved.basis)
    rank = solved.kept.sum(axis=1, dtype=float)
    totals = Totals(folding.moved(moments, response.origin), rank, None, rows.survey.log_weights)
    return LinearSolution(
        model=model,
        response=response,
        observations=rows,
        names=names,
        totals=totals,
        errors=None,
        design=design,
        shifts=shifts,
        scales=scales,
        products=products,
        **{name: array for name, array in solved._asdict().items() if name != "gains"},
    )


def _scales_for(largest: Floats, shifts: Floats) -> Floats | None:
    """Return powers of two that bring the columns into range, or None if they are in it."""
    sizes = np.maximum(largest, np.abs(shifts) * largest[:, :1])
    if not np.isfinite(sizes).all():
        raise GoodfitError("A column of the design overflows float64. Rescale the variables.")
    smallest, greatest = _SAFE_MAGNITUDES
    if sizes.max() < greatest and sizes.min(where=sizes > 0, initial=1) > smallest:
        return None
    return np.asarray(np.ldexp(1.0, np.clip(-np.frexp(sizes)[1], -1000, 1000)))
