"""The rows that an analysis uses, and passes over them.

Every pass sees clean, weighted rows, sorted by group, whether they are held in memory, streamed or
on a cluster. A first pass counts them and finds the groups.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, TypeVar, cast

import numpy as np

from goodfit.arrays import Bools, Floats, Ints
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.cleaning import Selection, no_rows, rows_dropped, screen
from goodfit.data.containers import Array
from goodfit.data.counts import Counts, count_rows, in_groups
from goodfit.data.keys import Keys, find_groups
from goodfit.data.matching import changed, combined, fingerprint, numeric_columns
from goodfit.data.opening import with_arrays
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, quoted
from goodfit.findings import Finding
from goodfit.kernels.checksum import Checksum, checksum_of
from goodfit.kernels.segments import group_of_rows

State = TypeVar("State")
Narrowing = Callable[[Chunk], Chunk]

# A file or lazy frame with more values than this is read again for each pass.
HELD_CELLS = 16_000_000


def read_rows(source: Source | None, selection: Selection, loaded: Chunk | None = None) -> "Rows":
    """`loaded` holds the selection's columns, if they have been read already."""
    if loaded is None:
        assert source is not None
        loaded = source.load(selection.columns, HELD_CELLS)
    rows = _Streamed(source, selection) if loaded is None else _Held(source, selection, loaded)
    rows.require_some()
    return rows


