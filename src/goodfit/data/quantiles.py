"""Exact quantiles, also of rows that never fit in memory together."""

from collections.abc import Callable
from operator import add

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.rows import Rows

_DIGIT = 16
_SIGN = np.uint64(1 << 63)


def quantiles(values: Callable[[Chunk], Floats], shares: Floats, rows: Rows) -> Floats:
    """Interpolate between order statistics, as R and NumPy do by default."""
    if rows.quick:
        return np.asarray(np.quantile(values(rows.gather()), shares))
    places = shares * (rows.n.sum() - 1)
    ranks = np.concatenate([np.floor(places), np.ceil(places)]).astype(np.int64)
    # Bits that sort like the numbers are found 16 at a time, by counting.
    prefixes = np.zeros(len(ranks), np.uint64)
    for shift in range(64 - _DIGIT, -1, -_DIGIT):

        def count(chunk: Chunk, shift: int = shift, prefixes: np.ndarray = prefixes) -> np.ndarray:
            bits = np.ascontiguousarray(values(chunk)).view(np.uint64)
            keys = np.where(bits & _SIGN, ~bits, bits | _SIGN) >> shift
            digits = [keys[keys >> _DIGIT == prefix].astype(np.uint16) for prefix in prefixes]
            return np.array([np.bincount(found, minlength=1 << _DIGIT) for found in digits])

        counts = rows.fold(count, add)
        passed = np.cumsum(counts, axis=1) <= ranks[:, None]
        ranks = ranks - (counts * passed).sum(axis=1)
        prefixes = prefixes << _DIGIT | passed.sum(axis=1).astype(np.uint64)
    below, above = (
        np.where(prefixes & _SIGN, prefixes ^ _SIGN, ~prefixes).view(float).reshape(2, -1)
    )
    return np.asarray(below + (above - below) * (places % 1))
