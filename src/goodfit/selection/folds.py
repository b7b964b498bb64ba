"""Which rows are held out together."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.data.chunk import Chunk
from goodfit.data.clusters import label_keys
from goodfit.data.keys import Keys, find_groups
from goodfit.data.rows import Rows
from goodfit.errors import GoodfitError, counted
from goodfit.kernels.segments import group_of_rows

_SAMPLED_TIMES = 1_000_000


@dataclass(frozen=True)
class Folds:
    count: int
    of: Callable[[Chunk], Ints]  # the same answer in every pass
    description: str
    single_rows: bool = False
    forward: bool = False  # a fold is predicted from the earlier ones, and the first not at all

    def trains(self, fold: Ints | int, chunk: Chunk) -> Bools:
        return np.asarray(self.of(chunk) < fold if self.forward else self.of(chunk) != fold)


def each_row(rows: Rows, across_groups: bool = False) -> Folds:
    """Groups that are fitted apart can each give up a row to the same fold."""

    def places(chunk: Chunk) -> Ints:
        firsts = 0 if across_groups else chunk.starts[group_of_rows(chunk.starts)]
        return np.arange(len(chunk)) - firsts

    count = rows.n.sum() if across_groups else rows.n.max()
    return Folds(int(count), places, "Each row was left out in turn", single_rows=True)


def at_random(rows: Rows, count: int, seed: int) -> Folds:
    _check_enough(count, int(rows.n.sum()), "row")
    streamed = not rows.quick

    def deal(chunk: Chunk) -> Ints:
        # Chunks of one length must not all be dealt alike.
        first = repr(chunk.rows[:1].to_array().tolist()) if streamed else ""
        chance = np.random.default_rng([seed, zlib.crc32(first.encode())])
        return np.asarray((chance.permutation(len(chunk)) + chance.integers(count)) % count)

    return Folds(count, deal, f"The rows were dealt into {count:,} random folds (seed {seed})")


def by_label(rows: Rows, name: str, count: int | None, seed: int) -> Folds:
    for chunk in rows.collect(lambda c: c.take(np.flatnonzero(c.labels[name].missing()))):
        if len(chunk):
            raise GoodfitError(
                f"{name!r} is missing at {chunk.rows.describe(range(len(chunk)))}, so it is not "
                "known which rows belong together. Fill it in, or leave those rows out."
            )
    keys = label_keys(name, rows)
    _check_enough(count or 2, len(keys), f"{name!r} label")
    if count is None:
        folds, text = np.arange(len(keys)), f"Each {name!r} was left out in turn"
    else:
        folds = np.random.default_rng(seed).permutation(len(keys)) % count
        text = f"The labels of {name!r} were dealt into {count:,} random folds (seed {seed})"
    return Folds(count or len(keys), partial(_of_labels, keys, folds), text)


def _of_labels(keys: Keys, folds: Ints, chunk: Chunk) -> Ints:
    return folds[find_groups(keys, [chunk.labels[keys.names[0]]])]


def forward(rows: Rows, times: Callable[[Chunk], Floats], name: str, count: int) -> Folds:
    """Cut the order into count + 1 blocks of about equal size. Equal times stay together."""
    known = np.sort(times(rows.preview(_SAMPLED_TIMES)))
    _check_enough(count, len(known) - 1, "later row")
    edges = np.unique(known[-(np.arange(1, count + 1) * len(known) // (count + 1))])
    edges = edges[edges > known[0]]
    if len(edges) == 0:
        raise GoodfitError(f"{name!r} hardly varies, so no rows come later. Name another column.")
    text = (
        f"Along {name!r}, each of {counted(len(edges), 'block')} was predicted from the rows "
        "before it; the earliest block is not scored"
    )
    return Folds(
        len(edges) + 1, lambda c: np.searchsorted(edges, times(c), "right"), text, forward=True
    )


def _check_enough(count: int, available: int, noun: str) -> None:
    if count > available:
        raise GoodfitError(
            f"{counted(count, 'fold')} cannot be made from {counted(available, noun)}. Ask for "
            "fewer folds, or add data."
        )
