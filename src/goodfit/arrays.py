"""Types of arrays; and `where`, `any` and `all` of flags, without NumPy's microsecond a call."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, otherwise)
    return chosen if condition else otherwise


def anywhere(flags: Any) -> bool:
    return 1 in flags.tobytes() if isinstance(flags, np.ndarray) else bool(flags)


def everywhere(flags: Bools | np.bool_) -> bool:
    return 0 not in flags.tobytes()


def lengths(vectors: Floats, axis: int) -> Floats:
    """Return Euclidean lengths, also where the squares would overflow or underflow."""
    if vectors.size < 200:
        return np.hypot.reduce(vectors, axis)  # type: ignore[no-any-return]
    with np.errstate(all="ignore"):
        along = np.moveaxis(vectors, axis, -1)  # einsum is far quicker than sum over a short axis
        found = np.sqrt(np.einsum("...i,...i->...", along, along))
        if not (found.min() > 1e-140 and found.max() < 1e140):
            found = np.hypot.reduce(vectors, axis)
    return np.asarray(found)


@lru_cache(maxsize=64)
def _shared(shape: tuple[int, ...], value: float) -> Floats:
    array = np.full(shape, value, float)
    array.flags.writeable = False
    return array


def filled(shape: tuple[int, ...], value: float) -> Floats:
    """Return an array of one value, which must not be written to. Those of one group are shared."""
    return _shared(shape, value) if shape[0] == 1 else np.full(shape, value, float)


def read_only(column: Any) -> Any:
    if isinstance(column, np.ndarray) and column.flags.writeable:
        column = column.view()
        column.flags.writeable = False
    return column
