"""A linear model's solution, and what its columns span: aliases, a constant, and new rows."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats, everywhere
from goodfit.data.chunk import Chunk
from goodfit.data.lookalikes import similar_labels
from goodfit.data.rows import Rows
from goodfit.errors import counted, quoted
from goodfit.findings import Finding
from goodfit.kernels.elimination import Solved
from goodfit.metrics.findings import numbers
from goodfit.models.design import Design
from goodfit.rules import Described, Rule
from goodfit.solvers.findings import GENERAL_RULES
from goodfit.solvers.linear.passes import Coordinates, Products
from goodfit.solvers.solution import Solution

# About where R calls a column aliased, and where the rounding of float32 data ends up.
_COLLINEAR_AMPLIFICATION = 3e6
_UNSETTLED = "Look for fitted values near zero, or try another link or fewer terms."


def column_amplification(products: Floats, scales: Floats, solved: Solved) -> Floats:
    """Return how much cancellation magnifies rounding in each column that is kept."""
    norms = np.sqrt(np.diagonal(products, axis1=1, axis2=2)) / scales
    return np.asarray(np.einsum("gjk,gk->gj", np.abs(solved.basis), norms[:, :-1]))


def _nearly_aliased(s: "LinearSolution") -> Bools:
    """For each column but the intercept, whether it is kept though hardly any of it is new."""
    if s.edge is not None or not (s.solved.amplification > _COLLINEAR_AMPLIFICATION).any():
        return np.zeros((len(s), s.solved.basis.shape[1] - 1), bool)
    amplification = column_amplification(s.products.high, s.scales, s.solved)
    return np.asarray(amplification[:, 1:] > _COLLINEAR_AMPLIFICATION)


@np.errstate(all="ignore")
def _undetermined(s: "LinearSolution", group: int, chunk: Chunk) -> Bools:
    """A row is determined if the aliased columns follow the others in it, as they do in the fit."""
    scales, shifts, constant = (
        s.scales[group, :-1],
        s.shifts[group, 1:-1],
        s.solved.has_constant[group],
    )
    basis, products = s.solved.basis[group] / scales, s.symmetric_products(group)[0, :-1, :-1]
    rows = np.column_stack([np.ones(len(chunk)), s.mean.matrix(chunk).T - shifts]) * scales
    offsets = np.append(0, shifts + s.mean.origins) * scales / scales[0]
    aliased = np.flatnonzero(~basis.any(axis=1))[int(not constant) :]
    columns = np.identity(len(basis))[:, aliased]
    # Without a constant in the span, a column is its working form plus its offset.
    columns[0] += offsets[aliased] * (not constant)
    relations = columns - basis.T @ (basis @ products @ columns)
    sizes = np.abs(rows) + np.sqrt(np.diagonal(products) / products[0, 0]) * scales[0]
    slack = 1e-6 * sizes @ (np.abs(relations) + np.abs(columns))
    slack += 1e-13 * scales[0] * np.abs(offsets) @ np.abs(relations)
    return np.asarray((np.abs(rows @ relations) > slack).any(axis=1))


def _rank_deficient(s: "LinearSolution") -> Described:
    aliased = s.named(~s.solved.kept)
    rank, n = int(s.moments.p[0]), int(s.moments.n[0])
    cause = (
        f"{counted(n, 'row')} cannot determine more" if rank == n else "they repeat earlier columns"
    )
    message = (
        f"The design has rank {rank} but {counted(len(s.names), 'column')}. There is no "
        f"coefficient for {quoted(aliased)}: {cause}."
    )
    return message, {"aliased": aliased, "rank": rank}


def _collinear(s: "LinearSolution") -> Described:
    columns = s.names[s.mean.intercept :]
    near = [name for name, flag in zip(columns, _nearly_aliased(s)[0], strict=True) if flag]
    return f"{quoted(near)} can hardly be told from earlier columns.", {"columns": near}


def _no_intercept(s: "LinearSolution") -> Described:
    found = numbers(s.moments, "r2", "r2_uncentered")
    found["r2_with_intercept"] = 1 - float(s.solved.fvu_with_constant[0])
    message = (
        "The model has no intercept. R² about the mean is {r2:.4g}; the uncentered R², about zero, "
        "is {r2_uncentered:.4g}. With an intercept R² would be {r2_with_intercept:.4g}."
    )
    return message.format(**found), found


LINEAR_RULES: tuple[Rule["LinearSolution"], ...] = (
    Rule(
        kinds.NOT_CONVERGED,
        lambda s: s.settled is not None and ~s.settled & (s.rows.n > 0),
        lambda _: (
            "The reweighting did not settle: the estimates kept changing.",
            {"advice": _UNSETTLED},
        ),
    ),
    Rule(kinds.RANK_DEFICIENT, lambda s: ~s.solved.kept.all(axis=1) & s.converged, _rank_deficient),
    Rule(kinds.COLLINEAR, lambda s: _nearly_aliased(s).any(axis=1), _collinear),
)
_NO_INTERCEPT: Rule["LinearSolution"] = Rule(
    kinds.NO_INTERCEPT, lambda s: ~s.solved.has_constant & s.converged, _no_intercept
)


@dataclass(eq=False)
class LinearSolution(Solution):
    mean: Design
    shifts: Floats
    scales: Floats
    products: Products  # of the scaled working columns
    solved: Solved

    rules: ClassVar[tuple[Rule[Any], ...]] = (*LINEAR_RULES, _NO_INTERCEPT, *GENERAL_RULES)
    is_linear = True

    @property
    def estimated(self) -> Bools:
        return (
            self.solved.kept if self.settled is None else self.solved.kept & self.settled[:, None]
        )

    @property
    def estimates(self) -> Floats:
        known = self.estimated
        return self.params if everywhere(known) else np.where(known, self.params, np.nan)

    @property
    def coordinates(self) -> Coordinates:
        return Coordinates(self.mean, self.response, self.shifts)

    def group(self, index: int) -> Self:
        one = super().group(index)
        one.mean = self.mean.of_group(index)
        return one

    def symmetric_products(self, group: int) -> Floats:
        upper = np.triu([self.products.high[group], self.products.low[group]])
        return np.asarray(upper + np.triu(upper, 1).transpose(0, 2, 1))

    def undetermined(self, chunk: Chunk) -> Bools:
        found = np.zeros(len(chunk), bool)
        for factor in self.mean.factors:
            if factor.nesting:
                found |= factor.nesting.strangers(factor.column, chunk)
        for group, rows in () if self.solved.kept.all() else self.parts(chunk):
            if self.converged[group] and not self.solved.kept[group].all():
                found[rows] = _undetermined(self, group, chunk.take(rows))
        return found

    @property
    def general_findings(self) -> list[Finding]:
        found = super().general_findings
        advice = "For a trend, save it as plain numbers or ISO dates. C() confirms a factor."
        for factor in self.mean.factors:
            found += similar_labels(factor.column, factor.levels)
            if factor.is_doubtful:
                message = f"{factor.name!r} is a factor with the levels {quoted(factor.levels, 3)}."
                found.append(kinds.READ_AS.found(message, advice=advice, column=factor.name))
        return found

    def predict(self, chunk: Chunk) -> Floats:
        return 0.0 - self.coordinates.combination(
            self.solved.residual, self.solved.residual_low, chunk, False
        )

    def residuals(self, chunk: Chunk) -> Floats:
        return self.coordinates.combination(
            self.solved.residual, self.solved.residual_low, chunk, True
        )

    def q(self, chunk: Chunk, group: int = 0) -> Floats:
        basis = self.solved.basis[group]
        if self.solved.amplification[group] > 1e4:
            # Nearly aliased columns cancel here, so each direction is summed in double-double.
            own = Coordinates(self.mean, self.response, self.shifts[group : group + 1])
            high, low = (
                np.pad(rows, ((0, 0), (0, 1)))[:, None]
                for rows in (basis, self.solved.basis_low[group])
            )
            return np.array(
                [own.combination(*row, chunk, False) for row in zip(high, low, strict=True)]
            ).T
        # A column at a time is contiguous, which suits the few columns and many rows.
        found = basis[:, 1:] @ (self.mean.matrix(chunk) - self.shifts[group, 1:-1, None])
        found += basis[:, :1]
        return np.asarray(found.T)

    def _mean_for(self, rows: Rows) -> Design:
        return self.mean.relearn(rows)

    def nearby(self, chance: np.random.Generator) -> Self:
        size = self.moments.in_units(np.sqrt(self.moments.yy), 1, 0.5)[0] or 1.0
        residual = self.solved.residual.copy()
        residual[0, :-1] += (
            size * chance.uniform(0.2, 0.5, self.solved.basis.shape[1]) @ self.solved.basis[0]
        )
        return replace(self, solved=self.solved._replace(residual=residual))

    def gain_over_null(self) -> tuple[float, bool]:
        t, against_mean = self.moments, bool(self.solved.has_constant[0])
        return (t.ff + (not against_mean) * t.weight * t.mean_f**2)[0], against_mean
