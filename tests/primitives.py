"""Run the primitives on NumPy arrays, although they exist only inside kernels.

The kernels here are few, since compiling them takes longer than the tests, and are not cached.
"""

from types import SimpleNamespace

import numba
import numpy as np

from goodfit.kernels import double_double, elementary, lanes
from goodfit.kernels.lanes import WIDTH, load, store

uncached = numba.njit(error_model="numpy", _nrt=False, no_cfunc_wrapper=True)

EDGES = np.array(
    [
        *(0.0, 5e-324, 1e-310, 2.0**-1022, 1e-200, 0.1, 0.5, 1, 1 + 2.0**-52, 1.5, 2.5),
        *(2.0**52 - 0.5, 2.0**53, 1e200, np.finfo(float).max, np.inf, np.nan),
    ]
)
EDGES = np.concatenate([EDGES, -EDGES])


def assert_identical(found, expected):
    """Compare bit for bit, so that zeros differ by their sign. Any NaN matches any other."""
    assert [x.hex() for x in np.ravel(found)] == [float(x).hex() for x in np.ravel(expected)]


def run(kernel, names, *columns):
    """Call a kernel on columns of any length, and name the rows that it writes."""
    n = len(columns[0])
    padded = [np.concatenate([column, np.ones(-n % WIDTH)]) for column in columns]
    out = np.full((len(names), len(padded[0])), np.nan)
    kernel(*padded, out)
    return SimpleNamespace(**dict(zip(names, out[:, :n], strict=True)))


@uncached
def _lanewise(first, second, third, out):
    for i in range(0, len(first), WIDTH):
        a, b, c = load(first, i), load(second, i), load(third, i)
        updated = a
        updated += b
        updated *= c
        updated -= a
        updated /= b
        results = (
            *(a + b, a - b, a * b, a / b, -a, abs(a), updated, 3 - a, a / 0.3),
            *(lanes.sqrt(a), lanes.rint(a), lanes.lanes_of(first[i])),
            *(lanes.fma(a, b, c), lanes.fma(a, 0.1, c), lanes.larger_magnitude(abs(a), abs(b))),
            *(lanes.where(a < b, 1.0, 0.0), lanes.where(a > b, 1.0, 0.0)),
            *(lanes.where(a == b, 1.0, 0.0), lanes.where(a != b, 1.0, 0.0)),
            *(lanes.where((a < b) & (c > 0), a, b), lanes.where((a < b) | (c > 0), a, b)),
            *(lanes.bits_and(a, b), lanes.bits_or(a, b)),
            *(lanes.bits_to_exponent(a), lanes.bits_from_exponent(a)),
        )
        for row, result in enumerate(results):
            store(out[row], i, result)


def lanewise(a, b, c):
    names = """add subtract multiply divide negate abs in_place number_on_left number_on_right
        sqrt rint lanes_of fma fma_with_number larger_magnitude less greater equal unequal both either
        bits_and bits_or bits_to_exponent bits_from_exponent"""
    return run(_lanewise, names.split(), a, b, c)


@uncached
def padded_register(values, start, padding, out):
    """Copy one register to `out`, and return its total and its largest magnitude."""
    lanes.prefetch(values, start + 10**9)
    register = lanes.load_padded(values, start, padding)
    store(out, 0, register)
    return lanes.total(register), lanes.largest_magnitude(abs(register))


@uncached
def store_packed(numbers, out, start):
    for place, register in enumerate(lanes.pack(numbers)):
        store(out, start + place * WIDTH, register)


@uncached
def _pairs(a_high, a_low, b_high, b_low, out):
    for i in range(0, len(a_high), WIDTH):
        a, b = (load(a_high, i), load(a_low, i)), (load(b_high, i), load(b_low, i))
        results = (
            double_double.two_sum(a[0], b[0]),
            double_double.add(a, b),
            double_double.multiply(a, b),
        )
        for row, (high, low) in enumerate(results):
            store(out[2 * row], i, high)
            store(out[2 * row + 1], i, low)
    for i in range(len(a_high)):
        x, y = (a_high[i], a_low[i]), (b_high[i], b_low[i])
        out[6, i], out[7, i] = double_double.two_sum(x[0], y[0])
        out[8, i], out[9, i] = double_double.add(x, y)
        out[10, i], out[11, i] = double_double.multiply(x, y)
        out[12, i], out[13, i] = double_double.divide(x, y)


def on_pairs(a, b):
    """Return the (high, low) of each double-double operation, on lanes and on single floats."""
    names = "two_sum_lanes add_lanes multiply_lanes two_sum add multiply divide".split()
    rows = vars(run(_pairs, [f"{name}_{part}" for name in names for part in "hl"], *a, *b))
    return {name: (rows[f"{name}_h"], rows[f"{name}_l"]) for name in names}


@uncached
def _elementary(x, out):
    for i in range(0, len(x), WIDTH):
        store(out[0], i, elementary.exp(load(x, i)))
        store(out[1], i, elementary.log(load(x, i)))


def exp_and_log(x):
    return run(_elementary, ["exp", "log"], x)
