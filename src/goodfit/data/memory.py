"""Tables that are already in memory."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from goodfit.data import categories, containers
from goodfit.data.chunk import Chunk, Columns, RowNames
from goodfit.data.containers import Array, library_of
from goodfit.data.labels import is_missing
from goodfit.data.pairing import check_dimensions, check_pairing
from goodfit.data.source import Source
from goodfit.errors import GoodfitError
from goodfit.io.columns import ColumnKind


class Table(Source):
    """A data frame or a mapping of columns, with any further arrays that belong to its rows."""

    in_memory = True

    def __init__(
        self,
        table: Any,
        extra: Mapping[str, Any] | None = None,
        *,
        rows: RowNames | None = None,
        wide: tuple[str, ...] = (),
    ) -> None:
        self._table: Any = _repeatable(table) if isinstance(table, Mapping) else table
        self._extra, self._rows = _repeatable(extra or {}), rows
        self._wide = wide  # names that may stand for a matrix
        self._fetched: dict[str, Any] = dict(self._extra)
        if hasattr(table, "column_names"):
            self._keys = list(table.column_names)
        elif isinstance(table, np.ndarray):
            self._keys = list(table.dtype.names or ())
        elif library_of(table) == "xarray":
            self._keys = list(table.variables)
        else:
            self._keys = list(table.columns if hasattr(table, "columns") else table)
        self.names = tuple(map(str, self._keys)) + tuple(self._extra)
        given = table.values() if isinstance(table, Mapping) else [table]
        self.from_pandas = any(library_of(thing) == "pandas" for thing in given)

    def with_columns(self, extra: Mapping[str, Any]) -> "Table":
        return Table(self._table, {**self._extra, **extra}, rows=self._rows, wide=self._wide)

    def _column(self, name: str) -> Any:
        if name not in self._fetched:
            if self.names.count(name) > 1:
                raise GoodfitError(f"Two columns are called {name!r}. Rename one of them.")
            self._fetched[name] = self._table[self._keys[self.names.index(name)]]
        return self._fetched[name]

    def kind(self, name: str) -> ColumnKind:
        return categories.kind_of(self._column(name))

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        given = {name: self._column(name) for name in columns.names}
        # Later calls must see the caller's table as it is then, so that a change is noticed.
        self._fetched = dict(self._extra)
        if self._extra or isinstance(self._table, Mapping):
            check_pairing({repr(name): column for name, column in given.items()})
        if hasattr(type(self._table), "data_vars"):
            check_dimensions({name: given[name] for name in given if name not in self._extra})
        values = {name: self._shaped(name, given[name]) for name in columns.values}
        labels = {name: categories.as_labels(given[name]) for name in columns.labels}
        lengths = {name: len(column) for name, column in values.items()}
        lengths |= {name: len(column) for name, column in labels.items()}
        rows = self._row_names(given, lengths)
        for name, array in values.items():
            if array.dtype.kind not in "biufM":
                raise _not_numbers(name, array, rows)
        yield Chunk(values, labels, rows)

    def _shaped(self, name: str, column: Any) -> Array:
        array = containers.as_array(column)
        if array.ndim == 2 and array.shape[1] == 1:
            return array[:, 0]
        if array.ndim == 1 or (array.ndim == 2 and name in self._wide):
            return array
        found = f"has shape {array.shape}" if array.ndim else f"is the single value {column!r}"
        wanted = "one or more columns" if name in self._wide else "one column"
        raise GoodfitError(f"{name!r} {found}. Give {wanted}, with a value for each row.")

    def _row_names(self, given: Mapping[str, Any], lengths: Mapping[str, int]) -> RowNames:
        if not lengths:
            first = self._table[self._keys[0]] if self._keys else ()
            return self._rows or RowNames(range(len(first)))
        (first, count), *others = lengths.items()
        for name, length in others:
            if length != count:
                raise GoodfitError(
                    f"{first!r} has {count:,} rows but {name!r} has {length:,}. "
                    "Give one value of each for every row."
                )
        if self._rows:
            return self._rows
        index = getattr(given[first], "index", None) if self.from_pandas else None
        if index is None or callable(index):
            return RowNames(range(count))
        if type(index).__name__ == "RangeIndex":
            return RowNames(range(index.start, index.stop, index.step), "index")
        return RowNames(index, "index")


def _repeatable(columns: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Return the columns with any iterators spelt out, since the rows may be read again."""
    spent = {name: list(c) for name, c in columns.items() if hasattr(type(c), "__next__")}
    return {**columns, **spent} if spent else columns


def _not_numbers(name: str, array: Array, rows: RowNames) -> GoodfitError:
    if array.dtype.kind == "c":
        return GoodfitError(f"{name!r} is complex. Use its real part or its modulus.")
    cells = array.reshape(len(array), -1).tolist()
    odd = [
        (categories.reads_as_number(cell), row, cell)
        for row in range(len(cells))
        for cell in cells[row]
        if not (containers.is_number(cell) or is_missing(cell))
    ]
    if not odd:
        return GoodfitError(f"{name!r} does not hold numbers. Convert it to a numeric type.")
    only_spelt, row, cell = min(odd, key=lambda entry: entry[:2])
    mend = "Convert it to a numeric type" if only_spelt else "Correct it or make it a missing value"
    mend += "; in a formula, C() marks a factor."
    found = f"the text {cell!r}" if isinstance(cell, str) else f"a {type(cell).__name__}"
    return GoodfitError(
        f"{name!r} must hold numbers, but {rows.describe([row])} is {found}. {mend}"
    )
