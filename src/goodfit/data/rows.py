"""The rows that an analysis uses, and passes over them.

Every pass sees clean, weighted rows, sorted by group, whether they are held in memory, streamed or
on a cluster. A first pass, the survey, counts them and finds the groups.
"""

import copy
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from goodfit import findings as kinds
from goodfit.data import chunk as chunks
from goodfit.data.chunk import Chunk, Columns
from goodfit.data.cleaning import COPIED_CELLS, Request, screen
from goodfit.data.counts import Survey, merge_surveys, survey
from goodfit.data.keys import Keys, find_groups
from goodfit.data.opening import with_arrays
from goodfit.data.source import Source
from goodfit.errors import GoodfitError, counted, quoted
from goodfit.findings import Finding
from goodfit.kernels.checksum import Look, look_at
from goodfit.kernels.compiled import Bools, Ints
from goodfit.kernels.segments import group_of_rows, sort_by_group

State = TypeVar("State")

# A file or lazy frame with more values than this is read again for each pass.
HELD_CELLS = 16_000_000

Narrowing = Callable[[Chunk], Chunk]


@dataclass(frozen=True)
class _Preparation:
    """Turns a raw chunk into what a pass sees. It travels to a cluster's workers."""

    request: Request
    keys: Keys | None
    narrowings: tuple[Narrowing, ...] = ()

    def __call__(self, raw: Chunk) -> Chunk:
        chunk = screen(raw, self.request).clean
        if self.keys is not None:
            codes = find_groups(self.keys, [chunk.labels[name] for name in self.keys.names])
            if codes.min(initial=0) < 0:
                raise changed()
            order, bounds = sort_by_group(codes, len(self.keys))
            chunk = replace(chunk, bounds=bounds) if order is None else chunk.take(order, bounds)
        for narrow in self.narrowings:
            chunk = narrow(chunk)
        return chunk


class _Watch(NamedTuple):
    """The caller's own arrays, and their checksums when they were fitted."""

    chunk: Chunk
    checksums: list[int]

    @classmethod
    def over(cls, chunk: Chunk, known: dict[str, Look]) -> "_Watch":
        values = [known.get(name) or look_at(array) for name, array in chunk.values.items()]
        codes = [look_at(labels.codes) for labels in chunk.labels.values()]
        return cls(chunk, [look.checksum for look in values + codes])

    def intact(self) -> bool:
        return self.checksums == _Watch.over(self.chunk, {}).checksums


