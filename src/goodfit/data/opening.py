"""From whatever was passed as `data` to a source."""

import dataclasses
import math
import os
from collections.abc import Collection, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from goodfit.data.chunk import Chunk, Columns
from goodfit.data.containers import library_of
from goodfit.data.forked import opened_safely
from goodfit.data.memory import Table
from goodfit.data.source import Source
from goodfit.data.streams import Files, Lazy
from goodfit.errors import GoodfitError, unknown
from goodfit.io.columns import ColumnKind
from goodfit.io.options import ReadOptions


@dataclasses.dataclass(frozen=True)
class OnWorkers:
    """A path or glob for the workers of the current Dask client to read."""

    pattern: str


def open_source(
    data: Any, mentioned: Collection[str] = (), read: Mapping[str, Any] | None = None
) -> Source:
    """Return the rows of `data`. The `mentioned` names help to find a file's header."""
    if read and not isinstance(data, str | os.PathLike | OnWorkers):
        refuse_reading(read)
    if type(data) is not dict and isinstance(data, Source):
        return data
    if isinstance(data, Mapping):
        return open_arrays(data)
    if isinstance(data, str | os.PathLike):
        path = os.path.expanduser(os.fspath(data))
        return opened_safely(partial(Files, path, tuple(mentioned), _read_options(read or {})))
    if isinstance(data, OnWorkers):
        from goodfit.data.cluster import WorkerFiles

        path = os.path.expanduser(data.pattern)
        return WorkerFiles(Files(path, tuple(mentioned), _read_options(read or {})))
    library = library_of(data)
    if library == "polars" and hasattr(data, "collect_schema") and hasattr(data, "collect"):
        return opened_safely(partial(Lazy, data))
    if library == "dask" and hasattr(data, "columns"):
        from goodfit.data.cluster import DaskFrame

        return DaskFrame(data)
    if (library and hasattr(data, "columns")) or hasattr(data, "data_vars"):
        return Table(data)
    if isinstance(data, np.ndarray) and data.dtype.names:
        return Table(data)
    if isinstance(data, list) and data and all(isinstance(row, Mapping) for row in data):
        names = dict.fromkeys(name for row in data for name in row)
        return Table({name: [row.get(name) for row in data] for name in names})
    if hasattr(data, "__arrow_c_stream__") and library not in ("pandas", "polars"):
        import polars as pl

        return Table(pl.DataFrame(data))
    raise GoodfitError(
        f"data is {'missing' if data is None else 'a ' + type(data).__name__}, not a table. Pass "
        "a data frame, a mapping from names to columns, or the path of a file."
    )


def open_arrays(arrays: Mapping[str, Any], wide: tuple[str, ...] = ()) -> Source:
    table = Table(arrays, wide=wide)
    if "dask" in table.libraries:
        from goodfit.data.cluster import DaskArrays

        return DaskArrays(arrays)
    return table


def refuse_reading(read: Mapping[str, Any]) -> None:
    if _read_options(read) != ReadOptions():
        raise GoodfitError("read= has options for a file, but the data are not one. Leave it out.")


def _read_options(read: Mapping[str, Any]) -> ReadOptions:
    known = [field.name for field in dataclasses.fields(ReadOptions)]
    for name in read:
        if name not in known:
            raise unknown("reading option", name, known)
    return ReadOptions(**read)


def with_arrays(source: Source, arrays: Mapping[str, Any]) -> Source:
    """Return the source with more columns, given as one value for each of its rows."""
    if not arrays:
        return source
    if isinstance(source, Table):
        return source.with_columns(arrays)
    if hasattr(source, "arrays"):
        return open_arrays({**source.arrays, **arrays})
    if source.distributed:
        raise GoodfitError(f"With a Dask frame, make {next(iter(arrays))} one of its columns.")
    return _Extended(source, Table(arrays))


class _Extended(Source):
    """A file with arrays beside it. They are in memory, so its columns can be too."""

    in_memory = True

    def __init__(self, source: Source, arrays: Table) -> None:
        self._source, self._arrays = source, arrays
        self.names = source.names + arrays.names

    def kind(self, name: str) -> ColumnKind:
        return (self._arrays if name in self._arrays.names else self._source).kind(name)

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        own, other = (
            Columns(*(tuple(n for n in names if n in source.names) for names in columns))
            for source in (self._source, self._arrays)
        )
        chunk = self._source.load(own, math.inf)
        if chunk is None:
            raise GoodfitError("With batches, give weights and groups as columns of each batch.")
        beside = next(self._arrays.chunks(other))
        if len(beside) != len(chunk):
            raise GoodfitError(
                f"The data have {len(chunk):,} rows but {self._arrays.names[0]} has "
                f"{len(beside):,}. Give one value for every row."
            )
        values, labels = {**chunk.values, **beside.values}, {**chunk.labels, **beside.labels}
        yield dataclasses.replace(chunk, values=values, labels=labels)
