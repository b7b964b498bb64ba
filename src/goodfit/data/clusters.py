"""Sums over the clusters of each group, as a mergeable state."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.data.keys import Keys, find_groups
from goodfit.data.rows import Observations
from goodfit.kernels.compiled import Floats, Ints
from goodfit.kernels.factorize import factorize
from goodfit.kernels.segments import group_of_rows
from goodfit.models.encodings import used_levels

# For some of a chunk's rows at a time: those rows, and their values as (series, row).
Series = Callable[[Chunk], Iterable[tuple[slice, Floats]]]


def label_keys(column: str, rows: Observations) -> Keys:
    return Keys((column,), (used_levels(column, rows),))


def cluster_sums(rows: Observations, cluster: str, series: Series) -> tuple[Ints, Floats]:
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
