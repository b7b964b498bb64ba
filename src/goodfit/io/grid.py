"""A table of cells as people write them: what text files, workbooks and JSON have in common."""

import tempfile
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from goodfit.arrays import Ints
from goodfit.errors import GoodfitError, listed, unknown
from goodfit.findings import ROWS_SKIPPED, Finding
from goodfit.frozen import lazy
from goodfit.io import layout, totals
from goodfit.io.base import Batch
from goodfit.io.blocks import Block, SplitBlock, Types
from goodfit.io.columns import ColumnKind, Names
from goodfit.io.converter import BadCell, Converter, read_as
from goodfit.io.layout import Row
from goodfit.io.options import ReadOptions, spelt
from goodfit.io.spelling import as_floats, is_number, is_value

_LOOKAHEAD = 20
_MOST_IN_MEMORY = 64 << 20


class Grid(ABC):
    """A `TableFile` for formats that supply rows of text."""

    numbering = "row"
    estimated_rows: int
    separator: str | None = None
    typed = False  # as JSON is: every record is an observation
    quotes_text = False  # as R does, so that a bare NA is missing
    mentioned: Collection[str] = ()
    groups: frozenset[str] = frozenset()  # labels such as SD that have proved to be no summaries

    def __init__(
        self,
        name: str,
        above: Sequence[Row],
        header: Row,
        below: Sequence[Row],
        options: ReadOptions,
        complete: bool,
    ) -> None:
        """Take the header, numbered 0 if made up, and the filled rows about it; maybe all."""
        self.name, self.options, self._header = name, options, header
        self.names = self._named(header, below)
        subheadings = below[: 0 if self.typed else layout.count_subheadings(below)]
        self.subheadings = {row.number for row in subheadings}
        self.notes = [
            *self._skipped(above, "above the header" if header.number else "above the table"),
            *self._skipped(subheadings, "as part of the header"),
        ]
        first = list(below[len(subheadings) : layout.SAMPLE_ROWS])
        self.starts_with_numbers = any(is_number(row.cells[0]) for row in first[:50])
        self._numeric = layout.numeric_columns([r for r in first[:50] if not self.is_comment(r)])
        self._all_sampled = complete and len(below) <= layout.SAMPLE_ROWS
        self._terms: set[int] = set()
        self._head = first if self.typed else next(self._within(iter([first]), [])).rows
        # Labels such as Mean must not make a column of a few numbers one of words.
        rows = self._head
        if 0 in self._numeric and len(rows) < 100:
            rows = [r for r in rows if is_number(r.cells[0]) or not totals.label_of(r.cells[0])]
        sample = [[r.cells[i] for r in rows if i < len(r.cells)] for i in range(len(self.names))]
        self._converter = Converter(sample, self._scan, options, self.separator, self.quotes_text)
        full = [] if self._all_sampled or self.typed else self._head
        if (head := SplitBlock([r for r in full if len(r.cells) >= len(self.names)])).claims:
            labelled, skipped, doubts, _ = self._survey([head])
            self.groups = frozenset(
                label
                for (_, label), rows in labelled.items()
                if len(rows) > 2 and not {*rows} & {*skipped, *doubts}
            )

    def _named(self, header: Row, below: Sequence[Row]) -> Names:
        names, given = layout.column_names(header.cells), self.options.names
        if given and len(given) != len(names):
            raise GoodfitError(
                f"The table in {self.name} has {len(names)} columns, but {len(given)} names were "
                "given. Give one name for each column, in order."
            )
        found = Names(given or names)
        start = f"{self.numbering} {header.number or (below[0].number if below else 1)}"
        if not (given or self.typed):
            found.origin = (
                f" They are from {start} of {self.name}. If that is not the header, pass "
                f"{spelt('header', 'LINE')}, or 0 if there is none."
                if header.number
                else f" There is no header above the table that starts at {start} of {self.name}. "
                f"Use those names, or give your own: {spelt('names', 'x,y')}."
            )
        return found

    @abstractmethod
    def pieces(self) -> Iterator[list[Row] | Block]:
        """Yield all that is below the header. Empty rows may be left out."""

    def check_fields(self, rows: list[Row]) -> None:  # noqa: B027
        """Raise unless every row has a cell for each name. Only text can fail to."""

    def place(self, number: int, column: int) -> str:
        return f"{self.numbering.capitalize()} {number} of {self.name}"

    def kind(self, name: str) -> ColumnKind:
        # Only a bare term of a formula asks, and only there is the label NA in doubt.
        self._terms.add(column := self.column(name))
        return self._converter.kind(column)

    def batches(self, values: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        valued, labelled = ({n: self.column(n) for n in names} for names in (values, labels))
        types: Types = dict.fromkeys(valued.values(), pl.String)
        if not self._all_sampled:
            types = {column: self._converter.plain_type(column) for column in types}
        notes, said = list(self.notes), set[str]()
        before: dict[str, pl.Series] = {}
        for block, kept in self._observations(notes):
            cells, texts = block.read(types, list(labelled.values()))
            numbers = block.numbers
            if kept is not None:
                cells, texts = ({i: c.filter(kept) for i, c in of.items()} for of in (cells, texts))
                numbers = block.each_number()[kept]
            converted, named = {}, {}
            try:
                for name, column in valued.items():
                    source = cells[column]
                    converted[name], how = self._converter.values(column, source)
                    if name in before:
                        converted[name] = _no_narrower(converted[name], before[name].dtype)
                    notes += read_as(name, how, said)
                    if types[column] is pl.Int64 and converted[name].dtype == pl.Float64:
                        types[column] = self._converter.fraction_type(column)
                for name, column in labelled.items():
                    source = texts[column]
                    named[name] = self._converter.labels(column, source, column in self._terms)
            except BadCell as bad:
                index = bad.index_in(source)
                number = numbers + index if isinstance(numbers, int) else int(numbers[index])
                raise bad.at(self.place(number, column), self.names[column]) from None
            yield Batch(converted, named, numbers, tuple(notes))
            notes[:], before = [], converted

    def column(self, name: str) -> int:
        columns = [i for i, other in enumerate(self.names) if other == name]
        if not columns:
            raise unknown("column", name, self.names)
        if len(columns) > 1:
            raise GoodfitError(
                f"Columns {listed([i + 1 for i in columns])} of {self.name} are each called "
                f"{name!r}. Rename them in the header so that it is clear which is meant."
            )
        return columns[0]

    def _scan(self) -> Iterator[dict[int, pl.Series]]:
        for block in () if self._all_sampled else self._blocks([]):
            yield block.read(dict.fromkeys(range(len(self.names)), pl.String), [])[0]

    def _observations(self, notes: list[Finding]) -> Iterator[tuple[Block, Any]]:
        """Yield each block, and which of its rows to keep. A clean table is not surveyed."""
        sought = not self.typed and self.options.totals != "keep"
        skipped = self._totals if sought and self.options.totals == "skip" else None
        tail: list[Row] = []
        for block in self._blocks(notes):
            tail = [*tail, *block.tail][-_LOOKAHEAD:]
            closes = isinstance(block, SplitBlock) and block.is_last
            if (
                sought
                and skipped is None
                and (block.claims or (closes and self._may_be_sums(tail)))
            ):
                skipped = self._totals
            if closes and skipped:
                advice = f"If they are observations, pass {spelt('totals', 'keep')}."
                notes += self._skipped(skipped, "as summing up other rows", advice)
            numbers = [row.number for row in skipped or ()]
            yield block, ~np.isin(block.each_number(), numbers) if numbers else None

    def _may_be_sums(self, tail: list[Row]) -> bool:
        """Whether the last row is near the sums, or in a long table stands out as they would."""
        rows, near = self._head if self._all_sampled else self._head[:30] + tail, 0
        for i, cell in enumerate(
            tail[-1].cells[: len(self.names)] if len(rows) > 4 and tail else ()
        ):
            if is_number(cell):
                mark = self._converter.likely_mark(i)
                *others, last = as_floats(
                    [row.cells[i] for row in rows if i < len(row.cells)], mark
                ) or [0]
                if self._all_sampled:
                    near += abs(sum(others) - last) <= abs(last) / 100
                else:
                    near += 2 * (abs(last) > 1.5 * max(map(abs, others), default=0))
        return near > 1

    @lazy
    def _totals(self) -> list[Row]:
        """The rows that sum up others. Finding them takes a pass over every column."""
        labelled, skipped, doubts, numbers = self._survey(self._blocks([]))
        if doubts and self.options.totals != "skip":
            raise GoodfitError(
                f"{self.numbering.capitalize()} {numbers[min(doubts)]} of {self.name} "
                f"{doubts[min(doubts)]}. To leave it out, pass {spelt('totals', 'skip')}; if it "
                f"is an observation, {spelt('totals', 'keep')}."
            )
        labels = {row: [label] for (_, label), rows in labelled.items() for row in rows}
        return [Row(int(numbers[row]), labels.get(row, [])) for row in sorted({*skipped, *doubts})]

    def _survey(
        self, blocks: Iterable[Block]
    ) -> tuple[totals.Labelled, list[int], dict[int, str], Ints]:
        """Return the labels' rows, those to skip and those in doubt, and every row's number."""
        labelled: totals.Labelled = defaultdict(list)
        numbers, count, width = [], 0, len(self.names)
        with tempfile.SpooledTemporaryFile(_MOST_IN_MEMORY) as spool:
            for block in blocks:
                columns = block.read(dict.fromkeys(range(width), pl.String), [])[0]
                matrix = [self._converter.numbers(i, cells) for i, cells in columns.items()]
                spool.write(np.column_stack(matrix).tobytes())
                for i, cells in columns.items() if block.claims else ():
                    claims = cells.str.contains(totals.HAS_A_WORD) & ~cells.is_in([*self.groups])
                    for place, cell in zip(claims.arg_true(), cells.filter(claims), strict=True):
                        labelled[i, cell.strip()].append(count + place)
                numbers.append(block.each_number())
                count += len(numbers[-1])
            large = spool.tell() > _MOST_IN_MEMORY
            spool.seek(0)
            table = np.memmap(spool, float, "r") if large else np.frombuffer(spool.read())
            found = totals.sort_out(table.reshape(count, width), labelled, self.options.totals)
        return labelled, *found, np.concatenate(numbers)

    def _blocks(self, notes: list[Finding]) -> Iterator[Block]:
        for block in self._within(self.pieces(), notes):
            if isinstance(block, SplitBlock):
                self.check_fields(block.rows)
            yield block

    def _within(self, pieces: Iterator[Any], notes: list[Finding]) -> Iterator[Any]:
        """Yield the table's blocks, less empty rows, comments, and all that follows its end."""
        held: list[Row] = []
        comments, remark = list[int](), ""
        closing: list[Row] = []
        empty, last = list[int](), max(self.subheadings, default=self._header.number)
        last += (
            "".join(self._header.cells).count("\n")
            if self.separator and not self.subheadings
            else 0
        )
        for piece in pieces:
            if not isinstance(piece, list):
                yield from [SplitBlock(held, self.groups), piece] if held else [piece]
                empty, comments = empty + piece.empty, comments + piece.comments
                held, last, remark = [], piece.last, remark or piece.first_comment
                continue
            for place, row in enumerate(piece):
                if not any(row.cells) or row.number in self.subheadings:
                    continue
                if row.number > last + 1 and self.separator and held:
                    # A line break within a cell leaves a gap too.
                    last = max(last, held[-1].number + "".join(held[-1].cells).count("\n"))
                if row.cells[0][:1] == "#" and self.is_comment(row):
                    comments.append(row.number)
                    remark = remark or " ".join(filter(None, row.cells))
                elif row.number > last + 1 and (closing := self._section(piece, place, pieces)):
                    break
                else:
                    held.append(row)
                if last and row.number > last + 1:
                    empty += range(last + 1, row.number)
                last = row.number
            if closing:
                break
            if len(held) > layout.SAMPLE_ROWS + _LOOKAHEAD:
                yield SplitBlock(held[:-_LOOKAHEAD], self.groups)
                held = held[-_LOOKAHEAD:]
        end = self._end_of(held)
        for why, numbers, text in (("as empty", empty, ""), ("as comment", comments, remark)):
            notes += self._skipped([Row(n, [text]) for n in numbers[:100]], why, None, len(numbers))
        notes += self._skipped(held[end:], "below the observations")
        notes += self._skipped(closing[:1], "and all below it, as another section")
        yield SplitBlock(held[:end], self.groups, is_last=True)

    def _section(self, piece: list[Row], place: int, pieces: Iterator[Any]) -> list[Row]:
        """Return the first rows of another section, if one starts here. `piece` may be extended."""
        width = len(self.names)
        if not layout.is_foreign(piece[place].cells, self._numeric):
            return []
        while len(piece) < place + 100 and (more := next(pieces, None)) is not None:
            piece += more if isinstance(more, list) else more.split()
        rows = [row for row in piece[place : place + 100] if any(row.cells)][:_LOOKAHEAD]
        if not layout.starts_section(rows, self._numeric, width):
            return []
        used = {*map(layout.folded, self.mentioned)} & {*map(layout.folded, self.names)}
        if used and not self.options.header:
            for rest in chain([piece[place:]], pieces):
                for number, cells in rest if isinstance(rest, list) else ():
                    if used <= {*map(layout.folded, cells)} and not any(map(is_value, cells)):
                        raise layout.two_tables(
                            self._header.number, number, self.numbering, self.name
                        )
        return rows

    def _end_of(self, rows: list[Row]) -> int:
        """Return where the closing remarks start: lone notes, and words alone below a total."""
        end = len(rows)
        while end and len(self.names) > 1 and not any(map(is_value, rows[end - 1].cells)):
            end -= 1
        totalled = end and any(map(totals.label_of, rows[end - 1].cells))
        lone = (i for i in range(end, len(rows)) if sum(map(bool, rows[i].cells)) == 1)
        return next((i for i in lone if totalled or layout.is_note(rows[i].cells)), len(rows))

    def is_comment(self, row: Row) -> bool:
        return layout.is_comment(row.cells, len(self.names), self.starts_with_numbers)

    def _skipped(
        self, rows: Sequence[Row], why: str, advice: str | None = None, count: int = 0
    ) -> list[Finding]:
        if not rows:
            return []
        numbers, count = [row.number for row in rows[:100]], count or len(rows)
        which = (
            f"{self.numbering}{'s' * (count > 1)} {listed([*numbers[:5], *[0] * (count - 5)], 5)}"
        )
        start = " ".join(filter(None, rows[0].cells))[:40]
        message = f"Skipped {which} {why}" + (f", starting {start!r}." if start else ".")
        return [ROWS_SKIPPED.found(message, advice=advice, count=count, numbers=numbers)]


def _no_narrower(values: pl.Series, before: pl.DataType) -> pl.Series:
    """Keep the type of the batch before, unless this one needs a wider one."""
    wider = before in (pl.Float64, pl.Datetime) or values.null_count() == len(values)
    return values.cast(before) if wider else values
