"""Double-double arithmetic against exact fractions.

Errors are counted in units of u² = 2**-106, the square of the rounding error of one float.
"""

from fractions import Fraction

import numpy as np
import pytest
from primitives import EDGES, assert_identical, on_pairs

from goodfit.kernels.double_double import add_arrays

U2 = Fraction(1, 2**106)
N = 1000


def exact(pair):
    return np.array([Fraction(high) + Fraction(low) for high, low in zip(*pair, strict=True)])


def floats(*values):
    return np.array(values, float), np.zeros(len(values))


@pytest.fixture(scope="module", params=["alike", "far apart", "cancelling"])
def operands(request):
    rng = np.random.default_rng(3)
    highs = rng.normal(size=(2, N))
    if request.param == "far apart":
        highs *= 2.0 ** rng.integers(-70, 70, (2, N)) * 2.0 ** rng.integers(-300, 300, N)
    if request.param == "cancelling":
        highs[1] = -highs[0] + rng.integers(-2, 3, N) * np.spacing(highs[0])
    lows = np.spacing(highs) * rng.uniform(-0.5, 0.5, (2, N))
    return (highs[0], lows[0]), (highs[1], lows[1])


def test_two_sum_is_the_rounded_sum_and_its_exact_error(operands):
    (a, _), (b, _) = operands
    found = on_pairs(*operands)["two_sum"]
    assert_identical(found[0], a + b)
    assert list(exact(found)) == list(exact((a, b)))


def test_two_sum_is_exact_from_subnormals_to_huge_numbers():
    a, b = (grid.ravel() for grid in np.meshgrid(*[EDGES[abs(EDGES) < 1e300]] * 2))
    found = on_pairs(floats(*a), floats(*b))["two_sum"]
    assert_identical(found[0], a + b)
    assert list(exact(found)) == list(exact((a, b)))


def test_add_keeps_106_bits_of_its_operands(operands):
    # Not of the sum: the low parts are added with one rounding, which shows when the rest cancels.
    a, b = map(exact, operands)
    assert max(abs(exact(on_pairs(*operands)["add"]) - (a + b)) / (abs(a) + abs(b))) <= 3 * U2


def test_multiply_keeps_106_bits(operands):
    a, b = map(exact, operands)
    assert max(abs(exact(on_pairs(*operands)["multiply"]) / (a * b) - 1)) <= 6 * U2


def test_a_product_of_two_floats_is_exact(operands):
    a, b = (floats(*high) for high, _ in operands)
    assert list(exact(on_pairs(a, b)["multiply"])) == list(exact(a) * exact(b))


def test_divide_keeps_106_bits(operands):
    a, b = map(exact, operands)
    assert max(abs(exact(on_pairs(*operands)["divide"]) / (a / b) - 1)) <= 15 * U2


@pytest.mark.parametrize("name", ["add", "divide"])
def test_the_high_part_is_the_nearest_float(name, operands):
    found = on_pairs(*operands)[name]
    assert found[0].tolist() == [float(value) for value in exact(found)]


@pytest.mark.parametrize("name", ["two_sum", "add", "multiply"])
def test_lanes_give_the_same_bits_as_floats(name, operands):
    found = on_pairs(*operands)
    assert_identical(found[f"{name}_lanes"], found[name])


def test_arrays_give_the_same_bits_as_kernels(operands):
    assert_identical(add_arrays(*operands), on_pairs(*operands)["add"])


def test_what_is_not_finite_never_becomes_finite():
    found = on_pairs(floats(np.nan, 1, np.inf, -np.inf, np.inf), floats(1, np.nan, 1, np.inf, 0))
    assert [name for name, (high, _) in found.items() if np.isfinite(high).any()] == []


def test_overflow_and_division_by_zero_are_not_finite():
    found = on_pairs(floats(1.7e308, 1, 0), floats(1.7e308, 0, 0))
    assert not np.isfinite(
        [found["add"][0][0], found["multiply"][0][0], *found["divide"][0][1:]]
    ).any()
