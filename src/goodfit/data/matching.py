"""Whether two sets of rows are the same."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from goodfit.arrays import Floats
from goodfit.data.chunk import Chunk
from goodfit.data.numbers import as_floats
from goodfit.errors import GoodfitError


class DataChanged(GoodfitError):
    """The rows are no longer those that a result was computed from."""


def changed() -> DataChanged:
    return DataChanged(
        "The data have changed since this result was computed, and large data are not copied. "
        "Compute it again, or pass a copy of the data."
    )


def fingerprint(columns: Iterable[Floats]) -> int:
    """Return the sum of a hash of each row. Neither the rows' order nor their chunks change it."""
    bits: Any = np.zeros(1, np.uint64)
    for values in columns:
        bits = bits + (values + 0.0).view(np.uint64)
        bits = (bits ^ (bits >> 29)) * np.uint64(0x9E3779B97F4A7C15) >> 7
    return int(bits.sum())


def combined(first: int, second: int) -> int:
    """Return the fingerprint of the rows of both."""
    return (first + second) % 2**64


def numeric_columns(names: Iterable[str], chunk: Chunk) -> Iterator[Floats]:
    for name in names:
        values = as_floats(chunk.values[name])
        yield from values.T if values.ndim == 2 else [values]