class Rows(ABC):
    source: Source | None  # None once held rows have been pickled
    selection: Selection
    counts: Counts
    from_pandas: bool
    quick: ClassVar[bool]  # whether a pass is so cheap that dozens can be made unasked
    _narrowings: tuple[Narrowing, ...] = ()

    @abstractmethod
    def fold(
        self, function: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        """Return the merged states of all the chunks."""

    @abstractmethod
    def whole_groups(self, function: Callable[[Chunk], State]) -> Iterator[State | int]:
        """Apply a function to chunks of whole groups; yield the numbers of oversized groups."""

    @abstractmethod
    def checked(self) -> "Rows":
        """Return these rows, or raise if the caller has changed them since."""

    @abstractmethod
    def gather(self, need: str = "This needs") -> Chunk:
        """Return all the rows at once, or raise. `need` begins the sentence that says why."""

    @abstractmethod
    def preview(self, most: int) -> Chunk:
        """Return a sample of about `most` rows of each group, or all if that is no more work."""

    @property
    def can_change(self) -> bool:
        """Whether a later pass would read a file again, or the caller's own arrays."""
        return True

    @property
    def keys(self) -> Keys | None:
        return self.counts.keys

    @property
    def n(self) -> Ints:
        return self.counts.n

    @property
    def findings(self) -> list[Finding]:
        counts = self.counts
        sizes = int(counts.dropped.sum()), int(counts.n.sum())
        return [*counts.findings, *rows_dropped(*sizes, counts.gaps, counts.first_dropped)]

    def require_some(self) -> None:
        counts = self.counts
        if not len(counts.examples.rows.ids):
            raise no_rows(int(counts.dropped.sum()), counts.gaps, bool(self.selection.weights))

    def collect(self, function: Callable[[Chunk], State]) -> list[State]:
        """Return the function's value for each chunk."""
        return self.fold(lambda chunk: [function(chunk)], list.__add__)

    def fingerprint(self, columns: Callable[[Chunk], Iterable[Floats]]) -> int:
        """Rows match, in these columns, if their fingerprints are equal."""
        return self.fold(lambda chunk: fingerprint(columns(chunk)), combined)

    def sample(self, most: int) -> Chunk:
        """Return each group's rows, or a seeded sample of about `most` of them, in order."""
        if self.quick and self.n.max() <= most:
            return self.gather()
        parts = self.collect(partial(sampled, most / np.maximum(self.n, 1)))
        return parts[0] if len(parts) == 1 else _joined(parts, len(self.n))

    def _copy(self, kind: type["Rows"] | None = None) -> Any:
        other = object.__new__(kind or type(self))
        other.__dict__.update(self.__dict__)
        return other

    def narrowed(self, narrow: Narrowing, counts: Counts) -> "Rows":
        other: Rows = self._copy()
        other.counts, other._narrowings = counts, (*self._narrowings, narrow)
        return other

    def without_trials(self) -> "Rows":
        """Return the same rows, for a model that counts no successes."""
        other: Rows = self._copy()
        other.selection = replace(self.selection, required=self.selection.complete, trials=None)
        return other

    def holding(self, chunk: Chunk) -> "Rows":
        """Return these rows with a chunk of whole groups in hand, checked already."""
        other: _Held = self._copy(_Held)
        other._chunk, other._borrowed = chunk, []
        return other

    def group(self, index: int) -> "Rows":
        return self.narrowed(partial(_only_group, index), self.counts.group(index))

    def where(self, test: Callable[[Chunk], Bools]) -> "Rows":
        """Return the rows that pass a test, in the same groups."""
        return self.mapped(partial(_only_where, test))

    def mapped(self, change: Narrowing) -> "Rows":
        """Return the rows as a function changes or selects them, chunk by chunk."""
        other = self.narrowed(change, self.counts)
        other.counts = other.fold(self.counts.recount, Counts.merged)
        return other

    def reweighted(self, change: Narrowing) -> "Rows":
        """As `mapped`, for a change that keeps every row. The record of dropped rows stays."""
        other = self.mapped(change)
        other.counts = replace(self.counts, log_weights=other.counts.log_weights)
        return other

    def carrying(self, columns: Columns, arrays: Mapping[str, Any]) -> "Rows":
        """Return the same rows with further columns, which may have gaps or be among `arrays`."""
        if self.selection.columns | columns == self.selection.columns:
            return self
        if self.source is None:
            raise GoodfitError(
                f"A stored result keeps only its own columns, not {quoted(columns.names)}. "
                "Fit the data again."
            )
        selection = replace(self.selection, carried=self.selection.carried | columns)
        wider = read_rows(with_arrays(self.source, arrays), selection)
        for narrow in self._narrowings:
            wider = wider.narrowed(narrow, self.counts)
        own = partial(numeric_columns, selection.complete.values)
        if self.quick and self.checked().fingerprint(own) != wider.fingerprint(own):
            raise changed()
        return wider


class _Held(Rows):
    quick = True

    def __init__(self, source: Source | None, selection: Selection, raw: Chunk) -> None:
        self.source, self.selection = source, selection
        self.from_pandas = source is not None and source.from_pandas
        screened = screen(raw, selection)
        callers = source is not None and source.in_memory
        if callers and screened.checksums is None and screened.kept is None:
            screened.chunk = screened.chunk.copy()
        self.counts, self._chunk = count_rows(screened, selection.by)
        # The caller's own large arrays, with their checksums when they were fitted.
        self._borrowed: list[tuple[Array, Checksum]] = []
        if callers and (known := screened.checksums) is not None and self._chunk.rows is raw.rows:
            self._borrowed += [
                (a, known.get(name) or checksum_of(a)) for name, a in raw.values.items()
            ]
            self._borrowed += [
                (labels.codes, checksum_of(labels.codes)) for labels in raw.labels.values()
            ]
            self.counts.examples = self.counts.firsts.copy()

    @property
    def can_change(self) -> bool:
        return bool(self._borrowed)

    def _is_intact(self) -> bool:
        return all(checksum_of(array) == before for array, before in self._borrowed)

    def __getstate__(self) -> dict[str, Any]:
        # The caller's other columns are no part of a result, and may be nobody else's business.
        borrowed = [] if self._is_intact() else self._borrowed
        return {**self.__dict__, "source": None, "_borrowed": borrowed}

    def checked(self) -> Rows:
        if self._borrowed and not self._is_intact():
            raise changed()
        return self

    def fold(
        self, function: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        return function(self._chunk)

    def whole_groups(self, function: Callable[[Chunk], State]) -> Iterator[State | int]:
        yield function(self._chunk)

    def gather(self, need: str = "") -> Chunk:
        return self._chunk

    def preview(self, most: int) -> Chunk:
        return self._chunk

    def narrowed(self, narrow: Narrowing, counts: Counts) -> Rows:
        other: Any = super().narrowed(narrow, counts)
        other._chunk = narrow(self._chunk)
        return cast(Rows, other)


class _Streamed(Rows):
    source: Source
    quick = False

    def __init__(self, source: Source | None, selection: Selection) -> None:
        assert source is not None
        self.source, self.selection, self.from_pandas = source, selection, source.from_pandas
        self.counts, self._fingerprint = self._count()
        self._all_keys = self.counts.keys

    def _count(self) -> tuple[Counts, int]:
        count = partial(_counted, self.selection, not self.source.vouches_for_rows())
        return self.source.fold(self.selection.columns, count, _merge_counted)

    def checked(self) -> Rows:
        if not self.source.vouches_for_rows() and self._count()[1] != self._fingerprint:
            raise changed()
        return self

    def fold(
        self, function: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        # Not a method, since it travels to a cluster's workers.
        prepared = partial(_prepared, function, self.selection, self._all_keys, self._narrowings)
        return self.source.fold(self.selection.columns, prepared, merge)

    def whole_groups(self, function: Callable[[Chunk], State]) -> Iterator[State | int]:
        if self.source.distributed and len(self.n) > 1:
            shuffled = self._copy()
            shuffled.source = self.source.partitioned_by(self.selection.columns, self.selection.by)
            yield from shuffled.collect(function)
            return
        most = HELD_CELLS // len(self.selection.columns.names)
        small = self.n <= (most if len(self.n) > 1 else 0)
        yield from np.flatnonzero(~small).tolist()
        batches = np.where(small, np.cumsum(self.n * small) // max(most, 1), -1)
        for batch in np.unique(batches[small]):
            parts = self.collect(partial(sampled, (batches == batch).astype(float)))
            yield function(_joined(parts, len(self.n)))

    def gather(self, need: str = "This needs") -> Chunk:
        raise GoodfitError(
            f"{need} the rows in one machine's memory. Load the columns into a data frame first, "
            "or leave out --scheduler."
        )

    def preview(self, most: int) -> Chunk:
        return self.sample(most)


def _counted(selection: Selection, watched: bool, raw: Chunk) -> tuple[Counts, int]:
    counts, chunk = count_rows(screen(raw, selection), selection.by)
    counts.examples = counts.firsts.copy()
    return counts, fingerprint(numeric_columns(selection.complete.values if watched else (), chunk))


def _merge_counted(a: tuple[Counts, int], b: tuple[Counts, int]) -> tuple[Counts, int]:
    return a[0].merged(b[0]), combined(a[1], b[1])


def _prepared(
    function: Callable[[Chunk], State],
    selection: Selection,
    keys: Keys | None,
    narrowings: tuple[Narrowing, ...],
    raw: Chunk,
) -> State:
    chunk = screen(raw, selection).clean
    if keys is not None:
        codes = find_groups(keys, [chunk.labels[name] for name in keys.names])
        if codes.min(initial=0) < 0:
            raise changed()
        chunk = in_groups(chunk, codes, len(keys))
    for narrow in narrowings:
        chunk = narrow(chunk)
    return function(chunk)


def _only_group(index: int, chunk: Chunk) -> Chunk:
    return chunk.take(slice(int(chunk.starts[index]), int(chunk.starts[index + 1])))


def _only_where(test: Callable[[Chunk], Bools], chunk: Chunk) -> Chunk:
    rows = np.flatnonzero(test(chunk))
    return chunk.take(rows, None if chunk.bounds is None else np.searchsorted(rows, chunk.bounds))


def sampled(shares: Any, chunk: Chunk) -> Chunk:
    """Return about these shares of each group's rows; the same ones every time."""
    chance = np.random.default_rng(len(chunk))
    if len(shares) == 1:
        size = min(len(chunk), int(shares[0] * len(chunk) + chance.random()))
        return chunk.take(np.sort(chance.choice(len(chunk), size, replace=False)))
    kept = chance.random(len(chunk)) < shares[group_of_rows(chunk.starts)]
    return _only_where(lambda _: kept, chunk)


def _joined(parts: list[Chunk], groups: int) -> Chunk:
    joined = chunks.concatenate(parts)
    if parts[0].bounds is None:
        return joined
    return in_groups(joined, np.concatenate([group_of_rows(p.starts) for p in parts]), groups)
