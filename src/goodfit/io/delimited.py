"""CSV, TSV and aligned columns."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from goodfit.errors import GoodfitError, counted
from goodfit.findings import READ_AS
from goodfit.io import layout, totals
from goodfit.io.blocks import RegularBlock, count_regular_lines, read_ahead
from goodfit.io.grid import Block, Grid
from goodfit.io.layout import Row
from goodfit.io.lines import BLOCK, FIRST_BLOCK, LONGEST_LINE, Text
from goodfit.io.options import ALIGNED, ReadOptions, spelt
from goodfit.io.spelling import is_value

_WIDE_GAPS = "  "  # aligned columns whose cells hold single spaces
_SEPARATORS = (",", "\t", ";", "|", ALIGNED, _WIDE_GAPS)
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)
_SHORTEST_FAST_BLOCK = 32 << 10
_ROWS_AT_ONCE = 100_000


class DelimitedFile(Grid):
    numbering = "line"

    def __init__(self, text: Text, mentioned: Collection[str], options: ReadOptions) -> None:
        self._text = text
        name = text.content.name
        # The limit belongs to the whole process, so it is only ever raised.
        csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
        head, complete = _head(text, (options.header or 0) + layout.HEADER_ROWS)
        self._separator, rows, found = _find_table(head, mentioned, options)
        if found is None:
            if options.header:
                raise GoodfitError(f"Line {options.header} of {name} is empty, so not the header.")
            raise GoodfitError(f"There is no table in {name}: it is empty.")
        if found.rival is not None:
            raise layout.two_tables(rows, found, "Lines", name)
        position = found.position
        header = layout.uncommented(rows[position].cells, mentioned)
        self._header_line = rows[position].number
        self._first_line = self._header_line + 1 + sum(cell.count("\n") for cell in header)
        below = rows[position + 1 : len(rows) if complete else -1]
        if self._separator in (ALIGNED, _WIDE_GAPS, "\t") and below:
            header = _matched_to_rows(header, below, self._separator == "\t" or '"' in head)
        self._most_fields = len(header)
        counts = Counter(len(row.cells) for row in below).most_common(1)
        self._usual_fields = max(layout.filled_width(header), counts[0][0] if counts else 0)
        self.estimated_rows = (
            len(below)
            if complete and len(below) < layout.SAMPLE_ROWS
            else head.count("\n") * max(text.content.estimated_size, len(head)) // len(head)
        )
        above = [row for row in rows[:position] if row.number > 1 or not _SEP_LINE.match(head)]
        super().__init__(name, above, header, below, options, complete, self._separator)
        if len(header) > len(rows[position].cells):
            message = "The header names all fields but the first, which was taken for row names."
            self.notes.append(READ_AS.found(message))
        self._last_heading = max(self._subheadings, default=self._first_line - 1)

    def pieces(self) -> Iterator[list[Row] | Block]:
        large = self._text.content.estimated_size > BLOCK
        return read_ahead(self._pieces()) if large else self._pieces()

    def _pieces(self) -> Iterator[list[Row] | Block]:
        line = 1
        for whole in self._text.blocks():
            waiting = [whole]
            while waiting:
                block = waiting.pop()
                if line > self._last_heading and (lines := self._count_regular(block)):
                    fields = self._usual_fields
                    yield RegularBlock(block, line, lines, self._separator, fields, self._rows)
                    line += lines
                elif middle := _cut(block, self._last_heading - line + 1):
                    waiting += [block[middle:], block[:middle]]
                else:
                    text = self._text.decoded(block, line)
                    rows = self._split(text, line)
                    while some := list(islice(rows, _ROWS_AT_ONCE)):
                        yield some
                    line += text.count("\n")

    def _count_regular(self, block: bytes) -> int:
        separator, fields = self._separator, self._usual_fields
        if len(block) < _SHORTEST_FAST_BLOCK or ALIGNED in separator or not separator.isascii():
            return 0
        # A short table's rows must all be seen, to tell which are subtotals.
        if fields > self._most_fields or self._all_sampled:
            return 0
        last = block[block.rfind(b"\n", 0, -1) + 1 :].decode(errors="replace")
        if any(totals.may_close(row.cells) for row in _rows(last.replace("\r", ""), separator)):
            return 0
        return count_regular_lines(block, separator, fields)

    def _rows(self, block: bytes, line: int) -> list[Row]:
        return list(self._split(self._text.decoded(block, line), line))

    def _split(self, text: str, line: int) -> Iterator[Row]:
        if line < self._first_line:
            parts = text.split("\n", self._first_line - line)
            text = parts[-1] if len(parts) > self._first_line - line else ""
            line = self._first_line
        return _rows(text, self._separator, line, strict_in=self.name)

    def check_fields(self, rows: list[Row]) -> None:
        least, most, usual = len(self.names), self._most_fields, self._usual_fields
        for number, cells in rows:
            # Where rows end in a separator, a short one has lost a cell, not just that separator.
            short = len(cells) < least or (len(cells) < usual and not cells[-1])
            if short or (len(cells) > most and any(cells[most:])):
                raise GoodfitError(
                    f"Line {number} of {self.name} has {counted(len(cells), 'field')}, but the "
                    f"header on line {self._header_line} has {most}. Correct the line, quoting any "
                    f"cell that holds the separator. If the table was misjudged, pass "
                    f"{spelt('separator', 'CHAR')} or {spelt('header', 'LINE')}."
                )


def _cut(block: bytes, headings: int) -> int:
    """Return where to part a long block, so that odd lines do not send the rest the slow way.

    That is below its lines of headings, or else in the middle; 0 if it is not between two rows.
    """
    place = block.rfind(b"\n", 0, len(block) // 2) + 1
    if place <= _SHORTEST_FAST_BLOCK:
        return 0
    if headings > 0:
        place = min(place, sum(len(line) + 1 for line in block.split(b"\n", headings)[:-1]))
    return 0 if block.count(b'"', 0, place) % 2 else place


def _head(text: Text, lines: int) -> tuple[str, bool]:
    """Return enough text to find the header in, or all of a short table, and whether it is all."""
    head = ""
    for block in text.blocks():
        head += text.decoded(block, head.count("\n") + 1)
        seen = head.count("\n")
        long = seen * text.content.estimated_size > (lines + layout.SAMPLE_ROWS) * len(head)
        if len(block) >= FIRST_BLOCK - 3 and ((long and seen > lines) or len(head) > BLOCK):
            return head, False
    return head, True


def _find_table(
    head: str, mentioned: Collection[str], options: ReadOptions
) -> tuple[str, list[Row], layout.Header | None]:
    """Return the separator that gives the best header, the first rows and that header."""
    declared = _SEP_LINE.match(head)
    given = options.separator or (declared[1] if declared else None)
    if given in (None, '"', "\0"):
        separators = [each for each in _SEPARATORS if each == "," or each in head]
    else:
        separators = [ALIGNED, _WIDE_GAPS] if given == ALIGNED else [str(given)]

    def first_rows(separator: str, count: int) -> list[Row]:
        filled = (row for row in _rows(head, separator) if any(row.cells))
        return list(islice(filled, min(options.header or 0, len(head)) + count))

    def merit(separator: str) -> tuple[int, ...]:
        rows = first_rows(separator, layout.HEADER_ROWS)
        header = layout.find_header(rows, mentioned, options.header)
        if header is None:
            return ()
        widths = [len(row.cells) for row in rows[header.position :]]
        agreeing = round(10 * widths.count(widths[0]) / len(widths)) if widths[0] > 1 else 0
        return (*header[:3], agreeing, ALIGNED not in separator, header.filled)

    separator = max(separators, key=merit) if len(separators) > 1 else separators[0]
    rows = first_rows(separator, layout.HEADER_ROWS + layout.SAMPLE_ROWS + 2)
    return separator, rows, layout.find_header(rows, mentioned, options.header)


def _matched_to_rows(header: list[str], below: list[Row], whole_words: bool) -> list[str]:
    """Allow for a lone "#" before the names, and for the unnamed row names of R and pandas."""
    if header[0] in ("#", "%") and len(header) == len(below[0].cells) + 1 > 1:
        return header[1:]
    rows = [cells for _, cells in below[:20]]
    if len(rows) < 2 or not all(len(cells) == len(header) + 1 and cells[-1] for cells in rows):
        return header
    names = [cells[0] for cells in rows]
    counting = any(names[:5] == [str(start + i) for i in range(len(names[:5]))] for start in (0, 1))
    # Between spaces, an unquoted word too many is more likely half of a label.
    named = whole_words and len(set(names)) == len(names) and not any(map(is_value, names))
    return ["", *header] if counting or named else header


def _rows(text: str, separator: str, line: int = 1, strict_in: str | None = None) -> Iterator[Row]:
    """Split text into rows. Bad quoting is an error if `strict_in` names the file."""
    lines: Iterator[str] = io.StringIO(text)
    if separator == ALIGNED:
        lines = (each.replace("\t", " ").strip() + "\n" for each in lines)
    elif separator == _WIDE_GAPS:
        lines = (re.sub(r"[ \t]{2,}", "\t", each.strip()) + "\n" for each in lines)
    delimiter = "\t" if separator == _WIDE_GAPS else separator
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=bool(strict_in))
    number = line
    try:
        for cells in reader:
            yield Row(number, list(map(str.strip, cells)))
            number = line + reader.line_num
    except csv.Error:
        if strict_in:
            raise GoodfitError(
                f"Line {number} of {strict_in} has a quote that is not closed at the end of its "
                'cell. Close it, and write a quote inside a quoted cell as "".'
            ) from None
