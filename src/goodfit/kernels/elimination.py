"""Least squares from the cross-products of the working columns, in double-double arithmetic.

A square-root-free Cholesky factorisation orthogonalises the columns in order. Row j of `basis`
says which combination of the working columns is left of column j, so the last row, the
response's, is the residual.
"""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from goodfit.arrays import Bools
from goodfit.kernels import double_double as dd
from goodfit.kernels.compiled import (
    InMatrix,
    InVector,
    Matrix,
    Stack,
    Vector,
    array_type,
    inlined,
    inner,
    trusting_kernel,
)
from goodfit.kernels.threads import per_thread

# A column is aliased when what is left of it could be rounding: of the stored values themselves,
# or of a sum that was worked out elsewhere and saved with 15 digits.
_STORED, _SAVED = 3e-16, 5e-14


class Solved(NamedTuple):
    """One entry per group. Only `basis` and `residual` are in working coordinates."""

    params: Matrix  # 0 where aliased
    covariance_factor: Stack  # F, such that FᵀF is the inverse of XᵀWX
    basis: Stack  # a row per orthonormal direction of the design; zero rows otherwise
    basis_low: Stack
    residual: Matrix  # the combination that gives the residuals
    residual_low: Matrix
    gains: Matrix  # the sum of squares that each working column removes, then the rest; scaled
    kept: Annotated[Bools, array_type(bool, 2)]  # by column of the design
    has_constant: Annotated[Bools, array_type(bool)]
    rank: Vector
    fvu_with_constant: Vector
    amplification: Vector  # how much the cancellation magnifies relative errors in a column

    @classmethod
    def empty(cls, groups: int, columns: int, params: int) -> "Solved":
        zeros, square, row = np.zeros, (groups, columns - 1, columns - 1), (groups, columns)
        return cls(
            zeros((groups, params)),
            zeros((groups, columns - 1, params)),
            zeros(square),
            zeros(square),
            zeros(row),
            zeros(row),
            zeros(row),
            zeros((groups, params), bool),
            zeros(groups, bool),
            zeros(groups),
            zeros(groups),
            zeros(groups),
        )

    def of_groups(self, groups: slice) -> "Solved":
        return Solved._make(array[groups] for array in self)


class Work(NamedTuple):
    products: Matrix
    products_low: Matrix
    basis: Matrix
    basis_low: Matrix
    offset: Vector  # what was subtracted from each column, as a multiple of the constant
    offset_low: Vector
    shift: Vector  # the part of it that was subtracted from rounded values
    constant: Vector  # the combination of the design's columns that equals the constant
    constant_low: Vector
    norms: Vector
    noise: Vector
    pivots: Vector  # squared length of what is left of each column; 0 if aliased


def new_work(columns: int) -> Work:
    return Work(*np.empty((4, columns, columns)), *np.empty((8, columns)))


workspace = per_thread(new_work)


@trusting_kernel
def solve(
    high: Stack,
    low: Stack,
    shifts: InMatrix,
    origins: InVector,
    scales: InMatrix,
    largest: Matrix,
    out: Solved,
    work: Work,
) -> bool:
    """Solve each group. The design has an intercept if `out` has room for one.

    Any `largest` magnitudes of the columns are raised to those of their shifts. Return whether
    they are all so near 1 that their products were safe.
    """
    safe = True
    for group in range(len(largest)):
        for k in range(largest.shape[1]):
            size = largest[group, k] = max(
                largest[group, k], abs(shifts[group, k]) * largest[group, 0]
            )
            safe &= (size == 0) | ((size > 1e-60) & (size < 1e60))
    # A literal argument would make Numba compile the function once more, hence np.int64.
    columns = len(origins)
    intercept = out.params.shape[1] == columns - 1
    for group in range(len(high)):
        scale = scales[group]
        for k in range(columns):
            offset, unit = dd.two_sum(shifts[group, k], origins[k]), scale[k] / scale[0]
            work.offset[k], work.offset_low[k] = offset[0] * unit, offset[1] * unit
            work.shift[k] = shifts[group, k] * unit
        _begin(high[group], low[group], work)
        tss = high[group, -1, -1] - high[group, 0, -1] ** 2 / high[group, 0, 0]
        out.amplification[group] = _eliminate(np.int64(0), work)
        out.fvu_with_constant[group] = work.pivots[-1] / tss
        stand_in = 0 if intercept else _find_constant(work)
        out.has_constant[group] = stand_in >= 0
        if stand_in < 0:
            _begin(high[group], low[group], work)
            _remove_offsets(work)
            out.amplification[group] = max(out.amplification[group], _eliminate(np.int64(1), work))
        first = 0 if intercept else 1
        for j in range(columns - 1):
            if work.pivots[j]:
                unit = 1 / math.sqrt(work.pivots[j])
                _in_design_terms(j, first, unit, 1.0, scale, work, out.covariance_factor[group, j])
                out.gains[group, j] = (work.products[j, -1] * unit) ** 2
                for k in range(j + 1):
                    entry = work.basis[j, k], work.basis_low[j, k]
                    entry = dd.multiply(entry, (unit * scale[k], 0.0))
                    out.basis[group, j, k], out.basis_low[group, j, k] = entry
            if j >= first:
                out.kept[group, j - first] = work.pivots[j] > 0 or (j == stand_in > 0)
                out.rank[group] += out.kept[group, j - first]
        out.gains[group, -1] = work.pivots[-1]
        _in_design_terms(columns - 1, first, -1.0, scale[-1], scale, work, out.params[group])
        for k in range(columns):
            out.residual[group, k] = work.basis[-1, k] * (scale[k] / scale[-1])
            out.residual_low[group, k] = work.basis_low[-1, k] * (scale[k] / scale[-1])
    return safe


