"""Passes over the rows of a linear model, in its working coordinates.

The working columns are [1, x - shift, y - shift]: the constant first and the response last.
Subtracting a row of the data keeps timestamps and other large offsets from eating the digits.
"""

import math

from goodfit.kernels import double_double as dd
from goodfit.kernels.compiled import (
    InIndices,
    InMatrix,
    InStrided,
    InVector,
    Matrix,
    Stack,
    Vector,
    aligned_zeros,
    inlined,
    inner,
    trusting_kernel,
)
from goodfit.kernels.lanes import (
    WIDTH,
    Lanes,
    fma,
    lanes_of,
    larger_magnitude,
    largest_magnitude,
    load,
    load_padded,
    sqrt,
    store,
    total,
    where,
)
from goodfit.kernels.threads import per_thread

TILE = 4
_SPARE = 8  # keeps the columns of a block from sharing cache sets

Four = tuple[Lanes, Lanes, Lanes, Lanes]


@per_thread
def block_space(columns: int) -> tuple[Matrix, Matrix]:
    """Return scratch space for one block of rows of the working columns, and their remainders."""
    shape = columns + TILE, (512 if columns <= 160 else 256) + _SPARE
    return aligned_zeros(*shape), aligned_zeros(*shape)


@inner
def _fetch(x: InStrided, y: InVector, low: int, count: int, shift: InVector, block: Matrix) -> int:
    """Copy rows into the block, padded to whole lanes with rows that shift to zero."""
    # Row-major input is transposed a few rows at a time, so that memory is read in order.
    step = count if x.strides[1] == x.itemsize else 16
    for first in range(0, count, step):
        last = min(first + step, count)
        for column in range(len(x)):
            source, target = x[column, low + first : low + last], block[column + 1, first:last]
            for i in range(last - first):
                target[i] = source[i]
    padded = (count + WIDTH - 1) // WIDTH * WIDTH
    for i in range(0, count, WIDTH):
        store(block[len(x) + 1], i, load_padded(y[low : low + count], i, 0.0))
    for column in range(1, len(shift)):
        for i in range(count, padded):
            block[column, i] = shift[column]
    return padded


@inner
def _fetch_weights(w: InVector, low: int, count: int, out: Vector) -> None:
    for i in range(0, count, WIDTH):
        store(out, i, load_padded(w[low : low + count], i, 0.0) if len(w) else lanes_of(1.0))
    for i in range(count, count + WIDTH):
        out[i] = 0.0


@trusting_kernel
def fold(
    x: InStrided,
    y: InVector,
    w: InVector,
    starts: InIndices,
    shifts: InMatrix,
    scales: InMatrix,
    exact: bool,
    high: Stack,
    low: Stack,
    largest: Matrix,
    block: Matrix,
    remainders: Matrix,
) -> None:
    """Add each group's weighted cross-products to the upper triangles of high + low.

    `x` has a row per column of the design. `largest` receives each working column's magnitude.
    Blocks are summed in float64, or with 100 bits if `exact`; the totals are double-doubles.
    """
    size = block.shape[1] - _SPARE
    for group in range(len(starts) - 1):
        for first in range(starts[group], starts[group + 1], size):
            count = min(size, starts[group + 1] - first)
            padded = _fetch(x, y, first, count, shifts[group], block)
            _fetch_weights(w, first, count, block[0])
            _weigh(padded, shifts[group], scales[group], exact, block, remainders, largest[group])
            if exact:
                _add_exact_products(block, remainders, padded, high[group], low[group])
            else:
                _add_products(block, padded, high[group], low[group])


@inner
def _weigh(
    rows: int,
    shift: InVector,
    scale: InVector,
    exact: bool,
    block: Matrix,
    remainders: Matrix,
    largest: Vector,
) -> None:
    """Shift and scale the block and multiply it by the roots of the weights in its first column."""
    for i in range(0, rows, WIDTH):
        store(block[0], i, sqrt(load(block[0], i)))
    # The constant comes last, since it holds the roots until then.
    for column in range(len(shift) - 1, -1, -1):
        size = lanes_of(largest[column])
        for i in range(0, rows, WIDTH):
            value = load(block[column], i) if column else lanes_of(1.0)
            factor = load(block[0], i) * scale[column], lanes_of(0.0)
            high, low = dd.multiply(dd.two_sum(value, lanes_of(-shift[column])), factor)
            store(block[column], i, high)
            if exact:
                store(remainders[column], i, low)
            size = larger_magnitude(size, abs(high))
        largest[column] = largest_magnitude(size)


@inlined
def _accumulate(sums: Four, a: Lanes, b: Four) -> Four:
    return (
        fma(a, b[0], sums[0]),
        fma(a, b[1], sums[1]),
        fma(a, b[2], sums[2]),
        fma(a, b[3], sums[3]),
    )


