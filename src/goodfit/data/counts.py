"""The state of the first pass: the groups, and how many rows each keeps and drops."""

from dataclasses import dataclass, replace

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk, RowNames
from goodfit.data.cleaning import Screened
from goodfit.data.keys import Keys, unite, used_groups
from goodfit.findings import Finding
from goodfit.kernels.segments import group_sums, one_group, sort_by_group

_EXAMPLES, _FIRST = 3, slice(1)
_NONE = np.zeros(0, np.int64)


@dataclass(slots=True)
class Counts:
    keys: Keys | None
    n: Ints
    dropped: Ints
    log_weights: Floats
    examples: Chunk  # begins with the first row of each group that has one
    gaps: tuple[str, ...] = ()
    first_dropped: RowNames | None = None
    findings: tuple[Finding, ...] = ()

    @property
    def firsts(self) -> Chunk:
        if self.keys is None and len(self.examples.rows.ids) > 1:
            self.examples = self.examples.take(_FIRST)
        return self.examples

    def group(self, index: int) -> "Counts":
        one, place = slice(index, index + 1), np.count_nonzero(self.n[:index])
        first = self.firsts.take(slice(place, place + bool(self.n[index])))
        return Counts(None, self.n[one], self.dropped[one], self.log_weights[one], first, self.gaps)

    def recount(self, chunk: Chunk) -> "Counts":
        """Return the counts of some of the rows, which are clean and sorted already."""
        return _count(chunk, self.keys, np.zeros_like(self.dropped))

    def merged(self, other: "Counts") -> "Counts":
        keys, places = None, [np.zeros(1, np.int64)] * 2
        if self.keys is not None and other.keys is not None:
            keys, places = unite([self.keys, other.keys])
        both = np.concatenate(places)

        def added(first: Floats | Ints, second: Floats | Ints) -> Floats:
            return np.bincount(both, np.concatenate([first, second])).astype(float)

        _, earliest = np.unique(both[np.concatenate([self.n, other.n]) > 0], return_index=True)
        return Counts(
            keys,
            added(self.n, other.n).astype(np.int64),
            added(self.dropped, other.dropped).astype(np.int64),
            added(self.log_weights, other.log_weights),
            chunks.concatenate([self.firsts, other.firsts]).take(earliest),
            tuple(dict.fromkeys(self.gaps + other.gaps)),
            self.first_dropped or other.first_dropped,
            self.findings + other.findings,
        )


def _count(chunk: Chunk, keys: Keys | None, dropped: Ints) -> Counts:
    starts = chunk.starts
    if keys is None:
        n, firsts = starts[1:], chunk
    else:
        n = starts[1:] - starts[:-1]
        firsts = chunk.take(starts[:-1][n > 0])
    logs = np.zeros(len(n)) if chunk.weights is None else group_sums(np.log(chunk.weights), starts)
    return Counts(keys, n, dropped, logs, firsts)


def count_rows(screened: Screened, by: tuple[str, ...]) -> tuple[Counts, Chunk]:
    """Return a chunk's counts, and its clean rows sorted by its own groups."""
    raw, chunk, kept = screened.chunk, screened.clean, screened.kept
    missing = _NONE if screened.incomplete is None else np.flatnonzero(screened.incomplete)
    if by:
        codes, keys = used_groups(by, [raw.labels[name] for name in by])
        chunk = in_groups(chunk, codes if kept is None else codes[kept], len(keys))
        counts = _count(chunk, keys, np.bincount(codes[missing], minlength=len(keys)))
    else:
        counts = _count(chunk, None, one_group(len(missing))[1:])
    counts.gaps, counts.findings = screened.gaps, raw.findings
    if len(missing):
        counts.first_dropped = raw.rows[missing[:_EXAMPLES]]
    return counts, chunk


def in_groups(chunk: Chunk, codes: Ints, count: int) -> Chunk:
    order, bounds = sort_by_group(codes, count)
    return replace(chunk, bounds=bounds) if order is None else chunk.take(order, bounds)
