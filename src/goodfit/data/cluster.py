"""Dask frames, arrays and files: partitions are folded on the workers, and only states travel."""

import math
import zlib
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import partial, reduce
from typing import Any, TypeVar

import dask
import dask.array
import dask.dataframe
import numpy as np
import pandas as pd

from goodfit.data.categories import kind_of
from goodfit.data.chunk import Chunk, Columns, concatenate
from goodfit.data.containers import is_number
from goodfit.data.labels import python_values, spelling
from goodfit.data.memory import Table
from goodfit.data.pairing import check_pairing
from goodfit.data.source import Source
from goodfit.data.streams import Files
from goodfit.errors import GoodfitError
from goodfit.io.columns import FIRST_LOOK, ColumnKind
from goodfit.io.kinds import kind_of_text

State = TypeVar("State")
_MERGED_AT_ONCE = 8


def _apply(columns: Columns, function: Callable[[Chunk], State], partition: Any) -> State:
    wide = tuple(partition) if isinstance(partition, dict) else ()
    return function(next(Table(partition, wide=wide).chunks(columns)))


def _merge_all(merge: Callable[[State, State], State], first: State, *others: State) -> State:
    for other in others:
        first = merge(first, other)
    return first


def _merged(states: list[Any], merge: Callable[[State, State], State]) -> State:
    merge_all = dask.delayed(partial(_merge_all, merge), name="goodfit-merge")
    # A fixed tree: the answer does not depend on which worker finishes, or dies, first.
    while len(states) > 1:
        steps = range(0, len(states), _MERGED_AT_ONCE)
        states = [merge_all(*states[step : step + _MERGED_AT_ONCE]) for step in steps]
    state: State = states[0].compute()
    return state


def _kind_of(series: Any) -> ColumnKind:
    """The type is all that Dask knows unasked, and of text or objects it says too little."""
    if series.dtype.kind not in "OU" or series.dtype == "category":
        return kind_of(series._meta)
    first = series.dropna().partitions[0].map_partitions(lambda p: p.head(FIRST_LOOK)).compute()
    if not len(first):
        first = series.dropna().map_partitions(lambda part: part.head(FIRST_LOOK)).compute()
    if not any(isinstance(value, str) for value in first):
        return kind_of(first)
    return kind_of_text(first, lambda: series.value_counts().compute().items())


def _first_word(texts: Any) -> Any:
    texts = texts.dropna()
    return texts[pd.to_numeric(texts.astype(object), errors="coerce").isna()].head(1)


