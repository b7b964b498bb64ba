"""A table of cells as people write them: what text files, workbooks and JSON have in common."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from goodfit.errors import GoodfitError, listed, unknown
from goodfit.findings import ROWS_SKIPPED, Finding
from goodfit.io import layout, totals
from goodfit.io.base import Batch
from goodfit.io.columns import ColumnKind
from goodfit.io.converter import BadCell, Converter, as_labels, read_as
from goodfit.io.layout import Row
from goodfit.io.options import ReadOptions, spelt
from goodfit.io.spelling import Stored, is_number

Types = dict[int, type[pl.DataType]]


class Block(Protocol):
    """Lines that are known to be observations with the right number of fields."""

    @property
    def first_line(self) -> int: ...

    def columns(self, types: Types) -> dict[int, pl.Series] | None:
        """Return the columns as those types or else as text, or None if only `rows` can cope."""

    def rows(self) -> list[Row]: ...


@dataclass
class _Chunk:
    values: dict[int, pl.Series]
    labels: dict[int, pl.Series]
    numbers: int | NDArray[np.int64]
    findings: list[Finding] = field(default_factory=list)


class Grid(ABC):
    """A `TableFile` for formats that supply rows of text."""

    numbering = "row"
    estimated_rows: int

    def __init__(
        self,
        name: str,
        above: Sequence[Row],
        header: list[str],
        below: Sequence[Row],
        options: ReadOptions,
        complete: bool,
        separator: str | None = None,
    ) -> None:
        """Take the header and the rows about it, without blank ones; `complete` if all are here."""
        self.name, self.options = name, options
        self.names = layout.column_names(header)
        subheadings = below[: layout.count_subheadings(below)]
        self._subheadings = {row.number for row in subheadings}
        self.notes = [
            *self._skipped(above, "above the header"),
            *self._skipped(subheadings, "as part of the header"),
        ]
        first = below[len(subheadings) : layout.SAMPLE_ROWS]
        self._starts_with_numbers = any(is_number(row.cells[0]) for row in first[:50])
        self._head = [row for row in first if not self.is_comment(row.cells)]
        self._all_sampled = complete and len(below) <= layout.SAMPLE_ROWS
        rows = self._sorted_out(self._head)[0] if self._all_sampled else self._head
        sample = [
            [row.cells[i] for row in rows if i < len(row.cells)] for i in range(len(self.names))
        ]
        self._converter = Converter(sample, self._scan, options, separator)

    @abstractmethod
    def pieces(self) -> Iterator[list[Row] | Block]:
        """Yield all that is below the header."""

    def check_fields(self, rows: list[Row]) -> None:  # noqa: B027
        """Raise unless every row has a cell for each name. Only text can fail to."""

    def is_comment(self, cells: list[str]) -> bool:
        return layout.is_comment(cells, len(self.names), self._starts_with_numbers)

    def place(self, number: int, column: int) -> str:
        return f"{self.numbering.capitalize()} {number} of {self.name}"

    def kind(self, name: str) -> ColumnKind:
        return self._converter.kind(self._column(name))

    def batches(self, values: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        valued = {name: self._column(name) for name in values}
        labelled = {name: self._column(name) for name in labels}
        types: Types = dict.fromkeys(valued.values(), pl.String)
        if not self._all_sampled:
            types = {column: self._converter.plain_type(column) for column in types}
        notes = list(self.notes)
        said: set[str] = set()
        before: dict[str, pl.Series] = {}
        for chunk in self._chunks(types, list(labelled.values())):
            converted = {}
            for name, column in valued.items():
                converted[name], how = self._convert(chunk, column)
                if name in before:
                    converted[name] = _no_narrower(converted[name], before[name].dtype)
                notes += read_as(name, how, said)
                if types[column] is pl.Int64 and converted[name].dtype == pl.Float64:
                    types[column] = self._converter.fraction_type(column)
            named = {n: self._converter.labels(at, chunk.labels[at]) for n, at in labelled.items()}
            findings = (*notes, *chunk.findings)
            yield Batch(converted, named, chunk.numbers, findings)
            notes, before = [], converted

    def _column(self, name: str) -> int:
        columns = [i for i, other in enumerate(self.names) if other == name]
        if not columns:
            raise unknown("column", name, self.names)
        if len(columns) > 1:
            raise GoodfitError(
                f"Columns {listed([i + 1 for i in columns])} of {self.name} are each called "
                f"{name!r}. Rename them in the header so that it is clear which is meant."
            )
        return columns[0]

    def _convert(self, chunk: _Chunk, column: int) -> tuple[pl.Series, str]:
        cells, numbers = chunk.values[column], chunk.numbers
        try:
            return self._converter.values(column, cells)
        except BadCell as bad:
            index = bad.index_in(cells)
            number = numbers + index if isinstance(numbers, int) else int(numbers[index])
            raise bad.at(self.place(number, column), self.names[column]) from None

    def _scan(self) -> Iterator[dict[int, pl.Series]]:
        if not self._all_sampled:
            for chunk in self._chunks(dict.fromkeys(range(len(self.names)), pl.String), []):
                yield chunk.values

    def _chunks(self, types: Types, labels: list[int]) -> Iterator[_Chunk]:
        """Yield the observations. The last rows are held back until it is known what follows."""
        held: list[Row] = []
        comments: list[Row] = []
        empty: list[int] = []
        for piece in self.pieces():
            if not isinstance(piece, list):
                if columns := piece.columns(types | dict.fromkeys(labels, pl.String)):
                    if held:
                        yield self._from_rows(held, types, labels)
                        held = []
                    texts = {column: as_labels(columns[column]) for column in labels}
                    yield _Chunk(columns, texts, piece.first_line)
                    continue
                piece = piece.rows()
            rows = held
            for row in piece:
                if not any(row.cells):
                    empty.append(row.number)
                elif self.is_comment(row.cells):
                    comments.append(row)
                elif row.number not in self._subheadings:
                    rows.append(row)
            held = rows[-layout.SAMPLE_ROWS :]
            if len(rows) > len(held):
                yield self._from_rows(rows[: -len(held)], types, labels)
        observations, findings = self._sorted_out(held)
        last = self._from_rows(observations, types, labels)
        end = held[-1].number if held else math.inf
        gaps = [Row(number, []) for number in empty if number < end]
        last.findings = self._skipped(gaps, "as empty") + self._skipped(comments, "as comment")
        last.findings += findings
        yield last

    def _from_rows(self, rows: list[Row], types: Types, labels: list[int]) -> _Chunk:
        self.check_fields(rows)

        def value_text(column: int) -> list[str | None]:
            cells = (row.cells[column] for row in rows)
            return [cell.unmarked() if type(cell) is Stored else cell or None for cell in cells]

        def label_text(column: int) -> list[str | None]:
            return [unicodedata.normalize("NFC", row.cells[column]) or None for row in rows]

        return _Chunk(
            {column: pl.Series(value_text(column), dtype=pl.String) for column in types},
            {column: pl.Series(label_text(column), dtype=pl.String) for column in labels},
            np.array([row.number for row in rows], dtype=np.int64),
        )

    def _sorted_out(self, rows: list[Row]) -> tuple[list[Row], list[Finding]]:
        """Return the observations among the last rows, and what to say of the others."""
        earlier, choice = None if self._all_sampled else self._head, self.options.totals
        found = totals.sort_out(rows, earlier, len(self.names), choice)
        if found.doubtful and not choice:
            raise GoodfitError(
                f"{self.numbering.capitalize()} {found.doubtful.number} of {self.name} is the sum "
                "or mean of the rows above it, so it and any rows below may not be observations. "
                f"Remove those that are not, or pass {spelt('totals', 'skip')} to leave out only "
                "this one, or 'keep' to use it."
            )
        advice = f"If a total is an observation, pass {spelt('totals', 'keep')}."
        return found.observations, [
            *self._skipped(found.subtotals, "as totals of other rows", advice),
            *self._skipped(found.closing, "below the observations", advice),
        ]

    def _skipped(self, rows: Sequence[Row], why: str, advice: str | None = None) -> list[Finding]:
        if not rows:
            return []
        numbers = [row.number for row in rows]
        which = f"{self.numbering}{'s' * (len(rows) > 1)} {listed(numbers, 5)}"
        start = " ".join(filter(None, rows[0].cells))[:40]
        message = f"Skipped {which} {why}" + (f", starting {start!r}." if start else ".")
        return [ROWS_SKIPPED.found(message, advice=advice, count=len(rows), numbers=numbers[:100])]


def _no_narrower(values: pl.Series, before: pl.DataType) -> pl.Series:
    """Keep the type of the batch before, unless this one needs a wider one."""
    wider = before in (pl.Float64, pl.Datetime) or values.null_count() == len(values)
    return values.cast(before) if wider else values
