"""Dask frames and arrays: partitions are folded on the workers, and only states travel."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, TypeVar

import dask
import dask.array
import dask.dataframe

from goodfit.data.chunk import Chunk, Columns
from goodfit.data.columns import ColumnKind
from goodfit.data.memory import Table
from goodfit.data.source import Source
from goodfit.errors import GoodfitError

State = TypeVar("State")
_MERGED_AT_ONCE = 8


def _apply(columns: Columns, function: Callable[[Chunk], State], partition: Any) -> State:
    wide = tuple(partition) if isinstance(partition, dict) else ()
    return function(next(Table(partition, wide=wide).chunks(columns)))


def _merge_all(merge: Callable[[State, State], State], first: State, *others: State) -> State:
    for other in others:
        first = merge(first, other)
    return first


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
        merge_all = dask.delayed(partial(_merge_all, merge), name="goodfit-merge")
        states = [apply(partition) for partition in self.partitions(columns)]
        # A fixed tree: the answer does not depend on which worker finishes, or dies, first.
        while len(states) > 1:
            steps = range(0, len(states), _MERGED_AT_ONCE)
            states = [merge_all(*states[step : step + _MERGED_AT_ONCE]) for step in steps]
        state: State = states[0].compute()
        return state

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        for partition in self.partitions(columns):
            yield _apply(columns, lambda chunk: chunk, partition.compute())


class DaskFrame(Cluster):
    from_pandas = True

    def __init__(self, frame: Any) -> None:
        self._frame = frame
        self.names = tuple(map(str, frame.columns))

    def kind(self, name: str) -> ColumnKind:
        return Table(self._frame._meta).kind(name)

    def _selected(self, columns: Columns) -> Any:
        return self._frame[[self._frame.columns[self.names.index(n)] for n in columns.names]]

    def partitions(self, columns: Columns) -> list[Any]:
        return list(self._selected(columns).to_delayed())

    def partitioned_by(self, columns: Columns, keys: tuple[str, ...]) -> "DaskFrame":
        return DaskFrame(self._selected(columns).shuffle(on=list(keys), shuffle_method="tasks"))


def _with_known_length(thing: Any) -> Any:
    if hasattr(thing, "to_dask_array"):
        return thing.to_dask_array(lengths=True)
    array = dask.array.asarray(thing)
    return array.copy().compute_chunk_sizes() if math.isnan(array.shape[0]) else array


class DaskArrays(Cluster):
    def __init__(self, arrays: Mapping[str, Any]) -> None:
        arrays = {name: _with_known_length(array) for name, array in arrays.items()}
        lengths = {name: array.shape[0] for name, array in arrays.items()}
        if len(set(lengths.values())) > 1:
            raise GoodfitError(f"The arrays differ in length ({lengths}). Give each every row.")
        rows = max((array.chunks[0] for array in arrays.values()), key=len)
        self.arrays = {n: a.rechunk((rows, *a.shape[1:])) for n, a in arrays.items()}
        self.names = tuple(arrays)

    def kind(self, name: str) -> ColumnKind:
        return Table({name: self.arrays[name]._meta}).kind(name)

    def partitions(self, columns: Columns) -> list[Any]:
        blocks = [self.arrays[name].to_delayed().ravel() for name in columns.names]
        together = zip(*blocks, strict=True)
        return [dask.delayed(dict)(list(zip(columns.names, row, strict=True))) for row in together]

    def partitioned_by(self, columns: Columns, keys: tuple[str, ...]) -> DaskFrame:
        series = [dask.dataframe.from_dask_array(self.arrays[n], columns=n) for n in columns.names]
        return DaskFrame(dask.dataframe.concat(series, axis=1)).partitioned_by(columns, keys)
