"""Columns as float64, without losing digits to a large offset."""

import numpy as np

from goodfit.data.containers import Array
from goodfit.kernels.compiled import Bools, Floats

_EPOCH, _DAY = np.datetime64(0, "D"), np.timedelta64(1, "D")


def as_floats(values: Array, origin: float = 0.0) -> Floats:
    """Return values - origin in float64, subtracting first. Dates count days since 1970."""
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
    if len(values) == 0 or values.dtype.itemsize < 8 or values.dtype == np.float64:
        return 0.0
    head = as_floats(values[:64])
    first = head[np.isfinite(head)][:1].sum()
    if values.dtype.kind == "M":
        return float(np.floor(first))
    return float(first) if values.dtype.kind == "f" or abs(first) >= 2**52 else 0.0


def gaps_in(values: Array) -> Bools:
    gaps = np.asarray(values != values)
    return gaps if gaps.ndim == 1 else np.asarray(gaps.any(axis=1))
