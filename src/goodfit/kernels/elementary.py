"""exp and log on whole lanes, to about one unit in the last place.

They dominate the cost of most curves, and the C library's versions take one number at a time.
"""

import math

import numpy as np

from goodfit.kernels.compiled import inlined
from goodfit.kernels.lanes import (
    Lanes,
    bits_and,
    bits_from_exponent,
    bits_or,
    bits_to_exponent,
    fma,
    lanes_of,
    rint,
    where,
)

_LN2, _LN2_LOW = math.log(2), 2.3190468138462996e-17
# Adding this to a small whole number leaves that number in the lowest bits.
_TWO_52 = 2.0**52
_BIAS = 1023
_FRACTION_BITS = float(np.int64(2**52 - 1).view(np.float64))
_EXP_SERIES = np.array([1 / math.factorial(power) for power in range(2, 14)])
_ATANH_SERIES = np.array([2 / power for power in range(3, 27, 2)])


@inlined
def _polynomial(c: Lanes, x: Lanes) -> Lanes:
    """Evaluate twelve coefficients by Estrin's scheme, whose steps can overlap."""
    x2 = x * x
    x4 = x2 * x2
    first = fma(fma(c[3], x, c[2]), x2, fma(c[1], x, c[0]))
    second = fma(fma(c[7], x, c[6]), x2, fma(c[5], x, c[4]))
    third = fma(fma(c[11], x, c[10]), x2, fma(c[9], x, c[8]))
    return fma(fma(third, x4, second), x4, first)


@inlined
def _power_of_two(whole: Lanes) -> Lanes:
    return bits_to_exponent(whole + (_TWO_52 + _BIAS))


@inlined
def exp(x: Lanes) -> Lanes:
    x = where(x > 710.0, 710.0, where(x < -746.0, -746.0, x))
    doublings = rint(x * (1 / _LN2))
    rest = fma(doublings, -_LN2_LOW, fma(doublings, -_LN2, x))
    near_one = fma(_polynomial(_EXP_SERIES, rest), rest * rest, rest) + 1.0
    # In two steps, so that overflow and underflow happen in the multiplication.
    half = rint(doublings * 0.5)
    return near_one * _power_of_two(half) * _power_of_two(doublings - half)


@inlined
def log(x: Lanes) -> Lanes:
    subnormal = x < 2.0**-1022
    normal = where(subnormal, x * _TWO_52, x)
    exponent = bits_or(bits_from_exponent(normal), _TWO_52) - (_TWO_52 + _BIAS)
    fraction = bits_or(bits_and(normal, _FRACTION_BITS), 1.0)
    halve = fraction > math.sqrt(2.0)
    exponent += where(halve, 1.0, 0.0) - where(subnormal, 52.0, 0.0)
    # log(1 + d) = 2 atanh(s) with s = d/(2 + d), arranged so that d itself is the leading term.
    d = where(halve, fraction * 0.5, fraction) - 1.0
    s = d / (2.0 + d)
    correction = s * fma(s * s, _polynomial(_ATANH_SERIES, s * s), -d)
    result = fma(exponent, _LN2, d + fma(exponent, _LN2_LOW, correction))
    special = where(x == 0.0, -math.inf, where(x < 0.0, lanes_of(math.nan), x))
    return where((x > 0.0) & (x < math.inf), result, special)
