"""Columns as float64, without losing digits to a large offset."""

import numpy as np

from goodfit.arrays import Bools, Floats
from goodfit.data.containers import Array

FLOAT = np.dtype(float)
_EQUAL_WEIGHTS = np.empty(0)
_EPOCH, _DAY = np.datetime64(0, "D"), np.timedelta64(1, "D")


def as_floats(values: Array, origin: float = 0.0) -> Floats:
    """Return values - origin in float64, subtracting first. Dates count days since 1970."""
    if values.dtype is FLOAT and not origin:
        return values
    if values.dtype.kind == "M":
        return np.asarray((values - (_EPOCH + int(origin) * _DAY)) / _DAY)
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
    first = head[np.isfinite(head)][:1].sum()
    if values.dtype.kind == "M":
        return float(np.floor(first))
    return float(first) if values.dtype.kind == "f" or abs(first) >= 2**52 else 0.0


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
