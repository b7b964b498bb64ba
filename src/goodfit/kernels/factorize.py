"""Whole numbers to group codes."""

import numpy as np

from goodfit.arrays import Ints
from goodfit.kernels.compiled import Indices, InIndices, kernel
from goodfit.kernels.threads import run_tasks

_PIECE = 1 << 20


def extremes(values: Ints) -> tuple[int, int]:
    """Return the least and the greatest value, reading them once."""
    if len(values) < _PIECE:
        return int(values.min()), int(values.max())
    found: list[int] = []
    run_tasks(
        lambda start: _extremes(np.ascontiguousarray(values[start : start + _PIECE], np.int64)),
        range(0, len(values), _PIECE),
        lambda _, pair: found.extend(pair),
    )
    return min(found), max(found)


@kernel
def _extremes(values: InIndices) -> tuple[int, int]:
    least = greatest = values[0]
    for i in range(len(values)):
        least, greatest = min(least, values[i]), max(greatest, values[i])
    return least, greatest


def factorize(values: Ints) -> tuple[Ints, Ints]:
    """Return a code for each value, and for each code the first row that has it."""
    if len(values) < 10_000:
        _, rows, codes = np.unique(values, return_index=True, return_inverse=True)
        return codes, rows
    values = np.ascontiguousarray(values)
    if len(values) > _PIECE and len(_factorize(values[:100_000])[1]) < 30_000:
        return _factorize_in_pieces(values)
    return _factorize(values)


def _factorize_in_pieces(values: Ints) -> tuple[Ints, Ints]:
    """With few distinct values, each thread numbers its own, and the numberings are then joined."""
    codes, starts = np.empty(len(values), np.int64), range(0, len(values), _PIECE)
    firsts: list[Ints] = []
    run_tasks(
        lambda start: _factorize(values[start : start + _PIECE], codes[start : start + _PIECE]),
        starts,
        lambda start, found: firsts.append(found[1] + start),
    )
    rows = np.concatenate(firsts)
    joined, kept = _factorize(values[rows])
    places = np.split(joined, np.cumsum([len(part) for part in firsts[:-1]]))
    run_tasks(
        lambda at: _renumber(codes[starts[at] : starts[at] + _PIECE], places[at]),
        range(1, len(starts)),
    )
    return codes, rows[kept]


@kernel
def _renumber(codes: Indices, places: InIndices) -> None:
    for row in range(len(codes)):
        codes[row] = places[np.uint64(codes[row])]


def _factorize(values: Ints, codes: Ints | None = None) -> tuple[Ints, Ints]:
    codes = np.empty(len(values), np.int64) if codes is None else codes
    rows = np.empty(len(values), np.int64)
    bits, done, count = 13, 0, 0
    while done < len(values):
        # Each slot is a value and its code plus one. A full table is replaced by a larger one.
        slots = np.zeros(2 << bits, np.int64)
        known = values[rows[:count]]
        _number(known, slots, bits, 0, 0, np.empty(count, np.int64), np.empty(count, np.int64))
        done, count = _number(values, slots, bits, done, count, codes, rows)
        bits += 3
    return codes, rows[:count].copy()


@kernel
def _number(
    values: InIndices,
    slots: Indices,
    bits: int,
    start: int,
    count: int,
    codes: Indices,
    rows: Indices,
) -> tuple[int, int]:
    mask = (1 << bits) - 1
    for row in range(start, len(values)):
        value = values[row]
        # Fibonacci hashing: the top bits of the product depend on all bits of the value.
        slot = ((value ^ (value >> 32)) * -7046029254386353131 >> (64 - bits)) & mask
        while slots[2 * slot + 1] and slots[2 * slot] != value:
            slot = (slot + 1) & mask
        if not slots[2 * slot + 1]:
            if 4 * count > mask:
                return row, count
            rows[count] = row
            count += 1
            slots[2 * slot], slots[2 * slot + 1] = value, count
        codes[row] = slots[2 * slot + 1] - 1
    return len(values), count