@inner
def _begin(high: Matrix, low: Matrix, work: Work) -> None:
    for j in range(len(high)):
        for k in range(len(high)):
            work.products[j, k], work.products_low[j, k] = dd.two_sum(high[j, k], low[j, k])
            work.basis[j, k], work.basis_low[j, k] = j == k, 0.0
        work.constant[j], work.constant_low[j] = j == 0, 0.0
        # The spread about the mean, not about the shift, which is an arbitrary row.
        spread = math.sqrt(max(high[j, j] - high[0, j] * (high[0, j] / high[0, 0]), 0.0))
        size = abs(work.shift[j] + high[0, j] / high[0, 0]) * math.sqrt(high[0, 0])
        work.noise[j] = _SAVED * spread + _STORED * size if j else 0.0


@inlined
def _add_multiple(
    factor: dd.Pair, source: Vector, source_low: Vector, target: Vector, target_low: Vector
) -> None:
    for k in range(len(target)):
        product = dd.multiply(factor, (source[k], source_low[k]))
        target[k], target_low[k] = dd.add((target[k], target_low[k]), product)


@inlined
def _add_row(factor: dd.Pair, j: Any, i: int, work: Work) -> None:
    """Add a multiple of row j of the products to the upper part of row i, and so for the basis."""
    a, low, basis, basis_low = work.products, work.products_low, work.basis, work.basis_low
    _add_multiple(factor, a[j, i:], low[j, i:], a[i, i:], low[i, i:])
    _add_multiple(factor, basis[j], basis_low[j], basis[i, : j + 1], basis_low[i, : j + 1])


@inner
def _eliminate(first: Any, work: Work) -> float:
    """Orthogonalise the columns from `first` on. Return the worst amplification."""
    columns = len(work.pivots)
    for j in range(columns):
        work.norms[j], work.pivots[j] = math.sqrt(work.products[j, j]), 0.0
    worst = 1.0
    for j in range(first, columns):
        noise = size = 0.0
        for k in range(first, j + 1):
            noise += abs(work.basis[j, k]) * work.noise[k]
            size += abs(work.basis[j, k]) * work.norms[k]
        pivot = work.products[j, j], work.products_low[j, j]
        left = math.sqrt(max(pivot[0], 0.0))
        if j == columns - 1:
            work.pivots[j] = left * left
            # The residuals get a pass of their own, so only a nearly exact fit needs more digits.
            return max(worst, size / left / 100) if size else worst
        if size:
            worst = max(worst, size / left)
        if left > max(noise, 1e-14 * size):
            work.pivots[j] = pivot[0]
            for i in range(j + 1, columns):
                minus = -work.products[j, i], -work.products_low[j, i]
                _add_row(dd.divide(minus, pivot), j, i, work)
    return worst


@inlined
def _constant_part(j: int, work: Work) -> dd.Pair:
    """Return the multiple of the constant in row j of the basis, once the offsets are put back."""
    part = work.basis[j, 0], work.basis_low[j, 0]
    for k in range(1, j + 1):
        minus_offset = -work.offset[k], -work.offset_low[k]
        part = dd.add(part, dd.multiply((work.basis[j, k], work.basis_low[j, k]), minus_offset))
    return part


@inner
def _find_constant(work: Work) -> int:
    """Return the first column that completes a constant, or -1, and record the combination."""
    for j in range(1, len(work.pivots) - 1):
        if work.pivots[j] == 0:
            part, noise = _constant_part(j, work), 0.0
            for k in range(1, j + 1):
                noise += abs(work.basis[j, k]) * work.noise[k]
            if abs(part[0]) * work.norms[0] > 100 * noise:
                for k in range(1, j + 1):
                    minus = -work.basis[j, k], -work.basis_low[j, k]
                    work.constant[k], work.constant_low[k] = dd.divide(minus, part)
                return j
    return -1


@inner
def _remove_offsets(work: Work) -> None:
    """Turn the products into those of the unshifted columns, for a model with no constant."""
    a, low = work.products, work.products_low
    for k in range(len(a) - 1, 0, -1):
        offset = work.offset[k], work.offset_low[k]
        total = a[0, k], low[0, k]
        a[0, k], low[0, k] = dd.add(total, dd.multiply(offset, (a[0, 0], low[0, 0])))
        _add_row(offset, np.int64(0), k, work)
        _add_multiple(total, work.offset[k:], work.offset_low[k:], a[k, k:], low[k, k:])


@inner
def _in_design_terms(
    j: int, first: int, unit: float, divisor: float, scale: InVector, work: Work, out: Vector
) -> None:
    """Write row j of the basis as a combination of the design's own, unshifted columns."""
    part = _constant_part(j, work)
    for k in range(first, len(scale) - 1):
        own = (work.basis[j, k], work.basis_low[j, k]) if k else (0.0, 0.0)
        value = dd.add(own, dd.multiply(part, (work.constant[k], work.constant_low[k])))
        out[k - first] = value[0] * unit * (scale[k] / divisor) + 0.0  # never -0.0
