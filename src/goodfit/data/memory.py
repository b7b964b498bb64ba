"""Tables that are already in memory."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from goodfit.data import categories, containers
from goodfit.data.chunk import Chunk, Columns, RowNames
from goodfit.data.containers import Array, library_of, library_of_type
from goodfit.data.labels import is_missing
from goodfit.data.numbers import are_pairs
from goodfit.data.pairing import check_dimensions, check_pairing
from goodfit.data.source import Source
from goodfit.errors import GoodfitError
from goodfit.io.columns import ColumnKind

_NUMPY = {"numpy"}


class Table(Source):
    """A data frame or a mapping of columns, with any further arrays that belong to its rows."""

    in_memory = True

    def __init__(
        self, table: Any, extra: Mapping[str, Any] | None = None, *, wide: tuple[str, ...] = ()
    ) -> None:
        self._is_mapping = type(table) is dict or (
            isinstance(table, Mapping) and not library_of(table)
        )
        self.libraries = {
            *map(library_of_type, map(type, table.values() if self._is_mapping else [table]))
        }
        self._table: Any = (
            _repeatable(table) if self._is_mapping and "" in self.libraries else table
        )
        self._extra = _repeatable(extra) if extra else {}
        self._wide = wide  # names that may stand for a matrix
        self._fetched: dict[str, Any] = {}
        self._keys = list(table) if self._is_mapping else _column_keys(table)
        self.names = (*map(str, self._keys), *self._extra)
        self.from_pandas = "pandas" in self.libraries

    def with_columns(self, extra: Mapping[str, Any]) -> "Table":
        return Table(self._table, {**self._extra, **extra}, wide=self._wide)

    def _column(self, name: str) -> Any:
        if name in self._extra:
            return self._extra[name]
        if name not in self._fetched:
            if self.names.count(name) > 1:
                raise GoodfitError(f"Two columns are called {name!r}. Rename one of them.")
            self._fetched[name] = self._fetch(self.names.index(name))
        return self._fetched[name]

    def _fetch(self, place: int) -> Any:
        # Making a pandas Series takes as long as a small fit, and plain numbers need none.
        if self.from_pandas and not self._extra and hasattr(self._table, "_get_column_array"):
            array = self._table._get_column_array(place)
            if type(array) is np.ndarray and array.dtype.kind in "iuf":
                return array
        return self._table[self._keys[place]]

    def kind(self, name: str) -> ColumnKind:
        return categories.kind_of(self._column(name))

    def chunks(self, columns: Columns) -> Iterator[Chunk]:
        yield self.load(columns, math.inf)

    def load(self, columns: Columns, most_cells: float) -> Chunk:
        given, values, labels = {}, {}, {}
        for name in columns.values + columns.labels:
            given[name] = self._column(name)
        # Later calls must see the caller's table as it is then, so that a change is noticed.
        self._fetched = {}
        if self._extra or (self._is_mapping and self.libraries != _NUMPY):
            check_pairing({repr(name): column for name, column in given.items()})
        if "xarray" in self.libraries and not self._is_mapping:
            check_dimensions({name: given[name] for name in given if name not in self._extra})
        for name in columns.values:
            array = containers.as_array(given[name])
            values[name] = array if array.ndim == 1 else self._shaped(name, array, given[name])
        for name in columns.labels:
            labels[name] = categories.as_labels(given[name])
        rows = self._row_names(given, values | labels if labels else values)
        for name, array in values.items():
            if array.dtype.kind not in "biufM" and not (
                array.dtype.kind == "c" and are_pairs(array)
            ):
                raise not_numbers(name, array, rows)
        return Chunk(values, labels, rows)

    def _shaped(self, name: str, array: Array, column: Any) -> Array:
        if array.ndim == 2 and array.shape[1] == 1:
            return array[:, 0]
        if array.ndim == 2 and name in self._wide:
            return array
        found = f"has shape {array.shape}" if array.ndim else f"is the single value {column!r}"
        wanted = "one or more columns" if name in self._wide else "one column"
        raise GoodfitError(f"{name!r} {found}. Give {wanted}, with a value for each row.")

    def _row_names(self, given: Mapping[str, Any], columns: Mapping[str, Any]) -> RowNames:
        if not columns:
            return RowNames(range(len(self._table[self._keys[0]] if self._keys else ())))
        (first, *_), (count, *others) = columns, {*map(len, columns.values())}
        if others:
            name = next(name for name in columns if len(columns[name]) != len(columns[first]))
            raise GoodfitError(
                f"{first!r} has {len(columns[first]):,} rows but {name!r} has "
                f"{len(columns[name]):,}. Give one value of each for every row."
            )
        labelled = given[first] if self._is_mapping else self._table
        index = getattr(labelled, "index", None) if self.from_pandas else None
        if index is None or callable(index):
            return RowNames(range(count))
        if type(index).__name__ == "RangeIndex":
            return RowNames(range(index.start, index.stop, index.step), "index")
        return RowNames(index, "index")


def _column_keys(table: Any) -> list[Any]:
    library = library_of(table)
    if library == "pandas":
        return list(table.columns)
    if isinstance(table, np.ndarray):
        return list(table.dtype.names or ())
    if library == "xarray":
        return list(table.variables)
    return list(table.column_names if library == "pyarrow" else getattr(table, "columns", table))


def _repeatable(columns: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """Return the columns with any iterators spelt out, since the rows may be read again."""
    for name, column in columns.items():
        if not library_of(column) and hasattr(column, "__next__"):
            columns = {**columns, name: list(column)}
    return columns


def not_numbers(name: str, array: Array, rows: RowNames) -> GoodfitError:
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
