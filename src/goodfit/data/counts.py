"""The state of the first pass: the groups, and how many rows each keeps and drops."""

from dataclasses import dataclass, replace

import numpy as np

from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk, RowNames
from goodfit.data.cleaning import Request, Screened
from goodfit.data.keys import Keys, unite, used_groups
from goodfit.data.numbers import as_floats
from goodfit.findings import Finding
from goodfit.kernels.compiled import Floats, Ints
from goodfit.kernels.segments import group_sums, sort_by_group

_EXAMPLES = 3


@dataclass(frozen=True)
class Survey:
    keys: Keys | None
    n: Ints
    dropped: Ints
    log_weights: Floats
    firsts: Chunk  # the first row of each group that has one
    gaps: tuple[str, ...] = ()
    first_dropped: RowNames | None = None
    findings: tuple[Finding, ...] = ()
    fingerprint: int = 0  # of a stream's values, however they are cut into chunks

    def group(self, index: int) -> "Survey":
        one, place = slice(index, index + 1), np.count_nonzero(self.n[:index])
        first = self.firsts.take(slice(place, place + bool(self.n[index])))
        return Survey(None, self.n[one], self.dropped[one], self.log_weights[one], first, self.gaps)

    def recount(self, chunk: Chunk) -> "Survey":
        """Return the survey of some of the rows, which are clean and sorted already."""
        return _count(chunk, self.keys, np.zeros_like(self.dropped))

    def fingerprinted(self, chunk: Chunk) -> "Survey":
        bits = (as_floats(values).view(np.uint64) for values in chunk.values.values())
        return replace(self, fingerprint=sum(int(b.sum()) for b in bits) % 2**64)


def _count(chunk: Chunk, keys: Keys | None, dropped: Ints) -> Survey:
    starts = chunk.starts
    n = starts[1:] - starts[:-1]
    logs = np.zeros(len(n)) if chunk.weights is None else group_sums(np.log(chunk.weights), starts)
    return Survey(keys, n, dropped, logs, chunk.take(starts[:-1][n > 0]))


def survey(screened: Screened, request: Request) -> tuple[Survey, Chunk]:
    """Return a chunk's survey, and its clean rows sorted by its own groups."""
    raw, incomplete, kept = screened.chunk, screened.incomplete, screened.kept
    missing = np.zeros(0, np.int64) if incomplete is None else np.flatnonzero(incomplete)
    if request.by:
        codes, keys = used_groups(request.by, [raw.labels[name] for name in request.by])
        dropped = np.bincount(codes[missing], minlength=len(keys))
        order, bounds = sort_by_group(codes if kept is None else codes[kept], len(keys))
        chunk = screened.clean
        chunk = replace(chunk, bounds=bounds) if order is None else chunk.take(order, bounds)
        found = _count(chunk, keys, dropped)
    else:
        chunk = screened.clean
        found = _count(chunk, None, np.array([len(missing)]))
    if len(missing) or raw.findings:
        examples = raw.rows[missing[:_EXAMPLES]] if len(missing) else None
        found = replace(found, gaps=screened.gaps, first_dropped=examples, findings=raw.findings)
    return found, chunk


def merge_surveys(a: Survey, b: Survey) -> Survey:
    keys, places = None, [np.zeros(1, np.int64)] * 2
    if a.keys is not None and b.keys is not None:
        keys, places = unite([a.keys, b.keys])
    both = np.concatenate(places)

    def added(first: Floats | Ints, second: Floats | Ints) -> Floats:
        return np.bincount(both, np.concatenate([first, second])).astype(float)

    _, earliest = np.unique(both[np.concatenate([a.n, b.n]) > 0], return_index=True)
    return Survey(
        keys,
        added(a.n, b.n).astype(np.int64),
        added(a.dropped, b.dropped).astype(np.int64),
        added(a.log_weights, b.log_weights),
        chunks.concatenate([a.firsts, b.firsts]).take(earliest),
        tuple(dict.fromkeys(a.gaps + b.gaps)),
        a.first_dropped or b.first_dropped,
        a.findings + b.findings,
        (a.fingerprint + b.fingerprint) % 2**64,
    )
