"""A source of rows: a pass over it folds each chunk into a state, and merges the states."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import reduce
from typing import TypeVar

from goodfit.data.chunk import Chunk, Columns, concatenate
from goodfit.io.columns import ColumnKind, find_column
from goodfit.progress import tracked

State = TypeVar("State")


class Source(ABC):
    names: tuple[str, ...]
    from_pandas = False
    in_memory = False
    distributed = False
    estimated_rows: int | None = None

    @abstractmethod
    def kind(self, name: str) -> ColumnKind: ...

    @abstractmethod
    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        """Yield at least one chunk, in the order of the rows."""

    def find(self, name: str) -> str:
        return find_column(name, self.names)

    def fold(
        self,
        columns: Columns,
        function: Callable[[Chunk], State],
        merge: Callable[[State, State], State],
    ) -> State:
        return reduce(merge, map(function, self._tracked(columns)))

    def load(self, columns: Columns, most_cells: float) -> Chunk | None:
        """Return all the rows, unless there are too many."""
        if self.in_memory:
            return next(self.chunks(columns))
        if self.distributed or (self.estimated_rows or 0) * len(columns.names) > most_cells:
            return None
        loaded, cells = [], 0
        for chunk in self._tracked(columns):
            loaded.append(chunk)
            cells += chunk.cells
            if cells > most_cells:
                return None
        return concatenate(loaded)

    def partitioned_by(self, columns: Columns, keys: tuple[str, ...]) -> "Source | None":
        """Return the same rows with each group in one chunk, if the source can arrange that."""
        return None

    def vouches_for_rows(self) -> bool:
        """Return whether a pass would itself notice that the rows have changed."""
        return False

    def _tracked(self, columns: Columns) -> Iterator[Chunk]:
        size = None if self.in_memory else self.estimated_rows
        return tracked(self.chunks(columns), "Reading", size, len)
