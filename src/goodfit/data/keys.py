"""The keys of groups, and which group each row belongs to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from goodfit.arrays import Ints
from goodfit.data.labels import Labels, concatenate, is_missing, python_values, spelling
from goodfit.frozen import lazy
from goodfit.kernels.factorize import factorize


@dataclass(frozen=True)
class Keys:
    """One row per group, one column per `by` column. A missing label is a key like any other."""

    names: tuple[str, ...]
    columns: tuple[Labels, ...]

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, groups: Any) -> "Keys":
        return Keys(self.names, tuple(column[groups] for column in self.columns))

    @lazy
    def values(self) -> list[Any]:
        """Each group's key: a plain value, or a tuple if there are several columns."""
        columns = [column.to_list() for column in self.columns]
        return columns[0] if len(columns) == 1 else list(zip(*columns, strict=True))

    @lazy
    def _places(self) -> dict[Any, int]:
        return {key: place for place, key in enumerate(self.values)}

    @lazy
    def _places_by_spelling(self) -> dict[Any, int]:
        return {_spelt(key): place for place, key in enumerate(self.values)}

    def place(self, key: Any) -> int | None:
        """Return the group with this key. 7 also finds the "7" of a text file."""
        if isinstance(key, tuple) and len(key) == 1:
            key = key[0]
        place = self._places.get(key)
        return self._places_by_spelling.get(_spelt(key)) if place is None else place

    def describe(self, group: int) -> str:
        parts = zip(self.names, self[[group]].columns, strict=True)
        return ", ".join(f"{name} = {column.to_list()[0]!r}" for name, column in parts)


def _spelt(key: Any) -> Any:
    if isinstance(key, tuple):
        return tuple(map(_spelt, key))
    if getattr(key, "nanosecond", 0):
        key = key.to_datetime64()
    if isinstance(key, np.generic):
        key = python_values(np.array([key]))[0]
    return None if is_missing(key) else spelling(key)


def group_rows(names: tuple[str, ...], columns: Sequence[Labels]) -> tuple[Labels, Keys]:
    """Return each row's group and the keys, of which some may be unused. Cheap, and in no order."""
    if len(columns) == 1:
        (only,) = columns
        every = Labels(np.arange(len(only.levels) + 1), only.levels, 0, only.declared)
        return only, Keys(names, (every,))
    sizes = [len(column.levels) + 1 for column in columns]
    codes, rows = np.zeros(len(columns[0]), np.int64), None
    for column, size in zip(columns, sizes, strict=True):
        codes = codes * size + column.indices()
        if math.prod(sizes) > max(len(codes), 1024):
            codes, rows = factorize(codes)
    if rows is None:
        places = zip(np.unravel_index(np.arange(math.prod(sizes)), sizes), columns, strict=True)
        keys = Keys(names, tuple(Labels(at, of.levels, 0, of.declared) for at, of in places))
    else:
        keys = Keys(names, tuple(column[rows] for column in columns))
    return Labels(codes, np.arange(len(keys))), keys


def unite(parts: Sequence[Keys]) -> tuple[Keys, list[Ints]]:
    """Return all the keys once each, in order, and where each part's keys are among them."""
    pieces = zip(*(part.columns for part in parts), strict=True)
    columns = [concatenate(piece).tidy() for piece in pieces]
    places = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        combined = places * (len(column.levels) + 1) + column.codes
        places = combined if len(columns) == 1 else np.unique(combined, return_inverse=True)[1]
    rows = np.empty(places.max(initial=-1) + 1, np.int64)
    rows[places] = np.arange(len(places))
    keys = Keys(parts[0].names, tuple(column[rows] for column in columns))
    return keys, np.split(places, np.cumsum([len(part) for part in parts[:-1]], dtype=np.int64))


def used_groups(names: tuple[str, ...], columns: Sequence[Labels]) -> tuple[Ints, Keys]:
    """Return each row's group, among the keys that are in use, in order."""
    groups, keys = group_rows(names, columns)
    codes = groups.indices()
    used = np.flatnonzero(np.bincount(codes, minlength=len(keys)))
    ordered, (places,) = unite([keys[used]])
    if np.array_equal(used, places):
        return codes, ordered
    lookup = np.zeros(len(keys), np.int64)
    lookup[used] = places
    return lookup[codes], ordered


def find_groups(known: Keys, columns: Sequence[Labels]) -> Ints:
    """Return each row's group among the `known` keys, or -1."""
    codes, keys = used_groups(known.names, columns)
    united, (of_known, of_keys) = unite([known, keys])
    places = np.full(len(united), -1)
    places[of_known] = np.arange(len(known))
    places = places[of_keys]
    for stranger in np.flatnonzero(places < 0):
        place = known.place(keys.values[stranger])
        places[stranger] = -1 if place is None else place
    return np.asarray(places[codes])
