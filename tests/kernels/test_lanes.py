"""The SIMD primitives, bit for bit against NumPy and exact fractions."""

import itertools
import math
import os
import subprocess
import sys
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features
from primitives import EDGES, assert_identical, lanewise, padded_register, store_packed

from goodfit.kernels.lanes import WIDTH, total

NUMPY = {
    "add": lambda a, b, c: a + b,
    "subtract": lambda a, b, c: a - b,
    "multiply": lambda a, b, c: a * b,
    "divide": lambda a, b, c: a / b,
    "negate": lambda a, b, c: -a,
    "abs": lambda a, b, c: abs(a),
    "in_place": lambda a, b, c: ((a + b) * c - a) / b,
    "number_on_left": lambda a, b, c: 3 - a,
    "number_on_right": lambda a, b, c: a / 0.3,
    "sqrt": lambda a, b, c: np.sqrt(a),
    "rint": lambda a, b, c: np.rint(a),
    "lanes_of": lambda a, b, c: np.repeat(a[::WIDTH], WIDTH)[: len(a)],
    "larger_magnitude": lambda a, b, c: np.maximum(abs(a), abs(b)),
    "less": lambda a, b, c: a < b,
    "greater": lambda a, b, c: a > b,
    "equal": lambda a, b, c: a == b,
    "unequal": lambda a, b, c: a != b,
    "both": lambda a, b, c: np.where((a < b) & (c > 0), a, b),
    "either": lambda a, b, c: np.where((a < b) | (c > 0), a, b),
}
ON_BITS = {
    "bits_and": lambda a, b: a & b,
    "bits_or": lambda a, b: a | b,
    "bits_to_exponent": lambda a, b: a << 52,
    "bits_from_exponent": lambda a, b: a >> 52,
}


@pytest.fixture(scope="module")
def operands():
    """Every pair of edge cases, then ordinary numbers, then any bits at all."""
    rng = np.random.default_rng(0)
    a, b = np.array(list(itertools.product(EDGES, repeat=2))).T
    any_bits = rng.integers(0, 2**64, (3, 500), dtype=np.uint64).view(float)
    return np.hstack([[a, b, rng.choice(EDGES, len(a))], rng.normal(0, 9, (3, 500)), any_bits])


@pytest.mark.parametrize("name", NUMPY)
def test_each_lane_is_what_numpy_gives(name, operands):
    with np.errstate(all="ignore"):
        assert_identical(getattr(lanewise(*operands), name), NUMPY[name](*operands))


@pytest.mark.parametrize("name", ON_BITS)
def test_operations_on_bits_are_those_of_unsigned_integers(name, operands):
    found = getattr(lanewise(*operands), name).view(np.uint64)
    np.testing.assert_array_equal(found, ON_BITS[name](*operands[:2].view(np.uint64)))


def test_fma_rounds_once():
    def exact(*columns):
        rows = zip(*(map(Fraction, column) for column in columns), strict=True)
        return [float(a * b + c) for a, b, c in rows]

    a, b, c = np.random.default_rng(1).normal(size=(3, 400))
    # Rounding the product first would make these zero.
    c[::2] = -(a * b)[::2]
    found = lanewise(a, b, c)
    assert_identical(found.fma, exact(a, b, c))
    assert_identical(found.fma_with_number, exact(a, [0.1] * 400, c))


@pytest.mark.parametrize(
    ("a", "b", "c", "expected"),
    [
        (1e308, 2, -1e308, 1e308),
        (1e308, 1e308, -math.inf, -math.inf),
        (math.inf, 0, 1, math.nan),
        (1, 1, math.nan, math.nan),
        (5e-324, 0.5, 5e-324, 1e-323),
        (-0.0, 1, -0.0, -0.0),
        (-0.0, 1, 0.0, 0.0),
    ],
)
def test_fma_at_the_edges(a, b, c, expected):
    assert_identical(lanewise([a], [b], [c]).fma, expected)


@pytest.mark.parametrize("padding", [0.0, -0.0, 7.0, math.nan])
def test_lanes_past_the_end_hold_the_padding(padding):
    numbers, out = np.arange(1.0, 4 * WIDTH), np.empty(WIDTH)
    for length in range(2 * WIDTH + 2):
        for start in range(length + WIDTH):
            padded_register(numbers[:length], start, padding, out)
            assert_identical(out, [*numbers[start:length], *[padding] * WIDTH][:WIDTH])


def test_a_store_touches_only_its_own_lanes_at_any_alignment():
    numbers = tuple(np.arange(1.0, 9).tolist())
    for start in range(WIDTH + 1):
        store_packed(numbers, out := np.zeros(20), start)
        assert out.tolist() == [0] * start + [*numbers] + [0] * (12 - start)


def test_total_is_a_pairwise_sum():
    for values in np.random.default_rng(2).normal(size=(200, WIDTH)):
        found, _ = padded_register(values, 0, 0.0, np.empty(WIDTH))
        bound = math.log2(WIDTH) * 2.0**-53 * abs(values).sum()
        assert abs(Fraction(found) - sum(map(Fraction, values))) <= bound


@pytest.mark.parametrize("others", [0.0, -0.0, -1.0, math.inf])
def test_no_lane_is_lost_in_a_total_or_a_largest_magnitude(others):
    for lane, edge in itertools.product(range(WIDTH), EDGES.tolist()):
        values = np.full(WIDTH, others)
        values[lane] = edge
        found, largest = padded_register(values, 0, 0.0, np.empty(WIDTH))
        assert_identical(largest, abs(values).max())
        # With other numbers the sum would depend on the order of its terms.
        if others != -1:
            assert_identical(found, edge + others)


def test_a_primitive_cannot_be_called_from_python():
    with pytest.raises(NotImplementedError, match="only inside kernels"):
        total(np.ones(WIDTH))


@pytest.mark.skipif(WIDTH == 4, reason="the other tests have run on four lanes")
def test_the_primitives_on_four_lanes():
    features = get_host_cpu_features().replace("+avx512", "-avx512").replace("+avx10", "-avx10")
    files = [
        Path(__file__).with_name(f"test_{name}.py")
        for name in ("lanes", "double_double", "elementary")
    ]
    script = "import sys, pytest, goodfit.kernels.lanes as lanes; assert lanes.WIDTH == 4; sys.exit(pytest.main())"
    child = subprocess.run(
        [sys.executable, "-c", script, "-q", "-p", "no:cacheprovider", *files],
        env={
            **os.environ,
            "NUMBA_CPU_FEATURES": features,
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_ADDOPTS": "-p xdist.plugin -n 0",
        },
        capture_output=True,
        text=True,
    )
    assert child.returncode == 0, child.stdout + child.stderr
