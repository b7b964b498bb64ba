"""Rows are folded into sums a block at a time."""

import tracemalloc

import numpy as np
import pytest

import goodfit as gf


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int32])
def test_extra_memory_does_not_grow_with_the_rows(dtype):
    y = (np.arange(6_000_000) % 1000).astype(dtype)
    f = y[::-1].copy()
    gf.score(y, f, threads=2)
    tracemalloc.start()
    gf.score(y, f, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5e6
