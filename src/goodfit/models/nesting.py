"""A factor of which each group has only a few levels, as with plots within sites.

A column for every level would be empty in most groups. So levels that never meet share one.
"""

from dataclasses import dataclass
from functools import partial
from itertools import count

import numpy as np

from goodfit.arrays import Bools, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.labels import python_values, spelling
from goodfit.data.rows import Rows
from goodfit.kernels.factorize import factorize
from goodfit.kernels.segments import group_of_rows


@dataclass(frozen=True, eq=False)
class Nesting:
    levels: tuple[str, ...]
    places: dict[str, int]  # no two levels of one group have the same place
    pairs: Ints  # group * len(levels) + level, for those that occur, in order

    def levels_of(self, group: int) -> dict[int, str]:
        size = len(self.levels)
        start, end = np.searchsorted(self.pairs, [group * size, (group + 1) * size])
        own = (self.levels[level] for level in self.pairs[start:end] % size)
        return {self.places[level]: level for level in own}

    def strangers(self, column: str, chunk: Chunk) -> Bools:
        """Return the rows whose level belongs to another group."""
        return ~np.isin(_pairs(column, self.levels, chunk), self.pairs)


def _pairs(column: str, levels: tuple[str, ...], chunk: Chunk) -> Ints:
    labels, numbers = chunk.labels[column], dict(zip(levels, count()))
    own = [numbers.get(spelling(level), 0) for level in python_values(labels.levels)]
    found: Ints = np.array([*own, 0])[labels.indices()]
    return group_of_rows(chunk.starts) * len(levels) + found


def _distinct_pairs(column: str, levels: tuple[str, ...], chunk: Chunk) -> Ints:
    pairs = _pairs(column, levels, chunk)
    return np.sort(pairs[factorize(pairs)[1]])


def nest(column: str, levels: tuple[str, ...], rows: Rows) -> Nesting | None:
    """Return places for the levels, unless that would not halve the columns."""
    if len(levels) < 4:
        return None
    pairs = rows.fold(partial(_distinct_pairs, column, levels), np.union1d)
    groups, members = np.divmod(pairs, len(levels))
    if 2 * np.bincount(groups).max() > len(levels):
        return None
    order = np.argsort(members, kind="stable")
    homes = np.split(groups[order], np.cumsum(np.bincount(members))[:-1])
    taken, places = [set[int]() for _ in rows.n], {}
    # Each level in turn takes the first place that is free in all of its groups.
    for level, own in zip(levels, homes, strict=True):
        used = set[int]().union(*(taken[group] for group in own))
        places[level] = next(place for place in count() if place not in used)
        for group in own:
            taken[group].add(places[level])
    return Nesting(levels, places, pairs) if 2 * max(places.values()) < len(levels) else None
