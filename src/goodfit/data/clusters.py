"""The labels that the rows use, and sums over the clusters of each group."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data import labels as label_columns
from goodfit.data.chunk import Chunk
from goodfit.data.keys import Keys, find_groups
from goodfit.data.labels import Labels
from goodfit.data.rows import Rows
from goodfit.kernels.factorize import factorize
from goodfit.kernels.segments import group_of_rows

# For some of a chunk's rows at a time: those rows, and their values as (series, row).
Series = Callable[[Chunk], Iterable[tuple[slice, Floats]]]


def used_levels(column: str, rows: Rows, check: Callable[[int], None] = lambda _: None) -> Labels:
    """Return each label that the rows use, once and in order. `check` sees their number grow."""

    def distinct(labels: Labels) -> Labels:
        used = np.flatnonzero(np.bincount(labels.indices(), minlength=1)[: len(labels.levels)])
        check(len(used))
        # A declared order keeps its unused levels, so that chunks still agree on it.
        return (
            Labels(used, labels.levels, 0, True) if labels.declared else _each(labels.levels[used])
        )

    def merge(a: Labels, b: Labels) -> Labels:
        return distinct(label_columns.concatenate([a, b]))

    return _each(rows.fold(lambda chunk: distinct(chunk.labels[column]), merge).tidy().levels)


def _each(levels: Any) -> Labels:
    return Labels(np.arange(len(levels)), levels)


def label_keys(column: str, rows: Rows) -> Keys:
    return Keys((column,), (used_levels(column, rows),))


def cluster_sums(rows: Rows, cluster: str, series: Series) -> tuple[Ints, Floats]:
    """Return the group of each cluster, in order, and the sums as (series, cluster)."""
    keys = label_keys(cluster, rows)
    pairs, sums = rows.fold(partial(_fold, keys, series), _added)
    order = np.argsort(pairs)
    return pairs[order] // len(keys), sums[:, order]


def _fold(keys: Keys, series: Series, chunk: Chunk) -> tuple[Ints, Floats]:
    clusters = find_groups(keys, [chunk.labels[keys.names[0]]])
    pairs = group_of_rows(chunk.starts) * len(keys) + clusters
    return _added(*(_added((pairs[rows], values)) for rows, values in series(chunk)))


def _added(*parts: tuple[Ints, Floats]) -> tuple[Ints, Floats]:
    pairs, values = (np.concatenate(arrays, axis=-1) for arrays in zip(*parts, strict=True))
    if len(pairs) == 0:
        return pairs, values
    codes, firsts = factorize(pairs)
    return pairs[firsts], np.array([np.bincount(codes, series) for series in values])
