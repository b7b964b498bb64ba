"""What a design's columns span: the aliased ones, a constant, and which new rows they determine."""

from typing import TYPE_CHECKING, Any

import numpy as np

from goodfit import findings as kinds
from goodfit.data.chunk import Chunk
from goodfit.errors import counted, quoted
from goodfit.kernels.compiled import Bools
from goodfit.metrics import rules
from goodfit.metrics.rules import Rule

if TYPE_CHECKING:
    from goodfit.solvers.linear.solve import LinearSolution

# About where R calls a column aliased, and where the rounding of float32 data ends up.
_COLLINEAR_AMPLIFICATION = 3e6


def _nearly_aliased(s: "LinearSolution") -> Bools:
    """For each column but the intercept, whether it is kept though hardly any of it is new."""
    if not (s.amplification > _COLLINEAR_AMPLIFICATION).any():
        return np.zeros((len(s), s.basis.shape[1] - 1), bool)
    norms = np.sqrt(np.diagonal(s.products[:, 0], axis1=1, axis2=2)) / s.scales
    amplification = np.einsum("gjk,gk->gj", np.abs(s.basis), norms[:, :-1])
    return np.asarray(amplification[:, 1:] > _COLLINEAR_AMPLIFICATION)


@np.errstate(all="ignore")
def undetermined(s: "LinearSolution", group: int, chunk: Chunk) -> Bools:
    """A row is determined if the aliased columns follow the others in it, as they do in the fit."""
    scales, shifts, constant = s.scales[group, :-1], s.shifts[group, 1:-1], s.has_constant[group]
    basis, products = s.basis[group] / scales, s.symmetric_products(group)[0, :-1, :-1]
    rows = np.column_stack([np.ones(len(chunk)), s.design.matrix(chunk).T - shifts]) * scales
    offsets = np.append(0, shifts + s.design.origins) * scales / scales[0]
    aliased = np.flatnonzero(~basis.any(axis=1))[int(not constant) :]
    columns = np.identity(len(basis))[:, aliased]
    # Without a constant in the span, a column is its working form plus its offset.
    columns[0] += offsets[aliased] * (not constant)
    relations = columns - basis.T @ (basis @ products @ columns)
    sizes = np.abs(rows) + np.sqrt(np.diagonal(products) / products[0, 0]) * scales[0]
    slack = 1e-6 * sizes @ (np.abs(relations) + np.abs(columns))
    slack += 1e-13 * scales[0] * np.abs(offsets) @ np.abs(relations)
    return np.asarray((np.abs(rows @ relations) > slack).any(axis=1))


def _rank_deficient(s: "LinearSolution") -> tuple[str, dict[str, Any]]:
    aliased = s.named(~s.kept)
    rank, n = int(s.totals.p[0]), int(s.totals.n[0])
    cause = (
        f"{counted(n, 'row')} cannot determine more" if rank == n else "they repeat earlier columns"
    )
    message = (
        f"The design has rank {rank} but {counted(len(s.names), 'column')}. There is no "
        f"coefficient for {quoted(aliased)}: {cause}."
    )
    return message, {"aliased": aliased, "rank": rank}


def _collinear(s: "LinearSolution") -> tuple[str, dict[str, Any]]:
    columns = s.names[s.design.intercept :]
    near = [name for name, flag in zip(columns, _nearly_aliased(s)[0], strict=True) if flag]
    return f"{quoted(near)} can hardly be told from earlier columns.", {"columns": near}


def _no_intercept(s: "LinearSolution") -> tuple[str, dict[str, Any]]:
    found = rules.numbers(s.totals, "r2", "r2_uncentered")
    found["r2_with_intercept"] = 1 - float(s.fvu_with_constant[0])
    message = (
        "The model has no intercept. R² about the mean is {r2:.4g}; the uncentered R², about zero, "
        "is {r2_uncentered:.4g}. With an intercept R² would be {r2_with_intercept:.4g}."
    )
    return message.format(**found), found


RULES: tuple[Rule["LinearSolution"], ...] = (
    Rule(kinds.RANK_DEFICIENT, lambda s: ~s.kept.all(axis=1) & s.converged, _rank_deficient),
    Rule(kinds.COLLINEAR, lambda s: _nearly_aliased(s).any(axis=1), _collinear),
    Rule(kinds.NO_INTERCEPT, lambda s: ~s.has_constant & s.converged, _no_intercept),
)