class Cluster(Source):
    distributed = True

    @abstractmethod
    def partitions(self, columns: Columns) -> list[Any]:
        """Return a delayed table for each partition."""

    def fold(
        self,
        columns: Columns,
        function: Callable[[Chunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        apply = dask.delayed(partial(_apply, columns, function), name="goodfit-fold")
        return _merged([apply(partition) for partition in self.partitions(columns)], merge)

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        for partition in self.partitions(columns):
            yield _apply(columns, lambda chunk: chunk, partition.compute())


class DaskFrame(Cluster):
    from_pandas = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.names = tuple(map(str, frame.columns))

    def kind(self, name: str) -> ColumnKind:
        return _kind_of(self._selected(Columns((name,))).iloc[:, 0])

    def _selected(self, columns: Columns) -> Any:
        return self._frame[[self._frame.columns[self.names.index(n)] for n in columns.names]]

    def partitions(self, columns: Columns) -> list[Any]:
        for name in columns.values:
            series = self._selected(Columns((name,))).iloc[:, 0]
            if pd.api.types.is_string_dtype(series.dtype) and series.dtype != object:
                # Name the stray word, wherever it is, rather than some partition's first row.
                words = series.map_partitions(_first_word, meta=series._meta).compute()
                if len(words):
                    Table(words.to_frame(name)).load(Columns((name,)), math.inf)
        return list(self._selected(columns).to_delayed())

    def partitioned_by(self, columns: Columns, keys: tuple[str, ...]) -> "DaskFrame":
        return DaskFrame(self._selected(columns).shuffle(on=list(keys), shuffle_method="tasks"))


def _with_known_length(thing: Any) -> Any:
    if hasattr(thing, "to_dask_array"):
        return thing.to_dask_array(lengths=True)
    array = dask.array.asarray(thing)
    return array.copy().compute_chunk_sizes() if math.isnan(array.shape[0]) else array


def _check_labels(things: Mapping[str, Any]) -> None:
    """Series are held to the rule for pandas. Their labels are fetched only if they differ."""
    indexes = {
        n: t.index for n, t in things.items() if hasattr(t, "to_frame") and hasattr(t, "index")
    }
    if len(indexes) < 2:
        return
    first, *others = (_with_known_length(_hashes(index)) for index in indexes.values())
    if any(first.shape == o.shape and not (first == o).all().compute() for o in others):
        fetched = zip(indexes, dask.compute(*indexes.values()), strict=True)
        check_pairing({repr(name): pd.Series(0, index) for name, index in fetched})


def _hashes(index: Any) -> Any:
    if isinstance(index, pd.Index):
        return pd.util.hash_pandas_object(index).to_numpy()
    return index.map_partitions(pd.util.hash_pandas_object, meta=(None, "uint64"))


class DaskArrays(Cluster):
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        self.arrays = arrays
        _check_labels(arrays)
        arrays = {name: _with_known_length(array) for name, array in arrays.items()}
        lengths = {name: array.shape[0] for name, array in arrays.items()}
        if len(set(lengths.values())) > 1:
            raise GoodfitError(f"The arrays differ in length ({lengths}). Give each every row.")
        rows = max((array.chunks[0] for array in arrays.values()), key=len)
        self._arrays = {n: a.rechunk((rows, *a.shape[1:])) for n, a in arrays.items()}
        self.names = tuple(arrays)

    def kind(self, name: str) -> ColumnKind:
        array = self._arrays[name]
        if array.dtype.kind in "OUT" and array.ndim == 1:
            return _kind_of(dask.dataframe.from_dask_array(array))
        return Table({name: array._meta}).kind(name)

    def partitions(self, columns: Columns) -> list[Any]:
        blocks = [self._arrays[name].to_delayed().ravel() for name in columns.names]
        together = zip(*blocks, strict=True)
        return [dask.delayed(dict)(list(zip(columns.names, row, strict=True))) for row in together]

    def partitioned_by(self, columns: Columns, keys: tuple[str, ...]) -> DaskFrame:
        series = [dask.dataframe.from_dask_array(self._arrays[n], columns=n) for n in columns.names]
        return DaskFrame(dask.dataframe.concat(series, axis=1)).partitioned_by(columns, keys)


class WorkerFiles(Source):
    """Each file is a partition, which a worker reads from the same path with the usual readers.

    With `keys`, the rows are first dealt into as many partitions, each group whole in one.
    """

    distributed = True

    def __init__(self, files: Files, keys: tuple[str, ...] = ()) -> None:
        self._files, self._keys = files, keys
        self.names, self.estimated_rows = files.names, files.estimated_rows

    def kind(self, name: str) -> ColumnKind:
        return self._files.kind(name)

    def vouches_for_rows(self) -> bool:
        return True

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        return self._files.chunks(columns)

    def partitioned_by(self, columns: Columns, keys: tuple[str, ...]) -> "WorkerFiles":
        return WorkerFiles(self._files, keys)

    def fold(
        self,
        columns: Columns,
        function: Callable[[Chunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        files, keys, count = self._files, self._keys, self._files.count

        def folded(index: int) -> State:
            return reduce(merge, map(function, files.chunks_of(index, columns)))

        def dealt(index: int) -> list[Chunk]:
            return _dealt(concatenate(list(files.chunks_of(index, columns))), keys, count)

        def gathered(*parts: Chunk) -> State:
            return function(concatenate(parts))

        if not keys:
            return _merged([dask.delayed(folded)(index) for index in range(count)], merge)
        hands = [dask.delayed(dealt, nout=count)(index) for index in range(count)]
        return _merged([dask.delayed(gathered)(*row) for row in zip(*hands, strict=True)], merge)


def _dealt(chunk: Chunk, keys: tuple[str, ...], count: int) -> list[Chunk]:
    # Not hash(), which differs from one process to the next.
    homes = np.zeros(len(chunk), np.int64)
    for labels in (chunk.labels[key] for key in keys):
        # Equal keys must meet, though one file types them as 7 and another as 7.0.
        plain = (float(v) if is_number(v) else v for v in python_values(labels.levels))
        levels = [zlib.crc32(spelling(level).encode()) for level in plain]
        homes += np.array([*levels, 0])[labels.indices()]
    return [chunk.take(np.flatnonzero(homes % count == home)) for home in range(count)]
