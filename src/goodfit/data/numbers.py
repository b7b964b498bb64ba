"""Columns as float64, without losing digits to a large offset.

Numbers that float64 would round, and that cannot stay integers for a gap among them, are held as
pairs: the real part of a complex array is the nearest float, and the imaginary part the remainder.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from goodfit.arrays import Bools, Floats

Array = NDArray[Any]

FLOAT = np.dtype(float)
_EQUAL_WEIGHTS = np.empty(0)
_EPOCH, _DAY = np.datetime64(0, "D"), np.timedelta64(1, "D")


def as_floats(values: Array, origin: float = 0.0) -> Floats:
    """Return values - origin in float64, subtracting first. Dates count days since 1970."""
    if values.dtype is FLOAT and not origin:
        return values
    if values.dtype.kind == "M":
        return np.asarray((values - (_EPOCH + int(origin) * _DAY)) / _DAY)
    if values.dtype.kind == "c":
        return np.asarray((values.real - origin) + values.imag)
    if not origin:
        return np.asarray(values, np.float64)
    if values.dtype.kind not in "iu":
        return np.asarray(values.astype(np.promote_types(values.dtype, float)) - origin, np.float64)
    # In halves, since the difference of two 64-bit integers need not be one.
    high, low = divmod(int(origin), 1 << 32)
    wide = values if values.dtype.itemsize == 8 else values.astype(np.int64)
    return np.asarray(
        ((wide >> 32).astype(float) - high) * 2.0**32 + ((wide & 0xFFFFFFFF) - float(low))
    )


def origin_of(values: Array) -> float:
    """Return what to subtract from values that float64 would round; 0 if it would not."""
    if values.dtype == FLOAT or len(values) == 0 or values.dtype.itemsize < 8:
        return 0.0
    head = as_floats(values[:64])
    head = head if np.isfinite(head).any() else as_floats(values)
    first = head[np.isfinite(head)][:1].sum()
    if values.dtype.kind == "M":
        return float(np.floor(first))
    return float(first) if values.dtype.kind in "fc" or abs(first) >= 2**52 else 0.0


def paired(high: Floats, low: Floats) -> Array:
    """Return high + low, as plain floats if the remainders are nothing beside the spread."""
    finite = high[np.isfinite(high)]
    matters = len(finite) and np.abs(low).max() > 1e-15 * (finite.max() / 2 - finite.min() / 2)
    return high + 1j * low if matters else high


def are_pairs(values: Array) -> bool:
    """Whether a complex array came from `paired`, rather than from the caller."""
    return bool(values.imag.any() and not (abs(values.imag) > 2e-16 * abs(values.real)).any())


def widened(values: Array) -> Array:
    """Return integers in a form that can have gaps, with all their digits."""
    if values.dtype.kind not in "iu" or values.dtype.itemsize < 8:
        return values.astype(np.promote_types(values.dtype, float))
    upper, lower = (values >> 32) * 2.0**32, (values & 0xFFFFFFFF).astype(float)
    high = upper + lower
    return paired(high, (upper - high) + lower)


def joined(arrays: Sequence[Array]) -> Array:
    """Concatenate pieces of a column, of which those with gaps may be of another type."""
    kinds = {array.dtype.kind for array in arrays}
    mixed = len(kinds) > 1 and "M" not in kinds
    return np.concatenate([widened(array) for array in arrays] if mixed else arrays)


def gaps_in(values: Array) -> Bools:
    gaps = np.asarray(values != values)
    return gaps if gaps.ndim == 1 else np.asarray(gaps.any(axis=1))


def is_direct(values: Array) -> bool:
    """Return whether the kernels can read the array as it is."""
    flags = values.flags
    return values.dtype == FLOAT and flags.c_contiguous and flags.aligned


def contiguous(values: Array | None, origin: float = 0.0) -> Floats:
    """Return values - origin as the kernels read them. None, for equal weights, is empty."""
    if values is None:
        return _EQUAL_WEIGHTS
    if origin or values.dtype is not FLOAT:
        values = as_floats(values, origin)
    flags = values.flags
    return values if flags.c_contiguous and flags.aligned else values.copy()
