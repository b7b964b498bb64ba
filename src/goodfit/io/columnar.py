"""Parquet and Arrow, whose columns have types of their own."""

import base64
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Literal

import polars as pl

from goodfit.errors import GoodfitError, unknown
from goodfit.frozen import lazy
from goodfit.io.base import Batch
from goodfit.io.columns import FIRST_LOOK, ColumnKind
from goodfit.io.content import Content
from goodfit.io.converter import AS_DAYS, read_as, without_codes
from goodfit.io.kinds import kind_of_text
from goodfit.io.options import ReadOptions

Form = Literal["Parquet", "Arrow", "an Arrow stream"]
BATCH_ROWS = 1 << 20


def kind_of_lazy_text(column: pl.LazyFrame) -> ColumnKind:
    text = column.select(text=pl.first())
    first = text.head(FIRST_LOOK).collect().to_series().drop_nulls()
    return kind_of_text(first, lambda: text.drop_nulls().group_by("text").len().collect().rows())


def _in_utc(cells: pl.Series) -> pl.Series:
    if ":" not in (getattr(cells.dtype, "time_zone", None) or ""):
        return cells
    return cells.to_physical().cast(pl.Datetime(getattr(cells.dtype, "time_unit", "us"), "UTC"))


class ColumnarFile:
    numbering = "row"

    def __init__(self, content: Content, form: Form, options: ReadOptions) -> None:
        self._content, self._form, self._options = content, form, options
        with self._reading():
            self._allow_offsets()
            frame = self._frame()
            self._types = frame.collect_schema().dtypes()
            self.names = tuple(frame.collect_schema())
            self.estimated_rows: int = frame.select(pl.len()).collect().item()
        if options.names or options.header is not None:
            raise GoodfitError(f"{content.name} names its columns. Leave header and names out.")

    def _allow_offsets(self) -> None:
        """Polars panics on a zone such as +05:30, even in a column that is not read."""
        if self._form == "Parquet":
            metadata = pl.read_parquet_metadata(self._content.store)
            schema = base64.b64decode(metadata.get("ARROW:schema", ""))
        else:
            schema = self._content.head(1 << 16)
        if re.search(rb"\x06\0\0\0[-+]\d\d:\d\d", schema):
            os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")

    def kind(self, name: str) -> ColumnKind:
        dtype = self._types[self._column(name)]
        if dtype == pl.String:
            with self._reading():
                return kind_of_lazy_text(self._frame().select(pl.nth(self._column(name))))
        if dtype in (pl.Categorical, pl.Enum, pl.Binary):
            return ColumnKind.LABEL
        if dtype in (pl.Date, pl.Datetime):
            return ColumnKind.DATE
        return ColumnKind.TRUTH if dtype == pl.Boolean else ColumnKind.NUMBER

    def batches(self, values: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        columns = {name: self._column(name) for name in (*values, *labels)}
        for name, column in columns.items():
            dtype = self._types[column]
            if dtype.is_nested() or (name in values and dtype == pl.Binary):
                raise GoodfitError(
                    f"Column {name!r} of {self._content.name} holds values of type {dtype}. "
                    "Store it as numbers, dates or text."
                )
        first = 1
        said: set[str] = set()
        # Numbers pass straight through: row groups can be so small that every call here counts.
        plain = () if self._options.na else (pl.Float64, pl.Float32, pl.Int64, pl.Int32)
        others = [name for name in values if self._types[columns[name]] not in plain]
        for frame in self._frames(list(columns.values())):
            cells = dict(zip(columns, frame.get_columns(), strict=True))
            converted, findings = {name: cells[name] for name in values}, []
            for name in others:
                converted[name], how = self._values(cells[name].alias(""))
                findings += read_as(name, how, said)
            named = {name: _in_utc(cells[name]) for name in labels}
            yield Batch(converted, named, first, tuple(findings))
            first += frame.height

    def _values(self, cells: pl.Series) -> tuple[pl.Series, str]:
        if cells.dtype in (pl.Duration, pl.Time):
            return cells.cast(pl.Duration).dt.total_days(fractional=True), AS_DAYS
        return without_codes(cells, self._options.na), ""

    def _column(self, name: str) -> int:
        if name not in self.names:
            raise unknown("column", name, self.names)
        return self.names.index(name)

    def _frames(self, columns: list[int]) -> Iterator[pl.DataFrame]:
        with self._reading():
            # By position, since polars takes a name such as "^a$" for a pattern.
            frame = self._frame().select(pl.nth(columns))
            if self.estimated_rows <= BATCH_ROWS:
                yield frame.collect()
            else:
                # Cutting afterwards copies nothing, whereas a fixed chunk size joins row groups.
                for batch in frame.collect_batches():
                    yield from batch.iter_slices(BATCH_ROWS) if len(batch) > BATCH_ROWS else [batch]

    def _frame(self) -> pl.LazyFrame:
        store = self._content.store
        if self._form == "Parquet":
            return pl.scan_parquet(store, glob=False, hive_partitioning=False)
        if self._form == "Arrow":
            return pl.scan_ipc(store, glob=False, hive_partitioning=False)
        return self._stream.lazy()

    @lazy
    def _stream(self) -> pl.DataFrame:
        return pl.read_ipc_stream(self._content.store)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            raise self._content.damaged(self._form, error) from None
