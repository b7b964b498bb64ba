"""Sources that are read a batch at a time: files, lazy frames and iterators."""

import glob
import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from goodfit.data.categories import as_labels
from goodfit.data.chunk import Chunk, Columns, RowNames
from goodfit.data.containers import as_array
from goodfit.data.labels import Labels
from goodfit.data.matching import DataChanged
from goodfit.data.memory import Table, not_numbers
from goodfit.data.source import Source
from goodfit.errors import GoodfitError
from goodfit.io.columns import ColumnKind, find_column
from goodfit.io.options import ReadOptions

_BATCH_ROWS = 1 << 19
_MIXER = 0x9E3779B97F4A7C15


class Files(Source):
    """One file, or all that a pattern matches, in the order of their names."""

    def __init__(self, pattern: str, mentioned: Collection[str], options: ReadOptions) -> None:
        from goodfit.io.opening import open_file

        self._paths = [pattern]
        if glob.has_magic(pattern) and not Path(pattern).exists():
            # Excel keeps a lock file, "~$name", beside a workbook that is open.
            found = glob.glob(pattern, recursive=True)
            self._paths = sorted(path for path in found if not Path(path).name.startswith("~$"))
            if not self._paths:
                raise GoodfitError(
                    f"No file matches {pattern!r}. Check the folder and the pattern."
                )
        self._mentioned, self._options = mentioned, options
        self._terms: set[str] = set()
        self._first = open_file(self._paths[0], mentioned, options)
        self._places = [Path(path).absolute() if path != "-" else None for path in self._paths]
        self._stamps = [_stamp(place) for place in self._places]
        self.names = self._first.names
        sizes = [size for size, _ in self._stamps]
        self.estimated_rows = self._first.estimated_rows * max(sum(sizes), 1) // max(sizes[0], 1)

    def kind(self, name: str) -> ColumnKind:
        self._terms.add(name)
        return self._first.kind(name)

    def vouches_for_rows(self) -> bool:
        return True

    @property
    def count(self) -> int:
        return len(self._paths)

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        for index in range(self.count):
            yield from self.chunks_of(index, columns)

    def chunks_of(self, index: int, columns: Columns) -> Iterator[Chunk]:
        """Yield the rows of one of the files."""
        from goodfit.io.opening import open_file

        path, place = self._paths[index], self._places[index]
        if _stamp(place) != self._stamps[index]:
            raise GoodfitError(f"{path!r} has changed since it was first read. Start again.")
        file = open_file(str(place), self._mentioned, self._options) if index else self._first
        try:
            own = {name: find_column(name, file.names) for name in columns.names}
        except GoodfitError as error:
            raise GoodfitError(f"In {path!r}: {error}") from None
        for name in self._terms.intersection(columns.labels) if index else ():
            file.kind(own[name])  # so that it refuses a doubtful label, as the first file does
        values, labels = ([own[name] for name in names] for names in columns)
        for batch in file.batches(values, labels):
            count, ids = len(batch), batch.numbers
            files = None
            if len(self._paths) > 1:
                files = Labels(np.broadcast_to(np.int64(0), count), np.array([path], object))
            numbers = range(ids, ids + count) if isinstance(ids, int) else ids
            rows = RowNames(numbers, file.numbering, files)
            arrays = {name: as_array(batch.values[own[name]]) for name in columns.values}
            for name, array in arrays.items():
                if array.dtype == object:
                    raise not_numbers(name, array, rows)
            named = {name: as_labels(batch.labels[own[name]]) for name in columns.labels}
            yield Chunk(arrays, named, rows, findings=batch.findings)


def _stamp(place: Path | None) -> tuple[int, int]:
    if place is None or not place.is_file():
        return 0, 0
    status = place.stat()
    return status.st_size, status.st_mtime_ns


def _numbered(tables: Iterable[Table], columns: Columns) -> Iterator[Chunk]:
    position = 0
    for table in tables:
        try:
            chunk = next(table.chunks(columns))
        except GoodfitError as error:
            raise GoodfitError(f"In the batch from row {position:,} on: {error}") from None
        yield replace(chunk, rows=RowNames(range(position, position + len(chunk))))
        position += len(chunk)


class Lazy(Source):
    """A polars LazyFrame."""

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self._empty = Table(frame.collect_schema().to_frame())
        self.names = self._empty.names
        self._checksums: dict[tuple[str, ...], int] = {}

    def kind(self, name: str) -> ColumnKind:
        from goodfit.io.columnar import kind_of_lazy_text

        if str(self._frame.collect_schema()[name]) != "String":
            return self._empty.kind(name)
        with _explained():
            return kind_of_lazy_text(self._selected([name]))

    def _selected(self, names: Iterable[str]) -> Any:
        import polars as pl

        # By position, since polars takes a name such as "^a$" for a pattern.
        return self._frame.select(pl.nth([self.names.index(name) for name in names]))

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        with _explained():
            batches = self._selected(columns.names).collect_batches(chunk_size=_BATCH_ROWS)
            yield from _numbered(
                itertools.chain(map(Table, self._watched(batches)), [self._empty]), columns
            )

    def _watched(self, batches: Iterable[Any]) -> Iterator[Any]:
        """A query is run again for each pass, and may give other rows. Their order is free."""
        sums: Counter[tuple[str, ...]] = Counter()
        for batch in batches:
            hashes = [column.hash().to_numpy() for column in batch.get_columns()]
            rows = reduce(lambda row, cell: (row ^ (row >> 29)) * np.uint64(_MIXER) + cell, hashes)
            sums.update(
                {(name,): int(h.sum()) for name, h in zip(batch.columns, hashes, strict=True)}
            )
            sums[("", *batch.columns)] += int(rows.sum())
            yield batch
        if any(self._checksums.setdefault(key, s % 2**64) != s % 2**64 for key, s in sums.items()):
            raise DataChanged(
                "The LazyFrame has changed since it was first read: a file was replaced, or the "
                "query samples without a seed. Seed it, or collect() it first."
            )


@contextmanager
def _explained() -> Iterator[None]:
    from polars.exceptions import PolarsError

    try:
        yield
    except PolarsError as error:
        raise GoodfitError(
            f"The LazyFrame failed: {error}\nCheck its query, and whether its files changed."
        ) from error


class Batches(Source):
    """Tables, or (y, predicted[, weights]) tuples, that can be read only once."""

    def __init__(self, batches: Iterable[Any], roles: tuple[str, ...]) -> None:
        tables = (
            Table(dict(zip(roles, batch, strict=False)) if isinstance(batch, tuple) else batch)
            for batch in batches
        )
        first = next(tables, None)
        if first is None:
            raise GoodfitError("There are no batches, so no rows. Was the iterator already used?")
        self._first, self.names, self.from_pandas = first, first.names, first.from_pandas
        self._tables: Iterator[Table] | None = itertools.chain([first], tables)

    def kind(self, name: str) -> ColumnKind:
        return self._first.kind(name)

    def load(self, columns: Columns, most_cells: float) -> None:
        return None

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        tables, self._tables = self._tables, None
        if tables is None:
            raise GoodfitError(
                "This needs the rows again, but batches can be read only once. "
                "Pass a table, a file or a LazyFrame instead."
            )
        return _numbered(tables, columns)

    def __getstate__(self) -> Mapping[str, Any]:
        return {"names": self.names, "from_pandas": self.from_pandas, "_tables": None}