@inlined
def _load_four(block: Matrix, column: int, i: int) -> Four:
    a, b, c, d = block[column], block[column + 1], block[column + 2], block[column + 3]
    return load(a, i), load(b, i), load(c, i), load(d, i)


@inlined
def _deposit(sums: Four, row: int, first: int, high: Matrix, low: Matrix) -> None:
    totals = total(sums[0]), total(sums[1]), total(sums[2]), total(sums[3])
    for column in range(max(first, row), min(first + TILE, len(high))):
        high[row, column], error = dd.two_sum(high[row, column], totals[column - first])
        low[row, column] += error


@inner
def _add_products(block: Matrix, rows: int, high: Matrix, low: Matrix) -> None:
    zero = lanes_of(0.0)
    for j in range(0, len(high), TILE):
        for k in range(j, len(high), TILE):
            first = second = third = fourth = (zero, zero, zero, zero)
            for i in range(0, rows, WIDTH):
                a, b = _load_four(block, j, i), _load_four(block, k, i)
                first, second = _accumulate(first, a[0], b), _accumulate(second, a[1], b)
                third, fourth = _accumulate(third, a[2], b), _accumulate(fourth, a[3], b)
            _deposit(first, j, k, high, low)
            _deposit(second, j + 1, k, high, low)
            _deposit(third, j + 2, k, high, low)
            _deposit(fourth, j + 3, k, high, low)


@inner
def _add_exact_products(
    block: Matrix, remainders: Matrix, rows: int, high: Matrix, low: Matrix
) -> None:
    norms = remainders[:, -1]
    for j in range(len(high)):
        squares = lanes_of(0.0)
        for i in range(0, rows, WIDTH):
            squares = fma(load(block[j], i), load(block[j], i), squares)
        norms[j] = math.sqrt(total(squares))
    for j in range(len(high)):
        for k in range(j, len(high)):
            # No partial sum exceeds the product of the norms. Adding and removing a larger number
            # rounds each product to a common grid, on which they add up without error.
            grid = 4 * norms[j] * norms[k]
            coarse = fine = lanes_of(0.0)
            for i in range(0, rows, WIDTH):
                a, b = load(block[j], i), load(block[k], i)
                rounded = fma(a, b, grid) - grid
                rest = fma(a, load(remainders[k], i), fma(a, b, -rounded))
                coarse += rounded
                fine += fma(load(remainders[j], i), b, rest)
            high[j, k], low[j, k] = dd.add((high[j, k], low[j, k]), (total(coarse), total(fine)))


@trusting_kernel
def combine(
    x: InStrided,
    y: InVector,
    w: InVector,
    starts: InIndices,
    shifts: InMatrix,
    high: InMatrix,
    low: InMatrix,
    out: Vector,
    gradients: Matrix,
    block: Matrix,
) -> None:
    """Put each group's combination high + low of the working columns in `out`, rounded once.

    If there are `gradients`, add the columns' weighted products with the result to them.
    """
    size = block.shape[1] - _SPARE
    columns = shifts.shape[1]
    sums, errors, weighted = block[columns], block[columns + 1], block[columns + 2]
    for group in range(len(starts) - 1):
        for first in range(starts[group], starts[group + 1], size):
            count = min(size, starts[group + 1] - first)
            padded = _fetch(x, y, first, count, shifts[group], block)
            for i in range(0, padded, WIDTH):
                store(sums, i, lanes_of(high[group, 0]))
                store(errors, i, lanes_of(low[group, 0]))
                store(block[0], i, lanes_of(1.0))
            for column in range(1, columns):
                factor = lanes_of(high[group, column]), lanes_of(low[group, column])
                for i in range(0, padded, WIDTH):
                    value = dd.two_sum(load(block[column], i), lanes_of(-shifts[group, column]))
                    product, error = dd.multiply(value, factor)
                    result, carry = dd.two_sum(load(sums, i), product)
                    store(sums, i, result)
                    store(errors, i, load(errors, i) + (error + carry))
                    store(block[column], i, value[0])
            for i in range(count):
                out[first + i] = sums[i] + errors[i]
            if gradients.size:
                _fetch_weights(w, first, count, weighted)
                for i in range(0, padded, WIDTH):
                    weight, result = load(weighted, i), load(sums, i) + load(errors, i)
                    store(weighted, i, where(weight > 0, weight * result, 0.0))
                for column in range(columns):
                    products = lanes_of(0.0)
                    for i in range(0, padded, WIDTH):
                        products = fma(load(block[column], i), load(weighted, i), products)
                    gradients[group, column] += total(products)
