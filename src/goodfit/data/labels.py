"""Columns that name categories: the levels of a factor, or the keys of groups."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from goodfit.arrays import Bools, Ints
from goodfit.errors import GoodfitError
from goodfit.kernels.factorize import extremes, factorize

# Sorting more texts than this would take longer than scoring them; they keep their first order.
_MOST_SORTED = 100_000


@dataclass(frozen=True)
class Labels:
    """Row i is levels[codes[i] - first]; the code after the last level means missing.

    Levels may be unused. Dense whole numbers are their own codes, which is what `first` is for.
    """

    codes: NDArray[Any]
    levels: NDArray[Any]
    first: int = 0
    declared: bool = False  # the order of the levels was chosen by the user

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Labels":
        return Labels(self.codes[rows], self.levels, self.first, self.declared)

    def copy(self) -> "Labels":
        return Labels(self.codes.copy(), self.levels, self.first, self.declared)

    def indices(self) -> Ints:
        codes = self.codes.astype(np.int64, copy=False)
        return codes - self.first if self.first else codes

    def missing(self) -> Bools:
        return np.asarray(self.indices() == len(self.levels))

    def to_list(self) -> list[Any]:
        levels = [*python_values(self.levels), None]
        return [levels[index] for index in self.indices().tolist()]

    def tidy(self) -> "Labels":
        """Return the same labels with only the levels in use, in order."""
        indices = self.indices()
        used = np.flatnonzero(np.bincount(indices, minlength=len(self.levels) + 1)[:-1])
        if not self.declared:
            used = used[_order(self.levels[used])]
        places = np.full(len(self.levels) + 1, len(used))
        places[used] = np.arange(len(used))
        return Labels(places[indices], self.levels[used], 0, self.declared)


def python_values(levels: NDArray[Any]) -> list[Any]:
    """Return the levels as Python objects; NumPy would turn nanosecond dates into integers."""
    if levels.dtype.kind in "mM" and np.datetime_data(levels.dtype)[0] == "ns":
        coarser = levels.astype(levels.dtype.str.replace("ns", "us"))
        return list(coarser.tolist() if (coarser == levels).all() else levels)
    return list(levels.tolist())


def spelling(level: Any) -> str:
    """Return a level as text, such that 6, 6.0 and "6" agree."""
    if isinstance(level, float) and level.is_integer():
        return str(int(level))
    return str(level).removesuffix(" 00:00:00")


def _order(levels: NDArray[Any]) -> Ints:
    if levels.dtype != object:
        return np.argsort(levels, kind="stable")
    places = list(range(len(levels)))
    for key in (_as_number, lambda level: level, str) if len(levels) <= _MOST_SORTED else ():
        with suppress(TypeError, ValueError):
            places = sorted(places, key=list(map(key, levels)).__getitem__)
            break
    return np.array(places, np.int64)


def _as_number(level: Any) -> tuple[float, str]:
    """Numbers that were read as text still sort as numbers."""
    return float(level), str(level)


def labels_of_array(values: NDArray[Any]) -> Labels:
    kind = values.dtype.kind
    if len(values) == 0:
        return Labels(np.zeros(0, np.int64), values)
    if kind in "iu" and values.dtype != np.uint64:
        least, greatest = extremes(values)
        if greatest - least <= max(len(values) // 4, 1024):
            return Labels(values, np.arange(least, greatest + 1).astype(values.dtype), least)
    if kind in "iubmM":
        codes, rows = factorize(values.astype(np.int64))
    elif kind == "f":
        # Adding zero turns -0.0 into 0.0.
        codes, rows = factorize(np.add(values, 0.0, dtype=np.float64).view(np.int64))
    else:
        codes, rows = _factorize_objects(values.tolist())
        return without_missing_levels(codes, values[rows].astype(object))
    return without_missing_levels(codes, values[rows])


def _factorize_objects(values: list[Any]) -> tuple[Ints, Ints]:
    first_rows: dict[Any, int] = {}
    try:
        firsts = np.fromiter(map(first_rows.setdefault, values, range(len(values))), np.int64)
    except TypeError as error:
        raise GoodfitError(f"Labels must be text, numbers or dates ({error}).") from None
    rows = np.fromiter(first_rows.values(), np.int64)
    places = np.empty(len(values), np.int64)
    places[rows] = np.arange(len(rows))
    return places[firsts], rows


def is_missing(value: Any) -> bool:
    if isinstance(value, float | np.floating):
        return math.isnan(value)
    return value is None or type(value).__name__ in ("NAType", "NaTType", "MaskedConstant")


def without_missing_levels(codes: Ints, levels: NDArray[Any]) -> Labels:
    """Return labels in which None, NaN and their kin among `levels` count as missing."""
    if levels.dtype == object:
        gaps = np.array([type(v) is not str and is_missing(v) for v in levels.tolist()], bool)
    else:
        gaps = levels != levels
    if not gaps.any():
        return Labels(codes, levels)
    places = np.where(gaps, len(levels) - gaps.sum(), np.cumsum(~gaps) - 1)
    return Labels(places[codes], levels[~gaps])


def _fits_a_float(levels: NDArray[Any]) -> bool:
    kind = levels.dtype.kind
    return kind == "f" or (kind in "iu" and np.abs(levels.astype(float)).max() < 2**53)


def concatenate(parts: Sequence[Labels]) -> Labels:
    if len(parts) == 1:
        return parts[0]
    levels = [part.levels for part in parts if len(part.levels)] or [parts[0].levels]
    if len({a.dtype for a in levels}) > 1 and not all(map(_fits_a_float, levels)):
        levels = [np.array(python_values(array), object) for array in levels]
    shared = labels_of_array(np.concatenate(levels))
    places, start, codes = shared.indices(), 0, []
    for part in parts:
        end = start + len(part.levels)
        codes.append(np.append(places[start:end], len(shared.levels))[part.indices()])
        start = end
    declared = all(part.declared and np.array_equal(part.levels, levels[0]) for part in parts)
    if declared:
        return Labels(np.concatenate([part.indices() for part in parts]), levels[0], 0, True)
    return Labels(np.concatenate(codes), shared.levels)
