"""Numbers of about 106 bits, held as the unevaluated sum (high, low) of two floats or lanes.

The algorithms are those of Dekker (1971), with Knuth's two-sum.
"""

from typing import Any, TypeAlias

from goodfit.kernels.compiled import inlined
from goodfit.kernels.lanes import fma

Pair: TypeAlias = tuple[Any, Any]


@inlined
def two_sum(a: Any, b: Any) -> Pair:
    """Return a + b exactly."""
    high = a + b
    part = high - a
    return high, (a - (high - part)) + (b - part)


@inlined
def add(a: Pair, b: Pair) -> Pair:
    high, low = two_sum(a[0], b[0])
    return two_sum(high, low + (a[1] + b[1]))


@inlined
def multiply(a: Pair, b: Pair) -> Pair:
    high = a[0] * b[0]
    return high, fma(a[1], b[0], fma(a[0], b[1], fma(a[0], b[0], -high)))


@inlined
def divide(a: Pair, b: Pair) -> Pair:
    first = a[0] / b[0]
    remainder = add(a, multiply((-first, 0.0), b))
    return two_sum(first, remainder[0] / b[0])


def add_arrays(a: Pair, b: Pair) -> Pair:
    """`add`, outside kernels and on whole NumPy arrays."""
    exact_sum = two_sum.py_func  # type: ignore[attr-defined]
    high, low = exact_sum(a[0], b[0])
    return exact_sum(high, low + (a[1] + b[1]))  # type: ignore[no-any-return]
