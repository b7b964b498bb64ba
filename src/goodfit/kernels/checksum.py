"""One look at an array: a checksum of its bits, and whether all of them are finite."""

import zlib
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from goodfit.kernels.compiled import InIndices, kernel
from goodfit.kernels.threads import run_tasks

_PIECE = 1 << 19
_EXPONENT_BITS = 0x7FF << 52


class Checksum(NamedTuple):
    value: int
    finite: bool


def checksum_of(values: NDArray[Any]) -> Checksum:
    if values.flags.f_contiguous:
        values = values.T
    step = max(1, _PIECE * len(values) // max(values.size, 1))
    parts: list[Checksum] = []
    run_tasks(
        lambda start: _of_piece(values[start : start + step]),
        range(0, len(values), step),
        lambda _, part: parts.append(part),
    )
    return Checksum(hash(tuple(parts)), all(part.finite for part in parts))


def _of_piece(values: NDArray[Any]) -> Checksum:
    flat = np.ascontiguousarray(values).reshape(-1)
    if flat.dtype == np.float64:
        return Checksum(*_checksum(flat.view(np.int64)))
    if flat.dtype.itemsize == 8 or flat.nbytes % 8 == 0:
        value = _checksum(flat.view(np.int64))[0]
    else:
        value = zlib.crc32(flat.view(np.uint8).data)
    return Checksum(value, flat.dtype.kind != "f" or bool(np.isfinite(flat).all()))


@kernel
def _checksum(bits: InIndices) -> tuple[int, bool]:
    value = largest = 0
    for i in range(len(bits)):
        # Folding the halves lets a change of sign count; the odd factor makes the order count.
        value += (bits[i] ^ (bits[i] >> 32)) * (2 * i + 1)
        largest = max(largest, bits[i] & _EXPONENT_BITS)
    return value, largest != _EXPONENT_BITS