class Observations:
    def __init__(
        self, source: Source | None, request: Request, loaded: Chunk | None = None
    ) -> None:
        """`loaded` holds the request's columns, if they have been read already."""
        self.source, self.request = source, request
        self.from_pandas = bool(source and source.from_pandas)
        self._watch: _Watch | None = None
        borrowed = source is not None and source.in_memory
        if loaded is None and source:
            loaded = source.load(request.columns, HELD_CELLS)
        if loaded is None:
            assert source is not None
            self.survey, self._held = self._survey_stream(source), None
        else:
            screened = screen(loaded, request)
            self.survey, self._held = survey(screened, request)
            if borrowed and self._held.cells <= COPIED_CELLS:
                self._held = self._held.copy()
            elif borrowed and self._held.rows is loaded.rows:
                self._watch = _Watch.over(self._held, screened.looks)
        self._fingerprint = self.survey.fingerprint
        self._prepare = _Preparation(request, self.survey.keys)
        self.require_rows()

    def require_rows(self) -> None:
        if not self.survey.n.any():
            weighted = bool(self.request.weights)
            raise no_rows(int(self.survey.dropped.sum()), self.survey.gaps, weighted)

    def _survey_stream(self, source: Source) -> Survey:
        return source.fold(self.request.columns, partial(_survey_raw, self.request), merge_surveys)

    def __copy__(self) -> "Observations":
        # The default goes through __getstate__, which gives up the source.
        other = object.__new__(Observations)
        other.__dict__.update(self.__dict__)
        return other

    def __getstate__(self) -> dict[str, Any]:
        # The caller's other columns are no part of a result, and may be nobody else's business.
        source = self.source if self._held is None else None
        watch = None if self._watch is None or self._watch.intact() else self._watch
        return {**self.__dict__, "source": source, "_watch": watch}

    @property
    def keys(self) -> Keys | None:
        return self.survey.keys

    @property
    def n(self) -> Ints:
        return self.survey.n

    @property
    def held(self) -> Chunk | None:
        return self._held

    def checked(self) -> "Observations":
        """Return these observations, or raise if the caller has changed them since."""
        if self._watch and not self._watch.intact():
            raise changed()
        source = self.source if self._held is None else None
        unwatched = source is not None and not source.vouches_for_rows()
        if source and unwatched and self._survey_stream(source).fingerprint != self._fingerprint:
            raise changed()
        return self

    def fold(
        self, function: Callable[[Chunk], State], merge: Callable[[State, State], State]
    ) -> State:
        if self._held is not None:
            return function(self._held)
        assert self.source is not None
        prepared = partial(_prepared, function, self._prepare)
        return self.source.fold(self.request.columns, prepared, merge)

    def collect(self, function: Callable[[Chunk], State]) -> list[State]:
        """Return the function's value for each chunk."""
        return self.fold(lambda chunk: [function(chunk)], list.__add__)

    def narrowed(self, narrow: Narrowing, narrowed_survey: Survey) -> "Observations":
        other = copy.copy(self)
        other.survey = narrowed_survey
        other._prepare = replace(self._prepare, narrowings=(*self._prepare.narrowings, narrow))
        if self._held is not None:
            other._held = narrow(self._held)
        return other

    def holding(self, chunk: Chunk) -> "Observations":
        """Return these observations with a chunk of whole groups in hand, checked already."""
        other = copy.copy(self)
        other._held, other._watch = chunk, None
        return other

    def group(self, index: int) -> "Observations":
        return self.narrowed(partial(_only_group, index), self.survey.group(index))

    def where(self, test: Callable[[Chunk], Bools]) -> "Observations":
        """Return the rows that pass a test, in the same groups."""
        return self.mapped(partial(_only_where, test))

    def mapped(self, change: Narrowing) -> "Observations":
        """Return the rows as a function changes or selects them, chunk by chunk."""
        other = self.narrowed(change, self.survey)
        other.survey = other.fold(self.survey.recount, merge_surveys)
        return other

    def sample(self, most: int) -> Chunk:
        """Return each group's rows, or a seeded sample of about `most` of them, in order."""
        if self._held is not None and self.n.max() <= most:
            return self._held
        parts = self.collect(partial(sampled, most / np.maximum(self.n, 1)))
        return parts[0] if len(parts) == 1 else _joined(parts, len(self.n))

    def whole_groups(self, function: Callable[[Chunk], State]) -> Iterator[State | int]:
        """Apply a function to chunks of whole groups; yield the numbers of oversized groups."""
        if self._held is not None:
            yield function(self._held)
        elif self.source and self.source.distributed and len(self.n) > 1:
            shuffled = copy.copy(self)
            shuffled.source = self.source.partitioned_by(self.request.columns, self.request.by)
            yield from shuffled.collect(function)
        else:
            most = HELD_CELLS // len(self.request.columns.names)
            small = self.n <= (most if len(self.n) > 1 else 0)
            yield from np.flatnonzero(~small).tolist()
            batches = np.where(small, np.cumsum(self.n * small) // max(most, 1), -1)
            for batch in np.unique(batches[small]):
                parts = self.collect(partial(sampled, (batches == batch).astype(float)))
                yield function(_joined(parts, len(self.n)))

    def carrying(self, columns: Columns, arrays: Mapping[str, Any]) -> "Observations":
        """Return the same rows with further columns, which may have gaps or be among `arrays`."""
        if self.request.columns | columns == self.request.columns:
            return self
        if self.source is None:
            raise GoodfitError(
                f"A stored result keeps only its own columns, not {quoted(columns.names)}. "
                "Fit the data again."
            )
        request = replace(self.request, carried=self.request.carried | columns)
        wider = Observations(with_arrays(self.source, arrays), request)
        for narrow in self._prepare.narrowings:
            wider = wider.narrowed(narrow, self.survey)
        if self._held is not None and not self.checked().same_values(wider):
            raise changed()
        return wider

    def same_values(self, other: "Observations") -> bool:
        mine, theirs = self._held, other.held
        if mine is None or theirs is None:
            return False
        return all(
            np.array_equal(mine.values[name], theirs.values[name])
            for name in self.request.complete.values
        )

    @property
    def findings(self) -> list[Finding]:
        found = list(self.survey.findings)
        if dropped := int(self.survey.dropped.sum()):
            examples = self.survey.first_dropped
            where = f", first {examples.describe(range(len(examples.ids)))}" if examples else ""
            message = (
                f"{counted(dropped, 'row')} of {dropped + int(self.n.sum()):,} left out for a "
                f"missing value in {quoted(self.survey.gaps, last='or')}{where}."
            )
            evidence = {"dropped": dropped, "columns": list(self.survey.gaps)}
            found.append(kinds.ROWS_DROPPED.found(message, **evidence))
        return found


def no_rows(dropped: int, gaps: tuple[str, ...], weighted: bool) -> GoodfitError:
    if dropped:
        return GoodfitError(
            f"No rows are left: all {dropped:,} have a missing value in {quoted(gaps, last='or')}. "
            "Check how the data were read, or leave that column out."
        )
    cause = "or every weight is zero" if weighted else "so nothing can be measured"
    return GoodfitError(f"There are no rows, {cause}. Check the data and any filter on them.")


class DataChanged(GoodfitError):
    """The rows are no longer those that a result was computed from."""


def changed() -> DataChanged:
    return DataChanged(
        "The data have changed since this result was computed, and large data are not copied. "
        "Compute it again, or pass a copy of the data."
    )


def _survey_raw(request: Request, raw: Chunk) -> Survey:
    found, chunk = survey(screen(raw, request), request)
    return found.fingerprinted(chunk)


def _prepared(function: Callable[[Chunk], State], prepare: _Preparation, raw: Chunk) -> State:
    return function(prepare(raw))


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
    order, bounds = sort_by_group(np.concatenate([group_of_rows(p.starts) for p in parts]), groups)
    return replace(joined, bounds=bounds) if order is None else joined.take(order, bounds)
