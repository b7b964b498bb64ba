"""One look at an array: a checksum of its bits, and whether all of them are finite."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from goodfit.kernels.compiled import InIndices, kernel
from goodfit.kernels.threads import run_tasks

_PIECE = 1 << 19
_EXPONENT_BITS = 0x7FF << 52


class Look(NamedTuple):
    checksum: int
    finite: bool


def look_at(values: NDArray[Any]) -> Look:
    if values.flags.f_contiguous:
        values = values.T
    step = max(1, _PIECE * len(values) // max(values.size, 1))
    looks: list[Look] = []
    run_tasks(
        lambda start: _look_at_piece(values[start : start + step]),
        range(0, len(values), step),
        lambda _, look: looks.append(look),
    )
    return Look(hash(tuple(looks)), all(look.finite for look in looks))


def _look_at_piece(values: NDArray[Any]) -> Look:
    flat = np.ascontiguousarray(values).reshape(-1)
    if flat.dtype == np.float64:
        return Look(*_look(flat.view(np.int64)))
    if flat.dtype.itemsize == 8 or flat.nbytes % 8 == 0:
        checksum = _look(flat.view(np.int64))[0]
    else:
        checksum = zlib.crc32(flat.view(np.uint8).data)
    return Look(checksum, flat.dtype.kind != "f" or bool(np.isfinite(flat).all()))


@kernel
def _look(bits: InIndices) -> tuple[int, bool]:
    checksum = largest = 0
    for i in range(len(bits)):
        # Folding the halves lets a change of sign count; the odd factor makes the order count.
        checksum += (bits[i] ^ (bits[i] >> 32)) * (2 * i + 1)
        largest = max(largest, bits[i] & _EXPONENT_BITS)
    return checksum, largest != _EXPONENT_BITS
